"""`secondary` and bounds, where a script decides."""

import pytest

from sia_tui.core.errors import ConfigError
from tests.workshop import whole

EVALUATE = """
! grep -q wrong knob.txt || exit 1
level=$(sed -n 's/^level = //p' knob.txt)
[ ! -e best ] || [ $level {beats} $(cat best) ] || exit 1
echo $level > best; cp knob.txt knob.best
"""


def knob(level, lines, word="more"):
    """Padded with blank lines, so that a shorter version is not taken for a fragment."""
    return f"level = {level}" + "\n" * (lines - 1) + f"{word}\n"


def change(*what):
    return whole("knob.txt", knob(*what))


@pytest.fixture(autouse=True)
def gate(shop):
    shop.write("knob.txt", knob(5, 6))
    shop.write("evaluate.sh", EVALUATE.format(beats="-gt"))
    shop.configure(benchmark="sh measure.sh", evaluate="sh evaluate.sh")
    shop.configure(secondary={"@lines": "minimize"})


def test_a_tie_that_the_script_turns_down_is_kept_for_it_and_the_script_follows(shop, workspace):
    run = shop.run(change(5, 4), change(4, 2), change(5, 5))
    assert run.statuses[1:] == ["kept", "discarded", "discarded"]
    assert (run.experiments[1].kept_for, run.summary.improved) == ("@lines", True)
    assert [each.measurements for each in run.experiments[2:]] == [1, 1]
    assert shop.read() == shop.read("knob.best") == knob(5, 4)
    assert "@lines 4" in shop.sia("history").out


def test_what_the_script_refuses_for_itself_is_not_kept_and_its_best_stays(shop, workspace):
    run = shop.run(change(5, 2, "wrong"), change(4, 9))
    assert run.statuses[1:] == ["discarded"] * 2
    assert "the script refuses it" in run.experiments[1].reason
    assert shop.read() == shop.read("knob.best") == knob(5, 6)


def test_a_tie_that_the_script_accepts_is_kept_unless_it_is_worse(shop):
    shop.write("evaluate.sh", EVALUATE.format(beats="-ge"))
    run = shop.run(change(5, 3), change(5, 3, "same"), change(5, 9))
    assert run.statuses[1:] == ["kept", "kept", "discarded"]
    assert [each.kept_for for each in run.experiments[1:3]] == ["@lines", ""]
    assert shop.read() == shop.read("knob.best") == knob(5, 3, "same")


def test_a_relative_bound_stops_a_gain_before_the_script_sees_it(shop):
    shop.configure(secondary=None, require=["@lines <= 1.5x"])
    assert shop.run(change(6, 9), change(9, 10)).statuses[1:] == ["kept", "discarded"]
    assert shop.read("best") == "6\n"


@pytest.mark.parametrize("settings", [{"metric": None}, {"judge": {"repeats": 1}}])
def test_it_is_refused_where_the_script_decides_alone(shop, settings):
    shop.configure(**settings)
    with pytest.raises(ConfigError, match="secondary"):
        shop.run()
