"""The pages of `sia web`: which there are, and what each shows."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sia_tui.core.errors import SiaError
from sia_tui.report import plain
from sia_tui.report.pages import Pages, Shown
from sia_tui.report.runs import LooseRun, run_folders
from sia_tui.report.sessions import Followed
from sia_tui.report.subject import Subject
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project

PAGE = 100  # rows
MAX_ROWS = 1000  # the most rows that a live page grows to
MAX_OPEN = 50


class Missing(Exception):
    """There is no such page."""


@dataclass(frozen=True)
class Page:
    stamp: Hashable  # changes with the content; the ETag is made from it
    render: Callable[[], str]


class Site:
    def __init__(self, project: Project, runs: Path) -> None:
        self._project, self._runs = project, runs
        self._pages = Pages(live=True)
        self._journal: Journal | None = None
        self._inode = 0
        self._sessions: dict[str, Followed] = {}
        self._folders: dict[Path, LooseRun] = {}

    def close(self) -> None:
        if self._journal:
            self._journal.close()
        self._journal, self._inode, self._sessions = None, 0, {}

    def problem(self, message: str, hint: str = "") -> str:
        return self._pages.render("problem.html", message=message, hint=hint)

    def index(self) -> Page:
        sessions: list[Subject] = []
        problems: dict[str, SiaError] = {}
        try:
            for name in reversed(self._names()):
                try:
                    sessions.append(self._session(name))
                except SiaError as error:
                    problems[error.message] = error
        except SiaError as error:
            problems[error.message] = error
        known = {session.run for session in sessions}
        runs = [self._run(path) for path in run_folders(self._runs) if path not in known]
        stamp = (*((each.name, each.refresh()) for each in (*sessions, *runs)), *problems)
        values = {"sessions": sessions, "runs": runs, "problems": problems.values()}
        return self._page(stamp, "index.html", root=self._project.root, folder=self._runs, **values)

    def overview(self, kind: str, name: str, query: Mapping[str, str]) -> Page:
        subject = self._subject(kind, name)
        return Page(subject.refresh(), partial(self._overview, subject, query))

    def experiment(self, kind: str, name: str, n: int, item: int | None) -> Page:
        subject = self._subject(kind, name)
        stamp = subject.refresh()
        if not (of := subject.find(n)):
            raise Missing(f"{name} has no experiment {n}.")
        if item is None:
            return self._page(stamp, "experiment.html", subject=subject, of=of)
        if not 0 < item <= len(subject.items(of).cases):
            raise Missing(f"Experiment {n} has no item {item}.")
        return self._page(stamp, "item.html", subject=subject, of=of, place=item)

    def _page(self, stamp: Hashable, template: str, **values: Any) -> Page:
        return Page(stamp, partial(self._pages.render, template, **values))

    def _overview(self, subject: Subject, query: Mapping[str, str]) -> str:
        """The query's `low` (oldest row shown) and `open` (expanded rows) survive a refresh."""
        everything = {**subject.state.open, **subject.state.experiments}
        only, before, low = query.get("only"), *(_numbers(query, k) for k in ("before", "low"))
        rows = [everything[n] for n in sorted(everything, reverse=True)]
        rows = [of for of in rows if not only or plain.status(of) == only]
        older = [of for of in rows if not before or of.n < before[0]]
        count = min(max(PAGE, sum(of.n >= low[0] for of in older) if low else 0), MAX_ROWS)
        opened = (n for n in _numbers(query, "open")[:MAX_OPEN] if n in everything)
        newer = len(rows) - len(older)
        return self._pages.render(
            "subject.html",
            subject,
            rows=older[:count],
            shown={n: Shown(subject.record(n)) for n in opened},
            only=only,
            older=older[count - 1].n if len(older) > count else None,
            newer=rows[max(newer - PAGE, 0)].n + 1 if newer else None,
        )

    def _subject(self, kind: str, name: str) -> Subject:
        """`name` is untrusted, so it is looked up in a list and never joined to a path."""
        if kind == Followed.kind and name in self._names():
            return self._session(name)
        for path in run_folders(self._runs) if kind == LooseRun.kind else ():
            if path.name == name:
                return self._run(path)
        raise Missing(f"There is no {kind} {name}.")

    def _names(self) -> list[str]:
        """The session ids. Reopens the journal if it was created, deleted or replaced."""
        inode = 0
        with suppress(OSError):
            inode = (self._project.state / "journal.db").stat().st_ino
        if inode != self._inode:
            self.close()
            self._journal, self._inode = Journal(self._project) if inode else None, inode
        return [*self._journal.sessions()] if self._journal else []

    def _session(self, name: str) -> Followed:
        assert self._journal
        if name not in self._sessions:
            self._sessions[name] = Followed(self._project, self._journal, name)
        return self._sessions[name]

    def _run(self, path: Path) -> LooseRun:
        if path not in self._folders:
            self._folders[path] = LooseRun(path)
        return self._folders[path]


def _numbers(query: Mapping[str, str], key: str) -> list[int]:
    return [
        int(word) for word in query.get(key, "").split(",") if word.isdecimal() and len(word) < 10
    ]
