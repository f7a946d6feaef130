"""`llm.strong_model`: a second proposer, which is asked when the usual one has stalled."""

from collections.abc import Callable
from dataclasses import replace

from sia_tui.config.schema import Config
from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Notice, Said, Voice
from sia_tui.core.experiment import Proposal
from sia_tui.propose.proposer import Brief, Proposer
from sia_tui.providers.catalog import strong_settings


def with_strong_model(
    config: Config,
    proposer_for: Callable[[Config], Proposer],
    is_stalled: Callable[[Brief], bool] = lambda brief: brief.step > 0,
) -> Proposer:
    usual, llm = proposer_for(config), strong_settings(config.llm)
    if not llm:
        return usual
    return _Escalating(usual, proposer_for(config.model_copy(update={"llm": llm})), is_stalled)


class _Escalating:
    def __init__(
        self, usual: Proposer, strong: Proposer, is_stalled: Callable[[Brief], bool]
    ) -> None:
        self.name = usual.name
        self._usual = usual
        self._strong = strong
        self._is_stalled = is_stalled

    async def prepare(self) -> None:
        await self._usual.prepare()

    async def propose(self, brief: Brief) -> Proposal:
        """A run that the usual model could carry on does not end for the strong one's sake."""
        if self._is_stalled(brief):
            brief.emit(Notice(f"The search has stalled, so #{brief.n} is {self._strong.name}'s."))
            try:
                return await _signed(self._strong, brief)
            except (SiaError, LimitReached) as error:
                why = error.detail if isinstance(error, LimitReached) else error.message
                text = f"{self.name} writes #{brief.n} instead: {why}"
                brief.emit(Notice(text, warning=True))
        return await _signed(self._usual, brief)

    async def close(self) -> None:
        await self._usual.close()
        await self._strong.close()


async def _signed(proposer: Proposer, brief: Brief) -> Proposal:
    header = f"[sia] Asking {proposer.name}.\n"
    brief.emit(Said(brief.n, Voice.TOOL, header))
    proposal = await proposer.propose(brief)
    return replace(proposal, model=proposer.name, reply=f"{header}\n{proposal.reply}")
