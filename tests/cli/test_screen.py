"""`sia run` on a real terminal, whose screen is up before the session is open."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from sia_tui.config.files import UiSettings, ui_settings, user_folder
from sia_tui.config.load import load_config
from sia_tui.store.project import Project

LEAVES_THE_SCREEN = b"\x1b[?1049l"
# The engine's thread says what was imported by the first frame, and waits for a byte on a pipe.
HELD = """
import os, sys
from sia_tui.cli import main
from sia_tui.tui import EngineThread
pipe, init = int(sys.argv.pop(1)), EngineThread.__init__
def held(self, opener, **how):
    def wait():
        os.write(2, str({"pydantic", "numpy", "git", "jinja2"} & set(sys.modules)).encode())
        os.read(pipe, 1)
        return opener()
    init(self, wait, **how)
EngineThread.__init__ = held
main()
"""


class Screen:
    def __init__(self, process, fd, gate):
        self.process, self.fd, self.gate, self.seen = process, fd, gate, b""

    def until(self, text):
        while text not in self.seen:
            self.seen += os.read(self.fd, 65536)

    def finish(self):
        """Let the session open. Gives the exit code, and what was written to standard error."""
        os.write(self.gate, b".")
        with suppress(OSError):
            while data := os.read(self.fd, 65536):
                self.seen += data
        assert LEAVES_THE_SCREEN in self.seen
        return self.process.wait(), self.process.stderr.read().decode()


@contextmanager
def starting(shop, command="run"):
    (ours, theirs), (held, gate) = pty.openpty(), os.pipe()
    with subprocess.Popen(
        [sys.executable, "-c", HELD, str(held), command],
        cwd=shop.root,
        stdin=theirs,
        stdout=theirs,
        stderr=subprocess.PIPE,
        pass_fds=[held],
    ) as process:
        os.close(theirs)
        try:
            (screen := Screen(process, ours, gate)).until(b"STARTING")
            yield screen
        finally:
            process.kill()
            for fd in (ours, held, gate):
                os.close(fd)


def test_the_first_frame_needs_nothing_heavy_and_a_quit_leaves_no_session(shop):
    with starting(shop) as screen:
        os.write(screen.fd, b"q")
        screen.until(b"STOPPING")
        assert screen.finish() == (1, "set()")
    assert "no session" in shop.sia("resume").err.lower()


def test_a_signal_before_a_resume_opens_prints_no_old_result(shop):
    shop.run()
    with starting(shop, "resume") as screen:
        screen.process.send_signal(signal.SIGTERM)
        os.write(screen.fd, b"?")
        screen.until(b"Decide")  # so the signal has been handled
        assert screen.finish() == (130, "set()")
        assert b"sia resume" not in screen.seen


@pytest.mark.parametrize("text", ["targt: x\n", "theme: [\n", "keymap: {quit: {a: b}}\n"])
def test_a_wrong_file_ends_as_it_does_without_a_screen(shop, text):
    shop.write("sia.yaml", text)
    plain = shop.sia("run")
    with starting(shop) as screen:
        assert screen.finish() == (2, f"set(){plain.err}")


def test_a_held_lock_ends_as_it_does_without_a_screen(shop):
    with Project.at(shop.root).lock("another one"), starting(shop) as screen:
        plain = shop.sia("run")
        assert "already at work" in plain.err
        assert screen.finish() == (plain.code, f"set(){plain.err}")


@pytest.mark.parametrize(("flags", "theme"), [({}, "light"), ({"theme": "mono"}, "mono")])
def test_a_glance_finds_the_looks_that_the_session_will_have(shop, flags, theme):
    user_folder().mkdir(parents=True)
    (user_folder() / "config.yaml").write_text("theme: dark\nkeymap: {quit: z, undo: w}\n")
    shop.configure(theme="Light", keymap={"undo": ["f5", "f6"]})
    config = load_config(shop.root, flags)
    looks = UiSettings(config.theme, {action: list(keys) for action, keys in config.keymap.items()})
    assert ui_settings(shop.root, flags) == looks == (theme, {"quit": ["z"], "undo": ["f5", "f6"]})
