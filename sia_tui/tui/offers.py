"""Which actions are valid now. The keys, the footer and the palette all ask here."""

from sia_tui.core.commands import Choice
from sia_tui.core.experiment import Author, Experiment
from sia_tui.tui.keymap import ACTIONS, GROUPS
from sia_tui.tui.view import View


def offers(view: View) -> set[str]:
    if view.stopping:
        return set()
    state, subject = view.state, view.subject
    choices = view.question.choices if view.question and view.live else ()
    running = view.started is not None and not view.finished
    several = len(state.history) + len(state.open) > 1
    conditions: dict[str, object] = {
        **{choice: choice in choices for choice in Choice},
        "reason": view.live and view.reviewing,
        "edit": view.live and view.reviewing,
        "review": running,
        "note": view.started,
        "pause": running,
        "abandon": in_flight(view) is not None,
        "more": view.finished,
        "finish": view.finished and state.kept and state.can_undo and not view.task,
        "stop": view.attached,
        "undo": state.can_undo,
        "redo": state.undone,
        "back": isinstance(subject, Experiment)
        and subject.version
        and state.best not in (None, subject)
        and not view.settings,
        "older": several,
        "newer": several,
        "live": view.query or not view.live or view.zoomed or (view.narrow and view.picked),
        "against": subject and not view.preview and not view.settings,
        "trajectories": state.generations and not view.preview,
        "next_match": view.query,
    }
    if view.stored or view.preview:
        conditions |= dict.fromkeys(GROUPS["Steer"], False)
    conditions["confirm"] = view.preview and view.diff is not None
    return {name for name in ACTIONS if conditions.get(name, True)}


def in_flight(view: View) -> int | None:
    """The undecided proposal that is running or selected. Hand edits cannot be abandoned."""
    if view.question and view.live:
        return view.question.n if view.reviewing else None
    n, state = view.working.n if view.live else view.selected, view.state
    if n is None or n in state.experiments or not (state.baseline or view.task):
        return None
    return None if n in state.open and state.open[n].author is Author.HUMAN else n
