"""Runs an OpenEvolve or ShinkaEvolve evaluator on a program, and prints the result for sia.

`sia init --from` copies this file into a project. It needs only Python 3.8 or later.

The evaluator runs in a process of its own, and what it prints is not passed on: it may hold
private metrics, or a score that the program made up. A program that fails gets no score,
unless --failure-score gives it one.
"""

from __future__ import annotations

import argparse
import faulthandler
import importlib.util
import inspect
import json
import math
import numbers
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

SCORE = "combined_score"
MOST_TEXT = 4000  # characters of one piece of feedback
STAND_INS = {
    "openevolve/__init__.py": "",
    "openevolve/evaluation_result.py": "from sia_evaluate import EvaluationResult",
    "shinka/__init__.py": "",
    "shinka/core/__init__.py": "from sia_evaluate import run_shinka_eval",
    "shinka/core/wrap_eval.py": "from sia_evaluate import run_shinka_eval",
}


@dataclass
class Result:
    score: float = math.nan
    problem: str = ""  # why the program has failed
    metrics: dict[str, float] = field(default_factory=dict)
    feedback: dict[str, str] = field(default_factory=dict)

    def add(self, values: dict[Any, Any]) -> None:
        for name, value in values.items():
            if isinstance(value, numbers.Real) and math.isfinite(value):
                self.metrics[str(name)] = float(value)
            elif value is not None:
                self.feedback[str(name)] = as_text(value)


def as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tool", choices=["openevolve", "shinka"])
    add("evaluator")
    add("program")
    add("--arguments", type=json.loads, default={}, help="more for the evaluator, as JSON")
    add("--installed", action="store_true", help="import the tool itself, not a stand-in")
    add("--timeout", type=float, default=300, help="OpenEvolve: seconds for each stage")
    add("--cascade", type=float, nargs="+", help="OpenEvolve: run stages, with these thresholds")
    add("--features", nargs="+", default=[], help="OpenEvolve: metrics to leave out of a mean")
    add("--no-artifacts", action="store_true", help="OpenEvolve: do not print them")
    add("--failure-score", type=float, help="for a program that fails; lower than any real score")
    add("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        run_stages(options)
    with tempfile.TemporaryDirectory() as folder:
        result = measure(options, Path(folder))
    if options.cascade:
        result.metrics.setdefault("cascade_stages", 0)
    if not (result.problem or math.isfinite(result.score)):
        result.problem = f"the evaluator gave no finite {SCORE}"
    if result.problem and options.failure_score is not None:
        result.feedback["failure"] = result.problem
        result.score, result.problem = options.failure_score, ""
    report(result)


def measure(options: argparse.Namespace, folder: Path) -> Result:
    """Both tools give the evaluator a copy of the program, in another folder."""
    program = shutil.copy(options.program, folder)
    environment = dict(os.environ, PYTHONUNBUFFERED="1")
    if not options.installed:
        paths = [write_stand_ins(folder / "stand-ins"), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if options.tool == "openevolve":
        command = [__file__, *sys.argv[1:], "--inside", str(folder)]
    else:
        (folder / "results").mkdir()
        given = {"program_path": program, "results_dir": folder / "results", **options.arguments}
        words = (word for name, value in given.items() for word in (f"--{name}", str(value)))
        command = [options.evaluator, *words]
    code, output = run([sys.executable, *command], environment)
    try:
        if options.tool == "openevolve":
            result = Result(**json.loads((folder / "result.json").read_bytes()))
        else:
            result = read_shinka_results(folder / "results")
    except (OSError, ValueError, TypeError, AttributeError):
        result = Result(problem=f"the evaluator gave no usable result (exit code {code})")
    errors = re.findall(r"Traceback \(most recent call last\):\n(?:[ \t].*\n)*.*", output)
    if errors:
        result.feedback["last traceback"] = errors[-1]
    if code and re.search(r"Timeout \([\d:.]+\)!", output):  # from faulthandler
        result.problem = f"a stage took more than {options.timeout:g} seconds"
    elif code and errors:
        result.problem = errors[-1].splitlines()[-1]
    result.feedback = {name: v.replace(f"{folder}/", "") for name, v in result.feedback.items()}
    return result


def write_stand_ins(folder: Path) -> str:
    for name, text in STAND_INS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    shutil.copy(__file__, folder / "sia_evaluate.py")
    return str(folder)


def run(command: list[str], environment: dict[str, str]) -> tuple[int, str]:
    """The exit code, and the end of the output. It does not wait for what the command left."""
    reading, writing = os.pipe()
    tail = bytearray()

    def read() -> None:
        while chunk := os.read(reading, 65536):
            tail.extend(chunk)
            del tail[:-65536]

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    code = subprocess.call(command, env=environment, stdout=writing, stderr=writing)
    os.close(writing)
    reader.join(1)
    return code, tail.decode(errors="replace")


def report(result: Result) -> None:
    """Prints the feedback as quotations, then the metrics, and the score last."""

    def text(value: str) -> str:
        if len(value) > MOST_TEXT:
            value = f"{value[: MOST_TEXT // 2]}\n[...]\n{value[-MOST_TEXT // 2 :]}"
        return value.replace(SCORE, "combined score").encode(errors="replace").decode()

    lines = []
    for name, value in result.feedback.items():
        if value.strip():
            lines.append(f"[{' '.join(text(name).split())}]")
            lines += [f">   {line}" for line in text(value).strip("\n").splitlines()]
    for name, number in result.metrics.items():
        if name != SCORE:
            lines.append(re.sub(r"[^\w./@-]", "_", name) + f": {number!r}")
    last = f"Error: {' '.join(text(result.problem).split())}"
    lines.append(last if result.problem else f"{SCORE}: {result.score!r}")
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())
    sys.exit(1 if result.problem else 0)


def load(name: str, path: str) -> Any:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader, f"{path} is not a Python file"
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


# OpenEvolve


@dataclass
class EvaluationResult:
    """Stands in for OpenEvolve's class of this name."""

    metrics: dict[str, Any]
    artifacts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> EvaluationResult:
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics

    def has_artifacts(self) -> bool:
        return bool(self.artifacts)

    def get_artifact_keys(self) -> list[str]:
        return list(self.artifacts)


def run_stages(options: argparse.Namespace) -> None:
    """The evaluator's process. It ends without waiting for threads that a program left."""
    try:
        result = cascade(options)
        (options.inside / "result.json").write_text(json.dumps(asdict(result)))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def cascade(options: argparse.Namespace) -> Result:
    if not options.installed:  # before the evaluator can put a checkout of the tool on the path
        importlib.import_module("openevolve.evaluation_result")
    evaluator = Path(options.evaluator).absolute()
    sys.path[0], sys.argv = str(evaluator.parent), [str(evaluator)]
    module = load("evaluation_module", str(evaluator))
    program = str(options.inside / Path(options.program).name)
    stages, arguments = [module.evaluate], options.arguments
    if staged := options.cascade and hasattr(module, "evaluate_stage1"):
        stages, arguments = [getattr(module, f"evaluate_stage{n}", None) for n in (1, 2, 3)], {}
    result = Result()
    metrics: dict[str, Any] = {}
    artifacts: dict[str, Any] = {}
    thresholds = [*(options.cascade or ()), math.inf]
    for count, stage in enumerate(stages, 1):
        faulthandler.dump_traceback_later(options.timeout, exit=True)
        returned = stage(program, **arguments)
        own = returned if isinstance(returned, dict) else returned.metrics
        metrics.update(own)
        if count > 1:
            metrics.pop("error", None)
        inside = metrics.pop("artifacts", None)  # where some evaluators put them
        for given in (inside, getattr(returned, "artifacts", None)):
            artifacts.update(given if isinstance(given, dict) else {})
        result.problem = failure(own, stage, SCORE in metrics)
        passed = fitness(metrics, ["error"]) >= thresholds[count - 1]
        if result.problem or not (passed and any(stages[count : count + 1])):
            break
    result.score = fitness(metrics, options.features)
    result.add(metrics)
    if not options.no_artifacts:
        result.feedback.update({str(name): as_text(value) for name, value in artifacts.items()})
    if result.score == 0 and artifacts.get("error") and not result.problem:
        result.problem = f"the program failed: {result.feedback.get('error', 'its score is 0')}"
    if staged:
        result.metrics["cascade_stages"] = count
    return result


def fitness(metrics: dict[str, Any], left_out: list[str]) -> float:
    """The score if there is one, and otherwise the mean of the plain numbers."""
    if SCORE in metrics:
        return float(metrics[SCORE])
    plain = {
        name: value
        for name, value in metrics.items()
        if isinstance(value, (int, float)) and not isinstance(value, bool) and not math.isnan(value)
    }
    values = [value for name, value in plain.items() if name not in left_out] or [*plain.values()]
    return sum(values) / len(values) if values else math.nan


def failure(metrics: dict[str, Any], stage: Any, scored: bool) -> str:
    """Evaluators catch a program's errors and return a score of 0, which may be a good one."""
    error = metrics.get("error")
    if error and (error is True or not isinstance(error, numbers.Real)):
        return f"the program failed: {error}"
    if metrics.get("timeout") is True:
        return "the program timed out"
    for name in ("valid", "validity", "is_valid", "runs_successfully"):
        if isinstance(metrics.get(name), numbers.Real) and not metrics[name]:
            return f"the program failed: {name} is {metrics[name]}"
    if not scored and (metrics == {"error": 0} or f'"{SCORE}"' in source_of(stage)):
        return f"the evaluator returned no {SCORE} for this program"
    return ""


def source_of(function: Any) -> str:
    return inspect.getsource(function).replace("'", '"') if inspect.isfunction(function) else ""


# ShinkaEvolve


def read_shinka_results(folder: Path) -> Result:
    """Only what ShinkaEvolve itself would show to a model, and the time."""
    metrics = json.loads((folder / "metrics.json").read_bytes())
    verdict = json.loads((folder / "correct.json").read_bytes())
    result = Result()
    result.add(metrics.get("public") or {})
    feedback = metrics.get("text_feedback")
    feedback = "\n".join(map(str, feedback)) if isinstance(feedback, list) else feedback
    result.add({"feedback": feedback, "execution_time_mean": metrics.get("execution_time_mean")})
    if verdict.get("correct"):
        result.score = float(metrics.get(SCORE, math.nan))
    else:
        result.problem = f"the program is incorrect: {verdict.get('error') or 'no cause is given'}"
    return result


def run_shinka_eval(
    program_path: str,
    results_dir: str,
    experiment_fn_name: str,
    num_runs: int,
    get_experiment_kwargs: Any = None,
    aggregate_metrics_fn: Any = None,
    validate_fn: Any = None,
    *_plots: Any,
    **_workers: Any,
) -> tuple[dict[str, Any], bool, str | None]:
    """Stands in for ShinkaEvolve's function of this name. It makes one run after another."""
    outputs, seconds, errors = [], [], []
    metrics: dict[str, Any] = {SCORE: 0.0}
    try:
        experiment = getattr(load("program", program_path), experiment_fn_name)
        for index in range(num_runs):
            given = get_experiment_kwargs(index) if get_experiment_kwargs else {"seed": index + 1}
            start = time.perf_counter()
            outputs.append(experiment(**given))
            seconds.append(time.perf_counter() - start)
            valid, why = validate_fn(outputs[-1]) if validate_fn else (True, None)
            if not valid:
                errors.append(why or "a run is not valid")
        metrics = aggregate_metrics_fn(outputs) if aggregate_metrics_fn else {}
    except Exception as error:
        traceback.print_exc()
        errors.append(f"{type(error).__name__}: {error}")
    metrics.pop("extra_data", None)
    metrics["execution_time_mean"] = statistics.mean(seconds or [0.0])
    metrics["execution_time_std"] = statistics.pstdev(seconds or [0.0])
    metrics["num_valid_runs"] = max(0, len(outputs) - len(errors))
    metrics["num_invalid_runs"], metrics["all_validation_errors"] = len(errors), errors
    first = errors[0] if errors else None
    Path(results_dir).mkdir(parents=True, exist_ok=True)
    Path(results_dir, "metrics.json").write_text(json.dumps(metrics))
    Path(results_dir, "correct.json").write_text(json.dumps({"correct": not first, "error": first}))
    return metrics, not errors, first


if __name__ == "__main__":
    main()
