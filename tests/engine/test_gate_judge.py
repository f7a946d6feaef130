"""A gate script's keep on a noisy metric needs the judge's agreement."""

import random

import pytest

from sia_tui.core.errors import ConfigError
from tests.workshop import level, whole

# Each run takes the next line of a list of errors, whatever version it measures.
BENCHMARK = """
echo x >> {outside}/runs
error=$(sed -n "$(wc -l < {outside}/runs)p" {outside}/errors)
echo $(($(sed -n 's/^level = //p' knob.txt) + error)) > result
echo score: $(cat result)
"""
EVALUATE = """
cat result >> results.tsv
[ ! -e best.json ] || [ $(cat result) -gt $(cat best.json) ] || exit 1
cp result best.json; cp knob.txt knob.best.txt
"""


@pytest.fixture(autouse=True)
def noisy(shop):
    rng = random.Random(7)
    errors = [0, -8, 9, 1, *(round(rng.gauss(0, 10)) for _ in range(500))]  # 0: the warm-up
    shop.write("benchmark.sh", BENCHMARK.format(outside=shop.outside()))
    shop.write("../outside/errors", "".join(f"{error}\n" for error in errors))
    shop.write("evaluate.sh", EVALUATE)
    shop.write("knob.txt", "level = 1000\n")
    shop.configure(benchmark="sh benchmark.sh", evaluate="sh evaluate.sh")


def comments(count):
    return [whole("knob.txt", f"level = 1000\n# {n}\n") for n in range(count)]


def test_thirty_comments_are_not_kept_though_the_script_accepts_some(shop):
    run = shop.run(*comments(30))
    assert run.statuses[1:] == ["discarded"] * 30
    overruled = [e for e in run.experiments if "but the judge did not" in e.reason]
    assert len(overruled) >= 4
    assert all(e.measurements == 1 for e in run.experiments[1:] if e not in overruled)
    assert len(shop.read("results.tsv").split()) == 31
    assert shop.read() == shop.read("knob.best.txt") == "level = 1000\n"
    assert shop.read("best.json") == "992\n"
    assert "clearly worse" not in run.notices


def test_a_real_gain_is_confirmed_and_the_script_remembers_it(shop, workspace):
    run = shop.run(*comments(2), level(1200), level(1100))
    assert run.statuses[1:] == ["discarded", "discarded", "kept", "discarded"]
    assert "confirmed" in run.experiments[3].reason
    assert shop.read() == shop.read("knob.best.txt") == "level = 1200\n"
    assert shop.read("best.json").split() == shop.read("results.tsv").split()[3:4]
    assert run.summary.interval.low > 0


@pytest.mark.parametrize("settings", [{"metric": None}, {"judge": {"repeats": 1}}])
def test_a_script_that_decides_alone_is_said_to(shop, settings):
    shop.configure(**settings)
    kept = shop.run(*comments(1)).experiments[1]
    assert (kept.status, kept.measurements) == ("kept", 1)
    assert "not checked for noise" in kept.reason


def test_a_direction_that_contradicts_the_script_is_warned_of(shop):
    shop.configure(direction="minimize")
    run = shop.run(level(1200))
    assert run.statuses[1:] == ["discarded"]
    assert "clearly worse with `direction: minimize`" in run.notices


def test_a_winner_that_crashes_on_a_repeat_is_forgotten(shop):
    once = f"if grep -q 1200 knob.txt; then mkdir {shop.outside()}/once || exit 1; fi"
    shop.write("benchmark.sh", once + shop.read("benchmark.sh"))
    assert shop.run(level(1200)).statuses[1:] == ["crashed"]
    assert shop.read("knob.best.txt") == "level = 1000\n"


def test_an_output_that_the_script_writes_outlasts_the_repeats(shop):
    shop.write("evaluate.sh", f"{EVALUATE}mkdir -p out; cp knob.txt out/model\n")
    shop.configure(outputs=["out"])
    shop.run(level(1200))
    assert shop.read("out/model") == "level = 1200\n"


@pytest.mark.parametrize("judge", [{"repeats": 3}, {"min_gain": "2%"}])
def test_a_second_rule_for_what_is_enough_is_refused(shop, judge):
    shop.configure(judge=judge)
    with pytest.raises(ConfigError, match="In gate mode"):
        shop.run()
