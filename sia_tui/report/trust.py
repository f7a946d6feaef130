"""The checks behind a report's "Can I trust it" section."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from sia_tui.core.display import first_few, number, share
from sia_tui.core.experiment import Author, Experiment, Level, Status, included
from sia_tui.engine.summary import summarize
from sia_tui.generations.task import other_items
from sia_tui.report import plain
from sia_tui.report.results import Results
from sia_tui.session.inspection import interval


class Severity(IntEnum):
    GOOD = 0
    NOTE = 1
    WARN = 2
    BAD = 3


GOOD, NOTE, WARN, BAD = Severity


@dataclass(frozen=True)
class Check:
    severity: Severity
    text: str


class TrustChecks:
    def __init__(self, results: Results) -> None:
        self._results, self._source, self._archive = results, results.source, results.source.archive
        self._settings = self._source.started.settings
        found = (
            [self._gain(), self._holdout(), *self._caveats()] if results.changed else self._noise()
        )
        self.checks = [*found, *self._held(), *self._files()]
        if caution := other_items(self._settings.get("task")):
            self.checks.append(Check(NOTE, caution))

    @property
    def verdict(self) -> Check:
        if not self._results.changed:
            return Check(NOTE, "There is no gain to judge")
        worst = max(check.severity for check in self.checks)
        if worst <= NOTE:
            return Check(GOOD, "Yes, the gain holds")
        return Check(worst, "With care" if worst == WARN else "Not as it stands")

    def _gain(self) -> Check:
        old, new, best = self._results.old, self._results.new, self._results.best
        assert best
        if self._results.kept_for and old is not None and new is not None:
            return self._secondary_gain(old, new)
        if fresh := self._source.interval:
            span = " to ".join(_relative(end, fresh.start) for end in (fresh.low, fresh.high))
            if 0 <= fresh.best < fresh.start <= fresh.high:  # a drop of over 100% would mislead
                span = f"{fresh.low:.4g} to {fresh.high:.4g} in {self._source.metric}"
            return _interval_check(
                f"Measured afresh in {fresh.pairs} pairs, the gain is {span}", fresh.low
            )
        gain = self._source.started.direction.gain
        judged = self._archive.memory and old is not None and new is not None and gain(new, old) > 0
        if self._settings.get("benchmark") and not judged:
            return Check(WARN, "Your script decided each keep. None was checked for noise.")
        if new is None:
            return Check(BAD, "The current version has no score.")
        if old is not None and gain(new, old) <= 0:
            return Check(BAD, "The current version scores no better than the baseline.")
        if self._source.task_name:
            return self._accuracy_gain()
        if (repeats := self._settings["judge"]["repeats"]) != "auto":
            times = "once" if repeats == 1 else f"{repeats} times"
            return Check(WARN, f"Each version was measured {times}, with no test for noise.")
        if best.noise or old is None or best.measurements < 2:
            return Check(WARN, "The start and the best have not been compared afresh.")
        return Check(GOOD, "Repeated measurements were identical, so the gain is not noise.")

    def _secondary_gain(self, old: float, new: float) -> Check:
        fresh, gain = self._source.interval, self._source.started.direction.gain
        text = f"Fresh pairs confirmed each gain in {', '.join(self._results.kept_for)}"
        if fresh.high < 0 if fresh else gain(new, old) < 0:
            return Check(WARN, f"{text}, but {self._source.metric} is now worse than it was.")
        return Check(GOOD, f"{text}, and {self._source.metric} is level.")

    def _accuracy_gain(self) -> Check:
        """Newcombe's interval for the difference of two shares."""
        old, new = self._results.old, self._results.new
        before, after = (
            interval(e) if e else None for e in (self._results.first, self._results.best)
        )
        if not before or not after or old is None or new is None:
            return Check(WARN, "The scores have no interval, so the gain may be chance.")
        low = new - old - math.hypot(new - after[0], before[1] - old)
        high = new - old + math.hypot(after[1] - new, old - before[0])
        return _interval_check(f"The gain is {low * 100:.1f} to {high * 100:.1f} points", low)

    def _holdout(self) -> Check:
        source, start, best = self._source, self._archive.start, self._results.best
        name = "On the unseen items" if source.task_name else "On the hold-out"
        if not self._results.session:
            text = "With no journal, nothing shows that the agents never saw the answers."
            return Check(WARN, text)
        if not start or not best or start.holdout is None:
            return Check(NOTE, "No hold-out shows whether it carries over to other inputs.")
        if best.holdout is None:
            return Check(BAD, f"{name}, the best version gave no score.")
        went = f"{source.format_score(start.holdout)} to {source.format_score(best.holdout)}"
        went += f" ({source.format_change(best.holdout, start.holdout)})"
        gain = source.started.direction.gain(best.holdout, start.holdout)
        if self._results.kept_for and gain >= -2 * math.hypot(start.noise, best.noise):
            return Check(GOOD, f"{name} it is no worse: {went}, measured once each.")
        rose = gain > 0
        if rose and (best.generation or summarize(self._archive, "", False, 0).holdout_rose):
            return Check(GOOD, f"{name} it improved too: {went}, measured once each.")
        doubt = "only within the noise" if rose else "no better"
        text = f"{name} it went from {went}: {doubt}. The gain may not carry over."
        return Check(WARN if rose else BAD, text)

    def _caveats(self) -> Iterator[Check]:
        results = self._results
        scored = sum(e.metric is not None for e in self._archive.history if e.generation)
        if scored > 2:
            yield Check(NOTE, f"It is the best of {scored} on these items, which flatters it.")
        if not results.session:
            yield Check(NOTE, "Unanswered items count as wrong; its evaluator may skip them.")
            return
        line = results.kept_changes
        by_hand = [e for e in line if e.author == Author.HUMAN]
        if (checks := self._settings.get("checks")) and len(by_hand) < len(line):
            yield Check(GOOD, f"Each keep had to pass your checks: {'; '.join(checks)}")
        parts = [part for e in line for part in included(e, self._archive.experiments)]
        parts = [part for part in parts if part.author != Author.SIA]
        if parts and not self._source.task_name:
            text = f"Confirmed only together with other changes: {_list_numbers(parts)}."
            yield Check(NOTE, f"{text} Some may do nothing; sia finish tests each.")
        if by_hand:
            yield Check(NOTE, f"It includes your own edits: {_list_numbers(by_hand)}.")
        if forced := [e for e in line if not e.adopted]:
            yield Check(WARN, f"A rollback took in what was not kept: {_list_numbers(forced)}.")
        if warned := [e for e in line if any(v.level != Level.PASS for v in e.verdicts)]:
            yield Check(WARN, f"The guard warned of {_list_numbers(warned)}. Read those diffs.")
        if flagged := [e for e in line if e.flag]:
            yield Check(WARN, f"The score jumped implausibly at {_list_numbers(flagged)}.")
        if results.first and results.best and results.first.evaluator != results.best.evaluator:
            text = "The evaluation changed on the way, so earlier scores do not compare."
            yield Check(NOTE if results.old is not None else WARN, text)
        if self._source.started.sandbox == "none":
            yield Check(WARN, "With no sandbox, a candidate could read or change anything.")

    def _noise(self) -> list[Check]:
        measured = (e for e in reversed(self._archive.history) if e.metric is not None)
        last, best = next(measured, None), self._results.new
        if not last or not last.noise or best is None:
            return []
        spread = _relative(last.noise, last.metric or 0)
        found = [Check(NOTE, f"A measurement varies by {spread}, which can hide a small gain.")]
        gain = self._source.started.direction.gain
        discards = (e.metric for e in self._archive.history if e.status == Status.DISCARDED)
        if any(metric is not None and gain(metric, best) > 0 for metric in discards):
            found.append(Check(NOTE, "Some discards look better, but did not beat that noise."))
        return found

    def _held(self) -> Iterator[Check]:
        if held := plain.still_held(each.n for each in self._archive.near_misses):
            yield Check(NOTE, held)

    def _files(self) -> Iterator[Check]:
        for disturbance in self._archive.disturbances:
            yield Check(WARN, f"Unresolved: {disturbance.reason}. sia resume asks what to do.")
        if self._archive.writing and not self._source.running and not self._source.task_name:
            text = "The working files may still hold a candidate. sia resume takes it out."
            yield Check(WARN, text)


def _relative(amount: float, base: float) -> str:
    return share(amount, abs(base)) if base else number(amount)


def _interval_check(text: str, low: float) -> Check:
    if low > 0:
        return Check(GOOD, f"{text} (95% interval).")
    return Check(BAD, f"{text} (95% interval), so it may be chance.")


def _list_numbers(experiments: list[Experiment]) -> str:
    return first_few([f"#{e.n}" for e in experiments])
