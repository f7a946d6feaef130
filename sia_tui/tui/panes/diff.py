"""An experiment's hypothesis, what became of it, and its change."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from pygments.lexers import find_lexer_class_for_filename  # type: ignore[import-untyped]
from pygments.token import Token  # type: ignore[import-untyped]
from textual.content import Content
from textual.highlight import HighlightTheme, highlight

from sia_tui.core.display import number
from sia_tui.core.experiment import Candidate, Experiment
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.patch import FILE, GAP, NOTE, Row, changed_words, parse
from sia_tui.tui.words import MARKS, folds, outcome, phrase, spaced, wrapped

LONG = 2000  # lexing and comparing a longer line would hold up the screen
SIGNS = {
    "+": ("$success", "on $diff-added", "bold underline on $diff-added-word"),
    "-": ("$error", "on $diff-removed", "bold underline on $diff-removed-word"),
    " ": ("$muted", "", ""),
}


class Syntax(HighlightTheme):
    """No underline or background, which here mean that something changed."""

    STYLES = {  # noqa: RUF012
        Token: "$foreground",
        Token.Comment: "italic $muted",
        Token.Keyword: "$accent",
        Token.Operator.Word: "$accent",
        Token.Name.Builtin: "$primary",
        Token.Name.Function: "$primary",
        Token.Name.Class: "$primary",
        Token.Name.Tag: "$primary",
        Token.Generic.Heading: "$primary",
        Token.Number: "$warning",
        Token.String: "$secondary",
    }


class Diff(Pane):
    _head: Sequence[Content] = ()
    _rows: Sequence[tuple[Row, slice]] = ()
    _digits = 0
    _laid_out: tuple[Candidate | None, int] = (None, 0)

    def lay_out(self) -> int:
        subject = self.view.subject
        before, width = self._laid_out
        if subject is None:
            self._head = [Content.styled("No proposal yet.", "$muted")]
        elif subject is not before or width != self.columns:
            self._laid_out = (subject, self.columns)
            self._show(subject, parse(self.view.record.diff))
            if before is None or subject.n != before.n:
                self.scroll_to(y=0)
        return len(self._head) + len(self._rows)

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
            _code(row.kind, row.text, row.other, row.path)[part],
        )
        return line.truncate(self.columns, pad=True).stylize_before(background)

    def _show(self, subject: Candidate, rows: list[Row]) -> None:
        self._head = [row for line in self._summary(subject) for row in wrapped(line, self.columns)]
        self._digits = len(str(max((row.number or 0 for row in rows), default=0)))
        width = self.columns - self._digits - 3
        self._rows = [(row, part) for row in rows for part in folds(row.text, width)]
        kinds = [row.kind for row in rows]
        counts = Content.assemble(
            (f"+{kinds.count('+')}", "$success"), " ", (f"-{kinds.count('-')}", "$error")
        )
        files = f"{kinds.count(FILE)} files" if kinds.count(FILE) > 1 else ""
        against = "" if subject.parent is None else f" against #{subject.parent}"
        self.entitle(
            Content.styled(f"#{subject.n}{against}", "$foreground"),
            Content(files),
            counts if rows else Content(),
        )

    def _summary(self, subject: Candidate) -> Iterator[Content]:
        if subject.hypothesis:
            yield phrase(subject.hypothesis, "bold")
        if isinstance(subject, Experiment):
            result = Content.styled(outcome(subject, self.view.state), MARKS[subject.status][1])
            yield spaced([result, phrase(subject.reason, "$muted")])
            facts = {"hold-out": subject.holdout, "noise": subject.noise or None, **subject.others}
            if figures := spaced(
                Content.assemble(phrase(name, "$muted"), f" {number(value)}")
                for name, value in facts.items()
                if value is not None
            ):
                yield figures
        yield Content()


@lru_cache(maxsize=512)
def _code(kind: str, text: str, other: str | None, path: str) -> Content:
    """Lines are coloured one by one as they come into sight, so a long diff opens at once."""
    if len(text) > LONG:
        return Content(text)
    code = highlight(text, language=_language(path), theme=Syntax)
    for start, end in changed_words(text, other[:LONG]) if other else ():
        code = code.stylize(SIGNS[kind][2], start, end)
    return code


@lru_cache(maxsize=64)
def _language(path: str) -> str:
    lexer = find_lexer_class_for_filename(path)
    return str(lexer.aliases[0]) if lexer and lexer.aliases else "text"
