"""Which way is better, for a metric whose `direction` is left out."""

import re

from sia_tui.core.experiment import Direction

_LOWER = re.compile(
    r"\w*(?:loss|time)|loss?es|err(?:or)?s?|fail(?:ed|ures?|ing)?|times|elapsed|took|latency"
    r"|duration|costs?|usd|size|bytes|mem(?:ory)?|rss|vram|perplexity|ppl|bpb|bpc|nll|r?msl?e"
    r"|map?e|[wc]er|[nuµm]?s(?:ecs?)?|(?:nano|micro|milli)?seconds?|minutes|[kmg]i?b"
)
_HIGHER = re.compile(
    r"acc(?:uracy)?|score|reward|pass(?:ed|ing)?|success|correct|throughput|speed(?:up)?|gain"
    r"|reduction|sav(?:ed|ings?)|improvement|ratio|(?:up|life)time|survival|free|f1|auc|recall"
)
_RATE = re.compile(r"(?:/|per[_ ]?)(?:s|sec|second|min|minute)(?![a-z])")


def default_direction(metric: str) -> Direction:
    """The word that is nearest to the number decides."""
    if report := re.search(r"(?i)\.(?:(json)|xml)$", metric):  # of times, or of tests that passed
        return Direction.MINIMIZE if report[1] else Direction.MAXIMIZE
    text = re.sub(r"^.*\.json:|\\.|\[.*?\]", " ", metric)  # the s of `\s` is no unit
    text = re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", text).lower()
    before, _, after = text.replace("(?", "").partition("(")
    if _RATE.search(before + after):
        return Direction.MAXIMIZE
    before = re.split("_(?:to|per|at)_", before)[0]  # time_to_accuracy is a time
    for word in [*re.findall(r"[^\W_]+", before)[::-1], *re.findall(r"[^\W_]+", after)]:
        if _HIGHER.fullmatch(word):
            break
        if _LOWER.fullmatch(word):
            return Direction.MINIMIZE
    return Direction.MAXIMIZE
