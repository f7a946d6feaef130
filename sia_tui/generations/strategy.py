"""Which generation is built on, and when the evolution stops."""

from dataclasses import replace

from sia_tui.config.flat import Flat
from sia_tui.config.schema import Config
from sia_tui.core.display import change, counted, points
from sia_tui.core.errors import LimitReached
from sia_tui.core.experiment import Author, Candidate, Experiment, Status
from sia_tui.core.score import Outcome
from sia_tui.generations.undecided import UndecidedGenerations
from sia_tui.search.judge import Comparison
from sia_tui.search.strategy import Plan, Strategy
from sia_tui.store.archive import Archive

MOST_MISSES = 5  # proposals in a row that never run


class GenerationStrategy(Strategy):
    needs_working_baseline = False
    verifies_the_gain = False

    def __init__(self, config: Config, archive: Archive, undecided: UndecidedGenerations) -> None:
        super().__init__(config, archive)
        self._undecided = undecided
        self._earlier = len(archive.history)

    def plan(self, *, may_explore: bool) -> Plan:
        return Plan(self._archive.ahead or self._archive.best)

    def near_misses(self) -> list[Experiment]:
        """A held generation is built on. Agents are not combined, and weights cannot be."""
        return []

    def rival(self) -> Experiment | None:
        """A crashed generation can be the best. Its repair must match the last score before it."""
        return next((e for e in self._archive.lineage() if e.metric is not None), None)

    def keeps_its_score(self, candidate: Candidate) -> bool:
        """One that has run is not merged onto a newer keep, which would waste a paid run."""
        return self._undecided.first_score(candidate.n) is not None

    def outcome(self, comparison: Comparison) -> Outcome:
        score, archive, rival = comparison.score, self._archive, self.rival()
        always = self._config.keep == "always"
        if failure := score.failure:
            # Until something scores, the Feedback agent mends the latest.
            adopted = failure.status == Status.CRASHED and (always or archive.baseline is None)
            return Outcome(failure.status, failure.reason, score, adopted)
        if rival is None or rival.metric is None or score.metric is None:
            status = Status.KEPT if archive.baseline else Status.BASELINE
            return Outcome(status, score.summary, score, adopted=True)
        mends = (
            rival is not archive.best
            and self._config.direction.gain(score.metric, rival.metric) >= 0
        )
        keep = always or comparison.better or mends
        difference = points if "total" in score.others else change
        against = f"{difference(score.metric, rival.metric)} on generation {rival.generation}"
        reason = "; ".join(filter(None, [score.summary, against, comparison.reason]))
        missed = Status.DISCARDED if comparison.hold is None else Status.HELD
        outcome = Outcome(Status.KEPT if keep else missed, reason, score, keep)
        return replace(outcome, memory=comparison.memory, gain=comparison.hold or 0)

    def check_limits(self, under_way: int) -> None:
        if under_way and not self._archive.baseline:
            raise LimitReached("max_gen", "Until one has a score, generations run one at a time")
        if self._archive.generations + under_way >= (most := self._config.max_gen):
            raise LimitReached("max_gen", f"Reached the limit of {counted(most, 'generation')}")
        latest = self._archive.history[self._earlier :][-MOST_MISSES:]
        if sum(experiment.generation is None for experiment in latest) == MOST_MISSES:
            raise LimitReached("stalled", f"{MOST_MISSES} proposals in a row never ran")
        super().check_limits(under_way)

    def extension(self, count: int) -> Flat:
        more = super().extension(count * MOST_MISSES)
        return {**more, "max_gen": self._archive.generations + count}

    def improved(self, adopted: list[Experiment]) -> bool:
        first, start = self._archive.baseline, self._archive.start
        # The first score is a success if there is none to beat it with, or the first had none.
        if first and first in adopted and (first.generation != 1 or self._archive.generations == 1):
            return True
        keeps = [e for e in adopted if e.status == Status.KEPT and e.author != Author.HUMAN]
        if start is None or start.metric is None or any(keep.kept_for for keep in keeps):
            return bool(keeps)
        scores = (keep.metric for keep in keeps if keep.metric is not None)
        return any(self._config.direction.gain(score, start.metric) > 0 for score in scores)
