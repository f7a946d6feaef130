from dataclasses import replace

import pytest

from sia_tui.core.events import Disturbed, RolledBack, Writing
from sia_tui.core.experiment import Interval, Level, Status, Verdict
from sia_tui.report.chart import ChartLayout
from sia_tui.report.journal_source import JournalSource
from sia_tui.report.results import Results
from sia_tui.report.trust import TrustChecks
from sia_tui.store.project import Project
from tests.report.journals import writing

YES, CARE, NO = "Yes, the gain holds", "With care", "Not as it stands"


def follow(root, writer):
    return JournalSource(Project.at(root), writer.journal, writer.name)


def told(source):
    source.refresh()
    trust = TrustChecks(results := Results(source))
    return results.headline, trust.verdict.text, " ".join(check.text for check in trust.checks)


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
        found = told(follow(tmp_path, writer))
    assert found[:2] == ("loss fell 20.0%", verdict)
    assert words in found[2]


def test_an_interval_belongs_to_its_version_and_doubts_are_told(tmp_path):
    with writing(tmp_path) as writer:
        source = follow(tmp_path, writer)
        assert told(source)[0] == "Nothing has a score" and not ChartLayout(source)
        writer.add(Status.BASELINE, 100, noise=1)
        writer.add(Status.DISCARDED, 99, noise=1)
        assert told(source)[0] == "Nothing has beaten the baseline"
        assert "did not beat that noise" in told(source)[2]
        risky = writer.propose("Risky.", verdicts=(Verdict("commands", Level.WARN, "curl"),))
        writer.decide(risky, Status.KEPT, 70, noise=1)
        writer.add(Status.KEPT, 40, noise=1)
        writer.end(Interval(100, 50, 45, 55, 8))
        assert told(source)[0] == "loss fell 50.0%"  # the fresh value, not the lucky one
        assert "The guard warned of #2" in told(source)[2]

        writer.write(RolledBack(1), Writing("v"), Disturbed("rate.py changed", "v"))
        headline, verdict, words = told(source)
        assert (headline, verdict) == ("loss fell 1.0%", CARE) and "95%" not in words
        for part in ("not kept: #1", "rate.py changed", "may still hold a candidate"):
            assert part in words
        writer.write(RolledBack(0))
        assert told(source)[0] == "The files are back at the baseline"


def test_a_gain_in_the_weights_alone_is_a_gain(tmp_path):
    task = {"task": "digits", "focus": "weights", "keep": "always", "run_id": "1"}
    (tmp_path / "runs/run_1/gen_2").mkdir(parents=True)
    with writing(tmp_path, **task) as writer:
        first = writer.propose("Train.")
        writer.decide(first, Status.BASELINE, 10, generation=1)
        again = replace(writer.propose("Train on."), version=first.version)
        writer.decide(again, Status.KEPT, 5, generation=2)
        writer.add(Status.KEPT, 7, generation=3)
        results = Results(follow(tmp_path, writer))
        assert (results.headline, results.total_diff) == ("loss fell 50.0%", "")
    assert [step.command for step in results.next_steps][:2] == [
        *("runs/run_1/gen_2", "runs/run_1/trained/gen_2")
    ]


@pytest.mark.parametrize(
    "values",
    [(5, 5), (0, 0), (1e308, -1e308), (1e-320, 5e-324), (1e9, 1e-3), (1 + 1e-12, 1), (-1, -2)],
)
def test_the_chart_holds_any_numbers(tmp_path, values):
    with writing(tmp_path) as writer:
        writer.add(Status.BASELINE, values[0])
        writer.add(Status.KEPT, values[1])
        chart = ChartLayout(follow(tmp_path, writer))
    first, second = chart.dots
    assert 0 < first.y <= second.y < 100 and (first.y == second.y) == (values[0] == values[1])
    labels = [text for _, text in chart.scale.ticks()]
    assert len(set(labels)) == len(labels) > 0 and chart.text().count("●") == 2


def test_the_chart_follows_decisions_out_of_order_and_is_not_flattened_by_an_outlier(tmp_path):
    with writing(tmp_path) as writer:
        writer.add(Status.BASELINE, 10)
        one, two, three, four = (writer.propose("At once.") for _ in range(4))
        writer.decide(three, Status.KEPT, 9)
        writer.decide(two, Status.DISCARDED, 1e6)
        writer.decide(four, Status.CRASHED, None)
        writer.decide(one, Status.KEPT, 8)
        writer.add(Status.DISCARDED, 8.5)
        chart = ChartLayout(follow(tmp_path, writer))
    kinds = [(dot.experiment.n, dot.kind) for dot in sorted(chart.dots, key=lambda dot: dot.x)]
    assert kinds[:5] == [(0, "kept"), (3, "kept"), (2, "beyond"), (4, "crashed"), (1, "kept")]
    assert [y for _, y in chart.best] == [6, 50, 94]
