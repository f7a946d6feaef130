"""`sia report`: a session as one HTML or Markdown file."""

import time
from collections import Counter
from dataclasses import replace

from sia_tui.core.display import clip, one_line
from sia_tui.core.experiment import Record, carriers
from sia_tui.report.chart import shape
from sia_tui.report.pages import ExperimentDetails, PageRenderer
from sia_tui.report.source import ReportSource
from sia_tui.report.tree import NODE, Tree

MAX_ROWS = 20_000
MAX_TREE = 200  # rows, in Markdown
MAX_PIECE = 50_000  # characters of one experiment's diff, log, notes or reply
MAX_DETAILS = 10_000_000  # characters of all experiments' texts together
MAX_COLOURED = 300_000  # characters of all diffs; highlighting takes most of a report's time
EAGER = 300  # experiments whose details are coloured, and can be searched in a closed row


def document(source: ReportSource, *, markdown: bool) -> str:
    archive, everything = source.archive, source.candidates()
    by_priority = [*dict.fromkeys([*source.account.line, *(e.n for e in reversed(everything))])]
    listed, shown = set(by_priority[:MAX_ROWS]), _details(source, by_priority[:MAX_ROWS])
    rows = [e for e in everything if e.n in listed]
    return PageRenderer(live=False).render(
        "report.md" if markdown else "overview.html",
        source,
        rows=rows,
        shown=shown,
        counts=Counter(map(source.label, everything)),
        strokes={} if markdown else Tree(rows[::-1], archive.experiments).strokes(0, len(rows)),
        tree=_tree(source) if markdown else "",
        omitted=_omitted(len(everything), len(shown)),
        written=time.strftime("%Y-%m-%d %H:%M"),
    )


def _details(source: ReportSource, numbers: list[int]) -> dict[int, ExperimentDetails]:
    """Of as many of these experiments as there is room for."""
    shown: dict[int, ExperimentDetails] = {}
    size = diffs = 0
    for n in numbers:
        record = replace(source.record(n), prompt="")
        if (found := source.find(n)) and found.version:  # the diff makes the reply redundant
            record = replace(record, reply="")
        texts = {name: clip(source.secrets.mask(t), MAX_PIECE) for name, t in vars(record).items()}
        size, diffs = size + sum(map(len, texts.values())), diffs + len(texts["diff"])
        if size > MAX_DETAILS:
            break
        eager = len(shown) < EAGER
        shown[n] = ExperimentDetails(Record(**texts), eager and diffs <= MAX_COLOURED, eager)
    return shown


def _tree(source: ReportSource) -> str:
    """As text: every version that was ever current, and what went into those. Newest first."""
    account, archive = source.account, source.archive
    current = [*archive.lineage(), *(e for e in archive.history if e.adopted)]
    wanted = {e.n for e in current} | carriers(current, archive.experiments).keys()
    rows = [e for e in reversed(archive.history) if e.n in wanted][:MAX_TREE]
    tree = Tree(rows, archive.experiments)
    tree.extend_to(len(rows))
    return "\n".join(
        f"{tree.line(y).replace(NODE, shape(label, e))} {account.name(e):<6} {label:<9}"
        f" {account.score(e.metric):>9}  {one_line(e.hypothesis, 60)}"
        for y, (e, label) in enumerate(zip(rows, map(account.label, rows), strict=True))
    )


def _omitted(total: int, detailed: int) -> str:
    if detailed == total:
        return ""
    listed = f" Only {MAX_ROWS:,} are listed." if total > MAX_ROWS else ""
    return f"For size, only the kept and the latest have their details: {detailed:,}.{listed}"
