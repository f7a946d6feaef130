"""Check the answers of find_primes, and print the time of one call in milliseconds."""

import sys
from collections.abc import Callable
from math import isqrt
from pathlib import Path
from time import perf_counter
from typing import Any

EDGES = (-1, 0, 1, 2, 3, 4, 9, 25, 49, 97, 100, 121, 961)
TIMED = range(2000, 2500)  # each at most once, so no answer is asked for twice
PRIMES = [n for n in range(2, TIMED.stop) if all(n % d for d in range(2, isqrt(n) + 1))]
CODE = compile(Path(__file__).with_name("primes.py").read_text(), "primes.py", "exec")


def load() -> Callable[[int], object]:
    module: dict[str, Any] = {"__name__": "primes"}
    exec(CODE, module)
    function: Callable[[int], object] = module["find_primes"]
    return function


def checked_seconds(n: int) -> float:
    # Loading is repeated and timed, so neither a cache nor a table built at import can win.
    start = perf_counter()
    answer = load()(n)
    seconds = perf_counter() - start
    right = [prime for prime in PRIMES if prime <= n]
    if type(answer) is not list or answer != right:
        sys.exit(f"find_primes({n}) must return {brief(right)}, but returned {brief(answer)}")
    return seconds


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:30]} ... {text[-25:]}"


for edge in EDGES:
    checked_seconds(edge)
times: list[float] = []
for size in TIMED:
    times.append(checked_seconds(size))
    if len(times) >= 5 and sum(times) > 0.3:
        break
# Other programs only ever add time, so the fastest call is the steadiest figure.
print(f"time_ms: {min(times) * 1000:.4f}")
