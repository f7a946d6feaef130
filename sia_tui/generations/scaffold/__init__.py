"""Creates task folders from templates, for `sia tasks new` and `sia tasks import`."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml
from jinja2 import StrictUndefined, Template

from sia_tui.core.errors import ConfigError
from sia_tui.workspace.tree import erase

STARTER, TABLE, COMPETITION = (
    Path(__file__).parent / f"{name}-task" for name in ("starter", "table", "competition")
)
_LOSSES = ("log-loss", "rmse", "mae", "rmsle")


def copy_task(source: Path, folder: Path) -> None:
    with new_task(source, folder):
        pass


@contextmanager
def new_task(source: Path, folder: Path) -> Iterator[None]:
    """Copies a template for the `with` block to complete, and removes it if the block fails."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(
            f"{folder} is there already, and is not an empty folder.",
            "Nothing was written. Name a new folder.",
        )
    new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # File by file, because copytree would carry over the modes of a read-only installation.
        for file in list(source.rglob("*")):
            name = file.relative_to(source)
            if file.is_file() and "__pycache__" not in name.parts:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / name)
        yield
    except BaseException:
        for path in [folder] if new else list(folder.iterdir()):
            erase(path)
        raise


def write_scoring(folder: Path, scoring: Mapping[str, object]) -> None:
    (folder / "data" / "public" / "scoring.json").write_text(json.dumps(scoring, indent=1) + "\n")


def describe(
    folder: Path,
    description: str,
    metric: str,
    source: Path,
    facts: Mapping[str, object],
    settings: Mapping[str, object],
) -> None:
    """Fill in an imported task's task.md, and write its task.yaml."""
    file = folder / "data" / "public" / "task.md"
    template = Template(file.read_text("utf-8"), undefined=StrictUndefined, trim_blocks=True)
    file.write_text(template.render(facts, metric=metric).strip() + "\n", "utf-8")
    usual = {
        "description": description,
        "metric": metric,
        "direction": "minimize" if metric in _LOSSES else "maximize",
        "calls_model": False,  # a model call for each row is costly, so it is opt-in
        "source": str(source.resolve()),
    }
    (folder / "task.yaml").write_text(yaml.safe_dump({**usual, **settings}, sort_keys=False))
