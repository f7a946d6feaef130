import asyncio
import json
import random
from statistics import fmean

import pytest

from sia_tui.config.schema import JudgeSettings
from sia_tui.core.experiment import Direction
from sia_tui.search.noise import student
from sia_tui.search.sequential import PROVED_STEADY, SPOT_CHECK, THOROUGH, THRIFTY, SequentialTest

UP, DOWN = Direction.MAXIMIZE, Direction.MINIMIZE
SEEDS = range(20)


def script(*values):
    """A sampler of exactly these values; exceptions among them are raised."""

    async def sample():
        value = sample.left.pop(0)
        if isinstance(value, BaseException):
            raise value
        return value

    sample.left = list(values)
    return sample


async def judge_at(*baseline, direction=UP, **settings):
    judge, sample = SequentialTest(direction, JudgeSettings(**settings)), script(*baseline)
    await judge.estimate(sample)
    assert not sample.left
    return judge


def timing(rng, value):
    return value * rng.gauss(1, 0.02)


def score(rng, value):
    return rng.gauss(value, 1)


class Session:
    """A judge over versions whose true values are known."""

    def __init__(self, seed, value, measure=timing, direction=DOWN, **settings):
        self.rng, self.value, self.measure = random.Random(seed), value, measure
        self.judge = SequentialTest(direction, JudgeSettings(**settings))
        self.load, self.measurements, self.effort = 1, 0, THOROUGH

    def sampler(self, value):
        async def sample():
            self.measurements += 1
            return self.measure(self.rng, value * self.load)

        return sample

    async def start(self):
        self.reference = await self.judge.estimate(self.sampler(self.value))
        return self

    async def offer(self, value):
        ruling = await self.judge.compare(
            self.sampler(value), self.sampler(self.value), self.reference, self.effort
        )
        if ruling.keep:
            self.value, self.reference = value, ruling.metric
        return ruling

    async def useless(self, count):
        return sum([(await self.offer(self.value)).keep for _ in range(count)])


async def sessions(*args, **kwargs):
    return [await Session(seed, *args, **kwargs).start() for seed in SEEDS]


async def kept(runs, value):
    return sum([(await run.offer(value)).keep for run in runs])


async def false_keeps(runs, count):
    return sum([await run.useless(count) for run in runs])


@pytest.mark.parametrize(
    ("direction", "old", "new", "keep", "reason"),
    [
        (UP, 10, 11, True, "+10.0%, better than 10"),
        (UP, 10, 9, False, "-10.0%, worse than 10"),
        (UP, 0.1, 0.1, False, "no change from 0.1"),
        (UP, -2, 0, True, "+100.0%, better than -2"),
        (UP, 0, -1, False, "-1, worse than 0"),
        (DOWN, 0, -1, True, "-1, better than 0"),
        (DOWN, 0, 0, False, "no change from 0"),
        (DOWN, -2, -1, False, "+50.0%, worse than -2"),
    ],
)
async def test_a_deterministic_metric_costs_one_measurement_and_five_for_the_first_keep(
    direction, old, new, keep, reason
):
    judge = await judge_at(old, old, old, direction=direction)
    candidate = script(*[new] * (5 if keep else 1))
    ruling = await judge.compare(candidate, script(), old, THOROUGH)
    assert (ruling.keep, ruling.metric, ruling.reason) == (keep, new, reason)
    assert ruling.hold == (0 if new == old else None)
    assert not candidate.left
    assert judge.noise(new) == judge.detectable(new) == 0


async def test_a_deterministic_metric_is_compared_with_the_version_rolled_back_to():
    judge = await judge_at(1, 1, 1)
    assert (await judge.compare(script(*[100] * 5), script(), 1, THOROUGH)).keep
    assert (await judge.compare(script(2, 2), script(), 1, THOROUGH)).keep


async def test_a_metric_that_has_proved_steady_is_only_spot_checked():
    run = await Session(0, 0, lambda rng, value: value, UP).start()
    costs = []
    for value in range(1, PROVED_STEADY + 2 * SPOT_CHECK):
        before = run.measurements
        assert (await run.offer(value)).keep
        costs.append(run.measurements - before)
    assert costs[:3] == [5, 2, 2]
    assert sum(costs[-SPOT_CHECK:]) == SPOT_CHECK + 1


@pytest.mark.parametrize("effort", [THOROUGH, THRIFTY])
async def test_a_small_gain_is_held_far_more_often_than_none(effort):
    held = {}
    for value in (100, 97):
        runs = await sessions(100)
        await false_keeps(runs, 10)
        rulings = []
        for run in runs * 5:
            run.effort = effort
            rulings.append(await run.offer(value))
            if rulings[-1].keep:
                run.value = 100
                await run.start()
        held[value] = sum(ruling.keep or bool(ruling.hold) for ruling in rulings)
    assert held[100] <= 25 and held[97] >= 50


async def test_a_metric_that_turns_noisy_is_noticed_before_a_keep():
    runs = await sessions(100, measure=lambda rng, value: value)
    for run in runs:
        run.measure = timing
    assert await false_keeps(runs, 20) <= 3
    assert all(run.judge.noise(100) > 0.5 for run in runs)


async def test_a_worse_candidate_gets_a_second_look_and_one_at_the_current_version():
    judge, current = await judge_at(99, 100, 101), script(100)
    judge.learn([100, 101, 99, 100])
    assert (
        await judge.compare(script(80, 80), current, 100, THOROUGH)
    ).reason == "-20.0%, worse than 100"
    assert not current.left


async def test_a_small_gain_is_held_although_the_machine_has_slowed_since_the_last_candidate():
    runs = await sessions(100)
    await false_keeps(runs, 10)
    for run in runs:
        run.load = 1.04
    rulings = [await run.offer(96.5) for run in runs]
    assert sum(bool(ruling.keep or ruling.hold) for ruling in rulings) >= 12


async def test_a_metric_that_stops_being_noisy_gets_cheap_again():
    run = await Session(0, 100).start()
    run.measure = lambda rng, value: value
    for _ in range(50):
        await run.offer(150)
    run.measurements = 0
    assert [(await run.offer(value)).keep for value in (150, 100, 99.9)] == [False, False, True]
    assert run.measurements <= 4


async def test_a_coarse_metric_whose_baseline_was_equal_by_chance_is_not_trusted_for_long():
    runs = await sessions(20, measure=lambda rng, value: value)
    for run in runs:
        run.measure = lambda rng, value: round(rng.gauss(value, 0.6))
    assert await false_keeps(runs, 50) <= 10  # of 1,000
    assert await kept(runs, 17) >= 19


@pytest.mark.parametrize("repeats", ["auto", 1, 3])
@pytest.mark.parametrize(
    ("min_gain", "new", "keep"),
    [(0.1, 0.29, False), (0.1, 0.3, True), ("10%", 0.21, False), ("10%", 0.22, True)],
)
async def test_a_gain_must_reach_min_gain(repeats, min_gain, new, keep):
    run = Session(0, 0.2, lambda rng, value: value, UP, repeats=repeats, min_gain=min_gain)
    ruling = await (await run.start()).offer(new)
    assert ruling.keep == keep
    assert ("under the min_gain" in ruling.reason) != keep


async def test_a_real_but_noisy_gain_must_reach_min_gain():
    runs = await sessions(100, min_gain="15%")
    assert await kept(runs, 90) == 0
    assert await kept(runs, 80) == len(runs)


async def test_one_repeat_is_keep_if_better():
    judge = await judge_at(10, repeats=1)
    assert (await judge.compare(script(10.001), script(), 10, THOROUGH)).keep
    assert judge.memory == ()


async def test_several_repeats_compare_means():
    judge = await judge_at(9, 9, 12, repeats=3)
    assert not (await judge.compare(script(11, 11, 8), script(), 10, THOROUGH)).keep
    ruling = await judge.compare(script(9, 9, 15), script(), 10, THOROUGH)
    assert (ruling.keep, ruling.metric) == (True, 11)
    assert judge.noise(11) > 0


async def test_a_spike_does_not_become_the_baseline():
    assert await SequentialTest(DOWN, JudgeSettings()).estimate(script(10, 90, 11)) == 11


@pytest.mark.parametrize(
    ("value", "measure", "direction"),
    [(100, timing, DOWN), (0, score, UP), (0, score, DOWN), (-50, score, UP)],
)
async def test_useless_changes_are_dropped_and_detectable_gains_kept(value, measure, direction):
    runs = await sessions(value, measure, direction)
    assert await false_keeps(runs, 100) <= 10  # of 2,000
    sign = direction.gain(1, 0)
    rulings = [await run.offer(value + sign * run.judge.detectable(value)) for run in runs]
    assert sum(ruling.keep or bool(ruling.hold) for ruling in rulings) >= 18


async def test_a_gain_is_found_when_the_machine_slows_and_none_invented_when_it_recovers():
    runs = await sessions(100)
    await false_keeps(runs, 20)
    for run in runs:
        run.load = 1.3
    assert await kept(runs, 90) == len(runs)
    await false_keeps(runs, 10)
    for run in runs:
        run.load = 1
    assert await false_keeps(runs, 3) == 0


async def test_a_steady_drift_is_not_a_gain():
    run = await Session(0, 100).start()
    run.measure = lambda rng, value: timing(rng, value) * 0.98**run.measurements
    assert await run.useless(30) == 0


@pytest.mark.parametrize("share", [0.02, 0.3])
async def test_the_noise_of_a_timing_shrinks_with_it(share):
    runs = await sessions(100, lambda rng, value: value * rng.lognormvariate(0, share))
    await false_keeps(runs, 20)
    fast = [run for run in runs if (await run.offer(1)).keep]
    assert len(fast) >= 16
    assert fmean(run.judge.noise(run.reference) for run in fast) == pytest.approx(share, rel=0.5)
    assert await kept(fast, 1 / (1 + 10 * share)) >= 0.7 * len(fast)


async def test_bursts_of_load_are_not_gains_and_do_not_hide_a_halved_time():
    runs = await sessions(100)
    for run in runs:

        def bursty(rng, value, run=run):
            if rng.random() < 0.3:
                run.load = rng.choice([1, 1, 1.5, 2])
            return timing(rng, value)

        run.measure = bursty
    assert await false_keeps(runs, 50) <= 5  # of 1,000
    assert await kept(runs, 50) >= 18


async def test_the_noise_of_a_score_does_not_shrink_near_zero():
    runs = await sessions(100, score)
    assert await kept(runs, 0.1) == len(runs)
    assert await false_keeps(runs, 30) <= 4  # of 600
    assert fmean(run.judge.noise(run.reference) for run in runs) == pytest.approx(1, rel=0.2)


async def test_what_is_known_of_the_noise_lasts_while_a_score_climbs():
    runs = await sessions(10, score, direction=UP)
    await false_keeps(runs, 20)
    for value in (30, 60, 120):
        before = sum(run.measurements for run in runs)
        for run in runs:
            run.effort = THRIFTY
            assert (await run.offer(value)).keep
        assert sum(run.measurements for run in runs) - before < 8 * len(runs)
    assert fmean(run.judge.noise(run.reference) for run in runs) == pytest.approx(1, rel=0.5)


async def test_a_rollback_to_a_far_slower_version_brings_its_noise_back():
    runs = await sessions(100)
    await kept(runs, 1)
    for run in runs:
        run.value = run.reference = 100
    assert await false_keeps(runs, 10) <= 2
    assert await kept(runs, 85) == len(runs)


async def test_the_screening_measurement_is_not_part_of_a_keep():
    judge = await judge_at(99, 100, 101)
    ruling = await judge.compare(script(500, *[110] * 10), script(*[100] * 10), 100, THOROUGH)
    assert (ruling.keep, ruling.metric) == (True, 110)
    assert ruling.reason.startswith("+10.0%, confirmed in ")


async def test_one_wild_measurement_neither_wins_nor_loses():
    judge = await judge_at(99, 100, 101)
    lucky = script(103, 900, *[100] * 9)
    assert not (await judge.compare(lucky, script(*[100, 101] * 5), 100, THOROUGH)).keep
    unlucky = script(110, 5, *[110, 111] * 5)
    assert (await judge.compare(unlucky, script(*[100, 101] * 5), 100, THOROUGH)).keep


async def test_a_discard_within_the_noise_says_so():
    judge = await judge_at(100, 102, 100)
    judge.learn([100, 102, 100, 102, 100])
    ruling = await judge.compare(script(99.5), script(), 100, THRIFTY)
    assert ruling.reason == "-0.5%, within noise of 1.4%"


async def test_a_judge_rebuilt_from_its_memory_rules_the_same():
    steady, resumed = await Session(1, 100).start(), await Session(1, 100).start()
    for value in [100, 101, 90, 90, 120, 90, 1, 1, 0.9] * 3 + [0.9] * 60:
        memory = json.loads(json.dumps(resumed.judge.memory))
        resumed.judge = SequentialTest(DOWN, JudgeSettings(), memory)
        assert await resumed.offer(value) == await steady.offer(value)
        assert len(memory) <= 48


async def test_with_nothing_learnt_the_current_version_is_measured_first():
    judge, current = SequentialTest(UP, JudgeSettings()), script(5, 5, 5)
    assert (judge.memory, judge.noise(5)) == ((), 0)
    assert not (await judge.compare(script(4), current, 5, THOROUGH)).keep
    assert not current.left


@pytest.mark.parametrize("error", [RuntimeError, asyncio.CancelledError])
@pytest.mark.parametrize("after", range(4))
async def test_a_failed_measurement_passes_through_and_does_no_harm(error, after):
    run = await Session(0, 100).start()
    with pytest.raises(error):
        await run.judge.compare(
            script(*[50] * after, error()), run.sampler(100), run.reference, THOROUGH
        )
    assert [(await run.offer(value)).keep for value in (100, 80)] == [False, True]


@pytest.mark.parametrize(("direction", "gain"), [(DOWN, 10), (UP, -10)])
async def test_the_final_interval_covers_the_true_gain_19_times_in_20(direction, gain):
    run = Session(0, 100, direction=direction)
    intervals = [await run.judge.verify(run.sampler(100), run.sampler(90)) for _ in range(400)]
    assert 0.92 <= fmean(each.low < gain < each.high for each in intervals) <= 0.98
    assert fmean(each.start for each in intervals) == pytest.approx(100, abs=0.2)
    assert fmean(each.best for each in intervals) == pytest.approx(90, abs=0.2)
    assert run.measurements == sum(2 * each.pairs for each in intervals)


@pytest.mark.parametrize(
    ("p", "freedom", "table"), [(0.975, 5, 2.571), (0.995, 5, 4.032), (0.995, 30, 2.750)]
)
def test_student_matches_the_tables(p, freedom, table):
    assert student(p, freedom) == pytest.approx(table, rel=0.01)
