"""Where a model's calls go, and which key goes with them."""

import json
import os
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import ConfigError

_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
    "ollama": ("OLLAMA_API_KEY",),
}
_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "ollama": "OLLAMA_HOST",
}
_DEFAULTS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "ollama": "127.0.0.1",
}
_OWN_HOSTS = {"anthropic": "api.anthropic.com", "openai": "api.openai.com", "ollama": "ollama.com"}
_VENDOR = re.compile(
    r"(?<![a-z])(anthropic|openai|azure|gemini|google|xai|deepseek|openrouter|together|groq|mistral"
    r"|nebius|tinker|fireworks|moonshot|cerebras)(?![a-z])"
)
_PLAIN_HEADER = re.compile(
    r"host|accept.*|content-.*|connection|user-agent|anthropic-(version|beta)|x-stainless-.*"
)
_AZURE = re.compile(r".+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)")
OLLAMA_PORT = 11434


def address(settings: LlmSettings) -> str:
    provider = str(settings.provider)
    url = settings.base_url or _variable(_VARIABLES[provider]) or _DEFAULTS[provider]
    return checked(url, provider)


def is_azure(settings: LlmSettings) -> bool:
    return bool(_AZURE.fullmatch(urlsplit(address(settings)).hostname or ""))


def uses_responses(settings: LlmSettings) -> bool:
    """Whether sia calls OpenAI's Responses API, and not its chat completions."""
    if settings.provider != "openai" or settings.api == "chat":
        return False
    return settings.api == "responses" or _is_vendors(settings) or is_azure(settings)


def key_name(settings: LlmSettings) -> str:
    """The variable whose key is sent. "" for another server, unless the user named one."""
    names, named = _KEYS[str(settings.provider)], settings.api_key_env
    is_usual = not named or (named == names[0] and not settings.base_url)  # as profiles name it
    if not (is_usual and _is_providers_own(settings)):
        return named or ""
    # With both of Anthropic's set, the token is the proxy's, and the key is for Anthropic itself.
    preferred = names if _is_vendors(settings) else reversed(names)
    return next(filter(_variable, preferred), names[0])


def api_key(settings: LlmSettings) -> str:
    return _variable(key_name(settings))


def without_key(text: str, key: str) -> str:
    """Masks a key, which servers quote in errors, unless it is too short to be real."""
    if len(key) >= 8:
        quoted = json.dumps(key)[1:-1]
        for spelling in (key, quoted, quoted.replace("/", r"\/")):
            text = text.replace(spelling, "[the key]")
    return text


def withheld(settings: LlmSettings) -> str:
    """A note that the provider's key is set but is not sent to this server, if that is so."""
    name = next(filter(_variable, _KEYS[str(settings.provider)]), None)
    if key_name(settings) or not name:
        return ""
    return (
        f"{name} is not sent to {urlsplit(address(settings)).netloc}. If that server needs a key,"
        " name its variable with --api-key-env, or in api_key_env beside base_url."
    )


def require_key(settings: LlmSettings) -> None:
    provider, name, key = str(settings.provider), key_name(settings), api_key(settings)
    if not key and (settings.api_key_env or not (settings.base_url or provider == "ollama")):
        raise ConfigError(f"{provider} needs a key, and {name} is not set.", f"export {name}=...")
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{name} holds characters that no key has.", "Copy the key again.")
    if settings.base_url or name in _KEYS[provider]:
        return
    hint = "Say where it goes with --base-url, or in base_url beside api_key_env."
    if set(_VENDOR.findall(name.lower())) - {provider}:
        raise ConfigError(f"{name} is another vendor's key, and would go to {provider}.", hint)
    if provider != "ollama" and not _is_vendors(settings):
        raise ConfigError(f"{name} would go to the server in {_VARIABLES[provider]}.", hint)


def credentials_hook(settings: LlmSettings) -> Callable[[Any], Awaitable[None]]:
    """An httpx hook that keeps credentials from other servers, also after a redirect.

    SDKs add keys, account names and custom headers from the environment, whatever the address.
    """
    (host, port), key = _origin(address(settings)), api_key(settings)
    is_own = _is_providers_own(settings)

    async def hook(request: Any) -> None:
        is_there = _origin(str(request.url)) in ((host, port), (host, 443))
        if is_there and is_own:
            return
        for name in list(request.headers):
            if not _PLAIN_HEADER.fullmatch(name):
                del request.headers[name]
        if is_there and key:
            request.headers["authorization"] = f"Bearer {key}"

    return hook


def checked(url: str, provider: str) -> str:
    """The address as the provider's SDK wants it."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        bare = "://" not in url and parts.port is None
        if provider == "ollama" and not parts.hostname:
            parts = parts._replace(netloc=f"127.0.0.1{parts.netloc}")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError
    except ValueError:
        raise ConfigError(
            f"{url.rpartition('@')[2]} is not a server's address.",
            "Write it like http://localhost:8000/v1.",
        ) from None
    if "@" in parts.netloc:
        raise ConfigError(
            f"The address of {parts.hostname} holds a password, which the journal would store.",
            "Put it in an environment variable, and name that in llm.api_key_env.",
        )
    if provider == "ollama" and bare:
        parts = parts._replace(netloc=f"{parts.netloc}:{OLLAMA_PORT}")
    # Azure's portal shows a resource's endpoint or a deployment's URL. Its v1 API serves both.
    if _AZURE.fullmatch(parts.hostname or "") and re.fullmatch(r"/?|/openai(/.*)?", parts.path):
        parts = parts._replace(scheme="https", path="/openai/v1", query="")
    url = parts.geturl().rstrip("/")
    return url if provider == "openai" else url.removesuffix("/v1")


def _is_providers_own(settings: LlmSettings) -> bool:
    """The vendor's server, or the one that the SDK's own variable sends the SDK's key to."""
    if not settings.base_url or _is_vendors(settings):
        return True
    provider = str(settings.provider)
    with suppress(ConfigError):  # the variable holds no address
        if named := _variable(_VARIABLES[provider]):
            return address(settings) == checked(named, provider)
    return False


def _is_vendors(settings: LlmSettings) -> bool:
    url, own = urlsplit(address(settings)), _OWN_HOSTS[str(settings.provider)]
    return url.scheme == "https" and f".{url.hostname}".endswith(f".{own}")


def _origin(url: str) -> tuple[str | None, int]:
    parts = urlsplit(url)
    return parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
