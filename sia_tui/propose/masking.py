"""Masks secrets in a model's reply while it streams."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sia_tui.core.events import Emit, Event, Said
from sia_tui.core.secrets import MaskedStream, Secrets


@contextmanager
def masked_emit(emit: Emit, secrets: Secrets) -> Iterator[Emit]:
    """Wraps `emit` to mask streamed text. Any other event or voice flushes the buffered text."""
    stream = MaskedStream(secrets)
    last: Said | None = None

    def say(text: str) -> None:
        if last and text:
            emit(replace(last, text=text))

    def masking(event: Event) -> None:
        nonlocal last
        if not (isinstance(event, Said) and last and last.voice == event.voice):
            say(stream.flush())
        if isinstance(event, Said):
            last = event
            say(stream.feed(event.text))
        else:
            emit(event)

    try:
        yield masking
    finally:
        say(stream.flush())
