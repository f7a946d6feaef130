"""Writing commits with `git fast-import`, which uses no index, work tree, filter or signing."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from sia_tui.core.errors import SiaError
from sia_tui.store.files import Files
from sia_tui.store.project import git_environment

FAST_IMPORT = ("-c", f"core.hooksPath={os.devnull}", "fast-import", "--quiet")
EMAIL = "<sia@localhost>"
_DONE = "progress done\n"
_OPTIONS = (
    "--git-dir=.",  # relative, so that git follows a folder that is renamed
    *("-c", "core.fsync=none"),  # the journal holds every version's bytes
    *("-c", "core.logAllRefUpdates=false"),
    *("-c", "fastimport.unpackLimit=1000000"),  # loose objects, not a pack for each commit
)


def commit_command(ref: str, parent: str | None, message: str, committer: bytes = b"") -> bytes:
    """The start of a commit. With no parent, it follows the stream's last commit to that ref."""
    committer = committer or f"sia {EMAIL} {int(time.time())} +0000".encode()
    header = b"commit %b\nmark :1\ncommitter %b\n" % (os.fsencode(ref), committer)
    text = _data(message.replace("\0", "").encode(errors="replace"))
    return header + text + (f"from {parent}\n".encode() if parent else b"")


def file_commands(prefix: str, old: Files, new: Files) -> bytes:
    """The rest of a commit: what turns `old` into `new`. Empty if they are the same."""
    rows = [b"D %b\n" % _quoted(prefix + path) for path in old if path not in new]
    for path, file in new.items():
        if old.get(path) != file or old[path].executable != file.executable:
            mode = b"755" if file.executable else b"644"
            rows += [b"M %b inline %b\n" % (mode, _quoted(prefix + path)), _data(file.data)]
    return b"".join(rows)


class FastImport:
    """One process for many updates. It exits when its input closes, so also when sia is killed."""

    def __init__(self, git_dir: Path) -> None:
        self._git_dir = git_dir
        # Input and errors share a socket. If a kill of sia cuts a command short, git then gets
        # SIGPIPE when it prints the error, before it can write a crash report.
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                ["git", *_OPTIONS, *FAST_IMPORT, "--force"],
                cwd=git_dir,
                env=git_environment(),
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=theirs.fileno(),
                start_new_session=True,  # Ctrl+C is ours to handle
            )
        self._updates = 0

    @property
    def usable(self) -> bool:
        """False once git has exited, or has seen so many objects and refs that it slows down."""
        return self._process.poll() is None and self._updates < 500

    def update(self, ref: str, commands: bytes) -> str:
        """Run commands that set `ref`, and wait until it is written. Returns any new commit."""
        self._updates += 1
        query = "get-mark :1\n" if commands.startswith(b"commit") else ""
        # After `reset`, git no longer writes this ref again at each later `checkpoint`.
        ending = f"\ncheckpoint\nreset {ref}\n\n{query}{_DONE}"
        output = ""
        with suppress(ConnectionError):  # git has exited, and its output says why
            self._socket.sendall(commands + ending.encode())
        with suppress(ConnectionError):
            while not output.endswith(_DONE) and (received := self._socket.recv(4096)):
                output += os.fsdecode(received)
        # git goes on after some errors. Only its exit code tells whether the ref was written.
        if ("error:" in output or not output.endswith(_DONE)) and self.close():
            reason = output.partition("\n")[0] or "the process ended"
            raise SiaError(f"git could not write {ref} in {self._git_dir}: {reason}")
        return output.removesuffix(_DONE).split()[-1] if query else ""

    def close(self) -> int:
        """Returns git's exit code."""
        self._socket.close()
        if code := self._process.wait():
            (self._git_dir / f"fast_import_crash_{self._process.pid}").unlink(missing_ok=True)
        return code


def _quoted(path: str) -> bytes:
    return b'"%b"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))


def _data(data: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(data), data)
