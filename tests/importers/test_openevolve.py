"""`sia init --from openevolve`, on small tasks, in an interpreter that has neither tool."""

import subprocess
import sys
import venv

import pytest

from sia_tui.config.load import load_config
from tests.workshop import block, tree

PROGRAM = "# EVOLVE-BLOCK-START\nx = 1\n# EVOLVE-BLOCK-END\n"
EVALUATOR = """
import runpy
from openevolve.evaluation_result import EvaluationResult
from scale import OFFSET

def evaluate(path):
    print("secret_test_score: 7")
    try:
        x = runpy.run_path(path)["x"]
    except Exception as error:
        return {"combined_score": 0.0, "error": str(error)}
    return EvaluationResult({"combined_score": x + OFFSET, "size": 2 * x}, {"advice": b"go higher"})
"""
CONFIG = """
max_iterations: 7
early_stopping_patience: 4
llm:
  api_base: http://127.0.0.1:1/v1
  api_key: made-up-key-value
  models: [{name: small, weight: 0.2}, {name: large, weight: 0.8}]
prompt:
  system_message: |
    Raise x.
      Mind: the "rules" # all of them
database: {num_islands: 3}
evaluator: {timeout: 20}
"""


@pytest.fixture
def task(shop):
    (shop.root / "sia.yaml").unlink()
    shop.write("initial_program.py", PROGRAM)
    shop.write("evaluator.py", EVALUATOR)
    shop.write("scale.py", "OFFSET = -10\n")
    shop.write("config.yaml", CONFIG)
    return shop


def init(task, *arguments):
    return task.sia("init", "--from", "openevolve", *arguments)


def measure(task, evaluator, config="{}"):
    """The lines that the imported command prints."""
    task.write("evaluator.py", evaluator)
    task.write("config.yaml", config)
    assert init(task).code == 0
    command = f"{sys.executable} {load_config(task.root).evaluate.partition(' ')[2]}"
    done = subprocess.run(command, shell=True, cwd=task.root, capture_output=True, text=True)
    lines = done.stdout.splitlines()
    assert bool(done.returncode) == lines[-1].startswith("Error: "), done.stderr
    return lines


def scripted(task):
    return "--provider", "openai", "--model", "scripted", "--base-url", f"{task.server.url}/v1"


def test_a_moved_task_runs_unchanged_and_keeps_only_a_real_gain(task):
    venv.create(task.root / ".venv", symlinks=True)
    assert init(task, *scripted(task)).code == 0
    task.root = task.root.rename(task.root.with_name("it's moved"))
    forged = 'import os; print("combined" + "_score: 99", flush=True); os._exit(0)'
    edits = ["x = 1 / 0", forged, 'raise ValueError("\\ncombined" + "_score: 99")', "x = 3"]
    run = task.run(*(block("x = 1", edit, "initial_program.py") for edit in edits))

    assert run.statuses == ["baseline", "crashed", "crashed", "crashed", "kept"]
    assert [run.experiments[n].metric for n in (0, -1)] == [-9, -7]
    assert run.experiments[-1].others["size"] == 6
    assert "division by zero" in run.experiments[1].reason
    prompts = "".join(task.server.prompts)
    assert "Raise x." in prompts and "go higher" in prompts
    assert "secret_test_score" not in prompts


@pytest.mark.parametrize("saved", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-16")])
def test_it_takes_the_settings_that_apply_and_lists_the_rest(task, saved):
    task.write("config.yaml", saved(CONFIG))
    done, config = init(task), load_config(task.root)
    assert config.goal == 'Raise x.\n  Mind: the "rules" # all of them'
    assert (config.limits.max_iterations, config.limits.patience) == (7, 4)
    assert (config.llm.model, config.llm.base_url) == ("large", "http://127.0.0.1:1/v1")
    assert config.protect == ("evaluator.py", "scale.py")
    assert "num_islands" in done.out and "api_key" in done.out
    assert "made-up-key-value" not in done.out + task.read("sia.yaml")


@pytest.mark.parametrize("name", ["sia.yaml", "sia_evaluate.py"])
def test_it_replaces_a_users_file_only_with_force(task, name):
    task.write(name, "mine")
    before = tree(task.root)
    assert (init(task).code, tree(task.root)) == (2, before)
    assert init(task, "--force").code == 0
    assert task.read(name) != "mine"


def test_files_with_other_names_can_be_named(task):
    for old, new in (("initial_program.py", "a b.py"), ("evaluator.py", "score.py")):
        (task.root / old).rename(task.root / new)
    task.write("other.yaml", "max_iterations: 2")
    assert init(task, "a b.py", "score.py", "other.yaml").code == 0
    config = load_config(task.root)
    assert (config.target, config.limits.max_iterations) == (("a b.py",), 2)
    assert "score.py 'a b.py'" in config.evaluate


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("config.yaml", "a: [", "config.yaml, line 1"),
        ("config.yaml", "- a", "must hold settings"),
        ("config.yaml", "evaluator: {timeout: soon}", "config.yaml: evaluator.timeout"),
        ("config.yaml", "max_iterations: -1", "config.yaml: max_iterations"),
        ("initial_program.c", PROGRAM, "initial_program.c, initial_program.py"),
    ],
)
def test_a_task_that_cannot_be_read_gets_the_cause_and_no_file(task, name, text, said):
    task.write(name, text)
    before, done = tree(task.root), init(task)
    assert (done.code, tree(task.root)) == (2, before)
    assert said in done.err


def returning(**functions):
    return "".join(f"def {name}(path): return {value}\n" for name, value in functions.items())


STAGES = returning(
    evaluate={"combined_score": 9},
    evaluate_stage1={"combined_score": 0.5, "first": 1},
    evaluate_stage2={"combined_score": 0.7},
    evaluate_stage3={"combined_score": 0.2},
)


@pytest.mark.parametrize(
    ("settings", "score"),
    [
        ("{}", 0.7),
        ("{cascade_thresholds: [0.6, 0]}", 0.5),
        ("{cascade_thresholds: [0.5, 0.7]}", 0.2),
        ("{cascade_thresholds: [0]}", 0.7),
        ("{cascade_evaluation: false}", 9.0),
    ],
)
def test_a_stage_runs_if_the_last_reached_its_threshold(task, settings, score):
    lines = measure(task, STAGES, f"evaluator: {settings}")
    assert lines[-1] == f"combined_score: {score}"
    assert ("first: 1.0" in lines) == (score != 9)


def test_an_early_stages_score_does_not_beat_a_whole_evaluation(task):
    first = "{'combined_score': 1 if 'x = 1' in open(path).read() else 0.4}"
    last = {"combined_score": 0.1}
    task.write(
        "evaluator.py", returning(evaluate=last, evaluate_stage1=first, evaluate_stage2=last)
    )
    init(task, *scripted(task))
    assert task.run(block("x = 1", "x = 2", "initial_program.py")).statuses[1] == "discarded"


def test_without_a_combined_score_it_is_the_mean_of_all_but_flags_and_features(task):
    metrics = "{'a': 1, 'b': 2.0, 'ok': True, 'c': float('nan'), 'note': 'x', 'length': 50}"
    config = "database: {feature_dimensions: [length]}"
    assert measure(task, returning(evaluate=metrics), config)[-1] == "combined_score: 1.5"


def test_the_evaluator_gets_its_arguments_and_a_numeric_error_is_a_metric(task):
    evaluator = "def evaluate(path, n): return {'combined_score': -n, 'error': n}"
    lines = measure(task, evaluator, "evaluator: {evaluator_args: {n: 3}}")
    assert lines == ["error: 3.0", "combined_score: -3.0"]


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("None", "NoneType"),
        ("{'combined_score': float('inf')}", "no finite"),
        ("{'combined_score': 0, 'validity': 0.0}", "validity"),
        ("{'combined_score': 0, 'artifacts': {'error': 'no build'}}", "no build"),
        ("{'error': 0.0}", "returned no"),
        ("{'seconds': 30} or {'combined_score': 1}", "returned no"),
        ("__import__('time').sleep(60)", "more than 0.5 seconds"),
    ],
)
def test_a_failure_has_no_score(task, returned, said):
    config = "evaluator: {timeout: 0.5}" if "sleep" in returned else "{}"
    lines = measure(task, returning(evaluate=returned), config)
    assert lines[-1].startswith("Error: ") and said in lines[-1]


def test_a_later_stage_that_fails_does_not_leave_the_earlier_score(task):
    evaluator = STAGES + returning(evaluate_stage2={"error": "wrong answer"})
    assert "wrong answer" in measure(task, evaluator)[-1]


def test_a_failure_score_lets_a_task_start_from_a_stub(task):
    task.write("initial_program.py", PROGRAM.replace("x = 1", "x = todo"))
    init(task, *scripted(task))
    task.write(
        "sia.yaml", task.read("sia.yaml").replace("--timeout", "--failure-score -99 --timeout")
    )
    run = task.run(block("x = todo", "x = 3", "initial_program.py"))
    assert [(each.status, each.metric) for each in run.experiments] == [
        ("baseline", -99),
        ("kept", -7),
    ]
    assert "'todo' is not defined" in task.server.prompts[0]
    task.sia("rollback")
    task.server.script("OK")
    assert "a stub" in task.sia("check").out
