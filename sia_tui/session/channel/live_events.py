"""The live events that a new client needs in addition to the journal."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import filterfalse
from time import monotonic

from sia_tui.core.commands import Question
from sia_tui.core.events import (
    Answered,
    Asked,
    Called,
    Decided,
    Durable,
    Event,
    Notice,
    Postponed,
    Proposed,
    RolledBack,
    Said,
    Working,
)

MAX_BUFFERED = 1 << 20  # approximate bytes; more than a transcript shows
MAX_NOTICES = 20


def approximate_size(message: object) -> int:
    """Roughly its bytes in memory."""
    return 100 + len(message.text) if isinstance(message, Said) else 500


class LiveEventBuffer:
    """Keeps the live events of undecided experiments, and the latest event of each other type."""

    def __init__(self, count: int) -> None:
        self.count = count  # of durable events
        self.since = monotonic()
        self._notices: deque[Notice] = deque(maxlen=MAX_NOTICES)
        self._progress: deque[Working | Said | Called] = deque()
        self._size = 0
        self._working: Working | None = None
        self._last: dict[type, Event] = {}

    @property
    def question(self) -> Question | None:
        return next((e.question for e in self._last.values() if isinstance(e, Asked)), None)

    @property
    def working(self) -> tuple[Working, ...]:
        """The latest `Working` of each experiment, or of the run, unless it awaits an answer."""
        last: dict[int | None, Working] = {}
        for event in self.events():
            if isinstance(event, Working):
                last = {n: w for n, w in last.items() if None not in (n, event.n) and n != event.n}
                last[event.n] = event
        held = (None, self.question.n) if self.question else ()
        return tuple(working for working in last.values() if working.n not in held)

    def apply(self, event: Event) -> None:
        if isinstance(event, Working | Said | Called):
            self._progress.append(event)
            self._size += approximate_size(event)
            while self._size > MAX_BUFFERED and len(self._progress) > 1:
                self._size -= approximate_size(self._progress.popleft())
        elif isinstance(event, Durable):
            self._apply_durable(event)
        elif isinstance(event, Postponed):
            self._drop_working(event.n)
        elif isinstance(event, Notice):
            self._notices.append(event)
        elif isinstance(event, Answered):
            self._last.pop(Asked, None)
        else:
            self._last[type(event)] = event
        if isinstance(event, Working):
            self._working = event
        if isinstance(event, Asked) or (isinstance(event, Working) and Asked not in self._last):
            self.since = monotonic()

    def _apply_durable(self, event: Durable) -> None:
        self.count += not (isinstance(event, Decided) and event.late)  # a late one is a repeat
        match event:
            case Decided(experiment):
                self._drop(lambda live: live.n in (None, experiment.n))
                self._notices = deque((n for n in self._notices if n.warning), MAX_NOTICES)
            case Proposed(candidate):
                self._drop_working(candidate.n)
            case RolledBack():
                self._drop(lambda live: isinstance(live, Working))

    def _drop_working(self, n: int) -> None:
        self._drop(lambda live: isinstance(live, Working) and live.n == n)

    def _drop(self, is_obsolete: Callable[[Working | Said | Called], bool]) -> None:
        self._progress = deque(filterfalse(is_obsolete, self._progress))
        self._size = sum(map(approximate_size, self._progress))

    def events(self) -> list[Event]:
        """The buffered events, in an order that brings a new screen up to date."""
        progress = list(self._progress)
        working = self._working
        if working and not any(isinstance(event, Working) for event in progress):
            progress.insert(0, replace(working, n=None))  # its experiment is decided
        return [*self._notices, *progress, *self._last.values()]
