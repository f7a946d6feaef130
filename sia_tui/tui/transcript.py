"""The last lines that the proposer, the evaluation and the engine said."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from sia_tui.core.events import Voice
from sia_tui.tui.words import literal

MAX_LINES = 1500
MAX_LINE = 1000  # a longer line goes on in the next, so that the lines bound the memory

# The margin tells the voices apart without colour.
VOICES = {
    Voice.THINKING: ("┆ ", "italic $muted"),
    Voice.REPLY: ("", ""),
    Voice.REPAIR: ("» ", "$warning"),
    Voice.TOOL: ("▸ ", "$accent"),
    Voice.OUTPUT: ("│ ", "$secondary"),
}
HEADING = "──"


class Line(NamedTuple):
    n: int | None  # the experiment that it belongs to
    margin: str
    style: str
    text: str


class Transcript:
    def __init__(self) -> None:
        self.lines: deque[Line] = deque(maxlen=MAX_LINES)
        self.dropped = 0
        self._n: int | None = None
        self._open: Voice | None = None  # whose line has not ended yet

    def __iter__(self) -> Iterator[Line]:
        return iter(self.lines)

    def say(self, n: int, voice: Voice, text: str) -> None:
        """Add the next piece of a stream, which may begin or end in the middle of a line."""
        self._begin(n)
        if self._open is voice:
            text = self.lines.pop().text + text
        # A "\r" at the end of the last piece has already been made visible.
        *ended, rest = re.split("[\r␍]?\n", text)[-MAX_LINES:]
        for line in [*ended, rest] if rest else ended:
            self._add(n, *VOICES[voice], line)
        self._open = voice if rest else None

    def note(self, n: int | None, margin: str, style: str, text: str) -> None:
        if n is not None:
            self._begin(n)
        for line in text.splitlines():
            self._add(n, margin, style, line)
        self._open = None

    def about(self, n: int) -> list[Line]:
        """The lines of one experiment; none if its start has been dropped."""
        lines = [line for line in self.lines if line.n == n]
        return lines if lines and lines[0].margin == HEADING else []

    def _begin(self, n: int) -> None:
        if n != self._n:
            self._n, self._open = n, None
            self._append(Line(n, HEADING, "$frame", f"#{n}"))

    def _append(self, line: Line) -> None:
        self.dropped += len(self.lines) == MAX_LINES
        self.lines.append(line)

    def _add(self, n: int | None, margin: str, style: str, text: str) -> None:
        text = literal(text[-MAX_LINES * MAX_LINE :])
        for start in range(0, len(text) or 1, MAX_LINE):
            self._append(Line(n, margin, style, text[start : start + MAX_LINE]))
