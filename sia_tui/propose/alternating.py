"""Alternates between a model and the tuner, which tunes the numbers that the model wrote."""

from contextlib import suppress

from sia_tui.core.errors import LimitReached
from sia_tui.core.experiment import Proposal
from sia_tui.propose.proposer import Brief, Proposer


class AlternatingProposer:
    def __init__(self, model: Proposer, tuner: Proposer, share: float) -> None:
        self.name = f"{model.name} + {tuner.name}"
        self._model = model
        self._tuner = tuner
        self._share = share

    async def prepare(self) -> None:
        await self._model.prepare()
        await self._tuner.prepare()

    async def propose(self, brief: Brief) -> Proposal:
        # No new numbers make another approach, or mend one that has crashed.
        needs_ideas = brief.step == 1 or (
            brief.step and brief.current and brief.current.metric is None
        )
        if not needs_ideas and int(brief.n * self._share) > int((brief.n - 1) * self._share):
            with suppress(LimitReached):  # the tuner is exhausted, so the model proposes
                return await self._tuner.propose(brief)
        return await self._model.propose(brief)

    async def close(self) -> None:
        await self._model.close()
        await self._tuner.close()
