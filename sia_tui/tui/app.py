"""The session screen: it passes events to the view and keys to the controls, then redraws."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, cast

from textual import events
from textual.message import Message
from textual.worker import WorkerFailed

from sia_tui.config.files import UiSettings
from sia_tui.core.commands import Question
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Asked, Event, Said, Started, Summary
from sia_tui.store.archive import Archive
from sia_tui.tui.controls import Controls
from sia_tui.tui.engine_thread import EngineThread, OpenSession
from sia_tui.tui.keymap import ACTIONS, Keymap, binding
from sia_tui.tui.panes.diff import DiffPane
from sia_tui.tui.panes.transcript import TranscriptPane
from sia_tui.tui.themes import load_theme, saved_themes
from sia_tui.tui.transcript import Transcript
from sia_tui.tui.view import Versions, View
from sia_tui.tui.window import FRAME, Window

if TYPE_CHECKING:
    from sia_tui.session.attached import Attached
    from sia_tui.session.recording import Recording

AWAY_SECONDS = 5.0  # without a key, after which the user may be looking elsewhere


class SiaApp(Window):
    BINDINGS = [
        *(binding(name, f"perform('{name}')") for name in ACTIONS),
        ("ctrl+c", "interrupt"),
    ]

    def __init__(self, source: "EngineThread | Recording", looks: UiSettings | None = None) -> None:
        """A recording is read-only. An engine thread opens its session after the first frame,
        and `looks` are used until then."""
        self.engine_thread = thread = source if isinstance(source, EngineThread) else None
        super().__init__(View(stored=not thread, attached=bool(thread and thread.attached)))
        if not isinstance(source, EngineThread):
            self.view.recording = source
            self.view.load(Archive(source.past))
            self.apply_looks(source.config.theme, source.config.keymap)
        elif looks:
            with suppress(ConfigError):  # opening the session will report it
                self.apply_looks(looks.theme, looks.keymap)
        self.controls = Controls(self, thread)
        self._unpainted: set[type] = set()  # the kinds of event since the last frame
        self._diffing = False
        self._pressed_at = self._clicked_at = Message().time  # on the clock of events

    def on_mount(self) -> None:
        self.set_keymap(self.view.keymap.for_textual())
        self.redraw()
        self.set_interval(1, self.redraw_bars)
        self.screen_change_signal.subscribe(self, lambda _: self.redraw())

    def on_ready(self) -> None:
        """Start the engine only after the first frame, so that its imports do not delay that."""
        if self.engine_thread:
            self.engine_thread.start(self._check, self.receive, lambda: self.call_later(self._end))
        self.run_worker(self._watch_themes())

    # From the engine

    def _check(self, session: OpenSession) -> None:
        """Runs on the engine's thread, so that a wrong keymap or theme aborts the session."""
        Keymap(session.config.keymap)
        load_theme(session.config.theme)
        self.call_later(self._opened, session, Archive(session.past))

    def _opened(self, session: OpenSession, past: Archive) -> None:
        self.view.recording = session
        self.view.load(past)
        if self.view.attached:
            self._catch_up(cast("Attached", session))
        self._change_looks(session.config.theme, session.config.keymap)
        self.redraw()

    def _catch_up(self, session: "Attached") -> None:
        """Apply the live events from before attaching, without toasts or bells."""
        view = self.view
        view.started = view.archive.started
        streamed = {event.n for event in session.live_events if isinstance(event, Said)}
        if (
            view.displayed and view.displayed.n in streamed
        ):  # or the journal's copy would come first
            view.transcript = Transcript()
        for event in session.live_events:
            view.apply(event)
        view.since = monotonic() - session.waited

    def receive(self, event: Event) -> None:
        self.call_later(self._apply_event, event)

    def _apply_event(self, event: Event) -> None:
        finished = self.view.finished
        if notice := self.view.apply(event):
            self.toast(notice)
        if isinstance(event, Started):
            self._change_looks(event.settings["theme"], event.settings["keymap"])
        if isinstance(event, Asked):
            self._alert("your turn")
        elif self.view.finished and not finished:
            self._alert("finished")
        if not self._unpainted:
            self.set_timer(FRAME, self._next_frame)
        self._unpainted.add(type(event))

    def _change_looks(self, theme: str | None, keymap: Mapping[str, Sequence[str]]) -> None:
        with self.toasting_errors():
            self.apply_looks(theme, keymap)
        self.set_keymap(self.view.keymap.for_textual())

    def _next_frame(self) -> None:
        kinds, self._unpainted = self._unpainted, set()
        if kinds == {Said}:  # redraw little while streaming, to leave the CPU to measurements
            for pane in self.query(TranscriptPane):  # there is none while the app closes
                pane.redraw()
        else:
            self.redraw()

    def _end(self) -> None:
        self._alert("stopped")
        self.exit()

    # From the user

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            self._pressed_at = event.time
        elif isinstance(event, events.MouseDown):
            self._clicked_at = event.time
        await super().on_event(event)

    def simulate_key(self, key: str) -> None:
        """A click in the footer. It counts from when it was made, like a key."""
        event = events.Key(key, None)
        event.time = self._clicked_at
        self.post_message(event)

    def action_click(self, action: str) -> None:
        self.controls.perform(action, self._clicked_at)

    def action_perform(self, action: str) -> None:
        self.controls.perform(action, self._pressed_at)

    def action_interrupt(self) -> None:
        self.controls.interrupt(self._pressed_at)

    def on_resize(self) -> None:
        self.call_later(self.redraw)

    # To the user

    def redraw(self) -> None:
        if not self.is_running or self._exit:
            return
        super().redraw()
        view = self.view
        if view.versions and view.diff is None and not self._diffing:
            self._diffing = True
            self.run_worker(self._compare(view.versions))
        if (question := view.unseen) and not self.in_dialog:
            self.query_one(DiffPane).call_after_refresh(self._painted, question)

    def _painted(self, question: Question) -> None:
        if question == self.view.unseen and not self.in_dialog:
            self.view.shown_at = Message().time

    async def _compare(self, versions: Versions) -> None:
        diff = await asyncio.to_thread(self.view.recording.diff, *versions)  # it can take seconds
        self.view.compared, self._diffing = (versions, diff), False
        self.redraw()

    def _alert(self, news: str) -> None:
        """The bell, and a desktop notice in terminals that know OSC 9."""
        away = not self.app_focus or Message().time - self._pressed_at > AWAY_SECONDS
        if self._driver and away:
            self._driver.write(f"\a\x1b]9;sia: {news}\x1b\\")

    async def _watch_themes(self) -> None:
        with suppress(OSError, RuntimeError):  # the system may have no watches left
            async for _ in saved_themes():
                with self.toasting_errors():
                    self.use_theme(self.theme)

    def show(self) -> None:
        try:
            self.run()
        finally:
            if self.engine_thread:
                self.engine_thread.stop()
        if error := self._exception:
            raise error.error if isinstance(error, WorkerFailed) else error


def run_screen(engine_thread: EngineThread, looks: UiSettings | None = None) -> Summary | None:
    """Returns when the session is closed and the terminal is restored. None if it never ran."""
    SiaApp(engine_thread, looks).show()
    return engine_thread.result()


def browse(recording: "Recording") -> None:
    """Show a stored session, read-only."""
    SiaApp(recording).show()
