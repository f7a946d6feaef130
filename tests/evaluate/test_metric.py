import random
from pathlib import Path

import pytest

from sia_tui.core.errors import ConfigError
from sia_tui.evaluate.metric import Metric

SCORE = r"score: ([\d.]+)"


def read(spec, *pieces, pick="last"):
    reader = Metric(spec, pick).reader(Path())
    for piece in pieces:
        reader.feed(piece)
    return reader.finish(0, 1.0, "".join(pieces)[-1000:])


@pytest.mark.parametrize("spec", [SCORE, r"([\d.]+)", r"score: (\S+)", r"score.*(\d)", "score"])
@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("6.05e-06", 6.05e-06),
        ("1E+3", 1000),
        ("0.85.", 0.85),
        ("1,234.5", 1234.5),
        ("1,234,567", 1234567),
        ("1_000", 1000),
        ("-3", -3),
        ("\u22123.5", -3.5),
        ("+2", 2),
        ("0", 0),
        (".5", 0.5),
        ("85%", 85),
        ("12.5ms", 12.5),
        ("1m23s", 83),
        ("1h 2min 3.5s", 3723.5),
        ("np.float64(0.42)", 0.42),
        ("tensor([0.42], device='cuda:0')", 0.42),
        ("Some(3)", 3),
        ("[0.42]", 0.42),
    ],
)
def test_a_capture_is_widened_to_the_whole_number(spec, printed, value):
    reading = read(spec, f"score: {printed}\n")
    assert (reading.value, reading.matches, reading.problem) == (value, 1, "")


@pytest.mark.parametrize("spec", [SCORE, r"([\d.]+)", "score"])
@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        ("0,85", "ambiguous"),
        ("1,234", "ambiguous"),
        ("1.234,5", "ambiguous"),
        ("nan", "NaN"),
        ("-inf", "finite"),
        ("Infinity", "finite"),
        ("1e999", "finite"),
        ("1.2.3", "not one number"),
        ("1:23.5", "part of 1:23.5"),
        ("0x1F", "part of 0x1F"),
    ],
)
def test_a_doubtful_last_value_is_refused_and_no_earlier_one_stands_in(spec, printed, cause):
    reading = read(spec, f"score: 7\nscore: {printed}\n")
    assert reading.value is None
    assert cause in reading.problem


@pytest.mark.parametrize(
    ("spec", "text", "value"),
    [
        (r"([\d.]+) ms", "2 ms\n6e-3 ms\n", 0.006),
        (r"(\d+) passed", "ok. 12 passed; 0 failed", 12),
        (r"([\d,]+) ns/iter", "bench: 1,234 ns/iter (+/- 5)", 1234),
        (r"result,(\d+),", "result,3,85", 3),
        (r"\[([\d.]+)", "[0.85,0.9]", 0.85),
        (r"total: ([\d.]+),", "total: 1,234.5, done", 1234.5),
        (r"run-(\d+)", "run-3", 3),
        (r"x(-?\d+)", "x-3", -3),
        (r"(\d+\.\d+)", "0.5 (delta -3)", 0.5),
        (r"real\s+0m([\d.]+)s", "real\t0m1.25s", 1.25),
        (r"^(?P<value>\d+)$", "1\n22\nthe 3 end\n", 22),
        (r"(?i)SCORE (?:is|was) ((?:\d|[.)])+)", "score was 1.5", 1.5),
        (r"colou?r: (\d)", "color: 4", 4),
        (r"(?x) score \s (\d+)  # (", "score 4", 4),
        (r"Summary\n-+\nmean\s+([\d.]+)", "Summary\n---\nmean  4.5\n", 4.5),
        ("loss", "loss=1.5 val_loss=9 val/loss=8", 1.5),
        ("loss", "METRIC loss=1.5", 1.5),
        ("pass@1", '{"pass@1":0.5,"n":3}', 0.5),
        ("val loss", "{'val loss': '2'}", 2),
    ],
)
def test_a_pattern_reads_what_its_author_meant(spec, text, value):
    assert read(spec, text).value == value


@pytest.mark.parametrize(("pick", "value"), [("last", 0), ("first", 5), ("sum", 7)])
def test_pick_chooses_among_several_matches(pick, value):
    reading = read(r"(\d+) passed", "5 passed\n2 passed\n0 passed\n", pick=pick)
    assert (reading.value, reading.matches, reading.seen) == (value, 3, (5, 2, 0))


def test_one_bad_term_spoils_a_sum():
    assert read("x", "x=1 x=nan x=2", pick="sum").value is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "printed nothing"),
        ("\n", "tail -1"),
        ("Score = 3\n", "closest line is: Score = 3"),
        ("accuracy: 3\n", "numbers for accuracy"),
    ],
)
def test_no_match_comes_with_its_likely_cause(text, cause):
    assert cause in read(SCORE, text).problem


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (r"score: ([\d.]+", "not a valid regex"),
        (r"score: \d+", "no group"),
        (r"(a): (\d+)", "2 groups"),
        ("@minutes", "no group"),
    ],
)
def test_a_bad_spec_is_refused_with_the_cause(spec, cause):
    with pytest.raises(ConfigError, match=cause):
        Metric(spec)


def test_long_output_counts_each_match_once_however_it_arrives():
    rng = random.Random(1)
    values = [rng.randrange(10**9) for _ in range(20_000)]
    text = "".join(f"{'x' * rng.randrange(400)} score:\n{value}\n" for value in values)
    cuts = [0, *sorted(rng.sample(range(len(text)), 200)), len(text)]
    pieces = (text[cuts[i] : cuts[i + 1]] for i in range(201))
    reading = read(r"score:\n(\d+)", *pieces, pick="sum")
    assert (reading.matches, reading.value) == (len(values), sum(values))


def test_any_float_survives_any_usual_format():
    rng = random.Random(2)
    for _ in range(2000):
        value = rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20)
        printed = format(value, rng.choice(["", "e", "g", ".3f", ",.2f", "_.1f", "+.4E"]))
        text = f"score: {printed}{rng.choice(['', '.', ', n: 3', ' s', ')'])}\n"
        assert read(SCORE, text).value == float(printed.replace(",", "")), text


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_random_specs_and_output_give_a_value_or_a_reason():
    rng = random.Random(3)
    syntax = [*"()[]|?*+.^$a,:-", r"\d", "(?:", "(?=", "(?i)", r"\(", "{2}", r"([\d.]+)", "(.*)"]
    for _ in range(3000):
        spec = "".join(rng.choices(syntax, k=rng.randint(1, 5)))
        text = "".join(rng.choices([*"0129.,-+e: a\n", "nan"], k=12))
        try:
            reading = read(spec, text)
        except ConfigError:
            continue
        assert (reading.value is None) == bool(reading.problem), (spec, text)
