"""Picking from a command's output what a model can use."""

import re
from collections.abc import Callable, Mapping
from itertools import groupby

from sia_tui.core.display import clip, counted, number, one_line
from sia_tui.core.experiment import Direction

_ERROR = re.compile(r"^E {3}|^Traceback |^not ok |^--- FAIL|Error\b|panicked at|\berror[:\[]", re.M)
_FAILURE = re.compile(r"fail|wrong|incorrect|mismatch|expect|want|\bgot\b|assert|error|[✗✘❌]")
_PROGRESS = re.compile(r"epoch|step|iter|batch|loss|it/s|%\|")
_NUMBER = re.compile(r"\s*-?\d[\d.,:e+-]*")
_CASE = re.compile(r"CASE[ \t]+(\S+)")
_CURVE = 24  # progress lines that stand for a longer run of them
_MOST_CASES = 2000


def excerpt(text: str, limit: int) -> str:
    """Like `clip`, but the first error stays too."""
    found = _ERROR.search(text) if len(text) > limit else None
    if not found or not limit // 8 < found.start() < len(text) - limit // 2:
        return clip(text, limit)
    before = clip(text[: found.start()], limit // 4)
    middle = found.start() + limit // 4
    end = max(middle, len(text) - limit // 2)
    gap = f"\n[{end - middle:,} characters left out]\n" if end > middle else ""
    return before + text[found.start() : middle] + gap + text[end:]


def tells_of_failures(log: str) -> bool:
    return bool(_FAILURE.search(log.lower()))


def condensed(log: str, cases: Mapping[str, float]) -> str:
    """With a sample of each long run of progress lines, and less what `worst_cases` has."""
    kept: list[str] = []
    for kind, group in groupby(log.split("\n"), lambda row: _kind(row, cases)):
        rows = list(group)
        if kind == "CASE" and len(rows) > 3:  # the lines around them may belong to these two
            rows = [rows[0], f"[{len(rows) - 2:,} more cases]", rows[-1]]
        elif kind and len(rows) > 2 * _CURVE:
            sample = [rows[at * (len(rows) - 1) // (_CURVE - 1)] for at in range(_CURVE)]
            rows = [f"[{_CURVE} of {len(rows):,} such lines, evenly spaced]", *sample]
        kept += rows
    return "\n".join(kept)


def new_lines(log: str, usual: str) -> str:
    known = set(usual.split("\n"))
    return "\n".join(row for row in log.split("\n") if row not in known)


def worst_cases(
    direction: Direction, cases: Mapping[str, float], log: str, hide: Callable[[str], str]
) -> list[str]:
    """A line for each case, the worst first, with its note if the log has one."""
    printed = {found[1]: row for row in log.split("\n") if (found := _CASE.match(row))}
    names = sorted(cases, key=lambda name: direction.gain(cases[name], 0))
    behind = [name for name in names if cases[name] != cases[names[-1]]]
    at_best = len(names) - len(behind)
    listed = behind if behind and at_best > 1 else names
    rows = [
        printed.get(name) or f"{one_line(hide(name))} {number(cases[name])}"
        for name in listed[:_MOST_CASES]
    ]
    if listed is behind:
        rows.append(f"[{counted(at_best, 'other case')} score {number(cases[names[-1]])}]")
    return rows


def _kind(row: str, cases: Mapping[str, float]) -> str:
    """The same for lines that say the same with other numbers; "" for a line that must stay."""
    if (case := _CASE.match(row)) and case[1] in cases:
        return "CASE"
    lower = row.lower()
    is_progress = _PROGRESS.search(lower) and not _FAILURE.search(lower)
    return _NUMBER.sub("0", lower).strip() if is_progress else ""
