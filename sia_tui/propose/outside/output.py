"""Finds an outside agent's final message, or the cause of its failure, in its output."""

import json
import re
from contextlib import suppress

_LABEL = re.compile(r"(?im)^[#*\s]*hypothesis[*\s]*:")
_ERROR = re.compile(
    r"^(\w+\.)+[A-Z]\w+:|(Error|Exception)\b|(?i:\berror\b|not found|denied|not logged in)"
)


def json_result(output: str) -> str | None:
    for row in reversed(_rows(output)[-20:]):
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            if isinstance(result := json.loads(row)["result"], str):
                return result
    return None


def final_message(output: str, heard: str = "") -> str:
    """`heard` is the model's last reply, preferred to status lines that a CLI prints after it."""
    rows = _rows(output)
    if heard and (not rows or _letters(heard)[:40] in _letters(output)):
        return heard
    labelled = (row for row in reversed(rows) if (at := _LABEL.match(row)) and row[at.end() :])
    return next(labelled, rows[-1] if rows else "")


def failure_cause(output: str) -> str:
    rows = _rows(output)[-20:]
    return next(filter(_ERROR.search, reversed(rows)), rows[-1] if rows else "")


def _rows(output: str) -> list[str]:
    return [row.strip() for row in output.split("\n") if re.search(r"\w", row)]


def _letters(text: str) -> str:
    """Keeps only letters and digits, to compare texts that a CLI has wrapped or styled."""
    return re.sub(r"[\W_]+", "", text)
