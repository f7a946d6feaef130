"""The loops that peers.py times and that have no command of their own.

    python peers_loops.py bare|floor|gepa URL ITERATIONS

Each runs in the project's folder, and imports only what it needs.
"""

import json
import subprocess
import sys
from pathlib import Path

PROGRAM = Path("program.py")


def score(*command: str) -> float:
    return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[1])


def search(iterations: int, ask, measure) -> None:
    best, top = PROGRAM.read_text(), measure()
    for _ in range(iterations):
        candidate = ask([{"role": "user", "content": best}]).split("```\n")[1]
        PROGRAM.write_text(candidate)
        if (value := measure()) > top:
            best, top = candidate, value
        else:
            PROGRAM.write_text(best)


def bare(url: str, iterations: int) -> None:
    """Ask, write, measure, keep or revert: no SDK, no sandbox and no record."""
    from urllib.request import urlopen

    def ask(messages: list[dict[str, str]]) -> str:
        body = json.dumps({"model": "scripted", "messages": messages}).encode()
        with urlopen(f"{url}/chat/completions", body) as reply:
            return json.load(reply)["choices"][0]["message"]["content"]

    search(iterations, ask, lambda: score("sh", "measure.sh"))


def floor(url: str, iterations: int) -> None:
    """The bare loop with a streamed SDK call, a commit, one durable write and a least sandbox."""
    import sqlite3
    from io import BytesIO

    from gitdb import IStream, LooseObjectDB
    from openai import OpenAI

    client, objects = OpenAI(base_url=url), LooseObjectDB(".git/objects")
    journal = sqlite3.connect(".git/floor.db", isolation_level=None)
    journal.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (x)")
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    sandbox += ["--unshare-net", "--unshare-pid", "--bind", str(Path.cwd()), str(Path.cwd())]

    def store(kind: bytes, data: bytes) -> bytes:
        return objects.store(IStream(kind, len(data), BytesIO(data))).binsha

    def ask(messages: list[dict[str, str]]) -> str:
        events = client.chat.completions.create(model="scripted", messages=messages, stream=True)
        return "".join(choice.delta.content or "" for event in events for choice in event.choices)

    def measure() -> float:
        tree = store(b"tree", b"100644 program.py\0" + store(b"blob", PROGRAM.read_bytes())).hex()
        who = "floor <floor@localhost> 0 +0000"
        commit = store(b"commit", f"tree {tree}\nauthor {who}\ncommitter {who}\n\nTry\n".encode())
        Path(".git/refs/heads", commit.hex()[:12]).write_text(f"{commit.hex()}\n")
        journal.execute("INSERT INTO t VALUES (?)", [PROGRAM.read_bytes()])
        return score(*sandbox, "sh", "measure.sh")

    search(iterations, ask, measure)


def gepa(url: str, iterations: int) -> None:
    """At its defaults, it saves nothing."""
    from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

    def evaluate(candidate: str) -> float:
        PROGRAM.write_text(candidate + "\n")
        return score("sh", "measure.sh")

    config = GEPAConfig(
        EngineConfig(max_candidate_proposals=iterations),
        ReflectionConfig(reflection_lm="openai/scripted", reflection_lm_kwargs={"api_base": url}),
    )
    found = optimize_anything(
        PROGRAM.read_text(), evaluator=evaluate, objective="Raise the score.", config=config
    )
    PROGRAM.write_text(found.best_candidate + "\n")


if __name__ == "__main__":
    name, url, iterations = sys.argv[1:]
    {"bare": bare, "floor": floor, "gepa": gepa}[name](url, int(iterations))
