"""Screens on a session that they do not own."""

from contextlib import asynccontextmanager

from sia_tui.core.commands import SetPaused
from sia_tui.core.events import Phase, Working
from sia_tui.session.attached import Attached
from sia_tui.session.channel.client import ChannelClient
from sia_tui.session.status import SessionStatus
from sia_tui.store.project import Project
from sia_tui.tui import EngineThread
from sia_tui.tui.app import SiaApp
from sia_tui.tui.keymap import Keymap
from tests.background import detached, waiting
from tests.tui.real import answer
from tests.tui.story import Told, asked, footer, text, until, until_review
from tests.workshop import level, whole


@asynccontextmanager
async def attached(shop):
    app = SiaApp(EngineThread(lambda: Attached.to(shop.root, None, screen=True), attached=True))
    try:
        async with app.run_test(size=(120, 36), notifications=True) as pilot:
            yield pilot
    finally:
        app.engine_thread.stop()


async def test_a_screen_follows_others_and_holds_a_run_open_at_its_limit(shop):
    with detached(shop, level(2), level(3), iterations=1, review="each") as result:
        waiting(shop, 1)
        with ChannelClient.connect(shop.root) as other:
            other.join(screen=False)
            other.request(SetPaused(True))
            async with attached(shop) as pilot:
                await until(pilot, "p Go on")
                other.request(SetPaused(False))
                shop.sia("note", "be brief")
                shop.sia("approve")
                await until(pilot, "f Finish")
                assert (pilot.app.view.notes, pilot.app.view.paused) == (("be brief",), False)
                await pilot.press("i", "1", "enter", "q")
        waiting(shop, 2)  # leaving at once did not undo the extension
        async with attached(shop) as pilot:
            await asked(pilot, 2)
            await pilot.press("S", "a", "escape", "a")
            await until(pilot, "FINISHED")
            await pilot.press("q")
        left = SessionStatus.after_detaching(Project.at(shop.root), pilot.app.view.recording.id)
        assert (result.result().stop_reason, left.account.best.metric) == ("max_iterations", 3)


async def test_an_attached_screen_measures_again_and_combines_at_the_limit(shop):
    tie = whole("knob.txt", "level = 1\n# a remark\n")
    with detached(shop, tie, review="each") as result:
        async with attached(shop) as pilot:
            await answer(pilot, 1, "a")
            await until(pilot, lambda: "C Combine" in footer(pilot) and pilot.app.view.finished)
            await pilot.press("left", "M")
            await until(pilot, "#0 measures 1 now")
            await pilot.press("escape", "C")
            await asked(pilot, 2)
            await pilot.press("q")
        waiting(shop, 2)  # leaving did not end the session
        shop.sia("approve")
        assert (result.result().iterations, len(shop.history())) == (1, 3)


async def test_stopping_from_an_attached_screen_asks_first(shop):
    with detached(shop, level(2), review="each") as result:
        async with attached(shop) as pilot:
            await asked(pilot, 1)
            await pilot.press("S")
            await until(pilot, "`sia resume` can go on later")
            assert not result.done()
            await pilot.press("y")
            await until(pilot, lambda: not pilot.app.is_running)
        assert pilot.app.engine_thread.result() == result.result()


async def test_finish_is_offered_only_at_the_end_and_leaves_the_screen(screen):
    async with screen(Told(until_review()[:15])) as pilot:
        await until(pilot, "12 ○ discarded")
        await pilot.press("f", "S")
        assert (pilot.app.engine_thread.then_finish, pilot.app.in_dialog) == (False, False)
        pilot.app.receive(Working(Phase.FINISHED, "Reached the limit"))
        await until(pilot, lambda: "f Finish" in footer(pilot))
        await until(pilot, "f makes a clean patch of it.")
        await pilot.resize_terminal(80, 24)
        await until(pilot, lambda: "f makes" not in text(pilot.app))  # it would be cut off
        await pilot.press("f")
        await until(pilot, lambda: not pilot.app.is_running)
        assert pilot.app.engine_thread.then_finish


def test_a_keymap_that_already_used_a_newer_actions_key_still_loads():
    keymap = Keymap({"approve": ["f"]})
    assert (keymap.key("approve"), keymap.keys["finish"], keymap.key("stop")) == ("f", [], "S")
