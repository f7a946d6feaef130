from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sia_tui.store.project import Project


def project_of(config: Path | None, flags: Container[str] = ()) -> "Project":
    """The project that `--config` names, or else the one that the current folder is in."""
    from sia_tui.config.files import locate
    from sia_tui.store.project import Project

    return Project.at(locate(config, flags)[0])
