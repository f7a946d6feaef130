"""Each key against the real engine: what it does to the files and to the journal."""

import itertools
from contextlib import ExitStack

import pytest
import yaml
from textual import events

from sia_tui.config.load import load_config
from sia_tui.core.commands import Answer
from sia_tui.core.events import Decided, ReviewChanged, RolledBack
from sia_tui.session import Session
from sia_tui.store.journal import read
from sia_tui.store.project import Project
from sia_tui.tui.panes.diff import Diff
from tests.scripted import ScriptedServer, Stall
from tests.tui.story import asked, text, until

# While a file called `hold` exists, a measurement does not end.
EVALUATE = "cat score.txt; while test -e hold; do sleep 0.02; done"


def reply(score, hypothesis="Raise the score."):
    return f"{hypothesis}\n\nscore.txt\n```\nscore: {score}\n```\n"


@pytest.fixture
def server():
    """Proposes the scores 1, 2, 3 and so on."""
    scores = itertools.count(1)
    with ScriptedServer() as server:
        server.default = lambda body: reply(next(scores))
        yield server


@pytest.fixture
def target(tmp_path):
    (tmp_path / "score.txt").write_text("score: 0\n")
    return tmp_path / "score.txt"


@pytest.fixture
def run(screen, server, target):
    """Shows a new session, which is closed once the test's own event loop has stopped."""

    def run(iterations=9):
        settings = {
            "target": target.name,
            "evaluate": EVALUATE,
            "metric": "score",
            "review": "each",
            "judge": {"repeats": 1},
            "limits": {"max_iterations": iterations},
            "sandbox": {"backend": "none"},
            "llm": {"provider": "ollama", "model": "scripted", "base_url": server.url},
        }
        file = target.with_name("sia.yaml")
        file.write_text(yaml.safe_dump(settings))
        return screen(sessions.enter_context(Session.new(load_config(file), attended=True)))

    with ExitStack() as sessions:
        yield run


def journaled(target, kind):
    with read(Project.at(target.parent)) as journal:
        return [event for event in journal.events(journal.find(None)) if isinstance(event, kind)]


def statuses(target):
    return [event.experiment.status for event in journaled(target, Decided)][1:]


async def answer(pilot, n, key):
    await asked(pilot, n)
    await pilot.press(key)


async def test_approve_applies_and_reject_does_not(run, target):
    async with run() as pilot:
        await asked(pilot, 1)
        assert target.read_text() == "score: 0\n"
        assert "sandbox: none" in text(pilot.app)
        await pilot.press("a")
        await answer(pilot, 2, "r")
        await asked(pilot, 3)
        assert target.read_text() == "score: 1\n"
        assert statuses(target) == ["kept", "rejected"]


async def test_the_mode_key_reaches_automatic(run, target):
    async with run(iterations=3) as pilot:
        await answer(pilot, 1, "A")
        await until(pilot, "Keep #1?")
        await pilot.press("A", "A")
        await until(pilot, "FINISHED")
        await until(pilot, "The current version is #3: 3, from 0 at the start.")
        assert [e.mode for e in journaled(target, ReviewChanged)][:2] == ["keeps", "risky"]
        assert target.read_text() == "score: 3\n"


async def test_undo_and_redo_work_after_the_end(run, target):
    async with run(iterations=1) as pilot:
        await answer(pilot, 1, "a")
        await until(pilot, "FINISHED")
        await pilot.press("u")
        await until(pilot, lambda: target.read_text() == "score: 0\n")
        for shown in ("#0 is current", "1 ◌ undone", "U Redo"):
            await until(pilot, shown)
        await pilot.press("U")
        await until(pilot, lambda: target.read_text() == "score: 1\n")
        assert [event.to for event in journaled(target, RolledBack)] == [0, 1]


async def test_a_pause_lets_the_experiment_finish_and_starts_no_other(run, target, server):
    async with run() as pilot:
        await answer(pilot, 1, "p")
        await until(pilot, "Pausing")
        await pilot.press("a")
        await until(pilot, "PAUSED")
        assert (statuses(target), len(server.requests)) == (["kept"], 1)
        await pilot.press("p")
        await asked(pilot, 2)


@pytest.mark.parametrize("key", ["q", "ctrl+q"])
async def test_quitting_during_a_measurement_puts_the_file_back(run, target, key):
    async with run() as pilot:
        await asked(pilot, 1)
        target.with_name("hold").touch()
        await pilot.press("a")
        await until(pilot, "│ score: 1")
        await pilot.press(key)
        await until(pilot, lambda: not pilot.app.is_running)
    assert target.read_text() == "score: 0\n"
    assert pilot.app.worker.result().stop_reason == "quit"


async def test_the_engine_stops_if_the_app_ends_during_a_reply(run, server):
    server.script(Stall("Let me think"))
    async with run() as pilot:
        await until(pilot, "Let me think")
    assert pilot.app.worker.result().iterations == 0


@pytest.mark.parametrize(("key", "score"), [("l", 7), ("o", 0)])
async def test_an_edit_during_a_measurement_is_the_users_to_decide(run, target, key, score):
    async with run() as pilot:
        await asked(pilot, 1)
        target.with_name("hold").touch()
        await pilot.press("a")
        await until(pilot, "│ score: 1")
        target.write_text("score: 7\n")
        target.with_name("hold").unlink()
        await until(pilot, "o Restore")
        await answer(pilot, 1, key)
        await until(pilot, "a Approve")
        assert target.read_text() == f"score: {score}\n"


async def test_a_models_markup_shows_literally(run, server, target):
    server.script(reply("1 [/dim]", "Try [/ and [b + \u202e."))
    async with run() as pilot:
        await until(pilot, "Try [/ and [b + <U+202E>.")
        target.with_name("hold").touch()
        await answer(pilot, 1, "a")
        await until(pilot, "│ score: 1 [/dim]")
        assert "\u202e" not in text(pilot.app)


async def test_a_review_survives_a_resize(run, target):
    async with run() as pilot:
        await asked(pilot, 1)
        await pilot.resize_terminal(22, 10)
        await until(pilot, lambda: len(text(pilot.app).splitlines()) == 10)
        await pilot.resize_terminal(120, 36)
        await until(pilot, "Apply #1 and measure it?")
        await pilot.press("a")
        await asked(pilot, 2)
        assert statuses(target) == ["kept"]


async def test_a_held_key_approves_only_what_was_painted(run, target, monkeypatch):
    painted, approved = set(), []
    line = Diff.line

    def paint(pane, y):
        painted.add(line(pane, y).plain.strip())
        return line(pane, y)

    monkeypatch.setattr(Diff, "line", paint)
    async with run(iterations=4) as pilot:
        session = pilot.app.controls
        send = session.send

        def note(command):
            if isinstance(command, Answer):
                approved.append(f"1 + score: {command.question.n}" in painted)
            send(command)

        monkeypatch.setattr(session, "send", note)
        held = pilot.app.set_interval(0.005, lambda: pilot.app.post_message(events.Key("a", "a")))
        await until(pilot, "FINISHED")
        held.stop()
    assert approved == [True] * 4
    assert target.read_text() == "score: 4\n"
