"""The output of `sia finish`: its forecast, its pull request summary and its JSON line."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from sia_tui.account import words
from sia_tui.account.steps import take_the_patch
from sia_tui.account.trust import trust
from sia_tui.config.schema import Config
from sia_tui.core.display import counted, duration, one_line, share, spend, visible
from sia_tui.report import jsonl
from sia_tui.report.markup import fenced, inline
from sia_tui.session.finish.commits import without_issue_links
from sia_tui.session.finish.forecast import Estimate, Forecast
from sia_tui.session.finish.result import ChangeDecision, Finished
from sia_tui.session.public_events import usage_fields

_MAX_ROWS = 100  # per table, as a pull request's text has a size limit


def forecast(session: str, config: Config, forecast: Forecast) -> str:
    def cost(of: Estimate) -> str:
        return f"{of.measurements} measurements, in about {duration(max(of.seconds, 1))}"

    extras = {"the checks": config.checks, "the hold-out": config.holdout}
    also = " and ".join(name for name, setting in extras.items() if setting)
    lines = [
        f"Session {session} has {counted(forecast.changes, 'change')} to test. The start and the"
        " best are measured afresh, then the best without each.",
        f"That usually takes {cost(forecast.usual)}" + (f" with {also}." if also else "."),
        f"It can take up to {cost(forecast.most)}.",
    ]
    if forecast.if_noisy:
        lines.append(f"If the metric turns out to be noisy, it takes up to {forecast.if_noisy}.")
    if config.target_agent_profile:
        lines.append("Each measurement may call a model, at your cost.")
    if config.workspace == "project":
        lines.append("Versions appear in your working files, which are then restored.")
    return "\n".join(lines)


def markdown(finished: Finished) -> str:
    account, found = finished.account, finished.findings
    kept, dropped = ([f for f in found.decisions if f.kept == side] for side in (True, False))
    verdict, checks = trust(account)
    parts = [
        f"## {_title(finished)}",
        "\n".join(f"- {figure}" for figure in _figures(finished)),
        f"**{verdict.text}.**",
        "\n".join(f"- {check.mark} {_prose(check.text)}" for check in checks),
        f"**Not reduced:** {inline(found.unreduced)}." if found.unreduced else "",
        f"### Kept ({len(kept)})\n\n{_table(kept)}",
        f"### Left out ({len(dropped)})\n\n{_table(dropped)}" if dropped else "",
        "### How it was measured",
        *_method(finished),
    ]
    return visible("\n\n".join(filter(None, parts))) + "\n"


def next_steps(finished: Finished, summary: Path) -> Iterator[str]:
    sent = finished.delivery
    yield from (f"warning: {caveat}" for caveat in finished.caveats)
    if sent.branch and sent.base:
        yield f"Branch:  {sent.branch}, on {sent.base[:8]}"
    if sent.patch:
        base = sent.base[:8] if sent.applies and sent.base else "the files as the session began"
        yield f"Patch:   {sent.patch}, for `git apply` on {base}"
    yield f"Summary: {summary}"
    yield "The working files are as they were."
    root = finished.config.root  # below it, `git apply` would pass over the other folders' files
    git = "git" if root == Path.cwd().resolve() else f"git -C {shlex.quote(str(root))}"
    for command, purpose in take_the_patch(finished.account, git).items():
        yield f"To {purpose}: {command}"


def line(finished: Finished, summary: str) -> str:
    found, sent = finished.findings, finished.delivery
    fields = {
        "session": finished.account.session,
        "branch": sent.branch,
        "patch": sent.patch and str(sent.patch.absolute()),
        "base": sent.base,
        "applies": sent.applies,
        "files": sent.files,
        "reduced": not found.unreduced,
        "confirmed": not found.failed if found.gain else None,
        "verified": found.gain and asdict(found.gain),
        "holdout": found.holdout and asdict(found.holdout),
        "kept": [_change(decision) for decision in found.decisions if decision.kept],
        "left_out": [_change(decision) for decision in found.decisions if not decision.kept],
        "measurements": finished.measurements,
        "seconds": finished.seconds,
        **usage_fields(finished.usage),
        "warnings": finished.caveats,
        "summary": summary,
    }
    return jsonl.line("finish", **fields)


def _change(decision: ChangeDecision) -> dict[str, object]:
    e = decision.experiment
    return {"n": e.n, "author": e.author, "hypothesis": e.hypothesis, "reason": decision.reason}


def _prose(text: str) -> str:
    return inline(without_issue_links(text))


def _title(finished: Finished) -> str:
    files = finished.delivery.files
    aim = re.split(r"\.\s|\n", finished.config.goal.strip())[0].removesuffix(".")
    named = f"Improve {', '.join(files[:3])}" + (" and more" if len(files) > 3 else "")
    return inline(one_line(aim or named, 100))


def _figures(finished: Finished) -> Iterator[str]:
    account, found = finished.account, finished.findings
    if account.metric.new is not None:
        better = "higher" if account.direction == "maximize" else "lower"
        place = f"{_prose(words.place(account))}; {better} is better"
        yield f"{inline(account.metric_name)}: **{account.metric}**, {place}"
    yield from (f"{inline(name)}: {text}" for name, text in words.figures(account))
    if found.whole and found.whole != found.gain:
        yield f"With all the changes: {account.figure(found.whole.start, found.whole.best)}"
    if found.holdout and found.holdout.best not in (None, found.holdout.patch):
        yield f"The hold-out with all the changes: {account.score(found.holdout.best)}"


def _table(decisions: list[ChangeDecision]) -> str:
    rows = [
        f"| {each.experiment.n} | {_prose(each.experiment.hypothesis)} | {_prose(each.reason)} |"
        for each in decisions[-_MAX_ROWS:]
    ]
    left_off = len(decisions) - _MAX_ROWS
    earlier = f"\n\nAnd {left_off} earlier ones." if left_off > 0 else ""
    return "\n".join(["| Experiment | Change | Why |", "|---|---|---|", *rows]) + earlier


def _method(finished: Finished) -> Iterator[str]:
    account, config, found = finished.account, finished.config, finished.findings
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
    said = [f"Found by sia-tui in session {account.session}: {inline(words.tally(account))}."]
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
