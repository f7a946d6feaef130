"""A person's review of a candidate, before it is measured or before it is kept."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from sia_tui.account.account import Account
from sia_tui.account.figure import Figure
from sia_tui.core.commands import Answer, Choice, Revise
from sia_tui.core.experiment import Candidate, Level, Review, Status
from sia_tui.core.score import Outcome
from sia_tui.engine.admit import Admission
from sia_tui.engine.baseline import Baselines
from sia_tui.engine.settings import SettingsFile
from sia_tui.engine.steering import Steering
from sia_tui.store.archive import Archive

_APPROVED = ""
_MOST_OTHERS = 6  # metrics in a question


class Reviewer:
    def __init__(
        self,
        archive: Archive,
        admission: Admission,
        baselines: Baselines,
        steering: Steering,
        settings: SettingsFile,
    ) -> None:
        self._archive, self._admission, self._baselines = archive, admission, baselines
        self._steering, self._settings = steering, settings
        self._approved: dict[int, Candidate] = {}  # as each was when it was approved
        self._approved_keeps: dict[int, Candidate] = {}

    async def approves_measuring(self, candidate: Candidate) -> bool:
        """False if it is rejected, which is recorded here, or if it has to be taken up again."""
        question = f"Apply #{candidate.n} and measure it?"
        answer = await self._ask(candidate, question, lambda: self._unseen(candidate))
        if answer:
            self._admission.close(candidate.n, candidate.author, Outcome(Status.REJECTED, answer))
        return answer == _APPROVED

    def may_start(self, candidate: Candidate) -> bool:
        """While it waited for a workspace, a person may have paused, or made the rules stricter."""
        paused = self._steering.holds(candidate.n)
        return not (paused or self._unseen(candidate) or self._outdated(candidate))

    def reviews_keep(self, candidate: Candidate) -> bool:
        is_new = candidate != self._approved_keeps.get(candidate.n)
        return (self._archive.review == Review.KEEPS and is_new) or self._unseen(candidate)

    async def before_keeping(self, candidate: Candidate, outcome: Outcome) -> Outcome | None:
        """The same outcome, or a rejection, or None if the candidate has to be taken up again."""
        question = f"Keep #{candidate.n}? {'; '.join(self._results(outcome))}"
        self._steering.running.waits(candidate.n)
        answer = await self._ask(candidate, question, lambda: self.reviews_keep(candidate))
        if answer:
            return replace(outcome, status=Status.REJECTED, reason=answer, adopted=False)
        if answer is None:
            return None
        self._approved_keeps[candidate.n] = candidate
        return outcome

    def _results(self, outcome: Outcome) -> Iterator[str]:
        """The metric, then the hold-out and the other metrics beside the best version's."""
        account, best, score = Account(self._archive), self._archive.best, outcome.score
        metric = "" if score.metric is None else f"{account.score(score.metric)}, "
        yield metric + outcome.reason
        holdout = account.figure(best.holdout if best else None, score.holdout)
        if (holdout.old, holdout.new) != (None, None):
            yield f"{'unseen items' if account.task else 'hold-out'} {holdout}"
        printed = {} if score.generation else account.printed(score.others)  # its reason has them
        for name in [*printed][:_MOST_OTHERS]:
            yield f"{name} {Figure(best.others.get(name) if best else None, printed[name])}"

    def _unseen(self, candidate: Candidate) -> bool:
        """Whether the mode wants a person's yes before it is measured, and it has had none."""
        risky = any(verdict.level == Level.WARN for verdict in candidate.verdicts)
        modes = (Review.EACH, Review.RISKY) if risky else (Review.EACH,)
        return self._archive.review in modes and candidate != self._approved.get(candidate.n)

    def _outdated(self, candidate: Candidate) -> bool:
        replaced = candidate.parent != self._archive.best_n
        return replaced or self._settings.saved() or self._baselines.outdated()

    async def _ask(
        self, candidate: Candidate, question: str, needed: Callable[[], bool]
    ) -> str | None:
        """`_APPROVED`, or the reason for a rejection, or None if the candidate is outdated."""
        while needed():
            if self._outdated(candidate):
                return None
            match await self._steering.ask(
                candidate.n,
                question,
                [Choice.APPROVE, Choice.REJECT],
                moot=lambda: not needed() or self._outdated(candidate),
            ):
                case Answer(choice=Choice.REJECT, reason=reason):
                    return ": ".join(filter(None, ["a person rejected it", reason.strip()]))
                case Answer():
                    self._approved[candidate.n] = candidate
                    break
                case Revise(edits=edits) if self._admission.revise(candidate, edits):
                    return None
        return _APPROVED
