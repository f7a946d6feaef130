"""Reads the JSON that servers send. Nothing validates it, so any part may be missing or null."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, TypeVar

from sia_tui.providers.protocol import Fault, Json

DONE: Json = {"type": "[DONE]"}
_LAST = ("[DONE]", "message_stop", "response.completed", "response.incomplete", "response.failed")
DRAIN_SECONDS = 0.5

T = TypeVar("T")


async def lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    """Splits at newlines only. httpx also splits at U+2028, which JSON may contain."""
    rest = b""
    async for data in chunks:
        *whole, rest = (rest + data).split(b"\n")
        for line in whole:
            yield line.decode(errors="replace") + "\n"
    if rest:
        yield rest.decode(errors="replace")


def is_last(event: Json) -> bool:
    return event.get("type") in _LAST or event.get("done") is True


async def drain(stream: AsyncIterator[T]) -> list[T]:
    """What follows the last event. A connection is reused only once its body is read to the end.

    The reply is whole, so it does not matter if the stream now breaks, or is held open.
    """
    rest = []
    with suppress(Exception):
        async with asyncio.timeout(DRAIN_SECONDS):
            async for item in stream:
                rest.append(item)
    return rest


class EventReader:
    """Reads server-sent events, JSON lines or one JSON body, whichever the server sends."""

    def __init__(self) -> None:
        self._unfinished = ""

    def feed(self, line: str) -> Json:
        """The event that this line completes, or an empty one."""
        name, _, value = line.partition(":")
        if name in ("data", "error"):  # llama.cpp sends its errors in a field of their own
            self._unfinished += value
        elif self._unfinished or line.lstrip().startswith("{"):
            self._unfinished += line
        text, self._unfinished = self._unfinished.strip(), ""
        if text in ("", "[DONE]"):
            return DONE if text else {}
        try:
            event = json.loads(text)
        except (ValueError, RecursionError):
            if not line.strip():
                return {"error": "a part of the reply is not JSON"}
            self._unfinished = text
            return {}
        return {"error": event} if name == "error" else fields(event)


def parse(text: str | bytes) -> Json:
    """Empty unless `text` is a JSON object."""
    with suppress(ValueError, RecursionError):
        return fields(json.loads(text))
    return {}


def fields(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(content: object) -> str:
    """A message's content is a text, or a list of parts."""
    if isinstance(content, str):
        return content
    return "".join(text_of(part.get("text")) for part in objects(content))


def number(value: Any) -> float:
    """An amount, which may arrive as "12" or 12.0. Anything else is 0."""
    with suppress(TypeError, ValueError, OverflowError):
        if 0 < (amount := float(value)) < 1e15:
            return amount
    return 0


def error_in(event: Json) -> Fault | None:
    """An error that came with HTTP 200."""
    if "error" in (event.get("object"), event.get("type")):
        return fault_of(event.get("error") or event)
    holders = (event, fields(event.get("response")), *objects(event.get("choices")))
    return next((fault_of(holder["error"]) for holder in holders if holder.get("error")), None)


def fault_of(error: object, status: int | None = None) -> Fault:
    """`error` is a text or an object, whose code may be the status that a stream could not send."""
    if not isinstance(error, dict):
        return Fault(str(error), status)
    if status is None and 400 <= (code := int(number(error.get("code")))) < 600:
        status = code
    kind = f"{error.get('type')} {error.get('code')} {error.get('details')}"
    return Fault(str(error.get("message") or error), status, kind)
