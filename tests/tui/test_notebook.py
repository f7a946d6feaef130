from textual import events

from sia_tui.core.commands import EditNotebook
from sia_tui.core.events import NotebookChanged
from sia_tui.core.notebook import Entry, Section
from tests.background import detached
from tests.tui.story import Told, asked, until, until_review
from tests.tui.test_attached import attached
from tests.workshop import level, wait_for

ENTRY = Entry(Section.WORKS, "[/red] a sieve")


async def test_typing_decides_nothing_and_unsaved_text_is_not_dropped_at_once(screen):
    session = Told([*until_review(), NotebookChanged((ENTRY,))])
    async with screen(session, (80, 24)) as pilot:
        await asked(pilot, 13)
        await pilot.press("B")
        await until(pilot, "- [/red] a sieve")
        await pilot.press("a", "q", "enter", "escape")
        await until(pilot, "esc again drops")
        pilot.app.post_message(events.Paste("\x1b[31m" + "x" * 240 + "\r\n"))
        await until(pilot, "␛[31mxxx")
        await pilot.press("ctrl+s")
        await until(pilot, "over 240 characters")
        await pilot.press("ctrl+z", "ctrl+s")
        await until(pilot, lambda: not pilot.app.in_dialog)
        assert session.sent == [EditNotebook((Entry(Section.IDEA, "aq", True),), ())]


async def test_an_attached_screen_edits_it_from_the_palette(shop):
    with detached(shop, f"{level(2)}NOTEBOOK works: two", review="each"):
        async with attached(shop) as pilot:
            await asked(pilot, 1)
            await pilot.press("ctrl+p", *"noteb", "enter")
            await until(pilot, "- two")
            await pilot.press("down", "end", "s", "ctrl+s")
            wait_for(lambda: "works\n- twos\n\n" in shop.sia("notebook").out)
        shop.sia("stop")
