"""A static evaluation of a chess position, in centipawns, from White's side."""

import chess

# Naive on purpose: every piece is worth the same, and position hardly counts.
QUEEN = 100
ROOK = 100
BISHOP = 100
KNIGHT = 100
PAWN = 100

MOBILITY = 2.0  # for each square that a piece can reach
KING_SHIELD = 10  # for each pawn next to its king
CENTER = 10  # for each pawn or piece on the four central squares
DOUBLED_PAWN = -10
TEMPO = 10  # for the side to move


def evaluate(board: chess.Board) -> float:
    return side(board, chess.WHITE) - side(board, chess.BLACK)


def side(board: chess.Board, color: chess.Color) -> float:
    ours = board.occupied_co[color]
    pawns = board.pawns & ours
    pieces = chess.SquareSet(ours & ~board.pawns & ~board.kings)
    reach = sum((board.attacks_mask(square) & ~ours).bit_count() for square in pieces)
    shield = chess.BB_KING_ATTACKS[chess.lsb(board.kings & ours)] & pawns
    files = sum(bool(pawns & file) for file in chess.BB_FILES)
    return (
        QUEEN * (board.queens & ours).bit_count()
        + ROOK * (board.rooks & ours).bit_count()
        + BISHOP * (board.bishops & ours).bit_count()
        + KNIGHT * (board.knights & ours).bit_count()
        + PAWN * pawns.bit_count()
        + MOBILITY * reach
        + KING_SHIELD * shield.bit_count()
        + CENTER * (ours & chess.BB_CENTER).bit_count()
        + DOUBLED_PAWN * (pawns.bit_count() - files)
        + TEMPO * (board.turn == color)
    )
