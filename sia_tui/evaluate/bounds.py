"""The other metrics that `require` and `secondary` name, and the bounds on them."""

from collections.abc import Iterator, Mapping

from sia_tui.config.schema import Config
from sia_tui.config.values import LINES, SECONDS
from sia_tui.core.display import number
from sia_tui.core.errors import SiaError
from sia_tui.core.score import Score
from sia_tui.evaluate.units import Unconvertible, convert


def named(config: Config) -> dict[str, str]:
    """The other metrics that the settings use, each with its setting."""
    bounded = {bound.name: "require" for bound in config.require}
    return bounded | {objective.name: "secondary" for objective in config.secondary}


def unprinted(config: Config, others: Mapping[str, float]) -> Iterator[SiaError]:
    """One for each name in the settings that is not among these other metrics."""
    found = ", ".join(other for other in others if not other.startswith("@"))
    for name, setting in named(config).items():
        if name not in (*others, LINES, SECONDS):
            yield SiaError(
                f"{setting}: the evaluation printed no `{name}`.",
                f"It printed: {found or 'no other metric'}. sia adds @lines and @seconds.",
            )


def require_usable(config: Config, others: Mapping[str, float], units: Mapping[str, str]) -> None:
    """Raises SiaError if the baseline lacks a named value, or prints it in an unrelated unit."""
    if missing := next(unprinted(config, others), None):
        raise missing
    for bound in (bound for bound in config.require if not bound.is_relative):
        try:
            convert(1, unit := units.get(bound.name, ""), bound.unit or unit)
        except Unconvertible as error:
            raise SiaError(f"require: {bound}: {error}.", "Use the unit it prints.") from error


def broken(
    config: Config, score: Score, units: Mapping[str, str], baseline: Mapping[str, float]
) -> str:
    """How the score breaks a bound, or "" if it keeps them all."""
    for bound in config.require:
        value, unit = score.others.get(bound.name), units.get(bound.name, "")
        said = f"requires {bound}"
        if value is None:
            lack = f"one finite number, in {unit} or a unit like it" if unit else "one plain number"
            return f"{said}, but {bound.name} was not printed as {lack}"
        if bound.is_relative:
            if bound.name not in baseline:
                return f"{said}, but the baseline has no {bound.name}"
            said += f" the baseline's {number(baseline[bound.name])}"
        exact = bound.times(baseline[bound.name]) if bound.is_relative else bound
        try:
            if not exact.holds(convert(value, unit, exact.unit or unit)):
                return f"{said}, but {bound.name} is {number(value)} {unit}".strip()
        except Unconvertible as error:
            return f"{said}, but {error}"
    return ""
