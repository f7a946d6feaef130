"""The pages of `sia web`: which there are, and what each shows."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from sia_tui.core.errors import SiaError
from sia_tui.report.journal_source import JournalSource
from sia_tui.report.pages import ExperimentDetails, PageRenderer
from sia_tui.report.run_folder_source import RunFolderSource, run_folders
from sia_tui.report.source import ReportSource
from sia_tui.report.tree import Tree
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project

PAGE = 100  # rows
MAX_ROWS = 1000  # the most rows that a live page grows to
MAX_OPEN = 50

_ROUTE = re.compile(r"/(?P<kind>\w+)/(?P<name>[^/]+)(/(?P<n>\d{1,9})(/(?P<item>\d{1,9}))?)?")


class PageNotFound(SiaError):
    """There is no such page."""


class LazyPage(NamedTuple):
    stamp: Hashable  # changes with the content; the ETag is made from it
    render: Callable[[], str]


class Site:
    def __init__(self, project: Project, runs: Path) -> None:
        self._project, self._runs = project, runs
        self._pages = PageRenderer(live=True)
        self._journal: Journal | None = None
        self._inode = 0
        # Each source is kept, and reads only what is new.
        self._session = cache(self._read_session)
        self._run = cache(partial(RunFolderSource, root=project.root))

    def close(self) -> None:
        if self._journal:
            self._journal.close()
        self._journal, self._inode = None, 0
        self._session.cache_clear()

    def problem(self, error: SiaError) -> str:
        return self._pages.render("problem.html", message=error.message, hint=error.hint)

    def page(self, path: str, query: Mapping[str, str]) -> LazyPage:
        if path == "/":
            return self._index()
        if not (route := _ROUTE.fullmatch(path)):
            raise PageNotFound("There is no such page.")
        source = self._source(route["kind"], route["name"])
        if route["n"] is None:
            return LazyPage(source.refresh(), partial(self._overview, source, query))
        show = partial(self._experiment, source, int(route["n"]), route["item"])
        return LazyPage(source.refresh(), show)

    def _index(self) -> LazyPage:
        sessions: list[ReportSource] = []
        problems: dict[str, SiaError] = {}
        try:
            names = self._names()
        except SiaError as error:
            names, problems = [], {error.message: error}
        for name in reversed(names):
            try:
                sessions.append(self._session(name))
            except SiaError as error:
                problems[error.message] = error
        stamps = [(each.name, each.refresh()) for each in sessions]
        owned = {session.run for session in sessions}
        runs = [self._run(path) for path in run_folders(self._runs) if path not in owned]
        stamps += [(each.name, each.refresh()) for each in runs]
        show = partial(self._pages.render, "index.html", root=self._project.root, folder=self._runs)
        show = partial(show, sessions=sessions, runs=runs, problems=problems.values())
        return LazyPage((*stamps, *problems), show)

    def _experiment(self, source: ReportSource, n: int, item: str | None) -> str:
        if not (experiment := source.find(n)):
            raise PageNotFound(f"{source.name} has no experiment {n}.")
        report = source.items(experiment)
        show = partial(self._pages.render, source=source, experiment=experiment)
        if item is None:
            return show("experiment.html", report=report)
        if not 0 < int(item) <= len(report.cases):
            raise PageNotFound(f"Experiment {n} has no item {item}.")
        return show("item.html", cases=report.cases, place=int(item))

    def _overview(self, source: ReportSource, query: Mapping[str, str]) -> str:
        """The query's `low` (oldest row shown) and `open` (expanded rows) survive a refresh."""
        only, before, low = query.get("only"), _numbers(query, "before"), _numbers(query, "low")
        everything = source.candidates()
        rows = [e for e in reversed(everything) if not only or source.label(e) == only]
        older = [experiment for experiment in rows if not before or experiment.n < before[0]]
        count = min(max(PAGE, sum(e.n >= low[0] for e in older) if low else 0), MAX_ROWS)
        opened = (n for n in _numbers(query, "open")[:MAX_OPEN] if source.find(n))
        newer = len(rows) - len(older)
        tree = Tree(rows, source.archive.experiments)
        return self._pages.render(
            "overview.html",
            source,
            rows=older[:count],
            shown={n: ExperimentDetails(source.record(n)) for n in opened},
            strokes={} if only else tree.strokes(newer, newer + count),
            counts=Counter(map(source.label, everything)),
            only=only,
            older=older[count - 1].n if len(older) > count else None,
            newer=rows[max(newer - PAGE, 0)].n + 1 if newer else None,
        )

    def _source(self, kind: str, name: str) -> ReportSource:
        """`name` is untrusted, so it is looked up in a list and never joined to a path."""
        if kind == JournalSource.kind and name in self._names():
            return self._session(name)
        for path in run_folders(self._runs) if kind == RunFolderSource.kind else ():
            if path.name == name:
                return self._run(path)
        raise PageNotFound(f"There is no {kind} {name}.")

    def _names(self) -> list[str]:
        """The session ids. Reopens the journal if it was created, deleted or replaced."""
        inode = 0
        with suppress(OSError):
            inode = (self._project.state / "journal.db").stat().st_ino
        if inode != self._inode:
            self.close()
            self._journal, self._inode = Journal(self._project) if inode else None, inode
        return [*self._journal.sessions()] if self._journal else []

    def _read_session(self, name: str) -> JournalSource:
        assert self._journal
        return JournalSource(self._project, self._journal, name)


def _numbers(query: Mapping[str, str], key: str) -> list[int]:
    return [
        int(word) for word in query.get(key, "").split(",") if word.isdecimal() and len(word) < 10
    ]
