import pytest

from sia_tui.core.commands import Choice
from sia_tui.core.errors import SiaError
from tests.workshop import after, level, tree, whole

BENCHMARK = """
v=$(sed -n 's/^level = //p' knob.txt)
[ -n "$v" ] || exit 1
echo $v > result; echo score: $v
"""
EVALUATE = """
cat result >> results.tsv
if [ ! -e best.json ] || [ $(cat result) -gt $(cat best.json) ]; then
    cp result best.json; cp knob.txt knob.best.txt
else
    cp knob.best.txt knob.txt; exit 1
fi
"""
CRASH = whole("knob.txt", "no level\n")


@pytest.fixture(autouse=True)
def gate(shop, workspace):
    shop.write("benchmark.sh", BENCHMARK)
    shop.write("evaluate.sh", EVALUATE)
    shop.configure(
        benchmark="sh benchmark.sh",
        evaluate="sh evaluate.sh",
        recover="echo x >> recovered.log; cp knob.best.txt knob.txt",
        metric=None,
    )
    shop.commit()


def test_the_scripts_decide_and_a_crash_is_recovered_from(shop):
    run = shop.run(level(5), level(3), CRASH)
    assert run.statuses == ["baseline", "kept", "discarded", "crashed"]
    assert "not checked for noise" in run.experiments[1].reason
    assert shop.read() == shop.read("knob.best.txt") == "level = 5\n"
    assert (shop.read("results.tsv"), shop.read("recovered.log")) == ("1\n5\n3\n", "x\n")
    assert run.summary.improved


def test_on_a_steady_metric_the_script_says_what_is_better(shop):
    shop.configure(metric="score", direction="minimize")
    run = shop.run(level(5), level(3))
    assert [(e.status, e.metric) for e in run.experiments[1:]] == [("kept", 5), ("discarded", 3)]


def test_the_script_decides_when_it_alone_prints_the_metric(shop):
    shop.write("benchmark.sh", BENCHMARK.replace("; echo score: $v", ""))
    shop.write("evaluate.sh", "echo score: $(cat result)" + EVALUATE)
    shop.configure(metric="score")
    run = shop.run(level(5), level(3))
    assert [(e.status, e.metric) for e in run.experiments[1:]] == [("kept", 5), ("discarded", 3)]
    assert "not checked for noise" in run.experiments[1].reason
    assert shop.read("results.tsv") == "1\n5\n3\n"


def test_a_discard_costs_one_benchmark_and_the_script_sees_each_candidate_once(shop):
    shop.configure(metric="score")
    run = shop.run(level(5), level(3), level(6))
    assert (run.statuses[1:], run.experiments[2].measurements) == (["kept", "discarded", "kept"], 1)
    assert shop.read("results.tsv") == "1\n5\n3\n6\n"


def test_a_failed_recovery_stops_the_run_with_the_right_bytes(shop):
    shop.configure(recover="echo half > knob.txt; exit 1")
    with pytest.raises(SiaError, match="could not recover from #2"):
        shop.run(level(5), CRASH, level(9))
    assert shop.read() == "level = 5\n"
    assert {e.n: e.status for e in shop.last.experiments}[2] == "crashed"


@pytest.mark.parametrize(("to", "restored"), [(0, 1), (1, 5), (2, 3)])
def test_after_a_rollback_the_scripts_compare_with_the_restored_version(shop, to, restored):
    shop.run(level(5), level(3), level(9))
    shop.sia("rollback", "--to", to)
    assert shop.read() == f"level = {restored}\n"

    run = shop.resume(level(restored - 1), level(restored + 1), iterations=5)
    assert run.statuses[-2:] == ["discarded", "kept"]
    assert shop.read("results.tsv").startswith("1\n5\n3\n9\n")


def test_rejecting_a_winner_restores_the_scripts_best(shop):
    shop.configure(review="keeps")
    run = shop.run(level(9), level(5), level(4), answers=[Choice.REJECT, Choice.APPROVE])
    assert run.statuses[1:] == ["rejected", "kept", "discarded"]
    assert (shop.read("best.json"), shop.read()) == ("5\n", "level = 5\n")


def test_checks_run_before_the_script_can_keep(shop):
    shop.configure(checks=["! grep -q 9 knob.txt"])
    assert shop.run(level(9), level(2)).statuses[1:] == ["crashed", "kept"]
    assert shop.read("results.tsv") == "1\n2\n"


def test_an_old_best_does_not_replace_the_target_in_the_opening_run(shop, workspace):
    shop.write("best.json", "7\n")
    shop.write("knob.best.txt", "level = 7\n")
    run = shop.run(level(3))
    assert shop.read() == "level = 1\n"
    assert "did not take this version as its best" in run.notices
    # In the project, what the script put in the target might be a person's, so it is saved.
    saved = ["void"] if workspace == "project" else []
    assert sorted(run.statuses) == ["baseline", "discarded", *saved]


def test_a_hand_edit_becomes_the_scripts_best(shop):
    shop.run(level(9))
    shop.write("knob.txt", "level = 2\n")
    assert shop.resume(level(3), iterations=2).statuses == ["kept", "kept"]
    assert shop.read() == "level = 3\n"


def test_a_best_copy_that_only_grew_is_not_taken_for_a_log(shop):
    shop.write("evaluate.sh", "cp knob.txt knob.best.txt\n")
    shop.write("knob.best.txt", "level = 1\n")
    shop.run(whole("knob.txt", "level = 1\nmore\n"))
    shop.sia("rollback")
    assert shop.read("knob.best.txt") == "level = 1\n"


def test_a_tracked_best_is_warned_of(shop):
    shop.write("best.json", "0\n")
    shop.git("add", "best.json")
    assert "best.json, which git tracks" in shop.run().notices


def test_a_hand_written_best_is_copied_before_it_is_set_back(shop):
    shop.run(level(5))
    shop.write("best.json", "mine\n")
    shop.sia("rollback")
    assert list(tree(shop.root / ".git/sia/replaced").values()) == [b"mine\n"]


def test_an_evaluator_that_fails_on_the_untouched_target_has_its_output_shown(shop):
    shop.configure(evaluate="echo no such module; exit 1")
    assert "| no such module" in shop.run().notices


def test_a_file_that_appears_after_the_first_keep_is_not_the_scripts(shop):
    shop.write("evaluate.sh", "grep -q 9 knob.txt && echo mine > draft.md\n" + EVALUATE)
    shop.run(level(5), level(9))
    shop.sia("rollback")
    assert (shop.read("draft.md"), shop.read("best.json")) == ("mine\n", "1\n")


@pytest.mark.parametrize("metric", [None, "score"])
@pytest.mark.parametrize("moment", ["run", "resume"])
def test_the_scripts_compare_on_the_project_as_it_is(shop, workspace, metric, moment):
    def raise_every_score():
        shop.write("bonus", "5\n")

    shop.configure(protect=["bonus"] if workspace == "project" else [])
    shop.write("bonus", "0\n")
    shop.write("knob.txt", "level = 10\n")
    shop.write("benchmark.sh", BENCHMARK.replace("echo $v >", "v=$((v + $(cat bonus))); echo $v >"))
    shop.configure(metric=metric)
    if moment == "resume":
        shop.run()
        raise_every_score()
        shop.resume(level(8), level(11), iterations=2)
    else:
        shop.run(after(raise_every_score, level(8)), level(11))
    proposed = [e.status for e in shop.last.experiments if e.author == "model"]
    assert (proposed, shop.read("best.json")) == (["discarded", "kept"], "16\n")


def test_a_key_of_an_env_file_is_withheld_from_the_scripts(shop):
    shop.write(".env", "DB_PASSWORD=made-up-Zq7x\n")
    shop.write("evaluate.sh", f"cat .env\n{EVALUATE}")
    assert shop.run(level(5), level(3)).statuses[1:] == ["kept", "discarded"]
    assert not any("Zq7x" in prompt for prompt in shop.server.prompts)


@pytest.mark.parametrize("metric", [None, "score"])
def test_a_winner_that_is_measured_again_does_not_lose_to_its_own_record(shop, metric):
    shop.write(
        "evaluate.sh",
        "best=$(sort -n results.tsv | tail -1); cat result >> results.tsv\n"
        '[ $(cat result) -gt "${best:-0}" ]\n',
    )
    shop.configure(metric=metric)
    shop.run(after(lambda: shop.write("notes.md", "unrelated\n"), level(5)))
    assert shop.read() == "level = 5\n"
    assert shop.read("results.tsv").split().count("5") == 1
