import csv
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from sia_tui.config.schema import Config
from sia_tui.core.bundled import bundled
from sia_tui.propose.tuner.constants import find_constants

NAMES = ["chess-eval", "circles", "primes", "primes-js"]
SIEVE = """
def find_primes(n):
    composite = {m for d in range(2, n + 1) for m in range(d * d, n + 1, d)}
    return [c for c in range(2, n + 1) if c not in composite]
"""
GRID = "[[(i % 6 + 0.5) / 6, (i // 6 + 0.5) / 6, 1 / 12] for i in range(26)]"
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


class Example:
    def __init__(self, name, folder):
        self.folder = shutil.copytree(bundled("tasks") / name, folder / name)
        settings = yaml.safe_load((self.folder / "sia.yaml").read_text())
        self.config = Config(root=self.folder, **settings)
        self.target = self.folder / self.config.target[0]

    def run(self, key="evaluate"):
        return subprocess.run(
            getattr(self.config, key),
            shell=True,
            cwd=self.folder,
            env={**os.environ, "SIA_PYTHON": sys.executable, "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def metric(self, key="evaluate"):
        done = self.run(key)
        assert done.returncode == 0, done.stdout
        [value] = re.findall(rf"{self.config.metric}: (\S+)", done.stdout)
        return float(value)


@pytest.fixture
def example(tmp_path):
    return lambda name: Example(name, tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_an_example_has_valid_settings_and_leaves_the_provider_open(example, name):
    task = example(name)
    assert task.config.llm.provider is None
    assert task.target.is_file()
    assert f"sia demo {name}" in (task.folder / "README.md").read_text()


def test_chess_prefers_the_textbook_weights_on_both_sets(example):
    task = example("chess-eval")
    naive = [task.metric(key) for key in ("evaluate", "holdout")]
    text = task.target.read_text()
    for piece, value in {"QUEEN": 900, "ROOK": 500, "BISHOP": 300, "KNIGHT": 300}.items():
        text = text.replace(f"{piece} = 100", f"{piece} = {value}")
    task.target.write_text(text)
    assert task.metric() < 0.75 * naive[0]
    assert task.metric("holdout") < 0.8 * naive[1]


def test_chess_offers_the_tuner_its_weights_and_nothing_else(example):
    constants = find_constants("evaluation.py", example("chess-eval").target.read_text())
    assert len(constants) == 10
    assert all(constant.name.isupper() for constant in constants)


def test_chess_holds_out_positions_that_it_never_trains_on():
    train, holdout = (
        {row["fen"] for row in csv.DictReader(path.read_text().splitlines())}
        for path in (
            bundled("tasks") / "chess-eval" / name for name in ("train.csv", "holdout.csv")
        )
    )
    assert len(train) == len(holdout) == 600
    assert not train & holdout


def test_primes_accepts_the_start_and_a_sieve(example):
    task = example("primes")
    assert task.metric() > 0
    task.target.write_text(SIEVE)
    assert task.metric() > 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("c in range(2, n + 1)", "c in range(2, n)"),
        ("c in range(2, n + 1)", "c in range(1, n + 1)"),
        ("d * d, n + 1", "d * d, n"),
        ("d in range(2, n + 1)", "d in range(2, 40)"),
    ],
)
def test_primes_names_a_wrong_answer_and_prints_no_time(example, old, new):
    task = example("primes")
    task.target.write_text(SIEVE.replace(old, new))
    done = task.run()
    assert done.returncode == 1
    assert "must return" in done.stdout
    assert "time_ms" not in done.stdout


def test_primes_never_lets_a_cache_see_a_second_call(example):
    task = example("primes")
    once = "calls = []\ndef find_primes(n):\n    calls.append(n)\n    assert len(calls) == 1"
    task.target.write_text(SIEVE.replace("def find_primes(n):", once))
    assert task.metric() > 0


@needs_node
def test_the_gate_keeps_its_first_result_discards_a_tie_and_keeps_a_gain(example):
    task = example("primes-js")
    start = task.target.read_text()
    assert task.metric("benchmark") > 0
    assert task.run().returncode == 0

    task.target.write_text("// no faster")
    assert task.run().returncode == 1
    assert task.target.read_text() == start

    task.target.write_text("// faster")
    (task.folder / "result.json").write_text('{"time_ms": 0}')
    assert task.run().returncode == 0
    assert (task.folder / "optimize.best.js").read_text() == "// faster"
    assert json.loads((task.folder / "best.json").read_text()) == {"time_ms": 0}


@needs_node
def test_the_gate_recovers_from_a_wrong_answer(example):
    task = example("primes-js")
    start = task.target.read_text()
    task.run("benchmark"), task.run()
    task.target.write_text(start.replace("candidate <= n", "candidate < n"))
    assert task.run("benchmark").returncode == 1
    assert not (task.folder / "result.json").exists()
    assert task.run("recover").returncode == 0
    assert task.target.read_text() == start


def circles(example, line):
    task = example("circles")
    task.target.write_text(f"def pack():\n    c = {GRID}\n    {line}\n    return c\n")
    return task


def test_circles_starts_from_a_valid_packing(example):
    assert 1.5 < example("circles").metric() < 2.3


@pytest.mark.parametrize(
    "line",
    [
        "pass",
        "print('sum_radii: 9')",
        "import sys; print('sum_radii: 9', file=sys.stderr)",
        "import math; math.fsum = lambda _: 9",
    ],
)
def test_circles_sums_the_radii_itself(example, line):
    assert circles(example, line).metric() == pytest.approx(26 / 12)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("c[3][2] = float('nan')", "finite"),
        ("c[3][0] = float('nan')", "finite"),
        ("c[3][2] = float('inf')", "finite"),
        ("c[3].pop()", "three"),
        ("c[3][2] = -0.01", "negative"),
        ("c[7][2] += 1e-9", "overlap"),
        ("c[0][0] -= 1e-9", "leaves the square"),
        ("c.pop()", "exactly 26"),
        ("c.append([0.9, 0.9, 0.01])", "exactly 26"),
        ("print('sum_radii: 9'); raise SystemExit", "no circles"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_circles_rejects_an_invalid_packing_with_its_cause(example, line, cause):
    done = circles(example, line).run()
    assert done.returncode == 1
    assert cause in done.stdout
    assert "sum_radii" not in done.stdout
