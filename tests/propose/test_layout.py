"""Which targets are sent whole, their order, and asking for the others."""

import tracemalloc

import pytest
from rapidfuzz.distance import Prefix

from sia_tui.core.notebook import Entry, Section
from sia_tui.propose.prompt import PromptBuilder
from tests.workshop import block, whole


def module(n, functions):
    return "".join(
        f"def part_{n}_{i}(rows):\n    return rows[{n}:{i}]\n\n" for i in range(functions)
    )


def library(bench, functions=100, count=22, **llm):
    bench.files = {f"lib/m{n:02}.py": module(n, functions) for n in range(count)}
    bench.server.context_tokens = llm.get("context_tokens", 200_000)
    bench.build(target="lib", llm={"context_tokens": 200_000} | llm, limits={"max_repairs": 0})


def edit(n):
    return block(f"    return rows[{n}:1]", "    return []", f"lib/m{n:02}.py", "Return less.")


def whole_in(bench):
    return [path for path, text in bench.files.items() if text in bench.server.prompts[-1]]


def diagnosis(text):
    async def diagnose():
        return text

    return diagnose


async def test_small_targets_are_all_sent_whole(bench):
    library(bench, functions=20)
    await bench.propose(edit(3))
    assert whole_in(bench) == [*bench.files] and "SHOW" not in bench.server.prompts[0]


@pytest.mark.parametrize(
    "line",
    ["0.5 /src/app/lib/m07.py:3(f)", "0.5 m07.py:3(f)", "in lib.m07.f", "41% [.] part_7_2"],
)
async def test_of_large_targets_what_the_evidence_names_is_whole_and_the_rest_outlined(bench, line):
    library(bench)
    await bench.propose(edit(7), diagnose=diagnosis(f"{line}\n0.1 /usr/lib/python/m08.py:1(g)"))
    assert whole_in(bench) == ["lib/m07.py"]
    assert "lib/m21.py: part_21_0, part_21_1" in bench.server.prompts[0]


@pytest.mark.parametrize(("functions", "keeps"), [(20, 2), (100, 1)], ids=["whole", "outlined"])
@pytest.mark.parametrize("n", [0, 11])
async def test_a_keep_in_one_of_22_files_leaves_most_of_the_prefix(bench, functions, keeps, n):
    library(bench, functions)
    for _ in range(keeps + 1):
        await bench.propose(edit(n))
        bench.files = bench.files | {f"lib/m{n:02}.py": bench.files[f"lib/m{n:02}.py"] + "x = 1\n"}
    before, after = bench.server.prompts[-2:]
    assert Prefix.similarity(before, after) > 0.85 * len(before)


async def test_a_keep_in_the_file_that_the_profile_names_leaves_the_first_segments(bench):
    library(bench, functions=20, provider="anthropic")
    for _ in range(2):
        await bench.propose(edit(0), diagnose=diagnosis("lib/m00.py:1"))
        bench.files = bench.files | {"lib/m00.py": module(0, 21)}
    before, after = (body["messages"][0]["content"] for body in bench.server.requests)
    assert before[:2] == after[:2] and all("cache_control" in each for each in after[:2])
    assert len(after[0]["text"] + after[1]["text"]) > 0.8 * len(bench.server.prompts[1])


@pytest.mark.parametrize(
    "asking", ["SHOW lib/m03.py\nSHOW lib/m04.py", "I need these.\n\n`SHOW m03.py, ./lib/m04.py`"]
)
async def test_a_model_asks_for_files_in_a_turn_that_keeps_the_prefix(bench, asking):
    library(bench)
    proposal = await bench.propose(asking, edit(3))
    first, second = (body["messages"] for body in bench.server.requests)
    assert second[: len(first)] == first and whole_in(bench) == ["lib/m03.py", "lib/m04.py"]
    assert (proposal.hypothesis, [*proposal.edits]) == ("Return less.", ["lib/m03.py"])


async def test_a_file_that_is_asked_for_twice_is_then_sent_unasked(bench):
    library(bench)
    for _ in range(2):
        await bench.propose("SHOW lib/m03.py", edit(3))
    await bench.propose(edit(3))
    assert whole_in(bench) == ["lib/m03.py"]


@pytest.mark.parametrize("name", ["lib/m03.py", "SQL_REGEX"])
async def test_a_file_that_was_asked_for_stays_while_an_idea_names_it(bench, name):
    library(bench)
    bench.files["lib/m03.py"] += "SQL_REGEX = []\n"
    await bench.propose("SHOW lib/m03.py\nSHOW lib/m04.py", edit(5))
    for _ in range(12):
        await bench.propose(edit(5), notebook=(Entry(Section.IDEA, f"Shorten {name}."),))
        assert "lib/m03.py" in whole_in(bench) and "lib/m04.py" not in whole_in(bench)


@pytest.mark.parametrize(
    "blind",
    [
        whole("lib/m03.py", module(3, 100).replace("rows[", "list(rows)[")),
        block("def part_3_1(rows):", "def part_3_1(rows):\n    return []", "lib/m03.py"),
        block("part_3_1", "def part_3_1(): pass", "lib/m03.py"),
        block("    return rows[1]", "    return []", "lib/m03.py"),
    ],
    ids=["whole", "head", "name", "guess"],
)
async def test_an_edit_of_a_file_that_was_only_outlined_brings_the_file_instead(bench, blind):
    library(bench)
    proposal = await bench.propose(blind, edit(3))
    assert whole_in(bench) == ["lib/m03.py"]
    assert proposal.edits == {"lib/m03.py": module(3, 100).replace("rows[3:1]", "[]")}


async def test_a_file_too_large_to_be_sent_is_never_rewritten_from_its_outline(bench):
    library(bench, functions=2, context_tokens=8192)
    bench.files["lib/m03.py"] = module(3, 2000)
    bench.server.default = whole("lib/m03.py", module(3, 2))
    proposal = await bench.propose()
    assert not proposal.edits and "lib/m03.py" in proposal.problem


async def test_asking_brings_only_targets_and_comes_to_an_end(bench):
    library(bench)
    (bench.root / "answers.txt").write_text("private")
    bench.server.default = "SHOW answers.txt\nSHOW ../answers.txt"
    assert not (await bench.propose()).edits
    assert len(bench.server.requests) == 4 and "private" not in bench.server.prompts[-1]


async def test_the_work_for_a_prompt_grows_as_the_number_of_targets_does(bench, monkeypatch):
    looks, can_rewrite = [], PromptBuilder.can_rewrite
    monkeypatch.setattr(PromptBuilder, "can_rewrite", lambda *a: looks.append(1) or can_rewrite(*a))
    library(bench, functions=1, count=1990)
    await bench.proposer.prepare()
    bench.proposer.estimate(bench.brief())
    assert 0 < len(looks) <= 1990


async def test_a_prompt_takes_a_few_times_its_targets_size_in_memory(bench):
    library(bench, functions=20_000, count=1, context_tokens=2_000_000)
    await bench.proposer.prepare()
    tracemalloc.start()
    bench.proposer.estimate(bench.brief())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * len(bench.files["lib/m00.py"])
