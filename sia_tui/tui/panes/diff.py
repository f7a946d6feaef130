"""An experiment's hypothesis, what became of it, and its change."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from textual.content import Content
from textual.timer import Timer

from sia_tui.core.display import visible
from sia_tui.core.experiment import Candidate, Experiment
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.patch import FILE, GAP, NOTE, Row, changed_words, parse
from sia_tui.tui.syntax import coloured
from sia_tui.tui.words import MARKS, figure, folds, literal, name, outcome, phrase, spaced, wrapped

SETTLE = 0.15  # seconds without a move before highlighting, which doubles a diff's drawing time
LONG = 2000  # lexing and comparing a longer line would hold up the screen
SIGNS = {
    "+": ("$success", "on $diff-added", "bold underline on $diff-added-word"),
    "-": ("$error", "on $diff-removed", "bold underline on $diff-removed-word"),
    " ": ("$muted", "", ""),
}


class Diff(Pane):
    _head: Sequence[Content] = ()
    _rows: Sequence[tuple[Row, slice]] = ()
    _digits = 0
    _laid_out: object = None
    _about: object = None
    _selected: int | None = None
    _settling: Timer | None = None  # while it runs, code is drawn plain

    def lay_out(self) -> int:
        view = self.view
        subject, base, diff = view.subject, view.base, view.diff
        key = (subject, base, diff, view.settings, view.preview, view.against_start, self.columns)
        if key != self._laid_out:
            self._laid_out, self._rows = key, ()
            self.entitle()
            if view.settings:
                about = "broken evaluation" if view.broken else "changed settings"
                head = [Content(literal(line)) for line in view.settings.split("\n")]
                self.entitle(Content.styled(about, "$foreground"))
            elif subject:
                head = list(self._summary(subject, diff))
                self._show(subject, parse(diff or ""))
            else:
                head = [Content.styled("No proposal yet.", "$muted")]
            self._head = [row for line in head for row in wrapped(line, self.columns)]
        if (shown := (subject and subject.n, base, view.settings)) != self._about:
            self._about, self.top = shown, 0
        if view.selected != self._selected:
            self._selected = view.selected
            if self._settling:
                self._settling.stop()
            self._settling = self.set_timer(SETTLE, self._colour)
        return len(self._head) + len(self._rows)

    def _colour(self) -> None:
        self._settling = None
        self.redraw()

    def text(self, y: int) -> str:
        if y < len(self._head):
            return self._head[y].plain
        row, part = self._rows[y - len(self._head)]
        return "" if part.start else row.text

    def clipping(self) -> tuple[str, str]:
        return "the diff", visible(self.view.settings or self.view.diff or "")

    def line(self, y: int) -> Content:
        if y < len(self._head):
            return self._head[y]
        row, part = self._rows[y - len(self._head)]
        if row.kind == FILE:
            rule = "─" * (self.columns - len(row.text[part]) - 1)
            return Content.assemble((row.text[part], "bold $primary"), (f" {rule}", "$frame"))
        if row.kind in (GAP, NOTE):
            return Content.styled(row.text[part] or "┄" * self.columns, "$muted")
        colour, background, _ = SIGNS[row.kind]
        line = Content.assemble(
            (f"{'' if part.start else row.number:>{self._digits}} ", "$muted"),
            (f"{row.kind} ", f"bold {colour}"),
            row.text[part]
            if self._settling
            else _code(row.kind, row.text, row.other, row.path)[part],
        )
        return line.truncate(self.columns, pad=True).stylize_before(background)

    def _show(self, subject: Candidate, rows: list[Row]) -> None:
        self._digits = len(str(max((row.number or 0 for row in rows), default=0)))
        width = self.columns - self._digits - 3
        self._rows = [(row, part) for row in rows for part in folds(row.text, width)]
        kinds = [row.kind for row in rows]
        counts = Content.assemble(
            (f"+{kinds.count('+')}", "$success"), " ", (f"-{kinds.count('-')}", "$error")
        )
        files = f"{kinds.count(FILE)} files" if kinds.count(FILE) > 1 else ""
        self.entitle(
            Content.styled(self._comparison(subject), "$foreground"),
            Content(files),
            counts if rows else Content(),
        )

    def _comparison(self, subject: Candidate) -> str:
        view, state = self.view, self.view.state
        if view.preview and state.best:
            return f"from {name(state.best)} to {name(subject)}"
        if view.against_start and state.baseline and subject.version:
            start = name(state.baseline) if view.task else "the start"
            return name(subject) + ("" if subject is state.baseline else f" against {start}")
        if subject.parent is None:
            return name(subject)
        parent = state.experiments.get(subject.parent)
        return f"{name(subject)} against {name(parent) if parent else f'#{subject.parent}'}"

    def _summary(self, subject: Candidate, diff: str | None) -> Iterator[Content]:
        if subject.hypothesis:
            yield phrase(subject.hypothesis, "bold")
        if isinstance(subject, Experiment):
            result = Content.styled(outcome(subject, self.view.state), MARKS[subject.status][1])
            yield spaced([result, phrase(subject.reason, "$muted")])
            facts = {"hold-out": subject.holdout, "noise": subject.noise or None, **subject.others}
            if subject.generation:  # its reason has the counts
                facts = {"unseen": subject.holdout}
            if figures := spaced(
                Content.assemble(phrase(label, "$muted"), f" {figure(subject, value)}")
                for label, value in facts.items()
                if value is not None
            ):
                yield figures
        yield Content()
        if diff is None:
            yield Content.styled("Comparing…", "$muted")
        elif not diff and self.view.base:
            yield Content.styled("The files are the same.", "$muted")


@lru_cache(maxsize=128)
def _code(kind: str, text: str, other: str | None, path: str) -> Content:
    if len(text) > LONG:
        return Content(text)
    code = coloured(text, path)
    for start, end in changed_words(text, other[:LONG]) if other else ():
        code = code.stylize(SIGNS[kind][2], start, end)
    return code
