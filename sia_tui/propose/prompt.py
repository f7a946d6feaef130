"""Building a request from the templates, so that it fits the model's context with its reply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from sia_tui.config.schema import Config
from sia_tui.core.display import counted, first_few, number, one_line
from sia_tui.core.errors import ConfigError
from sia_tui.core.evolve_blocks import has_blocks
from sia_tui.propose import parts
from sia_tui.propose.context import python_version
from sia_tui.propose.layout import FileOrder, Layout, fitting
from sia_tui.propose.logs import tells_of_failures
from sia_tui.propose.memory import Memory
from sia_tui.propose.parts import Part, fenced, share_out
from sia_tui.providers.protocol import Request, Turn, count_tokens

_SMALL_FILE = 4000  # characters; small models manage whole files, and hardly ever blocks
_FENCE, _MARGIN = 10, 100  # tokens around one file, and for what the layout adds to a prompt
_SHOWING = 250  # tokens for the turns around the files that a model has asked for
_REPLY_WORTH = 3  # of an earlier reply, as in `parts`


class TooLarge(ConfigError):
    """The required parts of a prompt leave no room for a reply."""


@dataclass(frozen=True)
class Repair:
    reply: str
    problem: str
    closest: str  # the file's lines that are most like a SEARCH that matched nothing
    whole: str | None  # a file to ask for whole, since blocks keep missing it


@dataclass(frozen=True)
class Showing:
    """Our answer to a reply that needs files of which it had only the outline."""

    reply: str
    paths: Sequence[str]
    refused: Sequence[str]  # too large, shown already, or no target


@dataclass(frozen=True)
class PromptBuilder:
    """Builds requests. Its texts must already be masked, as clipping can split a secret."""

    config: Config
    context_tokens: int
    context: Mapping[str, str]
    scripts: Mapping[str, str]  # the evaluation's
    files: Mapping[str, str]
    memory: Memory
    hide: Callable[[str], str]  # for the settings' texts, which are never clipped
    planning: bool
    order: FileOrder
    diagnosis: str = ""  # what `diagnose` printed
    examples: bool = False  # the files are examples to start from, not the user's targets
    templates: str = __package__  # a package whose prompts/ come before ours
    extra: Mapping[str, object] = field(default_factory=dict)  # for those templates

    @cached_property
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

    @property
    def fits(self) -> bool:
        """Whether the context could hold all the targets."""
        return sum(self._sizes.values()) <= self._room_for_files

    @cached_property
    def layout(self) -> Layout:
        memory, config = self.memory, self.config
        asked = "\n".join([*memory.notes, config.goal, *config.constraints])
        evidence = [asked, self.diagnosis, *memory.evidence, *self.scripts.values()]
        room = self._room_for_files
        return self.order.arrange(self.files, self._sizes, evidence, memory.ideas, room)

    @cached_property
    def first(self) -> Request:
        return self.request()

    def showing(self, reply: str, names: Sequence[str], earlier: Sequence[Showing]) -> Showing:
        """Of the named files, those that the model has not seen and that fit."""
        seen = self.seen(earlier)
        room = self._room_for_files - sum(self._sizes[path] for path in seen)
        room -= (len(earlier) + 1) * _SHOWING
        paths = fitting((n for n in names if n in self.files and n not in seen), self._sizes, room)
        return Showing(self.hide(reply), paths, [self.hide(n) for n in names if n not in paths])

    def seen(self, shown: Sequence[Showing]) -> set[str]:
        return {*self.layout.whole, *(path for showing in shown for path in showing.paths)}

    def request(self, shown: Sequence[Showing] = (), repair: Repair | None = None) -> Request:
        """Raises TooLarge."""
        needed = self._room_for_reply(repair.whole if repair else None)
        build = partial(self._render, self.layout, shown, repair)
        request = self._fitted(build, self.context_tokens - needed)
        room = self.context_tokens - request.input_tokens
        if room >= needed and min(self._sizes.values(), default=0) <= self._room_for_files:
            return replace(
                request, max_tokens=min(self.config.limits.max_tokens_per_iteration, room)
            )
        largest = sorted(self.files, key=lambda path: -len(self.files[path]))[:3]
        size = self.context_tokens - needed - self._room_for_files + sum(self._sizes.values())
        raise TooLarge(
            f"The targets ({', '.join(largest)}) are too large for {self.config.llm.model}: the"
            f" prompt needs about {size:,} tokens and a reply {needed:,}, and its context is"
            f" {self.context_tokens:,}.",
            "Name fewer or smaller targets, or raise llm.context_tokens if the model has more.",
        )

    def for_agent(self) -> Request:
        """The request for an agent that edits in place: it lists the targets and names no format.

        It leaves most of the context for the work. Its `text` is the whole of it in one piece.
        """
        listed = [f"{path} ({_lines(text)})" for path, text in self.files.items()]
        build = partial(self._render, Layout(outline=listed), (), None, agent=True)
        return self._fitted(build, self.context_tokens // 3)

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return {p: count_tokens(p) + count_tokens(text) + _FENCE for p, text in self.files.items()}

    @cached_property
    def _room_for_files(self) -> int:
        required = self._render(Layout(), (), None, lambda _: "").input_tokens
        return self.context_tokens - self._room_for_reply(None) - required - _MARGIN

    def _room_for_reply(self, rewritten: str | None) -> int:
        paths = self.files if self.whole else filter(None, [rewritten])
        sizes = (_room_to_rewrite(self.files[path]) for path in paths)
        cap = self.config.limits.max_tokens_per_iteration
        return min(cap, max([self.context_tokens // 4, *sizes]))

    def _fitted(self, build: Callable[[Callable[[Part], str]], Request], most: int) -> Request:
        """Builds once to find the required size and the optional parts, and then with those."""
        optional: list[Part] = []

        def collect(part: Part) -> str:
            optional.append(part)
            return ""

        room = most - build(collect).input_tokens - _FENCE
        texts = iter(share_out(optional, max(0, min(room, self.context_tokens // 2))))
        return build(lambda _: next(texts))

    def _render(
        self,
        layout: Layout,
        shown: Sequence[Showing],
        repair: Repair | None,
        place: Callable[[Part], str],
        agent: bool = False,
    ) -> Request:
        def placed(make: Callable[..., Part]) -> Callable[..., str]:
            return lambda *args, **options: place(make(*args, **options))

        values = {
            **vars(self),
            **{make.__name__: placed(make) for make in (parts.quote, parts.rows, parts.documents)},
            "agent": agent,
            "python": python_version(self.config),
            "whole": self.whole,
            "layout": layout,
            "repair": None,
        }

        def fill(name: str, **more: Any) -> str:
            return _fill(self.templates, values | more, name)

        def said(reply: str) -> Turn:
            return Turn("assistant", place(parts.reply(reply.strip(), _REPLY_WORTH)) or "(nothing)")

        first, second, third = (render("whole", paths=g, files=self.files) for g in layout.groups)
        segments = (_joined(fill("files"), first), _joined(second), _joined(third, fill("current")))
        turns = [Turn("user", fill("task"), stable=tuple(filter(None, segments)))]
        for showing in shown:
            turns += [said(showing.reply), Turn("user", fill("showing", **vars(showing)))]
        if repair:
            whole = self.whole or bool(repair.whole)
            turns += [said(repair.reply), Turn("user", fill("repair", repair=repair, whole=whole))]
        return Request(self.hide(fill("system")), tuple(turns), 0)


def render(name: str, **values: object) -> str:
    """Renders a template of this package."""
    return _fill(__package__, values, name)


def _fill(package: str, values: Mapping[str, object], name: str) -> str:
    text = _templates(package).get_template(f"{name}.jinja").render(values)
    return text.strip().encode(errors="replace").decode()


def _joined(*texts: str) -> str:
    return "".join(f"{text}\n\n" for text in texts if text)


def _lines(text: str) -> str:
    return counted(text.count("\n"), "line")


def _room_to_rewrite(text: str) -> int:
    return count_tokens(text) * 5 // 4 + 200


@cache
def _templates(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name, "prompts") for name in (package, __package__)]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"fenced": fenced, "number": number, "line": one_line}
    environment.filters |= {"counted": counted, "first_few": first_few}
    environment.tests["marked"] = has_blocks
    environment.tests["failing"] = tells_of_failures
    environment.tests["holding"] = lambda text, part: part in text
    return environment
