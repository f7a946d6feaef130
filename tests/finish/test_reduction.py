"""Which changes stay, on texts and scores that need no project."""

import asyncio
import random
from itertools import accumulate
from unittest import mock

import pytest

from benchmarks.finish import finish, lineage_of, simulate
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.search.sequential import BASELINE_REPEATS, FINAL_PAIRS
from sia_tui.session.finish import undo
from sia_tui.session.finish.lineage import Lineage
from sia_tui.session.finish.reduction import in_question
from sia_tui.store.files import File


def reduced(texts, score, author=Author.MODEL, noise=0):
    return asyncio.run(finish(lineage_of(texts, author), score, noise))


@pytest.mark.parametrize(
    ("texts", "score", "kept", "text"),
    [
        # Each makes the other redundant, so one must stay.
        (["a\nb\n", "fast\nb\n", "fast\nfast\n"], lambda t: "fast" in t, [1], "fast\nb\n"),
        # Overwritten by a change that matters, and by one that does not.
        (["a\n", "good\n", "goodgood\n"], lambda t: t.count("good"), [2], "goodgood\n"),
        (["a\n", "good\n", "good # so\n"], lambda t: t.count("good"), [1], "good\n"),
        # The second edits a part of what the first wrote.
        (["a\n", "x\ny\n", "x\ngood\n"], lambda t: t.count("good"), [1, 2], "x\ngood\n"),
        # One only takes back another.
        (
            ["a\nb\n", "bad\nb\n", "a\nb\n", "a\nup\n"],
            lambda t: ("up" in t) - ("bad" in t),
            [3],
            "a\nup\n",
        ),
        # Numbers in one line.
        (["f(1, 1)\n", "f(7, 1)\n", "f(7, 5)\n"], lambda t: "5" in t, [2], "f(1, 5)\n"),
        # A deletion beside an edit.
        (["a\nb\nc\n", "a\nc\n", "a\nup\n"], lambda t: "up" in t, [2], "a\nb\nup\n"),
    ],
)
def test_changes_that_meet(texts, score, kept, text):
    assert reduced(texts, lambda t: float(score(t)))[:2] == (kept, text)


def test_hundreds_of_the_tuners_keeps_cost_no_more_than_its_constants():
    values, texts = [0] * 6, []
    for n in range(301):
        values[n % 6] = n
        texts.append(f"WEIGHTS = {values}\n")

    def score(text):
        return sum(map(int, text[11:-2].split(",")[:4]))

    kept, text, count = reduced(texts, score, Author.TUNER)
    assert (kept, text) == ([295, 296, 297, 300], "WEIGHTS = [300, 295, 296, 297, 0, 0]\n")
    assert len(in_question(lineage_of(texts, Author.TUNER))) == 6
    assert count <= 2 * BASELINE_REPEATS + 2 * 6


def test_the_tuners_numbers_are_left_out_one_by_one():
    values = ["111", "191", "157", "557", "757"]
    texts = [f"\ufeffa = {a}\r\nb = {b}, c = {c}\r\n" for a, b, c in values]
    titles = [change.hypothesis for change in lineage_of(texts, Author.TUNER).changes.values()]
    assert titles == ["", "b 1 → 5", "c 1 → 7", "", "a 1 → 7"]
    kept, text, _ = reduced(texts, lambda t: t.count("7"), Author.TUNER)
    assert (kept, text) == ([3, 5], "\ufeffa = 7\r\nb = 1, c = 7\r\n")


def test_a_run_of_the_tuners_changes_is_taken_out():
    texts = [f"{[*range(1, n + 1), *[0] * (200 - n)]}\n" for n in range(201)]
    steps = list(lineage_of(texts, Author.TUNER).steps(range(2, 201, 2)))
    assert [n for n, _, _ in steps] == list(range(2, 201, 2))
    assert steps[-1][2]["f"].data.decode() == f"{[n * (n % 2 == 0) for n in range(1, 201)]}\n"


def test_each_change_to_one_file_is_compared_once_however_many_versions_are_made(monkeypatch):
    def text(changed):
        return "".join(f"{'fast' if n in changed else 'slow'}_{n}()\n" for n in range(1, 61))

    monkeypatch.setattr(undo, "splices", compare := mock.Mock(wraps=undo.splices))
    lineage = lineage_of([text(range(n + 1)) for n in range(61)])
    needed = range(2, 61, 2)
    kept, _, _ = asyncio.run(finish(lineage, lambda t: sum(f"fast_{n}(" in t for n in needed), 0))
    commits = [after["f"].data.decode() for _, _, after in lineage.steps(kept)]
    assert commits == [text(range(2, n + 1, 2)) for n in needed]
    assert compare.call_count == 60


def test_whatever_the_edits_each_earlier_version_comes_back_exactly():
    chance = random.Random(0)
    for _ in range(200):
        rows, versions = [], []
        for _ in range(8):
            at, count = chance.randrange(len(rows) + 1), chance.randrange(3)
            rows[at : at + count] = chance.choices(["\n", "a = 1\n", "a = 22\n", "b\r\n"], k=count)
            rows[at:at] = chance.choices(["c", "d\n"], k=chance.randrange(2))
            del rows[: chance.randrange(2)]
            versions.append(File("".join(rows).encode()) if chance.random() < 0.9 else None)
        history = undo.FileHistory(versions[0])
        edits = [history.add(version) for version in versions[1:]]
        for count, version in enumerate(versions):
            later = {edit for made in edits[count:] for edit in made}
            assert history.without(later.__contains__) == version


def test_a_file_cannot_go_while_a_later_edit_of_it_stays():
    made, edited = ({"f": File(data)} for data in (b"a\n", b"b\n"))
    assert undo.undo({}, made, made) == undo.undo(made, edited, {}) == {}
    with pytest.raises(undo.UndoConflict):
        undo.undo({}, made, edited)


def test_any_choice_of_separate_changes_gives_exactly_those():
    chance = random.Random(0)
    for _ in range(50):
        edits = [chance.choice(["", f"new {c}\n", f"{c}\nmore {c}\r\n"]) for c in "abcdef"]

        def text(kept, edits=edits):
            rows = enumerate("abcdef", 1)
            return "".join(f"[{c}]\n" + (edits[n - 1] if n in kept else f"{c}\n") for n, c in rows)

        order = chance.sample(range(1, 7), 6)
        lineage = lineage_of([text(order[:count]) for count in range(7)])
        kept = chance.sample(range(1, 7), chance.randrange(7))
        assert lineage.version(kept)["f"].data.decode() == text([order[n - 1] for n in kept])


def test_under_noise_useless_changes_go_and_small_losses_do_not_add_up():
    clear = simulate([10, 0, 3, 0, 10], spikes=0, runs=25)
    assert clear["useless dropped"] > 0.75 and clear["3 sd or more dropped"] == 0
    assert simulate([20, *[0.5] * 10], spikes=0, runs=25)["loss over a tenth"] <= 0.05


def test_a_patch_that_falls_short_when_it_is_confirmed_is_not_used():
    chance, seen = random.Random(0), []

    def score(text):
        seen.append(text)
        # It measures well without b until the start is measured once more, after the whole gain.
        lost = text == "a\n" and seen.count("") > FINAL_PAIRS
        return 100 + 30 * ("a" in text) - 10 * lost + chance.gauss(0, 1)

    texts = list(accumulate(["", "a\n", "b\n"]))
    assert reduced(texts, score, noise=1)[0] == [1, 2]
    assert seen[-2:] == ["a\n", "a\nb\n"]


def test_each_part_of_a_combination_is_a_change_and_a_useless_one_is_left_out():
    story = [  # the lines that it has changed, the best that it would replace, and its parents
        ("", None, ()),
        ("a", 0, ()),
        ("b", 0, ()),  # a tie
        ("bc", 0, (2,)),
        ("abc", 0, (1, 3)),  # a combination that is held in turn
        ("d", 0, ()),
        ("bde", 5, (2,)),  # written on the tie, and merged onto a keep
        ("abcde", 5, (4, 6)),
    ]

    def text(changed):
        return "".join(f"{c.upper() if c in changed else c}\n" for c in "abcde")

    known = {
        n: Experiment(
            n=n,
            parent=parent,
            parents=parents,
            author=Author.SIA if len(parents) > 1 else Author.MODEL,
            hypothesis=f"idea {n}",
            version=text(changed),
            status=Status.KEPT if n in (5, 7) else Status.HELD,
        )
        for n, (changed, parent, parents) in enumerate(story)
    }
    line = [known[n] for n in (0, 5, 7)]
    lineage = Lineage(line, lambda version: {"f": File(version.encode())}, known=known)
    assert [change.n for change in lineage.changes.values()] == [5, 1, 2, 3, 6]
    kept, result, _ = asyncio.run(finish(lineage, lambda t: sum(c in t for c in "ACDE"), 0))
    assert ([lineage.changes[n].n for n in kept], result) == ([5, 1, 3, 6], text("acde"))
