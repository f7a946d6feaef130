"""Resolves the provider and the model from the settings and the environment."""

import re
from urllib.parse import urlsplit

from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.providers.keys import OLLAMA_PORT, address, api_key, checked, require_key

_DEFAULT_MODELS = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.1-terra"}
_FAMILIES = {"anthropic": r"claude", "openai": r"gpt-\d|o\d|chatgpt|ft:"}
_FOUR_WAYS = """Do one of these:
  set ANTHROPIC_API_KEY
  set OPENAI_API_KEY (or give --base-url for a compatible server)
  start Ollama (set OLLAMA_HOST if it runs elsewhere)
  use --provider tuner, which tunes numbers and needs no model"""


def resolve(settings: LlmSettings, last_model: str | None = None) -> LlmSettings:
    """The settings with a provider and a model. They never hold a key.

    If they name no model, and Ollama still has the `last_model` that was used, it is that one.
    """
    if settings.provider == "tuner":
        return settings
    provider = settings.provider or _implied(settings) or _available(settings)
    url = settings.base_url and checked(settings.base_url, provider)
    settings = settings.model_copy(update={"provider": provider, "base_url": url})
    require_key(settings)
    if provider == "ollama":
        return settings.model_copy(update={"model": _ollama_model(settings, last_model)})
    return settings.model_copy(update={"model": settings.model or _DEFAULT_MODELS[provider]})


def _implied(settings: LlmSettings) -> str | None:
    """The provider that an address, a model's name or a key's name points to."""
    if settings.base_url:
        url = urlsplit(checked(settings.base_url, "openai"))
        if "anthropic" in url.geturl():
            return "anthropic"
        if "/v1" in url.path:
            return "openai"
        if url.port == OLLAMA_PORT:
            return "ollama"
    if model := settings.model:
        for provider, family in _FAMILIES.items():
            if re.match(family, model):
                return provider
        if {model, f"{model}:latest"} & set(ollama_models(settings) or ()):
            return "ollama"
    return next((name for name in _FAMILIES if name.upper() in (settings.api_key_env or "")), None)


def _available(settings: LlmSettings) -> str:
    if settings.base_url:  # a key that is set says nothing about another server
        return "ollama" if ollama_models(settings) else "openai"
    if settings.api_key_env:
        raise ConfigError(
            f"llm.api_key_env names {settings.api_key_env}, but not whose key it is.",
            "Set llm.provider, or llm.base_url.",
        )
    for provider in _FAMILIES:
        if api_key(LlmSettings(provider=provider)):
            return provider
    if ollama_models(settings) is None:
        raise ConfigError("No model provider was found.", _FOUR_WAYS)
    return "ollama"


def _ollama_model(settings: LlmSettings, last_model: str | None) -> str:
    models, url = ollama_models(settings), address(settings)
    if models is None:
        raise SiaError(
            f"Ollama does not answer at {url}.", "Run `ollama serve`, or set OLLAMA_HOST."
        )
    if settings.model:
        return settings.model
    if last_model and last_model in models:
        return last_model
    if not models:
        raise ConfigError(f"Ollama at {url} has no model.", "Get one with `ollama pull NAME`.")
    if len(models) > 1:
        raise ConfigError(
            f"Ollama has several models: {', '.join(models)}.",
            "Choose one with --model, or as the `model` of a profile if you use one.",
        )
    return models[0]


def ollama_models(settings: LlmSettings) -> list[str] | None:
    """Ollama's models, or None if it does not answer. Avoids the SDK's 0.6 s import."""
    import httpx2

    from sia_tui.providers.connection import client_options

    url = address(settings.model_copy(update={"provider": "ollama"}))
    try:
        with httpx2.Client(follow_redirects=True, **client_options(url)) as client:
            response = client.get(f"{url}/api/tags", timeout=3)
        return sorted(model.get("name") or model["model"] for model in response.json()["models"])
    except (ValueError, LookupError, TypeError):
        return []
    except (httpx2.HTTPError, httpx2.InvalidURL):
        return None
