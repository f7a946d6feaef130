"""Resolves the provider and the model from the settings and the environment."""

import json
import os
import re
from urllib.parse import urlsplit

from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import ConfigError, SiaError

_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
_DEFAULT_MODELS = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.1-terra"}
_FAMILIES = {"anthropic": r"claude", "openai": r"gpt-\d|o\d|chatgpt|ft:"}
_OLLAMA_PORT = 11434
_FOUR_WAYS = """Do one of these:
  set ANTHROPIC_API_KEY
  set OPENAI_API_KEY (or give --base-url for a compatible server)
  start Ollama (set OLLAMA_HOST if it runs elsewhere)
  use --provider tuner, which tunes numbers and needs no model"""


def resolve(settings: LlmSettings) -> LlmSettings:
    """The settings with a provider and a model. They never hold a key."""
    if settings.provider == "tuner":
        return settings
    provider = settings.provider or _implied(settings) or _available(settings)
    url = settings.base_url and _checked(settings.base_url, provider)
    settings = settings.model_copy(update={"provider": provider, "base_url": url})
    name, key = key_name(settings), api_key(settings)
    if not key and (settings.api_key_env or (name and not url)):
        raise ConfigError(f"{provider} needs a key, and {name} is not set.", f"export {name}=...")
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{name} holds characters that no key has.", "Copy the key again.")
    if provider == "ollama":
        return settings.model_copy(update={"model": _ollama_model(settings)})
    return settings.model_copy(update={"model": settings.model or _DEFAULT_MODELS[provider]})


def key_name(settings: LlmSettings) -> str:
    return settings.api_key_env or _KEYS.get(str(settings.provider), "")


def api_key(settings: LlmSettings) -> str:
    return os.environ.get(key_name(settings), "").strip()


def ollama_url(settings: LlmSettings) -> str:
    host = settings.base_url or os.environ.get("OLLAMA_HOST", "").strip() or "127.0.0.1"
    return _checked(host, "ollama")


def _checked(url: str, provider: str) -> str:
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
        parts = parts._replace(netloc=f"{parts.netloc}:{_OLLAMA_PORT}")
    url = parts.geturl().rstrip("/")
    return url if provider == "openai" else url.removesuffix("/v1")


def _implied(settings: LlmSettings) -> str | None:
    """The provider that an address, a model's name or a key's name points to."""
    if settings.base_url:
        url = urlsplit(_checked(settings.base_url, "openai"))
        if "anthropic" in url.geturl():
            return "anthropic"
        if "/v1" in url.path:
            return "openai"
        if url.port == _OLLAMA_PORT:
            return "ollama"
    if model := settings.model:
        for provider, family in _FAMILIES.items():
            if re.match(family, model):
                return provider
        if {model, f"{model}:latest"} & set(ollama_models(settings) or ()):
            return "ollama"
    return next((name for name in _KEYS if name.upper() in (settings.api_key_env or "")), None)


def _available(settings: LlmSettings) -> str:
    if not settings.api_key_env:  # never send an unidentified key to a guessed vendor
        for provider, name in _KEYS.items():
            if os.environ.get(name, "").strip():
                return provider
    models = ollama_models(settings)
    if settings.base_url:
        return "ollama" if models else "openai"
    if settings.api_key_env:
        raise ConfigError(
            f"llm.api_key_env names {settings.api_key_env}, but not whose key it is.",
            "Set llm.provider, or llm.base_url.",
        )
    if models is None:
        raise ConfigError("No model provider was found.", _FOUR_WAYS)
    return "ollama"


def _ollama_model(settings: LlmSettings) -> str:
    models, url = ollama_models(settings), ollama_url(settings)
    if models is None:
        raise SiaError(
            f"Ollama does not answer at {url}.", "Run `ollama serve`, or set OLLAMA_HOST."
        )
    if settings.model:
        return settings.model
    if not models:
        raise ConfigError(f"Ollama at {url} has no model.", "Get one with `ollama pull NAME`.")
    if len(models) > 1:
        raise ConfigError(
            f"Ollama has several models: {', '.join(models)}.", "Choose one with --model."
        )
    return models[0]


def ollama_models(settings: LlmSettings) -> list[str] | None:
    """Ollama's models, or None if it does not answer. Avoids the SDK's 0.6 s import."""
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import urlopen

    try:
        with urlopen(f"{ollama_url(settings)}/api/tags", timeout=3) as response:
            return sorted(
                model.get("name") or model["model"] for model in json.load(response)["models"]
            )
    except (HTTPError, ValueError, LookupError, TypeError):
        return []
    except (OSError, HTTPException):
        return None
