"""Tracks the keys, brackets and indentation of code or data, to give a number its context."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

DATA = {".yaml", ".yml", ".json", ".jsonc", ".toml", ".ini", ".cfg", ".conf", ".properties"}

_COMMENTS = {
    ".sql": r"--.*|/\*[\s\S]*?\*/",
    **dict.fromkeys((".lua", ".hs"), r"--.*"),
    **dict.fromkeys(
        ("", ".py", ".ipynb", ".sh", ".bash", ".rb", ".pl", ".r", ".jl", ".ex", ".nix", ".tf"),
        r"(?<!\$)#.*",
    ),
    **dict.fromkeys(DATA, r"(?<!\S)(?:[#;]|//).*"),
}
_C_COMMENT = r"//.*|/\*[\s\S]*?\*/|(?:(?<=[=,] )|(?<=\())/(?:\\.|[^/\n])+/"  # or a regex literal
_STRING = (
    r'"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"|`[^`]*`'
    r"|'''[\s\S]*?'''|(?<![&<])'(?:\\.|[^'\\\n])*'"  # after & or <, it is a lifetime in Rust
)
_TOKEN = (
    r"(?P<comment>{comment}|\b\w+://\S+)|{string}|(?<!\S)--[A-Za-z][\w-]*|{word}"
    r"|(?P<digits>-?\.?\d[\w.]*)|[=!<>]=+|=>|::|[-+*/:]?=|\S|\n"
)
_ASSIGNS = {"=", ":", ":=", "+=", "-=", "*=", "/="}
_BEFORE_A_VALUE = {*_ASSIGNS, *"([,", "return"}
_KEYWORDS = {"return", "in", "of", "yield", "else", "and", "or"}
_CONTROL = {"if", "while", "for"}


@dataclass
class BracketLevel:
    """A statement, or what is inside one pair of brackets."""

    call: str = ""  # the name before the bracket
    subscript: bool = False
    block: bool = False  # braces around statements
    key: str = ""  # what the item being read is assigned to
    colon: bool = False  # the key came with one, so a type may stand before `=`
    item: int = 0


@dataclass
class Outline:
    suffix: str
    frames: list[BracketLevel] = field(default_factory=lambda: [BracketLevel()])
    _parents: list[tuple[int, str]] = field(default_factory=list)  # data's keys, by indentation
    _indent: int = 0
    _last: str = "\n"

    def numbers(self, text: str) -> Iterator[int]:
        """Yields the offset of each number in code, with the outline's state at that number."""
        pattern = _TOKEN.format(
            comment=_COMMENTS.get(self.suffix, _C_COMMENT),
            string=_STRING,
            word=r"[^\W\d][\w.-]*" if self.suffix in DATA else r"[^\W\d]\w*",
        )
        line_start = 0
        for token in re.finditer(pattern, text):
            if token["comment"]:
                continue
            if self._last == "\n" and len(self.frames) == 1:
                self._indent = token.start() - line_start
            if token["digits"]:
                yield token.start()
            self._read(token[0])
            if token[0] == "\n":
                line_start = token.end()

    @property
    def names(self) -> list[str]:
        """Every key and call around this place, outermost first."""
        inner = (name for frame in self.frames for name in (frame.call, frame.key))
        return [name for name in (*(key for _, key in self._parents), *inner) if name]

    @property
    def label(self) -> str:
        """The innermost key, with the positions in the lists below it: `TABLE[2][0]`."""
        positions = ""
        for frame in reversed(self.frames):
            if frame.key:
                return frame.key + positions
            if frame is not self.frames[0] and not (frame.call or frame.block):
                positions = f"[{frame.item}]{positions}"
        return next((name for name in reversed(self.names) if name not in _CONTROL), "")

    @property
    def declares(self) -> bool:
        """Whether a value here is a setting, as opposed to a variable's start or an argument."""
        frame, outer = self.frames[-1], self.frames[:-1]
        if self.suffix in DATA or (frame.key.isupper() and len(frame.key) > 1):
            return True
        if frame.key and outer and not frame.block:
            return frame.call not in _CONTROL  # a keyword argument, a default or a member
        local = self._indent > 0 or any(frame.call or frame.block for frame in self.frames)
        return not local and bool(self.names)

    def _read(self, token: str) -> None:
        frame = self.frames[-1]
        named = self._last[0] in "\"'_" or self._last[0].isalpha()
        if token in ("(", "[", "{"):
            follows = (named or self._last in ")]") and self._last not in _KEYWORDS
            block = token == "{" and self._last not in _BEFORE_A_VALUE and self.suffix not in DATA
            call = self._last if follows and named and not block else ""
            self.frames.append(BracketLevel(call, follows and token == "[", block))
        elif token in (")", "]", "}"):
            self.frames = self.frames[:-1] or [BracketLevel()]
        elif token in _ASSIGNS:
            self._assign(token, named)
        elif token.startswith("--"):
            frame.key = token
        elif token in (",", ";", "\n") and not (self._last in _ASSIGNS and len(self.frames) > 1):
            frame.item += token == ","
            if token != "," or len(self.frames) > 1:
                frame.key, frame.colon = "", False
        self._last = token

    def _assign(self, token: str, named: bool) -> None:
        frame = self.frames[-1]
        if named and not (frame.colon and token == "=") and self._last not in _KEYWORDS:
            frame.key = self._last.strip("\"'")[:40]
        frame.colon = token == ":"
        if self.suffix in DATA and len(self.frames) == 1:
            above = [parent for parent in self._parents if parent[0] < self._indent]
            self._parents = [*above, (self._indent, frame.key)]
