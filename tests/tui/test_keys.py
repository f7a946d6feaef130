"""Each key against the real engine: what it does to the files and to the journal."""

import pytest
from textual import events

from sia_tui.core.commands import Answer
from sia_tui.core.events import ReviewChanged, RolledBack
from sia_tui.tui.panes.diff import DiffPane
from tests.scripted import Stall
from tests.tui.real import answer, journaled, measuring, reply, statuses
from tests.tui.story import asked, burst, text, until
from tests.workshop import block, save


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


async def test_old_experiments_are_shown_found_and_restored(run, target, server):
    server.script(*(reply(-n, f"Idea {name}.") for n, name in enumerate("ABCD", 1)))
    async with run(iterations=4, review="none") as pilot:
        await until(pilot, "FINISHED")
        await until(pilot, "Idea A.")
        burst(pilot, *"/idea b", "enter")
        await until(pilot, "Showing #2")
        await pilot.press("left")
        await until(pilot, "Showing #1")
        await pilot.press("b")
        await until(pilot, lambda: pilot.app.view.preview and pilot.app.view.diff)
        await pilot.press("y")
        await until(pilot, lambda: target.read_text() == "score: -1\n")
        await until(pilot, "#1 is current")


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
        await measuring(pilot, target)
        await pilot.press(key)
        await until(pilot, lambda: not pilot.app.is_running)
    assert target.read_text() == "score: 0\n"
    assert pilot.app.engine_thread.result().stop_reason == "quit"


async def test_the_engine_stops_if_the_app_ends_during_a_reply(run, server):
    server.script(Stall("Let me think.\n"))
    async with run() as pilot:
        await until(pilot, "Let me think")
    assert pilot.app.engine_thread.result().iterations == 0


@pytest.mark.parametrize(
    ("key", "score", "last"), [("m", 0, "mine"), ("l", 1, "mine"), ("o", 0, "end")]
)
async def test_an_edit_during_a_measurement_is_the_users_to_decide(
    run, server, target, key, score, last
):
    target.write_text("score: 0\na\nb\nc\nend\n")
    server.script(block("score: 0", "score: 1", target.name), Stall("Thinking again.\n"))
    async with run(workspace="project") as pilot:
        await measuring(pilot, target)
        target.write_text(target.read_text().replace("end", "mine"))
        target.with_name("hold").unlink()
        await until(pilot, "o Restore")
        await answer(pilot, 1, key)
        await until(pilot, "Thinking again")
        assert target.read_text() == f"score: {score}\na\nb\nc\n{last}\n"
        assert statuses(target)[0] == "void"


async def test_an_edit_after_the_end_survives_a_rollback(run, target):
    async with run(iterations=1, review="none") as pilot:
        await until(pilot, "FINISHED")
        save(target, "score: 7\n")
        await until(pilot, "The current version is #2: 7")
        await pilot.press("u")
        await until(pilot, "#1 is current")
        assert target.read_text() == "score: 1\n"
        await pilot.press("U")
        await until(pilot, lambda: target.read_text() == "score: 7\n")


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
    line = DiffPane.line

    def paint(pane, y):
        painted.add(line(pane, y).plain.strip())
        return line(pane, y)

    monkeypatch.setattr(DiffPane, "line", paint)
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
