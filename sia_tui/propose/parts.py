"""The optional parts of a prompt, and how they share the room that the required ones leave.

A template declares each part with `quote`, `rows` or `documents`, and gives its worth: the most
that it may take, in thousands of tokens. When room is short, shares go by the root of the worth.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sia_tui.core.display import clip
from sia_tui.propose.logs import excerpt
from sia_tui.providers.protocol import count_tokens

_LEAST = 80  # tokens; less of a part says nothing
_STEP = 1.2  # shares change only by this factor, so that a clipped part stays the same, and cached


@dataclass(frozen=True)
class Part:
    worth: float
    length: int  # of its content, in characters
    text: Callable[[int], str]  # with about so many characters of its content

    def within(self, tokens: int) -> str:
        """As much of it as fits, or nothing."""
        length = min(self.length, 3 * tokens)
        while length and (size := count_tokens(text := self.text(length))) > tokens:
            length = length * tokens * 19 // (size * 20)
        return text if length else ""


def quote(title: str, text: str, worth: float, label: str = "text") -> Part:
    """A text in a code fence. A long one loses its middle, but not its first failure."""
    length = len(text) if text.strip() else 0
    return Part(worth, length, lambda most: f"\n{title}\n{fenced(excerpt(text, most), label)}\n")


def rows(title: str, items: Sequence[str], worth: float, ranked: bool = False) -> Part:
    """A list. A long one loses its end if it is `ranked`, and else its middle."""

    def text(most: int) -> str:
        head = first_rows(items, most if ranked else most // 4)
        left = 0 if ranked else most - _length(head)
        tail = first_rows(items[len(head) :][::-1], left)[::-1]
        if not (head or tail):
            head = [items[0 if ranked else -1][:most]]
        missing = len(items) - len(head) - len(tail)
        gap = [f"[{missing:,} more are left out]"] if missing else []
        return "\n".join(["", title, *head, *gap, *tail, ""])

    return Part(worth, _length(items), text)


def documents(title: str, texts: Mapping[str, str], worth: float) -> Part:
    """Files, each under the title and its path. The short ones stay whole."""

    def text(most: int) -> str:
        sizes = [len(each) for each in texts.values()]
        each = int(min(most, _level(sizes, [1] * len(sizes), most)))
        return "".join(f"\n{title} {path}\n{fenced(clip(t, each))}\n" for path, t in texts.items())

    return Part(worth, sum(map(len, texts.values())), text)


def reply(text: str, worth: float) -> Part:
    return Part(worth, len(text), partial(clip, text))


def share_out(parts: Sequence[Part], room: int) -> list[str]:
    """The text of each part, in at most `room` tokens together."""
    texts = [part.within(int(1000 * part.worth)) for part in parts]
    sizes = [count_tokens(text) for text in texts]
    weights = [math.sqrt(part.worth) for part in parts]
    while sum(sizes) > room:
        level = _STEP ** math.floor(math.log(max(_level(sizes, weights, room), 0.01), _STEP))
        shares = [min(size, int(level * w)) for size, w in zip(sizes, weights, strict=True)]
        starved = [at for at, share in enumerate(shares) if share < min(sizes[at], _LEAST)]
        if not starved:
            return [
                text if share == size else part.within(share)
                for part, text, size, share in zip(parts, texts, sizes, shares, strict=True)
            ]
        least = min(reversed(starved), key=weights.__getitem__)
        texts[least], sizes[least] = "", 0
    return texts


def fenced(text: str, label: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("```+", text))])
    return "\n".join([fence + label, text.removesuffix("\n"), fence])


def first_rows(items: Iterable[str], most: int) -> list[str]:
    """As many as fit in so many characters, each on a line."""
    found = []
    for item in items:
        if (most := most - len(item) - 1) < 0:
            break
        found.append(item)
    return found


def _level(sizes: Sequence[int], weights: Sequence[float], room: float) -> float:
    """The share for each unit of weight that fills the room, if none takes more than its size."""
    weight = sum(weights)
    for size, own in sorted(zip(sizes, weights, strict=True), key=lambda pair: pair[0] / pair[1]):
        if size * weight > own * room:
            return room / weight
        room, weight = room - size, weight - own
    return math.inf


def _length(items: Sequence[str]) -> int:
    return sum(map(len, items)) + len(items)
