"""`--detach`, and the commands that reach a session in another process."""

import asyncio
import os
import pty
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Working
from sia_tui.session.attached import Attached
from sia_tui.session.channel.client import ChannelClient
from sia_tui.store.project import Project
from sia_tui.tui import EngineThread
from sia_tui.tui.app import SiaApp
from tests.background import detached, waiting
from tests.scripted import Failure
from tests.tui.story import asked, footer, until
from tests.workshop import level, wait_for


@pytest.fixture(autouse=True)
def quick(shop):
    """With the SDK that is fastest to import. Whatever a failure leaves running is ended."""
    shop.configure(llm={"provider": "ollama", "base_url": shop.server.url}, judge={"repeats": 1})
    yield
    with suppress(SiaError), ChannelClient.connect(shop.root) as client:
        if client and client.pid != os.getpid():
            os.kill(client.pid, signal.SIGTERM)


def status(shop, *arguments):
    (line,) = shop.sia("status", "--json", *arguments).lines
    return line


def start_in_a_terminal_and_close_it(shop, *arguments):
    ours, theirs = pty.openpty()
    sia = shlex.join([sys.executable, "-m", "sia_tui", *arguments])
    script = f'exec <>{os.ttyname(theirs)} >&0 2>&0; {sia}; echo "exit $?."; cat'
    with subprocess.Popen(["sh", "-c", script], cwd=shop.root, start_new_session=True) as shell:
        seen = b""
        while b"exit " not in seen or not seen.endswith(b".\r\n"):
            seen += os.read(ours, 65536)
        os.close(theirs)
        os.close(ours)
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGHUP)  # as an interactive shell does to its jobs
    return seen.decode()


def test_a_run_outlives_its_terminal_and_is_approved_and_rolled_back_from_a_screen(shop):
    shop.write("json.py", "raise SystemExit('a module of the project was imported')\n")
    shop.server.script(level(2), level(3), level(4))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONSAFEPATH", "1")  # as for the `sia` script
        said = start_in_a_terminal_and_close_it(shop, "run", "--detach", "--review", "each")
    session = status(shop)["session"]
    assert all(text in said for text in (f"Session {session}", "sia attach", "exit 0."))

    async def attend(app):
        async with app.run_test(size=(120, 36)) as pilot:
            await asked(pilot, 1)
            assert "q Detach" in footer(pilot)
            assert "".join(line.text for line in app.view.transcript).count("Try level 2.") == 1
            await pilot.press("a")
            await asked(pilot, 2)
            assert shop.read() == "level = 2\n"
            await pilot.press("u")
            await until(pilot, "#0 is current")
            await pilot.press("q")

    engine_thread = EngineThread(lambda: Attached.to(shop.root, None, screen=True), attached=True)
    try:
        asyncio.run(attend(SiaApp(engine_thread)))
    finally:
        engine_thread.stop()
    assert (engine_thread.result(), shop.read()) == (None, "level = 1\n")
    waiting(shop, 3)
    assert "sia attach" in shop.sia("rollback").err
    stopped = shop.sia("stop")
    assert (stopped.code, "Stopped (quit)" in stopped.out) == (0, True)
    assert shop.sia("rollback", "--to", 1).code == 0  # at once, so the lock was free
    ended = status(shop)
    assert (ended["state"], ended["running"], ended["stop_reason"]) == ("ended", False, "quit")
    assert "#1   kept" in (shop.root / ended["log"]).read_text()


def test_errors_reach_the_terminal_with_their_exit_codes_and_status_knows_them(shop):
    wrong = shop.sia("run", "--detach", "--json", "--direction", "sideways")
    assert (wrong.code, [line["event"] for line in wrong.lines]) == (2, ["error"])
    broken = shop.sia("run", "--detach", "--evaluate", "echo no number")
    if broken.code == 0:  # so loaded a machine that the terminal stopped waiting
        wait_for(lambda: not status(shop)["running"])
    else:
        assert (broken.code, "no number" in broken.err) == (3, True)
    failed = status(shop)
    assert (failed["state"], "no number" in failed["error"]) == ("failed", True)


def test_status_gives_the_cause_and_hint_of_any_runs_error_until_it_goes_on(shop):
    for flags, cause in [(["--evaluate", "echo no number"], "no number"), ([], "HTTP 401")]:
        shop.server.default = Failure(401)
        error = shop.sia("run", "--json", *flags).lines[-1]
        failed = status(shop)
        assert (failed["error"], failed["hint"]) == (error["message"], error["hint"])
        assert all(text in shop.sia("status").out for text in (cause, error["hint"]))
    shop.resume(level(2), iterations=1)
    assert (status(shop)["state"], status(shop)["error"]) == ("ended", None)


def test_with_no_review_named_a_resume_waits_for_nobody_and_lets_go_at_its_limit(shop):
    session = shop.run(answers=[]).summary.session  # on a screen, where review is `each`
    shop.server.script(level(5))
    done = shop.sia("resume", "--detach", "--json", "--max-iterations", 1)
    started, left = done.lines
    assert (done.code, started["review"], left["event"]) == (0, "none", "detached")
    assert left["session"] == session
    wait_for(lambda: not status(shop)["running"])
    assert (status(shop)["stop_reason"], shop.read()) == ("max_iterations", "level = 5\n")


def test_notes_approvals_and_rejections_say_what_they_did(shop):
    older = shop.run().summary.session
    replies = level(2, "Go \x1b[2J up."), level(3), level(4)
    with detached(shop, *replies, review="each") as result:
        waiting(shop, 1)
        now = shop.sia("status").out
        for text in ("is waiting for you", "Apply #1", "Go ␛[2J up.", "sia approve 1", "0 of 3"):
            assert text in now
        assert "+level = 2" in shop.sia("show", 1).out
        assert status(shop, "--session", older)["state"] == "ended"
        refusals = {
            ("approve", 2): (3, "#2 is not waiting"),
            ("reject", "#2", "no"): (3, "#2 is not waiting"),
            ("approve", "yes"): (2, "not an experiment's number"),
            ("stop", "--session", older): (3, f"{older} is not running"),
            ("approve", "--session", "zzz"): (2, "No sessions start with"),
            ("note", " "): (2, "empty"),
            ("note", "x" * 10_001): (2, "10,000 characters"),
        }
        for command, (code, text) in refusals.items():
            done = shop.sia(*command)
            assert (done.code, text in done.err) == (code, True), command
        for note in (["stale"], ["--clear", "stay", "odd"], ["be brief"]):
            assert shop.sia("note", *note).code == 0
        assert "Approved #1: Go ␛[2J up." in shop.sia("approve", 1).out
        waiting(shop, 2)
        assert "Rejected #2: Try level 3." in shop.sia("reject", "3 is too low").out
        waiting(shop, 3)
        assert status(shop)["notes"] == ["stay odd", "be brief"]
        assert all(text in shop.server.prompts[2] for text in ("be brief", "3 is too low"))

        shop.configure(sandbox={"backend": "none"})
        waiting(shop, None)
        assert "sandbox.backend" in shop.sia("status").out
        assert "Answer it in `sia attach`" in shop.sia("approve").err
        assert shop.sia("reject").code == 0
        waiting(shop, 3)
        assert shop.sia("approve").code == 0
        assert result.result().best == 4  # it ended by itself, as no screen was attached
    assert [shop.sia(name).code for name in ("approve", "attach", "stop")] == [3, 3, 0]


def test_a_run_without_a_screen_is_followed_as_lines_and_has_nothing_to_approve(shop):
    shop.configure(workspace="project")  # where an edit during a measurement needs a person
    shop.write("measure.sh", shop.read("measure.sh") + "while test -e hold; do sleep 0.02; done\n")
    shop.server.default = lambda body: shop.write("hold", "") and level(2)
    with detached(shop, iterations=1) as result:
        wait_for(lambda: shop.read() == "level = 2\n")
        assert "Nothing is waiting" in shop.sia("approve").err
        with Attached.to(shop.root, None, replay=True) as attached:
            heard = []
            shop.write("knob.txt", "level = 7\n")
            (shop.root / "hold").unlink()
            with pytest.raises(SiaError, match="changed during the measurement"):
                attached.run(heard.append)  # nobody could be asked, so it ends as a headless run
    assert isinstance(result.exception(), SiaError)
    statuses = [event.experiment.status for event in heard if hasattr(event, "experiment")]
    assert (statuses[:2], shop.read()) == (["baseline", "void"], "level = 7\n")


def test_status_tells_a_session_that_was_cut_off_from_one_it_cannot_reach(shop):
    assert (shop.sia("status").code, shop.sia("stop").code) == (2, 0)

    def die(event, session):
        if isinstance(event, Working) and event.n == 1:
            raise KeyboardInterrupt  # which leaves no summary

    with pytest.raises(KeyboardInterrupt):
        shop.run(level(2), react=die)
    assert "cut off" in shop.sia("status").out
    with Project.at(shop.root).lock("a release with no channel"):
        assert (status(shop)["state"], status(shop)["running"]) == ("unreachable", True)
        assert shop.sia("stop").code == 3
