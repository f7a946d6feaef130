"""File access and commands for the tools agent, in its scratch copy.

Every text that is shown has its secrets masked, so not even a search can tell what they are.
"""

from collections.abc import Iterator
from pathlib import Path

from sia_tui.core import jupyter
from sia_tui.core.change import Change, changes, diff
from sia_tui.core.display import duration, one_line
from sia_tui.core.events import Phase, Working
from sia_tui.core.experiment import Level
from sia_tui.core.text import shown, stored
from sia_tui.guard import Guard
from sia_tui.propose.errors import Refused
from sia_tui.propose.method import ProposalJob
from sia_tui.propose.reply.edits import new_marker, require_inside_blocks
from sia_tui.propose.reply.whole import incomplete
from sia_tui.propose.scratch.folders import Scratch
from sia_tui.propose.tools.paths import AgentPaths
from sia_tui.store.project import Project
from sia_tui.store.targets import size_limit

MOST_BYTES = 4 << 20  # of a file, as for a target


class AgentFiles:
    """Its methods raise Refused, Unusable or OSError."""

    def __init__(self, job: ProposalJob, scratch: Scratch, room: int) -> None:
        self._job = job
        self._scratch, self._paths = scratch, AgentPaths(scratch)
        self.room = room  # characters for one result
        self.written: set[str] = set()
        self._doubted: list[str] = []  # texts that were refused as fragments

    async def edits(self) -> dict[str, str]:
        """The changed targets, including any that a command such as a formatter edited."""
        return await self._scratch.edits(self.written)

    async def diff(self) -> str:
        given = self._scratch.given
        return self._job.secrets.mask(diff(changes(given, given | await self.edits())))

    def below(self, path: str) -> Iterator[str]:
        """The files at or under a path, without git-ignored ones unless all are. Blocking."""
        if not self._paths.to_read(path).exists():
            raise Refused(f"there is no {path}")
        names = self._paths.files(path)
        others = [name for name in names if not (self._is_target(name) or name.startswith("/"))]
        ignored = Project.at(self._scratch.visible.root).ignored(others) if others else ()
        yield from [name for name in names if name not in ignored] or names

    def text(self, path: str) -> str:
        # Targets are only masked, since what `hide` removes could not be restored in an edit.
        is_target = self._is_target(self._name(self._paths.to_read(path)))
        return (self._job.secrets.mask if is_target else self._job.prompt.hide)(self.unmasked(path))

    def unmasked(self, path: str) -> str:
        """The raw text, never to be shown. A search uses it first, since masking is slow."""
        file = self._paths.to_read(path)
        if not file.is_file():  # reading a pipe would never end
            raise Refused(f"{path} is a folder" if file.is_dir() else f"there is no {path}")
        with file.open("rb") as opened:
            data = opened.read((limit := size_limit(path)) + 1)
        if is_cut := len(data) > limit:  # at a line's end, so that no secret is cut in two
            data = data[: data.rfind(b"\n") + 1]
        if "\0" in (text := shown(path, data)):
            raise Refused(f"{path} is not a text file")
        return f"{text}[only the first {limit >> 20} MB are read]\n" if is_cut else text

    def editable(self, path: str) -> str:
        """The text of a target, which is empty if it is a new one."""
        return self.text(path) if self._paths.to_write(path).exists() else ""

    def put_whole(self, path: str, text: str) -> None:
        """Anything may replace files that are only examples to start from."""
        old = self.editable(path)
        if not self._job.prompt.examples and (flaw := incomplete(path, old, text, self._doubted)):
            self._doubted.append(text)
            raise Refused(f"{flaw}; write all of it, or use edit. If that is all, write it again")
        self.put(path, text)

    def put(self, path: str, text: str) -> None:
        if "\0" in text or len(data := text.encode()) > MOST_BYTES:
            raise Refused(f"a target must be text, of {MOST_BYTES >> 20} MB at most")
        file = self._paths.to_write(path)
        is_temp = file.is_relative_to(self._scratch.temp)
        if not is_temp and (marker := new_marker(path, self.editable(path), text)):
            raise Refused(f"{path} would hold the marker {marker}; send plain text, not a patch")
        require_inside_blocks(self._job.prompt.files, {self._name(file): text})
        if jupyter.is_named(path):
            try:
                data = stored(path, text, file.read_bytes() if file.exists() else b"")
            except jupyter.InvalidNotebook as error:
                raise Refused(f"{path} {error}") from None
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        if not is_temp:
            self.written.add(self._name(file))

    async def run(self, command: str, seconds: float) -> tuple[str, str]:
        """How it ended, and its output."""
        job = self._job
        self._judge(command)
        shown = one_line(job.secrets.mask(command), 60)
        job.brief.emit(Working(Phase.PROPOSING, f"The agent runs {shown}", job.brief.n))
        memory, temp = job.prompt.config.limits.max_memory_mb, self._scratch.temp
        done = await self._scratch.run(command, seconds, memory_mb=memory, temp=temp)
        ending = f"Exit code {done.exit_code}."
        if done.exit_code is None:
            ending = f"Stopped after {duration(seconds)}."
        elif done.out_of_memory:
            ending = "Killed for using too much memory."
        return ending, job.prompt.hide(done.log)

    def _judge(self, command: str) -> None:
        """Runs the guard on a command, which can still write to caches and `sandbox.writable`."""
        if "\0" in command:
            raise Refused("a command cannot hold a NUL")
        guard = Guard(self._job.scope, self._job.prompt.config.guard, self._job.secrets)
        for verdict in guard.judge([Change("command.sh", None, f"{command}\n")]):
            if verdict.rule == "commands" and verdict.level is Level.BLOCK:
                raise Refused(f"the guard blocks this command: {verdict.detail}")

    def _is_target(self, name: str) -> bool:
        return name in self._job.brief.files or name in self.written

    def _name(self, file: Path) -> str:
        return str(file).removeprefix(f"{self._scratch.root}/")
