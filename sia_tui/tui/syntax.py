"""Colour for one line of code. Lines are coloured as they come into sight."""

from functools import lru_cache
from typing import Any

from pygments.lexers import find_lexer_class_for_filename  # type: ignore[import-untyped]
from textual.content import Content, Span

# By Pygments' token. No underline or background, which in a diff mean that something changed.
STYLES = {
    ("Comment",): "italic $muted",
    ("Keyword",): "$accent",
    ("Operator", "Word"): "$accent",
    ("Name", "Builtin"): "$primary",
    ("Name", "Function"): "$primary",
    ("Name", "Class"): "$primary",
    ("Name", "Tag"): "$primary",
    ("Generic", "Heading"): "$primary",
    ("Literal", "Number"): "$warning",
    ("Literal", "String"): "$secondary",
}


def coloured(line: str, path: str) -> Content:
    spans, start = [], 0
    lexer = _lexer(path)
    for token, text in lexer.get_tokens(line) if lexer else ():
        end = min(start + len(text), len(line))
        if (style := STYLES.get(token[:2]) or STYLES.get(token[:1])) and start < end:
            spans.append(Span(start, end, style))
        start = end
    return Content(line, spans)


@lru_cache(maxsize=64)
def _lexer(path: str) -> Any:
    kind = find_lexer_class_for_filename(path.replace(".ipynb", ".py"))
    return kind and kind(stripnl=False)
