"""Commands that are typed in a subfolder of the project."""

import os
from pathlib import Path

import pytest

from sia_tui.config.load import load_config
from sia_tui.config.root import find_root
from tests.workshop import MEASURE, level


@pytest.fixture
def below(shop):
    shop.write("measure.sh", MEASURE.replace("knob.txt", "src/knob.txt"))
    return shop.write("src/knob.txt", "level = 1\n").parent


@pytest.mark.parametrize("target", ["knob.txt", "*.txt", ".", "../src/knob.txt", "src/knob.txt"])
def test_a_path_in_a_flag_starts_where_it_was_typed(shop, below, target):
    shop.server.script("Ideas.", level(2, path="src/knob.txt"))
    done = shop.sia("plan", "--target", target, "--protect", "../measure.sh", cwd=below)
    assert "target:\n  - src/knob.txt\n" in done.out and "- measure.sh" in done.out


def test_every_command_finds_the_project_and_writes_where_it_was_typed(shop, below):
    shop.configure(target="src/knob.txt")
    shop.commit()
    shop.server.script(*(level(n, path="src/knob.txt") for n in (2, 3)))
    for command in (
        "run --max-iterations 1",
        "resume --max-iterations 2",
        *("history", "show 2", "status", "report -o r.html", "finish --yes --patch f.patch"),
        *("guard f.patch", "prune", "rollback --to 1"),
    ):
        done = shop.sia(*command.split(), cwd=below)
        assert done.code == 0, (command, done.err)
    assert sorted(os.listdir(below)) == ["f.patch", "knob.txt", "r.html"]  # noqa: PTH208
    assert (shop.read("src/knob.txt"), len(shop.history())) == ("level = 2\n", 3)


@pytest.mark.parametrize("in_git", [True, False])
def test_flags_alone_make_a_project_of_the_folder_which_is_found_again(shop, below, in_git):
    if in_git:
        shop.commit()
    (deeper := below / "deeper").mkdir()
    shop.server.script(level(2))
    task = ("--target", "knob.txt", "--evaluate", MEASURE, "--metric", "score")
    model = ("--provider", "openai", "--model", "scripted", "--base-url", f"{shop.server.url}/v1")
    assert shop.sia("run", *task, *model, "--max-iterations", 1, cwd=below).code == 0
    assert (shop.read("src/knob.txt"), shop.read()) == ("level = 2\n", "level = 1\n")
    assert len(shop.sia("history", "--json", cwd=deeper).lines) == 2
    assert shop.sia("history").code == 2


def test_init_writes_here_and_never_above(shop, below):
    above = shop.read("sia.yaml")
    assert shop.sia("init", "--force", "--target", "knob.txt", cwd=below).code == 0
    assert shop.read("sia.yaml") == above
    assert (find_root(below), load_config(below).target) == (below, ("knob.txt",))


def test_the_search_stops_at_another_repository_and_at_the_home_folder(shop, below, tmp_path):
    shop.git("-C", "src", "init", "-q")
    assert find_root(below) == below
    for command in (["add", "-A"], ["commit", "-qm", "Library"]):
        shop.git("-C", "src", *command)
    shop.git("init", "-q")
    shop.git("submodule", "-q", "add", "./src")
    shop.git("submodule", "-q", "absorbgitdirs")
    assert find_root(below) == shop.root

    (Path.home() / "sia.yaml").touch()
    (folder := Path.home().resolve() / "notes").mkdir()
    assert find_root(folder) == folder
