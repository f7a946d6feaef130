"""Projects on NFS, on a read-only mount, and in a repository of somebody else's."""

import errno
import fcntl
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Written
from sia_tui.report.journal_source import JournalSource
from sia_tui.session.channel import address
from sia_tui.store.files import File, WorkingFiles
from sia_tui.store.journal import Journal, read
from sia_tui.store.project import Project
from tests.workshop import level, wait_for


@pytest.fixture
def second_host(monkeypatch, tmp_path):
    """This process is another NFS client: it sees no socket of the first's, nor a folder's lock."""

    def flock(file, how, flock=fcntl.flock):
        descriptor = file if isinstance(file, int) else file.fileno()
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            is_read_only = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
            if how & fcntl.LOCK_EX and is_read_only:
                raise OSError(errno.EBADF, "Bad file descriptor")
            flock(file, how)

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(address, "address", lambda _: tmp_path / "socket")


@contextmanager
def first_host(shop):
    """A run in another process, with a candidate in the files until the block lets it go on."""
    gate = shop.outside()
    hold = f"touch {gate}/held; until [ -e {gate}/go ]; do sleep 0.02; done"
    shop.write("measure.sh", f"{shop.read('measure.sh')}if grep -q 5 knob.txt; then {hold}; fi\n")
    shop.configure(workspace="project", judge={"repeats": 1})
    shop.server.script(level(5))
    with shop.spawn("run", "--max-iterations", 1) as process:
        wait_for((gate / "held").exists)
        yield process, (gate / "go").touch


def test_a_second_host_sees_the_run_as_live_and_repairs_nothing(shop, second_host):
    with first_host(shop) as (process, go_on):
        for command in ("run", "resume", "rollback", "check", "prune", "stop", "attach"):
            done = shop.sia(command)
            assert done.code == 3, command
            assert "another machine" in done.err and f"process {process.pid} on" in done.err
        assert "is running on another machine" in shop.sia("status").out
        (status,) = shop.sia("status", "--json").lines
        with read(project := Project.at(shop.root)) as journal:
            assert status["running"] and JournalSource(project, journal, status["session"]).running
        assert (shop.read(), len(shop.history())) == ("level = 5\n", 1)
        assert not [*project.state.glob("*-shm"), *project.state.glob("*-wal")]
        go_on()
        assert process.wait() == 0
    assert [(line["n"], line["status"]) for line in shop.history()] == [
        (0, "baseline"),
        (1, "kept"),
    ]
    assert shop.sia("rollback").code == 0


def test_the_lock_of_a_silent_host_can_be_deleted_and_it_stops_if_it_wakes(shop, second_host):
    with first_host(shop) as (process, go_on):
        os.unlink(shop.sia("rollback").err.rpartition("delete ")[2].rstrip(".\n"))  # noqa: PTH108
        assert (shop.sia("rollback").code, shop.read()) == (0, "level = 1\n")
        go_on()
        assert process.wait() == 3 and b"taken this project over" in process.stderr.read()
    assert [(line["n"], line["status"]) for line in shop.history()] == [
        (0, "baseline"),
        (1, "void"),
    ]
    assert shop.read() == "level = 1\n"


def test_a_file_system_without_locks_is_named(shop, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", flock)
    done = shop.sia("run")
    assert done.code == 3 and "needs file locks" in done.err


def journal_mode(project, mode=""):
    with closing(sqlite3.connect(project.state / "journal.db")) as db:
        return db.execute(f"PRAGMA journal_mode {mode}").fetchone()[0]


def test_an_earlier_releases_journal_leaves_wal_at_the_first_write_that_is_alone(shop):
    shop.run()
    journal_mode(project := Project.at(shop.root), "= WAL")
    with read(project) as reader:
        reader.sessions()
        assert shop.sia("rollback").code == 0
    assert (len(shop.history()), journal_mode(project)) == (1, "wal")
    assert (shop.sia("rollback").code, journal_mode(project)) == (0, "delete")


def die_while_writing(project, mode):
    """Leaves a committed WAL, or half a transaction in the file."""
    script = f"""if True:
        import os, sqlite3
        db = sqlite3.connect({str(project.state / "journal.db")!r}, isolation_level=None)
        db.executescript('''PRAGMA journal_mode = {mode}; PRAGMA cache_size = 1;
            INSERT INTO events SELECT NULL, project, session, at, 'Written', '{{}}' FROM events;
            BEGIN; DELETE FROM events; INSERT INTO blobs VALUES ('', zeroblob(500000));''')
        os._exit(0)
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_wal_that_was_lost_is_noticed_and_half_a_transaction_is_undone(shop):
    shop.run()
    die_while_writing(project := Project.at(shop.root), "PERSIST")
    assert len(shop.history()) == 1
    journal_mode(project, "= WAL")
    file, older = project.state / "journal.db", shop.root / "older.db"
    with read(project) as reader, closing(Journal(project)) as writer:
        reader.sessions()
        writer.append("s", Written())
        shutil.copy(file, older)
    older.replace(file)
    with pytest.raises(SiaError, match="damaged"):
        Journal(project)


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap makes the read-only mount")
@pytest.mark.parametrize("left", ["at rest", "in WAL", "WAL, killed", "PERSIST, killed"])
def test_a_session_is_read_on_a_read_only_mount(shop, left):
    shop.commit()
    shop.run(level(2))
    project = Project.at(shop.root)
    if left == "in WAL":
        journal_mode(project, "= WAL")
    elif left.endswith("killed"):
        die_while_writing(project, left.partition(",")[0])
    script = """if True:
        import os
        from sia_tui.cli import sia
        assert not os.access(".", os.W_OK)
        for command in ("history", "show 1", "status", "report --format markdown -o -"):
            assert not sia.main(command.split(), standalone_mode=False)
    """
    mount = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", shop.root, shop.root]
    command = [*mount, "--chdir", shop.root, sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "+level = 2" in done.stdout and "has ended" in done.stdout


def test_a_safe_directory_refusal_is_named_with_its_remedy(shop, monkeypatch):
    shop.commit()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    for command in ("run", "check", "history"):
        done = shop.sia(command)
        assert done.code == 3 and f"--add safe.directory {shop.root}" in done.err
    assert not (shop.root / ".sia").exists()
    subprocess.run(done.err.partition("run: ")[2], shell=True, check=True)
    assert shop.run(level(2)).experiments[1].commit in shop.git("log", "--all")


def test_sessions_from_before_a_safe_directory_refusal_go_on_with_a_warning(shop, monkeypatch):
    shop.run()
    shop.commit()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    run = shop.resume(level(2), iterations=1)
    assert run.statuses == ["kept"] and "safe.directory" in run.notices


def test_a_teammates_file_keeps_its_group(tmp_path, monkeypatch):
    def fchown(descriptor, user, group, fchown=os.fchown):
        if user != -1:  # as for anyone but root, if the file is another's
            raise PermissionError
        fchown(descriptor, user, group)

    team = max(os.getgroups() if os.geteuid() else [4242])
    (file := tmp_path / "a").write_bytes(b"old")
    os.chown(file, -1, team)
    monkeypatch.setattr(os, "fchown", fchown)
    WorkingFiles(tmp_path).replace({"a": File(b"old")}, {"a": File(b"new")})
    assert (file.read_bytes(), file.stat().st_gid) == (b"new", team)


def test_a_teammates_state_folder_is_named(shop, monkeypatch):
    shop.commit()
    shop.run()
    state, access = Project.at(shop.root).state, os.access
    monkeypatch.setattr(os, "access", lambda path, *rest: path != state and access(path, *rest))
    assert "another user's sessions" in shop.sia("run").err


def test_a_program_that_holds_the_journal_is_named_and_nothing_is_lost(shop, monkeypatch):
    shop.run(level(2))
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k | {"timeout": 0}))
    with closing(connect(Project.at(shop.root).state / "journal.db")) as viewer:
        viewer.executescript("BEGIN; SELECT count(*) FROM events;")
        done = shop.sia("rollback")
    assert (done.code, shop.read()) == (3, "level = 2\n") and "Another program" in done.err
    assert (shop.sia("rollback").code, shop.read()) == (0, "level = 1\n")
