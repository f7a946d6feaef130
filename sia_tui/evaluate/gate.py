"""Gate mode: the main command is the user's benchmark, and their `evaluate` script decides."""

from dataclasses import replace

from sia_tui.core.events import Notice
from sia_tui.core.experiment import Candidate, Status
from sia_tui.core.score import Failure, Outcome, Score
from sia_tui.evaluate.context import EvaluationContext, Outdated, end_of
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.store.files import Version
from sia_tui.workspace.interface import STALE_SCRIPT_FILES, RunRequest, Workspace

_CLEARLY = 3  # standard deviations


class GateEvaluator(Evaluator):
    """The script runs once, after the first benchmark. Later scores are of the benchmark alone.

    From then until its lease ends, no other evaluator runs a script or touches the scripts' files.
    """

    def __init__(self, context: EvaluationContext, workspace: Workspace, n: int) -> None:
        super().__init__(context, workspace, n)
        self._scorer.needs_metric = False  # it is optional, and the script may print it
        self._scripts, self._archive = context.checkout.scripts, context.store.archive
        self._decided = False  # the script has accepted the candidate, or seen the baseline
        self._turned_down = False  # it has refused a candidate that `secondary` may still keep

    async def measure_baseline(self, version: Version) -> Score:
        if self._decided:
            score = await super().measure_baseline(version)
            self._decided = not score.failure  # another attempt starts afresh
            return score
        await self._take_turn(version)
        self._scripts.restore(None)  # so that they take this version as their best
        score = await super().measure_baseline(version)
        if score.failure or (score := await self._evaluate(version, score)).failure:
            return score
        if not score.accepted:
            output = score.log.rpartition(f"$ {self._config.evaluate}\n")[2]
            text = (
                f"`{self._config.evaluate}` did not take this version as its best. If it remembers"
                f" a better one from an earlier run, candidates must beat that.{end_of(output)}"
            )
            self._emit(Notice(text, warning=True))
        if self._config.metric and score.metric is None:
            self._emit(Notice("Neither script printed the metric, so there is no chart.", True))
        if self._config.secondary and (score.metric is None or score.from_script):
            text = "`secondary` is not used, as the benchmark does not print the metric."
            self._emit(Notice(text, warning=True))
        if isinstance(self._config.workers, str) and (score.metric is None or score.from_script):
            text = (
                "The script alone decides, and compares results from different nodes. Unless they"
                " are alike, have the benchmark print `metric`: a keep is then confirmed on one."
            )
            self._emit(Notice(text, warning=True))
        return await self._with_files(version, score)

    async def measure_candidate(self, version: Version) -> Score:
        score = await self.measure(version, self._measuring)
        if self._turned_down:
            return self.within_bounds(score)
        crash = score.failure
        if not (crash or (score := self.within_bounds(score)).failure or self._decided):
            score = await self.check(version, score)  # first, as the script records its keep
        await self._take_turn(version)
        if crash:
            await self._recover(version, crash.reason)
        if score.failure or self._decided:
            return score
        if self._beat_a_replaced_parent(score):
            return replace(score, accepted=True)  # the script sees it once it is merged
        score = await self._evaluate(version, score)
        if score.failure and score.failure.reason == STALE_SCRIPT_FILES:
            return await self.measure_candidate(version)
        self._turned_down = not score.accepted
        return await self._with_files(version, score) if score.accepted else score

    async def complete_winner(self, version: Version, score: Score) -> Score:
        if self._turned_down and (score := await self._ask_anew(version, score)).failure:
            return score
        return await self._outputs_and_holdout(version, score)

    def conclude(self, candidate: Candidate, outcome: Outcome) -> None:
        if self._decided and outcome.status == Status.DISCARDED and (best := self._archive.best):
            self._scripts.restore(best.gate_files)  # the script is overruled
            new, old, direction = outcome.score.metric, best.metric, self._config.direction
            loss = 0 if new is None or old is None else direction.gain(old, new)
            if loss > _CLEARLY * outcome.noise > 0:
                text = (
                    f"`{self._config.evaluate}` accepted #{candidate.n}, which is clearly worse"
                    f" with `direction: {direction}`, so it is not kept. If that is the wrong way"
                    " round, start a session with the other. --repeats 1 lets the script decide."
                )
                self._emit(Notice(text, warning=True))
        super().conclude(candidate, outcome)

    async def _outputs_and_holdout(self, version: Version, score: Score) -> Score:
        """The outputs were saved when the script had run."""
        return replace(score, holdout=await self.hold_out(version))

    async def _ask_anew(self, version: Version, score: Score) -> Score:
        """For a tie that wins on `secondary`: does the script accept it with no best to beat?"""
        self._decided = True
        await self._take_turn(version)
        self._scripts.restore(None)
        again = await self.measure(version, self._measuring)
        if not again.failure:
            again = await self._evaluate(version, again)
        if again.accepted:
            return await self._with_files(version, replace(score, accepted=True))
        why = f"{score.kept_for} is better, but the script refuses it even with no best to beat"
        return replace(score, failure=again.failure or Failure(Status.DISCARDED, why))

    async def _with_files(self, version: Version, score: Score) -> Score:
        """Save what a keep needs, now: a repeat of the benchmark sets the copy back."""
        self._decided = True
        score = replace(score, gate_files=self._scripts.save())
        failure = await self._save_outputs(version)
        return score.failed(failure.status, failure.reason) if failure else score

    async def _take_turn(self, version: Version) -> None:
        checkout = self._context.checkout
        await self._scripts.take_turn(self._n)
        if self._context.workspaces.is_copy and checkout.branch_changed():
            await checkout.follow_git()  # the scripts' files stay off that branch
        self._scripts.begin(version.files)

    def _beat_a_replaced_parent(self, score: Score) -> bool:
        """Whether its parent is no longer the best, and it has beaten that parent.

        The script would compare it with the new best, whose gain it lacks.
        """
        n, best = self._archive.open[self._n].parent, self._archive.best
        if n is None or best is None or n == best.n:
            return False
        parent, gain = self._archive.experiments[n], self._config.direction.gain
        new, old, kept = score.metric, parent.metric, best.metric
        # If the script's last keep was no gain in the metric, it goes by something else.
        if new is None or old is None or kept is None or gain(kept, old) <= 0:
            self._emit(Notice(f"#{self._n} is measured again, on top of #{best.n}."))
            raise Outdated
        return gain(new, old) > parent.noise

    async def _evaluate(self, version: Version, score: Score) -> Score:
        command = self._config.evaluate or ""
        request = replace(self._script(command, version), reader=self._scorer.metric.reader)
        result = await self.commands.run(request, f"Evaluating #{self._n}")
        if result.interference == STALE_SCRIPT_FILES:
            return score.failed(Status.VOID, STALE_SCRIPT_FILES)
        score = replace(score, log=f"{score.log}\n$ {command}\n{result.log}")
        if failure := self.commands.failure(request, result, allowed=1):
            return score.failed(failure.status, f"`{command}` decided nothing: {failure.reason}")
        if score.metric is None:
            metric = self._scorer.converted(result.reading).metric
            score = replace(score, metric=metric, from_script=metric is not None)
        return replace(score, accepted=result.exit_code == 0)

    async def _recover(self, version: Version, crash: str) -> None:
        if command := self._config.recover:
            request, doing = self._script(command, version), f"Recovering from #{self._n}"
            result = await self.commands.run(request, doing)
            if result.interference == STALE_SCRIPT_FILES:
                result = await self.commands.run(replace(request, fresh=True), doing)
            if failure := self.commands.failure(request, result):
                what = f"`{command}` could not recover from #{self._n} ({crash})"
                self.fatal = self._context.unmeasurable(what, failure.reason, result.log)

    def _script(self, command: str, version: Version) -> RunRequest:
        return replace(self.commands.request(command, version), fresh=False, exports=True)
