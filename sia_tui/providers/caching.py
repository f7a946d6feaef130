"""Prompt caching: how each model is asked for it, and which lifetime is worth its price."""

import asyncio
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from hashlib import sha256

from sia_tui.config.schema import LlmSettings
from sia_tui.providers.keys import is_azure, uses_responses
from sia_tui.providers.protocol import CacheMarks, Json, Request, count_tokens

MINUTE, HOUR = 60, 3600
_PAUSES = 8  # how many of the latest pauses between proposals are remembered
_REPLY_SECONDS = 60  # a lifetime runs from the start of a call, so the reply uses some of it
_WORTH_WAITING, _READING_SECONDS = 4096, 20  # a prefix's tokens; the longest wait for its write


def offers(settings: LlmSettings) -> list[CacheMarks]:
    """A way to ask for each lifetime, shortest first. Empty if the server decides alone."""
    model = str(settings.model).lower()
    if settings.provider == "ollama":
        return []
    if settings.provider == "anthropic" or ("claude" in model and not uses_responses(settings)):
        brief: Json = {"cache_control": {"type": "ephemeral"}}
        hour = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
        return [CacheMarks(5 * MINUTE, brief, brief), CacheMarks(HOUR, hour, brief)]
    named = re.search(r"gpt-(\d+(?:\.\d+)?)", model)
    # At Azure the name is a deployment's, which need not tell the model.
    if float(named[1]) >= 5.6 if named else is_azure(settings):
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
        half_day = {"prompt_cache_breakpoint": {"mode": "explicit", "ttl": "12h"}}
        # The implicit breakpoint would pay to write the prompt's end, which is never read again.
        body = {"prompt_cache_options": {"mode": "explicit"}}
        usual = CacheMarks(30 * MINUTE, mark, mark, mark, body)
        longer = replace(usual, seconds=12 * HOUR, stable=half_day)
        return [usual, longer] if uses_responses(settings) else [usual]
    # Earlier GPT models keep a prefix for a day unasked, unless the account is to retain no data.
    return []


class PromptCache:
    """Chooses the marks for one model's requests, by the pauses between its proposals."""

    def __init__(self, offered: list[CacheMarks]) -> None:
        self._offered = offered
        self._expected = 0.0
        self._pauses: deque[float] = deque(maxlen=_PAUSES)
        self._newest_n, self._last_call = -1, 0.0
        self._writing: dict[tuple[str, ...], asyncio.Event] = {}
        self._written: tuple[str, ...] = ()

    def expect(self, seconds: float) -> None:
        """Takes an evaluation's duration as the likely pause, before any has been measured."""
        self._expected = seconds + _REPLY_SECONDS

    def marks(self, request: Request, n: int) -> CacheMarks:
        """For a call that starts now, for experiment `n`."""
        now = time.monotonic()
        if n > self._newest_n >= 0:
            self._pauses.append(now - self._last_call)
        self._newest_n, self._last_call = max(n, self._newest_n), now
        if not self._offered:
            return CacheMarks()
        pauses = (self._expected, *self._pauses)
        longest = max((p for p in pauses if p < self._offered[-1].seconds), default=None)
        marks = next(each for each in self._offered if each.seconds > (longest or 0))
        if longest is None and not request.tools:  # a write would expire unread
            return replace(marks, stable={})
        if marks.body:  # OpenAI sends requests with the same key to the same cache
            key = f"sia-{sha256(request.system.encode(errors='replace')).hexdigest()[:32]}"
            return replace(marks, body=marks.body | {"prompt_cache_key": key})
        return marks

    def refused(self, marks: CacheMarks) -> bool:
        """Stops asking for this lifetime and longer ones. False if another call already has."""
        before = self._offered
        self._offered = [each for each in before if each.seconds < marks.seconds]
        return self._offered != before

    @asynccontextmanager
    async def writing(self, request: Request) -> AsyncIterator[Callable[[], None]]:
        """Holds a call back while another writes the same prefix, so that it only has to read it.

        A write can be read once its reply begins. Call the function that this gives then.
        """
        prefix = (request.system, *request.stable)
        if reply_began := self._writing.get(prefix):
            with suppress(TimeoutError):
                await asyncio.wait_for(reply_began.wait(), _READING_SECONDS)
        is_first = prefix != self._written and prefix not in self._writing
        if not (
            is_first and request.cache.stable and count_tokens("".join(prefix)) > _WORTH_WAITING
        ):
            yield lambda: None
            return
        self._written, self._writing[prefix] = prefix, asyncio.Event()
        try:
            yield self._writing[prefix].set
        finally:
            self._writing.pop(prefix).set()
