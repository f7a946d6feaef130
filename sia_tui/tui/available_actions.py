"""Which actions are valid now. The keys, the footer and the palette all ask here."""

from sia_tui.account.steps import can_finish
from sia_tui.core.commands import Choice
from sia_tui.core.experiment import Author, Experiment
from sia_tui.tui.keymap import ACTIONS, GROUPS
from sia_tui.tui.view import View


def available_actions(view: View) -> set[str]:
    if view.stopping:
        return set()
    archive, displayed = view.archive, view.displayed
    choices = view.question.choices if view.question and view.live else ()
    running = view.started is not None and not view.finished
    several = len(archive.history) + len(archive.open) > 1
    conditions: dict[str, object] = {
        **{choice: choice in choices for choice in Choice},
        "reason": view.live and view.reviewing,
        "edit": view.live and view.reviewing,
        "review": running,
        "note": view.started,
        "pause": running,
        "abandon": abandonable_n(view) is not None,
        "measure": view.started and displayed and not view.task,
        "combine": view.started and not view.task,
        "more": view.finished,
        "finish": view.finished and can_finish(view.account),
        "stop": view.attached,
        "undo": archive.can_undo,
        "redo": archive.undone,
        "back": isinstance(displayed, Experiment)
        and displayed.version
        and archive.best not in (None, displayed)
        and not view.question_text,
        "older": several,
        "newer": several,
        "live": view.query or not view.live or view.zoomed or (view.narrow and view.picked),
        "against": displayed and not view.preview and not view.question_text,
        "trajectories": archive.generations and not view.preview,
        "next_match": view.query,
    }
    if view.stored or view.preview:
        conditions |= dict.fromkeys(GROUPS["Steer"], False)
    conditions["confirm"] = view.preview and view.diff is not None
    return {name for name in ACTIONS if conditions.get(name, True)}


def abandonable_n(view: View) -> int | None:
    """The undecided proposal that is running or selected. Hand edits cannot be abandoned."""
    if view.question and view.live:
        return view.question.n if view.reviewing else None
    n, archive = view.working.n if view.live else view.selected, view.archive
    if n is None or n in archive.experiments or not (archive.baseline or view.task):
        return None
    return None if n in archive.open and archive.open[n].author is Author.HUMAN else n
