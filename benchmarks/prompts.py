"""The processor time and the memory that building a prompt takes, as the targets grow.

    python benchmarks/prompts.py

No model is called. The context is large enough for all the targets.
"""

import asyncio
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

from sia_tui.config.schema import Config
from sia_tui.core.secrets import Secrets
from sia_tui.propose.model import ModelProposer
from sia_tui.propose.proposer import Brief

SHAPES = [(20, 7_000), (200, 7_000), (1990, 7_000), (199, 300), (1990, 300)]
SHAPES += [(1, 39_000), (1, 390_000), (1, 3_900_000)]  # files, and the characters of each
REPEATS = 3


def source(index: int, length: int) -> str:
    function = "def step_{0}_{1}(rows):\n    return [row * {1} for row in rows if row]\n\n\n"
    return "".join(function.format(index, n) for n in range(length // 70 + 1))[:length]


async def build(root: Path, files: dict[str, str], trace: bool) -> float:
    """Seconds, or with `trace` the bytes at the peak, for a new proposer's first prompt."""
    llm = {"provider": "openai", "model": "none", "base_url": "http://127.0.0.1:9/v1"}
    settings = {"target": "src", "evaluate": "true", "metric": "score"}
    config = Config(root=root, llm=llm | {"context_tokens": 20_000_000}, **settings)
    proposer = ModelProposer(config, Secrets({}))
    await proposer.prepare()
    brief = Brief.first(files, emit=print, afford=print)
    profile = "\n".join(f"{path}:1(step)" for path in [*files][:30])
    if trace:
        tracemalloc.start()
    began = time.process_time()
    proposer.estimate(brief, profile)
    found = tracemalloc.get_traced_memory()[1] if trace else time.process_time() - began
    tracemalloc.stop()
    await proposer.close()
    return found


async def main() -> None:
    print("| Files | Size in all | Processor time | Peak memory |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        for count, length in SHAPES:
            files = {f"src/part_{index}.py": source(index, length) for index in range(count)}
            seconds = min([await build(root, files, trace=False) for _ in range(REPEATS)])
            peak, size = await build(root, files, trace=True) / 1e6, count * length / 1e6
            print(f"| {count:,} | {size:.2f} MB | {seconds * 1e3:.0f} ms | {peak:.1f} MB |")


if __name__ == "__main__":
    asyncio.run(main())
