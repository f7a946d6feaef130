"""The user goes on working in their checkout while a session measures in a copy."""

import os
import shutil
from contextlib import suppress

import pytest

from sia_tui.core.commands import Choice, Undo
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Decided, Measured
from tests.workshop import MEASURE, after, block, level, save, whole

WITH_BONUS = "echo score: $(($(head -1 knob.txt | cut -d' ' -f3) + $(cat bonus)))\n"


def proposed(run):
    return [(str(e.status), e.metric) for e in run.experiments if e.author == "model"]


def measured(run, experiment):
    """How often this experiment's version was measured."""
    return sum(isinstance(e, Measured) and e.version == experiment.version for e in run.events)


@pytest.fixture
def bonus(shop):
    shop.write("knob.txt", "level = 10\n")
    shop.write("bonus", "0\n")
    shop.write("measure.sh", WITH_BONUS)
    return lambda value: save(shop.root / "bonus", f"{value}\n")


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("change", [5, -5])
def test_a_helper_that_shifts_every_score_decides_nothing(shop, bonus, workers, change):
    shop.configure(workers=workers)
    run = shop.run(after(lambda: bonus(change), level(8)), level(11))
    assert sorted(status for status, _ in proposed(run)) == ["discarded", "kept"]
    assert (shop.read(), run.summary.best) == ("level = 11\n", 11 + change)


@pytest.mark.parametrize("change", [5, -5])
def test_nor_does_one_that_was_edited_before_a_resume(shop, bonus, change):
    shop.run()
    bonus(change)
    run = shop.resume(level(8), level(11), iterations=2)
    assert proposed(run) == [("discarded", 8 + change), ("kept", 11 + change)]
    assert (run.summary.baseline, run.summary.best) == (10 + change, 11 + change)


@pytest.mark.parametrize("way", ["link", "repository"])
def test_nor_does_one_beside_the_project(shop, bonus, way):
    beside = shop.outside() / "bonus"
    beside.write_text("0\n")
    if way == "link":
        (shop.root / "bonus").unlink()
        (shop.root / "bonus").symlink_to(beside)
    else:
        shop.write("measure.sh", WITH_BONUS.replace("bonus", "../outside/bonus"))
        shop.git("init", "-q", "..")
    run = shop.run(after(lambda: save(beside, "5\n"), level(8)))
    assert proposed(run) == [("discarded", 13)]


@pytest.mark.parametrize("moment", ["during the run", "before a resume"])
def test_nor_does_an_install_into_an_environment_elsewhere(shop, bonus, monkeypatch, moment):
    environment = shop.root.with_name("environment")
    (packages := environment / "lib/python3/site-packages").mkdir(parents=True)
    (environment / "pyvenv.cfg").touch()
    monkeypatch.setenv("PATH", f"{environment}/bin:{os.environ['PATH']}")
    shop.write("measure.sh", WITH_BONUS.replace("bonus", f"{packages}/bonus"))
    save(packages / "bonus", "0\n")
    if moment == "during the run":
        run = shop.run(after(lambda: save(packages / "bonus", "5\n"), level(8)))
    else:
        shop.run()
        save(packages / "bonus", "5\n")
        run = shop.resume(level(8), iterations=1)
    assert proposed(run) == [("discarded", 13)]


@pytest.mark.parametrize(("new", "status", "best"), [(8, "discarded", 15), (12, "kept", 17)])
def test_a_change_that_nothing_watches_makes_no_keep_and_no_gain(shop, new, status, best):
    shop.write("knob.txt", "level = 10\n")
    save(bonus := shop.outside() / "bonus", "0\n")
    shop.write("measure.sh", WITH_BONUS.replace("bonus", str(bonus)))
    run = shop.run(after(lambda: save(bonus, "5\n"), level(new)))
    assert proposed(run) == [(status, new + 5)]
    assert (run.summary.baseline, run.summary.best) == (15, best)


def test_an_environment_that_the_command_installs_into_is_no_change(shop, monkeypatch):
    (packages := shop.outside() / "lib/python3/site-packages").mkdir(parents=True)
    (shop.outside() / "pyvenv.cfg").touch()
    monkeypatch.setenv("PATH", f"{shop.outside()}/bin:{os.environ['PATH']}")
    shop.write("measure.sh", f"mktemp -p {packages}\n{MEASURE}")
    run = shop.run(level(2))
    assert (run.summary.best, "tried again" in run.notices) == (2, False)


@pytest.mark.parametrize("then", ["rm $broken", "true"], ids=["once", "for good"])
def test_a_crash_of_the_best_version_stops_no_keep(shop, then):
    broken = shop.outside() / "broken"
    crash = f"if grep -q 1 knob.txt && [ -e $broken ]; then {then}; exit 1; fi\n"
    shop.write("measure.sh", f"broken={broken}\n{crash}{MEASURE}")
    assert proposed(shop.run(after(broken.touch, level(5)))) == [("kept", 5)]


def test_a_paid_candidate_outlasts_a_new_measurement_of_the_best(shop, bonus):
    shop.configure(workers=2)
    run = shop.run(after(lambda: bonus(5), level(11)), after(lambda: bonus(5), level(12)))
    assert "void" not in run.statuses
    assert shop.read() == "level = 12\n"


def test_no_more_is_paid_for_once_something_elsewhere_has_broken_the_evaluation(shop):
    (needed := shop.outside() / "data").touch()
    shop.write("measure.sh", f"set -e; cat {needed}\n{MEASURE}")
    with pytest.raises(SiaError, match="#0, no longer works"):
        shop.run(after(needed.unlink, level(2)), level(3), level(4), iterations=20)
    assert len(shop.server.requests) == 3
    needed.touch()
    assert shop.resume(level(4), iterations=4).summary.best == 4


def test_candidates_that_crash_alike_by_their_own_fault_stop_nothing(shop):
    run = shop.run(*(whole("knob.txt", f"level = {word}\n") for word in "abcd"), level(2))
    assert run.statuses[1:] == [*["crashed"] * 4, "kept"]


def test_a_renamed_target_stops_the_run_and_is_not_made_again(shop):
    def rename():
        (shop.root / "knob.txt").rename(shop.root / "dial.txt")

    with pytest.raises(SiaError, match="No target is left"):
        shop.run(level(2), after(rename, level(3)), level(4))
    assert (len(shop.server.requests), (shop.root / "knob.txt").exists()) == (2, False)
    assert shop.sia("rollback", "--to", 1).code == 0
    assert shop.resume(iterations=3).summary.best == 4


def test_a_version_from_before_the_edit_is_measured_again_when_it_is_restored(shop, bonus):
    shop.run(level(11), after(lambda: bonus(5), level(12)))
    shop.sia("rollback", "--to", 1)
    assert proposed(shop.resume(level(9), iterations=3)) == [("discarded", 14)]


@pytest.fixture
def library(shop):
    shop.write("knob.sh", "echo score: 1\n")
    shop.write("helper.sh", "old() { echo score: $1; }\n")
    shop.write("measure.sh", "set -e; . ./helper.sh; . ./knob.sh\n")
    shop.configure(target="knob.sh")
    return lambda: save(shop.root / "helper.sh", "new() { echo score: $1; }\n")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_candidate_that_needs_a_name_that_has_gone_is_not_kept(shop, library, workers):
    shop.configure(workers=workers)
    run = shop.run(*(after(library, whole("knob.sh", f"old {value}\n")) for value in (5, 6)))
    assert proposed(run) == [("crashed", None)] * 2


def test_a_candidate_that_needs_the_new_name_is_kept(shop, library):
    assert proposed(shop.run(after(library, whole("knob.sh", "new 5\n")))) == [("kept", 5)]


def test_a_discard_can_be_proposed_again_once_the_project_has_changed(shop, library):
    shop.write("helper.sh", "new() { echo score: 0; }\n")
    shop.run(whole("knob.sh", "new 5\n"))
    library()
    assert proposed(shop.resume(whole("knob.sh", "new 5\n"), iterations=2)) == [("kept", 5)]


def test_a_noisy_metric_is_compared_on_the_project_as_it_is(shop, bonus):
    count, _ = shop.counted()
    noise = f"$(wc -l < {shop.outside()}/count) % 3"
    shop.write("knob.txt", "level = 100\n")
    shop.write("measure.sh", count + WITH_BONUS.replace("$(cat bonus)", f"$(cat bonus) + {noise}"))
    run = shop.run(after(lambda: bonus(50), level(80)), level(130), level(110))
    assert [status for status, _ in proposed(run)] == ["discarded", "kept", "discarded"]


def test_an_unrelated_save_costs_nothing_until_a_keep_needs_confirming(shop):
    def saving(value):
        return after(lambda: shop.write("notes.md", f"{value}\n"), level(value))

    run = shop.run(*map(saving, (0, -1, -2, 2)))
    assert run.statuses == ["baseline", *["discarded"] * 3, "kept"]
    assert [e.measurements for e in run.experiments[1:4]] == [1, 1, 1]
    assert measured(run, run.experiments[0]) == run.experiments[0].measurements + 2


@pytest.mark.parametrize("workers", [1, 2])
def test_a_file_that_changes_all_the_time_stops_no_keep(shop, workers):
    def react(event, session):
        shop.write("heartbeat.json", str(len(shop.last.events)))

    shop.configure(workers=workers)
    run = shop.run(level(2), whole("knob.txt", "no level\n"), level(3), react=react)
    assert shop.read() == "level = 3\n"
    assert all(e.author == "model" for e in run.experiments[1:])


def test_a_change_during_a_review_is_seen_before_the_keep(shop, library):
    shop.configure(review="keeps")
    run = shop.run(whole("knob.sh", "old 5\n"), answers=[lambda *_: library() or Choice.APPROVE])
    assert proposed(run) == [("crashed", None)]


@pytest.mark.parametrize(
    "commands",
    [
        [("commit", "-qam", "Mine")],
        [("stash",), ("stash", "apply")],
        [("remote", "add", "origin", "../remote.git"), ("push", "-qu", "origin", "main")],
        [("checkout", "-qb", "feature"), ("commit", "-qam", "Mine")],
    ],
    ids=["commit", "stash", "push", "branch"],
)
def test_git_never_catches_a_candidate_and_the_run_goes_on(shop, commands):
    shop.write("knob.txt", "level = 6\n")
    shop.write("notes.md", "old\n")
    react = shop.meanwhile(lambda _: [shop.git(*command) for command in commands])
    shop.commit()
    shop.git("init", "-q", "--bare", "../remote.git")
    shop.write("notes.md", "new\n")
    assert shop.run(level(5), level(7), react=react).statuses[1:] == ["discarded", "kept"]
    assert "+level = 5" not in shop.git("log", "-p", "--exclude=*/sia/*", "--all")
    assert (shop.read(), shop.read("notes.md")) == ("level = 7\n", "new\n")


@pytest.mark.parametrize(("start", "left"), [(1, 5), (9, 9)])
def test_a_save_during_a_measurement_is_adopted_and_the_candidate_is_merged(shop, start, left):
    text = "level = {}\n.\n.\n.\nend\n"
    shop.write("knob.txt", text.format(start))
    react = shop.meanwhile(lambda _: save(shop.root / "knob.txt", shop.read() + "my note\n"))
    shop.run(block(f"level = {start}", "level = 5"), level(0), react=react)
    assert shop.read() == text.format(left) + "my note\n"


@pytest.mark.parametrize("start", [1, 9])
@pytest.mark.parametrize("in_git", [True, False])
def test_a_renamed_folder_holds_no_candidate_and_the_session_resumes_there(shop, start, in_git):
    def rename(session):
        shop.root = shutil.move(shop.root, shop.root.with_name("renamed"))

    old = shop.root
    shop.write("knob.txt", f"level = {start}\n")
    react = shop.meanwhile(rename)
    if in_git:
        shop.commit()
    with pytest.raises(SiaError, match="has been moved"):
        shop.run(level(5), iterations=2, react=react)
    assert (shop.read(), old.exists()) == (f"level = {start}\n", False)
    assert shop.resume(level(20), iterations=2).summary.best == 20


THEIRS = "level = 50\ntheir work\n"


@pytest.fixture
def branches(shop):
    """Makes a branch with another target, evaluation and settings, and returns a way there."""

    def make():
        shop.commit()
        shop.git("checkout", "-qb", "other")
        shop.write("knob.txt", THEIRS)
        shop.write("measure.sh", "echo score: 1000\n")
        shop.write("sia.yaml", shop.read("sia.yaml") + "goal: their work\n")
        shop.git("commit", "-qam", "Theirs")
        shop.git("checkout", "-q", "main")
        return lambda name="other": shop.git("checkout", "-qf", name)

    return make


def finished(shop):
    """What `sia finish` adds to main."""
    done = shop.sia("finish", "--yes")
    assert done.code == 0, done.err
    name = shop.git("branch", "--format=%(refname:short)", "--sort=refname").split()
    (made,) = set(name) - {"main", "other", f"sia/{shop.last.summary.session}"}
    return shop.git("log", "-p", f"main..{made}")


@pytest.mark.parametrize("moment", ["proposing", "measuring", "before a resume"])
def test_another_branch_is_neither_written_nor_used(shop, branches, moment):
    react = shop.meanwhile(lambda _: switch() if moment == "measuring" else None)
    switch = branches()
    if moment == "before a resume":
        shop.run(level(2))
        switch()
        run = shop.resume(level(5), level(3), iterations=3, react=react)
    else:
        fifth = after(switch, level(5)) if moment == "proposing" else level(5)
        run = shop.run(level(2), fifth, level(3), react=react)
    assert proposed(run)[-2:] == [("kept", 5), ("discarded", 3)]
    assert "nothing is written to your files" in run.notices
    assert not any("their work" in prompt for prompt in shop.server.prompts)
    patch = finished(shop)
    assert "+level = 5\n" in patch + "\n"
    assert "their work" not in patch
    assert (shop.read(), shop.git("status", "--porcelain")) == (THEIRS, "")


def test_the_best_is_written_when_the_user_comes_back(shop, branches):
    shop.write("measure.sh", MEASURE + "cp knob.txt model.txt\n")
    shop.configure(outputs=["model.txt"])
    switch, seen = branches(), []

    def react(event, session):
        if isinstance(event, Decided) and event.experiment.n == 2:
            session.send(Undo())

    def come_back():
        seen.append(shop.git("status", "--porcelain"))
        switch("main")

    run = shop.run(after(switch, level(2)), level(3), after(come_back, level(0)), react=react)
    assert (run.statuses[1:], seen) == (["kept", "kept", "discarded"], [""])
    assert shop.read() == shop.read("model.txt") == "level = 2\n"


@pytest.mark.parametrize("file", ["knob.txt", "notes.md"])
@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_a_conflict_in_git_is_left_to_the_user(shop, operation, file):
    shop.commit()
    for switch, text in ((("-b", "other"), THEIRS), (("main",), "level = 2\n")):
        shop.git("checkout", "-q", *switch)
        shop.write(file, text)
        shop.git("add", "-A")
        shop.git("commit", "-qm", "Change it")
    seen = []

    def begin():
        with suppress(AssertionError):  # git exits with 1
            shop.git(operation, "other")
        seen.append(shop.read())

    def give_up():
        seen.append(shop.read())
        shop.git(operation, "--abort")

    run = shop.run(after(begin, level(5)), after(give_up, level(0)))
    assert run.statuses == ["baseline", "kept", "discarded"]
    assert (seen[1], shop.read()) == (seen[0], "level = 5\n")
    assert not any("their work" in prompt for prompt in shop.server.prompts)


def test_a_rollback_on_another_branch_waits_for_the_way_back(shop, branches):
    switch = branches()
    shop.run(level(2), level(3))
    switch()
    assert shop.sia("rollback", "--to", 1).code == 0
    assert shop.read() == THEIRS
    switch("main")
    assert shop.resume(iterations=2).summary.best == 2
    assert shop.read() == "level = 2\n"


def test_gate_scripts_keep_their_files_off_another_branch(shop, branches):
    shop.write("decide.sh", '[ $(cat result) -gt "$(cat best || echo 0)" ] && cp result best\n')
    benchmark = "cut -d' ' -f3 knob.txt > result"
    shop.configure(benchmark=benchmark, evaluate="sh decide.sh", metric=None)
    switch, seen = branches(), []

    def come_back():
        seen.append((shop.read(), shop.read("best")))
        switch("main")

    run = shop.run(after(switch, level(5)), level(3), after(come_back, level(4)))
    assert [status for status, _ in proposed(run)] == ["kept", "discarded", "discarded"]
    assert seen == [(THEIRS, "1\n")]
    assert (shop.read(), shop.read("best")) == ("level = 5\n", "5\n")
