"""Choosing each part of the loop from the settings."""

from collections.abc import Iterable
from functools import partial

from sia_tui.config.env_files import project_secrets
from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.config.usable import require_evaluation, require_workable_workers
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Notice, Started
from sia_tui.core.experiment import Review
from sia_tui.core.secrets import Secrets
from sia_tui.engine.parts import Parts
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.evaluate.gate import GateEvaluator
from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.pool import EvaluatorPool
from sia_tui.generations.task import task_of
from sia_tui.guard import Guard
from sia_tui.propose.alternating import AlternatingProposer
from sia_tui.propose.model import ModelProposer
from sia_tui.propose.proposer import Proposer
from sia_tui.propose.strong import with_strong_model
from sia_tui.propose.visible_paths import exposed
from sia_tui.search.gate import GateJudge
from sia_tui.search.judge import Judge
from sia_tui.search.strategy import Strategy
from sia_tui.session.roles import Roles
from sia_tui.session.tasks import task_parts, with_task
from sia_tui.store.project import Project
from sia_tui.store.session import SessionStore
from sia_tui.store.targets import find_targets, target_encodings
from sia_tui.workspace.checkout import Checkout
from sia_tui.workspace.interface import WorkspacePool
from sia_tui.workspace.local import CopyPool
from sia_tui.workspace.project import ProjectWorkspace
from sia_tui.workspace.protected import ProtectedHashes
from sia_tui.workspace.snapshot import CopyRules


def runnable(
    config: Config, project: Project, attended: bool, started: Started | None = None
) -> Roles:
    """The settings with their models chosen, or the first reason why they cannot be run."""
    require_workable_workers(config)
    if config.has_task:
        config = with_task(config)
    else:
        find_targets(project, Scope.of(config))
        require_evaluation(config)
        if config.metric:
            Metric(config.metric, config.metric_pick)
    texts = (*config.commands, config.goal, *config.constraints, config.llm.agent_command or "")
    if found := next(secrets_of(config).find("\n".join(texts)), None):
        raise ConfigError(
            f"A setting holds {found.kind}, which the journal would store.",
            "Put it in a variable, and pass that on with --env NAME.",
        )
    if not attended and config.review not in (None, Review.NONE):
        raise ConfigError(
            f"review: {config.review} needs a person at the screen, and this run has none.",
            "Add --review none, or run it in a terminal without --headless and --json.",
        )
    calls_model = not config.has_task or task_of(config).calls_model
    return Roles.of(config, calls_model=calls_model, started=started)


def parts_of(roles: Roles, store: SessionStore, reused: EvaluationContext | None = None) -> Parts:
    """`reused` has workspaces that serve these settings too."""
    if not reused:
        store.secrets = secrets_of(roles.config, roles)
    if roles.config.has_task:
        return task_parts(roles, store)
    config, scope = roles.config, Scope.of(roles.config)
    evaluators = evaluators_of(context_of(config, store, roles, reused))
    warnings = [
        *(
            f"protect: {name} matches no file."
            for name in config.protect
            if not scope.names_a_file(name)
        ),
        *exposed(config, evaluators.context.checkout.targets),
    ]
    notices = [*roles.notices(), *(Notice(text, warning=True) for text in warnings)]
    notices += map(Notice, target_encodings(store.project, evaluators.context.checkout.targets))
    if config.workspace == "project":
        notices.append(Notice("Candidates appear in your working files while they are measured."))
    return Parts(
        proposer_of(roles, store.secrets, seed=int(store.session, 36)),
        Guard(scope, config.guard, store.secrets),
        evaluators,
        judge_of(config, store),
        Strategy(config, store.archive),
        tuple(notices),
        llm=roles.proposer,
    )


def secrets_of(config: Config, roles: Roles | None = None) -> Secrets:
    every = (config.llm, *((roles.proposer, roles.target) if roles else ()))
    keys = [llm.api_key_env for llm in every if llm and llm.api_key_env]
    return project_secrets(config.root, [*keys, *config.sandbox.login_variables])


def proposer_of(roles: Roles, secrets: Secrets, seed: int) -> Proposer:
    llm = roles.proposer
    model = partial(with_strong_model, roles.proposing, partial(ModelProposer, secrets=secrets))
    if llm.provider != "tuner" and not llm.tuner_share:
        return model()
    from sia_tui.propose.tuner.tuner import Tuner  # numpy takes 120 ms and 15 MB

    tuner = Tuner(roles.config.direction, seed)
    if llm.provider == "tuner":
        return tuner
    return AlternatingProposer(model(), tuner, llm.tuner_share)


def context_of(
    config: Config,
    store: SessionStore,
    roles: Roles | None,
    reused: EvaluationContext | None = None,
    targets: Iterable[str] = (),
) -> EvaluationContext:
    """`targets` are by default the session's, or before it starts those that the settings name."""
    scope, started = Scope.of(config), store.archive.started
    hashes = ProtectedHashes(store.project, Scope.of(config.scoring), config.file)
    model = roles.target if roles else None
    if reused:
        return EvaluationContext(config, store, reused.checkout, reused.workspaces, hashes, model)
    # A file that came later is the user's, and no rollback may remove it.
    targets = targets or (started.targets if started else find_targets(store.project, scope))
    checkout = Checkout(store, targets)
    workspaces = _workspaces(config, store, checkout)
    return EvaluationContext(config, store, checkout, workspaces, hashes, model)


def evaluators_of(context: EvaluationContext) -> EvaluatorPool:
    return EvaluatorPool(context, GateEvaluator if context.config.benchmark else Evaluator)


def judge_of(config: Config, store: SessionStore) -> Judge:
    kind = GateJudge if config.benchmark else Judge
    return kind(config.direction, config.judge, store.archive, config.secondary)


def _workspaces(config: Config, store: SessionStore, checkout: Checkout) -> WorkspacePool:
    def rules() -> CopyRules:
        archive = store.archive
        versioned = {*checkout.targets, *checkout.left, *archive.script_paths}
        return CopyRules.of(config, versioned, archive.branch.name if checkout.away else "")

    require_workable_workers(config)
    if config.workspace == "project":
        hashes = ProtectedHashes(store.project, Scope.of(config), config.file)
        return ProjectWorkspace(config, store, checkout, hashes)
    if isinstance(config.workers, int):
        return CopyPool(config, store.secrets, rules, config.workers, checkout.scripts)
    from sia_tui.workspace.cluster.pool import RayPool

    return RayPool(config, store.secrets, rules, checkout.scripts)
