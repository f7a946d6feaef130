"""Building a request from the templates, so that it fits the model's context with its reply."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from sia_tui.config.schema import Config
from sia_tui.core.display import clip, number, one_line
from sia_tui.core.errors import ConfigError
from sia_tui.core.evolve_blocks import has_blocks
from sia_tui.propose.memory import Memory
from sia_tui.providers.protocol import Request, Turn, count_tokens

_SMALL_FILE = 4000  # characters; small models manage whole files, and hardly ever blocks
_DETAIL = (1.0, 0.7, 0.5, 0.35, 0.25, 0.15, 0.08, 0.0)  # the share of the optional context to show


class TooLarge(ConfigError):
    """The required parts of a prompt leave no room for a reply."""


@dataclass(frozen=True)
class Repair:
    reply: str
    problem: str
    closest: str  # the file's lines that are most like a SEARCH that matched nothing
    whole: str | None  # a file to ask for whole, since blocks keep missing it


@dataclass(frozen=True)
class PromptBuilder:
    """Builds requests. Files and memory must already be masked, as clipping can split a secret."""

    config: Config
    context_tokens: int
    context: Mapping[str, str]
    files: Mapping[str, str]
    memory: Memory
    hide: Callable[[str], str]  # for the settings' texts, which are never clipped
    planning: bool
    examples: bool = False  # the files are examples to start from, not the user's targets
    templates: str = __package__  # a package whose prompts/ come before ours
    extra: Mapping[str, object] = field(default_factory=dict)  # for those templates

    @property
    def whole(self) -> bool:
        """Whether to ask for whole files, and not for blocks."""
        if self.config.llm.edit_format != "auto":
            return self.config.llm.edit_format == "whole"
        return all(
            len(text) <= _SMALL_FILE and self.can_rewrite(text) for text in self.files.values()
        )

    def can_rewrite(self, text: str) -> bool:
        cap = self.config.limits.max_tokens_per_iteration
        return _room_to_rewrite(text) <= min(cap, self.context_tokens // 3)

    @cached_property
    def first(self) -> Request:
        return self.request()

    def request(self, repair: Repair | None = None) -> Request:
        cap = self.config.limits.max_tokens_per_iteration
        rewritten = [
            _room_to_rewrite(text)
            for path, text in self.files.items()
            if self.whole or (repair and repair.whole == path)
        ]
        needed = min(cap, max([self.context_tokens // 4, *rewritten]))
        for detail in _DETAIL:
            request = self._render(detail, repair)
            if (room := self.context_tokens - request.input_tokens) >= needed:
                return replace(request, max_tokens=min(cap, room))
        largest = sorted(self.files, key=lambda path: -len(self.files[path]))[:3]
        raise TooLarge(
            f"The targets ({', '.join(largest)}) are too large for {self.config.llm.model}: the"
            f" prompt needs about {request.input_tokens:,} tokens and a reply {needed:,}, and its"
            f" context is {self.context_tokens:,}.",
            "Name fewer or smaller targets, or raise llm.context_tokens if the model has more.",
        )

    def for_agent(self) -> Request:
        """The request for an agent that edits in place: it lists the targets and names no format.

        It leaves most of the context for the work. Its `text` is the whole of it in one piece.
        """
        for detail in _DETAIL:
            request = self._render(detail, None, agent=True)
            if request.input_tokens <= self.context_tokens // 3:
                break
        return request

    def _render(self, detail: float, repair: Repair | None, agent: bool = False) -> Request:
        values = {
            **vars(self),
            "agent": agent,
            "whole": self.whole or bool(repair and repair.whole),
            "repair": repair,
            "detail": detail,
            "context_limit": _share(self.context, int(self.context_tokens * 1.5 * detail)),
        }
        part = partial(_fill, self.templates, values)
        turns = [Turn("user", part("task"), stable=(f"{part('files')}\n\n",))]
        if repair:
            said = clip(repair.reply.strip(), 40 + int(6000 * detail)) or "(nothing)"
            turns += [Turn("assistant", said), Turn("user", part("repair"))]
        return Request(self.hide(part("system")), tuple(turns), 0)


def render(name: str, **values: object) -> str:
    """Renders a template of this package."""
    return _fill(__package__, values, name)


def _fill(package: str, values: Mapping[str, object], name: str) -> str:
    text = _templates(package).get_template(f"{name}.jinja").render(values)
    return text.strip().encode(errors="replace").decode()


def _room_to_rewrite(text: str) -> int:
    return count_tokens(text) * 5 // 4 + 200


def _share(texts: Mapping[str, str], room: int) -> int:
    """The length to clip texts to, so that short ones stay whole and all fit in `room`."""
    sizes = sorted(map(len, texts.values()))
    for index, size in enumerate(sizes):
        if size > (share := room // (len(sizes) - index)):
            return share
        room -= size
    return max(sizes, default=0)


def _fenced(text: str, label: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return "\n".join([fence + label, text.removesuffix("\n"), fence])


@cache
def _templates(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name, "prompts") for name in (package, __package__)]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clip": clip, "fenced": _fenced, "number": number, "line": one_line}
    environment.tests["marked"] = has_blocks
    return environment
