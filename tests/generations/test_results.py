import json
import os

import pytest

from sia_tui.core.accuracy import wilson
from sia_tui.generations.folders import NoScore
from sia_tui.generations.results import prepare_for_scoring, read_score, write_summary
from tests.generations.quiz import put, quiz


@pytest.fixture
def score(tmp_path):
    def read(results, size=50, metric=None, name="results.json", files=None):
        folder = put(tmp_path / "gen", {name: results})
        return read_score(quiz(tmp_path, size, files), folder, metric)

    return read


def row(key, correct=True, **more):
    return {"question_id": key, "correct": correct, "predicted": "2", "expected": "MARKER"} | more


@pytest.mark.parametrize(
    "results",
    [
        {"summary": {"accuracy": 100.0, "correct": 1, "total_questions": 1}, "results": [row(1)]},
        {"accuracy": 1.0, "details": [{"question_id": "1", "is_correct": True}]},
        {"accuracy": 1.0, "details": [{"id": 1, "status": "CORRECT"}]},
        {"accuracy": 1.0, "details": [{"correct": 1}]},
        {"accuracy": 1.0, "n_correct": 1, "n_total": 1},
        {"accuracy": 100, "total": 1},
        {"accuracy": 2},
        {"accuracy": 0.02},
        {"accuracy_percent": 2},
        {"correct": 1, "details": [row(2, False)]},
    ],
)
def test_one_right_answer_of_fifty_is_two_percent(score, results):
    assert score(results).value == pytest.approx(0.02)


def test_counts_tell_one_percent_from_all(score):
    assert score({"accuracy": 1.0, "correct": 1, "total": 100}, size=0).value == 0.01


def test_the_other_file_name_is_read(score):
    assert score({"accuracy": 0.5}, name="evaluation_results.json").value == 0.5


def test_only_the_first_answer_to_a_known_item_counts(score):
    found = score({"results": [row(1), row(1), row(2, False), row(2), row(999)]})
    assert (found.correct, found.attempted, found.total, len(found.items)) == (1, 2, 50, 50)


def test_repeats_that_hide_in_counts_give_no_score(score):
    with pytest.raises(NoScore, match="repeat"):
        score({"n_correct": 40, "n_total": 89})


def test_an_empty_or_missing_answer_is_no_attempt(score):
    rows = [row(1, False, predicted=None), row(2, False, status="missing"), row(3, False)]
    assert score({"details": rows}).attempted == 1


def test_the_total_comes_from_the_settings_then_the_list_then_the_evaluator(score):
    results = {"total": 4, "details": [row(1)]}
    assert score(results, size=0).total == 4
    assert score(results).total == 50
    assert score(results, files={"task.yaml": "items: 10"}).total == 10


def test_the_same_seventy_percent_are_seen_whatever_was_answered(score):
    hidden = [item.id for item in score({"details": [row(1)]}).items if not item.seen]
    again = score({"details": [row(key) for key in hidden]})
    assert [item.id for item in again.items if not item.seen] == hidden
    assert (len(hidden), again.unseen, again.value) == (15, 1.0, 0.3)


def test_no_field_holds_an_expected_answer(score):
    leaks = dict.fromkeys(("answer", "solution", "correct_answer", "domain", "status"), "MARKER")
    found = score({"details": [row(1, False, **leaks), {"id": 2, "correct": False, **leaks}]})
    assert "MARKER" not in repr(found)
    assert (found.items[0].answer, found.items[0].domain) == ("2", "odd")


@pytest.mark.parametrize(
    "results",
    [
        '{"MARKER',
        ["MARKER"],
        {"MARKER": 1},
        {"accuracy": "MARKER"},
        {"accuracy": True},
        {"accuracy": 250},
        '{"accuracy": NaN}',
        '{"accuracy": 1' + "0" * 400 + "}",
        {"details": [row("MARKER")]},
        pytest.param("[" * 100_000, id="deep"),
        b"\xffMARKER",
    ],
)
def test_unusable_results_are_refused_without_a_quotation(score, results):
    with pytest.raises(NoScore) as caught:
        score(results)
    assert "MARKER" not in str(caught.value)


@pytest.mark.parametrize("metric", ["RMSE", "scores.test"])
def test_another_metric_is_taken_as_it_is(score, metric):
    found = score({"summary": {"rmse": 42.5}, "scores": {"test": 42.5}}, metric=metric)
    assert (found.value, found.summary) == (42.5, "a score of 42.5")


def test_the_interval_is_wilsons():
    assert wilson(5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert (wilson(0, 50)[0], wilson(50, 50)[1]) == (0, 1)


def test_the_summary_is_honest_and_changes_no_score(score, tmp_path):
    results = {"accuracy": 1.0, "details": [row(1)]}
    first = score(results)
    write_summary(tmp_path / "gen", first)
    text = (tmp_path / "gen/evaluation_results.json").read_text()
    assert json.loads(text)["accuracy"] == 0.02 and "MARKER" not in text
    assert score(results) == first


@pytest.mark.parametrize("ids", [["001", "002"], ["a  b", "a b"], ["x" * 300, "x" * 301]])
def test_an_item_keeps_its_id_whether_or_not_it_was_answered(score, tmp_path, ids):
    files = {"data/public/questions.json": [{"id": key} for key in ids]}
    found = score({"details": [row(ids[0])]}, files=files)
    write_summary(tmp_path / "gen", found)
    summary = json.loads((tmp_path / "gen/evaluation_results.json").read_text())
    assert [item.id for item in found.items] == ids
    assert [str(each["question_id"]) for each in summary["details"]] == ids


def test_results_that_the_agent_wrote_are_removed(tmp_path):
    files = {"results.json/x": "", "evaluation_results.json": {"accuracy": 1}, "results/a.json": ""}
    folder = put(tmp_path / "gen", files)
    (folder / "latest").symlink_to("results/a.json")
    prepare_for_scoring(folder)
    assert sorted(path.name for path in folder.iterdir()) == ["latest", "results"]
    with pytest.raises(NoScore, match="wrote no"):
        read_score(quiz(tmp_path), folder, None)


@pytest.mark.parametrize(
    "leave", [lambda path: path.symlink_to("../../answers.json"), os.mkfifo], ids=["link", "pipe"]
)
def test_a_link_out_of_the_folder_or_a_pipe_is_not_scored(tmp_path, leave):
    folder = put(tmp_path / "gen", {"results/a.json": ""})
    leave(folder / "results/submission.json")
    with pytest.raises(NoScore, match=r"results/submission\.json"):
        prepare_for_scoring(folder)
