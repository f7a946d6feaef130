"""`sia init --from shinka`, on a small task."""

import pytest

from sia_tui.config.load import load_config
from tests.workshop import block

PROGRAM = "def run(seed):\n    # EVOLVE-BLOCK-START\n    return 1\n    # EVOLVE-BLOCK-END\n"
EVALUATOR = """
import argparse, sys
from shinka.core import run_shinka_eval

parser = argparse.ArgumentParser()
for name in ("program_path", "results_dir", "most"):
    parser.add_argument("--" + name, required=True)
given = parser.parse_args()
result = run_shinka_eval(
    given.program_path, given.results_dir, experiment_fn_name="run", num_runs=2,
    validate_fn=lambda value: (value <= int(given.most), "too large"),
    aggregate_metrics_fn=lambda values: {
        "combined_score": sum(values), "public": {"largest": max(values)},
        "private": {"unseen_accuracy": 0.25}, "text_feedback": "Aim higher.",
    },
)
print(result)
print(result, file=sys.stderr)
"""
LAUNCHER = '''
from shinka.core import EvolutionConfig
raise SystemExit("this file must not be run")
ROLE = "an expert"
TEXT = f"You are {ROLE}.\\n" + """Raise it.
""".strip()
job = LocalJobConfig(str(HERE), time="00:02:05", extra_cmd_args={"most": 5})
def main(path="shinka_small.yaml"):
    config["evo_config"]["task_sys_msg"] = TEXT
    Runner(evo_config=EvolutionConfig(**config["evo_config"]), max_evaluation_jobs=config.get("j"))
'''
SMALL = """
max_evaluation_jobs: 2
evo_config: {num_generations: 9, llm_models: [gemini-x, claude-x], patch_types: [diff]}
"""


@pytest.fixture
def task(shop):
    (shop.root / "sia.yaml").unlink()
    shop.write("initial.py", PROGRAM)
    shop.write("evaluate.py", EVALUATOR)
    shop.write("run_evo.py", LAUNCHER)
    shop.write("shinka_large.yaml", "evo_config: {num_generations: 900}")
    shop.write("shinka_small.yaml", SMALL)
    return shop


def test_an_incorrect_program_is_never_kept_and_private_metrics_reach_no_model(task):
    model = "--provider", "openai", "--model", "scripted", "--base-url", f"{task.server.url}/v1"
    task.write("shinka_small.yaml", "")
    assert task.sia("init", "--from", "shinka", *model).code == 0
    values = ("6", "1 / 0", "4")
    run = task.run(*(block("    return 1", f"    return {v}", "initial.py") for v in values))

    assert run.statuses == ["baseline", "crashed", "crashed", "kept"]
    assert "too large" in run.experiments[1].reason
    assert (run.experiments[-1].metric, run.experiments[-1].others["largest"]) == (8, 4)
    prompts = "".join(task.server.prompts)
    assert "Aim higher." in prompts and "ZeroDivisionError" in prompts
    assert "unseen" not in prompts and "def run_shinka_eval" not in prompts
    assert load_config(task.root).llm.agent_impl == "direct"


def test_the_settings_come_from_the_launcher_and_the_file_that_it_names(task):
    done, config = task.sia("init", "--from", "shinka"), load_config(task.root)
    assert config.goal == "You are an expert.\nRaise it."
    assert (config.limits.max_iterations, config.limits.max_eval_seconds) == (9, 125)
    assert (config.workers, config.llm.provider, config.llm.model) == (2, "anthropic", "claude-x")
    assert "patch_types" in done.out


def test_it_says_if_a_part_of_the_text_is_computed(task):
    task.write("run_evo.py", 'EvolutionConfig(task_sys_msg="Raise it. " + details())')
    assert "computed" in task.sia("init", "--from", "shinka").out
    assert load_config(task.root).goal == "Raise it."


def test_an_evaluator_that_needs_the_tool_itself_gets_it(task):
    task.write("evaluate.py", f"from shinka.llm import LLMClient\n{EVALUATOR}")
    assert "keep it installed" in task.sia("init", "--from", "shinka").out
    assert "--installed" in load_config(task.root).evaluate
