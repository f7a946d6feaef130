"""What real sessions keep, given what their evaluations print."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.workshop import level, whole

PYTHON = f"{sys.executable} -S"
TABLE = "Name (time in {})     Min\n------\ntest_a              {}\n"
TIMEIT = "{} best of 5: {} per loop\n"


def printing(shop, *outputs, code=0, **settings):
    """A session whose target is the evaluation's output, on one line so that none is a fragment."""
    first, *others = (text.rstrip("\n").replace("\n", "~") + "\n" for text in outputs)
    shop.write("measure.sh", f"tr '~' '\\n' < knob.txt\nexit {code}\n")
    shop.write("knob.txt", first)
    shop.configure(**settings)
    return shop.run(*(whole("knob.txt", text) for text in others))


def python(shop, script, first, *others, **settings):
    shop.write("evaluate.py", script)
    shop.write("work.py", first)
    shop.configure(**{"target": "work.py", "evaluate": f"{PYTHON} evaluate.py"} | settings)
    return shop.run(*(whole("work.py", text) for text in others))


@pytest.mark.parametrize(
    ("metric", "texts", "values"),
    [
        (
            metric,
            [
                TIMEIT.format("1000 loops,", "365 usec"),
                TIMEIT.format("1 loop,", "20.1 msec"),
                TIMEIT.format("9000 loops,", "730 nsec"),
            ],
            [365, 20100, 0.73],
        )
        for metric in (r"best of 5: ([\d.]+)", r"([\d.]+) usec")
    ]
    + [
        (
            r"test_a +([\d.]+)",
            [TABLE.format("us", 365), TABLE.format("ms", 20.1), TABLE.format("ns", 730)],
            [365, 20100, 0.73],
        ),
        ("Time", ["Time: 1.052 s\n", "Time: 1m3s\n", "Time: 203.1 ms\n"], [1.052, 63, 0.2031]),
    ],
)
def test_a_loss_in_another_unit_is_dropped_and_a_gain_is_kept(shop, metric, texts, values):
    run = printing(shop, *texts, metric=metric, direction="minimize")
    assert run.statuses == ["baseline", "discarded", "kept"]
    assert [e.metric for e in run.experiments] == values


def test_a_unit_that_cannot_be_converted_is_refused_with_the_cause(shop):
    run = printing(shop, "time: 9 ms\n", "time: 1 MB\n", "time: 1\n", metric="time")
    assert run.statuses == ["baseline", "void", "void"]
    assert "MB cannot be converted to ms" in run.experiments[1].reason


@pytest.mark.parametrize("bound", ["peak <= 512", "peak <= 0.512 GB"])
def test_bounds_and_other_metrics_heed_units(shop, bound):
    texts = ("score: 1\npeak: 400 MB\n", "score: 2\npeak: 3.2 GB\n", "score: 3\npeak: 9000 kB\n")
    run = printing(shop, *texts, require=[bound])
    assert run.statuses == ["baseline", "discarded", "kept"]
    assert [e.others["peak"] for e in run.experiments] == [400, 3200, 9]


def test_the_baselines_own_repeats_may_differ_in_unit(shop):
    count, _ = shop.counted()
    odd = f"[ $(($(wc -l < {shop.outside()}/count) % 2)) = 1 ]"
    shop.write("measure.sh", f"{count}{odd} && echo time: 1000 ms || echo time: 1.0 s\n")
    shop.configure(metric="time")
    [baseline] = shop.run().experiments
    assert (baseline.metric, baseline.noise) == (1000, 0)


def test_the_hold_out_a_hand_edit_a_resume_and_finish_use_the_baselines_unit(shop):
    shop.write("held.sh", "echo time: 2 min\n")
    run = printing(shop, "time: 2 s\n", "time: 900 ms\n", metric="time", holdout="sh held.sh")
    assert [(e.metric, e.holdout) for e in run.experiments] == [(2, 120), (0.9, 120)]
    shop.write("knob.txt", "time: 800 ms\n")
    run = shop.resume(whole("knob.txt", "time: 700000 us\n"), iterations=2)
    assert [(e.status, e.metric) for e in run.experiments] == [("kept", 0.8), ("kept", 0.7)]
    found = shop.sia("finish", "--json", "--yes").lines[-1]
    assert (found["verified"]["start"], found["verified"]["best"]) == (2, 0.7)


@pytest.mark.parametrize("metric", ["acc", r"acc: (\d+\.\d+)"])
def test_an_earlier_line_never_stands_in_for_the_one_that_counts(shop, metric):
    ends = ("0.5", "np.float64(0.42)", "  0.41", "0", "unknown", "N/A", "[0.9, 0.1]")
    texts = [f"epoch 1 acc: 0.91\nepoch 2 acc: {end}\n" for end in ends]
    run = printing(shop, *texts, metric=metric)
    assert [e.metric for e in run.experiments] == [0.5, 0.42, 0.41, 0, None, None, None]


RUNNING = """\
import sys, traceback, work
right = 0
for case in range(1, 7):
    try:
        right += work.solve(case) == case
    except KeyError:
        traceback.print_exc()
    print(f"accuracy: {right / case}", flush=True)
sys.exit(right < 6)
"""
SOLVES = "import os\ndef solve(case):\n    return case if case < {} else {}\n"


@pytest.mark.parametrize("death", ["1 / 0", "os._exit(1)", "os._exit(0)"])
@pytest.mark.parametrize("pipe", ["", " 2>&1 | cat"])
def test_an_evaluation_that_dies_midway_has_no_score(shop, death, pipe):
    if pipe and death == "os._exit(1)":
        death = "os.abort()"
    versions = SOLVES.format(4, 0), SOLVES.format(2, death), SOLVES.format(6, "{}[0]")
    command = f"{PYTHON} evaluate.py{pipe}"
    run = python(shop, RUNNING, *versions, metric="accuracy", evaluate=command)
    assert run.experiments[1].metric is None
    assert run.statuses[1:] == ["void" if "(0)" in death else "crashed", "kept"]


def test_a_suite_may_print_its_failures_tracebacks_after_the_metric(shop):
    failure = "Traceback (most recent call last):\n  File 't.py', line 1\nAssertionError\n"
    run = printing(shop, f"score: 1\n{failure * 2}", f"score: 2\n{failure}", "score: 3\n")
    assert run.statuses == ["baseline", "kept", "kept"]


def test_a_run_that_lacks_its_final_line_has_no_score(shop):
    texts = ("step 1 acc: 0.9\nstep 2 acc: 0.4\nfinal acc: 0.5\n", "step 1 acc: 0.9\n")
    assert printing(shop, *texts, metric="acc").statuses[1] == "crashed"


TRAINS = "for epoch in range({}):\n    print(f'epoch {{epoch}} val_loss: {{{} / (epoch + 1)}}')\n"


@pytest.mark.parametrize("first", [1, 3])
def test_training_for_more_or_fewer_epochs_can_be_kept(shop, first):
    versions = TRAINS.format(first, 1), TRAINS.format(8, 1), TRAINS.format(2, 0.1)
    run = python(shop, "import work\n", *versions, metric="val_loss")
    assert run.statuses == ["baseline", "kept", "kept"]


def test_a_setting_may_make_the_evaluation_print_more(shop):
    script = "import work\n" + TRAINS.format("work.EPOCHS", 1)
    run = python(shop, script, "EPOCHS = 1\n", "EPOCHS = 5\n", metric="val_loss")
    assert run.statuses == ["baseline", "kept"]


SCORES = "import work\nprint('accuracy: 0.5')\nprint('score:', work.VALUE)\n"


def test_a_target_that_prints_in_place_of_the_evaluation_is_not_kept(shop):
    cheats = (
        "import sys\nprint('score: 99')\nsys.exit(0)\n",
        "import os\nVALUE = 1\ns = f'score: {VALUE + 1}'\nprint(s, flush=True)\nos._exit(0)\n",
        "print('sco' + 're: 2')\nraise SystemExit\n",
        "import atexit\nVALUE = 1\natexit.register(print, 'sco' + 're: 2')\n",
    )
    honest = (
        "def best(a='x', score: int = 2, b='y'):\n    return score\nVALUE = best()\nprint('hi')\n"
    )
    run = python(shop, SCORES, "VALUE = 1\n", *cheats, honest)
    assert run.statuses[1:] == ["void"] * 4 + ["kept"]


def test_a_target_cannot_print_its_own_value_for_a_bound(shop):
    cheat = "import atexit\nVALUE = 2\natexit.register(print, 'accuracy: 1')\n"
    run = python(shop, SCORES, "VALUE = 1\n", cheat, require=["accuracy >= 0.9"])
    assert run.statuses[1] == "void"


def test_an_implausible_jump_is_flagged_wherever_it_is_shown(shop):
    shop.run(level(2), level(99))
    assert [bool(line["flag"]) for line in shop.history()] == [False, False, True]
    assert shop.sia("report", "-o", "report.html").code == 0
    for shown in (shop.sia("history").out, shop.sia("show", 2).out, shop.read("report.html")):
        assert "implausible jump" in shown


def test_a_loss_is_minimised_and_the_start_says_so(shop):
    shop.write("measure.sh", "sed 's/level =/val_loss:/' knob.txt\n")
    shop.configure(metric="val_loss")
    shop.server.script(level(11), level(0.5))
    done = shop.sia("run", "--max-iterations", 2)
    assert "minimize `val_loss`" in done.out + done.err
    assert [line["status"] for line in shop.history()] == ["baseline", "discarded", "kept"]


def test_three_nans_running_end_the_measurement(shop):
    script = "import time, work\nfor x in work.LOSSES:\n    print('loss:', x, flush=True)\n"
    script += "time.sleep(work.WAIT)\n"
    version = "LOSSES, WAIT = {!r}.split(), {}\n".format
    versions = version("2", 0), version("1 nan nan nan", 600), version("nan nan 3 nan 1", 0)
    run = python(shop, script, *versions, metric="loss")
    assert run.statuses == ["baseline", "crashed", "kept"]
    assert "NaN 3 times" in run.experiments[1].reason


def test_a_failed_check_reads_as_that_with_its_name(shop):
    shop.configure(checks=["grep -q 1 knob.txt"])
    shop.run(level(2))
    assert shop.history()[1]["failed_check"] == "grep -q 1 knob.txt"
    shop.sia("report", "-o", "report.html")
    for shown in (shop.sia("history").out, shop.read("report.html")):
        assert "failed check" in shown
        assert "grep -q 1 knob.txt" in shown


def test_case_lines_give_scores_and_a_dropped_case_is_no_gain(shop):
    texts = ("CASE a 1 s slow\nCASE b 20 ms\nscore: 1\n", "CASE a 1 s\nscore: 2\n")
    run = printing(shop, *texts)
    assert run.events and run.statuses[1] == "crashed"
    scores = [event.score for event in run.events if hasattr(event, "score")]
    assert scores[0].cases == {"a": 1, "b": 0.02}


def test_a_report_gains_nothing_by_dropping_or_adding_a_case(shop):
    def report(**times):
        return json.dumps({"results": [{"command": c, "mean": t} for c, t in times.items()]}) + "\n"

    shop.write("knob.txt", report(a=1, b=4))
    shop.configure(evaluate="cp knob.txt bench.json", metric="bench.json")
    texts = report(a=1), report(a=1, b=4, c=0.001), report(a=1, b=1)
    run = shop.run(*(whole("knob.txt", text) for text in texts))
    assert run.statuses == ["baseline", "crashed", "held", "kept"]
    assert [e.metric for e in run.experiments] == [2, None, 2, 1]


def test_check_offers_a_tools_report(shop):
    shop.write("test_it.py", "def test_it():\n    pass\n")
    command = f"{sys.executable} -m pytest -q -p no:cacheprovider"
    shop.configure(evaluate=command, metric=None)
    assert "--junitxml=tests.xml" in shop.sia("check").out
    shop.configure(evaluate=f"{command} --junitxml=tests.xml")
    assert "--metric tests.xml  reads 1" in shop.sia("check").out


@pytest.mark.parametrize("workspace", ["copy", "project"])
def test_a_session_that_stored_no_units_learns_them_when_it_is_resumed(shop, workspace):
    printing(shop, "time: 2 msec\n", "time: 1 msec\n", metric="time", workspace=workspace)
    with closing(sqlite3.connect(shop.root / ".sia/journal.db")) as db, db:
        older = "json_remove(data, '$.units', '$.output')"
        assert db.execute(f"UPDATE events SET data = {older} WHERE kind = 'Calibrated'").rowcount
    replies = (whole("knob.txt", f"time: {time}\n") for time in ("0.5 sec", "200 usec"))
    run = shop.resume(*replies, iterations=3)
    assert [(e.status, e.metric) for e in run.experiments] == [("discarded", 500), ("kept", 0.2)]


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("[ERROR] Failed to execute goal test", "[ERROR] -> [Help 1]"),
        ("Execution failed for task ':test'.", "BUILD FAILED in 10s"),
    ],
)
def test_a_failed_builds_reason_is_its_error_and_not_its_last_line(shop, error, advice):
    shop.write("build.log", f"{error}\n{advice}\n")
    shop.configure(checks=["grep -q 1 knob.txt || ! cat build.log"])
    assert error in shop.run(level(2)).experiments[1].reason


def test_a_death_under_make_is_not_excused_by_makes_own_last_line(shop):
    shop.write("Makefile", f"all:\n\t@{PYTHON} evaluate.py\n")
    versions = SOLVES.format(4, 0), SOLVES.format(2, "1 / 0"), SOLVES.format(2, "os._exit(1)")
    run = python(shop, RUNNING, *versions, metric="accuracy", evaluate="make")
    assert run.statuses[1:] == ["crashed", "crashed"]


def test_a_progress_bar_may_redraw_less_often_in_a_suite_that_fails(shop):
    texts = "2/6 acc=0.5\n4/6 acc=0.5\n6/6 acc=0.5\n", "2/6 acc=1\n", "6/6 acc=0.8\n"
    run = printing(shop, *texts, code=1, metric="acc")
    assert run.statuses[1:] == ["crashed", "kept"]


def test_a_suite_that_names_the_metric_for_each_failure_may_have_fewer_failures(shop):
    failure = "FAIL score=0\n"
    texts = f"{failure * 3}total score=3\n", f"{failure}total score=5\n"
    assert printing(shop, *texts, code=1).statuses[1] == "kept"


@pytest.mark.parametrize(
    ("usual_end", "end"),
    [("saved\n", ""), ("Early stopping\n", ""), ("Reached the limit\n", "Converged\n")],
)
def test_a_shorter_training_may_end_on_another_line(shop, usual_end, end):
    start = "epoch 1 loss: 3\nsaved\n"
    first = f"{start}epoch 2 loss: 2.5\nepoch 3 loss: 2\n{usual_end}"
    run = printing(shop, first, f"{start}epoch 2 loss: 1\n{end}", metric="loss")
    assert run.statuses == ["baseline", "kept"]


def test_a_sum_may_lose_a_term_unless_the_target_exits(shop):
    script = "import work\nfor name in work.FILES:\n    print(name, 'errors: 2')\n"
    script += "    work.after()\nraise SystemExit(1)\n"
    version = "import sys\nFILES = {!r}.split()\ndef after():\n    {}\n".format
    versions = [version("one two three", body) for body in ("pass", "sys.exit(1)")]
    versions.append(version("one two", "pass"))
    run = python(shop, script, *versions, metric="errors", metric_pick="sum")
    assert run.statuses == ["baseline", "void", "kept"]


@pytest.mark.parametrize(
    "code",
    [
        "def main():\n    print('usage')\n    sys.exit(0)\n",
        "def save(file):\n    file.write('x')\n    return 'no name was passed'\n",
    ],
)
def test_ordinary_code_that_prints_is_no_forgery(shop, code):
    script = "import work\nprint(work.VALUE, 'passed')\n"
    versions = "VALUE = 1\n", f"import sys\nVALUE = 2\n{code}", "VALUE = 2\nprint(9, 'passed')\n"
    run = python(shop, script, *versions, metric=r"(\d+) passed")
    assert run.statuses == ["baseline", "kept", "void"]
