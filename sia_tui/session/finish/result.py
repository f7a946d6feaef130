"""The result of `sia finish`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sia_tui.account.account import Account
from sia_tui.config.schema import Config
from sia_tui.core.experiment import Experiment, Interval, Usage


@dataclass(frozen=True)
class ChangeDecision:
    experiment: Experiment
    kept: bool
    reason: str


@dataclass(frozen=True)
class Holdout:
    start: float | None
    best: float | None
    patch: float | None


@dataclass(frozen=True)
class FinishFindings:
    decisions: tuple[ChangeDecision, ...]  # one for each of the lineage's changes, in their order
    unreduced: str = ""  # why the reduction was skipped, if it was
    failed: bool = False  # fresh measurements showed no gain
    gain: Interval | None = None  # from the start to the patch
    whole: Interval | None = None  # from the start to the best
    secondary: tuple[str, ...] = ()  # the objectives that the patch improves
    others: tuple[Mapping[str, float], Mapping[str, float]] | None = None  # start's and patch's
    refused: str = ""  # the check or the bound that the patch fails
    noise: float = 0.0
    tolerance: float = 0.0
    holdout: Holdout | None = None


@dataclass(frozen=True)
class Delivery:
    branch: str | None
    patch: Path | None
    base: str | None  # the commit that the branch is on
    applies: bool  # the patch applies to that commit, and not only to the files at the start
    files: tuple[str, ...]  # that it changes


@dataclass(frozen=True, kw_only=True)
class Finished:
    account: Account  # of the session, with what finishing found
    config: Config
    findings: FinishFindings
    delivery: Delivery
    caveats: tuple[str, ...]
    sandbox: str | None  # None if nothing was run
    measurements: int
    usage: Usage  # of the model that the evaluation calls
    seconds: float
