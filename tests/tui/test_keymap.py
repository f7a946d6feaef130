import pytest

from sia_tui.core.commands import Choice
from sia_tui.core.errors import ConfigError
from sia_tui.tui import run_screen
from sia_tui.tui.keymap import ACTIONS, Keymap
from tests.tui.story import Told, asked, engine_thread_of, footer, until, until_review


@pytest.mark.parametrize(
    ("keymap", "message", "hint"),
    [
        ({"aprove": ["z"]}, "no action called 'aprove'", "`approve`"),
        ({"approve": ["ctl+a"]}, "cannot be the key of `approve`", "ctrl+a"),
        ({"approve": ["a,z"]}, "cannot be the key", "in a list"),
        ({"help": ["ctrl+c"]}, "cannot be the key", "the terminal's"),
        ({"approve": ["Enter"]}, "enter cannot be", "never decide"),
        ({"approve": ["j"]}, "both `approve` and `down`", "another key"),
    ],
)
def test_a_wrong_keymap_says_what_to_do(keymap, message, hint):
    with pytest.raises(ConfigError, match=message) as caught:
        Keymap(keymap)
    assert hint in caught.value.hint


def test_a_wrong_keymap_is_refused_before_the_session_runs(headless):
    with pytest.raises(ConfigError, match="aprove"):
        run_screen(engine_thread_of(Told([], keymap={"aprove": ["z"]})))


async def test_the_users_keys_work_and_are_shown_everywhere(screen):
    keymap = {"approve": ["F5", "r"], "reject": ["["], "undo": [], "diff": ["D"]}
    session = Told(until_review(keymap=keymap), keymap=keymap)
    async with screen(session) as pilot:
        await asked(pilot, 13)
        assert "f5 Approve  [ Reject" in footer(pilot)
        assert "Undo" not in footer(pilot)
        await until(pilot, "D Diff")
        for opener in ("?", "ctrl+p"):
            await pilot.press(opener)
            await until(pilot, "f5 r       Approve")
            await pilot.press("escape")
        await pilot.press("a", "u", "r")
        assert [command.choice for command in session.sent] == [Choice.APPROVE]


def test_the_reference_names_every_action(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "screen.md").read_text()
    assert [name for name in ACTIONS if f"`{name}`" not in page] == []
