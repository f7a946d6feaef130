"""Decodes and encodes files, preserving their encoding, BOM and line ends."""

import codecs
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from tokenize import detect_encoding

from sia_tui.core import jupyter
from sia_tui.core.alignment import Alignment
from sia_tui.core.display import first_few

_LIKELY = (
    *("utf-8", "utf-8-sig", "utf-16", "cp1252", "iso8859-1"),
    *("cp932", "euc_jp", "gb18030", "big5hkscs", "cp949"),
)
# Short Western texts are often taken for these, so they need a word with no ASCII letter in it.
_OTHER_ALPHABETS = ("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256")
_OTHER_WORD = re.compile(rb"[\xc0-\xff]{4}")
_NAMES = {"cp932": "Shift-JIS", "cp949": "EUC-KR", "big5hkscs": "Big5"}
_BOM = "\ufeff"


def lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `splitlines`, a form feed does not end one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def decode(data: bytes) -> str:
    """The text without its BOM, and with "\\n" line ends."""
    return _plain(data.decode(_encoding_of(data), "replace").removeprefix(_BOM))


def encoding_notes(files: Mapping[str, bytes]) -> list[str]:
    """A sentence for each encoding other than UTF-8 that these files are read in."""
    names = defaultdict(list)
    for name, data in files.items():
        names[_encoding_of(data)].append(name)
    return [
        f"Read as {_name(encoding)}, not UTF-8: {first_few(each)}."
        for encoding, each in names.items()
        if encoding != "utf-8"
    ]


def is_text(data: bytes) -> bool:
    return "\0" not in decode(data)


def encode(text: str, like: bytes) -> bytes:
    """`text` in the encoding, BOM, line ends and final newline of `like`.

    Raises UnicodeEncodeError if that encoding cannot hold it.
    """
    encoding = _encoding_of(like)
    whole = like.decode(encoding, "replace")
    bom, old = (_BOM, whole[1:]) if whole.startswith(_BOM) else ("", whole)
    text = _plain(text)
    if old and text:
        text = text.removesuffix("\n") + ("\n" if old.endswith(("\n", "\r")) else "")
    text = bom + _with_line_ends(text, old)
    try:
        if whole.encode(encoding, "replace") == like:
            return text.encode(encoding)
        return _with_old_bytes(text, whole, like, encoding)
    except UnicodeEncodeError as error:
        error.encoding = _name(encoding)  # most code pages call themselves "charmap"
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


def _encoding_of(data: bytes) -> str:
    """A codec that leaves the BOM in the text. A `coding:` line beats any guess but Unicode."""
    found = "ascii" if data.isascii() else _detected(data)
    if found.startswith("utf"):
        return found
    with suppress(SyntaxError, UnicodeError, LookupError):
        declared, _ = detect_encoding(BytesIO(data).readline)  # UTF-8 if there is no such line
        data.decode(declared)
        return declared
    return "utf-8" if found == "ascii" else found


def _detected(data: bytes) -> str:
    import chardet  # imported late to save 50 ms at start-up

    others = _OTHER_ALPHABETS if _OTHER_WORD.search(data) else ()
    if others and b"\0" not in data:  # code would drown a few comments
        data = b"".join(row for row in data.splitlines(keepends=True) if not row.isascii())
    found = chardet.detect(
        data,
        max_bytes=len(data),
        include_encodings=_LIKELY + others,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    utf_16 = "utf-16-le" if data.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
    return {"utf-8-sig": "utf-8", "utf-16": utf_16}.get(found or "", found or "iso8859-1")


def _name(encoding: str) -> str:
    return _NAMES.get(encoding, encoding.upper().replace("_", "-").replace("CP125", "Windows-125"))


def _with_old_bytes(text: str, old: str, data: bytes, encoding: str) -> bytes:
    """Characters that stay keep their bytes. Shift-JIS, for one, has two codes for some."""
    decoder, starts = codecs.getincrementaldecoder(encoding)("replace"), [0]
    for end in range(1, len(data) + 1):
        starts += [end] * len(decoder.decode(data[end - 1 : end], final=end == len(data)))
    return b"".join(
        data[starts[i] : starts[i_end]] if tag == "equal" else text[j:j_end].encode(encoding)
        for tag, i, i_end, j, j_end in Alignment(old, text).get_opcodes()
    )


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
