"""Helpers for tests against the real engine, whose target is score.txt."""

from sia_tui.core.events import Decided
from sia_tui.store.journal import read
from sia_tui.store.project import Project
from tests.tui.story import asked, until

# While a file called `hold` exists in the project, a measurement does not end.
EVALUATE = 'cat score.txt; while test -e "$HOLD"; do sleep 0.02; done'


def reply(score, hypothesis="Raise the score."):
    return f"{hypothesis}\n\nscore.txt\n```\nscore: {score}\n```\n"


def journaled(target, kind):
    with read(Project.at(target.parent)) as journal:
        return [event for event in journal.events(journal.find(None)) if isinstance(event, kind)]


def statuses(target):
    return [event.experiment.status for event in journaled(target, Decided)][1:]


async def answer(pilot, n, key):
    await asked(pilot, n)
    await pilot.press(key)


async def measuring(pilot, target, n=1):
    """Approve a proposal, and hold its measurement."""
    await asked(pilot, n)
    target.with_name("hold").touch()
    await pilot.press("a")
    await until(pilot, f"│ score: {n}")
