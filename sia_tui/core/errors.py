"""Errors that a person can act on: what failed, and what to do about it."""


class SiaError(Exception):
    """The run cannot go on."""

    exit_code = 3

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class ConfigError(SiaError):
    """Wrong usage or configuration."""

    exit_code = 2


class LimitReached(Exception):
    """Ends a run in good order. `reason` is the summary's `stop_reason`."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
