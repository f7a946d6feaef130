"""Letting a person decide about files that changed under a measurement."""

from sia_tui.core.commands import Choice
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Disturbed, Resolved
from sia_tui.engine.bench import Bench
from sia_tui.engine.steering import Steering
from sia_tui.engine.tampering import Breach
from sia_tui.store.merge import merge


async def untangle(bench: Bench, steering: Steering) -> None:
    """With nobody attending, the run stops instead, once: a resume then accepts the files."""
    while bench.ledger.state.disturbances:
        disturbance = bench.ledger.state.disturbances[0]
        decide = _edit if disturbance.version else _tampering
        try:
            await decide(bench, steering, disturbance)
        except SiaError:
            bench.ledger.write(Resolved())
            raise
        bench.ledger.write(Resolved())


async def _tampering(bench: Bench, steering: Steering, disturbance: Disturbed) -> None:
    ledger = bench.ledger
    breach = Breach(ledger, disturbance.seal)
    if not breach.paths:  # it has been put back
        return
    if not steering.attended:
        advice = "Check the change. `sia resume` accepts it, and measures the best again."
        raise SiaError(f"{disturbance.reason}.", f"{advice} {breach.way_back()}".strip())
    choices = [Choice.LEAVE, *[Choice.RESTORE] * breach.restorable]
    question = f"{disturbance.reason}. Check it before you go on."
    if await steering.choose(ledger.state.next_n - 1, question, *choices) == Choice.RESTORE:
        breach = Breach(ledger, disturbance.seal)  # the question may have waited for hours
        if breach.restorable:
            breach.restore()
        else:
            await _tampering(bench, steering, disturbance)


async def _edit(bench: Bench, steering: Steering, disturbance: Disturbed) -> None:
    ledger, desk = bench.ledger, bench.desk
    during = ledger.state.holding(disturbance.version or "")
    assert during
    files, current = ledger.files(during.version), ledger.current_files
    while (found := desk.read(files)) != current:
        saved = desk.save(found, f"Your edit, made during #{during.n}")
        if not steering.attended:
            raise SiaError(
                f"{disturbance.reason} of #{during.n}, so it may still hold that change. It is"
                f" left as it is, and saved as #{saved.n}.",
                f"`sia resume` goes on from it, and `sia rollback --to"
                f" {(ledger.state.best or during).n}` restores the version before. A file that"
                " the evaluation writes cannot be a target.",
            )
        results = {
            Choice.MERGE: merge(files, found, current) if current else None,
            Choice.LEAVE: found,
            Choice.RESTORE: current or files,
        }
        offered = [choice for choice, result in results.items() if result is not None]
        question = f"{disturbance.reason} (saved as #{saved.n})."
        choice = await steering.choose(during.n, question, *offered)
        if desk.overwrite(found, results[choice] or {}):
            return
