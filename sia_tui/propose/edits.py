"""Applies a reply's edits to the files' texts, all or nothing."""

import re
from collections.abc import Callable, Mapping

from sia_tui.propose.blocks import apply_block, split_block
from sia_tui.propose.reply import PROSE_SUFFIXES, ParsedReply, SearchBlock, Unusable, WholeFile

_PLACEHOLDER = re.compile(
    r"^\s*(#|//|/\*|<!--|--|\.\.\.|…|[\[(]).*"
    r"(\b(rest|remainder) of (the )?\w+.*\b(unchanged|same|omitted|here|as before)\b"
    r"|(\.\.\.|…)\W*(the )?(rest of|existing|unchanged|same as before))",
    re.I,
)
_DIFF = re.compile(r"diff --git |--- .*\n\+\+\+ |@@ -\d")
_DEFINITION = re.compile(
    r"^[ \t]*(?:(?:export|default|pub|async|static) )*(?:def|class|function|fn|func) (\w+)", re.M
)
_ASSIGNMENT = re.compile(r"^(?:(?:export|pub|const|let|var) )*(\w+)(?:: [^=\n]+)? ?=", re.M)


def new_texts(
    reply: ParsedReply,
    files: Mapping[str, str],
    editable: Callable[[str], bool],
    examples: bool = False,
) -> dict[str, str]:
    """The files that change. Raises Unusable.

    A path that is not `editable` is passed on for the guard to block. Its file is never read,
    since a repair would quote it to the model. If the files are only `examples`, a reply may
    be much shorter than they are, or the same.
    """
    if reply.flaw:
        raise Unusable(reply.flaw)
    texts: dict[str, str] = {}
    for edit in _intended_edits(reply, files):
        path = edit.path or _only_file(files)
        old = texts.get(path, _with_newline(files.get(path, "")))
        if isinstance(edit, WholeFile):
            if not examples and (flaw := incomplete(path, files.get(path, ""), edit.text)):
                raise Unusable(flaw)
            texts[path] = edit.text
        elif path in files or editable(path):
            texts[path] = apply_block(path, old, edit.body)
        else:
            texts[path] = old + "".join(split_block(edit.body)[0][1])
    changed = {
        path: text
        if _with_newline(files.get(path, "")) == files.get(path, "")
        else text.removesuffix("\n")
        for path, text in texts.items()
        if examples or path not in files or text.rstrip("\n") != files[path].rstrip("\n")
    }
    if not changed:
        raise Unusable("the reply changes nothing" if texts else "the reply holds no edit")
    return changed


def _intended_edits(reply: ParsedReply, files: Mapping[str, str]) -> list[WholeFile | SearchBlock]:
    """The reply's edits, without code fences that only show old code, a call or some output."""
    plain = [edit for edit in reply.edits if isinstance(edit, WholeFile) and edit.path is None]
    edits = [edit for edit in reply.edits if isinstance(edit, SearchBlock) or edit.path is not None]
    if not plain or any(edit.path is None or edit.path in files for edit in edits):
        return edits
    if edits and len(files) != 1:
        return edits
    path = _only_file(files)

    def rank(edit: WholeFile) -> tuple[bool, bool, int]:
        differs = edit.text.strip() != files[path].strip()
        return not incomplete(path, files[path], edit.text), differs, len(edit.text)

    best = max(plain, key=rank)
    return edits if edits and not rank(best)[0] else [*edits, best]


def _only_file(files: Mapping[str, str]) -> str:
    if len(files) != 1:
        raise Unusable("an edit does not name its file on the line above it")
    return next(iter(files))


def _with_newline(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"


def incomplete(path: str, old: str, new: str) -> str:
    """Why `new` is not a complete replacement for the file, or ""."""
    if not old.strip():
        return ""
    if _DIFF.match(new) and not _DIFF.match(old):
        return f"{path} came back as a diff"
    before, after = ([row for row in text.split("\n") if row.strip()] for text in (old, new))
    if any(_PLACEHOLDER.match(row[:200]) for row in set(after) - set(before)):
        return f"{path} came back with a placeholder in place of some of its text"
    if not after or (len(after) * 2 < len(before) and _is_excerpt(path, before, after)):
        return f"{path} came back as a fragment, {len(after)} lines for its {len(before)}"
    return ""


def _is_excerpt(path: str, before: list[str], after: list[str]) -> bool:
    """Distinguishes an excerpt from a much shorter rewrite, which keeps the definitions."""
    if len(before) >= 50 and len(after) * 5 < len(before):
        return True
    long = len(before) >= 30
    old, new = "\n".join(before), "\n".join(after)
    patterns = (_DEFINITION, _ASSIGNMENT) if long else (_DEFINITION,)
    names = {name for pattern in patterns for name in pattern.findall(old)}
    if not names or path.endswith(PROSE_SUFFIXES):
        copied = len(set(after) & set(before))
        return long and len(after) * 3 < len(before) and copied * 2 >= len(after)
    lost = names - {name for pattern in patterns for name in pattern.findall(new)}
    if long:
        return len(lost) * 2 >= len(names)
    return len(before) >= 5 and (lost == names or any(f"{name}(" in new for name in lost))
