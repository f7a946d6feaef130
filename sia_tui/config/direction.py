"""Which way is better, for a metric whose `direction` is left out."""

import re

from sia_tui.config.values import LINES
from sia_tui.core.experiment import Direction

_LOWER = re.compile(
    r"\w*(?:loss|time)|loss?es|err(?:or)?s?|fail(?:ed|ures?|ing)?|times|elapsed|took|latency"
    r"|duration|costs?|usd|size|bytes|mem(?:ory)?|rss|vram|perplexity|ppl|bpb|bpc|nll|r?msl?e"
    r"|map?e|[wc]er|[nuµm]?s(?:ecs?)?|(?:nano|micro|milli)?seconds?|minutes|[kmg]i?b"
)
_HIGHER = re.compile(
    r"acc(?:uracy)?|score|reward|pass(?:ed|ing)?|success|correct|throughput|speed(?:up)?|gain"
    r"|reduction|sav(?:ed|ings?)|improvement|ratio|(?:up|life)time|survival|free|f1|auc|recall"
    r"|ssim|mrr|processed"
)
_RATE = re.compile(
    r"(?:/|per[_ ]?|(?<![a-z])(?:[kmg]i?b|(?:tok(?:en)?|req|img|image|sample|op|item|row)s?)_)"
    r"(?:[nuµm]?s|sec|second|min|minute)(?![a-z])|throughput|bandwidth"
)
_NUMBER = re.compile(r"\\[dS]|\[.*(?:\\d|0-9).*")


def default_direction(metric: str) -> Direction:
    return direction_in_name(metric) or Direction.MAXIMIZE


def direction_in_name(metric: str) -> Direction | None:
    """The word that is nearest to the number decides. None if no word says which way is better."""
    if metric == LINES:
        return Direction.MINIMIZE
    if report := re.search(r"(?i)\.(?:(json)|xml)$", metric):  # of times, or of tests that passed
        return Direction.MINIMIZE if report[1] else Direction.MAXIMIZE
    text = re.sub(r"^.*\.json:|\\.|\[.*?\]", _blank, metric)  # the s of `\s` is no unit
    text = re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", text).lower()
    left, _, right = text.replace("(?", "").partition("(")
    left = re.sub(r".*\w, \W*$", "", left)  # in `\d+ failed, (\d+)`, no word before it is its own
    before, after = _nearest(left.split(",")[::-1]), _nearest(right.split(","))
    if re.search(r"(?:^|\W)neg_", before) or _RATE.search(f"{before} {after}"):
        return Direction.MAXIMIZE
    before = re.split("_(?:to|per|at)_", before)[0]  # time_to_accuracy is a time
    for word in [*re.findall(r"[^\W_]+", before)[::-1], *re.findall(r"[^\W_]+", after)]:
        if _HIGHER.fullmatch(word):
            return Direction.MAXIMIZE
        if _LOWER.fullmatch(word):
            return Direction.MINIMIZE
    return None


def _blank(syntax: re.Match[str]) -> str:
    """Words beyond another number are that one's, as are words beyond a comma."""
    return "," if _NUMBER.match(syntax[0]) else " "


def _nearest(parts: list[str]) -> str:
    return next((part for part in parts if re.search("[a-z]", part)), "")
