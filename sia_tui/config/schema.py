"""Every setting, with its type and default."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from sia_tui.config.direction import default_direction
from sia_tui.config.values import (
    MAX_WORKERS,
    Bound,
    Gain,
    Objective,
    as_list,
    beside_the_metric,
    keyword,
    objectives,
    seconds,
    whole,
    worker_count,
)
from sia_tui.core.experiment import Direction, Review

Keyword = BeforeValidator(keyword)
Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Seconds = Annotated[float, BeforeValidator(seconds), Field(gt=0)]
Whole = Annotated[int, BeforeValidator(whole)]
Count = Annotated[Whole, Field(ge=1)]
Dollars = Annotated[float, Field(ge=0)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True
    )


class JudgeSettings(Section):
    repeats: Annotated[Literal["auto"] | Count, Keyword] = "auto"
    min_gain: Gain = Gain()


class Limits(Section):
    max_iterations: Annotated[Whole, Field(ge=0)] = 50
    max_measurements: Count | None = None
    timeout_seconds: Seconds | None = None
    max_tokens_per_iteration: Count = 16384
    max_eval_seconds: Seconds | None = None
    max_repairs: Annotated[Whole, Field(ge=0)] = 2
    max_agent_turns: Count = 40
    max_agent_tokens: Count = 2_000_000
    max_agent_seconds: Seconds = 1800
    max_tokens: Count | None = None
    max_cost: Dollars | None = None
    max_memory_mb: Count | None = None
    stop_at: float | None = None
    patience: Count | None = None


class Prices(Section):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    cache_write: Dollars | None = None


class LlmSettings(Section):
    provider: Annotated[Literal["anthropic", "openai", "ollama", "tuner"] | None, Keyword] = None
    model: Text | None = None
    strong_model: Text | None = None
    base_url: Text | None = None
    api_key_env: Text | None = None
    api: Annotated[Literal["auto", "responses", "chat"], Keyword] = "auto"
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    effort: Annotated[Text | None, Keyword] = None
    context_tokens: Annotated[Whole, Field(ge=1024)] | None = None
    prices: Prices | None = None
    strong_prices: Prices | None = None
    edit_format: Annotated[Literal["auto", "whole", "blocks"], Keyword] = "auto"
    tuner_share: Annotated[float, Field(ge=0, le=1)] = 0
    agent_impl: Annotated[Text | None, Keyword] = None  # the meta profile's, else direct
    agent_command: Text | None = None

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, value: str | None) -> str | None:
        if value and not re.fullmatch(r"[A-Za-z_]\w*", value):
            raise ValueError("must be the name of an environment variable, not the key itself")
        return value


class SandboxSettings(Section):
    backend: Annotated[Literal["auto", "bubblewrap", "landlock", "seatbelt", "none"], Keyword] = (
        "auto"
    )
    network: bool = False
    unix_sockets: bool = False
    env: Texts = ()
    writable: Texts = ()
    hidden: Texts = ()
    agent_login: Texts = ()

    @field_validator("agent_login")
    @classmethod
    def _are_names(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"[A-Za-z_]\w*|~?/[^\0]*", value) for value in values):
            raise ValueError("must list names of variables, or folders that start with ~/ or /")
        return values

    @property
    def login_folders(self) -> list[str]:
        return [name for name in self.agent_login if "/" in name]

    @property
    def login_variables(self) -> list[str]:
        return [name for name in self.agent_login if "/" not in name]


class GuardSettings(Section):
    allow: Texts = ()
    metacharacters: Annotated[Literal["default", "strict"], Keyword] = "default"


class RaySettings(Section):
    """What a worker asks of a cluster."""

    cpus: Annotated[float, Field(gt=0)] = 1
    gpus: Annotated[float, Field(ge=0)] = 0
    max_workers: Count = MAX_WORKERS  # they hold their CPUs and GPUs for the whole run


class Config(Section):
    # Where the settings came from. A session does not store these, so a project can be moved.
    root: Path = Field(exclude=True)
    file: Path | None = Field(default=None, exclude=True)
    notes: tuple[str, ...] = Field(default=(), exclude=True)  # such as on a dropped setting

    target: Texts = ()
    build: Text | None = None
    evaluate: Text | None = None
    metric: Text | None = None
    metric_pick: Annotated[Literal["last", "first", "sum"], Keyword] = "last"
    direction: Annotated[Direction, Keyword] = Direction.MAXIMIZE
    goal: str = ""
    constraints: Texts = ()
    context: Texts = ()
    protect: Texts = ()
    review: Annotated[Review | None, Keyword] = None
    checks: Texts = ()
    secondary: Annotated[tuple[Objective, ...], BeforeValidator(objectives)] = ()
    require: Annotated[tuple[Bound, ...], BeforeValidator(as_list)] = ()
    diagnose: Text | None = None
    holdout: Text | None = None
    holdout_data: Texts = ()
    outputs: Texts = ()
    workspace: Annotated[Literal["copy", "project"], Keyword] = "copy"
    benchmark: Text | None = None
    recover: Text | None = None
    task: Text | None = None
    task_dir: Text | None = None
    max_gen: Count = 3
    run_id: Text | None = None
    keep: Annotated[Literal["best", "always"], Keyword] = "best"
    focus: Annotated[Literal["harness", "weights"], Keyword] = "harness"
    meta_agent_profile: Text | None = None
    target_agent_profile: Text | None = None
    workers: Annotated[int | str, BeforeValidator(worker_count)] = 1  # a number, or Ray's address
    propose_ahead: Annotated[Literal["auto"] | bool, Keyword] = "auto"
    theme: Annotated[Text | None, Keyword] = None
    keymap: dict[str, Texts] = {}  # an action's id -> its keys
    judge: JudgeSettings = JudgeSettings()
    limits: Limits = Limits()
    llm: LlmSettings = LlmSettings()
    sandbox: SandboxSettings = SandboxSettings()
    guard: GuardSettings = GuardSettings()
    ray: RaySettings = RaySettings()

    @model_validator(mode="before")
    @classmethod
    def _with_direction(cls, values: object) -> object:
        """A task has a direction of its own."""
        if not isinstance(values, dict) or values.get("task") or values.get("task_dir"):
            return values
        if isinstance(metric := values.get("metric"), str):
            return {"direction": default_direction(metric.strip()), **values}
        return values

    @property
    def has_task(self) -> bool:
        return bool(self.task or self.task_dir)

    @property
    def beside_the_metric(self) -> list[str]:
        return beside_the_metric(self.secondary, self.require)

    @property
    def main_command(self) -> str:
        """The one that is measured."""
        return self.benchmark or self.evaluate or ""

    @property
    def scoring(self) -> "Config":
        """These settings without `diagnose`, on which no score depends."""
        return self.model_copy(update={"diagnose": None})

    @property
    def commands(self) -> tuple[str, ...]:
        named = (self.evaluate, self.holdout, self.benchmark, self.recover, self.build)
        return tuple(command for command in (*named, *self.checks, self.diagnose) if command)
