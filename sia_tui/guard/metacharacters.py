"""Finds shell syntax in file names and setting values, which may end up on a command line."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from sia_tui.guard.edit import FileEdit, Hit, line_finder, shape
from sia_tui.guard.rule import Context, Rule

_CONFIG = {".yaml", ".yml", ".json", ".jsonc", ".toml", ".ini", ".cfg", ".conf", ".properties"}
_SHELL = {".sh", ".bash", ".zsh"}
# The values of these files are shell scripts by design.
_PIPELINE = re.compile(
    r"(?:^|/)(?:\.github/(?:workflows|actions)/|\.circleci/"
    r"|(?:\.(?:gitlab-ci|travis|cirrus)|\.?appveyor|(?:azure|bitbucket)-pipelines)\.ya?ml$)"
)
_SHEBANG = re.compile(r"#![^\n]{0,80}\b(?:ba|da|z|k)?sh\b")

_IN_PATH = re.compile(r"""[;|&$`<>'"\\*?\n]|(?:^|/)-""")
_IN_TOKEN = re.compile(r"[;|&$`<>]")
# Values hold prose, patterns and Markdown too, so `;`, `|` and a backtick count only before this.
_PROGRAM = (
    r"(?:(?:rm|mv|cp|ls|cat|echo|printf|touch|tee|curl|wget|nc|ssh|scp|(?:ba|z)?sh|eval|exec|sudo"
    r"|python[\d.]*+|perl|chmod|chown|dd|p?kill|sleep|whoami|uname|printenv|reboot|shutdown|base64"
    r"|xargs|grep|sed|awk|mkdir|git|pip|exit|id|date|hostname|pwd"
    r"|gzip|tar|jq|npm|docker)(?=[ \t\"'`;]|$)|\.\.?/\w|/(?:bin|usr|tmp)/)"
)
_SUBSTITUTION = r"\$\((?!\()[^()\n]*+"
_IN_VALUE = re.compile(
    r"(?P<skip>\$\{\{[^{}\n]*+\}\}|^[ \t-]*+if:.*)"  # the conditions of CI files
    rf"|(?P<substitution>{_SUBSTITUTION}|<\((?:{_PROGRAM}|[a-z]++(?:\)| -))"
    rf"|(?<!`)`{_PROGRAM}[^`\n]*+`"
    r"|`(?<=[\w/-]`)[a-z][\w-]*+ [-+/$][^`\n]*+`|[:=] ?[\"']?`[^`\n]++`(?:[\"']|$))"
    rf"|(?P<chaining>(?:(?:&&|\|\|)\s*+(?=[A-Za-z./])|[;|] *+(?={_PROGRAM})|& ++(?={_PROGRAM})"
    r"|[:=] ?[\"']?[\d.]++; *+(?=[a-z]++(?![=_<])))[\w./-]++)",
    re.MULTILINE,
)
_IN_SCRIPT = re.compile(rf"(?P<script>{_SUBSTITUTION}|(?<!\\)`[^`\n]++`)")
_FINDINGS = {  # by the group that matched
    "substitution": ("config-substitution", "adds command substitution to a value"),
    "chaining": ("config-chaining", "adds command chaining to a value"),
    "script": ("script-substitution", "adds command substitution to a shell script"),
}


def check(edits: Sequence[FileEdit], context: Context) -> Iterator[tuple[FileEdit, Hit]]:
    for edit in edits:
        # The name of a file that exists is the user's choice, not a model's.
        if edit.is_new and (match := _IN_PATH.search(edit.path)):
            yield edit, Hit("shell-path", f"a shell would act on the {match[0][-1]!r} in the path")
        pipeline = _PIPELINE.search(edit.path) and edit.suffix in _CONFIG
        if edit.suffix in _CONFIG and not pipeline:
            yield from edit.added(partial(_scan, _IN_VALUE, edit))
        elif pipeline or edit.suffix in _SHELL or _SHEBANG.match(edit.after):
            yield from edit.added(partial(_scan, _IN_SCRIPT, edit))
        if context.settings.metacharacters == "strict":
            yield from edit.added(_scan_tokens)


def _scan(pattern: re.Pattern[str], edit: FileEdit, text: str) -> Iterator[Hit]:
    text = edit.without_comments(text)
    line_at = line_finder(text)
    for match in pattern.finditer(text):
        if found := _FINDINGS.get(str(match.lastgroup)):
            yield Hit(*found, line_at(match.start()), shape(match[0]))


def _scan_tokens(text: str) -> Iterator[Hit]:
    for number, line in enumerate(text.split("\n"), 1):
        for token in line.split():
            if match := _IN_TOKEN.search(token):
                detail = f"adds {match[0]!r}, and guard.metacharacters is strict"
                yield Hit("strict-token", detail, number, shape(token))


RULE = Rule(
    "metacharacters",
    check,
    blocks=("shell-path", "config-substitution", "config-chaining", "strict-token"),
    warns=("script-substitution",),
)
