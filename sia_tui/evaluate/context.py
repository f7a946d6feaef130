"""What all the measurements of a run have in common."""

import json
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from hashlib import sha256

from sia_tui.config.schema import Config, LlmSettings
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Calibrated, Notice
from sia_tui.providers.budget import Budget
from sia_tui.providers.gateway import Gateway
from sia_tui.sandbox import sandbox_hint
from sia_tui.store.session import SessionStore
from sia_tui.workspace.checkout import Checkout
from sia_tui.workspace.interface import USE_THE_PROJECT, WorkspacePool
from sia_tui.workspace.protected import ProtectedHashes


class Unmeasurable(SiaError):
    """The evaluation does not work."""


class Outdated(Exception):
    """A measurement says nothing now that the best version has changed. It has to be redone."""


class EvaluationContext:
    """With a `model`, commands can call it through the gateway."""

    def __init__(
        self,
        config: Config,
        store: SessionStore,
        checkout: Checkout,
        workspaces: WorkspacePool,
        protected: ProtectedHashes,
        model: LlmSettings | None,
    ) -> None:
        self.config, self.store, self.checkout = config, store, checkout
        self.workspaces, self.model = workspaces, model
        self.budget = Budget(config.limits, lambda: store.archive.usage)
        self.losses = Counter[int]()  # how many workers were lost under each experiment
        self.setup = ""  # a digest of the commands and protected files, as of the last `renew`
        self.series = ""  # new experiments' `evaluator`; metrics compare only within a series
        self._protected = protected
        self._idle_gateways: list[Gateway] = []
        self._hints = {""}

    @property
    def calibration(self) -> Calibrated | None:
        """None until a baseline has shown how the evaluation behaves."""
        known = self.store.archive.calibration
        return known if known and known.evaluator == self.series else None

    def current_setup(self) -> str:
        config, model = self.config, self.model.model if self.model else None
        if self.setup and self.checkout.away:
            return self.setup
        settings = (config.scoring.commands, config.metric, config.metric_pick, model)
        return _fingerprint(self._protected.current(), settings)

    async def renew(self) -> None:
        """Take in the project as it is now. No workspace may be leased meanwhile."""
        setup, known = self.current_setup(), self.store.archive.calibration
        await self.workspaces.renew()
        if setup != self.setup:
            self.setup = setup
            self.series = known.evaluator if known and known.setup == setup else setup

    def start_series(self) -> None:
        """The project has changed so that earlier metrics no longer compare."""
        self.series = _fingerprint(self.series, self.workspaces.snapshot)

    @asynccontextmanager
    async def gateway(self, model: LlmSettings) -> AsyncIterator[Gateway]:
        """One for each command at a time, so that every call is charged to its experiment."""
        if self._idle_gateways:
            gateway = self._idle_gateways.pop()
        else:
            gateway = Gateway(model, self.store.secrets)
            await gateway.start()
        try:
            yield gateway
        finally:
            self._idle_gateways.append(gateway)

    async def close(self, *, keep: WorkspacePool | None = None) -> None:
        """Its workspaces are closed too, unless they are the ones to `keep`."""
        while self._idle_gateways:
            await self._idle_gateways.pop().close()
        if self.workspaces is not keep:
            await self.workspaces.close()

    def advise(self, n: int, log: str) -> None:
        """Say, once, which setting allows what a candidate seems to have been refused."""
        if (hint := sandbox_hint(log, self.config.sandbox)) not in self._hints:
            self._hints.add(hint)
            self.store.emit(Notice(f"#{n} may have failed because of the sandbox. {hint}", True))

    def unmeasurable(self, what: str, why: str, log: str) -> Unmeasurable:
        """An error with the end of the log, and the settings that may be the cause."""
        hints = [
            sandbox_hint(log, self.config.sandbox)
            or "`sia check` tries the command, and suggests patterns for its metric."
        ]
        if names := ", ".join(sorted(self.store.secrets.in_files - {*self.config.sandbox.env})):
            hints.append(f"The secrets of .env files are withheld, unless sandbox.env: [{names}].")
        if self.config.holdout:
            hints.append("Only `holdout` can read holdout_data, and files that only it names.")
        if self.workspaces.is_copy:
            hints.append(f"If it needs the project's own folder: {USE_THE_PROJECT}")
        return Unmeasurable(f"{what}: {why.rstrip('.')}.{end_of(log)}", " ".join(hints))


def end_of(log: str) -> str:
    return quoted("end", log.strip().splitlines()[-15:])


def quoted(part: str, lines: list[str]) -> str:
    """Lines of a command's output, to follow a sentence about it."""
    rows = "".join(f"\n  | {line[:300]}" for line in lines)
    return f"\nThe {part} of its output:{rows}" if rows else ""


def _fingerprint(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
