"""What a call costs, by its server's own count. The proposer and the gateway both bill here."""

from collections.abc import Callable
from dataclasses import replace

from sia_tui.core.experiment import Usage
from sia_tui.providers.protocol import Json, Tokens, count_tokens
from sia_tui.providers.wire import fields, number, objects

_TICKS_PER_DOLLAR = 1e10  # xAI's unit
_TIERS = ("service_tier", "speed")


class Tally:
    """The usage of one call in any API, gathered from its events."""

    def __init__(self) -> None:
        self.usage: Json = {}  # counts are running totals, so the latest of each stands
        self.is_final = False  # nothing was written since the last count
        self._written: list[str] = []

    def add_text(self, text: str) -> None:
        """Text, thinking or a tool call. It comes before `add_event` of the same event."""
        if text:
            self._written.append(text)
            self.is_final = False

    def add_event(self, event: Json) -> None:
        for holder in (event, *objects([*event.values()]), *objects(event.get("choices"))):
            usage = fields(holder if "eval_count" in holder else holder.get("usage"))
            self.usage |= {name: value for name, value in usage.items() if value or value is False}
            self.usage |= {name: holder[name] for name in _TIERS if holder.get(name)}
            if usage:
                self.is_final = event.get("type") != "message_start"

    @property
    def has_counts(self) -> bool:
        return bool(self.usage.keys() - _TIERS)

    def tokens(self, asked: int) -> tuple[Tokens, bool]:
        """The counts, and whether any is an estimate. `asked` estimates the prompt."""
        tokens = _tokens(self.usage)
        has_output = self.is_final and bool(tokens.output or not self._written)
        if not has_output:
            written = count_tokens("".join(self._written))
            tokens = replace(tokens, output=max(tokens.output, written))
        return replace(tokens, input=tokens.input or asked), not (has_output and tokens.input)


class Billing:
    """One model's prices, and how far its calls have exceeded what was reserved for them."""

    def __init__(self, cost: Callable[[Tokens], float] | None) -> None:
        self._cost = cost
        self._extra_tokens, self._extra_cost = 0, 0.0

    def price(self, tokens: Tokens, estimated: bool = False) -> Usage:
        cost = self._cost(tokens) if self._cost else None
        return Usage(tokens.input, tokens.output, cost, estimated, tokens.cache_read)

    def worst(self, most: Tokens) -> Usage:
        """What to reserve. Some vendors think past the output cap, or charge above the list."""
        cost = self._cost(most) + self._extra_cost if self._cost else None
        return Usage(most.input, most.output + self._extra_tokens, cost, estimated=True)

    def charge(self, tally: Tally, most: Tokens) -> Usage:
        """The vendor's own figure if the reply has one, or else the tokens at their price."""
        used, allowed = self.price(*tally.tokens(most.input)), self.price(most)
        if stated := _dollars(tally.usage):
            used = replace(used, cost=stated)
        self._extra_tokens = max(self._extra_tokens, used.tokens - allowed.tokens)
        self._extra_cost = max(self._extra_cost, (used.cost or 0) - (allowed.cost or 0))
        return used


def _tokens(usage: Json) -> Tokens:
    details = objects([*usage.values()])  # counts sit at any of three levels
    parts = (usage, *details, *(inner for part in details for inner in objects([*part.values()])))

    def count(*names: str, among: tuple[Json, ...] = parts) -> int:
        return int(max(number(part.get(name)) for part in among for name in names))

    asked = count("prompt_tokens", "input_tokens", "prompt_eval_count", among=(usage,))
    output = count("completion_tokens", "output_tokens", "eval_count", among=(usage,))
    total, thought = count("total_tokens", among=(usage,)), count("reasoning_tokens")
    read = count("cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")
    written = count("cache_write_tokens", "cache_creation_input_tokens")
    # Anthropic counts the cache beside the prompt. A total shows whether a reseller does so too.
    beside = count("cache_read_input_tokens") + count("cache_creation_input_tokens")
    is_anthropics = not (total or "prompt_tokens" in usage)
    if is_anthropics or asked < beside or total == asked + beside + output:
        asked += beside
    # Gemini and xAI leave thinking out of the output, and bill it as output.
    output += thought if thought > output else 0
    output = max(output, total - asked) if asked else output
    tier = {name: str(usage[name]) for name in _TIERS if name in usage}
    hour = min(count("ephemeral_1h_input_tokens"), written)
    half_day = min(count("ttl_12h_tokens"), written)
    return Tokens(max(asked, read + written), output, read, written, hour, half_day, tier)


def _dollars(usage: Json) -> float:
    cost = number(usage.get("cost")) or number(fields(usage.get("cost")).get("total_cost"))
    # With the user's own key at OpenRouter, `cost` is only its fee, and the vendor bills the rest.
    upstream = number(fields(usage.get("cost_details")).get("upstream_inference_cost"))
    cost += upstream if usage.get("is_byok", upstream > cost) else 0
    return cost or number(usage.get("cost_in_usd_ticks")) / _TICKS_PER_DOLLAR
