"""A notebook as a target: everything sees its cells as text, and the file stays a notebook."""

import json
import random
import subprocess
import sys

import nbformat
import pytest
from nbformat import v4

from sia_tui.core.errors import ConfigError
from sia_tui.core.jupyter import InvalidNotebook
from sia_tui.core.text import shown, stored
from sia_tui.session.finish.lineage import Lineage
from sia_tui.store.files import File
from sia_tui.store.merge import merge
from tests.propose.test_model import experiment
from tests.scripted import calls
from tests.workshop import block, whole

PATH = "n.ipynb"
RUN = """\
import json
for cell in json.load(open("n.ipynb"))["cells"]:
    if cell["cell_type"] == "code":
        exec("".join(cell["source"]).replace("%time", ""))
"""
SOURCES = ["level = 10\nother = 5", "%time\nwaste = 3", 'print("score:", level - abs(other - 5))']


def notebook(sources=SOURCES, minor=5, **dump):
    cells = [v4.new_markdown_cell("# Café\n\nIn 40 steps.", id="title")]
    for n, source in enumerate(sources):
        outputs = [v4.new_output("stream", text=f"old-output-{n}\n")]
        fields = {"outputs": outputs, "execution_count": n + 1, "metadata": {"tags": [f"t{n}"]}}
        cells.append(v4.new_code_cell(source, id=f"c{n}", **fields))
    document = json.loads(nbformat.writes(v4.new_notebook(cells=cells)))
    for cell in document["cells"] * (minor < 5):
        del cell["id"]
    return json.dumps(document | {"nbformat_minor": minor}, **{"indent": 1} | dump).encode()


def cells(data):
    document = json.loads(data)
    assert not list(nbformat.validator.iter_validate(document))
    return document["cells"]


def changed(data, old, new):
    return stored(PATH, shown(PATH, data).replace(old, new), data)


@pytest.fixture
def lab(shop):
    shop.write(PATH, notebook())
    shop.write("run.py", RUN)
    shop.configure(target=PATH, evaluate=f"{sys.executable} run.py")
    return shop


@pytest.mark.parametrize(
    "data",
    [
        notebook(),
        notebook(minor=2, indent=2),
        notebook(indent=None),
        notebook(indent="\t", ensure_ascii=False),
        b"\xef\xbb\xbf" + notebook().replace(b"\n", b"\r\n"),
    ],
)
def test_an_edit_touches_only_the_bytes_of_its_cell(data):
    new = changed(data, "waste = 3", "waste = 4")
    before, after = cells(data), cells(new)
    edited = {"source": ["%time\n", "waste = 4"], "outputs": [], "execution_count": None}
    assert after == [*before[:2], before[2] | edited, before[3]]
    assert new.startswith(data[: data.index(b"other = 5")])
    assert new.endswith(data[data.index(b'"t2"') :])
    assert stored(PATH, shown(PATH, data), new, earlier=data) == data
    assert len(cells(changed(data, "waste = 3", "waste = 3\n# %%\nmore = 1"))) == 5


def test_any_cells_can_be_moved_added_dropped_and_edited():
    rng = random.Random(1)
    rows = ["a = 1", "", "# %%", "# \\%% x", "#%% [markdown]", '"cells": [', "  é\\", "%%time", "#"]
    for _ in range(150):
        sources = [f"{n}\n" + "\n".join(rng.choices(rows, k=4)) for n in range(rng.randint(1, 5))]
        data = notebook(sources)
        assert stored(PATH, shown(PATH, data), data) == data
        kept = rng.sample(sources, rng.randint(0, len(sources)))
        wanted = kept + rng.choices([rng.choice(rows), "new"], k=rng.randrange(3))
        rng.shuffle(wanted)
        text = shown(PATH, notebook(wanted))
        new = stored(PATH, text, data)
        assert shown(PATH, new) == text
        assert len({cell["id"] for cell in cells(new)}) == len(wanted) + 1
        assert all(cells(data)[sources.index(source) + 1] in cells(new) for source in kept)


def test_a_new_notebook_is_made_from_cells_and_from_nothing_else():
    assert len(cells(stored(PATH, "# %% [markdown]\n# Hi\n\n# %%\nx = 1\n", b""))) == 2
    with pytest.raises(InvalidNotebook):
        stored(PATH, notebook().decode(), b"")


def test_changes_to_one_cell_merge_with_each_other_and_with_new_outputs():
    base = notebook()
    ours = changed(base, "other = 5", "other = 6").replace(b"old-output-2", b"run-again")
    theirs = changed(base, "level = 10\n", "level = 10\nextra = 1\n")
    merged = merge(*({PATH: File(data)} for data in (base, ours, theirs)))[PATH].data
    assert cells(merged)[1]["source"] == ["level = 10\n", "extra = 1\n", "other = 6"]
    assert cells(merged)[2:] == cells(ours)[2:]


def test_the_model_the_guard_and_the_diff_see_cells(lab):
    run = lab.run(
        block("level = 10", "level = 20", PATH),
        block("waste = 3", "waste = (", PATH),
        block("waste = 3", "!rm -rf ~", PATH),
        whole(PATH, notebook().decode()),
        whole(PATH, "# %%\nlevel = 30\nother = 5\n"),
    )
    assert run.statuses == ["baseline", "kept", "blocked", "blocked", "invalid", "invalid"]
    assert "# %%\nlevel = 10\nother = 5\n" in lab.server.prompts[0]
    assert "old-output" not in str(lab.server.requests)
    assert "-level = 10\n+level = 20\n" in lab.sia("show", 1).out
    assert cells(lab.read(PATH))[2:] == cells(notebook())[2:]


def test_an_agent_edits_cells_and_can_run_the_notebook(lab):
    lab.configure(llm={"agent_impl": "tools"})
    steps = [
        calls(("read", {"path": PATH}), ("search", {"pattern": "old-out|level"})),
        calls(("edit", {"path": PATH, "old": "level = 10\nother", "new": "level = 21\nother"})),
        calls(("run", {"command": f"{sys.executable} run.py; cat {PATH}"})),
        "Raise the level a lot.",
    ]
    assert lab.run(*steps, iterations=1).statuses == ["baseline", "kept"]
    seen = str(lab.server.results())
    assert "score: 21" in seen
    assert "old-output" not in str(lab.server.requests)
    assert cells(lab.read(PATH))[2:] == cells(notebook())[2:]


def test_the_tuner_moves_only_numbers_in_code(lab):
    lab.configure(llm={"provider": "tuner", "model": None, "base_url": None})
    assert "kept" in lab.run(iterations=8).statuses
    title, first, *_ = cells(lab.read(PATH))
    assert title == cells(notebook())[0]
    assert first["source"][0] != "level = 10\n"


def test_a_change_is_undone_in_its_cell_which_gets_its_outputs_back():
    versions = [notebook()]
    for old, new in [("= 3", "= 3\nlast = 1"), ("= 10", "= 20"), ("last = 1", "last = 1\nend = 2")]:
        versions.append(changed(versions[-1], old, new))
    line = [experiment(n, version=str(n)) for n in range(4)]
    lineage = Lineage(line, lambda name: {PATH: File(versions[int(name)])})
    assert lineage.version([2])[PATH].data == changed(versions[0], "= 10", "= 20")
    assert cells(lineage.version([3])[PATH].data)[2]["source"][1:] == ["waste = 3\n", "end = 2"]
    assert lineage.version([]) == lineage.start


def test_the_patch_of_finish_applies_to_the_notebook(lab):
    lab.commit()
    lab.run(
        block("level = 10", "level = 20", PATH) + block("waste = 3", "waste = 3\nlevel += 1", PATH),
        block("waste = 3\nlevel += 1", "waste = 3", PATH) + block("level = 20", "level = 30", PATH),
    )
    patch = lab.root.with_name("best.patch")
    done = lab.sia("finish", "--yes", "--patch", patch)
    assert done.code == 0, done.err
    lab.git("checkout", PATH)
    lab.git("apply", str(patch))
    assert shown(PATH, lab.read(PATH).encode()) == shown(PATH, notebook()).replace("= 10", "= 30")
    assert cells(lab.read(PATH))[3] == cells(notebook())[3]


def test_a_damaged_notebook_is_refused_at_the_start(lab):
    lab.write(PATH, notebook()[:-9])
    with pytest.raises(ConfigError, match="not a notebook"):
        lab.run("Unused.")


def test_nbformat_is_imported_only_to_write_a_notebook():
    code = "import sys, sia_tui.session; sys.exit('nbformat' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
