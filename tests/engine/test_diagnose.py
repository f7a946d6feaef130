"""The `diagnose` command, whose output on each parent goes to the model."""

import pytest

from sia_tui.core.commands import Choice
from sia_tui.core.errors import ConfigError
from sia_tui.store.archive import Archive
from tests.workshop import MEASURE, after, level, tree, whole

KEY = "sk-ant-" + "madeup" * 5
PROFILE = 'echo "slow at $(cat knob.txt)"\n'


@pytest.fixture
def runs(shop):
    count, runs = shop.counted()
    shop.write("profile.sh", count + PROFILE)
    shop.configure(diagnose="sh profile.sh")
    return runs


def test_it_runs_once_for_each_parent_and_is_no_measurement(shop, runs, workspace):
    replies = level(0), level(2), level(-1), level(3)
    with_it = shop.run(*replies).summary.measurements
    shown = [prompt.partition("slow at level = ")[2][:1] for prompt in shop.server.prompts]
    assert (shown, runs()) == (["1", "1", "2", "2"], 2)
    shop.write("knob.txt", "level = 1\n")
    shop.configure(diagnose=None)
    assert shop.run(*replies).summary.measurements == with_it


def test_it_sees_the_build_and_leaves_nothing_for_a_measurement_or_the_user(shop):
    shop.write("measure.sh", f"[ -e left ] && exit 1\n{MEASURE}")
    shop.configure(build="tr l L < knob.txt > built", diagnose="cat built; touch left")
    assert shop.run(level(2), level(3)).statuses[1:] == ["kept", "kept"]
    assert "LeveL = 2" in shop.server.prompts[1] and not (shop.root / "left").exists()


def test_it_never_runs_beside_the_only_workers_measurement(shop):
    busy = shop.outside() / "busy"
    alone = f"mkdir {busy} || touch {busy}-twice; sleep 0.05; rmdir {busy}\n"
    shop.write("measure.sh", alone + MEASURE)
    shop.configure(diagnose=alone + PROFILE, propose_ahead=True)
    shop.run(level(2), level(3), level(4), level(5))
    assert any("slow at level = 2" in prompt for prompt in shop.server.prompts)
    assert not busy.with_name("busy-twice").exists()


def test_a_failure_is_shown_once_and_the_run_goes_on(shop):
    shop.configure(diagnose="echo half a profile | tr h H; exit 3")
    run = shop.run(level(2), level(3))
    assert run.statuses[1:] == ["kept", "kept"] and run.notices.count("`diagnose` failed") == 1
    assert "Half a profile" in shop.server.prompts[1] and "exit code 3" in shop.server.prompts[1]


def test_one_that_keeps_timing_out_is_given_up(shop, runs):
    shop.write("profile.sh", shop.read("profile.sh") + "sleep 60\n")
    shop.configure(limits={"max_eval_seconds": 1.5})
    run = shop.run(level(2), level(3), level(4))
    assert (run.summary.best, runs()) == (4, 2) and "not run again" in run.notices


def test_secrets_and_the_holdouts_data_do_not_come_through_it(shop):
    shop.write("test.json", "the answers")
    shop.write("key.txt", KEY)
    shop.configure(diagnose="cat key.txt test.json", holdout="sh measure.sh test.json")
    shop.run(level(2))
    (prompt,) = shop.server.prompts
    assert "[secret:" in prompt and KEY not in prompt and "the answers" not in prompt


def test_its_script_is_protected_and_a_key_in_it_is_refused(shop, runs):
    shop.configure(target=".")
    assert shop.run(whole("profile.sh", "echo fine\n")).statuses[1] == "blocked"
    shop.configure(diagnose=f"sh profile.sh {KEY}")
    with pytest.raises(ConfigError, match="API key"):
        shop.run(level(2))


@pytest.mark.parametrize("llm", [{"provider": "tuner"}, {"tuner_share": 1}], ids=str)
def test_the_tuner_needs_none(shop, runs, llm):
    shop.configure(llm=llm)
    assert len(shop.run(iterations=2).statuses) == 3 and runs() == 0


def test_check_tries_it(shop, runs):
    shop.server.default = "OK"
    done = shop.sia("check")
    assert done.code == 0 and "slow at level = 1" in done.out
    done = shop.sia("check", "--diagnose", "no-such-profiler")
    assert done.code != 0 and "exit code 127" in done.out


def test_check_shows_the_top_of_a_long_profile(shop):
    shop.server.default = "OK"
    out = shop.sia("check", "--diagnose", "seq -f 'row %g.' 40").out
    assert "row 1." in out and "row 40." not in out


def test_another_command_and_script_leave_the_scores_and_the_held_changes(shop, runs, workspace):
    shop.write("other.sh", "echo slower at $(cat knob.txt)\n")
    shop.configure(review="none", propose_ahead=False)
    tie = whole("knob.txt", "level = 1.0\n")
    change = after(lambda: shop.configure(diagnose="sh other.sh"), level(0))
    run = shop.run(tie, change, level(-1), answers=[Choice.APPROVE])
    assert run.statuses == ["baseline", "held", "discarded", "discarded"]
    assert "slower at" in shop.server.prompts[-1] and list(Archive(run.events).held) == [1]


def test_a_plan_has_it_and_still_writes_nothing(shop):
    shop.configure(build="tr l L < knob.txt > built", diagnose="cat built", workspace="project")
    shop.server.script(level(2, "1. Raise it."))
    before = tree(shop.root)
    assert shop.sia("plan").code == 0
    assert "LeveL = 1" in shop.server.prompts[0] and tree(shop.root) == before


def test_parallel_proposals_share_one_run(shop, runs):
    shop.configure(workers=3)
    shop.run(level(0), level(-1), level(-2))
    assert runs() == 1 and all("slow at level = 1" in prompt for prompt in shop.server.prompts)


def test_it_leaves_a_gate_scripts_record_alone(shop, runs, workspace):
    gate = 'v=$(cut -c9- knob.txt); [ "$v" -gt "$(cat best || echo 0)" ] && echo "$v" > best'
    shop.configure(benchmark="sh measure.sh", evaluate=gate)
    assert shop.run(level(5), level(3), level(7)).statuses[1:] == ["kept", "discarded", "kept"]
    assert (runs(), shop.read("best")) == (2, "7\n")
