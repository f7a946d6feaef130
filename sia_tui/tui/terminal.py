"""The base of our Textual apps, and its driver, which survives a closed terminal."""

import io
import sys
import termios
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.messages import ExitApp

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

T = TypeVar("T")


class TerminalApp(App[T], inherit_bindings=False):
    TITLE = "sia"
    ENABLE_COMMAND_PALETTE = ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__(driver_class=Terminal)
        self.animation_level = "none"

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
