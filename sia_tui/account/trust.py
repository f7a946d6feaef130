"""How far a session's gain can be trusted: a verdict, and each reason for it."""

from collections.abc import Iterator
from enum import IntEnum
from statistics import NormalDist
from typing import NamedTuple

from sia_tui.account.account import SIGNIFICANT, Account
from sia_tui.core.accuracy import newcombe
from sia_tui.core.display import number, share
from sia_tui.core.experiment import Author, Experiment, Interval, Level, Status, lineage


class Severity(IntEnum):
    GOOD = 0
    NOTE = 1
    WARN = 2
    BAD = 3


GOOD, NOTE, WARN, BAD = Severity


class Check(NamedTuple):
    severity: Severity
    text: str

    @property
    def mark(self) -> str:
        return "✓·!✗"[self.severity]


class Trust(NamedTuple):
    verdict: Check  # that of the worst reason
    checks: list[Check]


def trust(account: Account) -> Trust:
    checks = _of_the_result(account) if account.changed else [*_noise(account)]
    checks += _disturbances(account)
    if account.journaled and (caution := other_items(account.settings.get("task"))):
        checks.append(Check(NOTE, caution))
    if not account.changed:
        return Trust(Check(NOTE, "There is no gain to judge"), checks)
    worst = max(check.severity for check in checks)
    if worst <= NOTE:
        return Trust(Check(GOOD, "Yes, the gain holds"), checks)
    return Trust(Check(worst, "With care" if worst == WARN else "Not as it stands"), checks)


def other_items(name: str | None) -> str:
    """A caution if sia-agent has a task of this name, whose items are not ours. Else ""."""
    if (key := (name or "").strip().lower()) not in ("gpqa", "longcot-chess"):
        return ""
    return (
        f"The items of {key} are sia-tui's own, not sia-agent's or the public benchmark's, so the"
        " scores do not compare. For sia-agent's items, give its task folder with --task_dir."
    )


def better_on_holdout(account: Account) -> Experiment | None:
    """The earlier keep with the best hold-out score, if it beats the best version's beyond noise.

    None if the baseline's is better still. The bar rises with the number of earlier versions, as
    one of many is likely to look good by luck.
    """
    best, first, gain = account.best, account.archive.baseline, account.direction.gain
    if not (best and first) or best.holdout is None:
        return None
    leads = [
        (gain(e.holdout, best.holdout), e)
        for e in lineage(best, account.archive.experiments)
        if e.holdout is not None and e.evaluator == best.evaluator and account.differ(e, best)
    ]
    lead, keep = max(leads, key=lambda pair: pair[0], default=(0, first))
    if lead <= 0 or not account.differ(first, keep):
        return None
    if account.figure(account.holdout.new, keep.holdout).gain <= 0:  # `sia finish` has mended it
        return None
    level = SIGNIFICANT / len(leads)
    if account.is_accuracy:
        return keep if account.unseen_chance(best, keep) <= level else None
    noise = NormalDist().inv_cdf(1 - level / 2) * account.holdout_error(keep.noise, best.noise)
    return keep if lead > noise else None


def _of_the_result(account: Account) -> list[Check]:
    parts = (_earlier_keep, _holdout, _own_checks, _caveats)
    return [_gain(account), *(check for part in parts for check in part(account))]


def _gain(account: Account) -> Check:
    metric, reduced = account.metric, account.archive.reduced
    if reduced and reduced.failed and not (reduced.gain or reduced.refused):
        return Check(BAD, "sia finish could not measure the gain afresh.")
    if account.kept_for and metric.change:
        text = f"Fresh pairs confirmed the gain in {', '.join(account.kept_for)}"
        if account.fresh.high < 0 if account.fresh else metric.gain < 0:
            return Check(WARN, f"{text}, but {account.metric_name} is now worse than it was.")
        return Check(GOOD, f"{text}, and {account.metric_name} is level.")
    if account.fresh:
        return _fresh_gain(account.fresh, account.metric_name)
    return _recorded_gain(account)


def _recorded_gain(account: Account) -> Check:
    metric, best = account.metric, account.best
    assert best
    lost_its_score = metric.old is not None and metric.new is None and not best.adopted
    was_judged = account.archive.memory and metric.gain > 0
    if account.settings.get("benchmark") and not (was_judged or lost_its_score):
        return Check(WARN, "Your script decided each keep. None was checked for noise.")
    if metric.new is None:
        return Check(BAD, "The current version has no score.")
    if metric.change and metric.gain <= 0:
        how = "worse" if metric.gain else "no better"
        return Check(BAD, f"The current version scores {how} than the baseline.")
    if account.task:
        if metric.old is None or not account.accuracy_interval(best):
            return Check(WARN, "The scores have no interval, so the gain may be chance.")
        low, high = newcombe(metric.old, metric.new, round(best.others["total"]))
        return _from_interval(f"The gain is {low * 100:.1f} to {high * 100:.1f} points", low)
    if (repeats := account.settings.get("judge", {}).get("repeats", "auto")) != "auto":
        times = "once" if repeats == 1 else f"{repeats} times"
        return Check(WARN, f"Each version was measured {times}, with no test for noise.")
    is_single = max(best.measurements, len(account.runs(best))) < 2
    if best.noise or metric.old is None or (is_single and best.status != Status.KEPT):
        return Check(WARN, "The start and the best have not been compared afresh.")
    if is_single:
        return Check(NOTE, "The metric has shown no noise, so the last keep was measured once.")
    return Check(GOOD, "Repeated measurements were identical, so the gain is not noise.")


def _fresh_gain(fresh: Interval, name: str) -> Check:
    def span(low: float, high: float) -> str:
        if 0 <= fresh.best < fresh.start <= high:  # a drop of over 100% would mislead
            return f"{low:.4g} to {high:.4g} in {name}"
        return f"{_relative(low, fresh.start)} to {_relative(high, fresh.start)}"

    if fresh.low == fresh.high:
        if fresh.low > 0:
            return Check(GOOD, "Measured afresh, repeats were identical: the gain is not noise.")
        how = "worse" if fresh.low else "no better"
        return Check(BAD, f"Measured afresh, it is {how} than the start: not confirmed.")
    measured = f"Measured afresh in {fresh.pairs} pairs"
    if fresh.high < 0:
        loss = span(-fresh.high, -fresh.low)
        return Check(BAD, f"{measured}, it is worse than the start, by {loss} (95% interval).")
    return _from_interval(f"{measured}, the gain is {span(fresh.low, fresh.high)}", fresh.low)


def _earlier_keep(account: Account) -> Iterator[Check]:
    if (keep := better_on_holdout(account)) and (best := account.best):
        yield Check(
            WARN,
            f"On {_holdout_name(account)}, {account.name(keep)} did better than"
            f" {account.name(best)}: {account.score(keep.holdout)} against"
            f" {account.score(best.holdout)}.",
        )


def _holdout_name(account: Account) -> str:
    return "the unseen items" if account.task else "the hold-out"


def _holdout(account: Account) -> Iterator[Check]:
    holdout, name = account.holdout, _holdout_name(account)
    went = f"{holdout.format(holdout.old)} to {holdout.format(holdout.new)}"
    if not account.journaled:
        yield Check(WARN, "With no journal, nothing shows that the agents never saw the answers.")
    elif holdout.old is None and holdout.new is not None:
        yield Check(NOTE, f"On {name}, the start has no score to compare with.")
    elif holdout.old is None:
        yield Check(NOTE, "No hold-out shows whether it carries over to other inputs.")
    elif holdout.new is None and account.best and not account.best.adopted:
        yield Check(WARN, f"It was not kept, so it has not been measured on {name}.")
    elif holdout.new is None:
        yield Check(BAD, f"On {name}, the best version gave no score.")
    elif account.kept_for and holdout.gain >= -account.holdout_noise:
        yield Check(GOOD, f"On {name} it is no worse: {went}, measured once each.")
    else:
        counts, falls_short = _items(account)
        went = counts or f"{went}, measured once each"
        if account.holdout_rose and not falls_short:
            yield Check(GOOD, f"On {name} it improved too: {went}.")
            return
        how = "far less" if account.holdout_rose else "only within the noise"
        doubt = f"improved {how}" if holdout.gain > 0 else "did not improve"
        text = f"The gain may not carry over, as {name} {doubt}: {went}."
        yield Check(WARN if holdout.gain > 0 else BAD, text)


def _items(account: Account) -> tuple[str, bool]:
    """A task's counts, and whether the seen items gained clearly more than the unseen ones."""
    starts, bests = account.runs(account.start), account.runs(account.best)
    if not (starts and bests and bests[0].cases and bests[0].unseen_cases):
        return "", False
    seen, unseen = len(bests[0].cases), len(bests[0].unseen_cases)
    (old, old_unseen), (new, new_unseen) = (
        (round(sum(run.cases.values())), round(sum(run.unseen_cases.values())))
        for run in (starts[0], bests[0])
    )
    most = newcombe(min(old_unseen / unseen, 1), new_unseen / unseen, unseen)[1]
    text = f"from {old_unseen} right to {new_unseen} of {unseen}"
    return f"{text}, and on the seen ones from {old} to {new} of {seen}", (new - old) / seen > most


def _own_checks(account: Account) -> Iterator[Check]:
    """Only a keep has had to pass them. A hand edit or a rollback can bring in anything."""
    reduced, last = account.archive.reduced, account.changes[-1] if account.changes else None
    commands = "; ".join(account.settings.get("checks") or ())
    if reduced and reduced.refused:
        yield Check(BAD, f"sia finish wrote nothing: {reduced.refused}.")
    elif commands and reduced and reduced.checked:
        yield Check(GOOD, f"The patch passed your checks: {commands}")
    elif last and last.failed_check:
        yield Check(BAD, f"{account.name(last)} failed your check: {last.failed_check}")
    elif commands and last and last.adopted and last.author != Author.HUMAN:
        yield Check(GOOD, f"Each keep had to pass your checks: {commands}")
    elif commands:
        yield Check(WARN, "This version has not had to pass your checks. sia finish runs them.")


def _caveats(account: Account) -> Iterator[Check]:
    archive, reduced = account.archive, account.archive.reduced
    if (scored := sum(e.metric is not None for e in archive.history if e.generation)) > 2:
        yield Check(NOTE, f"It is the best of {scored} on these items, which flatters it.")
    if not account.journaled:
        yield Check(NOTE, "Unanswered items count as wrong; its evaluator may skip them.")
        return
    dropped = set(reduced.dropped if reduced else ())
    line = [e for e in account.changes if e.n not in dropped]
    parts = [] if reduced or account.task else [p for e in line for p in account.parts(e)]
    doubts: list[tuple[Severity, str, list[Experiment]]] = [
        (NOTE, "Confirmed only together with other changes: {}. Some may do nothing.", parts),
        (NOTE, "It includes your own edits: {}.", [e for e in line if e.author == Author.HUMAN]),
        (WARN, "A rollback took in what was not kept: {}.", [e for e in line if not e.adopted]),
        (WARN, "The guard warned of {}. Read those diffs.", [*filter(_was_warned_of, line)]),
        (WARN, "The score jumped implausibly at {}.", [e for e in line if e.flag]),
    ]
    yield from (Check(level, text.format(account.names(of))) for level, text, of in doubts if of)
    if len({e.evaluator for e in (archive.baseline, account.best, archive.calibration) if e}) > 1:
        text = "The evaluation changed on the way, so earlier scores do not compare."
        yield Check(WARN if account.metric.old is None else NOTE, text)
    if archive.started and archive.started.sandbox == "none":
        yield Check(WARN, "With no sandbox, a candidate could read or change anything.")
    yield from (Check(NOTE, caveat) for caveat in (reduced.caveats if reduced else ()))


def _was_warned_of(experiment: Experiment) -> bool:
    return any(verdict.level != Level.PASS for verdict in experiment.verdicts)


def _noise(account: Account) -> Iterator[Check]:
    history, best = account.archive.history, account.metric.new
    last = next((e for e in reversed(history) if e.metric is not None), None)
    if last and last.noise and best is not None:
        spread = _relative(last.noise, last.metric or 0)
        yield Check(NOTE, f"A measurement varies by {spread}, which can hide a small gain.")
        discards = (e for e in history if e.status == Status.DISCARDED)
        if any(account.figure(best, e.metric).gain > 0 for e in discards):
            yield Check(NOTE, "Some discards look better, but did not beat that noise.")


def _disturbances(account: Account) -> Iterator[Check]:
    for disturbance in account.archive.disturbances:
        mixed = ", and may still hold the change that was measured" if disturbance.version else ""
        yield Check(WARN, f"{disturbance.reason}{mixed}. `sia resume` asks what to do.")


def _relative(amount: float, base: float) -> str:
    return share(amount, abs(base)) if base else number(amount)


def _from_interval(text: str, low: float) -> Check:
    if low > 0:
        return Check(GOOD, f"{text} (95% interval).")
    return Check(BAD, f"{text} (95% interval), so it may be chance.")
