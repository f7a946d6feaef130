"""Durable events as the JSON that the journal stores, and back."""

import json
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any, get_args

from pydantic import TypeAdapter

from sia_tui.core.events import Durable
from sia_tui.core.experiment import Verdict

KINDS = {kind.__name__: kind for kind in get_args(Durable)}
_CANDIDATES = {"Proposed": "candidate", "Decided": "experiment"}  # the field that holds one
_BEFORE, _AFTER = '"verdicts": ', ', "version": '  # no string holds these: its quotes are escaped


def encode(event: Durable) -> tuple[str, str]:
    """Its kind and its data."""
    kind = type(event).__name__
    text = json.dumps(adapter(KINDS[kind]).dump_python(event, mode="json"), ensure_ascii=False)
    return kind, text.encode(errors="replace").decode()  # half a surrogate could not be read back


def decode(number: int, kind: str, data: str) -> Any:
    try:
        if kind not in _CANDIDATES:
            return _parse(KINDS[kind], data)
        # Nearly all have the same six verdicts, which would be most of the time and the memory.
        head, _, rest = data.partition(_BEFORE)
        verdicts, _, tail = rest.partition(_AFTER)
        event = adapter(KINDS[kind]).validate_json(f"{head}{_BEFORE}[]{_AFTER}{tail}")
        shared = _parse(tuple[Verdict, ...], verdicts)
        object.__setattr__(getattr(event, _CANDIDATES[kind]), "verdicts", shared)
        return event
    except (ValueError, KeyError) as error:
        raise ValueError(f"event {number} cannot be read") from error


def needed(newest_first: Iterable[tuple[int, str, str]]) -> Iterator[Durable]:
    """Passes over the start of what has ended since, unread: reading is most of a long resume."""
    decided, written = set(), False
    for number, kind, data in newest_first:
        if kind in _CANDIDATES:
            n = number_in(data)
            if kind == "Decided":
                decided.add(n)
            elif n in decided:
                continue
        elif written and (kind in ("Sealed", "Written") or data.endswith('"folders": []}')):
            continue
        written = written or kind == "Written"
        yield decode(number, kind, data)


def number_in(data: str) -> int:
    """Of the candidate or experiment in an event, from the start of its data: `n` comes first."""
    return int(data[: data.find(",")].rpartition(":")[2])


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@lru_cache(maxsize=32)
def _parse(kind: Any, data: str) -> Any:
    """What repeats is read once, and shared: events are frozen."""
    return adapter(kind).validate_json(data)
