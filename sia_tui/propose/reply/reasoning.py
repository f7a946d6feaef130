"""The tags around a model's reasoning: <think>, <seed:think>, [THINK], <|begin_of_thought|>..."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

THINKING = re.compile(r"think(?:ing)?|thoughts?|reason(?:ing)?")
_TAG = re.compile(
    r"[<◁]\|?(?:(?P<end>/|end_(?:of_)?)|begin_of_|start_)?(?:\w{1,9}:)?"
    rf"(?P<name>{THINKING.pattern}|reflection|analysis|scratch_?pad|(?:inner_)?monologue|draft)"
    r"(?: \w+=[^<>\n]{1,80})?\|?[>▷]|\[(?P<slash>/)?(?-i:THINK)\]"
    r"|<\|channel\|?>(?:analysis|thought)|(?P<final><\|channel\|>final<\|message\|>|<channel\|>)",
    re.I,
)


@dataclass(frozen=True)
class Tag:
    text: str
    name: str
    closes: bool
    before: str  # on its line
    after: str

    @property
    def is_mentioned(self) -> bool:
        """Whether it is quoted, or is a word in a sentence."""
        in_sentence = re.search(r"\w,? $", self.before[-3:]) and re.match(r"[ ,.]+\w", self.after)
        return bool(in_sentence) or (self.before.endswith("`") and self.after.startswith("`"))

    @property
    def opens(self) -> bool:
        """An opening tag counts at the start of a sentence, or at the end of a line."""
        return not self.closes and (self.before.strip()[-1:] in ".!" or not self.after.strip())

    def ends_thinking(self, files: Iterable[str]) -> bool:
        """Whether all before it is thinking. A chat template may have sent the opening tag."""
        if not (self.closes and THINKING.fullmatch(self.name)):
            return False
        is_alone = not (self.before + self.after).strip()
        return is_alone or not any(self.text in text for text in files)


def tags(row: str) -> Iterator[Tag]:
    for tag in _TAG.finditer(row):
        name = (tag["name"] or "think").lower().removesuffix("ing")
        closes = bool(tag["end"] or tag["slash"] or tag["final"])
        yield Tag(tag[0], name, closes, row[: tag.start()], row[tag.end() :])
