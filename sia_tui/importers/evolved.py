"""What OpenEvolve's and ShinkaEvolve's tasks share: one program, and an evaluator in Python."""

import ast
import json
import os
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sia_tui.config.scripts import IMPORTED_SCRIPT, project_python
from sia_tui.core.errors import ConfigError
from sia_tui.core.evolve_blocks import has_blocks
from sia_tui.importers.task import Request


@dataclass(frozen=True)
class Evaluation:
    request: Request
    program: str
    evaluator: str
    sources: dict[str, str]  # the evaluator, and the task's modules that it imports
    imports: frozenset[str]  # by all of those, as dotted names

    @classmethod
    def of(cls, request: Request, program: str, evaluator: str) -> "Evaluation":
        sources: dict[str, str] = {}
        imports: set[str] = set()
        folder, waiting = (request.root / evaluator).parent, [evaluator]
        while waiting:
            name = waiting.pop()
            sources[name] = request.text(name)
            for module in {*_imports(parse(sources[name]))} - imports:
                imports.add(module)
                top = module.partition(".")[0]
                files = [*folder.glob(f"{top}.py"), *folder.glob(f"{top}/**/*.py")]
                names = {os.path.relpath(file, request.root) for file in files}
                waiting += names - {program, *sources, *waiting}
        return cls(request, program, evaluator, sources, frozenset(imports))

    def mentions(self, word: str) -> bool:
        return any(word in source.replace("'", '"') for source in self.sources.values())

    def needs(self, package: str, stand_ins: Collection[str]) -> bool:
        """Whether it imports more of the tool than our script stands in for."""
        return any(n.partition(".")[0] == package and n not in stand_ins for n in self.imports)

    def settings(self, tool: str, options: Sequence[object], arguments: object) -> dict[str, Any]:
        if arguments:
            options = [*options, "--arguments", json.dumps(arguments, default=str)]
        python = project_python(self.request.root)
        words = [python, IMPORTED_SCRIPT, tool, self.evaluator, self.program]
        return {
            "target": [self.program],
            "evaluate": shlex.join([*words, *map(str, options)]),
            "metric": "combined_score",
            "direction": "maximize",
            "protect": sorted(self.sources),
        }


def find_program(request: Request, others: Collection[str | None], *patterns: str) -> str:
    """The named file that is none of the `others`, or else the one that a pattern matches."""
    found = request.find(lambda name: name not in others, *patterns)
    marked = [name for name in found if has_blocks(request.text(name))]
    programs = request.flags.get("target") or (marked if len(marked) == 1 else found)
    if len(programs) != 1 or not (request.root / programs[0]).is_file():
        said = f"one of {', '.join(programs)}" if programs[1:] else f"such as {patterns[0]}"
        raise ConfigError(f"The task needs one program file, {said}.", "Name it with --target.")
    return os.path.relpath(request.root / programs[0], request.root)


def parse(source: str) -> ast.Module:
    """The user's Python may be newer than ours, so a file that does not parse reads as empty."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def _imports(module: ast.Module) -> Iterator[str]:
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
