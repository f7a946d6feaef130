"""Check the circles of packing.py, and print the sum of their radii.

The candidate runs in a process of its own and hands over nothing but numbers, so it can neither
print the metric nor change these checks.
"""

import json
import math
import subprocess
import sys
from itertools import combinations
from pathlib import Path

COUNT = 26
ROUNDING = 1e-12  # lets circles touch; far too little to show in the metric
CHILD = """
import json, os
answer = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
from packing import pack
json.dump([[float(value) for value in circle] for circle in pack()], answer)
answer.close()
"""


def run_candidate() -> object:
    done = subprocess.run(
        [sys.executable, "-B", "-c", CHILD], cwd=Path(__file__).parent, capture_output=True
    )
    if done.returncode:  # only now, when nothing can be kept, is its own output shown
        sys.exit(done.stderr.decode(errors="replace")[-2000:] or "packing.py failed")
    try:
        return json.loads(done.stdout)
    except ValueError:
        sys.exit("invalid: pack() gave no circles")


def verified_sum(circles: object) -> float:
    if not isinstance(circles, list) or len(circles) != COUNT:
        sys.exit(f"invalid: pack() must return exactly {COUNT} circles")
    for i, circle in enumerate(circles):
        numbers = circle if isinstance(circle, list) else []
        if len(numbers) != 3 or not all(type(v) is float and math.isfinite(v) for v in numbers):
            sys.exit(f"invalid: circle {i} is not three finite numbers")
        x, y, radius = numbers
        if radius < 0:
            sys.exit(f"invalid: circle {i} has a negative radius")
        if radius > min(x, y, 1 - x, 1 - y) + ROUNDING:
            sys.exit(f"invalid: circle {i} leaves the square")
    for (i, a), (j, b) in combinations(enumerate(circles), 2):
        if (depth := a[2] + b[2] - math.dist(a[:2], b[:2])) > ROUNDING:
            sys.exit(f"invalid: circles {i} and {j} overlap by {depth:.3g}")
    return math.fsum(radius for _, _, radius in circles)


print(f"sum_radii: {verified_sum(run_candidate()):.8f}")
