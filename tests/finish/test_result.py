"""What `sia finish` refuses to write, and how it words what it does write."""

import pytest

from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.session.finish.commits import message
from sia_tui.session.finish.result import ChangeDecision
from sia_tui.store.files import File
from tests.workshop import block, level

CHECK = "! grep -q 3 knob.txt"
GATE = {"benchmark": "true", "evaluate": "! grep -q 3 knob.txt", "metric": None}


@pytest.mark.parametrize("settings", [{"judge": {"min_gain": 3}}, GATE])
def test_a_discard_that_was_gone_back_to_is_not_written_if_it_fails_a_check(shop, settings):
    shop.configure(checks=[CHECK], **settings)
    shop.commit()
    assert shop.run(level(3), level(5)).summary.best_n == 2
    shop.sia("rollback", "--to", 1)

    done = shop.sia("finish", "--yes", "--branch", "clean", "--patch", "gain.patch")

    assert (done.code, done.out, f"the check `{CHECK}` failed" in done.err) == (1, "", True)
    assert "clean" not in shop.git("branch") and not (shop.root / "gain.patch").exists()
    assert all(text in shop.sia("status").out for text in ("Not as it stands", CHECK))
    shop.sia("rollback", "--to", 2)
    assert "The patch passed your checks" in shop.sia("finish", "--yes", "--branch", "clean").out


def test_afterwards_the_report_has_its_figures_and_its_branch(shop):
    shop.commit()
    shop.run(level(5))
    shop.write("measure.sh", "sed -n 's/^level = /score: 1/p' knob.txt\n")
    assert "**11 -> 15 (+36.4%)**" in shop.sia("finish", "--yes", "--branch", "clean").out
    report = shop.sia("report", "--format", "markdown", "-o", "-").out
    assert "**11 → 15 (+36.4%)**" in report and "- Branch: `clean`" in report
    assert "sia finish --session" not in report + shop.sia("status").out


@pytest.mark.parametrize(
    ("hypothesis", "subject"),
    [
        ("Sieve only the odd numbers.", "Sieve only the odd numbers."),
        ("Retry #3 without", "Change sieve in primes.py"),
        ("As the last attempt, but with a list", "Change sieve in primes.py"),
        ("Replace the loop with", "Change sieve in primes.py"),
        (f"Use a {'very ' * 20}long list", "Change sieve in primes.py"),
        ("", "Change sieve in primes.py"),
        ("Skip even numbers, which halves the work that #2 still did", "Skip even numbers"),
    ],
)
def test_a_commit_subject_stands_alone(hypothesis, subject):
    before, after = ({"primes.py": File(b"def sieve():\n    return %d\n" % n)} for n in (1, 2))
    of = Experiment(n=4, parent=0, author=Author.MODEL, hypothesis=hypothesis, status=Status.KEPT)
    written = message("abc123", ChangeDecision(of, True, "#2 needs it"), before, after, str)
    assert written.partition("\n\n")[0] == subject
    assert "#" not in written and hypothesis.replace("#", "experiment ") in written


@pytest.mark.parametrize("is_left_out", [True, False])
def test_the_summary_warns_of_a_change_that_hurts_the_hold_out_only_if_it_stays(shop, is_left_out):
    shop.write("knob.txt", "a=0\n\nb=0\n\nc=0\n")
    score = f"$((10 + a + (c && {int(is_left_out)} ? 5 : b + c)))"
    shop.write("measure.sh", f". ./knob.txt; echo CASE one $b; echo score: {score}\n")
    shop.write("unseen.sh", ". ./knob.txt; echo score: $((10 + 5 * a - 4 * b + c))\n")
    shop.configure(holdout="sh unseen.sh")
    shop.commit()
    shop.run(*(block(f"{name}=0", f"{name}=1") for name in "abc"))
    assert "#1 did better than #3" in shop.sia("status").out

    summary = shop.sia("finish", "--yes").out

    assert ("experiment 1 did better than experiment 3" in summary) != is_left_out
    assert ("--to 1" in shop.sia("status").out) != is_left_out
    assert ("Cases: 1 better, with all the changes" in summary) == is_left_out


def test_a_merge_is_not_advised_once_the_user_has_committed_the_targets(shop):
    shop.commit()
    shop.run(level(5))
    assert "git merge" in shop.sia("finish", "--yes").err
    shop.git("commit", "-qam", "Take it")
    said = shop.sia("finish", "--yes").err
    assert "git merge" not in said and "other commits have changed knob.txt" in said


def test_in_gate_mode_a_crash_that_was_gone_back_to_is_not_written(shop):
    shop.configure(benchmark="! grep -q 3 knob.txt && sh measure.sh", evaluate="true")
    shop.commit()
    shop.run(level(2), level(3))
    shop.sia("rollback", "--to", 2)
    assert "The current version has no score" in shop.sia("status").out

    done = shop.sia("finish", "--yes", "--branch", "clean")

    assert done.code and "cannot be measured" in done.err and "clean" not in shop.git("branch")
