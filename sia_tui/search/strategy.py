"""What to build on, what to keep, and when to stop."""

from collections.abc import Sequence

from sia_tui.config.flat import Flat
from sia_tui.config.schema import Config
from sia_tui.core.display import number
from sia_tui.core.errors import LimitReached
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.core.score import Outcome
from sia_tui.search.judge import Comparison
from sia_tui.store.archive import Archive

_MOST_CRASHES = 2  # of one version: the first may have been the machine's or a server's fault


class Strategy:
    """Greedy: every proposal changes the best version, and is kept if it beats that."""

    needs_working_baseline = True
    verifies_the_gain = True  # at the end of a run, if the metric is noisy

    def __init__(self, config: Config, archive: Archive) -> None:
        self._config, self._archive = config, archive

    def next_parent(self) -> Experiment | None:
        return self._archive.best

    def rival(self) -> Experiment | None:
        """The experiment that a candidate has to beat. A gate script remembers its own."""
        return None if self._config.benchmark else self._archive.best

    def outcome(self, comparison: Comparison) -> Outcome:
        score, reason = comparison.score, comparison.reason
        if score.failure:
            return Outcome(score.failure.status, score.failure.reason, score)
        status = Status.KEPT if comparison.better else Status.DISCARDED
        return Outcome(
            status, reason, score, comparison.better, comparison.noise, comparison.memory
        )

    def objection_to_repeating(self, earlier: Sequence[Experiment]) -> str:
        """Why a version need not be measured, given the experiments that measured it."""
        crashes = sum(experiment.status == Status.CRASHED for experiment in earlier)
        if crashes == len(earlier) < _MOST_CRASHES:
            return ""
        last = earlier[-1]
        score = last.reason if last.metric is None else f"it scored {number(last.metric)}"
        return f"the same version as #{last.n}, which was {last.status}: {score}"

    def check_limits(self, under_way: int) -> None:
        """Raise LimitReached if no iteration may start, should those under way gain nothing."""
        archive, limits = self._archive, self._config.limits
        best, aim = archive.best.metric if archive.best else None, limits.stop_at
        if aim is not None and best is not None and self._config.direction.gain(best, aim) >= 0:
            raise LimitReached("stop_at", f"Reached {number(best)}; the aim was {number(aim)}")
        if archive.iterations + under_way >= (most := limits.max_iterations):
            raise LimitReached("max_iterations", f"Reached the limit of {most} iterations")
        if (patience := limits.patience) and archive.since_keep + under_way >= patience:
            raise LimitReached("patience", f"Nothing was kept in the last {patience} iterations")

    def extension(self, count: int) -> Flat:
        """The settings for going on `count` more times."""
        return {"limits.max_iterations": self._archive.iterations + count}

    def improved(self, adopted: list[Experiment]) -> bool:
        """Whether a run that adopted these experiments found what it was after."""
        keeps = {e.n for e in adopted if e.status == Status.KEPT and e.author != Author.HUMAN}
        return any(experiment.n in keeps for experiment in self._archive.lineage())
