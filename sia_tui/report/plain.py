"""Plain text for people. Whoever prints it must pass it through `visible`."""

import re
import time
from collections.abc import Iterator

from sia_tui.core.display import change, duration, number, one_line, spend
from sia_tui.core.events import Started, Summary
from sia_tui.core.experiment import Candidate, Experiment, Interval, Level, Record, Verdict
from sia_tui.store.archive import Archive


def session(started: Started) -> str:
    shown = ", ".join(started.targets[:5])
    more = f" and {len(started.targets) - 5} more" if len(started.targets) > 5 else ""
    metric = started.settings["metric"]
    aim = f"{started.direction} `{metric}`" if metric else "pass the gate"
    aim += f" by editing {shown}{more}"
    limit = f"{started.max_iterations} iterations"
    if task := task_setting(started):
        aim, limit = f"evolve an agent for {task}", f"{started.settings['max_gen']} generations"
    return (
        f"Session {started.session}: {aim}\n"
        f"Proposer: {started.proposer}. Sandbox: {started.sandbox}."
        f" Up to {limit}."
    )


def overview(state: Archive, started_at: float) -> str:
    assert state.started
    start, best = (number(e.metric if e else None) for e in (state.start, state.best))
    folder = state.started.folder
    where = ", ".join(state.started.targets) if folder == "." else folder
    return (
        f"{state.started.session}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(started_at))}"
        f"  {start} -> {best}  {state.kept} kept of {state.iterations}"
        f"  {one_line(where, 60)}"
    )


def experiment(of: Experiment) -> str:
    notes = [one_line(of.reason)] if of.reason else []
    if of.holdout is not None:
        notes.append(f"{'unseen items' if of.generation else 'hold-out'} {number(of.holdout)}")
    if of.generation:
        notes.insert(0, f"generation {of.generation}")
    note = f"  ({'; '.join(notes)})" if notes else ""
    return (
        f"#{of.n:<3} {of.status:<9} {number(of.metric):>11}  {one_line(of.hypothesis, 100)}{note}"
    )


def task_setting(started: Started) -> str:
    """The task's name or folder in generations mode, and otherwise empty."""
    return started.settings.get("task") or started.settings.get("task_dir") or ""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def metric_name(started: Started) -> str:
    """A name for a column or an axis, from a metric in any of its forms."""
    spec = started.settings.get("metric") or ""
    if not spec:
        return "score" if task_setting(started) else "metric"
    literal = re.sub(r"^.*\.json:|\(.*\)|\[.*?\]|\\.", " ", spec)
    return one_line(" ".join(re.findall(r"[^\W\d](?:[\w./@-]*\w)?", literal)), 40) or "metric"


def status(of: Candidate) -> str:
    return of.status if isinstance(of, Experiment) else "waiting"


def facts(of: Candidate) -> dict[str, str]:
    found: dict[str, str | None] = {}
    if isinstance(of, Experiment):
        found = {
            "reason": of.reason,
            "metric": "" if of.metric is None else number(of.metric),
            "hold-out": "" if of.holdout is None else number(of.holdout),
            "printed": ", ".join(f"{name} {number(value)}" for name, value in of.others.items()),
            "measured": f"{of.measurements}x in {of.seconds:.1f}s" if of.measurements else "",
            "spent": spend(of.usage) if of.usage.tokens else "",
        }
    return {name: text for name, text in (found | {"commit": of.commit}).items() if text}


def details(of: Candidate, record: Record) -> Iterator[str]:
    parent = "" if of.parent is None else f", on top of #{of.parent}"
    yield f"#{of.n} {status(of)}, by {of.author}{parent}"
    known = {"hypothesis": of.hypothesis} | facts(of)
    yield from (f"  {name + ':':<12}{text}" for name, text in known.items() if text)
    sections = {"Guards": verdicts(of.verdicts), "Diff": record.diff, "Log": record.log}
    if not of.version:
        sections["Reply"] = record.reply
    yield from (f"\n{title}\n{text.rstrip()}" for title, text in sections.items() if text.strip())


def verdicts(of: tuple[Verdict, ...]) -> str:
    return "\n".join(f"  {v.level.upper():<6}{v.rule if v.level == Level.PASS else v}" for v in of)


def summary(of: Summary) -> Iterator[str]:
    spent = f", {spend(of.usage)}" if of.usage.tokens else ""
    yield (
        f"Stopped ({of.stop_reason}) after {duration(of.elapsed)}. {of.kept} kept of"
        f" {of.iterations} iterations, {of.measurements} measurements{spent}."
    )
    if of.baseline is not None and of.best is not None:
        yield f"Metric:   {from_to(of.baseline, of.best)}, at #{of.best_n}"
    elif of.best is not None:
        yield f"Metric:   {number(of.best)}, at #{of.best_n}; the evaluation changed since #0"
    if of.interval:
        yield f"Afresh:   {_verified(of.interval)}"
    if of.baseline_holdout is not None and of.kept and of.best_n and of.best is not None:
        step = (
            "failed" if of.best_holdout is None else from_to(of.baseline_holdout, of.best_holdout)
        )
        verdict = (
            "it improved too, on one measurement of each"
            if of.holdout_rose
            else "the hold-out did not improve beyond noise, so the gain may not carry over"
        )
        yield f"Hold-out: {step}: {verdict}"


def doubts(state: Archive) -> Iterator[str]:
    """Warnings that the working files may differ from the best version."""
    for disturbance in state.disturbances:
        mixed = ", and may still hold the change that was measured" if disturbance.version else ""
        yield f"Warning: {disturbance.reason}{mixed}. `sia resume` asks what to do."


def higher_limit(state: Archive) -> str:
    """The flag, with a leading space, that raises the limit that stopped the run; or empty."""
    match state.summary.stop_reason if state.summary else None:
        case "max_iterations":
            return f" --max-iterations {max(2 * state.iterations, 10)}"
        case "max_gen":
            return f" --max_gen {2 * state.generations}"
    return ""


def _verified(interval: Interval) -> str:
    span = f"{interval.low:.3g} to {interval.high:.3g}"
    verdict = "" if interval.low > 0 else ", so the gain is not confirmed"
    return (
        f"{from_to(interval.start, interval.best)} over {interval.pairs} pairs;"
        f" the gain's 95% interval is {span}{verdict}"
    )


def from_to(old: float, new: float) -> str:
    return f"{number(old)} -> {number(new)} ({change(new, old)})"
