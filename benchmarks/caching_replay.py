"""One run for caching.py: sia, from PYTHONPATH, in one process with its model and its clock.

It is started in the project with a JSON object of settings, and prints its bill as the last line.
"""

import ast
import json
import sys
import time
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from caching_rules import MODELS, Cache, blocks

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from scripted import Reply, ScriptedServer

EVALUATE = "python3 bench.py"
REPLY_SECONDS, REPLY_TOKENS = 30, 600
ASK = "SHOW {path}"  # how a reply asks for a file that it was not shown whole


class Clock:
    """Replaces time.monotonic, so that sia sees the time that the cache sees."""

    def __init__(self) -> None:
        self.skipped, real = 0.0, time.monotonic
        time.monotonic = lambda: real() + self.skipped


def simulate_evaluations(clock: Clock, seconds: float, package: str) -> None:
    """An evaluation takes so long. Its score is the package's size, plus what each edit says."""
    score = (
        f"find {package} -name '*.py' -exec cat {{}} + | awk '{{n += length}}"
        ' /^ *_attempt = / {n += $3} END {print "calls:", 1000000 + n}\''
    )
    is_earlier = find_spec("sia_tui.sandbox") is None
    module, name = ("measure", "measure") if is_earlier else ("sandbox", "run")
    runner = import_module(f"sia_tui.{module}.runner").Runner
    real = getattr(runner, name)

    async def run(self, command, *arguments, **named):
        result = await real(self, command.replace(EVALUATE, score), *arguments, **named)
        if EVALUATE not in command:
            return result
        clock.skipped += seconds
        return replace(result, seconds=seconds)

    setattr(runner, name, run)


class Proposer:
    """Makes each planned edit. It edits only what it sees, and else asks for the file first."""

    def __init__(self, plan: list[tuple[str, bool]]) -> None:
        self.plan = plan
        self.done = self.asked = 0
        self._has_asked = False

    def reply(self, prompt: str) -> str:
        path, wins = self.plan[self.done]
        text = Path(path).read_text()
        if not all(line in prompt for line in text.splitlines()):
            if self._has_asked:
                return f"{path} was asked for, and has not come."
            self.asked, self._has_asked = self.asked + 1, True
            return ASK.format(path=path)
        self.done, self._has_asked = self.done + 1, False
        places = _places(text)
        line = places[self.done * 7 % len(places)]
        indent = line[: -len(line.lstrip())]
        added = [f"_attempt = {(-5000 if wins else 5000) - self.done}"]
        added += (
            f"_value_{n} = getattr(object, '__name__', None)  # look it up once" for n in range(5)
        )
        new = "".join(f"{indent}{each}\n" for each in added) + line
        return (
            f"Attempt {self.done}: look the attributes up once before the loop in {path}, since"
            f" each lookup is a call on the hot path.\n\n{path}\n"
            f"<<<<<<< SEARCH\n{line}\n=======\n{new}\n>>>>>>> REPLACE\n"
        )


def _places(text: str) -> list[str]:
    """The lines that begin an indented statement, and occur once."""
    lines, kinds = text.splitlines(), (ast.Assign, ast.Return, ast.For, ast.Expr, ast.FunctionDef)
    nodes = [n for n in ast.walk(ast.parse(text)) if isinstance(n, kinds) and n.col_offset]
    starts = (lines[n.lineno - 1] for n in nodes if not getattr(n, "decorator_list", ()))
    return [line for line in starts if text.count(line.strip()) == 1 and "_attempt" not in line]


def main() -> None:
    given = json.loads(sys.argv[1])
    clock, proposer = Clock(), Proposer(given["plan"])
    cache = Cache(model := MODELS[given["model"]])
    simulate_evaluations(clock, given["seconds"], given["package"])

    def answer(body: dict) -> Reply:
        if given["requests"]:
            Path(given["requests"], f"{len(server.requests):03}.json").write_text(json.dumps(body))
        usage = cache.usage(body, time.monotonic())
        usage["completion_tokens" if "prompt_tokens" in usage else "output_tokens"] = REPLY_TOKENS
        clock.skipped += REPLY_SECONDS
        text = proposer.reply("".join(text for text, _ in blocks(body)))
        return Reply(text, usage=usage, output_tokens=REPLY_TOKENS)

    with ScriptedServer() as server, suppress(SystemExit):
        server.default = answer
        url = server.url + ("/v1" if model.provider == "openai" else "")
        flags = f"--provider {model.provider} --model {given['model']} --base-url {url}"
        sys.argv = ["sia", "run", "--json", "--review", "none", *flags.split()]
        try:
            import_module("sia_tui.cli").main()
        finally:
            output = len(server.requests) * REPLY_TOKENS * model.output / 1e6
            bill = {"dollars": cache.dollars, "output": output, "sent": cache.sent}
            print(json.dumps(bill | {"read": cache.read, "asked": proposer.asked}))


if __name__ == "__main__":
    main()
