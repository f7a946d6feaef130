"""The whole engine on a real timing: 50 edits that change only a comment, then a true 2x gain.

Run from the repository root: python -m benchmarks.timing [SESSIONS]
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sia_tui.config.load import load_config
from sia_tui.core.bundled import bundled
from sia_tui.core.experiment import Experiment
from sia_tui.session.run import Session
from tests.scripted import ScriptedServer

USELESS = 50


def run_session(repeats: str) -> list[Experiment]:
    with TemporaryDirectory() as folder, ScriptedServer() as server:
        root = Path(shutil.copytree(bundled("tasks") / "primes", Path(folder, "primes")))
        naive = (root / "primes.py").read_text()
        halved = naive.replace("range(2, candidate)", "range(2, candidate // 2 + 1)")
        versions = [*(f"# Comment {i}.\n{naive}" for i in range(USELESS)), halved]
        server.script(*(f"An edit.\n\nprimes.py\n```\n{text}```\n" for text in versions))
        settings = {
            "llm": {"provider": "openai", "model": "scripted", "base_url": f"{server.url}/v1"},
            "limits": {"max_iterations": len(versions)},
            "judge": {"repeats": repeats},
        }
        with Session.new(load_config(root, settings), attended=False) as session:
            session.run(lambda _: None)
            return session.archive.history[1:]


def main() -> None:
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 1):
        for repeats in ("auto", "1"):
            *useless, gain = run_session(repeats)
            print(
                f"repeats {repeats:<4}  false keeps {sum(e.adopted for e in useless)} of {USELESS},"
                f" {sum(e.measurements for e in useless) / USELESS:.2f} measurements each;"
                f" the 2x gain was {gain.status} ({gain.reason})",
                flush=True,
            )


if __name__ == "__main__":
    main()
