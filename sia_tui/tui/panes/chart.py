"""The metric of every experiment, and the best so far."""

from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.content import Content

from sia_tui.core.experiment import Direction, Status
from sia_tui.tui.keymap import BROWSE
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.plot import HOLDOUT, Plot, Scale, extent
from sia_tui.tui.words import MARKS, spaced


class Chart(Pane):
    BINDINGS: ClassVar[list[BindingType]] = BROWSE

    _plot: Plot | None = None
    _plotted: object = None
    _lines: tuple[Content, ...] = ()

    def lay_out(self) -> int:
        state = self.view.state
        key = (len(state.history), state.current, self.size)
        if key != self._plotted:
            self._plotted, self._plot = key, self._replot()
            self.border_subtitle = self._legend()
        if state.started:
            way = "higher" if state.started.direction is Direction.MAXIMIZE else "lower"
            scale = ", log scale" if self._plot and self._plot.scale.log else ""
            self.entitle(Content.styled(f"{way} is better{scale}", "not bold $muted"))
        if self._plot:
            self._lines = tuple(self._plot.lines(self.view.selected))
        else:
            why = "Too small for the chart." if extent(state.history) else "No metric yet."
            self._lines = (Content.styled(why, "$muted"),)
        return len(self._lines)

    def line(self, y: int) -> Content:
        return self._lines[y]

    async def on_click(self, event: events.Click) -> None:
        if self._plot and (at := event.get_content_offset(self)):
            await self.run_action(f"app.select({self._plot.nearest(*at)})")

    def _replot(self) -> Plot | None:
        state, rows = self.view.state, self.size.height - 3
        values = extent(state.history)
        if values is None or state.current is None or rows < 2:
            return None
        scale = Scale.fit(*values, rows)
        return Plot(state.history, scale, self.columns, rows, state.current.metric)

    def _legend(self) -> Content:
        marks = [(*MARKS[status], str(status)) for status in (Status.KEPT, Status.DISCARDED)]
        if any(e.holdout is not None for e in self.view.state.history):
            marks.append((*HOLDOUT, "hold-out"))
        return spaced(Content.assemble((mark, style), f" {name}") for mark, style, name in marks)
