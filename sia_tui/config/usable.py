"""Whether valid settings also make sense together, for a run."""

from sia_tui.config.schema import Config, JudgeSettings
from sia_tui.core.errors import ConfigError


def require_evaluation(config: Config, *, metric: bool = True) -> None:
    if (
        config.run_id
        or config.keep != "best"
        or config.focus != "harness"
        or config.max_gen != Config.model_fields["max_gen"].default
    ):
        raise ConfigError(
            "max_gen, run_id, keep and focus need a task.", "Set --task or --task_dir."
        )
    if not config.evaluate:
        raise ConfigError(
            "No evaluate command is set.",
            "Give the measuring command with --evaluate, or `evaluate:` in sia.yaml.",
        )
    if config.benchmark:
        _require_gate(config)
    elif config.recover:
        raise ConfigError(
            "`recover` is part of gate mode.", "Set `benchmark` too, or leave it out."
        )
    elif metric and not config.metric:
        raise ConfigError(
            "No metric is set.",
            "Say what to read from the command's output with --metric, or `metric:` in sia.yaml."
            " `sia check` suggests patterns.",
        )


def _require_gate(config: Config) -> None:
    if config.judge != JudgeSettings():
        raise ConfigError(
            "`judge` (--repeats, min_gain) does nothing in gate mode, where `evaluate` decides.",
            "Leave it out.",
        )
    need_metric = {
        "holdout": config.holdout,
        "limits.stop_at": config.limits.stop_at is not None,
        "The tuner": config.llm.provider == "tuner" or config.llm.tuner_share,
    }
    for name, is_set in need_metric.items():
        if is_set and not config.metric:
            raise ConfigError(f"{name} needs a metric.", "Set --metric, or `metric:` in sia.yaml.")
