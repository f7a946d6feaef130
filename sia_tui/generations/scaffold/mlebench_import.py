"""Builds a task that links to a competition which MLE-bench has prepared."""

import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sia_tui.core.display import number, one_line
from sia_tui.core.errors import ConfigError
from sia_tui.core.text import decode
from sia_tui.generations.scaffold import COMPETITION, TABLE, describe, new_task, write_scoring
from sia_tui.generations.scaffold.tables import listed

MAX_ENTRIES = 500  # at the top of the public folder: each is a mount in the sandbox
_RESERVED_NAMES = ("task.md", "evaluate.py", "scoring.json")
_SAMPLE = re.compile(r"sample.?submission.*\.csv", re.IGNORECASE)


@dataclass(frozen=True)
class Grading:
    """How to grade: with MLE-bench's grader in `python`, unless `metric` is set."""

    python: Path | None
    metric: str | None
    answers: str | None
    id: str | None
    labels: Sequence[str]
    sample: str | None


def competition_at(path: Path) -> Path:
    """The folder that is named after the competition, and has `prepared` in it."""
    path = path.resolve()
    for source in (path, path.parent):
        if all(any((source / "prepared" / side).glob("*")) for side in ("public", "private")):
            return source
    raise ConfigError(
        f"{path} has no prepared/public and prepared/private with files in them.",
        "Run `mlebench prepare -c NAME`, and give that competition's folder. On Linux it is"
        " ~/.cache/mle-bench/data/NAME.",
    )


def import_mlebench(source: Path, folder: Path, grading: Grading) -> list[str]:
    """Creates the task, and returns notes on the choices made, for the user to check."""
    if folder.resolve().is_relative_to(source):
        raise ConfigError(f"{folder} is inside the competition.", "Name another with --dir.")
    public, private = (source / "prepared" / side for side in ("public", "private"))
    entries, sample = _entries(public), _sample(public, grading.sample)
    about = public / "description.md"
    if not about.is_file():
        raise ConfigError(f"{about} is missing.", "Run `mlebench prepare` to its end.")
    scoring = (
        _by_metric(private, sample, grading) if grading.metric else _by_mlebench(source, grading)
    )
    metric, labels = grading.metric or "score", listed(scoring.get("labels", ()))

    with new_task(COMPETITION, folder):
        data = folder / "data"
        (data / "private").mkdir()
        for side, linked in (("public", entries), ("private", private.iterdir())):
            for entry in linked:
                (data / side / entry.name).symlink_to(entry)
        if grading.metric:
            shutil.copyfile(TABLE / "data/public/evaluate.py", data / "public/evaluate.py")
        write_scoring(folder, scoring | {"sample": sample.name})
        scored = _score_sample(data / "public" / "evaluate.py", sample)
        settings: dict[str, object] = {"items": max(1, sum(1 for _ in _rows(sample)) - 1)}
        if lower := scored.get("lower_is_better"):
            settings["direction"] = "minimize"
        names = [f"{entry.name}/" if entry.is_dir() else entry.name for entry in entries]
        facts = {"name": source.name, "files": listed(names, 30), "sample": sample.name}
        facts |= {"labels": labels, "description": decode(about.read_bytes())}
        grader = {"grader": scored.get("grader"), "lower": lower}
        describe(folder, f"{source.name}, from MLE-bench", metric, source, facts | grader, settings)

    if grading.metric:
        how = (
            f"sia scores {metric} on {labels} against {scoring['answers']}, matching rows by"
            f" {scoring['id']!r}. That is not MLE-bench's grader, so it is no MLE-bench score."
        )
    else:
        better = "lower" if lower else "higher"
        how = f"MLE-bench in {scoring['python']} grades it: {scored['grader']}, {better} is better."
    return [
        how,
        f"The sample submission scores {number(scored[metric])}."
        if scored[metric] is not None
        else "The grader refuses the sample submission, so the reference agent will not score.",
        f"Wrote {folder}. It links to the data, so leave {source} where it is.",
    ]


def _entries(public: Path) -> list[Path]:
    entries = sorted(entry for entry in public.iterdir() if entry.name != "description.md")
    if len(entries) > MAX_ENTRIES:
        raise ConfigError(
            f"{public} has {len(entries):,} entries, and the limit is {MAX_ENTRIES}.",
            "Move the bulk of them into a folder there.",
        )
    for entry in entries:
        if entry.name.lower() in _RESERVED_NAMES:
            raise ConfigError(f"{entry} has the name of one of the task's own files.", "Rename it.")
        if not entry.resolve().is_relative_to(public.resolve()):
            raise ConfigError(
                f"{entry} is a link that leaves {public}.", "Put the data itself there."
            )
    return entries


def _sample(public: Path, name: str | None) -> Path:
    files = sorted(file for file in public.iterdir() if file.is_file())
    found = [file for file in files if (file.name == name if name else _SAMPLE.search(file.name))]
    if len(found) != 1:
        raise ConfigError(
            f"{public} has {len(found) or 'no'} sample submissions"
            + (f" named {name!r}." if name else "."),
            f"Name one of its files with --sample: {listed([file.name for file in files])}.",
        )
    return found[0]


def _by_mlebench(source: Path, grading: Grading) -> dict[str, Any]:
    if grading.answers or grading.id or grading.labels:
        raise ConfigError("--answers, --id and --label go with --metric.", "Leave them out.")
    command = shutil.which("mlebench")
    beside = Path(command).resolve().with_name("python") if command else None
    own = Path(sys.executable) if find_spec("mlebench") else None
    python = next((each for each in (grading.python, own, beside) if each and each.exists()), None)
    if python is None:
        raise ConfigError(
            "MLE-bench is not installed here, and sia does not guess how a competition is scored.",
            "Give the Python that has it with --python. Or read description.md, and name the"
            " metric with --metric.",
        )
    return {"python": str(python.absolute()), "competition": str(source)}


def _by_metric(private: Path, sample: Path, grading: Grading) -> dict[str, Any]:
    if grading.python:
        raise ConfigError("--python and --metric are two ways to grade.", "Choose one.")
    header = next(_rows(sample), [])
    key = grading.id or next(iter(header), "")
    labels = list(grading.labels) or [name for name in header if name != key]
    tables = [private / grading.answers] if grading.answers else sorted(private.glob("*.csv"))
    headers = {file.name: next(_rows(file), []) for file in tables if file.is_file()}
    found = [name for name in headers if labels and {key, *labels} <= set(headers[name])]
    if len(found) != 1:
        raise ConfigError(
            f"{len(found) or 'No'} files in {private} have the columns {listed([key, *labels])}.",
            f"Say what to compare with --answers, --id and --label. There are:"
            f" {listed(sorted(file.name for file in private.iterdir()))}.",
        )
    columns = {"answers": found[0], "id": key, "labels": labels}
    return {"metric": grading.metric, **columns, "details": False}


def _rows(file: Path) -> Iterator[list[str]]:
    """Read as the evaluator does. These files may be too large to hold."""
    csv.field_size_limit(sys.maxsize)
    with file.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        yield from filter(None, csv.reader(stream))


def _score_sample(evaluator: Path, sample: Path) -> dict[str, Any]:
    """Score the sample submission, so that a grader that cannot work is found before a run."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "submission.csv").symlink_to(sample)
        command = [sys.executable, str(evaluator), "--gen-dir", folder]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if (results := Path(folder, "results.json")).exists():
            return dict(json.loads(results.read_bytes()))
    last = (done.stderr.strip().splitlines() or [f"exit code {done.returncode}"])[-1]
    raise ConfigError(
        f"Grading failed on {sample.name}. {one_line(last, 400)}",
        "Nothing was written. Check --python, or --metric and the columns that it is given.",
    )
