"""The guard for generations, with an extra rule for requirements.txt."""

from collections.abc import Sequence
from functools import partial

from sia_tui.core.change import Change
from sia_tui.core.experiment import Level, Verdict
from sia_tui.generations.task import requirements_in
from sia_tui.generations.venv import requirement_problem
from sia_tui.guard import Guard

REQUIREMENTS = "requirements.txt"


class AgentGuard(Guard):
    def judge(self, changes: Sequence[Change]) -> tuple[Verdict, ...]:
        added = [row for change in changes if change.path == REQUIREMENTS for row in change.added]
        found = [verdict for line, text in added if (verdict := _verdict(line, text))]
        return (*super().judge(changes), *(found or [Verdict("requirements", Level.PASS)]))


def _verdict(line: int, text: str) -> Verdict | None:
    verdict = partial(Verdict, "requirements", file=REQUIREMENTS, line=line)
    if problem := requirement_problem(text):
        return verdict(Level.BLOCK, problem)
    return verdict(Level.WARN, "installs a package") if requirements_in(text) else None
