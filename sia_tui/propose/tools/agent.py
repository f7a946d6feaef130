"""The agent's loop: call the model and run its tool calls, until it makes none."""

from dataclasses import replace

from sia_tui.core.display import clip, one_line
from sia_tui.core.errors import LimitReached
from sia_tui.core.events import Event, Said, Voice
from sia_tui.core.experiment import Proposal
from sia_tui.propose.errors import CutOff, Refused, Unusable
from sia_tui.propose.masking import masked_emit
from sia_tui.propose.method import ProposalJob
from sia_tui.propose.prompt import render
from sia_tui.propose.reply.notebook_lines import split
from sia_tui.propose.reply.scanner import read
from sia_tui.propose.scratch.folders import Scratch
from sia_tui.propose.tools.conversation import Conversation
from sia_tui.propose.tools.definitions import TOOLS, parse_call
from sia_tui.propose.tools.files import AgentFiles
from sia_tui.propose.tools.limits import LAST_TURNS, AgentLimitReached, AgentLimits
from sia_tui.providers import transcript
from sia_tui.providers.client import Caller, Completion, ModelClient
from sia_tui.providers.protocol import Request, Stop, Tokens, ToolCall, ToolResult, count_tokens

_LEAST_WORDS = 3  # "Done." is no hypothesis
_MOST_CALLS = 32  # in one turn


class ToolAgent:
    """Makes one proposal."""

    def __init__(self, job: ProposalJob, client: ModelClient, scratch: Scratch) -> None:
        config = job.prompt.config
        self._job = job
        self._client = client
        # Without a sandbox, a command could read private files or write to the project.
        runs = not job.prompt.planning and config.sandbox.backend != "none"
        self._tools = {name: tool for name, tool in TOOLS.items() if runs or name != "run"}
        history, extra = job.brief.history and scratch.history, job.scratches.visible.beside
        rules = render("tools", config=config, runs=runs, extra=extra, history=history)
        specs = tuple(tool.spec(name) for name, tool in self._tools.items())
        self._chat = Conversation(job.prompt, specs, rules)
        self._files = AgentFiles(job, scratch, self._chat.result_room)
        self._limits = AgentLimits(config.limits)
        self._objections = 0  # in a row
        self._has_called = False
        self._words = ""  # the prose of its latest reply

    async def propose(self) -> Proposal:
        """If a limit or an error stops the agent, its edits so far are still proposed."""
        stop, reached, cut_off = "", None, False
        try:
            async with self._limits.clock:
                while await self._turn():
                    pass
        except TimeoutError:
            stop = f"the agent reached {self._limits.out_of_time}"
        except AgentLimitReached as limit:
            stop = f"the agent reached {limit}"
        except LimitReached as limit:
            stop, reached = f"the run reached limits.{limit.reason}", limit
        except Unusable as flaw:
            stop, cut_off = flaw.problem, isinstance(flaw, CutOff)
        edits, problem = await self._edits()
        if reached and not edits:
            raise reached
        return replace(self._proposal(edits, stop, problem), cut_off=cut_off and not edits)

    async def _turn(self) -> bool:
        """Runs one turn, and returns whether the agent continues."""
        brief, chat = self._job.brief, self._chat
        request = self._limits.start_turn(chat.request(self._files.written))
        with masked_emit(self._emit, self._job.secrets) as emit:
            completion = await self._client.complete(request, Caller(brief.n, emit, brief.afford))
        chat.note("[you]", self._job.prompt.hide(completion.text))
        reply = split(completion.text, (), cut=completion.end.how is Stop.CUT)
        words = read(self._job.take_notes(reply), {}).prose
        if completion.end.how is Stop.COMPLETE and len(words.split()) >= _LEAST_WORDS:
            self._words = words
        if not completion.calls:
            return await self._ask_again(request, completion)
        self._objections, self._has_called = 0, True
        calls = enumerate(completion.calls.calls)
        *results, last = [await self._run_tool(call, index) for index, call in calls]
        if warning := self._warning(request, (*results, last)):
            # Appended to a result, since some servers reject a user message after tool results.
            last = replace(last, text=f"{last.text}\n\n[sia] {warning}")
            chat.note("[sia]", warning)
            self._say(Voice.REPAIR, warning)
        chat.answer(completion, (*results, last))
        return True

    async def _run_tool(self, call: ToolCall, index: int) -> ToolResult:
        title = _plain(self._job.prompt.hide(transcript.title(call)))
        self._say(Voice.TOOL, one_line(title, 300))
        try:
            if index >= _MOST_CALLS:
                raise Refused(f"a turn has {_MOST_CALLS} calls at most")
            tool = parse_call(call, self._tools)
            result = ToolResult(call, _plain(await tool.execute(self._files)))
        except (Refused, Unusable, OSError) as error:
            why = getattr(error, "strerror", None) or error
            text = clip(self._job.prompt.hide(f"Refused: {why}"), self._files.room)
            result = ToolResult(call, _plain(text), failed=True)
        outcome = result.text if call.name == "run" else result.text.partition("\n")[0]
        self._say(Voice.TOOL, transcript.excerpt(outcome))
        self._chat.note(f"[{one_line(title, 2000)}]", result.text)
        return result

    async def _ask_again(self, request: Request, completion: Completion) -> bool:
        """Handles a reply with no calls. Returns whether to ask again, or raises Unusable."""
        end, (edits, problem) = completion.end, await self._edits()
        if end.how is Stop.REFUSED:
            raise Unusable(f"the model refused ({end.reason})")
        flaw = Unusable(problem)
        if end.how is Stop.CUT:
            flaw = CutOff(f"({end.reason})", f"{request.max_tokens:,} tokens")
        elif edits:
            return False
        if self._objections == self._job.prompt.config.limits.max_repairs:
            raise flaw
        self._objections += 1
        objection = render("objection", problem=flaw.problem, cut=end.how is Stop.CUT)
        self._chat.object(completion, self._job.prompt.hide(objection))
        self._say(Voice.REPAIR, objection)
        return True

    def _warning(self, request: Request, results: tuple[ToolResult, ...]) -> str:
        size = request.input_tokens + sum(count_tokens(result.text) for result in results)
        left = self._limits.turns_left(size)
        few = Tokens(LAST_TURNS * size, request.max_tokens)
        try:
            self._job.brief.afford(self._client.price(few, estimated=True))
        except LimitReached:
            left = min(left, LAST_TURNS - 1)
        return render("finish", left=max(left, 1)) if left <= LAST_TURNS else ""

    async def _edits(self) -> tuple[dict[str, str], str]:
        """The edits, and the problem to report if there are none."""
        if not self._has_called:
            return {}, "no tool was called"
        try:
            return await self._files.edits(), "no target was changed"
        except Unusable as flaw:
            return {}, flaw.problem

    def _proposal(self, changed: dict[str, str], stop: str, problem: str) -> Proposal:
        prose = self._words
        if stop:
            self._chat.note("[sia]", ending := f"Stopped: {stop}.")
            self._say(Voice.REPAIR, ending)
        if changed and (stop or not prose):
            edits = f"Edits to {one_line(', '.join(changed))}"
            prose = f"{edits}, as they were when {stop}. {prose}".strip() if stop else f"{edits}."
        said = "\n\n".join(self._chat.steps)
        proposal = self._job.proposal(prose, changed, self._chat.first.text, said)
        return proposal if changed else replace(proposal, problem=stop or problem)

    def _emit(self, event: Event) -> None:
        self._limits.on_event(event)
        self._job.brief.emit(event)

    def _say(self, voice: Voice, text: str) -> None:
        self._job.brief.emit(Said(self._job.brief.n, voice, f"{self._job.secrets.mask(text)}\n"))


def _plain(text: str) -> str:
    return text.encode(errors="replace").decode()  # a file's name may be any bytes
