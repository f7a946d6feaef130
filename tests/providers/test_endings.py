"""How replies end: whole, broken, too large, or of no use again and again."""

import json

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice, Spent
from sia_tui.providers.protocol import Stop
from tests.providers import test_client
from tests.providers.test_client import each_sdk
from tests.scripted import Broken, Failure, Raw, Reply, calls
from tests.workshop import level

line, clock = test_client.line, test_client.clock  # fixtures

THINKING = Reply("", thinking="hm " * 100, cut=True, output_tokens=500)
OVERFLOW = (
    "Trying to keep the first 9000 tokens when context the overflows. Use a larger context length"
)


def stream(*events):
    return Raw("".join(f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events))


def choice(**fields):
    return {"choices": [fields]}


def delta(content, **fields):
    return choice(delta={"content": content}, **fields)


@each_sdk
async def test_a_finish_reason_is_read_by_its_meaning(line, provider):
    await line.open(provider)
    meanings = {
        Stop.COMPLETE: "eos_token end_turn STOP eos end stop_sequence COMPLETE unheard_of",
        Stop.CUT: "length MAX_TOKENS model_length model_context_window_exceeded repetition",
        Stop.REFUSED: "content_filter SAFETY guardrail_intervened",
    }
    for how, reasons in meanings.items():
        for reason in reasons.split():
            await line.call("whole")
            assert (await line.call(Reply("text", finish=reason))).end.how is how, reason


WHOLE = choice(message={"content": "all of it"}, finish_reason="eos_token")
THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
SHAPES = {
    "text beside the reason": stream(delta("all "), delta("of it", finish_reason="end_turn")),
    "no reason, but a clean end": stream(delta("all of it"), "[DONE]"),
    "the reason by another name": stream(delta("all of it", stop_reason="end_turn")),
    "a message in a stream": stream(WHOLE),
    "a message that repeats the stream": stream(delta("all of it"), WHOLE),
    "a message that grows": stream(choice(message={"content": "all "}), WHOLE),
    "not streamed": Raw(json.dumps(WHOLE, indent=2), "application/json"),
    "content in parts": stream(
        delta([THOUGHT]), delta([{"type": "text", "text": "all of it"}], finish_reason="stop")
    ),
    "comments and CRLF": Raw(f": waiting\r\n\r\nevent: x\r\ndata:{json.dumps(WHOLE)}\r\n\r\n"),
    "data on several lines": Raw("data: " + json.dumps(WHOLE, indent=1).replace("\n", "\ndata: ")),
}


@pytest.mark.parametrize("reply", SHAPES.values(), ids=SHAPES)
async def test_a_whole_reply_is_used_in_any_shape(line, reply):
    await line.open("openai")
    done = await line.call(reply)
    assert (done.text, done.end.how) == ("all of it", Stop.COMPLETE)


@pytest.mark.parametrize(
    "reply",
    [
        Reply("half", finish="unheard_of", output_tokens=500),
        stream(delta("half", finish_reason="length"), delta("", finish_reason="stop")),
    ],
)
async def test_a_reply_that_may_be_cut_is_not_whole(line, reply):
    await line.open("openai")
    assert (await line.call(reply)).end.how is Stop.CUT


@pytest.mark.parametrize(
    "reply",
    [
        *(Reply("half", finish=why) for why in ("error", "abort", "insufficient_system_resource")),
        stream(delta("half", finish_reason="stop", error={"code": 502, "message": "gone"})),
        stream(delta("half"), "{not JSON", delta("rest", finish_reason="stop")),
        Broken("half", "context deadline exceeded"),
    ],
)
async def test_a_reply_that_the_server_gave_up_is_paid_for_and_retried(line, clock, reply):
    await line.open("openai")
    assert (await line.call(reply, "all of it")).text == "all of it"
    assert len(line.of(Spent)) == 2


def test_such_a_retry_uses_no_iteration(shop):
    replies = Reply(level(9), finish="error"), Reply(level(2), finish="eos_token")
    assert shop.run(*replies, iterations=1).statuses == ["baseline", "kept"]
    assert shop.read() == "level = 2\n"


async def test_paid_errors_with_no_text_are_not_retried_for_long(line, clock):
    await line.open("openai")
    await line.call("whole")
    line.server.default = Reply("", finish="error")
    with pytest.raises(SiaError):
        await line.call()
    assert len(line.server.requests) == 6


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        *((provider, Broken("", OVERFLOW)) for provider in ("anthropic", "openai", "ollama")),
        ("openai", Raw(f"event: error\ndata: {json.dumps({'error': OVERFLOW})}\n\n")),
        ("openai", Raw('error: {"code": 500, "type": "exceed_context_size_error"}\n\n')),
        ("openai", Raw(json.dumps({"error": OVERFLOW}), "application/json")),
        ("openai", stream({"object": "error", "message": "maximum context length is 9"})),
        ("openai", Failure(500, "Context size has been exceeded.")),
    ],
)
async def test_a_full_context_stops_at_once_with_its_hint(line, clock, provider, reply):
    await line.open(provider)
    with pytest.raises(SiaError) as caught:
        await line.call(reply)
    assert "llm.context_tokens" in caught.value.hint and not line.retries


@pytest.mark.parametrize(
    ("provider", "option", "less"),
    [
        ("anthropic", "output_config", {"effort": "low"}),
        ("openai", "reasoning_effort", "low"),
        ("ollama", "think", False),
    ],
)
@pytest.mark.parametrize(
    "reply", [THINKING, Reply("", cut=True, output_tokens=500), Reply("<think>hm hm", cut=True)]
)
async def test_thinking_that_fills_the_cap_lowers_the_effort(line, provider, option, less, reply):
    await line.open(provider, effort="high")
    await line.call(reply)
    await line.call("whole")
    assert line.server.requests[1][option] == less
    assert option in line.of(Notice)[0].text


@pytest.mark.parametrize("impl", ["direct", "tools"])
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (THINKING, "max_tokens_per_iteration"),
        (Reply("", refusal="unsafe"), "refused"),
        (Reply("", output_tokens=0), "empty"),
    ],
)
def test_replies_that_keep_failing_stop_the_run(shop, impl, reply, said):
    shop.configure(llm={"agent_impl": impl}, limits={"max_repairs": 2})
    shop.server.default = reply
    done = shop.sia("run", "--headless", "--max-iterations", 15)
    assert done.code == 3 and said in done.err
    assert len(shop.server.requests) <= 5


@pytest.mark.parametrize("impl", ["direct", "tools"])
def test_proposals_that_keep_bringing_no_edit_stop_the_run(shop, impl):
    shop.configure(llm={"agent_impl": impl})
    shop.server.default = lambda body: (
        calls(("list_files", {})) if "tools" in body and len(body["messages"]) < 3 else "I cannot."
    )
    done = shop.sia("run", "--headless", "--max-iterations", 15)
    assert done.code == 3 and "5 proposals in a row" in done.err


def test_a_good_reply_starts_the_count_again(shop):
    failing = [THINKING] * 3
    assert shop.run(*failing, level(2), *failing, level(3)).summary.best == 3
