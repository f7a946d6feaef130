"""What the screen shows and sends, for events that a real run seldom makes on cue."""

import pytest
from textual import events

from sia_tui.core.change import Change
from sia_tui.core.commands import Answer, Choice, Question, SetReview, Stop
from sia_tui.core.errors import SiaError
from sia_tui.core.events import (
    Answered,
    Asked,
    Decided,
    Notice,
    Phase,
    Proposed,
    Said,
    Voice,
    Working,
)
from sia_tui.core.experiment import Level, Record, Review, Verdict
from sia_tui.tui import run_screen
from sia_tui.tui.panes.diff import DiffPane
from sia_tui.tui.view import PANES
from tests.tui.story import (
    Told,
    asked,
    engine_thread_of,
    experiments,
    footer,
    proposal,
    started,
    text,
    until,
    until_review,
)

HOSTILE = "[/ [/dim] [b + \x1b[31m\u202e"
SHOWN = "[/ [/dim] [b + ␛[31m<U+202E>"


def answers(session):
    return [(c.question.n, c.choice) for c in session.sent if isinstance(c, Answer)]


async def test_markup_and_escapes_show_literally_everywhere(screen):
    verdict = Verdict("scope", Level.WARN, f"why{HOSTILE}", file=f"where{HOSTILE}")
    story = [
        started(target=f"target{HOSTILE}"),
        *map(Decided, experiments()),
        Said(13, Voice.OUTPUT, f"log{HOSTILE}"),
        proposal(13, f"idea{HOSTILE}", (verdict,))[0],
        Asked(Question(13, 0, f"question{HOSTILE}", (Choice.APPROVE,))),
    ]
    record = Record(Change(f"path{HOSTILE}", "", f"code{HOSTILE}\n").diff)
    async with screen(Told(story, record), (200, 40)) as pilot:
        for place in ("target", "log", "idea", "why", "where", "question", "path", "code"):
            await until(pilot, place + SHOWN)
        pilot.app.receive(Notice(f"toast{HOSTILE}", warning=True))
        await until(pilot, lambda: text(pilot.app).count("toast" + SHOWN) == 2)
        assert not {"\x1b", "\u202e"} & set(text(pilot.app))


async def test_a_key_read_before_the_paint_decides_nothing(screen):
    session = Told(until_review()[:-2])
    async with screen(session) as pilot:
        await until(pilot, "PROPOSING")
        early = events.Key("a", "a")
        for event in proposal(13):
            pilot.app.receive(event)
        await asked(pilot, 13)
        pilot.app.post_message(early)
        await pilot.press("r")
        assert answers(session) == [(13, Choice.REJECT)]


async def test_enter_and_escape_never_decide(screen):
    session = Told(until_review())
    async with screen(session) as pilot:
        await asked(pilot, 13)
        for pane in "12345":
            await pilot.press(pane, "enter", "escape", "space")
        assert session.sent == []


async def test_one_selection_drives_the_panes_and_holds_approval(screen):
    session = Told(until_review()[-2:], past=until_review()[:-2])
    async with screen(session) as pilot:
        await asked(pilot, 13)
        await pilot.press("down", "j", "a", "r")
        for shown in ("#11 against #9", "● kept 0.82", "peak_mb 212", "stored log", "Showing #11"):
            await until(pilot, shown)
        assert "WARN" not in text(pilot.app)
        assert "Approve" not in footer(pilot)
        assert session.sent == []
        await pilot.press("escape")
        await asked(pilot, 13)
        await pilot.press("a")
        assert answers(session) == [(13, Choice.APPROVE)]


async def test_the_history_scrolls_to_its_selection_and_takes_clicks(screen):
    async with screen(Told(until_review())) as pilot:
        await asked(pilot, 13)
        await pilot.press("G")
        await until(pilot, " 0 ■ baseline")
        await pilot.press("g")
        await until(pilot, "13 … pending")
        await pilot.click("#history", offset=(5, 3))
        assert pilot.app.view.selected == 11
        await pilot.press("pagedown", "k")
        assert pilot.app.view.selected == 11 - pilot.app.pane.page + 1


@pytest.mark.parametrize("size", [(120, 36), (80, 24)])
async def test_digits_and_tab_reach_every_pane(screen, size):
    async with screen(Told(until_review()), size) as pilot:
        await asked(pilot, 13)
        for keys in ("12345", ["tab"] * 5):
            for key, pane in zip(keys, PANES, strict=True):
                await pilot.press(key)
                await until(pilot, f"┏━ {PANES.index(pane) + 1} {pane.title()}")
                assert pilot.app.pane.id == pane
        await pilot.press("shift+tab")
        assert pilot.app.pane.id == "diff"


async def test_the_narrow_layout_follows_the_phase_and_shows_each_proposal(screen):
    async with screen(Told(until_review()[:-2]), (80, 24)) as pilot:
        await until(pilot, "Most wrong answers")
        await pilot.press("2")
        await until(pilot, "12 ○ discarded")
        for event in proposal(13):
            pilot.app.receive(event)
        await asked(pilot, 13)
        assert "End with one letter" in text(pilot.app)


@pytest.mark.parametrize(
    ("choices", "keys", "chosen"),
    [
        ((Choice.MERGE, Choice.LEAVE, Choice.RESTORE), "arm", Choice.MERGE),
        ((Choice.LEAVE,), "armol", Choice.LEAVE),
    ],
)
async def test_a_question_offers_only_its_own_choices(screen, choices, keys, chosen):
    session = Told([*until_review()[:-2], Asked(Question(12, 0, "A file changed.", choices))])
    async with screen(session, (80, 24)) as pilot:
        await asked(pilot, 12)
        assert {c for c in Choice if c.title() in footer(pilot)} == set(choices)
        assert "l Leave    go on with the files as they are" in text(pilot.app)
        await pilot.press(*keys)
        assert answers(session) == [(12, chosen)]


async def test_an_answer_from_elsewhere_closes_the_question(screen):
    session = Told([*until_review(), Answered(), Working(Phase.RETRYING, "Trying again in 4s")])
    async with screen(session) as pilot:
        await until(pilot, "Trying again in 4s")
        await pilot.press("a")
        assert session.sent == []


async def test_a_proposal_on_a_new_parent_shows_its_new_diff(screen):
    session = Told(until_review())
    stored = [Record(Change("f", "", "first\n").diff)]
    session.record = lambda n: stored[-1]
    async with screen(session) as pilot:
        await until(pilot, "+ first")
        stored.append(Record(Change("f", "", "second\n").diff))
        pilot.app.receive(Proposed(proposal(13)[0].candidate))
        await until(pilot, "+ second")
        assert "+ first" not in text(pilot.app)


async def test_quick_presses_of_the_mode_key_add_up(screen):
    session = Told(until_review())
    async with screen(session) as pilot:
        await asked(pilot, 13)
        await pilot.press("A", "A", "A", "A")
        modes = (Review.KEEPS, Review.RISKY, Review.NONE, Review.EACH)
        assert session.sent == [SetReview(mode) for mode in modes]


async def test_the_transcript_follows_until_it_is_scrolled(screen):
    lines = "".join(f"line {i};\n" for i in range(100))
    async with screen(Told([started(), Said(0, Voice.OUTPUT, lines)])) as pilot:
        await until(pilot, "line 99;")
        await pilot.press("3", "g")
        await until(pilot, "line 0;")
        pilot.app.receive(Said(0, Voice.OUTPUT, "news\n"))
        pilot.app.receive(Working(Phase.MEASURING, "Still at it"))
        await until(pilot, "Still at it")
        assert "line 0;" in text(pilot.app)
        await pilot.press("G")
        pilot.app.receive(Said(0, Voice.OUTPUT, "later news\n"))
        await until(pilot, "later news")


async def test_the_end_of_a_long_line_of_a_long_diff_can_be_read(screen):
    after = "x = 1\n" * 5000 + "word " * 60 + "END\n"
    async with screen(Told(until_review(), Record(Change("f.py", "", after).diff))) as pilot:
        await until(pilot, "+5001 -0")
        await pilot.press("4", "G")
        await until(pilot, "END")
        assert "5001 + word" in text(pilot.app)


async def test_any_size_works_and_names_a_missing_sandbox(screen):
    async with screen(Told([started(sandbox="none"), *until_review()[1:]])) as pilot:
        await asked(pilot, 13)
        for size in [(1, 1), (7, 30), (120, 2), (22, 10), (100, 28), (40, 16)]:
            await pilot.resize_terminal(*size)
            await pilot.press("1", "3")
            if size[0] >= 22:
                await until(pilot, "sandbox: none")
        assert pilot.app.is_running


async def test_ctrl_c_quits_only_the_second_time(screen, monkeypatch):
    monkeypatch.setattr("sia_tui.tui.controls.SECOND_INTERRUPT", 600)
    session = Told(until_review())
    async with screen(session) as pilot:
        await pilot.press("ctrl+c")
        await until(pilot, "again to quit")
        assert session.sent == []
        await pilot.press("ctrl+c")
        assert session.sent == [Stop()]


def test_the_engines_error_closes_the_screen_and_is_raised(headless):
    def fail(emit):
        raise SiaError("no baseline")

    session = Told([])
    session.run = fail
    with pytest.raises(SiaError, match="no baseline"):
        run_screen(engine_thread_of(session))


def test_a_crash_stops_the_engine_and_prints_no_locals(headless, monkeypatch, capfd):
    def crash(self):
        key = "made-up-" + "value"
        raise ZeroDivisionError(len(key))

    monkeypatch.setattr(DiffPane, "lay_out", crash)
    session = Told(until_review())
    with pytest.raises(ZeroDivisionError):
        run_screen(engine_thread_of(session))
    assert Stop() in session.sent
    assert "made-up-value" not in "".join(capfd.readouterr())
