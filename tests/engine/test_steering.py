from threading import Timer

import pytest

from sia_tui.core.commands import (
    Abandon,
    Answer,
    Choice,
    Extend,
    GoTo,
    Redo,
    Revise,
    SetNotes,
    SetPaused,
    SetReview,
    Stop,
    Undo,
)
from sia_tui.core.events import Decided, Phase, Proposed, RolledBack, Said, Voice, Working
from sia_tui.core.experiment import Review
from tests.scripted import Stall
from tests.workshop import MEASURE, block, level, whole

APPROVE, REJECT = Choice.APPROVE, Choice.REJECT


def save_soon(shop, path, text):
    """Once the engine is waiting, so that only its watcher can tell it."""
    Timer(0.2, shop.write, [path, text]).start()


def send(*commands):
    """An answer that gives commands in place of a choice."""

    def answer(question, session):
        for command in commands:
            session.send(command)

    return answer


def test_a_rejected_proposal_is_never_applied_but_can_be_restored(shop):
    run = shop.run(level(5), level(3), answers=[REJECT, APPROVE])
    assert [(e.status, e.measurements) for e in run.experiments[1:]] == [
        ("rejected", 0),
        ("kept", 6),
    ]
    assert "a person rejected it" in shop.server.prompts[1]
    shop.sia("rollback", "--to", 1)
    assert shop.resume(iterations=2).summary.best == 5


def test_keeps_asks_only_about_winners_with_the_current_version_in_place(shop):
    shop.configure(review="keeps")
    on_disk = []

    def look(choice):
        return lambda question, session: on_disk.append(shop.read()) or choice

    run = shop.run(level(0), level(5), level(3), answers=[look(REJECT), look(APPROVE)])
    assert run.statuses[1:] == ["discarded", "rejected", "kept"]
    assert (on_disk, shop.read()) == (["level = 1\n"] * 2, "level = 3\n")


def test_risky_asks_only_about_warnings(shop):
    shop.write("knob.py", 'print("score: 1")\n')
    shop.configure(target="knob.py", evaluate='"$SIA_PYTHON" knob.py', review="risky")
    risky = 'import subprocess\nsubprocess.run(["true"])\nprint("score: 3")\n'
    run = shop.run(
        whole("knob.py", 'print("score: 2")\n'), whole("knob.py", risky), answers=[REJECT]
    )
    assert run.statuses[1:] == ["kept", "rejected"]


def test_switching_to_automatic_lets_the_waiting_proposal_go(shop):
    run = shop.run(level(2), level(3), answers=[send(SetReview(Review.NONE))])
    assert run.statuses[1:] == ["kept", "kept"]


def test_an_answer_decides_only_the_question_that_it_names(shop):
    def approve_twice(question, session):
        session.send(Answer(question, APPROVE))
        session.send(Answer(question, REJECT))

    def answer_the_old_one(question, session):
        session.send(Answer(shop.last.questions[0], APPROVE))
        return REJECT

    run = shop.run(level(2), level(3), answers=[approve_twice, answer_the_old_one])
    assert run.statuses[1:] == ["kept", "rejected"]


def test_a_proposal_that_waited_at_quit_is_asked_about_on_resume(shop):
    assert shop.run(level(2), answers=[send(Stop())]).summary.stop_reason == "quit"
    run = shop.resume(iterations=1, answers=[APPROVE])
    assert (run.statuses, len(shop.server.requests)) == (["kept"], 1)
    assert run.experiments[0].usage.tokens == 120


def test_undo_and_redo_work_after_the_end(shop):
    shop.configure(review="none")
    commands, seen = [Undo(), Undo(), Redo()], []

    def react(event, session):
        if isinstance(event, Working) and event.phase == Phase.FINISHED:
            seen.append(shop.read())
            session.send(commands.pop(0) if commands else Stop())
            return True
        return False

    run = shop.run(level(2), level(3), react=react, answers=[])
    assert seen == [f"level = {value}\n" for value in (3, 2, 1, 2)]
    assert (run.summary.best, run.summary.improved) == (2, True)


def test_an_undo_just_before_quitting_is_carried_out(shop):
    run = shop.run(level(2), level(3), answers=[APPROVE, send(Undo(), Stop())])
    assert (shop.read(), run.summary.improved) == ("level = 1\n", False)


def test_an_undo_abandons_the_measurement_in_flight(shop):
    shop.write("measure.sh", MEASURE + "if grep -q 3 knob.txt; then sleep 60; fi\n")

    def react(event, session):
        if event == Working(Phase.MEASURING, "Measuring #2", 2):
            session.send(Undo())

    run = shop.run(level(2), level(3), level(1.5), react=react)
    assert run.statuses[1:] == ["kept", "void", "kept"]
    assert RolledBack(0) in run.events


@pytest.mark.parametrize("go_on", [None, SetPaused(False)])
def test_no_call_is_paid_for_until_the_user_has_settled_on_a_version(shop, monkeypatch, go_on):
    keys = [Undo(), Undo(), Redo(), GoTo(2), Undo()]

    def press(session):
        key = keys.pop(0) if keys else go_on
        seconds = 600 if keys or go_on else 0.05
        monkeypatch.setattr("sia_tui.engine.steering.SETTLE_SECONDS", seconds)
        if key:
            session.send(key)

    def react(event, session):
        if isinstance(event, Said) and event.n == 3 and len(keys) == 5:
            press(session)
        elif isinstance(event, Working) and "another undo" in event.detail:
            assert len(shop.server.requests) == 3
            press(session)

    shop.configure(propose_ahead=False)
    run = shop.run(level(2), level(3), Stall("Let me think"), level(7), iterations=3, react=react)
    assert not keys and len(shop.server.requests) == 4
    assert (run.experiments[-1].parent, shop.read()) == (1, "level = 7\n")


def test_a_pause_starts_nothing_new_and_stops_the_clock(shop):
    shop.configure(limits={"timeout_seconds": 2}, llm={"provider": "tuner"})
    decided_at_pause = []

    def react(event, session):
        if isinstance(event, Decided) and event.experiment.n == 1:
            session.send(SetPaused(True))
        if isinstance(event, Working) and event.phase == Phase.PAUSED:
            decided_at_pause.append(len(shop.last.experiments))
            Timer(2.2, session.send, [SetPaused(False)]).start()

    run = shop.run(iterations=2, react=react)
    assert (decided_at_pause, run.summary.stop_reason) == ([2], "max_iterations")


def test_the_model_reads_why_it_was_rejected(shop):
    def reject(question, session):
        session.send(Answer(question, REJECT, "too blunt"))

    shop.run(level(5), level(3), answers=[reject, APPROVE])
    assert "a person rejected it: too blunt" in shop.server.prompts[1]


def revise(text):
    return lambda question, session: session.send(Revise(question, {"knob.txt": text}))


@pytest.mark.parametrize("review", ["each", "keeps"])
def test_an_edited_proposal_is_asked_about_again_and_its_original_is_kept_in_git(shop, review):
    shop.configure(review=review)
    shop.commit()
    run = shop.run(level(5), answers=[revise("level = 7\n"), APPROVE])

    (_, kept) = run.experiments
    assert (kept.n, kept.metric, kept.hypothesis) == (1, 7, "Try level 5. (edited by hand)")
    shop.git("gc", "-q", "--prune=now")
    original = next(
        event for event in run.events if isinstance(event, Proposed) and event.candidate.n
    )
    assert shop.git("show", f"{original.candidate.commit}:knob.txt") == "level = 5"


def test_an_edit_that_the_guard_blocks_leaves_the_proposal_waiting(shop):
    run = shop.run(level(5), answers=[revise("level = 7\nsudo reboot\n"), APPROVE])
    assert [(e.n, e.author, e.status) for e in run.experiments[1:]] == [
        (2, "human", "blocked"),
        (1, "model", "kept"),
    ]
    assert shop.read() == "level = 5\n"


def test_a_note_is_in_force_until_it_is_removed_and_survives_a_resume(shop):
    def noting(*notes):
        return lambda question, session: session.send(SetNotes(notes)) or APPROVE

    shop.run(level(2), answers=[noting("Prefer odd numbers")])
    shop.resume(level(3), level(4), iterations=3, answers=[noting(), APPROVE])
    assert ["Prefer odd numbers" in prompt for prompt in shop.server.prompts] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("moment", ["streaming", "review", "measuring"])
def test_an_abandoned_experiment_is_void_and_the_loop_goes_on(shop, moment):
    shop.write("measure.sh", MEASURE + "if grep -q 5 knob.txt; then sleep 60; fi\n")
    shop.configure(review="each" if moment == "review" else "none")

    def react(event, session):
        voice = {"streaming": Voice.REPLY, "measuring": Voice.OUTPUT}.get(moment)
        if isinstance(event, Said) and (event.n, event.voice) == (1, voice):
            session.send(Abandon(1))

    first = Stall("Let me think") if moment == "streaming" else level(5)
    run = shop.run(first, level(2), react=react, answers=[send(Abandon(1)), APPROVE])
    assert [(e.status, e.reason) for e in run.experiments][1] == ("void", "a person abandoned it")
    assert (run.statuses[2], shop.read()) == ("kept", "level = 2\n")


def at_each_end(*commands):
    """Gives one command each time that the run has finished, and then lets it quit."""
    commands = list(commands)

    def react(event, session):
        if commands and isinstance(event, Working) and event.phase == Phase.FINISHED:
            session.send(commands.pop(0))
            return True
        return False

    return react


def test_one_can_go_back_to_a_discard_and_on_for_more_iterations(shop):
    shop.configure(review="none", limits={"stop_at": 9})
    react = at_each_end(GoTo(1), Extend(1))
    run = shop.run(level(0), level(9), level(0.5), iterations=2, react=react, answers=[])
    assert (run.experiments[-1].parent, run.summary.iterations) == (1, 3)
    assert shop.read() == "level = 0.5\n"


def test_a_hand_edit_is_taken_in_while_a_review_waits_and_after_the_end(shop):
    shop.write("knob.txt", "level = 1\n\n\n\n\nend\n")
    edits = ["level = 8\n"]

    def edit(question, session):
        save_soon(shop, "knob.txt", shop.read().replace("end", "my end"))

    def react(event, session):
        if edits and isinstance(event, Working) and event.phase == Phase.FINISHED:
            save_soon(shop, "knob.txt", edits.pop())
            return True
        return False

    run = shop.run(block("level = 1", "level = 5"), react=react, answers=[edit, APPROVE])
    assert [(e.author, e.metric) for e in run.experiments[1:]] == [
        ("human", 1),
        ("model", 5),
        ("human", 8),
    ]
    assert "knob.txt was edited outside sia" in run.notices


def test_a_stricter_mode_does_not_keep_a_waiting_winner(shop):
    shop.configure(review="keeps")

    def stricter_then_reject(question, session):
        session.send(SetReview(Review.EACH))
        Timer(0.2, session.send, [Answer(question, REJECT)]).start()

    assert shop.run(level(2), answers=[stricter_then_reject]).statuses[1] == "rejected"


def test_a_headless_resume_does_not_drop_a_review_that_was_asked_for(shop):
    shop.configure(review="each")
    shop.run(level(2), answers=[send(Stop())])
    assert shop.sia("resume").code == 2
    assert shop.sia("resume", "--review", "none").code == 0


def test_a_half_edited_evaluation_waits_to_be_mended(shop):
    shop.configure(review="none")

    def break_it(body):
        shop.write("measure.sh", "if\n")
        return level(2)

    def mend(question, session):
        assert "could not be measured" in question.text
        shop.write("measure.sh", MEASURE)
        return APPROVE

    assert shop.run(break_it, answers=[mend]).summary.best == 2
