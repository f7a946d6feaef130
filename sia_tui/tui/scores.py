"""The best version's scores, for the status line and the end of a run."""

from collections.abc import Sequence

from textual.content import Content

from sia_tui.core.display import change
from sia_tui.core.experiment import Experiment
from sia_tui.store.archive import Archive
from sia_tui.tui.formatting import format_score, labelled, name


def progress(archive: Archive, label: str, field: str) -> Content:
    """A figure of the current version, and how it compares with the start's."""
    now, start = getattr(archive.best, field, None), getattr(archive.start, field, None)
    if now is None or archive.best is None:
        return Content()
    shown = Content.assemble((f"{label} ", "$muted"), (format_score(archive.best, now), "bold"))
    if start is None or start == now or archive.started is None:
        return shown
    style = "$success" if archive.started.direction.gain(now, start) > 0 else "$error"
    return Content.assemble(shown, (f" ({change(now, start)})", style))


def accuracy(current: Experiment) -> tuple[Content, Content, Content]:
    """A generation's score with its interval, its correct / attempted, and its unseen items'."""
    from sia_tui.session.inspection import interval  # the first paint does not wait for a session

    if current.metric is None:
        return Content.styled("no score", "$muted"), Content(), Content()
    score = Content.assemble(("best ", "$muted"), (format_score(current, current.metric), "bold"))
    if span := interval(current):
        score = score.append_text(f" [{span[0]:.2f}, {span[1]:.2f}]", "$muted")
    correct, attempted = (current.others.get(key) for key in ("correct", "attempted"))
    counts = unseen = Content()
    if correct is not None and attempted is not None:
        counts = labelled("correct", f"{correct:.0f}/{attempted:.0f}")
    if current.holdout is not None:
        unseen = labelled("unseen", format_score(current, current.holdout))
    return score, counts, unseen


def result(archive: Archive) -> Content:
    current, start = archive.best, archive.start
    if current is None:
        return Content()
    if current is archive.baseline and not current.generation:
        return Content("The current version is the baseline.")
    figures = ""
    if current.metric is not None:
        figures = f": {format_score(current, current.metric)}"
        if start and start is not current and start.metric is not None:
            figures += f", from {format_score(start, start.metric)} at the start"
    elif current.generation:
        figures = ", which has no score"
    text = f"The current version is {name(current)}{figures}."
    if (held := archive.ahead) and held.metric is not None:
        text += f" Ahead, but not confirmed: {name(held)}, {format_score(held, held.metric)}."
    return Content(text)


def sparkline(history: Sequence[Experiment], width: int) -> Content:
    if width < 2 or not history:
        return Content()
    count = min(width, len(history))
    sampled = (history[i * (len(history) - 1) // max(count - 1, 1)].best for i in range(count))
    values = [best for best in sampled if best is not None]
    low, high = min(values, default=0), max(values, default=0)
    levels = (round((v / 2 - low / 2) / (high / 2 - low / 2 or 1) * 7) for v in values)
    return Content.styled("".join("▁▂▃▄▅▆▇█"[level] for level in levels), "$success")
