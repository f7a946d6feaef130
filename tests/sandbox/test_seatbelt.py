"""Only the text of the profile, and what sia does when it fails: no Mac has run these rules."""

import os
import re
import sys
from pathlib import Path

import pytest

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import Runner, SandboxView, seatbelt
from sia_tui.sandbox.policy import Policy

STRING = r'"((?:[^"\\]|\\.)*)"'


@pytest.fixture
def profile(project, tmp_path):
    def profile(root=project, view=None, **settings):
        policy = Policy.of(SandboxSettings(**settings), root, {})
        return seatbelt.profile(policy, SandboxView(root, **view or {}), f"{tmp_path}/scratch")

    return profile


def access(text, path):
    """The letters r and w, given that the last rule to match wins."""
    allowed = {"read": True, "write": False}
    rule = rf"\((allow|deny) file-(read|write)\* \(subpath {STRING}\)\)"
    for verdict, operation, folder in re.findall(rule, text):
        if path.is_relative_to(re.sub(r"\\(.)", r"\1", folder)):
            allowed[operation] = verdict == "allow"
    return "r" * allowed["read"] + "w" * allowed["write"]


def test_the_deepest_rule_for_a_path_wins(profile, project, tmp_path):
    home, runs = Path.home(), project / "runs"
    expected = {
        runs / "own": "rw",
        runs / "own/tests": "r",
        runs / "venv": "r",
        runs / "other": "",
        tmp_path / "scratch": "rw",
        home / "notes": "r",
        home / ".ssh": "",
        home / "Library/Keychains": "",
        home / "Library/Caches": "rw",
        home / ".cache/huggingface/token": "",
    }
    for path in expected:
        path.mkdir(parents=True)
    view = {"hidden": (runs,), "readable": (runs / "venv",), "read_only": (runs / "own/tests",)}
    text = profile(runs / "own", view)
    assert text.startswith("(version 1)\n(deny default)\n")
    assert {path: access(text, path / "file") for path in expected} == expected
    assert re.search(rf'\(deny file-write-unlink .*\(literal "{home}/.cache/huggingface"\)', text)


def test_only_the_gateways_port_is_open_until_the_network_is(profile, tmp_path):
    endpoint = {"endpoint": GatewayEndpoint(4321, tmp_path / "socket", {})}
    assert " ip " not in profile()
    assert re.findall(r"\(\w+ ip .*?\)", profile(view=endpoint)) == ['(remote ip "localhost:4321")']
    assert '(remote ip "*:*")' in profile(network=True)


def test_terminals_process_ids_and_preferences_are_allowed(profile):
    text = profile()
    assert "(allow pseudo-tty)" in text and '"kern.proc.pid."' in text and "cfprefsd" in text
    assert text.index("/dev/(ttys") < text.index("com.apple.sandbox.pty")  # the later rule wins


def test_a_path_cannot_add_a_rule(profile, tmp_path):
    (root := tmp_path / 'é\\")) (allow default) ;').mkdir()
    text = profile(root, network=True)
    bare = re.sub(r";.*", "", re.sub(STRING, "", text))
    assert "allow default" not in bare
    assert bare.count("(") == bare.count(")")
    assert access(text, root / "file") == "rw"


@pytest.mark.parametrize(
    ("platform", "program", "why"),
    [
        ("darwin", "echo unbound variable; exit 65", "seatbelt: unbound variable"),
        ("darwin", 'shift 2; exec "$@"', "seatbelt: the network stays open, writes"),
        ("linux", "", "seatbelt: it needs macOS"),
    ],
)
async def test_a_seatbelt_that_does_not_hold_is_refused(
    project, tmp_path, monkeypatch, platform, program, why
):
    (fake := tmp_path / "sandbox-exec").write_text(f"#!/bin/sh\n{program}")
    fake.chmod(0o755)
    monkeypatch.setattr(seatbelt, "PROGRAM", str(fake))
    monkeypatch.setattr(sys, "platform", platform)
    backend = "auto" if program else "seatbelt"
    with pytest.raises(SiaError, match=why) as refusal:
        await Runner(SandboxSettings(backend=backend), Secrets(os.environ)).start(project)
    assert "--sandbox none" in refusal.value.hint
    assert "bubblewrap" not in refusal.value.hint
