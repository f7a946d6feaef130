"""What to build on, what to keep, and when to stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from sia_tui.config.flat import Flat
from sia_tui.config.schema import Config
from sia_tui.core.display import counted, number
from sia_tui.core.errors import LimitReached
from sia_tui.core.experiment import Author, Candidate, Experiment, Status
from sia_tui.core.score import Outcome
from sia_tui.search.judge import Comparison
from sia_tui.search.sequential import MIN_PAIRS, THOROUGH, THRIFTY, SearchEffort
from sia_tui.store.archive import Archive

_MOST_CRASHES = 2  # of one version: the first may have been the machine's or a server's fault
_CHEAP_SECONDS = 1  # a measurement is cheap up to this,
_CHEAP_SHARE = 0.25  # or up to this share of a proposal's time
_LEAST_GAIN = 1.5  # in sd, for a combination that cannot grow
_CONFIRMATION = 2 * MIN_PAIRS  # the fewest measurements that confirm a noisy gain
_MOST_TIES = 12  # built on each other; the next keep includes them all
STALL = 24  # misses before a change of approach
_STEPS = 4  # proposals for one change of approach, with its follow-ups
_CASES_EVERY = 4  # one miss in so many is followed by a change to a version that wins on some case


@dataclass(frozen=True)
class Plan:
    """What the next proposal starts from. `step` is as in `Candidate`."""

    parent: Experiment | None
    step: int = 0


class Strategy:
    """Every keep has beaten the best version. What comes close is held, to build on or combine."""

    needs_working_baseline = True
    verifies_the_gain = True  # by measuring earlier versions again; generations cost too much

    def __init__(self, config: Config, archive: Archive) -> None:
        self._config, self._archive = config, archive

    def plan(self, *, may_explore: bool) -> Plan:
        """`may_explore` is false while a change of approach is under way."""
        if self._config.llm.provider == "tuner":  # it takes its own longer steps from the best
            return Plan(self._archive.best)
        if may_explore and (plan := self._change_of_approach()):
            return plan
        return Plan(self._best_on_some_case() or self._latest_tie() or self._archive.best)

    def effort(self, proposal_seconds: float) -> SearchEffort:
        """Look longer where a measurement is cheap beside a proposal."""
        effort = THOROUGH if self.is_cheap(proposal_seconds) else THRIFTY
        left = self._measurements_left()
        # Near the end, one confirmation has to serve all that is held.
        if left is not None and left < 2 * _CONFIRMATION + THRIFTY.looks + 2:
            return replace(effort, confirm_from=math.inf, combine_at=math.inf)
        # A gain that is confirmed alone cannot help those that are waiting.
        return replace(effort, confirm_from=effort.combine_at) if self.near_misses() else effort

    def is_cheap(self, proposal_seconds: float) -> bool:
        usual = self._archive.calibration
        seconds = usual.seconds.get(self._config.main_command, 0) if usual else 0
        is_quick = seconds <= max(_CHEAP_SECONDS, _CHEAP_SHARE * proposal_seconds)
        return is_quick and not self._config.limits.max_measurements

    def near_misses(self) -> list[Experiment]:
        """The held changes that are expected to gain something, the most promising first."""
        return sorted(self._archive.near_misses, key=lambda each: -each.gain)

    def worth_combining(self, parts: Sequence[Experiment], effort: SearchEffort | None) -> bool:
        """With no `effort` nothing more will be added, as at the end of a run."""
        if not parts:
            return False
        latest, total = max(parts, key=lambda part: part.n), sum(part.gain for part in parts)
        needed = (effort.combine_at if effort else _LEAST_GAIN) * latest.noise
        return total >= max(needed, self._config.judge.min_gain.over(latest.metric or 0))

    def rival(self) -> Experiment | None:
        """The experiment that a candidate has to beat."""
        return self._archive.best

    @property
    def remeasures_the_rival(self) -> bool:
        """Whether the best version is measured again before a keep, even on a steady metric.

        Something outside the project may have changed its score.
        """
        is_scarce = self._config.limits.max_measurements or self._config.judge.repeats != "auto"
        # In the project, the rival would overwrite what the winner has built and written.
        return self.verifies_the_gain and not is_scarce and self._config.workspace != "project"

    def keeps_its_score(self, candidate: Candidate) -> bool:
        """Whether an open candidate meets a newer keep as it is, and is not merged onto it."""
        return False

    def outcome(self, comparison: Comparison) -> Outcome:
        score, reason = comparison.score, comparison.reason
        if score.failure:
            return Outcome(score.failure.status, score.failure.reason, score)
        status = Status.KEPT if comparison.better else Status.DISCARDED
        outcome = Outcome(
            status, reason, score, comparison.better, comparison.noise, comparison.memory
        )
        if comparison.hold is None:
            return outcome
        return replace(outcome, status=Status.HELD, gain=comparison.hold)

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
            count = counted(most, "iteration")
            raise LimitReached("max_iterations", f"Reached the limit of {count}")
        repeats = self._config.judge.repeats
        each = 1 if repeats == "auto" else repeats
        reserve = max(each - 1, _CONFIRMATION + 2 if self.near_misses() else 1)
        if (left := self._measurements_left()) is not None and left - under_way * each <= reserve:
            raise self.out_of_measurements()
        if (patience := limits.patience) and archive.since_keep + under_way >= patience:
            raise LimitReached("patience", f"Nothing was kept in the last {patience} iterations")

    def check_measurement(self, under_way: int) -> None:
        """Raise LimitReached if no further measurement may start."""
        if (left := self._measurements_left()) is not None and left <= under_way:
            raise self.out_of_measurements()

    def out_of_measurements(self) -> LimitReached:
        most = self._config.limits.max_measurements
        return LimitReached("max_measurements", f"Reached the limit of {most} measurements")

    def extension(self, count: int) -> Flat:
        """The settings for going on `count` more times."""
        archive = self._archive
        more = {"limits.max_iterations": archive.iterations + count}
        if most := self._config.limits.max_measurements:
            each = math.ceil(archive.measurements / max(archive.iterations, 1))
            needed = archive.measurements + count * each + _CONFIRMATION + 2
            more["limits.max_measurements"] = max(most, needed)
        return more

    def improved(self, adopted: list[Experiment]) -> bool:
        """Whether a run that adopted these experiments found what it was after."""
        keeps = {e.n for e in adopted if e.status == Status.KEPT and e.author != Author.HUMAN}
        return any(experiment.n in keeps for experiment in self._archive.lineage())

    def _measurements_left(self) -> int | None:
        most = self._config.limits.max_measurements
        return None if most is None else most - self._archive.measurements

    def _misses(self) -> list[Experiment]:
        """The latest proposals on the best version, newest first, except those held for a gain."""
        best = self._archive.best_n
        latest = takewhile(lambda each: not each.adopted, reversed(self._archive.history))
        misses = (e for e in latest if e.parent == best and (e.step or not e.gain))
        return list(islice(misses, STALL))

    def _latest_tie(self) -> Experiment | None:
        """Many gains take two steps, so a tie is built on. A long chain of them starts afresh."""
        archive = self._archive
        # A number that changed nothing is no first step.
        held = (e for e in reversed(archive.held.values()) if e.author != Author.TUNER)
        ties = (e for e in held if e.parent == archive.best_n)
        link = latest = next((tie for tie in ties if not (tie.gain or tie.step)), None)
        for _ in range(_MOST_TIES):
            if not (link and link.parents):
                return latest
            link = archive.experiments[link.parents[0]]
        return None

    def _best_on_some_case(self) -> Experiment | None:
        """Now and then: of the misses that beat the best on a case, the one that does so most."""
        archive, gain = self._archive, self._config.direction.gain

        def cases(of: Experiment) -> dict[str, float]:
            scores = archive.scores(of.version or "", of.snapshot)
            return dict(scores[0].cases) if scores and not of.noise else {}

        def wins(miss: Experiment) -> int:
            return sum(gain(value, bests.get(n, value)) > 0 for n, value in cases(miss).items())

        is_due = archive.since_keep % _CASES_EVERY == _CASES_EVERY - 1
        if not (is_due and archive.best and (bests := cases(archive.best))):
            return None
        misses = self._misses()
        tried = {n for miss in misses for n in miss.parents}
        fresh = (e for e in misses if e.status == Status.DISCARDED and e.n not in tried)
        return max(filter(wins, fresh), key=wins, default=None)

    def _change_of_approach(self) -> Plan | None:
        """After many misses, a fresh start gets a few follow-ups on its own best version."""
        misses = self._misses()
        line = list(takewhile(lambda each: each.step != 1, misses))
        if len(line) == len(misses):
            return Plan(self._archive.best, step=1) if len(misses) >= STALL else None
        line = [each for each in misses[: len(line) + 1] if each.step]
        ran = [e for e in line if e.status in (Status.HELD, Status.DISCARDED, Status.CRASHED)]
        if len(line) >= _STEPS or not ran:
            return None
        gain = self._config.direction.gain
        furthest = max(ran, key=lambda e: -math.inf if e.metric is None else gain(e.metric, 0))
        return Plan(furthest, step=len(line) + 1)
