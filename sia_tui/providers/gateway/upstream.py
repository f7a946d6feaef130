"""The provider behind the gateway, and which requests may go to it."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sia_tui.config.schema import LlmSettings
from sia_tui.core.display import one_line
from sia_tui.providers.choose import api_key, key_name, ollama_url
from sia_tui.providers.protocol import Fault, Tokens, count_tokens

Json = dict[str, Any]

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
_PATHS = {
    "anthropic": (MESSAGES,),
    "openai": (CHAT, RESPONSES),
    "ollama": ("/api/chat", "/api/generate", CHAT),
}
_VENDORS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
# These fields let the provider use the network or another model, or run in the background.
_DENIED = {"mcp_servers", "web_search_options", "plugins", "models", "fallbacks", "background"}
_OWN_TOOLS = re.compile(
    r"function|custom|namespace|local_shell|apply_patch|(bash|text_editor|computer|memory)_\d+"
)
_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
_UNCAPPED = 8192  # output tokens assumed when a request sets no cap


@dataclass(frozen=True)
class Upstream:
    provider: str
    model: str
    url: str
    key_name: str
    key: str = field(repr=False)

    @classmethod
    def of(cls, settings: LlmSettings) -> "Upstream":
        provider = str(settings.provider)
        if provider == "ollama":
            url = ollama_url(settings)
        else:  # where the provider's SDK would go
            named = settings.base_url or os.environ.get(f"{provider.upper()}_BASE_URL")
            url = (named or _VENDORS[provider]).rstrip("/")
        return cls(provider, str(settings.model), url, key_name(settings), api_key(settings))

    def address(self, path: str) -> str:
        return self.url + (path.removeprefix("/v1") if self.provider == "openai" else path)

    def headers(self, theirs: Mapping[str, str]) -> dict[str, str]:
        ours = {"content-type": "application/json"}
        if self.provider == "anthropic":
            ours["anthropic-version"] = theirs.get("anthropic-version", "2023-06-01")
            ours["anthropic-beta"] = theirs.get("anthropic-beta", "")
            ours["x-api-key"] = self.key
        elif self.key:
            ours["authorization"] = f"Bearer {self.key}"
        return {name: value for name, value in ours.items() if value}

    def scrub(self, text: str) -> str:
        """Masks the key, which servers quote in errors, unless it is too short to be real."""
        if len(self.key) >= 8:
            quoted = json.dumps(self.key)[1:-1]
            for spelling in (self.key, quoted, quoted.replace("/", r"\/")):
                text = text.replace(spelling, "[the key]")
        return text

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
        tools = _tools(body)
        tools += [inner for tool in tools for inner in _tools(tool)]  # those of a namespace
        kinds = [
            str(tool.get("type") or "custom")
            for tool in tools
            if (tool.get("type"), tool.get("execution")) != ("tool_search", "client")
        ]
        denied = [name for name in _DENIED if body.get(name) not in (None, False)]
        if denied := denied + [kind for kind in kinds if not _OWN_TOOLS.fullmatch(kind)]:
            raise Fault(
                f"sia's gateway does not pass on `{one_line(denied[0])}`: it allows one model, and"
                " only tools that your own code runs.",
                400,
            )


def _tools(holder: Json) -> list[Json]:
    tools = holder.get("tools")
    return [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []


def worst_case(body: Json) -> Tokens:
    size = count_tokens(json.dumps(body, ensure_ascii=False))
    options = body | (body["options"] if isinstance(body.get("options"), dict) else {})
    cap = max(_count(options.get(name)) for name in _CAPS) or _UNCAPPED
    return Tokens(size, cap * (_count(body.get("n")) or 1), cache_written=size)


def _count(value: object) -> int:
    return int(min(value, 1e9)) if isinstance(value, int | float) and value > 0 else 0
