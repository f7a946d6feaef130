"""Bytes to text and back, so that an edit changes nothing about a file but its words."""

import codecs
import re
from difflib import SequenceMatcher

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
    return _read(data)[2].replace("\r\n", "\n")


def is_text(data: bytes) -> bool:
    return "\0" not in decode(data)


def encode(text: str, like: bytes) -> bytes:
    """`text` in the encoding, BOM, line ends and final newline of `like`.

    Raises UnicodeEncodeError if that encoding cannot hold it.
    """
    bom, encoding, old = _read(like)
    if old and text:
        text = text.removesuffix("\n") + ("\n" if old.endswith("\n") else "")
    return bom + _with_line_ends(text, old).encode(encoding)


def _read(data: bytes) -> tuple[bytes, str, str]:
    bom, encoding = next((pair for pair in _BOMS if data.startswith(pair[0])), (b"", "utf-8"))
    try:
        return bom, encoding, data[len(bom) :].decode(encoding)
    except UnicodeDecodeError:
        return b"", "latin-1", data.decode("latin-1")  # gives back any bytes unchanged


def _with_line_ends(text: str, old: str) -> str:
    crlf, ends = old.count("\r\n"), old.count("\n")
    usual = text.replace("\n", "\r\n") if crlf * 2 > ends else text
    if crlf in (0, ends):
        return usual
    # Mixed line ends: each line that stays keeps its own.
    before, after = lines(old), lines(usual)
    matcher = SequenceMatcher(None, lines(old.replace("\r\n", "\n")), lines(text))
    for i, j, size in matcher.get_matching_blocks():
        after[j : j + size] = before[i : i + size]
    return "".join(after)
