"""The guard for generations, with an extra rule for requirements.txt."""

import re
from collections.abc import Sequence
from functools import partial

from sia_tui.core.change import Change
from sia_tui.core.experiment import Level, Verdict
from sia_tui.guard import Guard
from sia_tui.workspace.venv import requirements_in

REQUIREMENTS = "requirements.txt"
_NAME = r"[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?"
_VERSION = r"(?:[=!~<>]=|[<>]) *\d[\w.*+!-]*"
_PLAIN = re.compile(
    rf"{_NAME} *(?:\[ *{_NAME}(?: *, *{_NAME})* *\] *)?(?:{_VERSION}(?: *, *{_VERSION})*)?",
    re.ASCII,
)
_ARCHIVE = re.compile(r"\.(whl|zip|tar|t[bgxl]z|tar\.\w+|egg)(?![\w.-])", re.IGNORECASE)


class AgentGuard(Guard):
    def judge(self, changes: Sequence[Change]) -> tuple[Verdict, ...]:
        added = [row for change in changes if change.path == REQUIREMENTS for row in change.added]
        found = [verdict for line, text in added if (verdict := _verdict(line, text))]
        return (*super().judge(changes), *(found or [Verdict("requirements", Level.PASS)]))


def requirement_problem(line: str) -> str:
    """Why an agent may not ask for this line of a requirements.txt, or "" if it may."""
    line = line.replace("\t", " ").rstrip("\r\n")
    if not line.isprintable():
        return "it holds a control character"
    text = "".join(requirements_in(line))
    if text.startswith("-"):
        return "it is an option for the installer"
    if "://" in text or "@" in text:
        return "it is a URL"
    if "/" in text or text.startswith((".", "~")) or _ARCHIVE.search(text):
        return "it is a path"
    if text and not _PLAIN.fullmatch(text):
        return "it is not a package's name with optional extras and version, such as numpy>=2"
    return ""


def _verdict(line: int, text: str) -> Verdict | None:
    verdict = partial(Verdict, "requirements", file=REQUIREMENTS, line=line)
    if problem := requirement_problem(text):
        return verdict(Level.BLOCK, problem)
    return verdict(Level.WARN, "installs a package") if requirements_in(text) else None
