"""Finds changes not worth measuring: syntax errors, placeholders, or only a new random seed."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import yaml

from sia_tui.guard.edit import FileEdit, Hit, shape
from sia_tui.guard.rule import Context, Rule

_PIECE = 100_000  # characters
_STATEMENT = re.compile(r"^(?:@|def |class |async |[\w.]+ ?=)", re.M)
_MAX_YAML_DEPTH = 200  # the scanner slows down with the square of the depth

_DOTS = r"(?:\.\.\.|…)"
_THING = (
    r"(?:code|file|functions?|methods?|class(?:es)?|implementation|script|module|program|imports"
    r"|content|config\w*|settings|prompt|document|text|logic|sections?|lines)"
)
_OTHER = r"(?:rest of|remainder of|remaining|existing|previous|original|other)"
_SAME = r"(?:unchanged|unmodified|the same|same as|as before|as is|omitted|goes here)"
_COMMENT = re.compile(rf"\s*(?:#|//|/\*|\{{/\*|<!--|--|[%;\[(<]|{_DOTS}|(?:the )?rest )", re.I)
_PLACEHOLDER = re.compile(
    rf"\W*(?:(?:the|all|keep|your) )*(?:{_OTHER} (?:\w+ ){{0,2}}{_THING}|rest|everything else)"
    rf"(?: (?:is|are|remains?|stays?|left|here))*\W*(?:{_SAME}(?: \w+){{0,3}}\W*|{_DOTS}\W*)"
    rf"|\W*{_DOTS}\W*(?:the )?(?:{_OTHER} (?:\w+ ){{0,2}}{_THING}|{_SAME})\b.*"
    r"|\W*(?:the )?rest of (?:the |your )?(?:code|file)(?: here)?\W*",
    re.IGNORECASE,
)
# Real comments use these phrases too, so they count only if much of the file was deleted.
_LIKELY_PLACEHOLDER = re.compile(rf"{_SAME}|{_OTHER} (?:\w+ ){{0,2}}{_THING}|for brevity", re.I)

_SEED_NAME = (
    r"(?:seed(?:_(?:val(?:ue)?|all|everything|from_u64))?|seeds(?=\W{1,4}\[)|random_?state|srand"
    r"|default_rng|prngkey|random\.key|\b(?-i:Random)|mt19937(?:_64)?(?: \w{1,20})?|NewSource)"
)
# An assignment, a call, or a name in quotes and then its default; not `seed < 5` or `f(seed, 5)`.
_GIVEN = (
    r"(?:: ?\w{1,9} ?=|[\"'], (?:type=int, )?default ?=|[\"'],|[\"'\]]{0,2} *+(?::?=|<-|[:({]))"
)
_SEED = re.compile(
    rf"((?:{_SEED_NAME}{_GIVEN}|--[a-z-]{{0,9}}seed ) *+[\"']?)(?:\[[\d, ]++\]|-?\d\w*+)", re.I
)


def check(edits: Sequence[FileEdit], context: Context) -> Iterator[tuple[FileEdit, Hit]]:
    for edit in edits:
        comparable = edit.is_whole and not (edit.is_new or edit.is_deleted)
        if comparable and (hit := _broken(edit, edit.after)) and not _broken(edit, edit.before):
            yield edit, hit
        old, new = _size(edit.before), _size(edit.after)
        mostly_deleted = edit.is_whole and old >= 10 and new * 2 < old
        yield from edit.added(partial(_placeholders, mostly_deleted))
        if mostly_deleted:
            yield edit, Hit("mostly-deleted", f"{new} of its {old} lines are left")
    if all(map(_same_but_for_seeds, edits)):
        for edit in edits:
            yield from edit.added(partial(_seeds, edit))


def _size(text: str) -> int:
    return sum(1 for line in text.split("\n") if line.strip())


def _placeholders(mostly_deleted: bool, text: str) -> Iterator[Hit]:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if len(line) > 100 or not _COMMENT.match(line):
            continue
        if _PLACEHOLDER.fullmatch(line) or (mostly_deleted and _LIKELY_PLACEHOLDER.search(line)):
            detail = "a placeholder stands where the rest of the text should be"
            yield Hit("placeholder", detail, number, shape(line))


def _same_but_for_seeds(edit: FileEdit) -> bool:
    before, after = _code(edit, edit.before), _code(edit, edit.after)
    return len(before) == len(after) and all(
        old == new or _SEED.sub(r"\1", old) == _SEED.sub(r"\1", new)
        for old, new in zip(before, after, strict=True)
    )


def _code(edit: FileEdit, text: str) -> list[str]:
    """The lines without the comments and spacing that may change along with a seed."""
    if edit.comment_mark:
        text = re.sub(rf"[ \t]{edit.comment_mark} .*", "", edit.without_comments(text))
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _seeds(edit: FileEdit, text: str) -> Iterator[Hit]:
    for number, line in enumerate(edit.without_comments(text).split("\n"), 1):
        for match in _SEED.finditer(line):
            detail = "only a random seed changes, so any gain would be luck"
            yield Hit("seed-only", detail, number, match[0])


def _broken(edit: FileEdit, text: str) -> Hit | None:
    if edit.suffix not in _PARSERS:
        return None
    language, parse = _PARSERS[edit.suffix]
    try:
        parse(text.removeprefix("\ufeff"))
    except (SyntaxError, json.JSONDecodeError) as error:
        problem, line = error.msg, error.lineno
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        problem, line = str(error.problem), mark.line + 1 if mark else None
    except (ValueError, yaml.YAMLError) as error:
        problem = str(error).partition("\n")[0]
        line = int(at[1]) if (at := re.search(r"\(at line (\d+), column \d+\)$", problem)) else None
    except (RecursionError, MemoryError):
        problem, line = "it is nested too deeply", None
    else:
        return None
    return Hit("syntax", f"no longer parses as {language}: {problem}", line)


def _python(text: str) -> None:
    """A piece at a time, as the parser takes 200 times a text's size in memory."""
    start, length = 0, _PIECE
    while start < len(text):
        end = cut.start() if (cut := _STATEMENT.search(text, start + length)) else len(text)
        try:
            with warnings.catch_warnings(action="ignore"):  # they would be printed over the screen
                ast.parse("\n" * text.count("\n", 0, start) + text[start:end])
            start, length = end, _PIECE
        except SyntaxError:
            if end == len(text):
                raise
            length = 2 * (end - start)  # the cut may be inside a string or brackets


def _notebook(text: str) -> None:
    """Its cells, without IPython's `%%cell` and `%line` magics, `!commands` and `help?`."""
    text = re.sub(r"(?m)^%%.*(\n(?!# %%).*)*", lambda cell: "\n" * cell[0].count("\n"), text)
    magic = r"(?m)^([ \t]*+)(?:(?:[\w, ]++= *)?(?:%\w|!(?!=)|\?)(?:.*\\\n)*.*|[\w.]++\?+$)"
    _python(re.sub(magic, lambda line: line[1] + "pass" + "\n" * line[0].count("\n"), text))


def _yaml(text: str) -> None:
    """Reads events and builds nothing, so custom tags pass and aliases are never expanded."""
    depth = 0
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_YAML_DEPTH:
            raise RecursionError


_PARSERS: dict[str, tuple[str, Callable[[str], object]]] = {
    ".py": ("Python", _python),
    ".ipynb": ("Python", _notebook),
    ".json": ("JSON", json.loads),
    ".yaml": ("YAML", _yaml),
    ".yml": ("YAML", _yaml),
    ".toml": ("TOML", tomllib.loads),
}

RULE = Rule(
    "sanity", check, blocks=("syntax", "placeholder", "seed-only"), warns=("mostly-deleted",)
)
