"""sia-tui improves anything measurable. `__all__` is its whole Python API: see docs/python.md."""

TYPE_CHECKING = False  # type checkers know this name, and `typing` takes 10 ms to import

__all__ = [
    "Config",
    "Event",
    "Experiment",
    "Notice",
    "SiaError",
    "Started",
    "Summary",
    "load_config",
    "run",
]

if TYPE_CHECKING:
    from sia_tui.session.api import (
        Config,
        Event,
        Experiment,
        Notice,
        SiaError,
        Started,
        Summary,
        load_config,
        run,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from sia_tui.session import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
