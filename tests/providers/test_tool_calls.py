import asyncio
import json
from dataclasses import replace

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice, Spent, Voice
from sia_tui.providers.client import Caller, NoTools
from sia_tui.providers.protocol import Exchange, Stop, ToolResult, ToolSpec
from sia_tui.providers.replies import ChatReply
from tests.providers.test_client import REQUEST, each_sdk, line  # noqa: F401
from tests.scripted import Failure, calls

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
ASKING = replace(REQUEST, tools=(ToolSpec("read", "Read a file.", SCHEMA),))
LONG = {"path": "a name that is long enough to come in several pieces, and has an é"}


@pytest.fixture
def ask(line):  # noqa: F811
    async def ask(*steps, after=None):
        line.server.script(*steps)
        request = ASKING
        if after:
            results = tuple(ToolResult(call, f"about {call.name}") for call in after.calls.calls)
            request = replace(ASKING, later=(Exchange(after.calls.message, 20, results),))
        return await line.client.complete(request, Caller(7, line.events.append, lambda _: None))

    ask.line, ask.open, ask.requests = line, line.open, line.server.requests
    return ask


@each_sdk
async def test_calls_arrive_whole_and_go_back_with_their_thinking_and_results(ask, provider):
    await ask.open(provider)
    done = await ask(calls(("read", LONG), ("list", {}), text="Looking.", thinking="hmm"))
    assert [(call.name, call.given) for call in done.calls.calls] == [("read", LONG), ("list", {})]
    assert (done.text, ask.line.said(Voice.TOOL)) == ("Looking.", "")
    assert json.dumps(SCHEMA["properties"]) in json.dumps(ask.requests[0]["tools"])

    assert (await ask("Done.", after=done)).calls is None
    assert ask.line.server.results() == ["about read", "about list"]
    messages = ask.requests[-1]["messages"]
    if provider == "anthropic":
        thinking, text, first, second = messages[-2]["content"]
        assert thinking == {"type": "thinking", "thinking": "hmm", "signature": "signed: hmm"}
        assert (text["text"], first["input"]) == ("Looking.", LONG)
        assert messages[-1]["content"][-1]["tool_use_id"] == second["id"]
        assert "cache_control" in messages[-1]["content"][-1]
        assert json.dumps(ask.requests[-1]).count("cache_control") == 2  # four are allowed
    elif provider == "openai":
        assert messages[-3]["reasoning_content"] == "hmm"
        assert json.loads(messages[-3]["tool_calls"][0]["function"]["arguments"]) == LONG
        assert messages[-1]["tool_call_id"] == messages[-3]["tool_calls"][1]["id"]
    else:
        assert (messages[-3]["thinking"], messages[-1]["tool_name"]) == ("hmm", "list")
        assert messages[-3]["tool_calls"][0]["function"]["arguments"] == LONG


@each_sdk
async def test_a_call_that_is_cut_or_garbled_is_paid_for_and_never_run(ask, provider):
    await ask.open(provider)
    cut = await ask(calls(("read", LONG), cut=True))
    assert (cut.end.how, cut.calls) == (Stop.CUT, None)

    garbled = await ask(calls(("read", '{"path": "a'), ("read", '["a"]')))
    if provider == "ollama":  # its server reads the arguments
        assert (garbled.end.how, garbled.calls) == (Stop.CUT, None)
        unread = await ask(Failure(500, "error parsing tool call: raw='{'"))
        assert "parsing tool call" in unread.end.reason
    else:
        assert [call.given for call in garbled.calls.calls] == [None, None]
        await ask("Done.", after=garbled)
        assert "path" not in json.dumps(ask.requests[-1]["messages"])
    assert len(ask.line.of(Spent)) == len(ask.requests) == 3


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(400, '"auto" tool choice requires --enable-auto-tool-choice to be set'),
        Failure(400, "registry.ollama.ai/library/small does not support tools"),
        Failure(404, "No endpoints found that support tool use."),
        Failure(500, "tools param requires --jinja flag"),
    ],
)
async def test_a_server_that_takes_no_tools_is_found_out_at_once(ask, refusal):
    await ask.open("openai")
    with pytest.raises(NoTools):
        await ask(refusal)
    assert refusal.message in ask.line.client.no_tools


async def test_a_later_complaint_about_tools_is_an_ordinary_error(ask):
    await ask.open("openai")
    await ask(calls(("read", LONG)))
    with pytest.raises(SiaError) as raised:
        await ask(Failure(400, "messages with role 'tool' require a call"))
    assert not isinstance(raised.value, NoTools) and not ask.line.client.no_tools


async def test_calls_side_by_side_both_outlast_an_option_that_tools_rule_out(ask):
    await ask.open("openai", effort="high")
    refusal = Failure(400, "Function tools with reasoning_effort: set reasoning_effort to 'none'")
    ask.line.server.default = lambda body: "OK" if body["reasoning_effort"] == "none" else refusal
    assert [done.text for done in await asyncio.gather(ask(), ask())] == ["OK", "OK"]
    assert len(ask.line.of(Notice)) == 1


def test_calls_with_no_index_or_no_id_stay_apart_and_keep_their_signatures():
    signed = {"extra_content": {"signature": "s"}}
    parts = [
        {"id": "a", "function": {"name": "read", "arguments": '{"path":'}, **signed},
        {"function": {"arguments": '"x"}'}},
        {"id": "b", "function": {"name": "list", "arguments": {"path": "y"}}},
        {"index": 1, "function": {"name": "list"}},
    ]
    message = ChatReply()
    for part in parts:
        message.add({"choices": [{"delta": {"tool_calls": [part]}}]})
    made = message.calls()
    assert [call.given for call in made.calls] == [{"path": "x"}, {"path": "y"}, {}]
    assert len({call.id for call in made.calls} - {""}) == 3
    assert made.message["tool_calls"][0]["extra_content"] == signed["extra_content"]


def test_numbers_may_come_as_text_and_parts_of_the_wrong_shape_are_passed_over():
    parts = [None, {"index": "0", "id": 7, "function": {"name": "read"}}, {"index": 0}]
    deltas = [{"tool_calls": parts}, {"tool_calls": {"id": "a"}, "reasoning_details": 5}, "x"]
    choices = [*({"delta": delta} for delta in deltas), None, {"finish_reason": ["odd"]}]
    (message := ChatReply()).add({"choices": choices})
    assert message.reasons[-1] == "['odd']"
    assert [(call.id, call.name) for call in message.calls().calls] == [("7", "read")]


def test_tools_and_their_results_count_towards_a_request():
    bare = ASKING.input_tokens
    later = (Exchange({}, 500, (ToolResult(None, "word " * 600),)),)
    assert REQUEST.input_tokens < bare < replace(ASKING, later=later).input_tokens - 1500
