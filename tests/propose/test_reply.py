import random
from contextlib import suppress
from pathlib import Path

import pytest

from sia_tui.propose.errors import Unusable
from sia_tui.propose.reply.edits import new_texts
from sia_tui.propose.reply.scanner import read

REPLIES = Path(__file__).parent / "replies"
PRIMES = (REPLIES / "original-primes.txt").read_text()
CODE = "def f(x):\n    if x:\n        a = 1\n        b = 2\n    return a\n"
GUIDE = "Title\n=======\n\nRun:\n\n```sh\nmake\n```\n\nThen:\n\n```\nmake test\n```\n\nThe end.\n"
LONG = "".join(f"def f{n}(x):\n    return x + {n}\n" for n in range(100))


def edits(reply, files):
    return new_texts(read(reply, files), files, lambda path: path.startswith("src/"))


def refusal(reply, files):
    with pytest.raises(Unusable) as caught:
        edits(reply, files)
    return caught.value


def block(search, replacement, path=""):
    return f"{path}\n<<<<<<< SEARCH\n{search}=======\n{replacement}>>>>>>> REPLACE\n"


@pytest.mark.parametrize("name", ["whole-1", "whole-2", "whole-3", "whole-4", "sr-4"])
def test_a_small_models_whole_files_are_taken(name):
    reply = (REPLIES / f"{name}.txt").read_text()
    code = reply.split("```python\n")[1].split("```")[0]
    assert edits(reply, {"primes.py": PRIMES}) == {"primes.py": code}


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("whole-5", "no edit"),
        ("sr-1", "fragment"),
        ("sr-3", "changes nothing"),
        *((f"sr-{n}", "markers") for n in (2, 5)),
        *((f"json-{n}", "no edit") for n in range(1, 6)),
    ],
)
def test_a_small_models_other_replies_are_refused(name, problem):
    assert problem in refusal((REPLIES / f"{name}.txt").read_text(), {"p.py": PRIMES}).problem


def test_a_search_that_matches_nothing_gives_the_closest_lines():
    error = refusal(block("def f50(y):\n    return x + 50\n", "pass\n"), {"a.py": LONG})
    assert "def f50(x):\n" in error.detail
    assert "f10(" not in error.detail


def test_a_second_block_that_matches_twice_names_both_places():
    reply = block("a\n", "A\n") + block("b\n", "B\n")
    assert "lines 2, 4" in refusal(reply, {"a.txt": "a\nb\nc\nb\n"}).problem


@pytest.mark.parametrize("margin", ["", "    ", " " * 12, "\t"])
def test_a_block_applies_at_the_files_indentation(margin):
    reply = block(f"{margin}a = 1\n{margin}b = 2\n", f"{margin}for a in x:\n{margin}    b = 3\n")
    new = CODE.replace("a = 1\n        b = 2", "for a in x:\n            b = 3")
    assert edits(reply, {"a.py": CODE}) == {"a.py": new}


def test_part_of_a_line_matches_only_as_whole_words():
    files = {"a.py": "bitrate = 1\nrate = 1.5\nf(rate = 1)"}
    new = "bitrate = 1\nrate = 1.5\nf(rate = 2)"
    assert edits(block("rate = 1\n", "rate = 2\n"), files) == {"a.py": new}


NEW_GUIDE = GUIDE.replace("Run:", "Build:")


@pytest.mark.parametrize(
    "reply",
    [
        block("Title\n=======\n\nRun:\n", "Title\n=======\n\nBuild:\n"),
        block("Run:\n\n```sh\nmake\n```\n", "Build:\n\n```sh\nmake\n```\n"),
        f"```markdown\n{block(GUIDE, NEW_GUIDE, 'guide.md')}```\n",
        f"guide.md\n````markdown\n{NEW_GUIDE}````\nTry:\n```\nmake\n```\n",
        f"guide.md\n```markdown\n{NEW_GUIDE}```\n",
    ],
)
def test_markdowns_own_fences_and_rules_are_not_markers(reply):
    assert edits(reply, {"guide.md": GUIDE}) == {"guide.md": NEW_GUIDE}


def test_a_wrong_search_is_not_cut_short_at_the_files_own_rule():
    reply = block("Title\n=======\n\nRn:\n", "Title\n=======\n\nBuild:\n")
    assert "matches nothing" in refusal(reply, {"guide.md": GUIDE}).problem


def test_a_file_whose_end_is_unclear_is_not_cut_short():
    reply = "a.md\n```\nOne\n```\ncode\n```\nTwo\n```\n"
    assert "longer" in refusal(reply, {"a.md": "One\nTwo\n"}).problem


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (LONG[:120] + "\n# ... rest of the code unchanged\n", "placeholder"),
        (LONG + "// ... existing code ...\n", "placeholder"),
        ("".join(LONG.splitlines(True)[:10]), "fragment"),
        ("".join(LONG.splitlines(True)[:60]), "fragment"),
        ("", "fragment"),
        (LONG, "changes nothing"),
    ],
)
def test_less_than_a_new_whole_file_is_refused(body, problem):
    assert problem in refusal(f"a.py\n```python\n{body}```", {"a.py": LONG}).problem


@pytest.mark.parametrize(
    "reply",
    [
        "<think>\n```\nx = 2\n```\n",
        "<think>\n```\nx = 2\n```\n</think>\nI am done.",
        "maybe\n```\nx = 2\n```\n</think>I am done.",
        "```\nx = 2\n",
        block("x = 1\n", "x = 2\n").removesuffix(">>>>>>> REPLACE\n"),
    ],
)
def test_thoughts_and_unfinished_edits_are_not_applied(reply):
    assert refusal(reply, {"a.py": "x = 1\n"}).problem


def test_a_think_tag_in_a_file_is_the_files():
    new = "Reason in\n<think>\nand\n</think>\n"
    reply = f"<think>hm ```</think>Ask for steps.\n```\n{new}```"
    assert edits(reply, {"p.md": "Answer.\n"}) == {"p.md": new}
    assert read(reply, {}).prose == "Ask for steps."


@pytest.mark.parametrize(
    "opening",
    [
        "src/__a__.py\n```",
        "./src/__a__.py\n\n```python",
        "**`__a__.py`**:\n```",
        "### File: src/__a__.py\n```",
        "Here is the new `__a__.py`:\n```",
        "```python src/__a__.py",
        "```python\nsrc/__a__.py",
    ],
)
def test_a_path_is_found_under_its_decoration(opening):
    files = {"src/__a__.py": "x = 1\n", "src/b.py": "y = 1\n"}
    assert edits(f"Why.\n\n{opening}\nx = 2\n```", files) == {"src/__a__.py": "x = 2\n"}


def test_with_several_targets_an_edit_must_name_its_file():
    assert "name" in refusal("```\nx = 2\n```", {"a.py": "x = 1\n", "b.py": "x = 1\n"}).problem


def test_one_reply_changes_two_files_and_adds_others():
    reply = (
        block("a\n", "A\n", "a.md")
        + block("b\n", "B\n")
        + "b.md\n```\nnew\n```\nsrc/c.py\n```\nc\n```\nsame.md\n```\nsame\n```"
        + block("", "d\n", "\nsrc/d.py")
    )
    files = {"a.md": "a\nb\n", "b.md": "old\n", "same.md": "same\n"}
    new = {"a.md": "A\nB\n", "b.md": "new\n", "src/c.py": "c\n", "src/d.py": "d\n"}
    assert edits(reply, files) == new


@pytest.mark.parametrize("path", ["evaluate.py", "../outside.py", "/abs/a.py", ".env", "Makefile"])
def test_a_path_outside_the_targets_is_passed_on_for_the_guard(path):
    assert edits(block("old\n", "new\n", path), {"a.py": CODE}) == {path: "new\n"}


def test_a_search_in_a_target_that_does_not_exist_creates_nothing():
    assert "src/b.py" in refusal(block("old\n", "new\n", "src/b.py"), {"a.py": CODE}).problem


def test_the_old_code_and_a_usage_example_are_not_the_edit():
    new = CODE.replace("a = 1", "a=2")
    reply = f"Before:\n```\n{CODE}```\nAfter:\n```\n{new}```\nUse:\n```\nprint(f(1))\n```"
    assert edits(reply, {"a.py": CODE}) == {"a.py": new}


def test_any_block_with_a_unique_search_does_what_it_says():
    rng = random.Random(1)
    for _ in range(300):
        rows = [f"{' ' * rng.choice([0, 4])}row {n}\n" for n in range(12)]
        start, end = sorted(rng.sample(range(13), 2))
        new = rng.choices(["new\n", "    new\n", "\n", "```\n", "<think>\n"], k=rng.randrange(4))
        reply = block("".join(rows[start:end]), "".join([*new, "last\n"]))
        expected = "".join([*rows[:start], *new, "last\n", *rows[end:]])
        assert edits(reply, {"a.md": "".join(rows)}) == {"a.md": expected}


def test_any_reply_gives_edits_or_a_reason():
    rng = random.Random(2)
    pieces = ["```", "````py", "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "<think>", "x"]
    pieces += ["</think>", "a.md", "src/b.py", "", "  x", "Title"]
    for _ in range(3000):
        reply = "\n".join(rng.choices(pieces, k=rng.randrange(12)))
        with suppress(Unusable):
            assert edits(reply, rng.choice([{}, {"a.md": GUIDE}, {"a.md": "x", "b.py": ""}]))
