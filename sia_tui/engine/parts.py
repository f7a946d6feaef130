"""The parts that a session gives to the engine. They differ by mode; the engine does not."""

from collections.abc import Callable
from dataclasses import dataclass

from sia_tui.config.schema import LlmSettings
from sia_tui.core.events import Notice
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.evaluate.pool import EvaluatorPool
from sia_tui.guard import Guard
from sia_tui.propose.proposer import Proposer
from sia_tui.search.judge import Judge
from sia_tui.search.strategy import Strategy


@dataclass(frozen=True)
class Parts:
    proposer: Proposer
    guard: Guard
    evaluators: EvaluatorPool
    judge: Judge
    strategy: Strategy
    notices: tuple[Notice, ...]  # for the start of a run
    llm: LlmSettings | None = None  # the proposer's, if it may work during a measurement
    after_decision: Callable[[], None] = lambda: None

    @property
    def context(self) -> EvaluationContext:
        return self.evaluators.context
