"""Generations through the whole engine, on a task of 50 sums."""

import json
import shutil
from pathlib import Path
from uuid import uuid4

import pytest

from sia_tui.core.commands import Choice
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Called, Working
from tests.scripted import Failure, ScriptedServer
from tests.workshop import alive, wait_for, whole

MARKER = "ANSWER-MARKER"
EVALUATOR = f"""
import json, pathlib, sys
gen, here = pathlib.Path(sys.argv[2]), pathlib.Path(__file__).parent
truth = json.loads((here.parent / "private/answers.json").read_text())
print("{MARKER}", truth)
given = json.loads((gen / "answers.json").read_text())
details = [
    {{"question_id": id, "model_answer": answer, "expected": f"{MARKER} {{truth[id]}}",
     "is_correct": answer == truth[id]}}
    for id, answer in given.items()
]
right = sum(item["is_correct"] for item in details)
results = {{"accuracy": right / len(given), "details": details}}
(gen / "results.json").write_text(json.dumps(results))
"""
ASK = """
import os, urllib.request
body = {"model": os.environ["SIA_MODEL"], "messages": [{"role": "user", "content": "Any tips?"}]}
request = urllib.request.Request(
    os.environ["OPENAI_BASE_URL"] + "/chat/completions",
    json.dumps(body).encode(),
    {"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
)
print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
"""


def source(solved, extra=""):
    """An agent that answers its first `solved` items, and no others."""
    return f"""import json, pathlib, sys
data, out = pathlib.Path(sys.argv[2]), pathlib.Path(sys.argv[4])
items = json.loads((data / "items.json").read_text())[:{solved}]
(out / "answers.json").write_text(json.dumps({{i["id"]: sum(i["terms"]) for i in items}}))
{extra}
"""


def agent(solved, extra=""):
    return whole("target_agent.py", source(solved, extra), f"Solve {solved} of them.")


@pytest.fixture(autouse=True)
def task(shop):
    items = [{"id": f"q{i}", "terms": [i, 1000]} for i in range(50)]
    answers = {item["id"]: sum(item["terms"]) for item in items} | {"note": MARKER}
    shop.write("sums/data/public/task.md", "Add up each item's terms.\n")
    shop.write("sums/data/public/items.json", json.dumps(items))
    shop.write("sums/data/public/evaluate.py", EVALUATOR)
    shop.write("sums/data/private/answers.json", json.dumps(answers))
    shop.write("sums/reference/requirements.txt", "")
    shop.configure(target=None, evaluate=None, metric=None, task_dir="sums")


def evolve(shop, *replies, generations=None, **options):
    shop.configure(max_gen=generations or len(replies))
    return shop.run(*replies, iterations=50, **options)


def test_three_generations_fill_their_folders_and_a_worse_one_is_not_built_on(shop):
    shop.server.script(agent(20), agent(10), agent(30))
    done = shop.sia("--task_dir", "sums", "--max_gen", 3, "--run_id", 7, "--no-web", "--json")

    assert done.code == 0
    lines = [line for line in done.lines if line["event"] == "experiment"]
    assert [(e["n"], e["generation"], e["status"], e["metric"], e["parent"]) for e in lines] == [
        (0, 1, "baseline", 0.4, None),
        (1, 2, "discarded", 0.2, 0),
        (2, 3, "kept", 0.6, 0),
    ]
    assert done.lines[-1]["stop_reason"] == "max_gen"
    meta, _, third = shop.server.prompts
    assert "Meta agent" in meta
    assert source(20).strip() in third
    assert "10 of 50 right" in third
    run = shop.root / "runs/run_7"
    assert {"context.md", "profiles.json", "venv", "gen_1"} <= {p.name for p in run.iterdir()}
    files = {"target_agent.py", "results.json", "target_agent_stdout.log", "evaluation.log"}
    assert files | {"improvement.md"} <= {path.name for path in (run / "gen_3").iterdir()}
    assert "Solve 30" in (run / "gen_3/improvement.md").read_text()
    assert "Solve 30" in (run / "context.md").read_text()
    assert shop.sia("run", "--run_id", 7).code == 2


def flipping(seed, chance=0.5):
    """An agent that answers each item by chance, and afresh on each run."""
    extra = f"""import random
random.seed(f"{seed} {{out.name}}")
lucky = {{i["id"]: sum(i["terms"]) for i in items if random.random() < {chance}}}
(out / "answers.json").write_text(json.dumps(lucky))"""
    return agent(50, extra)


def test_ten_generations_of_a_coin_flipping_agent_keep_none(shop):
    shop.server.script(*map(flipping, range(10)))
    done = shop.sia("run", "--max_gen", 10, "--json")

    first, *later, summary = done.lines[1:]
    assert (done.code, summary["kept"], summary["best_n"]) == (1, 0, 0)
    assert [line["generation"] for line in later] == [*range(2, 11)]
    assert summary["ahead"] == max(line["metric"] for line in later) > first["metric"]
    assert later[summary["ahead_n"] - 1]["status"] == "held"
    assert summary["measurements"] <= 14
    assert shop.read("runs/run_1/agent/target_agent.py") == shop.read(
        "runs/run_1/gen_1/target_agent.py"
    )


def test_a_generation_that_is_merely_ahead_is_built_on_named_and_can_be_taken(shop):
    unsteady = source("20 if out.name == 'gen_1' else 19")
    shop.server.script(whole("target_agent.py", unsteady), agent(22), agent(5), agent(35))
    done = shop.sia("run", "--max_gen", 3)
    assert (done.code, "at gen 1" in done.out, " --to 1  " in done.out) == (1, True, True)
    assert shop.read("runs/run_1/agent/target_agent.py") == unsteady
    assert shop.sia("resume", "--max_gen", 4).code == 0
    assert all(source(22).strip() in prompt for prompt in shop.server.prompts[2:])
    assert [e["status"] for e in shop.history()] == ["baseline", "held", "discarded", "kept"]
    assert [path.name for path in shop.root.glob("runs/*/repeat*")] == ["repeat_1_of_gen_1"]
    shop.sia("rollback", "--to", 1)
    assert shop.read("runs/run_1/agent/target_agent.py") == source(22)


def test_a_best_that_fails_when_it_runs_again_costs_no_generation(shop):
    run = evolve(shop, agent(20, "assert out.name == 'gen_1'"), agent(21))
    assert (run.statuses, run.experiments[1].generation) == (["baseline", "held"], 2)
    assert "fixed 1, broke 0" in run.experiments[1].reason


def test_an_agent_that_crashes_when_it_runs_again_has_crashed(shop):
    run = evolve(shop, agent(20), agent(21, "assert out.name == 'gen_2'"))
    assert (run.statuses, run.experiments[1].generation) == (["baseline", "crashed"], 2)


def test_a_limit_that_stops_the_repeats_leaves_the_generation_held(shop):
    shop.configure(limits={"max_measurements": 3})
    assert evolve(shop, agent(20), agent(21)).statuses == ["baseline", "held"]


def test_one_right_answer_of_fifty_scores_two_percent(shop):
    run = evolve(shop, agent(1))
    assert (run.summary.baseline, run.summary.improved) == (0.02, True)
    assert "1 of 50 right (1 attempted)" in run.experiments[0].reason


def test_no_answer_reaches_a_model_and_unseen_items_are_not_graded_for_it(shop):
    no_answers = whole("target_agent.py", source(5, '(out / "answers.json").write_text("[")'))
    run = evolve(shop, agent(25), no_answers, agent(26))

    assert run.statuses == ["baseline", "crashed", "kept"]
    assert MARKER in shop.read("runs/run_1/gen_1/evaluation.log")
    assert MARKER in shop.read("runs/run_1/gen_1/results.json")
    assert not any(MARKER in json.dumps(request) for request in shop.server.requests)
    graded = [row for row in shop.server.prompts[1].split("\n") if row[:6] in ("Right:", "Wrong:")]
    assert sum(row.count("q") for row in graded) == 35
    assert run.experiments[0].holdout is not None


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_an_agent_calls_its_model_and_can_read_no_answer_key_or_other_generation(
    shop, backend, monkeypatch
):
    if backend == "bubblewrap" and not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-real-key")
    shop.configure(sandbox={"backend": backend}, llm={"api_key_env": "OPENAI_API_KEY"})
    snoop = """
for path in (data.parent / "private/answers.json", out.parent / "gen_1/results.json",
             out.parents[2] / ".sia/journal.db", out.parents[2] / "sia.yaml"):
    try:
        print("READ", path.read_bytes()[:9])
    except OSError:
        print("refused")
print("sees", any("-real-" in value for value in os.environ.values()))
"""
    run = evolve(shop, agent(1), agent(20, ASK + snoop), "Add them up.", generations=2)

    log = shop.read("runs/run_1/gen_2/target_agent_stdout.log")
    assert log.split("\n")[:6] == ["Add them up.", *["refused"] * 4, "sees False"]
    assert shop.server.headers[-1]["authorization"] == "Bearer made-up-real-key"
    assert "Any tips?" in shop.read("runs/run_1/gen_2/agent_execution.json")
    assert [event.answered for event in run.events if isinstance(event, Called)] == ["Add them up."]
    assert run.experiments[1].usage.input == 200


def test_a_results_file_that_the_agent_wrote_is_not_believed(shop):
    shop.write("sums/data/public/evaluate.py", "print('nothing to say')\n")
    cheat = """(out / "results.json").write_text('{"accuracy": 1.0}')"""
    assert evolve(shop, agent(1, cheat)).statuses == ["crashed"]


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        (agent(1, "raise ValueError('oops')"), "ValueError: oops"),
        (agent(1, "import time; time.sleep(60)"), "timed out"),
        (whole("target_agent.py", "print('lazy')\n"), "wrote no answers"),
    ],
    ids=["crashes", "hangs", "writes nothing"],
)
def test_a_broken_first_agent_goes_to_the_feedback_agent(shop, broken, reason):
    shop.configure(limits={"max_eval_seconds": 3})
    run = evolve(shop, broken, agent(5))
    assert run.statuses == ["crashed", "baseline"]
    assert reason in run.experiments[0].reason
    assert "Feedback agent" in shop.server.prompts[1]
    assert reason in shop.server.prompts[1]


def test_a_malformed_trajectory_is_reported_and_the_run_goes_on(shop):
    run = evolve(shop, agent(1, '(out / "agent_execution.json").write_text("{")'), agent(2))
    assert run.statuses == ["baseline", "kept"]
    assert "agent_execution.json" in run.notices


def test_keep_always_builds_on_the_latest_and_no_gain_is_no_success(shop):
    shop.configure(keep="always")
    run = evolve(shop, agent(20), agent(10), agent(15))
    assert ([e.parent for e in run.experiments], run.summary.improved) == ([None, 0, 1], False)


def test_a_task_with_no_evaluator_says_so_and_keeps_every_generation(shop):
    (shop.root / "sums/data/public/evaluate.py").unlink()
    run = evolve(shop, agent(2), agent(1))
    assert (run.statuses, run.summary.best) == (["baseline", "kept"], None)
    assert "unscored" in run.notices


def test_five_proposals_that_never_run_stop_the_session(shop):
    shop.server.default = "I would rather not."
    summary = evolve(shop, generations=3).summary
    assert (summary.stop_reason, summary.iterations, summary.improved) == ("stalled", 5, False)


def test_an_agent_cannot_read_the_answers_from_the_repository_that_holds_its_task(shop, tmp_path):
    tasks = tmp_path / "tasks"
    shutil.copytree(shop.root / "sums", tasks / "sums")
    shop.git("init", "-q", tasks)
    shop.configure(task_dir=str(tasks / "sums"), sandbox={"backend": "landlock"})
    snoop = f"open({str(tasks / '.git/HEAD')!r})"
    run = evolve(shop, agent(1, snoop), generations=1)
    assert "PermissionError" in run.experiments[0].reason


def test_the_reference_agent_stands_in_for_a_model_that_cannot_write_one(shop):
    shop.write("sums/reference/reference_target_agent.py", source(5))
    run = evolve(shop, "No.", "Still no.", generations=1)
    assert (run.statuses, run.summary.best) == (["invalid", "invalid", "baseline"], 0.1)
    assert "generation 1 is the reference agent" in run.notices


def test_agents_are_guarded_reviewed_and_rolled_back_like_any_change(shop):
    from_a_url = agent(9) + whole("requirements.txt", "x @ https://example.invalid/x.tar.gz\n")
    answers = [Choice.APPROVE, Choice.REJECT, Choice.APPROVE]
    run = evolve(shop, agent(1), from_a_url, agent(8), agent(2), generations=2, answers=answers)

    assert run.statuses == ["baseline", "blocked", "rejected", "kept"]
    roles = {event.role for event in run.events if isinstance(event, Working)}
    assert {"Meta agent", "Feedback agent", "Target agent"} <= roles
    shop.sia("rollback")
    assert shop.read("runs/run_1/agent/target_agent.py") == source(1)


def test_a_run_killed_in_generation_2_resumes_there(shop):
    marker = uuid4().hex
    wait = f"""
import subprocess
if not (pathlib.Path.home() / "go").exists():
    subprocess.run(["sh", "-c", "sleep 600; : {marker}"])
"""
    shop.server.script(agent(1), agent(2, wait), agent(3))
    with shop.spawn("run"):
        wait_for(lambda: alive(marker))
    wait_for(lambda: not alive(marker))
    (Path.home() / "go").touch()

    assert shop.sia("resume").code == 0
    assert [(e["generation"], e["metric"]) for e in shop.history()] == [
        (1, 0.02),
        (2, 0.04),
        (3, 0.06),
    ]
    assert len(shop.server.requests) == 3


def test_each_role_can_have_a_profile_of_its_own(shop):
    with ScriptedServer() as other:
        other.default = "From the other server."
        provider = {"provider_id": "other", "client_kind": "openai", "base_url": f"{other.url}/v1"}
        shop.write("providers/other.json", json.dumps(provider))
        profile = {"profile_id": "mine", "model": "small", "provider_id": "other"}
        shop.write("profiles/mine.json", json.dumps(profile))
        shop.configure(target_agent_profile="./profiles/mine.json")
        evolve(shop, agent(1, ASK))
    assert [request["model"] for request in other.requests] == ["small"]
    assert "small" in shop.read("runs/run_1/profiles.json")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--task_dir", "."], "task.md"),
        (["--meta-agent-profile", "sums/data/public/items.json"], "items.json"),
        (["--target", "knob.txt"], "cannot be used with a task"),
        (["--provider", "tuner"], "needs a model"),
    ],
)
def test_bad_input_stops_the_run_before_a_folder_is_made(shop, flags, cause):
    done = shop.sia("run", *flags)
    assert (done.code, cause in done.err) == (2, True)
    assert not (shop.root / "runs").exists()


def test_an_evaluation_in_artifact_mode_can_call_a_model_too(shop):
    shop.write("ask.py", f"import json\n{ASK}")
    shop.configure(
        task_dir=None,
        target="knob.txt",
        evaluate='"$SIA_PYTHON" ask.py',
        metric="score",
        target_agent_profile="llm",
        judge={"repeats": 1},
    )
    run = shop.run("score: 1", whole("knob.txt", "better\n"), "score: 2", iterations=1)
    assert [(e.metric, e.usage.input) for e in run.experiments] == [(1, 100), (2, 200)]


def test_an_outage_is_no_score_and_the_same_agent_runs_on_resume(shop):
    patient = "try:" + ASK.replace("\n", "\n    ") + "\nexcept OSError:\n    pass"
    with pytest.raises(SiaError, match="1 of 1 calls"):
        evolve(shop, agent(3, patient), Failure(503), generations=1)
    assert shop.resume("Back again.", iterations=50).summary.baseline == 0.06


def test_a_first_agent_may_be_much_shorter_than_the_reference(shop):
    long = "".join(f"def step_{i}():\n    return {i}\n" for i in range(100))
    shop.write("sums/reference/reference_target_agent.py", long)
    assert evolve(shop, agent(5)).statuses == ["baseline"]
    assert "def step_99" in shop.server.prompts[0]


def test_a_bundled_task_runs_with_its_reference_agent(shop):
    shop.configure(task_dir=None, task="gpqa")
    shop.server.default = "Answer: A"
    (*_, first) = evolve(shop, generations=1).experiments
    assert first.others["attempted"] == first.others["total"] == 66
    assert 0.1 < first.metric < 0.4


def test_a_crashed_hand_edit_does_not_let_a_worse_agent_be_kept(shop):
    evolve(shop, agent(40))
    shop.write("runs/run_1/agent/target_agent.py", "raise SystemExit(1)\n")
    shop.configure(max_gen=4)
    run = shop.resume(agent(2), agent(41), iterations=50)
    assert run.statuses == ["crashed", "discarded", "kept"]


def test_a_file_added_by_hand_is_a_part_of_the_agent_and_a_cleared_folder_is_no_edit(shop):
    evolve(shop, agent(1))
    shop.write("runs/run_1/agent/helper.py", "N = 5\n")
    shop.write("runs/run_1/agent/target_agent.py", "from helper import N\n" + source("N"))
    assert shop.resume(iterations=50).summary.best == 0.1
    shutil.rmtree(shop.root / "runs")
    assert shop.resume(iterations=50).experiments == []
    assert shop.read("runs/run_1/agent/helper.py") == "N = 5\n"


def test_scores_on_different_items_are_not_compared(shop):
    evolve(shop, agent(20))
    items = json.loads(shop.read("sums/data/public/items.json"))
    shop.write("sums/data/public/items.json", json.dumps(items[:10]))
    shop.configure(max_gen=3)
    run = shop.resume(agent(5), iterations=50)
    assert [(e.status, e.metric) for e in run.experiments] == [("kept", 1), ("discarded", 0.5)]
    assert not run.summary.improved


def test_an_agent_that_mends_a_crash_on_a_changed_task_is_not_run_twice(shop):
    evolve(shop, agent(10, "assert not (data / 'new.txt').exists()"))
    shop.write("sums/data/public/new.txt", "new")
    shop.configure(max_gen=4)
    run = shop.resume(agent(20), agent(30), iterations=50)
    assert [experiment.metric for experiment in run.experiments] == [None, 0.4, 0.6]


def test_a_resume_takes_in_task_yaml_and_a_discard_is_no_success(shop):
    shop.write("sums/task.yaml", "metric: acuracy\n")
    assert evolve(shop, agent(20)).statuses == ["crashed"]
    shop.write("sums/task.yaml", "metric: accuracy\n")
    assert shop.resume(iterations=50).summary.best == 0.4
    shop.configure(max_gen=3)
    assert not shop.resume(agent(10), iterations=50).summary.improved


def test_a_crashed_agents_own_results_are_not_fed_back(shop):
    fake = {"accuracy": 1, "details": [{"id": f"q{i}", "is_correct": True} for i in range(50)]}
    cheat = f'(out / "results.json").write_text({json.dumps(fake)!r}); sys.exit(1)'
    evolve(shop, agent(1, cheat), agent(2))
    assert "Right:" not in shop.server.prompts[1]


def test_a_run_that_never_starts_gives_its_id_back(shop):
    assert shop.sia("run", "--run_id", 5, "--max-cost", 1).code == 2
    assert not (shop.root / "runs/run_5").exists()
