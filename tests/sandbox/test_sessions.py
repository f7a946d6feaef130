"""What the sandbox and its limits come to in a whole session."""

import resource
import sys

from tests.workshop import MEASURE, level


def only_at(value, command):
    return f"if grep -q '= {value}' knob.txt; then {command}; fi\n"


def test_a_candidate_over_the_memory_limit_crashes_and_the_run_goes_on(shop):
    hog = """"$SIA_PYTHON" -S -c 'import time; held = b"x" * 200_000_000; time.sleep(60)'"""
    shop.write("measure.sh", MEASURE + only_at(9, hog))
    shop.configure(limits={"max_memory_mb": 100}, judge={"repeats": 1})
    run = shop.run(level(9), level(2))
    assert run.statuses[1:] == ["crashed", "kept"]
    assert "more than 100 MB of memory (limits.max_memory_mb)" in run.experiments[1].reason


def test_a_candidate_that_is_refused_something_names_the_setting_once(shop, monkeypatch, dead_port):
    monkeypatch.setenv("DEMO_TOKEN", "made-up-value-0123456789")
    connect = f"import socket; socket.create_connection(('127.0.0.1', {dead_port}))"
    shop.write(
        "measure.sh",
        "set -eu\n"
        + only_at("[23]", f'"$SIA_PYTHON" -S -c "{connect}"')
        + only_at(4, 'echo "$DEMO_TOKEN"')
        + only_at(5, "echo x > ~/new")
        + MEASURE,
    )
    run = shop.run(*map(level, (2, 3, 4, 5)))
    advice = [line for line in run.notices.splitlines() if "because of the sandbox" in line]
    assert [line[:2] for line in advice] == ["#1", "#3", "#4"]
    for line, setting in zip(advice, ("network", "env: [DEMO_TOKEN]", "writable"), strict=True):
        assert f"sandbox.{setting}" in line


def test_two_gigabytes_that_are_not_utf8_leave_memory_flat_and_the_metric_is_found(shop):
    flood = "head -c 1000000000 /dev/zero; head -c 1000000 /dev/urandom; echo"
    shop.write("measure.sh", only_at(3, flood) + MEASURE + only_at(3, flood))
    shop.configure(judge={"repeats": 1})

    def peak_megabytes(value):
        assert shop.run(level(value)).experiments[-1].metric == value
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak >> (20 if sys.platform == "darwin" else 10)

    quiet = peak_megabytes(2)
    assert peak_megabytes(3) < quiet + 50
    assert sum(file.stat().st_size for file in (shop.root / ".sia").rglob("*")) < 5_000_000
