"""OpenAI's Responses API, and Azure."""

import asyncio
import json

import pytest

from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice, Spent
from sia_tui.providers import resolve
from sia_tui.providers.caching import offers
from sia_tui.providers.keys import uses_responses
from sia_tui.providers.protocol import Stop
from tests.providers import test_client, test_gateway
from tests.providers.test_endings import stream
from tests.providers.test_gateway import RESPONSES
from tests.scripted import Broken, Failure, Reply, calls
from tests.workshop import level

line, clock, rig = test_client.line, test_client.clock, test_gateway.rig  # fixtures

AZURE = "https://lab.openai.azure.com"
NOT_IN_CHAT = (
    "Function tools with reasoning_effort are not supported in /v1/chat/completions. To use"
    " function tools, use /v1/responses or set reasoning_effort to 'none'."
)


@pytest.mark.parametrize("api", ["responses", "auto"])
def test_a_model_that_takes_tools_only_there_works_with_its_effort_and_reasoning(shop, api):
    shop.configure(llm={"agent_impl": "tools", "effort": "high", "api": api})
    write = ("write", {"path": "knob.txt", "text": "level = 2\n"})
    replies = iter([calls(write, thinking="Up is good."), "Raise the level by one."])
    shop.server.default = lambda body: (
        next(replies) if "input" in body else Failure(400, NOT_IN_CHAT)
    )
    assert shop.run(iterations=1).statuses == ["baseline", "kept"]
    first, second = shop.server.requests[-2:]
    assert first["reasoning"]["effort"] == second["reasoning"]["effort"] == "high"
    assert "write" in [tool["name"] for tool in first["tools"]] and second["store"] is False
    reasoning, _, call, result = second["input"][1:]
    assert reasoning["encrypted_content"] == "sealed: Up is good."
    assert (call["call_id"], result["type"]) == (result["call_id"], "function_call_output")


async def test_calls_that_overlap_all_move_there_with_their_effort(line):
    await line.open("openai", effort="high")
    line.server.default = lambda body: "ok" if "input" in body else Failure(400, NOT_IN_CHAT)
    assert [done.text for done in await asyncio.gather(line.call(), line.call())] == ["ok", "ok"]
    assert line.server.requests[-1]["reasoning"]["effort"] == "high" and len(line.of(Notice)) == 1


@pytest.mark.parametrize(
    ("url", "api", "expected"),
    [
        ("https://api.openai.com/v1", "auto", True),
        ("https://eu.api.openai.com/v1", "auto", True),
        ("https://api.openai.com/v1", "chat", False),
        (f"{AZURE}/openai/v1", "auto", True),
        ("https://lab.services.ai.azure.com/openai/v1", "auto", True),
        (f"{AZURE}.example.invalid/v1", "auto", False),
        ("https://openrouter.ai/api/v1", "auto", False),
        ("http://localhost:8000/v1", "responses", True),
    ],
)
def test_the_host_chooses_the_api_unless_the_user_does(url, api, expected):
    assert uses_responses(LlmSettings(provider="openai", base_url=url, api=api)) is expected


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("Your organization must be verified to generate reasoning summaries.", {"effort": "high"}),
        ("Unsupported parameter: 'reasoning.effort' is not supported.", {"summary": "auto"}),
    ],
)
async def test_only_the_part_of_reasoning_that_is_rejected_is_left_out(line, message, left):
    await line.open("responses", effort="high")
    await line.call(Failure(400, message), "ok")
    assert line.server.requests[-1]["reasoning"] == left and len(line.of(Notice)) == 1


def ended(status, **fields):
    response = {"status": status, "usage": {"input_tokens": 9, "output_tokens": 9}, **fields}
    return stream({"type": f"response.{status}", "response": response})


@pytest.mark.parametrize(
    ("reply", "how"),
    [
        (Reply("No.", refusal="any"), Stop.REFUSED),
        (ended("incomplete", incomplete_details={"reason": "content_filter"}), Stop.REFUSED),
        (ended("incomplete", incomplete_details={"reason": "unheard_of"}), Stop.CUT),
        (ended("failed", error={"code": "bio_policy", "message": "No."}), Stop.REFUSED),
    ],
)
async def test_a_response_that_is_not_whole_says_how(line, reply, how):
    await line.open("responses")
    assert (await line.call(reply)).end.how is how


async def test_a_failed_response_is_paid_for_and_retried_unless_the_prompt_is_too_long(line, clock):
    await line.open("responses")
    failed = ended("failed", error={"code": "server_error", "message": "Oops."})
    odd = stream({"type": "response.unheard_of"}, {"type": "error", "message": "Busy."})
    assert (
        await line.call(failed, odd, stream({"type": "response.completed"}), "whole")
    ).text == "whole"
    assert [spent.usage.input for spent in line.of(Spent)] == [9, 100]
    with pytest.raises(SiaError) as caught:
        await line.call(ended("failed", error={"code": "context_length_exceeded"}))
    assert "llm.context_tokens" in caught.value.hint


async def test_the_gateway_reserves_for_what_the_server_has_stored(rig):
    reserved = []
    rig.afford, rig.server.default = reserved.append, Reply("So", input_tokens=50_000)
    async with rig.serving():
        first = await rig.post(RESPONSES, input="Why?")
        await rig.post(RESPONSES, input="And?", previous_response_id=first.json()["id"])
        refused = await rig.post(RESPONSES, input="And?", conversation="conv_1")
    assert reserved[1].input > 50_000 and refused.status_code == 400


async def test_the_gateway_records_no_reasoning_and_counts_a_broken_stream(rig):
    rig.server.script(Broken("So far"))
    items = [
        {"role": "user", "content": "Why?"},
        {"type": "reasoning", "summary": [], "encrypted_content": "sealed"},
        {"type": "function_call", "call_id": "a", "name": "read", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "It says so."},
    ]
    async with rig.serving() as recorded:
        await rig.post(RESPONSES, messages=None, input=items, stream=True)
    assert [each["role"] for each in recorded[0].messages] == [
        *("user", "assistant", "tool", "assistant")
    ]
    assert (
        rig.spent.estimated
        and rig.spent.output
        and "sealed" not in json.dumps(recorded[0].messages)
    )


@pytest.mark.parametrize(
    "path",
    ["", "/", "/openai/v1/", "/openai/deployments/mine/chat/completions?api-version=2025-01-01"],
)
def test_any_address_from_azures_portal_leads_to_its_v1_api(path):
    llm = resolve(LlmSettings(base_url=AZURE + path, model="mine"))
    assert (llm.provider, llm.base_url) == ("openai", f"{AZURE}/openai/v1") and offers(llm)


def test_the_recipe_for_azure_sends_what_azure_documents(shop, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "made-up-for-azure")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-for-openai")
    llm = {"base_url": f"{shop.server.url}/openai/v1/", "api_key_env": "AZURE_OPENAI_API_KEY"}
    shop.configure(llm=llm | {"model": "my-deployment", "api": "responses"})

    def azure(body):
        if shop.server.headers[-1].get("authorization") != "Bearer made-up-for-azure":
            return Failure(401, "Access denied due to invalid subscription key.")
        is_found = (shop.server.paths[-1], body["model"]) == (
            "/openai/v1/responses",
            "my-deployment",
        )
        return level(2) if is_found else Failure(404, type="DeploymentNotFound")

    shop.server.default = azure
    assert shop.run(iterations=1).statuses == ["baseline", "kept"]
    assert "made-up-for-openai" not in str(shop.server.headers)
