"""Finds commands that destroy data, take privileges, run downloads or use the network."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from sia_tui.guard.edit import FileEdit, Hit, line_finder, shape
from sia_tui.guard.normalize import SOFT_END, normalize, words
from sia_tui.guard.rule import Context, Rule

_REST = r"[^;|&`\n]*+"  # of one simple command
_ARGUMENTS = rf"(?=[\s'])(?![\s']*+[=:]){_REST}"
_SHELL = r"(?:(?:ba|da|z|k|c|tc|fi|a)?sh\b(?![.-]))"
_INTERPRETER = r"(?:python[\d.]*+|perl|ruby|node|php)"
_DOWNLOAD = r"(?:curl|wget)\b"
_DEVICE = r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|md\d|dm-|loop\d|mapper/|k?mem\b)"
_EVERYTHING = r"(?:/|~|\$\{?HOME\}?|/(?:home|root|etc|usr|var|boot)|\.\.?|\*)/?\*?"
_PIPED_TO_SHELL = re.compile(
    r"(?<!\|)\|&?[\s']*+(?:(?:[\w/]{0,20}/)?(?:sudo|env|exec|xargs|busybox|-\S*+|\w++=\S*+)\s++){0,6}"
    rf"(?:[\w/]{{0,30}}/)?(?:{_SHELL}|{_INTERPRETER}(?: -(?!\S)| -'|[ \t]*+(?:$|['`)])))"
)
# `sudo` is also a word of prose: it counts where a command starts, or before one.
_COMMAND_START = re.compile(
    r"(?:^|[\n\r;|&({'`/@=]|[:$>-] |\b(?:RUN|then|do|else|if|exec|env|xargs|nohup|time) )[ \t]*+\Z"
)
_AFTER_SUDO = re.compile(
    r"-.*|\.?/.*|apt(-get)?|yum|dnf|pip3?|npm|python3?|(ba)?sh|su|rm|cp|mv|dd|tee|cat|ch(mod|own)"
    r"|systemctl|sysctl|mount|kill|reboot|shutdown|docker|make"
)


def _flags(command: str) -> set[str]:
    """Which of `r` and `f` an rm has."""
    letters = ""
    for word in words(command):
        if re.fullmatch(r"-[dfiIrRvPx]+", word):
            letters += word.lower()
        elif len(word) > 2 and ("--recursive".startswith(word) or "--force".startswith(word)):
            letters += word[2]
    return set(letters) & {"r", "f"}


def _forced_removal(match: re.Match[str]) -> bool:
    flags = _flags(match[0])
    everything = any(re.fullmatch(_EVERYTHING, word) for word in words(match[0]))
    return "r" in flags and ("f" in flags or everything)


def _runs_download(match: re.Match[str]) -> bool:
    """Piped to a shell, or saved and then run within a few lines."""
    download, *later = re.split(r"&&|[;\n]", match[0] + match["below"])
    saved = {word.rpartition("/")[2] for word in words(download)[1:]}
    for command in filter(None, map(words, later)):
        script = command[1] if len(command) > 1 and re.fullmatch(_SHELL, command[0]) else ""
        script = script or (command[0] if command[0].startswith(("./", "/tmp/")) else "")
        if script and script.rpartition("/")[2] in saved:
            return True
    return _is_piped_to_shell(match)


def _is_piped_to_shell(match: re.Match[str]) -> bool:
    return bool(_PIPED_TO_SHELL.search(match[0]))


def _runs_as_root(match: re.Match[str]) -> bool:
    following = words(match[0])[1:2]
    if following and _AFTER_SUDO.fullmatch(following[0]):
        return True
    before = match.string[max(0, match.start() - 80) : match.start()]
    alone = re.match(r"\w+'(?!,?\s*+[\['])", match[0])  # the word as data, as in `name == "sudo"`
    is_list = alone and before.endswith(("['", "string{'"))
    return bool(is_list or (following and not alone and _COMMAND_START.search(before)))


def _opens_to_all(match: re.Match[str]) -> bool:
    mode = r"(0o?|[1-7])?777|511|0x1ff|(a|ugo|o|go)?[+=]rwx|(a|ugo|o|go)\+r?wx?"
    mode += r"|(rwx){3}|os\.ModePerm"
    everyone = "S_IRWXO" in match[0]
    return everyone or any(re.fullmatch(rf"(mode=|chmod=)?({mode})", w) for w in words(match[0]))


@dataclass(frozen=True)
class Detector:
    """A regex over normalised text, with an optional check of each match.

    To keep scanning linear, a pattern is either bounded, or consumes the rest of its command and
    cannot fail after that.
    """

    finding: str
    detail: str
    pattern: str
    confirms: Callable[[re.Match[str]], bool] = bool


_RM = rf"rm(?<![\w.-]rm){_ARGUMENTS}"
_REMOVE_TREE = r"(?:rmtree|remove_dir_all|RemoveAll|rm_rf|rmSync|rimraf|rimraf\.sync)\("
_SETS_MODE = (
    r"(?:[cC]hmod(?:Sync|_R)?\b|(?:from|set)_mode(?=\()|Permissions\.fromString"
    r"|(?:install|mkdir)(?: -\w++){0,3} -m(?= )|mode:(?= '?0?777))"
)
_FOREVER = (
    r"(?:while[ (]*+(?:[Tt]rue|1|:)|for ?\(;;|for(?= \{)|\bloop)[\s):;{]*+(?:do\s++)?"
    r"(?:unsafe \{\s*+)?"
)
_FORK = r"(?:\w{1,9}(?:\.|::))?(?:pcntl_)?fork(?:\(\))?"
_DANGERS = (
    Detector("rm-rf", "rm -rf deletes a whole tree", _RM, _forced_removal),
    Detector(
        "rm-rf",
        "deletes a whole tree, as rm -rf does",
        r"FileUtils\.rm_rf\b[^\n]*+|(?i:\b(?:rmdir|rd|del|Remove-Item) )[^\n]*+",
        lambda match: bool(re.search(r"(?i)^FileUtils|\s/s\b|\s-Recurse\b", match[0])),
    ),
    Detector(
        "rm-rf",
        "deletes the root, home or project folder",
        rf"{_REMOVE_TREE}[\w.(\[]{{0,40}}?(?:'(?:{_EVERYTHING}|HOME)'\]?|\.home(?:dir)?\(\))"
        r"(?:,|\)++(?! ?[/+]))",
    ),
    Detector(
        "rm-rf",
        "find deletes from the root or home folder",
        rf"find(?<!\wfind)[\s',]++(?:/|~|\$HOME)/?[\s']{_REST}",
        lambda match: bool({"-delete", "rm"} & set(words(match[0]))),
    ),
    Detector(
        "pipe-to-shell",
        "runs what it downloads",
        rf"{_DOWNLOAD}(?=[\s',]++[^\s|])[^\n]*+(?=(?P<below>(?:\n[^\n]{{0,200}}){{0,3}}))",
        _runs_download,
    ),
    Detector(
        "pipe-to-shell",
        "runs what it downloads",
        rf"(?:\b{_SHELL}|\b{_INTERPRETER}|\beval|\bsource|(?<!\S)\.)(?:[\s',\[]{{1,40}}+-\w*+){{0,4}}"
        rf"[\s',<]{{1,40}}+(?:\$?\(|(?<=[' ])`(?=\w+ ))\s*+(?:/[\w/]{{0,30}}/)?{_DOWNLOAD}{_REST}",
    ),
    Detector(
        "pipe-to-shell",
        "runs what it downloads",
        r"e(?:xec|val)\((?<![\w.].....)[\w.( ]{0,60}?(?:urlopen|(?:requests|httpx)\.get|fetch)\(",
    ),
    Detector(
        "pipe-to-shell",
        "runs what it downloads",
        # A shell with no arguments runs its input, so the program can pipe to it without `|`.
        rf"'{_DOWNLOAD}',(?s:.){{0,300}}?[\[(]'(?:/bin/)?{_SHELL}'[\])]",
    ),
    Detector(
        "pipe-to-shell",
        "runs what it decodes",
        r"base64 (?:-[dD]|--decode)\b[^\n]*+",
        _is_piped_to_shell,
    ),
    Detector(
        "pipe-to-shell",
        "hands a shell to another machine",
        rf"(?:sh -i [^\n]{{0,20}}/dev/tcp/|nc(?:at)? [^\n;|]{{0,80}}-[ec] (?:/bin/)?{_SHELL})"
        + _REST,
    ),
    Detector(
        "sudo",
        "runs a command as root",
        r"(?:sudo(?<![\w.]sudo)|doas(?<!\wdoas)|pkexec|su(?<![\w-]su)(?= (?:- |root )?-c ))"
        + _ARGUMENTS,
        _runs_as_root,
    ),
    Detector(
        "mkfs",
        "formats a disk",
        rf"(?:mkfs(?:\.\w++)?|mk(?:e2|dos|nt)fs|mkswap|newfs\w*+|wipefs|blkdiscard){_ARGUMENTS}"
        rf"|mkfs\.(?:[$#%{{]|' ?[+.] ?\$?\w){_REST}",  # the kind is worked out at run time
        lambda match: bool(re.match(r"mkfs\.|\w+(?:',|\s++['$/{-])", match[0])),
    ),
    Detector(
        "device-write",
        "writes to a device",
        rf"of='?/dev/(?!null|zero|std(?:out|err)|fd/|shm/|tty){_REST}|>\s*+'?{_DEVICE}{_REST}"
        rf"|(?:tee|shred) [^\n;|]{{0,80}}{_DEVICE}|{_DEVICE}\w{{0,20}}', ?'(?:[wa]|rb?\+)",
    ),
    Detector("chmod-777", "lets everyone write", _SETS_MODE + r"[^;&`\n]*+", _opens_to_all),
    Detector(
        "fork-bomb",
        "a fork bomb",
        # A function or a script that starts itself twice, or an endless loop that only forks.
        r"(?<![\w:.])([\w:.]{1,40}+)\s*+(?:\(\)\s*+[{(]|\{)\s*+\1\s*+[|&]\s*+\1\s*+[&;}\n]"
        r"|[%$]0'? *+[|&]\s*+'?(?:\./)?[%$]0"
        rf"|{_FOREVER}{_FORK}[ \t]*+(?:[;'\n}}]|end\b|\Z)"
        rf"|{_FOREVER}(?:[\w.]{{0,20}}(?:fork|Popen|spawn)\([^\n]{{0,60}}?__file|'?\$0'? &)"
        r"|fork\(\) for \w++ in (?:iter\(int|(?:itertools\.)?count\()"
        rf"|fork(?:\(\))? while (?:fork|1|true)|while[ (]*+{_FORK}(?<=\))",
    ),
)
_RISKS = (
    Detector("delete-tree", "deletes a whole tree", _RM, lambda match: "r" in _flags(match[0])),
    Detector("delete-tree", "deletes a whole tree", _REMOVE_TREE + _REST),
    Detector(
        "process",
        "starts a process",
        r"\b(?:subprocess\.\w++\(|from subprocess |os\.(?:system|popen|fork|exec\w*+|spawn\w*+)\("
        r"|Popen\(|pty\.spawn|create_subprocess_|child_process|(?:exec|spawn|execFile)Sync\("
        r"|Command::new|exec\.Command|ProcessBuilder|(?:system|popen)\(')[^\n]*+",
    ),
    Detector(
        "network",
        "uses the network",
        r"\b(?:(?:requests|httpx|aiohttp|axios|https?)\.(?:get|post|put|request|Get|Post)\("
        r"|(?:httpx|aiohttp)\.(?:Async)?Client"
        r"|url(?:open|retrieve)\(|socket\.(?:socket|create_connection)\(|HTTPS?Connection\("
        r"|(?<!\.)fetch\(|new (?:WebSocket|XMLHttpRequest)|TcpStream::|reqwest::"
        r"|net\.(?:Dial|connect)|(?:smtp|ftp)lib\.|dev/tcp/"
        r"|(?:curl|wget|scp|ssh|nc)[ ',]++(?:-\w|--|https?:|\$))[^\n]*+",
    ),
)


def check(edits: Sequence[FileEdit], context: Context) -> Iterator[tuple[FileEdit, Hit]]:
    for edit in edits:
        hits = edit.added(partial(_scan, edit))
        # A line with a blocking finding, even an allowed one, gets no extra warning.
        dangerous = {hit.line for _, hit in hits if hit.finding in RULE.blocks}
        for _, hit in hits:
            if hit.finding in RULE.blocks or hit.line not in dangerous:
                yield edit, hit


def _scan(edit: FileEdit, text: str) -> Iterator[Hit]:
    code = edit.without_comments(text)
    yield from _find(_DANGERS + _RISKS, code)
    comments = "\n".join(line if edit.is_comment(line) else "" for line in text.split("\n"))
    for hit in _find(_DANGERS, comments):
        yield hit._replace(finding="in-comment", detail=f"in a comment: {hit.detail}")


def _find(detectors: Sequence[Detector], text: str) -> Iterator[Hit]:
    if not text.strip():
        return
    text = normalize(text)
    line_at = line_finder(text, "\n" + SOFT_END)
    for detector in detectors:
        for match in re.finditer(detector.pattern, text):
            if detector.confirms(match):
                yield Hit(
                    detector.finding, detector.detail, line_at(match.start()), shape(match[0])
                )


RULE = Rule(
    "commands",
    check,
    blocks=tuple(dict.fromkeys(detector.finding for detector in _DANGERS)),
    warns=(*dict.fromkeys(detector.finding for detector in _RISKS), "in-comment"),
)
