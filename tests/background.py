"""A session that is reached through its channel, on a thread of the test's own process."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event as Flag

from sia_tui.config.load import load_config
from sia_tui.core.commands import Stop
from sia_tui.session.run import Session
from sia_tui.session.status import SessionStatus
from sia_tui.store.project import Project
from tests.workshop import wait_for


@contextmanager
def detached(shop, *replies, iterations=None, **flags):
    """Gives the future of its summary, and stops it afterwards."""
    shop.server.script(*replies)
    limits = {"max_iterations": len(replies) if iterations is None else iterations}
    config = load_config(shop.root, {"limits": limits, "judge": {"repeats": 1}, **flags})
    sessions, heard = [], Flag()

    def run():
        try:
            with Session.new(config, attended=True) as session:
                sessions.append(session)
                session.detach()
                return session.run(lambda _: heard.set())
        finally:
            heard.set()

    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(run)
        heard.wait()
        try:
            yield result
        finally:
            for session in sessions:
                session.send(Stop())


def waiting(shop, n):
    """Wait for a question about experiment `n`."""
    project = Project.at(shop.root)

    def asked():
        live = SessionStatus.of(project, None).live
        return live.question if live and live.question and live.question.n == n else None

    return wait_for(asked)
