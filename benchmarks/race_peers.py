"""The peers' side of race.py: OpenEvolve's evaluator, and GEPA's loop.

    python race_peers.py URL MEASUREMENTS defaults|tuned

It runs in the project's folder, in the peer's own environment.
"""

import json
import socket
import sys
from pathlib import Path
from urllib.request import urlopen

PROGRAM = Path("program.py")


def measure(program: str) -> dict[str, float]:
    with socket.create_connection(("127.0.0.1", int(Path("port").read_text()))) as connection:
        connection.sendall(f"{program}\nEND\n".encode())
        lines = (line.rpartition(" ") for line in connection.makefile())
        return {name.removesuffix(":"): float(value) for name, _, value in lines}


def evaluate(path: str) -> dict[str, float]:
    return {"combined_score": measure(Path(path).read_text())["score"]}


def gepa(url: str, most: int, tuned: bool) -> None:
    """It keeps its best version in program.py."""
    from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

    measurements = 0

    def ask(prompt: str) -> str:
        body = json.dumps({"messages": [{"role": "user", "content": prompt}]}).encode()
        with urlopen(f"{url}/chat/completions", body) as reply:
            return json.load(reply)["choices"][0]["message"]["content"]

    def score(candidate: str) -> tuple[float, dict]:
        nonlocal measurements
        measurements += 1
        cases = measure(candidate)
        return cases.pop("score"), {"scores": cases} if cases and not tuned else {}

    def is_done(state) -> bool:
        scores = state.program_full_scores_val_set
        (best,) = state.program_candidates[scores.index(max(scores))].values()
        PROGRAM.write_text(best)
        return measurements >= most

    tuning = {"cache_evaluation": True, "acceptance_criterion": "improvement_or_equal"}
    engine = EngineConfig(**tuning if tuned else {})
    config = GEPAConfig(engine, ReflectionConfig(reflection_lm=ask), stop_callbacks=is_done)
    found = optimize_anything(
        PROGRAM.read_text(), evaluator=score, objective="Raise the score.", config=config
    )
    PROGRAM.write_text(found.best_candidate)


if __name__ == "__main__":
    gepa(sys.argv[1], int(sys.argv[2]), sys.argv[3] == "tuned")
