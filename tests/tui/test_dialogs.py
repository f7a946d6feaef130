import pytest
from textual import events

from sia_tui.core.commands import Answer, Choice, SetNotes, Stop
from sia_tui.tui.keymap import ACTIONS
from tests.tui.story import Told, asked, burst, footer, proposal, text, until, until_review


@pytest.mark.parametrize("opener", ["n", "/", "?", "ctrl+p"])
async def test_a_question_that_comes_during_a_dialog_takes_none_of_its_keys(screen, opener):
    session = Told(until_review()[:-2])
    async with screen(session, (80, 24)) as pilot:
        await until(pilot, "PROPOSING")
        await pilot.press(opener)
        for event in proposal(13):
            pilot.app.receive(event)
        await until(pilot, lambda: pilot.app.view.question)
        burst(pilot, *"approve", "enter", "a", "escape")
        await asked(pilot, 13)
        assert [command for command in session.sent if not isinstance(command, SetNotes)] == []
        await pilot.press("a")
        assert session.sent[-1].choice is Choice.APPROVE


async def test_a_reason_never_rejects_the_next_proposal(screen):
    session = Told(until_review())
    async with screen(session) as pilot:
        await asked(pilot, 13)
        await pilot.press("R")
        pilot.app.post_message(events.AppBlur())
        await pilot.press("x")
        for event in proposal(14):
            pilot.app.receive(event)
        await until(pilot, "Apply #14")
        await pilot.press("enter")
        await until(pilot, "The question changed")
        assert session.sent == []


async def test_pasted_text_is_one_literal_line(screen):
    session = Told(until_review())
    async with screen(session) as pilot:
        await asked(pilot, 13)
        await pilot.press("R", "enter")
        pilot.app.post_message(events.Paste("[/dim] one\n\x1b[31mtwo"))
        await until(pilot, "[/dim] one ␛[31mtwo")
        await pilot.press("enter")
        assert [(type(c), c.reason) for c in session.sent] == [(Answer, "[/dim] one ␛[31mtwo")]


async def test_an_editor_that_changes_nothing_leaves_the_question(screen, monkeypatch):
    notices = {"true": "as it was", "no-such-editor": "Could not edit", "false": "exit code 1"}
    session = Told(until_review())
    async with screen(session) as pilot:
        for editor, notice in notices.items():
            monkeypatch.setenv("VISUAL", editor)
            await asked(pilot, 13)
            await pilot.press("e")
            await until(pilot, notice)
        await asked(pilot, 13)
        assert session.sent == []


async def test_the_help_lists_every_action_uncut_at_80_columns(screen):
    async with screen(Told(until_review()), (80, 70)) as pilot:
        await asked(pilot, 13)
        await pilot.press("?")
        await until(pilot, "hold-out")
        for action in ACTIONS.values():
            assert f" {action.label:<17}{action.help}" in text(pilot.app)


async def test_the_palette_finds_every_action(screen):
    async with screen(Told(until_review())) as pilot:
        await asked(pilot, 13)
        await pilot.press("ctrl+p")
        for action in (ACTIONS[name] for name in ACTIONS if name != "palette"):
            assert pilot.app.screen.matching(action.label)[0].label.startswith(action.label)


@pytest.mark.parametrize(
    ("keys", "choices"),
    [
        (["enter"], []),
        ([*"reject", "enter"], [Choice.REJECT]),
        ([*"approve", *["backspace"] * 7, *"reject", "enter"], [Choice.REJECT]),
        ([*"approvex", "enter"], []),
    ],
)
async def test_enter_in_the_palette_runs_what_was_typed_however_fast(screen, keys, choices):
    async with screen(session := Told(until_review())) as pilot:
        await asked(pilot, 13)
        await pilot.press("ctrl+p")
        await until(pilot, "apply the proposal")
        burst(pilot, *keys, "ctrl+q")
        await until(pilot, lambda: Stop() in session.sent)
        assert [command.choice for command in session.sent[:-1]] == choices


async def test_a_click_in_the_footer_before_the_paint_decides_nothing(screen):
    async with screen(session := Told(until_review())) as pilot:
        await asked(pilot, 13)
        x = footer(pilot).index("Approve")
        early = events.MouseDown(None, x, 35, 0, 0, 1, False, False, False)
        for event in proposal(14):
            pilot.app.receive(event)
        await asked(pilot, 14)
        pilot.app.post_message(early)
        pilot.app.post_message(events.MouseUp(None, x, 35, 0, 0, 1, False, False, False))
        await pilot.pause()
        await pilot.press("r")
        assert [command.choice for command in session.sent] == [Choice.REJECT]


async def test_a_clicked_note_can_be_removed_and_typing_goes_on(screen):
    session = Told(until_review())
    async with screen(session) as pilot:
        await asked(pilot, 13)
        burst(pilot, *"none", "enter", *"ntwo", "enter", "n")
        await until(pilot, "  two")
        await pilot.click("Menu", offset=(3, 1))
        burst(pilot, "delete", *"sixx", "backspace", "enter")
        await until(pilot, lambda: len(session.sent) == 4)
        assert session.sent[-1] == SetNotes(("one", "six"))


async def test_a_click_in_the_palette_changes_the_theme(screen):
    async with screen(Told(until_review())) as pilot:
        burst(pilot, "ctrl+p", *"theme")
        await until(pilot, lambda: "Theme" in text(pilot.app) and "Reject " not in text(pilot.app))
        await pilot.click("CommandList", offset=(5, 3))
        await until(pilot, lambda: pilot.app.theme == "light")
