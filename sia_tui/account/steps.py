"""What to do next with a session that is not running."""

import shlex

from sia_tui.account.account import Account
from sia_tui.account.trust import better_on_holdout
from sia_tui.core.experiment import Author

_WITHOUT_A_FLAG = ("max_tokens", "stop_at")  # limits that would stop a resumed run at once


def can_finish(account: Account) -> bool:
    proposed = any(e.author != Author.HUMAN for e in account.changes)
    return proposed and account.changed and not account.task


def next_steps(account: Account) -> dict[str, str]:
    """Commands, each with its purpose."""
    if not account.journaled:
        return {}
    archive, named = account.archive, f"--session {account.session}"
    rollback, steps = f"sia rollback {named}", take_the_patch(account)
    written = archive.reduced and not archive.reduced.refused
    if can_finish(account) and not written and archive.baseline and archive.best:
        steps[f"sia finish {named}"] = "measure afresh, and make a clean branch of what matters"
        if archive.started and not archive.started.private:
            commits = " ".join((e.commit or "")[:12] for e in (archive.baseline, archive.best))
            steps[f"git diff {commits}"] = "take every change, as a patch"
    if keep := better_on_holdout(account):
        steps[f"{rollback} --to {keep.n}"] = f"take {account.name(keep)}, which carries over better"
    if ahead := archive.ahead:
        steps[f"{rollback} --to {ahead.n}"] = f"take {account.name(ahead)}, though unconfirmed"
    if account.undone and not account.changed:
        steps[f"{rollback} --to {account.undone[-1].n}"] = "bring the last keep back"
    reason = archive.summary.stop_reason if archive.summary else ""
    first = f", after changing limits.{reason} in sia.yaml" if reason in _WITHOUT_A_FLAG else ""
    steps[f"sia resume {named}{_higher_limit(account, reason)}"] = f"go on{first}"
    if account.changed and not account.task:
        steps[rollback] = "restore the files to before this session"
    return steps


def take_the_patch(account: Account, git: str = "git") -> dict[str, str]:
    """Empty where these commands would not be enough, as with uncommitted edits."""
    reduced = account.archive.reduced
    if not reduced or reduced.failed or reduced.caveats:
        return {}
    take = ("merge", reduced.branch) if reduced.branch else ("apply", reduced.patch or "")
    command = f"sia rollback --session {account.session} && {git} {shlex.join(take)}"
    return {command: "have only the patch in your files"}


def _higher_limit(account: Account, stop_reason: str) -> str:
    """The flag, with a leading space, that raises the limit that stopped the run; or empty."""
    archive = account.archive
    match stop_reason:
        case "max_iterations":
            return f" --max-iterations {max(2 * archive.iterations, 10)}"
        case "max_measurements":
            limit = account.settings["limits"]["max_measurements"]
            return f" --max-measurements {2 * max(limit, archive.measurements, 10)}"
        case "max_cost":
            return f" --max-cost {2 * account.settings['limits']['max_cost']:g}"
        case "max_gen":
            return f" --max_gen {2 * archive.generations}"
    return ""
