"""A linear model (ridge regression) on the numbers, and on the commonest words of other columns."""

import argparse
import csv
import json
import re
from collections import Counter
from pathlib import Path

import numpy as np

MOST_ROWS, MOST_FEATURES, PENALTY = 20_000, 1000, 1.0

parser = argparse.ArgumentParser()
for flag in ("--dataset_dir", "--working_dir"):
    parser.add_argument(flag, type=Path, required=True)
args = parser.parse_known_args()[0]
scoring = json.loads((args.dataset_dir / "scoring.json").read_bytes())
[label] = scoring["labels"]
csv.field_size_limit(100_000_000)


def read(name: str) -> list[dict[str, str]]:
    with (args.dataset_dir / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


train, test = read("train.csv")[:MOST_ROWS], read("test.csv")
rows: list[dict[tuple[str, str], float]] = [{} for _ in train + test]
for name in sorted(train[0].keys() - {label}):
    cells = [row[name] for row in train + test]
    try:
        values = np.array([float(cell or "nan") for cell in cells])
        known = np.isfinite(values)
        if known.any():
            values = (values - values[known].mean()) / (values[known].std() or 1)
        for row, value in zip(rows, np.where(known, values, 0), strict=True):
            row[name, ""] = value
    except ValueError:
        for row, cell in zip(rows, cells, strict=True):
            row.update({(name, word): 1.0 for word in re.findall(r"\w+|\S", cell.lower())})

common = Counter(key for row in rows[: len(train)] for key in row).most_common(MOST_FEATURES)
place = {key: at for at, (key, _) in enumerate(common)}
x = np.zeros((len(rows), len(place) + 1))
x[:, -1] = 1
for line, row in zip(x, rows, strict=True):
    for key in row.keys() & place.keys():
        line[place[key]] = row[key]

labels = np.array([row[label] for row in train])
classify = scoring["metric"] in ("accuracy", "f1")
classes = np.unique(labels)
y = (labels[:, None] == classes).astype(float) if classify else labels.astype(float)
x_train, x_test, mean = x[: len(train)], x[len(train) :], y.mean(axis=0)
weights = np.linalg.solve(
    x_train.T @ x_train + PENALTY * np.eye(x.shape[1]), x_train.T @ (y - mean)
)
scores = x_test @ weights + mean
answers = classes[scores.argmax(axis=1)] if classify else scores

with (args.working_dir / "submission.csv").open("w", encoding="utf-8", newline="") as file:
    ids = [row["id"] for row in test]
    csv.writer(file).writerows([("id", label), *zip(ids, answers, strict=True)])
