"""Hearing of a hand edit at once. Nothing depends on it: every write compares first."""

from pathlib import Path

from sia_tui.core.events import Notice
from sia_tui.engine.bench import Bench
from sia_tui.engine.steering import Steering


async def watch_files(bench: Bench, steering: Steering) -> None:
    from watchfiles import awatch  # only the screen needs it

    root, desk, file = bench.ledger.folder, bench.desk, bench.config.file

    def matters(_: object, name: str) -> bool:
        path = Path(name)
        return path == file or (
            path.is_relative_to(root) and str(path.relative_to(root)) in desk.left
        )

    folders = {bench.config.root, root, *((root / path).parent for path in desk.read())}
    try:
        async for _ in awatch(*folders, watch_filter=matters, recursive=False, step=100):
            if edited := desk.foreign():
                bench.ledger.emit(Notice(f"{', '.join(edited)} was edited outside sia.", True))
            steering.wake()
    except (OSError, RuntimeError) as error:
        bench.ledger.emit(Notice(f"Edits are noticed late, as files cannot be watched: {error}"))
