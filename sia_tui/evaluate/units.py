"""Finding a number's unit, wherever a tool prints it, and converting between units."""

import re
from bisect import bisect_left
from functools import cache, cached_property, lru_cache
from typing import Any

_SCALES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "thousand": 1e3, "million": 1e6}
_SCALES |= {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "B": 1e9, "billion": 1e9}
_SCALES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_PREFIX = r"(?:[KMGT]i|[pnuµμmkKMGT]|(?i:nano|micro|milli|kilo|mega|giga|tera|kibi|mebi|gibi))"
_MEASURE = (  # what pint is asked about. It would also take `in`, `at` and `a` for units.
    rf"(?:{_PREFIX}?(?:(?i:sec(?:ond)?s?|bytes?|bits?)|bps|Wh|Hz|[sBbJWVgm])|cm|gb|tb"
    r"|(?i:min(?:ute)?s?|h(?:ou)?rs?|days?)|h)"
)
_KNOWN = rf"(?:{_MEASURE}|[kKMGT]?(?i:flops?|ops|[fiqrt]ps|cycles)|%)"
_PER, _WORD = r"(?: ?/ ?| per )", r"[^\W\d_]{1,20}"
_UNIT = rf"(?:{_KNOWN}(?:{_PER}{_WORD})?|(?:{_WORD})?{_PER}{_MEASURE})(?![\w/])"
_SCALE = r"(?:[KMGT]i?|[kpnuµμ]|thousand|[mb]illion)(?!\w)"
_ERROR = r"(?:[ \t]*+\(?(?:±|\+/?-) *+[\d.,]++(?:e[-+]?\d+)?%?\)?|\(\d+\))"
_AFTER = re.compile(rf"{_ERROR}?+[ \t]*+({_SCALE}(?: {_UNIT})?(?!/)|{_UNIT})(?!=|: ?\d)")
_IN_LABEL = re.compile(rf"(?:[(\[_]|\bin )({_UNIT})[)\]]?[\"']?[ \t]*[:=][ \t]*\Z")
_IN_HEAD = re.compile(rf"[(\[]({_UNIT})[)\]]|^(?!(?i:min))({_UNIT})$")
_CAPTION = re.compile(rf"\bin ({_UNIT})")
# A blank line ends a table. A head has a unit, and no number that stands alone.
_HEAD = re.compile(rf"^(?!.*?(?<!\S)[\d.]+(?!\S))(?:.*?(?:[(\[]|\bin ){_UNIT}.*|[ \t]*)$", re.M)
_COUNTED = re.compile(r" [a-z]{3}")  # `3 passed` is no cell of a table
_CELL = re.compile(r"\S+(?: \S+)*")
_SPELLINGS = {"OPS": "ops/s", "kb": "kB", "mb": "MB", "gb": "GB", "tb": "TB"}


class Unconvertible(Exception):
    def __init__(self, unit: str, to: str) -> None:
        super().__init__(f"{unit or 'no unit'} cannot be converted to {to or 'a plain number'}")


def after(text: str, end: int) -> tuple[str, int]:
    """The unit that follows a number or its error, and where that ends."""
    match = _AFTER.match(text, end)
    return (match[1], match.end()) if match else ("", end)


class Finder:
    """Looks after a number, then in its label, then in the head of its table."""

    def __init__(self, text: str) -> None:
        self._text = text

    def unit(self, start: int, end: int) -> str:
        if unit := after(self._text, end)[0]:
            return unit
        row = self._text[max(0, start - 1000) : start].rpartition("\n")[2]
        if row.rstrip().endswith((":", "=")):
            return label[1] if (label := _IN_LABEL.search(row[-40:])) else ""
        if _COUNTED.match(self._text, end):
            return ""
        above = bisect_left(self._heads, start - len(row), key=re.Match.start)
        head = self._heads[above - 1][0][:1000] if above else ""
        if column := _IN_HEAD.search(_cell_above(head, row)):
            return column[1] or column[2]
        return caption[1] if (caption := _CAPTION.search(head)) else ""

    @cached_property
    def _heads(self) -> list[re.Match[str]]:
        return list(_HEAD.finditer(self._text))


def _cell_above(head: str, row: str) -> str:
    """The head of the column that comes after the start of a row."""
    if mark := next((mark for mark in "|│\t,;" if mark in head), None):
        return "".join(head.split(mark)[row.count(mark) :][:1]).strip()
    return next((cell[0] for cell in _CELL.finditer(head) if cell.end() > len(row)), "")


def convert(value: float, unit: str, to: str) -> float:
    """Raises Unconvertible. A rate converts to its inverse, as tqdm goes from it/s to s/it."""
    if unit == to:
        return value
    factor, power = _conversion(unit, to)
    if power < 0 and not value:
        raise Unconvertible(f"0 {unit}", to)
    return float(f"{factor * value**power:.15g}")  # so that 1.1 s ties with 1100 ms


def is_convertible(unit: str, to: str) -> bool:
    try:
        convert(1, unit, to)
    except Unconvertible:
        return False
    return True


@lru_cache(256)
def _conversion(unit: str, to: str) -> tuple[float, int]:
    """A factor, and -1 if one unit is the other's inverse or else 1."""
    for new, new_counts in _meanings(unit):
        for old, old_counts in _meanings(to):
            both = new_counts and old_counts
            if new_counts != old_counts and (both or "%" in new_counts | old_counts):
                continue
            if new.units == old.units:
                return new.magnitude / old.magnitude, 1
            if both and new.units == old.units**-1:
                return 1 / (new.magnitude * old.magnitude), -1
    raise Unconvertible(unit, to)


def _meanings(unit: str) -> list[tuple[Any, set[str]]]:
    """Its size in base units, with the things that it counts. `m` and `B` have several."""
    plain = re.sub("[µμ]", "u", _SPELLINGS.get(unit, unit))
    above, *below = re.split(_PER, plain)
    counts: set[str] = set()
    size = _registry().Quantity(1.0)
    for word, power in [*((word, 1) for word in above.split()), *((word, -1) for word in below)]:
        size *= _size(word, counts) ** power
    others = {"m": ["meter", "0.001"], "B": ["1e9"]}.get(unit, [])
    sizes = [size, *(_registry().Quantity(other) for other in others)]
    return [(size.to_root_units(), counts) for size in sizes]


def _size(word: str, counts: set[str]) -> Any:
    """A word that is no unit or scale is a thing that is counted, and is added to `counts`."""
    if re.fullmatch(_MEASURE, word):
        name = re.sub("^K(?!i)", "k", re.sub("b$", "bit", _SPELLINGS.get(word, word)))
        name = re.sub("(?i)(?<=.)(?:sec|byte|bit)\\w*", lambda unit: unit[0].lower(), name)
        for spelling in ("min" if word == "m" else name, name.lower()):
            if spelling in _registry():
                return _registry().Quantity(1.0, spelling)
    if word in _SCALES:
        return _SCALES[word]
    scaled = len(word) > 2 and word[0] in "kKMGT"  # Kops, Melem, GFLOPS
    counts.add(word[scaled:].lower().removesuffix("s"))
    return _SCALES[word[0]] if scaled else 1.0


@cache
def _registry() -> Any:
    import pint  # slow, and needed only once two units differ

    return pint.UnitRegistry()
