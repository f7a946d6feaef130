"""Highlighted code and diffs as HTML, and escaping of text for Markdown."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from html import escape
from pathlib import PurePath
from typing import Any

from markupsafe import Markup
from pygments import lexers, token  # type: ignore[import-untyped]

from sia_tui.core.display import one_line

# Some lexers take quadratic time on a long line.
MAX_COLOURED, MAX_COLOURED_LINE = 100_000, 1000

_CLASSES = {
    token.Comment: "c",
    token.String: "s",
    token.Number: "m",
    token.Keyword: "k",
    **dict.fromkeys((token.Name.Function, token.Name.Class, token.Name.Tag), "f"),
    **dict.fromkeys((token.Generic.Heading, token.Generic.Subheading, token.Generic.Strong), "h"),
}
_FILE = re.compile(r"^--- (?:a/)?(.*?)\t?\n\+\+\+ (?:b/)?(.*?)\t?\n(?=@@ )", re.M)
_HUNK = re.compile(r"@@ -(\d{1,9})\S* \+(\d{1,9})")
_MARKS = re.compile(r'(<i class="[hs]">)(?:#+ |(\*\*|`))([^<`]+?)(?(2)\2)</i>')
_SPECIAL = re.compile(r"[\\`*_\[\]<>|&#~!$@]|:(?=//)|(?<=www)\.")


def code(text: str, name: str) -> Markup:
    rows = _coloured(text.removesuffix("\n").split("\n"), name)
    return Markup("".join(_row("", n, row) for n, row in enumerate(rows, 1)))


def prose(text: str) -> Markup:
    """Markdown with headings, emphasis and code highlighted. It never emits links or images."""
    html = "\n".join(_coloured(text.strip().split("\n"), "notes.md"))
    return Markup(_MARKS.sub(lambda found: found[1] + found[3] + "</i>", html))


def commands(text: str) -> Markup:
    """One of our own messages, whose commands are in backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escape(text)))


def diff(text: str, *, colour: bool = True) -> Markup:
    rest, *parts = _FILE.split(text)
    rows = [_row("gap", "", escape(line)) for line in rest.splitlines()]
    for old, new, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        name = old if new == "/dev/null" else new
        rows += [_row("file", "", escape(name)), *_hunks(body, name if colour else "")]
    return Markup("".join(rows))


def first_paragraph(notes: str) -> str:
    """The first paragraph that is not a heading."""
    paragraphs = re.split(r"\n\s*\n", re.sub(r"(?m)^(#|---).*", "", notes).strip())
    return one_line(paragraphs[0].replace("**", ""), 300)


def inline(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def verbatim(text: str) -> str:
    """A code span, which can be copied from the Markdown as it is."""
    fence, gap = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{gap}{' '.join(text.splitlines())}{gap}{fence}"


def fenced(text: str, language: str = "text") -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _hunks(body: str, name: str) -> Iterator[str]:
    lines = body.removesuffix("\n").split("\n")
    # Highlight the old and the new side separately, so that each lexes as valid code.
    before, after = (
        iter(_coloured([line[1:] for line in lines if line.startswith((" ", mark))], name))
        for mark in "-+"
    )
    old = new = 0
    for line in lines:
        if line.startswith("+"):
            yield _row("add", new := new + 1, next(after))
        elif line.startswith("-"):
            yield _row("del", old := old + 1, next(before))
        elif line.startswith(" "):
            old, new, _ = old + 1, new + 1, next(before)
            yield _row("", new, next(after))
        else:
            if hunk := _HUNK.match(line):
                old, new = int(hunk[1]) - 1, int(hunk[2]) - 1
            yield _row("gap", "", escape(line))


def _row(kind: str, number: int | str, html: str) -> str:
    return f'<span class="l {kind}" data-n="{number}">{html}\n</span>'


def _coloured(lines: list[str], name: str) -> list[str]:
    """One piece of HTML for each line."""
    text, lexer = "\n".join(lines) + "\n", _lexer(PurePath(name).name)
    if (
        not lexer
        or not lines
        or len(text) > MAX_COLOURED
        or max(map(len, lines)) > MAX_COLOURED_LINE
    ):
        return [*map(escape, lines)]
    tokens = [*lexer.get_tokens(text)]
    if "".join(piece for _, piece in tokens) != text:  # a lexer may drop what it does not expect
        return [*map(escape, lines)]
    html = []
    for kind, piece in tokens:
        style = next((style for parent, style in _CLASSES.items() if kind in parent), None)
        parts = map(escape, piece.split("\n"))
        html.append("\n".join(f'<i class="{style}">{p}</i>' if style and p else p for p in parts))
    return "".join(html).split("\n")[:-1]


@lru_cache(maxsize=256)
def _lexer(name: str) -> Any:
    name = name.replace(".ipynb", ".py")  # it is shown as its cells
    with suppress(ValueError):  # by file name, the first look-up takes a quarter of a second
        return lexers.get_lexer_by_name(PurePath(name).suffix[1:], stripnl=False)
    found = name and lexers.find_lexer_class_for_filename(name)
    return found and found(stripnl=False)
