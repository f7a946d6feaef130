"""The agent's loop: call the model and run its tool calls, until it makes none."""

from dataclasses import replace

from sia_tui.core.display import clip, one_line
from sia_tui.core.errors import LimitReached
from sia_tui.core.events import Event, Said, Voice
from sia_tui.core.experiment import Proposal
from sia_tui.propose.discreet import discreet
from sia_tui.propose.memory import CUT
from sia_tui.propose.method import Job
from sia_tui.propose.prompt import render
from sia_tui.propose.reply import Unusable, read
from sia_tui.propose.scratch import Scratch, Unreadable
from sia_tui.propose.tools.allowance import LAST_TURNS, Allowance, UsedUp
from sia_tui.propose.tools.files import Files, Refused
from sia_tui.propose.tools.kit import ACTIONS, Hands, action_of
from sia_tui.propose.tools.talk import Talk
from sia_tui.providers import shown
from sia_tui.providers.client import Caller, Client, Completion
from sia_tui.providers.protocol import Call, Ending, Request, Result, Tokens, count_tokens

_LEAST_WORDS = 3  # "Done." is no hypothesis
_MOST_CALLS = 32  # in one turn


class Agent:
    """Makes one proposal."""

    def __init__(self, job: Job, client: Client, scratch: Scratch) -> None:
        config = job.prompt.config
        self._job = job
        self._client = client
        # Without a sandbox, a command could read private files or write to the project.
        runs = not job.prompt.planning and config.sandbox.backend != "none"
        self._actions = {name: tool for name, tool in ACTIONS.items() if runs or name != "run"}
        rules = render("tools", config=config, runs=runs, extra=job.scratches.visible.beside)
        specs = tuple(tool.spec(name) for name, tool in self._actions.items())
        self._talk = Talk(job.prompt, specs, rules)
        self._files = Files(job, scratch)
        self._hands = Hands(self._files, self._talk.result_room, job.prompt.examples)
        self._allowance = Allowance(config.limits)
        self._objections = 0  # in a row
        self._has_called = False
        self._words = ""  # the prose of its latest reply

    async def propose(self) -> Proposal:
        """If a limit or an error stops the agent, its edits so far are still proposed."""
        stop, reached = "", None
        try:
            async with self._allowance.clock:
                while await self._turn():
                    pass
        except TimeoutError:
            stop = f"the agent reached {self._allowance.out_of_time}"
        except UsedUp as limit:
            stop = f"the agent reached {limit}"
        except LimitReached as limit:
            stop, reached = f"the run reached limits.{limit.reason}", limit
        except Unusable as flaw:
            stop = flaw.problem
        edits, problem = await self._edits()
        if reached and not edits:
            raise reached
        return self._proposal(edits, stop, problem)

    async def _turn(self) -> bool:
        """Runs one turn, and returns whether the agent continues."""
        brief, talk = self._job.brief, self._talk
        request = self._allowance.grant(talk.request(self._files.written))
        with discreet(self._emit, self._job.secrets) as emit:
            completion = await self._client.complete(request, Caller(brief.n, emit, brief.afford))
        talk.note("[you]", self._job.prompt.hide(completion.text))
        words = read(completion.text, {}).prose
        if completion.end.how is Ending.COMPLETE and len(words.split()) >= _LEAST_WORDS:
            self._words = words
        if not completion.calls:
            return await self._objects(request, completion)
        self._objections, self._has_called = 0, True
        calls = enumerate(completion.calls.calls)
        *results, last = [await self._carry_out(call, index) for index, call in calls]
        if warning := self._warning(request, (*results, last)):
            # Appended to a result, since some servers reject a user message after tool results.
            last = replace(last, text=f"{last.text}\n\n[sia] {warning}")
            talk.note("[sia]", warning)
            self._say(Voice.REPAIR, warning)
        talk.answer(completion, (*results, last))
        return True

    async def _carry_out(self, call: Call, index: int) -> Result:
        title = _plain(self._job.prompt.hide(shown.title(call)))
        self._say(Voice.TOOL, one_line(title, 300))
        try:
            if index >= _MOST_CALLS:
                raise Refused(f"a turn has {_MOST_CALLS} calls at most")
            result = Result(call, _plain(await action_of(call, self._actions).do(self._hands)))
        except (Refused, Unreadable, OSError) as error:
            why = getattr(error, "strerror", None) or error
            text = clip(self._job.prompt.hide(f"Refused: {why}"), self._hands.room)
            result = Result(call, _plain(text), failed=True)
        outcome = result.text if call.name == "run" else result.text.partition("\n")[0]
        self._say(Voice.TOOL, shown.excerpt(outcome))
        self._talk.note(f"[{one_line(title, 2000)}]", result.text)
        return result

    async def _objects(self, request: Request, completion: Completion) -> bool:
        """Handles a reply with no calls. Returns whether to ask again, or raises Unusable."""
        end, (edits, problem) = completion.end, await self._edits()
        if end.how is Ending.REFUSED:
            raise Unusable(f"the model refused ({end.reason})")
        if end.how is Ending.CUT:
            problem = f"{CUT} ({end.reason}); it must fit in {request.max_tokens:,} tokens"
        elif edits:
            return False
        if self._objections == self._job.prompt.config.limits.max_repairs:
            raise Unusable(problem)
        self._objections += 1
        objection = render("objection", problem=problem, cut=end.how is Ending.CUT)
        self._talk.object(completion, self._job.prompt.hide(objection))
        self._say(Voice.REPAIR, objection)
        return True

    def _warning(self, request: Request, results: tuple[Result, ...]) -> str:
        size = request.input_tokens + sum(count_tokens(result.text) for result in results)
        left = self._allowance.turns_left(size)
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
            self._talk.note("[sia]", ending := f"Stopped: {stop}.")
            self._say(Voice.REPAIR, ending)
        if changed and (stop or not prose):
            edits = f"Edits to {one_line(', '.join(changed))}"
            prose = f"{edits}, as they were when {stop}. {prose}".strip() if stop else f"{edits}."
        said = "\n\n".join(map(str, self._talk.steps))
        proposal = self._job.proposal(prose, changed, self._talk.first.text, said)
        return proposal if changed else replace(proposal, problem=stop or problem)

    def _emit(self, event: Event) -> None:
        self._allowance.hear(event)
        self._job.brief.emit(event)

    def _say(self, voice: Voice, text: str) -> None:
        self._job.brief.emit(Said(self._job.brief.n, voice, f"{self._job.secrets.mask(text)}\n"))


def _plain(text: str) -> str:
    return text.encode(errors="replace").decode()  # a file's name may be any bytes
