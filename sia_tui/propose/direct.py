"""`agent_impl: direct`: one prompt, one reply, and a few repairs."""

from dataclasses import replace

from sia_tui.core.events import Said, Voice
from sia_tui.core.experiment import Author, Proposal, Usage
from sia_tui.propose.edits import new_texts, require_inside_blocks
from sia_tui.propose.masking import masked_emit
from sia_tui.propose.method import Method, ProposalJob
from sia_tui.propose.notations import Unusable
from sia_tui.propose.prompt import PromptBuilder, Repair, TooLarge
from sia_tui.propose.reply import CutOff, read
from sia_tui.providers.client import Caller, Completion
from sia_tui.providers.protocol import Request, Stop, Tokens, count_tokens

_LIKELY_REPLY = 800  # tokens of hypothesis, thinking and blocks


class DirectMethod(Method):
    async def propose(self, job: ProposalJob) -> Proposal:
        client, brief, prompt = await self._open(), job.brief, job.prompt
        request = first = prompt.first
        said: list[str] = []
        hypothesis = ""
        for repairs_left in range(self._config.limits.max_repairs, -1, -1):
            with masked_emit(brief.emit, job.secrets) as emit:
                completion = await client.complete(request, Caller(brief.n, emit, brief.afford))
            said.append(completion.text)
            reply = read(completion.text, prompt.files)
            if not (prompt.planning and hypothesis):  # a repair does not list the ideas again
                hypothesis = job.hypothesis(reply.prose) or hypothesis
            try:
                self._require_whole(request, completion)
                texts = new_texts(reply, prompt.files, job.editable, prompt.examples)
                if repairs_left:
                    require_inside_blocks(prompt.files, texts)
                proposal = job.proposal(reply.prose, texts, first.text, "\n\n".join(said))
                return replace(proposal, hypothesis=hypothesis)
            except Unusable as error:
                flaw = error
            if not repairs_left or completion.end.how is Stop.REFUSED:
                break
            # One more try at blocks, with the closest lines, is cheaper than a whole file.
            last_chance = request is not first or repairs_left == 1
            try:
                request = prompt.request(_repair(prompt, completion, flaw, last_chance))
            except TooLarge:
                break
            said.append(f"[sia] {request.turns[-1].text}")
            brief.emit(Said(brief.n, Voice.REPAIR, f"{request.turns[-1].text}\n"))
        failed = Proposal(Author.MODEL, hypothesis, {}, flaw.problem, first.text, "\n\n".join(said))
        return replace(failed, cut_off=isinstance(flaw, CutOff))

    def estimate(self, job: ProposalJob) -> Usage:
        assert self._client, "prepare() comes first"
        prompt = job.prompt
        request = prompt.first
        rewritten = max(map(count_tokens, prompt.files.values()), default=0) if prompt.whole else 0
        output = min(_LIKELY_REPLY + rewritten, request.max_tokens)
        return self._client.price(Tokens(request.input_tokens, output), estimated=True)

    def _require_whole(self, request: Request, completion: Completion) -> None:
        if completion.end.how is Stop.REFUSED:
            raise Unusable(f"the model refused ({completion.end.reason})")
        capped = request.max_tokens == self._config.limits.max_tokens_per_iteration
        setting = "limits.max_tokens_per_iteration" if capped else "what the context leaves"
        cap = f"{request.max_tokens:,} tokens, thinking included ({setting})"
        if completion.end.how is Stop.CUT:
            raise CutOff(f"({completion.end.reason})", cap)
        if not completion.text.strip():
            raise CutOff("or empty", cap)


def _repair(
    prompt: PromptBuilder, completion: Completion, flaw: Unusable, last_chance: bool
) -> Repair:
    text = prompt.files.get(flaw.unmatched or "")
    whole = last_chance and text is not None and prompt.can_rewrite(text)
    said, problem, detail = map(prompt.hide, (completion.text, flaw.problem, flaw.detail))
    return Repair(said, problem, detail, flaw.unmatched if whole else None)
