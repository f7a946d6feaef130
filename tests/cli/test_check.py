from tests.scripted import Failure
from tests.workshop import MEASURE


def test_a_sound_project_passes_and_is_left_as_it_was(shop):
    shop.configure(llm={"prices": {"input": 3, "output": 15}}, holdout="echo score: 4")
    shop.server.script("OK")
    done = shop.sia("check")

    assert done.code == 0
    for part in (
        "`score` reads 1",
        "hold-out  It reads 4",
        "repeats gave the same value",
        "With knob.txt broken, there is no metric",
        "OK       sandbox",
        "openai scripted answers",
        "50 proposals by the model",
        "$",
    ):
        assert part in done.out
    assert shop.read() == "level = 1\n"
    assert shop.history("--sessions") == []


def test_a_command_that_reads_a_stale_copy_is_found_out(shop):
    shop.write("copy.txt", "level = 1\n")
    shop.write("measure.sh", MEASURE.replace("knob", "copy"))
    done = shop.sia("check", "--provider", "tuner")
    assert (done.code, "The score ignores the target" in done.out) == (1, True)


def test_noise_is_not_taken_for_a_reaction(shop):
    shop.write("measure.sh", "echo x >> count; echo score: $((100 + $(wc -l < count) * 7 % 5))\n")
    done = shop.sia("check", "--provider", "tuner")
    assert "The smallest gain that can be detected is about" in done.out
    assert "The score ignores the target" in done.out


def test_with_no_metric_it_suggests_patterns(shop):
    shop.configure(metric=None, evaluate="echo 'accuracy: 0.91'")
    done = shop.sia("check")
    assert (done.code, "--metric accuracy  reads 0.91" in done.out) == (1, True)


def test_a_provider_that_refuses_is_a_problem_and_the_rest_is_still_checked(shop):
    shop.server.script(Failure(401))
    done = shop.sia("check")
    assert done.code == 1
    assert "PROBLEM  provider" in done.out
    assert "OK       forecast" in done.out


def test_gate_scripts_are_left_with_no_best_from_the_check(shop):
    shop.configure(benchmark="grep -q level knob.txt", evaluate="echo 1 > best.json", metric=None)
    shop.server.script("OK")
    done = shop.sia("check")
    assert (done.code, "the command fails" in done.out) == (0, True)
    assert not (shop.root / "best.json").exists()
