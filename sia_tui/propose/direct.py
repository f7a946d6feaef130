"""`agent_impl: direct`: one prompt, one reply, and a few more turns for files and repairs."""

from dataclasses import replace

from sia_tui.config.schema import Limits
from sia_tui.core.display import first_few
from sia_tui.core.events import Said, Voice
from sia_tui.core.experiment import Author, Proposal
from sia_tui.propose.errors import CutOff, Fragment, Unusable
from sia_tui.propose.masking import masked_emit
from sia_tui.propose.method import ProposalJob
from sia_tui.propose.prompt import PromptBuilder, Repair, Showing, TooLarge
from sia_tui.propose.reply.edits import new_texts, require_inside_blocks
from sia_tui.propose.reply.notebook_lines import split
from sia_tui.propose.reply.scanner import ParsedReply, read
from sia_tui.propose.reply.unseen import asked_for, edited_blindly
from sia_tui.providers.client import Caller, Completion, ModelClient
from sia_tui.providers.protocol import Request, Stop, Tokens, count_tokens

_LIKELY_REPLY = 800  # tokens of hypothesis, thinking and blocks
_MOST_SHOWINGS = 3  # turns in which the model gets files that it had only an outline of


async def propose(job: ProposalJob, client: ModelClient) -> Proposal:
    brief, prompt = job.brief, job.prompt
    request = first = prompt.first
    said: list[str] = []
    shown: list[Showing] = []
    doubted: list[str] = []
    hypothesis, repairs, most_repairs = "", 0, prompt.config.limits.max_repairs
    while True:
        with masked_emit(brief.emit, job.secrets) as emit:
            completion = await client.complete(request, Caller(brief.n, emit, brief.afford))
        said.append(completion.text)
        completion, reply = _read(job, completion)
        needed = _needed(prompt, shown, completion.text, reply)
        if not (needed or (prompt.planning and hypothesis)):  # a repair lists no ideas
            hypothesis = job.hypothesis(reply.prose) or hypothesis
        try:
            _require_whole(prompt.config.limits, request, completion)
            if needed:
                raise Unusable(f"the reply needs {first_few(needed)}, which it was not sent")
            texts = new_texts(reply, prompt.files, job.editable, prompt.examples, doubted)
            if repairs < most_repairs:
                require_inside_blocks(prompt.files, texts)
            proposal = job.proposal(reply.prose, texts, first.text, "\n\n".join(said))
            return replace(proposal, hypothesis=hypothesis)
        except Unusable as error:
            flaw = error
        try:
            if needed and completion.end.how is Stop.COMPLETE and len(shown) < _MOST_SHOWINGS:
                shown.append(prompt.showing(completion.text, needed, shown))
                request = prompt.request(shown)
                _say(job, said, f"Sent {', '.join(shown[-1].paths) or 'none of those'}.")
            elif repairs < most_repairs and completion.end.how is not Stop.REFUSED:
                repairs += 1
                doubted += [flaw.text] if isinstance(flaw, Fragment) else []
                # One more try at blocks, with the closest lines, is cheaper than a whole file.
                last_chance = repairs > 1 or most_repairs == 1
                request = prompt.request(shown, _repair(prompt, completion, flaw, last_chance))
                _say(job, said, request.turns[-1].text)
            else:
                break
        except TooLarge:
            break
    failed = Proposal(Author.MODEL, hypothesis, {}, flaw.problem, first.text, "\n\n".join(said))
    return replace(failed, cut_off=isinstance(flaw, CutOff))


def likely_tokens(prompt: PromptBuilder) -> Tokens:
    request = prompt.first
    rewritten = max(map(count_tokens, prompt.files.values()), default=0) if prompt.whole else 0
    return Tokens(request.input_tokens, min(_LIKELY_REPLY + rewritten, request.max_tokens))


def _require_whole(limits: Limits, request: Request, completion: Completion) -> None:
    if completion.end.how is Stop.REFUSED:
        raise Unusable(f"the model refused ({completion.end.reason})")
    capped = request.max_tokens == limits.max_tokens_per_iteration
    setting = "limits.max_tokens_per_iteration" if capped else "what the context leaves"
    cap = f"{request.max_tokens:,} tokens, thinking included ({setting})"
    if completion.end.how is Stop.CUT:
        raise CutOff(f"({completion.end.reason})", cap)
    if not completion.text.strip():
        raise CutOff("or empty", cap)


def _read(job: ProposalJob, completion: Completion) -> tuple[Completion, ParsedReply]:
    """Reads it without the notebook's lines. They come last, so a cut in them spoils no edit."""
    is_cut = completion.end.how is Stop.CUT
    parts = split(completion.text, job.prompt.files.values(), cut=is_cut)
    reply = read(job.take_notes(parts), job.prompt.files)
    if is_cut and parts.ends_in_notes and reply.edits and not reply.flaw:
        return replace(completion, end=replace(completion.end, how=Stop.COMPLETE)), reply
    return completion, reply


def _needed(
    prompt: PromptBuilder, shown: list[Showing], text: str, reply: ParsedReply
) -> list[str]:
    """The files to send before the reply's edits, if it has any, can be trusted."""
    if not prompt.layout.outline:
        return []
    seen, asked = prompt.seen(shown), asked_for(text, prompt.files)
    if any(edit.path for edit in reply.edits):
        asked = [path for path in asked if path in prompt.files and path not in seen]
    needed = list(dict.fromkeys([*edited_blindly(reply, prompt.files, seen), *asked]))
    prompt.order.want(needed)
    return needed


def _say(job: ProposalJob, said: list[str], text: str) -> None:
    said.append(f"[sia] {text}")
    job.brief.emit(Said(job.brief.n, Voice.REPAIR, f"{text}\n"))


def _repair(
    prompt: PromptBuilder, completion: Completion, flaw: Unusable, last_chance: bool
) -> Repair:
    text = prompt.files.get(flaw.unmatched or "")
    whole = last_chance and text is not None and prompt.can_rewrite(text)
    said, problem, detail = map(prompt.hide, (completion.text, flaw.problem, flaw.detail))
    return Repair(said, problem, detail, flaw.unmatched if whole else None)
