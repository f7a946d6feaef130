"""The guard for generations, with an extra rule for requirements.txt."""

from collections.abc import Sequence

from sia_tui.core.change import Change
from sia_tui.core.experiment import Level, Verdict
from sia_tui.generations.venv import requirement_problem
from sia_tui.guard import Guard

REQUIREMENTS = "requirements.txt"


class AgentGuard(Guard):
    def judge(self, changes: Sequence[Change]) -> tuple[Verdict, ...]:
        added = [row for change in changes if change.path == REQUIREMENTS for row in change.added]
        found = [
            _verdict(line, text) for line, text in added if requirement_problem(text) or names(text)
        ]
        return (*super().judge(changes), *(found or [Verdict("requirements", Level.PASS)]))


def names(text: str) -> list[str]:
    """The requirements in a requirements file, without comments and blank lines."""
    return [name for line in text.split("\n") if (name := line.split("#")[0].strip())]


def _verdict(line: int, text: str) -> Verdict:
    problem = requirement_problem(text)
    level, detail = (Level.BLOCK, problem) if problem else (Level.WARN, "installs a package")
    return Verdict("requirements", level, detail, file=REQUIREMENTS, line=line)
