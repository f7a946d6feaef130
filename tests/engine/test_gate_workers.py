"""Benchmarks overlap, and the scripts take turns. Files force the order of events, not sleeps."""

import pytest

from sia_tui.core.commands import Choice
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Asked, Decided, Measured
from tests.workshop import block
from tests.workspace.test_cluster import KEY, wires  # noqa: F401 - a fixture

LINES = "a = 1\n.\n.\n.\nb = 1\n"
# A change of a ends only when a change of b has begun, and that ends only at `go`.
BENCHMARK = """
wait_for() {{ until [ -e {outside}/$1 ]; do sleep 0.02; done; }}
if grep -q '^b = [^1]' knob.txt; then touch {outside}/begun; wait_for go; fi
if grep -q '^a = [2-9]' knob.txt; then wait_for begun; fi
! grep -q x knob.txt || exit 1
awk '{{ sum += $3 }} END {{ print sum }}' knob.txt > result
echo score: $(cat result)
"""
EVALUATE = """
mkdir {outside}/alone || exit 2
trap 'rmdir {outside}/alone' EXIT
cat result >> results.tsv
mkdir -p state
[ ! -e state/best ] || [ $(cat result) -gt $(cat state/best) ] || exit 1
cp result state/best
"""


@pytest.fixture(autouse=True, params=["here", "ray"])
def workers(request, shop):
    shop.write("knob.txt", LINES)
    shop.write("benchmark.sh", BENCHMARK.format(outside=shop.outside()))
    shop.write("evaluate.sh", EVALUATE.format(outside=shop.outside()))
    shop.configure(benchmark="sh benchmark.sh", evaluate="sh evaluate.sh", workers=2)
    if request.param == "ray":
        request.getfixturevalue("wires")


def race(shop, a, b, go_at=Decided, **options):
    """Both are measured on the baseline at once, and the change of b ends last."""

    def react(event, _):
        if isinstance(event, go_at) and (go_at is Asked or event.experiment.n):
            shop.write("../outside/go", "")

    replies = (block(f"{k} = 1", f"{k} = {v}", hypothesis=k) for k, v in {"a": a, "b": b}.items())
    run = shop.run(*replies, react=react, **options)
    return {e.hypothesis: str(e.status) for e in run.experiments[1:]}


@pytest.mark.parametrize("settings", [{}, {"metric": None}, {"direction": "minimize"}])
def test_a_winner_whose_parent_is_replaced_is_merged_before_the_script_sees_it(shop, settings):
    shop.configure(**settings)
    assert race(shop, 5, 3) == {"a": "kept", "b": "kept"}
    assert shop.read() == "a = 5\n.\n.\n.\nb = 3\n"
    assert (shop.read("state/best"), shop.read("results.tsv")) == ("8\n", "2\n6\n8\n")


def test_a_script_sees_what_another_wrote_during_its_benchmark(shop):
    assert race(shop, 5, 0) == {"a": "kept", "b": "discarded"}
    assert (shop.read("state/best"), shop.read("results.tsv")) == ("6\n", "2\n6\n1\n")
    discard = shop.last.experiments[-1].version
    assert sum(isinstance(e, Measured) and e.version == discard for e in shop.last.events) == 1
    assert "is replaced" not in shop.last.notices


def test_a_file_that_both_commands_write_loses_no_line(shop):
    shop.write("benchmark.sh", shop.read("benchmark.sh") + "echo ran >> results.tsv\n")
    assert race(shop, 5, 0) == {"a": "kept", "b": "discarded"}
    assert shop.read("results.tsv").split()[-6:] == ["ran", "2", "ran", "6", "ran", "1"]


def test_recovery_sees_the_current_files(shop):
    shop.configure(recover="cat state/best >> recovered.log")
    assert race(shop, 5, "x") == {"a": "kept", "b": "crashed"}
    assert shop.read("recovered.log") == shop.read("state/best") == "6\n"


def test_no_script_compares_with_a_winner_that_a_person_rejects(shop):
    shop.configure(review="keeps")
    answers = [Choice.REJECT, Choice.APPROVE]
    assert race(shop, 5, 3, Asked, answers=answers) == {"a": "rejected", "b": "kept"}
    assert shop.read("state/best") == "4\n"


@pytest.mark.parametrize("workers", ["ray"], indirect=True)
def test_a_secret_in_a_file_of_the_scripts_reaches_no_node(shop, wires, monkeypatch):  # noqa: F811
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    shop.run()
    shop.write("results.tsv", KEY)
    with pytest.raises(ConfigError, match=r"results\.tsv holds the value of \$OPENAI_API_KEY"):
        shop.resume(block("a = 1", "a = 0"), iterations=1)
    assert KEY.encode() not in b"".join(wires.sent)
