"""The phrases that all the views use for an account."""

from collections import Counter
from collections.abc import Iterator

from sia_tui.account.account import Account
from sia_tui.core.display import counted, spend_in_full

_ENDINGS = {
    "max_iterations": "finished",
    "max_gen": "finished",
    "timeout": "time limit",
    "max_cost": "cost limit",
    "max_tokens": "token limit",
    "max_measurements": "measurement limit",
    "stop_at": "goal met",
    "patience": "no progress",
    "error": "failed",
}


def headline(account: Account) -> str:
    metric = account.metric
    if not (account.best and account.archive.baseline):
        return "Nothing has a score"
    if not account.changed and account.archive.exported:
        return f"The result is in {account.archive.exported}"
    if not account.changed:
        rival = "first score" if account.task else "baseline"
        return "Every keep is undone" if account.archive.kept else f"Nothing has beaten the {rival}"
    if metric.old is None or metric.new is None:
        return f"{counted(len(account.changes), 'change')} kept"
    if account.kept_for:
        return f"{', '.join(account.kept_for)} improved"
    if metric.old == metric.new:
        return f"{account.metric_name} is unchanged"
    verb = "rose" if metric.new > metric.old else "fell"
    return f"{account.metric_name} {verb} {metric.change.lstrip('+-')}"


def place(account: Account) -> str:
    """Where `metric` was measured, such as "at #4, measured afresh"."""
    reduced = account.archive.reduced
    if reduced and reduced.gain:
        return "in the patch, measured afresh"
    at = f"at {account.name(account.best)}" if account.best else ""
    return f"{at}, measured afresh" if account.fresh else at


def tried(account: Account) -> str:
    if account.task:
        return counted(account.archive.generations, "generation")
    return counted(account.archive.iterations, "iteration")


def tally(account: Account) -> str:
    """The whole session's counts."""
    archive = account.archive
    if not account.journaled:
        return tried(account)
    parts = [
        f"{account.kept:,} kept of {tried(account)}",
        f"{len(account.undone):,} undone" if account.undone else "",
        f"{len(archive.held):,} held" if archive.held else "",
        counted(archive.measurements, "measurement"),
        spend_in_full(archive.usage, account.kept) if archive.usage.tokens else "",
    ]
    return ", ".join(filter(None, parts))


def figures(account: Account) -> Iterator[tuple[str, str]]:
    """What goes under the metric, each with its label."""
    yield from ((name, str(figure)) for name, figure in account.others.items())
    if (account.holdout.old, account.holdout.new) != (None, None):
        yield "Unseen" if account.task else "Hold-out", str(account.holdout)
    if moved := Counter(case.movement for case in account.cases):
        counts = ", ".join(f"{count:,} {word}" for word, count in moved.items())
        is_reduced = account.archive.reduced and account.archive.reduced.dropped
        yield "Cases", f"{counts}, with all the changes" if is_reduced else counts


def facts(account: Account) -> Iterator[tuple[str, str]]:
    """The figures, then what is outside the result, and what `sia finish` wrote."""
    archive = account.archive
    yield from figures(account)
    if archive.best and archive.best is not account.best:
        yield "Latest", f"{account.score(archive.best.metric)}, at {account.name(archive.best)}"
    if account.undone:
        yield "Undone", account.names(account.undone)
    if waiting := account.names(archive.near_misses):
        yield "Held", f"{waiting} looked better, but not confirmed"
    if ahead := archive.ahead:
        yield (
            "Held",
            f"{account.score(ahead.metric)}, at {account.name(ahead)}: ahead, but not confirmed",
        )
    if reduced := archive.reduced:
        dropped = account.names([archive.experiments[n] for n in reduced.dropped])
        written = {"Left out": dropped, "Branch": reduced.branch, "Patch": reduced.patch}
        yield from ((name, text) for name, text in written.items() if text)
    elif archive.exported and not account.changed:  # the advice is to roll back, and merge that
        yield "Result", f"in {archive.exported}, which sia finish wrote"


def ending(account: Account) -> str:
    """Why the last run stopped, in a word or two. It may also be running."""
    summary = account.archive.summary
    return _ENDINGS.get(summary.stop_reason, summary.stop_reason) if summary else "cut off"
