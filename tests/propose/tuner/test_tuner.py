import asyncio
import json
import math
import random
from dataclasses import replace

import pytest
import yaml

from sia_tui.core.errors import LimitReached
from sia_tui.core.events import Said, Voice
from sia_tui.core.experiment import Author, Direction, Experiment, Record, Status
from sia_tui.propose.alternating import AlternatingProposer
from sia_tui.propose.proposer import Brief
from sia_tui.propose.tuner.parameter import Parameter
from sia_tui.propose.tuner.tuner import Tuner

START = "A = 100\nB = 2.0\nC = -10\nseed = 42\n"


def bowl(v):
    return (v["A"] - 320) ** 2 / 100 + 30 * (v["B"] - 0.7) ** 2 + (v["C"] - v["B"] * 10) ** 2


class Session:
    """Keeps what is better by three times the noise. A metric of None is a crash."""

    def __init__(self, files, metric, direction=Direction.MINIMIZE, noise=0.0):
        self.metric, self.direction, self.noise = metric, direction, noise
        self.tuner = Tuner(direction, 0)
        self.versions, self.history, self.events, self.reads = [], [], [], 0
        self.current = None
        self.decide({"a.py": files} if isinstance(files, str) else files, Author.HUMAN, "")

    @property
    def files(self):
        return self.versions[self.current.n]

    @property
    def values(self):
        return self.parse(self.files)

    def parse(self, files):
        values = {}
        for path, text in files.items():
            if path.endswith(".py"):
                exec(text, {}, values)
            elif not path.endswith(".md"):
                values |= (json.loads if path.endswith(".json") else yaml.safe_load)(text)
        return values

    def files_of(self, version):
        self.reads += 1
        return self.versions[int(version)]

    def brief(self):
        return Brief(
            n=len(self.history),
            files=self.files,
            current=self.current,
            history=self.history,
            record=lambda n: Record(),
            files_of=self.files_of,
            emit=self.events.append,
            afford=lambda usage: None,
        )

    def decide(self, files, author, hypothesis, status=None, constants=()):
        n, parent = len(self.history), self.current
        metric = self.metric(self.parse(files)) if status in (None, Status.DISCARDED) else None
        if status is None and metric is None:
            status = Status.CRASHED
        elif status is None:
            keep = author is Author.HUMAN
            keep = keep or self.direction.gain(metric, parent.metric) > 3 * self.noise
            status = Status.KEPT if keep else Status.DISCARDED
        experiment = Experiment(
            n=n,
            parent=parent and parent.n,
            author=author,
            hypothesis=hypothesis,
            version=None if status is Status.BLOCKED else str(n),
            status=status,
            adopted=status is Status.KEPT,
            metric=metric,
            noise=self.noise,
            constants=constants,
        )
        self.versions.append(files)
        self.history.append(experiment)
        self.current = experiment if experiment.adopted else parent

    async def run(self, iterations, fate=lambda values: None):
        for _ in range(iterations):
            proposal = await self.tuner.propose(self.brief())
            files = {**self.files, **proposal.edits}
            status = fate(self.parse(files))
            self.decide(files, proposal.author, proposal.hypothesis, status, proposal.constants)
        return self

    def all_differ(self):
        return len({str(files) for files in self.versions}) == len(self.versions)


async def test_the_first_proposal_is_one_readable_change_with_its_reason():
    session = Session("KNIGHT = 100  # 1.50\nPAWN = 1_00\n", lambda v: 1)
    proposal = await session.tuner.propose(session.brief())
    assert (proposal.author, proposal.hypothesis) == (Author.TUNER, "KNIGHT 100 → 180")
    assert proposal.edits == {"a.py": "KNIGHT = 180  # 1.50\nPAWN = 1_00\n"}
    assert session.events == [Said(1, Voice.REPLY, proposal.reply)]
    assert "a.py:1" in proposal.reply
    assert "Nothing is known" in proposal.reply


@pytest.mark.parametrize(("direction", "sign"), [(Direction.MINIMIZE, 1), (Direction.MAXIMIZE, -1)])
async def test_it_finds_the_optimum_without_a_repeat_a_new_type_or_a_new_seed(direction, sign):
    session = await Session(START, lambda v: sign * bowl(v), direction).run(80)
    assert bowl(session.values) < 1
    assert session.all_differ()
    for values in map(session.parse, session.versions):
        assert [type(value) for value in values.values()] == [int, float, int, int]
        assert values["seed"] == 42


async def test_a_small_rate_moves_by_magnitudes_and_stays_a_float_in_yaml_and_json():
    files = {"a.yaml": "rate: 0.003\n", "b.json": '{"decay": 1e-7}'}
    session = Session(
        files, lambda v: (math.log10(v["rate"]) + 6) ** 2 + (math.log10(v["decay"]) + 4) ** 2
    )
    await session.run(40)
    assert session.values == pytest.approx({"rate": 1e-6, "decay": 1e-4}, rel=0.2)


async def test_a_new_tuner_goes_on_exactly_as_the_old_one_would():
    straight, resumed = await Session(START, bowl).run(30), Session(START, bowl)
    for _ in range(6):
        await resumed.run(5)
        resumed.tuner = Tuner(Direction.MINIMIZE, 0)
    assert resumed.versions == straight.versions


async def test_each_version_is_read_once():
    session = await Session(START, bowl).run(30)
    assert session.reads == 30


async def test_after_a_rollback_it_edits_the_restored_version_and_repeats_nothing():
    session = await Session(START, bowl).run(15)
    session.current = session.history[0]
    await session.run(1, lambda values: Status.REJECTED)
    assert session.history[-1].hypothesis.startswith(("A 100 →", "B 2.0 →", "C -10 →"))
    await session.run(40)
    assert session.all_differ()
    assert bowl(session.values) < 10


async def test_a_hand_edit_is_kept_and_its_new_constant_is_tuned():
    session = await Session(START, lambda v: bowl(v) + abs(v.get("D", 9) - 9)).run(10)
    session.decide({"a.py": f"# mine\nD = 5\n{session.files['a.py']}"}, Author.HUMAN, "edit")
    await session.run(60)
    assert session.files["a.py"].startswith("# mine\nD = 9\n")


async def test_what_it_has_learnt_survives_a_model_that_rewrites_the_file_every_turn():
    session = Session(START, lambda v: bowl(v) - v.get("bonus", 0))
    for turn in range(1, 50):
        await session.run(1)
        text = session.files["a.py"].partition("bonus")[0] + f"bonus = len('{'x' * turn}')\n"
        session.decide({"a.py": text}, Author.MODEL, "rewrite")
    assert session.current.author is Author.MODEL
    assert bowl(session.values) < bowl(session.parse({"a.py": START})) / 20


@pytest.mark.parametrize(
    "status", [Status.REJECTED, Status.CRASHED, Status.BLOCKED, Status.DISCARDED]
)
async def test_it_closes_in_on_a_limit_that_it_only_learns_from_refusals(status):
    session = Session(START, bowl)
    for _ in range(8):
        await session.run(10, lambda values: status if values["A"] > 250 else None)
        session.tuner = Tuner(Direction.MINIMIZE, 0)
    assert 220 <= session.values["A"] <= 250
    assert session.all_differ()


async def test_a_constant_that_is_best_beyond_its_bound_stops_crashing_the_other_moves():
    session = await Session(START, lambda v: None if v["A"] > 250 else bowl(v)).run(80)
    assert sum(each.status is Status.CRASHED for each in session.history) <= 12
    assert bowl(session.values) < 1.1 * bowl({"A": 250, "B": 0.7, "C": 7})


async def test_a_bound_that_depends_on_another_constant_is_lifted():
    session = Session(
        "A = 100\nB = 100\n",
        lambda v: None if v["A"] > v["B"] else (v["A"] - 900) ** 2 + (v["B"] - 1000) ** 2,
    )
    assert (await session.run(60)).values == pytest.approx({"A": 900, "B": 1000}, rel=0.05)


def test_chance_crashes_in_one_direction_hold_joint_moves_back_only_briefly():
    param = Parameter(integer=False, signed=False, logarithmic=False, unit=10, priority=1)
    param.learn_bounds(10, worked=True)
    for value in (18, 14, 16):
        param.learn_bounds(value, worked=False)
    assert param.bounded(10, 2) < 0.4
    for _ in range(8):
        param.learn_bounds(10, worked=True)
    assert param.bounded(10, 2) == 2


async def test_two_proposals_that_start_together_differ():
    session = Session(START, bowl)
    briefs = (replace(session.brief(), n=n) for n in (1, 2))
    one, other = await asyncio.gather(*map(session.tuner.propose, briefs))
    assert one.edits != other.edits


async def test_it_makes_progress_on_a_noisy_metric():
    rng = random.Random(0)
    session = await Session(START, lambda v: bowl(v) + rng.gauss(0, 5), noise=5).run(80)
    assert bowl(session.values) < 50


async def test_constants_that_change_nothing_get_few_turns():
    text = "".join(f"IDLE_{letter} = 5.0\n" for letter in "abcdef") + START
    session = await Session(text, bowl).run(80)
    assert bowl(session.values) < 10


async def test_a_constant_that_is_tuned_to_one_stays_a_constant():
    session = Session("def f(x):\n    return x * 4\n", lambda v: abs(v["f"](1) + 6))
    await session.run(15)
    assert session.values["f"](1) == -6


async def test_a_count_in_prose_stays_positive_until_nothing_is_left_to_try():
    session = Session({"a.md": "Give 3 examples."}, lambda v: 1)
    with pytest.raises(LimitReached, match="tried every value") as stop:
        await session.run(100)
    assert stop.value.reason == "exhausted"
    assert min(int(files["a.md"].split()[1]) for files in session.versions) == 1
    assert session.all_differ()


async def test_a_target_without_constants_is_named():
    with pytest.raises(LimitReached, match=r"no numeric constants in a\.py") as stop:
        await Session("seed = 1\n", lambda v: 1).run(1)
    assert stop.value.reason == "exhausted"


async def test_it_proposes_before_anything_is_measured():
    session = Session(START, bowl)
    brief = Brief(**{**vars(session.brief()), "current": None, "history": []})
    assert (await session.tuner.propose(brief)).hypothesis == "A 100 → 180"


async def test_catching_up_with_a_session_can_be_cancelled():
    session = await Session(START, bowl).run(20)
    session.reads = 0
    task = asyncio.create_task(Tuner(Direction.MINIMIZE, 0).propose(session.brief()))
    await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert session.reads < 20


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
async def test_wild_metrics_and_values_never_break_it(seed):
    rng = random.Random(seed)
    literals = ["0", "1", "-7", "0.0", "1e-300", "0.999", "-2.5", "999999999999", "3e11"]
    text = "".join(f"V{i} = {rng.choice(literals)}\n" for i in range(6))
    session = Session(text, lambda v: 0.0)
    session.metric = lambda v: rng.choice([None, 0.0, 1e300, -1e-300, -len(session.history)])
    await session.run(60)
    assert session.all_differ()
    assert all(map(math.isfinite, session.values.values()))


@pytest.mark.parametrize(("gain", "then"), [(0.5, "A 100 → 260"), (0, "A 100 → 25")])
async def test_a_near_miss_is_followed_further_and_a_tie_is_not(gain, then):
    session = await Session("A = 100\n", lambda v: 1).run(1)
    session.history[1] = replace(session.history[1], status=Status.HELD, gain=gain)
    assert (await session.tuner.propose(session.brief())).hypothesis == then


async def test_a_move_that_was_blocked_on_a_tie_is_learnt_for_the_right_constant():
    session = Session("A = 100\n", lambda v: 1)
    session.decide({"a.py": "B = 50\nA = 100\n"}, Author.MODEL, "Add B.", Status.DISCARDED)
    session.current = session.history[1] = replace(session.history[1], status=Status.HELD)
    for _ in range(3):
        await session.run(1, lambda values: Status.BLOCKED)
        session.history[-1] = replace(session.history[-1], parent=0, parents=(1,))
    moves = [each.hypothesis for each in session.history[2:]]
    assert moves == ["B 50 → 90", "A 100 → 180", "B 50 → 30"]


async def test_the_model_changes_the_approach_and_the_tuner_may_follow_it_up():
    class Model:
        name = "model"

        async def propose(self, brief):
            return None

    session = Session(START, bowl)
    both = AlternatingProposer(Model(), session.tuner, 1)
    crashed = replace(session.current, metric=None)
    assert not await both.propose(replace(session.brief(), step=1))
    assert not await both.propose(replace(session.brief(), step=2, current=crashed))
    assert await both.propose(replace(session.brief(), step=2))


def test_a_constant_that_changes_nothing_never_reaches_the_files(shop):
    shop.write("knob.txt", "idle = 50\nlevel = 10\n")
    shop.settings["llm"] = {"provider": "tuner"}
    shop.configure(judge={"repeats": 1})
    run = shop.run(iterations=3)
    assert run.statuses[:3] == ["baseline", "held", "kept"]
    assert shop.read().startswith("idle = 50\n")
