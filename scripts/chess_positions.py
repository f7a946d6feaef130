"""Generate the positions of the chess-eval example: python scripts/chess_positions.py [STOCKFISH]

Stockfish plays itself, with some random moves so that the material becomes uneven. Only quiet
positions are recorded, since a static evaluation cannot see a capture coming. One thread and a
fixed depth make the files the same on every run with one version of Stockfish (ours: 15.1).
"""

import random
import sys
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import chess
from chess.engine import Limit, SimpleEngine

FOLDER = Path(__file__).parent.parent / "tasks" / "chess-eval"
POSITIONS = 600
PER_GAME = 3
DECIDED = 800  # centipawns; beyond this a score says how soon the game ends, not who has what


def play(engine: SimpleEngine, rng: random.Random, game: str) -> Iterator[chess.Board]:
    board = chess.Board()
    while board.ply() < 100 and not board.is_game_over():
        if board.ply() >= 16 and not board.is_check():
            yield board.copy(stack=False)
        best = engine.play(board, Limit(depth=2), game=game).move
        stray = board.ply() < 3 or rng.random() < 0.15  # a random opening sets the games apart
        board.push(best if best and not stray else rng.choice(list(board.legal_moves)))


def quiet_positions(engine: SimpleEngine, game: str, seen: set[str]) -> Iterator[str]:
    rng = random.Random(game)
    boards = list(play(engine, rng, game))
    for board in rng.sample(boards, min(len(boards), 3 * PER_GAME)):
        info = engine.analyse(board, Limit(depth=10), game=game)
        score, best = info["score"].white().score(), info["pv"][0]
        sharp = board.is_capture(best) or board.gives_check(best) or best.promotion
        if score is not None and abs(score) <= DECIDED and not sharp and board.epd() not in seen:
            seen.add(board.epd())  # a game may repeat a position
            yield f"{board.fen()},{score}\n"


def main() -> None:
    with SimpleEngine.popen_uci(sys.argv[1] if sys.argv[1:] else "/usr/games/stockfish") as engine:
        engine.configure({"Threads": 1, "Hash": 1})
        seen: set[str] = set()
        for name in ("train", "holdout"):  # the name seeds the games, so the sets share none
            games = (quiet_positions(engine, f"{name} {i}", seen) for i in count())
            rows = islice((row for game in games for row in islice(game, PER_GAME)), POSITIONS)
            (FOLDER / f"{name}.csv").write_text("fen,centipawns\n" + "".join(rows))


if __name__ == "__main__":
    main()
