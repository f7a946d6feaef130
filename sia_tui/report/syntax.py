"""Code in pieces of one colour each, for the screen and the pages."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePath
from typing import Any

from pygments import lexers  # type: ignore[import-untyped]


def pieces(text: str, path: str, styles: Mapping[tuple[str, ...], str]) -> list[tuple[str, str]]:
    """Each piece of the text with its style, or "". `styles` is by the start of Pygments' token."""
    lexer = _lexer(PurePath(path).name)
    tokens = [*lexer.get_tokens(text)] if lexer else []
    if "".join(piece for _, piece in tokens) != text:  # a lexer may drop what it does not expect
        return [(text, "")]
    return [(piece, styles.get(kind[:2]) or styles.get(kind[:1], "")) for kind, piece in tokens]


@lru_cache(maxsize=256)
def _lexer(name: str) -> Any:
    name = name.replace(".ipynb", ".py")  # it is shown as its cells
    with suppress(ValueError):  # by file name, the first look-up takes a quarter of a second
        return lexers.get_lexer_by_name(PurePath(name).suffix[1:], stripnl=False)
    found = name and lexers.find_lexer_class_for_filename(name)
    return found and found(stripnl=False)
