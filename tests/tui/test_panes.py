"""Looking around: search, copy, zoom, the mouse, and the bell."""

from dataclasses import replace

from textual import events

from sia_tui.core.change import Change
from sia_tui.core.events import Answered, Decided, Phase, Said, Voice, Working
from sia_tui.core.experiment import Record
from sia_tui.tui.transcript import MAX_LINES
from tests.tui.story import (
    RECORD,
    Told,
    asked,
    burst,
    experiments,
    proposal,
    started,
    text,
    until,
    until_review,
)

LONG = Record(Change("f.txt", "", "".join(f"row {i};\n" for i in range(500))).diff)


def output(lines):
    return Said(0, Voice.OUTPUT, "".join(f"line {i};\n" for i in lines))


async def test_a_search_in_the_history_selects_each_match_in_turn(screen):
    async with screen(Told(until_review())) as pilot:
        await asked(pilot, 13)
        burst(pilot, *"/CRASH")
        await until(pilot, "Showing #8")
        burst(pilot, "enter", "N")
        await until(pilot, "Showing #3")
        burst(pilot, *"/[x")
        await until(pilot, "no match")


async def test_a_large_change_keeps_the_history_in_columns(screen):
    async with screen(Told([started(), *map(Decided, experiments([1, 0.5, 2000]))])) as pilot:
        await until(pilot, "+199900.0%")
        history = pilot.app.query_one("#history")
        assert len({history.line(y).plain.index("Give") for y in (0, 1)}) == 1


async def test_a_search_in_the_diff_scrolls_there_and_wraps_around(screen):
    async with screen(Told(until_review(), LONG)) as pilot:
        await asked(pilot, 13)
        for keys, shown in [("4/99;", "row 99;"), (["down"], "row 199;"), (["up"] * 2, "row 499;")]:
            burst(pilot, *keys)
            await until(pilot, shown)


async def test_copy_takes_the_text_of_the_pane_in_front(screen):
    async with screen(Told(until_review())) as pilot:
        await asked(pilot, 13)
        copied = []
        for pane in "2345":
            await pilot.press(pane, "c")
            copied.append(pilot.app.clipboard)
        assert copied[0] == "#13 Ask for the answer's format first"
        assert "Most wrong answers hold the right letter, but not last.\n" in copied[1]
        assert copied[2] == RECORD.diff
        assert "starts a process" in copied[3]


async def test_a_zoomed_pane_gives_way_to_a_new_proposal(screen):
    async with screen(Told(until_review()[:-2])) as pilot:
        await until(pilot, "PROPOSING")
        await pilot.press("1", "+", "s")
        await until(pilot, "log scale")
        assert pilot.app.query_one("#metric").outer_size == (120, 31)
        for event in proposal(13):
            pilot.app.receive(event)
        await asked(pilot, 13)
        assert "End with one letter" in text(pilot.app)
        await pilot.press("escape", "s")
        await until(pilot, "pending")
        assert "log scale" not in text(pilot.app)


async def test_the_mouse_selects_a_point_scrolls_and_drags_the_bar(screen):
    async with screen(Told(until_review(), LONG)) as pilot:
        await asked(pilot, 13)
        y, line = next(row for row in enumerate(text(pilot.app).splitlines()) if "fail" in row[1])
        await pilot.click(offset=(line.index("✗"), y))
        await until(pilot, "Showing #3")
        diff = pilot.app.query_one("#diff")
        diff.post_message(events.MouseScrollDown(diff, 5, 5, 0, 1, 0, False, False, False))
        await until(pilot, lambda: diff.top == 3)
        await pilot.mouse_down(offset=(118, 3))
        await pilot.hover(offset=(60, 34))
        await pilot.mouse_up(offset=(60, 34))
        await until(pilot, "row 499;")
        assert pilot.app.mouse_captured is None


async def test_a_scrolled_transcript_stays_put_while_its_lines_are_dropped(screen):
    async with screen(Told([started(), output(range(MAX_LINES))])) as pilot:
        await until(pilot, f"line {MAX_LINES - 1};")
        await pilot.press("3", "pageup", "pageup")
        await until(pilot, "G follows the end")
        read = text(pilot.app).splitlines()[-11:-4]
        for news in (range(2000, 2010), range(3000, 9000)):
            pilot.app.receive(output(news))
            pilot.app.receive(Working(Phase.MEASURING, f"Up to {news.stop}"))
            await until(pilot, f"Up to {news.stop}")
            assert [line[:40] for line in text(pilot.app).splitlines()[-11:-4]] == [
                line[:40] for line in read
            ]
        await pilot.press("G")
        await until(pilot, "line 8999;")


async def test_a_resumed_session_opens_on_its_last_reply_and_log(screen):
    past = [started(), *map(Decided, experiments())]
    async with screen(Told([started()], past=past)) as pilot:
        for shown in ("stored reply", "│ stored log"):
            await until(pilot, shown)


async def test_the_bell_is_for_a_user_who_looks_elsewhere(screen, monkeypatch):
    monkeypatch.setattr("sia_tui.tui.app.AWAY_SECONDS", 600)
    async with screen(Told([started(), *map(Decided, experiments())])) as pilot:
        written = []
        monkeypatch.setattr(pilot.app._driver, "write", written.append)
        await until(pilot, "12/50")
        for event in proposal(13):
            pilot.app.receive(event)
        await asked(pilot, 13)
        pilot.app.post_message(events.AppBlur())
        for event in (*proposal(14), Answered(), Working(Phase.FINISHED, "")):
            pilot.app.receive(event)
        await until(pilot, "FINISHED")
        assert written == [f"\a\x1b]9;sia: {news}\x1b\\" for news in ("your turn", "finished")]


async def test_a_failed_check_and_an_implausible_jump_show_in_the_history(screen):
    first, failed, jumped = experiments([1, None, 99])
    told = first, replace(failed, failed_check="make lint"), replace(jumped, flag="implausible")
    async with screen(Told([started(), *map(Decided, told)]), (140, 36)) as pilot:
        await until(pilot, "kept !")
        rows = [pilot.app.query_one("#history").line(y).plain for y in range(3)]
        assert any("✗ check" in row and "`make lint` failed" in row for row in rows)
