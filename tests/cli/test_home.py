"""Bare `sia`, with Pilot in place of a person on its own two screens."""

import asyncio
import subprocess
import sys

import pytest

from sia_tui.store.project import Project
from sia_tui.tui.home.base import HomeApp
from tests.background import detached, waiting
from tests.tui.home.driving import press, shown
from tests.workshop import level


class Person:
    """Presses a list of keys on each screen. The loop itself runs without one."""

    def __init__(self):
        self.plans, self.saw, self.browsed = [], [], []

    async def use(self, app):
        async with app.run_test() as pilot:
            await pilot.pause()
            self.saw.append(shown(app))
            await press(pilot, *self.plans.pop(0))
        return app.return_value


@pytest.fixture
def person(monkeypatch):
    person = Person()

    def watch(opener, looks, **_):
        with opener() as session:
            session._steering.attended = False
            return int(not session.run(lambda event: None).improved)

    monkeypatch.setattr("sia_tui.cli.has_screen", lambda **_: True)
    monkeypatch.setattr("sia_tui.cli.home.watch", watch)
    monkeypatch.setattr("sia_tui.cli.home.browse", lambda shown: person.browsed.append(shown.id))
    monkeypatch.setattr(HomeApp, "ask", lambda app: asyncio.run(person.use(app)))
    return person


def test_piped_it_prints_the_help(shop):
    done = shop.sia()
    assert done.code == 0
    assert "Usage: sia" in done.out


def test_the_help_imports_nothing_heavy():
    code = "import sys, sia_tui.cli; print({'textual', 'pydantic', 'yaml'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"


def test_a_new_project_goes_from_the_set_up_to_a_kept_change(shop, person, monkeypatch):
    (shop.root / "sia.yaml").unlink()
    monkeypatch.setenv("OLLAMA_HOST", shop.server.url)
    shop.server.script(level(2))  # the run ends when the script does
    person.plans = [["enter"] * 9]
    shop.sia()
    assert shop.read() == "level = 2\n"
    assert [line["status"] for line in shop.history()] == ["baseline", "kept"]


def test_quitting_the_set_up_leaves_no_trace(shop, person):
    (shop.root / "sia.yaml").unlink()
    person.plans = [["enter", "enter", "ctrl+q"]]
    assert shop.sia().code == 0
    assert sorted(path.name for path in shop.root.iterdir()) == ["knob.txt", "measure.sh"]


def test_it_resumes_the_chosen_session(shop, person):
    shop.configure(review="none")
    older = shop.run(level(2)).summary.session
    shop.run()
    person.plans = [["down", "enter"]]
    shop.sia()
    assert "1 → 2 (+100.0%)  1/1   finished" in person.saw[0]
    assert shop.history("--sessions")[-1]["session"] == older


def test_it_starts_a_new_session(shop, person):
    shop.configure(review="none", limits={"max_iterations": 1})
    shop.server.script(level(3))
    person.plans = [["enter"]]
    assert shop.sia().code == 0
    assert shop.read() == "level = 3\n"


def test_without_a_key_a_resume_says_so_and_browsing_works(shop, person, monkeypatch):
    shop.configure(llm={"api_key_env": "MY_KEY"})
    monkeypatch.setenv("MY_KEY", "made-up")
    session = shop.run().summary.session
    monkeypatch.delenv("MY_KEY")
    person.plans = [["r"], ["b"], ["q"]]
    assert shop.sia().code == 0
    assert ["MY_KEY is not set" in screen for screen in person.saw] == [False, True, False]
    assert person.browsed == [session]


def test_a_locked_project_is_named(shop, person):
    shop.run()
    person.plans = [["r"], ["q"]]
    with Project.at(shop.root).lock("another one"):
        shop.sia()
    assert "sia is already at work" in person.saw[1]


def test_a_broken_file_is_explained_and_the_sessions_stay(shop, person):
    session = shop.run().summary.session
    shop.write("sia.yaml", "targt: '[/red]'\n")
    person.plans = [["b"], ["q"]]
    shop.sia()
    assert "sia.yaml, line 1: unknown key `targt`" in person.saw[0]
    assert person.browsed == [session]


def test_a_running_session_is_offered_to_attach_to(shop, person, monkeypatch):
    monkeypatch.setattr("sia_tui.cli.home.follow", lambda *_, **how: 7)
    person.plans = [["enter"]]
    with detached(shop, level(2), review="each"):
        waiting(shop, 1)
        assert shop.sia().code == 7
    assert all(text in person.saw[0] for text in ("is running. Attach to it?", "Enter Attach"))


@pytest.mark.parametrize("imports", [True, False])
def test_another_tools_task_is_offered_for_import(shop, person, imports):
    (shop.root / "sia.yaml").unlink()
    shop.write("initial_program.py", "x = 1\n")
    shop.write("evaluator.py", "def evaluate(path): ...\n")
    person.plans = [["enter"] if imports else ["down", "enter"], ["ctrl+q"]]
    assert shop.sia().code == 0
    assert "a task for OpenEvolve" in person.saw[0]
    assert ("Start a session?" in person.saw[1]) == (shop.root / "sia.yaml").exists() == imports


def test_a_task_that_cannot_be_imported_says_why(shop, person):
    (shop.root / "sia.yaml").unlink()
    shop.write(".auto/prompt.md", "Make it fast.")
    shop.write(".auto/measure.sh", "")
    person.plans = [["q"]]
    assert shop.sia().code == 0
    assert "--target" in person.saw[0]
