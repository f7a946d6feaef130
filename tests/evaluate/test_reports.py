"""The files in reports/ were written by the tools themselves."""

import json
from pathlib import Path

import pytest

from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.suggest import suggest_metrics, with_report

REPORTS = Path(__file__).with_name("reports")


def read(name, folder=REPORTS):
    return Metric(name).reader(folder).finish(0, 1, "")


@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("pytest-benchmark.json", {"test_b.py::test_work": 0.0006}),
        ("hyperfine.json", {"sh work.sh": 0.2113}),
        ("google-benchmark.json", {"BM_work/iterations:30": 0.000706}),
    ],
)
def test_a_benchmark_report_gives_each_cases_time_in_seconds(name, cases):
    reading = read(name)
    assert reading.cases == pytest.approx(cases, rel=1e-3)
    assert [reading.value] == pytest.approx(list(cases.values()), rel=1e-3)


def test_junit_counts_only_the_tests_that_passed():
    reading = read("pytest.xml")
    assert (reading.value, len(reading.cases), reading.cases["test_it.test_passes"]) == (1, 4, 1)


def test_google_benchmarks_repetitions_are_one_case(tmp_path):
    run = {"run_name": "a", "time_unit": "ms", "run_type": "iteration"}
    total = run | {"run_type": "aggregate"}
    entries = [run | {"real_time": 1}, run | {"real_time": 3}]
    entries += [total | {"aggregate_name": "mean", "real_time": 2}]
    entries += [total | {"aggregate_name": "stddev", "real_time": 0}]
    (tmp_path / "b.json").write_text(json.dumps({"benchmarks": entries}))
    assert read("b.json", tmp_path).cases == {"a": 0.002}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("r.json", '{"score": 1}', "name the key"),
        ("r.json", "3", "name the key"),
        ("r.json", '{"benchmarks": []}', "no benchmarks"),
        ("r.json", '{"benchmarks": [{"name": "a", "error_occurred": true}]}', "a failed"),
        ("r.json", '{"results": [{"command": "a", "mean": 1, "exit_codes": [0, 1]}]}', "a failed"),
        ("r.json", '{"results": [{"command": "a", "mean": 0}]}', "a time of 0"),
        ("r.json", '{"results": [{"command": "a", "mean": null}]}', "null for a time"),
        ("r.XML", "<testsuite>", "as XML"),
        ("r.xml", "<coverage/>", "no test cases"),
    ],
)
def test_a_report_that_gives_no_score_says_why(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    assert cause in read(name, tmp_path).problem


def test_a_report_is_added_only_to_a_command_that_is_the_tool():
    log = "  Time (mean ± σ):      1.052 s ±  0.003 s\n"  # noqa: RUF001
    command = "hyperfine 'a | b'"
    assert with_report(command, log) == (f"{command} --export-json=bench.json", "bench.json")
    assert with_report("make bench", log) is with_report("hyperfine a | tee log", log) is None


@pytest.mark.parametrize(
    ("log", "value"),
    [
        ("20 loops, best of 5: 365 usec per loop\n", 365),
        ("work    time:   [3.10 ms 3.11 ms 3.13 ms]\n", 3.11),
        ("BenchmarkWork-2 \t 50\t 4431 ns/op\t 16 B/op\nPASS\nok  \tw\t0.2s\n", 4431),
    ],
)
def test_the_line_of_a_tool_with_no_report_is_suggested_first(log, value):
    assert suggest_metrics(log)[0][1] == value
