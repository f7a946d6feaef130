"""Whether the next proposal is written during a measurement."""

from sia_tui.config.schema import Config, LlmSettings
from sia_tui.core.experiment import Review
from sia_tui.store.archive import Archive

_WORTH_SECONDS = 1


def proposes_ahead(config: Config, llm: LlmSettings | None, archive: Archive) -> bool:
    if config.propose_ahead != "auto":
        return config.propose_ahead
    if not llm or archive.review != Review.NONE or not archive.calibration:
        return False
    limits = config.limits
    # What a proposal sets aside could be missing to a measurement that calls a model.
    if config.target_agent_profile and (limits.max_cost is not None or limits.max_tokens):
        return False
    # What computes on this machine would slow the measurement, and a timing would show it.
    computes_here = llm.provider == "ollama" or llm.agent_impl not in (None, "direct")
    if llm.provider == "tuner" or (computes_here and not isinstance(config.workers, str)):
        return False
    return archive.calibration.seconds.get(config.main_command, 0) > _WORTH_SECONDS
