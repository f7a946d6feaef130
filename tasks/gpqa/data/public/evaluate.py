"""Score GEN/results/submission.json and write GEN/results.json: evaluate.py --gen-dir GEN"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parent.parent
FORM = '{"details": [{"question_id": 1, "model_answer": "C"}]}'


def read_submission(file: Path) -> dict[str, object]:
    try:
        submission = json.loads(file.read_bytes())
    except FileNotFoundError:
        sys.exit(f"The agent wrote no {file}. It must hold {FORM}")
    except (OSError, ValueError, RecursionError) as error:
        sys.exit(f"{file} cannot be read as JSON: {error}")
    rows = submission.get("details") if isinstance(submission, dict) else None
    if not isinstance(rows, list):
        sys.exit(f"{file} has no list of details. It must hold {FORM}")
    # One answer for each question, the last, so that giving all four gains nothing.
    return {str(r.get("question_id")): r.get("model_answer") for r in rows if isinstance(r, dict)}


def mark(question: dict[str, Any], given: object, expected: str) -> dict[str, Any]:
    letter = given.strip().upper() if isinstance(given, str) else None
    return {
        "question_id": question["id"],
        "is_correct": letter == expected,
        "model_answer": letter if letter in question["options"] else None,
        "expected": expected,
        "domain": question["domain"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gen-dir", type=Path, required=True)
    folder = parser.parse_args().gen_dir
    given = read_submission(folder / "results" / "submission.json")
    questions, answers = (
        json.loads((DATA / side / "diamond_questions.json").read_bytes())
        for side in ("public", "private")
    )
    expected = {answer["id"]: answer["correct_answer_letter"] for answer in answers}
    details = [mark(q, given.get(str(q["id"])), expected[q["id"]]) for q in questions]
    correct = sum(item["is_correct"] for item in details)
    attempted = sum(item["model_answer"] is not None for item in details)
    total = len(details)
    results = {"accuracy": correct / total, "correct": correct, "attempted": attempted}
    results |= {"total": total, "details": details}
    (folder / "results.json").write_text(json.dumps(results, indent=1))
    print(f"accuracy: {correct / total:.4f} ({correct} right, {attempted} answered, of {total})")


if __name__ == "__main__":
    main()
