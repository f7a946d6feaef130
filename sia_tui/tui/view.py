"""What the user looks at: the selected experiment, its diff, and the pane in front."""

from sia_tui.core.commands import Question
from sia_tui.core.events import Phase
from sia_tui.core.experiment import Candidate, Experiment
from sia_tui.tui.keymap import Keymap
from sia_tui.tui.run_state import RunState

PANES = ("metric", "history", "transcript", "diff", "guards")

Versions = tuple[str, str]  # old and new


class View(RunState):
    def __init__(self, *, stored: bool, attached: bool) -> None:
        super().__init__(stored=stored, attached=attached)
        self.keymap = Keymap({})
        self.shown_at: float | None = None  # when the question was painted, in key-event time
        self.selected: int | None = None  # an older experiment; None is live
        self.preview: Experiment | None = None  # the one that `confirm` would go back to
        self.picked: str | None = None  # the pane that the user chose
        self.narrow = self.zoomed = self.against_start = False
        self.query = ""
        self.compared: tuple[Versions | None, str] = (None, "")  # the last diff worked out

    def ask(self, question: Question | None) -> None:
        super().ask(question)
        self.shown_at = None
        self.show_question()

    # What is shown

    @property
    def displayed(self) -> Candidate | None:
        """The experiment that every pane shows."""
        if self.preview:
            return self.preview
        if self.selected is not None:
            return self.archive.open.get(self.selected) or self.archive.experiments[self.selected]
        return self.latest

    @property
    def position(self) -> int:
        """The displayed experiment's place in `rows`."""
        displayed = self.displayed
        return next((y for y, row in enumerate(self.rows) if row is displayed), 0)

    @property
    def base(self) -> Experiment | None:
        """The diff's base, if that is not the displayed experiment's parent."""
        displayed, archive = self.displayed, self.archive
        base = archive.best if self.preview else archive.baseline if self.against_start else None
        if not (base and displayed and displayed.version):
            return None
        return None if displayed.parent == base.n else base

    @property
    def versions(self) -> Versions | None:
        """The versions to diff, if the stored diff is against another base."""
        base, displayed = self.base, self.displayed
        if base and base.version and displayed and displayed.version:
            return base.version, displayed.version
        return None

    @property
    def diff(self) -> str | None:
        """None while it is being worked out."""
        if versions := self.versions:
            return self.compared[1] if self.compared[0] == versions else None
        return self.record(self.displayed).diff if self.displayed else ""

    @property
    def live(self) -> bool:
        return self.selected is None and self.preview is None

    @property
    def question_text(self) -> str:
        """The text of a question about settings or a broken evaluation, shown in the diff pane."""
        return self.question.text if self.live and self.question and self.question.n is None else ""

    @property
    def single(self) -> bool:
        """Whether one pane shows at a time."""
        return self.narrow or self.zoomed

    @property
    def focused_pane(self) -> str:
        """The pane with the focus. In the single-pane layout, it is the one shown."""
        if self.picked:
            return self.picked
        if self.preview or self.question_text:
            return "diff"
        if not self.single or (self.stored and self.selected is None):
            return "history"
        if self.question or self.selected is not None:
            return "diff"
        return "metric" if self.working.phase in (Phase.PAUSED, Phase.FINISHED) else "transcript"

    @property
    def unseen(self) -> Question | None:
        """The question, if it is displayed but has not been painted yet."""
        visible = not self.single or self.focused_pane == "diff"
        on_show = visible and self.live and self.diff is not None
        return self.question if on_show and self.shown_at is None else None

    # Where the user looks

    def show_question(self) -> None:
        """Show the diff pane, as nothing can be approved before its diff was painted."""
        unseen = self.live and self.question and self.shown_at is None
        if unseen and (self.single or self.question_text):
            self.picked = None

    def select(self, n: int | None) -> None:
        """Select an experiment. Selecting the latest returns to the live view."""
        self.selected = None if self.latest and n == self.latest.n else n
        self.preview = None
        if self.selected is not None:
            self.shown_at = None
        self.show_question()

    def step(self, older: int) -> None:
        if rows := self.rows:
            self.select(rows[max(0, min(self.position + older, len(rows) - 1))].n)

    def pick(self, pane: str) -> None:
        self.picked = pane

    def cycle(self, by: int) -> None:
        self.pick(PANES[(PANES.index(self.focused_pane) + by) % len(PANES)])

    def zoom(self) -> None:
        self.picked, self.zoomed = self.focused_pane, not self.zoomed

    def switch_base(self) -> None:
        self.against_start = not self.against_start
        if self.single:
            self.pick("diff")

    def start_preview(self) -> None:
        if isinstance(displayed := self.displayed, Experiment):
            self.preview, self.picked, self.shown_at = displayed, None, None

    def back_out(self) -> None:
        if self.query:
            self.query = ""
        elif self.preview:
            self.select(self.selected)
        else:
            self.selected, self.picked, self.zoomed = None, None, False
