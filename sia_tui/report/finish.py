"""The output of `sia finish`: its forecast, its pull request summary and its JSON line."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.core.display import counted, duration, number, one_line, share, spend, visible
from sia_tui.core.experiment import Interval
from sia_tui.report import jsonl
from sia_tui.report.markup import fenced, inline
from sia_tui.report.plain import from_to
from sia_tui.session.finish.result import ChangeDecision, Finished, Forecast, Holdout
from sia_tui.session.public_events import usage_fields

_MAX_ROWS = 100  # per table, as a pull request's text has a size limit


def forecast(session: str, config: Config, forecast: Forecast) -> str:
    usual, most = forecast.usual, forecast.most
    count = f"up to {most}" if usual == most else f"about {usual} (at most {most})"
    time = f", in about {duration(max(forecast.seconds, 1))}" if forecast.seconds else ""
    extras = {"the checks": config.checks, "the hold-out": config.holdout}
    also = " and ".join(name for name, setting in extras.items() if setting)
    lines = [
        f"Session {session} has {counted(forecast.changes, 'change')} to test. The start and the"
        " best are measured afresh, then the best without each.",
        f"That takes {count} measurements{time}" + (f" with {also}." if also else "."),
    ]
    if forecast.if_noisy:
        lines.append(f"If the metric turns out to be noisy, it takes up to {forecast.if_noisy}.")
    if config.target_agent_profile:
        lines.append("Each measurement may call a model, at your cost.")
    if config.workspace == "project":
        lines.append("Versions appear in your working files, which are then restored.")
    return "\n".join(lines)


def markdown(finished: Finished) -> str:
    found = finished.findings
    kept, dropped = ([f for f in found.fates if f.kept == side] for side in (True, False))
    parts = [f"## {_title(finished)}", " ".join(_gain(finished))]
    if found.holdout:
        parts.append(_holdout(finished, found.holdout))
    if found.unreduced:
        parts.append(f"**Not reduced:** {inline(found.unreduced)}.")
    parts += (f"**Note:** {inline(caveat)}" for caveat in finished.caveats)
    parts += [f"### Kept ({len(kept)})", _table(kept)]
    if dropped:
        parts += [f"### Left out ({len(dropped)})", _table(dropped)]
    parts += ["### How it was measured", *_method(finished)]
    return visible("\n\n".join(parts)) + "\n"


def next_steps(finished: Finished, summary: Path) -> Iterator[str]:
    sent = finished.delivery
    yield from (f"warning: {caveat}" for caveat in finished.caveats)
    if sent.branch and sent.base:
        yield f"Branch:  {sent.branch}, on {sent.base[:8]}"
    if sent.patch:
        base = sent.base[:8] if sent.applies and sent.base else "the files as the session began"
        yield f"Patch:   {sent.patch}, for `git apply` on {base}"
    yield f"Summary: {summary}"
    undo = f"sia rollback --session {finished.session} --to {finished.start.n}"
    root = finished.config.root  # below it, `git apply` would pass over the other folders' files
    git = "git" if root == Path.cwd().resolve() else f"git -C {shlex.quote(str(root))}"
    take = (
        f"git merge {shlex.quote(sent.branch)}"
        if sent.branch
        else f"{git} apply {shlex.quote(str(sent.patch and sent.patch.absolute()))}"
    )
    yield "The working files are as they were."
    if not finished.caveats:  # with uncommitted edits, these commands are not enough
        yield f"To have only the patch in them: {undo} && {take}"


def line(finished: Finished, summary: str) -> str:
    found, sent = finished.findings, finished.delivery
    fields = {
        "session": finished.session,
        "branch": sent.branch,
        "patch": sent.patch and str(sent.patch.absolute()),
        "base": sent.base,
        "applies": sent.applies,
        "files": sent.files,
        "reduced": not found.unreduced,
        "confirmed": not found.failed if found.gain else None,
        "verified": found.gain and asdict(found.gain),
        "holdout": found.holdout and asdict(found.holdout),
        "kept": [_change(fate) for fate in found.fates if fate.kept],
        "left_out": [_change(fate) for fate in found.fates if not fate.kept],
        "measurements": finished.measurements,
        "seconds": finished.seconds,
        **usage_fields(finished.usage),
        "warnings": finished.caveats,
        "summary": summary,
    }
    return jsonl.line("finish", **fields)


def _change(fate: ChangeDecision) -> dict[str, object]:
    e = fate.experiment
    return {"n": e.n, "author": e.author, "hypothesis": e.hypothesis, "reason": fate.reason}


def _title(finished: Finished) -> str:
    files = finished.delivery.files
    aim = re.split(r"\.\s|\n", finished.config.goal.strip())[0].removesuffix(".")
    named = f"Improve {', '.join(files[:3])}" + (" and more" if len(files) > 3 else "")
    return inline(one_line(aim or named, 100))


def _gain(finished: Finished) -> Iterator[str]:
    gain, whole = finished.findings.gain, finished.findings.whole
    if not gain:
        start, best = finished.start, finished.best
        yield "**The gain was not measured afresh.**"
        if start.evaluator == best.evaluator and not (start.metric is None or best.metric is None):
            yield f"The session recorded {from_to(start.metric, best.metric)}."
        return
    better = "higher" if finished.config.direction == "maximize" else "lower"
    yield f"**{from_to(gain.start, gain.best)}**, measured afresh; {better} is better."
    yield _interval(gain) if finished.findings.noise else "Repeats gave the same values."
    if gains := finished.findings.secondary:
        yield f"Secondary: **{inline('; '.join(gains))}**."
    if finished.findings.failed:
        yield "**The gain is not confirmed.**"
    if whole and whole != gain:
        yield f"With all the changes: {from_to(whole.start, whole.best)}."


def _interval(gain: Interval) -> str:
    span = f"{gain.low:.3g} to {gain.high:.3g}"
    if max(-gain.low, gain.high) < abs(gain.start):
        span += f" ({share(gain.low, gain.start)} to {share(gain.high, gain.start)} of the start)"
    return f"The gain's 95% interval is {span}, from {gain.pairs} pairs."


def _holdout(finished: Finished, values: Holdout) -> str:
    if values.start is None or values.patch is None:
        return f"Hold-out: it failed on the {'start' if values.start is None else 'patch'}."
    said = f"Hold-out: {from_to(values.start, values.patch)}, on one measurement of each."
    gain, found = finished.config.direction.gain(values.patch, values.start), finished.findings.gain
    claims_a_gain = not (finished.findings.secondary and found and found.low <= 0)
    if claims_a_gain and gain <= 8**0.5 * finished.findings.noise:
        said += " It did not improve beyond noise, so the gain may not carry over."
    if values.best not in (None, values.patch):
        said += f" With all the changes it is {number(values.best)}."
    return said


def _table(fates: list[ChangeDecision]) -> str:
    rows = [
        f"| {fate.experiment.n} | {inline(fate.experiment.hypothesis)} | {inline(fate.reason)} |"
        for fate in fates[-_MAX_ROWS:]
    ]
    earlier = f"\n\nAnd {len(fates) - _MAX_ROWS} earlier ones." if len(fates) > _MAX_ROWS else ""
    return "\n".join(["| Experiment | Change | Why |", "|---|---|---|", *rows]) + earlier


def _method(finished: Finished) -> Iterator[str]:
    config, found = finished.config, finished.findings
    settings = [
        ("benchmark", config.benchmark),
        ("evaluate", config.evaluate),
        ("metric", config.metric),
        ("holdout", config.holdout),
        *(("check", command) for command in config.checks),
        *(("secondary", f"{each.direction} {each.name}") for each in config.secondary),
        *(("require", str(bound)) for bound in config.require),
    ]
    yield fenced("\n".join(f"{name}: {value}" for name, value in settings if value))
    said = [f"Found by sia-tui in session {finished.session}."]
    if finished.delivery.applies and finished.delivery.base:
        said.append(f"The patch applies to {finished.delivery.base[:12]}.")
    if finished.sandbox:
        spent = f", {inline(spend(finished.usage))}" if finished.usage.tokens else ""
        said.append(
            f"Finishing took {counted(finished.measurements, 'measurement')} in"
            f" {duration(max(finished.seconds, 1))}{spent} (sandbox: {finished.sandbox})."
        )
    if found.whole and not found.unreduced:
        said.append("Each change was left out in turn, the newest first, and stayed out only if")
        said.append(
            f"the rest was shown to be within {share(found.tolerance, found.whole.best)} of the"
            f" best, against noise of {share(found.noise, found.whole.best)}."
            if found.noise
            else "the rest measured at least as well as the best."
        )
    yield " ".join(said)
