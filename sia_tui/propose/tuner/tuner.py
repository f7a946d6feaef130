"""The tuner: feeds the session's history to the search, and turns its moves into proposals."""

import asyncio
import random

from sia_tui.core.display import first_few, one_line
from sia_tui.core.errors import LimitReached
from sia_tui.core.events import Said, Voice
from sia_tui.core.evolve_blocks import has_blocks
from sia_tui.core.experiment import Author, Direction, Experiment, Proposal, Status
from sia_tui.propose.proposer import Brief
from sia_tui.propose.tuner.parameter import MoveResult
from sia_tui.propose.tuner.program import Point, Programs
from sia_tui.propose.tuner.search import TunerMove

_NAMED = 3  # constants in a hypothesis; the transcript lists them all


class Tuner:
    """Rebuilds its state from the history, so a resumed session proposes the same moves."""

    name = "tuner"

    def __init__(self, direction: Direction, seed: int) -> None:
        self._direction = direction
        self._seed = seed
        self._programs = Programs()
        self._seen = 0  # how many experiments of the history it has read
        self._points: dict[int, tuple[Point, Experiment]] = {}

    async def prepare(self) -> None:
        pass

    async def close(self) -> None:
        pass

    async def propose(self, brief: Brief) -> Proposal:
        while self._seen < len(brief.history):
            self._learn(brief.history[self._seen], brief)
            self._seen += 1
            await asyncio.sleep(0)  # catching up with a long session can be cancelled
        here = self._programs.locate(brief.files, None)
        program = here.program
        if not program.places:
            targets = one_line(", ".join(brief.files), 80) or "the targets"
            if any(map(has_blocks, brief.files.values())):
                targets += ", between the EVOLVE-BLOCK markers"
            raise LimitReached(
                "exhausted",
                f"The tuner found no numeric constants in {targets}."
                " Give the numbers to tune a name (LIMIT = 10), or use a model with --provider.",
            )
        program.tried.add(here.key)
        for other in brief.waiting:
            point = self._programs.locate(brief.files_of(other.version or ""), here)
            point.program.tried.add(point.key)
        loss = self._loss(brief.current) if brief.current else None
        rng = random.Random(f"{self._seed} {brief.n}")
        for move in program.search.moves(here.values, loss, brief.n, rng):
            if (key := here.moved(move.values).key) not in program.tried:
                program.tried.add(key)  # another worker's brief may be older than this proposal
                hypothesis, reply = _describe(here, move)
                brief.emit(Said(brief.n, Voice.REPLY, reply))
                edits, constants = program.edit(brief.files, move.values), (*move.values.items(),)
                return Proposal(Author.TUNER, hypothesis, edits, reply=reply, constants=constants)
        raise LimitReached(
            "exhausted",
            "The tuner has tried every value within its reach of the current constants."
            " Edit one by hand to search elsewhere, or use a model with --provider.",
        )

    def _learn(self, experiment: Experiment, brief: Brief) -> None:
        ours = experiment.author is Author.TUNER
        written_on = experiment.parents[0] if experiment.parents else experiment.parent
        before, base = self._points.get(-1 if written_on is None else written_on, (None, None))
        if experiment.version is not None:
            point = self._programs.locate(brief.files_of(experiment.version), before)
            self._points[experiment.n] = point, experiment
        elif ours and before:  # a blocked proposal has no stored version
            point = before.moved(dict(experiment.constants))
        else:
            return
        point.program.tried.add(point.key)
        search = point.program.search
        outcome = self._outcome(experiment, base.metric if base else None)
        if experiment.status is Status.VOID:
            return  # a void result says nothing about the constants
        loss = self._loss(experiment)
        if loss is not None and outcome is not MoveResult.FAILED:
            search.record(point.values, loss)
        # Merged onto a later keep, it differs from its base by more than the move.
        merged = experiment.parents and base and base.parent != experiment.parent
        if ours and before and before.program is point.program and not merged:
            search.learn(before.values, point.values, outcome, experiment.n)

    def _loss(self, experiment: Experiment) -> float | None:
        return None if experiment.metric is None else self._direction.gain(0, experiment.metric)

    def _outcome(self, experiment: Experiment, base_metric: float | None) -> MoveResult:
        if experiment.adopted:
            return MoveResult.KEPT
        if experiment.status not in (Status.HELD, Status.DISCARDED) or experiment.metric is None:
            return MoveResult.FAILED
        if experiment.gain > 0:
            return MoveResult.PROMISING
        # `best` is the current version's latest metric, which follows a drifting machine.
        best = base_metric if experiment.best is None else experiment.best
        lead, gain = (
            0 if other is None else self._direction.gain(experiment.metric, other)
            for other in (best, base_metric if experiment.parents else best)
        )
        # Clearly better yet discarded means that it broke a bound, so treat it as failed.
        if lead > max(5 * experiment.noise, 0.05 * abs(best or 0)):
            return MoveResult.FAILED
        if gain < -2 * experiment.noise:
            return MoveResult.WORSE
        catches_up = experiment.parents and gain > 2 * experiment.noise
        return MoveResult.PROMISING if catches_up else MoveResult.UNCLEAR


def _describe(here: Point, move: TunerMove) -> tuple[str, str]:
    """The hypothesis, and the transcript's entry."""
    changes, rows = [], []
    for i, value in move.values.items():
        (path, constant), param = here.program.places[i], here.program.search.params[i]
        changes.append(f"{constant.name} {param.spell(here.values[i])} → {param.spell(value)}")
        rows.append(f"{changes[-1]} ({path}:{constant.line})\n")
    return first_few(changes, _NAMED), f"{''.join(rows)}{move.why}\n"
