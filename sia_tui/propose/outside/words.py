"""Finding an agent's last words, and the cause of its failure, in what it printed."""

import json
import re
from contextlib import suppress

_LABEL = re.compile(r"(?im)^[#*\s]*hypothesis[*\s]*:")
_ERROR = re.compile(
    r"^(\w+\.)+[A-Z]\w+:|(Error|Exception)\b|(?i:\berror\b|not found|denied|not logged in)"
)


def last_words(output: str) -> str:
    """A JSON `result`, else from a `Hypothesis:` to the end of its line, else the last line."""
    rows = [row.strip() for row in output.split("\n") if re.search(r"\w", row)]
    for row in reversed(rows[-20:]):
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            if isinstance(result := json.loads(row)["result"], str):
                return result.strip()
    labelled = (row for row in reversed(rows) if (at := _LABEL.match(row)) and row[at.end() :])
    return next(labelled, rows[-1] if rows else "")


def cause(output: str) -> str:
    rows = [row.strip() for row in output.split("\n") if re.search(r"\w", row)][-20:]
    return next(filter(_ERROR.search, reversed(rows)), rows[-1] if rows else "")
