"""A small real project, and ways to run sia on it against the scripted server.

Its target, knob.txt, holds `level = N`, and measure.sh prints that as `score: N`.
"""

import io
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from unittest import mock

import pytest
import yaml

from sia_tui.cli import main
from sia_tui.config.load import load_config
from sia_tui.core.commands import Answer, Choice, Stop
from sia_tui.core.events import Asked, Decided, Notice, Phase, Said, Voice, Working
from sia_tui.session.run import Session

MEASURE = "sed -n 's/^level = /score: /p' knob.txt\n"

_SAVING = threading.Lock()


def level(value, hypothesis=None, path="knob.txt"):
    """A reply that sets the level."""
    return whole(path, f"level = {value}\n", hypothesis or f"Try level {value}.")


def whole(path, text, hypothesis="Rewrite it."):
    return f"{hypothesis}\n\n{path}\n```\n{text}```\n"


def block(old, new, path="knob.txt", hypothesis="Change one line."):
    return f"{hypothesis}\n\n{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def save(file, text):
    """By rename. A session may look at any moment, and would take half a file for an edit."""
    with _SAVING:  # replies to several workers come on several threads
        draft = file.with_name(".draft")
        draft.write_text(text)
        draft.replace(file)


def after(action, reply):
    """A reply, during which the user does something."""

    def answer(request):
        action()
        return reply

    return answer


def alive(marker):
    """Whether a process has this marker in its command line."""
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if marker.encode() in command.read_bytes():
                return True
    return False


class Run:
    """What one run of a session did."""

    def __init__(self):
        self.events = []
        self.summary = None

    @property
    def experiments(self):
        return [event.experiment for event in self.events if isinstance(event, Decided)]

    @property
    def statuses(self):
        return [str(experiment.status) for experiment in self.experiments]

    @property
    def notices(self):
        return "\n".join(event.text for event in self.events if isinstance(event, Notice))

    @property
    def questions(self):
        return [event.question for event in self.events if isinstance(event, Asked)]


class Workshop:
    def __init__(self, root, server):
        self.root = root
        self.server = server
        self.last = None  # the latest Run, also when it raised
        root.mkdir()
        self.write("knob.txt", "level = 1\n")
        self.write("measure.sh", MEASURE)
        self.settings = {
            "target": "knob.txt",
            "evaluate": "sh measure.sh",
            "metric": "score",
            "llm": {"provider": "openai", "model": "scripted", "base_url": f"{server.url}/v1"},
            "limits": {"max_repairs": 0},
        }
        self.configure()

    def configure(self, **settings):
        for name, value in settings.items():
            old = self.settings.get(name)
            self.settings[name] = old | value if isinstance(old, dict) and value else value
        self.write("sia.yaml", yaml.safe_dump(self.settings))

    def outside(self):
        """A folder beside the project that commands may write, to count runs or wait for a test."""
        folder = self.root.with_name("outside")
        folder.mkdir(exist_ok=True)
        self.configure(sandbox={"writable": [str(folder)]})
        return folder

    def counted(self, name="count"):
        """A command that counts its runs, and a function that gives their number."""
        file = self.outside() / name
        file.touch()
        return f"echo x >> {file}\n", lambda: len(file.read_text().split())

    def meanwhile(self, action, level=5):
        """A `react` that calls `action(session)` during the first measurement of this level."""
        go = self.outside() / "go"
        waits = f"echo waiting; until [ -e {go} ]; do sleep 0.02; done"
        holds = f"if grep -q 'level = {level}$' knob.txt && [ ! -e {go} ]; then {waits}; fi\n"
        self.write("measure.sh", self.read("measure.sh") + holds)

        def react(event, session):
            if isinstance(event, Said) and event.voice == Voice.OUTPUT and "waiting" in event.text:
                action(session)
                go.touch()

        return react

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def read(self, path="knob.txt"):
        return (self.root / path).read_bytes().decode()

    def git(self, *arguments, stdin=None):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", *arguments]
        done = subprocess.run(command, cwd=self.root, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def commit(self):
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", "Start")

    def run(self, *replies, iterations=None, react=None, answers=None):
        """Run in this process, with one iteration for each reply.

        `react(event, session)` sees each event. With `answers`, a person attends: each is a
        Choice or a function of (question, session), and they quit when a limit is reached.
        """
        self.server.script(*replies)
        limits = {"max_iterations": len(replies) if iterations is None else iterations}
        config = load_config(self.root, {"limits": limits})
        return self._drive(Session.new(config, attended=answers is not None), react, answers)

    def resume(self, *replies, iterations, react=None, answers=None):
        self.server.script(*replies)
        flags = {"limits": {"max_iterations": iterations}}
        opened = Session.resume(self.root, None, flags, attended=answers is not None)
        return self._drive(opened, react, answers)

    def _drive(self, opened, react, answers):
        run = self.last = Run()
        answers = list(answers or ())

        def emit(event):
            run.events.append(event)
            handled = react and react(event, session)
            if isinstance(event, Asked) and not handled:
                answer = answers.pop(0)
                choice = answer if isinstance(answer, Choice) else answer(event.question, session)
                if choice:
                    session.send(Answer(event.question, choice))
            if isinstance(event, Working) and event.phase == Phase.FINISHED and not handled:
                session.send(Stop())

        with opened as session:
            run.summary = session.run(emit)
        return run

    @contextmanager
    def spawn(self, *arguments):
        """The real command, in a process of its own."""
        with subprocess.Popen(
            [sys.executable, "-m", "sia_tui", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.root,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def sia(self, *arguments, cwd=None):
        """The real command in this process, which saves two seconds of imports."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with (
            chdir(cwd or self.root),
            mock.patch("sys.argv", ["sia", *map(str, arguments)]),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        return Done(ended.value.code, out.buffer.getvalue(), err.buffer.getvalue().decode())

    def history(self, *arguments):
        return self.sia("history", "--json", *arguments).lines


class Done:
    def __init__(self, code, raw, err):
        self.code, self.raw, self.err = code, raw, err
        self.out = raw.decode(errors="replace")

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def tree(root):
    """Every file below a folder, with its bytes."""
    files = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    return {str(file.relative_to(root)): file.read_bytes() for file in files}
