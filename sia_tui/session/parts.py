"""Choosing each part of the loop from the settings."""

import os

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.config.usable import require_evaluation, require_supported
from sia_tui.core.errors import ConfigError
from sia_tui.core.experiment import Review
from sia_tui.core.secrets import Secrets
from sia_tui.engine.artifact import Artifact
from sia_tui.engine.bench import Bench
from sia_tui.engine.desk import Desk
from sia_tui.engine.gate import Gate
from sia_tui.engine.ledger import Ledger
from sia_tui.engine.loop import Engine
from sia_tui.engine.referee import Referee
from sia_tui.engine.settings import SettingsFile
from sia_tui.engine.steering import Steering
from sia_tui.guard import Guard
from sia_tui.measure import Metric, Runner
from sia_tui.propose.model import ModelProposer
from sia_tui.propose.proposer import Proposer
from sia_tui.propose.share import Shared
from sia_tui.propose.tuner import Tuner
from sia_tui.providers import resolve
from sia_tui.store.project import Project
from sia_tui.store.seal import Seal
from sia_tui.store.targets import find_targets


def runnable(config: Config, project: Project, attended: bool) -> Config:
    """The settings with their provider chosen, or the first reason why they cannot be run."""
    require_supported(config)
    find_targets(project, Scope.of(config))
    require_evaluation(config)
    if config.metric:
        Metric(config.metric, config.metric_pick)
    if not attended and config.review not in (None, Review.NONE):
        raise ConfigError(
            f"review: {config.review} needs a person at the screen, and this run has none.",
            "Add --review none, or run it in a terminal without --headless and --json.",
        )
    return with_provider(config)


def engine_of(config: Config, ledger: Ledger, steering: Steering, settings: SettingsFile) -> Engine:
    scope = Scope.of(config)
    bench = bench_of(config, ledger, scope)
    return Engine(
        bench,
        proposer_of(config, ledger.secrets, seed=int(ledger.session, 36)),
        Guard(scope, config.guard, ledger.secrets),
        referee_of(config, ledger, scope),
        steering,
        settings,
    )


def with_provider(config: Config) -> Config:
    return config.model_copy(update={"llm": resolve(config.llm)})


def secrets_of(config: Config) -> Secrets:
    return Secrets(os.environ, also=[config.llm.api_key_env] if config.llm.api_key_env else [])


def proposer_of(config: Config, secrets: Secrets, seed: int) -> Proposer:
    tuner = Tuner(config.direction, seed)
    if config.llm.provider == "tuner":
        return tuner
    model = ModelProposer(config, secrets)
    return Shared(model, tuner, config.llm.tuner_share) if config.llm.tuner_share else model


def bench_of(config: Config, ledger: Ledger, scope: Scope) -> Bench:
    ledger.secrets = secrets_of(config)
    # A file that came later is the user's or an evaluation's, and no rollback may remove it.
    started = ledger.state.started
    targets = started.targets if started else find_targets(ledger.project, scope)
    seal = Seal(ledger.project, scope, config.file)
    return Bench(
        config, ledger, Desk(ledger, targets), seal, Runner(config.sandbox, ledger.secrets)
    )


def referee_of(config: Config, ledger: Ledger, scope: Scope) -> Referee:
    return Gate(config, ledger, scope) if config.benchmark else Artifact(config, ledger)
