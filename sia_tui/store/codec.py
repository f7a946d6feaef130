"""Durable events as the JSON that the journal stores, and back."""

import json
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from sia_tui.core.events import Durable

KINDS: dict[str, type] = {kind.__name__: kind for kind in Durable.__subclasses__()}


def encode(event: Durable) -> tuple[str, str]:
    """Its kind and its data."""
    kind = type(event).__name__
    text = json.dumps(adapter(KINDS[kind]).dump_python(event, mode="json"), ensure_ascii=False)
    return kind, text.encode(errors="replace").decode()  # half a surrogate could not be read back


def decode(number: int, kind: str, data: str) -> Any:
    """Fields that the event's class does not have are ignored."""
    try:
        return adapter(KINDS[kind]).validate_json(data)
    except (ValueError, KeyError) as error:
        raise ValueError(f"event {number} cannot be read") from error


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
