"""Iterations that overlap. The order of events is forced by gates, never by sleeps."""

import asyncio
import random
import re
from contextlib import asynccontextmanager
from threading import Event
from unittest.mock import Mock

import pytest

from sia_tui.config.load import load_config
from sia_tui.core.commands import Abandon, Answer, Choice, SetPaused, SetReview, Stop, Undo
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Asked, Calibrated, Decided, Phase, Postponed, Proposed, Working
from sia_tui.core.experiment import Review
from sia_tui.engine.pace import proposes_ahead
from sia_tui.engine.steering import Steering
from sia_tui.sandbox import Enforcement
from sia_tui.sandbox.reader import Reading
from sia_tui.store.archive import Archive
from sia_tui.workspace.interface import RunResult, WorkerLost, Workspace, WorkspacePool
from tests.scripted import Failure, Reply, Stall
from tests.workshop import block

LINES = "a = 1\n.\n.\n.\nb = 1\n.\n.\n.\nc = 1\n"
# A version with a 5 in it is measured only once the file `go` exists.
HELD_SUM = """
if grep -q 5 knob.txt; then until [ -e {go} ]; do sleep 0.02; done; fi
awk '{{ sum += $3 }} END {{ print "score:", sum }}' knob.txt
"""


def put(name, value):
    return block(f"{name} = 1", f"{name} = {value}", hypothesis=f"Set {name} to {value}.")


def is_working(event, phase, n):
    return isinstance(event, Working) and (event.phase, event.n) == (phase, n)


def outcomes(run):
    return {e.n: (str(e.status), e.parent, e.metric) for e in run.experiments if e.n}


@pytest.fixture
def ahead(shop):
    shop.write("knob.txt", LINES)
    shop.write("measure.sh", HELD_SUM.format(go=shop.outside() / "go"))
    shop.configure(propose_ahead=True)
    return shop


def go(shop):
    shop.write("../outside/go", "")


def go_when(shop, condition):
    def react(event, session):
        if condition(event, session):
            go(shop)

    return react


def proposed(n):
    return lambda event, session: isinstance(event, Proposed) and event.candidate.n == n


def test_a_proposal_made_ahead_knows_what_is_measured_and_is_merged_onto_it(ahead):
    run = ahead.run(put("a", 5), put("c", 3), react=go_when(ahead, proposed(2)))
    assert "#1: Set a to 5." in ahead.server.prompts[1]
    assert "a = 5" not in ahead.server.prompts[1]
    assert outcomes(run) == {1: ("kept", 0, 7), 2: ("kept", 1, 9)}
    assert ahead.read() == LINES.replace("a = 1", "a = 5").replace("c = 1", "c = 3")
    assert "a = " not in "".join(re.findall(r"(?m)^[-+].*", ahead.sia("show", 2, "--diff").out))


def test_one_that_collides_is_measured_and_a_twin_is_not(ahead):
    replies = put("a", 5), put("a", 5), put("a", 9)
    run = ahead.run(*replies, react=go_when(ahead, proposed(3)))
    assert outcomes(run) == {1: ("kept", 0, 7), 2: ("invalid", 0, None), 3: ("kept", 1, 11)}
    reasons = {e.n: e.reason for e in run.experiments}
    assert "the same version as #1" in reasons[2]
    assert len(ahead.server.requests) == 3


def test_a_failure_ahead_lets_the_measurement_finish(ahead):
    react = go_when(ahead, lambda event, session: event == Postponed(2))
    with pytest.raises(SiaError):
        ahead.run(put("a", 5), Failure(401), iterations=5, react=react)
    assert "The run ends when what is under way has been measured" in ahead.last.notices
    assert outcomes(ahead.last) == {1: ("kept", 0, 7)}
    assert len(ahead.server.requests) == 2


@pytest.mark.parametrize("moment", ["proposing", "waiting"])
def test_abandoning_one_leaves_the_other_alone(ahead, workspace, moment):
    def react(event, session):
        if moment == "proposing" and is_working(event, Phase.PROPOSING, 2):
            session.send(Abandon(2))
        if moment == "waiting" and proposed(2)(event, session):
            session.send(Abandon(2))
        if isinstance(event, Decided) and event.experiment.n == 2:
            go(ahead)

    run = ahead.run(put("a", 5), Stall() if moment == "proposing" else put("c", 3), react=react)
    assert outcomes(run) == {1: ("kept", 0, 7), 2: ("void", 0, None)}


@pytest.mark.parametrize("how", ["pause", "review", "save"])
def test_a_proposal_made_ahead_does_not_run_past_a_person(ahead, how):
    def react(event, session):
        if proposed(2)(event, session):
            if how == "save":
                ahead.configure(limits={"max_iterations": 1})
            else:
                session.send(SetPaused(True) if how == "pause" else SetReview(Review.EACH))
            go(ahead)
        if is_working(event, Phase.PAUSED, None):
            session.send(Stop())

    ahead.configure(review="none")
    run = ahead.run(put("a", -5), put("c", 3), react=react, answers=[Choice.REJECT])
    assert outcomes(run).pop(1) == ("discarded", 0, -3)
    assert not any(is_working(event, Phase.MEASURING, 2) for event in run.events)
    assert [q.text for q in run.questions] == ["Apply #2 and measure it?"] * (how == "review")


def test_a_stop_keeps_the_proposal_made_ahead_for_the_resume(ahead):
    def react(event, session):
        if proposed(2)(event, session):
            session.send(Stop())

    assert outcomes(ahead.run(put("a", 5), put("c", 3), react=react)) == {}
    assert ahead.read() == LINES
    assert "left for a resume: #1, #2." in ahead.last.notices
    go(ahead)
    assert outcomes(ahead.resume(iterations=2)) == {1: ("kept", 0, 7), 2: ("kept", 1, 9)}
    assert len(ahead.server.requests) == 2


@pytest.mark.parametrize(
    ("settings", "seconds", "review", "expected"),
    [
        ({}, 1.5, Review.NONE, True),
        ({}, 0.5, Review.NONE, False),
        ({}, 1.5, Review.KEEPS, False),
        ({"propose_ahead": False}, 9, Review.NONE, False),
        ({"llm": {"provider": "ollama"}}, 9, Review.NONE, False),
        ({"llm": {"provider": "ollama"}, "workers": "ray"}, 9, Review.NONE, True),
        ({"target_agent_profile": "llm", "limits": {"max_cost": 1}}, 9, Review.NONE, False),
        ({"llm": {"provider": "tuner"}}, 9, Review.NONE, False),
        ({"llm": {"agent_impl": "tools"}}, 9, Review.NONE, False),
    ],
)
def test_when_it_proposes_ahead(shop, settings, seconds, review, expected):
    config = load_config(shop.root, settings)
    slowest = {config.evaluate: seconds}
    state = Archive([Calibrated(evaluator="", exit_code=0, seconds=slowest)])
    state.review = review
    assert proposes_ahead(config, config.llm, state) is expected


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"workers": 0}, "from 1 to 256"),
        ({"workers": "http://x"}, "ray://HOST:PORT"),
    ],
)
def test_what_cannot_overlap_is_refused(shop, settings, words):
    shop.configure(**settings)
    with pytest.raises(ConfigError, match=words):
        shop.run()


class Farm(Workspace, WorkspacePool):
    """A pool whose workers add up the numbers of a version, and do first what `before` says."""

    size = 2
    busy = 0  # workers that no experiment gets
    name = "worker"

    def __init__(self):
        self.measured = []
        self.tampering = None  # a version with this number writes a protected file
        self.before = self._nothing

    async def _nothing(self, *_):
        pass

    require_gateway = renew = close = _nothing

    async def start(self, emit):
        self._free = asyncio.Semaphore(self.size - self.busy)
        return Enforcement("none", "")

    @asynccontextmanager
    async def lease(self, n=None):
        async with self._free:
            yield self

    async def has_saved(self, name):
        return True

    async def run(self, request, on_output):
        text = request.version.files["knob.txt"].data.decode()
        values = tuple(map(int, re.findall(r"-?\d+", text)))
        value = sum(values) + (await self.before(values) or 0)
        self.measured.append(values)
        interference = "it wrote to measure.sh" if self.tampering in values else ""
        reading = Reading(value=value, matches=1, seen=(value,))
        return RunResult(0, 0.01, f"score: {value}", reading, interference=interference)


@pytest.fixture
def farm(shop, monkeypatch):
    shop.write("knob.txt", LINES)
    shop.configure(workers=2, sandbox={"backend": "none"})
    farm = Farm()
    monkeypatch.setattr("sia_tui.session.parts.CopyPool", lambda *_: farm)
    return farm


def by_rank(*replies):
    """Requests that overlap come in any order, so each is answered by the rank that it asks for."""

    def reply(body):
        rank = re.search(r"take number (\d+)", str(body))
        return replies[int(rank[1]) - 1 if rank else 0]

    return [reply] * len(replies)


def race(shop, farm, first, second, **more):
    """Both are measured against the baseline, and the first is decided first."""
    started, kept = Event(), Event()

    async def before(values):
        if 5 in values:
            while not started.is_set():
                await asyncio.sleep(0.005)
        elif values != (1, 1, 1):
            started.set()
            while not kept.is_set():
                await asyncio.sleep(0.005)

    def react(event, session):
        if isinstance(event, Decided) and event.experiment.n == 1:
            kept.set()

    farm.before = before
    return shop.run(*by_rank(first, second), react=react, **more)


def test_a_winner_against_an_old_version_is_measured_again_on_the_current_one(shop, farm):
    run = race(shop, farm, put("a", 5), put("c", 3))
    assert outcomes(run) == {1: ("kept", 0, 7), 2: ("kept", 1, 9)}
    assert {(1, 1, 3), (5, 1, 3)} <= set(farm.measured)
    assert run.summary.measurements == len(farm.measured)
    assert "a = 5" in shop.read() and "c = 3" in shop.read()


@pytest.mark.parametrize(
    ("value", "outcome", "left"),
    [(9, ("kept", 1, 11), 9), (3, ("discarded", 1, 5), 5), (0, ("discarded", 0, 2), 5)],
)
def test_a_winner_that_collides_must_beat_what_was_kept(shop, farm, value, outcome, left):
    assert outcomes(race(shop, farm, put("a", 5), put("a", value)))[2] == outcome
    assert shop.read().startswith(f"a = {left}\n")


def test_a_winner_under_review_frees_its_worker_and_the_next_stays_a_winner(shop, farm):
    asked = Event()

    def reply(body):
        if "take number 2" not in str(body):
            return put("a", 5)
        asked.wait(60)
        return put("a", 9)

    def react(event, session):
        if isinstance(event, Asked):
            asked.set()
        questions = shop.last.questions
        if isinstance(event, Postponed) and len(questions) == 1 and event.n != questions[0].n:
            session.send(Answer(questions[0], Choice.APPROVE))
        return isinstance(event, Asked) and len(questions) == 1

    farm.busy = 1
    shop.configure(review="keeps", propose_ahead=True)
    run = shop.run(reply, reply, react=react, answers=[Choice.APPROVE])
    assert outcomes(run) == {1: ("kept", 0, 7), 2: ("kept", 1, 11)}


def test_a_person_approves_what_is_kept_and_not_what_it_was_before_a_merge(shop, farm):
    shop.configure(review="keeps")
    run = race(shop, farm, put("a", 5), put("c", 3), answers=[Choice.APPROVE, Choice.REJECT])
    assert [question.text[:12] for question in run.questions] == ["Keep #1? 7, ", "Keep #2? 9, "]
    assert outcomes(run)[2] == ("rejected", 1, 9)


def test_a_question_that_is_moot_does_not_wait_for_its_turn():
    async def scene():
        steering, moot = Steering(Mock(), attended=True), []
        first = asyncio.create_task(steering.ask(1, "Keep?", [Choice.APPROVE]))
        second = asyncio.create_task(steering.ask(2, "Apply?", [], moot=lambda: bool(moot)))
        await asyncio.sleep(0)
        moot.append(True)
        steering.handle(SetReview(Review.KEEPS))
        assert await asyncio.wait_for(second, 60) is None
        steering.handle(answer := Answer(steering.question, Choice.APPROVE))
        assert await first == answer

    asyncio.run(scene())


def test_calls_that_overlap_cannot_break_the_budget_together(shop, farm):
    farm.size = 8
    prices = {"input": 0, "output": 300}
    shop.configure(llm={"prices": prices}, limits={"max_cost": 1, "max_tokens_per_iteration": 1000})
    replies = [Reply(put("a", -value), output_tokens=1000) for value in range(8)]
    run = shop.run(*replies)
    assert (run.summary.stop_reason, len(shop.server.requests)) == ("max_cost", 3)
    assert sorted(outcomes(run)) == [1, 2, 3]
    assert run.summary.usage.cost == pytest.approx(0.9)


def test_a_number_that_was_skipped_is_used_by_the_resume(shop, farm):
    def react(event, session):
        if isinstance(event, Decided) and event.experiment.n == 2:
            session.send(Stop())

    shop.run(*by_rank(Stall(), put("a", 0)), react=react)
    shop.resume(put("b", 2), iterations=2)
    assert [(line["n"], line["metric"]) for line in shop.history()] == [(0, 3), (1, 4), (2, 2)]


def test_abandoning_one_that_waits_costs_no_other_its_measurement(shop, farm):
    seen = []

    async def before(values):
        def awaited(event):
            return event == Working(Phase.MEASURING, "Measuring #3 (worker)", 3)

        def closed(event):
            return isinstance(event, Decided) and event.experiment.n == (1 if 4 in values else 2)

        while values != (1, 1, 1) and not any(map(awaited if 5 in values else closed, seen)):
            await asyncio.sleep(0.005)

    def react(event, session):
        seen.append(event)
        if isinstance(event, Decided) and event.experiment.n == 1:
            session.send(SetPaused(True))
        if event == Postponed(2):
            session.send(Abandon(2))
        if is_working(event, Phase.PAUSED, None):
            session.send(Stop())

    farm.size, farm.before = 3, before
    run = shop.run(*by_rank(put("a", 5), put("b", 4), put("c", 0)), react=react)
    assert outcomes(run) == {1: ("kept", 0, 7), 2: ("void", 0, None), 3: ("discarded", 0, 2)}


def test_a_lost_worker_costs_a_retry_unless_every_one_is_lost_under_it(shop, farm):
    farm.size, tries = 1, []

    async def before(values):
        tries.append(values[0])
        if values[0] == 9 or (values[0] == 5 and tries.count(5) == 2):
            raise WorkerLost

    farm.before, farm.tampering = before, 7
    run = shop.run(put("a", 9), put("a", 7), put("a", 5))
    assert run.statuses[1:] == ["crashed", "void", "kept"]
    assert tries[3:] == [9, 9, 9, 9, 7, *[5] * 7, 1]  # all of a keep's measurements on one worker
    assert "measure.sh" in run.experiments[2].reason
    assert "is lost, so #3 starts again" in run.notices


def test_noise_that_one_worker_finds_holds_for_the_others(shop, farm):
    shop.write("knob.txt", LINES.replace("c = 1", "c = 100"))
    flukes, luck, started = [3, -9], [2, 2], asyncio.Event()

    async def before(values):
        if values[0] == 0:
            await started.wait()
            return flukes.pop(0) if flukes else 0
        while values[1] == 0 and len(shop.last.experiments) < 2:
            started.set()
            await asyncio.sleep(0.005)
        return luck.pop() if values[1] == 0 and luck else 0

    farm.before = before
    run = shop.run(*by_rank(put("a", 0), put("b", 0)))
    assert run.statuses == ["baseline", "discarded", "discarded"]
    assert run.experiments[2].noise > 0


def test_a_machine_that_scores_higher_makes_no_keep(shop, farm):
    async def before(values):
        return 10 if len(farm.measured) >= 3 else 0

    farm.before, farm.machine = before, "another"
    run = shop.run(put("a", 0))
    assert run.statuses[1] == "discarded"
    assert "worse than 13" in run.experiments[1].reason


def test_old_scores_of_this_machine_are_no_shift_after_a_move_to_another(shop, farm):
    async def before(values):
        assert len(farm.measured) < 50, "the best version is measured without end"
        return 100

    shop.run(put("a", 5))
    farm.before, farm.machine = before, "another"
    shop.configure(evaluate="sh measure.sh --more")
    assert shop.resume(iterations=1, answers=[Choice.APPROVE]).statuses == ["kept"]


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_order_each_keep_beat_the_version_before_it(shop, farm, seed):
    rng, farm.size = random.Random(seed), 4
    farm.vetted = frozenset({""})  # or a fruitless start would add a run that is no measurement

    async def before(values):
        await asyncio.sleep(rng.random() / 100)
        if rng.random() < 0.03:
            raise WorkerLost

    def reply(body):
        name = rng.choice("abc")
        old = re.findall(rf"{name} = -?\d+(?=\\n)", str(body["messages"]))[0]
        return block(old, f"{name} = {rng.randrange(-20, 40)}")

    def react(event, session):
        if isinstance(event, Asked):
            session.send(Answer(event.question, Choice.APPROVE))
        elif isinstance(event, Working) and event.phase == Phase.PAUSED:
            session.send(SetPaused(False))
        elif isinstance(event, Working) and event.n and rng.random() < 0.08:
            session.send(rng.choice([Abandon(event.n), Undo(), SetPaused(True)]))
        return isinstance(event, Asked)

    farm.before, shop.server.default = before, reply
    shop.configure(review=["none", "each", "keeps"][seed % 3], propose_ahead=True)
    run = shop.run(iterations=16, react=react, answers=[])
    state = Archive()
    for event in run.events:
        if isinstance(event, Decided) and event.experiment.status == "kept":
            assert event.experiment.parent == state.best.n
            assert event.experiment.metric > state.best.metric
        state.apply(event)
    assert run.summary.measurements == len(farm.measured)
    assert state.kept and state.iterations == 16 and not state.open
    assert sorted(e.n for e in state.history) == list(range(len(state.history)))
    assert sum(map(int, re.findall(r"-?\d+", shop.read()))) == state.best.metric
