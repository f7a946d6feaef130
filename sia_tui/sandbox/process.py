"""sia's end of a supervisor process."""

import asyncio
import fcntl
import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from sia_tui.core.errors import SiaError
from sia_tui.sandbox.supervisor.job import Ending, Job

_BOOT = "import sys; sys.path.append(sys.argv[1]); from supervisor.serve import main; main()"
_PIPE_BYTES = 1 << 18  # large for speed, yet one read must not hold up the event loop


class Supervisor:
    """Runs one job at a time, so every orphan that it inherits belongs to that job."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _BOOT, Path(__file__).parent],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=env,
                start_new_session=True,  # out of reach of Ctrl+C
            )
        self._socket.setblocking(False)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def run(self, job: Job, feed: Callable[[bytes], None]) -> Ending:
        """However this ends, the job's processes are gone."""
        loop = asyncio.get_running_loop()
        source, sink = os.pipe()
        os.set_blocking(source, False)
        with suppress(OSError, AttributeError):
            fcntl.fcntl(source, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

        def read() -> None:
            with suppress(BlockingIOError):
                feed(os.read(source, _PIPE_BYTES))

        loop.add_reader(source, read)
        try:
            socket.send_fds(self._socket, [b"\0"], [sink])
            await loop.sock_sendall(self._socket, json.dumps(job).encode() + b"\n")
            answer = json.loads(await loop.sock_recv(self._socket, 1 << 13))
        except (OSError, json.JSONDecodeError) as error:
            self.close()
            raise SiaError(
                "The process that supervises measurements has ended.",
                "It may have been killed, or the machine may be out of memory.",
            ) from error
        except BaseException:
            self.close()
            raise
        else:
            if isinstance(answer, str):
                self.close()
                raise unstarted(answer)
            read()  # one read empties a pipe
            return Ending(*answer)
        finally:
            loop.remove_reader(source)
            os.close(source)
            os.close(sink)

    def close(self) -> None:
        """Blocks for a few ms, so that a second cancellation cannot cut the wait short."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(subprocess.TimeoutExpired):  # it then finishes by itself
            self._process.wait(1)
        self._socket.close()


def unstarted(why: object) -> SiaError:
    hint = "Check that the temp folder exists and has room."
    return SiaError(f"A measurement could not be started: {why}", hint)
