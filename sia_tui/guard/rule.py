"""The interface of a guard rule."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sia_tui.config.schema import GuardSettings
from sia_tui.config.scope import Scope
from sia_tui.core.secrets import Secrets
from sia_tui.guard.edit import FileEdit, Hit


class Context(NamedTuple):
    scope: Scope
    settings: GuardSettings
    secrets: Secrets


@dataclass(frozen=True)
class Rule:
    name: str
    check: Callable[[Sequence[FileEdit], Context], Iterable[tuple[FileEdit, Hit]]]
    blocks: tuple[str, ...]  # the names of its findings
    warns: tuple[str, ...] = ()
    instead: str = ""  # if set, guard.allow cannot lift the rule, and this is the hint to show

    @property
    def findings(self) -> tuple[str, ...]:
        return self.blocks + self.warns
