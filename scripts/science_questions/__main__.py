"""Generate the gpqa task's questions, which are not GPQA's: python scripts/science_questions"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from random import Random

import biology
import chemistry
import physics
from problem import Problem

from sia_tui.generations.scaffold.gpqa_import import GpqaQuestion, write_questions

FOLDER = Path(__file__).parents[2] / "tasks" / "gpqa"
DOMAINS = {"Physics": physics.ALL, "Chemistry": chemistry.ALL, "Biology": biology.ALL}
ROUNDS = 2


def draws(
    domain: str, template: Callable[[Random], Problem], rng: Random
) -> Iterator[tuple[int, GpqaQuestion]]:
    """Versions of a question, each with the number of options that are below its answer."""
    for _ in range(200):
        problem = template(rng)
        values = [problem.answer, *rng.sample(problem.mistakes, 3)]
        if any(math.isclose(a, b, rel_tol=0.03) for a, b in combinations(values, 2)):
            continue  # rounding could decide between them
        right, *wrong = (f"{float(f'{v:.3g}'):g} {problem.unit}".strip() for v in values)
        question = GpqaQuestion(problem.text, right, tuple(wrong), domain, problem.subdomain)
        yield sorted(values).index(problem.answer), question


def questions() -> list[GpqaQuestion]:
    """The domains alternate, so that the first few are a fair slice."""
    rng = Random(0)
    found: dict[str, GpqaQuestion] = {}
    ranks = Counter[int]()
    for templates in ROUNDS * list(zip(*DOMAINS.values(), strict=True)):
        for domain, template in zip(DOMAINS, templates, strict=True):
            fresh = (d for d in draws(domain, template, rng) if d[1].text not in found)
            # Mistakes fall on both sides of an answer, so guessing a middle value would pay.
            rank, question = min(fresh, key=lambda draw: ranks[draw[0]])
            ranks[rank] += 1
            found[question.text] = question
    return list(found.values())


if __name__ == "__main__":
    write_questions(FOLDER, questions())
