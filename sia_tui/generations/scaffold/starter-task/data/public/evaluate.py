"""Score GEN/submission.json and write GEN/results.json: evaluate.py --gen-dir GEN"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parent.parent


def mark(question: dict[str, Any], given: object, expected: object) -> dict[str, Any]:
    answer = "" if given is None else str(given).strip()
    return {
        "question_id": question["id"],
        "is_correct": answer.casefold() == str(expected).casefold(),
        "model_answer": answer or None,
        "expected": expected,
        "domain": question.get("domain"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gen-dir", type=Path, required=True)
    folder = parser.parse_args().gen_dir
    file = folder / "submission.json"
    try:
        given = json.loads(file.read_bytes())
    except FileNotFoundError:
        sys.exit(f"The agent wrote no {file}.")
    except (OSError, ValueError, RecursionError) as error:
        sys.exit(f"{file} cannot be read as JSON: {error}")
    if not isinstance(given, dict):
        sys.exit(f'{file} must hold an answer for each id: {{"1": "6"}}')
    questions = json.loads((DATA / "public" / "questions.json").read_bytes())
    expected = json.loads((DATA / "private" / "answers.json").read_bytes())
    details = [mark(q, given.get(str(q["id"])), expected[str(q["id"])]) for q in questions]
    correct = sum(item["is_correct"] for item in details)
    attempted = sum(item["model_answer"] is not None for item in details)
    total = len(details)
    results = {"accuracy": correct / total, "correct": correct, "attempted": attempted}
    results |= {"total": total, "details": details}
    (folder / "results.json").write_text(json.dumps(results, indent=1))
    print(f"accuracy: {correct / total:.4f} ({correct} right, {attempted} answered, of {total})")


if __name__ == "__main__":
    main()
