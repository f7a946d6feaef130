"""The screen's state: the engine's events so far, and what the user has selected."""

from collections.abc import Callable, Iterable
from time import monotonic

from sia_tui.account.account import Account
from sia_tui.account.trust import Trust, trust
from sia_tui.core.commands import Choice, Question
from sia_tui.core.events import (
    Answered,
    Asked,
    Calibrated,
    Called,
    Decided,
    Disturbed,
    Event,
    Notice,
    Phase,
    Postponed,
    Proposed,
    Resolved,
    RolledBack,
    Said,
    Started,
    Summary,
    Verified,
    Voice,
    Working,
)
from sia_tui.core.experiment import Author, Candidate, Experiment, Record
from sia_tui.store.archive import Archive
from sia_tui.tui.activity import Activity, add_role_heading
from sia_tui.tui.formatting import mark, outcome
from sia_tui.tui.transcript import Transcript

PANES = ("metric", "history", "transcript", "diff", "guards")
_URGENCY = (Phase.RETRYING, Phase.MEASURING, Phase.PROPOSING)

_CHANGES_THE_ACCOUNT = (
    Started | Calibrated | Decided | RolledBack | Verified | Summary | Disturbed | Resolved
)

Versions = tuple[str, str]  # old and new


class View:
    def __init__(self, past: Iterable[Event], read: Callable[[int], Record], stored: bool) -> None:
        self.stored = stored  # there is no engine
        self.attached = False  # the engine is in another process, and outlives this screen
        self.archive = Archive(past)
        self.account = Account(self.archive)
        self._trust: tuple[Account, Trust] | None = None
        self.started = self.archive.started if stored else None  # or it is an earlier run's
        self.working = Working(Phase.FINISHED if stored else Phase.STARTING, "")
        self.busy: dict[int, Working] = {}  # by experiment; `working` is the most urgent
        self._began: dict[int, float] = {}  # when each entry of `busy` arrived
        self.activity = Activity()
        self.question: Question | None = None
        self.shown_at: float | None = None  # when the question was painted, in key-event time
        self.since = monotonic()
        # The values last requested, which may be ahead of the engine's.
        self.review, self.notes = self.archive.review, self.archive.notes
        self.paused = self.stopping = False
        # What the user looks at.
        self.selected: int | None = None  # an older experiment; None is live
        self.preview: Experiment | None = None  # the one that `confirm` would go back to
        self.picked: str | None = None  # the pane that the user chose
        self.narrow = self.zoomed = self.against_start = False
        self.query = ""
        self.compared: tuple[Versions | None, str] = (None, "")  # the last diff worked out
        self._read = read
        self._record: tuple[Candidate | None, Record] = (None, Record())
        self.transcript = self.replay()

    # What the engine says

    def load(self, past: Archive) -> None:
        """Take in a session that opened after the first frame."""
        self.archive, self.review, self.notes = past, past.review, past.notes
        self.account = Account(past)
        self.transcript = self.replay()

    def apply(self, event: Event) -> Notice | None:
        """Apply an event, and return a notice if it deserves a toast."""
        self.archive.apply(event)
        if isinstance(event, _CHANGES_THE_ACCOUNT):
            self.account = Account(self.archive)
        match event:
            case Started():
                self.started, self.review = event, event.review
            case Working():
                self._set_working(event)
            case Asked(question):
                self.ask(question)
            case Answered():
                self.ask(None)
            case Proposed(Candidate(n=n)) | Postponed(n):
                self._record = (None, Record())
                self._clear_working(n)
            case Said(n, voice, text):
                self.transcript.say(n, voice, text)
            case Called():
                self.activity.count(event, self.transcript)
            case Decided(experiment):
                self._note_outcome(self.transcript, experiment)
                self._clear_working(experiment.n)
            case RolledBack(to):
                self.busy = {}
                version = self.account.name(self.archive.experiments[to]).capitalize()
                text = f"{version} is the current version now."
                self.transcript.note(None, "► ", "bold $accent", text)
                return Notice(text)
            case Notice(text, warning):
                sign, style = ("! ", "$warning") if warning else ("· ", "$muted")
                self.transcript.note(None, sign, style, text)
                return event if warning or event.reply else None
        return None

    def _set_working(self, working: Working) -> None:
        if working.n is None:
            self.busy = {}
        else:
            self.busy[working.n], self._began[working.n] = working, monotonic()
        self._update_primary(working)

    def _update_primary(self, latest: Working) -> None:
        def urgency(working: Working) -> int:
            return _URGENCY.index(working.phase) if working.phase in _URGENCY else 0

        primary = min(self.busy.values(), key=urgency, default=latest)
        before, self.working = self.working, primary
        self.transcript.lead(self._primary_n)
        if primary is not before:
            if not self.question:
                self.ask(None)
                self.since = self.since if primary.n is None else self._began[primary.n]
            self.activity.begin(primary, self.transcript)

    def _clear_working(self, n: int) -> None:
        self.busy.pop(n, None)
        self._began.pop(n, None)
        self._update_primary(self.working)

    def ask(self, question: Question | None) -> None:
        self.question, self.shown_at, self.since = question, None, monotonic()
        self.transcript.lead(self._primary_n)
        self.show_question()

    def replay(self) -> Transcript:
        """The displayed experiment's transcript, rebuilt from the journal."""
        transcript = Transcript()
        if displayed := self.displayed:
            if self.task and displayed.author is Author.MODEL:
                role = "Meta" if displayed.parent is None else "Feedback"
                add_role_heading(transcript, displayed.n, f"{role} agent")
            transcript.say(displayed.n, Voice.REPLY, self.record.reply)
            if self.task and self.record.log:
                add_role_heading(transcript, displayed.n, "Target agent")
            transcript.say(displayed.n, Voice.OUTPUT, self.record.log)
            if isinstance(displayed, Experiment):
                self._note_outcome(transcript, displayed)
        return transcript

    def _note_outcome(self, transcript: Transcript, experiment: Experiment) -> None:
        n, style = experiment.n, mark(self.account, experiment)[1]
        transcript.note(n, "", f"bold {style}", outcome(self.account, experiment))
        transcript.note(n, "  ", "$muted", experiment.reason)
        transcript.end(n)

    # What is shown

    @property
    def task(self) -> str:
        return self.account.task

    @property
    def trust(self) -> Trust:
        if not self._trust or self._trust[0] is not self.account:
            self._trust = self.account, trust(self.account)
        return self._trust[1]

    @property
    def generations(self) -> list[Experiment]:
        return [experiment for experiment in self.archive.history if experiment.generation]

    @property
    def _primary_n(self) -> int | None:
        """The experiment that is asked about, or else has been measured for longest."""
        measured = (n for n, working in self.busy.items() if working.phase is Phase.MEASURING)
        return self.question.n if self.question else next(measured, self.working.n)

    @property
    def pending(self) -> Candidate | None:
        """The undecided candidate: of several, the one that is asked about or worked on."""
        n = self._primary_n
        return self.archive.open.get(-1 if n is None else n) or self.archive.pending

    @property
    def rows(self) -> list[Candidate]:
        """Newest first: the undecided, with `pending` last among them, and then the decided."""
        pending, busy, candidates = self.pending, self.busy, self.archive.open.values()
        undecided = sorted(candidates, key=lambda c: (c is pending, c.n in busy, -c.n))
        return [*undecided, *reversed(self.archive.history)]

    def row_of(self, n: int) -> int:
        return next(y for y, row in enumerate(self.rows) if row.n == n)

    @property
    def displayed(self) -> Candidate | None:
        """The experiment that every pane shows."""
        if self.preview:
            return self.preview
        if self.selected is not None:
            return self.archive.open.get(self.selected) or self.archive.experiments[self.selected]
        return self._latest

    @property
    def _latest(self) -> Candidate | None:
        return self.pending or next(reversed(self.archive.history), None)

    @property
    def record(self) -> Record:
        displayed = self.displayed
        if displayed and displayed is not self._record[0]:
            self._record = (displayed, self._read(displayed.n))
        return self._record[1]

    @property
    def base(self) -> Experiment | None:
        """The diff's base, if that is not the displayed experiment's parent."""
        displayed, archive = self.displayed, self.archive
        base = archive.best if self.preview else archive.baseline if self.against_start else None
        if not (base and displayed and displayed.version):
            return None
        return None if displayed.parent == base.n else base

    @property
    def versions(self) -> Versions | None:
        """The versions to diff, if the stored diff is against another base."""
        base, displayed = self.base, self.displayed
        if base and base.version and displayed and displayed.version:
            return base.version, displayed.version
        return None

    @property
    def diff(self) -> str | None:
        """None while it is being worked out."""
        if versions := self.versions:
            return self.compared[1] if self.compared[0] == versions else None
        return self.record.diff

    @property
    def live(self) -> bool:
        return self.selected is None and self.preview is None

    @property
    def reviewing(self) -> Candidate | None:
        """The proposal that the question is about, if it is a review."""
        question = self.question
        if question and question.n is not None and Choice.REJECT in question.choices:
            return self.pending
        return None

    @property
    def question_text(self) -> str:
        """The text of a question about settings or a broken evaluation, shown in the diff pane."""
        return self.question.text if self.live and self.question and self.question.n is None else ""

    @property
    def broken(self) -> bool:
        """Whether the question is only when to try a broken evaluation again."""
        question = self.question
        return bool(question and question.n is None and question.choices == (Choice.APPROVE,))

    @property
    def finished(self) -> bool:
        return self.working.phase is Phase.FINISHED and not self.question

    @property
    def waited(self) -> float:
        return monotonic() - self.since

    @property
    def single(self) -> bool:
        """Whether one pane shows at a time."""
        return self.narrow or self.zoomed

    @property
    def focused_pane(self) -> str:
        """The pane with the focus. In the single-pane layout, it is the one shown."""
        if self.picked:
            return self.picked
        if self.preview or self.question_text:
            return "diff"
        if not self.single or (self.stored and self.selected is None):
            return "history"
        if self.question or self.selected is not None:
            return "diff"
        return "metric" if self.working.phase in (Phase.PAUSED, Phase.FINISHED) else "transcript"

    @property
    def unseen(self) -> Question | None:
        """The question, if it is displayed but has not been painted yet."""
        visible = not self.single or self.focused_pane == "diff"
        on_show = visible and self.live and self.diff is not None
        return self.question if on_show and self.shown_at is None else None

    # Where the user looks

    def show_question(self) -> None:
        """Show the diff pane, as nothing can be approved before its diff was painted."""
        unseen = self.live and self.question and self.shown_at is None
        if unseen and (self.single or self.question_text):
            self.picked = None

    def select(self, n: int | None) -> None:
        """Select an experiment. Selecting the latest returns to the live view."""
        self.selected = None if self._latest and n == self._latest.n else n
        self.preview = None
        if self.selected is not None:
            self.shown_at = None
        self.show_question()

    def step(self, older: int) -> None:
        if displayed := self.displayed:
            rows = self.rows
            self.select(rows[max(0, min(self.row_of(displayed.n) + older, len(rows) - 1))].n)

    def pick(self, pane: str) -> None:
        self.picked = pane

    def cycle(self, by: int) -> None:
        self.pick(PANES[(PANES.index(self.focused_pane) + by) % len(PANES)])

    def zoom(self) -> None:
        self.picked, self.zoomed = self.focused_pane, not self.zoomed

    def switch_base(self) -> None:
        self.against_start = not self.against_start
        if self.single:
            self.pick("diff")

    def start_preview(self) -> None:
        if isinstance(displayed := self.displayed, Experiment):
            self.preview, self.picked, self.shown_at = displayed, None, None

    def back_out(self) -> None:
        if self.query:
            self.query = ""
        elif self.preview:
            self.select(self.selected)
        else:
            self.selected, self.picked, self.zoomed = None, None, False
