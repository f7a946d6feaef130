"""The difference that a proposal makes to one file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff
from functools import cached_property

from sia_tui.core.text import lines


@dataclass(frozen=True)
class Change:
    path: str  # relative to the project root; from a proposal, it may be anything
    before: str | None  # None if there was no such file
    after: str | None  # None if there is none now; only a person deletes files

    @cached_property
    def added(self) -> tuple[tuple[int, str], ...]:
        """The new lines, without their ends, each with its number in the new file (from 1)."""
        new = lines(self.after or "")
        opcodes = SequenceMatcher(None, lines(self.before or ""), new).get_opcodes()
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
        rows = unified_diff(
            lines(self.before or ""),
            lines(self.after or ""),
            "/dev/null" if self.before is None else f"a/{self.path}{end}",
            "/dev/null" if self.after is None else f"b/{self.path}{end}",
        )
        return "".join(
            row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in rows
        )


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[Change]:
    return [
        Change(path, before.get(path), after.get(path))
        for path in sorted(before.keys() | after.keys())
        if before.get(path) != after.get(path)
    ]


def diff(of: Iterable[Change]) -> str:
    return "".join(change.diff for change in of)
