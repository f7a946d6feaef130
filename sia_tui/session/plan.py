"""A dry run: one proposal and its verdicts, with nothing measured and nothing written."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial

from sia_tui.config.schema import Config, LlmSettings
from sia_tui.config.scope import Scope
from sia_tui.core.change import changes, diff
from sia_tui.core.errors import ConfigError, LimitReached, SiaError
from sia_tui.core.events import Emit, Event, Notice, Said
from sia_tui.core.experiment import Proposal, Usage, Verdict
from sia_tui.evaluate.context import end_of
from sia_tui.guard import Guard
from sia_tui.propose.model import ModelProposer
from sia_tui.propose.proposer import Brief
from sia_tui.providers import resolve
from sia_tui.providers.budget import Budget
from sia_tui.session.parts import proposer_of, secrets_of
from sia_tui.session.roles import Roles
from sia_tui.session.setup import try_command
from sia_tui.store.archive import Archive
from sia_tui.store.files import WorkingFiles, texts
from sia_tui.store.project import Project
from sia_tui.store.targets import find_targets


@dataclass(frozen=True)
class Plan:
    ideas: str
    problem: str  # why there is no diff
    diff: str
    verdicts: tuple[Verdict, ...]
    usage: Usage


class Planner:
    def __init__(self, config: Config) -> None:
        scope = Scope.of(config)
        self.targets = find_targets(Project.at(config.root), scope)
        self._roles = roles = Roles.of(config)
        self._secrets = secrets_of(config, roles)
        self._guard = Guard(scope, config.guard, self._secrets)
        self.config = roles.proposing
        if roles.outside:
            self.config = self.config.model_copy(update={"llm": _own_model(roles.proposer)})

    def run(self, listener: Emit) -> Plan:
        archive, said = Archive(), []

        def emit(event: Event) -> None:
            archive.apply(event)
            listener(event)
            if isinstance(event, Said):
                said.append(event.text)

        if outside := self._roles.outside:
            emit(Notice(f"A plan runs no command, so it is not by agent_impl: {outside}."))
        files = texts(WorkingFiles(self.config.root).read(self.targets))
        brief = Brief.first(files, emit, Budget(self.config.limits, lambda: archive.usage).check)
        brief = replace(brief, diagnose=partial(self._diagnose, emit))
        try:
            proposal = asyncio.run(self._propose(brief))
        except LimitReached as limit:
            raise SiaError(f"{limit.detail.rstrip('.')}.") from None
        changed = changes(files, {**files, **proposal.edits})
        return Plan(
            ideas=self._secrets.mask(proposal.hypothesis if proposal.reply else "".join(said)),
            problem=proposal.problem or ("" if changed else "the proposal changes nothing"),
            diff=self._secrets.mask(diff(changed)),
            verdicts=self._guard.judge(changed),
            usage=archive.usage,
        )

    async def _diagnose(self, emit: Emit) -> str:
        """Always in a copy, as a plan writes nothing."""
        config = self.config
        if not config.diagnose:
            return ""
        emit(Notice(f"Running `{config.diagnose}` in a copy of the project."))
        result = await try_command(config, config.diagnose, secrets=self._secrets)
        if result.exit_code != 0:
            emit(Notice(f"`diagnose` or its build failed.{end_of(result.log)}", warning=True))
        return result.log

    async def _propose(self, brief: Brief) -> Proposal:
        if self.config.llm.provider == "tuner":
            return await proposer_of(self._roles, self._secrets, seed=0).propose(brief)
        model = ModelProposer(self.config, self._secrets)
        try:
            return await model.plan(brief)
        finally:
            await model.close()


def _own_model(llm: LlmSettings) -> LlmSettings:
    """The model that an outside agent would use, for sia to ask it itself."""
    try:
        return resolve(llm.model_copy(update={"agent_impl": "direct", "agent_command": None}))
    except ConfigError as error:
        why = "A plan runs no command, not even your agent's, so it needs a model."
        raise ConfigError(f"{why} {error.message}", error.hint) from None
