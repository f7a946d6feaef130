"""Proposals from a language model: one prompt, one reply, and a few repairs."""

import asyncio
import re

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.display import one_line
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Said, Voice
from sia_tui.core.experiment import Author, Proposal, Usage
from sia_tui.core.secrets import Secrets
from sia_tui.propose.context import read_context
from sia_tui.propose.discreet import discreet
from sia_tui.propose.edits import new_texts
from sia_tui.propose.memory import CUT, recall
from sia_tui.propose.prompt import Prompt, Repair, TooLarge
from sia_tui.propose.proposer import Brief
from sia_tui.propose.reply import Reply, Unusable, read
from sia_tui.providers.client import Caller, Client, Completion
from sia_tui.providers.protocol import Ending, Request, Tokens, Turn, count_tokens

_CHECK_PATIENCE, _CHECK_SECONDS = 1, 120  # a local model may have to be loaded first
_LIKELY_REPLY = 800  # tokens of hypothesis, thinking and blocks


class ModelProposer:
    def __init__(self, config: Config, secrets: Secrets) -> None:
        """`config.llm` must be resolved."""
        self.name = f"{config.llm.provider} {config.llm.model}"
        self._secrets = secrets
        self._scope = Scope.of(config)
        self._config = config
        self._context = {
            path: self._hide(text) for path, text in read_context(config, self._scope).items()
        }
        self._client: Client | None = None
        self._opening = asyncio.Lock()

    async def prepare(self) -> None:
        await self._open()

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def propose(self, brief: Brief) -> Proposal:
        return await self._converse(brief, planning=False)

    async def plan(self, brief: Brief) -> Proposal:
        """The hypothesis is a list of ranked ideas, and the edits carry out the first."""
        return await self._converse(brief, planning=True)

    async def check(self) -> Usage:
        """Make one tiny call. Raises SiaError if the model does not answer."""
        client = await self._open()
        request = Request("Be brief.", (Turn("user", "Say OK."),), max_tokens=64)
        nobody = Caller(0, emit=lambda event: None, afford=lambda usage: None)
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                return (await client.complete(request, nobody, _CHECK_PATIENCE)).usage
        except TimeoutError:
            message = f"{self.name} did not answer in {_CHECK_SECONDS} seconds."
            raise SiaError(message, "Check the server and llm.base_url.") from None

    def estimate(self, brief: Brief) -> Usage:
        """What one proposal is likely to use, with no repairs and no cache. Needs `prepare`."""
        assert self._client, "prepare() comes first"
        prompt = self._prompt(brief, self._client, planning=False)
        request = prompt.request()
        rewritten = max(map(count_tokens, prompt.files.values()), default=0) if prompt.whole else 0
        output = min(_LIKELY_REPLY + rewritten, request.max_tokens)
        return self._client.price(Tokens(request.input_tokens, output), estimated=True)

    async def _open(self) -> Client:
        async with self._opening:
            self._client = self._client or await Client.open(self._config.llm)
        if (
            self._config.limits.max_cost is not None
            and self._client.price(Tokens(0, 0)).cost is None
        ):
            raise ConfigError(
                f"limits.max_cost cannot be kept, as the price of {self.name} is unknown.",
                "Set llm.prices, in dollars for a million tokens: {input: 3, output: 15}.",
            )
        return self._client

    async def _converse(self, brief: Brief, planning: bool) -> Proposal:
        client = await self._open()
        prompt = self._prompt(brief, client, planning)
        request = first = prompt.request()
        said: list[str] = []
        hypothesis = ""
        for repairs_left in range(self._config.limits.max_repairs, -1, -1):
            with discreet(brief.emit, self._secrets) as emit:
                completion = await client.complete(request, Caller(brief.n, emit, brief.afford))
            said.append(completion.text)
            reply = read(completion.text, prompt.files)
            if planning:
                hypothesis = hypothesis or reply.prose
            else:
                hypothesis = _hypothesis(self._secrets.mask(reply.prose)) or hypothesis
            try:
                edits = self._edits(brief, prompt, request, completion, reply)
                talk = first.text, "\n\n".join(said)
                return Proposal(Author.MODEL, hypothesis, edits, "", *talk, notes=reply.prose)
            except Unusable as error:
                flaw = error
            if not repairs_left or completion.end.how is Ending.REFUSED:
                break
            # One more try at blocks, with the closest lines, is cheaper than a whole file.
            gives_up = request is not first or repairs_left == 1
            try:
                request = prompt.request(_repair(prompt, completion, flaw, gives_up))
            except TooLarge:
                break
            said.append(f"[sia] {request.turns[-1].text}")
            brief.emit(Said(brief.n, Voice.REPAIR, f"{request.turns[-1].text}\n"))
        return Proposal(Author.MODEL, hypothesis, {}, flaw.problem, first.text, "\n\n".join(said))

    def _edits(
        self, brief: Brief, prompt: Prompt, request: Request, completion: Completion, reply: Reply
    ) -> dict[str, str]:
        if completion.end.how is Ending.REFUSED:
            raise Unusable(f"the model refused ({completion.end.reason})")
        capped = request.max_tokens == self._config.limits.max_tokens_per_iteration
        setting = "limits.max_tokens_per_iteration" if capped else "what the context leaves"
        cap = f"{request.max_tokens:,} tokens, thinking included ({setting})"
        if completion.end.how is Ending.CUT:
            raise Unusable(f"{CUT} ({completion.end.reason}); it must fit in {cap}")
        if not completion.text.strip():
            raise Unusable(f"{CUT} or empty; it must fit in {cap}")
        texts = new_texts(reply, prompt.files, self._editable, prompt.examples)
        return {
            path: self._secrets.unmask(text, brief.files.get(path, ""))
            for path, text in texts.items()
        }

    def _editable(self, path: str) -> bool:
        inside = not path.startswith(("/", "~")) and ".." not in path.split("/")
        return inside and self._scope.is_target(path) and not self._scope.is_protected(path)

    def _prompt(self, brief: Brief, client: Client, planning: bool) -> Prompt:
        return Prompt(
            self._config,
            client.context_tokens,
            {path: text for path, text in self._context.items() if path not in brief.files},
            {path: self._secrets.mask(brief.files[path]) for path in sorted(brief.files)},
            recall(brief, self._hide),
            self._hide,
            planning,
        )

    def _hide(self, text: str) -> str:
        """Take out secrets and the hold-out's command, from text that need not come back."""
        holdout = self._config.holdout
        return self._secrets.mask(text.replace(holdout, "[hidden]") if holdout else text)


def _repair(prompt: Prompt, completion: Completion, flaw: Unusable, gives_up: bool) -> Repair:
    text = prompt.files.get(flaw.unmatched or "")
    whole = gives_up and text is not None and prompt.can_rewrite(text)
    said, problem, detail = map(prompt.hide, (completion.text, flaw.problem, flaw.detail))
    return Repair(said, problem, detail, flaw.unmatched if whole else None)


def _hypothesis(prose: str) -> str:
    """One line, without a label before it or a "Here is the code:" after it."""
    line = re.sub(r"^[#*\s]*hypothesis[*\s]*[:\n][*\s]*", "", prose, flags=re.I)
    return one_line(re.sub(r"(?<=[.!])\s(\S|(?<![.!])\s)*:$", "", one_line(line, 2000)), 400)
