"""Reads the counts and figures out of what each view of a session really shows."""

import asyncio
import re
from html import unescape

from sia_tui.session.recording import Recording
from sia_tui.tui.app import SiaApp
from tests.tui.story import text, until

NUMBER, PERCENT = r"-?\d[\d.e+-]*?\d|-?\d", r"[+-][\d.e-]+%"
LABEL = "baseline|kept|undone|was held|held|discarded|by hand|crashed|invalid|void"
VERDICT = r"(?P<verdict>Yes, the gain holds|With care|Not as it stands)"
TALLY = (
    r"(?P<kept>\d+) kept of (?P<iterations>\d+) iterations?(?:, (?P<undone>\d+) undone)?"
    r"(?:, (?P<held>\d+) held)?, (?P<measurements>\d+) measurements, (?P<tokens>\S+) tokens"
)


def figure(name):
    old, new = (rf"(?P<{name}_{end}>{NUMBER})" for end in ("old", "new"))
    return rf"(?:{old} (?:->|→) )?{new}(?: \((?P<{name}_change>{PERCENT})\))?(?![\d.])"


BESIDE = (
    rf"size:? {figure('size')}",
    rf"Hold-out:? +{figure('holdout')}",
    r"Cases:? +(?P<cases>\d+ \w+(?:, \d+ (?:better|unchanged))*)",
)


def read(shown, *patterns, optional=(VERDICT, BESIDE[2])):
    """Every name in the patterns, with None for what is not shown."""
    found = {}
    for pattern in patterns:
        match = re.search(pattern, shown)
        assert match or pattern in optional, f"{pattern} is not in:\n{shown[:3000]}"
        found |= match.groupdict() if match else dict.fromkeys(re.compile(pattern).groupindex)
    return found


def rows(shown, pattern):
    found = {}
    for match in re.finditer(pattern, shown, re.M):
        row = match.groupdict()
        n = row.pop("n")
        found |= {f"#{n} {name}": value for name, value in row.items()}
    assert found, shown
    return found


def words(html):
    html = re.sub(r"(?s)<(style|script|title)>.*?</\1>", "", html)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def of_summary(shown):
    shown = re.sub(" +", " ", shown)
    return read(shown, TALLY, rf"Metric: {figure('score')}", VERDICT, *BESIDE)


def of_history(shown):
    """A row's percentage is in its reason, if it has one."""
    start = rf"^#(?P<n>\d+) +(?P<label>{LABEL}) +(?P<metric>{NUMBER})  "
    steps = rows(shown, rf"{start}(?:.*?\((?P<step>{PERCENT}), )?")
    return of_summary(shown.partition("\n\n")[2]) | {k: v for k, v in steps.items() if v}


def of_page(html):
    shown = words(html)
    row = (
        rf"#(?P<n>\d+) (?P<label>{LABEL}) (?:[a-z][^·]*· )?[A-Z#].*? size \d+ (?P<metric>{NUMBER})"
    )
    listed = shown.partition(" Experiments ")[2]
    found = read(shown, TALLY, rf"What was found {figure('score')}", VERDICT, *BESIDE)
    del found["score_change"]
    if headline := re.search(r"score (rose|fell) (\S+%)", shown):
        found["score_change"] = {"rose": "+", "fell": "-"}[headline[1]] + headline[2]
    return found | rows(listed, rf"{row}(?![\d.])(?: (?P<step>{PERCENT}))?")


def of_markdown(shown):
    shown = shown.replace("\\", "")
    found = read(shown, TALLY, rf"score: \*\*{figure('score')}", VERDICT, *BESIDE)
    row = (
        rf"^\| (?P<n>\d+) \| (?P<label>{LABEL}) \| (?P<metric>{NUMBER}) \| (?P<step>{PERCENT})? \|"
    )
    return found | (rows(shown, row) if "## Experiments" in shown else {})


def of_screen(root, status=""):
    """It leaves out a figure that `status` says is missing."""

    async def look(app):
        async with app.run_test(size=(200, 120)) as pilot:
            await until(pilot, "READ-ONLY")
            return text(app)

    with Recording.open(root, None, {}) as recording:
        shown = asyncio.run(look(SiaApp(recording)))
    top = shown.partition("\n")[0]
    found = read(top, r" (?P<iterations>\d+)/\d+ ", r"(?P<tokens>\S+) tokens")
    found |= read(top, held := r"(?P<held>\d+) held", optional=[held])
    for name, label in {"score": "best", "holdout": "hold-out", "size": "size"}.items():
        pattern = f"{label} {figure(name)}"
        ends = read(top, pattern, optional=[pattern] if "-> no score" in status else [])
        found |= {key: value for key, value in ends.items() if value}
    found |= read(shown, r"History  (?P<kept>\d+) kept(?:, (?P<undone>\d+) undone)?", VERDICT)
    found |= read(shown, old := rf"from (?P<score_old>{NUMBER}) at the start", optional=[old])
    row = rf"[ ►+](?P<n>\d+) \S (?P<label>{LABEL}) +(?P<metric>{NUMBER}) +(?P<step>{PERCENT})? "
    return found | rows(re.sub(r"◐ in #\d+", "◐ was held", shown), row)
