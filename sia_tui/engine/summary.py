"""The event that ends a run."""

from sia_tui.account.account import Account
from sia_tui.core.events import Summary
from sia_tui.store.archive import Archive


def summarize(archive: Archive, reason: str, improved: bool, seconds: float) -> Summary:
    account, start, best, ahead = Account(archive), archive.start, archive.best, archive.ahead
    interval = archive.intervals.get(archive.best_n)
    return Summary(
        session=account.session,
        stop_reason=reason,
        improved=improved,
        baseline=start.metric if start else interval.start if interval else None,
        best=best.metric if best else None,
        best_n=best.n if best else None,
        ahead=ahead.metric if ahead else None,
        ahead_n=ahead.n if ahead else None,
        baseline_holdout=start.holdout if start else None,
        best_holdout=best.holdout if best else None,
        holdout_rose=account.holdout_rose,
        iterations=archive.iterations,
        kept=account.kept,
        measurements=archive.measurements,
        usage=archive.usage,
        elapsed=round(seconds, 3),
        interval=interval,
        near_misses=tuple(each.n for each in archive.near_misses),
    )
