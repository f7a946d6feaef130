"""What a model is told about the evaluation and about earlier attempts."""

import re

import pytest

from sia_tui.core.commands import Answer, Choice
from sia_tui.core.experiment import Record, Status
from sia_tui.providers.protocol import count_tokens
from tests.propose.test_model import SECRET, experiment
from tests.workshop import MEASURE, level

LARGE = {"context_tokens": 200_000}
WORKLOAD = "# sorts a million reversed rows\n"


def section(prompt, text):
    """The paragraph that holds the text."""
    (found,) = [paragraph for paragraph in prompt.split("\n\n") if text in paragraph]
    return found


async def test_the_evaluations_scripts_are_shown_masked_and_through_a_makefile(bench):
    (bench.root / "Makefile").write_text("bench:\n\t@sh run.sh\n")
    (bench.root / "run.sh").write_text("python a.py\npython time_it.py\n")
    (bench.root / "time_it.py").write_text(f"{WORKLOAD}token = '{SECRET}'\n")
    bench.build(evaluate="make bench")
    prompt = await bench.prompt()
    assert WORKLOAD in prompt and SECRET not in prompt


@pytest.mark.parametrize(
    ("settings", "is_shown"),
    [
        ({"sandbox": {"hidden": ["evaluate.py"]}}, False),
        ({"holdout": "python evaluate.py --test"}, False),
        ({"holdout": "sh other.sh"}, False),
        ({"holdout": "python evaluate.py test.json"}, True),
        ({"holdout": "python other.py"}, True),
    ],
    ids=str,
)
async def test_a_script_that_is_hidden_or_may_hold_the_holdout_stays_out(bench, settings, is_shown):
    (bench.root / "evaluate.py").write_text(WORKLOAD)
    (bench.root / "other.sh").write_text("python evaluate.py --test  # the answers\n")
    for name in ("test.json", "other.py"):
        (bench.root / name).write_text("the answers\n")
    bench.build(**settings)
    prompt = await bench.prompt()
    assert (WORKLOAD in prompt) == is_shown
    assert "the answers" not in prompt


async def test_of_a_long_script_as_much_is_shown_as_fits(bench):
    (bench.root / "evaluate.py").write_text(WORKLOAD + "rows.append(1)\n" * 9000 + "report()\n")
    bench.build(llm={"context_tokens": 4096})
    prompt = await bench.prompt()
    assert WORKLOAD in prompt and "report()" in prompt and count_tokens(prompt) <= 3072


@pytest.mark.parametrize(
    "line", ["FAIL q$n: expected $n, got nothing", "CASE q$n 0 the answer is not $n"]
)
def test_a_large_context_gets_every_failing_case(shop, line):
    loop = f'for n in $(seq 200); do echo "{line} ({"for a long input, " * 14})"; done\n'
    shop.write("measure.sh", loop + MEASURE)
    shop.configure(llm=LARGE)
    shop.run(level(2))
    assert all(line.replace("$n", str(n)) in shop.server.prompts[0] for n in range(1, 201))


@pytest.mark.parametrize("context_tokens", [4096, 200_000])
@pytest.mark.parametrize("n", [0, 1], ids=["current", "crashed"])
async def test_the_first_assertion_of_a_long_pytest_log_arrives(bench, context_tokens, n):
    bench.server.context_tokens = context_tokens
    bench.build(llm={"context_tokens": context_tokens})
    bench.history.append(experiment(1, Status.CRASHED))
    passed = "".join(f"tests/test_a.py::test_{i} PASSED\n" for i in range(900))
    failed = "".join(f"def test_{i}():\nE       assert {i} == -1\n" for i in range(2000))
    bench.records[n] = Record(log=f"{passed}{failed}2000 failed")
    prompt = await bench.prompt()
    assert "assert 0 == -1" in prompt and "2000 failed" in prompt


@pytest.mark.parametrize(("direction", "worst"), [("maximize", 1), ("minimize", 2999)])
async def test_the_worst_cases_are_those_that_stay_when_room_is_short(bench, direction, worst):
    bench.build(direction=direction, llm={"context_tokens": 4096})
    cases = {f"c{n}": n for n in (*range(1500, 3000), *range(1, 1500))}
    log = "".join(f"CASE {name} {value} note\n" for name, value in cases.items())
    bench.records[0] = Record(log=log)
    prompt = await bench.prompt(cases=lambda of: [cases])
    assert f"CASE c{worst} {worst} note" in prompt and f"CASE c{3000 - worst} " not in prompt


async def test_broken_cases_come_with_their_lines_and_the_others_as_a_few(bench):
    bench.history += [experiment(1, Status.KEPT), experiment(2, parent=1)]
    wrong = [range(300), [7], [7, 8]]
    scores = [{f"c{n}": int(n not in each) for n in range(400)} for each in wrong]
    for n, cases in enumerate(scores):
        rows = (f"CASE {name} {value} about {name} {SECRET}\n" for name, value in cases.items())
        bench.records[n] = Record(log="".join(rows) + "score: 1.5")
    prompt = await bench.prompt(cases=lambda of: [scores[of.n]])
    assert "#1 fixed or improved 299" in prompt and "c0, c1" in prompt and "c299," not in prompt
    assert "CASE c8 0 about c8" in section(prompt, "#2 broke") and prompt.count("CASE c8 0") == 1
    listed = section(prompt, "the worst first")
    assert re.findall(r"CASE \w+ (\d)", listed) == ["0", *["1"] * 20] and "about c399" in listed
    assert "CASE c" not in section(prompt, "Its evaluation printed") and SECRET not in prompt


@pytest.mark.parametrize(
    ("settings", "told", "untold"),
    [
        ({}, "no network", "never see"),
        ({"sandbox": {"network": True}, "holdout": "./other"}, "never see", "no network"),
        ({"evaluate": "env/python evaluate.py"}, "(Python 3.99)", "never see"),
        ({"evaluate": "make bench"}, "no network", "(Python"),
    ],
)
async def test_the_rules_of_the_place_are_told_where_they_hold(bench, settings, told, untold):
    (bench.root / "env").mkdir()
    (bench.root / "python3.99").touch(0o755)
    (bench.root / "env/python").symlink_to("../python3.99")
    bench.build(**settings)
    prompt = await bench.prompt()
    assert told in prompt and untold not in prompt


@pytest.mark.parametrize("ahead", [False, True])
def test_the_attempts_that_remain_are_counted_after_the_cached_text(shop, ahead):
    shop.configure(propose_ahead=ahead)
    shop.run(level(0), level(-1), level(-2))
    told = ("At most 2 attempts", "At most 1 attempt ", "last attempt")
    for prompt, text in zip(shop.server.prompts, told, strict=True):
        assert prompt.index(text) > prompt.index("level = 1")


async def test_an_old_hypothesis_is_cut_between_words_and_a_recent_one_is_whole(bench):
    idea = "reconsider " * 35 + "everything"
    bench.history += [experiment(n, hypothesis=idea) for n in range(1, 15)]
    endings = re.findall(r"(?m)^#\d+ discarded.* (\w+ ?…?)$", await bench.prompt())
    assert endings == ["reconsider …"] * 2 + ["everything"] * 12


@pytest.mark.parametrize("noise", [0, 0.1])
async def test_the_percentages_of_a_noisy_metric_are_explained_once(bench, noise):
    bench.history += [experiment(n, noise=noise) for n in (1, 2)]
    assert (await bench.prompt()).count("fresh measurements") == bool(noise)


async def test_a_large_context_is_not_filled_with_progress_lines(bench):
    bench.server.context_tokens = 200_000
    bench.build(llm=LARGE)
    steps = "".join(f"step {n} loss {1 / n:.4f}\n" for n in range(1, 4001))
    bench.records[0] = Record(log=f"{steps}score: 1.5\n")
    prompt = await bench.prompt()
    assert "step 1 loss" in prompt and "step 4000 loss" in prompt and len(prompt) < 3000


@pytest.mark.parametrize(("context_tokens", "attempts"), [(32_768, 60), (8192, 60), (8192, 900)])
async def test_a_rejection_and_the_first_ideas_are_not_forgotten(bench, context_tokens, attempts):
    bench.build(llm={"context_tokens": context_tokens})
    reason = f"a person rejected it: {'it is hard to read, and ' * 20}never use numpy"
    rejected = experiment(2, Status.REJECTED, metric=None, reason=reason)
    wordy = {"hypothesis": "weigh the terms anew, " * 20, "reason": "worse than 2"}
    bench.history += [
        experiment(1),
        rejected,
        *(experiment(n, **wordy) for n in range(3, attempts)),
    ]
    prompt = await bench.prompt(rejected=[rejected])
    assert reason in prompt and f"#{attempts - 1} discarded" in prompt
    assert "idea 1." in prompt or attempts > 60


def test_a_rejections_reason_outlasts_a_resume_and_many_attempts(shop):
    def reject(question, session):
        session.send(Answer(question, Choice.REJECT, "never odd"))

    shop.configure(review="each")
    shop.run(level(3), answers=[reject])
    shop.resume(*[level(0)] * 125, iterations=126, answers=[Choice.APPROVE])
    assert "never odd" in shop.server.prompts[-1]


async def test_near_misses_come_with_their_diffs_and_other_metrics(bench):
    bench.history[0] = experiment(0, Status.BASELINE, metric=10, others={"peak_mb": 512})
    held = experiment(1, Status.HELD, gain=0.1, metric=10.1, others={"peak_mb": 300})
    bench.history += [held, experiment(2, metric=9.9, others={"peak_mb": 77})]
    bench.history += [experiment(n, metric=1 / n) for n in range(3, 30)]
    bench.records = {n: Record(diff=f"+change {n}.\n") for n in range(30)}
    prompt = await bench.prompt(held=[held])
    for text in ("+change 1.", "peak_mb 300 (was 512)", "+change 2.", "peak_mb 77", "+change 29."):
        assert text in prompt
    assert "+change 20." not in prompt


async def test_what_was_never_measured_may_be_tried_again(bench):
    statuses = (Status.DISCARDED, Status.INVALID, Status.VOID, Status.BLOCKED)
    bench.history += [experiment(n, status) for n, status in enumerate(statuses, 1)]
    prompt = await bench.prompt()
    assert section(prompt, "not to be repeated").count("idea ") == 1
    assert all(f"idea {n}." in prompt for n in range(1, 5))


def test_after_going_back_to_a_discard_it_is_the_current_version(shop):
    shop.run(level(0, "Aim low."), level(-1))
    assert shop.sia("rollback", "--to", 1).code == 0
    shop.resume(level(5), iterations=3)
    prompt = shop.server.prompts[-1]
    assert "The current version scores 0" in prompt and "#1 the current version" in prompt
    assert "Aim low." not in section(prompt, "not to be repeated")
