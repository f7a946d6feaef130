"""The generations' judge and strategy on seeded agents, with no processes."""

import asyncio
import random
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import chain, cycle
from pathlib import Path

import pytest

from sia_tui.config.schema import Config
from sia_tui.core.events import Decided, Measured
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.core.score import Score
from sia_tui.generations.judge import GenerationJudge
from sia_tui.generations.strategy import GenerationStrategy
from sia_tui.store.archive import Archive


def answers(chances, rng):
    """An agent that gets each item right with its chance."""
    cases = {str(n): float(rng.random() < chance) for n, chance in enumerate(chances)}
    correct = sum(cases.values())
    return Score(metric=correct / len(cases), cases=cases, others={"correct": correct})


def only_a_score(mean, sd, rng):
    return Score(metric=rng.gauss(mean, sd))


async def evolve(agents, seed=0, **settings):
    """Each agent is a function from a random generator to a score."""
    config, archive, rng = Config(root=Path("/"), **settings), Archive(), random.Random(seed)
    judge, strategy = GenerationJudge(config, archive), GenerationStrategy(config, archive, None)
    runs = Counter()

    async def run(n):
        score = replace(agents[n](rng), generation=n + 1, is_repeat=n in runs)
        runs[n] += 1
        archive.apply(Measured(n=n, version=str(n), snapshot="", machine="", score=score))
        return score

    for n in range(len(agents)):
        samplers = partial(run, n), strategy.rival(), partial(run, archive.best_n)
        outcome = strategy.outcome(await judge.compare(*samplers, None))
        experiment = Experiment(
            n=n,
            parent=archive.best_n,
            author=Author.MODEL,
            hypothesis="",
            version=str(n),
            generation=n + 1,
            status=outcome.status,
            adopted=outcome.adopted,
            metric=outcome.score.metric,
        )
        archive.apply(Decided(experiment, outcome.memory))
    return [experiment.status for experiment in archive.history[1:]], runs


@pytest.mark.parametrize(
    ("agent", "most_runs"),
    [
        (partial(answers, [0.5] * 50), 1.3),
        (partial(answers, [0.5] * 4), 1.3),
        (partial(answers, [1] * 20 + [0] * 20 + [0.5]), 1.5),
        (partial(only_a_score, 10, 1), 3),
    ],
    ids=["coins", "few coins", "one flaky item", "no items"],
)
def test_ten_generations_of_one_agent_keep_next_to_nothing_and_cost_little(agent, most_runs):
    found = [asyncio.run(evolve([agent] * 10, seed)) for seed in range(100)]
    assert sum(statuses.count(Status.KEPT) for statuses, _ in found) <= 2
    assert sum(runs.total() for _, runs in found) <= most_runs * 1000


@pytest.mark.parametrize(
    "agents",
    [
        [partial(answers, [0.5] * 100), partial(answers, [0.75] * 100)],
        [partial(only_a_score, 10, 1), partial(only_a_score, 15, 1)],
    ],
    ids=["items", "no items"],
)
def test_a_real_gain_under_noise_is_kept(agents):
    assert sum(asyncio.run(evolve(agents, seed))[0] == ["kept"] for seed in range(20)) >= 18


def solving(count):
    return partial(answers, [1] * count + [0] * (20 - count))


def test_a_clear_gain_and_a_loss_cost_no_further_run():
    statuses, runs = asyncio.run(evolve([solving(2), solving(12), solving(11), solving(12)]))
    assert (statuses, runs.total()) == (["kept", "discarded", "discarded"], 4)


@pytest.mark.parametrize("agent", [solving, lambda n: partial(only_a_score, n, 0)])
def test_a_steady_agent_is_kept_for_one_item_and_later_ones_are_repeated_once(agent):
    statuses, runs = asyncio.run(evolve([agent(1), agent(2), agent(3)]))
    assert (statuses, runs[2]) == (["kept", "kept"], 2)


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"judge": {"repeats": 1}}, "kept"),
        ({"keep": "always"}, "kept"),
        ({"judge": {"min_gain": 0.2}}, "discarded"),
        ({"direction": "minimize"}, "discarded"),
    ],
)
def test_settings_that_decide_by_themselves_cost_no_further_run(settings, status):
    statuses, runs = asyncio.run(evolve([solving(1), solving(2)], **settings))
    assert (statuses, runs.total()) == ([status], 2)


def test_luck_that_a_whole_run_shares_is_not_taken_for_items_once_a_repeat_has_shown_it():
    runs = chain([5, 7, 19], cycle([20, 2, 3, 19, 4]))

    def moody(rng):
        return solving(next(runs))(rng)

    statuses, _ = asyncio.run(evolve([moody] * 6))
    assert Status.KEPT not in statuses
