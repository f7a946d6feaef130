from tests.engine.test_holding import SMALL_GAINS, SUM, knobs, turn, with_errors


def test_finish_names_the_parts_of_a_combination_that_a_session_made(shop):
    shop.write("knob.txt", knobs())
    shop.configure(propose_ahead=False, limits={"max_measurements": 200})
    with_errors(shop, [1.3, 0.6, -0.1, -1.4, -0.5, 1.0, -0.9] * 100)
    shop.commit()
    combination = shop.run(*SMALL_GAINS, turn("d", 2.5)).experiments[-1]
    # From here on there is no noise, and `b` does nothing.
    shop.write("measure.sh", "grep -v '^b' knob.txt | " + SUM.replace(" knob.txt", ""))
    done = shop.sia("finish", "--yes", "--json", "--branch", "clean").lines[-1]
    assert [change["hypothesis"] for change in done["left_out"]] == ["Set b to 2.5."]
    assert {change["n"] for change in done["kept"]} == set(combination.parents) - {8}
    subjects = shop.git("log", "--reverse", "--format=%s", "main..clean").splitlines()
    assert subjects == [change["hypothesis"] for change in done["kept"]]
    assert "Combine" not in done["summary"] and "b = 0" in shop.git("show", "clean:knob.txt")
