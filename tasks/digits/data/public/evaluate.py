"""Score GEN/submission.csv and write GEN/results.json: evaluate.py --gen-dir GEN"""

import argparse
import csv
import json
import sys
from pathlib import Path

ANSWERS = Path(__file__).resolve().parent.parent / "private" / "answers.csv"


def digits(file):
    try:
        with file.open(encoding="utf-8-sig", newline="") as rows:
            return {row["id"]: (row["digit"] or "").strip() for row in csv.DictReader(rows)}
    except (OSError, KeyError, ValueError, csv.Error) as error:
        sys.exit(f"{file} must be a CSV file with the columns id and digit: {error!r}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--gen-dir", type=Path, required=True)
folder = parser.parse_args().gen_dir
given = digits(folder / "submission.csv")
details = [
    {"question_id": key, "is_correct": given.get(key) == digit, "model_answer": given.get(key)}
    for key, digit in digits(ANSWERS).items()
]
accuracy = sum(item["is_correct"] for item in details) / len(details)
(folder / "results.json").write_text(json.dumps({"accuracy": accuracy, "details": details}))
print(f"accuracy: {accuracy:.4f}")
