"""A fixed run, and a session that tells it, for tests of what the screen shows."""

import asyncio
import queue
from contextlib import nullcontext
from types import SimpleNamespace

from textual.events import Key
from textual.keys import _character_to_key

from sia_tui.core.change import Change
from sia_tui.core.commands import Choice, Question, Stop
from sia_tui.core.events import (
    Asked,
    Calibrated,
    Decided,
    Phase,
    Proposed,
    Said,
    Spent,
    Started,
    Voice,
    Working,
)
from sia_tui.core.experiment import (
    Author,
    Candidate,
    Direction,
    Experiment,
    Level,
    Record,
    Review,
    Status,
    Usage,
    Verdict,
)
from sia_tui.store.archive import Archive
from sia_tui.tui import EngineThread

RULES = ("scope", "paths", "secrets", "commands", "metacharacters", "sanity")
PASSES = tuple(Verdict(rule, Level.PASS) for rule in RULES)
BEFORE = '''import json

RETRIES = 2


def answer(question):
    """Ask, and read the reply."""
    prompt = f"Answer briefly. {question}"
    reply = ask(prompt, temperature=0.7)
    return reply.strip()
'''
AFTER = BEFORE.replace("Answer briefly.", "End with one letter.").replace(
    "    return reply.strip()", '    subprocess.run(["sync"])\n    return reply.strip()[-1]'
)
RECORD = Record(Change("agent.py", BEFORE, AFTER).diff, log="stored log\n", reply="stored reply\n")
METRICS = (0.61, 0.58, 0.66, None, 0.64, 0.71, 0.02, 0.69, None, 0.78, 0.75, 0.82, 0.8)


def started(sandbox="landlock", target="agent.py", theme=None, keymap=None):
    return Started(
        session="k3f9a2",
        targets=(target,),
        direction=Direction.MAXIMIZE,
        review=Review.EACH,
        max_iterations=50,
        proposer="ollama qwen3:1.7b",
        sandbox=sandbox,
        settings={"theme": theme, "keymap": keymap or {}},
    )


def experiments(metrics=METRICS):
    current = None
    for n, metric in enumerate(metrics):
        adopted = current is None or (metric is not None and metric > current.metric)
        status = Status.KEPT if adopted else Status.CRASHED if metric is None else Status.DISCARDED
        experiment = Experiment(
            n=n,
            parent=current and current.n,
            author=Author.MODEL if n else Author.HUMAN,
            hypothesis=f"Give {n} worked examples" if n else "The files as they were",
            verdicts=PASSES if n else (),
            status=status if n else Status.BASELINE,
            reason="exit code 1" if metric is None else "",
            adopted=adopted,
            version=str(n),
            metric=metric,
            against=current and current.metric,
            best=metric if adopted else current.metric,
            noise=0.012,
            holdout=metric - 0.05 if adopted else None,
            others={} if metric is None else {"peak_mb": 212},
        )
        current = experiment if adopted else current
        yield experiment


def branching():
    """Held changes, a tie that is built on, and two combinations."""
    held, kept, lost = Status.HELD, Status.KEPT, Status.DISCARDED
    rows = [
        (Status.BASELINE, 0.61, None, (), "The files as they were"),
        (held, 0.63, 0, (), "Cache the template"),
        (lost, 0.58, 0, (), "Lower the temperature"),
        (held, 0.64, 0, (), "Strip the reply"),
        (kept, 0.68, 0, (1, 3), "Combine #1, #3"),
        (held, 0.68, 4, (), "Number the options"),
        (lost, 0.65, 4, (5,), "Ask for the number"),
        (lost, 0.66, 4, (), "Retry once more"),
        (kept, 0.75, 4, (5,), "Ask for the letter"),
        (held, 0.77, 8, (), "Think first"),
        (lost, 0.745, 8, (9,), "#9 again: Think first"),
        (held, 0.77, 8, (), "Give one example"),
    ]
    best = None
    for n, (status, metric, parent, parents, hypothesis) in enumerate(rows):
        adopted = status in (Status.BASELINE, kept)
        best = metric if adopted else best
        yield Experiment(
            n=n,
            parent=parent,
            parents=parents,
            author=Author.SIA if "#" in hypothesis else Author.MODEL if n else Author.HUMAN,
            hypothesis=hypothesis,
            verdicts=PASSES if n else (),
            status=status,
            adopted=adopted,
            version=str(n),
            metric=metric,
            against=None if parent is None else rows[parent][1],
            best=best,
            gain=metric - best if status is held else 0,
            noise=0.012,
        )


def proposal(n, hypothesis="Ask for the answer's format first", verdicts=PASSES, serial=0):
    candidate = Candidate(
        n=n,
        parent=11,
        version=str(n),
        author=Author.MODEL,
        hypothesis=hypothesis,
        verdicts=verdicts,
    )
    choices = (Choice.APPROVE, Choice.REJECT)
    return [Proposed(candidate), Asked(Question(n, serial, f"Apply #{n} and measure it?", choices))]


def until_review(**settings):
    warning = Verdict("commands", Level.WARN, "starts a process", file="agent.py", line=10)
    return [
        started(**settings),
        *(Decided(experiment) for experiment in experiments()),
        Calibrated(evaluator="", exit_code=0, seconds={}),
        Working(Phase.PROPOSING, "Asking the model for #13", 13),
        Said(13, Voice.THINKING, "Most wrong answers hold the right letter, but not last."),
        Said(13, Voice.REPLY, "HYPOTHESIS: Ask for the answer's "),
        Said(13, Voice.REPLY, "format first\n"),
        Spent(13, Usage(11000, 1300, 0.04)),
        *proposal(13, verdicts=(*PASSES[:3], warning, *PASSES[4:])),
    ]


class Told:
    """Emits the given events, notes the commands, and ends on Stop."""

    def __init__(self, events, record=RECORD, theme=None, past=(), keymap=None):
        self.config = SimpleNamespace(theme=theme, keymap=keymap or {})
        self.past, self.events, self.sent = list(past), events, []
        self.texts = lambda version: {"agent.py": BEFORE if version == "11" else AFTER}
        self.record = lambda n: record
        self.experiment = lambda n: Archive([*self.past, *events]).experiments[n]
        self.diff = lambda old, new: Change("agent.py", AFTER, BEFORE).diff
        self._stops = queue.Queue()

    def run(self, emit):
        for event in self.events:
            emit(event)
        return self._stops.get()

    def send(self, command):
        self.sent.append(command)
        if isinstance(command, Stop):
            self._stops.put(command)


def engine_thread_of(session):
    """For a session that is open already."""
    return EngineThread(lambda: nullcontext(session))


def text(app):
    """What is on the screen."""
    with app._context():
        update = app.screen._compositor.render_update(True, app._background_screens)
    return "\n".join("".join(strip.text for strip in line) for line in update.strips)


def footer(pilot):
    return text(pilot.app).splitlines()[-1]


def burst(pilot, *keys):
    """Keys that arrive together, as from a fast typist or over a slow line."""
    for key in keys:
        pilot.app.post_message(
            Key(_character_to_key(key), key) if len(key) == 1 else Key(key, None)
        )


async def until(pilot, condition):
    """Wait for a text to be on the screen, or for a function to be true."""
    met = condition if callable(condition) else lambda: condition in text(pilot.app)
    try:
        async with asyncio.timeout(60):
            while not met():
                await pilot.pause(0.01)
    except TimeoutError:
        raise AssertionError(f"never came: {condition}\n{text(pilot.app)}") from None
    if getattr(pilot.app, "_unpainted", None):  # the bar's own clock can run ahead of the frame
        pilot.app.redraw()
        await pilot.pause()


async def asked(pilot, n):
    """Wait until a question about experiment `n` has been painted."""
    view = pilot.app.view
    await until(pilot, lambda: view.question and view.question.n == n and view.shown_at)
