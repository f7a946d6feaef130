"""Paths that come up in every iteration. Parsing one costs more than asking the kernel about it."""

import os
from functools import lru_cache
from pathlib import Path


@lru_cache(maxsize=1024)
def joined(*parts: Path | str) -> Path:
    return Path(*parts)


def resolved(path: Path | str) -> Path:
    """With its links resolved as they are now, as far as it exists."""
    return joined(os.path.realpath(path))
