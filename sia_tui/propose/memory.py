"""The part of the session's history that goes into a prompt."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile

from sia_tui.config.schema import Config
from sia_tui.core.display import number
from sia_tui.core.experiment import Author, Experiment, Status, carriers, included, lineage
from sia_tui.core.notebook import Section
from sia_tui.propose.logs import case_lines, condensed, new_lines, shortened, worst_cases
from sia_tui.propose.proposer import Brief
from sia_tui.search.cases import means, movements

_REMEMBERED, _RECENT = 120, 12  # attempts; those before the recent ones get a shorter line
_HELD_SHOWN, _DISCARDS_SHOWN = 4, 2  # near misses, with their diffs
_STUCK_AFTER = 5
_RAN = (Status.CRASHED, Status.DISCARDED, Status.HELD)
_UNMEASURED = (Status.INVALID, Status.VOID, Status.BLOCKED)


@dataclass(frozen=True)
class Details:
    """What one measured change was, and what it did."""

    n: int
    crashed: bool
    held: bool
    diff: str
    output: str  # of a miss that ran to its end, only the lines that the current version lacks
    others: str  # its other metrics, each beside its parent's
    fixed: Sequence[str]  # the cases on which it beats its parent
    broke: Sequence[str]  # a line for each case on which it is worse


@dataclass(frozen=True)
class Memory:
    """The history for the templates. It has no hold-out values, so a prompt cannot leak one."""

    # A line for each attempt, oldest first, under kept, held, tried, unmeasured or rejected.
    attempts: Mapping[str, Sequence[str]]
    notes: Sequence[str]
    notebook: Sequence[str]  # numbered, so that a reply can drop an entry
    left: int  # the most attempts that can follow this one
    ideas: str = ""  # those of the notebook
    current: Details | None = None
    is_best: bool = True  # the current version is
    metric: float | None = None
    beside: str = ""  # its secondary objectives and the like, each after a comma
    to_beat: float | None = None  # the best version's metric
    beside_best: str = ""
    reference: Mapping[str, float] = field(default_factory=dict)  # see `Archive`
    worst: Sequence[str] = ()  # the current version's cases
    near: Sequence[Details] = ()  # the most promising first
    miss: Details | None = None  # the latest
    combining: bool = False  # some held changes wait to be combined
    waiting: Sequence[str] = ()  # not decided yet
    rank: int = 0  # how many other proposals are being written in parallel
    step: int = 0  # as in `Candidate`
    stuck: bool = False
    noisy: bool = False  # so a reason's percentage is not that of the listed scores

    @property
    def evidence(self) -> list[str]:
        """Texts that may name the files that matter."""
        outputs = [each.output for each in (self.current, self.miss) if each]
        changed = (each.diff for each in (self.current, *self.near) if each)
        names = (row for diff in changed for row in diff.split("\n") if row.startswith("+++ "))
        return [*outputs, "\n".join(names), self.ideas]


def recall(brief: Brief, config: Config, hide: Callable[[str], str]) -> Memory:
    """`hide` removes what a model must not see from a text."""
    return _Recall(brief, config, hide).memory()


class _Recall:
    def __init__(self, brief: Brief, config: Config, hide: Callable[[str], str]) -> None:
        self._brief, self._config, self._hide = brief, config, hide
        self._beside, known = config.beside_the_metric, brief.experiments
        self._best = brief.best or brief.current
        self._latest = list(islice(reversed(brief.history), _REMEMBERED))
        self._ancestors = list(islice(lineage(self._best, known), _REMEMBERED))
        self._kept = {e.n: e for kept in self._ancestors for e in (kept, *included(kept, known))}
        self._promising = {e.n: e for held in brief.held for e in (*included(held, known), held)}
        self._shown = {}  # what the files hold beyond the best version
        if brief.current and brief.best:
            self._shown = {e.n: e for e in (*included(brief.current, known), brief.current)}

    def memory(self) -> Memory:
        brief, hide, current, best = self._brief, self._hide, self._brief.current, self._best
        notes = [hide(note) for note in brief.notes]
        notebook = [
            f"N{at} {each.section}{' (by the person)' if each.by_user else ''}: {hide(each.text)}"
            for at, each in enumerate(brief.notebook, 1)
        ]
        left = self._config.limits.max_iterations - brief.iterations - brief.rank - 1
        if not (current and best):
            return Memory(self._attempts(), notes, notebook, left)
        log, cases = brief.record(current.n).log, means(brief.cases(current))
        misses = _proposals(takewhile(lambda each: not each.adopted, self._latest))
        fruitless = takewhile(lambda miss: miss.n not in self._promising, misses)
        ideas = [miss for miss in fruitless if miss.status != Status.VOID and not miss.cut_off]
        ran = [m for m in misses if m.parent == best.n and m.n != current.n and m.status in _RAN]
        return Memory(
            self._attempts(),
            notes,
            notebook,
            left,
            ideas="\n".join(each.text for each in brief.notebook if each.section == Section.IDEA),
            current=self._details(current, condensed(hide(log), cases)),
            is_best=not brief.best,
            metric=current.metric,
            beside=self._values(current),
            to_beat=best.metric,
            beside_best=self._values(best),
            reference=brief.reference,
            worst=worst_cases(self._config.direction, cases, log, hide),
            near=[self._details(each) for each in self._near_misses(ran)],
            miss=self._latest_miss(ran[0], log) if ran else None,
            combining=bool(self._promising),
            waiting=[
                f"#{each.n}: {shortened(hide(each.hypothesis), 300)}" for each in brief.waiting
            ],
            rank=brief.rank,
            step=brief.step,
            stuck=len(ideas) >= _STUCK_AFTER,
            noisy=any(each.noise for each in self._latest),
        )

    def _attempts(self) -> dict[str, list[str]]:
        every = {e.n: e for e in (*self._brief.rejected, *self._latest)}
        every |= self._kept | self._promising | self._shown
        recent, fates = {each.n for each in self._latest[:_RECENT]}, self._fates()
        groups = defaultdict[str, list[str]](list)
        for n, each in sorted(every.items()):
            is_idea = each.author != Author.SIA or n in recent
            if is_idea and each.status != Status.BASELINE:
                group = self._group(each)
                in_full = n in recent or group == "rejected"
                groups[group].append(self._line(each, fates.get(n, ""), in_full))
        return groups

    def _group(self, experiment: Experiment) -> str:
        if experiment.n in self._kept:
            return "kept"
        if experiment.status == Status.HELD or experiment.n in self._shown:
            return "held"
        if experiment.status == Status.REJECTED:
            return "rejected"
        return "unmeasured" if experiment.status in _UNMEASURED else "tried"

    def _fates(self) -> dict[int, str]:
        """What has become of experiments since they were decided. A later line overrides."""
        best, undone = self._best, (e for e in self._latest if e.adopted and e.n not in self._kept)
        carried = carriers(self._ancestors, self._brief.experiments)
        restored = [each for each in self._ancestors if not each.adopted]
        is_current = (e for e in restored if best and e.version == best.version)
        return {
            **{each.n: "kept, then undone by the user" for each in undone},
            **dict.fromkeys(self._promising, "promising"),
            **dict.fromkeys(self._shown, "in the files above"),
            **{part: f"kept with #{n}" for part, n in carried.items()},
            **{each.n: "chosen by the user" for each in restored},
            **{each.n: "the current version, chosen by the user" for each in is_current},
        }

    def _line(self, experiment: Experiment, fate: str, in_full: bool) -> str:
        status, metric = experiment.status, experiment.metric
        outcome = fate or ("not measured" if status in (Status.INVALID, Status.VOID) else status)
        if metric is not None:
            outcome = f"{outcome}, {number(metric)}{self._values(experiment)}"
        idea = shortened(self._hide(experiment.hypothesis), 500 if in_full else 140)
        line = f"#{experiment.n} {outcome}: {idea}"
        is_overruled = experiment.n in self._kept and not experiment.adopted
        if not experiment.reason or is_overruled or not (in_full or metric is None):
            return line
        width = 2000 if status == Status.REJECTED else 300 if in_full else 80
        return f"{line} [{shortened(self._hide(experiment.reason), width)}]"

    def _near_misses(self, ran: list[Experiment]) -> list[Experiment]:
        """The held changes that are expected to gain most, and the discards that came closest."""
        ties = (each for each in ran if each.status == Status.HELD)
        held = {each.n: each for each in (*reversed(self._brief.held), *ties)}
        unseen = _proposals(each for n, each in held.items() if n not in self._shown)
        discards = (each for each in ran if each.status == Status.DISCARDED)
        gain = self._config.direction.gain
        closest = {e.n: gain(e.metric, 0) for e in discards if e.metric is not None}
        numbers = sorted(closest, key=lambda n: -closest[n])[:_DISCARDS_SHOWN]
        return [
            *sorted(unseen, key=lambda each: -each.gain)[:_HELD_SHOWN],
            *(self._brief.experiments[n] for n in numbers),
        ]

    def _latest_miss(self, miss: Experiment, usual: str) -> Details:
        details, log = self._details(miss), self._hide(self._brief.record(miss.n).log)
        if not details.crashed:
            log = new_lines(log, "\n".join([self._hide(usual), *details.broke]))
        return replace(details, output=condensed(log))

    def _details(self, of: Experiment, output: str = "") -> Details:
        brief, hide = self._brief, self._hide
        record, parent = brief.record(of.n), of
        if of.parent is not None:
            parent = brief.experiments[of.parent]
        new, old = brief.cases(of), brief.cases(parent) if parent.evaluator == of.evaluator else ()
        signs = movements(self._config.direction, new, old)
        fixed = [hide(name) for name in signs if signs[name] > 0]
        worse = {name: value for name, value in means(new).items() if signs.get(name, 0) < 0}
        broke = [hide(row) for row in case_lines(worse, record.log).values()]
        crashed, held = of.status == Status.CRASHED, of.status == Status.HELD
        diff, others = hide(record.diff), hide(self._others(of, parent))
        return Details(of.n, crashed, held, diff, output, others, fixed, broke)

    def _others(self, of: Experiment, parent: Experiment) -> str:
        """Those that have changed come first."""
        names = [name for name in of.others if name != self._config.metric]
        before = {n: parent.others[n] for n in names if n in parent.others}
        before = {name: value for name, value in before.items() if value != of.others[name]}
        return ", ".join(
            f"{name} {number(of.others[name])}"
            + (f" (was {number(before[name])})" if name in before else "")
            for name in sorted(names, key=lambda name: name not in before)
        )

    def _values(self, of: Experiment) -> str:
        return "".join(f", {n} {number(of.others[n])}" for n in self._beside if n in of.others)


def _proposals(experiments: Iterable[Experiment]) -> list[Experiment]:
    """A combination has no idea of its own."""
    return [each for each in experiments if each.author != Author.SIA]
