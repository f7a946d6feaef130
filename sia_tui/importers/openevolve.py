"""An OpenEvolve task: initial_program.*, evaluator.py and config.yaml."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeInt

from sia_tui.config.schema import Seconds
from sia_tui.core.errors import ConfigError
from sia_tui.importers.evolved import Evaluation, find_program
from sia_tui.importers.task import ImportedTask, Request, ToolSettings, is_yaml

_PROGRAMS = ("initial_program.*", "init_program.*", "initial_prompt.txt")
_STAND_INS = {"openevolve.evaluation_result.EvaluationResult", "openevolve.evaluation_result"}
_START_UP_SECONDS = 60  # for the evaluator's imports


class _Model(BaseModel):
    name: str
    weight: float = 1
    api_base: str | None = None
    api_key: str | None = None
    provider: str | None = None


def recognises(root: Path) -> bool:
    return (root / "evaluator.py").is_file() and any(any(root.glob(name)) for name in _PROGRAMS)


def read(request: Request) -> ImportedTask:
    def is_evaluator(name: str) -> object:
        defines = r"(?m)^(def evaluate\(|evaluate *=|from .* import .*\bevaluate\b)"
        is_usual = Path(name).name == "evaluator.py"
        return name.endswith(".py") and (is_usual or re.search(defines, request.text(name)))

    evaluators = request.find(is_evaluator, "evaluator.py", "eval*.py")
    if not evaluators:
        raise ConfigError(
            "There is no evaluator.py here, nor another file with an `evaluate` function.",
            "Run this in the task's folder, or name its files: sia init --from openevolve FILE...",
        )
    # Of a program and an evaluator that both define `evaluate`, OpenEvolve takes the program first.
    evaluator = evaluators[-1 if evaluators[0] in request.files else 0]
    configs = request.find(is_yaml, "config.y*ml", "config*.y*ml")
    config = ToolSettings.from_yaml(request.root, next(iter(configs), None))
    program = find_program(request, [evaluator, *configs], *_PROGRAMS)
    evaluation, notes = Evaluation.of(request, program, evaluator), []
    if configs[1:]:
        notes.append(f"Read {configs[0]}. To use {configs[1]} or another, name it after --from.")
    if config.peek("evaluator.use_llm_feedback", bool):
        notes.append("No model grades a program here, so scores lack evaluator.use_llm_feedback.")
    settings = _measuring(evaluation, config, notes)
    settings["limits"] |= {
        "max_iterations": config.take("max_iterations", NonNegativeInt),
        "patience": max(0, config.take("early_stopping_patience", int, 0)),
    }
    settings |= {
        "goal": _goal(request, config),
        "workers": config.take("evaluator.parallel_evaluations", NonNegativeInt),
        "llm": _llm(config),
    }
    if not settings["goal"]:
        notes.append("The task has no prompt.system_message. Describe it in `goal`.")
    return ImportedTask("OpenEvolve", request.root, settings, config.left_out(), notes)


def _measuring(evaluation: Evaluation, config: ToolSettings, notes: list[str]) -> dict[str, Any]:
    timeout = config.take("evaluator.timeout", Seconds, 300)
    options: list[object] = ["--timeout", f"{timeout:g}"]
    thresholds = config.take("evaluator.cascade_thresholds", list[float], [0.5, 0.75])[:2]
    cascades = config.take("evaluator.cascade_evaluation", bool, True)
    if staged := cascades and thresholds and evaluation.mentions("evaluate_stage1"):
        options += ["--cascade", *thresholds]
    features = config.take("database.feature_dimensions", list[str], [])
    if features := [name for name in features if evaluation.mentions(f'"{name}"')]:
        options += ["--features", *features]
    if not config.take("prompt.include_artifacts", bool, True):
        options.append("--no-artifacts")
    if evaluation.needs("openevolve", _STAND_INS):
        options.append("--installed")
        notes.append("The evaluator uses more of OpenEvolve than its result, so keep it installed.")
    arguments = config.take("evaluator.evaluator_args", dict[str, Any])
    stages = len(thresholds) + 1 if staged else 1
    return evaluation.settings("openevolve", options, arguments) | {
        # An early stage's score is on another scale, and must not beat a whole evaluation's.
        "require": ["cascade_stages >= 1x"] if staged else [],
        "limits": {"max_eval_seconds": round(stages * timeout) + _START_UP_SECONDS},
    }


def _goal(request: Request, config: ToolSettings) -> str:
    """The message is the text itself, or the name of a template."""
    given = config.take("prompt.system_message", str) or config.take("llm.system_message", str)
    message: str = (given or "system_message").strip()
    folder = config.peek("prompt.template_dir", str)
    if folder and re.fullmatch(r"[\w-]{1,99}", message):
        template = Path(config.source).parent / folder / f"{message}.txt"
        if (request.root / template).is_file():
            return request.text(str(template)).strip()
    return "" if message == "system_message" else message


def _llm(config: ToolSettings) -> dict[str, str | None]:
    """The model with the most weight, if an API serves it. A key itself is never copied."""
    models: list[_Model] = config.peek("llm.models", list[_Model]) or []
    if primary := config.peek("llm.primary_model", str):
        models.append(
            _Model(name=primary, weight=config.peek("llm.primary_model_weight", float) or 1)
        )
    model = max(models, key=lambda each: each.weight, default=None)
    if not model or (model.provider or config.peek("llm.provider", str) or "openai") != "openai":
        return {}
    config.take("llm.primary_model", str)
    if len(models) == 1:
        config.take("llm.models", list[_Model])
    url = model.api_base or config.take("llm.api_base", str, "https://api.openai.com")
    variable = re.fullmatch(r"\$\{(\w+)\}", model.api_key or config.peek("llm.api_key", str) or "")
    if variable:
        config.take("llm.api_key", str)
    vendor = re.match(r"https://api\.(openai|anthropic)\.com(/|$)", url)
    return {
        "provider": vendor[1] if vendor else "openai",
        "model": model.name,
        "base_url": None if vendor else url,
        "api_key_env": variable[1] if variable else None,
    }
