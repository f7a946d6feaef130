"""What was said: live, following the end until the user scrolls, or of one older experiment."""

from collections.abc import Iterable, Sequence

from textual.content import Content

from sia_tui.core.events import Voice
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.transcript import HEADING, Line, Transcript
from sia_tui.tui.words import folds, phrase


class TranscriptPane(Pane):
    _rows: Sequence[tuple[Line, slice]] = ()
    _selected: int | None = None

    def on_mount(self) -> None:
        self.anchor()

    def lay_out(self) -> int:
        view = self.view
        if view.selected != self._selected:
            self._selected = view.selected
            self.anchor(view.selected is None)
            if view.selected is not None:
                self.scroll_to(y=0)
        self._rows = [
            (line, row)
            for line in self._lines()
            for row in folds(line.text, self.columns - len(line.margin))
        ]
        if view.started:
            self.entitle(phrase(view.started.proposer, "not bold $muted"))
        return len(self._rows)

    def line(self, y: int) -> Content:
        line, row = self._rows[y]
        if line.margin == HEADING:
            rule = "─" * (self.columns - len(line.text) - 4)
            return Content.assemble(
                ("── ", line.style), (line.text, "bold"), (f" {rule}", line.style)
            )
        # A bar runs down the whole margin; any other mark stands only before the first row.
        margin = line.margin if not row.start or line.margin in ("│ ", "┆ ") else ""
        return Content.styled(margin.ljust(len(line.margin)) + line.text[row], line.style)

    def _lines(self) -> Iterable[Line]:
        n = self.view.selected
        if n is None:
            return self.view.transcript
        if lines := self.view.transcript.about(n):
            return lines
        stored = Transcript()
        stored.say(n, Voice.REPLY, self.view.record.reply)
        stored.say(n, Voice.OUTPUT, self.view.record.log)
        return stored
