"""Errors as the Python API raises them."""

from collections.abc import Iterator
from contextlib import contextmanager

from sia_tui.core.errors import SiaError


@contextmanager
def api_errors() -> Iterator[None]:
    """Raise OSErrors as SiaError, drop command-line wording, and show the hint in tracebacks."""
    try:
        yield
    except OSError as error:
        raise SiaError(f"{error}.") from error
    except SiaError as error:
        error.message = error.message.removeprefix("The command line: ")
        error.args, error.hint = (error.message,), error.hint.replace("--config", "the path")
        if error.hint:
            error.add_note(error.hint)
        raise
