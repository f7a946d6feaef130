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
    """The bare loop with a streamed SDK call, one durable write, a commit and a new sandbox.

    git and bubblewrap get the commands that sia gives them, and none of sia's own work is done.
    """
    import os
    import sqlite3
    from tempfile import mkdtemp

    from openai import OpenAI

    from sia_tui.config.schema import SandboxSettings
    from sia_tui.sandbox import bubblewrap
    from sia_tui.sandbox.policy import Policy, SandboxView
    from sia_tui.store.fast_import import FastImport, commit_command, file_commands
    from sia_tui.store.files import File

    client, git, root = OpenAI(base_url=url), FastImport(Path(".git")), Path.cwd()
    journal = sqlite3.connect(".git/floor.db", isolation_level=None)
    journal.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (x)")
    policy = Policy.of(SandboxSettings(), root, os.environ).for_copy(root)
    view = SandboxView(root, read_only=(root / "measure.sh", root / "sia.yaml"))
    sandbox = bubblewrap.arguments(policy, view, mkdtemp(dir=Path.home()), "", covers_sockets=True)
    del sandbox[(gate := sandbox.index("--file")) : gate + 3]  # only sia's timing needs it

    def ask(messages: list[dict[str, str]]) -> str:
        events = client.chat.completions.create(model="scripted", messages=messages, stream=True)
        return "".join(choice.delta.content or "" for event in events for choice in event.choices)

    def measure() -> float:
        data = PROGRAM.read_bytes()
        ref = f"refs/floor/{journal.execute('INSERT INTO t VALUES (?)', [data]).lastrowid}"
        edits = file_commands("", {}, {PROGRAM.name: File(data)})
        git.update(ref, commit_command(ref, None, "Try") + edits)
        return score("bwrap", *sandbox, "/bin/sh", "-c", "sh measure.sh")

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
