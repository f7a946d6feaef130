"""The tasks of race.py, and its blind proposer. A program is 24 choices, each of four options."""

from collections.abc import Callable, Sequence
from itertools import product
from random import Random

CHOICES, OPTIONS = 24, 4
START = (0,) * CHOICES
NAMES = ("Smooth", "Rugged", "Deceptive", "Plateaus", "Overlapping cases", "Noisy")

Program = tuple[int, ...]
Shape = tuple[Callable[[Program], Sequence[float]], float]  # a program's cases; their best sum


class Landscape:
    """The seeds take the six kinds in turn. The start scores 0, and the optimum 100."""

    def __init__(self, seed: int) -> None:
        kind = seed % len(NAMES)
        shape = (_smooth, _rugged, _deceptive, _plateaus, _cases, _smooth)[kind]
        self._cases, top = shape(Random(f"landscape {seed}"))
        self._start = sum(self._cases(START))
        self._scale = 100 / (top - self._start)
        self._noise, self._steps = Random(f"noise {seed}"), Random(f"steps {seed}")
        self.sd = self._scale if NAMES[kind] == "Noisy" else 0  # so a step is 1 to 3 sd

    def truth(self, program: Program) -> float:
        return round((sum(self._cases(program)) - self._start) * self._scale, 6)

    def measure(self, program: Program) -> tuple[float, Sequence[float]]:
        """The score, and that of each case if there are several."""
        cases = self._cases(program)
        score = round(self.truth(program) + self._noise.gauss(0, self.sd), 6)
        return score, cases if len(cases) > 1 else ()

    def propose(self, program: Program) -> Program:
        """Change one to three choices, knowing no score."""
        new = list(program)
        for at in self._steps.sample(range(CHOICES), self._steps.randint(1, 3)):
            new[at] = (new[at] + self._steps.randrange(1, OPTIONS)) % OPTIONS
        return tuple(new)


def _levels(random: Random) -> list[int]:
    """What each option of a choice pays."""
    return [0, *random.sample(range(1, OPTIONS), OPTIONS - 1)]


def _smooth(random: Random) -> Shape:
    pays = [_levels(random) for _ in START]
    return lambda program: [sum(map(list.__getitem__, pays, program))], CHOICES * (OPTIONS - 1)


def _rugged(random: Random) -> Shape:
    """NK with K = 3: each four neighbours pay a random amount together."""
    windows = list(product(range(OPTIONS), repeat=4))
    pays = [{window: random.random() for window in windows} for _ in range(CHOICES - 3)]
    best = {window[1:]: 0.0 for window in windows}  # so far, by the last three choices
    for pay in pays:
        best = {
            end: max(best[(first, *end[:2])] + pay[(first, *end)] for first in range(OPTIONS))
            for end in best
        }

    def cases(program: Program) -> list[float]:
        return [sum(pay[program[at : at + 4]] for at, pay in enumerate(pays))]

    return cases, max(best.values())


def _deceptive(random: Random) -> Shape:
    """One option of the first choice doubles what the next six pay, but their old best pays 0."""
    key, plain = random.randrange(1, OPTIONS), [_levels(random) for _ in START[1:]]
    doubled = [[2 * ((level + 1) % OPTIONS) for level in levels] for levels in plain[:6]]

    def cases(program: Program) -> list[float]:
        pays = doubled + plain[6:] if program[0] == key else plain
        return [sum(map(list.__getitem__, pays, program[1:]))]

    return cases, (len(plain) + len(doubled)) * (OPTIONS - 1)


def _plateaus(random: Random) -> Shape:
    """A pair of choices pays only when both are right."""
    right = tuple(random.randrange(1, OPTIONS) for _ in START)
    pairs = [slice(at, at + 2) for at in range(0, CHOICES, 2)]
    return lambda program: [sum(program[pair] == right[pair] for pair in pairs)], len(pairs)


def _cases(random: Random) -> Shape:
    """Each of 12 cases wants an option of six choices. They share choices, and mostly agree."""
    usual = [random.randrange(1, OPTIONS) for _ in START]
    wants = [
        {
            at: usual[at] if random.random() < 0.7 else random.randrange(OPTIONS)
            for at in random.sample(range(CHOICES), 6)
        }
        for _ in range(12)
    ]

    def cases(program: Program) -> list[float]:
        return [sum(program[at] == option for at, option in case.items()) for case in wants]

    votes = ([case.get(at) for case in wants] for at in range(CHOICES))
    return cases, sum(max(map(each.count, range(OPTIONS))) for each in votes)
