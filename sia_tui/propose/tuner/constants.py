"""Which numbers in a text are worth tuning, and what to call them.

This reads any language roughly rather than a few exactly. A wrong guess costs one measurement.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath

# A number on its own: no part of a name, version, date, time, path, address or placeholder.
NUMBER = re.compile(
    r"""(?=[-.\d])(?<![\w.$#@\\])(?<!\d[-:/])(?<![A-Za-z]-)
    ((?:(?<![)\]-])-)?(?:(?:0|[1-9]\d*(?:_\d+)*)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)
    (?!\w|\.\w|[-:/]\d)""",
    re.VERBOSE | re.ASCII,
)

_PROSE = {"", ".md", ".markdown", ".txt", ".rst", ".prompt", ".j2", ".jinja", ".html", ".xml"}
_DATA = {".yaml", ".yml", ".json", ".jsonc", ".toml", ".ini", ".cfg", ".conf", ".properties"}
_HASH_COMMENTS = {".py", ".sh", ".bash", ".rb", ".pl", ".r", ".jl", ".ex", ".nix", ".tf", ""}
_COMMENTS = {
    ".sql": r"--.*|/\*[\s\S]*?\*/",
    ".lua": r"--.*",
    ".hs": r"--.*",
    **dict.fromkeys(_HASH_COMMENTS, r"(?<!\$)#.*"),
    **dict.fromkeys(_DATA, r"(?<!\S)(?:[#;]|//).*"),
}
_C_COMMENT = r"//.*|/\*[\s\S]*?\*/|(?<=[(=,] )/(?:\\.|[^/\n])+/|(?<=\()/(?:\\.|[^/\n])+/"
_STRING = (
    r'"""[\s\S]*?"""|' r"'''[\s\S]*?'''|`[^`]*`|" r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
)
_TOKEN = (
    r"(?P<comment>{comment}|\w+://\S+)|(?P<string>{string})"
    r"|(?P<word>(?<!\S)--[A-Za-z][\w-]*|[^\W\d]\w*)"
    r"|(?P<digits>-?\.?\d[\w.]*)|(?P<mark>[=!<>]=+|=>|::|[-+*/]?=|\S|\n)"
)

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FIXED = re.compile(  # names, as lower-case words, of what only looks like a setting
    r"\b(\w*seeds?|rng|prng|srand|random state|mulberry|versions?|port|year|date|id|exit)\b"
)
_FIXED_CALLS = {"Random", "print", "println", "printf", "log", "toFixed", "toPrecision", "format"}
_KEYWORDS = {"return", "in", "of", "yield", "else", "and", "or", "if", "while", "for"}
_EXACT = re.compile(r"(\*\*|[=!]=|%|\bcase)\s*$")  # a power, or a value that is matched
_TAKES_SIGN = re.compile(r"(^|[=:,(\[{*]|[-+<>] |\breturn)\s*$")
_NOT_PROSE = re.compile(
    r"<!--[\s\S]*?-->|\w+://\S+|\]\([^)]*\)|\[\^?\d+\]|\{[^{}\s]*\}|%[-\d.]+[a-z]|\d+(?:,\d{3})+"
    r"|^[ \t>#*]*\(?\d+(?:\.\d+)*[.):](?!\d)|^#+ *[\d.]+|\b(?:19|20)\d\d\b(?![.]\d)"
    r"|\b(?:step|section|chapter|figure|table|example|part|rule|page|python|version) +[\d.]+"
    r"|\b(?:\d\d? +)?(?:jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?\b\.?(?: +\d\d?\b)?",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Constant:
    index: int  # among the text's matches of NUMBER
    name: str  # unique in its file
    line: int
    signed: bool  # a minus sign may come or go here
    setting: bool  # it has a name of its own, unlike a number inside a formula


def is_integer(literal: str) -> bool:
    return not set(literal) & set(".eE")


def find_constants(path: str, text: str) -> list[Constant]:
    suffix = PurePath(path).suffix.lower()
    numbers = {
        match.start(): (index, match[0])
        for index, match in enumerate(NUMBER.finditer(text))
        if abs(float(match[0])) < 1e12  # anything larger is a hash, a mask or an infinity
    }
    if suffix in _PROSE and not text.startswith("#!"):
        found = _in_prose(text, numbers)
    else:
        found = _in_code(text, numbers, suffix)
    seen: Counter[str] = Counter()
    constants = []
    for constant in found:
        seen[name := constant.name] += 1
        constants.append(replace(constant, name=name + f"#{seen[name]}" * (seen[name] > 1)))
    return constants


def _is_fixed(name: str) -> bool:
    return bool(_FIXED.search(" ".join(_WORDS.findall(name)).lower()))


def _place(text: str, start: int) -> tuple[int, str]:
    """The line's number, and what stands just before `start` on it."""
    return text.count("\n", 0, start) + 1, text[max(0, start - 60) : start].rpartition("\n")[2]


def _in_prose(text: str, numbers: dict[int, tuple[int, str]]) -> Iterator[Constant]:
    skipped = {at for match in _NOT_PROSE.finditer(text) for at in range(*match.span())}
    for start, (index, literal) in numbers.items():
        line, before = _place(text, start)
        words = re.findall(r"[^\W\d][\w-]*", re.split(r"[.,;] ", before)[-1])[-3:]
        if start in skipped or _is_fixed(" ".join(words)):
            continue
        setting = bool(words and re.search(r"[:=]\s*$", before))
        after = re.match(r"%? ([^\W\d]+)", text[start + len(literal) :][:40])
        name = after[1] if after and not setting else " ".join(words[-2:]) or f"line {line}"
        yield Constant(index, name, line, setting, setting)


@dataclass
class _Frame:
    """A statement, or what is inside one pair of brackets."""

    call: str = ""
    subscript: bool = False
    key: str = ""  # what the item being read is assigned to
    annotated: bool = False  # its key came with a colon, so a type may stand before `=`
    item: int = 0


@dataclass
class _Reader:
    """Follows keys, brackets and indentation, to know where each number stands."""

    data: bool
    frames: list[_Frame] = field(default_factory=lambda: [_Frame()])
    parents: list[tuple[int, str]] = field(default_factory=list)  # keys, by their indentation
    indent: int = 0
    last: str = "\n"

    def read(self, token: str, indent: int) -> None:
        frame = self.frames[-1]
        if self.last == "\n" and len(self.frames) == 1:
            self.indent = indent
        named = self.last[0] in "\"'_" or self.last[0].isalpha()
        if token in ("(", "[", "{"):
            follows = (named or self.last in ")]") and self.last not in _KEYWORDS
            self.frames.append(_Frame(self.last * (follows and named), follows and token == "["))
        elif token in (")", "]", "}"):
            self.frames = self.frames[:-1] or [_Frame()]
        elif token == ",":
            frame.item += 1
            if len(self.frames) > 1:
                frame.key, frame.annotated = "", False
        elif token in ("\n", ";"):
            self._end_line()
        elif token.startswith("--"):
            frame.key = token
        elif token[-1] in "=:" and len(token) <= 2 and token[0] not in "=!<>" * (len(token) - 1):
            self._assign(token, named)
        self.last = token

    def _assign(self, token: str, named: bool) -> None:
        frame = self.frames[-1]
        if named and not (frame.annotated and token == "=" and not self.data):
            frame.key = self.last.strip("\"'")[:40]
        frame.annotated = token == ":"
        if self.data and len(self.frames) == 1:
            self.parents = [p for p in self.parents if p[0] < self.indent]
            self.parents.append((self.indent, frame.key))

    def _end_line(self) -> None:
        if self.last not in ("=", ":", "\\") or len(self.frames) == 1:
            self.frames[-1].key, self.frames[-1].annotated = "", False

    @property
    def names(self) -> list[str]:
        inner = (name for frame in self.frames for name in (frame.call, frame.key))
        return [name for name in (*(key for _, key in self.parents), *inner) if name]

    @property
    def label(self) -> str:
        """The innermost key, with the positions in the lists below it: `TABLE[2][0]`."""
        positions = ""
        for frame in reversed(self.frames):
            if frame.key:
                return frame.key + positions
            if frame is not self.frames[0] and not frame.call:
                positions = f"[{frame.item}]{positions}"
        return self.names[-1] if self.names else ""


def _in_code(text: str, numbers: dict[int, tuple[int, str]], suffix: str) -> Iterator[Constant]:
    tokens = _TOKEN.format(comment=_COMMENTS.get(suffix, _C_COMMENT), string=_STRING)
    reader = _Reader(data=suffix in _DATA)
    line_start = 0
    for token in re.finditer(tokens, text):
        start = token.start()
        if token["digits"]:
            start += start not in numbers and token[0][0] == "-"  # a subtraction
            if start in numbers and (constant := _judge(reader, text, start, *numbers[start])):
                yield constant
        if not token["comment"]:
            reader.read(token[0], start - line_start)
        if token[0] == "\n":
            line_start = token.end()


def _judge(reader: _Reader, text: str, start: int, index: int, literal: str) -> Constant | None:
    line, before = _place(text, start)
    after = text[start + len(literal) :][:40]
    frames, names = reader.frames, reader.names
    if (
        any(map(_is_fixed, names))
        or any(frame.subscript or frame.call in _FIXED_CALLS for frame in frames)
        or (frames[-1].call == "round" and frames[-1].item > 0)
        or _EXACT.search(before)
    ):
        return None
    alone = bool(
        re.search(r"(^\s*-?|[=:,(\[{]|--[\w-]+|#define \w+)\s*$", before)
        and re.match(r"\s*([,;)\]}#]|//|--|\\|$)|[ \t]*\n", after)
    )
    local = reader.indent > 0 if len(frames) == 1 else any(frame.call for frame in frames)
    keyword = bool(frames[-1].key and len(frames) > 1 and before.rstrip(" ").endswith(":"))
    keyword |= bool(frames[-1].key and frames[-1].call)
    shouted = any(name.isupper() and len(name) > 1 for name in names)
    setting = alone and bool(names) and (reader.data or keyword or shouted or not local)
    # In the middle of code these count, step and halve: they are its logic, not its settings.
    if not setting and literal.lstrip("-") in ("0", "1", "2", "0.0", "1.0"):
        return None
    name = reader.label or f"line {line}"
    return Constant(index, name, line, bool(_TAKES_SIGN.search(before)), setting)
