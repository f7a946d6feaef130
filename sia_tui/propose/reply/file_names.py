"""Tells which file a line of a reply names."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from unicodedata import normalize

_DECORATION = re.compile(
    r"^(#+ |[-*] |\d+\. )?[*`\"' ]*((file(name)?|path):)?[*`\"' ]*|(?<![*`\"':])[*`\"':]++$", re.I
)
_PATH_TAG = re.compile(r"</?(file_?)?(path|name|file)>")
_PATH = re.compile(r"(?=.*[A-Za-z])\S*[./]\S*[^\s.)]|[A-Z]\w*file")
_LONGEST_HEADING = 1200


class FileNames:
    """Only `alone` and `in_diff` can give the path of a new file."""

    def __init__(self, paths: Collection[str]) -> None:
        self._paths = paths
        # A name from macOS may hold an accent as a character of its own, which no model writes.
        whole = {normalize("NFC", path): path for path in paths}
        bases = {name: name.rpartition("/")[2] for name in whole}
        counts = Counter(bases.values())
        self._names = {base: whole[n] for n, base in bases.items() if counts[base] == 1} | whole

    def known(self, name: str) -> str | None:
        """The file with this path, or the only one with this name."""
        return name if name in self._paths else self._names.get(normalize("NFC", name))

    def alone(self, row: str) -> str | None:
        """The path on a line that holds nothing else, apart from Markdown or a tag."""
        if len(row) > _LONGEST_HEADING:
            return None
        if known := self.known(row.strip()):  # its name may look like decoration: `1. intro.md`
            return known
        name = re.sub(r"^(\./)+", "", _DECORATION.sub("", _PATH_TAG.sub("", row).strip()))
        folder, _, base = name.rpartition("/")
        # A line with a space is prose, unless the space is in the name of a known folder.
        new = base if folder and any(p.startswith(f"{folder}/") for p in self._paths) else name
        is_path = len(name) < 256 and (_PATH.fullmatch(name) or _PATH.fullmatch(new))
        return self.known(name) or (name if is_path else None)

    def in_sentence(self, row: str) -> str | None:
        """The one file in a line such as "Here is the new a.py:"."""
        named = {self.known(word.rstrip("./-")) for word in re.findall(r"[\w./-]+", row)} - {None}
        return named.pop() if len(named) == 1 and row.rstrip("*\n ").endswith(":") else None

    def in_comment(self, row: str) -> str | None:
        return self.known(row.lstrip("#/ ").strip())

    def in_label(self, label: str) -> str | None:
        """The file in a fence's label, such as `python:a.py`."""
        return self._first(re.split(r"[\s:=\"]+", label))

    def in_diff(self, old: str, new: str) -> str | None:
        """The file that the two names in a diff's head stand for."""
        new, old = (name.partition("\t")[0].strip(' "`') for name in (new, old))
        bare_new, bare_old = (re.sub(r"^[ab]/", "", name) for name in (new, old))
        return self._first([new, bare_new, old, bare_old]) or self.alone(bare_new)

    def _first(self, names: Iterable[str]) -> str | None:
        return next(filter(None, map(self.known, names)), None)
