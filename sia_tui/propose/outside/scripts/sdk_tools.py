"""Shell and edit tools for SDKs that have none. The docstrings are shown to the model."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

_SECONDS, _SHOWN = 300, 20_000


def shell(command: str) -> str:
    """Run a shell command in the project: to list, read and search files, or to try a change."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command.replace("\0", ""),
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        )
        try:
            ending = f"exit code {process.wait(_SECONDS)}"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            ending = f"stopped after {_SECONDS} seconds"
        skipped = output.seek(0, os.SEEK_END) - _SHOWN
        output.seek(0)
        data = output.read(_SHOWN // 2)
        if skipped > 0:
            data += f"\n[{skipped:,} bytes left out]\n".encode()
            output.seek(skipped, os.SEEK_CUR)
        data += output.read(_SHOWN // 2)
    return f"{data.decode(errors='replace').rstrip()}\n[{ending}]".lstrip("\n")


def edit(path: str, old: str, new: str) -> str:
    """Replace `old`, which must occur once in the file, by `new`. An empty `old` writes it anew."""
    file = Path(path)
    try:
        if old:
            text = file.read_text("utf-8")
            if (count := text.count(old)) != 1:
                return f"Nothing was changed: `old` occurs {count} times in {path}."
            new = text.replace(old, new)
        data = new.encode()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    except (OSError, ValueError) as error:
        return f"Nothing was changed: {error}"
    return f"{path} is changed."
