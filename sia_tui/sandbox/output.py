"""A command's output as clean text, of which only the start and the end are kept."""

import codecs
import re
from collections import deque
from collections.abc import Callable

from sia_tui.core.secrets import Secrets

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]{0,99}[ -/]?[@-~]|\][^\a\x1b\n]{0,2000}(?:\a|\x1b\\)|[ -/]?[0-~])?"
)
_LOG_HEAD, _LOG_TAIL = 40_000, 60_000
_NEWS = 4_000
_TAIL = 1_000_000
_LONG_LINE = 64_000
_MARGIN = 8_000  # kept beyond a cut, to recognise a secret that lies across it


class Output:
    def __init__(self, secrets: Secrets, on_text: Callable[[str], None]) -> None:
        self._secrets = secrets
        self._on_text = on_text
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self._head = ""
        self._pieces: deque[str] = deque()
        self._kept = self._total = self._reported = 0

    def feed(self, data: bytes) -> None:
        """Only whole lines pass, so that no colour code or secret is split."""
        text = self._unfinished + self._decoder.decode(data)
        cut = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        if len(text) - cut > _LONG_LINE:
            escape = text.rfind("\x1b", -128)
            cut = escape if escape > 0 else len(text) - 1
        self._unfinished = text[cut:]
        self._add(text[:cut])

    def close(self) -> None:
        self._add(self._unfinished + self._decoder.decode(b"", final=True))
        self._unfinished = ""

    @property
    def tail(self) -> str:
        """The end of the output, not masked."""
        return self._last(_TAIL)

    def news(self) -> str:
        """What came since the last call; of a flood, only the end."""
        fresh, self._reported = self._total - self._reported, self._total
        if not fresh:
            return ""
        return _gap(fresh - _NEWS).lstrip() + self._masked_end(min(fresh, _NEWS))

    def log(self) -> str:
        skipped = self._total - _LOG_HEAD - _LOG_TAIL
        if skipped <= 0:
            return self._secrets.mask(self.tail)
        head = self._masked(self._head, 0, _LOG_HEAD)
        return head + _gap(skipped) + self._masked_end(_LOG_TAIL)

    def _add(self, text: str) -> None:
        if "\x1b" in text:
            text = _ESCAPE.sub("", text)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if not text:
            return
        self._on_text(text)
        self._head += text[: _LOG_HEAD + _MARGIN - len(self._head)]
        self._pieces.append(text)
        self._total += len(text)
        self._kept += len(text)
        while self._kept - len(self._pieces[0]) >= _TAIL:
            self._kept -= len(self._pieces.popleft())

    def _last(self, size: int) -> str:
        pieces = []
        for piece in reversed(self._pieces):
            pieces.append(piece[-size:])
            if (size := size - len(piece)) <= 0:
                break
        return "".join(reversed(pieces))

    def _masked_end(self, size: int) -> str:
        text = self._last(size + _MARGIN)
        return self._masked(text, len(text) - size, len(text))

    def _masked(self, text: str, start: int, end: int) -> str:
        for found in self._secrets.find(text):
            if found.start < start < found.end:
                start = found.end
            if found.start < end < found.end:
                end = found.start
        return self._secrets.mask(text[start:end])


def _gap(size: int) -> str:
    return f"\n[{size:,} characters left out]\n" if size > 0 else ""
