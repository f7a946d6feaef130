import sqlite3
from contextlib import closing

import pytest

from tests.workshop import level, tree, whole

HOSTILE = "[/red] \x1b[2J\x1b]0;title\x07 \u202eevil"


def test_json_lines_follow_the_contract(shop):
    shop.commit()
    shop.server.script(level(2), "No edit here.")
    done = shop.sia("run", "--json", "--max_iterations", 2)
    session, baseline, kept, invalid, summary = done.lines

    assert done.code == 0
    assert session["event"] == "session"
    assert session["sandbox"] in ("bubblewrap", "landlock")
    assert (baseline["n"], baseline["commit"]) == (0, shop.git("rev-parse", "HEAD"))
    assert kept | {"seconds": 0, "guards": kept["guards"][:1]} == kept | {
        "event": "experiment",
        "session": session["session"],
        "n": 1,
        "status": "kept",
        "metric": 2,
        "best": 2,
        "author": "model",
        "hypothesis": "Try level 2.",
        "commit": shop.git("rev-parse", f"sia/{session['session']}"),
        "measurements": 6,
        "seconds": 0,
        "tokens": {"input": 100, "output": 20},
        "cached_tokens": 0,
        "cost": None,
        "guards": [{"rule": "scope", "verdict": "pass", "detail": "", "file": None, "line": None}],
    }
    assert (invalid["status"], invalid["metric"], invalid["best"]) == ("invalid", None, 2)
    assert summary == summary | {
        "event": "summary",
        "stop_reason": "max_iterations",
        "baseline": 1,
        "best": 2,
        "best_n": 1,
        "ahead": None,
        "ahead_n": None,
        "iterations": 2,
        "kept": 1,
        "measurements": 9,
        "tokens": {"input": 200, "output": 40},
    }
    assert shop.history() == [baseline, kept, invalid]
    assert shop.history("--last", 1) == [invalid]


def test_flags_alone_make_a_run_and_no_gain_is_exit_1(shop):
    (shop.root / "sia.yaml").unlink()
    shop.server.script(level(2))
    done = shop.sia(
        *("run", "--target", "knob.txt", "--evaluate", "sh measure.sh 2>&1"),
        *("--metric", r"score: ([\d.]+)", "--direction", "minimize", "--max-experiments", 1),
        *("--provider", "openai", "--model", "scripted", "--base-url", f"{shop.server.url}/v1"),
        *("--timeout", "1h30m", "--constraint", "Be brief", "--constraint", "Be bold"),
    )
    assert done.code == 1
    assert "minimize" in done.out.splitlines()[0]
    assert "Be brief" in shop.server.prompts[0]


@pytest.mark.parametrize(
    ("settings", "flags", "code", "cause"),
    [
        ({"llm": None}, ["--provider", "anthropic"], 2, "ANTHROPIC_API_KEY"),
        ({"llm": None}, [], 2, "tuner"),
        ({"target": None}, [], 2, "No target"),
        ({"target": "knob.text"}, [], 2, "Did you mean knob.txt?"),
        ({"metric": None}, [], 2, "No metric"),
        ({"metric": "score: ([0-9"}, [], 2, "unterminated"),
        ({"review": "each"}, [], 2, "--review none"),
        ({"limits": {"max_memory_mb": 0}}, [], 2, "limits.max_memory_mb"),
        ({}, ["--max-cost", "--review=none"], 2, "max_cost"),
        ({}, ["--workers", "many"], 2, "workers"),
        ({"evaluate": "echo boom; exit 7"}, [], 3, "exit code 7: boom"),
        ({"evaluate": "echo accuracy 3"}, [], 3, "| accuracy 3"),
    ],
)
def test_an_error_names_its_cause_with_no_traceback(shop, settings, flags, code, cause):
    shop.configure(**settings)
    done = shop.sia("run", "--json", *flags)
    error = done.lines[-1]
    assert (done.code, error["event"]) == (code, "error")
    assert cause in error["message"] + error["hint"]
    assert cause in done.err
    assert "Traceback" not in done.err
    assert shop.server.requests == []
    assert (shop.root / ".sia").exists() == (code == 3)


def test_debug_shows_the_traceback(shop):
    assert "Traceback" in shop.sia("history", "--debug").err


def test_without_git_the_hint_says_to_install_it(shop, monkeypatch):
    monkeypatch.setenv("PATH", str(shop.root))
    done = shop.sia("run")
    assert done.code == 3
    assert "sia needs git" in done.err


def test_untrusted_text_cannot_steer_the_terminal(shop):
    shop.write("measure.sh", "cat knob.txt\n")
    shop.configure(metric="level")
    shop.server.script(whole("knob.txt", f"level = 2\n{HOSTILE}\n", HOSTILE))
    for command in (["run", "--max-iterations", 1], ["history"], ["show", 1]):
        out = shop.sia(*command).out
        assert "[/red] ␛[2J" in out
        assert not {"\x1b", "\x07", "\u202e"} & set(out)


def test_show_prints_a_patch_that_git_applies_exactly(shop):
    shop.write("my notes/é.txt", b"caf\xe9\r\nold")
    shop.configure(target=["knob.txt", "my notes"])
    shop.commit()
    shop.run(level(2) + whole("my notes/é.txt", "café\nnew\n") + whole("my notes/new.txt", "hi\n"))
    kept = tree(shop.root / "my notes")
    assert kept == {"é.txt": b"caf\xe9\r\nnew", "new.txt": b"hi\n"}

    shop.sia("rollback")
    shop.git("apply", stdin=shop.sia("show", 1, "--diff").raw)
    assert (tree(shop.root / "my notes"), shop.read()) == (kept, "level = 2\n")


def test_a_session_is_found_by_prefix_and_the_latest_is_the_default(shop):
    first = shop.run(level(2)).summary.session
    second = shop.run(level(3)).summary.session
    assert [line["session"] for line in shop.history("--sessions")] == [first, second]
    assert shop.history()[-1]["metric"] == 3
    assert shop.history("--session", first[:5])[-1]["metric"] == 2
    assert shop.sia("show", 9).code == shop.sia("history", "--session", "zz").code == 2


def test_a_newer_journal_is_refused_untouched(shop):
    shop.run()
    with closing(sqlite3.connect(shop.root / ".sia/journal.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (shop.root / ".sia/journal.db").read_bytes()
    for command in ("history", "run"):
        done = shop.sia(command)
        assert (done.code, "format 99" in done.err) == (3, True)
    assert (shop.root / ".sia/journal.db").read_bytes() == before


def test_plan_shows_ideas_a_diff_and_verdicts_and_writes_nothing(shop):
    shop.configure(evaluate="touch ran", metric=None)
    shop.server.script(level(2, "1. Raise the level.\n2. Lower it."))
    before = tree(shop.root)
    done = shop.sia("plan", "--goal", "More")
    assert done.code == 0
    for part in ("goal: More", "2. Lower it.", "+level = 2", "PASS  secrets"):
        assert part in done.out
    assert tree(shop.root) == before


def test_the_demo_runs_in_a_repository_of_its_own_with_no_key(shop, tmp_path):
    done = shop.sia("demo", "--dir", tmp_path / "demo", "--max-iterations", 3, "--json")
    summary = done.lines[-1]
    assert (done.code, done.lines[0]["proposer"]) == (0, "tuner")
    assert summary["best"] < summary["baseline"]
    assert summary["holdout"]["improved"]
    assert (tmp_path / "demo/.git/sia/journal.db").exists()
    assert shop.sia("demo", "--dir", tmp_path / "demo").code == 2
