"""One line for each experiment, newest first."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.content import Content

from sia_tui.core.display import number
from sia_tui.core.experiment import Candidate, Experiment
from sia_tui.tui.keymap import BROWSE
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.words import MARKS, phrase, versus_parent


class History(Pane):
    BINDINGS: ClassVar[list[BindingType]] = BROWSE

    _rows: Sequence[Candidate] = ()
    _lineage: frozenset[int] = frozenset()
    _revealed: object = None
    _metric_width = 0

    def lay_out(self) -> int:
        state = self.view.state
        self._rows = self.view.rows
        self._lineage = frozenset(e.n for e in state.lineage())
        for experiment in state.history[-100:]:
            self._metric_width = max(self._metric_width, len(number(experiment.metric)))
        if state.current:
            self.entitle(Content.styled(f"{state.kept} kept", "not bold $muted"))
            self.border_subtitle = Content.assemble(
                ("►", "$accent"), f" #{state.current.n} is current"
            )
        y = next((y for y, row in enumerate(self._rows) if row.n == self.view.selected), 0)
        if (y, self.size) != self._revealed:
            self._revealed = (y, self.size)
            self.call_after_refresh(self._reveal, y)
        return len(self._rows)

    def line(self, y: int) -> Content:
        row, state = self._rows[y], self.view.state
        status, style, metric, difference = "… pending", "$primary", "", ""
        if isinstance(row, Experiment):
            mark, style = MARKS[row.status]
            status = f"{mark} {row.status}"
            metric, difference = number(row.metric), versus_parent(row, state)
            if row.adopted and row.n not in self._lineage:
                status, style = "◌ undone", "$muted"
        chosen = row is self.view.subject
        line = Content.assemble(
            ("►" if row is state.current else " ", "$accent"),
            (str(row.n).rjust(len(str(state.next_n - 1))), "reverse" if chosen else "$muted"),
            (f" {status:<11} ", style),
            (f"{metric:>{self._metric_width}} ", "" if row.n in self._lineage else "$muted"),
            (f"{difference:>7} ", style),
            phrase(row.hypothesis),
        ).truncate(self.columns, ellipsis=True, pad=True)
        return line.stylize_before("bold on $selection") if chosen else line

    async def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is not None and (y := at.y + self.scroll_offset.y) < len(self._rows):
            await self.run_action(f"app.select({self._rows[y].n})")

    def _reveal(self, y: int) -> None:
        self.scroll_to(y=max(y - self.size.height + 1, min(self.scroll_offset.y, y)))
