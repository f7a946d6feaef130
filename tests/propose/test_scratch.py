import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from sia_tui.config.load import load_config
from sia_tui.core.secrets import Secrets
from sia_tui.propose.errors import Refused, Unusable
from sia_tui.propose.proposer import Brief
from sia_tui.propose.scratch.folders import Scratches
from sia_tui.propose.tools.paths import AgentPaths
from sia_tui.propose.visible_paths import VisiblePaths, exposed


def brief(files, waiting=None):
    return Brief(
        n=1,
        files=files,
        current=None,
        history=(),
        waiting=[SimpleNamespace(version="v")] * bool(waiting),
        record=None,
        files_of=lambda version: waiting,
        emit=None,
        afford=None,
    )


@asynccontextmanager
async def opened(config):
    made = Scratches(config, Secrets({}), VisiblePaths.of(config))
    try:
        yield made
    finally:
        await made.close()


@pytest.fixture
async def scratches(shop):
    shop.write("src/a.txt", "a candidate's\n")
    shop.configure(target="src", holdout="cd eval && sh held.sh --on=*.csv ../knob.txt >../log")
    shop.configure(evaluate="sh measure.sh knob.txt", sandbox={"hidden": ["Answers"]})
    for path in ("eval/held.sh", "eval/x.csv", "eval/notes.md", "log", "runs/run_1/profiles.json"):
        shop.write(path, "")
    async with opened(load_config(shop.root)) as made:
        yield made


async def test_what_may_be_read(shop, scratches):
    shop.write("lib/credentials/__init__.py", "")
    shop.write("lib/env/site-packages/certifi/cacert.pem", "")
    shop.write("venv/pyvenv.cfg", "")
    traces = ("eval/__pycache__/held.cpython-311.pyc", "sia-report-a1.html", ".pytest_cache/v")
    for path in traces:
        shop.write(path, "")
    shop.root.joinpath("link").symlink_to(".env")
    closed = (".env", "link", "src/../.git/config", ".sia", "sia.yaml", "answers/a", "../x", "/etc")
    closed += ("eval/held.sh", "eval/x.csv", "runs/run_1/gen_1/results.json", "a\0b", "key.pem")
    async with scratches.lease(brief({"src/a.txt": "a\n"}), str) as scratch:
        for path in (*closed, *traces):
            with pytest.raises(Refused):
                AgentPaths(scratch).to_read(path)
        assert AgentPaths(scratch).files() == [
            *("eval/notes.md", "knob.txt", "lib/credentials/__init__.py"),
            *("lib/env/site-packages/certifi/cacert.pem", "log", "measure.sh", "src/a.txt"),
        ]
        with pytest.raises(Refused, match="not among the targets"):
            AgentPaths(scratch).to_write("knob.txt")


async def test_each_proposal_in_flight_has_a_copy_at_its_own_version(shop, scratches):
    shop.write("src/new.txt", "a candidate's\n")
    both = asyncio.Barrier(2)

    async def work(text, together=True):
        async with scratches.lease(brief({"src/a.txt": text}, {"src/new.txt": ""}), str) as scratch:
            AgentPaths(scratch).to_write("src/b.txt").write_text("drafted\n")
            done = await scratch.run("cat src/*; echo more >> src/a.txt; touch .junk", timeout=60)
            if together:
                await both.wait()
            assert (
                done.log == f"{text}drafted\n"
                and not AgentPaths(scratch).to_read("src/new.txt").exists()
            )
            edits = await scratch.edits(["src/b.txt"])
            assert edits == {"src/a.txt": f"{text}more\n", "src/b.txt": "drafted\n"}
            return scratch.root

    roots = await asyncio.gather(work("one\n"), work("two\n"))
    assert len(set(roots)) == 2 and await work("three\n", together=False) in roots
    await scratches.close()
    assert not any(root.exists() for root in roots)
    assert shop.read("src/a.txt") == "a candidate's\n"


async def test_a_new_file_is_whole_though_a_candidate_has_put_one_in_its_place(shop, scratches):
    text = "".join(f"{n}\n" for n in range(1, 1001))
    waiting = {"src/same.txt": text, "src/other.txt": "1\n"}
    for path in waiting:
        shop.write(path, waiting[path])
    async with scratches.lease(brief({"src/a.txt": "a\n"}, waiting), str) as scratch:
        await scratch.run(f"seq 1000 | tee {' '.join(waiting)}", timeout=60)
        assert await scratch.edits() == dict.fromkeys(waiting, text)


async def test_a_hidden_target_is_warned_of_and_cannot_be_overwritten_unseen(shop):
    files = {"knob.txt": "1\n", "notes/a.txt": "mine\n", "test.csv": "1,2\n"}
    for path in files:
        shop.write(path, files[path])
    shop.configure(target=".", holdout="sh measure.sh test.csv", sandbox={"hidden": ["notes"]})
    config = load_config(shop.root)
    assert [text.split(",")[0] for text in exposed(config, files)] == [
        "`holdout` names test.csv",
        "`sandbox.hidden` names notes",
    ]
    async with opened(config) as made, made.lease(brief(files), str) as scratch:
        await scratch.run("mkdir notes; echo x > notes/a.txt", timeout=60)
        with pytest.raises(Unusable, match=r"notes/a\.txt exists"):
            await scratch.edits()


def test_the_env_at_the_top_of_the_repository_is_hidden(shop):
    env = shop.write(".env.local", "")
    shop.write("service/sia.yaml", shop.read("sia.yaml"))
    shop.git("init", "-q")
    assert env in VisiblePaths.of(load_config(shop.root / "service")).hidden


async def test_a_link_that_a_command_left_is_neither_read_nor_written(shop, scratches):
    shop.write("Answers/all.txt", "private\n")
    async with scratches.lease(brief({"src/a.txt": "a\n"}), str) as scratch:
        await scratch.run(f"ln -s {shop.root}/Answers src/in", timeout=60)
        for use in (AgentPaths(scratch).to_read, AgentPaths(scratch).to_write):
            with pytest.raises(Refused, match="link"):
                use("src/in/all.txt")
        assert AgentPaths(scratch).files("src") == ["src/a.txt"]
