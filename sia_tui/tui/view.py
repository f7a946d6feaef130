"""Everything that the screen knows, and what each action means now. It has no widgets."""

from collections.abc import Callable, Iterable
from time import monotonic

from sia_tui.core.commands import (
    Answer,
    Choice,
    Command,
    Question,
    Redo,
    SetPaused,
    SetReview,
    Stop,
    Undo,
)
from sia_tui.core.events import (
    Asked,
    Decided,
    Event,
    Notice,
    Phase,
    Proposed,
    RolledBack,
    Said,
    Started,
    Working,
)
from sia_tui.core.experiment import Candidate, Record, Review
from sia_tui.engine.state import State
from sia_tui.tui.transcript import Transcript
from sia_tui.tui.words import MARKS, outcome

PANES = ("metric", "history", "transcript", "diff", "guards")
SECOND_INTERRUPT = 3.0  # seconds in which another Ctrl+C quits


class View:
    def __init__(self, past: Iterable[Event], read: Callable[[int], Record]) -> None:
        self.state = State(past)
        self.transcript = Transcript()
        self.started: Started | None = None  # of this run: an earlier one had its own sandbox
        self.review = self.state.review  # ahead of the engine's, so that quick presses add up
        self.working = Working(Phase.STARTING, "Starting")
        self.question: Question | None = None
        self.paused = False  # asked for; the experiment in flight may still be running
        self.stopping = False
        self.selected: int | None = None  # an older experiment; None is live
        self.picked: str | None = None  # the pane that the user chose
        self.narrow = False
        self.pressed_at = 0.0  # when the key that is being handled was read
        self._shown_at: float | None = None  # when the question was painted, on the same clock
        self._since = monotonic()
        self._interrupted: float | None = None
        self._read = read
        self._record: tuple[Candidate | None, Record] = (None, Record())

    # What the engine says

    def apply(self, event: Event) -> Notice | None:
        """Fold an event in, and give back anything that is worth a toast."""
        self.state.apply(event)
        match event:
            case Started():
                self.started, self.review = event, event.review
            case Working():
                self.working, self.question, self._since = event, None, monotonic()
            case Asked(question):
                self.question, self._shown_at, self._since = question, None, monotonic()
                self.select(self.selected)
            case Proposed():
                self._record = (None, Record())
            case Said(n, voice, text):
                self.transcript.say(n, voice, text)
            case Decided(experiment):
                n, style = experiment.n, MARKS[experiment.status][1]
                self.transcript.note(n, "", f"bold {style}", outcome(experiment, self.state))
                self.transcript.note(n, "  ", "$muted", experiment.reason)
            case RolledBack(to):
                text = f"#{to} is the current version now."
                self.transcript.note(None, "► ", "bold $accent", text)
                return Notice(text)
            case Notice(text, warning=True):
                self.transcript.note(None, "! ", "$warning", text)
                return event
            case Notice(text):
                self.transcript.note(None, "· ", "$muted", text)
        return None

    # What is shown

    @property
    def pending(self) -> Candidate | None:
        """The undecided candidate; of several, the one that is asked about."""
        asked = self.state.open.get(self.question.n) if self.question else None
        return asked or self.state.pending

    @property
    def rows(self) -> list[Candidate]:
        """Every experiment, newest first."""
        pending = [self.pending] if self.pending else []
        return [*pending, *reversed(self.state.history)]

    @property
    def subject(self) -> Candidate | None:
        """The experiment that every pane shows."""
        if self.selected is not None:
            return self.state.experiments[self.selected]
        return self.pending or next(reversed(self.state.history), None)

    @property
    def record(self) -> Record:
        subject = self.subject
        if subject and subject is not self._record[0]:
            self._record = (subject, self._read(subject.n))
        return self._record[1]

    @property
    def finished(self) -> bool:
        return self.working.phase is Phase.FINISHED

    @property
    def waited(self) -> float:
        return monotonic() - self._since

    @property
    def front(self) -> str:
        """The pane that has the keys, and in the narrow layout the room."""
        if self.picked:
            return self.picked
        if not self.narrow:
            return "history"
        if self.question or self.selected is not None:
            return "diff"
        return "metric" if self.working.phase in (Phase.PAUSED, Phase.FINISHED) else "transcript"

    @property
    def can_browse(self) -> bool:
        return len(self.state.history) + bool(self.pending) > 1

    @property
    def away(self) -> bool:
        """Whether the screen has stopped following the run."""
        return self.selected is not None or (self.narrow and self.picked is not None)

    @property
    def unseen(self) -> Question | None:
        """The question, if it is on show and has not been painted yet."""
        on_show = self.selected is None and (not self.narrow or self.front == "diff")
        return self.question if on_show and self._shown_at is None else None

    def painted(self, question: Question, at: float) -> None:
        if question == self.unseen:
            self._shown_at = at

    # What the user does

    def select(self, n: int | None) -> None:
        """Show an experiment. The newest is the live one."""
        self.selected = None if n is None or n == self.rows[0].n else n
        if self.selected is not None:
            self._shown_at = None
        elif self.narrow and self.question and self._shown_at is None:
            self.picked = None  # nothing can be approved until its diff has been in front

    def step(self, older: int) -> None:
        if subject := self.subject:
            order = [row.n for row in self.rows]
            self.select(order[max(0, min(order.index(subject.n) + older, len(order) - 1))])

    def cycle(self, by: int) -> None:
        self.picked = PANES[(PANES.index(self.front) + by) % len(PANES)]

    def go_live(self) -> None:
        self.selected = self.picked = None

    def interrupt(self) -> bool:
        """Whether this Ctrl+C is the second."""
        last, self._interrupted = self._interrupted, monotonic()
        return last is not None and self._interrupted - last < SECOND_INTERRUPT

    def offer(self, intent: str) -> Command | None:
        """The command behind a key, if it is valid now."""
        if self.stopping:
            return None
        match intent:
            case "review" if self.started and not self.finished:
                modes = list(Review)
                return SetReview(modes[(modes.index(self.review) + 1) % len(modes)])
            case "undo" if self.state.can_undo:
                return Undo()
            case "redo" if self.state.undone:
                return Redo()
            case "pause" if not self.paused and not self.finished:
                return SetPaused(True)
            case "go_on" if self.paused and not self.finished:
                return SetPaused(False)
            case "stop":
                return Stop()
        if self.question and self.selected is None and intent in self.question.choices:
            return Answer(self.question, Choice(intent))
        return None

    def take(self, intent: str) -> Command | None:
        """The command to send for a key that was pressed."""
        command = self.offer(intent)
        match command:
            case Answer() if self._shown_at is None or self.pressed_at < self._shown_at:
                self.select(None)
                return None
            case Answer():
                self.question, self._since = None, monotonic()
            case SetReview(mode):
                self.review = mode
            case SetPaused(paused):
                self.paused = paused
            case Stop():
                self.stopping, self.question, self._since = True, None, monotonic()
        return command
