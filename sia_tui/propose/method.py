"""The base class of the proposal methods that `llm.agent_impl` selects."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.display import one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Event, Said, StillProposing
from sia_tui.core.experiment import Author, Proposal, Usage
from sia_tui.core.secrets import Secrets
from sia_tui.propose.logs import shortened
from sia_tui.propose.prompt import PromptBuilder
from sia_tui.propose.proposer import Brief
from sia_tui.propose.reply.notebook_lines import SplitReply, change
from sia_tui.propose.scratch.folders import Scratches
from sia_tui.providers.client import Caller, ModelClient
from sia_tui.providers.protocol import Request, Tokens, Turn

PING = Request("Be brief.", (Turn("user", "Say OK."),), max_tokens=64)
_CHECK_PATIENCE, _CHECK_SECONDS = 1, 120  # a local model may have to be loaded first
_FIRST_SIGN, _RAREST_SIGN = 15.0, 300.0  # seconds to a sign of life
_LATEST = 5  # experiments that tell how long the next will take
_LIKELY_TURNS, _LIKELY_RESULT, _LIKELY_CALL = 12, 1500, 300  # the last two in tokens for a turn


@dataclass(frozen=True)
class ProposalJob:
    """The inputs for one proposal. Jobs can overlap, so a method must not store one."""

    brief: Brief
    prompt: PromptBuilder
    scope: Scope
    secrets: Secrets
    scratches: Scratches

    def editable(self, path: str) -> bool:
        inside = not path.startswith(("/", "~")) and ".." not in path.split("/")
        return inside and self.scope.is_target(path) and not self.scope.is_protected(path)

    def take_notes(self, reply: SplitReply) -> str:
        """Writes the reply's lines to the notebook, and returns the rest of it."""
        if changed := change(reply.notes, self.brief.notebook, self.prompt.hide):
            self.brief.emit(changed)
        return reply.rest

    def hypothesis(self, prose: str) -> str:
        """The hypothesis as one line, without a leading label or a trailing "Here is the code:"."""
        if self.prompt.planning:
            return prose
        line = re.sub(r"(?i)^[#*\s]*hypothesis[*\s]*[:\n][*\s]*", "", self.secrets.mask(prose))
        return shortened(re.sub(r"(?<=[.!])\s(\S|(?<![.!])\s)*:$", "", one_line(line, 2000)), 400)

    def proposal(self, prose: str, texts: Mapping[str, str], asked: str, said: str) -> Proposal:
        """`texts` are the changed files, in which a secret of the old text may be masked."""
        edits = {
            path: self.secrets.unmask(text, self.brief.files.get(path, ""))
            for path, text in texts.items()
        }
        return Proposal(Author.MODEL, self.hypothesis(prose), edits, "", asked, said, prose)


class Method(ABC):
    """Every coroutine must stop at once when cancelled. The defaults use the model in `llm`."""

    def __init__(self, config: Config) -> None:
        """`config.llm` must be resolved."""
        self.name = f"{config.llm.provider} {config.llm.model}"
        self._config = config
        self._client: ModelClient | None = None
        self._opening = asyncio.Lock()

    @abstractmethod
    async def propose(self, job: ProposalJob) -> Proposal:
        """Raises SiaError if it cannot go on. If the prompt is `planning`, it runs no command."""

    async def prepare(self) -> int:
        """Does the slow set-up once, and returns the model's context size in tokens."""
        return (await self._open()).context_tokens

    async def answer(self, job: ProposalJob) -> Proposal:
        """`propose`, with a cache that suits the run's pace, and with signs of life."""
        brief, written = job.brief, 0
        if self._client:
            self._client.cache.expect(_measuring_seconds(brief))

        def emit(event: Event) -> None:
            nonlocal written
            written += len(event.text) if isinstance(event, Said) else 0
            brief.emit(event)

        async def report() -> None:
            waited, pause = 0.0, _FIRST_SIGN
            while True:
                await asyncio.sleep(pause)
                brief.emit(StillProposing(brief.n, self.name, waited := waited + pause, written))
                pause = min(3 * pause, _RAREST_SIGN)

        reporting = asyncio.create_task(report())
        try:
            return await self.propose(replace(job, brief=replace(brief, emit=emit)))
        finally:
            reporting.cancel()

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def check(self) -> Usage:
        """Make one tiny call. Raises SiaError if the model does not answer."""
        client = await self._open()
        caller = Caller(0, emit=lambda event: None, afford=lambda usage: None)
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                return (await client.call(PING, caller, _CHECK_PATIENCE)).usage
        except TimeoutError:
            message = f"{self.name} did not answer in {_CHECK_SECONDS} seconds."
            raise SiaError(message, "Check the server and llm.base_url.") from None

    def estimate(self, job: ProposalJob) -> Usage:
        """What one proposal is likely to use, with no cache. Needs `prepare`."""
        assert self._client, "prepare() comes first"
        turns = min(_LIKELY_TURNS, self._config.limits.max_agent_turns)
        average = job.prompt.for_agent().input_tokens + turns * _LIKELY_RESULT // 2
        read = turns * min(average, job.prompt.context_tokens)
        return self._client.price(Tokens(read, turns * _LIKELY_CALL), estimated=True)

    async def _open(self) -> ModelClient:
        async with self._opening:
            self._client = self._client or await ModelClient.open(self._config.llm)
        return self._client


def _measuring_seconds(brief: Brief) -> float:
    """How long the next candidate may take. A baseline is measured more often than a candidate."""
    latest = (e for e in islice(reversed(brief.history), _LATEST) if e.measurements)
    return max((e.seconds / (e.measurements if e.parent is None else 1) for e in latest), default=0)
