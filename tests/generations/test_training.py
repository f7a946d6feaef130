"""The weights focus through the whole engine: real training once, then weights that count."""

import os
import shutil
import sysconfig
from itertools import pairwise
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from sia_tui.core.bundled import bundled
from sia_tui.core.commands import GoTo, Redo, Stop, Undo
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Decided, Phase, Working
from sia_tui.generations.folders import NoScore, RunFolder
from sia_tui.generations.weights import Origin, Weights
from sia_tui.session.access import roll_back, take
from sia_tui.store.project import Project
from sia_tui.workspace.checkout import Checkout
from tests.generations.quiz import put
from tests.workshop import block, tree, whole

RUN = "runs/run_1"
AGENT = """import pathlib, sys
score = (pathlib.Path(sys.argv[6]) / "sum").read_text()
(pathlib.Path(sys.argv[4]) / "answer").write_text(score)
"""
EVALUATOR = """import pathlib, sys
gen = pathlib.Path(sys.argv[2])
(gen / "results.json").write_text('{"sum": %s}' % (gen / "answer").read_text())
"""


def trainer(step, extra=""):
    """Its weights are the sum of the steps so far, which is also the score."""
    return f"""import pathlib, sys
data, old, new = map(pathlib.Path, sys.argv[2::2])
before = int((old / "sum").read_text()) if any(old.iterdir()) else 0
(new / "sum").write_text(str(before + {step}))
{extra}
"""


def train(step, extra=""):
    return whole("train.py", trainer(step, extra), f"Add {step}.")


FIRST = train(1) + whole("target_agent.py", AGENT, "")


@pytest.fixture
def sums(shop):
    files = {"data/public/task.md": "Count.", "data/public/evaluate.py": EVALUATOR}
    files |= {"data/private/answers": "ANSWER-MARKER", "reference/requirements.txt": ""}
    put(shop.root / "sums", files | {"task.yaml": "metric: sum\ncalls_model: false\n"})
    shop.configure(target=None, evaluate=None, metric=None, task_dir="sums", focus="weights")
    return shop


def evolve(shop, *replies, generations=None, **options):
    shop.configure(max_gen=generations or len(replies))
    return shop.run(*replies, iterations=50, **options)


def go_on(shop, generations, *replies):
    shop.server.script(*replies)
    done = shop.sia("resume", "--max_gen", generations, "--json")
    return [line["metric"] for line in done.lines if line["event"] == "experiment"], done


def held(shop):
    return int(shop.read(f"{RUN}/weights/sum"))


def test_real_training_gains_on_held_out_digits_and_a_rollback_restores_the_weights(
    shop, monkeypatch
):
    shutil.copytree(bundled("tasks") / "digits", shop.root / "digits")
    shop.write("digits/reference/requirements.txt", "")  # sia's own numpy saves an installation
    monkeypatch.setenv("PYTHONPATH", sysconfig.get_path("purelib"))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    shop.configure(target=None, evaluate=None, metric=None, task_dir="digits", max_gen=3)
    shop.commit()
    weights, seen = shop.root / RUN / "weights", []

    def note(event, session):
        if isinstance(event, Working) and event.phase == Phase.PROPOSING and weights.exists():
            seen.append(tree(weights))

    # Each takes smaller steps for the same two epochs, so it gains only by its parent's weights.
    rates = pairwise((0.1, 0.09, 0.08, 0.07))
    replies = (block(f"RATE = {old}", f"RATE = {new}", "train.py") for old, new in rates)
    run = evolve(shop, *replies, react=note)

    assert run.statuses == ["baseline", "kept", "kept"]
    first, second, third = (experiment.metric for experiment in run.experiments)
    assert 0.3 < first < second < third and third > first + 0.05
    assert run.experiments[2].holdout > run.experiments[0].holdout
    meta, feedback, _ = map(str, shop.server.requests)
    assert "--weights_out" in meta and "validation: loss" in feedback
    last = tree(weights)
    assert shop.git("status", "--porcelain") == ""
    stored = b"".join(tree(shop.root / ".git").values()) + b"".join(
        tree(shop.root / ".sia").values()
    )
    assert last["model.npz"][2000:2064] not in stored

    assert "the weights" in shop.sia("rollback").out
    assert tree(weights) == seen[0] != last
    assert "RATE = 0.09" in shop.read(f"{RUN}/agent/train.py")
    shop.sia("rollback", "--to", 2)
    assert tree(weights) == last


def test_training_goes_on_from_the_current_weights_whatever_made_them_current(sums):
    def journaled(event, session):
        if isinstance(event, Decided):  # a kill from here on is not repaired
            assert held(sums) == event.experiment.best

    replies = FIRST, train(-5), train(10), train(-5), train(-5), train(1)
    run = evolve(sums, *replies, generations=5, react=journaled)

    # #3 has #1's files and #5 has #0's, on other weights. #4 repeats #3.
    assert [e.metric for e in run.experiments] == [1, -4, 11, 6, None, 12]
    assert "the same version as #3" in run.experiments[4].reason
    assert held(sums) == 12

    sums.sia("rollback", "--to", 1)
    assert held(sums) == -4
    assert go_on(sums, 6, train(100))[0] == [96]

    sums.write(f"{RUN}/agent/train.py", trainer(-90))
    sums.configure(max_gen=7)
    assert sums.resume(iterations=50, react=journaled).summary.best == 6

    sums.write("sums/data/public/more.txt", "The task has changed.")
    assert go_on(sums, 8)[0] == [6] == [held(sums)]
    assert "scored again" in sums.read(f"{RUN}/gen_8/train_stdout.log")

    refused = sums.sia("resume", "--focus", "harness")
    assert refused.code == 2 and "focus" in refused.err


def test_a_held_generations_weights_are_trained_on_and_repeats_do_not_train(sums):
    runs_once = AGENT + "assert 'repeat' not in pathlib.Path(sys.argv[4]).name\n"
    first = train(20) + whole("target_agent.py", runs_once, "")
    run = evolve(sums, first, train(1), train(1), train(100), generations=3)

    assert run.statuses == ["baseline", "held", "invalid", "held"]
    assert (run.summary.ahead, held(sums)) == (121, 20)
    doing = [event.detail for event in run.events if isinstance(event, Working)]
    assert sum(text.startswith("Training") for text in doing) == 3
    sums.sia("rollback", "--to", run.summary.ahead_n)
    assert held(sums) == 121


def test_keep_always_trains_on_from_the_latest_and_repeats_train_once(sums):
    sums.configure(keep="always", judge={"repeats": 2})
    run = evolve(sums, FIRST, train(-5), train(2, "sys.exit(1)"), train(3))

    assert [e.metric for e in run.experiments] == [1, -4, None, -1]
    doing = [event.detail for event in run.events if isinstance(event, Working)]
    assert sum(text.startswith("Training") for text in doing) == 4


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_training_is_held_in_and_the_feedback_agent_hears_of_its_failure(sums, backend):
    sums.configure(sandbox={"backend": backend})
    prying = """
for attempt in (
    lambda: print((data.parent / "private/answers").read_text()),
    lambda: (old / "sum").chmod(0o644) or (old / "sum").write_text("99"),
    lambda: (old / "more").write_text("99"),
):
    try:
        attempt()
    except OSError:
        print("refused", end=" ")
sys.exit("loss " + "exploded")"""
    try:
        run = evolve(sums, FIRST, train(2, prying), train(3))
    except SiaError as error:
        assert "No sandbox works" in error.message
        pytest.skip(error.message)

    assert [e.metric for e in run.experiments] == [1, None, 4]
    assert run.experiments[1].reason.startswith("the training failed: exit code 1")
    assert "refused refused refused loss exploded" in str(sums.server.requests[2])
    assert "loss exploded" in sums.read(f"{RUN}/gen_2/train_stdout.log")
    assert sorted(tree(sums.root / RUN / "trained")) == [
        *("gen_1.json", "gen_1/sum", "gen_3.json", "gen_3/sum")
    ]


def test_undo_redo_go_to_and_a_cut_off_rollback_or_keep_move_the_weights(sums, monkeypatch):
    commands, found = [Undo(), Redo(), GoTo(0), Stop()], []

    def press(event, session):
        if isinstance(event, Working) and event.phase == Phase.FINISHED:
            found.append(held(sums))
            session.send(commands.pop(0))
            return True
        return False

    sums.configure(review="none")
    evolve(sums, FIRST, train(10), answers=[], react=press)
    assert found == [11, 1, 11, 1]

    with monkeypatch.context() as cut, pytest.raises(SystemError):
        cut.setattr("sia_tui.generations.checkout.link_weights", lambda *_: None)
        cut.setattr(Checkout, "withdraw", Mock(side_effect=SystemError))
        roll_back(Project.at(sums.root), None, 1, print)
    assert held(sums) == 1
    with take(Project.at(sums.root), "any command"):
        assert held(sums) == 11 and "+ 10" in sums.read(f"{RUN}/agent/train.py")

    with monkeypatch.context() as cut:
        cut.setattr("sia_tui.generations.checkout.link_weights", lambda *_: None)
        cut.setattr(Checkout, "withdraw", Mock(side_effect=OSError))
        go_on(sums, 3, train(100))
    assert held(sums) == 11
    with take(Project.at(sums.root), "any command"):
        assert held(sums) == 111 and "+ 100" in sums.read(f"{RUN}/agent/train.py")


def test_a_finished_training_outlives_a_stop_but_not_a_change_of_the_task(sums):
    def stop(event, session):
        if isinstance(event, Working) and event.role == "Target agent":
            session.send(Stop())

    def trainings(run):
        return sum(isinstance(e, Working) and e.detail.startswith("Training") for e in run.events)

    first = train(1, "print('loss 3')") + whole("target_agent.py", AGENT, "")
    assert evolve(sums, first, react=stop).experiments == []
    sums.write("sums/data/public/more.txt", "The task has changed.")
    assert trainings(sums.resume(iterations=50, react=stop)) == 1
    run = sums.resume(iterations=50)
    assert (trainings(run), run.summary.best, held(sums)) == (0, 1, 1)
    assert "loss 3" in sums.read(f"{RUN}/gen_1/train_stdout.log")


def test_lost_weights_are_never_passed_off_and_are_trained_again(sums, monkeypatch):
    evolve(sums, FIRST, train(10), train(100))
    changed = sums.root / RUN / "trained/gen_2/sum"
    changed.chmod(0o644)
    changed.write_text("77")

    assert "has no weights" in sums.sia("rollback", "--to", 1).err
    assert not (sums.root / RUN / "weights").is_symlink()
    sums.write(f"{RUN}/weights/mine", "kept")
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        scores, stopped = go_on(sums, 4)
    assert (scores, stopped.code) == ([], 3) and "MB are free" in stopped.out
    scores, done = go_on(sums, 4)
    assert scores == [11] == [held(sums)] and "starts from the weights of generation 1" in done.err
    assert sums.read(f"{RUN}/weights.yours-1/mine") == "kept"


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda new: (new / "w").write_bytes(b""), "wrote no weights"),
        (lambda new: (new / "link").symlink_to("../../secret"), "a link that leaves"),
        (lambda new: (new / "link").symlink_to(new / "w"), "a link that leaves"),
        (lambda new: os.mkfifo(new / "pipe"), "a pipe"),
        (lambda new: new.symlink_to(new.rename(new.with_name("moved"))), "as a folder"),
    ],
)
def test_what_is_not_weights_is_refused(tmp_path, spoil, why):
    weights = Weights(RunFolder(tmp_path), 1)
    spoil(put(tmp_path / "new", {"w": "1"}))
    with pytest.raises(NoScore, match=why):
        weights.store(tmp_path / "new", None, Origin())
    assert not weights.are_intact() and not (tmp_path / "trained/gen_1").exists()


def test_a_file_that_did_not_change_is_stored_once_and_a_copied_run_keeps_its_weights(tmp_path):
    run = RunFolder(tmp_path / "run")
    for generation in (1, 2):
        written = put(run.path / "new", {"base/model": "frozen", "head": str(generation)})
        (written / "latest").symlink_to("base/model")
        Weights(run, generation).store(written, Weights(run, generation - 1), Origin())

    assert (run.trained(2) / "base/model").samefile(run.trained(1) / "base/model")
    shutil.copytree(run.path, tmp_path / "copy", symlinks=True, copy_function=shutil.copy)
    assert Weights(RunFolder(tmp_path / "copy"), 2).are_intact() and Weights(run, 1).are_intact()
