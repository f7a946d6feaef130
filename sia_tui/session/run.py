"""A session of the loop, from its settings to its summary."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, closing, contextmanager, suppress
from pathlib import Path

from sia_tui.config.load import Settings, locate, restore_config
from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.config.usable import require_evaluation, require_supported
from sia_tui.core.commands import Command
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Emit, Notice, Phase, Started, Summary, Working
from sia_tui.core.experiment import Author, Review
from sia_tui.engine.ledger import Ledger
from sia_tui.engine.loop import Engine
from sia_tui.engine.state import State
from sia_tui.engine.steering import Steering
from sia_tui.guard import Guard
from sia_tui.measure import Metric
from sia_tui.session.access import new_id, take
from sia_tui.session.parts import bench_of, proposer_of, referee_of, secrets_of, with_provider
from sia_tui.session.recording import Recording
from sia_tui.store.checkpoints import needs_private_repository
from sia_tui.store.journal import Journal, read
from sia_tui.store.project import Project
from sia_tui.store.targets import find_targets


class Session(Recording):
    """Holds the project's lock from `new` or `resume` until their block ends. It runs once."""

    @classmethod
    @contextmanager
    def new(cls, config: Config, *, attended: bool) -> Iterator["Session"]:
        """`attended` says that a person can answer questions."""
        project, name = Project.at(config.root), new_id()
        config = _runnable(config, project, attended)  # wrong settings leave no trace
        with take(project, f"session {name}") as (journal, repairs):
            yield from cls(config, project, journal, name, repairs, attended)._closing()

    @classmethod
    @contextmanager
    def resume(
        cls, path: Path | None, prefix: str | None, flags: Settings, *, attended: bool
    ) -> Iterator["Session"]:
        project = Project.at(locate(path)[0])
        with read(project) as journal:
            name = journal.find(prefix)
        with take(project, f"session {name}") as (journal, repairs):
            state = State(journal.events(name))
            assert state.started
            stored = {**state.started.settings}
            if not attended:
                stored["review"] = None  # nobody is there to ask
            elif state.review != state.started.review:
                stored["review"] = state.review  # changed by key
            config = _runnable(restore_config(path, stored, flags), project, attended)
            yield from cls(config, project, journal, name, repairs, attended)._closing()

    def __init__(
        self,
        config: Config,
        project: Project,
        journal: Journal,
        name: str,
        repairs: list[Notice],
        attended: bool,
    ) -> None:
        self._repairs = repairs
        scope, known = Scope.of(config), secrets_of(config)
        self._targets = find_targets(project, scope)
        self._ledger = ledger = Ledger(project, journal, name, known, lambda _: None)
        super().__init__(config, journal, name, ledger.past)
        self.state = ledger.state  # the engine's own: read it only from `emit`, or after `run`
        self._bench = bench_of(config, ledger, scope, self._targets)
        self._proposer = proposer_of(config, known, seed=int(name, 36))
        self._steering = Steering(ledger, attended=attended, seconds=config.limits.timeout_seconds)
        guard, referee = Guard(scope, config.guard, known), referee_of(config, ledger, scope)
        self._engine = Engine(self._bench, self._proposer, guard, referee, self._steering)
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()

    def run(self, emit: Emit) -> Summary:
        """Blocks until the engine ends. `emit` is called on this thread."""
        self._ledger.listener = emit
        return self._loop.run_until_complete(self._run())

    def send(self, command: Command) -> None:
        """Safe from any thread, at any time."""
        with suppress(RuntimeError):  # the loop is closed
            self._loop.call_soon_threadsafe(self._steering.handle, command)

    async def _run(self) -> Summary:
        began, earlier = time.monotonic(), len(self.state.history)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._proposer.close)
            stack.push_async_callback(self._bench.runner.close)
            await self._start()
            try:
                await self._engine.run()
            except Exception:
                if self.state.baseline:
                    with suppress(SiaError):  # the journal may be what failed
                        self._summarize("error", earlier, began)
                raise
        limit = self._engine.limit
        return self._summarize(
            limit.reason if limit else self._steering.stop_reason, earlier, began
        )

    async def _start(self) -> None:
        config, ledger, started = self.config, self._ledger, self.state.started
        ledger.emit(Working(Phase.STARTING, "Trying the sandbox"))
        sandbox = await self._bench.runner.start(config.root)
        attended = self._steering.attended
        ledger.write(
            Started(
                session=self.id,
                targets=tuple(self._targets),
                direction=config.direction,
                review=config.review or (Review.EACH if attended else Review.NONE),
                max_iterations=config.limits.max_iterations,
                proposer=self._proposer.name,
                sandbox=sandbox.backend,
                settings=config.model_dump(mode="json"),
                private=started.private
                if started
                else needs_private_repository(ledger.project, self._targets),
            )
        )
        for notice in self._repairs:
            ledger.emit(notice)
        ledger.emit(Notice(sandbox.description, warning=sandbox.backend == "none"))
        ledger.emit(Notice("Candidates appear in your working files while they are measured."))

    def _summarize(self, reason: str | None, earlier: int, began: float) -> Summary:
        state, interval = self.state, self._engine.interval
        start, best = state.baseline, state.current
        fresh = {e.n for e in state.history[earlier:] if e.adopted and e.author != Author.HUMAN}
        summary = Summary(
            session=self.id,
            stop_reason=reason or "quit",
            improved=any(experiment.n in fresh for experiment in state.lineage()),
            baseline=start.metric if start else None,
            best=best.metric if best else None,
            best_n=best.n if best else None,
            baseline_holdout=start.holdout if start else None,
            best_holdout=best.holdout if best else None,
            holdout_rose=bool(
                start
                and best
                and start.holdout is not None
                and best.holdout is not None
                and self.config.direction.gain(best.holdout, start.holdout) > 0
            ),
            iterations=state.iterations,
            kept=state.kept,
            measurements=state.measurements + (2 * interval.pairs if interval else 0),
            usage=state.usage,
            elapsed=round(time.monotonic() - began, 3),
            interval=interval,
        )
        self._ledger.write(summary)
        return summary

    def _closing(self) -> Iterator["Session"]:
        with self._runner, closing(self._ledger):
            yield self


def _runnable(config: Config, project: Project, attended: bool) -> Config:
    require_supported(config)
    find_targets(project, Scope.of(config))
    require_evaluation(config)
    if config.metric:
        Metric(config.metric, config.metric_pick)
    if not attended and config.review not in (None, Review.NONE):
        raise ConfigError(
            f"review: {config.review} needs a person at the screen, and this run has none.",
            "Add --review none, or run it in a terminal without --headless and --json.",
        )
    return with_provider(config)
