"""Runs the user's editor on temporary copies of files."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path

from sia_tui.core.errors import SiaError

_HINT = "Set VISUAL or EDITOR, to `nano` or `code --wait` for example."
_AT_A_LINE: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        ("vi", "vim", "nvim", "nano", "pico", "emacs", "emacsclient", "micro", "kak", "gedit"),
        ("+{line}", "{file}"),
    ),
    **dict.fromkeys(("code", "codium", "cursor"), ("--goto", "{file}:{line}")),
    **dict.fromkeys(("hx", "subl", "zed"), ("{file}:{line}",)),
}


def edit(texts: Mapping[str, str], before: Mapping[str, str]) -> dict[str, str]:
    """The edited texts, by path. The editor opens where the first differs from `before`."""
    try:
        with tempfile.TemporaryDirectory(prefix="sia-edit-") as folder:
            files = {path: Path(folder, path) for path in texts}
            for path, file in files.items():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(texts[path], "utf-8", "surrogateescape")
            command, names = _command(), [*map(str, files.values())]
            if first := next(iter(texts), ""):
                line = _first_change(before.get(first, ""), texts[first])
                form = _AT_A_LINE.get(Path(command[0]).name, ("{file}",))
                names[:1] = (word.format(file=names[0], line=line) for word in form)
            if code := _run([*command, *names]):
                how = "was interrupted" if code < 0 else f"ended with exit code {code}"
                raise SiaError(f"The editor {how}, so nothing was changed.")
            return {
                path: file.read_text("utf-8", "surrogateescape") for path, file in files.items()
            }
    except (OSError, ValueError) as error:
        raise SiaError(f"Could not edit the proposal: {error}.", _HINT) from error


def _first_change(old: str, new: str) -> int:
    lines = zip_longest(old.split("\n"), new.split("\n"))
    return next((n for n, (before, after) in enumerate(lines, 1) if before != after), 1)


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
