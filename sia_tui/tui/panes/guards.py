"""The guard's verdicts on the displayed experiment, the worst first."""

from textual.content import Content
from textual.geometry import Size

from sia_tui.core.experiment import Level, Verdict
from sia_tui.tui.formatting import inline_text, spaced, wrapped
from sia_tui.tui.panes.pane import Pane

STYLES = {Level.BLOCK: "$error", Level.WARN: "$warning", Level.PASS: "$success"}


class GuardsPane(Pane):
    def lay_out(self) -> None:
        displayed = self.view.displayed
        verdicts = displayed.verdicts if displayed and not self.view.question_text else ()
        blocks, warnings, passes = ([v for v in verdicts if v.level is level] for level in STYLES)
        lines = [_finding(verdict) for verdict in blocks + warnings]
        if passes:
            lines.append(spaced([_level(Level.PASS), *(inline_text(v.rule) for v in passes)]))
        lines = lines or [Content.styled("Nothing to judge.", "$muted")]
        self.lines = [row for line in lines for row in wrapped(line, self.columns)]
        self.count = len(self.lines)
        self.set_title(
            Content.styled(f"#{displayed.n}" if displayed and verdicts else "", "$foreground"),
            *(
                Content.styled(f"{len(found)} {found[0].level}", STYLES[found[0].level])
                for found in (blocks, warnings)
                if found
            ),
        )

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self.columns = max(width, 1)
        self.lay_out()
        return self.count


def _level(level: Level) -> Content:
    emphasis = "bold" if level is Level.PASS else "bold reverse"
    return Content.styled(level.upper(), f"{emphasis} {STYLES[level]}")


def _finding(verdict: Verdict) -> Content:
    place = ":".join(str(part) for part in (verdict.file, verdict.line) if part)
    rule = inline_text(verdict.rule, f"bold {STYLES[verdict.level]}")
    return spaced(
        [_level(verdict.level), rule, inline_text(place, "$muted"), inline_text(verdict.detail)]
    )
