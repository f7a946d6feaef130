"""Every key of the app, in the footer's order. Each has an id that a user's keymap can name."""

import sys

from textual.binding import Binding, BindingType

from sia_tui.tui.view import PANES


def _command(keys: str, intent: str, label: str) -> Binding:
    return Binding(keys, f"send('{intent}')", label, id=intent)


KEYS: list[BindingType] = [
    _command("a", "approve", "Approve"),
    _command("r", "reject", "Reject"),
    _command("m", "merge", "Merge"),
    _command("l", "leave", "Leave"),
    _command("o", "restore", "Restore"),
    Binding("escape", "live", "Live", id="live"),
    _command("A", "review", "Review mode"),
    _command("u", "undo", "Undo"),
    _command("U", "redo", "Redo"),
    _command("p", "pause", "Pause"),
    _command("p", "go_on", "Go on"),
    Binding("left", "step(1)", "Browse", key_display="←→", id="older"),
    Binding("right", "step(-1)", show=False, id="newer"),
    # Textual's own Tab passes over the panes that the narrow layout hides.
    Binding("tab", "cycle(1)", show=False, priority=True, id="next_pane"),
    Binding("shift+tab", "cycle(-1)", show=False, priority=True, id="previous_pane"),
    *(
        Binding(str(key), f"pick('{pane}')", show=False, id=pane)
        for key, pane in enumerate(PANES, 1)
    ),
    _command("q,ctrl+q", "stop", "Quit"),
    Binding("ctrl+c", "interrupt", show=False, priority=True, id="interrupt"),
]

SCROLL: list[BindingType] = [
    Binding("up,k", "scroll_up", show=False),
    Binding("down,j", "scroll_down", show=False),
    Binding("pageup", "page_up", show=False),
    Binding("pagedown", "page_down", show=False),
    Binding("home,g", "scroll_home", show=False),
    Binding("end,G", "scroll_end", show=False),
]

BROWSE: list[BindingType] = [
    Binding("up,k", "app.step(-1)", show=False),
    Binding("down,j", "app.step(1)", show=False),
    Binding("pageup", "app.step(-10)", show=False),
    Binding("pagedown", "app.step(10)", show=False),
    Binding("home,g", "app.select(None)", show=False),
    Binding("end,G", f"app.step({sys.maxsize})", show=False),
]
