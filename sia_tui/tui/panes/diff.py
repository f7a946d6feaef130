"""An experiment's hypothesis, what became of it, and its change."""

from collections.abc import Iterator, Mapping, Sequence

from textual.content import Content
from textual.timer import Timer

from sia_tui.core.display import number, visible
from sia_tui.core.experiment import Author, Candidate, Experiment
from sia_tui.report.patch import FILE, DiffLine
from sia_tui.tui.diff_lines import coloured, counterparts, printable_lines
from sia_tui.tui.formatting import (
    PART,
    inline_text,
    mark,
    outcome,
    printable,
    spaced,
    wrap_slices,
    wrapped,
)
from sia_tui.tui.panes.pane import Pane

SETTLE = 0.15  # seconds without a move before highlighting, which doubles a diff's drawing time
SIGNS = {
    "+": ("$success", "on $diff-added"),
    "-": ("$error", "on $diff-removed"),
    " ": ("$muted", ""),
}


class DiffPane(Pane):
    _head: Sequence[Content] = ()
    _rows: Sequence[tuple[DiffLine, slice]] = ()
    _counterparts: Mapping[DiffLine, str]
    _digits = 0
    _settling: Timer | None = None  # while it runs, code is drawn plain

    def lay_out(self) -> None:
        view, displayed = self.view, self.view.displayed
        content = (displayed, displayed and view.account.label(displayed), view.base, view.diff)
        mode = (view.question_text, view.preview, view.against_start)
        if self.changed("rows", (content, mode, self.columns, self.keymap.key(self.pane))):
            self._fill()
        if self.changed("subject", (displayed and displayed.n, view.base, view.question_text)):
            self.top = 0
        if self.changed("selection", view.selected):
            if self._settling:
                self._settling.stop()
            self._settling = self.set_timer(SETTLE, self._colour)

    def _fill(self) -> None:
        view, self._rows = self.view, ()
        if view.question_text:
            about = "broken evaluation" if view.broken else "changed settings"
            head = [Content(printable(line)) for line in view.question_text.split("\n")]
            self.set_title(Content.styled(about, "$foreground"))
        elif view.displayed:
            head = list(self._summary(view.displayed, view.diff))
            self._show(view.displayed, printable_lines(view.diff or ""))
        else:
            head = [Content.styled("No proposal yet.", "$muted")]
            self.set_title()
        self._head = [row for line in head for row in wrapped(line, self.columns)]
        self.count = len(self._head) + len(self._rows)

    def _colour(self) -> None:
        self._settling = None
        self.redraw()

    def text(self, y: int) -> str:
        if y < len(self._head):
            return self._head[y].plain
        row, part = self._rows[y - len(self._head)]
        return "" if part.start else row.text

    def copyable(self) -> tuple[str, str]:
        return "the diff", visible(self.view.question_text or self.view.diff or "")

    def line(self, y: int) -> Content:
        if y < len(self._head):
            return self._head[y]
        row, part = self._rows[y - len(self._head)]
        if row.kind == FILE:
            rule = "─" * (self.columns - len(row.text[part]) - 1)
            return Content.assemble((row.text[part], "bold $primary"), (f" {rule}", "$frame"))
        if row.kind not in SIGNS:
            return Content.styled(row.text[part] or "┄" * self.columns, "$muted")
        colour, background = SIGNS[row.kind]
        line = Content.assemble(
            (f"{'' if part.start else row.number:>{self._digits}} ", "$muted"),
            (f"{row.kind} ", f"bold {colour}"),
            (row.text if self._settling else coloured(row, self._counterparts.get(row)))[part],
        )
        return line.truncate(self.columns, pad=True).stylize_before(background)

    def _show(self, shown: Candidate, rows: list[DiffLine]) -> None:
        self._counterparts = counterparts(rows)
        self._digits = len(str(max((row.number or 0 for row in rows), default=0)))
        width = self.columns - self._digits - 3
        self._rows = [(row, part) for row in rows for part in wrap_slices(row.text, width)]
        kinds = [row.kind for row in rows]
        counts = Content.assemble(
            (f"+{kinds.count('+')}", "$success"), " ", (f"-{kinds.count('-')}", "$error")
        )
        files = f"{kinds.count(FILE)} files" if kinds.count(FILE) > 1 else ""
        self.set_title(
            Content.styled(self._comparison(shown), "$foreground"),
            Content(files),
            counts if rows else Content(),
        )

    def _comparison(self, shown: Candidate) -> str:
        view, archive, name = self.view, self.view.archive, self.view.account.name
        if view.preview and archive.best:
            return f"from {name(archive.best)} to {name(shown)}"
        if view.against_start and archive.baseline and shown.version:
            start = name(archive.baseline) if view.task else "the start"
            return name(shown) + ("" if shown is archive.baseline else f" against {start}")
        base = view.account.base(shown)
        return f"{name(shown)} against {name(base)}" if base else name(shown)

    def _summary(self, shown: Candidate, diff: str | None) -> Iterator[Content]:
        if shown.hypothesis:
            yield inline_text(shown.hypothesis, "bold")
        if isinstance(shown, Experiment):
            account = self.view.account
            result = Content.styled(outcome(account, shown), mark(account, shown)[1])
            yield spaced([result, inline_text(shown.reason, "$muted")])
            facts = {"hold-out": shown.holdout, "noise": shown.noise or None}
            facts |= account.printed(shown.others)
            if shown.generation:  # its reason has the counts
                facts = {"unseen": shown.holdout}
            show = account.score if shown.generation else number
            if figures := spaced(
                Content.assemble(inline_text(label, "$muted"), f" {show(value)}")
                for label, value in facts.items()
                if value is not None
            ):
                yield figures
        yield from self._origin(shown)
        yield Content()
        if diff is None:
            yield Content.styled("Comparing…", "$muted")
        elif not diff and self.view.base:
            yield Content.styled("The files are the same.", "$muted")

    def _origin(self, shown: Candidate) -> Iterator[Content]:
        """The diff is against the best version, so it has the edits of these experiments too."""
        account, archive = self.view.account, self.view.archive
        if shown.step:
            what = "A change" if shown.step == 1 else f"Follow-up {shown.step - 1} to a change"
            yield Content.styled(f"{what} of approach, after many misses.", "$muted")
        if shown.parents and shown.author is not Author.SIA:
            yield Content.styled("Built on this one, whose edits are in the diff too:", "$muted")
        for part in (archive.experiments[n] for n in shown.parents):
            name, result = account.name(part), f"{part.label} {account.step(part).change}".strip()
            line = Content.assemble(
                PART, f" {name} ", (result, "$muted"), " ", inline_text(part.hypothesis)
            )
            yield line.truncate(self.columns, ellipsis=True)
