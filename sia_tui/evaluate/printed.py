"""Finding the names that a command printed with a number."""

import re
import sys

from sia_tui.evaluate import numerals, units

MAX_NAMES = 50
VALUE = rf"""["']?({numerals.NUMBER}|{numerals.NOT_FINITE}|(?:null|None|undefined|(?i:n/a))\b)"""

_PAIR = re.compile(
    r"(?<![\w./@:?&\\-])([^\W\d][\w./@-]{0,59}+)"
    r"""(["']?[ \t]*+[:=][ \t]*+)""" + VALUE
)
# Python's tracebacks and pytest's reports quote code, which is full of `name=1`.
_QUOTED_CODE = re.compile(
    r"^(?:Traceback \(most recent call last\):\n(?:[ \t].*\n)*+|E   |>   |CASE |[ \t]+at ).*", re.M
)
_JUNK = re.compile(
    r"(?i:line|column|pid|port|errno|date|timestamp|version|warning|note|info|debug)"
    r"|\w*[a-z](?:Error|Exception|Warning)|.*\.(?:py|rs|js|ts|c|cc|cpp|h|go|java|sh)"
)
_DATE_GOES_ON = re.compile(r"-\d|/\d+/")


def printed_metrics(text: str) -> dict[str, float]:
    return {name: value for name, (value, _) in printed_quantities(text).items()}


def printed_quantities(text: str) -> dict[str, tuple[float, str]]:
    """Each name's last value and its unit, in the order of those last appearances."""
    text = numerals.without_types(_QUOTED_CODE.sub("", text))
    finder = units.Finder(text)
    last: dict[str, re.Match[str]] = {}
    for match in _PAIR.finditer(text):
        # Inside a line, `host:80` is an address and `x = 1` is code.
        starts_line = match.start() == 0 or text[match.start() - 1] == "\n"
        if starts_line or match[2] not in (":", " = "):
            last.pop(match[1], None)
            last[match[1]] = match
    found: list[tuple[str, tuple[float, str]]] = []
    for name, match in reversed(last.items()):
        value, _, start, end, unit = numerals.read(match, 3)
        if value is not None and not _JUNK.fullmatch(name) and not _DATE_GOES_ON.match(text, end):
            quantity = value, unit or finder.unit(start, end)
            found.append((sys.intern(name), quantity))  # every experiment holds the name
        if len(found) == MAX_NAMES:
            break
    return dict(reversed(found))
