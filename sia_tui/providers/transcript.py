"""Formats a tool call and its result for the transcript. The texts must already be masked."""

import re

from sia_tui.providers.protocol import ToolCall

_PLAIN = re.compile(r"(file_)?path|pattern|command|cmd")  # arguments shown without their name
_LEFT_OUT = re.compile(r"(old|new)(_str(ing)?)?|text|content|description")  # the diff has them
_FIRST, _LAST, _WIDTH = 2, 4, 160


def title(call: ToolCall) -> str:
    if (given := call.given) is None:
        return f"{call.name} {call.arguments}"
    shown = (
        str(value) if _PLAIN.fullmatch(name) else f"{name}={value}"
        for name, value in given.items()
        if not _LEFT_OUT.fullmatch(name)
    )
    return " ".join([call.name, *shown])


def excerpt(result: str) -> str:
    """The first and last lines of a result, indented."""
    rows = [row for row in result.split("\n") if row.strip()]
    if len(rows) > _FIRST + _LAST + 1:
        rows[_FIRST:-_LAST] = ["[…]"]
    return "\n".join(f"  {row[:_WIDTH]}{'…' if len(row) > _WIDTH else ''}" for row in rows)
