from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """`mistakes` holds what at least three common errors lead to."""

    subdomain: str
    text: str
    unit: str
    answer: float
    mistakes: list[float]
