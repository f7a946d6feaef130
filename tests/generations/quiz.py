"""A made-up task folder."""

import json

from sia_tui.generations.task import find_task


def put(folder, files):
    for name, content in files.items():
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def quiz(parent, size=50, files=None):
    """With ids from 1, and no public list of items if `size` is 0."""
    questions = [
        {"id": n, "domain": "odd" if n % 2 else "even", "Question": f"What is twice {n}?"}
        for n in range(1, size + 1)
    ]
    usual = {"data/public/task.md": "Double it.\n", "data/public/questions.json": questions}
    return find_task(None, put(parent / "quiz", usual | (files or {})))
