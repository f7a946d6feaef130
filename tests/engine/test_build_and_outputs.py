import sys

import pytest

from sia_tui.core.commands import Choice
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Measured
from tests.workshop import MEASURE, after, level, tree, whole


@pytest.fixture
def built(shop):
    """The evaluation reads only what the build wrote. Gives the levels that were built."""
    log = shop.outside() / "built"
    shop.write("build.sh", f"grep level knob.txt >> {log} || exit 2\nsh measure.sh > program\n")
    shop.configure(build="sh build.sh", evaluate="cat program")
    return lambda: [int(line.split()[2]) for line in log.read_text().splitlines()]


def test_each_version_is_built_once_however_often_it_is_measured(shop, built, backend):
    shop.configure(judge={"repeats": 3})
    run = shop.run(level(3), level(2), level(4))
    assert [e.metric for e in run.experiments] == [1, 3, 2, 4]
    assert built() == [1, 3, 2, 4]
    assert not (shop.root / "program").exists()


def test_a_failed_build_is_a_crash_and_no_older_program_stands_in(shop, built, workspace):
    run = shop.run(level(3), whole("knob.txt", "nothing\n"), level(4))
    assert run.statuses[1:] == ["kept", "crashed", "kept"]
    assert run.experiments[2].reason.startswith("the build failed")


def test_a_baseline_that_does_not_build_stops_the_run(shop):
    shop.configure(build="echo no compiler; exit 1")
    with pytest.raises(SiaError, match="the build failed: exit code 1: no compiler"):
        shop.run(level(2))


def test_the_build_is_not_timed(shop):
    shop.configure(build="sleep 0.3", judge={"repeats": 1})
    run = shop.run(level(2))
    timed = sum(e.score.seconds for e in run.events if isinstance(e, Measured) and e.n == 1)
    assert run.experiments[1].seconds - timed >= 0.29


@pytest.mark.parametrize("workers", [1, 2])
def test_make_builds_each_side_from_its_own_sources(shop, workers):
    shop.write("Makefile", "program: knob.txt bonus\n\tcat knob.txt bonus > program\n")
    shop.write("bonus", "a = 0\n")
    shop.write("measure.sh", "awk '{ sum += $3 } END { print \"score:\", sum }' program\n")
    shop.configure(build="make", workers=workers, judge={"repeats": 2})
    run = shop.run(level(0), after(lambda: shop.write("bonus", "a = 10\n"), level(2)))
    assert (run.summary.baseline, run.summary.best) == (11, 12)


@pytest.fixture
def trained(shop):
    """The evaluation writes a model, and would score 99 if it found one."""
    script = "[ -e out/model ] && { echo score: 99; exit; }\nmkdir -p out; cp knob.txt out/model\n"
    shop.write("measure.sh", f"{script}touch out/litter\n{MEASURE}")
    shop.configure(outputs=["out/model"])
    return lambda: tree(shop.root / "out")


def model(value):
    return {"model": f"level = {value}\n".encode()}


def test_outputs_come_with_a_keep_only_and_no_measurement_sees_them(shop, trained, backend):
    seen = []
    replies = (after(lambda: seen.append(trained()), level(value)) for value in (0, 3, 2))
    run = shop.run(*replies)
    assert [e.metric for e in run.experiments] == [1, 0, 3, 2]
    assert [*seen, trained()] == [{}, {}, model(3), model(3)]
    assert shop.resume(level(2.5), iterations=4).statuses == ["discarded"]


def test_outputs_are_the_winners_though_its_rival_was_measured_last(shop, trained):
    shop.configure(judge={"repeats": 2})
    shop.run(level(3))
    assert trained() == model(3)


def test_a_changed_project_alone_brings_no_outputs(shop, trained):
    shop.run()
    shop.write("measure.sh", "# edited\n" + shop.read("measure.sh"))
    shop.resume(level(0), iterations=1)
    assert trained() == {}


def test_a_rollback_restores_the_outputs_and_the_users_own_are_saved(shop, trained):
    shop.write("out/model", "a week of training\n")
    shop.commit()
    shop.run(level(2), level(3), level(0))
    shop.write("out/model", "tuned by hand\n")
    for n, value in [(1, 2), (0, 1), (2, 3)]:
        shop.sia("rollback", "--to", n)
        assert trained() == model(value)
    saved = tree(shop.root / ".git/sia/replaced").values()
    assert sorted(saved) == [b"a week of training\n", b"tuned by hand\n"]


def test_a_restored_discard_gets_its_own_outputs(shop, trained):
    shop.run(level(3), level(2))
    shop.sia("rollback", "--to", 2)
    assert trained() == {}
    shop.resume(iterations=2)
    assert trained() == model(2)


def test_a_rejected_or_failed_winner_leaves_no_outputs(shop, trained):
    shop.configure(review="keeps", checks=["! grep -q 9 out/model"])
    run = shop.run(level(2), level(5), level(9), answers=[Choice.APPROVE, Choice.REJECT])
    assert (run.statuses[1:], trained()) == (["kept", "rejected", "crashed"], model(2))


def test_a_folder_of_outputs_holds_only_the_kept_versions(shop):
    shop.write("out/mine", "mine\n")
    shop.write("measure.sh", "mkdir -p out; touch out/$(cut -d' ' -f3 knob.txt).pt\n" + MEASURE)
    shop.configure(outputs=["out"])
    shop.run(level(2), level(3))
    assert sorted(tree(shop.root / "out")) == ["3.pt", "mine"]


def test_outputs_never_replace_the_repository(shop):
    shop.write("measure.sh", f"touch made; {MEASURE}")
    shop.configure(outputs=["."])
    shop.commit()
    shop.run(after(lambda: shop.git("commit", "--allow-empty", "-m", "mine"), level(2)))
    assert "mine" in shop.git("log", "-1")
    assert [(shop.root / name).exists() for name in ("made", ".sia")] == [True, False]


@pytest.mark.parametrize("first", ["cp knob.txt made.py", "ln -sf knob.txt made.py"])
def test_no_bytecode_of_the_warm_up_stands_in_for_a_target(shop, first):
    same_second = "touch -d 2020-01-01 made.py"
    show = "import made; print('score:', made.level)"
    shop.write("measure.sh", f'{first}; {same_second}; {sys.executable} -E -c "{show}"\n')
    assert [e.metric for e in shop.run(level(2)).experiments] == [1, 2]


@pytest.mark.parametrize("noisy", [False, True])
def test_in_the_project_a_check_sees_what_the_winner_wrote(shop, noisy):
    count, _ = shop.counted()
    noise = f"$(wc -l < {shop.outside()}/count) % 3" if noisy else 0
    score = f"echo score: $(($(cut -d' ' -f3 knob.txt) + {noise}))\n"
    shop.write("measure.sh", f"{count}cp knob.txt model.txt\n{score}")
    shop.configure(workspace="project", checks=["cmp knob.txt model.txt"])
    assert shop.run(level(100)).statuses == ["baseline", "kept"]


def test_in_the_project_a_steady_keep_leaves_its_own_files(shop):
    shop.write("measure.sh", shop.read("measure.sh") + "cp knob.txt model.txt\n")
    shop.configure(workspace="project")
    shop.run(level(2))
    assert shop.read("model.txt") == "level = 2\n"
