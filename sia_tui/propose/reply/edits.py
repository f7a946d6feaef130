"""Decides which of a reply's edits are meant, and applies all of those or none."""

from collections.abc import Callable, Collection, Mapping, Sequence

from rapidfuzz import fuzz, process

from sia_tui.core import jupyter
from sia_tui.core.evolve_blocks import outside_edit, with_fixed_spacing
from sia_tui.core.text import lines
from sia_tui.propose.errors import Fragment, Unusable
from sia_tui.propose.reply.matching import apply
from sia_tui.propose.reply.notations import DIVIDER, Edit, is_marker
from sia_tui.propose.reply.scanner import ParsedReply
from sia_tui.propose.reply.whole import (
    PROSE_SUFFIXES,
    defined,
    has_placeholder,
    incomplete,
    outline,
)

_UNNAMED = "an edit does not name its file on the line above it"
_COMPARED_LINES = 10  # of a fence, to tell a changed line from an example
_ALIKE_LINES, _ALIKE_TEXTS = 75, 60  # percent


def new_texts(
    reply: ParsedReply,
    files: Mapping[str, str],
    editable: Callable[[str], bool],
    examples: bool = False,
    doubted: Collection[str] = (),
) -> dict[str, str]:
    """The files that change. Raises Unusable.

    A path that is not `editable` is passed on for the guard to block. Its file is never read,
    since a repair would quote it to the model. If the files are only `examples`, a reply may
    be much shorter than they are, or the same. `doubted` is as for `incomplete`.
    """
    if reply.flaw:
        raise Unusable(reply.flaw)

    def flaw(path: str, text: str) -> str:
        return "" if examples else incomplete(path, files.get(path, ""), text, doubted)

    meant, asides = _meant(reply.edits, files, flaw)
    texts: dict[str, str] = {}
    for path, edits in meant.items():
        if path in files or editable(path):
            texts[path] = _edited(path, _with_newline(files.get(path, "")), edits)
        else:
            texts[path] = "".join(edit.text for edit in edits)
    _require_no_edit_in(asides, files, texts)
    changed: dict[str, str] = {}
    for path, text in texts.items():
        old = files.get(path, "")
        if examples or path not in files or text.rstrip("\n") != old.rstrip("\n"):
            changed[path] = text if old == _with_newline(old) else text.removesuffix("\n")
    if not changed:
        raise Unusable("the reply changes nothing" if texts else "the reply holds no edit")
    return changed


def require_inside_blocks(files: Mapping[str, str], texts: Mapping[str, str]) -> None:
    """Raises Unusable for an edit that the guard would block, while it can still be mended."""
    for path, text in texts.items():
        if found := files.get(path) and outside_edit(files[path], text):
            problem, line = found
            raise Unusable(f"in {path}, at line {line}, {problem}")


def _meant(
    edits: Sequence[Edit], files: Mapping[str, str], flaw: Callable[[str, str], str]
) -> tuple[dict[str, list[Edit]], list[Edit]]:
    """Each file's edits from its last whole version on, and the fences that seem to be no edit."""
    only = next(iter(files)) if len(files) == 1 else None
    unnamed = [edit for edit in edits if edit.whole and edit.path is None]
    versions = _versions(only, files[only], edits, flaw) if only else []
    meant: dict[str, list[Edit]] = {}
    asides: list[Edit] = []
    for edit in edits:
        path = edit.path or only
        if edit.whole and edit.path is None and not any(edit is each for each in versions):
            asides.append(edit)
        elif path is None:
            raise Unusable(_UNNAMED)
        elif not edit.whole:
            meant.setdefault(path, []).append(edit)
        elif flaw(path, edit.text):
            asides.append(edit)
        else:
            meant[path] = [edit]
            asides = [aside for aside in asides if (aside.path or only) != path]
    for aside in asides:
        if aside.path and aside.path not in meant:
            raise Fragment(flaw(aside.path, aside.text), aside.text)
    if unnamed and not meant:
        if not only:
            raise Unusable(_UNNAMED)
        new = [edit for edit in unnamed if edit.text.strip() != files[only].strip()]
        if new:
            raise Fragment(flaw(only, _longest(new)), _longest(new))
        return {only: unnamed[-1:]}, []  # the file as it was
    return meant, asides


def _versions(
    path: str, old: str, edits: Sequence[Edit], flaw: Callable[[str, str], str]
) -> list[Edit]:
    """Of the fences that name no file, those that are new versions of the only one."""
    own = [edit for edit in edits if edit.path in (None, path)]
    unnamed = [edit for edit in own if edit.whole and edit.path is None]
    whole = [e for e in unnamed if e.text.strip() != old.strip() and not flaw(path, e.text)]
    versions = _alike(path, whole, old)
    if not versions and len(own) == len(unnamed):  # the file is written anew
        versions = _alike(path, whole, _longest(whole))
    # Prose has no outline that could tell a second rewrite from a sample answer.
    is_followed = versions and whole[-1] is not versions[-1] and path.endswith(PROSE_SUFFIXES)
    if is_followed and len(whole[-1].text) * 2 > len(versions[-1].text):
        raise Unusable(f"it is unclear which fence is {path}: name it on the line above")
    return versions


def _longest(fences: Sequence[Edit]) -> str:
    return max((fence.text for fence in fences), key=len, default="")


def _alike(path: str, fences: Sequence[Edit], text: str) -> list[Edit]:
    """The fences that are versions of a text, and not a call, a command or some output."""
    parts = set() if path.endswith(PROSE_SUFFIXES) else set(outline(path, text))
    return [
        fence
        for fence in fences
        if len(parts.intersection(outline(path, fence.text))) * 2 > len(parts)
        or fuzz.ratio(text[:2000], fence.text[:2000]) >= _ALIKE_TEXTS
    ]


def _edited(path: str, old: str, edits: Sequence[Edit]) -> str:
    text = with_fixed_spacing(old, apply(path, old, edits))
    if jupyter.is_named(path) and not jupyter.CELL.match(text.lstrip()):
        raise Unusable(f"{path} must be written as cells, each under its `# %%` line")
    if has_placeholder(old, text):
        raise Unusable(f"{path} would hold a placeholder in place of some of its text")
    for edit in edits:
        if not (edit.whole or path.endswith(PROSE_SUFFIXES)) and _is_wrapped(edit, old):
            raise Unusable(f"an edit's new lines are in a fence or a diff, which {path} would hold")
    # In a whole file of prose, a new ======= line underlines a title.
    allowed = _dividers(edits[0].text if edits[0].whole and path.endswith(PROSE_SUFFIXES) else old)
    if (marker := new_marker(path, old, text)) or _dividers(text) > allowed:
        raise Unusable(f"{path} would hold the marker {marker or '======='}", unmatched=path)
    return text


def _is_wrapped(edit: Edit, old: str) -> bool:
    quoted, new = edit.readings[0]
    is_fenced = edit.text.startswith("```") and edit.text.endswith("```\n") and "```" not in old
    removals = {f"-{row}" for row in quoted}.difference(quoted).intersection(new)
    return is_fenced or bool(removals and any(row.startswith("+") for row in new))


def new_marker(path: str, old: str, new: str) -> str:
    """A line of an edit notation in `new`, unless the file had that kind of line already."""
    if path.endswith((".diff", ".patch")):
        old += "\ndiff --git \n--- a/\n+++ b/\n@@\n\\ No newline at\n"
    kinds = {row.strip()[:2] for row in lines(old) if is_marker(row)}
    rows = (row.strip() for row in lines(new) if is_marker(row))
    return next((row[:40] for row in rows if row[:2] not in kinds), "")


def _dividers(text: str) -> int:
    """The ======= lines that do not underline a title of their own length."""
    rows = [row.strip() for row in lines(text)]
    return sum(
        row.startswith("=======")
        and bool(DIVIDER.match(row))
        and (len(above) != len(row) or "=" in above)
        for above, row in zip(["", *rows], rows, strict=False)
    )


def _require_no_edit_in(
    asides: Sequence[Edit], files: Mapping[str, str], texts: Mapping[str, str]
) -> None:
    """A fence may quote a file or show something else. Changed lines in it would be lost."""
    known = {row.strip() for text in (*files.values(), *texts.values()) for row in lines(text)}
    names = {name for path, text in files.items() if asides for name in defined(path, text)}
    for aside in asides:
        rows = [row.strip() for row in lines(aside.text) if any(map(str.isalnum, row))]
        rows = [row for row in rows if not row.startswith(("#", "//"))]
        if any(map(is_marker, rows)):
            raise Unusable("a fence holds an edit's markers among other text")
        if known.issuperset(rows):
            continue
        near = [_is_near(row, known) for row in rows[:_COMPARED_LINES]]
        if names & defined("", aside.text) or sum(near) * 2 >= len(near):
            unnamed = aside.path is None and len(files) > 1
            raise Unusable(_UNNAMED if unnamed else "a fence holds a fragment with changed lines")


def _is_near(row: str, known: Collection[str]) -> bool:
    return bool(process.extractOne(row[:200], known, scorer=fuzz.ratio, score_cutoff=_ALIKE_LINES))


def _with_newline(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"
