import asyncio
from contextlib import ExitStack, closing, contextmanager, suppress
from threading import Thread

import httpx
import pytest
from aiohttp.web import AppRunner, SockSite

from sia_tui.report.server import WebEndpoint, application, listen
from sia_tui.report.site import Site
from sia_tui.store.project import Project


async def serve(site, listener, endpoint):
    runner = AppRunner(application(site, endpoint), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await SockSite(runner, listener).start()
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()


@contextmanager
def _served(root, token):
    with listen("127.0.0.1", 0) as listener, closing(Site(Project.at(root), root / "runs")) as site:
        port, loop = listener.getsockname()[1], asyncio.new_event_loop()
        task = loop.create_task(serve(site, listener, WebEndpoint.at("127.0.0.1", port, token)))

        def run():
            with closing(loop), suppress(asyncio.CancelledError):
                loop.run_until_complete(task)

        thread = Thread(target=run)
        thread.start()
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", timeout=60, verify=False
            ) as client:
                yield client
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join()


@pytest.fixture
def web():
    """Serves a project from a thread, and gives a client for it."""
    with ExitStack() as stack:
        yield lambda root, token="": stack.enter_context(_served(root, token))
