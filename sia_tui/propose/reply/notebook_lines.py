"""The lines by which a reply changes the notebook, such as `NOTEBOOK idea: cache the lookup`.

Each stands alone, and is taken out before the rest is read. So a garbled one costs only itself,
and none can become a hypothesis or land in a file.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sia_tui.core.events import NotebookChanged
from sia_tui.core.notebook import Entry, Notebook, Section
from sia_tui.core.text import lines

_MOST = 6  # additions in one reply, and as many removals
_LINE = re.compile(
    r"(?:[-+*_#>`\s]{0,12}|\d+\. [*`]*|(?P<before>[A-Z*].{0,2000}?[.!]) +(?=NOTEBOOK))"
    r"(?=NOTEBOOK +[A-Za-z]+[*`]*:|NOTEBOOK +drop "
    r"|(?i:notebook:? +(works?|fails?|ideas?|drop)\**:))"
    r"\w+:? +(?P<word>\w+)[*`]*:?[*`]*(?P<text>.*)"
)
_HEADING = re.compile(r"(?i)[#*<\s]*notebook( \w+)?[*:>\s]*$")
_FENCE = re.compile(r" {0,3}```")
_BULLET = re.compile(r"\s*[-*] (.*)")
_THOUGHT_ENDS = re.compile(r"(?i)</(think(ing)?|thoughts?)>")


@dataclass(frozen=True)
class SplitReply:
    rest: str
    notes: list[tuple[str, str]]  # a word such as "works" or "drop", and the text after it
    ends_in_notes: bool  # so if it was cut off, all that came before them is whole


def split(reply: str, quoted: Iterable[str], *, cut: bool = False) -> SplitReply:
    """A line that is in one of the `quoted` texts is no note. Of a `cut` reply, nor is the last."""
    rest: list[str] = []
    notes: list[tuple[str, str]] = []
    own = {_bare(row) for text in quoted if "notebook" in text.lower() for row in lines(text)}
    listing = ""  # the word of a line that has only a list under it
    follows_note = in_fence = has_own_fence = False
    for row in lines(reply):
        note = _LINE.match(row) if "notebook" in row.lower() else None
        if note and _bare(row) not in own:
            word = note["word"].lower()
            rest += [f"{note['before']}\n"] if note["before"] else []
            if not follows_note:
                has_own_fence = _remove_heading(rest, in_fence)
            listing, text = "" if note["text"].strip() else word, note["text"]
        elif listing and (bullet := _BULLET.match(row)):
            word, text = listing, bullet[1]
        else:
            is_fence = bool(_FENCE.match(row))
            if is_fence and follows_note and has_own_fence:
                rest.pop()
                _remove_heading(rest, in_fence=False)
            elif row.strip() or not follows_note:
                rest.append(row)
                notes = [] if _THOUGHT_ENDS.search(row) else notes
                follows_note = False
            in_fence, listing = in_fence != is_fence, ""
            has_own_fence &= follows_note and not is_fence
            continue
        follows_note = True
        if row.endswith("\n") or not cut:
            notes.append((word, text.strip()))
    if has_own_fence:  # it was never closed
        rest.pop()
    return SplitReply("".join(rest), notes, follows_note)


def _bare(row: str) -> str:
    return row.lstrip("+- ").strip()


def _remove_heading(rest: list[str], in_fence: bool) -> bool:
    """Returns whether a fence was opened just for the notes."""
    last = next((at for at in reversed(range(len(rest))) if rest[at].strip()), None)
    if last is None:
        return False
    if not in_fence and _HEADING.match(rest[last]):
        del rest[last:]
    elif in_fence and _FENCE.match(rest[last]):
        del rest[last + 1 :]
        return True
    return False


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
