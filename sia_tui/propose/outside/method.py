"""`agent_impl: command` and the adapters: run the agent, and take its diff."""

from dataclasses import replace

from sia_tui.config.schema import Config
from sia_tui.core.display import one_line
from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Event, Notice, Said
from sia_tui.core.experiment import Author, Proposal, Usage
from sia_tui.propose.agent_login import require_login
from sia_tui.propose.errors import Unusable
from sia_tui.propose.method import PING, Method, ProposalJob
from sia_tui.propose.outside.output import failure_cause, final_message, json_result
from sia_tui.propose.outside.programs import ADAPTERS, missing_program
from sia_tui.propose.outside.run import AgentRun
from sia_tui.propose.prompt import render
from sia_tui.propose.reply.notebook_lines import split
from sia_tui.propose.reply.scanner import read
from sia_tui.propose.scratch.folders import Scratch
from sia_tui.providers.client import Caller

MOST_FAILURES, MOST_IDLE = 3, 5  # in a row; an idle run exits with 0 but changes nothing
_OWN_CONTEXT = 128_000  # the context assumed for a command's own model
_CANNOT_START = (126, 127)  # the shell's exit codes
_INSTALL = "Check llm.agent_command, and that its program is installed and on PATH."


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
            asked, run, reached = self._prompt(job, scratch), AgentRun(job), None
            try:
                await run.execute(scratch, asked)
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

    def _failure(self, run: AgentRun) -> str:
        """Why the agent failed, or "". A failed run's edits may be partial, so they are dropped."""
        if run.limit or not run.exit_code:
            return ""
        why = one_line(run.refusal or failure_cause(run.output), 300)
        return f"{self._agent} failed with exit code {run.exit_code}" + (why and f": {why}")

    async def _count_failures(
        self, job: ProposalJob, run: AgentRun, problem: str, edited: bool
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

    def _hint(self, run: AgentRun) -> str:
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


def _last_words(job: ProposalJob, run: AgentRun, asked: str) -> str:
    """Takes the notebook's lines out first. A CLI may print its prompt, which has none."""
    if (result := json_result(run.output)) is not None:
        return job.take_notes(split(result, ())).strip()
    heard, printed = split(run.words, ()), split(run.output, [asked])
    job.take_notes(heard if heard.notes else printed)
    return final_message(printed.rest, read(heard.rest, job.prompt.files).prose)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".")
