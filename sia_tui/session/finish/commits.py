"""The commit messages of the result branch."""

from collections.abc import Callable
from dataclasses import replace

from sia_tui.core.display import one_line, visible
from sia_tui.core.experiment import Author
from sia_tui.session.finish.moves import moves
from sia_tui.session.finish.result import ChangeDecision
from sia_tui.store.files import Files

_SUBJECT = 72


def retitled(
    fate: ChangeDecision, before: Files, after: Files, mask: Callable[[str], str]
) -> ChangeDecision:
    """Retitles a tuner change from its diff, since dropping other changes can alter its values."""
    found = moves(before, after) if fate.experiment.author == Author.TUNER else []
    said = one_line(mask(", ".join(move.title for move in found)), 500)
    return replace(fate, experiment=replace(fate.experiment, hypothesis=said)) if found else fate


def message(session: str, fate: ChangeDecision) -> str:
    n, whole = fate.experiment.n, fate.experiment.hypothesis
    subject = one_line(whole, _SUBJECT) or f"Experiment {n}"
    rest = [whole] if len(whole) > _SUBJECT else []
    why = f"Experiment {n} of sia session {session}: {fate.reason}."
    return visible("\n\n".join([subject, *rest, why])) + "\n"
