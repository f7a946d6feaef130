"""A run's own Python environment.

Any start of its Python runs code from the wheels in it (.pth files), and an installer starts
it outside the sandbox. So an environment is never added to: a change builds a fresh one.
"""

import asyncio
import os
import re
import shutil
import signal
import sys
import venv
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from sia_tui.core.display import one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.workspace.tree import erase

_INSTALLED = "sia-requirements.txt"  # written last, so it marks a complete environment
_PASSED = re.compile(
    r"PATH|HOME|TMPDIR|LANG|NETRC|LD_LIBRARY_PATH|(LC|PIP|UV|XDG|SSL)_\w+|\w+_(PROXY|CA_BUNDLE)",
    re.IGNORECASE,
)


def requirements_in(text: str) -> list[str]:
    """The lines of a requirements file, without comments and blank lines."""
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return [line for line in lines if line]


async def provide(folder: Path, requirements: Sequence[str], say: Callable[[str], None]) -> Path:
    """Returns the Python of the venv at `folder`, rebuilt unless it meets `requirements`.

    Each of those is a line of a requirements file, or several.
    """
    folder = folder.absolute()
    python, previous = folder / "bin" / "python", folder.with_name(f"{folder.name}.previous")
    wanted = list(dict.fromkeys(requirements_in("\n".join(requirements))))
    try:
        _keep_or_restore(folder, previous)
        if _is_complete(folder):
            if set(wanted) <= set((folder / _INSTALLED).read_text().splitlines()):
                return python
            folder.rename(previous)
        try:
            await _build(folder, wanted, say)
        finally:
            _keep_or_restore(folder, previous)
    except OSError as error:
        raise SiaError(f"Cannot make the environment {folder}: {error}.") from error
    return python


def _is_complete(folder: Path) -> bool:
    return (folder / _INSTALLED).is_file() and (folder / "bin" / "python").exists()


def _keep_or_restore(folder: Path, previous: Path) -> None:
    """Keeps the new environment if it is complete, and otherwise restores the previous one."""
    if _is_complete(folder):
        erase(previous)
        return
    erase(folder)
    if previous.exists():
        previous.rename(folder)


async def _build(folder: Path, wanted: list[str], say: Callable[[str], None]) -> None:
    venv.create(folder, symlinks=True)
    (folder / ".gitignore").write_text("*\n")
    listed = folder / "wanted.txt"
    listed.write_text("".join(f"{line}\n" for line in wanted))
    if wanted:
        say(f"Installing {one_line(', '.join(wanted))} into the run's environment.")
        python = str(folder / "bin" / "python")
        quiet = ["--no-input", "--disable-pip-version-check"]
        if uv := shutil.which("uv"):
            install = [uv, "pip", "install", "--python", python]
        elif find_spec("pip"):  # sia's own pip saves the seconds that ensurepip takes
            install = [sys.executable, "-m", "pip", "--python", python, "install", *quiet]
        else:
            await _run([python, "-m", "ensurepip"], folder)
            install = [python, "-m", "pip", "install", *quiet]
        await _run([*install, "--only-binary", ":all:", "-r", str(listed)], folder)
    listed.rename(folder / _INSTALLED)


async def _run(command: list[str], folder: Path) -> None:
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env={name: value for name, value in os.environ.items() if _PASSED.fullmatch(name)},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        output, _ = await process.communicate()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        raise
    if process.returncode:
        lines = Secrets(os.environ).mask(output.decode(errors="replace")).strip().splitlines()
        raise SiaError(
            "\n".join(["The packages could not be installed:", *map(one_line, lines[-8:])]),
            "Check the names in requirements.txt, and the network. Only wheels are installed.",
        )
