"""One run of an outside agent: its sandbox, its gateway, and what it printed."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

from sia_tui.core.display import clip, duration
from sia_tui.core.events import Event, Said, Voice
from sia_tui.propose.agent_login import learn_tokens
from sia_tui.propose.method import ProposalJob
from sia_tui.propose.outside.programs import ADAPTERS, SCRIPTS, command_line, variables
from sia_tui.propose.scratch.folders import Scratch
from sia_tui.providers.client import Caller
from sia_tui.providers.gateway import AgentMeter, Gateway
from sia_tui.sandbox import CommandResult

_KEPT = 200_000  # characters of a transcript


class AgentRun:
    said = ""  # the transcript
    output = ""  # what the program printed
    words = ""  # the text of its model's last reply
    exit_code: int | None = None  # None if sia stopped it
    limit = ""  # the limit that it reached, if any
    refusal = ""  # why the gateway refused its last call
    outage = False

    def __init__(self, job: ProposalJob) -> None:
        self._job, self._config = job, job.prompt.config
        self._is_adapter = self._config.llm.agent_impl in ADAPTERS

    async def execute(self, scratch: Scratch, asked: str) -> None:
        """The limit on memory is not applied, since it is meant for the project's code."""
        job, config, seconds = self._job, self._config, self._config.limits.max_agent_seconds
        async with AsyncExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sia-prompt-"))
            (prompt := Path(folder).resolve() / "prompt.md").write_text(f"{asked}\n", "utf-8")
            endpoint = meter = None
            if config.llm.provider:
                await job.scratches.start()
                gateway = Gateway(config.llm, job.secrets)
                stack.push_async_callback(gateway.close)
                await gateway.start()
                caller = Caller(job.brief.n, self._on_gateway_event, job.brief.afford)
                endpoint = gateway.endpoint
                meter = stack.enter_context(gateway.serving_agent(caller, config.limits))
            env = variables(config, prompt, scratch.history, job.prompt.context_tokens)
            learn_tokens(config, job.secrets)
            stack.callback(learn_tokens, config, job.secrets)  # for the guard, however it ends
            line, readable = command_line(config, prompt), (prompt, SCRIPTS)
            running = scratch.run(
                line, seconds, self._on_output, env=env, readable=readable, endpoint=endpoint
            )
            if result := await _wait_or_cancel(asyncio.create_task(running), meter):
                self.output, self.exit_code = self._masked(result.log), result.exit_code
            if result and result.exit_code is None:
                self.limit = f"{duration(seconds)} (limits.max_agent_seconds)"
            if meter:
                self.words, self.refusal = meter.words, meter.refusal
                self.limit = meter.limit or self.limit
                self.outage = bool(meter.lost and meter.refusal)

    def _on_gateway_event(self, event: Event) -> None:
        """Drops the model's text for a command, which prints that itself."""
        if self._is_adapter or not (isinstance(event, Said) and event.voice is Voice.REPLY):
            self._emit(event)

    def _on_output(self, text: str) -> None:
        text = self._masked(text)
        self.output = clip(self.output + text, _KEPT)
        if not self._is_adapter:
            self._emit(Said(self._job.brief.n, Voice.REPLY, text))

    def _emit(self, event: Event) -> None:
        if isinstance(event, Said):
            self.said = clip(self.said + event.text, _KEPT)
        self._job.brief.emit(event)

    def _masked(self, text: str) -> str:
        learn_tokens(self._config, self._job.secrets)
        return self._job.secrets.mask(text)


async def _wait_or_cancel(
    running: asyncio.Task[CommandResult], meter: AgentMeter | None
) -> CommandResult | None:
    """Cancels the agent once the gateway refuses its calls, or it might retry for minutes."""
    over = asyncio.create_task((meter.over if meter else asyncio.Event()).wait())
    try:
        await asyncio.wait([running, over], return_when=asyncio.FIRST_COMPLETED)
    finally:
        over.cancel()
        if running.cancel():
            await asyncio.wait([running])
    return None if running.cancelled() else running.result()
