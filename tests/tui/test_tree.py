"""The history as a tree, and held changes and combinations in every pane."""

import random
from dataclasses import replace

from sia_tui.core.commands import CombineHeld, MeasureAgain
from sia_tui.core.events import Decided, Notice, RolledBack
from sia_tui.report.tree import MAX_COLUMNS, NODE, UNLINKED, Tree, base_of
from tests.tui.story import Told, branching, experiments, footer, started, text, until


def tree_of(history):
    return Tree(history[::-1], {e.n: e for e in history})


def lines(history):
    tree = tree_of(history)
    tree.extend_to(len(history))
    return [tree.line(y) for y in range(len(history))]


def test_a_tie_that_was_built_on_has_a_line_of_its_own():
    assert lines(list(branching())) == [
        "┌─", "├─", "├─", "*─", "│┌", "├│", "*┤", " *", " ├", " ├", " ├", " *",
    ]  # fmt: skip


def test_following_a_line_down_leads_to_the_base():
    rng, (first,) = random.Random(0), experiments([1])
    history = [first]
    history += [replace(first, n=n, parent=rng.randrange(max(n - 9, 0), n)) for n in range(1, 500)]
    drawn, rows = lines(history), history[::-1]
    assert max(map(len, drawn)) == MAX_COLUMNS + 1
    for y, line in enumerate(drawn[:-1]):
        if UNLINKED not in line:
            x = next(line.index(sign) for sign in ("├", "┤", "┌", NODE) if sign in line)
            end = next(at for at in range(y + 1, len(rows)) if drawn[at][x] not in "│├┤")
            assert (drawn[end][x], rows[end].n) == (NODE, rows[y].parent)


def test_a_proposal_that_was_merged_onto_a_keep_hangs_from_that():
    known = {e.n: e for e in branching()}
    assert [base_of(replace(known[6], parent=best), known) for best in (4, 8)] == [5, 8]


def test_a_row_whose_base_is_above_it_has_no_line_that_leads_elsewhere():
    first, merged, keep = experiments([1, 3, 2])
    history = [first, replace(merged, parent=2), replace(keep, parent=0)]
    assert [UNLINKED in line for line in lines(history)] == [False, True, False]


def test_only_the_rows_that_are_asked_for_are_worked_out():
    tree = tree_of(list(experiments(range(10_000))))
    tree.line(20)
    assert len(tree._drawn) == 21


async def test_a_combination_shows_its_parts(screen):
    async with screen(Told([started(), *map(Decided, branching())]), (80, 24)) as pilot:
        await until(pilot, "1 held")
        await pilot.press("2", *["left"] * 7)
        for shown in ("4 ▲ kept", "10 △ discarded", "+ 3 ◐ in #4", "5 ◐ was held", "11 ◐ held"):
            await until(pilot, shown)
        await pilot.press("4")
        for shown in ("#4 against #0", "+ #1 held +3.3% Cache the template", "+ #3 held"):
            await until(pilot, shown)
        await pilot.press("1")
        await until(pilot, "◐ held  ○ discarded  ▲△ combined")
        assert [text(pilot.app).count(mark) for mark in "◐▲△"] == [6, 2, 2]
        pilot.app.receive(RolledBack(0))
        await pilot.press("2")
        await until(pilot, "4 ◌ undone")
        assert "held" not in text(pilot.app).splitlines()[0]


async def test_moving_through_the_history_works_nothing_out_again(screen):
    async with screen(Told([started(), *map(Decided, branching())])) as pilot:
        await until(pilot, "1 held")
        view, chart = pilot.app.view, pilot.app.query_one("#metric")
        before = view.account, chart._plot
        await pilot.press("left", "left", "right")
        await until(pilot, "Showing #10")
        assert (view.account, chart._plot) == before


async def test_the_keys_send_the_one_on_show_and_the_reply_is_a_toast(screen):
    async with screen(session := Told([started(), *map(Decided, branching())]), (80, 24)) as pilot:
        await until(pilot, lambda: "C Combine" in footer(pilot))
        await pilot.press("left", "M", "C")
        assert session.sent == [MeasureAgain(10), CombineHeld()]
        pilot.app.receive(Notice("#8 measures 0.74 now.", reply=True))
        await until(pilot, "#8 measures 0.74 now.")
