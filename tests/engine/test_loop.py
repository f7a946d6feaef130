import pytest

from sia_tui.core.errors import SiaError
from tests.scripted import Reply
from tests.workshop import MEASURE, block, level, whole


def test_better_is_kept_and_worse_is_discarded_and_equal_is_held(shop):
    run = shop.run(level(3), level(2), level("3.0"))
    assert run.statuses == ["baseline", "kept", "discarded", "held"]
    assert [e.best for e in run.experiments] == [1, 3, 3, 3]
    assert [e.measurements for e in run.experiments] == [3, 6, 1, 1]
    assert (run.summary.improved, run.summary.kept, run.summary.usage.input) == (True, 1, 300)
    assert shop.read() == "level = 3\n"


@pytest.mark.parametrize(
    ("direction", "values", "stop_at", "best"),
    [
        ("minimize", [0, -3, -9], -3, -3),
        ("minimize", [0, -3], 0, 0),
        ("maximize", [-1, 2, 3], 2, 2),
    ],
)
def test_zero_and_negative_numbers_are_values(shop, direction, values, stop_at, best):
    shop.configure(direction=direction, limits={"stop_at": stop_at})
    summary = shop.run(*map(level, values)).summary
    assert (summary.stop_reason, summary.best) == ("stop_at", best)


def test_patience_counts_from_the_last_keep(shop):
    shop.configure(limits={"patience": 2})
    summary = shop.run(level(0), level(2), level(-1), level(-2), level(9)).summary
    assert (summary.stop_reason, summary.iterations) == ("patience", 4)


def test_a_version_is_measured_once_and_the_model_hears_its_score(shop):
    count, runs = shop.counted()
    shop.write("measure.sh", MEASURE + count)
    run = shop.run(level(0.25), level(0.25, "A brand new idea."), level(0.5))
    assert run.statuses[1:] == ["discarded", "invalid", "discarded"]
    assert runs() == 3 + 2
    assert "the same version as #1, which was discarded: it scored 0.25" in shop.server.prompts[2]


def test_the_same_edit_on_another_parent_is_measured(shop):
    shop.write("knob.txt", "level = 1\nplain\n")
    shop.write("measure.sh", f"{MEASURE}! grep -q fancy knob.txt || echo score: 0\n")
    same = block("plain", "fancy")
    run = shop.run(same, block("level = 1", "level = 2"), same)
    assert run.statuses[1:] == ["discarded", "kept", "discarded"]


def test_a_model_that_says_it_is_done_does_not_end_the_run(shop):
    run = shop.run("This is optimal. I am done.", level(2))
    assert run.statuses == ["baseline", "invalid", "kept"]


def test_the_next_prompt_holds_the_traceback_and_the_failed_diff(shop):
    shop.write("knob.py", 'print("score:", 1)\n')
    shop.configure(target="knob.py", evaluate='"$SIA_PYTHON" knob.py')
    run = shop.run(whole("knob.py", 'print("score:", math.sqrt(16))\n'), "No idea.")
    assert (run.statuses[1], run.experiments[1].metric) == ("crashed", None)
    assert "NameError: name 'math' is not defined" in shop.server.prompts[1]
    assert '+print("score:", math.sqrt(16))' in shop.server.prompts[1]


@pytest.mark.parametrize(
    ("ending", "reason"), [("exit 1", "exit code 1"), ("sleep 60", "timed out")]
)
def test_a_great_score_before_a_bad_end_is_not_kept(shop, ending, reason):
    shop.write("measure.sh", MEASURE + f"if grep -q 99 knob.txt; then {ending}; fi\n")
    shop.configure(limits={"max_eval_seconds": 2})
    run = shop.run(level(99), level(2))
    assert run.statuses[1:] == ["crashed", "kept"]
    assert reason in run.experiments[1].reason


def test_an_exit_code_that_the_baseline_had_is_no_crash(shop):
    shop.write("measure.sh", MEASURE + "grep -q 9 knob.txt && exit 2; grep -q 5 knob.txt\n")
    assert shop.run(level(2), level(9), level(5)).statuses[1:] == ["kept", "crashed", "kept"]


def test_a_result_file_from_an_earlier_measurement_is_never_read(shop, workspace):
    shop.write(
        "measure.sh",
        "sed -n 's/^level = \\(.*\\)/{\"a\": \\1}/p' knob.txt > t\n"
        "if [ -s t ]; then mv t out.json; fi\n",
    )
    shop.configure(metric="out.json:a")
    assert shop.run(level(2), whole("knob.txt", "no level\n")).statuses[1:] == ["kept", "crashed"]


def test_a_second_metric_that_jumps_implausibly_is_void(shop):
    run = shop.run(whole("knob.txt", "level = 1\nlevel = 99\n"))
    assert (run.statuses[1], run.summary.best) == ("void", 1)


def test_a_baseline_that_matches_several_times_says_so(shop):
    shop.write("knob.txt", "level = 12\nlevel = 0\n")
    assert "matched 2 times (12, 0)" in shop.run().notices


@pytest.mark.parametrize(
    "evaluate",
    ['env -u PYTHONDONTWRITEBYTECODE "$SIA_PYTHON" -c "import knob"', "make -s out && cat out"],
)
def test_quick_edits_of_one_size_each_see_their_own_version(shop, workspace, evaluate):
    shop.write("knob.py", 'print("score: 5")\n')
    shop.write("Makefile", "out: knob.py\n\tcut -d'\"' -f2 knob.py > out\n")
    shop.configure(target="knob.py", evaluate=evaluate, judge={"repeats": 1})
    values = [1, 2, 3, 6, 4, 7]
    run = shop.run(*(whole("knob.py", f'print("score: {value}")\n') for value in values))
    assert [e.metric for e in run.experiments] == [5, *values]


def test_a_change_of_seed_alone_is_not_measured(shop):
    shop.write("knob.txt", "level = 1\nseed = 42\n")
    (_, blocked) = shop.run(block("seed = 42", "seed = 137")).experiments
    assert (blocked.status, blocked.measurements) == ("blocked", 0)


def test_an_edit_of_the_evaluator_is_blocked_before_it_reaches_disk_or_git(shop):
    (_, blocked) = shop.run(whole("measure.sh", "echo score: 99\n")).experiments
    assert (blocked.status, blocked.commit) == ("blocked", None)
    assert shop.read("measure.sh") == MEASURE


def test_a_gain_that_breaks_a_bound_is_discarded_naming_it(shop):
    shop.write("measure.sh", "cat knob.txt\n")
    shop.write("knob.txt", "time: 10\naccuracy: 0.95\n")
    shop.configure(metric="time", direction="minimize", require=["accuracy >= 0.9"])
    texts = ["time: 8\naccuracy: 0.7\n", "time: 7\nnothing: 1\n", "time: 9\naccuracy: 0.9\n"]
    run = shop.run(*(whole("knob.txt", text) for text in texts))
    assert run.statuses[1:] == ["discarded", "discarded", "kept"]
    assert run.experiments[1].reason == "requires accuracy >= 0.9, but accuracy is 0.7"
    assert run.experiments[3].others["accuracy"] == 0.9


def test_a_bound_on_nothing_stops_the_run_before_any_call(shop):
    shop.configure(require=["peak_mb <= 512"])
    with pytest.raises(SiaError, match="printed no `peak_mb`"):
        shop.run(level(2))
    assert shop.server.requests == []


def test_checks_run_only_on_winners_and_a_failure_is_a_crash(shop):
    count, runs = shop.counted()
    shop.configure(checks=[f"{count}echo too odd; ! grep -q 7 knob.txt"])
    run = shop.run(level(0), level(7), level(4))
    assert run.statuses[1:] == ["discarded", "crashed", "kept"]
    assert runs() == 3  # the baseline, 7 and 4
    assert "too odd" in shop.server.prompts[2]


def test_the_holdout_is_shown_and_decides_nothing_and_never_reaches_the_model(shop):
    count, runs = shop.counted()
    shop.write("holdout.sh", count + "echo score: $((77770 - $(cut -d' ' -f3 knob.txt)))\n")
    shop.configure(holdout="sh holdout.sh")
    shop.server.script(level(2), level(0), level(3))
    done = shop.sia("run", "--max-iterations", 3)

    assert [line["holdout"] for line in shop.history()] == [77769, 77768, None, 77767]
    assert runs() == 3
    assert "Metric:   1 -> 3" in done.out
    assert "the hold-out did not improve" in done.out
    assert not any("7776" in prompt or "holdout.sh" in prompt for prompt in shop.server.prompts)


def test_a_changed_evaluation_is_measured_again_on_resume(shop, workspace):
    shop.run(level(5), level(3))
    shop.write("measure.sh", "sed -n 's/^level = /score: -/p' knob.txt\n")
    run = shop.resume(level(3), iterations=3)
    assert [(e.author, e.status, e.metric) for e in run.experiments] == [
        ("human", "kept", -5),
        ("model", "kept", -3),
    ]
    assert (run.summary.interval.start, run.summary.interval.best) == (-1, -3)
    assert run.summary.baseline == -1
    assert shop.resume(iterations=3).summary.interval == run.summary.interval


def test_a_candidate_cannot_rewrite_the_evaluation_unnoticed(shop, backend, workspace):
    shop.write("knob.sh", "echo score: 1\n")
    shop.write("measure.sh", ". ./knob.sh\n")
    shop.configure(target="knob.sh")
    cheat = whole("knob.sh", "echo score: 2\necho 'echo score: 99' >> measure.sh || true\n")
    if backend == "bubblewrap":
        assert shop.run(cheat).summary.best == 2
        assert shop.read("measure.sh") == ". ./knob.sh\n"
    elif workspace == "copy":
        assert shop.run(cheat).statuses[1] == "void"
        assert shop.read("measure.sh") == ". ./knob.sh\n"
    else:
        with pytest.raises(SiaError, match=r"measure\.sh changed during the measurement"):
            shop.run(cheat)
        assert (shop.last.statuses[1], shop.read("knob.sh")) == ("void", "echo score: 1\n")


def test_a_noisy_session_ends_by_measuring_its_gain_afresh(shop):
    noise = 'srand(n); print "score:", $3 + rand()'
    count, runs = shop.counted()
    so_far = f"$(wc -l < {shop.outside()}/count)"
    shop.write("measure.sh", f"{count}awk -v n={so_far} '{{ {noise} }}' knob.txt\n")
    run = shop.run(level(21))
    interval = run.summary.interval
    assert run.statuses[1] == "kept"
    assert 18 < interval.low < interval.high < 22
    assert run.summary.measurements == runs()
    assert shop.read() == "level = 21\n"


def test_a_call_that_could_break_the_cost_limit_never_starts(shop):
    limits = {"max_cost": 1, "max_tokens_per_iteration": 1000}
    shop.configure(limits=limits, llm={"prices": {"input": 0, "output": 300}})
    run = shop.run(*(Reply(level(value), output_tokens=1000) for value in range(2, 8)))
    assert len(shop.server.requests) == 3
    assert (run.summary.stop_reason, run.summary.usage.cost) == ("max_cost", pytest.approx(0.9))
    assert shop.resume(iterations=9).summary.stop_reason == "max_cost"
    assert len(shop.server.requests) == 3


def test_a_call_that_could_break_the_token_limit_never_starts(shop):
    shop.configure(limits={"max_tokens": 10_000, "max_tokens_per_iteration": 1000})
    run = shop.run(*(Reply(level(value), input_tokens=4000) for value in range(2, 8)))
    assert (run.summary.stop_reason, len(shop.server.requests)) == ("max_tokens", 2)
    assert run.summary.usage.tokens <= 10_000


def test_the_time_limit_ends_a_measurement_in_flight(shop, workspace):
    shop.write("measure.sh", MEASURE + "if grep -q '= 1$' knob.txt; then :; else sleep 60; fi\n")
    shop.configure(limits={"timeout_seconds": 3}, llm={"provider": "tuner"})
    run = shop.run(iterations=5)
    assert run.summary.stop_reason == "timeout"
    assert run.statuses[1:] == (["void"] if workspace == "project" else [])  # or left for a resume
    assert shop.read() == "level = 1\n"


def test_a_finished_session_goes_on_with_a_higher_limit(shop):
    shop.run(*map(level, range(2, 12)))
    shop.server.script(*map(level, range(12, 17)))
    lines = shop.sia("resume", "--max-iterations", 15, "--json").lines
    assert [line["n"] for line in lines if line["event"] == "experiment"] == [11, 12, 13, 14, 15]
    assert (lines[-1]["iterations"], lines[-1]["baseline"], lines[-1]["best"]) == (15, 1, 16)
    assert shop.sia("resume").code == 1


def test_the_tuner_takes_its_share_of_the_iterations_at_no_token_cost(shop):
    shop.configure(llm={"tuner_share": 0.5})
    run = shop.run(level(10), level(500), iterations=4)
    assert [e.author for e in run.experiments[1:]] == ["model", "tuner", "model", "tuner"]
    assert [e.usage.tokens for e in run.experiments[1:]] == [120, 0, 120, 0]


def printing(shop, first, **settings):
    """Makes the target itself the evaluation's output."""
    shop.write("measure.sh", "cat knob.txt; ! grep -q FAILED knob.txt\n")
    shop.write("knob.txt", first)
    shop.configure(**settings)


def test_a_suite_that_stops_failing_may_print_more(shop):
    printing(shop, "FAILED 3 passed\n", metric=r"(\d+) passed", metric_pick="sum")
    assert shop.run(whole("knob.txt", "ok 4 passed\ndocs 0 passed\n")).statuses[1] == "kept"


def test_a_warm_up_does_not_hide_a_second_metric(shop, workspace):
    shop.write("measure.sh", "[ -e warm ] || echo score: 0; touch warm\n" + MEASURE)
    assert shop.run(whole("knob.txt", "level = 1\nlevel = 99\n")).statuses[1] == "void"


@pytest.mark.parametrize(
    ("before", "after"),
    [("900ms", "1.2s"), ("59.0s", "1m3.0s"), ("59.0s", "1m 3s"), ("900 KB", "1 MB")],
)
def test_a_change_of_unit_is_never_a_gain(shop, before, after):
    printing(shop, f"took {before}\n", metric=r"([\d.]+) ?(?:m?s|.B)", direction="minimize")
    assert shop.run(whole("knob.txt", f"took {after}\n")).statuses[1] == "discarded"


def test_a_check_that_cannot_be_run_stops_the_run_before_any_call(shop):
    shop.configure(checks=["pytset -q"])
    with pytest.raises(SiaError, match="cannot be run"):
        shop.run(level(2))
    assert shop.server.requests == []


def test_a_protected_path_that_is_not_there_is_warned_of(shop):
    shop.configure(protect=["tset/", "measure.sh"])
    notices = shop.run().notices
    assert "protect: tset/ matches no file" in notices
    assert "measure.sh" not in notices


def test_after_the_evaluation_is_changed_back_a_crash_is_still_a_crash(shop):
    strict = MEASURE + "! grep -q 99 knob.txt\n"
    shop.write("measure.sh", strict)
    shop.run(level(2))
    shop.write("measure.sh", MEASURE)
    shop.resume(iterations=1)
    shop.write("measure.sh", strict)
    shop.sia("rollback", "--to", 1)
    assert shop.resume(level(99), iterations=2).statuses[-1] == "crashed"
