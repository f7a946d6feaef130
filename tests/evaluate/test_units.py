import subprocess
import sys

import pytest

from sia_tui.config.load import restore_config
from sia_tui.evaluate.units import Unconvertible, convert
from tests.evaluate.test_metric import read

TABLE = """\
----------------------------- benchmark: 2 tests -----------------------------
Name (time in us)          Min              Max      OPS (Kops/s)       Rounds
------------------------------------------------------------------------------
test_a            600.2 (1.0)      1,700.5 (1.0)     1.6 (1.0)             300
test_b            900.4 (1.5)      1,900.5 (1.1)     1.1 (0.7)             200
"""


@pytest.mark.parametrize(
    ("spec", "text", "unit"),
    [
        (r"5: ([\d.]+)", "1000 loops, best of 5: 365 usec per loop", "usec per loop"),
        ("t", "t: 3 milliseconds", "milliseconds"),
        ("t", "t: 1.2 ± 0.3 ms", "ms"),
        ("t", "t: 1.2 +/- 0.3 µs", "µs"),
        ("t", "t: 1.2(3) s", "s"),
        ("t", "t=1.2k", "k"),
        ("t", "t: 1.2M tokens/s", "M tokens/s"),
        ("t", "t=1.5Gi/s", "Gi/s"),
        ("t_ms", "t_ms: 4", "ms"),
        (r"time \(\w+\): ([\d.]+)", "time (ms): 4", "ms"),
        (r"test_b +([\d.]+)", TABLE, "us"),
        (r"([\d.]+) \(0\.7\)", TABLE, "Kops/s"),
        (r"\| a \| ([\d.]+)", "| Command | Mean [ms] | RSS [MB] |\n|--|--|\n| a | 3 | 9 |", "ms"),
        (r"a,\d+,(\d+)", "name,time (s),peak (MiB)\na,3,9", "MiB"),
        (r"total (\d+)", TABLE + "\ntotal 3", ""),
        ("score", TABLE + "score: 3", ""),
        ("score", "score: 3 in 4 s", ""),
        ("score", "score: 3 s=4", ""),
        (r"(\d+) passed", "3 passed in 4 s", ""),
        (r"(\d+) passed", "FAILED t.py::test_parse[ms]\n1 failed, 3 passed", ""),
        (r"(\d+) passed", "FAILED t.py::test_it - too long in bytes\n3 passed", ""),
    ],
)
def test_the_unit_is_found_wherever_it_is_printed(spec, text, unit):
    assert read(spec, f"{text}\n").units[""] == unit


def test_a_tables_head_is_found_in_long_output():
    for filler in range(300_000, 520_000, 20_000):
        text = "x\n" * (filler // 2) + TABLE + "test_c   3.5\n" * 3000 + "x\n" * 40_000
        pieces = (text[at : at + 5000] for at in range(0, len(text), 5000))
        assert read(r"test_c +([\d.]+)", *pieces).units[""] == "us"


@pytest.mark.parametrize(
    ("value", "unit", "to", "result"),
    [
        (20.1, "msec per loop", "usec per loop", 20100),
        (1.1, "s", "ms", 1100),
        (2, "Minutes", "secs", 120),
        (2, "m", "s", 120),
        (2, "m", "µ", 2000),
        (5, "μs", "nanoseconds", 5000),
        (3.2, "GB", "mb", 3200),
        (1, "MiB", "KiB", 1024),
        (1, "KBytes", "bytes", 1000),
        (1, "MB/s", "Mbps", 8),
        (1.2, "k", "", 1200),
        (1.2, "B", "M", 1200),
        (1.2, "million", "thousand", 1200),
        (2, "Kops/s", "OPS", 2000),
        (2, "TFLOPS", "GFLOPS", 2000),
        (2, "M tokens/s", "tokens/sec", 2e6),
        (2, "G/s", "M/s", 2000),
        (4, "s/it", "it/s", 0.25),
        (2, "kJ", "J", 2000),
    ],
)
def test_units_of_one_kind_convert(value, unit, to, result):
    assert convert(value, unit, to) == pytest.approx(result)


@pytest.mark.parametrize(
    ("unit", "to"),
    [("MB", "ms"), ("", "ms"), ("MB", ""), ("%", ""), ("tokens/s", "rows/s"), ("Hz", "s")],
)
def test_units_of_different_kinds_do_not(unit, to):
    with pytest.raises(Unconvertible):
        convert(1, unit, to)


@pytest.mark.parametrize("spec", ["took", r"took: ([\d.]+)", r"([\d.]+) ms"])
def test_a_sum_is_in_the_unit_of_its_first_term(spec):
    reading = read(spec, "took: 800 ms\ntook: 4.5 s\n", pick="sum")
    assert (reading.value, reading.units[""]) == (5300, "ms")


def test_a_sum_of_unlike_units_is_refused():
    assert "MB cannot be converted" in read("x", "x: 8 ms\nx: 4 MB\n", pick="sum").problem


def test_the_units_library_is_loaded_only_when_two_units_differ():
    code = (
        "import sys, sia_tui.evaluate.scorer as e; e.convert(1, 'ms', 'ms');"
        "assert 'pint' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("way", "metrics"),
    [
        (
            "minimize",
            [
                *("val_loss", "@seconds", "valLoss", "error_rate", "peak_mb", "time_to_accuracy"),
                *("bench.json", "r.json:test.rmse", r"([\d.]+) ns/op", r"(\d+) failed"),
                *(r"acc [\d.]+ loss ([\d.]+)", r"time: +\[\S+ \S+ ([\d.]+)", "wall_s"),
                *(r"best of \d+: ([\d.]+) \w?sec", r"Time \(mean\): +([\d.]+)"),
            ],
        ),
        (
            "maximize",
            [
                *("score", "tokens_per_sec", "loss_reduction", "tests.xml", "loss.json:accuracy"),
                *("sections", "berries", r"([\d.]+) MB/s", r"(\d+) passed in [\d.]+s"),
                *(r"wins\s+(\d+)", r"\d+ failed, (\d+) passed", r"solved (\d+) in \d+ seconds"),
                *(r"loss: [\d.]+ top1: ([\d.]+)", r"loss=\S+ mAP=([\d.]+)", r"([\d.]+) ops/ms"),
                *("tokens_s", "images_sec", "bandwidth_gb_s", "throughput_mb", "neg_log_loss"),
            ],
        ),
    ],
)
def test_the_direction_follows_the_metrics_name_unless_it_is_given(way, metrics):
    for metric in metrics:
        assert restore_config(None, {}, {"metric": metric}).direction == way, metric
        assert restore_config(None, {"direction": way}, {"metric": "loss"}).direction == way
