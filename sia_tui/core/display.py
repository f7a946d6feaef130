"""Numbers and untrusted text, as the screen and the printed output both show them."""

import re
from collections.abc import Sequence

from sia_tui.core.experiment import Usage

_UNSAFE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def visible(text: str) -> str:
    """Replaces control and bidi characters with symbols, so text cannot control a terminal."""
    return _UNSAFE.sub(_mark, text)


def _mark(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"<U+{code:04X}>"


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Cuts the middle out of a long text, keeping more of its end than of its start."""
    if len(text) <= limit:
        return text
    head = limit // 4
    return f"{text[:head]}\n[{len(text) - limit:,} characters left out]\n{text[head - limit :]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if 1e6 <= abs(value) < 1e12 else f"{value:.6g}"


def change(new: float, old: float) -> str:
    """Formats a change as `+3.4%`, or as the plain difference if `old` is 0."""
    if old == 0:
        return f"{new:+.3g}"
    percent = (new - old) / abs(old) * 100
    return f"{percent:+.2g}%" if abs(percent) < 1 else f"{percent:+.1f}%"


def points(new: float, old: float) -> str:
    """The change from one accuracy to another, such as `+3.4 points`."""
    return f"{(new - old) * 100:+.1f} points"


def share(amount: float, of: float) -> str:
    """An amount as a percentage of a value."""
    return change(of + amount, of).removeprefix("+")


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def spend(usage: Usage) -> str:
    tokens = f"{usage.tokens / 1000:.1f}k" if usage.tokens >= 1000 else str(usage.tokens)
    cost = "cost unknown" if usage.cost is None else _dollars(usage.cost)
    return f"{'~' if usage.estimated else ''}{tokens} tokens, {cost}"


def efficiency(usage: Usage, kept: int = 0) -> str:
    """The cached share of the input, and the cost of a keep. Empty if there is neither."""
    parts = [f"{usage.cached / usage.input:.0%} cached"] if usage.cached else []
    if each := usage.cost_of_each(kept):
        parts.append(f"{_dollars(each)} a keep")
    return ", ".join(parts)


def spend_in_full(usage: Usage, kept: int = 0) -> str:
    more = efficiency(usage, kept)
    return f"{spend(usage)} ({more})" if more else spend(usage)


def _dollars(cost: float) -> str:
    return f"${cost:.4f}" if 0 < cost < 0.01 else f"${cost:.2f}"
