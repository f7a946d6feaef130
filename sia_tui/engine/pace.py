"""How much goes on at once."""

from sia_tui.config.schema import Config, LlmSettings
from sia_tui.core.errors import ConfigError
from sia_tui.core.experiment import Review
from sia_tui.store.archive import Archive

_WORTH_SECONDS = 1


def require_parallel(config: Config) -> None:
    """Refuse what cannot overlap."""
    if config.has_task and (config.workers != 1 or config.propose_ahead is True):
        raise ConfigError(
            "A generation is written from the results of the last, so they run one at a time.",
            "Leave `workers` and `propose_ahead` out.",
        )
    if config.benchmark and config.workers != 1:
        raise ConfigError(
            "Gate scripts keep their best-so-far in the project, so copies of it would disagree.",
            "Leave `workers` out, or use --evaluate and --metric without --benchmark.",
        )
    if config.target_agent_profile and isinstance(config.workers, str):
        raise ConfigError(
            "The gateway holds your key and stays on this machine, so Ray's nodes cannot reach it.",
            "Use a number of workers, or leave --target-agent-profile out.",
        )


def proposes_ahead(config: Config, llm: LlmSettings | None, state: Archive) -> bool:
    if config.propose_ahead != "auto":
        return config.propose_ahead
    if not llm or state.review != Review.NONE or not state.calibration:
        return False
    limits = config.limits
    # What a proposal sets aside could be missing to a measurement that calls a model.
    if config.target_agent_profile and (limits.max_cost is not None or limits.max_tokens):
        return False
    # What computes on this machine would slow the measurement, and a timing would show it.
    computes_here = llm.provider == "ollama" or llm.agent_impl not in (None, "direct")
    if llm.provider == "tuner" or (computes_here and not isinstance(config.workers, str)):
        return False
    command = config.benchmark or config.evaluate or ""
    return state.calibration.seconds.get(command, 0) > _WORTH_SECONDS
