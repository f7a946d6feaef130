"""Nothing of the user's is ever lost or touched."""

import os
import shutil

import pytest

from sia_tui.core.commands import Abandon, Choice, Stop
from sia_tui.core.errors import SiaError
from tests.workshop import block, level, tree, whole

LONG = "level = 1\n" + "".join(f"line {i}\n" for i in range(8))


def in_the_project(shop, action):
    """Do something while level 5 is in the user's own files."""
    shop.configure(workspace="project")
    return shop.meanwhile(action)


def append_note(shop):
    return lambda _: shop.write("knob.txt", shop.read() + "my note\n")


def test_the_repository_is_untouched_by_a_keep_a_discard_and_a_rollback(shop, workspace):
    shop.write("modified.txt", "old\n")
    shop.commit()
    shop.write("modified.txt", "stashed\n")
    shop.git("stash")
    shop.write("modified.txt", "new\n")
    shop.write("staged.txt", "staged\n")
    shop.git("add", "staged.txt")
    shop.write("untracked.txt", "untracked\n")
    shop.write("knob.txt", "level = 2\n")
    ours = (".git/sia/", ".git/objects/", ".git/refs/sia/", ".git/refs/heads/sia/")
    before = tree(shop.root)

    assert shop.run(level(5), level(3)).statuses == ["baseline", "kept", "discarded"]
    assert shop.read() == "level = 5\n"
    assert shop.sia("rollback").code == 0

    after = tree(shop.root)
    assert {p: data for p, data in after.items() if p in before or not p.startswith(ours)} == before
    assert shop.git("fsck", "--strict", "--no-dangling") == ""


def test_a_discard_survives_garbage_collection(shop):
    shop.commit()
    discarded = shop.run(level(2), level(3), level(0)).experiments[3]
    shop.git("reflog", "expire", "--expire=now", "--all")
    shop.git("gc", "-q", "--prune=now")

    assert shop.git("show", f"{discarded.commit}:knob.txt") == "level = 0"
    assert "+level = 0" in shop.sia("show", 3).out
    assert shop.sia("rollback", "--to", 3).code == 0
    assert shop.read() == "level = 0\n"


def test_a_rollback_can_be_rolled_back(shop):
    shop.commit()
    session = shop.run(level(2), level(3), level(4)).summary.session

    shop.sia("rollback", "--to", 1)
    assert shop.read() == shop.git("show", f"sia/{session}:knob.txt") + "\n" == "level = 2\n"
    shop.sia("rollback", "--to", 3)
    assert shop.read() == "level = 4\n"
    resumed = shop.resume(level(3.5), iterations=4)
    assert (resumed.statuses, resumed.summary.best, resumed.summary.best_n) == (["discarded"], 4, 3)


def test_the_search_goes_on_from_a_rollback(shop):
    shop.run(level(2), level(9))
    shop.sia("rollback", "--to", 1)
    (kept,) = shop.resume(level(3), iterations=3).experiments
    assert (kept.status, kept.parent) == ("kept", 1)


def test_an_edit_before_a_rollback_can_be_brought_back(shop):
    shop.run(level(2))
    shop.write("knob.txt", "level = 7\nmine\n")

    done = shop.sia("rollback")
    assert shop.read() == "level = 1\n"
    assert "sia rollback --to 2" in done.err
    shop.sia("rollback", "--to", 2)
    assert shop.read() == "level = 7\nmine\n"
    assert shop.resume(iterations=1).summary.best == 7


def test_headless_an_edit_during_a_measurement_stops_the_run_and_stays(shop):
    with pytest.raises(SiaError, match=r"knob\.txt changed during the measurement") as raised:
        shop.run(level(5), level(6), react=in_the_project(shop, append_note(shop)))

    assert raised.value.exit_code == 3
    assert shop.read() == "level = 5\nmy note\n"
    assert shop.last.statuses == ["baseline", "void", "void"]
    assert shop.last.experiments[2].author == "human"


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (Choice.MERGE, LONG + "my note\n"),
        (Choice.LEAVE, LONG.replace("= 1", "= 5") + "my note\n"),
        (Choice.RESTORE, LONG),
    ],
)
def test_a_person_decides_about_an_edit_during_a_measurement(shop, choice, expected):
    shop.write("knob.txt", LONG)
    react = in_the_project(shop, append_note(shop))
    run = shop.run(block("level = 1", "level = 5"), react=react, answers=[Choice.APPROVE, choice])

    assert shop.read() == expected
    assert run.statuses[1] == "void"
    shop.sia("rollback", "--to", 2)
    assert shop.read().endswith("my note\n")


def test_quitting_after_an_edit_during_a_measurement_keeps_the_edit(shop):
    def edit_and_quit(session):
        append_note(shop)(session)
        session.send(Stop())

    run = shop.run(level(5), react=in_the_project(shop, edit_and_quit))
    assert shop.read() == "level = 5\nmy note\n"
    assert "may still hold the change" in run.notices
    assert "may still hold the change" in shop.sia("history").out
    shop.resume(iterations=1, answers=[Choice.RESTORE])
    assert shop.read() == "level = 1\n"


def test_abandoning_after_an_edit_does_not_adopt_the_candidate_unasked(shop):
    shop.write("knob.txt", LONG)
    react = in_the_project(
        shop, lambda session: (append_note(shop)(session), session.send(Abandon(1)))
    )
    shop.run(block("level = 1", "level = 5"), react=react, answers=[Choice.APPROVE, Choice.MERGE])
    assert shop.read() == LONG + "my note\n"


def test_abandoning_does_not_hide_a_changed_evaluation(shop):
    def tamper(session):
        shop.write("measure.sh", "echo score: 100\n")
        session.send(Abandon(1))

    with pytest.raises(SiaError, match="is protected"):
        shop.run(level(5), react=in_the_project(shop, tamper))


def test_a_key_in_the_users_own_edit_is_warned_of(shop):
    shop.commit()
    shop.write("knob.txt", "level = 1\nsk-ant-" + "api03-" + "x7Kq" * 20 + "\n")
    assert "do not push" in shop.run().notices


def test_a_file_name_that_is_not_utf8_is_left_out(shop):
    shop.write("src/caf\udce9.txt", "x\n")
    shop.write("src/a.txt", "x\n")
    shop.configure(target=["knob.txt", "src"])
    shop.run(level(2))
    assert shop.sia("rollback").code == 0


def test_an_edit_between_measurements_is_adopted_whatever_it_scores(shop, workspace):
    def edit_then_reply(body):
        shop.write("knob.txt", "level = -4\n")
        return level(9)

    run = shop.run(level(2), edit_then_reply, level(0))

    by_number = {e.n: (e.author, e.status, e.metric) for e in run.experiments}
    assert by_number[2] == ("model", "void", None)  # it collides with the edit
    assert by_number[3] == ("human", "kept", -4)
    assert by_number[4] == ("model", "kept", 0)


def test_a_waiting_proposal_is_merged_onto_an_edit_and_asked_about_again(shop):
    shop.write("knob.txt", LONG)

    def edit_then_approve(question, session):
        append_note(shop)(session)
        return Choice.APPROVE

    run = shop.run(block("level = 1", "level = 5"), answers=[edit_then_approve, Choice.APPROVE])
    assert shop.read() == LONG.replace("= 1", "= 5") + "my note\n"
    assert [(e.n, e.parent) for e in run.experiments] == [(0, None), (2, 0), (1, 2)]


def test_an_edit_that_crashes_is_current_until_something_works(shop):
    shop.run()
    shop.write("knob.txt", "broken\n")
    run = shop.resume(level(0), iterations=1)
    assert run.statuses == ["crashed", "kept"]
    assert "broken" in shop.server.prompts[0]


def test_a_second_run_is_refused_and_reading_is_not(shop):
    seen = {}

    def try_others(session):
        seen.update(run=shop.sia("run"), history=shop.history(), id=session.id)

    shop.run(level(5), react=shop.meanwhile(try_others))
    assert seen["run"].code == 3
    assert f"session {seen['id']} (process {os.getpid()} on " in seen["run"].err
    assert [line["status"] for line in seen["history"]] == ["baseline"]


def test_mode_line_ends_and_a_missing_final_newline_are_kept(shop, workspace):
    shop.write("measure.sh", "tr -d '\\r' < knob.txt | sed -n 's/^level = /score: /p'\n")
    knob = shop.write("knob.txt", "level = 1\r\nend")
    knob.chmod(0o750)
    shop.commit()
    shop.git("config", "core.autocrlf", "input")

    shop.run(whole("knob.txt", "level = 2\nend\n"), block("level = 2", "level = 0"))
    assert (knob.read_bytes(), knob.stat().st_mode & 0o777) == (b"level = 2\r\nend", 0o750)
    shop.sia("rollback")
    assert (knob.read_bytes(), knob.stat().st_mode & 0o777) == (b"level = 1\r\nend", 0o750)


def test_git_clean_loses_no_history(shop):
    react = shop.meanwhile(lambda _: shop.git("clean", "-fdxq"))
    shop.commit()
    shop.run(level(5), level(6), react=react)
    shop.git("clean", "-fdxq")
    assert [line["metric"] for line in shop.history()] == [1, 5, 6]


def test_the_script_that_is_run_can_be_the_target(shop):
    shop.write("train.py", 'print("score:", 1)\n')
    shop.configure(target="train.py", evaluate='"$SIA_PYTHON" train.py')
    assert shop.run(whole("train.py", 'print("score:", 2)\n')).statuses == ["baseline", "kept"]


def test_a_discard_reverses_every_file_and_removes_the_new_one(shop, workspace):
    shop.write("src/a.txt", "1\n")
    shop.write("src/b.txt", "1\n")
    shop.write("measure.sh", 'echo "score: -$(find src -type f | wc -l)"\n')
    shop.configure(target="src")
    before = tree(shop.root / "src")
    reply = "".join(whole(f"src/{name}.txt", "2\n") for name in ("a", "b", "new/c"))

    assert shop.run(reply).experiments[1].metric == -3
    assert tree(shop.root / "src") == before
    assert not (shop.root / "src/new").exists()
    shop.sia("rollback", "--to", 1)
    assert tree(shop.root / "src") == {"a.txt": b"2\n", "b.txt": b"2\n", "new/c.txt": b"2\n"}


def test_a_file_that_the_session_never_saw_is_not_overwritten(shop):
    shop.write("src/knob.txt", "level = 1\n")
    shop.write("src/data.bin", b"\0mine")
    shop.configure(target="src")
    assert shop.run(whole("src/data.bin", "x\n")).statuses[1] == "invalid"
    assert shop.read("src/data.bin") == "\0mine"


def test_a_commit_that_catches_a_candidate_is_warned_of(shop):
    shop.write("knob.txt", "level = 9\n")
    react = in_the_project(shop, lambda _: shop.git("commit", "-qam", "Oops"))
    shop.commit()
    assert "caught #1" in shop.run(level(5), react=react).notices


def test_history_moves_with_the_project_and_survives_a_later_git_init(shop):
    shop.run(level(2))
    shop.commit()
    shop.root = shutil.move(shop.root, shop.root.with_name("moved"))

    assert shop.git("status", "--porcelain") == ""
    assert shop.resume(level(3), iterations=2).summary.best == 3
    assert len(shop.history()) == 3


def test_a_file_that_the_user_adds_to_a_target_folder_stays_theirs(shop):
    shop.write("src/a.txt", "a\n")
    shop.configure(target=["knob.txt", "src"])
    shop.run(level(2))
    shop.write("src/mine.txt", "mine\n")
    assert shop.resume(level(3), iterations=2).statuses == ["kept"]
    assert "Changed: knob.txt." in shop.sia("rollback").out
    assert shop.read("src/mine.txt") == "mine\n"


def test_a_start_that_failed_does_not_hide_the_session_before_it(shop):
    shop.run(level(2))
    assert shop.sia("run", "--evaluate", "exit 9").code == 3
    shop.sia("rollback")
    assert shop.read() == "level = 1\n"
