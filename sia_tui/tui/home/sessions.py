"""The list of a project's sessions, to attach to one, resume or browse one, or start another."""

import time
from typing import Literal, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from sia_tui.core.display import change, counted, number, spend
from sia_tui.core.errors import SiaError
from sia_tui.session.setup import Overview
from sia_tui.store.archive import Archive
from sia_tui.tui.formatting import MARKS, inline_text, spaced, targets_label
from sia_tui.tui.home.base import HomeApp, error_text, facts, text_block
from sia_tui.tui.widgets import Text

_HEADINGS = ("When", "Target", "Baseline → best", "Kept", "Ended")
_STOP_REASONS = {
    "max_iterations": "finished",
    "timeout": "time limit",
    "max_cost": "cost limit",
    "max_tokens": "token limit",
    "max_measurements": "measurement limit",
    "stop_at": "goal met",
    "patience": "no progress",
}
_LATEST = 50


class SessionChoice(NamedTuple):
    action: Literal["new", "resume", "browse", "attach"]
    session: str | None = None


class SessionsApp(HomeApp[SessionChoice]):
    BINDINGS = [
        Binding("k", "move(-1)"),
        Binding("j", "move(1)"),
        Binding("r", "pick('resume')"),
        Binding("b", "pick('browse')"),
        Binding("n", "pick('new')"),
        Binding("q", "quit"),
    ]

    def __init__(
        self, overview: Overview, problem: SiaError | None = None, running: str | None = None
    ) -> None:
        """`problem` is what went wrong with the last pick. `running` names a session."""
        super().__init__(overview.config)
        self._overview = overview
        self._problem = problem
        self._running_session = running
        self._width = 0

    @property
    def archive(self) -> Archive | None:
        """The highlighted session's archive. None on the first row, which starts a new session."""
        index = self.menu.highlighted
        return self._overview.sessions[index - 1][0] if index else None

    def _runs(self, archive: Archive | None) -> bool:
        started = archive.started if archive else None
        return started is not None and started.session == self._running_session

    def compose(self) -> ComposeResult:
        return self.lay_out(Text(id="headings"))

    def on_mount(self) -> None:
        self.query_one("#choices").border_title = "Sessions"
        self.query_one("#headings").display = bool(self._overview.sessions)
        self.redraw()

    def action_choose(self) -> None:
        self.action_pick("resume" if self.archive else "new")

    def action_pick(self, action: Literal["new", "resume", "browse"]) -> None:
        if action == "new":
            self.exit(SessionChoice(action))
        elif self.archive and self.archive.started:
            attach = action == "resume" and self._runs(self.archive)
            self.exit(SessionChoice("attach" if attach else action, self.archive.started.session))

    def redraw(self) -> None:
        if self._exit or not self.is_running:
            return
        if self._width != self.size.width:
            self._width = self.size.width
            self._list()
        archive, count = self.archive, len(self._overview.sessions)
        self.put_status(text_block(counted(count, "session") if count else "no sessions", "$muted"))
        question = "Go on with a session, or start a new one?" if count else "Start a session?"
        if self._running_session:
            question = f"Session {self._running_session} is running. Attach to it?"
        problem = self._problem or self._overview.problem
        hint = "Browsing a session changes nothing, and needs no key." if count else ""
        asked = spaced([text_block(question, "bold"), text_block(hint, "$muted")], "\n")
        self.put("question", error_text(problem) if problem else asked)
        title, content = _details(archive, self._width - 5) if archive else self._new()
        self.details.border_title = inline_text(title)
        self.put("text", content)
        enter = "Attach" if self._runs(archive) else "Resume" if archive else "Start"
        self.put_keys(
            ("Enter", enter, "choose"),
            ("b", "Browse" if archive else "", "pick('browse')"),
            ("n", "New" if archive else "", "pick('new')"),
            ("↑↓", "Move" if count else "", "move(1)"),
            ("q", "Quit", "quit"),
        )

    def _list(self) -> None:
        table = [[text_block(name, "$muted") for name in _HEADINGS]]
        table += [
            _cells(archive, at, self._runs(archive)) for archive, at in self._overview.sessions
        ]
        widths = [max(cell.cell_length for cell in column) for column in zip(*table, strict=True)]
        room = self._width - 8 - 2 * (len(widths) - 1)  # less the frame, the pointer and the gaps
        widths[1] = max(6, min(widths[1], room - sum(widths) + widths[1]))
        headings, *lines = (
            spaced(c.truncate(w, ellipsis=True, pad=True) for c, w in zip(row, widths, strict=True))
            for row in table
        )
        self.put("headings", Content("  ") + headings)
        at = self.menu.highlighted
        self.menu.set_options([text_block("+ New session", "$primary"), *lines])
        self.menu.highlighted = int(bool(lines)) if at is None else at

    def _new(self) -> tuple[str, Content]:
        config = self.config
        if not config.file:
            return "New session", text_block(
                "There is no sia.yaml, so the set-up comes first.", "$muted"
            )
        if self._overview.problem:
            return config.file.name, text_block("Mend the file, then press Enter.", "$muted")
        return config.file.name, facts(
            [
                ("target", ", ".join(config.target)),
                ("evaluate", config.evaluate or ""),
                ("metric", f"{config.metric}, to {config.direction}" if config.metric else ""),
                ("goal", config.goal),
                ("provider", f"{config.llm.provider or ''} {config.llm.model or ''}".strip()),
                ("iterations", str(config.limits.max_iterations)),
            ]
        )


def _cells(archive: Archive, at: float, runs: bool) -> list[Content]:
    assert archive.started
    reason = "running" if runs else archive.summary.stop_reason if archive.summary else "unfinished"
    style = {"error": "$error", "running": "bold $accent"}.get(reason, "$muted")
    return [
        text_block(time.strftime("%b %d %H:%M", time.localtime(at)), "$muted"),
        inline_text(targets_label(archive.started.targets)),
        _progress(archive),
        text_block(f"{archive.kept}/{archive.iterations}"),
        text_block(_STOP_REASONS.get(reason, reason), style),
    ]


def _progress(archive: Archive) -> Content:
    start, best = (e.metric if e else None for e in (archive.start, archive.best))
    if start is None or best is None or start == best or not archive.started:
        return text_block(number(best))
    style = "$success" if archive.started.direction.gain(best, start) > 0 else "$error"
    return Content.assemble(f"{start:.4g} → {best:.4g} ", (f"({change(best, start)})", style))


def _details(archive: Archive, width: int) -> tuple[str, Content]:
    assert archive.started
    started, settings = archive.started, archive.started.settings
    spent = f", {spend(archive.usage)}" if archive.usage.tokens else ""
    about = facts(
        [
            ("target", ", ".join(started.targets)),
            ("evaluate", settings.get("evaluate") or ""),
            ("goal", settings.get("goal") or ""),
            ("proposer", started.proposer + spent),
        ]
    )
    latest = (
        spaced(
            [
                text_block(f"{e.n:>4} {MARKS[e.status][0]} {e.label:<9}", MARKS[e.status][1]),
                text_block(f"{number(e.metric):>9}{' !' if e.flag else ''}"),
                inline_text(e.hypothesis),
            ]
        ).truncate(width, ellipsis=True)
        for e in reversed(archive.history[-_LATEST:])
    )
    return f"Session {started.session}", spaced([about, spaced(latest, "\n")], "\n\n")
