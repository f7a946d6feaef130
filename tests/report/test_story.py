"""What the commands and the report say after a rollback, a finish, an error or a lost folder."""

import shutil

import pytest

from sia_tui.account.account import Account
from sia_tui.core.commands import Choice
from sia_tui.core.errors import SiaError
from sia_tui.core.experiment import Status
from tests.generations.quiz import put
from tests.report.folders import run_folder
from tests.report.journals import writing
from tests.report.views import of_history, of_markdown, of_page, of_screen
from tests.workshop import level, whole


def markdown(shop, *arguments):
    return shop.sia("report", "--format", "markdown", "-o", "-", *arguments).out.replace("\\", "")


def test_keeps_that_a_rollback_left_behind_are_undone_until_they_are_brought_back(shop):
    shop.run(*map(level, (2, 3, 0, 4, 5)))
    assert shop.sia("rollback", "--to", 2).code == 0

    assert [line["n"] for line in shop.history() if line["undone"]] == [4, 5]
    assert (
        shop.sia("status", "--json").lines[0]["kept"] == shop.history("--sessions")[0]["kept"] == 2
    )
    history = shop.sia("history").out
    assert "#4   undone" in history and "2 kept of 5 iterations, 2 undone" in history
    assert "1 -> 3 (+200.0%), at #2" in shop.sia("status").out
    assert "discard\t[undone] Try level 5." in shop.sia("history", "--tsv").out
    assert "| 5 | undone |" in markdown(shop) and shop.sia("show", 5).out.startswith("#5 undone")
    shop.sia("rollback", "--to", 5)
    assert not any(line["undone"] for line in shop.history())


def test_an_experiment_has_the_percentage_that_decided_it_in_every_view(shop):
    with writing(shop.root, holdout="true", require=["size <= 9x"], metric="score") as writer:
        usual = {"noise": 1, "others": {"size": 5}}
        writer.add(Status.BASELINE, 100, holdout=100, **usual)
        writer.add(Status.DISCARDED, 103.9, against=102.06, reason="+1.8%, no gain", **usual)
        writer.add(Status.DISCARDED, 103.9, reason="+1.7%, from an older release", **usual)
    drawn = of_screen(shop.root), of_page(shop.sia("report", "-o", "-").out)
    for view in (*drawn, of_markdown(markdown(shop))):
        assert (view["#1 step"], view["#2 step"]) == ("+1.8%", None)
    assert of_history(shop.sia("history").out)["#1 step"] == "+1.8%"


def test_an_error_is_told_with_its_hint_and_the_failed_baselines_output(shop):
    shop.write("measure.sh", "echo the database is down; exit 4\n")
    with pytest.raises(SiaError) as raised:
        shop.run(level(2))
    for shown in (shop.sia("status").out, markdown(shop)):
        assert "the database is down" in shown and raised.value.hint[:40] in shown


@pytest.mark.parametrize("marked", [True, False])
def test_a_session_does_not_show_the_run_that_took_its_folders_number(shop, web, marked):
    settings = {"task": "quiz", "run_id": "7", "metric": None, "direction": "maximize"}
    with writing(shop.root, target="target_agent.py", **settings) as writer:
        writer.add(Status.BASELINE, 0.2, generation=1, others={"correct": 2, "total": 10})
    run = run_folder(shop.root, "Another run's")
    put(run, {".session": "abc123"})
    assert "Another run" in web(shop.root).get("/session/abc123/0").text
    shutil.rmtree(run)
    put(run_folder(shop.root, "Another run's"), {".session": "xyz789"} if marked else {})

    client = web(shop.root)
    for shown in (client.get("/session/abc123/0").text, markdown(shop)):
        assert "Another run" not in shown and "run_7" not in shown
    assert "folder is gone" in client.get("/session/abc123/0").text
    assert "/run/run_7" in client.get("/").text
    if marked:
        assert "belongs to session xyz789" in shop.sia("rollback").err


def test_the_question_before_a_keep_has_the_hold_out_and_the_other_metrics(shop):
    shop.write(
        "measure.sh", "sed -n 's/^level = /score: /p' knob.txt; echo bytes: $(wc -c <knob.txt)"
    )
    shop.configure(holdout="echo score: -$(cut -d' ' -f3 knob.txt)", review="keeps")
    (question,) = shop.run(level(20), answers=[Choice.APPROVE]).questions
    assert "hold-out -1 -> -20" in question.text and "bytes 10 -> 11" in question.text
    assert "score" not in question.text  # which would be a second figure for the metric


def test_a_folder_target_is_shown_as_the_folder(shop):
    for name in "abc":
        shop.write(f"src/{name}.txt", "level = 1\n")
    shop.configure(target="src", evaluate="sed 's/level =/score:/' src/a.txt")
    shop.server.script(whole("src/a.txt", "level = 2\n"))
    first_line = shop.sia("run", "--max-iterations", 1).out.partition("\n")[0]
    assert first_line.endswith("by editing src")
    assert shop.sia("history", "--sessions").out.endswith("  src\n")
    assert "- Targets: src\n" in markdown(shop)


def test_another_metric_gains_in_its_own_direction(tmp_path):
    bounds = ["size <= 9x", "recall >= 0.5x"]
    with writing(tmp_path, metric="score", secondary={"ms": "minimize"}, require=bounds) as writer:
        writer.add(Status.BASELINE, 100, others={"ms": 5, "size": 5, "recall": 5})
        writer.add(Status.KEPT, 90, others={"ms": 4, "size": 4, "recall": 4})
        gains = {name: figure.gain for name, figure in Account(writer.archive).others.items()}
    assert gains == {"ms": 1, "size": 1, "recall": -1}


def test_after_a_changed_evaluation_an_older_keep_is_not_said_to_lack_a_hold_out(shop):
    shop.configure(holdout="sed 's/level =/score:/' knob.txt")
    shop.run(level(2))
    shop.write("measure.sh", "sed -n 's/^level = /score: 1/p' knob.txt\n")
    shop.resume(level(3), iterations=2)
    shop.sia("rollback", "--to", 1)
    status = shop.sia("status").out
    assert "The evaluation changed" in status and "No hold-out" not in status


def test_the_advice_to_go_on_gets_past_the_limit_that_stopped_the_run(shop):
    shop.configure(limits={"stop_at": 2})
    shop.run(level(2), iterations=5)
    assert "go on, after changing limits.stop_at" in shop.sia("status").out

    prices = {"input": 0, "output": 100}
    shop.configure(limits={"stop_at": None, "max_cost": 1}, llm={"prices": prices})
    assert shop.run(iterations=1).summary.stop_reason == "max_cost"
    advice = next(line for line in shop.sia("status").out.splitlines() if "# go on" in line)
    shop.server.script(level(3))
    shop.sia(*advice.partition("#")[0].split()[1:])
    assert shop.read() == "level = 3\n"
