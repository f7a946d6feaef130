"""Classifies a failed model call: retry it, drop an option, or stop."""

import re
from collections.abc import Iterable

from sia_tui.config.schema import LlmSettings
from sia_tui.providers.keys import is_azure, key_name, uses_responses, withheld
from sia_tui.providers.protocol import Fault

_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_ASKED_WAIT = 0.5, 30.0, 300.0
_NO_MONEY = re.compile(r"billing_error|insufficient_quota|spend_limit|credit balance", re.I)
_TOO_LARGE = re.compile(r"context|too (long|large)|maximum|at most|exceed", re.I)
_OVERFLOW = re.compile(
    r"context.(length|size|window|limit|overflow|too large)|\bn_ctx\b|max_model_len"
    r"|(prompt|input).{0,30}(too (long|large)|exceeds|longer than)|maximum (model|prompt) length",
    re.I,
)
_NO_TOOLS = re.compile(
    r"\b(tools?|tool.choice|function.call\w*)\b.{0,60}(support|require|enabled|allowed|permitted)"
    r"|(support|unknown|unrecognized|unexpected).{0,60}\b(tools?|function.call\w*)\b",
    re.I,
)
_GARBLED_CALL = re.compile(r"pars\w+ tool.call|tool_use_failed|\.tool_calls\.\d", re.I)
_OPTION_WORDS = {
    "output_config": "output_config|effort",
    "reasoning_effort": "reasoning|effort|think",
    "stream_options": "stream_options|include_usage",
    "summary": "summar|'reasoning'",
    "include": "'include|ncrypted.content",
}


def is_transient(fault: Fault) -> bool:
    if is_out_of_money(fault) or _is_overflow(fault):
        return False
    if fault.status is None:
        return "invalid_request" not in fault.code
    return fault.status in (408, 409, 429) or fault.status >= 500


def _is_overflow(fault: Fault) -> bool:
    """Local servers report a full context with any status, or in the middle of a stream."""
    return fault.status != 429 and bool(_OVERFLOW.search(f"{fault.code} {fault.message}"))


def wait(fault: Fault, failures: int) -> float:
    """Seconds until the next try."""
    backoff = min(_FIRST_WAIT * 2.0 ** min(failures - 1, 16), _LONGEST_WAIT)
    if re.fullmatch(r"\d+(\.\d+)?", fault.retry_after):
        return max(backoff, min(float(fault.retry_after), _LONGEST_ASKED_WAIT))
    return backoff


def rejected_option(fault: Fault, options: Iterable[str]) -> str | None:
    if fault.status not in (400, 422) or _TOO_LARGE.search(fault.message):
        return None
    named = (name for name in options if re.search(_OPTION_WORDS.get(name, name), fault.message))
    # In "temperature may only be 1 with thinking", the later option is the one rejected.
    return next(reversed(list(named)), None)


def refuses_caching(fault: Fault) -> bool:
    return fault.status in (400, 403, 422) and bool(
        re.search(r"cach|retention|\b(ttl|zdr|\d+h)\b", fault.message, re.I)
    )


def wants_responses(fault: Fault) -> bool:
    """Some of OpenAI's models take tools, or any request, only through the Responses API."""
    return fault.status in (400, 404) and bool(
        re.search("v1/responses|Responses API", fault.message)
    )


def wants_no_reasoning(fault: Fault) -> bool:
    """Some of OpenAI's models take tools in chat completions only while they do not reason."""
    return fault.status == 400 and bool(re.search("tools.*reasoning_effort.*none", fault.message))


def refuses_tools(fault: Fault) -> bool:
    return fault.status in (400, 404, 422, 500, 501) and bool(_NO_TOOLS.search(fault.message))


def is_garbled_call(fault: Fault) -> bool:
    """Whether the server could not parse the model's tool call. A retry would fail again."""
    return bool(_GARBLED_CALL.search(f"{fault.code} {fault.message}"))


def hint(fault: Fault, settings: LlmSettings) -> str:
    if is_out_of_money(fault):
        return "The account is out of credit or over its spending limit. Fix that, then resume."
    if fault.status in (401, 403):
        if name := key_name(settings):
            return f"Check the key in {name}, and that it may use this model."
        return withheld(settings) or "No key was sent. Name its variable with --api-key-env."
    if is_transient(fault):
        return "Check the server, the network and llm.base_url, then resume."
    if fault.status == 413 or _is_overflow(fault) or _TOO_LARGE.search(fault.message):
        return "Set llm.context_tokens and limits.max_tokens_per_iteration to what the model takes."
    if fault.status == 404 and is_azure(settings):
        return "At Azure, llm.model is the name of a deployment. Check that, and llm.base_url."
    if uses_responses(settings) and fault.status in (404, 405):
        return "Check llm.model and llm.base_url. If there is no Responses API, set llm.api: chat."
    return "Check llm.model and llm.base_url (a compatible server's usually ends in /v1)."


def is_out_of_money(fault: Fault) -> bool:
    return fault.status == 402 or bool(_NO_MONEY.search(f"{fault.code} {fault.message}"))
