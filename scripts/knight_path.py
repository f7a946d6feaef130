"""The fewest knight moves from a start through every target, in any order and not returning."""

from collections import deque
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components

Square = tuple[int, int]
JUMPS = [(1, 2), (2, 1), (-1, 2), (-2, 1), (1, -2), (2, -1), (-1, -2), (-2, -1)]


def distances(start: Square, size: int) -> dict[Square, int]:
    """By search, because the closed formula is wrong near the corners."""
    found, queue = {start: 0}, deque([start])
    while queue:
        x, y = queue.popleft()
        for square in ((x + dx, y + dy) for dx, dy in JUMPS):
            if square not in found and 0 <= square[0] < size and 0 <= square[1] < size:
                found[square] = found[x, y] + 1
                queue.append(square)
    return found


def fewest_moves(start: Square, targets: Sequence[Square], size: int) -> int:
    """Exact: an integer program over the edges, with a cut for each subtour that turns up."""
    squares = [start, *targets]
    tables = [distances(square, size) for square in squares]
    # A last stop that every target reaches for free lets the path end anywhere.
    end = len(squares)
    nodes = np.arange(end + 1)
    edges = np.array(list(combinations(range(end + 1), 2)))
    costs = [0 if b == end else tables[a][squares[b]] for a, b in edges]
    degrees = [1, *[2] * len(targets), 1]
    rules = [
        LinearConstraint((edges == nodes[:, None, None]).any(axis=2), degrees, degrees),
    ]
    while True:
        best = milp(
            costs,
            constraints=rules,
            integrality=1,
            bounds=Bounds(0, 1),
            options={"mip_rel_gap": 0},
        )
        joined = np.zeros((end + 1, end + 1))
        joined[tuple(edges[best.x > 0.5].T)] = 1
        parts, labels = connected_components(joined, directed=False)
        if parts == 1:
            return round(float(best.fun))
        for part in range(parts):
            inside = labels[edges] == part
            rules.append(LinearConstraint(inside[:, 0] != inside[:, 1], lb=1))
