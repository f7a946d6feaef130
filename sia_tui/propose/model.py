"""The model proposer: builds the prompt, and passes it to the configured method."""

from dataclasses import replace

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.errors import SiaError
from sia_tui.core.experiment import Proposal, Usage
from sia_tui.core.secrets import Secrets
from sia_tui.propose.builtin import BuiltinMethod
from sia_tui.propose.context import read_context, read_scripts
from sia_tui.propose.layout import FileOrder
from sia_tui.propose.logs import condensed
from sia_tui.propose.memory import recall
from sia_tui.propose.method import ProposalJob
from sia_tui.propose.outside.method import OutsideMethod
from sia_tui.propose.outside.programs import ADAPTERS
from sia_tui.propose.prompt import PromptBuilder
from sia_tui.propose.proposer import Brief
from sia_tui.propose.scratch.folders import Scratches
from sia_tui.propose.visible_paths import VisiblePaths

_MOST_UNUSABLE = 5  # proposals in a row


class ModelProposer:
    def __init__(
        self, config: Config, secrets: Secrets, visible: VisiblePaths | None = None
    ) -> None:
        """`config.llm` must be resolved. `visible` is what an agent may see, if not the project."""
        impl = config.llm.agent_impl or "direct"
        is_outside = impl == "command" or (impl in ADAPTERS and ADAPTERS[impl].installed)
        self._method = OutsideMethod(config) if is_outside else BuiltinMethod(config)
        self.name = self._method.name
        self._secrets = secrets
        self._scope = Scope.of(config)
        self._config = config
        self._context = read_context(config, self._scope)
        self._context_tokens = 0
        self._problems: list[str] = []  # of the proposals since the last one with an edit
        self._visible = visible or VisiblePaths.of(config)
        self._scratches = Scratches(config, secrets, self._visible)
        self._scripts: dict[str, dict[str, str]] = {}  # for each `Experiment.evaluator`
        self._order = FileOrder()

    async def prepare(self) -> None:
        self._context_tokens = await self._method.prepare()

    async def close(self) -> None:
        await self._scratches.close()
        await self._method.close()

    async def propose(self, brief: Brief) -> Proposal:
        """Raises SiaError if the proposals before it keep bringing no edit."""
        if len(self._problems) >= _MOST_UNUSABLE:
            raise SiaError(
                f"{len(self._problems)} proposals in a row from {self.name} held no usable edit."
                f" The last: {self._problems[-1]}.",
                "Read the replies with `sia show`. Then resume, perhaps with another --model.",
            )
        await self.prepare()
        job = self._job(brief, await brief.diagnose(), planning=False)
        proposal = await self._method.answer(job)
        self._order.want(proposal.edits)
        problem = self._secrets.mask(proposal.problem) or "it changed nothing"
        self._problems = [] if proposal.edits else [*self._problems, problem]
        return proposal

    async def plan(self, brief: Brief) -> Proposal:
        """The hypothesis is a list of ranked ideas, and the edits carry out the first."""
        await self.prepare()
        return await self._method.answer(self._job(brief, await brief.diagnose(), planning=True))

    async def check(self) -> Usage:
        """Make one tiny call. Raises SiaError if the model does not answer."""
        await self.prepare()
        return await self._method.check()

    def estimate(self, brief: Brief, diagnosis: str = "") -> Usage:
        """What one proposal is likely to use, with no repairs and no cache. Needs `prepare`."""
        return self._method.estimate(self._job(brief, diagnosis, planning=False))

    def _job(self, brief: Brief, diagnosis: str, planning: bool) -> ProposalJob:
        diagnosis = condensed(self._hide(diagnosis).replace(f"{self._config.root}/", ""))
        prompt = replace(self._prompt(brief, self._context_tokens, planning), diagnosis=diagnosis)
        return ProposalJob(brief, prompt, self._scope, self._secrets, self._scratches)

    def _prompt(self, brief: Brief, context_tokens: int, planning: bool) -> PromptBuilder:
        series = brief.current.evaluator if brief.current else ""
        if series not in self._scripts:  # a new series starts when one of them is edited
            self._scripts[series] = read_scripts(self._config, self._visible)
        context, scripts = self._context, self._scripts[series]
        return PromptBuilder(
            self._config,
            context_tokens,
            {p: self._hide(context[p]) for p in context if p not in brief.files},
            {p: self._hide(scripts[p]) for p in scripts if not (p in brief.files or p in context)},
            {path: self._secrets.mask(brief.files[path]) for path in sorted(brief.files)},
            recall(brief, self._config, self._hide),
            self._hide,
            planning,
            self._order,
        )

    def _hide(self, text: str) -> str:
        """Removes secrets and the hold-out command. Unlike masking, this cannot be reversed."""
        holdout = self._config.holdout
        return self._secrets.mask(text.replace(holdout, "[hidden]") if holdout else text)
