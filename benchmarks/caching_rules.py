"""Anthropic's and OpenAI's documented rules for prompt caching, and their prices.

A token is four bytes. The caches never evict early, which real ones may.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rapidfuzz.distance import Prefix

Json = dict[str, Any]

LEAST = 1024  # tokens of a prefix that can be cached
_SECONDS = {"5m": 300, "1h": 3600, "30m": 1800, "12h": 12 * 3600}
_WRITE = {"5m": 1.25, "1h": 2.0, "30m": 1.25, "12h": 2.5}  # times the input price


@dataclass(frozen=True)
class Model:
    provider: str
    rules: str
    input: float  # dollars for a million tokens, as genai-prices lists them
    cached: float
    output: float


MODELS = {
    "claude-sonnet-5-5": Model("anthropic", "anthropic", 2, 0.1, 10),
    "gpt-6.1-terra": Model("openai", "breakpoints", 1, 0.05, 5),
    "gpt-5.2": Model("openai", "prefixes", 1.75, 0.175, 14),
}


def tokens(text: str) -> int:
    return len(text.encode()) // 4


def blocks(body: Json) -> Iterator[tuple[str, Json | None]]:
    """The text of each block of a request, with its breakpoint."""
    system = {"content": body.get("system") or body.get("instructions") or []}
    for message in (system, *(body.get("messages") or body["input"])):
        content = message["content"]
        for part in [{"text": content}] if isinstance(content, str) else content:
            yield part["text"], part.get("cache_control") or part.get("prompt_cache_breakpoint")


class Cache:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.sent = self.read = 0  # tokens
        self.dollars = 0.0  # for input
        self._entries: dict[str, tuple[float, float]] = {}  # a prefix's last use, and its lifetime

    def usage(self, body: Json, now: float) -> Json:
        """Bills a request, and gives its input counts as the provider reports them."""
        self._entries = {p: e for p, e in self._entries.items() if now - e[0] <= e[1]}
        prompt, ends = "", {}
        for text, mark in blocks(body):
            ends[prompt := prompt + text] = mark
        rule = self._by_prefix if self.model.rules == "prefixes" else self._by_breakpoint
        read, written = rule(body, ends, now)
        size, writes = tokens(prompt), sum(written.values())
        paid = size - read - writes + sum(_WRITE[ttl] * count for ttl, count in written.items())
        self.dollars += (paid * self.model.input + read * self.model.cached) / 1e6
        self.sent, self.read = self.sent + size, self.read + read
        if self.model.provider == "anthropic":
            return {
                "input_tokens": size - read - writes,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": writes,
                "cache_creation": {f"ephemeral_{t}_input_tokens": n for t, n in written.items()},
            }
        name = "input_tokens" if "input" in body else "prompt_tokens"
        lifetimes = {f"ttl_{ttl}_tokens": count for ttl, count in written.items()}
        details = {"cached_tokens": read, "cache_write_tokens": writes}
        return {name: size, f"{name}_details": details | {"cache_write_tokens_details": lifetimes}}

    def _by_breakpoint(self, body: Json, ends: Json, now: float) -> tuple[int, dict[str, int]]:
        """Anthropic, and GPT-5.6 on. Only what a breakpoint wrote can be read, which renews it."""
        options = body.get("prompt_cache_options", {})
        usual = "5m" if self.model.provider == "anthropic" else options.get("ttl", "30m")
        marked = {prefix: mark.get("ttl", usual) for prefix, mark in ends.items() if mark}
        if self.model.provider == "anthropic":
            assert len(marked) <= 4, "Anthropic refuses a fifth breakpoint"
        elif options.get("mode") != "explicit":
            marked.setdefault([*ends][-1], usual)
        marked = {prefix: ttl for prefix, ttl in marked.items() if tokens(prefix) >= LEAST}
        reach = max(map(len, marked), default=0)
        hits = [prefix for prefix in ends if prefix in self._entries and len(prefix) <= reach]
        self._entries |= {hit: (now, self._entries[hit][1]) for hit in hits}
        read = done = max(map(tokens, hits), default=0)
        written: dict[str, int] = {}
        for prefix, ttl in [*marked.items()][-4:]:
            if (size := tokens(prefix)) > done:
                written[ttl], done = written.get(ttl, 0) + size - done, size
                self._entries[prefix] = (now, _SECONDS[ttl])
        return read, written

    def _by_prefix(self, body: Json, ends: Json, now: float) -> tuple[int, dict[str, int]]:
        """Earlier GPT models. Any shared prefix is read in steps of 128, and writing is free."""
        prompt = [*ends][-1]
        shared = max(
            (tokens(prompt[: Prefix.similarity(prompt, old)]) for old in self._entries), default=0
        )
        self._entries[prompt] = (now, 24 * 3600)  # the default, unless an account retains no data
        return shared // 128 * 128 if shared >= LEAST else 0, {}
