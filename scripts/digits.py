"""Generate the digits task: python scripts/digits.py

Each digit is a few pen strokes, bent, turned and smudged at random, and drawn on a small grid.
"""

import csv
import math
import random
from itertools import pairwise
from pathlib import Path

DATA = Path(__file__).parent.parent / "tasks" / "digits" / "data"
SIDE, TRAIN, TEST = 10, 3000, 1000
# The points that the pen passes, as x and y from 0 to 4, with y pointing down.
STROKES = (
    "20 01 03 24 43 41 20",
    "11 20 24",
    "01 20 41 04 44",
    "00 40 22 43 24 04",
    "34 30 03 43",
    "40 00 02 32 43 34 04",
    "30 02 04 44 42 02",
    "00 40 14",
    "20 01 43 24 03 41 20",
    "42 02 00 40 42 14",
)


def draw(digit: int, chance: random.Random) -> str:
    turn, slant = chance.uniform(-0.45, 0.45), chance.uniform(-0.25, 0.25)
    width, height = chance.uniform(0.9, 1.5), chance.uniform(1.3, 1.8)
    centre = complex(chance.uniform(3.2, 5.8), chance.uniform(3.7, 5.3))
    points = []
    for point in STROKES[digit].split():
        x, y = (int(place) - 2 + chance.gauss(0, 0.25) for place in point)
        bent = complex((x + slant * y) * width, y * height)
        points.append(centre + bent * complex(math.cos(turn), math.sin(turn)))
    pixels = ""
    for place in range(SIDE * SIDE):
        pixel = complex(place % SIDE, place // SIDE)
        gap = min(distance(pixel, *line) for line in pairwise(points))
        pixels += str(
            min(9, max(0, round(9 * (1.1 - gap if gap < 1.1 else 0) + chance.gauss(0, 1.2))))
        )
    return pixels


def distance(pixel: complex, start: complex, end: complex) -> float:
    along = min(1, max(0, ((pixel - start) / (end - start)).real))
    return abs(pixel - start - along * (end - start))


def tables() -> dict[str, list[tuple[object, ...]]]:
    chance = random.Random("digits")
    train, test = ([n % 10 for n in range(size)] for size in (TRAIN, TEST))
    chance.shuffle(train)
    chance.shuffle(test)
    return {
        "public/train.csv": [("pixels", "digit"), *((draw(d, chance), d) for d in train)],
        "public/test.csv": [("id", "pixels"), *enumerate((draw(d, chance) for d in test), 1)],
        "private/answers.csv": [("id", "digit"), *enumerate(test, 1)],
    }


if __name__ == "__main__":
    for name, rows in tables().items():
        with (DATA / name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
