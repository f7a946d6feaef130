"""The parts of the loop for generations mode."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sia_tui.config.load import amend
from sia_tui.config.profiles import Profile
from sia_tui.config.schema import Config, LlmSettings
from sia_tui.config.scope import Scope
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Notice
from sia_tui.engine.bench import Bench
from sia_tui.engine.desk import Desk
from sia_tui.engine.ledger import Ledger
from sia_tui.engine.loop import Parts
from sia_tui.generations.agents import ENTRY_POINT, Agents
from sia_tui.generations.folders import RunFolder
from sia_tui.generations.referee import MOST_MISSES, Generations
from sia_tui.generations.requirements import AgentGuard
from sia_tui.generations.task import Task, find_task, reference_files
from sia_tui.session.roles import Roles
from sia_tui.store.seal import Seal

_OTHER_MODES = (
    *("target", "evaluate", "benchmark", "recover", "holdout", "checks", "require"),
    *("context", "protect"),
)


def task_of(config: Config) -> Task:
    if config.task and config.task_dir:
        raise ConfigError("Both --task and --task_dir are set.", "Choose one.")
    return find_task(
        config.task, config.root / Path(config.task_dir).expanduser() if config.task_dir else None
    )


def with_task(config: Config) -> Config:
    """The settings, with the task's own where the user has set none."""
    limits = config.limits
    unusable = [name for name in _OTHER_MODES if getattr(config, name)]
    if unusable := unusable + ["llm.tuner_share"] * bool(config.llm.tuner_share):
        raise ConfigError(
            f"{', '.join(unusable)} cannot be used with a task.",
            "Leave that out, or run the task in a folder without this sia.yaml.",
        )
    task = task_of(config)
    return amend(
        config,
        {
            "metric": config.metric or task.metric,
            "direction": config.direction
            if "direction" in config.model_fields_set
            else task.direction,
            "limits": {
                "max_eval_seconds": limits.max_eval_seconds or task.max_eval_seconds,
                "max_iterations": limits.max_iterations
                if "max_iterations" in limits.model_fields_set
                else max(limits.max_iterations, config.max_gen * MOST_MISSES),
            },
        },
    )


def with_run_folder(config: Config) -> Config:
    """Claim the run's id, for a new session."""
    if not config.has_task:
        return config
    return amend(config, {"run_id": RunFolder.create(config.root, config.run_id).run_id})


def task_parts(roles: Roles, ledger: Ledger) -> Parts:
    config, target = roles.config, roles.target
    assert config.run_id and target and target.provider
    task, run = task_of(config), RunFolder.at(config.root, config.run_id)
    reference = reference_files(
        task, roles.target_profile.reference if roles.target_profile else None
    )
    run.agent.mkdir(parents=True, exist_ok=True)
    run.write_profiles(
        _profile(roles.meta_profile, roles.proposer), _profile(roles.target_profile, target)
    )
    ledger.folder = run.agent
    judging = [path for path in (task.evaluator, task.private) if path]
    protected = tuple(path.relative_to(task.folder).as_posix() for path in judging)
    seal = Seal(ledger.project, Scope(task.folder, (), protected), None)
    bench = Bench(config, ledger, Desk(ledger, [ENTRY_POINT]), seal, target)
    return Parts(
        bench,
        Agents(roles.proposing, ledger.secrets, task, run, reference, target.provider),
        AgentGuard(Scope(run.agent, (".",), ()), config.guard, ledger.secrets),
        Generations(bench, task, run, (str(roles.proposer.model), str(target.model))),
        notices=(*roles.notices(), *_notices(config, task, run, target)),
    )


def _profile(profile: Profile | None, llm: LlmSettings) -> Mapping[str, Any]:
    return profile.raw if profile else {"model": llm.model, "provider_id": llm.provider}


def _notices(config: Config, task: Task, run: RunFolder, target: LlmSettings) -> Iterator[Notice]:
    yield Notice(f"Generations go to {run.path}. Agents call {target.provider} {target.model}.")
    if task.evaluator is None:
        yield Notice(f"{task.name} has no evaluate.py: every generation is kept, unscored.", True)
    if config.sandbox.backend == "none":
        yield Notice("With no sandbox, an agent can read the private answers.", warning=True)
