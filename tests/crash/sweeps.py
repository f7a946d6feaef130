"""A fault at each step of a command in turn, each in a fresh project that then goes on."""

from tests.crash.victims import Fault

APPLYING = {  # the step that puts a file in place: a candidate's, or with copies a keep's
    "artifact": "os.rename /src",
    "gate": "os.rename /src",
    "generations": "os.rename /runs/run_1/agent",
}


def _first_run(world, fault):
    """A baseline, a keep and a discard; or two held changes, and their combination."""
    return world.go(3 if world.mode == "generations" else 2, fault)


def _rollback(world, fault):
    """Past a keep and a person's edit."""
    world.gains = iter([1, 1])
    world.go(2 if world.mode == "generations" else 1)
    world.edit()
    return world.roll_back(0, fault)


def _repair(world, fault):
    """Of a kill that left a version half written. The resume has nothing else to do."""
    world.go(2, Fault(after=APPLYING[world.mode]))
    return world.go(0, fault)


SCENES = {"run": _first_run, "rollback": _rollback, "repair": _repair}


def sweep(new_world, scene, pick=lambda steps: range(len(steps)), **fault):
    """Yields each world and how its command ended. `pick` chooses among the steps."""
    steps = SCENES[scene](new_world(), None).steps
    for step in pick(steps):
        world = new_world()
        try:
            yield world, SCENES[scene](world, Fault(step, **fault))
            world.go(1)
        except AssertionError as error:
            error.add_note(f"{world.setup}, {scene}, step {step}: {steps[step]}")
            raise
