"""Builds the real GPQA task from the user's CSV file, using the bundled task as a template."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from sia_tui.core.bundled import bundled
from sia_tui.core.display import counted
from sia_tui.core.errors import ConfigError
from sia_tui.generations.scaffold import new_task
from sia_tui.generations.scaffold.tables import Table, read_table

_ANSWERS = ("Correct Answer", "Incorrect Answer 1", "Incorrect Answer 2", "Incorrect Answer 3")
_COLUMNS = ("Question", *_ANSWERS, "High-level domain", "Subdomain")
_HINT = f"Give a CSV file whose header has: {', '.join(_COLUMNS)}."
_MEND = "Mend or remove the row."


@dataclass(frozen=True)
class GpqaQuestion:
    text: str
    right: str
    wrong: tuple[str, ...]
    domain: str
    subdomain: str

    def options(self) -> dict[str, str]:
        """Orders the options by hash, so that position does not reveal the right answer."""
        shuffled = sorted(
            (self.right, *self.wrong),
            key=lambda option: hashlib.sha256(f"{self.text}\n{option}".encode()).digest(),
        )
        return dict(zip("ABCD", shuffled, strict=True))


def import_gpqa(file: Path, folder: Path) -> list[str]:
    """Returns what to tell the user. Nothing is written unless every row is good."""
    table = read_table(file)
    questions = list(_read(table))
    if not questions:
        raise ConfigError(f"{file} has no questions.", _HINT)
    with new_task(bundled("tasks") / "gpqa", folder):
        ignored = "# GPQA's authors ask that it not be published.\n/data/\n"
        (folder / ".gitignore").write_text(ignored)
        write_questions(folder, questions)
        (folder / "README.md").unlink()  # it describes the bundled questions
        settings = yaml.safe_load((folder / "task.yaml").read_bytes())
        settings["description"] = f"GPQA, imported from {file.name}"
        settings["source"] = str(file.resolve())
        settings["limits"]["max_eval_seconds"] = max(3600, 60 * len(questions))
        (folder / "task.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return [
        *table.notes,
        f"Wrote {counted(len(questions), 'gpqa question')} to {folder}.",
        "Its authors ask that they not be published, and a run's trajectories hold them too.",
    ]


def write_questions(folder: Path, questions: Sequence[GpqaQuestion]) -> None:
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


def _read(table: Table) -> Iterator[GpqaQuestion]:
    places = {column: table.column(column, _HINT) for column in _COLUMNS}
    for line, *row in zip(table.lines, *table.columns, strict=True):
        text, right, *wrong, domain, subdomain = (row[at] for at in places.values())
        if empty := [column for column in ("Question", *_ANSWERS) if not row[places[column]]]:
            raise table.error(line, f"{empty[0]!r} is empty", _MEND)
        if right in wrong:  # two wrong answers may be equal: GPQA has such rows
            raise table.error(line, "the correct answer is also among the incorrect ones", _MEND)
        yield GpqaQuestion(text, right, tuple(wrong), domain, subdomain)
