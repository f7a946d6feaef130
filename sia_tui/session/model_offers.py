"""The providers that set-up can offer, and the models that a server has."""

from asyncio import to_thread
from dataclasses import dataclass
from difflib import get_close_matches
from urllib.parse import urlsplit

from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import SiaError
from sia_tui.providers.choose import ollama_models, resolve
from sia_tui.providers.client import ModelClient
from sia_tui.providers.keys import api_key, key_name

_ANY_MODEL = "?"  # for `resolve`, which would otherwise choose one


@dataclass(frozen=True)
class Offer:
    provider: str
    ready: bool
    note: str


def provider_offers(own: LlmSettings) -> list[Offer]:
    """Each provider as it stands, given the user's own settings. Waits for Ollama's answer."""
    offers = []
    for provider in ("anthropic", "openai", "ollama"):
        llm = own if own.provider == provider else LlmSettings(provider=provider)
        try:
            offers.append(Offer(provider, *_readiness(llm)))
        except SiaError as error:
            offers.append(Offer(provider, False, error.message))
    return sorted(offers, key=lambda offer: offer.provider != own.provider)


def _readiness(llm: LlmSettings) -> tuple[bool, str]:
    if llm.provider == "ollama":
        if models := ollama_models(llm):
            return True, "Ollama is running"
        return False, "Ollama is not running" if models is None else "Ollama has no model"
    if not (api_key(llm) or llm.base_url):
        return False, f"{key_name(llm)} is not set"
    resolve(llm)
    return True, f"at {llm.base_url}" if llm.base_url else f"{key_name(llm)} is set"


@dataclass(frozen=True)
class ServerModels:
    """A server's answer to the question of which models it has."""

    llm: LlmSettings  # with its provider, and the address at which it answered
    names: list[str]  # none if it keeps no list, or on an error
    error: SiaError | None = None

    @classmethod
    async def ask(cls, llm: LlmSettings) -> "ServerModels":
        """A server's address may lack its /v1. The model is the one set, or else the default."""
        try:
            named = llm.model_copy(update={"model": llm.model or _ANY_MODEL})
            llm = (await to_thread(resolve, named)).model_copy(update={"model": llm.model})
            if not (llm.base_url or llm.provider == "ollama"):
                llm = resolve(llm)
            names = await ModelClient.listed_models(llm)
            if not names and llm.provider == "openai" and not urlsplit(llm.base_url or "/").path:
                longer = await cls.ask(llm.model_copy(update={"base_url": f"{llm.base_url}/v1"}))
                return longer if longer.names or longer.error else cls(llm, [])
        except SiaError as error:
            return cls(llm, [], error)
        return cls(llm, sorted(name for name in names if isinstance(name, str)))

    def has(self, model: str) -> bool:
        """Anthropic lists a name with its date, and Ollama with its tag."""
        dated = f"{model}-20"
        return any(n in (model, f"{model}:latest") or n.startswith(dated) for n in self.names)

    def like(self, text: str) -> list[str]:
        holding = [name for name in self.names if text.lower() in name.lower()]
        return holding or get_close_matches(text, self.names, 5)
