"""Every action, and the keys that a user has for it."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from textual.binding import Binding

from sia_tui.core.errors import ConfigError


class KeyAction(NamedTuple):
    keys: str  # the defaults, with spaces between them
    label: str
    help: str
    rank: int | None = None  # in the footer, which drops the highest first if it is short of room


GROUPS = {
    "Decide": {
        "approve": KeyAction("a", "Approve", "apply the proposal, or keep the winner", 0),
        "reject": KeyAction("r", "Reject", "drop the proposal", 0),
        "reason": KeyAction("R", "Reason", "reject, and tell the model why", 3),
        "edit": KeyAction("e", "Edit", "in your editor; it is guarded again", 2),
        "merge": KeyAction("m", "Merge", "keep your edit, without the candidate", 0),
        "leave": KeyAction("l", "Leave", "go on with the files as they are", 0),
        "restore": KeyAction("o", "Restore", "put the files back; your change is saved", 0),
    },
    "Steer": {
        "review": KeyAction("A", "Review mode", "next of each, keeps, risky and none", 5),
        "note": KeyAction("n", "Notes", "add or remove a note to the model", 4),
        "pause": KeyAction("p", "Pause", "wait after this experiment, or go on", 3),
        "abandon": KeyAction("x", "Abandon", "give up the experiment in flight", 5),
        "measure": KeyAction("M", "Measure again", "the one on show; it is kept if it wins", 2),
        "combine": KeyAction("C", "Combine", "try all held changes together, now", 3),
        "more": KeyAction("i", "More iterations", "go on after the end; also generations", 0),
        "finish": KeyAction("f", "Finish", "end here, and make a clean patch", 0),
        "undo": KeyAction("u", "Undo", "roll back the last keep, with all its parts", 2),
        "redo": KeyAction("U", "Redo", "reverse the last undo", 2),
        "back": KeyAction("b", "Go back", "preview a rollback to the one on show", 2),
        "confirm": KeyAction("y", "Confirm", "roll back, as previewed", 0),
        "stop": KeyAction("S", "Stop the run", "end a session that you attached to", 1),
    },
    "Look": {
        "older": KeyAction("left", "Older", "show the experiment before", 6),
        "newer": KeyAction("right", "Newer", "show the experiment after"),
        "live": KeyAction("escape", "Live", "end a search or preview; follow the run", 1),
        "against": KeyAction("d", "Diff base", "diff against the parent, or the start", 7),
        "trajectories": KeyAction("t", "Trajectories", "a generation's items and messages", 2),
        "notebook": KeyAction("B", "Notebook", "read and edit what the model has learnt"),
        "scale": KeyAction("s", "Scale", "a linear or a log scale in the chart"),
        "zoom": KeyAction("+", "Zoom", "give one pane the whole screen", 9),
        "search": KeyAction("/", "Search", "find text in the pane", 8),
        "next_match": KeyAction("N", "Next match", "find the same text again", 2),
        "copy": KeyAction("c", "Copy", "put the pane's text on the clipboard"),
    },
    "Move": {
        "metric": KeyAction("1", "Metric", "focus the chart"),
        "history": KeyAction("2", "History", "focus the list of experiments"),
        "transcript": KeyAction("3", "Transcript", "focus the replies and the output"),
        "diff": KeyAction("4", "Diff", "focus the change"),
        "guards": KeyAction("5", "Guards", "focus the verdicts"),
        "next_pane": KeyAction("tab", "Next pane", "focus the pane after"),
        "previous_pane": KeyAction("shift+tab", "Previous pane", "focus the pane before"),
        "up": KeyAction("up k", "Up", "by one line"),
        "down": KeyAction("down j", "Down", "by one line", 2),
        "page_up": KeyAction("pageup", "Page up", "by the pane's height"),
        "page_down": KeyAction("pagedown", "Page down", "by the pane's height"),
        "top": KeyAction("g home", "Top", "of the pane"),
        "bottom": KeyAction("G end", "Bottom", "of the pane; a transcript follows again"),
    },
    "General": {
        "palette": KeyAction("ctrl+p", "Palette", "find any action or theme by name", 7),
        "help": KeyAction("? f1", "Help", "list the keys and the marks", 1),
        "quit": KeyAction("q ctrl+q", "Quit", "end the run; if attached, only leave it", 0),
    },
}
ACTIONS = {name: action for group in GROUPS.values() for name, action in group.items()}
_OVERRIDABLE = ("finish", "stop", "measure", "combine", "notebook")  # a keymap's own keys win

_NAMED = "up|down|left|right|home|end|pageup|pagedown|insert|delete|f[1-9]|f1[0-2]"
# Terminals send ctrl+h, i, j and m as other keys, and ctrl+c always interrupts.
_KEY = re.compile(
    rf"[^\s\0-\x1f]|(alt\+)?(ctrl\+)?(shift\+)?({_NAMED})|(shift\+)?tab|enter|escape|space"
    r"|backspace|alt\+[a-z0-9]|ctrl\+[abd-gkln-z]"
)
_SHOWN = {"up": "↑", "down": "↓", "left": "←", "right": "→", "pageup": "pgup", "pagedown": "pgdn"}


def binding(name: str, action: str, label: str = "") -> Binding:
    """A binding that gets the keys of the action `name` from the app's keymap."""
    return Binding(f"unbound_{name}", action, label, id=name)


class Keymap:
    keys: Mapping[str, Sequence[str]]  # by action

    def __init__(self, chosen: Mapping[str, Sequence[str]]) -> None:
        self.bind(chosen)

    def bind(self, chosen: Mapping[str, Sequence[str]]) -> None:
        """Bind the user's keys over the defaults. After an error, the old keys stay."""
        keys = {name: action.keys.split() for name, action in ACTIONS.items()}
        for name, bound in chosen.items():
            if name not in ACTIONS:
                near = get_close_matches(name, ACTIONS, 1)
                hint = f"The actions are: {', '.join(ACTIONS)}."
                raise ConfigError(
                    f"keymap: there is no action called {name!r}.",
                    f"Did you mean `{near[0]}`?" if near else hint,
                )
            keys[name] = [_spelling(name, key) for key in bound]
        taken = {key for name in chosen for key in keys[name]}
        for name in _OVERRIDABLE:
            keys[name] = [key for key in keys[name] if name in chosen or key not in taken]
        actions: dict[str, str] = {}
        for name, bound in keys.items():
            for key in bound:
                if (other := actions.setdefault(key, name)) != name:
                    raise ConfigError(
                        f"keymap: {key!r} is the key of both `{other}` and `{name}`.",
                        "Give one of them another key, or none with `[]`.",
                    )
        self.keys = keys

    def for_textual(self) -> dict[str, str]:
        return {
            name: ",".join(key.replace(",", "comma") for key in keys)
            for name, keys in self.keys.items()
        }

    def key(self, action: str) -> str:
        """Its first key, as it is shown; empty if it has none."""
        return _shown(self.keys[action][:1])

    def padded(self, action: str) -> str:
        """All of its keys, as wide as those of any other action."""
        return _shown(self.keys[action]).ljust(max(len(_shown(k)) for k in self.keys.values()))


def _shown(keys: Sequence[str]) -> str:
    return " ".join(
        _SHOWN.get(key, key).replace("ctrl+", "^").replace("escape", "esc") for key in keys
    )


def _spelling(name: str, key: str) -> str:
    key = key if len(key) == 1 else key.lower()
    if not _KEY.fullmatch(key):
        raise ConfigError(
            f"keymap: {key!r} cannot be the key of `{name}`.",
            "Use one character, or a name such as space, f5, pageup, ctrl+a or alt+x."
            " Put several keys in a list. ctrl+c, h, i, j and m are the terminal's.",
        )
    if key in ("enter", "escape") and (name in GROUPS["Decide"] or name == "confirm"):
        raise ConfigError(
            f"keymap: {key} cannot be the key of `{name}`.",
            "Enter and Esc close dialogs, so they never decide. Choose another key.",
        )
    return key
