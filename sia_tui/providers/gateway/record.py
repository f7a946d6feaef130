"""Converts a call in any API to chat messages, masked and capped in size."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sia_tui.core.display import clip
from sia_tui.core.secrets import Secrets
from sia_tui.providers.protocol import Json, ToolCall
from sia_tui.providers.replies import call_in

_TEXT, _NAME = 20_000, 200  # characters
_FIRST, _LAST, _TOOLS = 4, 36, 32  # messages kept from each end of a request; tool calls in one


@dataclass(frozen=True)
class Call:
    messages: list[Json]  # the request's, then the reply; empty once the record is full


def asked(body: Json, secrets: Secrets) -> list[Json]:
    turns = list(_turns(body))
    if (extra := len(turns) - _FIRST - _LAST) > 1:
        turns[_FIRST:-_LAST] = [{"role": "system", "content": f"[{extra} messages left out]"}]
    messages = []
    for turn in turns:
        with suppress(
            AttributeError, TypeError, RecursionError
        ):  # it is relayed whatever its shape
            if turn.get("type") == "reasoning":
                continue
            content = turn.get("content", turn.get("output"))
            parts = content if isinstance(content, list) else []
            calls = map(call_in, [turn, *(turn.get("tool_calls") or ()), *parts])
            role = turn.get("role") or ("tool" if "output" in turn else "assistant")
            messages.append(message(str(role), _text(content), filter(None, calls), secrets))
    return messages


def message(role: str, text: str, tools: Iterable[ToolCall], secrets: Secrets) -> Json:
    def safe(text: str, limit: int) -> str:
        # Masked first, or a cut could leave half a key. JSON can carry half a surrogate pair.
        return clip(secrets.mask(text), limit).encode(errors="replace").decode()

    calls = [
        {
            "id": safe(tool.id, _NAME),
            "type": "function",
            "function": {"name": safe(tool.name, _NAME), "arguments": safe(tool.arguments, _TEXT)},
        }
        for tool in list(tools)[:_TOOLS]
    ]
    plain = {"role": safe(role, _NAME), "content": safe(text, _TEXT)}
    return plain | {"tool_calls": calls} if calls else plain


def _turns(body: Json) -> Iterator[Json]:
    if system := body.get("system") or body.get("instructions"):
        yield {"role": "system", "content": system}
    turns = body.get("messages") or body.get("input") or body.get("prompt") or []
    yield from turns if isinstance(turns, list) else [{"role": "user", "content": turns}]


def _text(content: Any) -> str:
    match content:
        case list():
            return "\n\n".join(filter(None, map(_text, content)))
        case {"text": inner} | {"content": inner}:
            return _text(inner)
        case None | {"type": "tool_use"}:
            return ""
        case {"type": kind}:
            return f"[{kind}]"
    return str(content)
