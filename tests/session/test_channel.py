"""The channel of a real session, with clients that behave and clients that do not."""

import asyncio
import shlex
import socket
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from sia_tui.config.schema import Config
from sia_tui.core.commands import Answer, Choice, Question, Revise, Stop
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Asked, Decided, Durable, Phase, Postponed, Said, Voice, Working
from sia_tui.sandbox.supervisor import landlock
from sia_tui.session.attached import Attached
from sia_tui.session.channel import address, wire
from sia_tui.session.channel.client import ChannelClient, running
from sia_tui.session.channel.live_events import LiveEventBuffer
from sia_tui.session.channel.remote import RemoteControl
from sia_tui.session.channel.server import ChannelServer
from sia_tui.session.channel.wire import Join
from tests.background import detached, waiting
from tests.workshop import level, wait_for


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    """A folder of channels that is this test's alone, where the real one would be."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        monkeypatch.setattr(address, "folder", lambda: Path(name))
        yield Path(name)


def dial(root):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(address.address(root)))
    return connection


def words(events, n):
    return "".join(event.text for event in events if isinstance(event, Said) and event.n == n)


def test_whenever_a_client_comes_it_misses_nothing_and_hears_nothing_twice(shop, monkeypatch):
    monkeypatch.setattr("sia_tui.session.channel.server.MAX_CLIENTS", 200)
    shop.configure(judge={"repeats": 1})
    with ExitStack() as stack:
        joined = []

        def attach(event, session):
            joined.append(stack.enter_context(Attached.to(shop.root, None)))

        run = shop.run(level(2), react=attach)
        assert len(joined) == len(run.events) > 15
        for client in joined:
            heard = list(client.live_events)
            client.run(heard.append)
            durable = [event for event in (*client.past, *heard) if isinstance(event, Durable)]
            assert durable == [event for event in run.events if isinstance(event, Durable)]
            over = {e.experiment.n for e in client.past if isinstance(e, Decided)}
            for n in {0, 1} - over:
                assert words(heard, n) == words(run.events, n) != ""
    assert running(shop.root) is None


def test_garbage_silence_and_a_missing_proof_decide_nothing_and_harm_nothing(shop, folder):
    with detached(shop, level(2), review="each") as result, ExitStack() as stack:
        yes = wire.encode(Answer(waiting(shop, 1), Choice.APPROVE))
        stack.enter_context(dial(shop.root))  # never says a word
        junk = [b"\xff\0\n", b"[" * 5000 + b"\n", b"[]\n", b'{"kind": "Stop", "data": 1}\n', b""]
        for first in [*junk, wire.encode(Join(False))]:
            with dial(shop.root) as connection, suppress(ConnectionError):
                connection.sendall(first + yes)
                assert b"SessionInfo" not in connection.makefile("rb").read()
        for line in [*junk[:-1], b"[" * 200_000 + b"\n", wire.encode(Said(1, Voice.REPLY, "x"))]:
            with (
                ChannelClient.connect(shop.root) as client,
                pytest.raises(SiaError, match="is lost"),
            ):
                client.join(screen=False)
                client._connection.sendall(line + yes)
                list(client.events())
        with ChannelClient.connect(shop.root) as client:
            client.join(screen=False)
            stale = Question(1, 99, client.info.question.text, client.info.question.choices)
            assert not client.request(Answer(stale, Choice.APPROVE))
            assert shop.read() == "level = 1\n"
            assert client.request(Answer(client.info.question, Choice.APPROVE))
            assert not client.request(Answer(client.info.question, Choice.REJECT))
    assert result.result().stop_reason in ("max_iterations", "quit")
    assert list(folder.iterdir()) == []


def test_a_client_that_does_not_read_is_dropped_and_others_hear_all(tmp_path, monkeypatch):
    monkeypatch.setattr("sia_tui.session.channel.server.MAX_BEHIND", 1 << 20)
    (loop := asyncio.new_event_loop()).close()  # so nothing reaches an engine
    remote = RemoteControl("abc", Config(root=tmp_path), None, None, loop)
    piece = Said(1, Voice.OUTPUT, "x" * 100_000)
    with ChannelServer.open() as server, ExitStack() as stack:
        server.listen(remote, 0)
        stack.callback(server.close)
        stalled, reading = (stack.enter_context(ChannelClient.connect(tmp_path)) for _ in range(2))
        stalled.join(screen=True)
        reading.join(screen=False)
        events = reading.events()
        for _ in range(60):
            server.broadcast(piece)
            assert next(events) == piece
        wait_for(lambda: remote.screens == 0)
        with pytest.raises(SiaError, match="too far behind"):
            list(stalled.events())
        late = stack.enter_context(ChannelClient.connect(tmp_path))
        late.join(screen=False)
        assert 0 < len(late.live_events) < 20


def test_another_version_and_another_user_are_refused_by_name(shop, monkeypatch):
    with detached(shop, level(2), review="each"):
        with ChannelClient.connect(shop.root) as client, monkeypatch.context() as patch:
            patch.setattr(wire, "PROTOCOL", 99)
            with pytest.raises(SiaError, match="another version") as refused:
                client.join(screen=False)
            assert f"kill {client.pid}" in refused.value.hint
        monkeypatch.setattr(address, "peer", lambda _: (1, 54321))
        assert "Only the user who started" in shop.sia("stop").err


def test_with_a_folder_that_others_can_enter_a_run_goes_on_but_does_not_detach(shop, folder):
    folder.chmod(0o755)
    run = shop.run(level(2))
    assert (run.summary.best, "cannot reach this session" in run.notices) == (2, True)
    with detached(shop) as result, pytest.raises(SiaError, match="only you can enter"):
        result.result()


# Does all that a real client does, and prints how far it came.
CALLER = """
import json, os, socket, sys
path, step = os.environ["CHANNEL"], "connect"
try:
    s = socket.socket(socket.AF_UNIX); s.connect(path); lines = s.makefile("rb")
    step, first = "greeting", json.loads(lines.readline())["data"]
    name = first["challenge"]
    step = "proof"; open(os.path.join(os.path.dirname(path), name), "w")
    step = "in"
except (OSError, KeyError):
    pass
print("stopped at", step); print("score: 1")
"""


@pytest.mark.parametrize(
    ("backend", "adopted", "steps"),
    [
        ("bubblewrap", False, ["connect"]),
        ("landlock", False, ["connect", "proof"]),  # by the kernel's age
        ("old landlock", False, ["connect", "proof"]),  # the second, where namespaces are allowed
        ("none", True, ["greeting"]),
        ("none", False, ["in"]),  # so the caller would get in, if nothing stopped it
    ],
)
def test_code_under_measurement_cannot_join(shop, monkeypatch, backend, adopted, steps):
    if not adopted:  # as for the code of another session
        monkeypatch.setattr(address, "started_by_us", lambda pid: False)
    if backend.startswith("old"):
        monkeypatch.setattr(landlock, "abi", lambda real=landlock.abi: min(real(), 4))
    monkeypatch.setenv("CHANNEL", str(address.address(shop.root)))
    evaluate = f'grep -q level knob.txt && "$SIA_PYTHON" -S -c {shlex.quote(CALLER)}'
    llm = {"provider": "tuner", "model": None, "base_url": None}
    shop.configure(
        evaluate=evaluate, sandbox={"backend": backend.split()[-1]}, judge={"repeats": 1}, llm=llm
    )
    try:
        run = shop.run()
    except SiaError as error:
        if "No sandbox works" not in error.message:
            raise
        pytest.skip(error.message)
    assert words(run.events, 0).split()[2] in steps


def test_text_that_is_not_unicode_crosses_as_it_is(tmp_path):
    question = Question(1, 0, "Apply?\n", (Choice.APPROVE,))
    for message in (Revise(question, {"a.txt": "caf\udce9\r\n"}), Stop(remote=True)):
        (file := tmp_path / "line").write_bytes(wire.encode(message))
        with file.open("rb") as lines:
            assert wire.read(lines) == message


def test_a_newcomer_hears_of_no_work_that_is_over():
    live_events, question = LiveEventBuffer(0), Question(1, 0, "Apply?", (Choice.APPROVE,))
    for event in (Asked(question), Working(Phase.PROPOSING, "Asking", 2), Postponed(2)):
        live_events.apply(event)
    assert (live_events.question, live_events.working) == (question, ())
