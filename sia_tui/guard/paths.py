"""Blocks edits of credentials and of git's and sia's folders, and new code that writes to them."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from sia_tui.core.secrets import SENSITIVE, is_sensitive_path
from sia_tui.guard.edit import FileEdit, Hit, shape
from sia_tui.guard.rule import Context, Rule

# A path, as opposed to `process.env`, `repo.git`, `...env` or Rust's `.env("NAME", value)`.
_PLACE = re.compile(rf"(?<![\w.)\]}}?*-])(?:{SENSITIVE})(?![\w(-])", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"\s*+(?:(?:const|let|var|mut|export|local) )*+([\w.]++)[\w: ]*+=(?!=)")
_NAME = re.compile(r"(?<![\w/.-])[A-Za-z_]\w*+(?:(?<=self)\.\w++)?")
_REACH = 15  # how many lines a variable is assumed to keep a sensitive path

# In these patterns, \0 stands for the place, or for a variable that holds it.
_WORD = r"[^\s;|&<>\0]{0,200}+\0"
_FIRST_ARGUMENT = r"\((?:[^,\0]|(?<=\)),|,(?=\s?[\"'\0])){0,200}+\0"
_WRITES = re.compile(
    rf"(?:(?<![-=<])>>|(?:^|[\s\d&\"']|echo [^<>]{{0,200}}+)>|\bof=|\s-[oO]\s)\s*+{_WORD}"
    rf"|\b(?:tee|touch|rm|mv|chmod|chown|truncate|shred|mkdir|sed -i)\s[^;|&\0]{{0,200}}+\0"
    rf"|\b(?:cp|ln|install|rsync|scp|COPY|ADD)\s[^;|&\0]{{0,200}}\s{_WORD}"
    rf"[^\s;|&`]{{0,200}}+\s*+(?:$|[;|&)`])"
    rf"|(?:\bdest(?:ination)?[\"']?[:=]|ssh-keygen [^;|&\0]{{0,200}}-f|--output(?:-document)?=?"
    rf"|(?:Set|Add)-Content|Out-File)\s*+(?:-\w++ )?{_WORD}"
    r"|[Oo]pen\w{0,4}\(.{0,200}?\0.{0,200}?(?:[\"'](?:[wax][bt+]{0,2}|rb?\+b?)[\"']|O_WRONLY|O_RDWR)"
    r"|\0[^=\0]{0,100}?\.(?:write_text|write_bytes|unlink|touch|mkdir|chmod|open\([\"'][wax])"
    r"|\b(?:(?:[wW]rite|append)File|createWriteStream|File::create|(?:fs::|File\.)write|os\.Create"
    r"|Files\.write\w{0,6}|FileWriter|FileOutputStream|file_put_contents|WriteAll\w{4,5}"
    r"|rmtree|rmSync|os\.remove|remove_\w{1,7}|unlink|makedirs|mkdir|chmod|set_key)"
    rf"(?:Sync)?{_FIRST_ARGUMENT}"
    r"|\b(?:copy|copy2|copy[fF]ile|copytree|move|rename|symlink)(?:Sync)?\([^,\0]{0,200}+,"
    r"[^\0]{0,200}+\0"
)
_READS = re.compile(r"/\0|\0/|\b(?:open|read|load|cat\b|source\b|cp\b|copy|grep\b|tar\b)", re.I)


def check(edits: Sequence[FileEdit], context: Context) -> Iterator[tuple[FileEdit, Hit]]:
    for edit in edits:
        if is_sensitive_path(edit.path):
            yield edit, Hit("sensitive-file", "the file holds credentials, or git's or sia's state")
        yield from edit.added(partial(_scan, edit))


def _scan(edit: FileEdit, text: str) -> Iterator[Hit]:
    if not _PLACE.search(text):
        return
    variables: dict[str, tuple[int, str]] = {}  # variable -> the line that set it, and the place
    lines = ["", *edit.without_comments(text).replace("\0", " ").split("\n"), ""]
    for number, line in enumerate(lines):
        variables = {name: held for name, held in variables.items() if number - held[0] <= _REACH}
        marked, place = _mark(line, variables)
        if not place:
            continue
        # A formatter may have put the call on the line above, and its mode on the line below.
        if lines[number - 1].endswith("("):
            marked = lines[number - 1] + marked + lines[number + 1]
        if _WRITES.search(marked):
            yield Hit("sensitive-write", f"writes to {place}", number, shape(line))
        elif _READS.search(marked):
            yield Hit("sensitive-read", f"reads {place}", number, shape(line))
        if assignment := _ASSIGNMENT.match(line):
            variables[assignment[1]] = number, place


def _mark(line: str, variables: dict[str, tuple[int, str]]) -> tuple[str, str]:
    """The line with \\0 for each mention of a sensitive place, and one such place."""
    # What follows .env is free text, which a detail must not repeat.
    places = [re.sub(r"(?i)(?<=^\.env).+", "*", place) for place in _PLACE.findall(line)]
    line = _PLACE.sub("\0", line)
    if variables:
        places += [variables[name][1] for name in _NAME.findall(line) if name in variables]
        line = _NAME.sub(lambda name: "\0" if name[0] in variables else name[0], line)
    return line, places[0] if places else ""


RULE = Rule("paths", check, blocks=("sensitive-file", "sensitive-write"), warns=("sensitive-read",))
