"""Score GEN/submission.csv as scoring.json says, into GEN/results.json: evaluate.py --gen-dir GEN

With several label columns, a row is right if all are, log-loss takes them for the chances of
the classes, and any other metric is the mean over the columns.
"""

import argparse
import csv
import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

DATA = Path(__file__).resolve().parent.parent
Pairs = Sequence[tuple[float, float]]  # the truth, and the prediction


def read(file: Path, key: str, labels: list[str]) -> dict[str, list[str]]:
    with file.open(encoding="utf-8-sig", newline="") as stream:
        rows = csv.DictReader(stream, restval="")
        if absent := [name for name in (key, *labels) if name not in (rows.fieldnames or ())]:
            raise ValueError(f"{file.name} has no column {absent[0]!r}")
        found = [(row[key].strip(), [row[name].strip() for name in labels]) for row in rows]
    if len(dict(found)) < len(found):
        raise ValueError(f"{file.name} has the same {key!r} in several rows")
    return dict(found)


def meaning(cell: str) -> object:
    """So that 1.0 is 1, and True is true."""
    try:
        if (value := Decimal(cell)).is_finite():
            return value
    except InvalidOperation:
        pass
    return cell if len(cell) == 1 else " ".join(cell.casefold().split())


def number(cell: str) -> float:
    value = float({"true": "1", "false": "0"}.get(cell.lower(), cell))
    if not math.isfinite(value):
        raise ValueError(f"{cell!r} is not a finite number")
    return value


def f1(pairs: Sequence[tuple[object, object]]) -> float:
    true, said = (Counter(side) for side in zip(*pairs, strict=True))
    hits = Counter(truth for truth, answer in pairs if truth == answer)
    return fmean(2 * hits[label] / (true[label] + said[label]) for label in true)


def auc(pairs: Pairs) -> float:
    if {truth for truth, _ in pairs} != {0, 1}:
        raise ValueError("auc needs answers of 0 and 1, and some of each")
    wins = below = positives = 0.0
    for _, tied in groupby(sorted(pairs, key=lambda pair: pair[1]), key=lambda pair: pair[1]):
        count = Counter(truth for truth, _ in tied)
        wins += count[1] * (below + count[0] / 2)
        below, positives = below + count[0], positives + count[1]
    return wins / (below * positives)


def log_loss(row: Pairs) -> float:
    if len(row) == 1:
        row = [row[0], (1 - row[0][0], 1 - row[0][1])]
    total = sum(chance for _, chance in row)
    if not (total and all(0 <= value <= 1 for pair in row for value in pair)):
        raise ValueError("log-loss needs answers and chances from 0 to 1")
    return -sum(truth * math.log(max(chance / total, 1e-15)) for truth, chance in row)


def rmse(pairs: Pairs) -> float:
    return math.sqrt(fmean((truth - answer) ** 2 for truth, answer in pairs))


BY_COLUMN: dict[str, Callable[[Pairs], float]] = {
    "auc": auc,
    "rmse": rmse,
    "mae": lambda pairs: fmean(abs(truth - answer) for truth, answer in pairs),
    "rmsle": lambda pairs: rmse([(math.log1p(a), math.log1p(b)) for a, b in pairs]),
}


def score(scoring: dict[str, Any], submission: Path) -> dict[str, Any]:
    metric, columns = scoring["metric"], (scoring["id"], scoring["labels"])
    truth = read(DATA / "private" / scoring["answers"], *columns)
    given = read(submission, *columns)
    if metric in ("accuracy", "f1"):
        pairs = [
            (tuple(map(meaning, truth[key])), tuple(map(meaning, given.get(key, ()))))
            for key in truth
        ]
        details = [
            {"question_id": key, "is_correct": a == b, "model_answer": given.get(key, [None])[0]}
            for key, (a, b) in zip(truth, pairs, strict=True)
        ]
        correct = sum(a == b for a, b in pairs)
        value = correct / len(truth) if metric == "accuracy" else f1(pairs)
        results = {metric: value, "correct": correct, "total": len(truth)}
        return results | ({"details": details} if scoring["details"] else {})
    if absent := truth.keys() - given.keys():
        raise ValueError(f"{len(absent)} of the {len(truth)} rows have no answer")
    rows = [
        list(zip(map(number, truth[key]), map(number, given[key]), strict=True)) for key in truth
    ]
    if metric == "log-loss":
        return {metric: fmean(map(log_loss, rows))}
    return {metric: fmean(map(BY_COLUMN[metric], zip(*rows, strict=True)))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gen-dir", type=Path, required=True)
    folder = parser.parse_args().gen_dir
    scoring = json.loads((DATA / "public" / "scoring.json").read_bytes())
    csv.field_size_limit(100_000_000)
    try:
        results = score(scoring, folder / "submission.csv")
    except (OSError, ValueError, OverflowError, csv.Error) as error:
        sys.exit(f"The submission cannot be scored: {error}")
    (folder / "results.json").write_text(json.dumps(results))
    print(f"{scoring['metric']}: {results[scoring['metric']]:.6g}")


if __name__ == "__main__":
    main()
