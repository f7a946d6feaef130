import json
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from sia_tui.cli.tasks import tasks
from sia_tui.core.errors import ConfigError
from sia_tui.generations.scaffold import tables
from sia_tui.generations.scaffold.gpqa_import import GpqaQuestion

HEADER = (
    "Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3,"
    "Explanation,Subdomain,High-level domain\n"
)
ROWS = (
    '"Two lines:\nhow long?", 5 µm ,6 µm,7 µm,8 µm,SECRET,Optics,Physics\n'
    "Which gas?,He,Ne,Ar,Ar,SECRET,Gases,Chemistry\n"
)
CSV = HEADER + ROWS
IMPORTED = Path("gpqa-imported")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path):
    with chdir(tmp_path):
        yield


def sia_tasks(*arguments):
    done = CliRunner().invoke(tasks, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def import_csv(content, *flags):
    Path("in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return sia_tasks("import", "gpqa", "in.csv", *flags)


def records(side):
    return json.loads((IMPORTED / "data" / side / "diamond_questions.json").read_bytes())


def test_it_lists_tasks_apart_from_examples_with_a_line_for_each():
    benchmarks, examples, _ = sia_tasks().split("\n\n")
    assert "chess-hard" in benchmarks and "(not GPQA)" in benchmarks
    assert "chess-eval  Tune a static" in examples and "gpqa" not in examples
    assert all(25 < len(line) <= 100 for line in (benchmarks + "\n" + examples).splitlines())


def test_a_new_task_has_its_files_and_says_how_to_run():
    assert "--task_dir 'my task'" in sia_tasks("new", "my task")
    for name in ("data/public/task.md", "data/private/answers.json", "reference/requirements.txt"):
        assert Path("my task", name).is_file()


@pytest.mark.parametrize("taken", ["mine", "mine/notes.txt"])
def test_nothing_is_overwritten(taken):
    Path(taken).parent.mkdir(exist_ok=True)
    Path(taken).write_text("kept")
    for command in (lambda: sia_tasks("new", "mine"), lambda: import_csv(CSV, "--dir", "mine")):
        with pytest.raises(ConfigError, match="there already"):
            command()
    assert Path(taken).read_text() == "kept"
    assert not Path("mine/data").exists()


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.encode("latin-1"),
        CSV.encode("utf-16"),
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        "\n" + HEADER.upper() + ",,,,,,,\n" + ROWS + "\n\n",
    ],
)
def test_an_import_reads_the_file_however_it_was_saved(content):
    assert "2 gpqa questions" in import_csv(content)
    first, _ = records("public")
    assert (first["Question"], first["domain"]) == ("Two lines:\nhow long?", "Physics")
    pairs = zip(records("public"), records("private"), strict=True)
    assert [q["options"][a["correct_answer_letter"]] for q, a in pairs] == ["5 µm", "He"]


def test_an_imported_task_scores_and_shows_no_answers():
    import_csv(CSV)
    public = IMPORTED / "data" / "public"
    assert set(records("public")[0]) == {"id", "domain", "subdomain", "Question", "options"}
    assert "not GPQA" not in yaml.safe_load((IMPORTED / "task.yaml").read_text())["description"]
    assert "/data/" in (IMPORTED / ".gitignore").read_text()
    answer = {"question_id": 1, "model_answer": records("private")[0]["correct_answer_letter"]}
    Path("results").mkdir()
    Path("results/submission.json").write_text(json.dumps({"details": [answer]}))
    subprocess.run([sys.executable, public / "evaluate.py", "--gen-dir", "."], check=True)
    assert json.loads(Path("results.json").read_text())["accuracy"] == 0.5


def test_the_order_of_options_does_not_depend_on_which_is_right():
    one, other = (
        GpqaQuestion("Which?", right, tuple(wrong), "", "") for right, *wrong in ("wxyz", "zyxw")
    )
    assert one.options() == other.options()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: the header has no columns named 'Question'"),
        (HEADER, "has no questions"),
        (CSV.replace("Subdomain", "Topic"), "line 1: .* no columns named 'Subdomain'"),
        (CSV.replace("Explanation", "Question"), "line 1: .* 2 columns named 'Question'"),
        (CSV.replace("He,Ne", ",Ne"), "line 4: 'Correct Answer' is empty"),
        (CSV.replace("He,Ne", "He,He"), "line 4: the correct answer is also among"),
        (CSV.replace("Which gas", "Which, gas"), "line 4: it has 9 fields, and the header has 8"),
        (CSV + '"never closed,a,b\nc\n', "line 5: it is not valid CSV"),
        (b"PK\x03\x04\0\0", "not a text file"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(content, message):
    with pytest.raises(ConfigError, match=message):
        import_csv(content)
    assert not IMPORTED.exists()


def test_a_huge_file_is_refused(monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 100)
    with pytest.raises(ConfigError, match="too large"):
        import_csv(CSV)
