"""A ShinkaEvolve task: initial.*, evaluate.py, and settings in run_evo.py or a YAML file."""

import ast
import glob
import re
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

from sia_tui.core.errors import ConfigError
from sia_tui.importers.evolved import Evaluation, find_program, parse
from sia_tui.importers.task import ImportedTask, Request, ToolSettings, is_yaml

_STAND_INS = {"shinka.core.run_shinka_eval", "shinka.core.wrap_eval.run_shinka_eval"}
_SECTIONS = {"EvolutionConfig": "evo_config.", "DatabaseConfig": "db_config."}
_VENDORS = {"anthropic": r"claude-", "openai": r"gpt-\d|o\d"}
_COMPUTED = "<computed>"  # in place of what only running the file could tell
_LONGEST = 200_000  # characters of a text


def recognises(root: Path) -> bool:
    with suppress(OSError):
        evaluates = b"results_dir" in (root / "evaluate.py").read_bytes()
        return evaluates and any(root.glob("initial.*"))
    return False


def read(request: Request) -> ImportedTask:
    def holds(pattern: str) -> Any:
        return lambda name: name.endswith(".py") and re.search(pattern, request.text(name))

    launchers = request.find(holds(r"EvolutionConfig\("), "run_evo.py", "run*.py")
    launcher = _Launcher(request.text(launchers[0]) if launchers else "")
    configs = request.find(is_yaml, *launcher.yaml_names, "shinka.y*ml", "shinka*.y*ml")
    config = ToolSettings.from_yaml(request.root, next(iter(configs), None))
    known = {name: value for name, value in launcher.values.items() if value != _COMPUTED}
    config.values = launcher.values | config.values | known
    config.source = " or ".join([*configs[:1], *launchers[:1]])
    notes = [f"Read {configs[0]}. To use another, name it after --from."] if configs[1:] else []

    def named(setting: str) -> list[str]:
        name = Path(_known(config, setting, str) or "").name
        return [glob.escape(name)] if (request.root / name).is_file() else []

    usual = [*named("job_config.eval_program_path"), "evaluate.py"]
    evaluates = holds("results_dir")
    evaluators = request.find(lambda name: name not in launchers and evaluates(name), *usual)
    if not evaluators:
        raise ConfigError(
            "There is no evaluate.py here, nor another file that takes --results_dir.",
            "Run this in the task's folder, or name its files: sia init --from shinka FILE...",
        )
    patterns = named("evo_config.init_program_path") or ["initial.*"]
    program = find_program(request, [*evaluators, *launchers, *configs], *patterns)
    evaluation = Evaluation.of(request, program, evaluators[0])
    installed = evaluation.needs("shinka", _STAND_INS) or evaluation.mentions("early_stop_method")
    arguments = _known(config, "job_config.extra_cmd_args", dict[str, Any])
    settings = evaluation.settings("shinka", ["--installed"] if installed else [], arguments) | {
        "goal": _goal(config, notes),
        "workers": _known(config, "max_evaluation_jobs", int),
        "limits": {
            "max_iterations": _known(config, "evo_config.num_generations", int),
            "max_cost": _known(config, "evo_config.max_api_costs", float),
            "max_eval_seconds": _seconds(config),
        },
        "llm": _llm(config),
    }
    if evaluation.mentions("private"):
        settings["llm"] = _llm(config) | {"agent_impl": "direct"}
        notes.append("Keep llm.agent_impl at direct: an agent could work the private metrics out.")
    if installed:
        settings["sandbox"] = {"writable": ["~/docker_cache"]}  # importing shinka makes it
        notes.append("The evaluator uses parts of ShinkaEvolve itself, so keep it installed.")
    return ImportedTask("ShinkaEvolve", request.root, settings, config.left_out(), notes)


def _known(config: ToolSettings, name: str, kind: Any) -> Any:
    """Takes a setting, unless the launcher computes it."""
    return None if _COMPUTED in str(config.values.get(name)) else config.take(name, kind)


def _goal(config: ToolSettings, notes: list[str]) -> str:
    text: str = config.take("evo_config.task_sys_msg", str, "")
    if not (goal := text.replace(_COMPUTED, "").strip()):
        notes.append("No task_sys_msg was found. Describe the task in `goal`.")
    elif _COMPUTED in text:
        notes.append("A part of task_sys_msg is computed at run time. Add it to `goal`.")
    return goal


def _seconds(config: ToolSettings) -> int | None:
    if not (limit := _known(config, "job_config.time", str | int)):
        return None
    if not re.fullmatch(r"\d{1,9}(:\d\d){0,2}", str(limit)):  # YAML reads 1:00:00 as 3600
        raise ConfigError(f"{config.source}: the job's time must be written as HH:MM:SS.")
    return sum(int(part) * 60**at for at, part in enumerate(reversed(str(limit).split(":"))))


def _llm(config: ToolSettings) -> dict[str, str]:
    """The first of its models that a vendor's own API serves."""
    models = config.values.get("evo_config.llm_models")
    for model in models if isinstance(models, list) else ():
        for provider, family in _VENDORS.items():
            if re.match(family, str(model)):
                return {"provider": provider, "model": model}
    return {}


class _Launcher:
    """The settings that a run_evo.py spells out. The file is read, and never run."""

    def __init__(self, source: str) -> None:
        self.values: dict[str, Any] = {}  # by dotted name, as in the YAML files
        self.yaml_names = re.findall(r"""["']([\w.-]+\.ya?ml)["']""", source)
        self._names: dict[str, Any] = {}
        nodes = list(ast.walk(parse(source)))  # the outer statements come first
        for node in nodes:
            match node:
                case ast.Assign([ast.Name(target)], value) | ast.AnnAssign(
                    ast.Name(target), _, ast.expr() as value
                ):
                    self._names[target] = self._value(value)
                case ast.AugAssign(ast.Name(target) as old, operator, value):
                    self._names[target] = self._value(ast.BinOp(old, operator, value))
        for node in nodes:
            match node:
                case ast.Assign(
                    [ast.Subscript(ast.Subscript(_, ast.Constant(section)), ast.Constant(key))],
                    value,
                ):
                    self.values[f"{section!s}.{key!s}"] = self._value(value)
                case ast.Call(ast.Name(called) | ast.Attribute(_, called), _, keywords):
                    self._read_call(called, keywords)

    def _read_call(self, called: str, keywords: list[ast.keyword]) -> None:
        section = "job_config." if called.endswith("JobConfig") else _SECTIONS.get(called)
        if section or called.endswith("Runner"):
            for keyword in keywords:
                if keyword.arg and not keyword.arg.endswith("_config"):
                    self.values[(section or "") + keyword.arg] = self._value(keyword.value)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self._names.get(name, _COMPUTED)
            case ast.BinOp(left, ast.Add(), right):
                return self._joined([left, right])
            case ast.JoinedStr(parts):
                return self._joined(parts)
            case ast.BinOp(_, ast.Div(), ast.Constant(str() as name)):  # a folder / a file
                return name
            case ast.FormattedValue(inner) | ast.Call(ast.Name("str" | "Path"), [inner]):
                return self._value(inner)
            case ast.Call(ast.Attribute(inner, "strip" | "lstrip" | "rstrip"), []):
                return self._value(inner)
            case ast.Call(ast.Name("dedent") | ast.Attribute(_, "dedent"), [inner]):
                return textwrap.dedent(str(self._value(inner)))
        try:
            return ast.literal_eval(node)
        except (ValueError, TypeError):
            return _COMPUTED

    def _joined(self, parts: list[ast.expr]) -> str:
        return "".join(str(self._value(part)) for part in parts)[:_LONGEST]
