"""What a server's finish reason means, and what to do when replies keep ending badly."""

import re
from dataclasses import dataclass

from sia_tui.providers.protocol import End, Fault, Stop
from sia_tui.providers.replies import Reply

MOST_FAILED = 4  # replies in a row
_BROKEN = re.compile(r"error|abort|cancel|insufficient|time.?out|^(un)?load")
# Every server has its own words. The first match counts.
_MEANINGS = (
    (r"length|max|limit|context|trunc|incomplete|pause|malformed|fail|repet", Stop.CUT),
    (r"filter|refus|safety|block|prohibit|recit|sensitive|guardrail|moderat|spii", Stop.REFUSED),
    (r"stop|eos|end|complete|finish|tool|function", Stop.COMPLETE),
)
_INLINE_THINKING = re.compile(r"(?s)\A\s*<(think(?:ing)?)>.*?(</\1>|\Z)")


def ending(reply: Reply, cap: int) -> End:
    """Raises Fault if the server gave up. An unknown reason means a cut only at the cap."""
    said = ", ".join(dict.fromkeys(reply.reasons))  # proxies add a `stop`
    if _BROKEN.search(said.lower()):
        raise Fault(f"the server ended the reply with `{said}`")
    unknown = Stop.CUT if reply.tally.tokens(0)[0].output >= cap else Stop.COMPLETE
    how = next((how for words, how in _MEANINGS if re.search(words, said.lower())), unknown)
    return End(how, reply.detail or said or "no reason given")


def without_thinking(text: str) -> str:
    """A server with no parser for it leaves the thinking in the reply."""
    return _INLINE_THINKING.sub("", text).strip()


@dataclass(frozen=True)
class FailedReply:
    what: str
    hint: str
    overthought: bool = False


def failure(end: End, answer: int, thought: int, cap: int) -> FailedReply | None:
    """How a reply failed, given the tokens of its answer and of its thinking."""
    if end.how is Stop.REFUSED:
        return FailedReply(f"was refused ({end.reason})", "Reword the goal, or change the model.")
    if end.how is Stop.COMPLETE and answer:
        return None
    room = "Raise limits.max_tokens_per_iteration (and llm.context_tokens, if the model has more)"
    if thought > answer and (end.how is Stop.CUT or thought >= cap):
        what = f"spent its output cap of {cap:,} tokens on thinking"
        return FailedReply(what, f"{room}, or choose a model that thinks less.", overthought=True)
    if end.how is Stop.CUT:
        return FailedReply(
            f"was cut off ({end.reason})", f"{room}, or set llm.edit_format: blocks."
        )
    hint = "Some servers answer so to a prompt that is too long: check llm.context_tokens."
    return FailedReply("was empty, or held only thinking", hint)
