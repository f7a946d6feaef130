"""A session as the results.tsv of Karpathy's autoresearch, safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from sia_tui.core.experiment import Experiment, Status

_WORDS = {
    Status.BASELINE: "keep",
    Status.KEPT: "keep",
    Status.HELD: "discard",
    Status.DISCARDED: "discard",
    Status.CRASHED: "crash",
}
_MEMORY = re.compile(r"(?i)(?:.*_)?(?:peak|vram|mem|memory|rss)_(?:.*_)?([mg])i?b")
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # a spreadsheet may take the full-width ones too


def table(metric: str, experiments: Iterable[Experiment], beside: Sequence[str] = ()) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(
        ["commit", *map(_text, (metric, *beside)), "memory_gb", "status", "description"]
    )
    writer.writerows(_row(experiment, beside) for experiment in experiments)
    return text.getvalue().removesuffix("\n")


def _row(experiment: Experiment, beside: Sequence[str]) -> tuple[str | float | None, ...]:
    prefix = "" if experiment.status in _WORDS else f"[{experiment.status}] "
    prefix += "[implausible jump] " if experiment.flag else ""
    commit, status = _commit(experiment.commit or ""), _WORDS.get(experiment.status, "discard")
    description = _text(prefix + experiment.hypothesis)
    others = map(experiment.others.get, beside)
    return commit, experiment.metric, *others, _memory(experiment), status, description


def _commit(commit: str) -> str:
    """Seven hex digits, or more if a spreadsheet would read those as a number (12e4567)."""
    short = (commit[:length] for length in range(7, len(commit)))
    return next((name for name in short if not re.fullmatch(r"\d+(e\d*)?", name)), commit)


def _memory(experiment: Experiment) -> float | None:
    for name, value in experiment.others.items():
        if unit := _MEMORY.fullmatch(name):
            return round(value / 1024 if unit[1] in "mM" else value, 3)
    return None


def _text(text: str) -> str:
    line = " ".join(text.split())
    return f"'{line}" if line.startswith(_FORMULA) else line
