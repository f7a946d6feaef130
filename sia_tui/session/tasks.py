"""The parts of the loop for generations mode."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sia_tui.account.trust import other_items
from sia_tui.config.load import amend
from sia_tui.config.profiles import Profile
from sia_tui.config.schema import Config, Limits, LlmSettings
from sia_tui.config.scope import Scope
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Notice
from sia_tui.engine.parts import Parts
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.evaluate.pool import EvaluatorPool
from sia_tui.generations.agents import AgentProposer, has_stalled
from sia_tui.generations.checkout import AgentCheckout, TrainerCheckout, focus_of
from sia_tui.generations.evaluator import GenerationEvaluator
from sia_tui.generations.folders import RunFolder
from sia_tui.generations.judge import GenerationJudge
from sia_tui.generations.requirements import REQUIREMENTS, AgentGuard, requirement_problem
from sia_tui.generations.strategy import MOST_MISSES, GenerationStrategy
from sia_tui.generations.task import Task, reference_files, reference_trainer, task_of
from sia_tui.generations.training import TrainingEvaluator
from sia_tui.generations.undecided import UndecidedGenerations
from sia_tui.generations.workspaces import FolderPool, RunVenv
from sia_tui.propose.strong import with_strong_model
from sia_tui.session.roles import Roles
from sia_tui.store.session import SessionStore
from sia_tui.workspace.protected import ProtectedHashes

_OTHER_MODES = (
    *("target", "evaluate", "benchmark", "recover", "holdout", "checks"),
    *("context", "protect", "build", "outputs", "holdout_data", "diagnose"),
)


def with_task(config: Config) -> Config:
    """The settings, checked for a task, and with its direction and focus as the defaults."""
    unusable = [name for name in _OTHER_MODES if getattr(config, name)]
    if config.llm.tuner_share:
        unusable.append("llm.tuner_share")
    if unusable:
        raise ConfigError(
            f"{', '.join(unusable)} cannot be used with a task.",
            "Leave that out, or run the task in a folder without this sia.yaml.",
        )
    task = task_of(config)
    if lost := next((link for link in task.links if not link.exists()), None):
        raise ConfigError(
            f"{lost} leads to {lost.readlink()}, which is gone.",
            "Put the data back, or import it again from where it is now.",
        )
    own = {"direction": task.direction, "focus": task.focus}
    unset = {name: own[name] for name in own.keys() - config.model_fields_set}
    return amend(config, unset) if unset else config


@contextmanager
def run_folder(config: Config, used: Callable[[], bool]) -> Iterator[Config]:
    """Claim a run's id for a new session, and give it back if the session never starts."""
    if not config.has_task:
        yield config
        return
    run = RunFolder.create(config.root, config.run_id)
    try:
        yield amend(config, {"run_id": run.run_id})
    finally:
        if not used():
            shutil.rmtree(run.path, ignore_errors=True)


def _with_defaults(config: Config, task: Task) -> Config:
    """A session does not store these, so that a change to task.yaml applies on a resume."""
    iterations = config.limits.max_iterations
    if iterations == Limits().max_iterations:
        iterations = max(iterations, config.max_gen * MOST_MISSES)
    seconds = config.limits.max_eval_seconds or task.max_eval_seconds
    limits = {"max_iterations": iterations, "max_eval_seconds": seconds}
    return amend(config, {"metric": config.metric or task.metric, "limits": limits})


def task_parts(roles: Roles, store: SessionStore) -> Parts:
    config, target = roles.config, roles.target
    assert config.run_id
    task, run = task_of(config), RunFolder.at(config.root, config.run_id)
    if (focus := focus_of(store)) not in (None, config.focus):
        raise ConfigError(
            f"This session's focus is {focus}, and cannot become {config.focus}.",
            "Start a new run for that.",
        )
    trains = config.focus == "weights"
    reference = (reference_trainer(task) if trains else {}) | reference_files(
        task, roles.target_profile.reference if roles.target_profile else None
    )
    for line in reference.get(REQUIREMENTS, "").split("\n"):
        if problem := requirement_problem(line):
            raise ConfigError(f"The reference agent's {REQUIREMENTS} has {line!r}: {problem}.")
    run.claim(store.session)
    run.write_profiles(
        _profile(roles.meta_profile, roles.proposer), _profile(roles.target_profile, target)
    )
    store.folder = run.agent
    judging = [path for path in (task.evaluator, task.public, task.private) if path]
    judging += filter(Path.is_file, task.links)  # links are hashed only if they are named
    protected = tuple(path.relative_to(task.folder).as_posix() for path in judging)
    hashes = ProtectedHashes(store.project, Scope(task.folder, (), protected), None)
    checkout = TrainerCheckout(store) if trains else AgentCheckout(store)
    served, archive = target if task.calls_model else None, store.archive
    limited = _with_defaults(config, task)
    workspaces = FolderPool(limited, store, checkout, hashes, RunVenv(run.venv, task.requirements))
    context = EvaluationContext(limited, store, checkout, workspaces, hashes, served)
    undecided = UndecidedGenerations(context)
    evaluator = TrainingEvaluator if trains else GenerationEvaluator
    settings = {
        "Meta Model": roles.proposer.model,
        "Task Model": served and served.model,
        "Agent impl": roles.proposer.agent_impl or "direct",
        "Max Generations": config.max_gen,
    }
    provider = served.provider if served else None
    return Parts(
        with_strong_model(
            roles.proposing,
            lambda own: AgentProposer(own, store.secrets, task, run, reference, provider),
            lambda brief: has_stalled(config.direction, brief.history),
        ),
        AgentGuard(Scope(run.agent, (".",), ()), config.guard, store.secrets),
        EvaluatorPool(context, partial(evaluator, task, run, undecided)),
        GenerationJudge(config, archive),
        GenerationStrategy(limited, archive, undecided),
        notices=(*roles.notices(), *_notices(config, task, run, served)),
        after_decision=lambda: run.write_context(task, archive.history, settings),
    )


def _profile(profile: Profile | None, llm: LlmSettings | None) -> Mapping[str, Any]:
    if profile:
        return profile.raw
    return {"model": llm.model, "provider_id": llm.provider} if llm else {}


def _notices(
    config: Config, task: Task, run: RunFolder, target: LlmSettings | None
) -> Iterator[Notice]:
    model = f"{target.provider} {target.model}" if target else "no model"
    yield Notice(
        f"Generations go to {run.path}. Each agent gets {task.total or 'the'} items and may call"
        f" {model}; it sees nothing else of the project."
    )
    if config.focus == "weights":
        yield Notice(f"Each trains first, here. {run.weights} leads to the current one's weights.")
    yield from cautions(config, task)


def cautions(config: Config, task: Task) -> Iterator[Notice]:
    if caution := other_items(config.task):
        yield Notice(caution, warning=True)
    if task.evaluator is None:
        yield Notice(f"{task.name} has no evaluate.py: every generation is kept, unscored.", True)
    elif not task.total:
        yield Notice(
            f"{task.name} has no one list of items, so its evaluator's total is believed. Set"
            " `items` in task.yaml, or an agent may gain by leaving items out.",
            warning=True,
        )
    if config.sandbox.backend == "none":
        yield Notice("With no sandbox, an agent can read the private answers.", warning=True)
