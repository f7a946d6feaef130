"""Decodes and encodes files, preserving their encoding, BOM and line ends."""

import codecs
import re
from collections import Counter
from contextlib import suppress
from io import BytesIO
from tokenize import detect_encoding

from sia_tui.core import jupyter
from sia_tui.core.alignment import Alignment

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `splitlines`, a form feed does not end one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def decode(data: bytes) -> str:
    """The text without its BOM, and with "\\n" line ends."""
    return _plain(_read(data)[2])


def is_text(data: bytes) -> bool:
    return "\0" not in decode(data)


def encode(text: str, like: bytes) -> bytes:
    """`text` in the encoding, BOM, line ends and final newline of `like`.

    Raises UnicodeEncodeError if that encoding cannot hold it.
    """
    bom, encoding, old = _read(like)
    text = _plain(text)
    if old and text:
        text = text.removesuffix("\n") + ("\n" if old.endswith(("\n", "\r")) else "")
    try:
        return bom + _with_line_ends(text, old).encode(encoding)
    except UnicodeEncodeError as error:
        error.encoding = encoding  # most code pages call themselves "charmap"
        raise


def shown(path: str, data: bytes) -> str:
    """A file as a model, the guard and a diff see it: decoded, and a notebook as its cells."""
    with suppress(jupyter.InvalidNotebook):
        if jupyter.is_named(path):
            return jupyter.to_text(decode(data))
    return decode(data)


def stored(path: str, text: str, like: bytes, earlier: bytes = b"") -> bytes:
    """The reverse of `shown`. Raises as `encode` and `jupyter.from_text` do."""
    if jupyter.is_named(path):
        text = jupyter.from_text(_plain(text), decode(like), decode(earlier))
    return encode(text, like)


def _read(data: bytes) -> tuple[bytes, str, str]:
    bom, encoding = next((pair for pair in _BOMS if data.startswith(pair[0])), (b"", ""))
    try:
        encoding = encoding or detect_encoding(BytesIO(data).readline)[0]  # a coding line, or UTF-8
    except SyntaxError:
        encoding = "utf-8"
    try:
        return bom, encoding, data[len(bom) :].decode(encoding)
    except (UnicodeError, LookupError):
        return b"", "latin-1", data.decode("latin-1")  # round-trips any bytes


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _with_line_ends(text: str, old: str) -> str:
    if "\r" not in old:
        return text
    before = re.findall(r"\r\n?|\n", old)
    (usual, _), *others = Counter(before).most_common()
    if not others:
        return text.replace("\n", usual)
    # Mixed line ends: a line that stays keeps its own, and an edited one has that of its original.
    rows = text.split("\n")
    after = [usual] * len(rows)
    for _, i, i_end, j, j_end in Alignment(_plain(old).split("\n"), rows).get_opcodes():
        ends = before[i : min(i_end, i + j_end - j)]
        after[j : j + len(ends)] = ends
    after[-1] = ""
    for at in range(1, len(rows)):
        if (after[at - 1], rows[at], after[at]) == ("\r", "", "\n"):
            after[at] = "\r"  # avoid forming a \r\n from two line ends
    return "".join(row + end for row, end in zip(rows, after, strict=True))
