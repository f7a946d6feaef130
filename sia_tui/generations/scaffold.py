"""Start a task folder as a copy of one that works."""

import shutil
from pathlib import Path

from sia_tui.core.errors import ConfigError

STARTER = Path(__file__).parent / "starter-task"


def copy_task(source: Path, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(
            f"{folder} is there already, and is not an empty folder.",
            "Nothing was written. Name a new folder.",
        )
    # File by file, because copytree would carry over the modes of a read-only installation.
    for file in list(source.rglob("*")):
        name = file.relative_to(source)
        if file.is_file() and "__pycache__" not in name.parts:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)
