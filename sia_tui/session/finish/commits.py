"""What each commit of the branch says."""

from collections.abc import Callable
from dataclasses import replace

from sia_tui.core.display import one_line, visible
from sia_tui.core.experiment import Author
from sia_tui.propose.tuner.constants import NUMBER, find_constants
from sia_tui.session.finish.result import Fate
from sia_tui.store.files import Files, differing, texts

_SUBJECT = 72


def retitled(fate: Fate, before: Files, after: Files, mask: Callable[[str], str]) -> Fate:
    """The tuner's hypothesis names values that may have gone with the changes left out."""
    if fate.experiment.author != Author.TUNER:
        return fate
    moves = []
    for path in set(differing(before, after)) & before.keys() & after.keys():
        old, new = (texts({path: side[path]})[path] for side in (before, after))
        a, b = NUMBER.split(old), NUMBER.split(new)
        if a[::2] != b[::2]:
            return fate
        for constant in find_constants(path, old):
            if a[at := 2 * constant.index + 1] != b[at]:
                moves.append((path, at, f"{constant.name} {a[at]} → {b[at]}"))
    said = one_line(mask(", ".join(text for *_, text in sorted(moves))), 500)
    return replace(fate, experiment=replace(fate.experiment, hypothesis=said)) if moves else fate


def message(session: str, fate: Fate) -> str:
    n, whole = fate.experiment.n, fate.experiment.hypothesis
    subject = one_line(whole, _SUBJECT) or f"Experiment {n}"
    rest = [whole] * (len(whole) > _SUBJECT)
    why = f"Experiment {n} of sia session {session}: {fate.reason}."
    return visible("\n\n".join([subject, *rest, why])) + "\n"
