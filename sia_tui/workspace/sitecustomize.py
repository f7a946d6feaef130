"""Leads Python's editable installs to a copy of the project, in place of the project itself.

sia puts this file on PYTHONPATH inside each copy that cannot appear at the project's own path.
It runs in the user's interpreter, after the .pth files, so it must work on any Python 3.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader

_HERE = os.path.dirname(os.path.abspath(__file__))
_COPY = os.path.dirname(os.path.dirname(_HERE))
_PROJECT = os.environ.get("SIA_COPY_OF", _COPY)


def _moved(path: str) -> str:
    real = os.path.realpath(path) + "/"
    if real.startswith(_COPY + "/") or not real.startswith(_PROJECT + "/"):
        return path
    return _COPY + real[len(_PROJECT) : -1]


class _Redirected:
    """Wraps the finder of an editable install, which has the project's paths built in."""

    def __init__(self, finder: object) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> object:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        spec = self._finder.find_spec(name, path, target)  # type: ignore[attr-defined]
        if spec and spec.submodule_search_locations:
            spec.submodule_search_locations = [*map(_moved, spec.submodule_search_locations)]
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.origin = spec.loader.path = _moved(spec.origin)
            spec.cached = None
        return spec


def _install() -> None:
    sys.path[:] = [_moved(path) for path in sys.path if path != _HERE]
    for at, finder in enumerate(sys.meta_path):
        if "editable" in str(getattr(finder, "__module__", "")) and hasattr(finder, "find_spec"):
            sys.meta_path[at] = _Redirected(finder)  # type: ignore[call-overload]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools lists namespace packages apart
            for table in (getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})):
                for key, value in table.items():
                    table[key] = _moved(value) if isinstance(value, str) else [*map(_moved, value)]
    if (shadowed := PathFinder.find_spec("sitecustomize")) and shadowed.loader:
        from importlib.util import module_from_spec

        shadowed.loader.exec_module(module_from_spec(shadowed))


if __name__ == "sitecustomize":
    _install()
