"""The public Python API. What these tests pin can never be taken back."""

import asyncio
import errno
import json
import pickle
import re
import signal
import subprocess
import sys
import threading
import traceback
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import pytest

import sia_tui
from sia_tui import Config, Experiment, SiaError, Started, Summary, load_config, run
from sia_tui.cli.watch import print_event
from sia_tui.session.run import Session
from tests.workshop import MEASURE, level, wait_for

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "python.md").read_text()


def test_the_names_are_these_and_importing_them_waits():
    names = "Config Event Experiment Notice SiaError Started Summary load_config run"
    assert sia_tui.__all__ == names.split() and all(hasattr(sia_tui, n) for n in names.split())
    assert not hasattr(sia_tui, "Session")
    code = "import sys, sia_tui; print(*(m for m in sys.modules if m.startswith(('sia', 'pyd'))))"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"sia_tui"]


@pytest.mark.parametrize(
    ("line", "name"), [("session", "Started"), ("experiment", "Experiment"), ("summary", "Summary")]
)
def test_the_manual_lists_the_fields_of_each_event(line, name):
    fields = re.search(rf"^\| `{line}` \|(.*)", (DOCS / "commands.md").read_text(), re.M)[1]
    assert list(getattr(sia_tui, name).__annotations__) == re.findall(r"\w+", fields)


def test_the_example_runs_as_written(shop, monkeypatch, capsys):
    monkeypatch.chdir(shop.root)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], {})
    assert capsys.readouterr() == (
        "#0 baseline: 1.0\n#1 kept: 2.0\n#2 kept: 4.0\n#3 kept: 8.0\n"
        f"1.0 -> 8.0 in session {shop.history()[0]['session']}\n",
        "",
    )


def test_settings_come_from_a_file_or_from_keywords(shop):
    config = load_config(str(shop.root), target=Path("knob.txt"), limits={"timeout_seconds": "1m"})
    assert isinstance(config, Config) and pickle.loads(pickle.dumps(config)) == config
    assert (config.limits.timeout_seconds, config.limits.max_repairs) == (60, 0)
    direct = Config(root=str(shop.root), target="knob.txt", limits=config.limits)
    assert (direct.root, direct.evaluate, direct.limits) == (shop.root, None, config.limits)
    for wrong, said in [
        (lambda: Config(limits={"max_iteration": 1}), "^unknown key `limits.max_iteration`"),
        (lambda: load_config(shop.root, direction="up"), "^direction: must be"),
        (lambda: load_config(shop.root / "no.yaml"), "no file"),
        (lambda: Config(root=shop.root / "no"), "no folder"),
        (lambda: load_config(root=shop.root), "where its sia.yaml is"),
        (lambda: run(direct), "No evaluate command"),
        (lambda: run(load_config(shop.root, review="each")), "needs a person"),
    ]:
        with pytest.raises(SiaError, match=said) as raised:
            wrong()
        assert raised.value.exit_code == 2
        assert raised.value.hint in "".join(traceback.format_exception_only(raised.value))
    full = mock.patch("sia_tui.session.run.take", side_effect=OSError(errno.ENOSPC, "No space"))
    with full, pytest.raises(SiaError, match="No space"):
        run(config)
    with pytest.raises(TypeError, match="load_config"):
        run("sia.yaml")


async def test_it_runs_inside_an_event_loop_and_from_a_thread(shop):
    (shop.root / "sia.yaml").unlink()
    more = {"limits": {"max_iterations": 1}, "holdout": "sh measure.sh"}
    config = Config(root=shop.root, **shop.settings | more)
    shop.server.script(level(2), level(1))
    events, threads = [], set()
    summary = run(config, lambda e: (events.append(e), threads.add(threading.current_thread())))
    assert threads == {threading.current_thread()}
    assert isinstance(events[0], Started) and events[-1] == summary and summary.improved
    assert all(isinstance(event, sia_tui.Event) for event in events)
    assert summary.holdout == {"baseline": 1, "best": 2, "improved": True}
    assert not (await asyncio.to_thread(run, config)).improved


def test_each_json_line_equals_the_event_of_the_api(shop, monkeypatch, capsys):
    """The engine's events from one run go to both the API and the printer of `--json`."""
    engine_run = Session.run

    def run_and_print(session, emit):
        def both(event):
            emit(event)
            print_event(session, event, as_json=True)

        return engine_run(session, both)

    monkeypatch.setattr(Session, "run", run_and_print)
    shop.server.script(level(3), level(2))
    events = []
    run(
        load_config(shop.root, holdout="sh measure.sh", limits={"max_iterations": 2}), events.append
    )
    kinds = {Started: "session", Experiment: "experiment", Summary: "summary"}
    expected = [{"event": kinds[type(e)], **asdict(e)} for e in events if type(e) in kinds]
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [line["event"] for line in lines] == ["session", *["experiment"] * 3, "summary"]
    assert lines == json.loads(json.dumps(expected))
    assert lines[1:-1] == shop.history()


def test_a_listener_that_raises_stops_the_run_and_loses_nothing(shop):
    def listen(event):
        if isinstance(event, Experiment) and event.status == "kept":
            raise ZeroDivisionError

    shop.server.script(level(2), level(3))
    with pytest.raises(ZeroDivisionError):
        run(load_config(shop.root), listen)
    assert shop.read() == "level = 2\n"
    assert [line["status"] for line in shop.history()] == ["baseline", "kept"]
    assert shop.resume(iterations=2).summary.best == 3


@pytest.mark.parametrize(("workspace", "decided"), [("copy", []), ("project", ["void"])])
def test_ctrl_c_leaves_no_candidate_in_the_files(shop, workspace, decided):
    held = shop.outside() / "held"
    shop.configure(workspace=workspace)
    shop.write("measure.sh", f"grep -q 9 knob.txt && touch {held} && sleep 60\n{MEASURE}")
    shop.server.script(level(9))

    def interrupt():
        wait_for(held.exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a runner may ignore it
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        run(load_config(shop.root))
    signal.signal(signal.SIGINT, before)
    assert shop.read() == "level = 1\n"
    assert [line["status"] for line in shop.history()] == ["baseline", *decided]
