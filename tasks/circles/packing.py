"""Pack 26 circles into the unit square, with the largest sum of radii."""

import math

# A plain start: three rings around the middle of the square.
INNER_RADIUS = 0.1
MIDDLE_RADIUS = 0.25
OUTER_RADIUS = 0.4
MIDDLE_TURN = 0.1  # radians
OUTER_TURN = 0.1
MIDDLE_SQUARENESS = 0.1  # 0 is a circle, and 1 a square
OUTER_SQUARENESS = 0.1


def pack() -> list[tuple[float, float, float]]:
    """The x, y and radius of each circle."""
    centers = [
        *ring(2, INNER_RADIUS, 0, 0),
        *ring(8, MIDDLE_RADIUS, MIDDLE_TURN, MIDDLE_SQUARENESS),
        *ring(16, OUTER_RADIUS, OUTER_TURN, OUTER_SQUARENESS),
    ][:26]
    return [(x, y, radius) for (x, y), radius in zip(centers, radii(centers), strict=True)]


def ring(count: int, radius: float, turn: float, squareness: float) -> list[tuple[float, float]]:
    points = []
    for i in range(count):
        angle = turn + math.tau * i / count
        x, y = math.cos(angle), math.sin(angle)
        reach = radius / max(abs(x), abs(y)) ** squareness
        points.append((1 / 2 + reach * x, 1 / 2 + reach * y))
    return points


def radii(centers: list[tuple[float, float]]) -> list[float]:
    """Give each circle half the way to its nearest neighbor, then let each take what is left."""
    walls = [min(x, y, 1 - x, 1 - y) for x, y in centers]
    gaps = [
        {j: math.dist(center, other) for j, other in enumerate(centers) if j != i}
        for i, center in enumerate(centers)
    ]
    sizes = [min(wall, min(gap.values()) / 2) for wall, gap in zip(walls, gaps, strict=True)]
    for i, gap in enumerate(gaps):
        sizes[i] = min(walls[i], *(distance - sizes[j] for j, distance in gap.items()))
    return sizes
