"""Tells a whole file from a part of one, by what it keeps of the old file's outline."""

import re
from collections import Counter
from collections.abc import Collection

PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst")
_DATA_SUFFIXES = (".json", ".jsonc", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_PLACEHOLDER = re.compile(
    r"\s*(#|//|/\*|<!--|--|\.\.\.|…|[\[({]).*"
    r"(\b(rest|remainder) of (the )?\w+.*\b(unchanged|same|omitted|here|as before)\b"
    r"|\b(omitted|truncated) for brevity"
    r"|(\.\.\.|…)\W*(the )?(rest of|existing|unchanged|same as|other|previous|remaining))",
    re.I,
)
_ELISION = re.compile(  # only in a file that has not grown
    r"\W*(\.\.\.|…)\W*$"
    r"|\W*(#|//|/\*|<!--)(?!.*\b(return|result|output|behaviou?r|order)(s|ed)?\b)"
    r".*\b(unchanged|as before|same as above|(remains?|stays?) the same)\W*$",
    re.I,
)
_NOT_CODE = re.compile(
    r"""(?s:("{3}|'{3}).*?(?:\1|\Z)|/\*\s.*?(?:\*/|\Z))|(?<!\S)(?:#(?![a-z])|(?<=\S  )#|//).*"""
)
_DEFINITION = re.compile(
    r"\s*+(?:(?:export|default|pub(?:\(\w+\))?|async|static|const|unsafe) )*"
    r"(?:def|class|function|fn|func) (\w+)"
    r"|(?!(?:if|else|for|while|with|return|assert|await)\b)(?:[\w:<>]++[ *&]++){1,5}(\w+)\(.*[{})]$"
)
_STRING = re.compile(r""""[^"\n$]{0,200}"|'[^'\n]{0,200}'""")
_IMPORT = re.compile(r"\s*(import|from|use|using|package|#include)\b")
_CHECK = re.compile(r"(assert|raise|throw|(\w+\.)?exit|if(?!.*main))\b")
_USE = re.compile(r"(?<![\w.])[^\W\d]\w*+")
_BINDING = re.compile(
    r"^(?!\s*(?:if|while|elif)\b)[\w\s,:*\[\]|]++=(?!=)|(?<!\w)\w++ ?:?=(?!=)|\bas \w+"
    r"|\bfor [\w, ()]+? in\b|\blambda [^:]*|^\s++\w++[:,](?=\s|$)"
)
_HEAD = re.compile(r"[^(=:{]*")


def incomplete(path: str, old: str, new: str, doubted: Collection[str] = ()) -> str:
    """Why `new` is not a complete replacement for the file, or "".

    A short rewrite can look like a fragment. So a model is believed if it repeats one of the
    `doubted` texts, which it has been told look so.
    """
    before, after = _filled(old), _filled(new)
    if not before:
        return ""
    is_shorter = len(after) <= len(before)
    if has_placeholder(old, new) or (is_shorter and _adds(_ELISION, old, new)):
        return f"{path} came back with a placeholder in place of some of its text"
    if after and new.strip() in map(str.strip, doubted):
        return ""
    if not after or (after[0][0].isspace() and not before[0][0].isspace() and is_shorter):
        lacks = "its start"
    elif path.endswith(PROSE_SUFFIXES) or "." not in path:
        lacks = _lacks_text(before, after)
    else:
        lacks = _lacks_code(path, old, new)
    size = f"{len(after)} lines for its {len(before)}"
    return lacks and f"{path} came back as a fragment, {size}, without {lacks}"


def has_placeholder(old: str, new: str) -> bool:
    return _adds(_PLACEHOLDER, old, new)


def _adds(pattern: re.Pattern[str], old: str, new: str) -> bool:
    return any(pattern.match(row[:200]) for row in set(_filled(new)) - set(_filled(old)))


def outline(path: str, text: str) -> list[str]:
    """What a text consists of: its definitions, its keys and its outermost statements."""
    if path.endswith(_DATA_SUFFIXES):
        return re.findall(r"""(?:^|[{,])[ \t"'-]*+(\w[\w.-]*+)["']? *[:=]""", text, re.M)
    parts = []
    for row in _filled(_NOT_CODE.sub("", text)):
        if definition := _DEFINITION.match(row):
            parts.append(definition[1] or definition[2])
        elif re.match(r"#?\w", row) and not _IMPORT.match(row):
            parts += re.findall(r"[^\W\d][\w.]*", _HEAD.findall(row)[0])[-1:]
    return parts


def defined(path: str, text: str) -> set[str]:
    """The functions, classes and outermost variables of a text."""
    return _bound(_NOT_CODE.sub("", text)).intersection(outline(path, text))


def _filled(text: str) -> list[str]:
    return [row for row in text.split("\n") if row.strip()]


def _stops_early(before: list[str], after: list[str]) -> bool:
    """Whether `after` ends on an old line, and over a quarter of the old ones came after that."""
    rest = before[::-1].index(after[-1]) if after[-1] in before else 0
    gone = set(before[len(before) - rest :]) - set(after)
    return len(gone) > max(1, len(before) // 4)


def _lacks_text(before: list[str], after: list[str]) -> str:
    """A rewrite may be much shorter too, but most lines of an excerpt start as old ones do."""
    before, after = ([row for row in rows if row[0] != "#"] or rows for rows in (before, after))
    if _stops_early(before, after):
        return "its end"
    if _stops_early(before[::-1], after[::-1]):
        return "its start"
    if len(after) * 2 > len(before):
        return ""
    old = {" ".join(row.split()[:3]) for row in before} | {_HEAD.findall(row)[0] for row in before}
    kept = [" ".join(row.split()[:3]) in old or _HEAD.findall(row)[0] in old for row in after]
    has_both_ends = (after[0], after[-1]) == (before[0], before[-1])
    is_excerpt = sum(kept) * 2 >= len(after) and not has_both_ends
    return "most of its text" if is_excerpt or len(after) * 8 < len(before) else ""


def _lacks_code(path: str, old: str, new: str) -> str:
    """Compares the outlines of two versions of some code or data."""
    parts, new_parts = outline(path, old), outline(path, new)
    is_data = path.endswith(_DATA_SUFFIXES)
    if not (parts if is_data else defined(path, old)):
        return _lacks_text(_filled(old), _filled(new))
    # A definition may give way to an import of the same name.
    before, after = Counter(parts), Counter([*new_parts, *_imported(new).intersection(parts)])
    lost = before - after
    missing = list(lost)  # the lost parts that something outside the file may need
    if not is_data:
        old_code, new_code = (_STRING.sub("''", _NOT_CODE.sub("", text)) for text in (old, new))
        names = _imported(old_code) | (_bound(old_code) & before.keys())
        if undefined := _undefined(names, old_code, new_code):
            return f"the definition of {min(undefined)}"
        # A helper may go along with its uses. What the file never uses is there for the outside.
        uses = Counter(_USE.findall(old_code))
        missing = [part for part in lost if part in names and uses[part] <= before[part]]
        # A script ends with what it is for, such as printing its result. A last check may go.
        if parts[-1] not in {*names, *after} and not _ends_in_a_check(old_code):
            if names and (not new_parts or new_parts[-1] in before):
                return "its end"
            missing.append(parts[-1])
    if _stops_early(_filled(old), _filled(new)) and (missing or not lost):
        return "its end"
    share = len(_filled(new)) / len(_filled(old))
    is_unrelated = not before & after and share < 0.5
    is_short = share < 0.7 or after.total() * 2 <= before.total()
    loses_more_than_it_adds = sum(lost[part] for part in missing) > (after - before).total()
    if is_unrelated or (is_short and loses_more_than_it_adds):
        return ", ".join((missing or parts)[:3])
    return ""


def _undefined(names: set[str], old: str, new: str) -> set[str]:
    """Those of the old code's names that the new code uses, and gives no value."""
    if "import *" in new and "import *" not in old:
        return set()
    used = _USE.findall(re.sub(r"(?m)^[ \t]*+from \S+", "", new))
    return (names - _bound(new) - _imported(new)).intersection(used)


def _ends_in_a_check(code: str) -> bool:
    outermost = [row for row in _filled(code) if not row[0].isspace()]
    return bool(outermost and _CHECK.match(outermost[-1]))


def _imported(code: str) -> set[str]:
    lists = re.findall(r"^[ \t]*+(?:from \S+ )?import (\([^()]*\)|.*)", code, re.M)
    return set(re.findall(r"\w+", " ".join(lists))) - {"as", "from"}


def _bound(code: str) -> set[str]:
    """The names that code gives a value: by definition or assignment, as parameters or in loops."""
    rows = [row[:300] for row in code.split("\n")]
    heads = [row for row in rows if _DEFINITION.match(row)]
    heads += (head for row in rows for head in _BINDING.findall(row))
    return set(re.findall(r"\w+", " ".join(heads)))
