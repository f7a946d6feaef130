"""Train a network with one hidden layer, going on from the weights so far."""

import argparse
import csv
from pathlib import Path

import numpy as np

HIDDEN = 64
EPOCHS = 2
RATE = 0.1
BATCH = 32
SEED = 0

parser = argparse.ArgumentParser()
for flag in ("--dataset_dir", "--weights_in", "--weights_out"):
    parser.add_argument(flag, type=Path, required=True)
args = parser.parse_args()

with (args.dataset_dir / "train.csv").open() as file:
    rows = list(csv.DictReader(file))
x = np.array([list(map(int, row["pixels"])) for row in rows]) / 9
y = np.array([int(row["digit"]) for row in rows])
x, y, x_check, y_check = x[300:], y[300:], x[:300], y[:300]

rng = np.random.default_rng(SEED)
if (args.weights_in / "model.npz").exists():
    w = dict(np.load(args.weights_in / "model.npz"))
else:
    w = {"w1": rng.normal(0, 0.15, (100, HIDDEN)), "b1": np.zeros(HIDDEN)}
    w |= {"w2": rng.normal(0, 0.15, (HIDDEN, 10)), "b2": np.zeros(10)}


def forward(pixels):
    hidden = np.maximum(0, pixels @ w["w1"] + w["b1"])
    scores = hidden @ w["w2"] + w["b2"]
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return hidden, odds / odds.sum(axis=1, keepdims=True)


for _ in range(EPOCHS):
    for batch in np.array_split(rng.permutation(len(x)), len(x) // BATCH):
        hidden, chances = forward(x[batch])
        error = (chances - np.eye(10)[y[batch]]) / len(batch)
        back = (error @ w["w2"].T) * (hidden > 0)
        w["w2"] -= RATE * hidden.T @ error
        w["b2"] -= RATE * error.sum(axis=0)
        w["w1"] -= RATE * x[batch].T @ back
        w["b1"] -= RATE * back.sum(axis=0)

for name, pixels, digits in (("training", x, y), ("validation", x_check, y_check)):
    chances = forward(pixels)[1]
    loss = -np.log(chances[np.arange(len(digits)), digits] + 1e-12).mean()
    print(f"{name}: loss {loss:.3f}, accuracy {(chances.argmax(axis=1) == digits).mean():.3f}")
np.savez(args.weights_out / "model.npz", **w)
