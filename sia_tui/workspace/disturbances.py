"""Letting a person decide about files that changed while a command ran in the project."""

from collections.abc import Awaitable, Callable

from sia_tui.core.commands import Choice
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Disturbed, Resolved
from sia_tui.store.merge import merge
from sia_tui.store.session import SessionStore
from sia_tui.workspace.checkout import Checkout
from sia_tui.workspace.protected import ProtectedChanges

Ask = Callable[[int | None, str, list[Choice]], Awaitable[Choice]]  # about an experiment


async def resolve_disturbances(store: SessionStore, checkout: Checkout, ask: Ask | None) -> None:
    """With nobody to ask, the run stops instead, once: a resume then accepts the files."""
    while store.archive.disturbances:
        disturbance = store.archive.disturbances[0]
        try:
            if disturbance.version:
                await _edited_target(store, checkout, ask, disturbance)
            else:
                await _changed_protected_file(store, ask, disturbance)
        except SiaError:
            store.write(Resolved())
            raise
        store.write(Resolved())


async def _changed_protected_file(
    store: SessionStore, ask: Ask | None, disturbance: Disturbed
) -> None:
    while (changes := ProtectedChanges(store, disturbance.seal)).paths:
        if not ask:
            advice = "Check the change. `sia resume` accepts it, and measures the best again."
            raise SiaError(f"{disturbance.reason}.", f"{advice} {changes.way_back()}".strip())
        choices = [Choice.LEAVE, Choice.RESTORE] if changes.restorable else [Choice.LEAVE]
        question = f"{disturbance.reason}. Check it before you go on."
        if await ask(store.archive.next_n - 1, question, choices) == Choice.LEAVE:
            return
        changes = ProtectedChanges(store, disturbance.seal)  # the question may have waited hours
        if changes.restorable:
            changes.restore()
            return


async def _edited_target(
    store: SessionStore, checkout: Checkout, ask: Ask | None, disturbance: Disturbed
) -> None:
    files, best = store.files(disturbance.version), store.best_files
    during = checkout.save(files, "What the targets held")
    while (found := checkout.read(files)) != best:
        saved = checkout.save(found, f"Your edit, made during #{during.n}")
        if not ask:
            raise SiaError(
                f"{disturbance.reason} of #{during.n}, so it may still hold that change. It is"
                f" left as it is, and saved as #{saved.n}.",
                f"`sia resume` goes on from it, and `sia rollback --to"
                f" {(store.archive.best or during).n}` restores the version before. With"
                " --workspace copy, you and the evaluation can both write the targets.",
            )
        results = {
            Choice.MERGE: merge(files, found, best) if best else None,
            Choice.LEAVE: found,
            Choice.RESTORE: best or files,
        }
        offered = [choice for choice, result in results.items() if result is not None]
        choice = await ask(during.n, f"{disturbance.reason} (saved as #{saved.n}).", offered)
        if not checkout.disk.replace(found, results[choice] or {}):  # else it changed again
            return
