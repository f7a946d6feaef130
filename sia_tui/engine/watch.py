"""Noticing a hand edit at once, for the screen. Every write compares first in any case."""

from pathlib import Path

from sia_tui.core.events import Notice
from sia_tui.engine.steering import Steering
from sia_tui.evaluate.context import EvaluationContext


async def watch_files(context: EvaluationContext, steering: Steering) -> None:
    from watchfiles import awatch  # only the screen needs it

    root, checkout, file = context.store.folder, context.checkout, context.config.file
    head = (context.store.project.git_dir or root) / "HEAD"

    def matters(_: object, name: str) -> bool:
        path = Path(name)
        return path in (file, head) or (
            path.is_relative_to(root) and str(path.relative_to(root)) in checkout.left
        )

    folders = {
        context.config.root,
        root,
        head.parent,
        *((root / path).parent for path in checkout.read()),
    }
    # A cancellation waits for `rust_timeout` (ms) to run out.
    saves = awatch(*folders, watch_filter=matters, recursive=False, step=100, rust_timeout=200)
    try:
        async for _ in saves:
            if not checkout.branch_changed() and (edited := checkout.edits()):
                context.store.emit(Notice(f"{', '.join(edited)} was edited outside sia.", True))
            steering.wake()
    except (OSError, RuntimeError) as error:
        context.store.emit(Notice(f"Edits are noticed late, as files cannot be watched: {error}"))
