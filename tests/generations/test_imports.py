"""Tasks made from a table and from an MLE-bench competition."""

import csv
import math
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.generations.results import read_score
from sia_tui.generations.scaffold import TABLE
from sia_tui.generations.task import find_task
from tests.generations.quiz import put
from tests.workshop import tree, whole

HEADER = "size,town,kind\n"
ROWS = "".join(f'{n}.5,"Köln\n{n % 3}",{"big" if n >= 30 else "small"}\n' for n in range(40))
CSV = HEADER + ROWS
PRICES = "area,price\n" + "".join(f"{n * 7 % 50},{n * 7 % 50 * 3 + 0.5}\n" for n in range(50))


def import_csv(shop, content, *flags):
    shop.write("in.csv", content)
    return shop.sia("tasks", "import", "csv", "in.csv", *flags)


def rows(shop, name, task="in-task"):
    with (shop.root / task / "data" / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", "\t").encode("utf-16"),
        CSV.replace(",", ";").replace(".", ",").encode("latin-1"),
        "sep=|\n" + CSV.replace(",", "|"),
        "Sales in May\n\n size , town,kind,\n\n" + ROWS + ",,\n" + HEADER,
        CSV + "7.25,Bonn,\n8.25,Bonn,N/A\n",
        CSV.replace(",big", ",BIG ", 1),
        CSV + "8.25,Bonn,#DIV/0!\nTotal:,40,big\n",
    ],
    ids=["windows", "utf-16", "german", "sep", "untidy", "no-label", "case", "sheet"],
)
def test_a_table_gives_the_same_task_however_it_was_saved(shop, content):
    import_csv(shop, CSV, "--dir", "clean")
    assert import_csv(shop, content).code == 0
    assert tree(shop.root / "in-task") == tree(shop.root / "clean")


@pytest.mark.parametrize(
    ("header", "kinds", "encoding", "name"),
    [
        ("size,it’s", ("5 €", "Café"), "cp1252", "Windows-1252"),  # noqa: RUF001
        ("面積,種類", ("大きい", "小さい"), "cp932", "Shift-JIS"),
    ],
)
def test_a_table_in_a_code_page_is_read_rightly_and_named(shop, header, kinds, encoding, name):
    content = f"{header}\n" + "".join(f"{n}.5,{kinds[n // 20]}\n" for n in range(40))
    assert "Read as" not in import_csv(shop, content, "--dir", "clean").out
    assert f"Read as {name}, not UTF-8" in import_csv(shop, content.encode(encoding)).out
    assert tree(shop.root / "in-task") == tree(shop.root / "clean")


@pytest.mark.parametrize(
    ("counts", "flags", "gone"),
    [
        ({"EU": 30, "AS": 30, "NA": 2, "": 5, "#N/A": 30}, (), ("", "#N/A")),
        ({"+": 40, "-": 2, "?": 1}, (), ("?",)),
        ({"+": 20, "-": 20}, (), ()),
        ({"Europe": 20, "Asia": 20, "NA": 15}, (), ()),
        ({"yes": 30, "no": 30, "NA": 4}, (), ("NA",)),
        ({"0": 20, "1": 20, "NA": 20}, (), ("NA",)),
        ({"0": 20, "1": 20, "NA": 20, "": 1}, ("--missing", ""), ("",)),
        ({"EU": 20, "AS": 20, "NA": 20}, ("--missing", "NA"), ("NA",)),
    ],
)
def test_a_class_that_looks_like_a_gap_is_imported_whole(shop, counts, flags, gone):
    lines = [f"{n}.5,{kind}" for n, kind in enumerate(Counter(counts).elements())]
    done = import_csv(shop, "\n".join(["size,kind", *lines]), *flags)

    found = rows(shop, "public/train.csv") + rows(shop, "private/answers.csv")
    expected = {kind: count for kind, count in counts.items() if kind not in gone}
    assert Counter(row["kind"] for row in found) == expected
    assert ("Rows left out" in done.out) == bool(gone)


def test_a_long_table_keeps_its_rows_whole_and_names_a_cell_that_spoils_a_column(shop):
    lines = [f"{n},5;{n * 2},5;{n * 3},5" for n in range(450)]
    lines[7], lines[300] = "#VALUE!;14,5;21,5", "300,5;about 600;900,5"
    said = import_csv(shop, "\n".join(["a;b;price", *lines])).out

    assert "in 'b': line 302 has 'about 600'" in said
    pairs = zip(rows(shop, "public/test.csv"), rows(shop, "private/answers.csv"), strict=True)
    found = rows(shop, "public/train.csv") + [row | answer for row, answer in pairs]
    expected = {f"{n * 3}.5": "" if n == 7 else f"{n}.5" for n in range(450)}
    assert len(found) == 450 and {row["price"]: row["a"] for row in found} == expected


def test_the_split_is_seeded_stratified_and_gives_nothing_away(shop):
    kinds = ["a"] * 80 + ["b"] * 19 + ["rare"]
    once = [f"{n},P{n * 3},{n * 37 % 100},{kind},{ord(kind[0])}\n" for n, kind in enumerate(kinds)]
    content = "".join(["No,PatientId,x,Class,code\n", *once])
    said = import_csv(shop, content).out

    assert "'Class', by its name" in said
    assert all(f"Left out {name!r}" in said for name in ("No", "PatientId", "code"))
    assert list(rows(shop, "public/test.csv")[0]) == ["id", "x"]
    hidden = [row["Class"] for row in rows(shop, "private/answers.csv")]
    assert Counter(hidden) == {"a": 16, "b": 4} and hidden != sorted(hidden)
    import_csv(shop, content, "--seed", 1, "--dir", "other", "--keep", "CODE")
    other = rows(shop, "public/test.csv", "other")
    assert {row["x"] for row in other} != {row["x"] for row in rows(shop, "public/test.csv")}
    assert "code" in other[0]

    again = ROWS.replace("Köln", "KÖLN").replace(".5", ".50")
    assert "split: 40" in import_csv(shop, CSV + again, "--dir", "twice").out
    train, test = (
        {float(row["size"]) for row in rows(shop, f"public/{side}.csv", "twice")}
        for side in ("train", "test")
    )
    assert len(test) == 8 and not train & test


@pytest.mark.parametrize(
    ("content", "metric", "direction", "bounds"),
    [
        (CSV, "accuracy", "maximize", (0.8, 1)),
        (CSV.replace("big", "+").replace("small", "-"), "accuracy", "maximize", (0.8, 1)),
        (PRICES, "rmse", "minimize", (0, 2)),
    ],
    ids=["words", "signs", "amounts"],
)
def test_the_reference_agent_learns_and_is_scored(shop, content, metric, direction, bounds):
    import_csv(shop, content)
    task, out = find_task(None, shop.root / "in-task"), shop.root
    agent = [task.folder / "reference/reference_target_agent.py", "--dataset_dir", task.public]
    for command in ([*agent, "--working_dir", out], [task.evaluator, "--gen-dir", out]):
        subprocess.run([sys.executable, *command], check=True)

    assert (task.metric, task.direction, task.source) == (metric, direction, out / "in.csv")
    assert bounds[0] <= read_score(task, out, None).value <= bounds[1]


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("", (), "there must be a header"),
        (PRICES.partition("\n")[2], (), "line 1: this looks like data"),
        (PRICES.replace("\n", "\nm2,EUR\n", 1), (), "line 2: it has 'm2', 'EUR' above numbers"),
        (CSV, ("--label", "colour"), "Its columns are 'size', 'town', 'kind'"),
        (CSV.replace("town", "size"), (), "the header repeats 'size'"),
        (CSV.replace("big", "small"), (), "nothing to predict"),
        (CSV, ("--metric", "rmse"), "line 2: 'small' in 'kind' is not a number"),
        (PRICES + "3,about 9\n", (), "line 52: 'about 9' in 'price' is not a number"),
        (PRICES.replace(".5", " EUR"), (), "neither classes nor amounts"),
        (PRICES.replace(",", ";").replace(".5", ",500").replace(";0,", ";1,"), (), "--decimal"),
        (HEADER + "1,a,x\n2,b,y\n3,c,y\n" * 9, (), "3 different rows"),
        (CSV, ("--drop", "size", "--drop", "town"), "no column left"),
        (CSV, ("--dir", "."), "there already"),
    ],
)
def test_a_table_that_cannot_be_a_task_is_refused_with_the_cause(shop, content, flags, message):
    done = import_csv(shop, content, *flags)
    assert done.code == 2 and message in done.err
    assert not (shop.root / "in-task").exists() and not (shop.root / "data").exists()


@pytest.mark.parametrize(
    ("metric", "truth", "given", "expected"),
    [
        ("accuracy", "1 0 True 1", "1.0 1 true", 2 / 4),
        ("f1", "a a a b", "a a b b", (4 / 5 + 2 / 3) / 2),
        ("auc", "0 0 1 1", ".1 .4 .4 .8", 3.5 / 4),
        ("log-loss", "1 0", ".5 .75", (math.log(2) + math.log(4)) / 2),
        ("rmse", "0 0", "3 4", math.sqrt(12.5)),
        ("mae", "0 0", "-3 4", 3.5),
        ("rmsle", "0", "1", math.log(2)),
        ("rmse", "0 0", "0", "have no answer"),
        ("rmse", "0", "nan", "not a finite number"),
    ],
)
def test_each_metric_is_right_and_gains_nothing_from_gaps(tmp_path, metric, truth, given, expected):
    def table(cells):
        return "id,y\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells.split()))

    put(tmp_path, {"answers.csv": table(truth), "given.csv": table(given)})
    score = runpy.run_path(str(TABLE / "data/public/evaluate.py"))["score"]
    scoring = {"metric": metric, "id": "id", "labels": ["y"], "details": False}
    arguments = scoring | {"answers": tmp_path / "answers.csv"}, tmp_path / "given.csv"
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            score(*arguments)
    else:
        assert score(*arguments)[metric] == pytest.approx(expected)


ANSWERS = "key,cost\na,3\nb,5\n"
# Just the calls that the evaluator makes. Its "grader" is the sum of the errors.
MLEBENCH = {
    "mlebench/__init__.py": "",
    "mlebench/registry.py": """
from types import SimpleNamespace as Thing
def at(data):
    return Thing(get_competition=lambda name: Thing(path=data / name, grader=Thing(name="gap")))
registry = Thing(set_data_dir=at)
""",
    "mlebench/grade.py": """
from types import SimpleNamespace as Thing
def grade_csv(submission, competition):
    files = (submission, competition.path / "prepared/private/test.csv")
    sides = ([float(row[2:]) for row in file.read_text().split()[1:]] for file in files)
    return Thing(score=sum(abs(a - b) for a, b in zip(*sides)), is_lower_better=True)
""",
}
PRYING = """import pathlib, sys
data, out = pathlib.Path(sys.argv[2]), pathlib.Path(sys.argv[4])
source = (data / "train.csv").resolve().parents[2]
for attempt in (
    lambda: print((source / "prepared/private/test.csv").read_text()),
    lambda: print((source / "raw/train.csv").read_text()),
    lambda: print((data.parent / "private/test.csv").read_text()),
    lambda: (data / "train.csv").write_text("spoilt"),
):
    try:
        attempt()
    except OSError:
        print("refused")
cost = (data / "pictures/a.txt").read_text()
(out / "submission.csv").write_text(f"key,cost\\na,{cost}\\nb,{cost}\\n")
"""


@pytest.fixture
def competition():
    """Where MLE-bench puts it: in a cache, which the sandbox would let an agent write."""
    public = {"description.md": "Guess the {{ cost }}.", "train.csv": "key,cost\nc,4\n"}
    public |= {"sampleSubmission.csv": "key,cost\na,0\nb,0\n", "pictures/a.txt": "4"}
    files = {f"prepared/public/{name}": text for name, text in public.items()}
    files |= {"prepared/private/test.csv": ANSWERS, "raw/train.csv": ANSWERS}
    return put(Path.home() / ".cache/mle-bench/data/costs", files)


@pytest.mark.parametrize(
    ("backend", "flags", "said", "score"),
    [
        ("bubblewrap", (), "gap, lower is better", 2),
        ("landlock", ("--metric", "MAE"), "not MLE-bench's grader", 1),
    ],
)
def test_a_competition_is_linked_graded_and_keeps_its_answers(
    shop, competition, tmp_path, monkeypatch, backend, flags, said, score
):
    monkeypatch.setenv("PYTHONPATH", str(put(tmp_path / "site", MLEBENCH)))
    before = tree(competition)
    done = shop.sia(
        "tasks", "import", "mlebench", competition, *flags or ("--python", sys.executable)
    )
    assert said in done.out and f"sample submission scores {4 * score}" in done.out
    task = find_task(None, shop.root / "costs-task")
    assert (task.direction, task.total) == ("minimize", 2) and "{{ cost }}" in task.description
    assert (task.public / "pictures").is_symlink()

    shop.write("costs-task/reference/requirements.txt", "")
    shop.configure(target=None, evaluate=None, metric=None, task_dir="costs-task", max_gen=1)
    shop.configure(sandbox={"backend": backend})
    try:
        run = shop.run(whole("target_agent.py", PRYING))
    except SiaError as error:
        assert "No sandbox works" in error.message
        pytest.skip(error.message)
    assert [experiment.metric for experiment in run.experiments] == [score]
    assert shop.read("runs/run_1/gen_1/target_agent_stdout.log").split() == ["refused"] * 4
    assert tree(competition) == before

    competition.rename(competition.with_name("moved"))
    assert "which is gone" in shop.sia("run").err


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ({}, (), "does not guess"),
        ({}, ("--python", sys.executable), "No module named 'mlebench'"),
        ({}, ("--metric", "auc"), "auc needs answers of 0 and 1"),
        ({}, ("--metric", "mae", "--label", "price"), "No files in"),
        ({"prepared/private/gold.csv": ANSWERS}, ("--metric", "mae"), "2 files in"),
        ({"prepared/public/task.md": ""}, ("--metric", "mae"), "the task's own files"),
    ],
)
def test_a_competition_is_never_graded_by_a_guess(shop, competition, files, flags, message):
    done = shop.sia("tasks", "import", "mlebench", put(competition, files) / "prepared", *flags)
    assert done.code == 2 and message in done.err
    assert not (shop.root / "costs-task").exists()
    assert (competition / "prepared/public/pictures/a.txt").exists()
