"""Generate the chess-hard task: python scripts/chess_hard.py [STOCKFISH]

It needs scipy. One thread and fixed depths make the files the same on every run with one version
of Stockfish (ours: 15.1).
"""

import json
import sys
from collections.abc import Iterator
from itertools import count, islice, product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import chess
from chess.engine import Limit, SimpleEngine
from chess_positions import play
from knight_path import fewest_moves

DATA = Path(__file__).parent.parent / "tasks" / "chess-hard" / "data"
EACH = 25
SIZE, TARGETS = 100, 30
DEPTHS = (2, 8, 16)  # the shallow searches throw most positions out cheaply
MARGIN = 100  # centipawns between the best move and the next
DECIDED = 1000  # beyond this, every move wins or loses


class Item(NamedTuple):
    prompt: str
    problem: dict[str, Any]
    answer: list[str] | int


def clear_line(engine: SimpleEngine, start: chess.Board, depth: int) -> list[str] | None:
    """Three plies, if at each there is a choice and one move is clearly the best."""
    board, line = start.copy(), []
    for _ in range(3):
        if board.legal_moves.count() < 2:
            return None
        first, second = engine.analyse(board, Limit(depth=depth), multipv=2, game=object())
        best, next_best = (i["score"].relative.score(mate_score=10**5) for i in (first, second))
        if abs(best) > DECIDED or best - next_best < MARGIN:
            return None
        line.append(board.san_and_push(first["pv"][0]))
    return line


def best_moves(engine: SimpleEngine) -> Iterator[Item]:
    for game in (f"chess-hard {number}" for number in count()):
        for board in list(play(engine, Random(game), game)):
            lines = (clear_line(engine, board, depth) for depth in DEPTHS)
            if (line := next(lines)) and all(deeper == line for deeper in lines):
                prompt = (
                    f"A chess position has the FEN {board.fen()}\n"
                    "Find the next three plies of best play: the best move, the opponent's best "
                    "reply, and the best move after that. Use standard algebraic notation.\n"
                    'End with: solution = ["move", "reply", "move"]'
                )
                yield Item(prompt, {"template": "best_3_moves", "fen": board.fen()}, line)
                break  # the next position would give this one's answer away


def knight_paths() -> Iterator[Item]:
    rng = Random("knight_path")
    while True:
        start, *targets = rng.sample(list(product(range(SIZE), range(SIZE))), 1 + TARGETS)
        prompt = (
            f"A knight stands on {start} of an empty {SIZE}x{SIZE} board, whose coordinates run "
            f"from 0 to {SIZE - 1}. It must land on each of these squares, in any order, and need "
            f"not return: {targets}\nWhat is the fewest moves that it needs?\n"
            "End with: solution = NUMBER"
        )
        yield Item(prompt, {"template": "knight_path"}, fewest_moves(start, targets, SIZE))


def main() -> None:
    questions, answers = [], {}
    with SimpleEngine.popen_uci(sys.argv[1] if sys.argv[1:] else "/usr/games/stockfish") as engine:
        engine.configure({"Threads": 1, "Hash": 1})
        pairs = zip(best_moves(engine), knight_paths(), strict=True)
        for number, pair in enumerate(islice(pairs, EACH), 1):
            for prompt, problem, answer in pair:  # they alternate, so the first few are a slice
                name = f"{problem['template']}_{number}"
                questions.append({"question_id": name, "prompt": prompt, "problem": problem})
                answers[name] = answer
                print(name, flush=True)
    (DATA / "public" / "chess_hard.json").write_text(json.dumps(questions, indent=1) + "\n")
    (DATA / "private" / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    main()
