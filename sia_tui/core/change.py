"""The difference that a proposal makes to one file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sia_tui.core.alignment import Alignment
from sia_tui.core.text import lines


@dataclass(frozen=True)
class Change:
    path: str  # relative to the project root; from a proposal, it may be anything
    before: str | None  # None if there was no such file
    after: str | None  # None if there is none now; only a person deletes files
    # A person made whatever it changes outside the file's evolve blocks.
    by_hand: bool = field(default=False, kw_only=True)

    @cached_property
    def added(self) -> tuple[tuple[int, str], ...]:
        """The new lines, without their ends, each with its number in the new file (from 1)."""
        new = lines(self.after or "")
        opcodes = Alignment(lines(self.before or ""), new).get_opcodes()
        return tuple(
            (j + 1, new[j].rstrip("\n"))
            for tag, _, _, start, end in opcodes
            if tag != "equal"
            for j in range(start, end)
        )

    @property
    def diff(self) -> str:
        """A unified diff that `git apply` takes in the project root."""
        end = "\t" if " " in self.path else ""
        old = "/dev/null" if self.before is None else f"a/{self.path}{end}"
        new = "/dev/null" if self.after is None else f"b/{self.path}{end}"
        hunks = "".join(
            row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n"
            for row in _hunks(lines(self.before or ""), lines(self.after or ""))
        )
        return hunks and f"--- {old}\n+++ {new}\n{hunks}"


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for hunk in Alignment(old, new).get_grouped_opcodes():
        first, last = hunk[0], hunk[-1]
        yield f"@@ -{_span(first[1], last[2])} +{_span(first[3], last[4])} @@\n"
        for tag, old_start, old_end, new_start, new_end in hunk:
            mark = " " if tag == "equal" else "-"
            yield from (mark + row for row in old[old_start:old_end])
            if tag != "equal":
                yield from (f"+{row}" for row in new[new_start:new_end])


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{min(start + 1, end)},{end - start}"


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[Change]:
    return [
        Change(path, before.get(path), after.get(path))
        for path in sorted(before.keys() | after.keys())
        if before.get(path) != after.get(path)
    ]


def diff(of: Iterable[Change]) -> str:
    return "".join(change.diff for change in of)
