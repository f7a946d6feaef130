"""A model and the tuner in turn: the tuner polishes the numbers in what the model wrote."""

from contextlib import suppress

from sia_tui.core.errors import LimitReached
from sia_tui.core.experiment import Proposal
from sia_tui.propose.proposer import Brief, Proposer


class Shared:
    def __init__(self, model: Proposer, tuner: Proposer, share: float) -> None:
        self.name = f"{model.name} + {tuner.name}"
        self._model = model
        self._tuner = tuner
        self._share = share

    async def prepare(self) -> None:
        await self._model.prepare()
        await self._tuner.prepare()

    async def propose(self, brief: Brief) -> Proposal:
        if int(brief.n * self._share) > int((brief.n - 1) * self._share):
            with suppress(LimitReached):  # with no number left to try, the turn is the model's
                return await self._tuner.propose(brief)
        return await self._model.propose(brief)

    async def close(self) -> None:
        await self._model.close()
        await self._tuner.close()
