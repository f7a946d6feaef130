"""What is known about a model without asking its server: its price and its context."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sia_tui.config.schema import LlmSettings, Prices
from sia_tui.providers.keys import address
from sia_tui.providers.protocol import Tokens

# The price of a cache write for each lifetime, as a multiple of the input price.
_HOUR, _HALF_DAY, _USUAL_WRITE = 2.0, 2.5, 1.25


@dataclass(frozen=True)
class ModelInfo:
    cost: Callable[[Tokens], float] | None  # in dollars; None when the price is unknown
    context_tokens: int | None


def look_up(settings: LlmSettings) -> ModelInfo:
    """Blocks while genai-prices is imported."""
    model, url = str(settings.model), address(settings)
    if settings.provider != "ollama":
        listed = _listed(model, str(settings.provider), url)
    elif model.endswith("cloud") or "//ollama.com" in url:
        listed = ModelInfo(None, None)
    else:
        listed = ModelInfo(lambda tokens: 0.0, None)
    if settings.prices:
        return ModelInfo(partial(_cost, settings.prices), listed.context_tokens)
    return listed


def strong_settings(settings: LlmSettings) -> LlmSettings | None:
    """The settings for `strong_model`. If its context is not listed, the user's figure holds."""
    if not settings.strong_model:
        return None
    own = {"model": settings.strong_model, "prices": settings.strong_prices, "strong_model": None}
    strong = settings.model_copy(update=own)
    if strong.context_tokens and look_up(strong).context_tokens:
        return strong.model_copy(update={"context_tokens": None})
    return strong


def _cost(prices: Prices, tokens: Tokens) -> float:
    read = prices.input if prices.cached_input is None else prices.cached_input
    write = prices.input if prices.cache_write is None else prices.cache_write
    fresh = tokens.input - tokens.cache_read - tokens.cache_written
    cached = tokens.cache_read * read + tokens.cache_written * write
    cached += tokens.cache_written_for_hour * max(_HOUR * prices.input - write, 0)
    cached += tokens.cache_written_for_half_day * max(_HALF_DAY * prices.input - write, 0)
    return (fresh * prices.input + cached + tokens.output * prices.output) / 1e6


def _listed(model: str, provider: str, url: str) -> ModelInfo:
    import genai_prices as prices

    with suppress(LookupError):  # a reseller has prices of its own; a proxy has the vendor's
        provider = prices.calc_price(prices.Usage(), model, provider_api_url=url).provider.id
    try:
        context = prices.calc_price(
            prices.Usage(), model, provider_id=provider
        ).model.context_window
    except LookupError:
        return ModelInfo(None, None)

    def cost(tokens: Tokens) -> float:
        def price(**counts: int) -> float:
            usage, tier = prices.Usage(**counts), tokens.tier
            priced = prices.calc_price(usage, model, provider_id=provider, price_context=tier)
            return float(priced.total_price)

        total = price(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_written,
            cache_write_1h_tokens=tokens.cache_written_for_hour,
        )
        if half_day := tokens.cache_written_for_half_day:  # the package has no price for it
            total += (_HALF_DAY - _USUAL_WRITE) * price(input_tokens=half_day)
        return total

    return ModelInfo(cost, context)
