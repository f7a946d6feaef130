"""Runs the user's editor on temporary copies of files."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from sia_tui.core.errors import SiaError

_HINT = "Set VISUAL or EDITOR, to `nano` or `code --wait` for example."


def edit(texts: Mapping[str, str]) -> dict[str, str]:
    """The edited texts, by path. The editor uses the terminal until it exits."""
    try:
        with tempfile.TemporaryDirectory(prefix="sia-edit-") as folder:
            files = {path: Path(folder, path) for path in texts}
            for path, file in files.items():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(texts[path], "utf-8", "surrogateescape")
            if code := _run([*_command(), *map(str, files.values())]):
                how = "was interrupted" if code < 0 else f"ended with exit code {code}"
                raise SiaError(f"The editor {how}, so nothing was changed.")
            return {
                path: file.read_text("utf-8", "surrogateescape") for path, file in files.items()
            }
    except (OSError, ValueError) as error:
        raise SiaError(f"Could not edit the proposal: {error}.", _HINT) from error


def _command() -> list[str]:
    for name in ("VISUAL", "EDITOR"):
        if words := shlex.split(os.environ.get(name, "")):
            return [os.path.expanduser(words[0]), *words[1:]]  # noqa: PTH111 (keeps a "./")
    if found := shutil.which("nano") or shutil.which("vi"):
        return [found]
    raise SiaError("There is no editor.", _HINT)


def _run(command: list[str]) -> int:
    # Ctrl+C is for the editor, and must not end the run. A child would inherit SIG_IGN.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call(command)
    finally:
        signal.signal(signal.SIGINT, before)
