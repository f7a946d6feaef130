"""What a run came to."""

import math

from sia_tui.core.events import Summary
from sia_tui.core.experiment import Direction, Experiment
from sia_tui.store.archive import Archive


def summarize(archive: Archive, reason: str, improved: bool, seconds: float) -> Summary:
    assert archive.started
    start, best, ahead = archive.start, archive.best, archive.ahead
    interval = archive.intervals.get(archive.best_n)
    old, new = (experiment.holdout if experiment else None for experiment in (start, best))
    return Summary(
        session=archive.started.session,
        stop_reason=reason,
        improved=improved,
        baseline=start.metric if start else interval.start if interval else None,
        best=best.metric if best else None,
        best_n=best.n if best else None,
        ahead=ahead.metric if ahead else None,
        ahead_n=ahead.n if ahead else None,
        baseline_holdout=old,
        best_holdout=new,
        holdout_rose=_rose(archive.started.direction, start, best),
        iterations=archive.iterations,
        kept=archive.kept,
        measurements=archive.measurements,
        usage=archive.usage,
        elapsed=round(seconds, 3),
        interval=interval,
        near_misses=tuple(each.n for each in archive.near_misses),
    )


def _rose(direction: Direction, start: Experiment | None, best: Experiment | None) -> bool:
    """Each was measured once, so the gain must stand out from the main metric's noise."""
    if not start or not best or start.holdout is None or best.holdout is None:
        return False
    return direction.gain(best.holdout, start.holdout) > 2 * math.hypot(start.noise, best.noise)
