"""The notebook that the model keeps across attempts.

It changes only by adding and removing single entries, so writers that overlap lose nothing.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from sia_tui.core.display import one_line, visible

MOST_ENTRIES, LONGEST_ENTRY = 40, 240


class Section(StrEnum):
    WORKS = "works"
    FAILS = "fails"
    IDEA = "idea"


HEADINGS = {
    Section.WORKS: "# What works",
    Section.FAILS: "# What does not",
    Section.IDEA: "# Ideas not yet tried",
}


@dataclass(frozen=True)
class Entry:
    section: Section
    text: str
    by_user: bool = False  # then only the user removes it

    @classmethod
    def of(cls, section: Section, text: str, by_user: bool = False) -> "Entry":
        """Mask the text first, as shortening it could split a secret."""
        return cls(
            section, one_line(visible(one_line(text, LONGEST_ENTRY)), LONGEST_ENTRY), by_user
        )

    @property
    def key(self) -> tuple[Section, str]:
        return self.section, self.text.casefold().rstrip(".")


Notebook = tuple[Entry, ...]  # oldest first


def changed(notebook: Notebook, added: Iterable[Entry], removed: Collection[Entry]) -> Notebook:
    """Past the limit, the model's oldest entry in its fullest section goes."""
    entries = {entry.key: entry for entry in notebook if entry not in removed}
    for entry in added:
        if entry.by_user or entry.key not in entries:
            entries[entry.key] = entry
    while len(entries) > MOST_ENTRIES and (own := [e for e in entries.values() if not e.by_user]):
        sizes = Counter(entry.section for entry in own)
        del entries[max(own, key=lambda entry: sizes[entry.section]).key]
    return tuple(entries.values())


def to_text(notebook: Notebook) -> str:
    return "\n".join(
        f"{heading}\n" + "".join(f"- {e.text}\n" for e in notebook if e.section == section)
        for section, heading in HEADINGS.items()
    )


def edits(before: Notebook, text: str) -> tuple[Notebook, Notebook]:
    """What a user added and removed to make this text. Raises ValueError if it is too long."""
    after = dict.fromkeys(_entries(text))
    if len(after) > MOST_ENTRIES:
        raise ValueError(f"{len(after)} lines, and {MOST_ENTRIES} is the most")
    if long := next((line for _, line in after if len(line) > LONGEST_ENTRY), None):
        raise ValueError(f"“{one_line(long, 24)}” has over {LONGEST_ENTRY} characters")
    old = {(entry.section, entry.text): entry for entry in before}
    added = tuple(Entry(*line, by_user=True) for line in after if line not in old)
    return added, tuple(entry for line, entry in old.items() if line not in after)


def _entries(text: str) -> Iterator[tuple[Section, str]]:
    """Each line under the nearest heading above it. With none, it is an idea."""
    sections = {heading.casefold(): section for section, heading in HEADINGS.items()}
    section = Section.IDEA
    for line in (" ".join(line.split()) for line in text.splitlines()):
        if line.casefold() in sections:
            section = sections[line.casefold()]
        elif words := re.sub(r"^[-*]( |$)", "", line):
            yield section, words
