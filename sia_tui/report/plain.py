"""Plain text for people. Whoever prints it must pass it through `visible`."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence

from sia_tui.core.display import change, duration, first_few, number, one_line, spend_in_full
from sia_tui.core.events import Started, Summary
from sia_tui.core.experiment import (
    Author,
    Candidate,
    Experiment,
    Interval,
    Level,
    Record,
    Status,
    Verdict,
    carriers,
)
from sia_tui.store.archive import Archive


def session(started: Started) -> str:
    metric = started.settings["metric"]
    aim = f"{started.direction} `{metric}`" if metric else "pass the gate"
    aim += f" by editing {first_few(started.targets)}"
    limit = f"{started.max_iterations} iterations"
    if task := task_setting(started):
        aim, limit = f"evolve an agent for {task}", f"{started.settings['max_gen']} generations"
    return (
        f"Session {started.session}: {aim}\n"
        f"Proposer: {started.proposer}. Sandbox: {started.sandbox}."
        f" Up to {limit}."
    )


def overview(archive: Archive, started_at: float) -> str:
    assert archive.started
    start, best = (number(e.metric if e else None) for e in (archive.start, archive.best))
    folder = archive.started.folder
    where = ", ".join(archive.started.targets) if folder == "." else folder
    return (
        f"{archive.started.session}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(started_at))}"
        f"  {start} -> {best}  {archive.kept} kept of {archive.iterations}"
        f"  {one_line(where, 60)}"
    )


def experiment(e: Experiment, beside: Sequence[str] = (), sequel: str = "") -> str:
    notes = [f"generation {e.generation}"] if e.generation else []
    if e.parents and e.author != Author.SIA:
        notes.append(f"written on {numbers(e.parents)}")
    notes += map(one_line, filter(None, (e.reason, e.flag, sequel)))
    if e.holdout is not None:
        notes.append(f"{'unseen items' if e.generation else 'hold-out'} {number(e.holdout)}")
    note = f"  ({'; '.join(notes)})" if notes else ""
    scores = "  ".join(filter(None, (f"{number(e.metric):>11}", values(e, beside))))
    return f"#{e.n:<3} {e.label:<9} {scores}  {one_line(e.hypothesis, 100)}{note}"


def beside(archive: Archive) -> list[str]:
    """The names of the other metrics to show beside a session's metric."""
    from sia_tui.config.values import Bound, Objective, beside_the_metric  # pydantic is slow

    settings = archive.started.settings if archive.started else {}
    secondary = map(Objective.model_validate, settings.get("secondary", ()))
    return beside_the_metric(secondary, map(Bound.model_validate, settings.get("require", ())))


def values(e: Experiment, names: Sequence[str]) -> str:
    return ", ".join(f"{name} {number(e.others[name])}" for name in names if name in e.others)


def kept_for(archive: Archive) -> list[str]:
    """The secondary objectives that improved, if nothing was kept for the metric itself."""
    keeps = (e for e in archive.lineage() if e.status == Status.KEPT)
    names = [e.kept_for for e in keeps if e.author != Author.HUMAN]
    return list(dict.fromkeys(reversed(names))) if all(names) else []


def changes_beside(archive: Archive) -> dict[str, str]:
    """From the start to the best, for each metric beside the main one."""
    old, new = (e.others if e else {} for e in (archive.start, archive.best))
    return {
        name: from_to(old[name], new[name]) if name in old else number(new[name])
        for name in beside(archive)
        if name in new
    }


def task_setting(started: Started) -> str:
    """The task's name or folder in generations mode, and otherwise empty."""
    return started.settings.get("task") or started.settings.get("task_dir") or ""


def metric_name(started: Started) -> str:
    """A name for a column or an axis, from a metric in any of its forms."""
    spec = started.settings.get("metric") or ""
    if not spec:
        return "score" if task_setting(started) else "metric"
    literal = re.sub(r"^.*\.json:|\(.*\)|\[.*?\]|\\.", " ", spec)
    return one_line(" ".join(re.findall(r"[^\W\d](?:[\w./@-]*\w)?", literal)), 40) or "metric"


def status(candidate: Candidate) -> str:
    return candidate.label if isinstance(candidate, Experiment) else "waiting"


def facts(candidate: Candidate) -> dict[str, str]:
    found: dict[str, str | None] = {}
    if isinstance(e := candidate, Experiment):
        found = {
            "reason": e.reason,
            "warning": e.flag,
            "metric": "" if e.metric is None else number(e.metric),
            "hold-out": "" if e.holdout is None else number(e.holdout),
            "printed": ", ".join(f"{name} {number(value)}" for name, value in e.others.items()),
            "measured": f"{e.measurements}x in {e.seconds:.1f}s" if e.measurements else "",
            "spent": spend_in_full(e.usage) if e.usage.tokens else "",
        }
    return {name: text for name, text in (found | {"commit": candidate.commit}).items() if text}


def origin(candidate: Candidate) -> str:
    parent = "" if candidate.parent is None else f", on top of #{candidate.parent}"
    parts = f", with the edits of {numbers(candidate.parents)}" if candidate.parents else ""
    who = f"{candidate.author} ({candidate.model})" if candidate.model else candidate.author
    return f"{who}{parent}{parts}"


def numbers(experiments: Iterable[int]) -> str:
    return first_few([f"#{n}" for n in experiments], 10)


def sequels(archive: Archive) -> dict[int, str]:
    """What has become of experiments that were not kept, by number."""
    waiting = carriers(archive.near_misses, archive.experiments)
    kept = carriers(archive.lineage(), archive.experiments)
    return {
        **{each.n: "waits to be combined" for each in archive.near_misses},
        **{part: f"waits to be combined, in #{n}" for part, n in waiting.items()},
        **{part: f"kept with #{n}" for part, n in kept.items()},
    }


def still_held(near_misses: Iterable[int]) -> str:
    """Empty if there are none."""
    if not (names := numbers(near_misses)):
        return ""
    return f"{names} looked better, unconfirmed. Not in your files, and waiting to be combined."


def details(candidate: Candidate, record: Record, sequel: str) -> Iterator[str]:
    yield f"#{candidate.n} {status(candidate)}, by {origin(candidate)}"
    known = {"hypothesis": candidate.hypothesis} | facts(candidate) | {"since": sequel}
    yield from (f"  {name + ':':<12}{text}" for name, text in known.items() if text)
    sections = {"Guards": verdicts(candidate.verdicts), "Diff": record.diff, "Log": record.log}
    if candidate.author == Author.SIA:
        sections = {"Parts": record.notes} | sections
    if not candidate.version:
        sections["Reply"] = record.reply
    yield from (f"\n{title}\n{text.rstrip()}" for title, text in sections.items() if text.strip())


def verdicts(verdicts: tuple[Verdict, ...]) -> str:
    return "\n".join(
        f"  {v.level.upper():<6}{v.rule if v.level == Level.PASS else v}" for v in verdicts
    )


def summary(summary: Summary, archive: Archive) -> Iterator[str]:
    spent = f", {spend_in_full(summary.usage, summary.kept)}" if summary.usage.tokens else ""
    yield (
        f"Stopped ({summary.stop_reason}) after {duration(summary.elapsed)}. {summary.kept} kept of"
        f" {summary.iterations} iterations, {summary.measurements} measurements{spent}."
    )
    best, best_n = summary.best, summary.best_n
    if summary.baseline is not None and best is not None:
        yield f"Metric:   {from_to(summary.baseline, best)}, at #{best_n}"
    elif best is not None:
        yield f"Metric:   {number(best)}, at #{best_n}; the evaluation changed since #0"
    yield from (f"{name + ':':<9} {text}" for name, text in changes_beside(archive).items())
    only_ties = bool(kept_for(archive))
    if held := still_held(summary.near_misses):
        yield f"Held:     {held}"
    if summary.ahead is not None:
        yield (
            f"Held:     {number(summary.ahead)}, at #{summary.ahead_n}: ahead, but not confirmed."
            f" `sia rollback --to {summary.ahead_n}` takes it anyway."
        )
    if summary.interval:
        yield f"Afresh:   {_verified(summary.interval, only_ties=only_ties)}"
    old, new = summary.baseline_holdout, summary.best_holdout
    if old is not None and summary.kept and best_n and best is not None:
        step = "failed" if new is None else from_to(old, new)
        verdict = (
            "it improved too, on one measurement of each"
            if summary.holdout_rose
            else "the hold-out did not improve beyond noise, so the gain may not carry over"
        )
        yield f"Hold-out: {step}" if only_ties else f"Hold-out: {step}: {verdict}"


def file_warnings(archive: Archive) -> Iterator[str]:
    """Warnings that the working files may differ from the best version."""
    for disturbance in archive.disturbances:
        mixed = ", and may still hold the change that was measured" if disturbance.version else ""
        yield f"Warning: {disturbance.reason}{mixed}. `sia resume` asks what to do."


def higher_limit(archive: Archive) -> str:
    """The flag, with a leading space, that raises the limit that stopped the run; or empty."""
    match archive.summary.stop_reason if archive.summary else None:
        case "max_iterations":
            return f" --max-iterations {max(2 * archive.iterations, 10)}"
        case "max_measurements" if archive.started:
            limit = archive.started.settings["limits"]["max_measurements"]
            return f" --max-measurements {2 * max(limit, archive.measurements, 10)}"
        case "max_gen":
            return f" --max_gen {2 * archive.generations}"
    return ""


def _verified(interval: Interval, *, only_ties: bool) -> str:
    span = f"{interval.low:.3g} to {interval.high:.3g}"
    verdict = "" if interval.low > 0 else ", so the gain is not confirmed"
    if only_ties:
        verdict = ", so the metric has become worse" if interval.high < 0 else ""
    return (
        f"{from_to(interval.start, interval.best)} over {interval.pairs} pairs;"
        f" the gain's 95% interval is {span}{verdict}"
    )


def from_to(old: float, new: float) -> str:
    return f"{number(old)} -> {number(new)} ({change(new, old)})"
