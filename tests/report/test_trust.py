from dataclasses import replace

import pytest

from sia_tui.account.account import Account
from sia_tui.account.steps import next_steps
from sia_tui.account.trust import trust
from sia_tui.account.words import headline
from sia_tui.core.events import Disturbed, RolledBack
from sia_tui.core.experiment import Author, Interval, Level, Status, Verdict
from tests.report.journals import writing

YES, CARE, NO = "Yes, the gain holds", "With care", "Not as it stands"


def told(writer):
    verdict, checks = trust(account := Account(writer.archive))
    return headline(account), verdict.text, " ".join(check.text for check in checks)


@pytest.mark.parametrize(
    ("settings", "keep", "interval", "verdict", "words"),
    [
        ({}, {"holdout": 90}, None, YES, "improved too: 100 to 90"),
        ({}, {"holdout": 101}, None, NO, "may not carry over"),
        ({}, {}, None, NO, "gave no score"),
        ({}, {"holdout": 99, "noise": 2}, Interval(100, 80, 15, 25, 8), CARE, "within the noise"),
        ({}, {"holdout": 70, "noise": 2}, Interval(100, 80, 15, 25, 8), YES, "15.0% to 25.0%"),
        ({}, {"holdout": 70, "noise": 2}, Interval(100, 80, -5, 45, 8), NO, "may be chance"),
        ({}, {"holdout": 70, "noise": 2}, Interval(100, 80, -70, 110, 2), NO, "to 110 in loss"),
        ({}, {"holdout": 70, "noise": 2}, None, CARE, "not been compared afresh"),
        ({}, {"holdout": 90, "measurements": 1}, None, YES, "last keep was measured once"),
        ({"judge": {"repeats": 1}}, {"holdout": 90}, None, CARE, "measured once"),
        ({"benchmark": "true"}, {"holdout": 90}, None, CARE, "Your script decided"),
        ({"sandbox": "none"}, {"holdout": 90}, None, CARE, "no sandbox"),
    ],
)
def test_the_verdict_follows_the_evidence(tmp_path, settings, keep, interval, verdict, words):
    with writing(tmp_path, **settings) as writer:
        writer.add(Status.BASELINE, 100, holdout=100)
        writer.add(Status.KEPT, 80, **keep)
        writer.end(interval)
        found = told(writer)
    assert found[:2] == ("loss fell 20.0%", verdict)
    assert words in found[2]


@pytest.mark.parametrize(
    ("holdouts", "fields", "better"),
    [
        ((80, 70, 90), {}, 2),
        ((80, 70, 90), {"noise": 2}, 2),
        ((80, 70, 73), {"noise": 2}, None),
        ((70, 76), {"noise": 1.5}, 1),
        ((*[75] * 30, 70, 76), {"noise": 1.5}, None),  # one of so many may have been lucky
        ((80, 70, 70), {}, None),
        ((105, 110), {}, None),  # the start is better than either
        ((70, 90), {"evaluator": "changed"}, None),
    ],
)
def test_an_earlier_keep_that_does_better_on_the_hold_out_is_offered(
    tmp_path, holdouts, fields, better
):
    with writing(tmp_path) as writer:
        writer.add(Status.BASELINE, 100, holdout=100)
        for n, holdout in enumerate(holdouts[:-1], 1):
            writer.add(Status.KEPT, 100 - n, holdout=holdout, noise=fields.get("noise", 0))
        writer.add(Status.KEPT, 50, holdout=holdouts[-1], **fields)
        writer.end(Interval(100, 50, 45, 55, 8))
        _, verdict, words = told(writer)
        offered = [step for step in next_steps(Account(writer.archive)) if "--to" in step]
        assert offered == ([f"sia rollback --session abc123 --to {better}"] if better else [])
        assert ("did better" in words) == bool(better)
        if better:
            assert verdict == CARE
            assert f"#{better} did better than #{len(holdouts)}: 70 against {holdouts[-1]}" in words
            writer.write(RolledBack(better))
            assert "did better" not in told(writer)[2]


def test_a_hold_out_with_larger_values_is_allowed_larger_noise(tmp_path):
    with writing(tmp_path) as writer:
        writer.add(Status.BASELINE, 100, holdout=10_000, noise=1)
        writer.add(Status.KEPT, 96, holdout=9_850, noise=1)
        writer.add(Status.KEPT, 92, holdout=9_900, noise=1)
        words = told(writer)[2]
    assert "did better" not in words and "only within the noise" in words


@pytest.mark.parametrize(("unseen", "is_offered"), [(10, True), (16, False)])
def test_an_earlier_agent_is_offered_if_its_unseen_items_are_clearly_better(
    tmp_path, unseen, is_offered
):
    with writing(tmp_path, task="quiz", metric=None, direction="maximize") as writer:
        for right in ((13, 6), (30, 18), (46, unseen)):
            writer.generation(*right)
        assert ("gen 2 did better than gen 3" in told(writer)[2]) == is_offered


def test_an_interval_belongs_to_its_version_and_doubts_are_told(tmp_path):
    with writing(tmp_path) as writer:
        assert told(writer)[0] == "Nothing has a score"
        writer.add(Status.BASELINE, 100, noise=1)
        writer.add(Status.DISCARDED, 99, noise=1)
        assert told(writer)[0] == "Nothing has beaten the baseline"
        assert "did not beat that noise" in told(writer)[2]
        risky = writer.propose("Risky.", verdicts=(Verdict("commands", Level.WARN, "curl"),))
        writer.decide(risky, Status.KEPT, 70, noise=1)
        writer.add(Status.KEPT, 40, noise=1)
        writer.end(Interval(100, 50, 45, 55, 8))
        assert told(writer)[0] == "loss fell 50.0%"  # the fresh value, not the lucky one
        assert "The guard warned of #2" in told(writer)[2]

        writer.write(RolledBack(1), Disturbed("rate.py changed", "v"))
        headline, verdict, words = told(writer)
        assert (headline, verdict) == ("loss fell 1.0%", CARE) and "95%" not in words
        for part in ("not kept: #1", "rate.py changed", "may still hold the change"):
            assert part in words
        writer.write(RolledBack(0))
        assert told(writer)[0] == "Every keep is undone"


def test_a_gain_in_the_weights_alone_is_a_gain(shop):
    task = {"task": "digits", "focus": "weights", "keep": "always", "run_id": "1"}
    (shop.root / "runs/run_1/gen_2").mkdir(parents=True)
    with writing(shop.root, **task) as writer:
        first = writer.propose("Train.")
        writer.decide(first, Status.BASELINE, 10, generation=1)
        again = replace(writer.propose("Train on."), version=first.version)
        writer.decide(again, Status.KEPT, 5, generation=2)
        writer.add(Status.KEPT, 7, generation=3)
    report = shop.sia("report", "--format", "markdown", "-o", "-").out.replace("\\", "")
    for text in ("# loss fell 50.0%", "runs/run_1/gen_2", "runs/run_1/trained/gen_2", "Latest: 7"):
        assert text in report
    assert "The whole change" not in report


def test_an_interval_wholly_below_zero_reads_as_worse(tmp_path):
    with writing(tmp_path) as writer:
        writer.add(Status.BASELINE, 100, noise=1)
        writer.add(Status.KEPT, 95, noise=1)
        writer.end(Interval(100, 107, -9, -5, 6))
        headline, verdict, words = told(writer)
    assert (headline, verdict) == ("loss rose 7.0%", NO)
    assert "worse than the start, by 5.0% to 9.0%" in words and "chance" not in words


@pytest.mark.parametrize(
    ("seen", "unseen", "verdict"), [(46, 7, CARE), (46, 11, CARE), (46, 6, NO), (36, 16, YES)]
)
def test_an_agent_is_trusted_only_if_its_unseen_items_gain_as_well(tmp_path, seen, unseen, verdict):
    with writing(tmp_path, task="quiz", metric=None, direction="maximize") as writer:
        writer.generation(13, 6)
        writer.generation(seen, unseen)
        _, found, words = told(writer)
    assert found == verdict
    assert f"6 right to {unseen} of 20, and on the seen ones from 13 to {seen} of 46" in words


def test_the_checks_vouch_only_for_a_version_that_had_to_pass_them(tmp_path):
    with writing(tmp_path, checks=["make test"]) as writer:
        writer.add(Status.BASELINE, 100)
        writer.add(Status.KEPT, 80)
        assert told(writer)[1] == YES and "had to pass your checks: make test" in told(writer)[2]
        writer.decide(replace(writer.propose("Mine."), author=Author.HUMAN), Status.KEPT, 70)
        assert told(writer)[1] == CARE and "has not had to pass your checks" in told(writer)[2]
