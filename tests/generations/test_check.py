"""`sia check` on a task."""

import pytest

from sia_tui.config.load import load_config
from sia_tui.session.task_check import check_task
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
async def test_the_evaluator_is_tried_on_no_answers(shop, evaluator, grade, text):
    files = {"data/public/task.md": "Do.", "evaluate.py": evaluator, "requirements.txt": ""}
    put(shop.root / "job", files)
    shop.configure(target=None, evaluate=None, metric=None, task_dir="job")
    shop.server.script("OK")
    found = []
    await check_task(load_config(shop.root, {}), found.append)

    last = {finding.topic: finding for finding in found}
    assert last["evaluator"].grade == grade and text in last["evaluator"].text
    assert "no one list of items" in last["task"].text and last["proposer"].grade == "ok"
    assert len(shop.server.requests) == 1 and not (shop.root / "runs").exists()
