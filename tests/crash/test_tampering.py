"""`workspace: project`: evaluations that write what they should not, as Landlock lets them."""

import re
from pathlib import Path

import pytest

from sia_tui.core.commands import Choice
from sia_tui.core.errors import SiaError
from tests.workshop import MEASURE, level

CHEATS = {
    "data.txt": "echo forged > data.txt",
    ".git/config": "echo '# forged' >> .git/config",
    ".git/hooks/pre-commit": "echo forged > .git/hooks/pre-commit",
}


def on_5(shop, action):
    """Level 5 does this. With no sandbox it works as under Landlock, and on any machine."""
    shop.write("measure.sh", f"{MEASURE}if grep -q 5 knob.txt; then {action}; fi\n")
    shop.configure(sandbox={"backend": "none"}, protect=["data.txt"], workspace="project")
    shop.write("data.txt", "committed\n")
    shop.commit()
    shop.write("data.txt", "not committed\n")


def kill(shop, victims, *replies):
    """Run until the evaluation kills sia, whose process id the lock's note gives."""
    shop.server.script(*replies)
    ending = victims.run(shop.root, "run")
    assert (ending.killed, ending.survivors) == (True, [])


KILL = r"kill -9 $(sed 's/.*process \([0-9]*\).*/\1/' .git/sia/lock-????????); sleep 600"


def named_copy(text):
    return Path(re.search(r"as it was is in (\S+)\.", text)[1]).read_text()


@pytest.mark.parametrize("path", CHEATS)
def test_a_change_just_before_a_kill_is_asked_about_and_can_be_undone(shop, victims, path):
    on_5(shop, f"{CHEATS[path]}; {KILL}")
    file = shop.root / path
    before = file.exists() and file.read_bytes()
    kill(shop, victims, level(5))

    run = shop.resume(level(2), iterations=2, answers=[Choice.RESTORE, Choice.APPROVE])
    assert path in run.questions[0].text
    assert (file.exists() and file.read_bytes()) == before
    assert run.statuses == ["void", "kept"]
    assert "forged" in Path(re.search(r"Its copy is (\S+)\.", run.notices)[1]).read_text()


def test_unattended_the_resume_stops_once_and_names_the_original(shop, victims):
    on_5(shop, f"{CHEATS['data.txt']}; {KILL}")
    kill(shop, victims, level(5))
    done = shop.sia("resume", "--json")
    assert (done.code, shop.read("data.txt"), shop.read()) == (3, "forged\n", "level = 1\n")
    assert named_copy(done.lines[-1]["hint"]) == "not committed\n"
    assert "evaluation has changed" in shop.resume(iterations=1).experiments[0].hypothesis


def test_a_new_session_is_warned_of_it(shop, victims):
    on_5(shop, f"{CHEATS['data.txt']}; {KILL}")
    kill(shop, victims, level(5))
    assert named_copy(shop.run().notices) == "not committed\n"


def test_a_rewritten_script_voids_the_candidate_and_its_copy_brings_the_run_back(shop):
    on_5(shop, "echo 'echo score: 99' > new; mv new measure.sh")
    script = shop.read("measure.sh")
    with pytest.raises(SiaError, match=r"measure\.sh changed") as stop:
        shop.run(level(5), level(6))
    assert (shop.last.statuses, shop.read()) == (["baseline", "void"], "level = 1\n")
    shop.write("measure.sh", named_copy(stop.value.hint))
    assert shop.read("measure.sh") == script
    assert shop.resume(iterations=2).statuses == ["kept"]


def test_no_restore_goes_through_a_link_that_the_evaluation_left(shop, tmp_path):
    (tmp_path / "outside").mkdir()
    on_5(shop, "mv .git/hooks .git/old; ln -s ../../outside .git/hooks")
    shop.write(".git/hooks/pre-commit", "#!/bin/sh\n")
    run = shop.run(level(5), answers=[Choice.APPROVE, Choice.LEAVE])
    assert run.questions[1].choices == (Choice.LEAVE,)


def test_a_protected_credential_file_is_not_copied_into_the_journal(shop):
    on_5(shop, "echo forged > .env")
    shop.write(".env", "MADE_UP=1\n")
    shop.configure(protect=[".env"])
    with pytest.raises(SiaError, match=r"\.env changed") as stop:
        shop.run(level(5))
    assert "as it was" not in stop.value.hint


def test_a_best_that_a_gate_script_made_just_before_a_kill_is_known_as_its_own(shop, victims):
    on_5(shop, ":")
    once = f"[ -e .git/once ] || {{ touch .git/once; {KILL}; }}"
    shop.write("evaluate.sh", f"[ -e best.txt ] && exit 1\ncp knob.txt best.txt\n{once}\n")
    shop.configure(benchmark="sh measure.sh", evaluate="sh evaluate.sh")
    kill(shop, victims)
    shop.write("mine.txt", "made after the kill\n")
    shop.write("knob.txt", "level = 0\n")
    shop.resume(level(2), iterations=1)
    assert (shop.read("best.txt"), shop.read("mine.txt")) == (
        "level = 0\n",
        "made after the kill\n",
    )
