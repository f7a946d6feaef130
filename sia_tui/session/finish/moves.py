"""Splits a tuner change that moved several constants into one change for each."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from sia_tui.core.text import decode, encode
from sia_tui.propose.tuner.constants import NUMBER, find_constants
from sia_tui.store.files import Files, differing


class ConstantChange(NamedTuple):
    title: str
    files: Files  # the version after this change and all earlier ones


def moves(before: Files, after: Files) -> list[ConstantChange]:
    """One change for each number that differs. Empty if anything but numbers differs."""
    found: list[ConstantChange] = []
    for path in differing(before, after):
        if path in before and path in after:
            found += _in_file(path, found[-1].files if found else before, after)
    return found if found and found[-1].files == after else []


def _in_file(path: str, files: Files, after: Files) -> Iterator[ConstantChange]:
    file = files[path]
    old, new = NUMBER.split(text := decode(file.data)), NUMBER.split(decode(after[path].data))
    if old[::2] != new[::2]:
        return
    names = {2 * constant.index + 1: constant.name for constant in find_constants(path, text)}
    for at in range(1, len(old), 2):
        if old[at] != new[at]:
            title, old[at] = f"{names.get(at, path)} {old[at]} → {new[at]}", new[at]
            data = encode("".join(old), file.data)
            yield ConstantChange(title, {**files, path: replace(file, data=data)})
