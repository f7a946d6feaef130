"""A project in any mode and workspace, beside a model of what it must hold after each command."""

import json
import shutil
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path

from sia_tui.core.events import Decided, RolledBack
from sia_tui.session.access import take
from sia_tui.store.archive import Archive
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project, git
from sia_tui.workspace.copies_dir import copies_home
from tests.crash.victims import NOTE, Fault
from tests.workshop import Workshop, tree, whole

SETUPS = {  # each mode, with the settings of each workspace that it allows
    "artifact": {"outputs": ["out"]},
    "artifact, 3 workers": {"outputs": ["out"], "workers": 3},
    "artifact, project": {"workspace": "project"},
    "artifact, combining": {"limits": {"max_measurements": 10**6}},  # on a noisy metric
    "gate": {},
    "gate, 3 workers": {"workers": 3},
    "gate, project": {"workspace": "project"},
    "generations": {},
    "generations, 3 workers": {"workers": 3},
}
CALL = 120  # the tokens of one scripted reply

_MEASURE = "sed -n 's/^level = /score: /p' src/knob.txt\n"
# The level, plus the gains of the files that proposals add, plus the next of a few errors.
_NOISY = """echo >> {runs}
set -- 1.3 -1.4 0.6 -0.9 -0.1 1.0 -0.5; shift $(($(wc -l < {runs}) % 7))
awk -v sum=$1 '$2 == "=" {{ sum += $3 }} END {{ print "score:", sum }}' src/*.txt
"""
_OUTPUT = "mkdir -p out; cp src/knob.txt out/model.txt\n"
# It writes by rename: sia takes half a target for a person's edit, and asks.
_EVALUATE = """
put() { cp $1 .part && mv .part $2; }
level() { sed -n 's/^level = //p' $1; }
if [ ! -e best.txt ] || [ $(level src/knob.txt) -gt $(level best.txt) ]; then
    put src/knob.txt best.txt
else
    put best.txt src/knob.txt; exit 1
fi
"""
_SCORER = """import shutil, sys
shutil.copy(sys.argv[2] + "/answers.json", sys.argv[2] + "/results.json")
"""
_AGENT = """level = {}
# version {}
open("answers.json", "w").write('{{"accuracy": %f}}' % (level / 10000))
"""


class World:
    """Its methods run a command, with a fault or none, and then check everything."""

    def __init__(self, folder, server, victims, setup, *, sandbox="none", repository=True):
        self.shop = shop = Workshop(folder / "project", server)
        self.setup, self.victims, self.seen = setup, victims, Counter()
        self.mode = mode = setup.split(",")[0]
        self._settings = SETUPS[setup]
        self._combining = "combining" in setup
        # Of the next proposals, over the last good level; then 1, -1, ...
        self.gains = iter([1, 1] if self._combining else [])
        self._near_misses, self._combined = set(), set()
        self._serials, self._level, self._edits = count(1), 100, {}
        self._files, self._current, self._unmeasured = {}, None, None  # the model
        self._made_by = {}  # each proposal's edits, with those of the ties that it was written on
        self._events, self._state, self._reported, self._kills = [], Archive(), {}, 0
        self._session, self._previous = None, set()  # `_kept_bytes` before the last change
        server.requests.clear()
        server.default = self._propose
        shop.configure(sandbox={"backend": sandbox}, target="src", **self._settings)
        if mode == "generations":
            shop.write("task/data/public/task.md", "Score well.\n")
            shop.write("task/data/public/evaluate.py", _SCORER)
            shop.write("task/reference/requirements.txt", "")
            shop.configure(target=None, evaluate=None, metric=None, task_dir="task", max_gen=999)
        else:
            self._unmeasured = self._version(self._level, 0) | {"fixed.txt": b"one\r\ntwo"}
            for path, data in self._unmeasured.items():
                shop.write(f"src/{path}", data)
            shop.write("measure.sh", _MEASURE + (_OUTPUT if "outputs" in self._settings else ""))
        if self._combining:
            shop.write("measure.sh", _NOISY.format(runs=shop.outside() / "runs"))
        if mode == "gate":
            shop.write("evaluate.sh", _EVALUATE)
            shop.configure(benchmark="sh measure.sh", evaluate="sh evaluate.sh")
        if repository:
            shop.commit()
        self._users = self._users_own(shop.root)

    def go(self, iterations, fault=None):
        """Run or resume, for this many more iterations."""
        more = ("--max-iterations", max(self._state.iterations + iterations, 1))
        asked, noted = len(self.shop.server.requests), self._state.notes
        ending = self._command("resume" if self._session else "run", "--json", *more, fault=fault)
        assert not noted or all(NOTE in prompt for prompt in self.shop.server.prompts[asked:])
        if not fault:
            assert self._state.iterations >= more[1], ending.err
            assert not any(each.author == "sia" for each in self._state.open.values())
        return ending

    def roll_back(self, to, fault=None):
        before = self._current
        ending = self._command("rollback", "--to", to, fault=fault)
        assert self._current in ((before, to) if ending.code else (to,))
        return ending

    def edit(self):
        """A person's edit, once a command has taken any candidate out."""
        if self._current is not None:
            with take(Project.at(self.shop.root), "a test"):
                edit = self._version(self._level - 3, next(self._serials))
                self._unmeasured = self._expected | edit
                self.seen["edits"] += 1
                for path, data in edit.items():
                    (self._folder(self.shop.root) / path).write_bytes(data)

    def wander(self, rng, *, timed=False):
        """Ten commands in a random order, with hand edits between them. Each is aimed at."""
        self.gains = iter(lambda: rng.choice((1, -1)), None)
        deck = ["go"] * 5 + ["repair", "edit", "edit", "rollback", "rollback"]
        for action in rng.sample(deck, len(deck)):
            # The first steps are those of the repair, if the last command left one to do.
            early = action in ("repair", "rollback")
            delay = rng.uniform(0, 0.005 if early else 0.1) * timed
            fault = Fault(rng.randrange(20 if early else 70), delay=delay)
            if action == "edit":
                self.edit()
            if action == "rollback" and self._files:
                yield self.roll_back(rng.choice(sorted(self._files)), fault)
            else:
                yield self.go(4, fault)

    def _propose(self, _):
        serial = next(self._serials)
        gain = next(self.gains, 1 if serial % 2 else -1)
        if self._combining:  # too small a gain to be confirmed alone
            edits = {f"part{serial}.txt": f"gain = {4 * gain}\nversion {serial}\n".encode()}
        else:
            self._level += max(gain, 0)
            edits = self._version(self._level + min(gain, 0) * 50, serial)
        if self.mode == "artifact":
            edits[f"new{serial}/more.txt"] = b"more\n"
        self._edits[f"Try version {serial}."] = edits
        prefix = "" if self.mode == "generations" else "src/"
        files = (whole(prefix + path, data.decode(), "") for path, data in edits.items())
        return f"Try version {serial}." + "".join(files)

    def _version(self, level, serial):
        if self.mode == "generations":
            return {"target_agent.py": _AGENT.format(level, serial).encode()}
        knob = {"knob.txt": f"level = {level}\nversion {serial}\n".encode()}
        return knob if self.mode == "gate" else knob | {"twin.txt": f"twin {serial}\n".encode()}

    @property
    def _expected(self):
        return self._unmeasured or self._files.get(self._current, {})

    @property
    def _kept_bytes(self):
        return {*self._expected.values(), *self._files.get(self._current, {}).values()}

    def _folder(self, root):
        return root / (self._state.started.folder if self.mode == "generations" else "src")

    def _command(self, *arguments, fault):
        ending = self.victims.run(self.shop.root, *arguments, fault=fault)
        filled = fault and fault.fill
        assert ending.killed or filled or ending.code in (0, 1), ending.err
        assert not ending.survivors
        assert "Traceback" not in ending.err
        if ending.code in (0, 1) and arguments[0] != "rollback" and self.mode != "generations":
            in_place = "workspace" in self._settings
            assert in_place or not any(map(Path.is_dir, copies_home().iterdir())), "a copy is left"
        self._kills += bool(ending.killed or filled)
        if filled:
            Path(filled).unlink(missing_ok=True)
        for line in ending.lines:
            if line["event"] == "experiment":
                assert line["n"] not in self._reported, "it was reported twice"
                self._reported[line["n"]] = line["status"], line["metric"], line["hypothesis"]
        # A copy is repaired and checked, so that the next command meets what this one left.
        copy = self.shop.root.with_name("copy")
        shutil.copytree(self.shop.root, copy, symlinks=True)
        try:
            self._check(copy, ending)
        finally:
            shutil.rmtree(copy)
        return ending

    def _check(self, root, ending):
        project = Project.at(root)
        project.make_state_folder()
        with closing(Journal(project)) as journal:
            self._session = next(iter(journal.sessions()), None)
            events = journal.events(self._session or "")
            assert events[: len(self._events)] == self._events, "the journal changed its mind"
            for event in events[len(self._events) :]:
                self._follow(event, journal)
        self._events, before, self._state = events, self._state, Archive(events)
        self._check_history(before)
        if not self._session:
            return
        with_copies = self.mode != "generations" and "workspace" not in self._settings
        keep_found_no_room = with_copies and "is full" in ending.err and self._state.unfinished
        if not (ending.killed or keep_found_no_room):
            self._check_files(root)
        elif with_copies:
            self._check_before_the_repair(root)
        with take(project, "a test") as (journal, repairs):
            state = Archive(journal.events(self._session))
        assert not state.disturbances
        self._check_files(root)
        self._check_outputs(root, state)
        self._check_git(project, state)
        self.seen.update(
            kills=ending.killed,
            repairs=bool(repairs),
            combining=ending.killed and any(c.author == "sia" for c in state.open.values()),
            waiting=ending.killed and any(c.author == "model" for c in state.open.values()),
        )

    def _follow(self, event, journal):
        """Keep the model up. A proposal's bytes are what the server sent, not what sia stored."""
        if isinstance(event, RolledBack):
            assert self._unmeasured in (None, *self._files.values()), "a person's edit is lost"
            self._make_best(event.to)
            self.seen["rollbacks"] += 1
            self._near_misses.clear()
        if not isinstance(event, Decided):
            return
        experiment, current = event.experiment, self._files.get(self._current, {})
        self.seen[str(experiment.status)] += 1
        if not experiment.version:
            return
        if experiment.author == "model":
            tie = self._made_by.get(experiment.parents[0], {}) if experiment.parents else {}
            edits = self._made_by[experiment.n] = tie | self._edits[experiment.hypothesis]
            files = self._files.get(experiment.parent, {}) | edits
            if self._combining:
                self._near_misses |= {experiment.n} if experiment.gain else set()
            elif experiment.status not in ("void", "invalid"):
                assert experiment.adopted == (_level(files) > _level(current)), experiment
        elif experiment.author == "sia":
            files = dict(self._files[experiment.parent])
            for part in experiment.parents:
                files |= self._made_by[part]
            assert self._combined.isdisjoint(experiment.parents), "a change is combined twice"
            self._combined.update(experiment.parents)
            self.seen["combinations"] += experiment.adopted
        else:
            stored = journal.version(experiment.version).items()
            files = {path.removeprefix("src/"): file.data for path, file in stored}
            assert not experiment.adopted or files == self._expected, experiment
        self._files[experiment.n] = files
        if experiment.adopted:
            assert experiment.author == "human" or _level(files) > _level(current), experiment
            self._make_best(experiment.n)

    def _make_best(self, n):
        self._previous, self._current, self._unmeasured = self._kept_bytes, n, None

    def _check_history(self, before):
        state = self._state
        numbers = [*(experiment.n for experiment in state.history), *state.open]
        workers = self._settings.get("workers", 1)
        # A worker's number stays free if its proposal is cut off, and is used next.
        unused = state.skipped if workers > 1 else ()
        assert sorted([*numbers, *unused]) == [*range(state.next_n)], "a number is doubled or lost"
        generations = [e.generation for e in state.history if e.generation]
        assert len(set(generations)) == len(generations)
        assert max(generations, default=0) < len(generations) + workers
        for n, line in self._reported.items():
            experiment = state.experiments[n]
            assert (experiment.status, experiment.metric, experiment.hypothesis) == line
        assert set(before.open) <= set(numbers)
        in_play = {*state.held, *(n for each in state.open.values() for n in each.parents)}
        assert self._near_misses <= in_play | self._combined, "a held change is lost"
        proposed = [c for c in (*state.history, *state.open.values()) if c.author == "model"]
        assert len({c.hypothesis for c in proposed}) == len(proposed)
        calls = len(self.shop.server.requests)  # a kill may take the count of those in flight
        assert max(len(proposed), calls - self._kills * workers) * CALL <= state.usage.tokens
        assert state.notes or not before.notes

    def _check_files(self, root):
        folder, expected = self._folder(root), self._expected
        assert tree(folder) == expected
        assert all(any(path.iterdir()) for path in folder.rglob("*") if path.is_dir())

    def _check_before_the_repair(self, root):
        """With copies, a kill finds at most a keep or a rollback half written."""
        kept = self._previous | self._kept_bytes
        for folder in ("src", "out"):
            for path, data in tree(root / folder).items():
                is_begun = path.endswith(".sia-new") and not data
                assert data in kept or is_begun, f"{folder}/{path} holds what was not kept"

    def _check_outputs(self, root, state):
        if "outputs" in self._settings and (best := state.best):
            # The baseline's are written only by a rollback, and a discard has none.
            has_them = best.adopted and (best is not state.baseline or state.undone)
            knob = self._files[best.n]["knob.txt"]
            assert tree(root / "out") == ({"model.txt": knob} if has_them else {})

    def _check_git(self, project, state):
        private = project.state / "checkpoints.git"
        repository = private if private.exists() else project.root
        if private.exists() or project.git_dir:
            checked = git(repository, "fsck", "--strict", "--no-dangling")
            assert not checked.returncode and b"error" not in checked.stderr, checked.stderr
        if state.best:
            branch = repository / ("" if private.exists() else ".git") / "refs/heads/sia"
            assert tree(branch) == {self._session: f"{state.best.commit}\n".encode()}
        if self.mode == "gate" and state.best and state.best.adopted and not self._unmeasured:
            assert (project.root / "best.txt").read_bytes() == self._expected["knob.txt"]
        assert self._users_own(project.root) == self._users

    def _users_own(self, root):
        names = (".git/HEAD", ".git/index", ".git/config", ".git/refs/heads/main", "measure.sh")
        return [(root / name).read_bytes() for name in names if (root / name).exists()]


def _level(files):
    text = files.get("knob.txt") or files.get("target_agent.py") or b"level = 0"
    parts = (data for path, data in files.items() if path.startswith("part"))
    return sum(json.loads(each.split()[2]) for each in (text, *parts))
