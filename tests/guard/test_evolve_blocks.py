"""A target with EVOLVE-BLOCK markers changes only between them, whoever proposes."""

import pytest

from sia_tui.core.change import Change
from sia_tui.core.commands import Choice, Revise
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Decided
from sia_tui.propose.tuner.constants import find_constants
from tests.scripted import calls
from tests.workshop import block, save, whole

START, END = "# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\n"
TWO = f"top = 10\n{START}a = 20\n{END}middle = 30\n{START}b = 40\n{END}bottom = 50\n"
BLOCKED = {"outside-block": "block"}


@pytest.mark.parametrize("ends", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "new", "allowed"),
    [
        ("a = 20\n", "a = 21\nmore = 1\n", True),
        ("b = 40\n", "", True),
        ("bottom = 50\n", "bottom = 50", True),
        ("top = 10", "top = 11", False),
        ("middle = 30\n", "", False),
        ("bottom = 50\n", "bottom = 50\nmore = 1\n", False),
        ("bottom = 50\n", "", False),
        (f"{END}middle = 30\n", f"middle = 30\n{END}", False),
        (f"{END}middle = 30\n{START}", "middle = 30\n", False),
        ("a = 20\n", f"{END}a = 20\n{START}", False),
        ("a = 20\n", f"{START}a = 20\n{END}", False),
        (START, "# EVOLVE-BLOCK-START here\n", False),
        (TWO, "a = 20\n", False),
    ],
)
def test_only_the_lines_between_markers_may_change(findings, ends, old, new, allowed):
    before, after = (text.replace("\n", ends) for text in (TWO, TWO.replace(old, new)))
    assert findings(after, before=before) == ({} if allowed else BLOCKED)


@pytest.mark.parametrize(
    "comment",
    [
        "# {}: tuning",
        "  // {}",
        "/* {} */",
        "<!-- {} -->",
        "(* {} *)",
        "! {}",
        "-- {}",
        "x = 1  # {}",
    ],
)
def test_markers_count_in_any_kind_of_comment(findings, comment):
    start, end = (comment.format(f"EVOLVE-BLOCK-{side}") for side in ("START", "END"))
    before = f"out\n{start}\nin\n{end}\n"
    assert findings(before.replace("in\n", "new\n"), before=before) == {}
    assert findings(before.replace("out\n", "new\n"), before=before) == BLOCKED


@pytest.mark.parametrize(
    "mention",
    [
        'if "# EVOLVE-BLOCK-START" in line:\n"EVOLVE-BLOCK-END",\n',
        "- `EVOLVE-BLOCK-START` is\n- EVOLVE-BLOCK-START\n## EVOLVE-BLOCK-START\n",
        "# EVOLVE-BLOCK-START opens a block\n",
        "# EVOLVE-BLOCK-START opens a block\n# EVOLVE-BLOCK-END closes it\n",
        f"```python\n{START}{END}```\n",
        f"PROMPT = '''Begin with\n{START}'''\n",
        f'quote = \'"""\'  # """\nSAMPLE = """\n{START}{END}"""\n',
    ],
)
def test_text_about_markers_is_no_marker(findings, mention):
    assert findings(f"y = 1\n{mention}", before=f"x = 1\n{mention}") == {}
    assert findings(mention + TWO.replace("20", "21"), before=mention + TWO) == {}
    assert findings(mention + TWO.replace("30", "31"), before=mention + TWO) == BLOCKED


def test_all_of_an_outer_block_may_change(findings):
    before = f"out\n{START}one\n{START}two\n{END}three\n{END}"
    assert findings(before.replace("one", "1").replace("three", "3"), before=before) == {}


def test_a_proposal_cannot_freeze_a_file_by_adding_markers(findings):
    assert findings(f"{START}{END}a = 1\n", before="a = 1\n") == BLOCKED


def test_a_verdict_names_the_line(guard):
    [verdict, *_] = guard().judge([Change("a.txt", TWO, TWO.replace("30", "31"))])
    assert (verdict.finding, verdict.line) == ("outside-block", 5)


def test_a_marker_without_its_partner_opens_nothing(findings):
    assert findings(f"{START}a = 2\n", before=f"{START}a = 1\n") == BLOCKED


@pytest.mark.parametrize(("text", "line"), [(f"a\n{START}b\n", 2), (f"{START}{END}{END}", 3)])
def test_a_session_does_not_start_on_a_marker_without_its_partner(shop, text, line):
    shop.write("knob.txt", text)
    with pytest.raises(ConfigError, match=f"knob.txt, line {line}"):
        shop.run()


def test_the_tuner_sees_only_constants_inside_blocks():
    assert [constant.name for constant in find_constants("a.py", TWO)] == ["a", "b"]


@pytest.fixture
def marked(shop):
    shop.write("knob.txt", TWO)
    shop.write("measure.sh", "awk '/^[a-z]/ { sum += $3 } END { print \"score:\", sum }' knob.txt")
    shop.configure(propose_ahead=False)
    return shop


def test_the_model_is_told_and_an_edit_outside_is_blocked(marked):
    marked.write("knob.txt", TWO.replace("\n", "\r\n"))
    run = marked.run(block("top = 10", "top = 99"), block("a = 20", "a = 21"))
    assert run.statuses[1:] == ["blocked", "kept"]
    assert marked.read() == TWO.replace("20", "21").replace("\n", "\r\n")
    assert "only the lines between" in marked.server.prompts[0]


def test_an_edit_outside_gets_a_repair_turn(marked):
    marked.configure(limits={"max_repairs": 1})
    run = marked.run(block("top = 10", "top = 99"), block("a = 20", "a = 21"), iterations=1)
    assert run.statuses[1:] == ["kept"]
    assert "outside the EVOLVE-BLOCK markers" in marked.server.prompts[1]


def test_spacing_that_a_whole_file_loses_outside_is_put_back(marked):
    marked.write("knob.txt", spaced := TWO.replace("30\n", "30  \n\n\n"))
    marked.run(whole("knob.txt", TWO.replace("20", "21")))
    assert marked.read() == spaced.replace("20", "21")


def test_an_agents_edit_outside_is_refused_at_once(marked):
    marked.configure(llm={"agent_impl": "tools"})
    edits = [("edit", {"path": "knob.txt", "old": old, "new": "99"}) for old in ("10", "20")]
    marked.run(calls(*edits), "Raise it to 99.", iterations=1)
    assert marked.read() == TWO.replace("20", "99")
    assert "outside the EVOLVE-BLOCK markers" in marked.server.results()[0]


def test_a_persons_edit_of_a_proposal_may_reach_outside(marked):
    mine = TWO.replace("10", "11").replace("20", "21")

    def revise(question, session):
        session.send(Revise(question, {"knob.txt": mine}))

    marked.run(block("a = 20", "a = 21"), answers=[revise, Choice.APPROVE])
    assert marked.read() == mine


def test_a_hand_edit_outside_is_adopted_and_built_on(marked):
    def edit(event, session):
        if isinstance(event, Decided) and event.experiment.n == 0:
            save(marked.root / "knob.txt", TWO.replace("10", "11"))

    marked.run(block("a = 20", "a = 21"), react=edit)
    assert marked.read() == TWO.replace("10", "11").replace("20", "21")


@pytest.mark.parametrize("is_theirs", [True, False])
def test_a_waiting_proposal_is_judged_again_when_the_markers_move(marked, is_theirs):
    """The person moves `a` out of its block, or else changes the proposal and a line elsewhere."""
    moved = TWO.replace(f"{START}a = 20\n", f"a = 20\n{START}")

    def edit(question, session):
        save(marked.root / "knob.txt", TWO.replace("40", "41") if is_theirs else moved)
        return Choice.APPROVE

    def revise(question, session):
        session.send(Revise(question, {"knob.txt": TWO.replace("10", "19")}))

    answers = [revise] * is_theirs + [edit] + [Choice.APPROVE] * 2
    marked.run(block("a = 20", "a = 29"), answers=answers)
    assert marked.read() == (TWO.replace("10", "19").replace("40", "41") if is_theirs else moved)
