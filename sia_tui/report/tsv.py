"""A session as the results.tsv of Karpathy's autoresearch, safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

from sia_tui.account.account import UNDONE, Account
from sia_tui.core.experiment import Experiment, Status

_WORDS: dict[str, str] = {
    Status.BASELINE: "keep",
    Status.KEPT: "keep",
    Status.HELD: "discard",
    Status.DISCARDED: "discard",
    Status.CRASHED: "crash",
}
_MEMORY = re.compile(r"(?i)(?:.*_)?(?:peak|vram|mem|memory|rss)_(?:.*_)?([mg])i?b")
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # a spreadsheet may take the full-width ones too


def table(account: Account, experiments: Iterable[Experiment]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    names = map(_text, (account.metric_name, *account.beside))
    writer.writerow(["commit", *names, "memory_gb", "status", "description"])
    writer.writerows(_row(account, experiment) for experiment in experiments)
    return text.getvalue().removesuffix("\n")


def _row(account: Account, experiment: Experiment) -> tuple[str | float | None, ...]:
    status = UNDONE if account.is_undone(experiment) else experiment.status
    prefix = "" if status in _WORDS else f"[{status}] "
    prefix += "[implausible jump] " if experiment.flag else ""
    commit, word = _commit(experiment.commit or ""), _WORDS.get(status, "discard")
    description = _text(prefix + experiment.hypothesis)
    others = map(experiment.others.get, account.beside)
    return commit, experiment.metric, *others, _memory(experiment), word, description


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
