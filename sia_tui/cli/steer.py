"""One-line commands for a session that runs in another process."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sia_tui.cli import flags
from sia_tui.cli.console import say, warn
from sia_tui.cli.project import project_of
from sia_tui.cli.watch import print_status, run_headless
from sia_tui.core.commands import Answer, Choice, Question, SetNotes
from sia_tui.core.display import one_line
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Proposed
from sia_tui.store.archive import Archive

if TYPE_CHECKING:
    from sia_tui.session.channel.client import ChannelClient
    from sia_tui.store.project import Project

MAX_TEXT = 10_000  # characters of a note or reason; they are repeated in later prompts
_NUMBER = re.compile(r"#?[0-9]{1,9}")


@click.command()
@flags.session_options
@flags.json_option
def status(session: str | None, config: Path | None, as_json: bool) -> None:
    """Say what is running, or how the last session ended."""
    from sia_tui.report import status as report
    from sia_tui.session.status import SessionStatus

    project = project_of(config)
    found = SessionStatus.of(project, session)
    if as_json:
        say(report.as_json(found))
    else:
        print_status(found, project.root)


@click.command()
@flags.session_options
@flags.json_option
def stop(session: str | None, config: Path | None, as_json: bool) -> int:
    """End the running session. It returns when the files hold the current version."""
    from sia_tui.session.attached import Attached
    from sia_tui.session.channel.client import NotRunning, running

    try:
        code = run_headless(lambda: Attached.to(config, session, stop=True), as_json=as_json)
    except NotRunning as why:
        if running((project := project_of(config)).root):
            raise
        if holder := project.locks.holder:
            if holder.elsewhere:
                raise
            raise SiaError(
                f"sia is at work in {project.root}, but in no session that can be reached.",
                "It may be starting, or be `sia check` or `sia finish`. Ctrl+C there stops it.",
            ) from None
        warn(f"{why.message} There is nothing to stop.")
        return 0
    return 0 if code == 1 else code


@click.command()
@click.argument("text", nargs=-1)
@click.option("--clear", is_flag=True, help="Remove the notes that are in force.")
@flags.session_options
def note(text: tuple[str, ...], clear: bool, session: str | None, config: Path | None) -> None:
    """Give the running session's model a note. It is in every prompt from now on."""
    from sia_tui.session.channel.wire import AddNote
    from sia_tui.session.status import connect

    words = _text(text, "note")
    if not (words or clear):
        raise ConfigError("The note is empty.", 'Write it as in: sia note "Try a lookup table"')
    with connect(project_of(config), session) as client:
        stored = not clear or client.request(SetNotes(()))
        if not (stored and (not words or client.request(AddNote(words)))):
            raise SiaError("The session could not store its notes.", "Check the free space.")
        said = "It is in every prompt from the next one on." if words else "No note is in force."
        say(f"{'Noted' if words else 'Cleared'}, in session {client.session}. {said}")


@click.command()
@click.argument("n", required=False)
@flags.session_options
def approve(n: str | None, session: str | None, config: Path | None) -> None:
    """Approve the proposal that is waiting. With N, only if it is experiment N."""
    if n is not None and not _NUMBER.fullmatch(n):
        raise ConfigError(f"{n!r} is not an experiment's number.", "`sia status` gives it.")
    _decide(project_of(config), session, n, Choice.APPROVE, "")


@click.command()
@click.argument("words", metavar="[N] [REASON]", nargs=-1)
@flags.session_options
def reject(words: tuple[str, ...], session: str | None, config: Path | None) -> None:
    """Reject the proposal that is waiting. With N, only if it is experiment N.

    The model reads REASON.
    """
    n = words[0] if words and _NUMBER.fullmatch(words[0]) else None
    reason = _text(words[1:] if n else words, "reason")
    _decide(project_of(config), session, n, Choice.REJECT, reason)


def _decide(
    project: "Project", session: str | None, n: str | None, choice: Choice, reason: str
) -> None:
    from sia_tui.session.status import connect
    from sia_tui.store.journal import read

    with connect(project, session) as client, read(project) as journal:
        question = _waiting(client, None if n is None else int(n.lstrip("#")), choice)
        if not client.request(Answer(question, choice, reason)):
            raise SiaError(
                "The question was answered or withdrawn meanwhile, so nothing was decided.",
                "`sia status` shows what waits now.",
            )
        proposed = Archive(journal.events_of_kind(client.session, Proposed)).open
    about = next((f" #{c.n}: {c.hypothesis}" for c in proposed.values() if c.n == question.n), ".")
    say(one_line(question.text, 400))
    say(f"{'Approved' if choice == Choice.APPROVE else 'Rejected'}{about}")


def _waiting(client: "ChannelClient", n: int | None, choice: Choice) -> Question:
    question = client.info.question
    if question is None:
        doing = "; ".join(working.detail for working in client.info.working)
        raise SiaError(
            f"Nothing is waiting for you in session {client.session}. {doing}".strip(),
            "Proposals wait only with --review each, keeps or risky.",
        )
    asked = one_line(question.text, 400)
    # Under Landlock an evaluation can edit sia.yaml, so `sia approve` never approves settings.
    settings = question.n is None and Choice.REJECT in question.choices
    if choice not in question.choices or (settings and choice == Choice.APPROVE):
        raise SiaError(f"What waits is no proposal: {asked}", "Answer it in `sia attach`.")
    if n not in (None, question.n):
        look = "sia status" if question.n is None else f"sia show {question.n}"
        raise SiaError(
            f"#{n} is not waiting, so nothing was decided. This is: {asked}", f"See `{look}`."
        )
    return question


def _text(words: tuple[str, ...], what: str) -> str:
    text = " ".join(words).strip()
    if len(text) > MAX_TEXT:
        raise ConfigError(f"A {what} can have {MAX_TEXT:,} characters, and this has {len(text):,}.")
    return text
