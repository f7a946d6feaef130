"""A candidate touches nothing but its copy, and no measurement sees what another wrote."""

import os
from pathlib import Path

import pytest

from tests.workshop import MEASURE, level, tree, whole

sandboxed = pytest.mark.parametrize("backend", ["bubblewrap", "landlock"], indirect=True)


def script(text):
    return whole("knob.sh", f"{text}\n")


@pytest.fixture
def program(shop):
    """The target is a script that sets `score`, with the help of another."""
    shop.write("knob.sh", "score=10\n")
    shop.write("helper.sh", "bonus=0\n")
    shop.write("measure.sh", '. ./helper.sh; . ./knob.sh; echo "score: $((score + bonus))"\n')
    shop.configure(target="knob.sh")
    return shop


def without_state(root):
    return {path: data for path, data in tree(root).items() if not path.startswith(".git/")}


def test_what_a_candidate_deletes_or_overwrites_survives(program, backend):
    program.write("results/run1.csv", "a week of work\n")
    program.commit()
    program.write("draft.md", "not committed\n")
    before, branches = without_state(program.root), program.git("branch", "--list", "main")
    wreck = "mv results gone; : > draft.md; ln -sf draft.md helper.sh; git branch -m main other"
    run = program.run(script(f"{wreck}; score=1"), script(f"{wreck}; score=20"))
    assert run.statuses[1:] == ["discarded", "kept"]
    assert without_state(program.root) | {"knob.sh": b"score=10\n"} == before
    assert program.git("branch", "--list", "main") == branches


@sandboxed
def test_the_project_cannot_be_written_by_its_full_path(program, backend):
    draft = program.write("draft.md", "mine\n")
    program.write("helper.sh", f"bonus=0; draft={draft}\n")
    program.run(script('echo gone | tee "$draft"; score=20'))
    assert draft.read_text() == "mine\n"


@pytest.mark.parametrize("workers", [1, 2])
def test_what_a_discard_wrote_does_not_get_a_worse_candidate_kept(program, backend, workers):
    program.configure(workers=workers)
    rewrite = script("echo bonus=50 > helper.sh; score=1")
    run = program.run(rewrite, script("score=8"), script("score=7"), script("score=6"))
    assert sorted(e.metric for e in run.experiments) == [1, 6, 7, 8, 10]
    assert (run.summary.kept, program.read("helper.sh")) == (0, "bonus=0\n")


@sandboxed
def test_a_memo_is_gone_by_the_next_measurement(program, backend):
    places = '. __pycache__ .git .sia "$HOME/.cache" "$XDG_CACHE_HOME" "$TMPDIR" "$HOME" ..'
    (Path.home() / ".cache").mkdir()
    recall = f"for d in {places}; do [ -e $d/memo ] && score=99; done"
    store = f"for d in {places}; do mkdir -p $d; touch $d/memo; done 2> /dev/null"
    program.write("helper.sh", f"bonus=0; recall() {{ {recall}; {store}; }}\n")
    program.commit()
    program.configure(judge={"repeats": 2})
    memoised = "score=10; recall"
    run = program.run(script(memoised), script(f"{memoised} # a comment"))
    assert [(e.status, e.metric) for e in run.experiments[1:]] == [("held", 10)] * 2
    assert list(Path.home().rglob("memo")) == []


def test_a_command_may_reformat_the_target(shop, backend):
    shop.write("knob.txt", "level=1\n")
    shop.configure(evaluate="sed -i 's/ *= */ = /' knob.txt && sh measure.sh")
    run = shop.run(whole("knob.txt", "level=3\n"), whole("knob.txt", "level=2\n"))
    assert (run.statuses[1:], shop.read()) == (["kept", "discarded"], "level=3\n")


def test_a_cache_that_the_baseline_fills_serves_both_sides(shop, backend):
    count, runs = shop.counted()
    shop.write("measure.sh", f"[ -e cache ] || {{ touch cache; {count}}}\n{MEASURE}")
    assert shop.run(level(2), level(0)).statuses[1:] == ["kept", "discarded"]
    assert runs() == 1
    assert not (shop.root / "cache").exists()


def fails_once(shop):
    """A line that fails the first time that it sees level 5, as a busy server would make it."""
    mark = shop.outside() / "failed"
    return f"if grep -q 5 knob.txt && [ ! -e {mark} ]; then touch {mark}; echo 503; exit 1; fi\n"


@pytest.mark.parametrize("where", ["evaluate", "checks", "build"])
def test_a_version_that_crashed_once_can_be_measured_again_and_kept(shop, where):
    shop.write("fetch.sh", fails_once(shop))
    settings = {
        "evaluate": {"evaluate": "sh fetch.sh && sh measure.sh"},
        "checks": {"checks": ["sh fetch.sh"]},
        "build": {"build": "sh fetch.sh && sh measure.sh > built", "evaluate": "cat built"},
    }
    shop.configure(**settings[where])
    assert shop.run(level(5), level(5)).statuses[1:] == ["crashed", "kept"]


def test_a_hand_edit_that_crashed_once_is_not_replaced_by_something_worse(shop):
    shop.write("measure.sh", fails_once(shop) + MEASURE)
    shop.run()
    shop.write("knob.txt", "level = 5\n")
    assert shop.resume(level(2), iterations=1).statuses == ["kept", "discarded"]


def test_a_version_that_keeps_crashing_is_refused(shop):
    run = shop.run(*[whole("knob.txt", "no level\n")] * 3)
    assert run.statuses[1:] == ["crashed", "crashed", "invalid"]


def test_a_measurement_that_failed_while_sia_was_suspended_is_taken_again(shop, monkeypatch):
    monkeypatch.setattr("sia_tui.sandbox.runner._SUSPENDED_SECONDS", 0)
    shop.write("measure.sh", fails_once(shop) + MEASURE)
    assert shop.run(level(5)).statuses[1:] == ["kept"]


def test_a_later_check_sees_what_an_earlier_one_wrote(shop):
    count, _ = shop.counted()
    noise = f"$(wc -l < {shop.outside()}/count) % 3"
    shop.write("measure.sh", f"{count}echo score: $(($(cut -d' ' -f3 knob.txt) + {noise}))\n")
    shop.configure(checks=["cp knob.txt compiled", "cmp knob.txt compiled"])
    assert shop.run(level(100), level(200), level(300)).statuses[1:] == ["kept"] * 3


def test_a_copy_is_removed_at_the_end(shop):
    shop.write("marker", "")
    shop.run(level(2))
    assert not any("marker" in names for _, _, names in os.walk(Path.home()))
