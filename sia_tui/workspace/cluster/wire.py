"""The framing of messages to the driver, and the check that nodes run the same code."""

import pickle
import struct
from functools import cache
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).parents[2]
HEADER = struct.Struct("!Q")
_ON_A_NODE = ("config", "core", "evaluate", "sandbox", "store", "workspace")


def frame(message: object) -> bytes:
    data = pickle.dumps(message)
    return HEADER.pack(len(data)) + data


@cache
def build() -> str:
    """Names the code that a node runs. Two checkouts can differ under one version number."""
    digest = sha256()
    for part in _ON_A_NODE:
        for file in sorted((PACKAGE / part).rglob("*.py")):
            digest.update(file.read_bytes())
    return f"build {digest.hexdigest()[:8]}"
