"""The latest lines of output from the proposer, the evaluation and the engine."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sia_tui.core.events import Voice
from sia_tui.tui.formatting import printable

MAX_LINES = 1500
MAX_LINE = 1000  # longer lines are split, so that MAX_LINES bounds the memory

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
    """The lines of overlapping experiments are grouped by experiment."""

    def __init__(self) -> None:
        self.lines: deque[Line] = deque()
        self.dropped = 0
        self._lead: int | None = None
        self._mid_line: dict[int, Voice | None] = {}  # running experiments: who is mid-line

    def __iter__(self) -> Iterator[Line]:
        return iter(self.lines)

    def say(self, n: int, voice: Voice, text: str) -> None:
        """Add the next piece of a stream, which may begin or end in the middle of a line."""
        with self._appending_to(n):
            if self._mid_line[n] is voice and self.lines[-1].n == n:
                text = self.lines.pop().text + text
            # A "\r" at the end of the last piece has already been made visible.
            *ended, rest = re.split("[\r␍]?\n", text)[-MAX_LINES:]
            for line in [*ended, rest] if rest else ended:
                self._add(n, *VOICES[voice], line)
            self._mid_line[n] = voice if rest else None

    def note(self, n: int | None, margin: str, style: str, text: str) -> None:
        with self._appending_to(n):
            for line in text.splitlines():
                self._add(n, margin, style, line)
        if n is not None:
            self._mid_line[n] = None

    def introduce(self, n: int | None, role: str) -> None:
        self.note(n, "", "bold $primary", f"{role}:")

    def lead(self, n: int | None) -> None:
        """Keep this experiment's lines last, where the pane follows them."""
        last = next((line.n for line in reversed(self.lines) if line.n is not None), n)
        if n != last and n in self._mid_line:
            self.lines = deque(sorted(self.lines, key=lambda line: line.n == n))
        self._lead = n

    def end(self, n: int) -> None:
        """Close an experiment's group. Later lines about it get a new heading."""
        self._mid_line.pop(n, None)

    def about(self, n: int) -> list[Line]:
        """The lines of one experiment; none if its start has been dropped."""
        lines = [line for line in self.lines if line.n == n]
        return lines if lines and lines[0].margin == HEADING else []

    @contextmanager
    def _appending_to(self, n: int | None) -> Iterator[None]:
        """Temporarily remove later experiments' lines, so that appends land in `n`'s group."""
        later: list[Line] = []
        if begun := n in self._mid_line and any(line.n == n for line in reversed(self.lines)):
            while self.lines[-1].n != n:
                later.append(self.lines.pop())
        elif self._lead in self._mid_line and n is not None:
            while self.lines and self.lines[-1].n in (self._lead, None):
                later.append(self.lines.pop())
        while later and later[-1].n is None:
            self.lines.append(later.pop())
        if not begun and n is not None:
            self._mid_line[n] = None
            self.lines.append(Line(n, HEADING, "$frame", f"#{n}"))
        yield
        self.lines.extend(reversed(later))
        while len(self.lines) > MAX_LINES:
            self.lines.popleft()
            self.dropped += 1

    def _add(self, n: int | None, margin: str, style: str, text: str) -> None:
        text = printable(text[-MAX_LINES * MAX_LINE :])
        for start in range(0, len(text) or 1, MAX_LINE):
            self.lines.append(Line(n, margin, style, text[start : start + MAX_LINE]))
