"""Generations mode: which agent is running, and how many model calls it has made."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sia_tui.core.display import one_line
from sia_tui.core.events import Called, Phase, Working
from sia_tui.tui.transcript import Transcript

if TYPE_CHECKING:
    from sia_tui.session.inspection import Inspection

_SHOWN = 74  # characters of each side of a call; the trajectory has the rest


class Activity:
    def __init__(self) -> None:
        self.inspect: Callable[[], Inspection | None] = lambda: None  # in generations mode
        self.role = ""
        self.calls = 0
        self.items: set[str] = set()  # whose questions were in those calls
        self.total: int | None = None

    def begin(self, working: Working, transcript: Transcript) -> None:
        self.calls, self.items = 0, set()
        if working.phase is Phase.RETRYING:
            return
        before, self.role = self.role, working.role
        if self.role not in ("", before):
            add_role_heading(transcript, working.n, self.role)

    def count(self, call: Called, transcript: Transcript) -> None:
        self.calls, item = call.count, None
        if inspection := self.inspect():
            self.total, item = inspection.total, inspection.item_in(call.asked)
        if item:
            self.items.add(item)
        about = f"item {item}" if item else f"call {call.count}"
        transcript.note(call.n, "→ ", "$muted", one_line(f"{about}: {call.asked}", _SHOWN))
        # A reply's answer is at its end.
        transcript.note(call.n, "← ", "", one_line(call.answered[::-1], _SHOWN)[::-1] or "(empty)")


def add_role_heading(transcript: Transcript, n: int | None, role: str) -> None:
    transcript.note(n, "", "bold $primary", f"{role}:")
