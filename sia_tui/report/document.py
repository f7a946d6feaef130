"""`sia report`: a session as one HTML or Markdown file."""

import time
from dataclasses import replace

from sia_tui.core.display import clip
from sia_tui.core.experiment import Record
from sia_tui.report.pages import Pages, Shown
from sia_tui.report.subject import Subject

MAX_ROWS = 20_000
MAX_PIECE = 50_000  # characters of one experiment's diff, log, notes or reply
MAX_DETAILS = 10_000_000  # characters of all experiments' texts together
MAX_COLOURED = 300_000  # characters of all diffs; highlighting takes most of a report's time
EAGER = 300  # experiments whose details are coloured, and can be searched in a closed row


def document(subject: Subject, *, markdown: bool) -> str:
    state = subject.state
    kept = [experiment.n for experiment in state.lineage()]
    wanted = [*dict.fromkeys(kept + sorted({*state.open, *state.experiments}, reverse=True))]
    shown: dict[int, Shown] = {}
    size = diffs = 0
    for n in wanted[:MAX_ROWS]:
        record = replace(subject.record(n), prompt="")
        if (of := subject.find(n)) and of.version:  # the diff makes the reply redundant
            record = replace(record, reply="")
        texts = {name: clip(subject.secrets.mask(t), MAX_PIECE) for name, t in vars(record).items()}
        size, diffs = size + sum(map(len, texts.values())), diffs + len(texts["diff"])
        if size > MAX_DETAILS:
            break
        eager = len(shown) < EAGER
        shown[n] = Shown(Record(**texts), colour=eager and diffs <= MAX_COLOURED, eager=eager)
    return Pages(live=False).render(
        "report.md" if markdown else "subject.html",
        subject,
        rows=[subject.find(n) for n in sorted(wanted[:MAX_ROWS])],
        shown=shown,
        omitted=_omitted(len(wanted), len(shown)),
        written=time.strftime("%Y-%m-%d %H:%M"),
    )


def _omitted(total: int, detailed: int) -> str:
    if detailed == total:
        return ""
    listed = f" Only {MAX_ROWS:,} are listed." if total > MAX_ROWS else ""
    return f"For size, only the kept and the latest have their details: {detailed:,}.{listed}"
