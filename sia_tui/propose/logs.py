"""Picking from a command's output what a model can use."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import groupby

from sia_tui.core.display import clip, counted, number, one_line
from sia_tui.core.experiment import Direction

_ERROR = re.compile(r"^E {3}|^Traceback |^not ok |^--- FAIL|Error\b|panicked at|\berror[:\[]", re.M)
_FAILURE = re.compile(r"fail|wrong|incorrect|mismatch|expect|want|\bgot\b|assert|error|[✗✘❌]")
_PROGRESS = re.compile(r"epoch|step|iter|batch|loss|it/s|%\|")
_NUMBER = re.compile(r"\s*-?\d[\d.,:e+-]*")
_CASE = re.compile(r"CASE[ \t]+(\S+)")
_NOTED = re.compile(r"CASE(\s+\S+){3}")
_CURVE = 24  # progress lines that stand for a longer run of them
_MOST_CASES, _BEST_CASES = 2000, 20  # that are listed; of those at the best score, as a sample
_LONGEST_WORD = 30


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


def shortened(text: str, width: int) -> str:
    """Like `one_line`, but it is cut between words."""
    if len(line := " ".join(text.split())) <= width:
        return line
    end = line.rfind(" ", width - _LONGEST_WORD, width - 1)
    return f"{line[:end]} …" if end > 0 else one_line(line, width)


def tells_of_failures(log: str) -> bool:
    return bool(_FAILURE.search(log.lower()))


def condensed(log: str, cases: Collection[str] = ()) -> str:
    """With a sample of each long run of progress lines, and less the lines of these cases."""
    runs = [(kind, [*rows]) for kind, rows in groupby(log.split("\n"), lambda r: _kind(r, cases))]
    is_one_list = sum(kind == "CASE" for kind, _ in runs) == 1
    kept: list[str] = []
    for kind, rows in runs:
        if kind == "CASE" and is_one_list:
            kept.append(f"[{counted(len(rows), 'CASE line')}]")
        elif kind == "CASE" and len(rows) > 3:  # the lines around them may belong to these two
            kept += [rows[0], f"[{len(rows) - 2:,} more cases]", rows[-1]]
        elif kind and len(rows) > 2 * _CURVE:
            kept += [f"[{_CURVE} of {len(rows):,} such lines, evenly spaced]"]
            kept += _sample(rows, _CURVE)
        else:
            kept += rows
    return "\n".join(kept)


def new_lines(log: str, usual: str) -> str:
    known = set(usual.split("\n"))
    return "\n".join(row for row in log.split("\n") if row not in known)


def case_lines(cases: Mapping[str, float], log: str) -> dict[str, str]:
    """Each case's line of the log, with its note, or else its name and its score."""
    printed = {found[1]: row for row in log.split("\n") if (found := _CASE.match(row))}
    return {name: printed.get(name) or f"{name} {number(cases[name])}" for name in cases}


def worst_cases(
    direction: Direction, cases: Mapping[str, float], log: str, hide: Callable[[str], str]
) -> list[str]:
    """Their lines, the worst first. Of several at the best score, only some that have a note."""
    lines = case_lines(cases, log)
    names = sorted(cases, key=lambda name: direction.gain(cases[name], 0))
    behind = [name for name in names if cases[name] != cases[names[-1]]]
    best = names[len(behind) :]
    if not behind or len(best) == 1:
        return [hide(lines[name]) for name in names[:_MOST_CASES]]
    noted = _sample([lines[name] for name in best if _NOTED.match(lines[name])], _BEST_CASES)
    rest = (
        f"[{len(best):,} other cases score {number(cases[best[0]])}{', such as:' if noted else ''}]"
    )
    return [hide(row) for row in (*(lines[name] for name in behind[:_MOST_CASES]), rest, *noted)]


def _sample(rows: list[str], count: int) -> list[str]:
    """Evenly spaced, from the first to the last."""
    if len(rows) <= count:
        return rows
    return [rows[at * (len(rows) - 1) // (count - 1)] for at in range(count)]


def _kind(row: str, cases: Collection[str]) -> str:
    """The same for lines that say the same with other numbers; "" for a line that must stay."""
    if (case := _CASE.match(row)) and case[1] in cases:
        return "CASE"
    lower = row.lower()
    is_progress = _PROGRESS.search(lower) and not _FAILURE.search(lower)
    return _NUMBER.sub("0", lower).strip() if is_progress else ""
