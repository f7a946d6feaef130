"""The checks behind a report's "Can I trust it" section."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from sia_tui.core.display import number, share
from sia_tui.core.experiment import Author, Experiment, Level, Status
from sia_tui.engine.summary import summarize
from sia_tui.report.story import Story
from sia_tui.session.inspection import interval


class Tone(IntEnum):
    GOOD = 0
    NOTE = 1
    WARN = 2
    BAD = 3


@dataclass(frozen=True)
class Check:
    tone: Tone
    text: str


class Trust:
    def __init__(self, story: Story) -> None:
        self._story, self._subject, self._state = story, story.subject, story.subject.state
        self._settings = self._subject.started.settings
        found = (
            [self._gain(), self._holdout(), *self._caveats()] if story.changed else self._noise()
        )
        self.checks = [*found, *self._files()]

    @property
    def verdict(self) -> Check:
        if not self._story.changed:
            return Check(Tone.NOTE, "There is no gain to judge")
        worst = max(check.tone for check in self.checks)
        if worst <= Tone.NOTE:
            return Check(Tone.GOOD, "Yes, the gain holds")
        return Check(worst, "With care" if worst == Tone.WARN else "Not as it stands")

    def _gain(self) -> Check:
        old, new, best = self._story.old, self._story.new, self._story.best
        assert best
        if fresh := self._subject.interval:
            span = " to ".join(_amount(end, fresh.start) for end in (fresh.low, fresh.high))
            if 0 <= fresh.best < fresh.start <= fresh.high:  # a drop of over 100% would mislead
                span = f"{fresh.low:.4g} to {fresh.high:.4g} in {self._subject.metric}"
            return _spanning(
                f"Measured afresh in {fresh.pairs} pairs, the gain is {span}", fresh.low
            )
        if self._settings.get("benchmark"):
            return Check(Tone.WARN, "Your script decided each keep. None was checked for noise.")
        if new is None:
            return Check(Tone.BAD, "The current version has no score.")
        if old is not None and self._subject.started.direction.gain(new, old) <= 0:
            return Check(Tone.BAD, "The current version scores no better than the baseline.")
        if self._subject.task_name:
            return self._sampled()
        if (repeats := self._settings["judge"]["repeats"]) != "auto":
            times = "once" if repeats == 1 else f"{repeats} times"
            return Check(Tone.WARN, f"Each version was measured {times}, with no test for noise.")
        if best.noise or old is None or best.measurements < 2:
            return Check(Tone.WARN, "The start and the best have not been compared afresh.")
        return Check(Tone.GOOD, "Repeated measurements were identical, so the gain is not noise.")

    def _sampled(self) -> Check:
        """Newcombe's interval for the difference of two shares."""
        old, new = self._story.old, self._story.new
        before, after = (interval(e) if e else None for e in (self._story.first, self._story.best))
        if not before or not after or old is None or new is None:
            return Check(Tone.WARN, "The scores have no interval, so the gain may be chance.")
        low = new - old - math.hypot(new - after[0], before[1] - old)
        high = new - old + math.hypot(after[1] - new, old - before[0])
        return _spanning(f"The gain is {low * 100:.1f} to {high * 100:.1f} points", low)

    def _holdout(self) -> Check:
        subject, start, best = self._subject, self._state.start, self._story.best
        name = "On the unseen items" if subject.task_name else "On the hold-out"
        if not self._story.session:
            text = "With no journal, nothing shows that the agents never saw the answers."
            return Check(Tone.WARN, text)
        if not start or not best or start.holdout is None:
            return Check(Tone.NOTE, "No hold-out shows whether it carries over to other inputs.")
        if best.holdout is None:
            return Check(Tone.BAD, f"{name}, the best version gave no score.")
        went = f"{subject.figure(start.holdout)} to {subject.figure(best.holdout)}"
        went += f" ({subject.step(best.holdout, start.holdout)})"
        rose = subject.started.direction.gain(best.holdout, start.holdout) > 0
        if rose and (best.generation or summarize(self._state, "", False, 0, None).holdout_rose):
            return Check(Tone.GOOD, f"{name} it improved too: {went}, measured once each.")
        doubt = "only within the noise" if rose else "no better"
        text = f"{name} it went from {went}: {doubt}. The gain may not carry over."
        return Check(Tone.WARN if rose else Tone.BAD, text)

    def _caveats(self) -> Iterator[Check]:
        story = self._story
        scored = sum(e.metric is not None for e in self._state.history if e.generation)
        if scored > 2:
            yield Check(Tone.NOTE, f"It is the best of {scored} on these items, which flatters it.")
        if not story.session:
            yield Check(Tone.NOTE, "Unanswered items count as wrong; its evaluator may skip them.")
            return
        line = story.line
        by_hand = [e for e in line if e.author == Author.HUMAN]
        if (checks := self._settings.get("checks")) and len(by_hand) < len(line):
            yield Check(Tone.GOOD, f"Each keep had to pass your checks: {'; '.join(checks)}")
        if by_hand:
            yield Check(Tone.NOTE, f"It includes your own edits: {_numbers(by_hand)}.")
        if forced := [e for e in line if not e.adopted]:
            yield Check(Tone.WARN, f"A rollback took in what was not kept: {_numbers(forced)}.")
        if warned := [e for e in line if any(v.level != Level.PASS for v in e.verdicts)]:
            yield Check(Tone.WARN, f"The guard warned of {_numbers(warned)}. Read those diffs.")
        if story.first and story.best and story.first.evaluator != story.best.evaluator:
            text = "The evaluation changed on the way, so earlier scores do not compare."
            yield Check(Tone.NOTE if story.old is not None else Tone.WARN, text)
        if self._subject.started.sandbox == "none":
            yield Check(Tone.WARN, "With no sandbox, a candidate could read or change anything.")

    def _noise(self) -> list[Check]:
        measured = (e for e in reversed(self._state.history) if e.metric is not None)
        last, best = next(measured, None), self._story.new
        if not last or not last.noise or best is None:
            return []
        spread = _amount(last.noise, last.metric or 0)
        found = [
            Check(Tone.NOTE, f"A measurement varies by {spread}, which can hide a small gain.")
        ]
        gain = self._subject.started.direction.gain
        discards = (e.metric for e in self._state.history if e.status == Status.DISCARDED)
        if any(metric is not None and gain(metric, best) > 0 for metric in discards):
            found.append(
                Check(Tone.NOTE, "Some discards look better, but did not beat that noise.")
            )
        return found

    def _files(self) -> Iterator[Check]:
        for disturbance in self._state.disturbances:
            yield Check(Tone.WARN, f"Unresolved: {disturbance.reason}. sia resume asks what to do.")
        if self._state.stray and not self._subject.running and not self._subject.task_name:
            text = "The working files may still hold a candidate. sia resume takes it out."
            yield Check(Tone.WARN, text)


def _amount(amount: float, of: float) -> str:
    return share(amount, abs(of)) if of else number(amount)


def _spanning(text: str, low: float) -> Check:
    if low > 0:
        return Check(Tone.GOOD, f"{text} (95% interval).")
    return Check(Tone.BAD, f"{text} (95% interval), so it may be chance.")


def _numbers(experiments: list[Experiment]) -> str:
    more = f" and {len(experiments) - 5} more" if len(experiments) > 5 else ""
    return ", ".join(f"#{e.n}" for e in experiments[:5]) + more
