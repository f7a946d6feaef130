"""How text and outcomes look in every pane.

Text reaches Textual only as `Content`, since it would parse a plain string as markup.
"""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from textual.content import Content

from sia_tui.core.display import change, number, one_line, visible
from sia_tui.core.experiment import Author, Candidate, Experiment, Status
from sia_tui.store.archive import Archive

# Each outcome has a shape of its own, so that it can be told without colour.
MARKS = {
    Status.BASELINE: ("■", "$primary"),
    Status.KEPT: ("●", "$success"),
    Status.HELD: ("◐", "$warning"),
    Status.DISCARDED: ("○", "$muted"),
    Status.CRASHED: ("✗", "$error"),
    Status.BLOCKED: ("!", "$error"),
    Status.REJECTED: ("-", "$warning"),
    Status.INVALID: ("?", "$muted"),
    Status.VOID: ("~", "$warning"),
}
COMBINATIONS = {Status.KEPT: ("▲", "$success"), Status.DISCARDED: ("△", "$muted")}
CURRENT = ("►", "$accent")
PART = ("+", "bold $accent")


def mark(experiment: Experiment) -> tuple[str, str]:
    """Its shape and its style."""
    usual = MARKS[experiment.status]
    return COMBINATIONS.get(experiment.status, usual) if experiment.author is Author.SIA else usual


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


def fitting(parts: Sequence[tuple[int, Content]], room: int, gap: int) -> Content:
    """The parts that fit, in their order, giving room to the lowest ranks first."""
    kept = []
    for i, (_, part) in sorted(enumerate(parts), key=lambda item: item[1][0]):
        if part and part.cell_length + gap <= room:
            room -= part.cell_length + gap
            kept.append(i)
    return spaced((parts[i][1] for i in sorted(kept)), " " * gap)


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


def name(candidate: Candidate) -> str:
    generation = candidate.generation if isinstance(candidate, Experiment) else None
    return f"gen {generation}" if generation else f"#{candidate.n}"


def format_score(experiment: Experiment, value: float | None) -> str:
    """Format one of an experiment's values. An accuracy gets three decimals."""
    share = experiment.generation and "total" in experiment.others
    return f"{value:.3f}" if share and value is not None else number(value)


def versus_parent(experiment: Experiment, archive: Archive) -> str:
    parent = None if experiment.parent is None else archive.experiments.get(experiment.parent)
    if experiment.metric is None or parent is None or parent.metric is None:
        return ""
    return change(experiment.metric, parent.metric)


def outcome(experiment: Experiment, archive: Archive) -> str:
    """Such as `● kept 0.82 (+5.1%)`, without a difference that its reason gives too."""
    parts = [mark(experiment)[0], experiment.label]
    if experiment.metric is not None:
        parts.append(format_score(experiment, experiment.metric))
    if (difference := versus_parent(experiment, archive)) not in experiment.reason:
        parts.append(f"({difference})")
    if experiment.flag:
        parts.append(f"! {experiment.flag}")
    if experiment.failed_check:
        parts.append(f"`{one_line(visible(experiment.failed_check), 60)}`")
    return " ".join(parts)
