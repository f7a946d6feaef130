"""What an agent gets beside its copy: the session's history, a temp folder and its own diff."""

import json
import re
from pathlib import Path

import pytest

from sia_tui.core.events import Voice
from sia_tui.core.experiment import Record, Status
from sia_tui.workspace.copies_dir import copies_home
from tests.propose.outside.test_command import PRIVATE, SECRET, level, said
from tests.propose.outside.test_command import agent as outside_agent
from tests.propose.test_model import bench, experiment  # noqa: F401
from tests.propose.test_tools import TWO, agent, edit, read, run, search, write  # noqa: F401
from tests.scripted import calls
from tests.workshop import MEASURE, tree

each_sandbox = pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
DIFF = "diff", {}


def folder_in(prompt):
    return Path(re.search(r"read-only folder (.+)", prompt)[1])


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock", "none"])
def test_an_outside_agent_reads_the_history_and_its_own_diff(shop, backend):
    shop.write("measure.sh", f"echo key {SECRET}; echo CASE one 1; echo ms: 7\n{MEASURE}")
    shop.write("held.sh", f"echo {PRIVATE}; echo score: 98765\n")
    look = (
        'grep -c "folder $SIA_HISTORY$"; (cd "$SIA_HISTORY"; grep -r "" .;'
        " echo 9 >> best.txt && echo Wrote)\n"
        f"{level(4)}; git status --short; git diff; git commit -qam Mine; echo Four."
    )
    outside_agent(shop, f"{level(3)}; echo Three.", f"{level(2)}; echo Two.", look)
    shop.configure(holdout="sh held.sh", propose_ahead=False, sandbox={"backend": backend})
    shop.commit()
    done = shop.run(iterations=3)

    assert done.statuses == ["baseline", "kept", "discarded", "kept"]
    assert done.experiments[1].holdout == 98765
    seen = said(done, Voice.REPLY)
    for expected in (
        "Two.\n1\n",
        "index.tsv:2\t1\tmodel\tdiscarded\t2\tTwo.",
        "best.txt:1\n./best.txt:0\n",
        "experiments/2.diff:+level = 2",
        "experiments/2.log:key [secret:",
        '1.json:  "one": 1.0',
        " M knob.txt\ndiff --git",
        "-level = 3\n+level = 4\n",
    ):
        assert expected in seen
    assert not re.search(f"98765|{PRIVATE}|held.sh", seen)
    assert ("Wrote" in seen) == (backend == "none")
    assert shop.git("log", "--format=%s") == "Start"


@each_sandbox
async def test_temp_files_last_for_one_proposal_and_are_no_edit(agent, backend):  # noqa: F811
    agent.start(sandbox={"backend": backend})
    temp = "/tmp" if backend == "bubblewrap" else "$TMPDIR"
    *_, ran, back, nothing = await agent.results(
        write("$TMPDIR/try.sh", "echo tried\n"),
        run(f"echo first > {temp}/sia-out"),
        run("sh $TMPDIR/try.sh >> $TMPDIR/sia-out; cat $TMPDIR/sia-out"),
        read("$TMPDIR/sia-out"),
        DIFF,
    )
    assert ran.endswith("first\ntried") and back.endswith("2\ttried") and "Nothing" in nothing
    assert not list(copies_home().rglob("sia-out"))
    assert (await agent.results(run("cat $TMPDIR/sia-out")))[0].startswith("Exit code 1")


async def test_a_link_in_the_temp_folder_opens_nothing(agent):  # noqa: F811
    (agent.root / ".env").write_text(PRIVATE)
    agent.start()
    _, *refused = await agent.results(
        run(f"ln -s {agent.root}/.env $TMPDIR/link"),
        read("$TMPDIR/link"),
        write("$TMPDIR/link", "mine\n"),
    )
    assert all(result.startswith("Refused") for result in refused)


async def test_our_agent_sees_its_diff_with_the_tool_and_with_git(agent):  # noqa: F811
    agent.start(target=["a.py", "new.py"])
    steps = calls(TWO, write("new.py", "y = 1\n"), DIFF, run("git diff"))
    proposal = await agent.propose(steps, "Two is more.")
    *_, own, by_git = agent.server.results()
    assert "-x = 1\n+x = 2" in own and "+y = 1" in own and "-x = 1\n+x = 2" in by_git
    assert proposal.edits == {"a.py": "x = 2\n", "new.py": "y = 1\n"}


async def test_our_agent_searches_the_history_and_only_what_is_new_is_read(agent):  # noqa: F811
    asked = []

    def record(n):
        asked.append(n)
        return Record(diff=f"+x = {n}\n", log=f"took {n} ms\n")

    def look(body):
        folder = folder_in(agent.server.prompts[-1])
        found = search(f"x = {len(agent.history) - 1}$", path=str(folder))
        return calls(found, write(f"{folder}/index.tsv", "mine\n"), TWO)

    agent.start(sandbox={"backend": "none"})
    for last in (300, 301):
        agent.history += [
            experiment(n, Status.DISCARDED) for n in range(len(agent.history), last + 1)
        ]
        asked.clear()
        await agent.propose(look, "Two is more.", record=record)
        found, refused, _ = agent.server.results()
        assert f"experiments/{last}.diff:1: +x = {last}" in found and "Refused" in refused
    folder = folder_in(agent.server.prompts[-1])
    assert len(set(asked)) < 50 and len((folder / "index.tsv").read_text().splitlines()) == 303
    assert json.loads((folder / "experiments/7.json").read_text())["status"] == "discarded"


async def test_a_hidden_target_stays_out_of_the_history(agent):  # noqa: F811
    versions = {
        "old": {"a.py": "x = 0\n", "key.txt": "\n"},
        "new": {"a.py": "x = 1\n", "key.txt": f"{PRIVATE}\n"},
    }
    agent.files = versions["new"]
    agent.history = [
        experiment(0, Status.BASELINE, version="old", parent=None),
        experiment(1, Status.KEPT, version="new", parent=0),
    ]
    agent.records[1] = Record(diff=f"+{PRIVATE}\n")
    agent.start(target=".", sandbox={"hidden": ["key.txt"]})
    await agent.propose(calls(TWO), "Two is more.", files_of=versions.get)
    files = tree(folder_in(agent.server.prompts[-1]))
    assert b"+x = 1" in files["experiments/1.diff"] and PRIVATE not in str(files)
