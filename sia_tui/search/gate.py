"""The judge in gate mode. The user's script says what is better, and this rules out luck."""

from dataclasses import replace

from sia_tui.core.display import change
from sia_tui.core.experiment import Experiment
from sia_tui.core.score import Sampler, Score
from sia_tui.search.judge import Comparison, Judge, Samples, Settled
from sia_tui.search.secondary import TIE
from sia_tui.search.sequential import Ruling, SearchEffort

_BY_SCRIPT = "the script's decision"


class GateJudge(Judge):
    """A version's first score has the script's decision. The rest are of the benchmark alone."""

    async def estimate(self, sample: Sampler, *, afresh: bool = False) -> Comparison:
        first = await sample()
        if first.failure or self._why_unchecked(first):
            return Comparison(first)
        found = await super().estimate(_starting_with(first, sample), afresh=afresh)
        if found.score.metric is None:
            return found if found.score.failure else Comparison(first)
        return _as_of(first, found)

    async def compare(
        self,
        candidate: Sampler,
        rival: Experiment | None,
        sample_rival: Sampler,
        effort: SearchEffort | None,
        *,
        doubt_rival: bool = False,
        repeated: bool = False,
    ) -> Comparison:
        first, test = await candidate(), self.test()
        if first.failure:
            return Comparison(first, reason=first.failure.reason)
        noise = 0.0 if first.metric is None else test.noise(first.metric)
        is_replaced = rival is not None and rival.n != self._archive.best_n
        if not first.accepted:
            rejected = Comparison(first, reason=_BY_SCRIPT, noise=noise)
            return await self._for_secondary(rejected, candidate, rival, sample_rival) or rejected
        if is_replaced:  # such a winner is confirmed once it is merged
            return Comparison(first, True, _BY_SCRIPT, noise=noise)
        why = self._why_unchecked(first)
        if why or first.metric is None or rival is None or rival.metric is None:
            return _unchecked(first, why or "the best version has no metric")
        # The script chose it for its first score, so against noise that one is no evidence.
        sample = _starting_with(first, candidate) if test.memory and not noise else candidate
        found = await super().compare(sample, rival, sample_rival, None, doubt_rival=doubt_rival)
        if found.score.failure:
            return found
        if found.score.metric is None:
            return _unchecked(first, "a repeat printed no metric")
        gain = self._direction.gain(first.metric, rival.metric)
        by_secondary = self._secondary and gain == 0 and found.hold is None  # better, or worse
        found = _as_of(first, found)
        if not (found.noise or by_secondary) and gain <= 0:
            reason = f"{_BY_SCRIPT}, at {change(first.metric, rival.metric)} on a steady metric"
            return replace(found, better=True, reason=reason)
        verdict = "and the judge agrees" if found.better else "but the judge did not"
        return replace(found, reason=f"the script accepted it, {verdict}: {found.reason}")

    async def _for_secondary(
        self, rejected: Comparison, sample: Sampler, rival: Experiment | None, sample_rival: Sampler
    ) -> Comparison | None:
        """A tie that the script turned down. If it wins here, the script is asked anew."""
        first, test = rejected.score, self.test()
        if first.metric is None or rival is None or rival.metric is None:
            return None
        ties = self._direction.gain(rival.metric, first.metric) <= TIE * rejected.noise
        if self._why_unchecked(first) or not (self._secondary and ties):
            return None
        new, old = Samples(sample, [first]), Samples(sample_rival, rival=rival)
        try:
            tie = Ruling(False, first.metric, _BY_SCRIPT)
            found = self._comparison(test, new, await self._break_tie(test, tie, new, old, rival))
        except Settled as settled:
            return Comparison(settled.score) if settled.score.failure else None
        return _as_of(first, found if rival is self._archive.best else replace(found, memory=()))

    def _why_unchecked(self, score: Score) -> str:
        if score.metric is None:
            return "there is no metric"
        if score.from_script:
            return "the benchmark does not print the metric"
        return "`repeats` is 1" if self._settings.repeats == 1 else ""


def _as_of(first: Score, found: Comparison) -> Comparison:
    """With the first score's decision, log and files. Nothing is held in gate mode."""
    last = found.score
    others = {**first.others, **last.others}
    score = replace(
        first, metric=last.metric, others=others, kept_for=last.kept_for, against=last.against
    )
    return replace(found, score=score, hold=None)


def _unchecked(score: Score, why: str) -> Comparison:
    return Comparison(score, True, f"{_BY_SCRIPT}, not checked for noise: {why}")


def _starting_with(first: Score, sample: Sampler) -> Sampler:
    waiting = [first]

    async def next_score() -> Score:
        return waiting.pop() if waiting else await sample()

    return next_score
