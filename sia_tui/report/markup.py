"""Highlighted code and diffs as HTML, and escaping of text for Markdown."""

import re
from html import escape
from itertools import groupby

from markupsafe import Markup

from sia_tui.core.display import one_line
from sia_tui.report.patch import FILE, parse
from sia_tui.report.syntax import pieces

# Some lexers take quadratic time on a long line.
MAX_COLOURED, MAX_COLOURED_LINE = 100_000, 1000

_TOKEN_CLASSES: dict[tuple[str, ...], str] = {
    ("Comment",): "c",
    ("Literal", "String"): "s",
    ("Literal", "Number"): "m",
    ("Keyword",): "k",
    **{("Name", kind): "f" for kind in ("Function", "Class", "Tag")},
    **{("Generic", kind): "h" for kind in ("Heading", "Subheading", "Strong")},
}
_LINE_CLASSES = {"+": "add", "-": "del", " ": "", FILE: "file"}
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
    rows = []
    for path, group in groupby(parse(text), lambda line: line.path):
        lines, name = [*group], path if colour else ""
        # Highlight the old and the new side separately, so that each lexes as valid code.
        old, new = (
            iter(_coloured([line.text for line in lines if line.kind in (" ", sign)], name))
            for sign in "-+"
        )
        for line in lines:
            html = next(old) if line.kind in (" ", "-") else escape(line.text)
            html = next(new) if line.kind in (" ", "+") else html
            rows.append(_row(_LINE_CLASSES.get(line.kind, "gap"), line.number or "", html))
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


def _row(kind: str, number: int | str, html: str) -> str:
    return f'<span class="l {kind}" data-n="{number}">{html}\n</span>'


def _coloured(lines: list[str], name: str) -> list[str]:
    """One piece of HTML for each line."""
    text = "\n".join(lines) + "\n"
    if not lines or len(text) > MAX_COLOURED or max(map(len, lines)) > MAX_COLOURED_LINE:
        return [*map(escape, lines)]
    html = []
    for piece, style in pieces(text, name, _TOKEN_CLASSES):
        parts = escape(piece).split("\n")
        html.append("\n".join(f'<i class="{style}">{p}</i>' if style and p else p for p in parts))
    return "".join(html).split("\n")[:-1]
