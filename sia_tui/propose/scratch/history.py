"""The session's history as files, for an agent to search and read.

Only the fields that are named here get in, so the hold-out's values cannot.
"""

import asyncio
import json
from collections.abc import Callable, Iterable
from pathlib import Path

from sia_tui.core.change import changes, diff
from sia_tui.core.display import number, one_line
from sia_tui.core.experiment import Experiment, included, lineage
from sia_tui.propose.proposer import Brief
from sia_tui.propose.visible_paths import VisiblePaths
from sia_tui.search.cases import means

_COLUMNS = ("n", "parent", "author", "status", "metric", "hypothesis", "reason")


class HistoryFiles:
    """Each experiment is written once, so a proposal costs only what is new since the last."""

    def __init__(self, folder: Path, visible: VisiblePaths) -> None:
        self.folder = folder
        self._visible = visible
        self._count = 0  # of the experiments that are written
        self._best: Experiment | None = None
        (folder / "experiments").mkdir(parents=True)
        self._write("index.tsv", _row(_COLUMNS))

    async def update(self, brief: Brief, hide: Callable[[str], str]) -> None:
        """Calls may overlap, and a cancelled one leaves the rest to the next."""
        has_hidden_target = any(map(self._visible.withholds, brief.files))
        while self._count < len(brief.history):
            self._add(brief.history[self._count], brief, hide, has_hidden_target)
            self._count += 1
            await asyncio.sleep(0)
        if (best := brief.best or brief.current) is not self._best:
            known, self._best = brief.experiments, best
            parts = (e.n for kept in lineage(best, known) for e in (kept, *included(kept, known)))
            self._write("best.txt", "".join(f"{n}\n" for n in parts))

    def _add(
        self, each: Experiment, brief: Brief, hide: Callable[[str], str], has_hidden_target: bool
    ) -> None:
        record, reason = brief.record(each.n), hide(each.reason)
        scores = {
            "n": each.n,
            "parent": each.parent,
            "includes": each.parents,
            "status": each.label,
            "reason": reason,
            "hypothesis": hide(record.notes or each.hypothesis),
            "metric": each.metric,
            "noise": each.noise,
            "measurements": each.measurements,
            "other_metrics": {hide(name): value for name, value in each.others.items()},
            "cases": {hide(name): value for name, value in means(brief.cases(each)).items()},
        }
        texts = {
            "json": json.dumps(scores, indent=1, ensure_ascii=False) + "\n",
            "diff": hide(self._visible_diff(each, brief) if has_hidden_target else record.diff),
            "log": hide(record.log),
        }
        for suffix, text in texts.items():
            if text:
                self._write(f"experiments/{each.n}.{suffix}", text)
        parent, metric = "-" if each.parent is None else each.parent, number(each.metric)
        row = (each.n, parent, each.author, each.label, metric, hide(each.hypothesis), reason)
        self._write("index.tsv", _row(row), "a")

    def _visible_diff(self, each: Experiment, brief: Brief) -> str:
        if each.parent is None or not each.version:
            return ""
        old, new = (brief.files_of(e.version or "") for e in (brief.experiments[each.parent], each))
        return diff(edit for edit in changes(old, new) if not self._visible.withholds(edit.path))

    def _write(self, name: str, text: str, mode: str = "w") -> None:
        with (self.folder / name).open(mode, encoding="utf-8", errors="replace") as file:
            file.write(text)


def _row(cells: Iterable[object]) -> str:
    return "\t".join(one_line(str(cell), 300) for cell in cells) + "\n"
