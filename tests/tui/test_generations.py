"""Generations on the screen, against the real engine."""

import json
import shutil
import threading
from contextlib import ExitStack
from dataclasses import replace

import pytest
import yaml

from sia_tui.config.load import load_config
from sia_tui.session.recording import Recording
from sia_tui.session.run import Session
from sia_tui.tui.app import SiaApp
from sia_tui.tui.board import board
from tests.generations.quiz import put
from tests.tui.real import answer
from tests.tui.story import asked, footer, text, until
from tests.workshop import save, whole

FEN = "6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1"
ITEMS = [
    {"id": 1, "domain": "chess", "question": f"Mate in one: {FEN}"},
    {"id": 2, "domain": "sums", "question": "What is [/red] 1 + 1?", "options": {"A": "2"}},
    {"id": 3, "domain": "sums", "question": "What is 2 + 2?"},
    {"id": 4, "domain": "sums", "question": "What is 3 + 3?"},
]
EVALUATOR = """
import json, pathlib, sys
gen = pathlib.Path(sys.argv[2])
given = json.loads((gen / "answers.json").read_text())
rows = [{"id": k, "model_answer": v, "is_correct": v.endswith("yes")} for k, v in given.items()]
(gen / "results.json").write_text(json.dumps({"details": rows}))
"""
ASKER = """import json, os, pathlib, sys, urllib.request
def ask(text):
    body = {"model": "scripted", "messages": [{"role": "user", "content": text}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    reply = urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
    return json.load(reply)["choices"][0]["message"]["content"]
"""
CALLER = whole(
    "target_agent.py",
    f"""{ASKER}
items = json.loads(pathlib.Path(sys.argv[2], "items.json").read_text())[:3]
json.dump({{i["id"]: ask(i["question"]) for i in items}}, open("answers.json", "w"))
""",
    "Ask the model.",
)


def agent(right, trajectory="[]"):
    answers = json.dumps({k: "yes" if k <= right else "no" for k in range(1, 5)})
    source = f"open('answers.json', 'w').write({answers!r})\n"
    source += f"open('agent_execution.json', 'w').write({trajectory!r})\n"
    return whole("target_agent.py", source, f"Get {right} right.")


@pytest.fixture
def settings(tmp_path, server):
    files = {"task.md": "Answer.\n", "items.json": ITEMS, "evaluate.py": EVALUATOR}
    put(tmp_path / "quiz/data/public", files)
    put(tmp_path / "quiz/reference", {"requirements.txt": ""})

    def write(generations, review="none"):
        llm = {"provider": "ollama", "model": "scripted", "base_url": server.url}
        values = {"task_dir": "quiz", "max_gen": generations, "review": review, "llm": llm}
        values["judge"] = {"repeats": 1}  # each call of an agent has one scripted reply
        put(tmp_path, {"sia.yaml": yaml.safe_dump(values | {"sandbox": {"backend": "none"}})})
        return tmp_path / "sia.yaml"

    return write


@pytest.fixture
def evolve(screen, server, settings):
    def evolve(*replies, generations=1, review="none"):
        server.script(*replies)
        config = load_config(settings(generations, review))
        return screen(sessions.enter_context(Session.new(config, attended=True)))

    with ExitStack() as sessions:
        yield evolve


@pytest.fixture
def stored(server, settings):
    """A finished run of two generations."""
    server.script(agent(1, "{"), CALLER, "Ra8#, so yes", "Three, \x1b[31mI think", "4: yes")
    with Session.new(load_config(file := settings(2)), attended=False) as session:
        session.run(lambda event: None)
    with Recording.open(file, None, {}) as recording:
        yield recording


def held(reply):
    gate = threading.Event()
    return gate, lambda body: gate.wait(60) and reply


async def test_roles_calls_and_progress_show_as_they_happen(evolve):
    all_four = CALLER.replace("[:3]", "")
    (meta, first), (target, third), (feedback, second) = map(held, (CALLER, "yes", all_four))
    async with evolve(first, "so yes", "no", third, second, *["yes"] * 4, generations=2) as pilot:
        await until(pilot, "Transcript  Meta agent")
        assert "gen 1/2" in text(pilot.app)
        assert "x Abandon" in footer(pilot)
        meta.set()
        await until(pilot, "2 of 4 items, 2 model calls")
        for shown in ("Transcript  Target agent", "→ item 2: What is [/red] 1 + 1?", "← so yes"):
            assert shown in text(pilot.app)
        target.set()
        await until(pilot, "Transcript  Feedback agent")
        assert "gen 2/2  best 50.0% [15%, 85%]  correct 2/3  unseen" in text(pilot.app)
        await pilot.press("t")
        feedback.set()
        await until(pilot, "The current version is gen 2: 100.0%, from 50.0% at the start.")
        await pilot.press("right")
        await until(pilot, "Trajectories of generation 2")


async def test_only_proposals_that_ran_are_generations_and_more_can_be_asked_for(evolve):
    replies = (agent(2), agent(3), agent(1), agent(4))
    async with evolve(*replies, generations=2, review="each") as pilot:
        for n, key in enumerate("ara"):
            await answer(pilot, n, key)
        await until(pilot, "i More generations")
        for shown in (" gen 2 ○ discarded", "    #1 - rejected", "gen 2 against gen 1"):
            assert shown in text(pilot.app)
        lines = text(pilot.app).splitlines()
        y = next(y for y, line in enumerate(lines) if "○" in line[:50])
        await pilot.click(offset=(lines[y].index("○"), y))
        assert pilot.app.view.displayed.n == 2
        y = next(y for y, line in enumerate(lines) if "■" in line[:50])
        await pilot.click(offset=(lines[y].index("■"), y))
        await until(pilot, "Showing gen 1")
        await pilot.press("escape")
        await pilot.press("i", "1", "enter")
        await answer(pilot, 3, "a")
        await until(pilot, "Reached the limit of 3 generations")
        await until(pilot, "gen 3/3")


async def test_a_first_agent_can_be_edited_and_may_crash(evolve, monkeypatch):
    monkeypatch.setenv("VISUAL", "sed -i 1i1/0")
    async with evolve(agent(2), review="each") as pilot:
        await answer(pilot, 0, "e")
        await until(pilot, "+ 1/0")
        await answer(pilot, 0, "a")
        await until(pilot, "The current version is gen 1, which has no score.")
        pilot.app.clear_notifications()  # a warning lies over the heading for seconds
        await pilot.press("d", "s", "t")
        await until(pilot, "Trajectories of generation 1")
        await until(pilot, "the agent failed: exit code 1: ZeroDivisionError")


async def test_a_task_without_a_score_says_so_and_its_calls_can_be_read(evolve, tmp_path):
    (tmp_path / "quiz/data/public/evaluate.py").unlink()
    async with evolve(CALLER, "Ra8#", "2", "4") as pilot:
        await until(pilot, "FINISHED")
        pilot.app.clear_notifications()  # a warning lies over the chart for seconds
        await until(pilot, "This task has no score.")
        await pilot.press("t")
        await until(pilot, "not graded  item 1")


async def test_the_browser_reads_a_stored_session_item_by_item(stored, tmp_path):
    async with SiaApp(stored).run_test(size=(120, 36)) as pilot:
        await pilot.press("t")
        await until(pilot, "✓ right  item 1")
        assert "♖           ♔" in text(pilot.app)
        assert " 33% 1/3" in text(pilot.app)
        await pilot.press("w")
        for shown in ("✗ wrong  item 2", "A) 2", "Three, ␛[31mI think"):
            await until(pilot, shown)
        await pilot.click("Menu", offset=(3, 3))
        await until(pilot, "? unanswered  item 4")
        await pilot.press("left")
        await until(pilot, "agent_execution.json is not valid JSON")
        assert "✗ wrong  item 4" in text(pilot.app)

        put(tmp_path / "runs/run_1/gen_2", {"agent_execution.json": " " * 9_000_000})
        await pilot.press("right")
        await until(pilot, "agent_execution.json is larger than the limit of 8 MB")
        shutil.rmtree(tmp_path / "runs")
        await pilot.press("escape", "left", "t")
        await until(pilot, "is gone")
        assert "Trajectories of generation 1" in text(pilot.app)


def test_the_browser_looks(stored, snap_compare):
    app = SiaApp(stored)
    app.view.started = replace(app.view.started, session="k3f9a2")

    async def walk(pilot):
        await pilot.press("t")
        await until(pilot, "White to move")

    assert snap_compare(app, terminal_size=(100, 30), run_before=walk)


@pytest.mark.parametrize("fen", ["", "8/8/8/8/8/8/8 w", "8/8/8/8/8/8/8/K8 w"])
def test_a_position_that_is_no_board_is_not_drawn(fen):
    assert board(fen) == []


async def test_calls_show_in_artifact_mode_too(run, server, target):
    put(target.parent, {"ask.py": f"{ASKER}\nask('Any tips?')\nprint(ask('And now?'))\n"})
    gate, second = held("score: 1")
    server.script("None.", second)
    evaluate = 'grep -q score score.txt && "$SIA_PYTHON" ask.py'
    async with run(evaluate=evaluate, target_agent_profile="llm") as pilot:
        await until(pilot, "1 model call")
        await until(pilot, "→ call 1: Any tips?")
        gate.set()
        await asked(pilot, 1)
        assert "Trajectories" not in footer(pilot)


async def test_a_broken_evaluation_asks_to_try_again_and_a_new_one_is_not_compared(run, target):
    script = put(target.parent, {"judge.sh": "cat score.txt\n"}) / "judge.sh"
    async with run(1, evaluate="sh judge.sh", protect=["judge.sh"], review="none") as pilot:
        await until(pilot, "best 1 (+1)")
        await until(pilot, "FINISHED")
        save(script, "echo half written; exit 3\n")
        target.touch()  # which wakes the engine
        await until(pilot, "The evaluation is broken. Try again?")
        assert "half written" in text(pilot.app)
        assert footer(pilot).startswith(" a Try again")
        script.write_text("echo score: 50\n")
        await answer(pilot, None, "a")
        await until(pilot, "The current version is #")
        await until(pilot, "best 50 ")
        assert "best 50 (" not in text(pilot.app)
        assert "at the start" not in text(pilot.app)
