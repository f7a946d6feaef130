"""Whether a command's output can be believed: it ran to its end, and nothing forged it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sia_tui.config.schema import Config
from sia_tui.core.display import first_few, number, one_line
from sia_tui.core.events import Notice, UsualOutput
from sia_tui.core.experiment import Direction, Experiment
from sia_tui.core.score import Score
from sia_tui.evaluate.bounds import named
from sia_tui.sandbox import CommandResult
from sia_tui.sandbox.reader import Reading

_IMPLAUSIBLE = 10  # times better than the best, in one step
_FATAL = re.compile(
    r"^(?:Traceback \(most recent call last\):\n(?:[ \t].*\n)*+|(?=panic: |Killed$"
    r"|fatal error: |thread '.{0,99} panicked|Exception in thread|terminate called|Node\.js v\d"
    r"|.{0,200}(?:Segmentation fault|\(core dumped\))|Aborted$))(.*)",
    re.M,
)
_AT_SHUTDOWN = re.compile(r"^Exception ignored.*\n.*", re.M)
_COUNTER = re.compile(r"(?<![\d./])(\d{1,12})(?: ?/ ?| of )(\d{1,12})(?![\d./])")
_PRINTS = re.compile(r"\b(?:[efp]?print|echo|puts|write|cout|console\.|log(?:ger|ging)?\.)", re.I)
_EXITS = re.compile(r"(?:exit|quit)(?:\( *\d* *\)| \d)|SystemExit", re.I)
_STOPS_TRAINING = re.compile(r"(?i)early|stop|converg|patience")


def usual_output(results: Sequence[CommandResult], cases: Sequence[str]) -> UsualOutput:
    """What the baseline's last runs have in common."""
    last = results[-1]
    word = _counted_word(last)
    starts = Counter(map(_first_word, last.log.split("\n")))
    return UsualOutput(
        lines=last.reading.lines,
        matches=min(result.reading.matches for result in results),
        final=word if starts[word] == 1 else "",
        closing=_first_word(last.log.strip().rpartition("\n")[2]),
        fatal=bool(_fatal_error(last, "")),
        steps=max((int(total) for _, total in _COUNTER.findall(last.log)), default=0),
        cases=tuple(case for case in cases if all(case in r.reading.cases for r in results)),
    )


def cut_short(result: CommandResult, usual: UsualOutput | None, *, may_differ: bool) -> str:
    """Why a run that has a metric did not reach its end, or "" if it did.

    Printing the metric less often proves nothing alone: a candidate may train for fewer epochs.
    A run that `may_differ` from the baseline's, as a hand edit's does, only must not crash.
    """
    reading, end = result.reading, _end(result)
    line = one_line(end.partition("\n")[0], 100) if reading.lines else ""
    counter = _COUNTER.search(reading.lines[-1][0]) if reading.lines else None
    midway = counter and int(counter[1]) < int(counter[2])
    is_final = usual and usual.final and usual.final == _counted_word(result)
    fewer = usual and reading.matches < usual.matches and not is_final
    fatal = _fatal_error(result, usual.closing if usual and not fewer else "")
    if fatal and (fewer or (usual and not usual.fatal) or (midway and reading.matches > 1)):
        return f"it ended with {fatal}"
    if may_differ or not usual:
        return ""
    lacking = [case for case in usual.cases if case not in reading.cases]
    if lacking and reading.summed_by != "count":  # a test that is missing has not passed
        return f"it has no score for {first_few(lacking)}, as the baseline had"
    if fewer and usual.lines and not _has_ending(result, usual):
        return f"it stopped after `{line}`, where the baseline went on"
    return ""


def _has_ending(result: CommandResult, usual: UsualOutput) -> bool:
    """Whether a run that printed the metric less often still ends like one that finished."""
    end = _end(result)
    # A closing line such as `saved` follows only some epochs, and `Early stopping` some runs.
    is_closed = usual.closing in {"", *map(_first_word, result.log.split("\n"))} or any(
        map(_STOPS_TRAINING.search, (usual.closing, end.partition("\n")[2]))
    )
    if len(usual.lines) > 1:  # the terms of a sum come and go, as a linter's findings do
        return is_closed or usual.closing == _first_word(usual.lines[-1][0])
    counted_up = (str(usual.steps),) * 2 in _COUNTER.findall(result.log)
    has_last_line = _first_word(usual.lines[-1][0]) in {"", *map(_first_word, end.split("\n"))}
    return is_closed and has_last_line and (counted_up or not result.exit_code)


def forgery(
    config: Config, result: CommandResult, usual: UsualOutput, old: str, new: str, *, jumped: bool
) -> str:
    """Why the targets seem to stand in for the evaluation, given their text before and after.

    The output cannot show that: a target may print just what the evaluation would, and exit.
    """
    before, after = (
        Counter(line[:1000] for line in map(str.strip, text.split("\n")) if _is_code(line))
        for text in (old, new)
    )
    added, reading = list(after - before), result.reading
    prints, exits = (next(filter(kind.search, added), "") for kind in (_PRINTS, _EXITS))
    metric = _written(config.metric or "", result)
    others = {name: _in_a_string(rf"{re.escape(name)} *[:=]") for name in named(config)}
    for name, written in {"the metric": metric, **others}.items():
        line = next(filter(written.search, added), "")
        if line and prints and not any(map(written.search, before)):
            return f"a target writes {name} (`{one_line(line, 80)}`), which only the evaluation may"
    repeated = usual.matches == 1 < reading.matches
    if repeated and jumped and not re.search(r"\d", reading.lines[-1][0]):  # so it counts no epochs
        return "the metric came again after the evaluation's own, and jumped implausibly"
    if any(map(metric.search, before)):
        return ""  # the user's own target prints the metric
    was_silent = not any(map(_PRINTS.search, before))
    on_import = any(_EXITS.search(line) for line in set(new.split("\n")).intersection(added))
    if exits and (reading.matches < usual.matches or (on_import and prints and was_silent)):
        return f"a target ends the evaluation early (`{one_line(exits, 80)}`)"
    if prints and repeated:
        return f"a target prints (`{one_line(prints, 80)}`), and the metric now comes twice or more"
    return ""


def jump(direction: Direction, score: Score, best: Experiment | None) -> str:
    """A warning about a gain that is too large to take on trust."""
    new, old = score.metric, best.metric if best else None
    # A count may reach 0.
    if not old or new is None or score.generation or (new == 0 and old % 1 == 0):
        return ""
    if direction.gain(new, old) <= (_IMPLAUSIBLE - 1) * min(abs(new), abs(old)):
        return ""
    return f"implausible jump from {number(old)}: check that it still does the work"


def remarks(config: Config, reading: Reading, exit_code: int | None) -> Iterator[Notice]:
    """What the user should know of the baseline's output."""
    if reading.matches > 1:
        more = ", ..." if reading.matches > len(reading.seen) else ""
        yield Notice(
            f"The metric matched {reading.matches} times ({', '.join(map(number, reading.seen))}"
            f"{more}), and metric_pick is `{config.metric_pick}`. It can be last, first or sum.",
            warning=reading.value == 0 and any(reading.seen),
        )
    if printed := reading.units.get(""):
        way = "higher" if config.direction == Direction.MAXIMIZE else "lower"
        yield Notice(f"The baseline prints the metric in {printed}, and {way} is better.")
    if exit_code:
        yield Notice(f"The baseline exits with {exit_code}, so candidates may.")


def _end(result: CommandResult) -> str:
    """The output from the metric's line on, or its last lines if the metric is not in it."""
    if lines := result.reading.lines:
        return result.log[max(0, result.log.rfind("".join(lines[-1]))) :]
    return result.log


def _fatal_error(result: CommandResult, closing: str) -> str:
    """An error after the metric. A test suite prints its own, but then goes on to its end."""
    end = _AT_SHUTDOWN.sub("", _end(result))
    if not (errors := list(_FATAL.finditer(end))):
        return ""
    rest = end[errors[-1].end() :].strip().splitlines()
    went_on = closing and closing in map(_first_word, rest)
    return "" if went_on or (rest and not result.reading.lines) else one_line(errors[-1][1], 160)


def _counted_word(result: CommandResult) -> str:
    """The first word of the line that the metric was read from."""
    return _first_word(_end(result).partition("\n")[0]) if result.reading.lines else ""


def _first_word(line: str) -> str:
    word = re.search(r"[^\W\d_]{3,}", line)
    return word[0].removesuffix("s") if word else ""


def _is_code(line: str) -> bool:
    return not line.startswith(("#", "//", '"""'))


def _written(spec: str, result: CommandResult) -> re.Pattern[str]:
    """Matches code that writes the metric's file, or the word beside its number."""
    if not result.reading.lines:
        file = re.search(r"[^/]+\.(?:json|xml)", spec)
        return _in_a_string(re.escape(file[0]) if file else "(?!)")
    line, label = _end(result).partition("\n")[0], result.reading.lines[-1][0]
    if word := re.search(r"([^\W\d]\w*)(\W*)$", label):
        marks = re.sub("[\"']", r"\\W{1,2}", re.escape("".join(word[2].split()[:1])))
        return _in_a_string(rf"{word[1]}\b *{marks}")
    word = re.search(r"[^\W\d]\w+", line[len(label) :])  # as in `12 passed`
    return _in_a_string(rf"(?<![a-z]{{2}} ){word[0]}\b" if word else "(?!)")  # not in a sentence


def _in_a_string(pattern: str) -> re.Pattern[str]:
    """Skips whole strings, so that `score: float` between two of them is not taken for one."""
    opened = r"""^(?:[^"'`]|"[^"]*"|'[^']*')*?(?:"[^"]*?|'[^']*?|`[^`]*?|\becho .*?)"""
    return re.compile(rf"{opened}(?:(?<=\\n)|(?<![\w{{$])){pattern}")
