"""Secondary objectives, through the real judge and archive, on seeded noise."""

import random
from statistics import fmean

import pytest

from sia_tui.config.schema import JudgeSettings
from sia_tui.config.values import Objective
from sia_tui.core.events import Decided, Measured
from sia_tui.core.experiment import Author, Direction, Experiment, Status
from sia_tui.core.score import Score
from sia_tui.search.judge import Judge
from sia_tui.search.sequential import THRIFTY
from sia_tui.store.archive import Archive

NOISES = {
    "normal": lambda chance: chance.gauss(0, 1),
    "spikes": lambda chance: chance.gauss(0, 1) + 30 * (chance.random() < 0.05),
    "two humps": lambda chance: chance.gauss(0, 0.1) + 20 * (chance.random() < 0.3),
    "rounded": lambda chance: round(chance.gauss(0.5, 0.4)),
    "flaky": lambda chance: -(chance.random() < 0.2),
    "none": lambda chance: 0,
}


class Session:
    """A version is its true score, time and size. The last two are minimised, in that order."""

    def __init__(self, seed, time_noise="none", score_noise="none"):
        self.archive, self.truth = Archive(), (100, 100, 100)
        secondary = [Objective(name=name, direction="minimize") for name in ("time", "size")]
        self._judge = Judge(Direction.MAXIMIZE, JudgeSettings(), self.archive, secondary)
        self._chance = random.Random(seed)
        self._noises = NOISES[score_noise], NOISES[time_noise]

    async def start(self):
        self._decide(await self._judge.estimate(self._sampler(0, self.truth)))
        return self

    async def change(self, score=0, time=0, size=0):
        truth = tuple(map(sum, zip(self.truth, (score, time, size), strict=True)))
        best = self.archive.best
        new, old = self._sampler(self.archive.next_n, truth), self._sampler(best.n, self.truth)
        self._decide(found := await self._judge.compare(new, best, old, THRIFTY))
        self.truth = truth if found.better else self.truth
        return found

    def _sampler(self, version, truth):
        async def sample():
            score, time = (truth[i] + noise(self._chance) for i, noise in enumerate(self._noises))
            found = Score(metric=score, others={"time": time, "size": truth[2]})
            n = self.archive.next_n
            self.archive.apply(
                Measured(n=n, version=str(version), snapshot="", machine="", score=found)
            )
            return found

        return sample

    def _decide(self, found):
        n = self.archive.next_n
        experiment = Experiment(
            n=n,
            parent=self.archive.best_n,
            author=Author.MODEL,
            hypothesis="",
            version=str(n),
            status=Status.KEPT if found.better else Status.DISCARDED,
            adopted=found.better,
            metric=found.score.metric,
            others=found.score.others,
            kept_for=found.score.kept_for,
            measurements=self.archive.effort[n].measurements,
        )
        self.archive.apply(Decided(experiment, found.memory))


async def keep_rate(sessions, edits, time_noise="none", score_noise="none", **change):
    keeps = []
    for seed in range(sessions):
        session = await Session(f"test {seed}", time_noise, score_noise).start()
        keeps += [(await session.change(**change)).better for _ in range(edits)]
    return fmean(keeps)


@pytest.mark.parametrize("noise", ["normal", "spikes", "two humps", "rounded", "flaky"])
async def test_a_noisy_secondary_hardly_ever_keeps_a_useless_edit(noise):
    assert await keep_rate(100, 15, noise) <= 0.003


async def test_a_clear_gain_in_a_noisy_secondary_is_kept():
    assert await keep_rate(100, 1, "normal", time=-6) >= 0.95


@pytest.mark.parametrize(
    ("change", "kept_for"),
    [
        ({"time": -1, "size": 50}, "time"),
        ({"size": -1}, "size"),
        ({"time": 1, "size": -50}, ""),
        ({"score": -1, "time": -90}, ""),
    ],
)
async def test_the_first_objective_that_differs_decides(change, kept_for):
    found = await (await Session(0).start()).change(**change)
    assert (found.better, found.score.kept_for) == (bool(kept_for), kept_for)


async def test_a_tie_is_held_unless_a_secondary_is_worse_and_costs_no_pair():
    session = await Session(0).start()
    assert [(await session.change(size=size)).hold for size in (0, 1)] == [0, None]
    assert [each.measurements for each in session.archive.history[1:]] == [1, 1]


async def test_a_steady_secondary_takes_one_pair():
    session = await Session(0).start()
    for _ in range(2):
        assert (await session.change(size=-1)).better
    assert session.archive.best.measurements == 3


async def test_on_a_noisy_metric_a_tie_is_mostly_kept_and_a_loss_is_not():
    assert await keep_rate(100, 1, score_noise="normal", time=-50) >= 0.6
    assert await keep_rate(100, 1, score_noise="normal", score=-2, time=-50) <= 0.05


@pytest.mark.parametrize(("index", "change"), [(0, {"score": -0.3}), (1, {"time": 0.3})])
async def test_small_losses_do_not_add_up(index, change):
    for seed in range(3):
        session = await Session(seed, "normal", "normal").start()
        for _ in range(60):
            await session.change(size=-1, **change)
        assert 0 < abs(session.truth[index] - 100) <= 4.5
