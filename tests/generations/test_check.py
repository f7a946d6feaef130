"""`sia check` on a task."""

import re

import pytest

from tests.generations.quiz import put

GENEROUS = "import sys; open(sys.argv[2] + '/results.json', 'w').write('{\"accuracy\": 1}')"


@pytest.mark.parametrize(
    ("evaluator", "grade", "text"),
    [
        ("raise SystemExit('No submission.')", "ok", "No submission."),
        ("import absent", "problem", "No module named 'absent'"),
        (GENEROUS, "problem", "scores 1 when there are no answers"),
    ],
    ids=["strict", "broken", "generous"],
)
def test_the_evaluator_is_tried_on_no_answers(shop, evaluator, grade, text):
    files = {"data/public/task.md": "Do.", "evaluate.py": evaluator, "requirements.txt": ""}
    put(shop.root / "job", files)
    shop.configure(target=None, evaluate=None, metric=None)
    shop.server.script("OK")
    done = shop.sia("check", "--task_dir", "job")

    assert re.search(f"{grade.upper()} +evaluator .*{text}", done.out)
    assert re.search("no one list of items.*OK +proposer", done.out, re.DOTALL)
    assert done.code == (grade == "problem")
    assert len(shop.server.requests) == 1 and not (shop.root / "runs").exists()
