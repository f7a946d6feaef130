"""How many measurements `sia finish` will take, and how long."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from sia_tui.config.schema import Config
from sia_tui.core.events import Measured
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.search.sequential import BASELINE_REPEATS, FINAL_PAIRS, MAX_PAIRS
from sia_tui.store.session import SessionStore

SECONDARY_PAIRS = 3  # more, since these may be noisy where the metric is not
CALIBRATION = 2  # measurements, to learn how an evaluation that has changed behaves
_USUAL_PAIRS = 4  # for one change, on a noisy metric
_OVERHEAD = 0.02  # seconds of sia's own for each measurement, in a small project


@dataclass(frozen=True)
class Estimate:
    measurements: int
    seconds: float  # with the builds, the checks and the hold-out


@dataclass(frozen=True)
class Forecast:
    changes: int  # how many changes will be tested by leaving them out
    usual: Estimate  # if each is soon shown to be needed
    most: Estimate  # if the metric is as noisy or as steady as in the session
    if_noisy: int | None  # the most measurements, if the session never measured noise


def forecast(
    config: Config, session: SessionStore, changes: int, *, calibrated: bool, noisy: bool
) -> Forecast:
    """`calibrated`: the evaluation is still the session's."""
    took, is_copy = _Durations(config, session), config.workspace == "copy"
    warm_ups = 1 if is_copy else 0

    def estimate(tries: int, checks: int, *, noisy: bool) -> Estimate:
        """Each change is left out `tries` times, and `checks` versions are checked."""
        pairs = 2 * FINAL_PAIRS if noisy else BASELINE_REPEATS
        pairs += SECONDARY_PAIRS if config.secondary else 0
        starts = warm_ups + (0 if calibrated else CALIBRATION) + pairs
        others = pairs + (2 * tries * changes + FINAL_PAIRS if noisy else tries * changes)
        if is_copy or config.build:  # a version may have to write its files again
            others += (checks if config.checks else 0) + (3 if config.holdout else 0)
        # Leaving out each change in turn loses, in sum, about the time that they all saved.
        seconds = starts * took.start + others * took.best + tries * (took.start - took.best)
        seconds += took.first_build + (changes + 1) * took.build
        seconds += checks * took.checks + took.holdouts + (starts + others) * _OVERHEAD
        return Estimate(starts + others, seconds)

    noisy_most = estimate(MAX_PAIRS, changes + 1, noisy=True)
    if noisy:
        return Forecast(changes, estimate(_USUAL_PAIRS, 1, noisy=True), noisy_most, None)
    looked = calibrated and config.judge.repeats != 1 and not config.benchmark
    return Forecast(
        changes,
        estimate(1, 1, noisy=False),
        estimate(2, changes + 1, noisy=False),
        None if looked else noisy_most.measurements + 2 * BASELINE_REPEATS,
    )


class _Durations:
    """The seconds that one run of each command took in the session.

    The calibration has only the baseline's slowest runs. Those had cold caches, and the best
    version may be many times faster, so they count only where there is nothing else to go by.
    """

    def __init__(self, config: Config, session: SessionStore) -> None:
        archive = session.archive
        slowest = defaultdict[str | None, float](float)
        slowest.update(archive.calibration.seconds.items() if archive.calibration else ())
        runs: defaultdict[str | None, list[float]] = defaultdict(list)  # by version
        measuring: defaultdict[int, float] = defaultdict(float)  # by experiment
        for event in session.past:
            if isinstance(event, Measured):
                runs[event.version].append(event.score.seconds)
                measuring[event.n] += event.score.seconds

        def besides_measuring(experiments: list[Experiment]) -> float:
            proposed = (e for e in experiments if e.author != Author.HUMAN and e.n in measuring)
            return median([e.seconds - measuring[e.n] for e in proposed] or [math.inf])

        line, cold = list(archive.lineage()), [slowest[config.main_command]]
        self.start = median(runs[line[-1].version] or cold)
        self.best = median(runs[line[0].version] or cold)
        self.build = min(slowest[config.build], besides_measuring(archive.history))
        # The last keep was built, checked and measured on the hold-out.
        rest = besides_measuring([e for e in line if e.status == Status.KEPT][:1])
        self.checks = min(sum(slowest[check] for check in config.checks), rest)
        self.first_build = slowest[config.build]
        self.holdouts = slowest[config.holdout] + 2 * min(slowest[config.holdout], rest)
