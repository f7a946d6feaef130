"""The session screen's footer: the keys that are of use now."""

from collections.abc import Sequence
from itertools import zip_longest

from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer
from textual.widgets._footer import FooterKey

from sia_tui.core.experiment import Experiment
from sia_tui.tui.available_actions import abandonable_n, available_actions
from sia_tui.tui.formatting import those_that_fit
from sia_tui.tui.keymap import ACTIONS, Keymap
from sia_tui.tui.view import View

PAIRS = {"older": ["older", "newer"], "down": ["up", "down"]}


class Keys(Footer):
    """Its keys are relabelled in place. To mount them again, as Textual does for each change,
    takes longer than the whole time allowed from a key to its paint."""

    _shown: Sequence[tuple[str, str, str]] = ()

    def bindings_changed(self, screen: Screen[object]) -> None:
        """Leave that to `show`."""

    def show(self, view: View, keymap: Keymap) -> None:
        bound = {active.binding.id: key for key, active in self.screen.active_bindings.items()}
        useful = _useful_keys(view, keymap, self.app.size.width)
        shown = [(bound[action], *useful[action]) for action in useful if action in bound]
        if shown == self._shown:
            return
        self._shown = shown
        missing = len(shown) - len(self.children)
        self.mount_all([FooterKey("", "", "", "", classes="-compact") for _ in range(missing)])
        for widget, texts in zip_longest(self.query(FooterKey), shown):
            widget.display = bool(texts)
            if texts:
                widget.key, widget.key_display, widget.description = texts
                widget.refresh(layout=True)


def _useful_keys(view: View, keymap: Keymap, width: int) -> dict[str, tuple[str, str]]:
    """As many as fit, by action: its keys as they are shown, and its label."""
    valid = available_actions(view)
    if view.live:
        valid.discard("back")
    if not isinstance(view.displayed, Experiment) or (view.live and not view.finished):
        valid.discard("measure")
    if not view.archive.held:
        valid.discard("combine")
    if not (view.focused_pane == "diff" and (view.preview or view.question_text)):
        valid.discard("down")
    several = len({*view.busy, *view.archive.open}) > 1
    labels = {
        "pause": "Go on" if view.paused else "",
        "live": "End search" if view.query else "Cancel" if view.preview else "",
        "quit": "Detach" if view.attached else "",
        "approve": "Try again" if view.broken else "",
        "more": "More generations" if view.task else "",
        "abandon": f"Abandon #{abandonable_n(view)}" if several else "",
        "older": "Browse",
        "down": "Scroll",
    }
    keys, parts = [], []
    for action, (_, label, _, rank) in ACTIONS.items():
        if action in valid and keymap.keys[action] and rank is not None:
            shown = (
                "".join(map(keymap.key, PAIRS.get(action, [action]))),
                labels.get(action) or label,
            )
            keys.append((action, shown))
            parts.append(
                (0 if action == "pause" and view.paused else rank, Content(" ".join(shown)))
            )
    return dict(keys[i] for i in those_that_fit(parts, width, gap=2))
