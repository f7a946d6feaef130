"""`sia report`: a session as one HTML or Markdown file."""

import time
from dataclasses import replace

from sia_tui.core.display import clip
from sia_tui.core.experiment import Record
from sia_tui.report.pages import ExperimentDetails, PageRenderer
from sia_tui.report.source import ReportSource

MAX_ROWS = 20_000
MAX_PIECE = 50_000  # characters of one experiment's diff, log, notes or reply
MAX_DETAILS = 10_000_000  # characters of all experiments' texts together
MAX_COLOURED = 300_000  # characters of all diffs; highlighting takes most of a report's time
EAGER = 300  # experiments whose details are coloured, and can be searched in a closed row


def document(source: ReportSource, *, markdown: bool) -> str:
    archive = source.archive
    kept = [experiment.n for experiment in archive.lineage()]
    wanted = [*dict.fromkeys(kept + sorted({*archive.open, *archive.experiments}, reverse=True))]
    shown: dict[int, ExperimentDetails] = {}
    size = diffs = 0
    for n in wanted[:MAX_ROWS]:
        record = replace(source.record(n), prompt="")
        if (found := source.find(n)) and found.version:  # the diff makes the reply redundant
            record = replace(record, reply="")
        texts = {name: clip(source.secrets.mask(t), MAX_PIECE) for name, t in vars(record).items()}
        size, diffs = size + sum(map(len, texts.values())), diffs + len(texts["diff"])
        if size > MAX_DETAILS:
            break
        eager = len(shown) < EAGER
        shown[n] = ExperimentDetails(Record(**texts), eager and diffs <= MAX_COLOURED, eager)
    return PageRenderer(live=False).render(
        "report.md" if markdown else "overview.html",
        source,
        rows=[source.find(n) for n in sorted(wanted[:MAX_ROWS])],
        shown=shown,
        omitted=_omitted(len(wanted), len(shown)),
        written=time.strftime("%Y-%m-%d %H:%M"),
    )


def _omitted(total: int, detailed: int) -> str:
    if detailed == total:
        return ""
    listed = f" Only {MAX_ROWS:,} are listed." if total > MAX_ROWS else ""
    return f"For size, only the kept and the latest have their details: {detailed:,}.{listed}"
