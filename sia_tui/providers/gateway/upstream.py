"""The provider behind the gateway, and which requests may go to it."""

import json
import re
from collections.abc import Mapping
from functools import partial

from sia_tui.config.schema import LlmSettings
from sia_tui.core.display import one_line
from sia_tui.providers.keys import address, api_key, key_name, without_key
from sia_tui.providers.protocol import Fault, Json, Tokens, count_tokens
from sia_tui.providers.replies import ChatReply, MessagesReply, OllamaReply, Reply, ResponsesReply
from sia_tui.providers.wire import fields, number, objects

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
_PATHS = {
    "anthropic": (MESSAGES,),
    "openai": (CHAT, RESPONSES),
    "ollama": ("/api/chat", "/api/generate", CHAT),
}
# These fields let the provider use the network or another model, or run in the background.
_DENIED = {"mcp_servers", "web_search_options", "plugins", "models", "fallbacks", "background"}
_STORED = {"conversation", "prompt"}  # in the account: of unknown size, and with tools of their own
_OWN_TOOLS = re.compile(
    r"function|custom|namespace|local_shell|apply_patch|(bash|text_editor|computer|memory)_\d+"
)
_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
_UNCAPPED = 8192  # output tokens assumed when a request sets no cap


class Upstream:
    def __init__(self, settings: LlmSettings) -> None:
        self.settings = settings
        self.provider, self.model = str(settings.provider), str(settings.model)
        self._url, self._key = address(settings), api_key(settings)
        self.scrub = partial(without_key, key=self._key)

    def address(self, path: str) -> str:
        return self._url + (path.removeprefix("/v1") if self.provider == "openai" else path)

    def headers(self, theirs: Mapping[str, str]) -> dict[str, str]:
        ours = {"content-type": "application/json"}
        if self.provider == "anthropic":
            ours["anthropic-version"] = theirs.get("anthropic-version", "2023-06-01")
            ours["anthropic-beta"] = theirs.get("anthropic-beta", "")
        if self.provider == "anthropic" and key_name(self.settings) != "ANTHROPIC_AUTH_TOKEN":
            ours["x-api-key"] = self._key
        elif self._key:
            ours["authorization"] = f"Bearer {self._key}"
        return {name: value for name, value in ours.items() if value}

    def check(self, method: str, path: str, body: Json) -> None:
        """Raises Fault unless this is a plain call to our model."""
        if method != "POST" or path not in _PATHS[self.provider]:
            raise Fault(
                f"sia's gateway does not serve {method} {one_line(path)}. The provider is"
                f" {self.provider}: use the `{self.provider}` SDK, or POST to"
                f" {' or '.join(_PATHS[self.provider])}.",
                404,
            )
        if not body:
            raise Fault("The request's body must be a JSON object.", 400)
        # Some servers read a key in any case, and would take `Model` for `model`.
        for model in [value for name, value in body.items() if name.lower() == "model"] or [None]:
            if str(model).removesuffix(":latest") != self.model.removesuffix(":latest"):
                raise Fault(
                    f"sia's gateway serves only the model {self.model}, not"
                    f" {one_line(str(model))}. Take the name from the variable SIA_MODEL.",
                    400,
                )
        kinds = [
            str(tool.get("type") or "custom")
            for tool in _declared_tools(body)
            if (tool.get("type"), tool.get("execution")) != ("tool_search", "client")
        ]
        names = _DENIED | _STORED if path == RESPONSES else _DENIED
        denied = [name for name in names if body.get(name) not in (None, False)]
        if denied := denied + [kind for kind in kinds if not _OWN_TOOLS.fullmatch(kind)]:
            raise Fault(
                f"sia's gateway does not pass on `{one_line(denied[0])}`: it allows one model, and"
                " only tools that your own code runs.",
                400,
            )


def _declared_tools(body: Json) -> list[Json]:
    """A request lists its tools, but may also add some in the middle of the conversation."""
    tools = _inside([body, *_inside([body], "input")], "tools")
    blocks = _inside(_inside([body], "messages"), "content")
    for block in blocks + _inside(blocks, "tool_changes"):
        tools += objects([fields(block.get("tool")).get("definition")])
    return tools + _inside(tools, "tools")  # namespaces


def _inside(parents: list[Json], key: str) -> list[Json]:
    return [child for parent in parents for child in objects(parent.get(key))]


def reply_to(path: str) -> Reply:
    if path == CHAT:
        return ChatReply(has_alternatives=True)
    return {RESPONSES: ResponsesReply, MESSAGES: MessagesReply}.get(path, OllamaReply)()


def worst_case(body: Json, stored: int = 0) -> Tokens:
    """`stored` is the tokens of the earlier responses that the server puts before the input."""
    text = json.dumps(body, ensure_ascii=False)
    size = count_tokens(text) + stored
    options = body | fields(body.get("options"))
    cap = max(number(options.get(name)) for name in _CAPS) or _UNCAPPED
    is_half_day = '"ttl": "12h"' in text
    return Tokens(
        size,
        int(cap * max(number(body.get("n")), 1)),
        cache_written=size,
        cache_written_for_hour=size if '"ttl": "1h"' in text and not is_half_day else 0,
        cache_written_for_half_day=size if is_half_day else 0,
    )
