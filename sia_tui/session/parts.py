"""Choosing each part of the loop from the settings."""

import os

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.config.usable import require_evaluation
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Review
from sia_tui.core.secrets import Secrets
from sia_tui.engine.artifact import Artifact
from sia_tui.engine.bench import Bench
from sia_tui.engine.desk import Desk
from sia_tui.engine.gate import Gate
from sia_tui.engine.ledger import Ledger
from sia_tui.engine.loop import Parts
from sia_tui.engine.referee import Referee
from sia_tui.evaluate.metric import Metric
from sia_tui.guard import Guard
from sia_tui.propose.alternating import AlternatingProposer
from sia_tui.propose.model import ModelProposer
from sia_tui.propose.proposer import Proposer
from sia_tui.propose.visible_paths import exposed
from sia_tui.session.roles import Roles
from sia_tui.session.tasks import task_of, task_parts, with_task
from sia_tui.store.project import Project
from sia_tui.store.seal import Seal
from sia_tui.store.targets import find_targets


def runnable(config: Config, project: Project, attended: bool) -> Roles:
    """The settings with their models chosen, or the first reason why they cannot be run."""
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
    return Roles.of(config, calls_model=not config.has_task or task_of(config).calls_model)


def parts_of(roles: Roles, ledger: Ledger) -> Parts:
    ledger.secrets = secrets_of(roles.config, roles)
    if roles.config.has_task:
        return task_parts(roles, ledger)
    config, scope = roles.config, Scope.of(roles.config)
    bench = bench_of(config, ledger, scope, roles)
    unmatched = (pattern for pattern in config.protect if not scope.names_a_file(pattern))
    in_place = Notice("Candidates appear in your working files while they are measured.")
    return Parts(
        bench,
        proposer_of(roles, ledger.secrets, seed=int(ledger.session, 36)),
        Guard(scope, config.guard, ledger.secrets),
        referee_of(bench, scope),
        llm=roles.proposer,
        notices=(
            *roles.notices(),
            *(Notice(f"protect: {name} matches no file.", warning=True) for name in unmatched),
            *(Notice(text, warning=True) for text in exposed(config, bench.desk.targets)),
            *[in_place] * (config.workers == 1),
        ),
    )


def secrets_of(config: Config, roles: Roles | None = None) -> Secrets:
    every = (config.llm, *((roles.proposer, roles.target) if roles else ()))
    return Secrets(os.environ, also=[llm.api_key_env for llm in every if llm and llm.api_key_env])


def proposer_of(roles: Roles, secrets: Secrets, seed: int) -> Proposer:
    llm = roles.proposer
    if llm.provider != "tuner" and not llm.tuner_share:
        return ModelProposer(roles.proposing, secrets)
    from sia_tui.propose.tuner import Tuner  # numpy takes 120 ms and 15 MB

    tuner = Tuner(roles.config.direction, seed)
    if llm.provider == "tuner":
        return tuner
    return AlternatingProposer(ModelProposer(roles.proposing, secrets), tuner, llm.tuner_share)


def bench_of(config: Config, ledger: Ledger, scope: Scope, roles: Roles | None) -> Bench:
    # A file that came later is the user's or an evaluation's, and no rollback may remove it.
    started = ledger.state.started
    targets = started.targets if started else find_targets(ledger.project, scope)
    seal = Seal(ledger.project, scope, config.file)
    return Bench(config, ledger, Desk(ledger, targets), seal, roles.target if roles else None)


def referee_of(bench: Bench, scope: Scope) -> Referee:
    return Gate(bench, scope) if bench.config.benchmark else Artifact(bench)
