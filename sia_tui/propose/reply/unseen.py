"""Finds the files that a reply needs, and of which the model has seen only the outline."""

import re
from collections.abc import Collection, Mapping

from sia_tui.propose.reply.notations import Edit
from sia_tui.propose.reply.scanner import ParsedReply
from sia_tui.propose.reply.whole import defined

_SHOW = re.compile(r"^[ \t*`>-]{0,8}SHOW[*:]{0,3} +(.{1,1000})", re.M)
_MOST_FILES = 30


def asked_for(text: str, files: Mapping[str, str]) -> list[str]:
    """The paths on SHOW lines. The end of a path will do, if only one file has it."""
    names: list[str] = []
    for line in _SHOW.findall(text)[:_MOST_FILES]:
        line = line.strip(" `*\r")
        for word in [line] if line in files else re.split(r"[\s,]+", line)[:_MOST_FILES]:
            name = word.strip("`'\"").removeprefix("./")
            found = [path for path in files if f"/{path}".endswith(f"/{name}")]
            names.append(found[0] if len(found) == 1 else name)
    return list(dict.fromkeys(names))


def edited_blindly(
    reply: ParsedReply, files: Mapping[str, str], seen: Collection[str]
) -> list[str]:
    """The unseen files that the reply edits, unless it proves that it knows the lines."""
    unseen = [(e.path, e) for e in reply.edits if e.path and e.path in files and e.path not in seen]
    blind = (path for path, edit in unseen if files[path] and not _quotes(edit, path, files[path]))
    return list(dict.fromkeys(blind))


def _quotes(edit: Edit, path: str, text: str) -> bool:
    """Whole lines, exactly, as from a diff. A definition's first line could be a guess."""
    rows = edit.readings[0][0]
    beyond_outline = (row for row in rows if row.strip() and not defined(path, row))
    return any(beyond_outline) and f"\n{text}\n".count("\n" + "".join(rows)) == 1
