"""The figures and texts at the top of a report: the result, its cost and the next steps."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from sia_tui.core.display import duration, one_line, spend
from sia_tui.core.experiment import Candidate, Experiment
from sia_tui.generations.folders import RunFolder
from sia_tui.report import plain
from sia_tui.report.sessions import Followed
from sia_tui.report.subject import Domains, Subject

MAX_DOMAINS = 50

_ENDINGS = {
    "max_iterations": "finished",
    "max_gen": "finished",
    "timeout": "reached its time limit",
    "max_cost": "reached its cost limit",
    "max_tokens": "reached its token limit",
    "stop_at": "met its goal",
    "patience": "stopped: no progress",
}


@dataclass(frozen=True)
class Step:
    text: str
    command: str


class Story:
    def __init__(self, subject: Subject) -> None:
        self.subject, self._state = subject, subject.state
        self.session = subject if isinstance(subject, Followed) else None
        self._settings = subject.started.settings
        self.first, self.best = self._state.baseline, subject.best
        self.trains = self._settings.get("focus") == "weights"
        self.changed = bool(self.first and self.best and self._differ(self.first, self.best))
        start = self._state.start if self.session else self.first
        self.old, self.new = (e.metric if e else None for e in (start, self.best))
        if subject.interval:  # fresh values, as the recorded best is biased by selection
            self.old, self.new = subject.interval.start, subject.interval.best

    def _differ(self, old: Experiment, new: Experiment) -> bool:
        """When training weights, experiments differ even if their files are the same."""
        return old.n != new.n if self.trains else old.version != new.version

    @property
    def standing(self) -> str:
        if not self.session:
            return "run folder"
        if summary := self._state.summary:
            return _ENDINGS.get(summary.stop_reason, f"stopped: {summary.stop_reason}")
        return "running" if self.subject.running else "cut off"

    @property
    def line(self) -> list[Experiment]:
        """The changes that lead to the current version, oldest first."""
        steps = pairwise(reversed([*self._state.lineage()]))
        return [new for old, new in steps if self._differ(old, new)]

    @property
    def headline(self) -> str:
        subject, yet = self.subject, " yet" if self.subject.running else ""
        if not self.best or not self.first:
            return f"Nothing has a score{yet}"
        if not self.changed:
            if self._state.kept and self.session:
                return "The files are back at the baseline"
            return (
                f"Nothing has beaten the {'first score' if subject.task_name else 'baseline'}{yet}"
            )
        if self.old is None or self.new is None:
            return "1 change kept" if len(self.line) == 1 else f"{len(self.line):,} changes kept"
        if self.old == self.new:
            return f"{subject.metric} is unchanged"
        verb = "rose" if self.new > self.old else "fell"
        return f"{subject.metric} {verb} {subject.step(self.new, self.old).lstrip('+-')}"

    @property
    def unscored(self) -> str:
        """The text shown in place of a missing score."""
        return "Passes the gate" if self.changed and self._settings.get("benchmark") else "No score"

    @property
    def whole(self) -> str:
        """The diff from the start to the best."""
        if not (self.changed and self.first and self.best):
            return ""
        return self.subject.diff(self.first, self.best)

    @property
    def aim(self) -> str:
        if task := self.subject.task_name:
            return f"An agent for {task}"
        targets = ", ".join(self.subject.started.targets[:5])
        return self._settings.get("goal") or f"By changes to {targets}"

    @property
    def effort(self) -> dict[str, str]:
        state = self._state
        if not self.session:
            return {"generations": str(len(state.history))}
        tokens = f"{'~' if state.usage.estimated else ''}{state.usage.tokens:,}"
        return {
            "kept": f"{state.kept:,} of {state.iterations:,}",
            "measurements": f"{state.measurements:,}",
            "time": duration(self.subject.seconds),
            "tokens": tokens,
            "cost": spend(state.usage).partition(", ")[2].removeprefix("cost "),
        }

    @property
    def counts(self) -> Counter[str]:
        return Counter(map(plain.status, [*self._state.history, *self._state.open.values()]))

    @property
    def domains(self) -> tuple[list[str], list[tuple[Experiment, Domains]]]:
        """The domains, and how each generation did in them."""
        scored = [e for e in self._state.history if e.generation and e.metric is not None]
        table = [(e, self.subject.domains(e)) for e in scored]
        return sorted({name for _, found in table for name in found})[:MAX_DOMAINS], table

    @property
    def setup(self) -> dict[str, str]:
        started, task = self.subject.started, self.subject.task_name
        named = ("benchmark", "evaluate", "holdout", "metric", "target_agent_profile")
        return {
            "started": self.subject.began,
            "task": task,
            "focus": "weights" if self.trains else "",
            "targets": "" if task else one_line(", ".join(started.targets), 500),
            **{key.replace("_", " "): self._settings.get(key) or "" for key in named},
            "constraints": " ".join(self._settings.get("constraints") or ()),
            "your notes": " ".join(self._state.notes),
            "proposer": started.proposer,
            "sandbox": started.sandbox,
        }

    def facts(self, of: Candidate) -> dict[str, str]:
        facts = plain.facts(of)
        if self.subject.share and isinstance(of, Experiment):  # its reason has the counts
            facts = {k: v for k, v in facts.items() if k not in ("metric", "hold-out", "printed")}
            if of.holdout is not None:
                facts["unseen items"] = self.subject.figure(of.holdout)
        if self.session:
            facts["by"] = of.author + ("" if of.parent is None else f", on top of #{of.parent}")
        return facts

    def against_parent(self, of: Experiment) -> str:
        """Empty for a noisy discard, which was compared with fresh values of its parent."""
        parent = None if of.parent is None else self._state.experiments.get(of.parent)
        if not parent or parent.evaluator != of.evaluator or (of.noise and not of.adopted):
            return ""
        return self.subject.step(of.metric, parent.metric).replace("points", "pts")

    @property
    def steps(self) -> Iterator[Step]:
        subject, flag = self.subject, f"--session {self.subject.name}"
        if subject.task_name:
            yield from self._agent()
        elif self.changed and self.first and self.best and self.session:
            if subject.running:
                yield Step("Let the session end, or stop it:", "sia stop")
            text = "Measure afresh, drop the changes that do not matter, and get a clean branch:"
            yield Step(text, f"sia finish {flag}")
            if subject.running:
                return
            if self.session.project.git_dir and not subject.started.private:
                commits = " ".join((e.commit or "")[:12] for e in (self.first, self.best))
                yield Step("Or take every change, as a patch:", f"git diff {commits}")
            yield Step("To put the files back instead:", f"sia rollback {flag}")
        if self.session and not subject.running and not (self.changed and self._state.summary):
            text = "To go on:" if self.changed else "There is no change to take. To go on:"
            yield Step(text, f"sia resume {flag}{plain.higher_limit(self._state)}")

    def _agent(self) -> Iterator[Step]:
        if self.best and (folder := self.subject.folder(self.best)):
            where = folder.relative_to(self.session.project.root) if self.session else folder
            title = self.subject.title(self.best)
            yield Step(f"The best agent is {title}, in", shlex.quote(str(where)))
            if self.trains:  # with `--keep always`, these may not be the latest weights
                weights = RunFolder(where.parent).trained(self.best.generation or 0)
                yield Step("Its weights are in", shlex.quote(str(weights)))
