"""Chooses between the built-in methods: `direct` if the targets fit, else the tools agent."""

from contextlib import suppress

from sia_tui.config.schema import Config
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Proposal, Usage
from sia_tui.propose import direct
from sia_tui.propose.method import Method, ProposalJob
from sia_tui.propose.prompt import TooLarge
from sia_tui.propose.tools.agent import ToolAgent
from sia_tui.providers.client import ModelClient, NoTools


class BuiltinMethod(Method):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._wants_tools = config.llm.agent_impl not in (None, "direct")
        self._notified: set[Notice] = set()

    async def propose(self, job: ProposalJob) -> Proposal:
        client = await self._open()
        if self._needs_tools(job, client):
            if not self._wants_tools:
                why = f"The targets do not fit in a prompt for {self.name}"
                self._notify(job, Notice(f"{why}, so it reads and edits them with tools."))
            with suppress(NoTools):  # sets client.no_tools, so the retry below falls back
                async with job.scratches.lease(job.brief, job.prompt.hide) as scratch:
                    return await ToolAgent(job, client, scratch).propose()
            return await self.propose(job)
        if self._wants_tools:
            self._notify(job, Notice(f"`direct` is used, since {client.no_tools}", warning=True))
        return await direct.propose(job, client)

    def estimate(self, job: ProposalJob) -> Usage:
        assert self._client, "prepare() comes first"
        if self._needs_tools(job, self._client):
            return super().estimate(job)
        return self._client.price(direct.likely_tokens(job.prompt), estimated=True)

    def _needs_tools(self, job: ProposalJob, client: ModelClient) -> bool:
        """Raises TooLarge if neither method can work."""
        if not client.no_tools:
            return self._wants_tools or not job.prompt.fits
        try:
            _ = job.prompt.first
        except TooLarge as error:
            raise TooLarge(
                f"{error.message} Tools would let it read them in parts, but {client.no_tools}",
                f"{error.hint} Or choose a model that can call tools.",
            ) from None
        return False

    def _notify(self, job: ProposalJob, notice: Notice) -> None:
        if notice not in self._notified:
            self._notified.add(notice)
            job.brief.emit(notice)
