"""The lines around the panes: status, tabs, the question and the keys."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from sia_tui.core.commands import Choice
from sia_tui.core.display import change, duration, number, one_line, spend
from sia_tui.core.events import Phase
from sia_tui.core.experiment import Experiment, Review
from sia_tui.engine.state import State
from sia_tui.tui.dialogs import Dialog
from sia_tui.tui.keymap import ACTIONS, Keymap, shown
from sia_tui.tui.lines import Lines
from sia_tui.tui.offers import offers
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.view import PANES, View
from sia_tui.tui.words import phrase, spaced, spread, wrapped

REVIEWS = {
    Review.EACH: "You review each proposal before it is applied.",
    Review.KEEPS: "You review only the winners, before they are kept.",
    Review.RISKY: "You review only proposals with a guard warning.",
    Review.NONE: "Automatic: nothing waits for you.",
}
# In their order, each with its rank.
FOOTER = {
    **dict.fromkeys(("approve", "reject", "merge", "leave", "restore", "confirm", "more"), 0),
    **{
        "down": 2,
        "reason": 3,
        "edit": 2,
        "back": 2,
        "next_match": 2,
        "live": 1,
        "undo": 2,
        "redo": 2,
    },
    **{"pause": 3, "abandon": 5, "note": 4, "review": 5, "older": 6, "against": 7, "search": 8},
    **{"zoom": 9, "palette": 7, "help": 1, "quit": 0},
}
PAIRS = {"older": ["older", "newer"], "down": ["up", "down"]}
BADGES = {Phase.RETRYING: "$warning", Phase.PAUSED: "$warning", Phase.FINISHED: "$success"}


class Bar(Lines):
    SCROLL_BAR = False

    def __init__(self, view: View, keymap: Keymap) -> None:
        super().__init__()
        self.view, self.keymap = view, keymap
        self._lines: Sequence[Content] = ()

    def draw(self, width: int) -> Content:
        raise NotImplementedError

    def lay_out(self) -> int:
        self._lines = self.draw(self.columns).split()
        return len(self._lines)

    def line(self, y: int) -> Content:
        return self._lines[y]


class StatusLine(Bar):
    def draw(self, width: int) -> Content:
        state, started = self.view.state, self.view.started
        if started is None:
            return Content.styled("sia", "bold $primary")
        if started.sandbox == "none":
            sandbox = Content.styled(" sandbox: none ", "bold reverse $error")
        else:
            sandbox = _fact("sandbox:", started.sandbox)
        more = f" +{len(started.targets) - 1}" if len(started.targets) > 1 else ""
        parts = [
            (5, phrase("".join(started.targets[:1]) + more, "bold $primary")),
            (1, Content(f"{state.iterations}/{started.max_iterations}")),
            (0, _progress(state, "best", "metric")),
            (7, _progress(state, "hold-out", "holdout")),
            (2, _fact("review:", self.view.review)),
            (6, _fact("notes:", str(len(self.view.notes))) if self.view.notes else Content()),
            (3, Content.styled(spend(state.usage) if state.usage.tokens else "", "$muted")),
        ]
        kept = _fitting(parts, width - sandbox.cell_length, gap=3)
        return spread(spaced((parts[i][1] for i in kept), "   "), sandbox, width)


class Tabs(Bar):
    """The narrow layout's pane names, and the best so far as a sparkline."""

    def draw(self, width: int) -> Content:
        tabs = spaced(self._tabs(named=width >= 62), "")
        return spread(tabs, _sparkline(self.view.state.history, width - len(tabs) - 2), width)

    def touch(self, x: int, y: int, at: float) -> None:
        for pane, tab in zip(PANES, self._tabs(named=self.columns >= 62), strict=True):
            if 0 <= x < len(tab):
                self.view.pick(pane)
                self.post_message(Pane.Touched())
            x -= len(tab)

    def _tabs(self, named: bool) -> Iterator[Content]:
        for pane in PANES:
            key = self.keymap.key(pane)
            style = "bold reverse $primary" if pane == self.view.front else "$muted"
            yield Content.styled(f" {key} {pane.title()} " if named else f" {key} ", style)


class QuestionBar(Bar):
    """What the loop wants from the user, or what it is waiting for and since when."""

    def draw(self, width: int) -> Content:
        view = self.view
        self.set_class(bool(view.question or view.preview), "asking")
        name, style, text = self._headline()
        badge = Content.styled(f" {name} ", f"bold reverse {style}")
        waited = "" if view.finished or view.preview else duration(int(view.waited))
        first = spaced([badge, phrase(text, "bold"), Content.styled(waited, "$muted")])
        return Content("\n").join([*wrapped(first, width)[:4], *self._hints()])

    def _headline(self) -> tuple[str, str, str]:
        view, phase = self.view, self.view.working.phase
        if view.stopping:
            return "STOPPING", "$primary", "Leaving the current version in the files"
        if view.stored:
            session = view.started.session if view.started else ""
            return "READ-ONLY", "$secondary", f"Session {session}, as it is stored"
        if view.preview:
            return "PREVIEW", "$warning", f"Make #{view.preview.n} the current version?"
        if view.question:
            text = view.question.text
            text = one_line(text.partition("\n")[0], 120) if view.question.n is None else text
            return "YOUR TURN", "$accent", text
        # The badge has said the first word.
        text = view.working.detail.removeprefix(phase.title())
        return phase.upper(), BADGES.get(phase, "$primary"), text

    def _hints(self) -> Iterator[Content]:
        view = self.view
        choices = view.question.choices if view.question else ()
        if view.preview:
            yield Content.styled(
                "The diff shows what changes in your files. Nothing is lost.", "$muted"
            )
        elif view.selected is not None:
            off = ", so the question is on hold" if view.question else ""
            yield Content.styled(f"Showing #{view.selected}{off}.", "$warning")
        elif view.settings:
            yield Content.styled(
                "The changes are listed above. Until you approve, the old settings stay.", "$muted"
            )
        elif Choice.LEAVE in choices:
            for choice in choices:
                key = _key(self.keymap.key(choice), ACTIONS[choice].label.ljust(7))
                yield spaced([key, Content.styled(ACTIONS[choice].help, "$muted")])
        elif view.finished:
            yield _result(view.state)
        elif view.working.phase is Phase.PAUSED:
            yield Content.styled("No experiment starts until you go on.", "$muted")
        elif view.paused:
            yield Content.styled("Pausing after this experiment.", "$warning")
        elif view.pending:
            yield phrase(view.pending.hypothesis)
        elif view.started:
            yield Content.styled(REVIEWS[view.review], "$muted")


class Footer(Bar):
    """The keys that are valid now, as many as fit. Each can be clicked."""

    dialog: Dialog | None = None
    _keys: Sequence[tuple[str, Content]] = ()

    def draw(self, width: int) -> Content:
        keys = list(self._offered())
        kept = _fitting([(rank, part) for rank, _, part in keys], width + 2, gap=2)
        self._keys = [keys[i][1:] for i in kept]
        return spaced(part for _, part in self._keys)

    def touch(self, x: int, y: int, at: float) -> None:
        for key, part in self._keys:
            if 0 <= x < part.cell_length:
                self.type_key(key, at)
            x -= part.cell_length + 2

    def _offered(self) -> Iterator[tuple[int, str, Content]]:
        if self.dialog:
            for key, label in self.dialog.KEYS.items():
                both = key == "down" and "up" not in self.dialog.KEYS
                yield 0, key, _key("↑↓" if both else shown([key]), label)
            return
        view, keymap, valid = self.view, self.keymap, offers(self.view)
        labels = {
            "pause": "Go on" if view.paused else "",
            "live": "End search" if view.query else "Cancel" if view.preview else "",
            "older": "Browse",
            "down": "Scroll",
        }
        if view.live:
            valid.discard("back")
        if not (view.front == "diff" and (view.preview or view.settings)):
            valid.discard("down")
        for name, rank in FOOTER.items():
            if name in valid and keymap.keys[name]:
                key = "".join(map(keymap.key, PAIRS.get(name, [name])))
                part = _key(key, labels.get(name) or ACTIONS[name].label)
                yield 0 if name == "pause" and view.paused else rank, keymap.keys[name][0], part


def _fitting(parts: Sequence[tuple[int, Content]], room: int, gap: int) -> list[int]:
    """Which of some ranked parts to show. The lowest rank gets its room first."""
    kept = []
    for i, (_, part) in sorted(enumerate(parts), key=lambda item: item[1][0]):
        if part and part.cell_length + gap <= room:
            room -= part.cell_length + gap
            kept.append(i)
    return sorted(kept)


def _key(key: str, label: str) -> Content:
    return Content.assemble((key, "bold $accent"), f" {label}")


def _fact(name: str, value: str) -> Content:
    return Content.assemble((f"{name} ", "$muted"), phrase(value))


def _progress(state: State, name: str, field: str) -> Content:
    """A figure of the current version, and how it compares with the baseline's."""
    now, start = getattr(state.current, field, None), getattr(state.baseline, field, None)
    if now is None:
        return Content()
    figure = Content.assemble((f"{name} ", "$muted"), (number(now), "bold"))
    if start is None or start == now or state.started is None:
        return figure
    style = "$success" if state.started.direction.gain(now, start) > 0 else "$error"
    return Content.assemble(figure, (f" ({change(now, start)})", style))


def _result(state: State) -> Content:
    if state.current is None or state.baseline is None:
        return Content()
    if state.current is state.baseline:
        return Content("The current version is the baseline.")
    now, start = state.current.metric, state.baseline.metric
    figures = "" if now is None else f": {number(now)}, from {number(start)} at the start"
    return Content(f"The current version is #{state.current.n}{figures}.")


def _sparkline(history: list[Experiment], width: int) -> Content:
    if width < 2 or not history:
        return Content()
    count = min(width, len(history))
    sampled = (history[i * (len(history) - 1) // max(count - 1, 1)] for i in range(count))
    values = [e.best for e in sampled if e.best is not None]
    low, high = min(values, default=0), max(values, default=0)
    levels = (round((v / 2 - low / 2) / (high / 2 - low / 2 or 1) * 7) for v in values)
    return Content.styled("".join("▁▂▃▄▅▆▇█"[level] for level in levels), "$success")
