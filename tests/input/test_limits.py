"""Input far larger than usual. Each of these would run for minutes, or for ever, unchecked."""

import random
import subprocess

import pytest

from sia_tui.config.load import load_config
from sia_tui.core import alignment
from sia_tui.core.change import Change
from sia_tui.core.errors import ConfigError
from sia_tui.evaluate import readers
from sia_tui.evaluate.metric import Metric
from sia_tui.propose.errors import Unusable
from sia_tui.propose.reply.edits import new_texts
from sia_tui.propose.reply.scanner import read
from tests.workshop import block, level


def test_a_regex_that_backtracks_costs_one_experiment(shop, monkeypatch):
    monkeypatch.setattr(readers, "_SEARCH_SECONDS", 0.3)
    shop.configure(metric=r"score: ((?:\d|\d\d)+)$")
    run = shop.run(level("1" * 90 + "!"), level(2))
    assert run.statuses == ["baseline", "crashed", "kept"]
    assert "avoid nested repeats" in run.experiments[1].reason


@pytest.mark.parametrize("spec", [r"(\d{999999999})", r"((?:(?:\d{999}){999}){999})", "a" * 3000])
def test_a_regex_too_large_to_compile_is_refused(spec):
    with pytest.raises(ConfigError):
        Metric(spec)


def test_a_large_file_of_repeated_lines_has_a_small_diff():
    rng = random.Random(1)
    old = [f"{rng.randrange(300)}\n" for _ in range(100_000)]
    new = [*old[:10], "a\n", *old[10:40_000], *old[43_000:-5], "b\n", *old[-4:]]
    change = Change("data", "".join(old), "".join(new))
    assert {"a", "b"} <= {line for _, line in change.added}
    assert len(change.added) < 100


def test_git_applies_any_diff_across_the_edges_of_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(alignment, "_WINDOW", 8)
    rng = random.Random(1)
    changes = []
    for name in map(str, range(200)):
        old = rng.choices(["a\n", "b\n", "c\n", "\n", "d"], k=rng.randrange(60))
        new = "".join(rng.choice([row] * 12 + ["", "x\n", "a\ny\n" * 5]) for row in old)
        changes.append(Change(name, "".join(old), new))
        (tmp_path / name).write_text("".join(old))
    patch = "".join(change.diff for change in changes).encode()
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=tmp_path, check=True)
    assert all((tmp_path / change.path).read_text() == change.after for change in changes)


@pytest.mark.parametrize(
    "piece",
    [
        "`",
        "-",
        "*",
        " ",
        "\n",
        "a.",
        "</think>",
        "```\n",
        "```\nx\n```\n",
        "=======\n",
        "0\n",
        "0 ",
        "@@\n",
        "@@\n-q\n",
        "<thought>",
        "--- a\n+++ b\n",
    ],
)
@pytest.mark.parametrize(
    "shape", ["{}x\n```\nx\n```\n", block("{}x", "y", "a")], ids=["prose", "block"]
)
def test_a_model_stuck_in_a_loop_is_read_to_the_end(piece, shape):
    files = {"a": "0\n" * 5000 + "0 " * 5000 + "\n", "b": ""}
    with pytest.raises(Unusable):
        new_texts(read(shape.format(piece * (100_000 // len(piece))), files), files, bool)


@pytest.mark.parametrize(
    "use", ["goal: *h", "? *h\n: x", "constraints: [" + "*long, " * 5000 + "]"]
)
def test_aliases_cannot_blow_settings_up(tmp_path, use):
    rows = [f"&{b} [{f'*{a}, ' * 20}]" for a, b in zip("abcdefg", "bcdefgh", strict=True)]
    anchors = f"? [&a x, {', '.join(rows)}]\n: x" if "*h" in use else f"goal: &long {'x' * 200_000}"
    (tmp_path / "sia.yaml").write_text(f"{anchors}\n{use}\n")
    with pytest.raises(ConfigError):
        load_config(tmp_path)
