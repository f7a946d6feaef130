"""The guard's verdicts on the displayed experiment, the worst first."""

from collections.abc import Sequence

from textual.content import Content

from sia_tui.core.experiment import Level, Verdict
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.words import phrase, spaced, wrapped

STYLES = {Level.BLOCK: "$error", Level.WARN: "$warning", Level.PASS: "$success"}


class Guards(Pane):
    _lines: Sequence[Content] = ()

    def lay_out(self) -> int:
        subject = self.view.subject
        verdicts = subject.verdicts if subject and not self.view.settings else ()
        blocks, warnings, passes = ([v for v in verdicts if v.level is level] for level in STYLES)
        lines = [_finding(verdict) for verdict in blocks + warnings]
        if passes:
            lines.append(spaced([_level(Level.PASS), *(phrase(v.rule) for v in passes)]))
        lines = lines or [Content.styled("Nothing to judge.", "$muted")]
        self._lines = [row for line in lines for row in wrapped(line, self.columns)]
        self.entitle(
            Content.styled(f"#{subject.n}" if subject and verdicts else "", "$foreground"),
            *(
                Content.styled(f"{len(found)} {found[0].level}", STYLES[found[0].level])
                for found in (blocks, warnings)
                if found
            ),
        )
        return len(self._lines)

    def line(self, y: int) -> Content:
        return self._lines[y]


def _level(level: Level) -> Content:
    emphasis = "bold" if level is Level.PASS else "bold reverse"
    return Content.styled(level.upper(), f"{emphasis} {STYLES[level]}")


def _finding(verdict: Verdict) -> Content:
    place = ":".join(str(part) for part in (verdict.file, verdict.line) if part)
    rule = phrase(verdict.rule, f"bold {STYLES[verdict.level]}")
    return spaced([_level(verdict.level), rule, phrase(place, "$muted"), phrase(verdict.detail)])
