"""The actions that take more than one key, against the real engine."""

import shlex
import sys

import pytest
import yaml
from textual.events import MouseDown, MouseUp

from sia_tui.core.commands import Revise
from sia_tui.core.events import NotesChanged, RolledBack
from sia_tui.session.recording import Recording
from sia_tui.tui.app import SiaApp
from tests.scripted import Stall
from tests.tui.real import answer, journaled, measuring, statuses
from tests.tui.story import asked, burst, footer, text, until
from tests.workshop import save


async def test_a_reason_reaches_the_model_and_its_letters_decide_nothing(run, server, target):
    async with run() as pilot:
        await asked(pilot, 1)
        burst(pilot, *"Ra bad ideaX", "backspace", *"?", "enter")
        await asked(pilot, 2)
        assert statuses(target) == ["rejected"]
        assert "a bad idea?" in server.prompts[1]


@pytest.fixture
def editor(monkeypatch):
    """An editor with arguments, which replaces one text by another."""

    def editor(old, new, variable="EDITOR"):
        monkeypatch.delenv("VISUAL", raising=False)
        code = "import sys; _, a, b, f = sys.argv; t = open(f).read(); open(f, 'w').write(t.replace(a, b))"  # noqa: E501
        monkeypatch.setenv(variable, shlex.join([sys.executable, "-Sc", code, old, new]))

    return editor


async def test_an_edited_proposal_is_asked_about_again_and_applied(run, target, editor):
    editor("1", "99")
    editor("1", "5", "VISUAL")
    async with run() as pilot:
        await answer(pilot, 1, "e")
        await until(pilot, "+ score: 5")
        assert target.read_text() == "score: 0\n"
        await answer(pilot, 1, "a")
        await asked(pilot, 2)
        assert (target.read_text(), statuses(target)) == ("score: 5\n", ["kept"])


async def test_an_edit_that_comes_too_late_is_not_sent_and_not_lost(run, target):
    async with run() as pilot:
        await asked(pilot, 1)
        view = pilot.app.view
        late = view.reviewing, Revise(view.question, {target.name: "score: 8\n"})
        save(target, "score: -1\n")
        await asked(pilot, 3)
        pilot.app.controls._revise(*late)
        await until(pilot, "not sent")
        (copy,) = target.parent.glob(".sia/replaced/*")
        assert (copy.read_text(), target.read_text()) == ("score: 8\n", "score: -1\n")


async def test_a_blocked_edit_is_reopened_as_it_was_left(run, target, editor):
    editor("1", "8\nsudo rm -rf /")
    async with run() as pilot:
        await answer(pilot, 1, "e")
        await until(pilot, "2 ! blocked")
        assert "+ score: 1" in text(pilot.app)
        editor("\nsudo rm -rf /", "")
        await answer(pilot, 1, "e")
        await until(pilot, "+ score: 8")
        await answer(pilot, 1, "a")
        await until(pilot, lambda: statuses(target) == ["blocked", "kept"])
        assert target.read_text() == "score: 8\n"


async def test_a_note_is_in_every_prompt_until_it_is_removed(run, server, target):
    async with run() as pilot:
        await asked(pilot, 1)
        burst(pilot, *"nstay odd", "enter", *"nbe brief", "enter", "r")
        await asked(pilot, 2)
        burst(pilot, "n", "down", "delete", "escape", "r")
        await asked(pilot, 3)
    found = [("stay odd" in prompt, "be brief" in prompt) for prompt in server.prompts]
    assert found == [(False, False), (True, True), (False, True)]
    assert journaled(target, NotesChanged)[-1].notes == ("be brief",)


async def test_a_reply_a_review_and_a_measurement_can_each_be_abandoned(run, server, target):
    server.script(Stall("Let me think.\n"))
    async with run() as pilot:
        await until(pilot, "Let me think")
        await pilot.press("x")
        await answer(pilot, 2, "x")
        await asked(pilot, 3)
        target.with_name("hold").touch()
        await pilot.press("a")
        await until(pilot, "│ score: 2")
        await pilot.press("x")
        await asked(pilot, 4)
        assert (statuses(target), target.read_text()) == (["void"] * 3, "score: 0\n")


async def test_the_baseline_cannot_be_abandoned(run, target):
    target.with_name("hold").touch()
    async with run() as pilot:
        await until(pilot, "│ score: 0")
        assert "Abandon" not in footer(pilot)


async def test_going_back_shows_the_diff_and_waits_for_a_yes(run, target):
    async with run(iterations=3, review="none") as pilot:
        await until(pilot, "FINISHED")
        await pilot.press("d")
        for shown in ("#3 against the start", "- score: 0", "+ score: 3"):
            await until(pilot, shown)
        await pilot.press("left", "left", "y", "b")
        for shown in ("from #3 to #1", "- score: 3", "+ score: 1", "y Confirm"):
            await until(pilot, shown)
        burst(pilot, "enter", "u", "escape", "y", "b")
        await until(pilot, "y Confirm")
        await pilot.press("y")
        await until(pilot, "#1 is current")
        assert target.read_text() == "score: 1\n"
        assert journaled(target, RolledBack) == [RolledBack(1)]


async def test_a_finished_run_takes_more_iterations(run, target):
    async with run(iterations=1, review="none") as pilot:
        await until(pilot, "i More iterations")
        burst(pilot, "i", "0", "enter")
        await until(pilot, "a whole number")
        burst(pilot, "backspace", "2", "enter")
        await until(pilot, "The current version is #3")
        assert "3/3" in text(pilot.app)
        assert target.read_text() == "score: 3\n"


async def test_the_palette_and_the_footer_decide_too(run, target):
    async with run() as pilot:
        await asked(pilot, 1)
        burst(pilot, "ctrl+p", *"reject", "enter")
        await asked(pilot, 2)
        x = footer(pilot).index("Approve")
        for kind in (MouseDown, MouseUp):  # the pilot's own click goes past the app
            pilot.app.post_message(kind(None, x, 35, 0, 0, 1, False, False, False))
        await asked(pilot, 3)
        assert statuses(target) == ["rejected", "kept"]


async def test_saved_settings_change_the_theme_and_the_keys_and_ask_about_commands(run, target):
    async with run(size=(80, 24)) as pilot:
        await asked(pilot, 1)
        file = target.with_name("sia.yaml")
        new = {"theme": "light", "keymap": {"approve": "z"}, "checks": ["true " * 300 + "LAST"]}
        save(file, yaml.safe_dump(yaml.safe_load(file.read_text()) | new))
        await asked(pilot, None)
        await pilot.press("G")
        await until(pilot, "LAST")
        await pilot.press("a")
        await until(pilot, "z Approve")
        assert pilot.app.theme == "light"


async def test_a_stored_session_can_be_read_and_not_changed(run, target):
    async with run() as pilot:
        await answer(pilot, 1, "a")
        await measuring(pilot, target, 2)
    events = journaled(target, object)
    with Recording.open(target.parent, None, {}) as recording:
        async with SiaApp(recording).run_test(size=(120, 36)) as pilot:
            await pilot.press("left")
            for shown in ("READ-ONLY", "+ score: 1", "│ score: 1", "Raise the score."):
                await until(pilot, shown)
            await pilot.press(*"uUpAxib")
            assert not {"Undo", "Pause", "Notes", "More", "back"} & set(footer(pilot).split())
            await pilot.press("q")
            await until(pilot, lambda: not pilot.app.is_running)
    assert (journaled(target, object), target.read_text()) == (events, "score: 1\n")
