"""Read each test picture with the trained network."""

import argparse
import csv
from pathlib import Path

import numpy as np

parser = argparse.ArgumentParser()
for flag in ("--dataset_dir", "--working_dir", "--weights_dir"):
    parser.add_argument(flag, type=Path, required=True)
args = parser.parse_args()

with (args.dataset_dir / "test.csv").open() as file:
    rows = list(csv.DictReader(file))
x = np.array([list(map(int, row["pixels"])) for row in rows]) / 9

w = np.load(args.weights_dir / "model.npz")
digits = (np.maximum(0, x @ w["w1"] + w["b1"]) @ w["w2"] + w["b2"]).argmax(axis=1)

lines = [f"{row['id']},{digit}" for row, digit in zip(rows, digits, strict=True)]
(args.working_dir / "submission.csv").write_text("\n".join(["id,digit", *lines, ""]))
