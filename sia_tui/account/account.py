"""The account of a session: what is in its result, what that gained, and how the run ended."""

import math
import re
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from statistics import fmean
from typing import NamedTuple

from sia_tui.account.figure import Figure
from sia_tui.core.accuracy import wilson
from sia_tui.core.display import counted, first_few, one_line
from sia_tui.core.events import Summary
from sia_tui.core.experiment import (
    Author,
    Candidate,
    Direction,
    Experiment,
    Interval,
    Status,
    carriers,
    included,
    lineage,
)
from sia_tui.core.score import Score
from sia_tui.search.cases import chance, movements
from sia_tui.store.archive import Archive

UNDONE = "undone"
SIGNIFICANT = 0.05  # for the hold-out, which is tested once


class CaseChange(NamedTuple):
    name: str
    figure: Figure
    movement: str  # worse, better or unchanged: by more than its own runs differ


class Account:
    """Each part is worked out when it is first needed. Make a new one after each decision."""

    def __init__(self, archive: Archive, *, journaled: bool = True) -> None:
        """A run folder of sia-agent's is not `journaled`: only its scores are known."""
        self.archive, self.journaled = archive, journaled
        self.settings = archive.started.settings if archive.started else {}
        self.direction = archive.started.direction if archive.started else Direction.MAXIMIZE
        self.session = archive.started.session if archive.started else ""

    # What was asked for

    @cached_property
    def task(self) -> str:
        """The task's name in generations mode, and otherwise empty."""
        setting: str = self.settings.get("task") or self.settings.get("task_dir") or ""
        return PurePath(setting).name or setting

    @property
    def targets(self) -> list[str]:
        """As the user named them, so that a folder is not listed file by file."""
        started = self.archive.started
        return [*(self.settings.get("target") or (started.targets if started else ()))]

    @property
    def goal(self) -> str:
        if self.task:
            return f"An agent for {self.task}"
        return self.settings.get("goal") or f"Improve {first_few(self.targets)}"

    @property
    def limit(self) -> str:
        if self.task:
            return counted(self.settings["max_gen"], "generation")
        started = self.archive.started
        return counted(started.max_iterations, "iteration") if started else ""

    @cached_property
    def is_accuracy(self) -> bool:
        """Whether its scores are shares of a task's items."""
        ends = filter(None, (self.archive.baseline, self.archive.best))
        return not self.journaled or any(e.generation and "total" in e.others for e in ends)

    @cached_property
    def metric_name(self) -> str:
        """For a column or an axis, from a metric in any of its forms."""
        if self.is_accuracy:
            return "accuracy"
        if not (spec := self.settings.get("metric")):
            return "score" if self.task else "metric"
        literal = re.sub(r"^.*\.json:|\(.*\)|\[.*?\]|\\.", " ", spec)
        return one_line(" ".join(re.findall(r"[^\W\d](?:[\w./@-]*\w)?", literal)), 40) or "metric"

    @cached_property
    def beside(self) -> dict[str, Direction]:
        """The other metrics that are shown wherever the metric is, and which way is better."""
        from sia_tui.config.values import Bound, Objective, beside_the_metric  # pydantic is slow

        secondary = [*map(Objective.model_validate, self.settings.get("secondary", ()))]
        bounds = [*map(Bound.model_validate, self.settings.get("require", ()))]
        ways = {each.name: Direction.MAXIMIZE for each in bounds if ">" in each.comparison}
        ways |= {each.name: each.direction for each in secondary}
        return {n: ways.get(n, Direction.MINIMIZE) for n in beside_the_metric(secondary, bounds)}

    # What is in the result

    @cached_property
    def best(self) -> Experiment | None:
        """The current version. With `keep: always` that is only the latest, so another may be."""
        if self.settings.get("keep") != "always":
            return self.archive.best
        scored = [e for e in reversed(self.line.values()) if e.metric is not None]
        gain = self.direction.gain
        return max(scored, key=lambda e: gain(e.metric or 0, 0), default=self.archive.best)

    @property
    def changed(self) -> bool:
        first = self.archive.baseline
        return bool(first and self.best and self.differ(first, self.best))

    @cached_property
    def changes(self) -> list[Experiment]:
        """Those that lead from the start to the best, oldest first."""
        line = [*lineage(self.best, self.archive.experiments)][::-1]
        return [new for old, new in pairwise(line) if self.differ(old, new)]

    def parts(self, candidate: Candidate) -> list[Experiment]:
        """The proposals whose edits it includes, though they were not kept on their own."""
        return [e for e in included(candidate, self.archive.experiments) if e.author != Author.SIA]

    def is_undone(self, e: Experiment) -> bool:
        """Whether it is a keep that the current version does not descend from."""
        return e.status == Status.KEPT and e.n != self.archive.best_n and e.n not in self._ancestors

    @cached_property
    def undone(self) -> list[Experiment]:
        return [*filter(self.is_undone, self.archive.history)]

    @cached_property
    def kept(self) -> int:
        """Without undone keeps and hand edits."""
        return self.archive.kept - sum(e.author != Author.HUMAN for e in self.undone)

    @cached_property
    def line(self) -> dict[int, Experiment]:
        """The current version and its ancestors by number, newest first."""
        return {e.n: e for e in self.archive.lineage()}

    @cached_property
    def _ancestors(self) -> set[int]:
        return {*self.line, *carriers(self.line.values(), self.archive.experiments)}

    def differ(self, old: Experiment, new: Experiment) -> bool:
        """When training weights, experiments differ even if their files are the same."""
        is_training = self.settings.get("focus") == "weights"
        return old.n != new.n if is_training else old.version != new.version

    # Each experiment

    def name(self, candidate: Candidate) -> str:
        generation = candidate.generation if isinstance(candidate, Experiment) else None
        return f"gen {generation}" if generation else f"#{candidate.n}"

    def names(self, experiments: list[Experiment]) -> str:
        return first_few([*map(self.name, experiments)], 10)

    def base(self, candidate: Candidate) -> Experiment | None:
        """What its diff is against."""
        return None if candidate.parent is None else self.archive.experiments.get(candidate.parent)

    def label(self, e: Candidate) -> str:
        """What it is now, which its status does not say once the session has moved on."""
        if not isinstance(e, Experiment):
            return "waiting"
        if self.is_undone(e):
            return UNDONE
        if e.status == Status.HELD and e.n not in self.archive.held:
            return "was held"
        if e.status == Status.KEPT and e.author == Author.HUMAN and (base := self.base(e)):
            return "by hand" if self.differ(base, e) else "re-scored"
        return e.label

    def step(self, e: Experiment) -> Figure:
        """The comparison that decided it. A noisy one was never with its base's recorded value."""
        base, old = self.base(e), e.against
        compares = base and base.evaluator == e.evaluator
        if old is None and base and compares and (not e.noise or e.author == Author.HUMAN):
            old = base.metric
        return self.figure(old, e.metric)

    def printed(self, others: Mapping[str, float]) -> dict[str, float]:
        """Without the metric itself: one run's value would contradict the judge's estimate."""
        names = sorted(others, key=lambda name: name not in self.beside)
        return {name: others[name] for name in names if name != self.metric_name}

    def accuracy_interval(self, e: Experiment) -> tuple[float, float] | None:
        total = round(e.others.get("total", 0))
        if e.metric is None or not (e.generation and total and "correct" in e.others):
            return None
        return wilson(e.metric * total, total)

    @cached_property
    def sequels(self) -> dict[int, str]:
        """What has become of experiments since their decisions, by number."""
        archive, line = self.archive, [*self.line.values()] if self.journaled else []
        known, waiting = archive.experiments, archive.near_misses
        dropped = archive.reduced.dropped if archive.reduced else ()
        return {
            **{each.n: "waits to be combined" for each in waiting},
            **{p: f"waits to be combined, in #{n}" for p, n in carriers(waiting, known).items()},
            **{p: f"kept with {self.name(known[n])}" for p, n in carriers(line, known).items()},
            **{e.n: "taken in by a rollback" for e in line if not e.adopted},
            **dict.fromkeys(dropped, "left out by sia finish"),
        }

    # The gain

    def figure(self, old: float | None, new: float | None) -> Figure:
        return Figure(old, new, self.direction, self.is_accuracy)

    def score(self, value: float | None) -> str:
        return self.figure(None, value).format(value)

    @property
    def fresh(self) -> Interval | None:
        """The latest comparison of the start with the result. Recorded values flatter a keep."""
        reduced = self.archive.reduced
        return (reduced and reduced.gain) or self.archive.intervals.get(self.archive.best_n)

    @property
    def start(self) -> Experiment | None:
        """None if it is the best too, or if the evaluation has changed since it was measured."""
        return self.archive.start if self.changed else None

    @property
    def metric(self) -> Figure:
        if self.fresh:
            return self.figure(self.fresh.start, self.fresh.best)
        return self.figure(*(e.metric if e else None for e in (self.start, self.best)))

    @property
    def holdout(self) -> Figure:
        if (reduced := self.archive.reduced) and reduced.start_holdout is not None:
            return self.figure(reduced.start_holdout, reduced.holdout)
        return self.figure(*(e.holdout if e else None for e in (self.start, self.best)))

    @property
    def holdout_noise(self) -> float:
        """Each side was measured once, so a change must stand out from the metric's noise."""
        if (reduced := self.archive.reduced) and reduced.start_holdout is not None:
            return 2 * self.holdout_error(reduced.noise, reduced.noise)
        return 2 * self.holdout_error(*(e.noise for e in (self.start, self.best) if e))

    def holdout_error(self, *noises: float) -> float:
        """Of a difference on the hold-out. If its values are larger, so is their noise."""
        ends = filter(None, (self.archive.baseline, self.best))
        ratios = (abs(e.holdout / e.metric) for e in ends if e.holdout and e.metric)
        return math.hypot(*noises) * max(1, min(ratios, default=1))

    @property
    def holdout_rose(self) -> bool:
        if not self.is_accuracy:
            return self.holdout.gain > self.holdout_noise
        return self.holdout.gain > 0 and self.unseen_chance(self.start, self.best) <= SIGNIFICANT

    def unseen_chance(self, old: Experiment | None, new: Experiment | None) -> float:
        """That `new` does this well on the unseen items, if it is no better than `old`."""
        before, after = ([s.unseen_cases for s in self.runs(e)] for e in (old, new))
        return chance(self.direction, after, before) if before and after else 1

    @property
    def others(self) -> dict[str, Figure]:
        """The metrics beside the main one."""
        old, new = (e.others if e else {} for e in (self.start, self.best))
        if (reduced := self.archive.reduced) and reduced.others:
            old, new = reduced.others
        return {n: Figure(old.get(n), new[n], way) for n, way in self.beside.items() if n in new}

    @cached_property
    def kept_for(self) -> list[str]:
        """The secondary objectives that improved, if the metric itself did not."""
        if (reduced := self.archive.reduced) and reduced.gain:
            return [] if reduced.failed or reduced.gain.low > 0 else [*reduced.secondary]
        names = [e.kept_for for e in self.changes if e.author != Author.HUMAN]
        return [*dict.fromkeys(names)] if all(names) else []

    @cached_property
    def cases(self) -> list[CaseChange]:
        """From the start to the best: first those that got worse, then the largest gains."""
        old, new = ([s.every_case for s in self.runs(e)] for e in (self.start, self.best))
        found = []
        for name, sign in movements(self.direction, new, old).items():
            means = (fmean(run[name] for run in side if name in run) for side in (old, new))
            figure = Figure(next(means), next(means), self.direction)
            found.append(CaseChange(name, figure, ("unchanged", "better", "worse")[sign]))
        order = ("worse", "better", "unchanged").index
        return sorted(found, key=lambda case: (order(case.movement), -abs(case.figure.gain)))

    def runs(self, e: Experiment | None) -> list[Score]:
        if not (e and e.version):
            return []
        scores = self.archive.scores(e.version, e.snapshot)
        return [s for s in scores if s.generation == e.generation and not s.failure]

    # How it ended

    @property
    def failure(self) -> Summary | None:
        """The last run's summary, with its cause and its hint, if it ended in an error."""
        summary = self.archive.summary
        return summary if summary and summary.stop_reason == "error" else None
