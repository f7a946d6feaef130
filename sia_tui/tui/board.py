"""A chess diagram."""

import re

from textual.content import Content

_PIECES = str.maketrans("KQRBNPkqrbnp", "♔♕♖♗♘♙♚♛♜♝♞♟")
# Black on grey in every theme, as in a book: in light ink the filled pieces would look white.
_SQUARES = ("#000000 on #e4e4e4", "#000000 on #a8a8a8")


def board(fen: str) -> list[Content]:
    """With White at the bottom. Nothing, unless it has eight ranks of eight squares."""
    pieces, _, turn = fen.partition(" ")
    ranks = re.sub("[1-8]", lambda gap: " " * int(gap[0]), pieces).translate(_PIECES).split("/")
    if [len(rank) for rank in ranks] != [8] * 8:
        return []
    lines = [
        Content.assemble(
            (f"{8 - y} ", "$muted"),
            *((f" {piece} ", _SQUARES[(x + y) % 2]) for x, piece in enumerate(rank)),
        )
        for y, rank in enumerate(ranks)
    ]
    lines[0] += f"  {'Black' if turn.startswith('b') else 'White'} to move"
    return [*lines, Content.styled("   " + "  ".join("abcdefgh"), "$muted")]
