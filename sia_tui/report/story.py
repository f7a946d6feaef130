"""The three answers at the top of a page: what was found, whether to trust it, how to take it."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import takewhile

from sia_tui.core.display import change, duration, number, one_line, share, spend
from sia_tui.core.experiment import Author, Experiment, Level
from sia_tui.engine.summary import summarize
from sia_tui.report import plain
from sia_tui.report.sessions import Followed
from sia_tui.report.subject import Subject
from sia_tui.session.inspection import interval

MAX_DOMAINS = 50

_ENDINGS = {
    "max_iterations": "finished",
    "max_gen": "finished",
    "timeout": "reached its time limit",
    "max_cost": "reached its cost limit",
    "max_tokens": "reached its token limit",
    "stop_at": "met its goal",
    "patience": "stopped: no progress",
    "error": "stopped by an error",
}


class Tone(IntEnum):
    GOOD = 0
    NOTE = 1
    WARN = 2
    BAD = 3


@dataclass(frozen=True)
class Check:
    tone: Tone
    text: str


@dataclass(frozen=True)
class Step:
    text: str
    command: str = ""


class Story:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._state = subject, subject.state
        self._session = subject if isinstance(subject, Followed) else None
        self._settings = subject.started.settings
        self._figure = subject.figure
        self.first, self.best = self._state.baseline, subject.best
        self.changed = bool(self.first and self.best and self.first.version != self.best.version)
        self.old = self._state.start.metric if self._state.start else None
        self.new = self.best.metric if self.best else None
        if self.first and not self._session:
            self.old = self.first.metric
        if subject.interval:  # the recorded value was chosen for being good
            self.old, self.new = subject.interval.start, subject.interval.best

    @property
    def standing(self) -> str:
        if not self._session:
            return "run folder"
        if summary := self._state.summary:
            return _ENDINGS.get(summary.stop_reason, f"stopped: {summary.stop_reason}")
        return "running" if self._subject.running else "cut off"

    @property
    def line(self) -> list[Experiment]:
        """The changes that lead from the baseline to the current version."""
        steps = takewhile(lambda e: e is not self.first, self._state.lineage())
        known = self._state.experiments
        return [e for e in steps if e.parent is not None and known[e.parent].version != e.version][
            ::-1
        ]

    @property
    def gain(self) -> float | None:
        if self.old is None or self.new is None:
            return None
        return self._subject.started.direction.gain(self.new, self.old)

    @property
    def headline(self) -> str:
        yet = " yet" * self._subject.running
        if not self.best or not self.first:
            return f"Nothing has a score{yet}"
        if not self.changed:
            start = "the first score" if self._subject.task_name else "the baseline"
            return f"Nothing has beaten {start}{yet}"
        if self.old is None or self.new is None:
            return f"{_count(len(self.line), 'change')} kept"
        if self.old == self.new:
            return f"{self._subject.metric} is unchanged"
        verb = "rose" if self.new > self.old else "fell"
        return f"{self._subject.metric} {verb} {self.step(self.new, self.old).lstrip('+-')}"

    def step(self, new: float | None, old: float | None) -> str:
        if new is None or old is None:
            return ""
        return f"{(new - old) * 100:+.1f} points" if self._subject.share else change(new, old)

    def against_parent(self, of: Experiment) -> str:
        parent = None if of.parent is None else self._state.experiments.get(of.parent)
        return self.step(of.metric, parent.metric) if parent else ""

    @property
    def effort(self) -> dict[str, str]:
        state = self._state
        if not self._session:
            return {"Generations": str(len(state.history))}
        return {
            "Kept": f"{state.kept:,} of {state.iterations:,}",
            "Measurements": f"{state.measurements:,}",
            "Time": duration(self._subject.seconds),
            "Cost": spend(state.usage) if state.usage.tokens else "no model calls",
        }

    @property
    def aim(self) -> str:
        if task := self._subject.task_name:
            return f"An agent for {task}"
        targets = ", ".join(self._subject.started.targets[:5])
        return self._settings.get("goal") or f"By changes to {targets}"

    @property
    def counts(self) -> Counter[str]:
        return Counter(map(plain.status, [*self._state.history, *self._state.open.values()]))

    @property
    def domains(self) -> tuple[list[str], list[tuple[Experiment, dict[str, tuple[int, int]]]]]:
        """The domains, and how each generation did in them."""
        scored = [e for e in self._state.history if e.generation and e.metric is not None]
        table = [(e, self._subject.domains(e)) for e in scored]
        return sorted({name for _, found in table for name in found})[:MAX_DOMAINS], table

    @property
    def setup(self) -> dict[str, str]:
        started, settings = self._subject.started, self._settings
        named = ("benchmark", "evaluate", "holdout", "metric", "target_agent_profile")
        return {
            "started": self._subject.began,
            "task": self._subject.task_name,
            "targets": "" if self._subject.task_name else one_line(", ".join(started.targets), 500),
            **{key.replace("_", " "): settings.get(key) or "" for key in named},
            "constraints": " ".join(settings.get("constraints") or ()),
            "your notes": " ".join(self._state.notes),
            "proposer": started.proposer,
            "sandbox": started.sandbox,
        }

    @property
    def checks(self) -> list[Check]:
        found = [*self._gain(), *self._holdout(), *self._caveats()] if self.changed else []
        if not self.changed and self.best and self.best.noise and self.best.metric:
            spread = share(self.best.noise, abs(self.best.metric))
            found.append(Check(Tone.NOTE, f"One measurement varies by {spread}: less can hide."))
        return [*found, *self._files()]

    def verdict(self, checks: list[Check]) -> Check:
        if not self.changed:
            return Check(Tone.NOTE, "There is no gain to judge")
        worst = max(check.tone for check in checks)
        if worst <= Tone.NOTE:
            return Check(Tone.GOOD, "Yes, the gain holds")
        return Check(worst, "With care" if worst == Tone.WARN else "Not as it stands")

    @property
    def steps(self) -> Iterator[Step]:
        subject, best = self._subject, self.best
        session = f"--session {subject.name}"
        if subject.task_name:
            if best and (folder := subject.folder(best)):
                where = folder.relative_to(self._session.project.root) if self._session else folder
                yield Step(f"The best agent is {subject.title(best)}, in", shlex.quote(str(where)))
                if self._settings.get("focus") == "weights":
                    yield Step("The current weights are in", shlex.quote(f"{where.parent}/weights"))
        elif self.changed and self.first and best:
            if subject.running:
                yield Step("Let the session end, or stop it:", "sia stop")
            yield Step(
                "Measure afresh, drop the changes that do not matter, and get a clean branch:",
                f"sia finish {session}",
            )
            if self._session and self._session.project.git_dir and not subject.started.private:
                commits = " ".join((e.commit or "")[:12] for e in (self.first, best))
                yield Step("Or take every change as it is:", f"git diff {commits}")
            yield Step("To put the files back instead:", f"sia rollback {session}")
        if self._session and not subject.running and not (self.changed and self._state.summary):
            yield Step("To go on:", f"sia resume {session}{self._more()}")

    def _more(self) -> str:
        match self._state.summary.stop_reason if self._state.summary else None:
            case "max_iterations":
                return f" --max-iterations {max(2 * self._state.iterations, 10)}"
            case "max_gen":
                return f" --max_gen {2 * self._state.generations}"
        return ""

    def _gain(self) -> Iterator[Check]:
        assert self.best
        if fresh := self._subject.interval:
            low, high = (self._amount(end, fresh.start) for end in (fresh.low, fresh.high))
            text = f"Measured afresh in {fresh.pairs} pairs, the gain is {low} to {high}"
            yield _spanning(f"{text} (95% interval)", fresh.low)
        elif self.gain is not None and self.gain <= 0:
            yield Check(Tone.BAD, "The current version scores no better than the baseline.")
        elif self._subject.task_name:
            yield self._sampled()
        elif self._settings.get("benchmark"):
            yield Check(Tone.WARN, "Your script decided each keep. None was checked for noise.")
        elif (repeats := self._settings["judge"]["repeats"]) != "auto":
            times = "once" if repeats == 1 else f"{repeats} times"
            yield Check(Tone.WARN, f"Each version was measured {times}, with no test for noise.")
        elif self.best.noise or self.old is None:
            text = "Each keep beat the noise, but the whole gain has not been measured afresh."
            yield Check(Tone.WARN, text)
        else:
            yield Check(Tone.GOOD, "Repeated measurements were identical, so this is no noise.")

    def _sampled(self) -> Check:
        """Newcombe's interval for the difference of two shares."""
        before, after = (interval(e) if e else None for e in (self.first, self.best))
        if not before or not after or self.old is None or self.new is None:
            return Check(Tone.WARN, "The scores have no interval, so the gain may be chance.")
        low = self.new - self.old - math.hypot(self.new - after[0], before[1] - self.old)
        high = self.new - self.old + math.hypot(after[1] - self.new, self.old - before[0])
        text = f"The gain is {low * 100:.1f} to {high * 100:.1f} points (95% interval)"
        return _spanning(text, low)

    def _holdout(self) -> Iterator[Check]:
        start, best = self._state.start, self.best
        name = "On the unseen items" if self._subject.task_name else "On the hold-out"
        if not self._session:
            text = "Only the folder was read. Nothing shows that the agents never saw the answers."
            yield Check(Tone.WARN, text)
        elif not start or not best or start.holdout is None:
            yield Check(Tone.NOTE, "No hold-out shows whether it carries over to other inputs.")
        elif best.holdout is None:
            yield Check(Tone.BAD, f"{name}, the best version gave no score.")
        else:
            went = f"{self._figure(start.holdout)} to {self._figure(best.holdout)}"
            went += f" ({self.step(best.holdout, start.holdout)})"
            rose = self._subject.started.direction.gain(best.holdout, start.holdout) > 0
            if rose and (
                best.generation or summarize(self._state, "", False, 0, None).holdout_rose
            ):
                yield Check(Tone.GOOD, f"{name} it improved too: {went}, measured once each.")
            else:
                doubt = "only within the noise" if rose else "no better"
                text = f"{name} it went from {went}: {doubt}. The gain may not carry over."
                yield Check(Tone.WARN if rose else Tone.BAD, text)

    def _caveats(self) -> Iterator[Check]:
        line = self.line if self._session else []
        by_hand = [e for e in line if e.author == Author.HUMAN]
        if (checks := self._settings.get("checks")) and len(by_hand) < len(line):
            yield Check(Tone.GOOD, f"Each keep had to pass your checks: {'; '.join(checks)}")
        if by_hand:
            yield Check(Tone.NOTE, f"It includes your own edits: {_numbers(by_hand)}.")
        if warned := [e for e in line if any(v.level != Level.PASS for v in e.verdicts)]:
            yield Check(Tone.WARN, f"The guard warned of {_numbers(warned)}. Read those diffs.")
        if self.first and self.best and self.first.evaluator != self.best.evaluator:
            text = "The evaluation changed on the way, so earlier scores do not compare."
            yield Check(Tone.NOTE if self.old is not None else Tone.WARN, text)
        if self._subject.started.sandbox == "none":
            yield Check(Tone.WARN, "With no sandbox, a candidate could read or change anything.")

    def _files(self) -> Iterator[Check]:
        for disturbance in self._state.disturbances:
            yield Check(Tone.WARN, f"Unresolved: {disturbance.reason}. sia resume asks what to do.")
        if self._state.stray and not self._subject.running and not self._subject.task_name:
            text = "The working files may still hold a candidate. sia resume takes it out."
            yield Check(Tone.WARN, text)

    @staticmethod
    def _amount(gain: float, start: float) -> str:
        return share(gain, abs(start)) if start else number(gain)


def _spanning(text: str, low: float) -> Check:
    if low > 0:
        return Check(Tone.GOOD, f"{text}.")
    return Check(Tone.BAD, f"{text}, so it may be chance.")


def _numbers(experiments: list[Experiment]) -> str:
    more = f" and {len(experiments) - 5} more" * (len(experiments) > 5)
    return ", ".join(f"#{e.n}" for e in experiments[:5]) + more


def _count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"
