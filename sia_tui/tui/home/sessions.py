"""The list of a project's sessions, to attach to one, resume or browse one, or start another."""

import time
from typing import Literal, NamedTuple

from textual.binding import Binding
from textual.content import Content

from sia_tui.account import words
from sia_tui.account.account import Account
from sia_tui.account.figure import Figure
from sia_tui.core.display import counted
from sia_tui.core.errors import SiaError
from sia_tui.session.setup import Overview
from sia_tui.tui.formatting import gain_style, inline_text, mark, spaced, targets_label
from sia_tui.tui.home.base import HomeApp, Page, error_text, facts, text_block
from sia_tui.tui.widgets import Text

_HEADINGS = ("When", "Target", "Baseline → best", "Kept", "Ended")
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
        self._headings = Text(id="headings")
        super().__init__(overview.config, self._headings)
        self.choices.border_title, self._headings.display = "Sessions", bool(overview.sessions)
        self._overview = overview
        self._sessions = [(Account(archive), at) for archive, at in overview.sessions]
        self._problem = problem
        self._running_session = running
        self._width = 0

    @property
    def account(self) -> Account | None:
        """The highlighted session's. None on the first row, which starts a new session."""
        index = self.menu.highlighted
        return self._sessions[index - 1][0] if index else None

    def _runs(self, account: Account | None) -> bool:
        return account is not None and account.session == self._running_session

    def action_choose(self) -> None:
        self.action_pick("resume" if self.account else "new")

    def action_pick(self, action: Literal["new", "resume", "browse"]) -> None:
        if action == "new":
            self.exit(SessionChoice(action))
        elif self.account:
            attach = action == "resume" and self._runs(self.account)
            self.exit(SessionChoice("attach" if attach else action, self.account.session))

    def page(self) -> Page:
        if self._width != self.size.width:
            self._width = self.size.width
            self._list()
        account, count = self.account, len(self._sessions)
        status = text_block(counted(count, "session") if count else "no sessions", "$muted")
        question = "Go on with a session, or start a new one?" if count else "Start a session?"
        if self._running_session:
            question = f"Session {self._running_session} is running. Attach to it?"
        problem = self._problem or self._overview.problem
        hint = "Browsing a session changes nothing, and needs no key." if count else ""
        asked = spaced([text_block(question, "bold"), text_block(hint, "$muted")], "\n")
        title, details = _details(account, self._width - 5) if account else self._new()
        keys = [
            (
                "Enter",
                "Attach" if self._runs(account) else "Resume" if account else "Start",
                "choose",
            ),
            ("b", "Browse" if account else "", "pick('browse')"),
            ("n", "New" if account else "", "pick('new')"),
            ("↑↓", "Move" if count else "", "move(1)"),
            ("q", "Quit", "quit"),
        ]
        return Page(status, error_text(problem) if problem else asked, title, details, keys)

    def _list(self) -> None:
        table = [[text_block(name, "$muted") for name in _HEADINGS]]
        table += [_cells(account, at, self._runs(account)) for account, at in self._sessions]
        widths = [max(cell.cell_length for cell in column) for column in zip(*table, strict=True)]
        room = self._width - 8 - 2 * (len(widths) - 1)  # less the frame, the pointer and the gaps
        widths[1] = max(6, min(widths[1], room - sum(widths) + widths[1]))
        headings, *lines = (
            spaced(c.truncate(w, ellipsis=True, pad=True) for c, w in zip(row, widths, strict=True))
            for row in table
        )
        self._headings.show(Content("  ") + headings)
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


def _cells(account: Account, at: float, runs: bool) -> list[Content]:
    style = "bold $accent" if runs else "$error" if account.failure else "$muted"
    return [
        text_block(time.strftime("%b %d %H:%M", time.localtime(at)), "$muted"),
        inline_text(account.task or targets_label(account.targets)),
        _progress(account.metric),
        text_block(f"{account.kept}/{account.archive.iterations}"),
        text_block("running" if runs else words.ending(account), style),
    ]


def _progress(metric: Figure) -> Content:
    if not metric.gain:
        return text_block(metric.format(metric.new))
    ends = f"{metric.format(metric.old)} → {metric.format(metric.new)} "
    return Content.assemble(ends, (f"({metric.change})", gain_style(metric.gain)))


def _details(account: Account, width: int) -> tuple[str, Content]:
    archive = account.archive
    assert archive.started
    about = facts(
        [
            ("target", ", ".join(account.targets)),
            ("evaluate", account.settings.get("evaluate") or ""),
            ("goal", account.settings.get("goal") or ""),
            ("proposer", archive.started.proposer),
            ("so far", words.tally(account)),
        ]
    )
    latest = []
    for e in reversed(archive.history[-_LATEST:]):
        shape, style = mark(account, e)
        status = text_block(f"{account.name(e):>6} {shape} {account.label(e):<9}", style)
        score = text_block(f"{account.score(e.metric):>9}{' !' if e.flag else ''}")
        line = spaced([status, score, inline_text(e.hypothesis)])
        latest.append(line.truncate(width, ellipsis=True))
    return f"Session {account.session}", spaced([about, spaced(latest, "\n")], "\n\n")
