"""`secondary`, `@lines` and relative bounds in real sessions. The target is the output."""

import pytest

from sia_tui.config.load import amend, load_config, restore_config
from sia_tui.core.commands import Choice
from sia_tui.core.errors import ConfigError, SiaError
from tests.workshop import whole


def output(accuracy=0.9, fit_ms=100, notes=0):
    return f"accuracy: {accuracy}\n# a\n# b\nfit_ms: {fit_ms}\n# c\n" + "# note\n" * notes


def run(shop, first, *others, **settings):
    shop.write("measure.sh", "cat knob.txt; grep -q accuracy knob.txt\n")
    shop.write("knob.txt", first)
    shop.configure(**{"metric": "accuracy", "sandbox": {"backend": "none"}} | settings)
    return shop.run(*(whole("knob.txt", text) for text in others))


def test_the_same_accuracy_in_a_tenth_of_the_time_is_kept_shown_and_finished(shop):
    texts = output(), output(fit_ms=10), output(fit_ms=50), output(0.8, 1)
    done = run(shop, *texts, secondary={"fit_ms": "minimize"})
    assert done.statuses == ["baseline", "kept", "discarded", "discarded"]
    assert (shop.read(), done.summary.improved, done.summary.best) == (texts[1], True, 0.9)

    assert "minimize fit_ms" in str(shop.server.requests[-1])
    assert "scores 0.9, fit_ms 10." in shop.server.prompts[-1]
    assert "0.9  fit_ms 50" in shop.sia("history").out
    assert "100 -> 10" in shop.sia("status").out
    header, _, kept, *_ = (row.split("\t") for row in shop.sia("history", "--tsv").out.split("\n"))
    assert (header[1:3], kept[1:3]) == (["accuracy", "fit_ms"], ["0.9", "10.0"])
    for name, cell in (("report.html", "fit_ms 50"), ("report.md", "| 50 |")):
        shop.sia("report", "--output", name)
        assert all(text in shop.read(name) for text in (cell, "100 → 10", "is level"))

    finished = shop.sia("finish", "--yes", "--json", "--patch", "gain.patch")
    assert (finished.code, finished.lines[0]["confirmed"]) == (0, True)
    assert "+fit_ms: 10\n" in shop.read("gain.patch")


def test_finish_holds_a_secondary_gain_and_a_relative_bound_beside_a_gain_in_the_metric(shop):
    texts = output(), output(fit_ms=10), output(fit_ms=10, notes=1), output(0.95, 10, notes=1)
    settings = {"secondary": {"fit_ms": "minimize"}, "require": ["fit_ms <= 1.2x"]}
    assert run(shop, *texts, **settings).statuses == ["baseline", "kept", "held", "kept"]
    [finished] = shop.sia("finish", "--yes", "--json", "--patch", "gain.patch").lines
    assert [[each["n"] for each in finished[side]] for side in ("kept", "left_out")] == [
        [1, 3],
        [2],
    ]


def test_fewer_lines_decide_a_tie_and_lines_can_be_bounded(shop):
    texts = output(notes=3), output(notes=1), output(0.95, notes=4)
    done = run(shop, *texts, secondary={"@lines": "minimize"}, require=["@lines <= 1x"])
    assert done.statuses == ["baseline", "kept", "discarded"]
    assert [e.others["@lines"] for e in done.experiments] == [8, 6, 9]


def test_lines_as_the_metric_are_minimised_while_the_command_succeeds(shop):
    done = run(shop, output(notes=3), "# all gone\n", output(), metric="@lines")
    assert [(e.status, e.metric) for e in done.experiments] == [
        ("baseline", 8),
        ("crashed", None),
        ("kept", 5),
    ]
    assert "@lines" not in done.experiments[0].others


def test_a_relative_bound_stays_with_the_baseline_through_keeps_edits_and_a_resume(shop):
    bounds = ["fit_ms <= 1.15x", "@seconds < 10 min"]
    done = run(shop, output(0.1), output(0.2, 115), output(0.3, 116), require=bounds)
    assert done.statuses == ["baseline", "kept", "discarded"]
    assert "1.15x the baseline's 100" in done.experiments[2].reason
    assert "fit_ms <= 115" in str(shop.server.requests[-1])
    shop.write("knob.txt", output(0.2, 10))
    replies = (whole("knob.txt", output(0.4, fit_ms)) for fit_ms in (120, 110))
    assert shop.resume(*replies, iterations=4).statuses == ["kept", "discarded", "kept"]


def test_a_secondary_that_is_not_printed_is_an_error_before_any_call(shop):
    with pytest.raises(SiaError, match="secondary: the evaluation printed no `fit`") as raised:
        run(shop, output(), output(1), secondary={"fit": "minimize"})
    assert "fit_ms" in raised.value.hint and not shop.server.prompts


@pytest.mark.parametrize("setting", [{"secondary": {"fit": "minimize"}}, {"require": ["fit < 9"]}])
def test_a_name_that_is_not_printed_is_pointed_out_when_it_is_added_later(shop, setting):
    run(shop, output(0.1), output(0.2), review="none")
    shop.configure(**setting)
    done = shop.resume(whole("knob.txt", output(0.3)), iterations=2, answers=[Choice.APPROVE])
    assert done.notices.count("printed no `fit`") == 1 and "fit_ms" in done.notices


def test_a_secondary_that_a_changed_project_prints_counts_from_then_on(shop):
    shop.write("measure.sh", "echo score: 1; [ ! -e more ] || echo size: $(wc -c < knob.txt)\n")
    shop.write("knob.txt", "long\n")
    shop.configure(review="none", propose_ahead=False)
    shop.run(whole("knob.txt", "longer\n"))
    shop.write("more", "")
    shop.configure(secondary={"size": "minimize"})
    done = shop.resume(whole("knob.txt", "s\n"), iterations=2, answers=[Choice.APPROVE])
    assert (shop.read(), "printed no" in done.notices) == ("s\n", False)


def test_a_secondary_decides_a_tie_in_a_minimised_metric_that_is_measured_once(shop):
    settings = {"direction": "minimize", "judge": {"repeats": 1}, "secondary": {"fit_ms": "min"}}
    assert run(shop, output(), output(fit_ms=10), **settings).statuses == ["baseline", "kept"]


def test_a_candidate_cannot_win_on_a_later_objective_by_hiding_an_earlier_one(shop):
    shop.write("measure.sh", "cat knob.txt\n")
    shop.write("knob.txt", "score: 1\nA_ms: 5\nb: 5\n")
    shop.configure(secondary={"A_ms": "minimize", "b": "minimize"})
    assert "kept" not in shop.run(whole("knob.txt", "score: 1\nb: 1\n")).statuses


def test_names_and_their_order_are_stored_as_written_and_replaced_whole(tmp_path):
    file = tmp_path / "sia.yaml"
    file.write_text('secondary: {Fit-Time: min, "@lines": Minimise, val.f1: max}\n')
    config = load_config(file)
    assert config.beside_the_metric == ["Fit-Time", "@lines", "val.f1"]
    assert restore_config(file, config.model_dump(mode="json"), {}) == config
    assert amend(config, {"secondary": {"b": "min"}}).beside_the_metric == ["b"]


@pytest.mark.parametrize("value", ["fit_ms", "[fit_ms]", "{fit_ms}", "{fit_ms: less}", '{"": min}'])
def test_a_secondary_without_a_name_or_a_direction_is_refused_with_its_line(tmp_path, value):
    (file := tmp_path / "sia.yaml").write_text(f"goal: x\nsecondary: {value}\n")
    with pytest.raises(ConfigError, match=r"line 2: `?secondary"):
        load_config(file)
