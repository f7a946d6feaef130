"""The set-up screen: it shows the steps, test-runs the command, and writes sia.yaml."""

import asyncio
from contextlib import suppress
from pathlib import Path
from time import monotonic

from textual.binding import Binding
from textual.content import Content
from textual.worker import Worker, WorkerError

from sia_tui.config import starter
from sia_tui.config.schema import Config
from sia_tui.core.display import duration, visible
from sia_tui.core.errors import SiaError
from sia_tui.session import setup
from sia_tui.session.model_offers import ServerModels, provider_offers
from sia_tui.session.project_files import likely_targets
from sia_tui.tui.formatting import inline_text, sandbox_label, spaced
from sia_tui.tui.home.base import HomeApp, Page, text_block
from sia_tui.tui.home.draft import Draft, MenuRow, RowAction, TestRun
from sia_tui.tui.home.steps import STEPS, SetupStep
from sia_tui.tui.widgets import Field, clickable

_KEPT_OUTPUT = 32_000
_ENTER = {"next": "Next", "try": "Try it", "ask": "Ask", "start": "Start", "write": "Write"}


def _note(row: MenuRow) -> Content:
    """A refusal's reason is shown in the hint."""
    return inline_text("✗" if row.then == "refuse" else row.note, row.tone)


class SetupApp(HomeApp[RowAction]):
    BINDINGS = [
        Binding("tab", "tab"),
        Binding("escape,shift+tab", "escape"),
        Binding("ctrl+c", "interrupt", priority=True),
    ]

    def __init__(self, config: Config) -> None:
        self._input = Field()
        super().__init__(config, self._input)
        self.draft = Draft(config, likely_targets(config.root))
        self.at = 0
        self.rows: list[MenuRow] = []
        self._typed = [""] * len(STEPS)
        self._refusal = self._sandbox = ""
        self._testing: Worker[None] | None = None
        self._began = 0.0

    @property
    def step(self) -> SetupStep:
        return STEPS[self.at]

    @property
    def row(self) -> MenuRow | None:
        return None if self.menu.highlighted is None else self.rows[self.menu.highlighted]

    @property
    def test_run(self) -> TestRun | None:
        return self.draft.runs.get(self.step.tries)

    def on_mount(self) -> None:
        self.set_interval(1, lambda: self.redraw() if self._testing else None)
        self.watch(self._input, "value", self._filter, init=False)
        self._enter(0)

    async def on_unmount(self) -> None:
        if trying := self._testing:  # wait for its clean-up
            trying.cancel()
            with suppress(WorkerError):
                await trying.wait()

    def on_worker_state_changed(self) -> None:
        if self._testing and self._testing.is_finished and self.test_run and self.is_running:
            self._testing = None
            self._enter(self._neighbour(1) if self.test_run.worked else self.at)

    def _neighbour(self, by: int) -> int:
        """The next step that applies, or the previous one. -1 before the first."""
        at = self.at + by
        while at >= 0 and not STEPS[at].applies(self.draft):
            at += by
        return at

    def _filter(self, typed: str) -> None:
        if typed != self._typed[self.at]:
            self._typed[self.at] = typed
            self._list()

    def action_choose(self) -> None:
        if self._testing or not (row := self.row) or row.then == "refuse":
            return
        try:
            self.draft.accept(row.settings)
            if row.then == "next":
                self._enter(self._neighbour(1))
            elif row.then == "ask":
                self._enter(self.at)
            elif row.then == "try":
                test_run = self.draft.runs[self.step.tries] = TestRun(self._command(row))
                self._began, self._testing = monotonic(), self.run_worker(self._try(test_run))
                self._list()
            else:
                starter.write(self.config.root / "sia.yaml", self.draft.settings)
                self.exit(row.then)
        except SiaError as error:
            self._refusal = f"{error.message} {error.hint}"
            self.redraw()

    def action_tab(self) -> None:
        if self._testing or not (row := self.row):
            return
        if self.step.tab == "Mark":
            marked = self.draft.marked
            (marked.remove if row.label in marked else marked.append)(row.label)
            self._list(self.menu.highlighted)
        elif self._editable(row):
            self._type(row.label)

    def action_escape(self) -> None:
        if self._testing:
            self._testing.cancel()
        else:
            self.action_go(self._neighbour(-1))

    def action_go(self, to: int) -> None:
        if 0 <= to < self.at:
            self._enter(to)

    def action_interrupt(self) -> None:
        (self._testing.cancel if self._testing else self.exit)()

    def _editable(self, row: MenuRow) -> bool:
        return self.step.tab == "Edit" and row.label in (self._command(row), *row.settings.values())

    def _command(self, row: MenuRow) -> str:
        return "".join(row.settings.get(self.step.tries, ""))  # `checks` is a list of one

    def _type(self, text: str) -> None:
        self._input.value = visible(text)
        self._input.cursor_position = len(self._input.value)

    def _enter(self, at: int) -> None:
        self.at, self.choices.border_title = at, STEPS[at].title
        self._type(self._typed[at])
        self._input.placeholder = self.step.placeholder
        self._input.display = bool(self.step.placeholder)
        self.screen.set_focus(self._input if self.step.placeholder else None)
        if self.step.title == "Model":
            self.draft.models = None
            self.run_worker(self._ask_server(), group="models", exclusive=True)
        self._list()
        (self.details.scroll_end if self.step.tab == "Edit" else self.details.scroll_home)()
        if self.step.title in ("Target", "Provider"):  # early, and again in case Ollama was started
            self.run_worker(self._find_providers())

    def _list(self, highlighted: int | None = None) -> None:
        self._refusal, settings = "", self.draft.settings
        self.rows = rows = list(self.step.rows(self.draft, self._typed[self.at].strip()))
        if self._testing and self.test_run:
            self.rows = rows = [MenuRow(self.test_run.command, "running")]
        if highlighted is None or highlighted >= len(rows):
            chosen = (
                index
                for index, row in enumerate(rows)
                if row.then == "next" and row.settings and row.settings.items() <= settings.items()
            )
            default = 0 if self.step.has_default(self.draft) else None
            highlighted = 0 if self._typed[self.at] or self.step.tries else next(chosen, default)
        column = max((len(r.label) for r in rows if r.note and len(r.label) <= 32), default=0)
        lines = (spaced([text_block(row.label.ljust(column)), _note(row)]) for row in rows)
        self.menu.set_options(lines).highlighted = highlighted if rows else None
        self.redraw()

    async def _ask_server(self) -> None:
        self.draft.models = await ServerModels.ask(self.draft.config(self.draft.settings).llm)
        if self.step.title == "Model":
            self._list()

    async def _find_providers(self) -> None:
        offers = await asyncio.to_thread(provider_offers, self.config.llm)
        if offers != self.draft.offers:
            self.draft.offers = offers
            if self.step.title == "Provider":
                self._list()

    async def _try(self, test_run: TestRun) -> None:
        def on_sandbox(name: str) -> None:
            self._sandbox = name

        def on_output(text: str) -> None:
            test_run.output = (test_run.output + text)[-_KEPT_OUTPUT:]
            self.redraw()
            if self.details.is_vertical_scroll_end:
                self.details.scroll_end()

        try:
            test_run.result = await setup.try_command(
                self.draft.config(self.draft.settings),
                test_run.command,
                Path(test_run.results.name),
                on_sandbox=on_sandbox,
                on_output=on_output,
            )
            test_run.output = test_run.result.log
        except SiaError as error:
            test_run.error = error

    def page(self) -> Page:
        step, row = self.step, None if self._testing else self.row
        status = sandbox_label(self._sandbox) if self._sandbox else text_block("set-up", "$muted")
        question = [self._progress(), Content.styled(step.question, "bold"), self._hint()]
        has_tab = row and (step.tab == "Mark" or self._editable(row))
        keys = [
            ("Enter", _ENTER.get(row.then, "") if row else "", "choose"),
            ("↑↓", "Move" if len(self.rows) > 1 else "", "move(1)"),
            ("Tab", step.tab.replace("Mark", "Mark several") if has_tab else "", "tab"),
            ("Esc", "Stop" if self._testing else "Back" if self.at else "", "escape"),
            ("Ctrl+Q", "Quit", "quit"),
        ]
        return Page(status, spaced(question, "\n"), *step.details(self.draft, self.row), keys)

    def _progress(self) -> Content:
        """The steps that apply. On a narrow screen, those nearest to this one."""
        tabs = {}
        for index, step in enumerate(STEPS):
            if index < self.at and step.applies(self.draft):
                tabs[index] = clickable(text_block(f" ✓ {step.title} ", "$success"), f"go({index})")
            elif step.applies(self.draft):
                style = "bold reverse $primary" if index == self.at else "$muted"
                tabs[index] = text_block(f" {len(tabs) + 1} {step.title} ", style)
        while len(tabs) > 1 and sum(map(len, tabs.values())) > self.size.width - 2:
            del tabs[max(tabs, key=lambda index: abs(index - self.at))]
        return spaced(tabs.values(), "")

    def _hint(self) -> Content:
        test_run, row = self.test_run, self.row
        if refusal := (row.note if row and row.then == "refuse" else self._refusal):
            return inline_text(f"✗ {refusal}", "$error")
        if self._testing:
            return text_block(
                f"Running for {duration(int(monotonic() - self._began))}…", "$primary"
            )
        if not self.step.has_default(self.draft):
            return text_block("sia cannot guess this, so choose with ↑↓.", "$warning")
        if self.step.tab == "Mark" and self.draft.marked:
            return inline_text(f"Marked: {', '.join(self.draft.marked)}", "$success")
        if self.step.title == "Model" and not (self.draft.models and self.draft.models.names):
            waits = self.draft.models is None
            text = "Asking the server…" if waits else "The server gave no list, so type the name."
            return text_block(text, "$primary" if waits else "$warning")
        if not test_run or test_run.worked:
            return text_block(self.step.hint, "$muted")
        if isinstance(test_run.error, setup.NoSandbox):
            return text_block("✗ No sandbox works here, so the command was not run.", "$error")
        if test_run.error:
            return text_block("✗ The try went wrong; the reason is below.", "$error")
        if test_run.result and test_run.result.exit_code is not None:
            return text_block(f"✗ It ended with exit code {test_run.result.exit_code}.", "$error")
        return text_block("It was stopped before its end.", "$warning")
