"""The Meta and Feedback agents: a model proposer with prompts of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sia_tui.config.schema import Config
from sia_tui.core.bundled import bundled
from sia_tui.core.events import Event, Notice, Working
from sia_tui.core.experiment import Author, Direction, Experiment, Proposal, Status
from sia_tui.core.secrets import Secrets
from sia_tui.generations.feedback import Evidence, read_evidence
from sia_tui.generations.folders import RunFolder
from sia_tui.generations.task import PROGRAMS, Task
from sia_tui.propose.model import ModelProposer
from sia_tui.propose.prompt import PromptBuilder
from sia_tui.propose.proposer import Brief
from sia_tui.propose.visible_paths import VisiblePaths

_STALL = 3
_META_TRIES = 2  # unusable proposals before the reference agent is used instead
_OPENAI = "Call it through the OpenAI chat completions API at OPENAI_BASE_URL"
_SDKS = {
    "anthropic": "Call it through the Anthropic messages API at ANTHROPIC_BASE_URL, and no other.",
    "openai": f"{_OPENAI}, and no other.",
    "ollama": f"{_OPENAI}, or Ollama's own at OLLAMA_HOST.",
}


def has_stalled(direction: Direction, history: Sequence[Experiment]) -> bool:
    """True at every third proposal in a row that has set no record."""
    record, misses = None, 0
    for each in history:
        misses += 1
        if each.metric is not None and (record is None or direction.gain(each.metric, record) > 0):
            record, misses = each.metric, 0
    return misses > 0 and misses % _STALL == 0


class AgentProposer(ModelProposer):
    def __init__(
        self,
        config: Config,
        secrets: Secrets,
        task: Task,
        run: RunFolder,
        reference: Mapping[str, str],
        target_provider: str | None,
    ) -> None:
        visible = VisiblePaths.of(config, run.agent, (*task.hidden, bundled("tasks")), task.shown)
        own = config.model_copy(update={"root": run.agent, "target": (".",)})
        super().__init__(own, secrets, visible)
        self._needed = PROGRAMS[config.focus]
        self._task = task
        self._run = run
        self._reference = reference
        self._sdk = _SDKS[target_provider] if target_provider else ""

    async def propose(self, brief: Brief) -> Proposal:
        if brief.current:
            return await self._propose_as("Feedback agent", brief)
        failed = [e for e in brief.history if e.status in (Status.INVALID, Status.BLOCKED)]
        if not self._missing(self._reference) and len(failed) == len(brief.history) == _META_TRIES:
            why = f"{self.name} could not write an agent, so generation 1 is the reference agent"
            brief.emit(Notice(f"{why}.", warning=True))
            return Proposal(Author.MODEL, f"{why}.", self._reference)
        # Show the reference agent as the file to edit, so a reply can change or replace it.
        files = {**dict.fromkeys(self._needed, ""), **self._reference}
        proposal = await self._propose_as("Meta agent", replace(brief, files=files))
        edits = {**self._reference, **proposal.edits}
        if not proposal.problem and (missing := self._missing(edits)):
            return replace(proposal, edits={}, problem=f"the reply holds no {' or '.join(missing)}")
        return proposal if proposal.problem else replace(proposal, edits=edits)

    def _missing(self, files: Mapping[str, str]) -> list[str]:
        return [name for name in self._needed if not files.get(name, "").strip()]

    async def _propose_as(self, role: str, brief: Brief) -> Proposal:
        def emit(event: Event) -> None:
            brief.emit(replace(event, role=role) if isinstance(event, Working) else event)

        proposal = await super().propose(replace(brief, emit=emit))
        edits = dict(proposal.edits)
        notes = edits.pop("improvement.md", proposal.notes)  # notes, not a file of the agent
        return replace(proposal, edits=edits, notes=notes)

    def _prompt(self, brief: Brief, context_tokens: int, planning: bool) -> PromptBuilder:
        parent, evidence = brief.current, Evidence()
        if parent and parent.generation:
            folder = self._run.generation(parent.generation)
            evidence = read_evidence(self._task, folder, self._config.metric, self._hide)
        task = replace(
            self._task,
            description=self._hide(self._task.description),
            listing=self._hide(self._task.listing),
        )
        extra = {"meta": not parent, "parent": parent, "evidence": evidence}
        return replace(
            super()._prompt(brief, context_tokens, planning),
            examples=not parent,
            templates=__package__,
            extra=extra | {"task": task, "sdk": self._sdk},
        )
