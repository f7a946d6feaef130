"""A session of the loop, from its settings to its summary."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from sia_tui.config.files import locate
from sia_tui.config.load import Settings, amend, restore_config
from sia_tui.config.schema import Config
from sia_tui.core.commands import Command
from sia_tui.core.errors import SiaError
from sia_tui.core.events import (
    Emit,
    Event,
    NotebookChanged,
    Notice,
    Phase,
    Started,
    Summary,
    Working,
)
from sia_tui.core.experiment import Author, Review
from sia_tui.core.notebook import Notebook
from sia_tui.engine.dispatch import Engine
from sia_tui.engine.settings import Reconfigure, SettingsFile, old_settings_stay
from sia_tui.engine.steering import Steering
from sia_tui.engine.summary import summarize
from sia_tui.sandbox import Enforcement
from sia_tui.session.access import new_id, take, take_session
from sia_tui.session.channel.remote import RemoteControl
from sia_tui.session.channel.server import ChannelServer
from sia_tui.session.parts import parts_of, runnable
from sia_tui.session.recording import Recording
from sia_tui.session.roles import Roles
from sia_tui.session.tasks import run_folder
from sia_tui.store.archive import Archive
from sia_tui.store.checkpoints import needs_private_repository
from sia_tui.store.head import HeadWatch
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project
from sia_tui.store.session import SessionStore


class Session(Recording):
    """Holds the project's lock from `new` or `resume` until their block ends. It runs once."""

    @classmethod
    @contextmanager
    def new(cls, config: Config, *, attended: bool) -> Iterator["Session"]:
        """`attended` says that a person can answer questions."""
        project, name = Project.at(config.root), new_id()
        roles = runnable(config, project, attended)  # first, so that wrong settings leave no trace
        with (
            ChannelServer.open() as server,
            take(project, f"session {name}") as (journal, repairs),
            closing(SessionStore(project, journal, name)) as store,
            run_folder(roles.config, used=lambda: bool(store.archive.started)) as config,
        ):
            roles, settings = replace(roles, config=config), SettingsFile(config.file, None)
            with closing(cls(roles, store, settings, repairs, server, attended)) as session:
                yield session

    @classmethod
    @contextmanager
    def resume(
        cls, path: Path | None, prefix: str | None, flags: Settings, *, attended: bool
    ) -> Iterator["Session"]:
        root, file = locate(path)
        project = Project.at(root)
        with (
            ChannelServer.open() as server,
            take_session(project, prefix, even_empty=True) as (store, repairs),
        ):
            started = store.archive.started
            assert started
            settings = SettingsFile(file, started.file_settings)
            stored = {**started.settings, **_review(store.archive, attended)}
            # Another branch's settings apply only if the engine goes along to that branch.
            moved = store.archive.branch.name not in ("", HeadWatch(project).branch)
            config = amend(
                restore_config(path, stored, {} if moved else settings.take_free()), flags
            )
            roles = runnable(config, project, attended, started)
            with closing(cls(roles, store, settings, repairs, server, attended)) as session:
                yield session

    def __init__(
        self,
        roles: Roles,
        store: SessionStore,
        settings: SettingsFile,
        repairs: list[Notice],
        server: ChannelServer,
        attended: bool,
    ) -> None:
        super().__init__(roles.config, store.journal, store.session, store.past)
        self.archive = store.archive  # the engine's own: read it only from `emit`, or after `run`
        self._store = store
        self._roles = roles
        self._settings = settings
        self.opening_notices = repairs
        self._server = server
        self._attended = attended
        self._steering = Steering(store, attended=attended)
        self._engine = Engine(parts_of(roles, store), self._steering, settings)
        self._loop = asyncio.new_event_loop()
        self._remote = RemoteControl(self.id, self.config, self._steering, self.archive, self._loop)

    def detach(self) -> None:
        """Call this before `run`. People then answer its questions only through the channel."""
        self._remote.detached = True

    def close(self) -> None:
        self._server.close()
        self._loop.close()

    def run(self, emit: Emit) -> Summary:
        """Blocks until the engine ends. `emit` is called on this thread."""

        def tell(event: Event) -> None:
            self._server.broadcast(event)
            self._remote.apply(event)
            emit(event)

        self._store.listener = tell
        self._listen()
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            return runner.run(self._run())

    def send(self, command: Command) -> None:
        """Safe from any thread, at any time."""
        self._remote.steer(command)

    def _listen(self) -> None:
        try:
            self._server.listen(self._remote, self._store.journal.count(self.id))
        except OSError as error:
            text = f"`sia attach` and `sia stop` cannot reach this session: {error}."
            if self._remote.detached:
                raise SiaError(text, "Mend that, or run it without --detach.") from error
            self.opening_notices.append(Notice(text, warning=True))

    async def _run(self) -> Summary:
        began, earlier, store = time.monotonic(), len(self.archive.history), self._store

        def summary_of(reason: str, cause: str = "", hint: str = "") -> Summary:
            seconds = time.monotonic() - began
            adopted = [e for e in self.archive.history[earlier:] if e.adopted]
            improved = self._engine.parts.strategy.improved(adopted)
            summary = summarize(self.archive, reason, improved, seconds)
            return replace(summary, cause=store.secrets.mask(cause), hint=store.secrets.mask(hint))

        def conclude(summary: Summary) -> Summary:
            if left := [f"#{c.n}" for c in self.archive.open.values() if c.author != Author.HUMAN]:
                store.emit(Notice(f"Not decided yet, and left for a resume: {', '.join(left)}."))
            store.write(summary)
            return summary

        try:
            store.emit(Working(Phase.STARTING, "Trying the sandbox"))
            self._announce(await self._engine.parts.evaluators.start())
            while True:
                try:
                    await self._engine.run()
                    break
                except Reconfigure as change:
                    await self._reconfigure(change)
        except Exception as error:
            hint = error.hint if isinstance(error, SiaError) else ""
            with suppress(SiaError):  # the journal may be what failed
                if len(self.archive.history) > earlier:
                    conclude(summary_of("error", str(error), hint))
                elif self.archive.started:  # nothing to sum up, but `sia status` tells the cause
                    store.journal.append(self.id, summary_of("error", str(error), hint))
            raise
        finally:
            await self._engine.close()
        if limit := self._engine.limit:
            return conclude(summary_of(limit.reason, limit.detail))
        return conclude(summary_of(self._steering.stop_reason or "quit"))

    async def _reconfigure(self, change: Reconfigure) -> None:
        """Go on with a new engine, or with the old one if the new settings do not work."""
        store, attended, spare = self._store, self._attended, None
        try:
            config = amend(self.config, {**_review(self.archive, attended), **change.changes})
            roles = runnable(config, store.project, attended, self.archive.started)
            reused = self._engine.parts.context if change.is_free else None
            spare = Engine(parts_of(roles, store, reused), self._steering, self._settings)
            if (old := self._engine.parts.context.workspaces) is not spare.parts.context.workspaces:
                await old.make_way()
            sandbox = await spare.parts.evaluators.start()
            await spare.parts.proposer.prepare()
        except SiaError as error:
            assert self.archive.started
            self._settings.seen = dict(self.archive.started.file_settings)  # for the next save
            store.emit(old_settings_stay(error))
        else:
            self.config = self._remote.config = roles.config
            self._roles, self._engine, spare = roles, spare, self._engine
            self._start(sandbox)
            store.emit(Notice(f"Going on with the new {change}."))
        finally:
            if spare:
                await spare.close(successor=self._engine)

    def _announce(self, sandbox: Enforcement) -> None:
        self._start(sandbox)
        enforced = Notice(sandbox.description, warning=sandbox.backend == "none")
        for notice in (*self.opening_notices, enforced, *self._engine.parts.notices):
            self._store.emit(notice)

    def _start(self, sandbox: Enforcement) -> None:
        config, before, parts = self.config, self.archive.started, self._engine.parts
        targets = sorted(parts.context.checkout.targets)
        private = (
            before.private
            if before
            else config.has_task or needs_private_repository(self._store.project, targets)
        )
        on_screen = self._attended and not self._remote.detached
        started = Started(
            session=self.id,
            targets=tuple(targets),
            direction=config.direction,
            review=config.review or (Review.EACH if on_screen else Review.NONE),
            max_iterations=config.limits.max_iterations,
            proposer=parts.proposer.name,
            sandbox=sandbox.backend,
            settings=config.model_dump(mode="json"),
            file_settings=dict(self._settings.seen),
            folder=str(self._store.folder.relative_to(config.root)),
            private=private,
            profile_models=self._roles.profile_models,
        )
        source, entries = ("", ()) if before else _last_notebook(self._store.journal, started)
        self._store.write(started, *([NotebookChanged(entries)] if entries else []))
        if entries:
            self._store.emit(Notice(f"The model's notebook starts from that of session {source}."))


def _review(archive: Archive, attended: bool) -> Settings:
    """What to change of the stored review mode, when a session goes on."""
    changed_by_key = archive.started and archive.review != archive.started.review
    possible = attended or archive.review == Review.NONE
    return {"review": archive.review} if changed_by_key and possible else {}


def _last_notebook(journal: Journal, new: Started) -> tuple[str, Notebook]:
    """The latest session on the same targets that has kept a notebook, and that notebook."""
    for session in reversed(journal.sessions()):
        if changes := journal.events_of_kind(session, NotebookChanged):
            (old, *_) = journal.events_of_kind(session, Started)
            if isinstance(old, Started) and _same_targets(old, new):
                return session, Archive(changes).notebook
    return "", ()


def _same_targets(old: Started, new: Started) -> bool:
    """A folder is the same target when it has gained a file."""
    if any(old.settings.get(name) != new.settings[name] for name in ("task", "task_dir", "focus")):
        return False
    return old.targets == new.targets or set(old.settings["target"]) == set(new.settings["target"])
