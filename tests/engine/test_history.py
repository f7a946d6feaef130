"""Experiments that have left the memory are read again, and nobody can tell."""

import random
import weakref
from dataclasses import replace

import pytest

from sia_tui.core.commands import GoTo
from sia_tui.core.events import Decided
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.engine.history import History
from tests.workshop import level


@pytest.fixture(autouse=True)
def forgetful(monkeypatch):
    monkeypatch.setattr("sia_tui.engine.history.HELD", 2)


@pytest.mark.parametrize("seed", range(5))
def test_it_answers_as_a_list_would_and_holds_only_the_latest(seed):
    rng, versions = random.Random(seed), [f"v{i}" for i in range(12)]
    plain = [
        Experiment(
            n=n,
            parent=None,
            author=Author.MODEL,
            hypothesis="",
            status=Status.DISCARDED,
            version=rng.choice([None, *versions]),
            evaluator=rng.choice(["", "", "e"]),
        )
        for n in rng.sample(range(40), 30)
    ]
    stored = {e.n: e for e in plain}
    given, read = [], []
    history = History(lambda n: read.append(n) or replace(stored[n]))
    for experiment in map(replace, plain):
        history.append(experiment)
        given.append(weakref.ref(experiment))
    assert sum(ref() is not None for ref in given) == 2
    first = history[0]
    assert (list(history), history[-7:], history[3]) == (plain, plain[-7:], plain[3])
    assert history[0] is first
    assert dict(history.experiments) == stored
    assert [n in history.experiments for n in range(-1, 42)] == [n in stored for n in range(-1, 42)]
    for version in versions:
        same = [e for e in plain if e.version == version]
        expected = [*(e for e in reversed(same) if e.evaluator), *same, None][0]
        read.clear()
        assert history.holding(version) == expected
        assert len(read) <= 1


def test_an_old_discard_is_not_repeated_and_can_be_gone_back_to(shop):
    def react(event, session):
        if isinstance(event, Decided) and event.experiment.n == 6:
            session.send(GoTo(2))
        shop.last.events.clear()  # they would hold every experiment

    shop.server.default = level(9)
    shop.run(*map(level, (-1, -2, -3, -4, -5, -1)), iterations=7, react=react)
    *_, repeated, last = shop.history()
    assert "the same version as #1" in repeated["reason"]
    assert (last["status"], last["parent"]) == ("kept", 2)
