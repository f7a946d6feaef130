"""How text and outcomes look in every pane.

Text reaches Textual only as `Content`, since it would parse a plain string as markup.
"""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from textual.content import Content

from sia_tui.account.account import Account
from sia_tui.core.display import one_line, visible
from sia_tui.core.experiment import Experiment
from sia_tui.report import chart

_STYLES = {
    **dict.fromkeys(("baseline", "by hand", "re-scored"), "$primary"),
    "kept": "$success",
    **dict.fromkeys(("held", "rejected", "void"), "$warning"),
    **dict.fromkeys(("crashed", "failed check", "blocked"), "$error"),
    chart.HOLDOUT: "$accent",
}
MARKS = {label: (shape, _STYLES.get(label, "$muted")) for label, shape in chart.SHAPES.items()}
COMBINATIONS = [(shape, MARKS[label][1]) for label, shape in chart.COMBINED.items()]
HOLDOUT = MARKS[chart.HOLDOUT]
CURRENT = ("►", "$accent")
PART = ("+", "bold $accent")


def mark(account: Account, experiment: Experiment) -> tuple[str, str]:
    """Its shape and its style. A keep can be a loss, which must not look like a gain."""
    label = account.label(experiment)
    is_loss = label == "kept" and account.step(experiment).gain < 0
    return chart.shape(label, experiment), "$warning" if is_loss else MARKS[label][1]


def gain_style(gain: float) -> str:
    return "$success" if gain > 0 else "$error"


def printable(text: str) -> str:
    """One line of untrusted text, with its spacing, as it can be shown."""
    return visible(text).expandtabs(4)


def inline_text(text: str, style: str = "") -> Content:
    """Untrusted text of any shape, on one line."""
    return Content.styled(one_line(visible(text), 1000), style)


def labelled(label: str, value: str) -> Content:
    return Content.assemble((f"{label} ", "$muted"), inline_text(value))


def sandbox_label(sandbox: str) -> Content:
    if sandbox == "none":
        return Content.styled(" sandbox: none ", "bold reverse $error")
    return labelled("sandbox:", sandbox)


def targets_label(targets: Sequence[str]) -> str:
    """The first target, and how many more there are."""
    return "".join(targets[:1]) + (f" +{len(targets) - 1}" if len(targets) > 1 else "")


def spaced(parts: Iterable[Content], gap: str = "  ") -> Content:
    return Content(gap).join([part for part in parts if part])


def those_that_fit(parts: Sequence[tuple[int, Content]], room: int, gap: int) -> list[int]:
    """Their indices, in order. Each part has a rank, and the lowest get room first."""
    kept = []
    for i, (_, part) in sorted(enumerate(parts), key=lambda item: item[1][0]):
        if part and part.cell_length + gap <= room:
            room -= part.cell_length + gap
            kept.append(i)
    return sorted(kept)


def fitting(parts: Sequence[tuple[int, Content]], room: int, gap: int) -> Content:
    return spaced((parts[i][1] for i in those_that_fit(parts, room, gap)), " " * gap)


def justify(left: Content, right: Content, width: int) -> Content:
    """A line with left- and right-aligned parts. The left one is truncated to fit."""
    room = max(0, width - right.cell_length - 1)
    return Content.assemble(left.truncate(room, ellipsis=True, pad=True), " ", right)


def wrap_slices(text: str, width: int) -> tuple[slice, ...]:
    """Where to wrap a line: after a space if one is near, and without dropping a character."""
    if len(text) <= width and text.isascii():
        return (slice(0, None),)
    rows: list[slice] = []
    start = 0
    while start < len(text) or not rows:
        end = min(start + max(width, 1), len(text))
        while end > start + 1 and cell_len(text[start:end]) > width:
            end -= 1
        if end < len(text):
            end = text.rfind(" ", (start + end) // 2, end) + 1 or end
        rows.append(slice(start, end))
        start = end
    return tuple(rows)


def wrapped(line: Content, width: int) -> list[Content]:
    return [line[row] for row in wrap_slices(line.plain, width)]


def gauge(share: float, width: int) -> Content:
    full = round(min(share, 1) * width)
    return Content.assemble(("━" * full, "$primary"), ("─" * (width - full), "$frame"))


def outcome(account: Account, experiment: Experiment) -> str:
    """Such as `● kept 0.82 (+5.1%)`, without a difference that its reason gives too."""
    parts = [mark(account, experiment)[0], account.label(experiment)]
    if experiment.metric is not None:
        parts.append(account.score(experiment.metric))
    if (difference := account.step(experiment).change) not in experiment.reason:
        parts.append(f"({difference})")
    if experiment.flag:
        parts.append(f"! {experiment.flag}")
    if experiment.failed_check:
        parts.append(f"`{one_line(visible(experiment.failed_check), 60)}`")
    return " ".join(parts)
