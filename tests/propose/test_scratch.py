import asyncio
from types import SimpleNamespace

import pytest

from sia_tui.config.load import load_config
from sia_tui.core.secrets import Secrets
from sia_tui.propose.proposer import Brief
from sia_tui.propose.scratch import Scratches, Unreadable
from sia_tui.propose.scratch_sight import Sight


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


@pytest.fixture
async def scratches(shop):
    shop.write("src/a.txt", "a candidate's\n")
    shop.configure(target="src", holdout="cd eval && sh held.sh --on=*.csv ../knob.txt >../log")
    shop.configure(evaluate="sh measure.sh knob.txt", sandbox={"hidden": ["Answers"]})
    for path in ("eval/held.sh", "eval/x.csv", "eval/notes.md", "log", "runs/run_1/profiles.json"):
        shop.write(path, "")
    config = load_config(shop.root)
    made = Scratches(config, Secrets({}), Sight.of(config))
    yield made
    await made.close()


async def test_what_may_be_read(shop, scratches):
    shop.write("lib/credentials/__init__.py", "")
    shop.write("lib/env/site-packages/certifi/cacert.pem", "")
    shop.root.joinpath("link").symlink_to(".env")
    closed = (".env", "link", "src/../.git/config", ".sia", "sia.yaml", "answers/a", "../x", "/etc")
    closed += ("eval/held.sh", "eval/x.csv", "runs/run_1/gen_1/results.json", "a\0b", "key.pem")
    async with scratches.lease(brief({"src/a.txt": "a\n"})) as scratch:
        assert [path for path in closed if scratch.readable(path)] == []
        assert list(scratch.files()) == [
            *("eval/notes.md", "knob.txt", "lib/credentials/__init__.py"),
            *("lib/env/site-packages/certifi/cacert.pem", "log", "measure.sh", "src/a.txt"),
        ]
        with pytest.raises(Unreadable, match="not among the targets"):
            scratch.place("knob.txt")


async def test_each_proposal_in_flight_has_a_copy_at_its_own_version(shop, scratches):
    shop.write("src/new.txt", "a candidate's\n")
    both = asyncio.Barrier(2)

    async def work(text, together=True):
        async with scratches.lease(brief({"src/a.txt": text}, {"src/new.txt": ""})) as scratch:
            scratch.place("src/b.txt").write_text("drafted\n")
            done = await scratch.run("cat src/*; echo more >> src/a.txt; touch .junk", timeout=60)
            if together:
                await both.wait()
            assert done.log == f"{text}drafted\n" and not scratch.locate("src/new.txt").exists()
            assert await scratch.edits() == {"src/a.txt": f"{text}more\n", "src/b.txt": "drafted\n"}
            return scratch.root

    roots = await asyncio.gather(work("one\n"), work("two\n"))
    assert len(set(roots)) == 2 and await work("three\n", together=False) in roots
    await scratches.close()
    assert not any(root.exists() for root in roots)
    assert shop.read("src/a.txt") == "a candidate's\n"


async def test_a_link_that_a_command_left_is_neither_read_nor_written(shop, scratches):
    shop.write("Answers/all.txt", "private\n")
    async with scratches.lease(brief({"src/a.txt": "a\n"})) as scratch:
        await scratch.run(f"ln -s {shop.root}/Answers src/in", timeout=60)
        for use in (scratch.locate, scratch.place):
            with pytest.raises(Unreadable, match="link"):
                use("src/in/all.txt")
        assert list(scratch.files("src")) == ["src/a.txt"]
