"""The two ways to print. Text from models and programs can never steer the terminal."""

import sys
from contextlib import suppress
from typing import TextIO

from sia_tui.core.display import visible


def say(text: str) -> None:
    _write(sys.stdout, text)


def warn(text: str) -> None:
    with suppress(OSError):
        _write(sys.stderr, text)


def _write(stream: TextIO, text: str) -> None:
    printable = visible(text).encode(stream.encoding, "backslashreplace").decode(stream.encoding)
    print(printable, file=stream, flush=True)
