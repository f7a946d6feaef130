"""Sessions that a real sia wrote until kill -9 cut it off, as SQL dumps.

    python -m tests.store.golden CHECKOUT     writes format-N-MODE.sql with that checkout's sia

Each has a baseline at level 1, a keep at 4 and a discard at 2, and was measuring level 7.
A dump holds the journal, and the project's files in a table of their own.
"""

import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from tests.scripted import ScriptedServer
from tests.workshop import MEASURE, Workshop, tree, wait_for, whole

MODES = ("artifact", "gate", "generations")
_HANG = 'if [ "$HANG" ] && grep -q 7 knob.txt; then touch "$HANG"; sleep 600; fi\n'
_GATE = """\
if [ ! -e best.txt ] || [ $(tr -dc 0-9 < knob.txt) -gt $(tr -dc 0-9 < best.txt) ]; then
    cp knob.txt best.txt
else
    cp best.txt knob.txt; exit 1
fi
"""
_SCORER = """\
import os, shutil, sys, time
shutil.copy(sys.argv[2] + "/answers.json", sys.argv[2] + "/results.json")
if "HANG" in os.environ and "7" in open(sys.argv[2] + "/answers.json").read():
    open(os.environ["HANG"], "w")
    time.sleep(600)
"""


def text_of(mode, level):
    agent = """open("answers.json", "w").write('{"accuracy": 0.%d}' % level)\n"""
    return f"level = {level}\n" + (agent if mode == "generations" else "")


def reply(mode, level):
    name = "target_agent.py" if mode == "generations" else "knob.txt"
    return whole(name, text_of(mode, level), f"Try level {level}.")


def set_up(shop, mode):
    shop.configure(sandbox={"backend": "none"})
    shop.write("measure.sh", MEASURE + _HANG)
    if mode == "gate":
        shop.write("evaluate.sh", _GATE)
        shop.configure(benchmark="sh measure.sh", evaluate="sh evaluate.sh")
    if mode == "generations":
        for name in ("knob.txt", "measure.sh"):
            (shop.root / name).unlink()
        shop.write("task/data/public/task.md", "Score well.\n")
        shop.write("task/data/public/evaluate.py", _SCORER)
        shop.write("task/reference/requirements.txt", "")
        shop.configure(target=None, evaluate=None, metric=None, task_dir="task", max_gen=9)
        shop.server.script(reply(mode, 1))
    shop.server.script(*(reply(mode, level) for level in (4, 2, 7)))


def cut_off(shop, checkout):
    hung = shop.root.with_name("hung")
    with (
        mock.patch.dict(os.environ, PYTHONPATH=str(checkout), HANG=str(hung)),
        shop.spawn("run", "--json") as sia,
    ):
        wait_for(lambda: hung.exists() or sia.poll() is not None, 300)
        assert hung.exists(), sia.stderr.read()


def dump(shop, mode):
    with closing(sqlite3.connect(shop.root / ".sia/journal.db")) as db:
        (number,) = db.execute("PRAGMA user_version").fetchone()
        db.execute("CREATE TABLE files (path TEXT, text TEXT)")
        for path, data in sorted(tree(shop.root).items()):
            if {".sia", "venv", "__pycache__"}.isdisjoint(path.split("/")):
                db.execute("INSERT INTO files VALUES (?, ?)", (path, data.decode()))
        text = "\n".join([*db.iterdump(), f"PRAGMA user_version = {number};\n"])
    text = text.replace(str(shop.root), "/project")
    Path(__file__).with_name(f"format-{number}-{mode}.sql").write_text(text)


def restore(shop, number, mode):
    for file in list(shop.root.iterdir()):
        file.unlink()
    (shop.root / ".sia").mkdir()
    with closing(sqlite3.connect(shop.root / ".sia/journal.db")) as db:
        db.executescript(Path(__file__).with_name(f"format-{number}-{mode}.sql").read_text())
        for path, text in db.execute("SELECT * FROM files").fetchall():
            shop.write(path, text)
        db.execute("DROP TABLE files")


def main(checkout):
    for mode in MODES:
        with tempfile.TemporaryDirectory() as temp, ScriptedServer() as server:
            env = {"PATH": os.environ["PATH"], "HOME": temp, "GIT_CONFIG_NOSYSTEM": "1"}
            with mock.patch.dict(os.environ, env, clear=True):
                set_up(shop := Workshop(Path(temp, "project"), server), mode)
                cut_off(shop, checkout)
                dump(shop, mode)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
