"""Score GEN/responses.json and write GEN/results.json: evaluate.py --gen-dir GEN"""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

import chess

DATA = Path(__file__).resolve().parent.parent
FORM = '[{"question_id": "knight_path_1", "solution": 100}]'


def read_submission(file: Path) -> dict[str, object]:
    try:
        rows = json.loads(file.read_bytes())
    except FileNotFoundError:
        sys.exit(f"The agent wrote no {file}. It must hold {FORM}")
    except (OSError, ValueError, RecursionError) as error:
        sys.exit(f"{file} cannot be read as JSON: {error}")
    if not isinstance(rows, list):
        sys.exit(f"{file} is not a list. It must hold {FORM}")
    # One answer for each problem, the last, so that giving several gains nothing.
    return {str(r.get("question_id")): r.get("solution") for r in rows if isinstance(r, dict)}


def as_moves(given: object, fen: str) -> list[str] | None:
    """Three moves. Legal ones get their standard spelling, so Nf3, Ngf3+ and g1f3 are equal."""
    if not (isinstance(given, list) and [type(move) for move in given] == [str] * 3):
        return None
    board = chess.Board(fen)
    try:
        return [board.san_and_push(board.parse_san(move.strip().rstrip("!?"))) for move in given]
    except ValueError:
        return [move[:20] for move in given]


def as_count(given: object) -> int | None:
    whole = re.fullmatch(r"(\d{1,9})(\.0)?", str(given).strip())
    return int(whole[1]) if whole else None


def mark(question: dict[str, Any], given: object, expected: object) -> dict[str, Any]:
    problem = question["problem"]
    answer = as_moves(given, problem["fen"]) if "fen" in problem else as_count(given)
    return {
        "question_id": question["question_id"],
        "is_correct": answer == expected,
        "model_answer": answer,
        "expected": expected,
        "domain": problem["template"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gen-dir", type=Path, required=True)
    folder = parser.parse_args().gen_dir
    given = read_submission(folder / "responses.json")
    questions = json.loads((DATA / "public" / "chess_hard.json").read_bytes())
    expected = json.loads((DATA / "private" / "answers.json").read_bytes())
    details = [mark(q, given.get(q["question_id"]), expected[q["question_id"]]) for q in questions]
    correct = sum(item["is_correct"] for item in details)
    attempted = sum(item["model_answer"] is not None for item in details)
    total = len(details)
    results = {"accuracy": correct / total, "correct": correct, "attempted": attempted}
    results |= {"total": total, "details": details}
    (folder / "results.json").write_text(json.dumps(results, indent=1))
    print(f"accuracy: {correct / total:.4f} ({correct} right, {attempted} answered, of {total})")


if __name__ == "__main__":
    main()
