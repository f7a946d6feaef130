import pytest

from sia_tui.config.profiles import Reference
from sia_tui.core.errors import ConfigError
from sia_tui.core.experiment import Direction
from sia_tui.generations import task as module
from sia_tui.generations.task import DEFAULT_REQUIREMENTS, find_task, reference_files
from tests.generations.quiz import put, quiz


def test_a_task_needs_only_its_description(tmp_path):
    task = find_task(None, put(tmp_path, {"data/public/Task.MD": "\ufeffDo it.\r\n"}))
    assert (task.description, task.evaluator, task.total) == ("Do it.\n", None, None)
    assert task.requirements == DEFAULT_REQUIREMENTS
    assert reference_files(task, None) == {}


def test_a_missing_description_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"data/public/task\.md is missing"):
        find_task(None, tmp_path)


def test_bundled_tasks_answer_to_their_names_and_aliases(tmp_path, monkeypatch):
    put(tmp_path, {"chess-hard/data/public/task.md": "Play.", "circles/sia.yaml": ""})
    monkeypatch.setattr(module, "bundled", lambda _: tmp_path)
    assert find_task("LongCoT-Chess", None).name == "chess-hard"
    with pytest.raises(ConfigError) as caught:
        find_task("circles", None)
    assert caught.value.hint.endswith("from: chess-hard.")


def test_settings_are_read_as_people_write_them(tmp_path):
    text = "\ufeffMetric: rmse\r\ndirection: Min\r\nitems: 9\r\nlimits: {max_eval_seconds: 2m}\r\n"
    task = quiz(tmp_path, files={"task.yaml": text})
    assert (task.metric, task.direction) == ("rmse", Direction.MINIMIZE)
    assert (task.total, task.max_eval_seconds) == (9, 120)


@pytest.mark.parametrize(
    "line", ["items: many", "itmes: 3", "limits: 5", "direction: up", "a: b: c"]
)
def test_broken_settings_name_their_line(tmp_path, line):
    with pytest.raises(ConfigError, match=r"task\.yaml, line 2"):
        quiz(tmp_path, files={"task.yaml": f"metric: accuracy\n{line}\n"})


@pytest.mark.parametrize(
    ("text", "wanted"), [("", ()), ("# no\nchess>=1 # why\r\n", ("chess>=1",))]
)
def test_a_tasks_requirements_replace_the_default_ones(tmp_path, text, wanted):
    assert quiz(tmp_path, files={"reference/requirements.txt": text}).requirements == wanted


def test_the_public_evaluator_comes_first(tmp_path):
    assert quiz(tmp_path, files={"evaluate.py": ""}).evaluator.parent.name == "quiz"
    assert quiz(tmp_path, files={"data/public/evaluate.py": ""}).evaluator.parent.name == "public"


@pytest.mark.parametrize(
    ("files", "ids"),
    [
        ({"train.json": [{"id": 9}], "cases.jsonl": '{"id": "a"}\n\n{"id": 0}\n'}, ("a", "0")),
        ({"test.csv": 'id,text\n4,"a\nb"\n', "sample_submission.csv": "id\n4\n"}, ("4",)),
        ({"one.json": [{"id": 1}], "two.json": [{"id": 2}]}, ()),
        ({"cases.json": [{"id": 1}, {"id": 1}], "labels.json": ["a"], "bad.json": "["}, ()),
    ],
)
def test_items_come_only_from_a_list_that_is_plainly_theirs(tmp_path, files, ids):
    task = quiz(tmp_path, 0, {f"data/public/{name}": data for name, data in files.items()})
    assert task.ids == ids == tuple(task.records)


def test_the_listing_shows_every_field_of_a_long_record_and_nothing_private(tmp_path):
    files = {"data/public/a.json": [{"text": "x" * 9000, "last": 1}], "data/private/key.json": []}
    listing = quiz(tmp_path, files=files).listing
    assert '"last": 1' in listing and "50 records" in listing
    assert "key.json" not in listing and len(listing) < 600


def test_every_kind_of_reference_gives_a_target_agent(tmp_path):
    task = quiz(tmp_path, files={"reference/reference_target_agent.py": "theirs"})
    files = {"main.py": "mine", "lib/a.py": "a", ".env": "K=1", "secrets.json": "1", "b.bin": b"\0"}
    own = put(tmp_path / "own", files)
    assert reference_files(task, None) == {"target_agent.py": "theirs"}
    assert reference_files(task, Reference(own / "main.py", "main.py")) == {
        "target_agent.py": "mine"
    }
    assert reference_files(task, Reference(own, "main.py")) == {
        "target_agent.py": "mine",
        "lib/a.py": "a",
    }


def test_a_reference_never_brings_in_the_private_answers(tmp_path):
    task = quiz(tmp_path, files={"main.py": "", "data/private/answers.json": "MARKER"})
    assert "MARKER" not in reference_files(task, Reference(task.folder, "main.py")).values()


def test_a_huge_reference_is_refused(tmp_path):
    own = put(tmp_path / "own", {f"{n}.py": "" for n in range(102)})
    with pytest.raises(ConfigError, match="over 100 files"):
        reference_files(quiz(tmp_path), Reference(own, "0.py"))
