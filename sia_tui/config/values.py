"""Parsers for setting values: durations, gains, bounds and objectives."""

import operator
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from sia_tui.core.experiment import Direction

MAX_WORKERS = 256
LINES, SECONDS = "@lines", "@seconds"  # sia measures these itself
_SPELLINGS = {
    "maximise": "maximize",
    "max": "maximize",
    "minimise": "minimize",
    "min": "minimize",
}
_AMOUNT = r"(\d+(?:\.\d+)?)"
_DURATION = re.compile(rf"(?:{_AMOUNT}h)?(?:{_AMOUNT}m)?(?:{_AMOUNT}s?)?")
_UNIT = r"(?<=[\d ])(?:[^\W\d]|[/%])+|"
_COMPARE = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "==": operator.eq,
}


def keyword(value: object) -> object:
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    return _SPELLINGS.get(word, word)


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def whole(value: object) -> object:
    """pydantic would read 1.000 as 1."""
    if isinstance(value, str) and re.fullmatch(r"\s*\d+([.,' ]\d{3})+\s*", value):
        raise ValueError("must be a whole number with no separators, such as 1000")
    return value


def seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = _DURATION.fullmatch("".join(value.lower().split()))
    if not match:
        raise ValueError("must be a duration such as 90, 90s, 5m or 1h30m")
    hours, minutes, rest = (float(part or 0) for part in match.groups())
    return hours * 3600 + minutes * 60 + rest


class Gain(BaseModel):
    """`0.5` in the metric's own units, or `2%` of the current value."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    amount: float = Field(default=0, ge=0)
    percent: bool = False

    @model_validator(mode="before")
    @classmethod
    def _parse(cls, value: object) -> object:
        if not isinstance(value, str | int | float):
            return value
        text = str(value).strip()
        return {"amount": text.removesuffix("%").strip(), "percent": text.endswith("%")}

    def over(self, current: float) -> float:
        return abs(current) * self.amount / 100 if self.percent else self.amount


class Bound(BaseModel):
    """`peak_mb <= 512`, `peak <= 512 MB`, or `peak <= 1.2x` for a multiple of the baseline's."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: str
    comparison: Literal["<=", ">=", "<", ">", "=="]
    limit: float
    unit: str = ""  # by default, the one that the baseline prints

    @model_validator(mode="before")
    @classmethod
    def _parse(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        match = re.fullmatch(rf"\s*([^<>=\s]+)\s*(<=|>=|==|<|>)\s*(\S+?) ?({_UNIT})\s*", value)
        if not match:
            raise ValueError("must be a name, one of <= >= < > ==, and a number: peak_mb <= 512")
        return dict(zip(("name", "comparison", "limit", "unit"), match.groups(), strict=True))

    @property
    def is_relative(self) -> bool:
        return self.unit in ("x", "X")

    def times(self, baseline: float) -> "Bound":
        """A relative bound as an absolute one. In floats, 1.15 times 100 is less than 115."""
        limit = float(Decimal(str(self.limit)) * Decimal(str(baseline)))
        return Bound(name=self.name, comparison=self.comparison, limit=limit)

    def holds(self, value: float) -> bool:
        return bool(_COMPARE[self.comparison](value, self.limit))

    def __str__(self) -> str:
        unit = "x" if self.is_relative else f" {self.unit}"
        return f"{self.name} {self.comparison} {self.limit:g}{unit}".strip()


class Objective(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    direction: Annotated[Direction, BeforeValidator(keyword)]


def objectives(value: object) -> object:
    """They are written as a mapping, and stored as a list, because their order matters."""
    if isinstance(value, Mapping) and all(name.strip() for name in map(str, value)):
        return [{"name": name, "direction": direction} for name, direction in value.items()]
    if isinstance(value, list | tuple) and not any(isinstance(item, str) for item in value):
        return value
    raise ValueError("must give each name a direction, as in {fit_ms: minimize}")


def beside_the_metric(secondary: Iterable[Objective], require: Iterable[Bound]) -> list[str]:
    """The names of the other metrics that are shown wherever the metric is."""
    bounds = (bound.name for bound in require if bound.is_relative or bound.name.startswith("@"))
    return list(dict.fromkeys([*(objective.name for objective in secondary), *bounds]))


def worker_count(value: object) -> int | str:
    text = str(value).strip()
    if re.fullmatch(r"ray(://\S+)?", text, re.I):
        return f"ray{text[3:]}"
    if re.fullmatch(r"[0-9]{1,4}", text) and 1 <= int(text) <= MAX_WORKERS:
        return int(text)
    raise ValueError(f"must be a number from 1 to {MAX_WORKERS}, `ray`, or ray://HOST:PORT")
