"""The lines around the panes: status, tabs, the question and the keys."""

from collections.abc import Iterator

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Static

from sia_tui.core.commands import Choice
from sia_tui.core.display import change, duration, number, spend
from sia_tui.core.events import Phase
from sia_tui.core.experiment import Experiment, Review
from sia_tui.engine.state import State
from sia_tui.tui.view import PANES, View
from sia_tui.tui.words import phrase, spaced, spread

REVIEWS = {
    Review.EACH: "You review each proposal before it is applied.",
    Review.KEEPS: "You review only the winners, before they are kept.",
    Review.RISKY: "You review only proposals with a guard warning.",
    Review.NONE: "Automatic: nothing waits for you.",
}
CHOICES = {
    Choice.MERGE: "keep the edit, without the candidate",
    Choice.LEAVE: "go on with the files as they are",
    Choice.RESTORE: "go back to the current version",
}
BADGES = {Phase.RETRYING: "$warning", Phase.PAUSED: "$warning", Phase.FINISHED: "$success"}


class Bar(Static):
    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view

    def draw(self, width: int) -> Content:
        raise NotImplementedError

    def redraw(self) -> None:
        content = self.draw(self.size.width)
        if not (isinstance(self.content, Content) and content.is_same(self.content)):
            self.update(content, layout=self.styles.is_auto_height)

    def on_resize(self) -> None:
        self.redraw()

    def keys(self) -> dict[str, tuple[str, Binding]]:
        """The keys that are valid now, by id."""
        valid: dict[str, tuple[str, Binding]] = {}
        for _, binding, _, _ in self.screen.active_bindings.values():
            if binding.show and binding.id:
                valid.setdefault(binding.id, (self.app.get_key_display(binding), binding))
        return valid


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
        # In their order on the line, each with its rank: the lowest gets its room first.
        parts = [
            (4, phrase("".join(started.targets[:1]) + more, "bold $primary")),
            (1, Content(f"{state.iterations}/{started.max_iterations}")),
            (0, _progress(state, "best", "metric")),
            (5, _progress(state, "hold-out", "holdout")),
            (2, _fact("review:", self.view.review)),
            (3, Content.styled(spend(state.usage) if state.usage.tokens else "", "$muted")),
        ]
        room, shown = width - sandbox.cell_length, set()
        for rank, part in sorted(parts, key=lambda ranked: ranked[0]):
            if part and part.cell_length + 3 <= room:
                room -= part.cell_length + 3
                shown.add(rank)
        return spread(spaced((p for rank, p in parts if rank in shown), "   "), sandbox, width)


class Tabs(Bar):
    """The narrow layout's pane names, and the best so far as a sparkline."""

    def draw(self, width: int) -> Content:
        tabs = spaced(self._tabs(named=width >= 62), "")
        return spread(tabs, _sparkline(self.view.state.history, width - len(tabs) - 2), width)

    async def on_click(self, event: events.Click) -> None:
        x = event.x - self.gutter.left
        for pane, tab in zip(PANES, self._tabs(named=self.size.width >= 62), strict=True):
            if 0 <= x < len(tab):
                await self.run_action(f"app.pick('{pane}')")
            x -= len(tab)

    def _tabs(self, named: bool) -> Iterator[Content]:
        for key, pane in enumerate(PANES, 1):
            style = "bold reverse $primary" if pane == self.view.front else "$muted"
            yield Content.styled(f" {key} {pane.title()} " if named else f" {key} ", style)


class QuestionBar(Bar):
    """What the loop wants from the user, or what it is waiting for and since when."""

    def draw(self, width: int) -> Content:
        view = self.view
        self.set_class(view.question is not None, "asking")
        name, style, text = view.working.phase.upper(), "$primary", view.working.detail
        if view.stopping:
            name, text = "STOPPING", "Leaving the current version in the files"
        elif view.question:
            name, style, text = "YOUR TURN", "$accent", view.question.text
        else:
            style = BADGES.get(view.working.phase, style)
            text = text.removeprefix(name.title())  # the badge has said it
        first = spaced([Content.styled(f" {name} ", f"bold reverse {style}"), phrase(text, "bold")])
        if view.question or not view.finished:
            first = spaced([first, Content.styled(duration(int(view.waited)), "$muted")])
        hints = [hint.truncate(width, ellipsis=True) for hint in self._hints()]
        return Content("\n").join([first, *hints])

    def _hints(self) -> Iterator[Content]:
        view, keys = self.view, self.keys()
        if view.selected is not None:
            off = ", so the question is on hold" if view.question else ""
            yield Content.styled(
                f"Showing #{view.selected}{off}. Esc goes back to live.", "$warning"
            )
        elif choices := [choice for choice in CHOICES if choice in keys]:
            for choice in choices:
                yield spaced([_key(*keys[choice]), Content.styled(CHOICES[choice], "$muted")])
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
    def draw(self, width: int) -> Content:
        keys = {name: _key(*key) for name, key in self.keys().items()}
        last = keys.pop("stop", Content())
        shown = list(keys.values())
        while len(shown) > 1 and len(spaced([*shown, last])) > width:
            shown.pop()
        return spaced([*shown, last])


def _key(key: str, binding: Binding) -> Content:
    return Content.assemble((key, "bold $accent"), f" {binding.description}")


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
