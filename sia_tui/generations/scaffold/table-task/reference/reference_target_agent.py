"""A linear model (ridge regression) on the numbers, and on the commonest words of other columns."""

import argparse
import csv
import json
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

MOST_ROWS, MOST_FEATURES, MOST_CLASSES, PENALTY = 20_000, 1000, 1000, 1.0

parser = argparse.ArgumentParser()
for flag in ("--dataset_dir", "--working_dir"):
    parser.add_argument(flag, type=Path, required=True)
args = parser.parse_known_args()[0]
scoring = json.loads((args.dataset_dir / "scoring.json").read_bytes())
[label] = scoring["labels"]
csv.field_size_limit(100_000_000)


def read(name: str, most: int | None = None) -> dict[str, tuple[str, ...]]:
    with (args.dataset_dir / name).open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        return dict(zip(next(rows), zip(*islice(rows, most), strict=True), strict=True))


train, test = read("train.csv", MOST_ROWS), read("test.csv")
labels = train.pop(label)
numbers = []
words: list[set[tuple[str, str]]] = [set() for _ in labels + test["id"]]
for name in list(train)[:MOST_FEATURES]:
    cells = train[name] + test[name]
    try:
        values = np.array([float(cell or "nan") for cell in cells])
        known = np.isfinite(values)
        if known.any():
            values = (values - values[known].mean()) / (values[known].std() or 1)
        numbers.append(np.where(known, values, 0))
    except ValueError:
        for row, cell in zip(words, cells, strict=True):
            row.update((name, word) for word in re.findall(r"\w+|\S", cell.lower()))

counts = Counter(word for row in words[: len(labels)] for word in sorted(row))
place = {word: at for at, (word, _) in enumerate(counts.most_common(MOST_FEATURES))}
present = np.zeros((len(words), len(place)), bool)
for line, row in zip(present, words, strict=True):
    line[[place[word] for word in row if word in place]] = True
x = np.column_stack([*numbers, present, np.ones(len(words))])

classify = scoring["metric"] in ("accuracy", "f1")
classes = np.array([name for name, _ in Counter(labels).most_common(MOST_CLASSES)])
y = np.array(np.array(labels)[:, None] == classes if classify else labels, float)
x_train, x_test, mean = x[: len(labels)], x[len(labels) :], y.mean(axis=0)
weights = np.linalg.solve(
    x_train.T @ x_train + PENALTY * np.eye(x.shape[1]), x_train.T @ (y - mean)
)
scores = x_test @ weights + mean
answers = classes[scores.argmax(axis=1)] if classify else scores

with (args.working_dir / "submission.csv").open("w", encoding="utf-8", newline="") as file:
    csv.writer(file).writerows([("id", label), *zip(test["id"], answers, strict=True)])
