"""The lines by which a reply changes the notebook, such as `NOTEBOOK idea: cache the lookup`.

Each stands alone, and is taken out before the rest is read. So a garbled one costs only itself,
and none can become a hypothesis or land in a file.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sia_tui.core.events import NotebookChanged
from sia_tui.core.notebook import Entry, Notebook, Section
from sia_tui.core.text import lines
from sia_tui.propose.reply.reasoning import tags

_MOST = 6  # additions in one reply, and as many removals
_LINE = re.compile(
    r"(?:[-+*_#>`\s]{0,12}|\d+\. [*`]*|(?P<before>[A-Z*].{0,2000}?[.!]) +(?=NOTEBOOK))"
    r"(?=NOTEBOOK +[A-Za-z]+[*`]*:|NOTEBOOK +drop "
    r"|(?i:notebook:? +(works?|fails?|ideas?|drop)\**:))"
    r"\w+:? +(?P<word>\w+)[*`]*:?[*`]*(?P<text>.*)"
)
_HEADING = re.compile(r"(?i)[#*<\s]*notebook( \w+)?[*:>\s]*$")
_FENCE = re.compile(r" {0,3}```")
_BULLET = re.compile(r"\s*[-*] (?!\W*(?i:notebook):? +\w+\W*:)(.*)")  # unless it is a note itself


@dataclass(frozen=True)
class SplitReply:
    rest: str
    notes: list[tuple[str, str]]  # a word such as "works" or "drop", and the text after it
    ends_in_notes: bool  # so if it was cut off, all that came before them is whole


def split(reply: str, quoted: Iterable[str], *, cut: bool = False) -> SplitReply:
    """A line that is in one of the `quoted` texts is no note. Of a `cut` reply, nor is the last."""
    own = {_bare(row) for text in quoted if "notebook" in text.lower() for row in lines(text)}
    rows = deque(lines(reply))
    rest: list[str] = []
    notes: list[tuple[str, str]] = []
    in_fence = ends_in_notes = False
    while rows:
        row = rows.popleft()
        note = _LINE.match(row) if "notebook" in row.lower() else None
        if not note or _bare(row) in own:
            rest.append(row)
            in_fence, ends_in_notes = in_fence != bool(_FENCE.match(row)), False
            if any(tag.ends_thinking(()) and not tag.is_mentioned for tag in tags(row)):
                notes = []
            continue
        rest += [f"{note['before']}\n"] if note["before"] else []
        texts = [note["text"]]
        while not note["text"].strip() and rows and (bullet := _BULLET.match(rows[0])):
            row = rows.popleft()
            texts.append(bullet[1])
        is_cut = cut and not row.endswith("\n")
        notes += [
            (note["word"].lower(), text.strip()) for text in (texts[:-1] if is_cut else texts)
        ]
        while rows and not rows[0].strip():
            rows.popleft()
        if in_fence and (not rows or _FENCE.match(rows[0])) and _remove_last(rest, _FENCE):
            in_fence = False  # the fence held only notes, so its end goes too
            if rows:
                rows.popleft()
        if not in_fence:
            _remove_last(rest, _HEADING)
        ends_in_notes = True
    return SplitReply("".join(rest), notes, ends_in_notes)


def _bare(row: str) -> str:
    return row.lstrip("+- ").strip()


def _remove_last(rows: list[str], pattern: re.Pattern[str]) -> bool:
    """Removes the last line that is not blank, if it matches."""
    last = next((at for at in reversed(range(len(rows))) if rows[at].strip()), None)
    if matches := last is not None and bool(pattern.match(rows[last])):
        del rows[last:]
    return matches


def change(
    notes: Iterable[tuple[str, str]], shown: Notebook, hide: Callable[[str], str]
) -> NotebookChanged | None:
    """Numbers refer to the notebook as the prompt showed it, whatever has become of it since."""
    numbered = {str(number): entry for number, entry in enumerate(shown, 1) if not entry.by_user}
    sections = {section.removesuffix("s"): section for section in Section}
    known = {entry.key for entry in shown}  # the user may have removed it meanwhile
    added: dict[Entry, None] = {}
    removed: dict[Entry, None] = {}
    for word, text in notes:
        if word == "drop" and (numbers := re.match(r"(?i)(N?\d+|and|[,\s])+", text)):
            names = re.findall(r"\d+", numbers[0])
            removed |= dict.fromkeys(numbered[name] for name in names if name in numbered)
        elif (section := sections.get(word.removesuffix("s"))) and _says_something(text):
            added[Entry.of(section, hide(text))] = None
    new = tuple(entry for entry in added if entry.key not in known)[:_MOST]
    old = tuple(entry for entry in removed if entry.key not in {e.key for e in added})[:_MOST]
    return NotebookChanged(new, old) if new or old else None


def _says_something(text: str) -> bool:
    """Not the prompt's own `...`, nor "none yet"."""
    return bool(re.search(r"\w", text)) and not re.fullmatch(
        r"(?i)\W*(none|nothing|n/a|text)( yet| so far| new)?\W*", text
    )
