import json
import os

import pytest

from sia_tui.core.errors import ConfigError
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.generations.folders import RunFolder, write_file
from sia_tui.store.files import File
from tests.generations.quiz import put, quiz


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_runs_take_the_next_number(tmp_path):
    ids = [RunFolder.create(tmp_path, name).run_id for name in (None, "7", "try-b", None)]
    assert ids == ["1", "7", "try-b", "8"]


def test_an_existing_run_is_never_overwritten(tmp_path):
    assert RunFolder.create(tmp_path, "1") == RunFolder.at(tmp_path, "1")
    with pytest.raises(ConfigError) as caught:
        RunFolder.create(tmp_path, "1")
    assert "sia resume" in caught.value.hint


@pytest.mark.parametrize("run_id", ["", "../x", "a/b", "a b", "1\n", "x" * 300])
def test_a_run_id_is_a_plain_name(tmp_path, run_id):
    with pytest.raises(ConfigError, match="cannot be a run id"):
        RunFolder.create(tmp_path, run_id)


def test_a_generation_holds_its_agent_and_what_made_it(tmp_path):
    run, files = (
        RunFolder.create(tmp_path, None),
        {"target_agent.py": File(b""), "lib/a": File(b"a", True)},
    )
    assert names(run.begin(1, files, "p", "")) == [
        "lib",
        "meta_agent_prompt.txt",
        "target_agent.py",
    ]
    assert os.access(run.generation(1) / "lib/a", os.X_OK)
    assert names(run.begin(2, {}, "p", "i")) == ["feedback_agent_prompt.txt", "improvement.md"]


def test_interrupted_attempts_are_moved_aside(tmp_path):
    run = RunFolder.create(tmp_path, None)
    for data in (b"1", b"2", b"3"):
        run.begin(1, {"a": File(data)}, "", "")
    assert [file.read_text() for file in sorted(run.path.glob("*/a"))] == ["1", "2", "3"]
    assert list(run.path.glob("gen_*")) == [run.generation(1)]


def test_profiles_are_stored_by_role(tmp_path):
    run = RunFolder.create(tmp_path, None)
    run.write_profiles({"model": "a"}, {"model": "b"})
    assert json.loads((run.path / "profiles.json").read_text())["target"] == {"model": "b"}


def test_the_story_keeps_its_start_time_and_a_models_words_as_text(tmp_path):
    run = RunFolder.create(tmp_path, None)
    put(run.path, {"context.md": "**Started**: 2020-01-02 03:04:05\n"})
    common = {"parent": None, "author": Author.MODEL, "hypothesis": "x`\n## <b>\x1b"}
    story = [
        Experiment(n=0, status=Status.BASELINE, metric=0.5, generation=1, **common),
        Experiment(n=1, status=Status.BLOCKED, **common),
    ]
    run.write_context(quiz(tmp_path), story, {"Meta Model": "big", "Task Model": "small"})
    lines = (run.path / "context.md").read_text().splitlines()
    assert {"**Task Model**: small", "**Started**: 2020-01-02 03:04:05"} <= set(lines)
    assert "**Hypothesis**: `x' ## <b>␛`" in lines
    headings = [line for line in lines if line.startswith("## ")]
    assert headings == ["## Generation 1", "## Experiment 1, which never ran"]


@pytest.mark.parametrize("name", ["log", ".log.sia-new"])
@pytest.mark.parametrize(
    "leave",
    [os.mkfifo, lambda p: p.symlink_to("../mine"), lambda p: put(p, {"a/b": ""}).chmod(0)],
    ids=["pipe", "link", "locked folder"],
)
def test_a_log_replaces_whatever_the_agent_left_in_its_way(tmp_path, name, leave):
    put(tmp_path, {"mine": "untouched", "gen/a": ""})
    leave(tmp_path / "gen" / name)
    write_file(tmp_path / "gen", "log", "text")
    assert (tmp_path / "gen/log").read_text() == "text"
    assert (tmp_path / "mine").read_text() == "untouched"
