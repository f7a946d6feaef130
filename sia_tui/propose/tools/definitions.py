"""The agent's tools. A class's docstring and fields are shown to the model."""

import asyncio
import math
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from itertools import islice, takewhile

import regex
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sia_tui.core.display import clip, counted
from sia_tui.core.text import lines
from sia_tui.propose.errors import Refused
from sia_tui.propose.parts import first_rows
from sia_tui.propose.reply.matching import closest
from sia_tui.propose.tools.files import MOST_BYTES, AgentFiles
from sia_tui.providers.protocol import ToolCall, ToolSpec

_MOST_FILES = 50_000  # that one list or search goes through
_MOST_LISTED, _MOST_MATCHES = 300, 100
_LONGEST_LINE, _LONGEST_MATCH = 2000, 240
_MOST_REPEATS = 10_000  # `regex` expands counted repeats, and nested ones multiply
_SEARCH_SECONDS = 2  # for one file


class AgentTool(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @classmethod
    def spec(cls, tool_name: str) -> ToolSpec:
        schema = cls.model_json_schema()
        # Bounds are left out and checked here, since some servers fail on them.
        properties = {
            name: {key: field[key] for key in ("type", "description", "default") if key in field}
            for name, field in schema["properties"].items()
        }
        required = {"required": schema["required"]} if "required" in schema else {}
        parameters = {"type": "object", "properties": properties, **required}
        return ToolSpec(tool_name, " ".join(str(cls.__doc__).split()), parameters)

    async def execute(self, files: AgentFiles) -> str:
        """Runs the tool. The first line of the result is a summary. Raises as AgentFiles does."""
        raise NotImplementedError


class ListFiles(AgentTool):
    """List the files under a folder. Where there are many, each subfolder is one line."""

    path: str = "."

    async def execute(self, files: AgentFiles) -> str:
        paths = await _in_thread(files.below(self.path), list)
        rows: Iterable[str] = paths
        if len(paths) > min(_MOST_LISTED, files.room // 40):
            start = len(os.path.commonpath(paths))
            tops = Counter(path[: path.find("/", start + 1) + 1] or path for path in paths)
            rows = (f"{top} ({n} files)" if top.endswith("/") else top for top, n in tops.items())
        return _listing(f"{counted(len(paths), 'file')}.", rows, files.room)


class ReadFile(AgentTool):
    """Read a text file, or a part of it. The line numbers are not part of the text."""

    path: str
    start: int = Field(1, description="The first line")
    count: int = Field(500, ge=1, description="How many lines")

    async def execute(self, files: AgentFiles) -> str:
        rows = lines(await asyncio.to_thread(files.text, self.path))
        start = max(self.start, 1)
        numbered = (
            f"{number}\t{_cut(row.removesuffix(chr(10)), min(_LONGEST_LINE, files.room // 2))}"
            for number, row in enumerate(rows[start - 1 : start - 1 + self.count], start)
        )
        if not (shown := first_rows(numbered, files.room)):
            return f"It has {counted(len(rows), 'line')}."
        return "\n".join([f"Lines {start} to {start + len(shown) - 1} of {len(rows)}.", *shown])


class SearchFiles(AgentTool):
    """Find the lines that match a regular expression, in a file or under a folder."""

    pattern: str = Field(min_length=1, max_length=1000, description="(?i) ignores case")
    path: str = "."
    glob: str = Field("*", description="Only files with such a name, as in *.py")

    async def execute(self, files: AgentFiles) -> str:
        pattern = self._compiled()

        def matches(names: Iterable[str]) -> Iterator[str]:
            for name in filter(self._is_wanted, names):
                with suppress(Refused, PermissionError, FileNotFoundError):
                    if next(_matches(pattern, files.unmasked(name)), None):
                        yield from (f"{name}:{row}" for row in _matches(pattern, files.text(name)))

        try:
            found = await _in_thread(
                files.below(self.path),
                lambda names: list(islice(matches(names), _MOST_MATCHES + 1)),
            )
        except TimeoutError:
            raise Refused("the pattern takes too long; use a simpler one") from None
        head = f"{counted(len(found), 'matching line')}."
        if len(found) > _MOST_MATCHES:
            head = f"Over {_MOST_MATCHES} matching lines; narrow the search to see the rest."
        return _listing(head, found[:_MOST_MATCHES], files.room)

    def _is_wanted(self, name: str) -> bool:
        return any(fnmatch(name, start + self.glob.replace("**/", "*")) for start in ("", "*/"))

    def _compiled(self) -> "regex.Pattern[str]":
        if math.prod(map(int, re.findall(r"\{0*([1-9]\d*)[,}]", self.pattern))) > _MOST_REPEATS:
            raise Refused("the pattern counts too many repeats; use + or *")
        try:
            return regex.compile(self.pattern, regex.MULTILINE)
        except (regex.error, RecursionError, ValueError):  # such as `parse(`, meant as it stands
            return regex.compile(regex.escape(self.pattern))


class EditFile(AgentTool):
    """Replace text in a file that you may edit."""

    path: str
    old: str = Field(min_length=1, description="Copied exactly, and found in only one place")
    new: str
    everywhere: bool = Field(False, description="Replace it in every place")

    async def execute(self, files: AgentFiles) -> str:
        name, old = self.path, self.old.replace("\r\n", "\n")
        text = files.editable(name) or files.text(name)
        if not (count := text.count(old)):
            near = closest(lines(text), lines(old))
            raise Refused(f"`old` is not in {name}. The closest lines are:\n{near}")
        places = islice(re.finditer(re.escape(old), text), 10)
        numbers = ", ".join(str(text.count("\n", 0, place.start()) + 1) for place in places)
        if count > 1 and not self.everywhere:
            raise Refused(f"`old` is in {name} {count} times, at lines {numbers}; give more of it")
        if count * (len(self.new) - len(old)) > MOST_BYTES:
            raise Refused("that would make the file too large")
        files.put(name, text.replace(old, self.new.replace("\r\n", "\n")))
        return f"Edited at line{'s' if count > 1 else ''} {numbers}{', ...' if count > 10 else ''}."


class WriteFile(AgentTool):
    """Add a file where you may, or replace the whole of one that you may edit."""

    path: str
    text: str

    async def execute(self, files: AgentFiles) -> str:
        files.put_whole(self.path, text := self.text.replace("\r\n", "\n"))
        return f"Wrote {counted(len(lines(text)), 'line')}."


class ShowDiff(AgentTool):
    """Show your change so far."""

    async def execute(self, files: AgentFiles) -> str:
        if not (text := await files.diff()):
            return "Nothing is changed yet."
        return f"Your change so far:\n{clip(text, files.room)}".rstrip()


class RunCommand(AgentTool):
    """Run a shell command in a sandbox, at the top of a copy of the project that has your edits.
    New files that it makes can be read, but are no part of your change."""

    command: str = Field(min_length=1, max_length=50_000)
    seconds: int = Field(120, ge=1, description="The time limit")

    async def execute(self, files: AgentFiles) -> str:
        head, log = await files.run(self.command, min(self.seconds, 86_400))
        return f"{head}\n{clip(log, files.room)}".rstrip()


TOOLS: Mapping[str, type[AgentTool]] = {
    "list": ListFiles,
    "read": ReadFile,
    "search": SearchFiles,
    "edit": EditFile,
    "write": WriteFile,
    "diff": ShowDiff,
    "run": RunCommand,
}


def parse_call(call: ToolCall, named: Mapping[str, type[AgentTool]]) -> AgentTool:
    """Validates a call against the offered tools. Raises Refused."""
    if call.name not in named:
        raise Refused(f"there is no such tool; you have {', '.join(named)}")
    if (given := call.given) is None:
        raise Refused("the arguments are not a valid JSON object")
    tool = named[call.name]
    try:
        return tool(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors()[:5])
        raise Refused(f"{faults}. It takes {', '.join(tool.model_fields) or 'none'}") from None


async def _in_thread(names: Iterable[str], work: Callable[[Iterable[str]], list[str]]) -> list[str]:
    """Runs `work` on the file names in a thread, and stops it when cancelled."""
    ended = threading.Event()

    def limited() -> Iterator[str]:
        for count, name in enumerate(takewhile(lambda _: not ended.is_set(), names)):
            if count == _MOST_FILES:
                raise Refused(f"there are over {_MOST_FILES:,} files there; name a folder in it")
            yield name

    try:
        return await asyncio.to_thread(work, limited())
    finally:
        ended.set()


def _matches(pattern: "regex.Pattern[str]", text: str) -> Iterator[str]:
    number, start, end = 1, 0, -1
    while end + 1 < len(text):
        if not (found := pattern.search(text, end + 1, concurrent=True, timeout=_SEARCH_SECONDS)):
            return
        at = min(found.start(), len(text) - 1)
        number += text.count("\n", start, at)
        start = text.rfind("\n", 0, at) + 1
        end = stop if (stop := text.find("\n", at)) >= 0 else len(text)
        left = max(start, at - _LONGEST_MATCH // 2)
        yield f"{number}: {_cut(text[left:end], _LONGEST_MATCH)}"


def _listing(head: str, rows: Iterable[str], room: int) -> str:
    shown = first_rows(rows := list(rows), room)
    rest = [f"[{len(rows) - len(shown)} more left out]"] if len(shown) < len(rows) else []
    return "\n".join([head, *shown, *rest])


def _cut(row: str, width: int) -> str:
    return row if len(row) <= width else f"{row[:width]} [{len(row) - width:,} more characters]"
