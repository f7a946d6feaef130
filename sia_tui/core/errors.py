"""Errors that a person can act on: what failed, and what to do about it."""

import sys


class SiaError(Exception):
    """The run cannot go on."""

    exit_code = 3

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    @staticmethod
    def of(error: BaseException) -> "SiaError":
        """Any exception, as it is shown to a person."""
        if isinstance(error, SiaError):
            return error
        if isinstance(error, OSError):
            return SiaError(f"{error}.")
        return SiaError(
            f"Unexpected {type(error).__name__}: {error}",
            "This is a bug in sia-tui; --debug shows where. `sia resume` goes on from the journal.",
        )


class ConfigError(SiaError):
    """Wrong usage or configuration."""

    exit_code = 2


class LimitReached(Exception):
    """Ends a run in good order. `reason` is the summary's `stop_reason`."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


def require_unix() -> None:
    if sys.platform == "win32":
        raise SiaError(
            "sia runs on Linux and macOS. On Windows, use WSL2.",
            "Run `wsl --install`, and install sia in there. Keep the project in Linux's home"
            " folder: /mnt/c is slow.",
        )
