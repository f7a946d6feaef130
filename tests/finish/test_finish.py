"""`sia finish` on real sessions. The score is the sum of the numbers in knob.txt, plus luck."""

import io
import os
import re
import signal
import subprocess
from dataclasses import replace

import pytest

from sia_tui.core.events import Proposed
from sia_tui.evaluate.commands import CommandRunner
from sia_tui.session.finish.job import Finish
from tests.workshop import block, tree, wait_for, whole

START = "a = 0\nb = 0\nc = 0\n# one\n# two\n"
SUM = """grep -q ' = ' knob.txt || exit 9
cat knob.txt "$OUTSIDE/luck" extra.txt 2>/dev/null | awk '/=/ {s += $NF} END {print "score:", s}'
"""
# The measurement that this holds up is the first that lacks the last change.
WAITING = """if [ -e hold ] && ! grep -q 'b = 2' knob.txt; then touch "$OUTSIDE/held"; sleep 60; fi
"""
KEY = "sk-ant-api03-" + "Qm7x" * 23 + "AA"


@pytest.fixture
def shop(shop, monkeypatch):
    monkeypatch.setenv("OUTSIDE", str(shop.outside()))
    shop.write("knob.txt", START)
    shop.write("measure.sh", SUM)
    shop.configure(judge={"repeats": 1}, sandbox={"backend": "none"})  # for speed
    return shop


def lucky(shop, *numbers):
    """Makes these experiments measure one more than they should, for the rest of the session."""

    file = shop.outside() / "luck"

    def react(event, _):
        if isinstance(event, Proposed):
            file.write_text(f"luck = {sum(n <= event.candidate.n for n in numbers)}\n")

    return react


def two_gains(shop):
    shop.run(block("a = 0", "a = 1"), block("b = 0", "b = 2"))


def finished(shop, *arguments, code=0, **where):
    done = shop.sia("finish", "--yes", "--json", *arguments, **where)
    assert done.code == code, done.err
    return done.lines[-1]


def numbers(changes):
    return [change["n"] for change in changes]


@pytest.mark.parametrize("workspace", ["copy", "project"])
def test_of_five_keeps_of_which_two_do_nothing_three_are_exported(shop, tmp_path, workspace):
    shop.configure(holdout="sh measure.sh", workspace=workspace)
    shop.commit()
    start = shop.git("rev-parse", "HEAD")
    run = shop.run(
        block("a = 0", "a = 1", hypothesis="Raise a."),
        block("# one", "# uno", hypothesis="<script>x</script> | @you, fixes #1 \x1b[2J"),
        block("b = 0", "b = 2", hypothesis="Raise b."),
        block("# two", "# due"),
        block("c = 0", "c = 4", hypothesis="Raise c."),
        react=lucky(shop, 2, 4),
    )
    assert run.statuses == ["baseline", *["kept"] * 5]
    (shop.outside() / "luck").unlink()
    shop.write("knob.txt", mine := shop.read() + "# mine\n")
    shop.write("staged.txt", "x\n")
    shop.git("add", "staged.txt")
    hook = shop.write(".git/hooks/reference-transaction", "#!/bin/sh\ntouch hooked\n")
    hook.chmod(0o755)
    history, index = shop.history(), (shop.root / ".git/index").read_bytes()
    sessions = shop.history("--sessions")

    done = shop.sia("finish", "--yes", "--branch", "clean", "--patch", tmp_path / "gain.patch")

    assert done.code == 0, done.err
    assert "Measurement 13:" in done.err
    assert "**0 -> 7 (+7)**" in done.out and "Hold-out: 0 -> 7" in done.out
    kept, left_out = done.out.split("### Left out (2)")
    assert "| 3 | Raise b. | without it, 5 (-28.6%) |" in kept and "| 4 |" in left_out
    assert r"\<script\>x\</script\> \| \@you, fixes experiment 1" in left_out
    assert "\x1b" not in done.out
    assert (shop.read(), shop.history(), shop.history("--sessions")) == (mine, history, sessions)
    assert (shop.root / ".git/index").read_bytes() == index
    assert not (shop.root / "hooked").exists() and shop.git("rev-parse", "HEAD") == start
    assert shop.git("log", "--format=%s", f"{start}..clean") == "Raise c.\nRaise b.\nRaise a."
    assert shop.git("rev-parse", "clean~3") == start
    shop.git("checkout", "-qf", start)
    shop.git("apply", tmp_path / "gain.patch")
    assert shop.read() == "a = 1\nb = 2\nc = 4\n# one\n# two\n"
    assert shop.git("diff", "clean") == ""
    shop.git("fsck", "--strict")


def test_it_asks_first_and_overwrites_nothing(shop, monkeypatch):
    shop.commit()
    two_gains(shop)
    before = tree(shop.root)
    for arguments, answer, code, said in [
        ([], "n\n", 1, "Nothing was measured"),
        ([], "", 2, "Add --yes"),
        (["--json"], "y\n", 2, "Add --yes"),
        (["--yes", "--branch", "main"], "", 2, "there is a branch main"),
        (["--yes", "--branch", "main/x"], "", 2, "there is a branch main"),
        (["--yes", "--branch", "a b"], "", 2, "does not take that name"),
        (["--yes", "--patch", "knob.txt"], "", 2, "it exists"),
        (["--yes", "--patch", "no/such"], "", 2, "not a folder"),
    ]:
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        done = shop.sia("finish", *arguments)
        assert (done.code, said in done.err, "Measurement" in done.err) == (code, True, False)
    assert {p for p, data in tree(shop.root).items() if before.get(p) != data} <= {
        path for path in tree(shop.root) if path.startswith(".git/sia/")
    }
    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    assert shop.sia("finish").code == 0
    shop.sia("rollback", "--to", "1")
    second = finished(shop)
    assert (second["branch"], numbers(second["kept"])) == (f"sia-finish-{second['session']}-2", [1])
    shop.sia("rollback")
    assert "--to 2` restores" in finished(shop, code=1)["hint"]


def test_a_change_stays_if_it_is_needed_or_made_by_hand(shop):
    shop.write("check.sh", "! grep -q 'c = 4' knob.txt || grep -q uno knob.txt\n")
    shop.write("measure.sh", "grep -q 'b = 2' knob.txt && ! grep -q due knob.txt && exit 7\n" + SUM)
    shop.configure(checks=["sh check.sh"])
    shop.run(block("# one", "# uno"), block("# two", "# due"), react=lucky(shop, 1, 2))
    shop.write("knob.txt", f"{shop.read()}# {KEY}\n")
    shop.resume(block("b = 0", "b = 2"), block("c = 0", "c = 4"), iterations=4)

    result = finished(shop)  # outside a repository

    reasons = {change["n"]: change["reason"] for change in result["kept"]}
    assert list(reasons) == [1, 2, 3, 4, 5]
    assert "the check `sh check.sh` failed" in reasons[1] and "exit code 7" in reasons[2]
    assert "by hand" in reasons[3]
    assert "Do not publish" in result["warnings"][0] and KEY not in str(result)
    assert "not in a git repository" in finished(shop, "--branch", "x", code=2)["message"]
    best = shop.read()
    shop.sia("rollback")
    subprocess.run(["git", "apply", result["patch"]], cwd=shop.root, check=True)
    assert (result["branch"], shop.read()) == (None, best)


def test_in_a_subfolder_with_crlf_modes_new_files_and_uncommitted_edits(shop, tmp_path):
    shop.write("knob.txt", START.replace("\n", "\r\n")).chmod(0o755)
    shop.configure(target=["*.txt"], sandbox={"backend": "auto"})
    top = ["-C", str(tmp_path)]
    for command in (["init", "-qb", "main"], ["config", "core.autocrlf", "true"], ["add", "-A"]):
        shop.git(*top, *command)
    shop.git("commit", "-qm", "Start")
    shop.write("knob.txt", shop.read().replace("b = 0", "b = 0 "))
    shop.run(block("a = 0", "a = 1"), whole("extra.txt", "d = 2\n"))
    shop.sia("resume", "--workers", "2", "--max-iterations", "2")
    files = shop.read(), shop.read("extra.txt")

    result = finished(shop, "--branch", "clean", "--patch", tmp_path / "gain.patch")

    assert (shop.read(), shop.read("extra.txt")) == files
    assert (result["verified"]["start"], result["verified"]["best"]) == (0, 3)
    assert result["applies"] and "was measured with it" in result["warnings"][0]
    changed = shop.git(*top, "diff", "--numstat", "--summary", "main", "clean").split("\n")
    assert changed == [
        "1\t0\tproject/extra.txt",
        "1\t1\tproject/knob.txt",
        " create mode 100644 project/extra.txt",
    ]
    shop.git("checkout", "-qf", "main")
    (shop.root / "extra.txt").unlink()
    shop.git(*top, "apply", "gain.patch")
    assert shop.read() == START.replace("a = 0", "a = 1").replace("\n", "\r\n")
    assert os.access(shop.root / "knob.txt", os.X_OK)


def test_with_no_key_a_target_that_was_never_committed_comes_first_on_the_branch(shop, monkeypatch):
    monkeypatch.setenv("MADE_UP_KEY", "made-up-0123456789")
    shop.configure(llm={"api_key_env": "MADE_UP_KEY"}, sandbox={"backend": "auto"})
    (shop.root / "knob.txt").unlink()
    shop.commit()
    shop.write("knob.txt", START)
    shop.run(block("a = 0", "a = 1"))
    monkeypatch.delenv("MADE_UP_KEY")
    result = finished(shop, "--branch", "clean")
    assert not result["applies"] and "not to that commit" in result["warnings"][0]
    assert shop.git("show", "clean~1:knob.txt") == START.strip()
    assert shop.git("rev-parse", "clean~2") == shop.git("rev-parse", "main")


def test_a_gain_that_a_changed_evaluation_does_not_show_is_labelled(shop):
    shop.commit()
    two_gains(shop)
    shop.write("measure.sh", "echo score: 5\n")
    result = finished(shop, code=1)
    assert (result["confirmed"], result["reduced"], numbers(result["kept"])) == (
        False,
        False,
        [1, 2],
    )
    assert "evaluation has changed" in result["summary"] and "not confirmed" in result["summary"]
    shop.write("measure.sh", "echo broken; exit 1\n")
    assert "| broken" in finished(shop, code=3)["message"]


def test_gate_mode_without_a_metric_is_exported_as_it_is(shop):
    gate = {"benchmark": "grep -q 'a = ' knob.txt", "evaluate": "true", "metric": None}
    shop.configure(**gate, judge={"repeats": "auto"})
    shop.commit()
    two_gains(shop)
    done = shop.sia("finish", "--branch", "clean")  # nothing to measure, so nothing to ask
    assert done.code == 0 and "**Not reduced:**" in done.out
    assert shop.git("rev-list", "--count", "main..clean") == "2" and not shop.git("diff", "clean")


def test_gate_mode_with_a_metric_is_reduced_by_its_benchmark_alone(shop):
    shop.configure(
        benchmark="sh measure.sh", evaluate="echo >> gate.log", judge={"repeats": "auto"}
    )
    shop.run(block("a = 0", "a = 1"), block("# one", "# uno"))
    log = shop.read("gate.log")
    result = finished(shop)
    assert (numbers(result["left_out"]), shop.read("gate.log")) == ([2], log)
    assert "gate script has not judged it" in result["warnings"][0]


def test_a_tuned_number_has_one_name_in_the_progress_the_summary_and_its_commit(shop):
    shop.write("knob.txt", "size = 10\n")
    shop.configure(llm={"provider": "tuner", "model": None, "base_url": None})
    shop.commit()
    assert shop.run(iterations=4).summary.kept > 1
    done = shop.sia("finish", "--yes", "--json", "--branch", "clean")
    (kept,) = done.lines[-1]["kept"]
    subject = f"size 10 → {shop.read().split()[-1]}"
    assert f"#{kept['n']} ({subject}) stays" in done.err
    assert kept["hypothesis"] == shop.git("log", "--format=%s", "main..clean") == subject


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("workspace", ["copy", "project"])
def test_the_files_are_as_they_were_however_it_ends(shop, how, workspace):
    shop.configure(workspace=workspace)
    shop.write("measure.sh", WAITING + SUM)
    shop.commit()
    two_gains(shop)
    shop.write("knob.txt", mine := shop.read() + "# mine\n")
    shop.write("hold", "")
    history, held = shop.history(), shop.root.with_name("outside") / "held"
    with shop.spawn("finish", "--yes") as process:
        wait_for(held.exists)
        assert shop.read() == (START if workspace == "project" else mine)
        process.send_signal(how)
        assert process.wait() == {signal.SIGINT: 130, signal.SIGKILL: -9}[how]
    if how == signal.SIGKILL and workspace == "project":
        assert "repaired" in shop.sia("finish", "--json").err
    assert (shop.read(), shop.history()) == (mine, history)
    assert "finish" not in shop.git("branch")


def test_an_edit_during_a_measurement_in_the_project_is_left_alone(shop):
    shop.configure(workspace="project")
    shop.write("measure.sh", "[ -e edit ] && echo '# mine' >> knob.txt\n" + SUM)
    two_gains(shop)
    best = shop.read()
    shop.write("edit", "")
    done = shop.sia("finish", "--yes")
    assert (done.code, shop.read()) == (3, START + "# mine\n")
    copies = {
        file.read_text() for file in shop.root.glob(".sia/replaced/*") if str(file) in done.err
    }
    assert copies == {best, best + "# mine\n"}


@pytest.mark.parametrize(
    "settings", [{}, {"build": "touch built"}, {"build": "touch built", "workspace": "project"}]
)
def test_the_forecast_covers_every_run_of_an_evaluation_that_writes(shop, settings):
    runs = shop.outside() / "runs"
    shop.write("measure.sh", f"cp knob.txt model; echo >> {runs}\n{SUM}")
    more = {"checks": ["cmp knob.txt model"], "holdout": "cmp knob.txt model && echo score: 1"}
    shop.configure(**more, **settings)
    shop.run(block("a = 0", "a = 1"), block("# one", "# uno"), react=lucky(shop, 2))
    runs.unlink()
    model = shop.write("model", "mine")

    done = shop.sia("finish", "--yes", "--json")

    result, most = done.lines[-1], int(re.search(r"up to (\d+) measurements", done.err)[1])
    assert result["measurements"] == len(runs.read_text()) <= most
    assert (numbers(result["left_out"]), set(result["holdout"].values())) == ([2], {1})
    assert model.read_text() == "mine" or "workspace" in settings


def test_the_time_estimate_goes_by_each_versions_own_time_and_not_by_the_slowest(shop, monkeypatch):
    """Each gain makes the evaluation faster. Commands report these times, and take none."""
    real = CommandRunner._run

    async def timed(runner, request):
        gains = 3 - request.version.files["knob.txt"].data.count(b"= 0")
        seconds = {"sh measure.sh": 1000 / 10**gains, "true": 100 / 10**gains}[request.command]
        spent.append(seconds)
        return replace(await real(runner, request), seconds=seconds)

    spent = []
    monkeypatch.setattr(CommandRunner, "_run", timed)
    shop.configure(checks=["true"])
    shop.run(*(block(f"{name} = 0", f"{name} = 1") for name in "abc"))
    with Finish.open(shop.root, None, None, None, lambda _: None) as job:
        forecast = job.forecast
    spent.clear()
    assert finished(shop)["measurements"] == pytest.approx(forecast.usual.measurements, abs=2)
    assert sum(spent) <= forecast.usual.seconds <= 1.7 * sum(spent)
    assert forecast.usual.seconds < forecast.most.seconds


def test_on_a_branch_without_the_target_it_measures_the_sessions_own_files(shop):
    shop.commit()
    two_gains(shop)
    shop.git("checkout", "-qfb", "other")
    shop.git("rm", "-q", "knob.txt")
    shop.write("extra.txt", "d = 100\n")
    shop.git("add", "-A")
    shop.git("commit", "-qm", "Other work")
    result = finished(shop, "--branch", "clean")
    assert (result["verified"]["start"], result["verified"]["best"]) == (0, 3)
    assert shop.git("diff", "--name-only", "main", "clean") == "knob.txt"
    assert not shop.git("status", "--porcelain")


def test_a_report_names_what_was_written_until_the_best_changes(shop):
    def report():
        return shop.sia("report", "--format", "markdown", "-o", "-").out

    shop.commit()
    two_gains(shop)
    finished(shop, "--branch", "tidy-gain", "--patch", "gain.patch")
    assert all(text in report() for text in ("tidy-gain", str(shop.root / "gain.patch")))
    assert "sia finish --session" not in report()
    shop.sia("rollback", "--to", "1")
    assert "sia finish --session" in report() and "tidy-gain" not in report()
    shop.sia("rollback")
    assert "The result is in tidy-gain" in report() and "tidy-gain" in shop.sia("status").out


def test_a_tie_that_rode_along_is_left_out_and_one_that_the_gain_needs_stays(shop):
    shop.write(
        "measure.sh",
        SUM.replace("s += $NF", "s += $NF; n += $NF > 0").replace(" s}", " s * (n > 1)}"),
    )
    shop.commit()
    run = shop.run(
        block("# one", "# uno", hypothesis="Translate."),
        block("a = 0", "a = 1", hypothesis="Raise a."),
        block("c = 0", "c = 4", hypothesis="Raise c."),
    )
    assert run.statuses == ["baseline", "held", "held", "kept"] and "# uno" in shop.read()
    result = finished(shop, "--branch", "clean")
    assert (numbers(result["kept"]), numbers(result["left_out"])) == ([2, 3], [1])
    assert shop.git("log", "--format=%s", "main..clean").splitlines() == ["Raise c.", "Raise a."]
    assert shop.git("show", "clean:knob.txt") == "a = 1\nb = 0\nc = 4\n# one\n# two"
    assert "| 1 | Translate. |" in result["summary"].partition("### Left out")[2]
