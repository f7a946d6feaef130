"""Build the real GPQA task from a user's CSV file. The bundled look-alike lends it the rest."""

import csv
import hashlib
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from sia_tui.core.bundled import bundled
from sia_tui.core.errors import ConfigError
from sia_tui.generations.scaffold import copy_task

MAX_BYTES = 50_000_000
_ANSWERS = ("Correct Answer", "Incorrect Answer 1", "Incorrect Answer 2", "Incorrect Answer 3")
_COLUMNS = ("Question", *_ANSWERS, "High-level domain", "Subdomain")
_HINT = f"Give a UTF-8 CSV file whose header has: {', '.join(_COLUMNS)}."


@dataclass(frozen=True)
class Question:
    text: str
    right: str
    wrong: tuple[str, ...]
    domain: str
    subdomain: str

    def options(self) -> dict[str, str]:
        """Each option is hashed with the question, so its place says nothing of being right."""
        shuffled = sorted(
            (self.right, *self.wrong),
            key=lambda option: hashlib.sha256(f"{self.text}\n{option}".encode()).digest(),
        )
        return dict(zip("ABCD", shuffled, strict=True))


def import_gpqa(file: Path, folder: Path) -> int:
    """Returns the number of questions. Nothing is written unless every row is good."""
    questions = list(_read(file))
    if not questions:
        raise ConfigError(f"{file} has no questions.", _HINT)
    copy_task(bundled("tasks") / "gpqa", folder)
    (folder / ".gitignore").write_text("# GPQA's authors ask that it not be published.\n/data/\n")
    write_questions(folder, questions)
    (folder / "README.md").unlink()  # it describes the look-alike
    settings = yaml.safe_load((folder / "task.yaml").read_bytes())
    settings["description"] = f"GPQA, imported from {file.name}"
    settings["limits"]["max_eval_seconds"] = max(3600, 60 * len(questions))
    (folder / "task.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return len(questions)


def write_questions(folder: Path, questions: Sequence[Question]) -> None:
    public, private = [], []
    for number, question in enumerate(questions, 1):
        options = question.options()
        [letter] = (letter for letter in options if options[letter] == question.right)
        about = {"id": number, "domain": question.domain, "subdomain": question.subdomain}
        public.append(about | {"Question": question.text, "options": options})
        private.append(about | {"correct_answer_letter": letter, "correct_answer": question.right})
    for side, records in (("public", public), ("private", private)):
        file = folder / "data" / side / "diamond_questions.json"
        file.write_text(json.dumps(records, indent=1) + "\n")


def _read(file: Path) -> Iterator[Question]:
    rows = _rows(file)
    line, header = next(rows, (1, []))
    names = [name.casefold() for name in header]
    for column in _COLUMNS:
        if (count := names.count(column.casefold())) != 1:
            cause = f"has {count or 'no'} columns named {column!r}"
            raise ConfigError(f"{file}, line {line}: the header {cause}.", _HINT)
    for line, row in rows:
        try:
            if len(row) != len(header):
                raise ValueError(f"it has {len(row)} fields, and the header has {len(header)}")
            yield _question({column: row[names.index(column.casefold())] for column in _COLUMNS})
        except ValueError as error:
            raise ConfigError(f"{file}, line {line}: {error}.", "Mend or remove the row.") from None


def _question(cells: dict[str, str]) -> Question:
    text, right, *wrong, domain, subdomain = cells.values()
    for column in ("Question", *_ANSWERS):
        if not cells[column]:
            raise ValueError(f"{column!r} is empty")
    if right in wrong:  # two wrong answers may be equal: GPQA has such rows
        raise ValueError("the correct answer is also among the incorrect ones")
    return Question(text, right, tuple(wrong), domain, subdomain)


def _rows(file: Path) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line that it starts on."""
    text = _text(file)
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, strict=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ConfigError(f"{file}, line {line}: it is not valid CSV ({error}).", _HINT) from None


def _text(file: Path) -> str:
    with file.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{file} is over {MAX_BYTES // 10**6} MB: too large for GPQA.", _HINT)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{file}, line {line}: it is not UTF-8 text.", _HINT) from None
