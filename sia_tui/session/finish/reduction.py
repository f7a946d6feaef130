"""Learning which changes matter, by leaving each out in turn. See docs/results.md."""

import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from statistics import median

from sia_tui.config.schema import JudgeSettings
from sia_tui.core.display import change, counted, number
from sia_tui.core.experiment import Author, Direction, Experiment, Interval
from sia_tui.search.noise import WINDOW, centre, differences, spread, student
from sia_tui.search.sequential import BASELINE_REPEATS, MAX_PAIRS, MIN_PAIRS, SequentialTest
from sia_tui.session.finish.lineage import Lineage
from sia_tui.session.finish.result import ChangeDecision
from sia_tui.session.finish.undo import UndoConflict
from sia_tui.store.files import Files

# Each takes a version and its name, and may raise VersionFailed.
Measure = Callable[[Files, str], Awaitable[float]]
Check = Callable[[Files, str], Awaitable[None]]

# benchmarks/finish.py shows what a change to any of these does.
TOLERANCE = 0.1  # of the gain: the most that all the changes left out may cost together
TOLERANCE_SD = 1.5  # and no more than half of a gain that the judge is built to find
HARMLESS, HARMFUL = 0.975, 0.995  # one-sided, at each look

START, BEST, PATCH = "the start", "the best", "the patch"
_BY_HAND = "an edit by hand, which always stays"
_OVERWRITTEN = "later changes replaced all of it"
_NO_TRACE = "nothing of it is in the result"


class VersionFailed(Exception):
    """A version gives no score that can be trusted, or fails a check."""


def in_question(lineage: Lineage) -> list[int]:
    """The changes to leave out in turn. The newest is first, as it may rest on the others."""
    return [
        n
        for n, experiment in reversed(lineage.changes.items())
        if experiment.author != Author.HUMAN
        # A model's change comes back if the one that replaced it goes. A number need not.
        and not (experiment.author == Author.TUNER and n in lineage.overwritten)
    ]


def unreduced(lineage: Lineage, reason: str = "not tested") -> dict[int, ChangeDecision]:
    def decision(n: int, experiment: Experiment) -> ChangeDecision:
        if n in lineage.overwritten:
            return ChangeDecision(experiment, False, _OVERWRITTEN)
        by_hand = experiment.author == Author.HUMAN
        return ChangeDecision(experiment, True, _BY_HAND if by_hand else reason)

    return {n: decision(n, experiment) for n, experiment in lineage.changes.items()}


class Reduction:
    """Every version is compared with the best itself, so small losses cannot add up."""

    def __init__(
        self, lineage: Lineage, direction: Direction, noise: float, measure: Measure, check: Check
    ) -> None:
        """`noise` is what the session found; 0 if it found none, or did not look."""
        self._lineage, self._direction = lineage, direction
        self._measure, self._check = measure, check
        self._known_noise = noise
        self._starts: list[float] = []
        self._bests: list[float] = []

    @property
    def noise(self) -> float:
        """The standard deviation of one measurement. A best that is at a ceiling shows none."""
        spreads = (spread(differences(values)[-WINDOW:]) for values in (self._bests, self._starts))
        return next(filter(None, spreads), self._known_noise)

    def tolerance(self, gain: Interval) -> float:
        whole = self._direction.gain(gain.best, gain.start)
        return min(TOLERANCE * whole, TOLERANCE_SD * self.noise)

    async def whole_gain(self) -> Interval:
        """Measures the gain from the start to the best afresh."""
        for _ in range(BASELINE_REPEATS):
            if not self.noise:
                start, best = await self._start(), await self._best()
        if self.noise:
            return await self._judge.verify(self._start, self._best)
        gain = self._direction.gain(best, start)
        return Interval(start, best, gain, gain, BASELINE_REPEATS)

    async def reduce(
        self, gain: Interval, tell: Callable[[int, ChangeDecision], None]
    ) -> tuple[dict[int, ChangeDecision], Interval]:
        """What becomes of each change, and the gain of those that stay."""
        lineage, asked = self._lineage, in_question(self._lineage)
        decisions, files, value = unreduced(lineage), lineage.best, gain.best
        by_hand = (n for n, e in lineage.changes.items() if e.author == Author.HUMAN)
        kept = {*asked, *by_hand}
        for n in asked:
            try:
                without = lineage.without(n, kept, files)
                if without == files:
                    stays, reason = False, _OVERWRITTEN if n in lineage.overwritten else _NO_TRACE
                else:
                    stays, reason, found = await self._try(
                        without, f"the version without {lineage.name(n)}", gain
                    )
                    value = value if stays else found
            except UndoConflict:
                stays, reason = True, "a later change edits what it wrote"
            except VersionFailed as failed:
                stays, reason = True, str(failed)
            decisions[n] = ChangeDecision(lineage.changes[n], stays, reason)
            tell(n, decisions[n])
            if not stays:
                kept, files = kept - {n}, without
        self._settle(decisions, kept, files)
        if files == lineage.best:
            return decisions, gain
        if not self.noise:
            whole = self._direction.gain(value, gain.start)
            return decisions, Interval(gain.start, value, whole, whole, gain.pairs)
        if confirmed := await self._confirm(files, gain):
            return decisions, confirmed
        back = unreduced(
            lineage, "put back: without such changes, the patch fell short of the best"
        )
        return {
            n: decisions[n] if decisions[n].kept and back[n].kept else back[n] for n in back
        }, gain

    def _settle(self, decisions: dict[int, ChangeDecision], kept: set[int], files: Files) -> None:
        """Now that others are gone, a change may leave no trace, and a hand edit may be back."""
        for n in sorted(kept):
            experiment = self._lineage.changes[n]
            if not decisions[n].kept:
                decisions[n] = ChangeDecision(experiment, True, _BY_HAND)
            with suppress(UndoConflict):
                if self._lineage.without(n, kept, files) == files:
                    kept = kept - {n}
                    decisions[n] = ChangeDecision(experiment, False, _NO_TRACE)

    async def _try(self, files: Files, name: str, gain: Interval) -> tuple[bool, str, float]:
        """Whether the change that these files lack must stay, why, and what they measure."""
        weigh = self._weigh_in_pairs if self.noise else self._weigh_once
        stays, reason, value = await weigh(partial(self._measure, files, name), gain)
        if not stays:
            await self._check(files, name)
        return stays, f"without it, {reason}", value

    async def _weigh_once(
        self, sample: Callable[[], Awaitable[float]], gain: Interval
    ) -> tuple[bool, str, float]:
        value = await sample()
        if self._direction.gain(value, gain.best) < 0:
            return True, f"{number(value)} ({change(value, gain.best)})", value
        if await sample() != value:
            return True, "the metric is no longer steady", value
        same = value == gain.best
        return False, f"{number(value)}, {'the same as' if same else 'better than'} the best", value

    async def _weigh_in_pairs(
        self, sample: Callable[[], Awaitable[float]], gain: Interval
    ) -> tuple[bool, str, float]:
        """A change goes only once its loss is shown to be small: doubt lets it stay."""
        values: list[float] = []
        for pairs in range(1, MAX_PAIRS + 1):
            values.append(await sample())
            await self._best()
            loss, error = self._loss(values)
            freedom = min(len(self._bests) - 1, WINDOW)
            most = loss + student(HARMLESS, freedom) * error
            harmless = pairs >= MIN_PAIRS and most < self.tolerance(gain)
            too_large = pairs > MIN_PAIRS and loss - error > self.tolerance(gain)
            harmful = too_large or loss > student(HARMFUL, freedom) * error
            if harmless or harmful:
                break
        new, old = median(values), median(self._bests[-pairs:])
        found = f"{number(new)} against {number(old)} in {counted(pairs, 'pair')}"
        if harmless:
            found += ": no loss that matters"
        elif not harmful:
            found += ": too close to call"
        return not harmless, found, values[-1]

    async def _confirm(self, files: Files, gain: Interval) -> Interval | None:
        """The patch was chosen for measuring well, so only fresh measurements can vouch for it."""
        values: list[float] = []

        async def patch() -> float:
            values.append(await self._measure(files, PATCH))
            await self._best()
            return values[-1]

        try:
            fresh = await self._judge.verify(self._start, patch)
        except VersionFailed:
            return None
        return fresh if self._loss(values)[0] <= self.tolerance(gain) and fresh.low > 0 else None

    def _loss(self, values: list[float]) -> tuple[float, float]:
        """The loss against the best's measurements that were paired with these, and its error."""
        losses = list(map(self._direction.gain, self._bests[-len(values) :], values))
        unit = max(self.noise, spread(differences(values))) * math.sqrt(2)
        return centre(losses, unit), unit / math.sqrt(len(values))

    @property
    def _judge(self) -> SequentialTest:
        return SequentialTest(self._direction, JudgeSettings())

    async def _start(self) -> float:
        self._starts.append(await self._measure(self._lineage.start, START))
        return self._starts[-1]

    async def _best(self) -> float:
        self._bests.append(await self._measure(self._lineage.best, BEST))
        return self._bests[-1]
