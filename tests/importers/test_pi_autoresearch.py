"""`sia init --from pi-autoresearch`, on a small session."""

import pytest

from sia_tui.config.load import load_config
from tests.workshop import block

PROMPT = """# Autoresearch: a smaller size

## Metrics
- **Primary**: `size_kb` (kB, lower is better)

## Files in Scope
- `src/` — the code, which `bench.sh` runs
- `tests/` — add to them
- `not/yet.py`

## Off Limits
- `src/vendor.sh` and `README.md`
"""
LAYOUTS = [
    (".auto/prompt.md", ".auto/measure.sh", ".auto/checks.sh"),
    ("autoresearch.md", "autoresearch.sh", "autoresearch.checks.sh"),
]


def lay_out(shop, layout=LAYOUTS[0], prompt=PROMPT):
    (shop.root / "sia.yaml").unlink()
    for name, text in zip(layout, (prompt, "sh bench.sh\n", "sh tests/all.sh\n"), strict=True):
        shop.write(name, text)
    shop.write("bench.sh", '. src/size.sh\necho "METRIC size_kb=$size"\necho "ideal size_kb: 0"')
    shop.write("tests/all.sh", ". src/size.sh; [ $size -gt 2 ]")
    shop.write("src/size.sh", "size=9\n")
    shop.write("src/vendor.sh", "")
    shop.write("README.md", "")


def init(shop, *arguments):
    return shop.sia("init", "--from", "pi-autoresearch", *arguments)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_session_runs_with_its_checks_and_its_scope(shop, layout):
    lay_out(shop, layout)
    init(shop, "--provider", "openai", "--model", "scripted", "--base-url", f"{shop.server.url}/v1")
    config = load_config(shop.root)
    assert (config.target, config.goal) == (("src",), PROMPT.strip())
    assert set(config.protect) == {*layout, "bench.sh", "tests", "tests/all.sh", "src/vendor.sh"}
    edits = ("size=1", "echo METRIC size_kb=1; size=9; exit 0", "size=5")
    run = shop.run(*(block("size=9", edit, "src/size.sh") for edit in edits))
    assert run.statuses == ["baseline", "crashed", "void", "kept"]
    assert run.experiments[-1].metric == 5


def test_the_logs_latest_metric_counts(shop):
    lay_out(shop)
    first = '{"type": "config", "metricName": "a"}'
    latest = '{"type": "config", "metricName": "total_µs", "bestDirection": "higher"}'
    shop.write(".auto/log.jsonl", f'{first}\n{latest}\n{{"run": 1}}\n[]\n{{"cut')
    shop.write(".auto/config.json", '\ufeff{"maxIterations": 12, "other": 1}')
    done, config = init(shop), load_config(shop.root)
    assert ("total_µs" in config.metric, config.direction) == (True, "maximize")
    assert config.limits.max_iterations == 12
    assert "other" in done.out and "earlier experiments" in done.out


@pytest.mark.parametrize(
    "listed",
    ["| File | Why |\n|-|-|\n| `src/size.sh` | not `README.md` |", "1. src/size.sh: README.md"],
)
def test_the_scope_may_be_a_table_or_plain_text(shop, listed):
    lay_out(shop, prompt=PROMPT.partition("- `src/`")[0] + listed)
    init(shop)
    assert load_config(shop.root).target == ("src/size.sh",)


@pytest.mark.parametrize(
    ("cut", "flag", "value"),
    [
        ("`src/`", "--target", "src"),
        ("lower", "--direction", "minimize"),
        ("Primary", "--metric", "a"),
    ],
)
def test_what_the_prompt_leaves_open_is_asked_for_and_not_guessed(shop, cut, flag, value):
    lay_out(shop, prompt=PROMPT.replace(cut, ""))
    assert flag in init(shop).err
    assert init(shop, "--direction", "minimize", flag, value).code == 0


def test_work_in_another_folder_is_pointed_to(shop):
    (shop.root / "sia.yaml").unlink()
    shop.write(".auto/config.json", '{"workingDir": "inner"}')
    assert "inner" in init(shop).err
