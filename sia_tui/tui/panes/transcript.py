"""The transcript: live, following the end until the user scrolls, or of one older experiment."""

from collections.abc import Sequence
from functools import lru_cache

from textual.content import Content

from sia_tui.tui.formatting import inline_text, spaced, wrap_slices
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.transcript import HEADING, MAX_LINES, Line

_wrap = lru_cache(maxsize=4 * MAX_LINES)(wrap_slices)  # every frame wraps all lines again


class TranscriptPane(Pane):
    _lines: Sequence[Line] = ()
    _first = 0  # how many lines the transcript had dropped before these
    _rows: Sequence[tuple[Line, slice]] = ()
    _selected: int | None = None
    _following = True

    def lay_out(self) -> None:
        view = self.view
        if view.selected != self._selected:
            self.top, self._selected, self._following = 0, view.selected, view.selected is None
            self._rows = ()
            if view.selected is not None:
                self._lines = view.transcript.about(view.selected) or [*view.replay(view.displayed)]
        if view.selected is None:
            self._catch_up()
        else:  # it may still be under way
            self._lines = view.transcript.about(view.selected) or self._lines
        if self.changed("rows", (view.selected, self._lines, self.columns)):
            self._wrap_lines()
        if self._following:
            self.top = len(self._rows)
        held = not self._following and view.selected is None
        follow = Content.styled(self.keymap.key("bottom"), "bold $accent")
        role = view.role if view.selected is None else ""
        proposer = not view.task or role in ("Meta agent", "Feedback agent")
        self.set_title(
            inline_text(role, "$foreground"),
            inline_text(
                view.started.proposer if view.started and proposer else "", "not bold $muted"
            ),
            below=spaced([follow, Content("follows the end")], " ") if held else None,
        )

    def _wrap_lines(self) -> None:
        """The row that is being read stays on top, though other lines may have come in above it."""
        reading = [] if self._following else self._rows[self.top : self.top + 1]
        self._rows = [
            (line, row)
            for line in self._lines
            for row in _wrap(line.text, self.columns - len(line.margin))
        ]
        self.count = len(self._rows)
        for line, row in reading:
            found = (y for y, (at, part) in enumerate(self._rows) if at is line and part == row)
            self.top = next(found, self.top)

    def _catch_up(self) -> None:
        """Lines that are being read stay, even once the transcript has dropped them."""
        transcript = self.view.transcript
        gone = transcript.dropped - self._first
        if self._following:
            self._lines, self._first = list(transcript), transcript.dropped
        elif gone < min(len(self._lines), MAX_LINES):
            self._lines = [*self._lines[:gone], *transcript]

    def line(self, y: int) -> Content:
        line, row = self._rows[y]
        if line.margin == HEADING:
            rule = "─" * (self.columns - len(line.text) - 4)
            return Content.assemble(
                ("── ", line.style), (line.text, "bold"), (f" {rule}", line.style)
            )
        # A vertical bar is repeated on wrapped rows; other margin marks are not.
        margin = line.margin if not row.start or line.margin in ("│ ", "┆ ") else ""
        return Content.styled(margin.ljust(len(line.margin)) + line.text[row], line.style)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._following = self._selected is None and self.top == self.max_scroll_y

    def text(self, y: int) -> str:
        line, row = self._rows[y]
        return "" if row.start else line.text

    def copyable(self) -> tuple[str, str]:
        return "the transcript", "".join(f"{line.text}\n" for line in self._lines)
