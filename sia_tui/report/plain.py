"""Plain text for people. Whoever prints it must pass it through `visible`."""

import time
from collections.abc import Iterator

from sia_tui.account import words
from sia_tui.account.account import Account
from sia_tui.account.trust import trust
from sia_tui.core.display import duration, first_few, number, one_line, spend_in_full
from sia_tui.core.events import Started
from sia_tui.core.experiment import Author, Candidate, Experiment, Level, Record, Verdict
from sia_tui.store.archive import Archive


def session(started: Started) -> str:
    account, metric = Account(Archive([started])), started.settings["metric"]
    aim = f"{started.direction} `{metric}`" if metric else "pass the gate"
    aim += f" by editing {first_few(account.targets)}"
    aim = f"evolve an agent for {account.task}" if account.task else aim
    return (
        f"Session {started.session}: {aim}\n"
        f"Proposer: {started.proposer}. Sandbox: {started.sandbox}."
        f" Up to {account.limit}."
    )


def overview(account: Account, started_at: float) -> str:
    assert account.archive.started
    folder = account.archive.started.folder
    where = ", ".join(account.targets) if folder == "." else folder
    return (
        f"{account.session}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(started_at))}"
        f"  {account.metric}  {account.kept} kept of {words.tried(account)}  {one_line(where, 60)}"
    )


def experiment(account: Account, e: Experiment, sequel: str = "") -> str:
    """It starts with the number that commands take, also for a generation."""
    notes = [f"generation {e.generation}"] if e.generation else []
    if e.parents and e.author != Author.SIA:
        notes.append(f"written on {_parents(account, e)}")
    notes += map(one_line, filter(None, (e.reason, e.flag, sequel)))
    if e.holdout is not None:
        notes.append(f"{'unseen items' if e.generation else 'hold-out'} {account.score(e.holdout)}")
    note = f"  ({'; '.join(notes)})" if notes else ""
    scores = "  ".join(filter(None, (f"{account.score(e.metric):>11}", values(account, e))))
    return f"#{e.n:<3} {account.label(e):<9} {scores}  {one_line(e.hypothesis, 100)}{note}"


def values(account: Account, e: Experiment) -> str:
    """Of the metrics beside the main one."""
    return ", ".join(f"{n} {number(e.others[n])}" for n in account.beside if n in e.others)


def facts(account: Account, candidate: Candidate) -> dict[str, str]:
    found: dict[str, str | None] = {}
    if isinstance(e := candidate, Experiment):
        printed = {} if account.is_accuracy else account.printed(e.others)  # its reason has them
        holdout = "" if e.holdout is None else account.score(e.holdout)
        found = {
            "reason": e.reason,
            "since": account.sequels.get(e.n),
            "warning": e.flag,
            "metric": "" if e.metric is None else account.score(e.metric),
            "unseen" if e.generation else "hold-out": holdout,
            "printed": ", ".join(f"{name} {number(value)}" for name, value in printed.items()),
            "measured": f"{e.measurements}x in {e.seconds:.1f}s" if e.measurements else "",
            "spent": spend_in_full(e.usage) if e.usage.tokens else "",
        }
    return {name: text for name, text in (found | {"commit": candidate.commit}).items() if text}


def origin(account: Account, candidate: Candidate) -> str:
    parent = f", on top of {account.name(base)}" if (base := account.base(candidate)) else ""
    parts = f", with the edits of {_parents(account, candidate)}" if candidate.parents else ""
    who = f"{candidate.author} ({candidate.model})" if candidate.model else candidate.author
    return f"{who}{parent}{parts}"


def diff_title(account: Account, candidate: Candidate) -> str:
    return f"Diff against {account.name(base)}" if (base := account.base(candidate)) else "Diff"


def details(account: Account, candidate: Candidate, record: Record) -> Iterator[str]:
    yield f"{account.name(candidate)} {account.label(candidate)}, by {origin(account, candidate)}"
    known = {"hypothesis": candidate.hypothesis} | facts(account, candidate)
    yield from (f"  {name + ':':<12}{text}" for name, text in known.items() if text)
    sections = {
        "Parts": record.notes if candidate.author == Author.SIA else "",
        "Guards": verdicts(candidate.verdicts),
        diff_title(account, candidate): record.diff,
        "Log": record.log,
        "Reply": "" if candidate.version else record.reply,
    }
    yield from (f"\n{title}\n{text.rstrip()}" for title, text in sections.items() if text.strip())


def verdicts(verdicts: tuple[Verdict, ...]) -> str:
    return "\n".join(
        f"  {v.level.upper():<6}{v.rule if v.level == Level.PASS else v}" for v in verdicts
    )


def summary(account: Account) -> Iterator[str]:
    """For the end of a run, `sia status` and `sia history`."""
    ended = account.archive.summary
    stop = f"Stopped ({ended.stop_reason}) after {duration(ended.elapsed)}. " if ended else ""
    yield f"{stop}{words.tally(account)}."
    if account.metric.new is not None:
        yield labelled("Metric", f"{account.metric}, {words.place(account)}")
    elif account.best:
        yield labelled("Metric", f"none, {words.place(account)}")
    yield from (labelled(*fact) for fact in words.facts(account))
    verdict, checks = trust(account)
    if account.changed or checks:
        yield labelled("Trust", verdict.text)
        yield from (f"{check.mark:>9} {check.text}" for check in checks)


def labelled(label: str, text: str) -> str:
    return f"{label + ':' if label else '':<9} {text}".replace("\n", "\n" + " " * 10)


def _parents(account: Account, candidate: Candidate) -> str:
    return account.names([account.archive.experiments[n] for n in candidate.parents])
