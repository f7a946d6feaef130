"""Sessions written straight to a journal, for shapes and sizes that a run would take long over."""

import random
from contextlib import closing, contextmanager

from sia_tui.config.schema import Config
from sia_tui.core.change import Change
from sia_tui.core.events import (
    Calibrated,
    Decided,
    Measured,
    Proposed,
    Sealed,
    Spent,
    Started,
    Verified,
    Writing,
    Written,
)
from sia_tui.core.experiment import (
    Author,
    Candidate,
    Experiment,
    Level,
    Record,
    Review,
    Status,
    Usage,
    Verdict,
)
from sia_tui.core.score import Score
from sia_tui.engine.summary import summarize
from sia_tui.store.archive import Archive
from sia_tui.store.files import File
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project

RULES = ("scope", "paths", "secrets", "commands", "metacharacters", "sanity")
PASSES = tuple(Verdict(rule, Level.PASS) for rule in RULES)


class Writer:
    def __init__(self, journal, name, target):
        self.journal, self.name, self.target, self.archive = journal, name, target, Archive()

    def write(self, *events):
        for event in events:
            self.journal.append(self.name, event)
            self.archive.apply(event)

    def propose(self, hypothesis, log="", verdicts=PASSES):
        n, current = self.archive.next_n, self.archive.best
        old, new = (f"def rate():\n    return {k}\n" for k in (current.n if current else -1, n))
        candidate = Candidate(
            n=n,
            parent=current.n if current else None,
            author=Author.MODEL if current else Author.HUMAN,
            hypothesis=hypothesis,
            verdicts=verdicts if current else (),
            version=self.journal.put_version({self.target: File(new.encode())}),
            commit=f"c{n:039x}",
        )
        record = Record(diff=Change(self.target, old, new).diff if current else "", log=log)
        self.journal.put_record(self.name, n, record)
        self.write(Spent(n, Usage(900, 120, 0.003)), Proposed(candidate))
        return candidate

    def decide(self, candidate, status, metric, **fields):
        adopted = status in (Status.BASELINE, Status.KEPT)
        best = metric if adopted else self.archive.best.metric
        fields = {"measurements": 2, "evaluator": "e", "best": best, "adopted": adopted} | fields
        experiment = Experiment(**vars(candidate), status=status, metric=metric, **fields)
        self.write(Writing(candidate.version), Sealed("s"), Decided(experiment), Written())

    def add(self, status, metric, hypothesis="An idea.", **fields):
        self.decide(self.propose(hypothesis), status, metric, **fields)

    def generation(self, seen, unseen):
        """A kept agent with this many right, of 46 seen items and of 20 unseen."""
        candidate, generation = self.propose("An agent."), self.archive.generations + 1
        score = Score(
            metric=(seen + unseen) / 66,
            generation=generation,
            cases={f"s{k}": float(k < seen) for k in range(46)},
            unseen_cases={f"u{k}": float(k < unseen) for k in range(20)},
        )
        where = {"version": candidate.version, "snapshot": "", "machine": ""}
        self.write(Measured(n=candidate.n, score=score, **where))
        status = Status.KEPT if candidate.n else Status.BASELINE
        fields = {"others": {"correct": seen + unseen, "total": 66}, "holdout": unseen / 20}
        self.decide(candidate, status, score.metric, generation=generation, **fields)

    def search(self, count):
        """A search that closes in on a minimum, with a log of 2 KB for each experiment."""
        dice = random.Random(0)
        with self.journal.transaction():
            self.add(Status.BASELINE, 100.0, "Baseline", holdout=104.0)
            for n in range(1, count):
                best = self.archive.best.metric
                metric = round(best + (best - 40) * dice.gauss(0.1, 0.05), 4)
                log = "".join(f"step {k:4} loss {dice.random():.6f}\n" for k in range(85))
                candidate = self.propose(f"Idea {n}: weigh the terms of the rate anew", log)
                if dice.random() < 0.02:
                    self.decide(candidate, Status.CRASHED, None, reason="exit code 1")
                elif metric < best:
                    self.decide(candidate, Status.KEPT, metric, holdout=metric + 4)
                else:
                    self.decide(candidate, Status.DISCARDED, metric)

    def end(self, interval=None):
        if interval:
            self.write(Verified(self.archive.best_n, interval))
        self.write(summarize(self.archive, "max_iterations", True, 1))


@contextmanager
def writing(root, name="abc123", target="rate.py", sandbox="bubblewrap", **settings):
    project = Project.at(root)
    project.make_state_folder()
    usual = {"target": target, "evaluate": "true", "metric": "loss", "direction": "minimize"}
    config = Config(root=root, **usual | settings)
    with closing(Journal(project)) as journal:
        writer = Writer(journal, name, target)
        started = Started(
            session=name,
            targets=(target,),
            direction=config.direction,
            review=Review.NONE,
            max_iterations=50,
            proposer="a model",
            sandbox=sandbox,
            settings=config.model_dump(mode="json"),
        )
        calibrated = Calibrated(evaluator="e", exit_code=0, seconds={})
        writer.write(started, calibrated)
        yield writer
