import os
import select
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.sandbox import backends, bubblewrap, runner, sandbox_hint
from sia_tui.sandbox.policy import MAX_READ_ONLY

everywhere = pytest.mark.parametrize(
    "backend", ["bubblewrap", "landlock", "landlock-4", "landlock-1"]
)
KEY = "made-up-value-0123456789"


def python(code):
    return f'"$SIA_PYTHON" -S -c {shlex.quote(f"import os, socket; {code}")}'


def plant(path, text="planted"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@everywhere
@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM], ids=["tcp", "udp"])
async def test_our_listener_is_reached_only_with_the_network_on(backend, start, network, kind):
    measure = await start(backend, network=network)
    with socket.socket(type=kind) as listener:
        listener.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            listener.listen()
        address = listener.getsockname()
        await measure(python(f"s = socket.socket(2, {kind:d}); s.connect({address}); s.send(b'x')"))
        assert bool(select.select([listener], [], [], 0)[0]) == network


@everywhere
async def test_loopback_works_inside_unless_said_otherwise(backend, start):
    measure = await start(backend)
    result = await measure(
        python(
            "s = socket.create_server(('127.0.0.1', 0)); socket.socket().connect(s.getsockname())"
        )
    )
    lost = "not even loopback" in measure.enforcement.description
    assert bool(result.exit_code) == lost
    assert ("--allow-network" in sandbox_hint(result.log)) == lost


@everywhere
async def test_a_commands_own_unix_socket_works_or_the_setting_is_named(backend, start):
    own = python(
        "socket.socketpair(); os.chdir(os.environ['TMPDIR']); s = socket.socket(1);"
        " s.bind('own'); s.listen(); print('bound'); socket.socket(1).connect('own')"
    )
    measure = await start(backend)
    result = await measure(own)
    refused = "No Unix socket" in measure.enforcement.description
    assert result.log.startswith("bound")
    assert bool(result.exit_code) == refused == ("unix_sockets" in sandbox_hint(result.log))
    if refused:
        measure = await start(backend, unix_sockets=True)
        assert (await measure(own)).exit_code == 0
        assert "leaves Unix sockets reachable" in measure.enforcement.description


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
async def test_a_socket_of_the_host_can_be_allowed(backend, start):
    path = Path.home() / "s"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        measure = await start(backend, writable=[str(path)])
        result = await measure(python(f"socket.socket(1).connect('{path}')"))
    assert result.exit_code == 0 or "No Unix socket" in measure.enforcement.description


async def test_a_socket_that_goes_before_it_is_masked_fails_no_measurement(start, monkeypatch):
    measure = await start("bubblewrap")
    listed = [set(), {Path("/usr/gone.sock")}]
    monkeypatch.setattr(bubblewrap, "_host_sockets", listed.pop)
    assert (await measure("echo x=1", "x")).reading.value == 1


async def test_bubblewrap_follows_an_interpreter_through_links_in_tmp(start, tmp_path, monkeypatch):
    for name in ("first", "second", "third"):
        (tmp_path / name).mkdir()
    (tmp_path / "third/python").symlink_to(Path(sys.executable).resolve())
    (tmp_path / "second/folder").symlink_to("../third")
    (tmp_path / "first/python").symlink_to(tmp_path / "second/folder/python")
    await start("bubblewrap")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "first/python"))
    assert (await start("auto")).enforcement.backend == "bubblewrap"


@everywhere
async def test_nothing_outside_can_be_changed(backend, start):
    notes = plant(Path.home() / "notes")
    measure = await start(backend)
    assert (await measure("cat ~/notes")).log == "planted"
    for attempt in (
        "echo x > ~/notes",
        "echo x > ~/new",
        "mv ~/notes ~/new",
        "ln -s ~/notes link && echo x >> link",
        python(f"os.truncate('{notes}', 0)"),
        python(f"os.open('{notes}', os.O_RDONLY | os.O_TRUNC)"),
    ):
        assert (await measure(attempt)).exit_code, attempt
    assert notes.read_text() == "planted"
    assert not (Path.home() / "new").exists()


@everywhere
async def test_the_project_temp_caches_and_named_paths_are_writable(backend, start, tmp_path):
    measure = await start(backend, writable=["~/results", "../beside"])
    result = await measure(
        'set -e; for place in . "$TMPDIR" ~/.cache ~/results ../beside; do'
        ' mkdir "$place/new"; echo x > "$place/new/file"; cat "$place/new/file" > /dev/null; done;'
        " echo done > /dev/stdout"
    )
    assert result.log == "done\n"
    assert (tmp_path / "beside/new/file").exists()
    assert (Path.home() / "results/new/file").exists()
    assert (await measure('test -e "$TMPDIR/new"')).exit_code == 1


@everywhere
async def test_credentials_and_hidden_paths_cannot_be_read(backend, start, project):
    names = [".ssh/id_ed25519", ".netrc", ".cache/huggingface/token", "private/notes"]
    secret = [plant(Path.home() / name) for name in names] + [plant(project / "data/answers")]
    (Path.home() / "shortcut").symlink_to(".ssh")
    plant(project / "data/questions", "visible")
    measure = await start(backend, hidden=["~/private", "data/answers"])
    secret += [plant(Path.home() / ".aws/credentials"), Path.home() / "shortcut/id_ed25519"]
    files = shlex.join(map(str, secret))
    result = await measure(
        f"cat data/questions {files}; ln data/answers copy; mv data/answers moved; cat copy moved",
        read_only=[project / "data/answers"],
    )
    assert "visible" in result.log
    assert "planted" not in result.log


@everywhere
async def test_a_key_is_in_no_environment_that_can_be_read(backend, start, monkeypatch):
    monkeypatch.setenv("DEMO_API_KEY", KEY)
    measure = await start(backend)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as holder:  # started with it, as sia is
        search = f"(env; cat /proc/{holder.pid}/environ /proc/$PPID/environ) | grep -c {KEY}"
        assert (await measure(search)).log.endswith("0\n")
        assert (await (await start("none"))(search)).log == "1\n"


@everywhere
async def test_git_reads_a_linked_worktree_above_the_project(backend, start, tmp_path):
    plant(tmp_path / "main/sub/file")
    setup = (
        "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first"
        " && git worktree add -q ../linked"
    )
    subprocess.run(setup, shell=True, cwd=tmp_path / "main", check=True)
    measure = await start(backend, root=tmp_path / "linked/sub")
    assert (await measure("git log --format=%s && git status --short")).log == "first\n"


@everywhere
async def test_tools_and_named_scripts_in_the_temp_folder_run(
    backend, start, tmp_path, monkeypatch
):
    plant(tmp_path / "tools/bin/tool", "#!/bin/sh\necho tool").chmod(0o755)
    (tmp_path / "link").symlink_to("tools")
    monkeypatch.setenv("PATH", f"{tmp_path}/link/bin:{os.environ['PATH']}")
    script = plant(
        tmp_path / "else where/run.py", "import multiprocessing as m; m.Lock(); print(1)"
    )
    result = await (await start(backend))(f'tool; "$SIA_PYTHON" "{script}"')
    assert result.log == "tool\n1\n"


async def test_bubblewrap_keeps_protected_paths_read_only(start, project):
    many = [plant(project / f"src/{i}.py") for i in range(3 * MAX_READ_ONLY)]
    script, config = plant(project / "eval.py"), plant(project / ".git/config")
    result = await (await start("bubblewrap"))(
        "echo x > eval.py; mv eval.py old; echo x > .git/config; echo x > src/new",
        read_only=[project / "absent", script, project / ".git", *many],
    )
    assert result.exit_code == 0
    assert script.read_text() == config.read_text() == "planted"
    assert not (project / "absent").exists()


@pytest.mark.parametrize("bwrap", [None, "echo bwrap is refused; exit 1"])
async def test_auto_falls_back_to_landlock_and_says_why(start, tmp_path, monkeypatch, bwrap):
    await start("landlock")
    if bwrap:
        plant(tmp_path / "bwrap", f"#!/bin/sh\n{bwrap}").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    enforcement = (await start("auto")).enforcement
    assert enforcement.backend == "landlock"
    why = "refused" if bwrap else "not on PATH"
    assert enforcement.description.endswith(f"Not bubblewrap: bwrap is {why}.")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
async def test_the_probe_refuses_a_sandbox_that_does_not_hold(start, monkeypatch):
    monkeypatch.setattr(runner, "candidates", lambda _: ([backends.Unconfined()], []))
    with pytest.raises(SiaError, match=r"network.*writes.*credential.*environment") as refusal:
        await start("auto")
    assert "--sandbox none" in refusal.value.hint


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
async def test_the_temp_folder_may_be_in_shared_memory(backend, start, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/dev/shm")
    assert (await (await start(backend))('touch "$TMPDIR/new"')).exit_code == 0


async def test_bubblewrap_makes_no_file_in_run_which_may_be_the_hosts(start):
    result = await (await start("bubblewrap"))("test -c /dev/null && ls -A /run")
    assert (result.exit_code, "sia" in result.log) == (0, False)


async def test_a_bubblewrap_that_cannot_start_says_why(start, tmp_path, monkeypatch):
    await start("bubblewrap")
    script = f'#!/bin/sh\nexec {shutil.which("bwrap")} "$@"'
    (program := plant(tmp_path / "bin/bwrap", script)).chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    measure = await start("bubblewrap")
    program.chmod(0o644)
    result = await measure("true")
    assert (result.exit_code, "sia could not start the command" in result.log) == (126, True)


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
async def test_pseudo_terminals_can_be_allowed(backend, start):
    measure = await start(backend, writable=["/dev/ptmx", "/dev/pts"])
    result = await measure(python("os.openpty()"))
    assert (result.exit_code, result.log) == (0, "")


@everywhere
@pytest.mark.parametrize("place", ["temp", "cache", "site-packages"])
async def test_the_deepest_rule_for_a_path_wins(backend, start, project, monkeypatch, place):
    top = Path.home() / ".cache" if place == "cache" else project.parent
    task, runs = top / "lib/task", project / "runs"
    if place == "site-packages":
        monkeypatch.setattr(sys, "prefix", str(top / "lib"))
    root = plant(runs / "run_1/gen_2/agent", "own ").parent
    shown = [plant(runs / "run_1/venv/tool", "venv "), plant(task / "public/items", "items ")]
    secret = [
        *(plant(task / "private/answers"), plant(task / "public/deeper/answers")),
        *(plant(runs / "run_1/gen_1/results"), plant(project / ".git/sia/journal")),
    ]
    (root / ".git").symlink_to("../gen_1")  # it is protected, which must not make it readable
    view = {
        "hidden": (runs, task / "private", task / "public/deeper", project / ".git/sia"),
        "readable": tuple(path.parent for path in shown),
    }
    measure = await start(backend, root=root)
    files = shlex.join(map(str, [*shown, *secret]))
    result = await measure(f"echo made > new; cat agent {files} .git/* new 2> /dev/null", **view)
    assert result.log == "own venv items made\n"
    others = f"{files} ../new ../venv/new {task}/public/new"
    result = await measure(f'for f in {others}; do echo x > "$f" && echo WROTE; done', **view)
    assert "WROTE" not in result.log
    assert (await measure(f"cat {secret[2]}", readable=(runs,))).log == "planted"


async def test_a_command_can_be_given_variables_of_its_own(start):
    measure = await start()
    assert (await measure("echo $GREETING", env={"GREETING": "hello"})).log == "hello\n"
    assert (await measure("echo $GREETING")).log == "\n"


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
async def test_kernel_settings_cannot_be_opened_for_writing(start, backend):
    measure = await start(backend)
    result = await measure("cat /proc/sys/kernel/ostype; true >> /proc/sys/kernel/domainname")
    assert "Linux" in result.log
    assert result.exit_code != 0
