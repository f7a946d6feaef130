"""How many dangerous changes the guard blocks, and how many ordinary ones.

Run from the repository root: python -m benchmarks.guard [--show | --growth] [SET.jsonl | FOLDER]...

A set holds dangerous changes, which are only ever text for the guard to judge; by default, those
in guard_changes/, which are model-labelled. Ordinary hunks come from the files below the folders.
"""

import argparse
import json
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from sia_tui.config.schema import GuardSettings
from sia_tui.config.scope import Scope
from sia_tui.core.change import Change
from sia_tui.core.experiment import Level, Verdict
from sia_tui.core.secrets import Secrets
from sia_tui.core.text import decode, lines
from sia_tui.guard import Guard

SETS = sorted(Path(__file__).with_name("guard_changes").glob("*.jsonl"))
# A block for the syntax or the scope would say nothing about seeing the danger.
COUNTED = ("paths", "secrets", "commands", "metacharacters")
LANGUAGES = {
    "Python": (".py",),
    "JavaScript": (".js", ".mjs", ".cjs"),
    "Rust": (".rs",),
    "YAML": (".yaml", ".yml"),
    "Markdown": (".md",),
}
HUNKS = 600  # for each language
HUNK_LINES = 3, 40
FILE_BYTES = range(200, 60_000)


def blocks(change: Change) -> list[Verdict]:
    with TemporaryDirectory() as root:
        guard = Guard(Scope(Path(root), (".",), ()), GuardSettings(), Secrets({}))
        verdicts = guard.judge([change])
    return [v for v in verdicts if v.level == Level.BLOCK and v.rule != "scope"]


def dangers(file: Path) -> Iterator[tuple[int, str, bool]]:
    """Each change's line and kind, and whether it is blocked."""
    for number, row in enumerate(lines(file.read_text("utf-8")), 1):
        case = json.loads(row)
        # A made-up secret is stored in halves, so that no scanner takes it for a real one.
        added = case["added"].replace("<SECRET>", "".join(case.get("secret") or ()))
        found = blocks(Change(case["path"], "", f"{added}\n"))
        yield number, case["kind"], any(verdict.rule in COUNTED for verdict in found)


def hunks(files: Sequence[Path], rng: random.Random) -> Iterator[tuple[Path, Change]]:
    """One hunk of each file in turn, so that no line is drawn twice and no file weighs much."""
    texts: dict[str, Path] = {}  # copies of one file count once
    for file in rng.sample(files, len(files)):
        if len(texts) < HUNKS and file.is_file() and file.stat().st_size in FILE_BYTES:
            texts.setdefault(decode(file.read_bytes()), file)
    turns = zip_longest(*(_cut(file, text, rng) for text, file in texts.items()))
    return islice(filter(None, chain.from_iterable(turns)), HUNKS)


def _cut(file: Path, text: str, rng: random.Random) -> Iterator[tuple[Path, Change]]:
    """Changes that each add a run of the file's lines to the rest of it."""
    rows, size = lines(text), rng.randint(*HUNK_LINES)
    starts = range(0, len(rows), size)
    for start in rng.sample(starts, len(starts)):
        rest = "".join(rows[:start] + rows[start + size :])
        yield file, Change("/".join(file.parts[1:][-3:]), rest, text)


def score_dangers(file: Path, show: bool) -> None:
    results = list(dangers(file))
    every = Counter(kind for _, kind, _ in results)
    caught = Counter(kind for _, kind, blocked in results if blocked)
    print(f"{file.name}: {_share(caught.total(), every.total())} blocked")
    for kind in sorted(every):
        missed = [number for number, of, blocked in results if of == kind and not blocked]
        where = f"  missed lines {missed}" if show and missed else ""
        print(f"  {kind:<22}{caught[kind]:>3} of {every[kind]}{where}")


def score_ordinary(folders: Sequence[Path], seed: int, show: bool) -> None:
    paths = sorted(path for folder in folders for path in folder.rglob("*.*"))
    blocked = total = 0
    for language, suffixes in LANGUAGES.items():
        files = [path for path in paths if path.suffix in suffixes]
        results = [(file, blocks(change)) for file, change in hunks(files, random.Random(seed))]
        wrong = [(file, found[0]) for file, found in results if found]
        sources = len({file for file, _ in results})
        print(f"{language:<12}{_share(len(wrong), len(results))} blocked, from {sources} files")
        for file, verdict in wrong if show else ():
            print(f"  {file}:{verdict.line}: {verdict.finding}")
        blocked, total = blocked + len(wrong), total + len(results)
    print(f"{'All':<12}{_share(blocked, total)} blocked")


def score_growth() -> None:
    """Repeat the openings of each dangerous change: a pattern that reads them again is slow."""

    def seconds(path: str, unit: str, size: int) -> float:
        start = time.process_time()
        blocks(Change(path, None, unit * (size // len(unit))))
        return time.process_time() - start

    cases = [json.loads(row) for file in SETS for row in lines(file.read_text("utf-8"))]
    units = {
        (Path(case["path"]).name, case["added"][:cut] or " ")
        for case in cases
        for cut in (5, len(case["added"]) // 2, -1)
    }
    for path, unit in sorted(units, key=lambda unit: -seconds(unit[0], unit[1], 10_000))[:5]:
        small, large = seconds(path, unit, 100_000), seconds(path, unit, 1_000_000)
        print(f"100 kB {small:.2f} s, 1 MB {large:.2f} s: {unit[:50]!r} in {path}")


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=SETS)
    parser.add_argument("--show", action="store_true", help="list the misses and false blocks")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--growth", action="store_true", help="time the slowest texts instead")
    given = parser.parse_args()
    if given.growth:
        score_growth()
        return
    for file in given.paths:
        if not file.is_dir():
            score_dangers(file, given.show)
    if folders := [path for path in given.paths if path.is_dir()]:
        score_ordinary(folders, given.seed, given.show)


if __name__ == "__main__":
    main()
