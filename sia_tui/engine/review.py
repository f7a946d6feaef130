"""A person's review of a candidate, before it is applied or before it is kept."""

from collections.abc import Callable

from sia_tui.core.commands import Answer, Choice, Revise
from sia_tui.core.events import Shelved
from sia_tui.core.experiment import Candidate, Level, Review
from sia_tui.engine.bench import Bench
from sia_tui.engine.intake import Intake
from sia_tui.engine.settings import SettingsFile
from sia_tui.engine.steering import Steering


class Outdated(Exception):
    """The candidate, the files or the settings have changed. It stays open for the next round."""


class Overtaken(Outdated):
    """It was winning, but against a version that has been replaced, or is about to be."""


class Reviewer:
    """Its questions return the reason for a rejection, or "" for an approval."""

    def __init__(
        self, bench: Bench, intake: Intake, steering: Steering, settings: SettingsFile
    ) -> None:
        self._bench = bench
        self._intake = intake
        self._steering = steering
        self._settings = settings
        self._state = bench.ledger.state
        self._approved: dict[int, Candidate] = {}  # as each was when it was approved

    async def before_applying(self, candidate: Candidate) -> str:
        question = f"Apply #{candidate.n} and measure it?"
        return await self._ask(candidate, question, lambda: self._unseen(candidate))

    def holds(self, candidate: Candidate) -> bool:
        """While it waited for its turn, a person may have paused, or made the rules stricter."""
        paused = self._steering.holds(candidate.n)
        return paused or self._unseen(candidate) or self._settings.saved()

    async def before_keeping(self, candidate: Candidate, result: str) -> str:
        def needed() -> bool:  # the mode may have become stricter since it was applied
            return self._state.review == Review.KEEPS or self._unseen(candidate)

        if not needed():
            return ""
        self._bench.desk.clear()  # a review may take hours: wait with the current version in place
        self._bench.ledger.emit(Shelved(candidate.n))
        return await self._ask(candidate, f"Keep #{candidate.n}? {result}", needed)

    def _unseen(self, candidate: Candidate) -> bool:
        """Whether the mode wants a person's yes before it is applied, and it has had none."""
        risky = any(verdict.level == Level.WARN for verdict in candidate.verdicts)
        modes = (Review.EACH, Review.RISKY) if risky else (Review.EACH,)
        return self._state.review in modes and candidate != self._approved.get(candidate.n)

    async def _ask(self, candidate: Candidate, question: str, needed: Callable[[], bool]) -> str:
        def outdated() -> bool:
            replaced = candidate.parent != self._state.best_n
            return replaced or bool(self._bench.desk.foreign()) or self._settings.saved()

        while needed():
            if outdated():
                raise Outdated
            match await self._steering.ask(
                candidate.n,
                question,
                *(Choice.APPROVE, Choice.REJECT),
                moot=lambda: not needed() or outdated(),
            ):
                case Answer(choice=Choice.REJECT, reason=reason):
                    return "a person rejected it" + f": {reason.strip()}" * bool(reason.strip())
                case Answer():
                    self._approved[candidate.n] = candidate
                    break
                case Revise(edits=edits) if self._intake.revise(candidate, edits):
                    raise Outdated
        return ""
