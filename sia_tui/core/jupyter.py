"""Jupyter notebooks as text: each cell under a `# %%` line, and no outputs."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from sia_tui.core.alignment import Alignment

CELL = re.compile(r"^# ?%%(?: .*)?$", re.M)
_GAP = re.compile(r"[\s,:]*")
_NEW = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'
_MOST_PAIRS = 10_000  # of old and new cells that are compared by likeness


class InvalidNotebook(ValueError):
    """Its message continues a sentence that starts with the file's name."""


class _Cell(NamedTuple):
    kind: str
    source: str  # without the blank lines around it


def is_named(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def to_text(document: str) -> str:
    """Raises InvalidNotebook."""
    parts = []
    for kind, source in map(_cell, _load(document)["cells"]):
        if kind != "code" and source:
            source = "\n".join(f"# {row}" if row else "#" for row in source.split("\n"))
        source = re.sub(r"(?m)^(# ?\\*)(?=%%)", r"\1\\", source)  # so that it starts no cell
        head = "# %%" if kind == "code" else f"# %% [{kind}]"
        parts.append(f"{head}\n{source}\n" if source else f"{head}\n")
    return "\n".join(parts).encode(errors="replace").decode()


def from_text(text: str, like: str, earlier: str = "") -> str:
    """The notebook `like` with the cells of `text`. Raises InvalidNotebook.

    A cell that is unchanged keeps its bytes, or gets back those that it had in `earlier`.
    An edited one keeps its id and metadata, and loses its outputs.
    """
    notebook = _load(like := like or _NEW)
    start, end, raws = _array(like)
    old, new = list(map(_cell, notebook["cells"])), list(_cells(text))
    if old == new:
        return like
    spare = {_cell(json.loads(raw)): raw for raw in _array(earlier)[2]} if earlier else {}
    margin = like[start : like.index("{", start)] if raws else "\n  "
    origins = _origins(old, new)
    taken = {notebook["cells"][at].get("id") for at in origins.values()}
    pieces = []
    for index, cell in enumerate(new):
        at = origins.get(index)
        own = None if at is None else notebook["cells"][at]
        if at is not None and old[at] == cell:
            pieces.append(raws[at])
        elif own and cell in spare and json.loads(spare[cell]).get("id") == own.get("id"):
            pieces.append(spare[cell])
        else:
            fields = own or _new_cell(cell, taken if notebook["nbformat_minor"] >= 5 else None)
            pieces.append(_dump(fields, cell, margin))
    closing = "" if raws else "\n "
    comma = ", " if ", ".join(raws) in like and not margin else f",{margin}"
    document = like[:start] + margin + comma.join(pieces) + closing + like[end:]
    if (error := _error(document)) and not _error(like):
        raise InvalidNotebook(f"would not be a valid notebook: {error}")
    return document


def without_outputs(document: str) -> str:
    """Only what it takes to run a notebook: its sources, its cells' tags and its kernel."""
    notebook = _load(document)
    for holder in (notebook, *notebook["cells"]):
        metadata = holder.get("metadata") or {}
        holder["metadata"] = {
            key: metadata[key] for key in ("kernelspec", "tags") if key in metadata
        }
        holder.pop("attachments", None)
        holder |= {"outputs": [], "execution_count": None} if "outputs" in holder else {}
    return json.dumps(notebook, indent=1) + "\n"


def _load(document: str) -> Any:
    """Checks only what this file relies on: tools write notebooks that break lesser rules."""
    try:
        notebook = json.loads(document)
        version = notebook["nbformat"], notebook["nbformat_minor"]
        if not re.fullmatch(r"\(4, \d+\)", repr(version)):
            raise ValueError(f"its version is {version}")
        if odd := {_cell(cell).kind for cell in notebook["cells"]} - {"code", "markdown", "raw"}:
            raise ValueError(f"a cell's type is {odd.pop()!r}")
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InvalidNotebook(f"is not a notebook of format 4: {why}") from None
    return notebook


def _cell(fields: Any) -> _Cell:
    return _Cell(fields["cell_type"], re.sub(r"\r\n?", "\n", "".join(fields["source"])).strip("\n"))


def _cells(text: str) -> Iterator[_Cell]:
    before, *bodies = CELL.split(text)
    if before.strip():
        raise InvalidNotebook("must be written as cells, each under its `# %%` line")
    for head, body in zip(CELL.findall(text), bodies, strict=True):
        source = re.sub(r"(?m)^(# ?\\*)\\(?=%%)", r"\1", body.strip("\n"))
        if label := re.search(r"\[(markdown|md|raw)\]", head):
            yield _Cell("raw" if label[1] == "raw" else "markdown", re.sub(r"(?m)^# ?", "", source))
        else:
            yield _Cell("code", source)


def _array(document: str) -> tuple[int, int, list[str]]:
    """Where the content of the list of cells starts and ends, and the JSON of each cell."""
    decoder = json.JSONDecoder()

    def skip(at: int) -> int:
        gap = _GAP.match(document, at)
        return gap.end() if gap else at

    key, at = decoder.raw_decode(document, skip(document.index("{") + 1))
    while key != "cells":
        key, at = decoder.raw_decode(document, skip(decoder.raw_decode(document, skip(at))[1]))
    start = end = skip(at) + 1
    raws = []
    while document[at := skip(end)] != "]":
        end = decoder.raw_decode(document, at)[1]
        raws.append(document[at:end])
    return start, end, raws


def _origins(old: Sequence[_Cell], new: Sequence[_Cell]) -> dict[int, int]:
    """For each new cell, the old one that it is: in place, moved, or else edited."""
    from rapidfuzz.fuzz import ratio  # imported late to save 50 ms at start-up

    opcodes = Alignment(list(map(repr, old)), list(map(repr, new))).get_opcodes()
    origins = {
        j + n: i + n for tag, i, end, j, _ in opcodes if tag == "equal" for n in range(end - i)
    }
    left = defaultdict[_Cell, deque[int]](deque)
    for at in sorted(set(range(len(old))) - set(origins.values())):
        left[old[at]].append(at)
    for index, cell in enumerate(new):
        if index not in origins and left[cell]:
            origins[index] = left[cell].popleft()
    used = set(origins.values())
    for tag, i, i_end, j, j_end in opcodes:
        pairs = [(a, b) for a in range(i, i_end) for b in range(j, j_end) if tag == "replace"]
        pairs = [(a, b) for a, b in pairs[:_MOST_PAIRS] if old[a].kind == new[b].kind]
        pairs.sort(key=lambda pair: -ratio(old[pair[0]].source[:2000], new[pair[1]].source[:2000]))
        for at, index in pairs:
            if at not in used and index not in origins:
                origins[index] = at
                used.add(at)
    return origins


def _new_cell(cell: _Cell, ids: set[str] | None) -> Any:
    """Its id follows from its source, so that the same edit always gives the same bytes."""
    fields: dict[str, object] = {"cell_type": cell.kind, "metadata": {}, "source": []}
    if cell.kind == "code":
        fields |= {"execution_count": None, "outputs": []}
    if ids is not None:
        name = cell.source
        while (name := sha256(name.encode()).hexdigest()[:8]) in ids:
            pass
        ids.add(name)
        fields["id"] = name
    return dict(sorted(fields.items()))


def _dump(fields: Any, cell: _Cell, margin: str) -> str:
    fields = fields | {"source": re.findall(r"[^\n]*\n|[^\n]+", cell.source)}
    if cell.kind == "code":
        fields |= {"execution_count": None, "outputs": []}
    indent = margin[1:][: len(margin) // 2] if "\n" in margin else None  # a cell is two levels deep
    return json.dumps(fields, indent=indent, ensure_ascii=False).replace("\n", margin)


def _error(document: str) -> str:
    from nbformat.validator import iter_validate  # slow to import, and rarely needed

    errors = iter_validate(json.loads(document))  # type: ignore[no-untyped-call]
    return next((error.message[:200] for error in errors), "")
