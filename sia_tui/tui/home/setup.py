"""The set-up screen: it shows the steps, test-runs the command, and writes sia.yaml."""

import asyncio
from contextlib import suppress
from time import monotonic
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input
from textual.worker import Worker, WorkerError

from sia_tui.config import starter
from sia_tui.config.schema import Config
from sia_tui.core.display import duration, visible
from sia_tui.core.errors import SiaError
from sia_tui.session import setup
from sia_tui.tui.home.frame import Frame, block, clickable
from sia_tui.tui.home.steps import STEPS, Draft, Row, Step, Then, Try
from sia_tui.tui.words import phrase, spaced

_KEPT_OUTPUT = 32_000
_ENTER = {"next": "Next", "try": "Try it", "start": "Start", "write": "Write", "refuse": ""}


def _note(row: Row) -> Content:
    return phrase("✗" if row.then == "refuse" else row.note, row.tone)  # the hint has the reason


class SetupApp(Frame[Then]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "tab"),
        Binding("escape,shift+tab", "escape"),
        Binding("ctrl+c", "interrupt", priority=True),
    ]

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.draft = Draft(config, setup.likely_targets(config.root))
        self.warnings: list[str] = []  # printed again after the screen closes
        self.at = 0
        self.rows: list[Row] = []
        self._input = Input(select_on_focus=False)
        self._input.cursor_blink = False
        self._typed = [""] * len(STEPS)
        self._refusal = self._sandbox = ""
        self._try: Worker[None] | None = None
        self._began = 0.0

    @property
    def step(self) -> Step:
        return STEPS[self.at]

    @property
    def row(self) -> Row | None:
        return None if self.menu.highlighted is None else self.rows[self.menu.highlighted]

    def compose(self) -> ComposeResult:
        return self.lay_out(self._input)

    def on_mount(self) -> None:
        self.set_interval(1, lambda: self.redraw() if self._try else None)
        self._enter(0)

    async def on_unmount(self) -> None:
        if trying := self._try:  # wait for its clean-up
            trying.cancel()
            with suppress(WorkerError):
                await trying.wait()

    def on_worker_state_changed(self) -> None:
        if self._try and self._try.is_finished and self.draft.tried and self.is_running:
            self._try = None
            self._enter(self.at + self.draft.tried.worked)

    def on_input_changed(self) -> None:
        if self._input.value != self._typed[self.at]:
            self._typed[self.at] = self._input.value
            self._list()

    def on_input_submitted(self) -> None:
        self.action_choose()

    def action_choose(self) -> None:
        if self._try or not (row := self.row) or row.then == "refuse":
            return
        try:
            self.draft.accept(row.settings)
            if row.then == "next":
                self._enter(self.at + 1)
            elif row.then == "try":
                self._began, self.draft.tried = monotonic(), Try()
                self._try = self.run_worker(self._run_try(self.draft.tried))
                self._list()
            else:
                starter.write(self.config.root / "sia.yaml", self.draft.settings)
                self.exit(row.then)
        except SiaError as error:
            self._refusal = f"{error.message} {error.hint}"
            self.redraw()

    def action_tab(self) -> None:
        self.on_input_changed()  # a fast Tab can arrive before `Input.Changed`
        if self._try or not (row := self.row):
            return
        if self.step.tab == "Mark":
            marked = self.draft.marked
            (marked.remove if row.label in marked else marked.append)(row.label)
            self._list(self.menu.highlighted)
        elif self._editable(row):
            self._type(row.label)

    def action_escape(self) -> None:
        if self._try:
            self._try.cancel()
        else:
            self.action_go(self.at - 1)

    def action_go(self, to: int) -> None:
        if 0 <= to < self.at:
            self._enter(to)

    def action_interrupt(self) -> None:
        (self._try.cancel if self._try else self.exit)()

    def _editable(self, row: Row) -> bool:
        return self.step.tab == "Edit" and row.label in row.settings.values()

    def _type(self, text: str) -> None:
        self._input.value = visible(text)
        self._input.cursor_position = len(self._input.value)

    def _enter(self, at: int) -> None:
        self.at = at
        self._type(self._typed[at])
        self._input.placeholder = self.step.placeholder
        self._input.display = bool(self.step.placeholder)
        self.screen.set_focus(self._input if self.step.placeholder else None)
        self._list()
        (self.evidence.scroll_end if self.step.tab == "Edit" else self.evidence.scroll_home)()
        if self.step.title in ("Target", "Provider"):  # early, and again in case Ollama was started
            self.run_worker(self._find_models())

    def _list(self, highlighted: int | None = None) -> None:
        self._refusal, settings = "", self.draft.settings
        self.rows = rows = list(self.step.rows(self.draft, self._typed[self.at].strip()))
        if self._try:
            self.rows = rows = [Row(settings["evaluate"], "running")]
        if highlighted is None or highlighted >= len(rows):
            chosen = (
                index
                for index, row in enumerate(rows)
                if row.then == "next" and row.settings and row.settings.items() <= settings.items()
            )
            highlighted = 0 if self._typed[self.at] else next(chosen, 0)
        column = max((len(r.label) for r in rows if r.note and len(r.label) <= 32), default=0)
        lines = (spaced([block(row.label.ljust(column)), _note(row)]) for row in rows)
        self.menu.fill(lines, highlighted)
        self.redraw()

    async def _find_models(self) -> None:
        offers = await asyncio.to_thread(setup.model_offers, self.config.llm)
        if offers != self.draft.offers:
            self.draft.offers = offers
            if self.step.title == "Provider":
                self._list()

    async def _run_try(self, tried: Try) -> None:
        def on_sandbox(name: str) -> None:
            self._sandbox = name

        def on_output(text: str) -> None:
            tried.output = (tried.output + text)[-_KEPT_OUTPUT:]
            self.redraw()
            if self.evidence.is_vertical_scroll_end:
                self.evidence.scroll_end()

        def on_warning(text: str) -> None:
            tried.error = SiaError(text)
            self.warnings.append(text)

        try:
            tried.result = await setup.try_command(
                self.draft.config(self.draft.settings),
                on_sandbox=on_sandbox,
                on_output=on_output,
                on_warning=on_warning,
            )
            tried.output = tried.result.log
        except SiaError as error:
            tried.error = error

    def redraw(self) -> None:
        if self._exit or not self.is_running:
            return
        step, row = self.step, self.row
        if self._sandbox == "none":
            self.put_status(Content.styled(" sandbox: none ", "bold reverse $error"))
        else:
            sandbox = Content.assemble(("sandbox: ", "$muted"), self._sandbox)
            self.put_status(sandbox if self._sandbox else Content.styled("set-up", "$muted"))
        question = Content.styled(step.question, "bold")
        self.put("question", spaced([self._progress(), question, self._hint()], "\n"))
        self.query_one("#choices").border_title = step.title
        title, content = step.evidence(self.draft, row)
        self.evidence.border_title = phrase(title)
        self.put("text", content)
        idle = row if not self._try else None
        tab = idle and (step.tab == "Mark" or self._editable(idle))
        self.put_keys(
            [
                ("Enter", _ENTER[idle.then] if idle else "", "choose"),
                ("↑↓", "Move" if len(self.rows) > 1 else "", "move(1)"),
                ("Tab", step.tab.replace("Mark", "Mark several") if tab else "", "tab"),
                ("Esc", "Stop" if self._try else "Back" if self.at else "", "escape"),
                ("Ctrl+Q", "Quit", "quit"),
            ]
        )

    def _progress(self) -> Content:
        tabs = []
        for index, step in enumerate(STEPS):
            if index < self.at:
                tabs.append(clickable(block(f" ✓ {step.title} ", "$success"), f"go({index})"))
            else:
                style = "bold reverse $primary" if index == self.at else "$muted"
                tabs.append(block(f" {index + 1} {step.title} ", style))
        return spaced(tabs, "")

    def _hint(self) -> Content:
        tried, row = self.draft.tried, self.row
        if refusal := (row.note if row and row.then == "refuse" else self._refusal):
            return phrase(f"✗ {refusal}", "$error")
        if self._try:
            return block(f"Running for {duration(int(monotonic() - self._began))}…", "$primary")
        if self.step.tab == "Mark" and self.draft.marked:
            return phrase(f"Marked: {', '.join(self.draft.marked)}", "$success")
        if self.step.title != "Command" or not tried or tried.worked:
            return block(self.step.hint, "$muted")
        if isinstance(tried.error, setup.NoSandbox):
            return block("✗ No sandbox works here, so the command was not run.", "$error")
        if tried.error:
            return block("✗ The try went wrong; the reason is below.", "$error")
        if tried.result and tried.result.exit_code is not None:
            return block(f"✗ It ended with exit code {tried.result.exit_code}.", "$error")
        return block("It was stopped before its end.", "$warning")
