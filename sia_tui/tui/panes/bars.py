"""The lines around the panes: status, tabs and the question."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from textual.content import Content

from sia_tui.account import words
from sia_tui.account.figure import Figure
from sia_tui.account.trust import trust
from sia_tui.core.commands import Choice
from sia_tui.core.display import counted, duration, efficiency, one_line, spend
from sia_tui.core.events import Phase, Started
from sia_tui.core.experiment import Experiment, Review
from sia_tui.tui.available_actions import available_actions
from sia_tui.tui.formatting import (
    fitting,
    gain_style,
    gauge,
    inline_text,
    justify,
    labelled,
    sandbox_label,
    spaced,
    targets_label,
    wrapped,
)
from sia_tui.tui.keymap import ACTIONS
from sia_tui.tui.view import PANES, View
from sia_tui.tui.widgets import Text, clickable

VERDICTS = ("$success", "$muted", "$warning", "$error")  # by severity
REVIEWS = {
    Review.EACH: "You review each proposal before it is applied.",
    Review.KEEPS: "You review only the winners, before they are kept.",
    Review.RISKY: "You review only proposals with a guard warning.",
    Review.NONE: "Automatic: nothing waits for you.",
}
BADGES = {Phase.RETRYING: "$warning", Phase.PAUSED: "$warning", Phase.FINISHED: "$success"}

_trust = lru_cache(maxsize=1)(trust)  # the bar is drawn for every key


class Bar(Text):
    def __init__(self, view: View) -> None:
        super().__init__()
        self.view, self.keymap = view, view.keymap

    def draw(self, width: int) -> Content:
        raise NotImplementedError


class StatusLine(Bar):
    def draw(self, width: int) -> Content:
        archive, started = self.view.archive, self.view.started
        if started is None:
            return Content.styled("sia", "bold $primary")
        sandbox = sandbox_label(started.sandbox)
        parts = [
            *(self._generations() if self.view.task else self._iterations(started)),
            (1, Content.styled("attached" if self.view.attached else "", "bold $secondary")),
            (2, Content.styled(f"{len(archive.held)} held" if archive.held else "", "$warning")),
            (2, labelled("review:", self.view.review)),
            (6, labelled("notes:", str(len(self.view.notes))) if self.view.notes else Content()),
            (3, Content.styled(spend(archive.usage) if archive.usage.tokens else "", "$muted")),
            (8, Content.styled(efficiency(archive.usage, self.view.account.kept), "$muted")),
        ]
        left = fitting(parts, width - sandbox.cell_length, gap=2 if self.view.task else 3)
        return justify(left, sandbox, width)

    def _iterations(self, started: Started) -> Iterator[tuple[int, Content]]:
        account = self.view.account
        yield 5, inline_text(targets_label(account.targets), "bold $primary")
        yield 1, Content(f"{account.archive.iterations}/{started.max_iterations}")
        yield 0, _figure("best", account.metric)
        yield 7, _figure("hold-out", account.holdout)
        yield from ((8, _figure(name, figure)) for name, figure in account.others.items())

    def _generations(self) -> Iterator[tuple[int, Content]]:
        view, account, archive = self.view, self.view.account, self.view.archive
        n = view.working.n
        under_way = view.reviewing or (n is not None and n not in archive.experiments)
        begun = archive.generations + bool(under_way)
        yield 7, inline_text(view.task, "bold $primary")
        yield 1, Content(f"gen {begun}/{account.settings.get('max_gen', 0)}")
        if not (best := account.best):
            return
        score = _figure("best", account.figure(None, best.metric))
        if span := account.accuracy_interval(best):
            score = score.append_text(f" [{span[0]:.0%}, {span[1]:.0%}]", "$muted")
        yield 0, score or Content.styled("no score", "$muted")
        if best.others.keys() >= {"correct", "attempted"}:
            yield 3, labelled("correct", "{correct:.0f}/{attempted:.0f}".format_map(best.others))
        yield 3, _figure("unseen", account.figure(None, best.holdout))


def _figure(label: str, figure: Figure) -> Content:
    if figure.new is None:
        return Content()
    change = (f" ({figure.change})" if figure.gain else "", gain_style(figure.gain))
    value = (figure.format(figure.new), "bold")
    return Content.assemble(inline_text(label, "$muted"), " ", value, change)


def _sparkline(history: Sequence[Experiment], width: int) -> Content:
    if width < 2 or not history:
        return Content()
    count = min(width, len(history))
    sampled = (history[i * (len(history) - 1) // max(count - 1, 1)].best for i in range(count))
    values = [best for best in sampled if best is not None]
    low, high = min(values, default=0), max(values, default=0)
    levels = (round((v / 2 - low / 2) / (high / 2 - low / 2 or 1) * 7) for v in values)
    return Content.styled("".join("▁▂▃▄▅▆▇█"[level] for level in levels), "$success")


class Tabs(Bar):
    """The narrow layout's pane names, and the best so far as a sparkline."""

    def draw(self, width: int) -> Content:
        tabs = spaced(self._tabs(named=width >= 62), "")
        return justify(tabs, _sparkline(self.view.archive.history, width - len(tabs) - 2), width)

    def _tabs(self, named: bool) -> Iterator[Content]:
        for pane in PANES:
            key = self.keymap.key(pane)
            style = "bold reverse $primary" if pane == self.view.focused_pane else "$muted"
            tab = Content.styled(f" {key} {pane.title()} " if named else f" {key} ", style)
            yield clickable(tab, f"click('{pane}')")


class QuestionBar(Bar):
    """The waiting question, or else the current phase and how long it has lasted."""

    def draw(self, width: int) -> Content:
        view = self.view
        self.set_class(bool(view.question or view.preview), "asking")
        word, style, text = self._headline()
        badge = Content.styled(f" {word} ", f"bold reverse {style}")
        waited = "" if view.finished or view.preview else duration(int(view.waited))
        first = spaced([badge, inline_text(text, "bold"), Content.styled(waited, "$muted")])
        return Content("\n").join([*wrapped(first, width)[:4], *self._hints(width)])

    def _headline(self) -> tuple[str, str, str]:
        view, phase = self.view, self.view.working.phase
        if view.stopping:
            return "STOPPING", "$primary", "Leaving the current version in the files"
        if view.stored:
            session = view.started.session if view.started else ""
            failure = view.account.failure
            ending = one_line(failure.cause, 300) if failure else words.ending(view.account)
            return "READ-ONLY", "$secondary", f"Session {session}, as it is stored: {ending}"
        if view.preview:
            name = view.account.name(view.preview)
            return "PREVIEW", "$warning", f"Make {name} the current version?"
        if view.broken:
            return "YOUR TURN", "$accent", "The evaluation is broken. Try again?"
        if view.question:
            text = view.question.text
            text = one_line(text.partition("\n")[0], 120) if view.question.n is None else text
            return "YOUR TURN", "$accent", text
        # The badge already shows the phase.
        text = view.working.detail.removeprefix(phase.title())
        others = Counter(each.phase for each in view.busy.values() if each is not view.working)
        for other, count in others.items():
            text += f" · {count}{' more' if other is phase else ''} {other}"
        return phase.upper(), BADGES.get(phase, "$primary"), text

    def _hints(self, width: int) -> Iterator[Content]:
        view = self.view
        choices = view.question.choices if view.question else ()
        if view.preview:
            yield Content.styled(
                "The diff shows what changes in your files. Nothing is lost.", "$muted"
            )
        elif view.selected is not None and (displayed := view.displayed):
            off = ", so the question is on hold" if view.question else ""
            yield Content.styled(f"Showing {view.account.name(displayed)}{off}.", "$warning")
        elif view.broken:
            yield Content.styled("Its error is above. Mend it first, in another window.", "$muted")
        elif view.question_text:
            yield Content.styled(
                "The changes are listed above. Until you approve, the old settings stay.", "$muted"
            )
        elif Choice.LEAVE in choices:
            for choice in choices:
                key, action = (self.keymap.key(choice), "bold $accent"), ACTIONS[choice]
                yield Content.assemble(key, f" {action.label:<9}", (action.help, "$muted"))
        elif view.started and view.finished:
            yield from self._result(width)
        elif view.started:
            yield self._progress_hint()

    def _result(self, width: int) -> Iterator[Content]:
        view, account = self.view, self.view.account
        if not (best := account.best):
            return
        which = "current" if best is view.archive.best else "best"
        is_patch = (reduced := view.archive.reduced) and reduced.gain
        what = "The clean patch of" if is_patch else f"The {which} version is"
        text = f"{what} {account.name(best)}"
        if best is view.archive.baseline and not account.task:
            text = "The current version is the baseline"
        elif (metric := account.metric).new is not None:
            text += f": {metric.format(metric.new)}"
            text += f", from {metric.format(metric.old)} at the start" if metric.change else ""
        elif account.task:
            text += ", which has no score"
        if held := view.archive.ahead:
            text += (
                f". Ahead, but not confirmed: {account.name(held)}, {account.score(held.metric)}"
            )
        offer = Content.styled(f"{self.keymap.key('finish')} makes a clean patch of it.", "$muted")
        both = spaced([Content(f"{text}."), offer])
        fits = "finish" in available_actions(view) and both.cell_length <= width
        yield both if fits and not is_patch else Content(f"{text}.")
        if account.changed:
            verdict, checks = _trust(account)
            why = next(check for check in checks if check.severity == verdict.severity)
            style = f"bold {VERDICTS[verdict.severity]}"
            yield Content.assemble((f"{verdict.text}. ", style), inline_text(why.text, "$muted"))

    def _progress_hint(self) -> Content:
        view = self.view
        if view.working.phase is Phase.PAUSED:
            return Content.styled("No experiment starts until you go on.", "$muted")
        calls = self._calls() if view.calls and not view.question else Content()
        if view.paused:
            last = "what is being measured" if len(view.busy) > 1 else "this experiment"
            return spaced([calls, Content.styled(f"Pausing after {last}.", "$warning")])
        if view.pending:
            return spaced([calls, inline_text(view.pending.hypothesis, "$muted" if calls else "")])
        return Content.styled(REVIEWS[view.review], "$muted")

    def _calls(self) -> Content:
        view = self.view
        calls, done = counted(view.calls, "model call"), len(view.items)
        if not (done and (total := view.inspection.total)):
            return Content(calls)
        return gauge(done / total, 20) + f" {done} of {total} items, {calls}"
