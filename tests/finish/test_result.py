"""What `sia finish` refuses to write, and how it words what it does write."""

import pytest

from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.session.finish.commits import message
from sia_tui.session.finish.result import ChangeDecision
from sia_tui.store.files import File
from tests.workshop import level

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
