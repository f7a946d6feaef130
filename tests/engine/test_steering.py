from threading import Timer

from sia_tui.core.commands import Answer, Choice, Redo, SetPaused, SetReview, Stop, Undo
from sia_tui.core.events import Decided, Phase, RolledBack, Working
from sia_tui.core.experiment import Review
from tests.workshop import MEASURE, level, whole

APPROVE, REJECT = Choice.APPROVE, Choice.REJECT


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
        ("kept", 2),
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
