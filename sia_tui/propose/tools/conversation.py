"""An agent's conversation, kept within the model's context.

Removing messages would invalidate signed thinking and the prompt cache. So a conversation that
grows too long is restarted from a recap.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from sia_tui.core.display import clip, one_line
from sia_tui.propose.prompt import PromptBuilder, TooLarge, render
from sia_tui.providers.client import Completion
from sia_tui.providers.protocol import Exchange, Request, ToolResult, ToolSpec, Turn, count_tokens

_LEAST_ROOM = 400  # tokens for results
_LONGEST_RESULT = 30_000  # characters


class Conversation:
    def __init__(self, prompt: PromptBuilder, tools: tuple[ToolSpec, ...], rules: str) -> None:
        asked = prompt.for_agent()
        self.first = replace(asked, system=f"{asked.system}\n\n{rules}", tools=tools)
        self.steps: list[str] = []  # the transcript, masked; each has a title as its first line
        self._request = self.first
        self._hide = prompt.hide
        self._context = prompt.context_tokens
        self._cap = prompt.config.limits.max_tokens_per_iteration
        self._reply_room = min(self._cap, self._context // 4)
        self._room = self._context - self._reply_room - self.first.input_tokens
        if self._room < _LEAST_ROOM:
            raise TooLarge(
                f"The context of {prompt.config.llm.model} ({self._context:,} tokens) is too small"
                f" for tools: they and the prompt need about {self.first.input_tokens:,}.",
                "Raise llm.context_tokens if the model has more.",
            )
        self.result_room = min(self._room, _LONGEST_RESULT)  # in characters: a third of the room

    def request(self, edited: Collection[str]) -> Request:
        if self._request.input_tokens + self._reply_room > self._context:
            (task,) = self.first.turns
            recap = Turn("user", f"{task.text}\n\n{self._recap(edited)}", task.stable)
            self._request = replace(self.first, turns=(recap,))
        room = self._context - self._request.input_tokens
        return replace(self._request, max_tokens=min(self._cap, room))

    def note(self, title: str, text: str) -> None:
        if text.strip():
            self.steps.append(f"{title}\n{text.strip()}")

    def answer(self, completion: Completion, results: tuple[ToolResult, ...]) -> None:
        assert completion.calls
        written = completion.text + "".join(result.call.arguments for result in results)
        tokens = max(count_tokens(written), completion.usage.output)
        self._add(Exchange(completion.calls.message, tokens, results))

    def object(self, completion: Completion, objection: str) -> None:
        said = clip(self._hide(completion.text.strip()), self.result_room // 4) or "(nothing)"
        self.note("[sia]", objection)
        self._add(Turn("assistant", said), Turn("user", objection))

    def _add(self, *more: Turn | Exchange) -> None:
        self._request = replace(self._request, later=(*self._request.later, *more))

    def _recap(self, edited: Collection[str]) -> str:
        """The transcript in brief: the latest entries in full, and a line for each earlier one."""
        recap = partial(
            render, "recap", edited=one_line(", ".join(sorted(edited)), self._room // 8)
        )
        room = self._room * 2 // 3 - count_tokens(recap(steps=[], left_out=len(self.steps)))
        kept: list[str] = []
        spare = room // 4  # reserved for the one-line entries
        for step in reversed(self.steps):
            text = step
            while not kept and count_tokens(text) > room - spare and len(text) > 100:
                text = clip(text, len(text) // 2)
            if count_tokens(text) > room - spare:
                text = _in_one_line(step)
            if (room := room - count_tokens(text) - 1) < 0:
                break
            kept.append(text)
        return recap(steps=kept[::-1], left_out=len(self.steps) - len(kept))


def _in_one_line(step: str) -> str:
    title, head, *rest = step.split("\n", 2)
    return f"{title} {one_line(head, 300)}{' [the rest is left out]' if rest else ''}"
