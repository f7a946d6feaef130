import os
import subprocess
import sys
from pathlib import Path

import pytest

from sia_tui.config.files import user_folder


@pytest.fixture
def offered(shop, monkeypatch):
    def complete(line):
        with monkeypatch.context() as patch:
            patch.setenv("_SIA_COMPLETE", "bash_complete")
            patch.setenv("COMP_WORDS", line)
            patch.setenv("COMP_CWORD", str(line.count(" ")))
            done = shop.sia()
        assert not done.err
        return [item.removeprefix("plain,") for item in done.out.split()]

    return complete


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sia ro", ["rollback"]),
        ("sia run --hold", ["--holdout"]),
        ("sia run --review k", ["keeps"]),
        ("sia init --provider o", ["openai", "ollama"]),
        ("sia demo pri", ["primes", "primes-js"]),
        ("sia run --target kn", ["file,kn"]),
        ("sia run --task gp", ["gpqa"]),
        ("sia run --task-dir my", ["file,my"]),
        ("sia resume --session ", []),
    ],
)
def test_it_offers_commands_flags_and_values(offered, line, words):
    assert offered(line) == words


def test_it_offers_sessions_and_the_users_themes(shop, offered):
    session = shop.run().summary.session
    (user_folder() / "themes").mkdir(parents=True)
    (user_folder() / "themes/dawn.yaml").touch()
    assert offered("sia show 1 --session ") == [session]
    assert offered("sia run --theme da") == ["dark", "dawn"]


def test_bash_completes_both_names(shop):
    script = shop.sia("completion", "bash").out
    script += """
    for name in sia sia-tui; do
        COMP_WORDS=($name hi) COMP_CWORD=1 COMPREPLY=()
        $(complete -p $name | awk '{print $(NF-1)}') $name
        echo $COMPREPLY
    done"""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["history", "history"], done.stderr
