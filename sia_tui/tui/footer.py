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
from sia_tui.tui.keymap import ACTIONS
from sia_tui.tui.view import View

PAIRS = {"older": ["older", "newer"], "down": ["up", "down"]}


class Keys(Footer):
    """Its keys are relabelled in place. To mount them again, as Textual does for each change,
    takes longer than the whole time allowed from a key to its paint."""

    _shown: Sequence[tuple[str, str, str]] = ()

    def bindings_changed(self, screen: Screen[object]) -> None:
        """Leave that to `show`."""

    def show(self, view: View) -> None:
        bound = {active.binding.id: key for key, active in self.screen.active_bindings.items()}
        useful = _useful_keys(view, self.app.size.width)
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


def _useful_keys(view: View, width: int) -> dict[str, tuple[str, str]]:
    """As many as fit, by action: its keys as they are shown, and its label."""
    valid, keymap = available_actions(view), view.keymap
    worth_showing = {
        "back": not view.live,
        "measure": isinstance(view.displayed, Experiment) and (view.finished or not view.live),
        "combine": view.archive.held,
        "down": view.focused_pane == "diff" and (view.preview or view.question_text),
    }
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
    shown, ranked = [], []
    for name, (_, label, _, rank) in ACTIONS.items():
        if (
            rank is not None
            and name in valid
            and keymap.keys[name]
            and worth_showing.get(name, True)
        ):
            texts = "".join(map(keymap.key, PAIRS.get(name, [name]))), labels.get(name) or label
            shown.append((name, texts))
            ranked.append(
                (0 if name == "pause" and view.paused else rank, Content(" ".join(texts)))
            )
    return dict(shown[i] for i in those_that_fit(ranked, width, gap=2))
