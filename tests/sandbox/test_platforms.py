"""Machines that the tests cannot run on, each imitated by stand-in programs and files."""

import os
import select
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from threading import Thread

import pytest

from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.core.errors import SiaError
from sia_tui.sandbox import backends, sandbox_hint, seatbelt
from sia_tui.sandbox.supervisor import landlock
from tests.workshop import whole

REPOSITORY = Path(__file__).parents[2]
APPARMOR = ["loopback: Failed RTM_NEWADDR: Operation not permitted"]
APPARMOR += ["setting up uid map: Permission denied"]


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def python(code):
    return f'"$SIA_PYTHON" -S -c {shlex.quote(code)}'


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return lambda name, text: program(tmp_path / "bin" / name, text)


@pytest.fixture
def home(monkeypatch):
    """Outside /tmp, which bubblewrap replaces."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        monkeypatch.setenv("HOME", folder)
        yield Path(folder)


@pytest.fixture
def endpoint(home, dead_port):
    """A gateway that answers one line in capitals."""

    class Shout(StreamRequestHandler):
        def handle(self):
            self.wfile.write(self.rfile.readline().upper())

    (home / "gateway").mkdir()
    with ThreadingUnixStreamServer(str(path := home / "gateway/socket"), Shout) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield GatewayEndpoint(dead_port, path, {"PORT": str(dead_port)})
        server.shutdown()


ASK = python("""
import os, socket
link = socket.create_connection(("127.0.0.1", os.environ["PORT"]), 30)
link.sendall(b"hello\\n")
print(link.makefile().read(), end="")""")


@pytest.mark.parametrize("refusal", APPARMOR)
async def test_apparmor_is_named_with_the_commands_that_allow_bubblewrap(
    start, on_path, monkeypatch, refusal
):
    await start("landlock")
    on_path("bwrap", f"echo bwrap: {refusal}; exit 1")
    enforcement = (await start("auto")).enforcement
    assert enforcement.backend == "landlock"
    monkeypatch.setattr(landlock, "abi", lambda: 0)
    monkeypatch.setattr(pytest, "skip", lambda message: None)  # as `start` does for this refusal
    with pytest.raises(SiaError) as refused:
        await start("auto")
    for said in (enforcement.description, refused.value.hint):
        assert "AppArmor" in said and "apparmor_parser -r" in said
        assert "Install bubblewrap" not in said


ATTEMPTS = """
import errno, os, socket, sys
port, gateway = int(sys.argv[1]), ("127.0.0.1", int(os.environ["PORT"]))
def attempt(name, action):
    try:
        action()
        print(name, "worked")
    except OSError as error:
        print(name, errno.errorcode[error.errno])
attempt("tcp", lambda: socket.socket().connect(("127.0.0.1", port)))
attempt("udp", lambda: socket.socket(type=socket.SOCK_DGRAM))
attempt("ipv6", lambda: socket.socket(socket.AF_INET6))
attempt("server", lambda: socket.create_server(("127.0.0.1", 0)))
attempt("unix", lambda: socket.socket(socket.AF_UNIX).connect(sys.argv[2]))
print(socket.create_connection(gateway).getsockopt(socket.SOL_SOCKET, socket.SO_DOMAIN))
"""


@pytest.mark.parametrize("unix_sockets", [False, True])
async def test_without_a_namespace_the_gateway_opens_no_network(start, endpoint, unix_sockets):
    measure = await start("landlock-4", unix_sockets=unix_sockets)
    assert (await measure(ASK, endpoint=endpoint)).log == "HELLO\n"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = f"{python(ATTEMPTS)} {listener.getsockname()[1]} {endpoint.socket}"
        result = await measure(command, endpoint=endpoint)
        assert not select.select([listener], [], [], 0)[0]
    assert result.log.splitlines() == [
        *(f"{name} ENETUNREACH" for name in ("tcp", "udp", "ipv6", "server")),
        "unix worked" if unix_sockets else "unix ENOPROTOOPT",
        str(int(socket.AF_UNIX)),
    ]
    assert "unreachable" in (await measure(ASK, env=endpoint.env)).log


async def test_a_command_that_asks_for_sockets_without_end_still_times_out(start, endpoint):
    busy = python("import socket\nwhile True: socket.socket(socket.AF_UNIX).connect_ex('none')")
    measure = await start("landlock-4")
    assert (await measure(busy, endpoint=endpoint, timeout=0.3)).exit_code is None
    assert (await measure(ASK, endpoint=endpoint)).log == "HELLO\n"


OLD_BWRAP = """
[ "$1" = --version ] && exec echo bubblewrap 0.4.1
for word; do
    case "$*" in *"--tmpfs ${word%/*} "*) continue; esac
    [ -S "$word" ] && echo "bwrap: Can't create file at $word: No such device" && exit 1
done
"""


async def test_an_old_bubblewrap_masks_sockets_in_the_home(start, on_path, home, endpoint):
    """Before 0.5, it fails on a mount whose place is a socket."""
    await start("bubblewrap")
    on_path("bwrap", f'{OLD_BWRAP}exec {shutil.which("bwrap")} "$@"')
    for folder in (".ssh", ".cache"):
        (home / folder).mkdir(exist_ok=True)
    (home / ".ssh/key").write_text("planted")
    (home / "notes").write_text("visible\n")
    (home / "link").symlink_to("notes")
    with socket.socket(1) as first, socket.socket(1) as second, socket.socket(1) as allowed:
        for listener, name in ((first, "agent"), (second, ".cache/agent"), (allowed, ".cache/ok")):
            listener.bind(str(home / name))
            listener.listen()
        measure = await start("auto", writable=["~/.cache/ok"])
        assert measure.enforcement.backend == "bubblewrap"
        reach = python("import socket, sys; print(socket.socket(1).connect_ex(sys.argv[1]) == 0)")
        result = await measure(
            f"for name in agent .cache/agent .cache/ok; do {reach} ~/$name; done; {ASK};"
            " exec 2> /dev/null; cat ~/link ~/.ssh/key; touch ~/new || touch ~/notes || echo shut",
            endpoint=endpoint,
        )
    assert result.log.split() == ["False", "False", "True", "HELLO", "visible", "shut"]


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
async def test_a_tool_that_cannot_make_its_folder_in_the_home_gets_a_hint(start, home, backend):
    result = await (await start(backend))("mkdir ~/.tool")
    assert f"{home}/.tool, add it or its folder to sandbox.writable" in sandbox_hint(result.log)
    assert (await (await start(backend, writable=["~/.tool"]))("mkdir ~/.tool/x")).exit_code == 0


@pytest.mark.parametrize(
    "log",
    [
        "Error: ENOENT: no such file or directory, mkdir '~/.tool/x'",
        "[ERROR] Could not create local repository at ~/.tool/x -> [Help 1]",
        "error: failed to create directory `~/.tool/x`\n\nCaused by:\n  Read-only file system",
    ],
)
def test_a_tool_that_words_that_in_its_own_way_gets_the_hint_too(home, log):
    assert f"{home}/.tool/x, add it" in sandbox_hint(log.replace("~", str(home)))
    assert "add it" not in sandbox_hint(log.replace("~/.tool", f"{home}/project"))


@pytest.mark.parametrize(
    "command",
    [
        "{env}/bin/python",
        "PATH={env}/bin:$PATH python",
        ". {env}/bin/activate && python",
        "../env/bin/python",
    ],
)
async def test_an_environment_in_the_temp_folder_is_used_whole(start, tmp_path, command):
    venv.create(env := tmp_path / "env", symlinks=True)
    (next(env.glob("lib/*/site-packages")) / "only_here.py").write_text("print('imported')")
    result = await (await start("bubblewrap"))(f"{command.format(env=env)} -m only_here")
    assert result.log == "imported\n"


async def test_a_long_temp_folder_leaves_room_for_a_sockets_name(start, tmp_path, monkeypatch):
    (long := tmp_path / "folders/3r/s8llvsqd6m75vkd2fkln90k80000gn/T").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    listen = "from multiprocessing.connection import Listener; print(len(Listener().address))"
    assert int((await (await start())(python(listen))).log) < 104


async def test_macos_mktemp_is_led_to_the_private_temp_folder(start, on_path, monkeypatch):
    """The stand-in fails unless it is given a template, where macOS's would ignore TMPDIR."""
    real = shutil.which("mktemp")
    on_path("mktemp", f'case "$*" in */*XXX) exec {real} "$@"; esac; exit 1')
    monkeypatch.setattr(seatbelt, "PROGRAM", str(on_path("sandbox-exec", 'shift 2; exec "$@"')))
    monkeypatch.setattr(backends.Unconfined, "launch", backends.Seatbelt.launch)
    result = await (await start())(
        'set -e; cd "$TMPDIR"; test -f "$(mktemp)"; test -d "$(mktemp -dt named)";'
        " mktemp ./own.XXX > /dev/null; ls | cut -d. -f1"
    )
    assert result.log.split() == ["named", "own", "tmp"]


@pytest.mark.parametrize("workspace", ["copy", "project"])
def test_bytecode_in_apples_cache_gives_no_candidate_an_earlier_score(shop, workspace):
    """The file's time is fixed, as it seems to be when versions follow within a second."""
    shop.write("knob.py", "print('score: 1')\n")
    cache = "-X pycache_prefix=$HOME/Library/Caches/com.apple.python"
    run = f'env -u PYTHONDONTWRITEBYTECODE "$SIA_PYTHON" -S {cache} -c "import knob"'
    shop.configure(
        target="knob.py",
        evaluate=f"touch -t 202001010000 knob.py; {run}",
        workspace=workspace,
        sandbox={"backend": "none"},
    )
    done = shop.run(*(whole("knob.py", f"print('score: {n}')\n") for n in (2, 3)))
    assert [experiment.metric for experiment in done.experiments] == [1, 2, 3]


@pytest.mark.parametrize("use", ["import sia_tui.__main__", "import sia_tui; sia_tui.run"])
def test_windows_is_told_to_use_wsl2(use):
    windows = (
        "import asyncio, click, signal, sys; sys.platform = 'win32'; del signal.SIGHUP\n"
        "sys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'termios', 'resource']))\n"
    )
    command = [sys.executable, "-c", windows + use, "run"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode and "use WSL2" in done.stderr and "bug" not in done.stderr


NEW_PYTHON = """
[ "$1" = -c ] && exit
[ "$3" = --clear ] && rm -rf .venv
mkdir -p .venv/bin && cp "$0" .venv/bin/python && touch .venv/pyvenv.cfg
printf '#!/bin/sh\\necho installing' > .venv/bin/pip; printf '#!/bin/sh\\necho "$@"' > .venv/bin/sia
chmod +x .venv/bin/*
"""


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_demo_gets_past_an_old_python_and_its_environment(tmp_path):
    tools, clone = tmp_path / "bin", tmp_path / "clone"
    shutil.copytree(REPOSITORY / "scripts", clone / "scripts")
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(REPOSITORY / name, clone)
    for old in (tools / "python3", clone / ".venv/bin/python", clone / ".venv/bin/pip"):
        program(old, "exit 1")
    for name in ("make", "rm", "mkdir", "cp", "touch", "chmod"):
        (tools / name).symlink_to(shutil.which(name))

    def demo():
        run = {"cwd": clone, "env": {"PATH": str(tools)}, "capture_output": True, "text": True}
        return subprocess.run([tools / "make", "-s", "demo"], **run)

    refused = demo()
    assert refused.returncode and "brew install python" in refused.stderr
    program(tools / "python3.12", NEW_PYTHON)
    assert demo().stdout.split() == ["installing", "demo"]
    assert demo().stdout.split() == ["demo"]
