"""The base of our Textual apps, and its driver, which survives a closed terminal."""

import io
import sys
import termios
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from textual import events
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.messages import ExitApp
from textual.screen import Screen
from textual.widgets import Input, TextArea

from sia_tui.tui.themes import load_theme

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

T = TypeVar("T")


class MainScreen(Screen[None], inherit_bindings=False):
    """Leaves Tab and Ctrl+C to the app."""


class TerminalApp(App[T], inherit_bindings=False):
    TITLE = "sia"
    ENABLE_COMMAND_PALETTE = ALLOW_SELECT = False
    AUTO_FOCUS = None

    def __init__(self) -> None:
        super().__init__(driver_class=Terminal)
        self.animation_level = "none"
        self.scroll_sensitivity_y = 3
        self.main = MainScreen()

    def get_default_screen(self) -> MainScreen:
        return self.main

    async def on_event(self, event: events.Event) -> None:
        """Finish each key before taking the next.

        Textual first passes a key through the queues of the widgets. A later key can overtake it
        there, so that the text meant for a dialog would run as commands before the dialog opens.
        """
        if not isinstance(event, events.Key):
            await super().on_event(event)
            return
        self.app_focus = True  # which gives a field its focus back, if the terminal did not say so
        if bound := self.screen.active_bindings.get(event.key):
            await self.run_action(bound.binding.action, bound.node)
        elif isinstance(self.focused, Input | TextArea) and event.character and event.is_printable:
            self.focused.replace(event.character, *self.focused.selection)

    def use_theme(self, name: str | None) -> None:
        self.register_theme(theme := load_theme(name))
        self.set_reactive(App.theme, theme.name)
        self.mutate_reactive(App.theme)  # the name may be the same

    def _fatal_error(self) -> None:
        """Textual's version prints local variables, which may hold an API key."""
        self.panic()


class Terminal(LinuxDriver):
    """Draws on standard output, where Textual would use standard error even if that is a file."""

    def start_application_mode(self) -> None:
        assert sys.__stdout__
        output = _Output(sys.__stdout__.fileno(), lambda: self._app.post_message(ExitApp()))
        self._file = io.TextIOWrapper(io.BufferedWriter(output), "utf-8", errors="replace")
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def resume_application_mode(self) -> None:
        """Discard pending input, which was meant for the other program."""
        with suppress(termios.error):
            termios.tcflush(self.fileno, termios.TCIFLUSH)
        super().resume_application_mode()


class _Output(io.FileIO):
    """An error would end Textual's writer thread, and the app would block on its full queue."""

    def __init__(self, fd: int, on_loss: Callable[[], object]) -> None:
        super().__init__(fd, "w", closefd=False)
        self._on_loss = on_loss

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except OSError:
            self._on_loss()
            return len(memoryview(data))
