"""Whether a command's output can be believed, and keeps within the user's bounds."""

from collections.abc import Iterator

from sia_tui.config.schema import Config
from sia_tui.core.display import number
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Calibrated, Notice
from sia_tui.core.score import Score
from sia_tui.evaluate.printed import times_printed
from sia_tui.sandbox import CommandResult


def broken_bound(config: Config, score: Score) -> str:
    for bound in config.require:
        value = score.others.get(bound.name)
        if value is None:
            return f"requires {bound}, but {bound.name} was not printed as one finite number"
        if not bound.holds(value):
            return f"requires {bound}, but {bound.name} is {number(value)}"
    return ""


def irregularity(config: Config, usual: Calibrated, result: CommandResult) -> str:
    """How a candidate's output differs from the baseline's, so that it cannot be trusted."""
    if result.reading.unit != usual.unit:
        new, old = (unit or "no unit" for unit in (result.reading.unit, usual.unit))
        return f"the metric came with {new}, and the baseline's with {old}: print one unit"
    if result.exit_code != usual.exit_code:
        return ""  # a test suite that no longer fails goes on to print more
    for name, count in times_each_is_printed(config, result).items():
        if count > usual.printed.get(name, count):
            return (
                f"{name} was printed {count} times, and by the baseline {usual.printed[name]}:"
                " only the evaluation may print it"
            )
    return ""


def times_each_is_printed(config: Config, result: CommandResult) -> dict[str, int]:
    counts = {bound.name: times_printed(result.log, bound.name) for bound in config.require}
    return {"the metric": result.reading.matches, **counts}


def remarks(config: Config, score: Score, result: CommandResult) -> Iterator[Notice]:
    """What the user should know of the baseline's output. Raises if a bound cannot be read."""
    for bound in config.require:
        if bound.name not in score.others:
            raise SiaError(
                f"require: the evaluation printed no `{bound.name}`.",
                f"It printed: {', '.join(score.others) or 'no other metric'}.",
            )
    reading = result.reading
    if reading.matches > 1:
        more = ", ..." if reading.matches > len(reading.seen) else ""
        yield Notice(
            f"The metric matched {reading.matches} times ({', '.join(map(number, reading.seen))}"
            f"{more}), and metric_pick is `{config.metric_pick}`. It can be last, first or sum.",
            warning=reading.value == 0 and any(reading.seen),
        )
    if result.exit_code:
        yield Notice(f"The baseline exits with {result.exit_code}, so candidates may.")
