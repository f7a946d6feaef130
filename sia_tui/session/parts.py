"""Choosing each part of the loop from the settings."""

import os

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.secrets import Secrets
from sia_tui.engine.artifact import Artifact
from sia_tui.engine.bench import Bench
from sia_tui.engine.desk import Desk
from sia_tui.engine.gate import Gate
from sia_tui.engine.ledger import Ledger
from sia_tui.engine.referee import Referee
from sia_tui.measure import Runner
from sia_tui.propose.model import ModelProposer
from sia_tui.propose.proposer import Proposer
from sia_tui.propose.share import Shared
from sia_tui.propose.tuner import Tuner
from sia_tui.providers import resolve
from sia_tui.store.seal import Seal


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


def bench_of(config: Config, ledger: Ledger, scope: Scope, targets: list[str]) -> Bench:
    seal = Seal(ledger.project, scope, config.file)
    return Bench(
        config, ledger, Desk(ledger, targets), seal, Runner(config.sandbox, ledger.secrets)
    )


def referee_of(config: Config, ledger: Ledger, scope: Scope) -> Referee:
    return Gate(config, ledger, scope) if config.benchmark else Artifact(config, ledger)
