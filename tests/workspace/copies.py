"""Running commands in a pool of copies, without a session."""

from contextlib import asynccontextmanager

from sia_tui.config.load import load_config
from sia_tui.core.secrets import Secrets
from sia_tui.store.files import File, Version
from sia_tui.workspace.interface import RunRequest
from sia_tui.workspace.local import CopyPool
from sia_tui.workspace.snapshot import CopyRules

CANDIDATE = Version.of({"knob.txt": File(b"level = 2\n")})


@asynccontextmanager
async def opened(root, size=1, emit=lambda _: None):
    config = load_config(root)
    pool = CopyPool(config, Secrets({}), lambda: CopyRules.of(config, CANDIDATE.files), size)
    try:
        await pool.start(emit)
        await pool.renew()
        yield pool
    finally:
        await pool.close()


async def run(worker, command, on_output=len, version=CANDIDATE):
    return await worker.run(RunRequest(command=command, version=version, timeout=60), on_output)


async def outputs(root, *commands):
    """The lines that each command prints, when they run in one copy after another."""
    async with opened(root) as pool, pool.lease() as worker:
        return [(await run(worker, command)).log.splitlines() for command in commands]
