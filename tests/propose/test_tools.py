"""The agent with tools, through the whole engine or on its own, against each real SDK."""

import asyncio
import json
import os
import re
from itertools import pairwise
from uuid import uuid4

import pytest

from sia_tui.core.errors import ConfigError, LimitReached
from sia_tui.core.events import Notice, Said, Voice
from sia_tui.providers import faults
from sia_tui.providers.protocol import count_tokens
from tests.generations.test_evolution import EVALUATOR, MARKER, source
from tests.propose.test_model import GOOD, LARGE, SECRET, bench  # noqa: F401
from tests.providers.test_client import each_sdk
from tests.scripted import Failure, Reply, Stall, calls
from tests.workshop import alive, tree

PRIVATE = "words-that-no-model-may-see"


def read(path, **more):
    return "read", {"path": path, **more}


def search(pattern, **more):
    return "search", {"pattern": pattern, **more}


def edit(path, old, new, **more):
    return "edit", {"path": path, "old": old, "new": new, **more}


def write(path, text):
    return "write", {"path": path, "text": text}


def run(command, **more):
    return "run", {"command": command, **more}


TWO = edit("a.py", "x = 1", "x = 2")


def said(events, voice=Voice.TOOL):
    return "".join(e.text for e in events if isinstance(e, Said) and e.voice is voice)


@pytest.fixture
def agent(bench):  # noqa: F811
    """A bench whose proposer has tools, and whose project holds the brief's file."""
    (bench.root / "a.py").write_text(bench.files["a.py"])
    bench.server.capabilities.append("tools")

    def start(llm=(), **settings):
        return bench.build({"agent_impl": "tools", **dict(llm)}, **settings)

    async def results(*tools):
        await bench.propose(calls(*tools, TWO), "Two is more.")
        return bench.server.results()[:-1]

    bench.start, bench.results = start, results
    return bench


@each_sdk
def test_it_improves_200_files_that_fit_in_no_prompt_and_gets_nothing_private(shop, provider):
    for n in range(200):
        filler = "".join(f"def step_{i}(x):\n    return x + {i}\n" for i in range(30))
        shop.write(f"src/part_{n // 20}/unit_{n}.py", f"{filler}\nWASTE_{n} = {9 * (n == 137)}\n")
    shop.write(
        "measure.sh", "cat src/*/*.py | awk '/^WASTE/ {s += $3} END {print \"score:\", s}'\n"
    )
    for name in (".env", "answers/key.txt", "../outside.txt"):
        shop.write(name, PRIVATE)
    shop.write(".gitignore", "build\n")
    shop.write("build/unit_137.py", "WASTE_137 = 9\n")
    shop.commit()
    url = shop.server.url + "/v1" * (provider == "openai")
    shop.server.capabilities.append("tools")
    shop.configure(
        target="src",
        direction="minimize",
        sandbox={"hidden": ["answers"]},
        llm={"provider": provider, "base_url": url},
    )

    def follow_the_search(body):
        path, line = re.search(r"(\S+):(\d+): WASTE", shop.server.results()[1]).groups()
        closed = (read(name) for name in (".env", "answers/key.txt", "../outside.txt"))
        return calls(*closed, read(path, start=int(line) - 1), thinking="Found it.")

    done = shop.run(
        calls(("list", {"path": "src"}), search(r"^WASTE_\d+ = [1-9]"), text="Let me look."),
        follow_the_search,
        calls(edit("src/part_6/unit_137.py", "WASTE_137 = 9", "WASTE_137 = 0")),
        "Unit 137 wastes nine.",
        iterations=1,
    )
    assert done.statuses == ["baseline", "kept"]
    assert (done.summary.best, done.experiments[1].hypothesis) == (0, "Unit 137 wastes nine.")
    assert shop.git("diff", "--stat", "src").endswith(
        "1 file changed, 1 insertion(+), 1 deletion(-)"
    )
    assert "do not fit in a prompt" in done.notices
    listed, _, *refused, lines, _ = shop.server.results()
    assert listed.startswith("200 files.") and lines.endswith("62\tWASTE_137 = 9")
    assert [result.split(":")[0] for result in refused] == ["Refused"] * 3
    assert PRIVATE not in json.dumps(shop.server.requests)
    assert "read ../outside.txt\n  Refused: " in said(done.events)
    assert "edit src/part_6/unit_137.py\n  Edited at line 62." in said(done.events)
    assert done.summary.usage.tokens == 4 * 120


def test_the_meta_and_feedback_agents_use_tools_and_never_meet_an_answer(shop):
    items = [{"id": f"q{i}", "terms": [i, 1000]} for i in range(50)]
    answers = {item["id"]: sum(item["terms"]) for item in items} | {"note": MARKER}
    shop.write("sums/data/public/task.md", "Add up each item's terms.\n")
    public = shop.write("sums/data/public/items.json", json.dumps(items))
    shop.write("sums/data/public/evaluate.py", EVALUATOR)
    private = shop.write("sums/data/private/answers.json", json.dumps(answers))
    shop.write("sums/reference/requirements.txt", "")
    shop.configure(target=None, evaluate=None, metric=None, task_dir="sums", max_gen=2)
    shop.configure(llm={"agent_impl": "tools"})
    results = shop.root / "runs/run_1/gen_1/results.json"
    done = shop.run(
        calls(read(str(public)), write("target_agent.py", source(10))),
        "Solve ten.",
        calls(
            *(read(str(path)) for path in (private, results, "../gen_1/results.json")),
            search("ANSWER.MARKER .1|note", path=str(public.parent.parent)),
            run(f"cat {private} {results}; head -c 12 {public}; echo 1 > answers.json"),
            edit("target_agent.py", "[:10]", "[:50]"),
        ),
        "Solve them all.",
        iterations=50,
    )
    assert [(str(e.status), e.metric) for e in done.experiments] == [("baseline", 0.2), ("kept", 1)]
    assert MARKER in results.read_text() and '"q49"' in shop.server.results(1)[0]
    *refused, ran, _ = shop.server.results()
    assert all(result.startswith("Refused") for result in refused) and '[{"id": "q0"' in ran
    assert MARKER not in json.dumps(shop.server.requests)
    assert "Feedback agent" in shop.server.prompts[2] and "Wrong: " in shop.server.prompts[2]
    assert (shop.root / "runs/run_1/gen_2/improvement.md").read_text().strip() == "Solve them all."
    assert not (shop.root / "runs/run_1/agent/answers.json").exists()


async def test_no_tool_and_no_spelling_reaches_what_is_private(agent, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "file.txt"
    closed = [".env", "keys/id_rsa", "Vault/a.txt", ".sia/notes", "sia.yaml", "test_set.csv"]
    for file in (outside, *(agent.root / name for name in closed)):
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"{PRIVATE}\n")
    (agent.root / "into").symlink_to("Vault")
    (agent.root / "out").symlink_to(outside)
    (agent.root / "notes.txt").write_text(f"Run grep -c . test_set.csv with {SECRET}\n")
    agent.start(holdout="grep -c . test_set.csv", sandbox={"hidden": ["Vault"]})
    spellings = ["into/a.txt", "vault/A.TXT", "keys/../Vault/a.txt", "out", "~/.ssh/id_rsa"]
    paths = [*closed, *spellings, str(outside), str(agent.root / ".env")]
    both = " ".join(f"{name} {agent.root / name}" for name in closed)
    *refused, listed, found, guessed, notes, ran, planted = await agent.results(
        *map(read, paths),
        search(".", path="into"),
        ("list", {"path": "Vault"}),
        write("../escape.txt", "x"),
        write("notes.txt", "x"),
        ("list", {}),
        search("words"),
        search(SECRET[:12]),
        read("notes.txt"),
        run(f"cat {both} into/a.txt notes.txt; ln -s {agent.root}/.env link"),
        read("link"),
    )
    assert all(result.startswith("Refused") for result in (*refused, planted))
    assert listed.split("\n") == ["2 files.", "a.py", "notes.txt"]
    assert found == guessed == "0 matching lines."
    assert "Run [hidden] with [secret:" in notes and "Run [hidden] with [secret:" in ran
    seen = json.dumps(agent.server.requests[-1]["messages"][3:])
    assert PRIVATE not in seen and SECRET not in seen


async def test_edits_reach_commands_and_the_proposal_but_never_the_project(agent):
    agent.files = {"a.py": f"x = 1\nkey = '{SECRET}'\ny = 5\n"}
    agent.start(target=["a.py", "lib"])
    before = tree(agent.root)
    proposal = await agent.propose(
        calls(TWO, write("lib/new.py", "z = 3\n"), write("lib/.rc", "1\n"), search("[xz] =")),
        calls(run("cat a.py lib/new.py; sed -i s/5/6/ a.py; echo > lib/out.txt; echo > b; exit 3")),
        calls(read("a.py", start=3), run("sleep 60", seconds=0)),
        "Three changes.",
    )
    *_, found, ran, after, faulty = agent.server.results()
    assert found == "2 matching lines.\na.py:1: x = 2\nlib/new.py:1: z = 3"
    assert re.fullmatch(r"Exit code 3.\nx = 2\nkey = '\[secret:\w+]'\ny = 5\nz = 3", ran)
    assert (after, faulty[:16]) == ("Lines 3 to 3 of 3.\n3\ty = 6", "Refused: seconds")
    added = {"lib/new.py": "z = 3\n", "lib/.rc": "1\n"}
    assert proposal.edits == {"a.py": f"x = 2\nkey = '{SECRET}'\ny = 6\n", **added}
    assert "[run cat a.py" in proposal.reply and "Exit code 3." in proposal.reply
    assert SECRET not in proposal.reply + proposal.prompt + said(agent.events)
    assert tree(agent.root) == before


async def test_a_faulty_call_is_a_result_that_says_what_to_do(agent):
    agent.files |= {"b.py": LARGE}
    (agent.root / "picture").write_bytes(b"\0\1")
    (agent.root / "slow.txt").write_text("x" * 50_000)
    (agent.root / "dos.txt").write_bytes("é\r\nb(\r\n".encode("utf-16"))
    os.mkfifo(agent.root / "pipe")
    url = f"{agent.server.url}/v1"
    agent.start({"provider": "openai", "base_url": url}, target=["a.py", "b.py"])
    cases = [
        (("delete", {}), "you have list, read, search, edit, write, diff, run"),
        (("read", '{"path": "a'), "not a valid JSON object"),
        (("read", '{"path": "\\ud800"}'), "not a valid JSON object"),
        (("read", {"file": "a.py"}), "It takes path, start, count"),
        (read("a.py", start="1", count=None), "1\tx = 1"),
        (read("a.py", start=9), "It has 1 line."),
        (read("none.py"), "there is no none.py"),
        (read("a\0"), "Refused"),
        (read("n" * 5000), "Refused"),
        (read("."), "is a folder"),
        (read("pipe"), "Refused"),
        (read("picture"), "not a text file"),
        (read("slow.txt"), "[48,000 more characters]"),
        (search("b(", glob="**/*.txt"), "1 matching line.\ndos.txt:2: b("),
        (search("value"), "Over 100"),
        (search("((a{99}){99}){99}"), "too many repeats"),
        (edit("b.py", "value_7 = 70\n", ""), "closest lines are:\nvalue_5"),
        (edit("b.py", "value_39", ""), "11 times, at lines 40, 391,"),
        (write("b.py", "value_0 = 1\n"), "fragment"),
        (write("a.py", "x = '\0'"), "must be text"),
    ]
    results = await agent.results(*(call for call, _ in cases))
    assert [
        (want, got) for (_, want), got in zip(cases, results, strict=True) if want not in got
    ] == []


async def test_a_short_file_that_is_written_again_is_believed(agent):
    agent.files = {"a.py": "x = 1\ny = 2\nz = 3\n"}
    agent.start()
    short = calls(write("a.py", "x = 2\n"))
    assert (await agent.propose(short, short, "Less is more.")).edits == {"a.py": "x = 2\n"}
    assert "write it again" in agent.server.results()[0]


async def test_a_target_in_another_encoding_keeps_its_letters(agent):
    agent.files = {"a.py": "# coding: latin-1\nx = 1  # é\n"}
    agent.start()
    proposal = await agent.propose(calls(TWO), "Two is more.")
    assert proposal.edits == {"a.py": "# coding: latin-1\nx = 2  # é\n"}


async def test_the_guard_sees_each_command_first(agent, monkeypatch):
    monkeypatch.setattr("sia_tui.propose.scratch.folders.Scratch.run", None)  # it stays a string
    agent.start()
    assert "the guard blocks" in (await agent.results(run("rm -rf ~")))[0]


async def test_a_plan_and_a_run_with_no_sandbox_get_no_command(agent):
    agent.server.script(calls(run("true"), TWO), "1. Two.\n2. Three.")
    plan = await agent.start().plan(agent.brief(current=None, history=[]))
    assert (plan.hypothesis, plan.edits) == ("1. Two.\n2. Three.", {"a.py": "x = 2\n"})
    assert "no such tool" in agent.server.results()[0] and "SEARCH" not in plan.prompt
    await agent.proposer.close()
    agent.start(sandbox={"backend": "none"})
    assert "no such tool" in (await agent.results(run("true")))[0]


async def test_a_long_conversation_starts_again_from_a_recap_and_always_fits(agent):
    agent.files |= {"b.py": LARGE}
    agent.start({"provider": "anthropic", "context_tokens": 4096}, target=["a.py", "b.py"])
    turns = [calls(read("b.py", start=n), thinking=f"Turn {n}.") for n in range(2, 30)]
    many = calls(*(read("b.py", start=n) for n in range(100, 120)))
    proposal = await agent.propose(calls(TWO), *turns, many, "Two is more.")
    assert proposal.edits == {"a.py": "x = 2\n"} and "[read b.py start=2]" in proposal.reply
    sent = list(zip(agent.server.requests, agent.server.prompts, strict=True))
    assert all(count_tokens(text) + body["max_tokens"] <= 4096 for body, text in sent)
    assert all(body["max_tokens"] >= 1024 for body, _ in sent)
    assert all(f"\n{n}\tvalue_{n - 1} = " in sent[n][1] for n in range(2, 30))
    assert "your edits to a.py stand" in sent[-1][1] and "[read b.py start=" in sent[9][1]

    def plain(body):
        return json.dumps(body["messages"]).replace(', "cache_control": {"type": "ephemeral"}', "")

    for (before, _), (after, _) in pairwise(sent):
        # Signed thinking is refused after any change to what came before it.
        assert plain(after).startswith(plain(before)[:-1]) or "signature" not in plain(after)


@pytest.mark.parametrize(
    ("limit", "tokens"), [({"max_agent_turns": 6}, 100), ({"max_agent_tokens": 20_000}, 3000)]
)
async def test_near_a_limit_it_is_told_to_finish_and_at_it_the_edits_count(agent, limit, tokens):
    agent.start(limits=limit)
    agent.server.default = calls(read("a.py"), input_tokens=tokens)
    proposal = await agent.propose(calls(TWO, text="Two is more.", input_tokens=tokens))
    assert proposal.edits == {"a.py": "x = 2\n"} and not proposal.problem
    assert next(iter(limit)) in proposal.hypothesis and "Two is more." in proposal.hypothesis
    told = ["A limit is near" in result for result in agent.server.results()]
    assert len(agent.server.requests) in (6, 7) and told[-1] and not told[0]
    assert next(iter(limit)) in (await agent.propose()).problem


async def test_time_ends_a_stalled_agent_but_does_not_pass_in_an_outage(agent, monkeypatch):
    loop = asyncio.get_running_loop()
    skipped, now = [0], loop.time
    monkeypatch.setattr(loop, "time", lambda: now() + skipped[0])
    monkeypatch.setattr(faults, "wait", lambda *_: 1000)

    def hours_pass(event):
        if "Retry" in getattr(event, "detail", "") or getattr(event, "text", "") == "Hm ":
            loop.call_soon(skipped.__setitem__, 0, skipped[0] + 1000)

    agent.start(limits={"max_agent_seconds": 500})
    proposal = await agent.propose(Failure(503), calls(TWO), Stall("Hm "), emit=hours_pass)
    assert proposal.edits == {"a.py": "x = 2\n"} and "max_agent_seconds" in proposal.hypothesis


async def test_the_runs_budget_ends_it_with_its_edits_or_else_ends_the_run(agent):
    def afford(usage):
        if len(agent.server.requests) >= most:
            raise LimitReached("max_cost", "Spent")

    agent.afford, most = afford, 1
    agent.start()
    assert (await agent.propose(calls(TWO))).edits == {"a.py": "x = 2\n"}
    assert "A limit is near" in said(agent.events, Voice.REPAIR)
    most = 2
    with pytest.raises(LimitReached):
        await agent.propose(calls(read("a.py")))


async def test_a_cut_call_and_an_end_with_no_edit_are_sent_back_a_few_times(agent):
    agent.start()
    proposal = await agent.propose(calls(TWO, cut=True), "I did it.", "Really.")
    assert (proposal.edits, proposal.problem) == ({}, "no tool was called")
    assert "smaller steps" in agent.server.prompts[1] and "call edit" in agent.server.prompts[2]
    look = calls(read("a.py"))
    proposal = await agent.propose(look, "Hm.", "Hm.", look, "Hm.", calls(TWO), Reply(""))
    assert (proposal.edits, proposal.hypothesis) == ({"a.py": "x = 2\n"}, "Edits to a.py.")


async def test_a_model_with_no_tools_goes_direct_or_says_why_it_cannot(agent):
    agent.start({"provider": "openai", "base_url": f"{agent.server.url}/v1"})
    refusal = Failure(400, "this model does not support tools")
    for steps in ((refusal, GOOD), (GOOD,)):
        assert (await agent.propose(*steps)).edits == {"a.py": "x = 2\n"}
    assert ["does not support tools" in notice.text for notice in agent.of(Notice)] == [True]
    agent.files = {"a.py": LARGE * 20}
    with pytest.raises(ConfigError, match=r"too large.*does not support tools"):
        await agent.propose()


async def test_a_server_that_ignores_tools_costs_no_iteration(agent):
    agent.start()
    assert (await agent.propose(*[GOOD] * 4)).edits == {"a.py": "x = 2\n"}
    assert "called no tool in 3 replies" in agent.of(Notice)[0].text
    assert ["tools" in body and bool(body["tools"]) for body in agent.server.requests][2:] == [
        True,
        False,
    ]


async def test_proposals_in_flight_stay_apart_and_a_cancelled_one_ends_its_command(agent):
    marker = uuid4().hex

    def reply(body):
        mine = re.search(r"- set (\d)", json.dumps(body))[1]
        if body["messages"][-1]["role"] == "tool":
            return body["messages"][-1]["content"]
        command = f"sh -c 'sleep 600; : {marker}'" if mine == "9" else "cat a.py"
        return calls(edit("a.py", "1", mine), run(command))

    agent.start()
    agent.server.default = reply
    slow, *quick = (asyncio.create_task(agent.propose(notes=[f"set {n}"])) for n in (9, 2, 3))
    for n, proposal in enumerate(await asyncio.gather(*quick), 2):
        assert proposal.edits == {"a.py": f"x = {n}\n"} and proposal.hypothesis.endswith(f"x = {n}")
    while not alive(marker):
        assert not slow.done()
        await asyncio.sleep(0.02)
    slow.cancel()
    with pytest.raises(asyncio.CancelledError):
        await slow
    assert not alive(marker)
