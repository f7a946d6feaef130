"""`sia check` for a task: what a run needs, short of running an agent, which may cost much."""

import re
import tempfile
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.core.display import one_line
from sia_tui.generations.evaluator import scoring_command
from sia_tui.generations.folders import NoScore
from sia_tui.generations.results import read_score
from sia_tui.generations.task import Task, task_of
from sia_tui.generations.workspaces import ray_nodes
from sia_tui.sandbox import Runner, SandboxView
from sia_tui.session.parts import runnable, secrets_of
from sia_tui.session.preflight import Grade, Tell, ask_model, ask_proposers, tell_sandbox
from sia_tui.session.roles import Roles
from sia_tui.session.tasks import cautions
from sia_tui.store.project import Project
from sia_tui.workspace.interface import WorkerLost
from sia_tui.workspace.venv import provide

_SECONDS = 120
_BROKEN = re.compile(r"^(ModuleNotFound|Import|Syntax|Indentation|Name)Error\b.*", re.MULTILINE)


async def check_task(config: Config, tell: Tell) -> None:
    """Raises SiaError if a run could not begin."""
    roles = runnable(config, Project.at(config.root), attended=True)
    config, task = roles.config, task_of(config)
    aim = f"{config.direction} {config.metric or task.metric or 'accuracy'}"
    items = f" on {task.total:,} items" if task.total else ""
    tell("task", Grade.OK, f"{task.name}: {aim}{items}, with the focus on {config.focus}.")
    for caution in cautions(config, task):
        tell("task", Grade.NOTE, caution.text)
    runner = Runner(config.sandbox, secrets_of(config, roles))
    try:
        tell_sandbox(tell, await runner.start(config.root))
        with tempfile.TemporaryDirectory(prefix="sia-check-") as name:
            folder = Path(name).resolve()
            await provide(folder / "venv", task.requirements, lambda _: None)
            tell("packages", Grade.OK, ", ".join(task.requirements) or "None are needed.")
            if task.evaluator:
                tell("evaluator", *await _score_nothing(runner, config, task, folder))
    finally:
        await runner.close()
    if isinstance(config.workers, str):
        tell("ray", *await _try_a_node(roles, task))
    await ask_proposers(tell, "proposer", roles)
    if roles.target and (roles.meta_profile or roles.target_profile or roles.outside):
        direct = roles.target.model_copy(update={"agent_impl": "direct"})
        await ask_model(tell, "target", roles, direct)


async def _try_a_node(roles: Roles, task: Task) -> tuple[Grade, str]:
    nodes = ray_nodes(roles.config, secrets_of(roles.config, roles))
    try:
        sandbox = await nodes.start(lambda _: None)
        async with nodes.lease() as actor:
            if problem := await actor.install(Path("venv"), task.requirements, lambda _: None):
                return Grade.PROBLEM, f"On {actor.host.name}: {problem}"
    except WorkerLost as error:
        return Grade.PROBLEM, f"{error}."
    finally:
        await nodes.close()
    return Grade.OK, f"{actor.host.name} runs agents under {sandbox.backend}."


async def _score_nothing(
    runner: Runner, config: Config, task: Task, folder: Path
) -> tuple[Grade, str]:
    (empty := folder / "gen").mkdir()
    view = SandboxView(empty, readable=(*task.hidden, folder / "venv"))
    result = await runner.run(scoring_command(task, empty, folder / "venv"), view, timeout=_SECONDS)
    if broken := _BROKEN.search(result.log):
        return Grade.PROBLEM, one_line(broken[0])
    if result.exit_code is None:
        return Grade.PROBLEM, f"It took over {_SECONDS} s on no answers."
    try:
        score = read_score(task, empty, config.metric).value
    except NoScore:
        said = one_line((result.log.strip().splitlines() or ["(nothing)"])[-1])
        return Grade.OK, f"With no answers, it gives no score and says: {said}"
    # A loss of 0 for no answers would beat every real generation.
    fair = config.direction.gain(score, 0) < 0 or (score == 0 and config.direction == "maximize")
    grade = Grade.OK if fair else Grade.PROBLEM
    return grade, f"It scores {score:g} when there are no answers at all."
