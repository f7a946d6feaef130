"""`agent_impl: command` and the adapters: run the agent, and take its diff."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.core.display import clip, duration, one_line
from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Event, Notice, Said, Voice
from sia_tui.core.experiment import Author, Proposal, Usage
from sia_tui.propose.agent_login import learn_tokens, require_login
from sia_tui.propose.errors import Unusable
from sia_tui.propose.method import PING, Method, ProposalJob
from sia_tui.propose.outside.output import failure_cause, final_message, json_result
from sia_tui.propose.outside.programs import (
    ADAPTERS,
    SCRIPTS,
    command_line,
    missing_program,
    variables,
)
from sia_tui.propose.prompt import render
from sia_tui.propose.reply.notebook_lines import split
from sia_tui.propose.reply.scanner import read
from sia_tui.propose.scratch.folders import AgentEnv, Scratch
from sia_tui.providers.client import Caller
from sia_tui.providers.gateway import AgentMeter, Gateway
from sia_tui.sandbox import CommandResult

MOST_FAILURES, MOST_IDLE = 3, 5  # in a row; an idle run exits with 0 but changes nothing
_OWN_CONTEXT = 128_000  # the context assumed for a command's own model
_CANNOT_START = (126, 127)  # the shell's exit codes
_INSTALL = "Check llm.agent_command, and that its program is installed and on PATH."
_KEPT = 200_000  # characters of a transcript


@dataclass
class _AgentRun:
    """One run of the agent."""

    said: str = ""  # the transcript
    output: str = ""  # what the program printed
    words: str = ""  # the text of its model's last reply
    exit_code: int | None = None  # None if sia stopped it
    limit: str = ""  # the limit that it reached, if any
    refusal: str = ""  # why the gateway refused its last call
    outage: bool = False


class OutsideMethod(Method):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        require_login(config)
        llm = config.llm
        self._is_adapter = llm.agent_impl in ADAPTERS
        self._agent = f"the {llm.agent_impl} agent" if self._is_adapter else "the agent's command"
        self.name = f"{llm.agent_impl} ({self.name})" if llm.provider else "your agent's command"
        self._failures = self._idle = 0
        self._has_edited = False

    async def prepare(self) -> int:
        llm = self._config.llm
        return await super().prepare() if llm.provider else llm.context_tokens or _OWN_CONTEXT

    async def check(self) -> Usage:
        """The agent itself is not run, since that may cost as much as a proposal."""
        if not self._is_adapter and (name := missing_program(self._config)):
            raise SiaError(f"The agent's command cannot start: {name} is not found.", _INSTALL)
        return await super().check() if self._config.llm.provider else Usage()

    def estimate(self, job: ProposalJob) -> Usage:
        return super().estimate(job) if self._config.llm.provider else Usage()

    async def propose(self, job: ProposalJob) -> Proposal:
        assert not job.prompt.planning, "a plan runs no command"
        async with job.scratches.lease(job.brief, job.prompt.hide) as scratch:
            asked, run, reached = self._prompt(job, scratch), _AgentRun(), None
            try:
                await self._run(job, scratch, asked, run)
            except LimitReached as limit:  # its edits so far are paid for
                run.limit, reached = f"the run's limits.{limit.reason}", limit
            problem = self._failure(run)
            try:
                edits = {} if problem else await scratch.edits()
            except Unusable as flaw:
                return Proposal(Author.MODEL, "", {}, flaw.problem, asked, run.said)
        if reached and not edits:
            raise reached
        if run.limit and not edits:
            problem = f"{self._agent} reached {run.limit}, and had changed nothing"
        elif run.limit:
            text = f"#{job.brief.n} is what the agent had changed when it reached {run.limit}."
            job.brief.emit(Notice(text, warning=True))
        await self._count_failures(job, run, problem, bool(edits))
        prose = "" if problem else _last_words(job, run, asked)
        proposal = job.proposal(prose, edits, asked, run.said)
        if edits and not proposal.hypothesis:
            hypothesis = f"A change by {self._agent}, which did not say why."
            return replace(proposal, hypothesis=hypothesis)
        return replace(proposal, problem=problem)

    def _prompt(self, job: ProposalJob, scratch: Scratch) -> str:
        request, config = job.prompt.for_agent(), self._config
        turns = config.llm.provider and config.limits.max_agent_turns
        beside = job.scratches.visible.beside
        notes = render("outside", beside=beside, history=scratch.history, turns=turns)
        return replace(request, system=f"{request.system}\n\n{notes}").text

    async def _run(self, job: ProposalJob, scratch: Scratch, asked: str, run: _AgentRun) -> None:
        config, brief = self._config, job.brief

        def emit(event: Event) -> None:
            if isinstance(event, Said):
                run.said = clip(run.said + event.text, _KEPT)
            brief.emit(event)

        def relay(event: Event) -> None:
            """Drops the model's text for a command, which prints that itself."""
            if self._is_adapter or not (isinstance(event, Said) and event.voice is Voice.REPLY):
                emit(event)

        def masked(text: str) -> str:
            learn_tokens(config, job.secrets)
            return job.secrets.mask(text)

        def on_output(text: str) -> None:
            text = masked(text)
            run.output = clip(run.output + text, _KEPT)
            if not self._is_adapter:
                emit(Said(brief.n, Voice.REPLY, text))

        async with AsyncExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sia-prompt-"))
            (prompt := Path(folder).resolve() / "prompt.md").write_text(f"{asked}\n", "utf-8")
            endpoint = meter = None
            if config.llm.provider:
                gateway = await self._gateway(job, stack)
                caller, endpoint = Caller(brief.n, relay, brief.afford), gateway.endpoint
                meter = stack.enter_context(gateway.serving_agent(caller, config.limits))
            env = variables(config, prompt, job.prompt.context_tokens)
            env["SIA_HISTORY"] = str(scratch.history)
            line = command_line(config, prompt)
            agent_env = AgentEnv(env, (prompt, SCRIPTS), endpoint)
            seconds = config.limits.max_agent_seconds
            learn_tokens(config, job.secrets)
            stack.callback(learn_tokens, config, job.secrets)  # for the guard, however it ends
            running = asyncio.create_task(
                scratch.run(line, timeout=seconds, on_output=on_output, agent_env=agent_env)
            )
            if result := await _wait_or_cancel(running, meter):
                run.output, run.exit_code = masked(result.log), result.exit_code
            if result and result.exit_code is None:
                run.limit = f"{duration(seconds)} (limits.max_agent_seconds)"
            if meter:
                run.words, run.refusal = meter.words, meter.refusal
                run.limit = meter.limit or run.limit
                run.outage = bool(meter.lost and meter.refusal)

    async def _gateway(self, job: ProposalJob, stack: AsyncExitStack) -> Gateway:
        await job.scratches.start()
        gateway = Gateway(self._config.llm, job.secrets)
        stack.push_async_callback(gateway.close)
        await gateway.start()
        return gateway

    def _failure(self, run: _AgentRun) -> str:
        """Why the agent failed, or "". A failed run's edits may be partial, so they are dropped."""
        if run.limit or not run.exit_code:
            return ""
        why = one_line(run.refusal or failure_cause(run.output), 300)
        return f"{self._agent} failed with exit code {run.exit_code}" + (why and f": {why}")

    async def _count_failures(
        self, job: ProposalJob, run: _AgentRun, problem: str, edited: bool
    ) -> None:
        """Raises SiaError after repeated failed or idle runs, so they do not use up iterations."""
        if run.outage and not edited:
            # The client waits until the provider is back, or raises if it will not be.
            brief = job.brief

            def forward(event: Event) -> None:
                if not isinstance(event, Said):
                    brief.emit(event)

            await (await self._open()).call(PING, Caller(brief.n, forward, brief.afford))
        self._has_edited |= edited
        self._failures = self._failures + 1 if problem else 0
        self._idle = 0 if self._has_edited else self._idle + 1
        if run.exit_code in _CANNOT_START and not self._has_edited:
            raise SiaError(f"{_sentence(problem)}.", _INSTALL)
        if self._failures >= MOST_FAILURES:
            message = f"{_sentence(problem)}. That is {self._failures} failures in a row."
        elif self._idle >= MOST_IDLE:
            message = f"{_sentence(self._agent)} ran {self._idle} times, and changed no file."
        else:
            return
        end = "\n".join(f"  {one_line(row)}" for row in run.output.strip().splitlines()[-10:])
        raise SiaError(message + (end and f"\nIts output ended:\n{end}"), self._hint(run))

    def _hint(self, run: _AgentRun) -> str:
        sandbox = self._config.sandbox
        if run.limit:
            return "Raise that limit, and `sia resume`."
        if self._is_adapter:
            return "Mend that and `sia resume`, or start a run with --agent-impl tools."
        if not (self._config.llm.provider or sandbox.network or sandbox.agent_login):
            return (
                "It has no network and no key. Name its model with --provider, or give it its own"
                " login with sandbox.agent_login. See docs/proposers.md."
            )
        if sandbox.agent_login and run.exit_code:
            return "If its login has expired or its plan's limit is reached, mend that and resume."
        return "It must edit files in place, and ask no questions. See docs/proposers.md."


def _last_words(job: ProposalJob, run: _AgentRun, asked: str) -> str:
    """Takes the notebook's lines out first. A CLI may print its prompt, which has none."""
    if (result := json_result(run.output)) is not None:
        return job.take_notes(split(result, ())).strip()
    heard, printed = split(run.words, ()), split(run.output, [asked])
    job.take_notes(heard if heard.notes else printed)
    return final_message(printed.rest, read(heard.rest, job.prompt.files).prose)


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


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".")
