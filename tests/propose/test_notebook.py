"""The model's notebook, from a reply to the next prompt."""

import json
import shlex
from threading import Barrier

import pytest

from sia_tui.core.commands import EditNotebook
from sia_tui.core.events import NotebookChanged
from sia_tui.core.notebook import Entry, Section
from sia_tui.propose.reply.notebook_lines import change, split
from tests.propose.outside.test_command import SECRET, agent
from tests.propose.outside.test_command import level as set_level
from tests.propose.test_model import GOOD, bench  # noqa: F401
from tests.propose.test_tools import edit
from tests.scripted import Reply, calls
from tests.workshop import level

NOTE = "NOTEBOOK idea: try three"
THREE = NotebookChanged((Entry(Section.IDEA, "try three"),))
PATCH = "Two is more.\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 1\n+x = 2"


def notebook(shop, *arguments):
    return [row[2:] for row in shop.sia("notebook", *arguments).out.split("\n") if row[:1] == "-"]


@pytest.mark.parametrize(
    "reply",
    [
        f"{GOOD}\n\n{NOTE}",
        f"{NOTE}\n{GOOD}",
        f"{GOOD}\n\n## Notebook\n```text\n{NOTE}\n\nNOTEBOOK works: ...\n```\n",
        f"{GOOD}\n```\n{NOTE}",
        f"{GOOD}\n- **Notebook idea:** try three\r\nNOTEBOOK wroks: lost\nNOTEBOOK fails: none",
        f"{GOOD}\nNOTEBOOK ideas:\n- try three\nNOTEBOOK drop: 99",
        f"{PATCH}\n\n- {NOTE}",
        GOOD.replace("x = 2", f"x = 2\n{NOTE}"),
        GOOD.replace("more.", f"more. {NOTE}"),
        f"<think>\nNOTEBOOK idea: a draft\n</think>\n{GOOD}\n{NOTE}",
        f"[THINK]\nNOTEBOOK idea: a draft\n[/THINK]\n{GOOD}\n{NOTE}",
        f"{NOTE}\n{GOOD}\nIt holds no `</think>`.",
        f"{GOOD}\nNOTEBOOK works:\n- {NOTE}",
        Reply(f"{GOOD}\n{NOTE}\nNOTEBOOK works: half a sen", cut=True),
    ],
)
async def test_its_lines_are_neither_the_edit_nor_the_hypothesis(bench, reply):  # noqa: F811
    proposal = await bench.propose(reply)
    assert (proposal.hypothesis, proposal.edits) == ("Two is more.", {"a.py": "x = 2\n"})
    assert bench.of(NotebookChanged) == [THREE] and len(bench.server.requests) == 1


async def test_a_reply_that_is_cut_off_in_its_edit_is_still_refused(bench):  # noqa: F811
    bench.build(limits={"max_repairs": 0})
    proposal = await bench.propose(Reply(f"Two.\na.py\n```\nx = 2\n{NOTE}\n", cut=True))
    assert proposal.cut_off and not proposal.edits


def test_code_that_looks_like_such_a_line_stays():
    code = f'NOTEBOOK: str = "a.ipynb"\nnotebook = 1\nprint("{NOTE}")\n{NOTE}\n'
    assert split(code, [f"{NOTE}\n"]).rest == code


def test_one_reply_changes_little_and_drops_nothing_of_the_users():
    shown = (Entry(Section.IDEA, "mine", True), *(Entry(Section.IDEA, f"i{n}") for n in range(9)))
    many = [("works", f"{n} " + "long " * 99) for n in range(50)]
    made = change([("idea", "I0."), ("drop", "1, n3 and N4 5 6 7 8 9"), *many], shown, str)
    assert made.removed == shown[2:8] and [len(e.text) for e in made.added] == [240] * 6


def test_it_reaches_later_prompts_a_resume_and_a_new_session_on_the_same_targets(shop):
    shop.configure(propose_ahead=False)
    first = f"{level(2)}{NOTE}\nNOTEBOOK fails: the key {SECRET}"
    shop.run(first, level(2.5))
    shop.resume(f"{level(3)}NOTEBOOK drop: N1\nNOTEBOOK works: three", iterations=3)
    assert ["N1 idea: try three" in p for p in shop.server.prompts] == [False, True, True]
    worked, failed = notebook(shop)
    assert worked == "three" and failed.startswith("the key [secret:")

    shop.write("other.txt", "level = 1\n")
    shop.configure(target="other.txt")
    shop.run(f"{level(2, path='other.txt')}NOTEBOOK idea: elsewhere")
    assert notebook(shop) == ["elsewhere"]
    shop.configure(target="knob.txt")
    assert "notebook starts from" in shop.run(level(4)).notices
    assert notebook(shop) == [worked, failed] and "works: three" in shop.server.prompts[-1]


def test_overlapping_proposals_and_the_user_lose_nothing(shop):
    shop.run(f"{level(2)}{NOTE}")
    both, sessions = Barrier(2), []

    def reply(value):
        def answer(body):
            if both.wait(60) == 0:
                sessions[0].send(EditNotebook((Entry(Section.FAILS, SECRET),), THREE.added))
            both.wait(60)
            return f"{level(value)}NOTEBOOK works: level {value}\n{NOTE}"

        return answer

    shop.configure(workers=2)
    shop.run(reply(5), reply(6), react=lambda _, session: sessions.append(session))
    *worked, failed = notebook(shop)
    assert sorted(worked) == ["level 5", "level 6"] and failed.startswith("[secret:")


def test_our_agent_writes_it_in_any_turn(shop):
    shop.configure(llm={"agent_impl": "tools"})
    work = calls(edit("knob.txt", "1", "2"), text="NOTEBOOK fails: one")
    run = shop.run(work, f"Two is more.\n{NOTE}", iterations=1)
    assert (run.experiments[1].hypothesis, notebook(shop)) == ("Two is more.", ["one", "try three"])


@pytest.mark.parametrize("form", [str, lambda text: json.dumps({"result": text})])
def test_an_outside_agent_writes_it_though_it_prints_its_prompt(shop, form):
    shop.write("measure.sh", "echo NOTEBOOK works: printed\n" + shop.read("measure.sh"))
    words = shlex.quote(form(f"Two is more.\n\n{NOTE}"))
    agent(shop, f"cat; {set_level(2)}; printf '%s\\n' {words}")
    run = shop.run(iterations=1)
    assert (run.experiments[1].hypothesis, notebook(shop)) == ("Two is more.", ["try three"])
