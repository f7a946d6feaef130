"""sia-tui improves anything measurable. `__all__` is its whole Python API: see docs/python.md."""

from importlib import import_module as _import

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


def __getattr__(name: str) -> object:
    """Every command imports this package, so nothing is loaded until it is used."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _import("sia_tui.core.errors").require_unix()
    return getattr(_import("sia_tui.session.api"), name)


def __dir__() -> list[str]:
    return __all__
