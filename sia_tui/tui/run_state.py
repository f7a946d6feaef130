"""What the screen knows about a session: the result of applying the engine's events in order."""

from collections import Counter
from contextlib import suppress
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING

from sia_tui.account.account import Account
from sia_tui.core import events
from sia_tui.core.commands import Choice, Question
from sia_tui.core.display import one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice, Phase, Voice, Working
from sia_tui.core.experiment import Author, Candidate, Experiment, Record
from sia_tui.store.archive import Archive
from sia_tui.tui.formatting import mark, outcome
from sia_tui.tui.transcript import Transcript

if TYPE_CHECKING:
    from sia_tui.session.inspection import Inspection
    from sia_tui.session.recording import Recording

_URGENCY = {Phase.MEASURING: 1, Phase.PROPOSING: 2}  # any other phase comes first
_CALL_WIDTH = 74  # characters of each side of a model call; the trajectory has the rest
_CHANGES_THE_ACCOUNT = (
    *(events.Started, events.Calibrated, events.Decided, events.RolledBack),
    *(events.Verified, events.Summary, events.Disturbed, events.Resolved),
)

Setting = events.ReviewChanged | events.NotesChanged | events.PauseChanged


class RunState:
    recording: "Recording"  # set once the session is open

    def __init__(self, *, stored: bool, attached: bool) -> None:
        self.stored = stored  # there is no engine
        self.attached = attached  # the engine is in another process, and outlives this screen
        self.started: events.Started | None = None  # never an earlier run's, unless it is stored
        self.working = Working(Phase.FINISHED if stored else Phase.STARTING, "")
        self.busy: dict[int, Working] = {}  # by experiment; `working` is the most urgent
        self._began: dict[int | None, float] = {}  # when the latest work on each began
        self.since = monotonic()  # when the question or `working` began
        self.question: Question | None = None
        self.paused = self.stopping = False
        self._unconfirmed: Counter[type] = Counter()  # our requests that are not echoed yet
        # Of `working`: the agent, its model calls, and the task's items that those asked about.
        self.role, self.calls, self.items = "", 0, set[str]()
        self._record: tuple[Candidate | None, Record] = (None, Record())
        self.load(Archive())

    def load(self, past: Archive) -> None:
        self.archive, self.account = past, Account(past)
        self.review, self.notes = past.review, past.notes
        self.started = past.started if self.stored else None
        self.transcript = self.replay(self.latest)

    def apply(self, event: events.Event) -> Notice | None:
        """Apply an event, and return a notice if it deserves a toast."""
        self.archive.apply(event)
        if isinstance(event, _CHANGES_THE_ACCOUNT):
            self.account = Account(self.archive)
        match event:
            case events.Started():
                self.started, self.review = event, event.review
            case events.ReviewChanged() | events.NotesChanged() | events.PauseChanged():
                self._unconfirmed -= Counter([type(event)])
                if not self._unconfirmed[type(event)]:  # or a later request of ours would be lost
                    self._set(event)
            case Working(n=n):
                self.busy = {} if n is None else self.busy | {n: event}
                self._began[n] = monotonic()
                self._follow_the_most_urgent(event)
            case events.Asked(question):
                self.ask(question)
            case events.Answered():
                self.ask(None)
            case events.Proposed(Candidate(n=n)) | events.Postponed(n):
                self._record = (None, Record())
                self._end_work_on(n)
            case events.Decided(experiment):
                self._note_outcome(self.transcript, experiment)
                self._end_work_on(experiment.n)
            case events.RolledBack():
                self.busy = {}
        return self._transcribe(event)

    def _transcribe(self, event: events.Event) -> Notice | None:
        match event:
            case events.Said(n, voice, text):
                self.transcript.say(n, voice, text)
            case Working(Phase.MEASURING, detail, int(n)) if n in self.archive.experiments:
                self.transcript.introduce(n, detail)  # the output may be another version's
            case events.Called():
                self._count(event)
            case events.RolledBack(to):
                version = self.account.name(self.archive.experiments[to]).capitalize()
                text = f"{version} is the current version now."
                self.transcript.note(None, "► ", "bold $accent", text)
                return Notice(text)
            case Notice(text, warning):
                sign, style = ("! ", "$warning") if warning else ("· ", "$muted")
                self.transcript.note(None, sign, style, text)
                return event if warning or event.reply else None
        return None

    def expect(self, echo: Setting) -> None:
        """Show a setting as it was requested, ahead of the engine, so that quick keys add up."""
        self._unconfirmed[type(echo)] += 1
        self._set(echo)

    def _set(self, setting: Setting) -> None:
        match setting:
            case events.ReviewChanged(mode):
                self.review = mode
            case events.NotesChanged(notes):
                self.notes = notes
            case events.PauseChanged(paused):
                self.paused = paused

    def ask(self, question: Question | None) -> None:
        self.question, self.since = question, monotonic()
        self.transcript.lead(self._primary_n)

    def _end_work_on(self, n: int) -> None:
        self.busy.pop(n, None)
        self._began.pop(n, None)
        self._follow_the_most_urgent(self.working)

    def _follow_the_most_urgent(self, latest: Working) -> None:
        now = min(self.busy.values(), key=lambda each: _URGENCY.get(each.phase, 0), default=latest)
        before, self.working = self.working, now
        self.transcript.lead(self._primary_n)
        if now is before:
            return
        self.since = self.since if self.question else self._began[now.n]
        self.calls, self.items = 0, set()
        if now.phase is not Phase.RETRYING:
            if now.role not in ("", self.role):
                self.transcript.introduce(now.n, now.role)
            self.role = now.role

    def _count(self, call: events.Called) -> None:
        self.calls, about = call.count, f"call {call.count}"
        with suppress(SiaError):  # the calls can be shown without their items
            if self.task and (item := self.inspection.item_in(call.asked)):
                self.items.add(item)
                about = f"item {item}"
        answer = one_line(call.answered[::-1], _CALL_WIDTH)[::-1]  # the end of the reply has it
        self.transcript.note(
            call.n, "→ ", "$muted", one_line(f"{about}: {call.asked}", _CALL_WIDTH)
        )
        self.transcript.note(call.n, "← ", "", answer or "(empty)")

    def replay(self, candidate: Candidate | None) -> Transcript:
        """Its transcript, rebuilt from the journal."""
        transcript = Transcript()
        if candidate:
            n, record = candidate.n, self.record(candidate)
            if self.task and candidate.author is Author.MODEL:
                transcript.introduce(
                    n, "Meta agent" if candidate.parent is None else "Feedback agent"
                )
            transcript.say(n, Voice.REPLY, record.reply)
            if self.task and record.log:
                transcript.introduce(n, "Target agent")
            transcript.say(n, Voice.OUTPUT, record.log)
            if isinstance(candidate, Experiment):
                self._note_outcome(transcript, candidate)
        return transcript

    def _note_outcome(self, transcript: Transcript, experiment: Experiment) -> None:
        n, style = experiment.n, mark(self.account, experiment)[1]
        transcript.note(n, "", f"bold {style}", outcome(self.account, experiment))
        transcript.note(n, "  ", "$muted", experiment.reason)
        transcript.end(n)

    def record(self, candidate: Candidate) -> Record:
        if candidate is not self._record[0]:
            self._record = (candidate, self.recording.record(candidate.n))
        return self._record[1]

    @cached_property
    def inspection(self) -> "Inspection":
        """Of the task's items. Raises SiaError if the task is no longer there."""
        from sia_tui.session.inspection import Inspection  # the first paint does not wait for it

        return Inspection(self.recording.config, self.account.session)

    @property
    def task(self) -> str:
        return self.account.task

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
    def latest(self) -> Candidate | None:
        return self.pending or next(reversed(self.archive.history), None)

    @property
    def rows(self) -> list[Candidate]:
        """Newest first: the undecided, with `pending` last among them, and then the decided."""
        pending, busy, candidates = self.pending, self.busy, self.archive.open.values()
        undecided = sorted(candidates, key=lambda c: (c is pending, c.n in busy, -c.n))
        return [*undecided, *reversed(self.archive.history)]

    @property
    def reviewing(self) -> Candidate | None:
        """The proposal that the question is about, if it is a review."""
        question = self.question
        is_review = question and question.n is not None and Choice.REJECT in question.choices
        return self.pending if is_review else None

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
