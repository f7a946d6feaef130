"""95% intervals for the share of a task's items that are answered correctly."""

import math


def wilson(correct: float, total: int) -> tuple[float, float]:
    z, share = 1.959964, correct / total
    middle = share + z * z / (2 * total)
    half = z * math.sqrt(share * (1 - share) / total + z * z / (4 * total * total))
    low, high = ((middle + side) / (1 + z * z / total) for side in (-half, half))
    return (low if correct else 0.0), (high if correct < total else 1.0)


def newcombe(old: float, new: float, total: int) -> tuple[float, float]:
    """For the rise from one share to another."""
    before, after = wilson(old * total, total), wilson(new * total, total)
    return (
        new - old - math.hypot(new - after[0], before[1] - old),
        new - old + math.hypot(after[1] - new, old - before[0]),
    )
