"""Serving the pages from a thread, for `sia web` and beside a run."""

import asyncio
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from aiohttp import web

from sia_tui.core.events import Notice
from sia_tui.report.server import TOKEN_VARIABLE, WebEndpoint, application, listen
from sia_tui.report.site import Site
from sia_tui.store.project import Project


@contextmanager
def serving(project: Project, runs: Path, host: str, port: int | None) -> Iterator[WebEndpoint]:
    async def serve() -> None:
        with closing(Site(project, runs)) as site:
            runner = web.AppRunner(application(site, endpoint), shutdown_timeout=0.1)
            await runner.setup()
            await web.SockSite(runner, listener).start()
            await asyncio.wrap_future(ended)
            await runner.cleanup()

    ended: Future[None] = Future()
    with listen(host.strip() or "127.0.0.1", port) as listener, ThreadPoolExecutor(1) as thread:
        address, number = listener.getsockname()[:2]
        endpoint = WebEndpoint.at(address, number, os.environ.get(TOKEN_VARIABLE, "").strip())
        served = thread.submit(asyncio.run, serve())
        try:
            yield endpoint
        finally:
            ended.set_result(None)
        served.result()


def cautions(endpoint: WebEndpoint) -> list[Notice]:
    text = "Whoever has that link can read every session, and HTTP is not encrypted."
    return [Notice(text, warning=True)] if endpoint.token else []
