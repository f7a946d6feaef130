import csv
import io

import pytest

from sia_tui.account.account import Account
from sia_tui.core.events import Decided
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.report import tsv
from sia_tui.store.archive import Archive
from tests.report.journals import writing
from tests.workshop import level, whole


def rows(text):
    return list(csv.reader(io.StringIO(text), delimiter="\t"))


def test_history_has_autoresearchs_columns_with_numbers_as_numbers_and_text_as_text(shop):
    shop.write("measure.sh", "sed -n 's/^level = /score: /p' knob.txt; echo peak_vram_mb: 1536\n")
    replies = level(2, "=1+1"), level(-3, '"=quoted"'), whole("knob.txt", "broken\n", "@sum")
    shop.run(*replies, level(2, "-minus"))

    header, *table = rows(shop.sia("history", "--tsv").out)

    assert header == ["commit", "score", "memory_gb", "status", "description"]
    assert [row[1:] for row in table] == [
        ["1.0", "1.5", "keep", "Baseline"],
        ["2.0", "1.5", "keep", "'=1+1"],
        ["-3.0", "1.5", "discard", '"=quoted"'],
        ["", "1.5", "crash", "'@sum"],
        ["", "", "discard", "[invalid] -minus"],
    ]
    assert shop.history()[1]["commit"].startswith(table[1][0]) and len(table[1][0]) >= 7
    assert rows(shop.sia("history", "--tsv", "--last", 1).out) == [header, table[-1]]
    assert shop.sia("history", "--tsv", "--json").code == 2


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t=", "\r=", " \n+", "\uff1d"])
def test_no_cell_can_be_a_formula_or_break_its_row(start):
    of = Experiment(
        n=1,
        parent=None,
        author=Author.MODEL,
        hypothesis=f"{start}A1\t=B1\n=C1",
        status=Status.KEPT,
        adopted=True,
        metric=-1e-7,
        commit="12e45678a" + "0" * 31,
    )
    _, row = rows(tsv.table(Account(Archive([Decided(of)])), [of]))
    assert row == ["12e45678a", "-1e-07", "", "keep", f"'{start.strip()}A1 =B1 =C1"]


def test_a_metric_of_any_form_has_a_name(tmp_path):
    names = {
        "val_bpb": "val_bpb",
        r"^val_bpb:\s+([\d.]+)": "val_bpb",
        r"(\d+) passed": "passed",
        "out/m.json:test.loss": "test.loss",
        "@seconds": "seconds",
        r"([\d.]+)": "metric",
    }
    for spec, name in names.items():
        with writing(tmp_path, metric=spec) as writer:
            assert Account(writer.archive).metric_name == name
