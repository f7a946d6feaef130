"""The figures and texts at the top of a report: the result, its cost and the next steps."""

import shlex
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from sia_tui.core.display import counted, duration, one_line, spend
from sia_tui.core.experiment import Candidate, Experiment
from sia_tui.generations.folders import RunFolder
from sia_tui.report import plain
from sia_tui.report.journal_source import JournalSource
from sia_tui.report.source import Domains, ReportSource

MAX_DOMAINS = 50

_STOP_REASONS = {
    "max_iterations": "finished",
    "max_gen": "finished",
    "timeout": "reached its time limit",
    "max_cost": "reached its cost limit",
    "max_tokens": "reached its token limit",
    "max_measurements": "reached its measurement limit",
    "stop_at": "met its goal",
    "patience": "stopped: no progress",
}


class NextStep(NamedTuple):
    text: str
    command: str


class Results:
    def __init__(self, source: ReportSource) -> None:
        self.source, self._archive = source, source.archive
        self.session = source if isinstance(source, JournalSource) else None
        self._settings = source.started.settings
        self.first, self.best = self._archive.baseline, source.best
        self.beside = plain.beside(self._archive)
        self.changes_beside = plain.changes_beside(self._archive)
        self.kept_for = plain.kept_for(self._archive)
        self.trains_weights = self._settings.get("focus") == "weights"
        self.changed = bool(self.first and self.best and self._differ(self.first, self.best))
        start = self._archive.start if self.session else self.first
        self.old, self.new = (e.metric if e else None for e in (start, self.best))
        if source.interval:  # fresh values, as the recorded best is biased by selection
            self.old, self.new = source.interval.start, source.interval.best

    def _differ(self, old: Experiment, new: Experiment) -> bool:
        """When training weights, experiments differ even if their files are the same."""
        return old.n != new.n if self.trains_weights else old.version != new.version

    @property
    def status_text(self) -> str:
        if not self.session:
            return "run folder"
        if summary := self._archive.summary:
            return _STOP_REASONS.get(summary.stop_reason, f"stopped: {summary.stop_reason}")
        return "running" if self.source.running else "cut off"

    @property
    def kept_changes(self) -> list[Experiment]:
        """The changes that lead to the current version, oldest first."""
        steps = pairwise(reversed([*self._archive.lineage()]))
        return [new for old, new in steps if self._differ(old, new)]

    @property
    def headline(self) -> str:
        source, yet = self.source, " yet" if self.source.running else ""
        if not self.best or not self.first:
            return f"Nothing has a score{yet}"
        if not self.changed:
            if self._archive.kept and self.session:
                return "The files are back at the baseline"
            rival = "first score" if source.task_name else "baseline"
            return f"Nothing has beaten the {rival}{yet}"
        if self.old is None or self.new is None:
            return f"{counted(len(self.kept_changes), 'change')} kept"
        if self.kept_for:
            return f"{', '.join(self.kept_for)} improved"
        if self.old == self.new:
            return f"{source.metric} is unchanged"
        verb = "rose" if self.new > self.old else "fell"
        return f"{source.metric} {verb} {source.format_change(self.new, self.old).lstrip('+-')}"

    @property
    def no_score_text(self) -> str:
        """The text shown in place of a missing score."""
        return "Passes the gate" if self.changed and self._settings.get("benchmark") else "No score"

    @cached_property
    def total_diff(self) -> str:
        """The diff from the start to the best."""
        if not (self.changed and self.first and self.best):
            return ""
        return self.source.diff(self.first, self.best)

    @property
    def goal(self) -> str:
        if task := self.source.task_name:
            return f"An agent for {task}"
        targets = ", ".join(self.source.started.targets[:5])
        return self._settings.get("goal") or f"By changes to {targets}"

    @property
    def effort(self) -> dict[str, str]:
        archive = self._archive
        if not self.session:
            return {"generations": str(len(archive.history))}
        tokens = f"{'~' if archive.usage.estimated else ''}{archive.usage.tokens:,}"
        return {
            "kept": f"{archive.kept:,} of {archive.iterations:,}",
            "measurements": f"{archive.measurements:,}",
            "time": duration(self.source.seconds),
            "tokens": tokens,
            "cost": spend(archive.usage).partition(", ")[2].removeprefix("cost "),
        }

    @property
    def counts(self) -> Counter[str]:
        return Counter(map(plain.status, [*self._archive.history, *self._archive.open.values()]))

    @property
    def domains(self) -> tuple[list[str], list[tuple[Experiment, Domains]]]:
        """The domains, and how each generation did in them."""
        scored = [e for e in self._archive.history if e.generation and e.metric is not None]
        table = [(e, self.source.domains(e)) for e in scored]
        return sorted({name for _, found in table for name in found})[:MAX_DOMAINS], table

    @property
    def setup(self) -> dict[str, str]:
        started, task = self.source.started, self.source.task_name
        named = ("benchmark", "evaluate", "holdout", "metric", "target_agent_profile")
        return {
            "started": self.source.began,
            "task": task,
            "focus": "weights" if self.trains_weights else "",
            "targets": "" if task else one_line(", ".join(started.targets), 500),
            **{key.replace("_", " "): self._settings.get(key) or "" for key in named},
            "secondary": ", ".join(
                f"{each['direction']} {each['name']}"
                for each in self._settings.get("secondary", ())
            ),
            "constraints": " ".join(self._settings.get("constraints") or ()),
            "your notes": " ".join(self._archive.notes),
            "proposer": started.proposer,
            "sandbox": started.sandbox,
        }

    def facts(self, candidate: Candidate) -> dict[str, str]:
        facts = plain.facts(candidate)
        if self.source.is_accuracy and isinstance(candidate, Experiment):  # counts are in `reason`
            facts = {k: v for k, v in facts.items() if k not in ("metric", "hold-out", "printed")}
            if candidate.holdout is not None:
                facts["unseen items"] = self.source.format_score(candidate.holdout)
        if self.session:
            facts["by"] = plain.origin(candidate)
        if sequel := self._sequels.get(candidate.n):
            facts["since"] = sequel
        return facts

    @cached_property
    def _sequels(self) -> dict[int, str]:
        return plain.sequels(self._archive)

    def change_from_parent(self, experiment: Experiment) -> str:
        """Empty for a noisy discard, which was compared with fresh values of its parent."""
        parent = self.source.find(experiment.parent)
        if not isinstance(parent, Experiment) or parent.evaluator != experiment.evaluator:
            return ""
        if experiment.noise and not experiment.adopted:
            return ""
        return self.source.format_change(experiment.metric, parent.metric).replace("points", "pts")

    @property
    def next_steps(self) -> Iterator[NextStep]:
        source, flag = self.source, f"--session {self.source.name}"
        if source.task_name:
            yield from self._agent_steps()
        elif self.changed and self.first and self.best and self.session:
            if source.running:
                yield NextStep("Let the session end, or stop it:", "sia stop")
            yield from self._finish_steps(flag)
            if source.running:
                return
            if self.session.project.git_dir and not source.started.private:
                commits = " ".join((e.commit or "")[:12] for e in (self.first, self.best))
                yield NextStep("Or take every change, as a patch:", f"git diff {commits}")
            yield NextStep("To put the files back instead:", f"sia rollback {flag}")
        is_done = self.changed and self._archive.summary and not self._archive.near_misses
        if self.session and not source.running and not is_done:
            text = "To go on:" if self.changed else "There is no change to take. To go on:"
            yield NextStep(text, f"sia resume {flag}{plain.higher_limit(self._archive)}")

    def _finish_steps(self, flag: str) -> Iterator[NextStep]:
        if not (reduced := self._archive.reduced):
            text = "Measure afresh, drop the changes that do not matter, and get a clean branch:"
            yield NextStep(text, f"sia finish {flag}")
            return
        found = "could not confirm the gain of" if reduced.failed else "kept"
        done = f"sia finish {found} {counted(len(reduced.kept), 'change')}"
        if reduced.branch:
            yield NextStep(f"{done}, on the branch", shlex.quote(reduced.branch))
        if reduced.patch:
            yield NextStep(f"{done}, in the patch", shlex.quote(reduced.patch))

    def _agent_steps(self) -> Iterator[NextStep]:
        if self.best and (folder := self.source.folder(self.best)):
            where = folder.relative_to(self.session.project.root) if self.session else folder
            title = self.source.title(self.best)
            yield NextStep(f"The best agent is {title}, in", shlex.quote(str(where)))
            if self.trains_weights:  # with `--keep always`, these may not be the latest weights
                weights = RunFolder(where.parent).trained(self.best.generation or 0)
                yield NextStep("Its weights are in", shlex.quote(str(weights)))
        if held := self._archive.ahead:
            text = f"Generation {held.generation} is ahead, but not confirmed. To take it anyway:"
            yield NextStep(text, f"sia rollback --session {self.source.name} --to {held.n}")
