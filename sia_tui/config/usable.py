"""Whether valid settings also make sense together, for a run."""

from collections.abc import Iterator
from operator import attrgetter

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
    if config.holdout_data and not config.holdout:
        raise ConfigError(
            "holdout_data needs a `holdout` command.", "Set it, or use sandbox.hidden."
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
    if config.secondary and config.judge.repeats == 1:
        raise ConfigError(
            "With --repeats 1 the gate script decides alone, so `secondary` would do nothing.",
            "Leave one of them out.",
        )
    if config.judge not in (JudgeSettings(), JudgeSettings(repeats=1)):
        raise ConfigError(
            "In gate mode `evaluate` says what is enough, and `judge` only checks it for noise.",
            "Leave min_gain and --repeats out. With --repeats 1, the script decides alone.",
        )
    need_metric = {
        "holdout": config.holdout,
        "secondary": config.secondary,
        "limits.stop_at": config.limits.stop_at is not None,
        "The tuner": config.llm.provider == "tuner" or config.llm.tuner_share,
    }
    for name, is_set in need_metric.items():
        if is_set and not config.metric:
            raise ConfigError(f"{name} needs a metric.", "Set --metric, or `metric:` in sia.yaml.")


def require_workable_workers(config: Config) -> None:
    if config.workspace == "project" and config.workers != 1 and not config.has_task:
        raise ConfigError(
            "`workspace: project` measures in your own files, which hold one version at a time.",
            "Leave `workers` out, or use --workspace copy.",
        )
    if config.has_task and config.propose_ahead is True:
        raise ConfigError(
            "`propose_ahead` cannot be used with a task.",
            "To write several generations at once, give --workers a number.",
        )
    if config.has_task and config.keep == "always" and config.workers != 1:
        raise ConfigError(
            "`keep: always` writes each generation from the last, so they run one at a time.",
            "Leave `workers` out, or use --keep best.",
        )


def without_effect(config: Config, why: str, *names: str) -> Iterator[str]:
    """A note on those of the settings that differ from their defaults, if any do."""
    default = Config(root=config.root)
    if given := [name for name in names if attrgetter(name)(config) != attrgetter(name)(default)]:
        yield f"{', '.join(given)} {'is' if len(given) == 1 else 'are'} not used, as {why}."


def unused_in_measuring(config: Config) -> Iterator[str]:
    if not isinstance(config.workers, str):
        ray = ("ray.cpus", "ray.gpus", "ray.max_workers")
        yield from without_effect(config, "`workers` is not `ray`", *ray)
    if config.sandbox.backend == "none":
        yield from without_effect(config, "there is no sandbox", "sandbox.unix_sockets")
    if config.has_task or (config.metric or "@").startswith("@"):
        yield from without_effect(config, "no metric is read from the output", "metric_pick")
    if config.has_task and config.keep == "always":
        yield from without_effect(config, "every generation is kept", "judge.min_gain", "secondary")
    if config.workspace == "project":
        yield from without_effect(config, "commands write in the project itself", "outputs")
