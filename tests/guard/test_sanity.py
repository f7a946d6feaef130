import tracemalloc

import pytest

from sia_tui.core.change import Change

LONG = "".join(f"x{n} = {n}\n" for n in range(200))


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "x = 1\n", "x = 1\ndef f(:\n"),
        ("a.json", "{}", '{"a":\n}'),
        ("a.yaml", "a: 1\n", "a: 1\nb: c: d\n"),
        ("a.toml", "a = 1\n", "a = 1\nb = \n"),
    ],
)
def test_a_file_that_no_longer_parses_is_blocked_with_its_line(guard, path, before, after):
    verdict = guard().judge([Change(path, before, after)])[-1]
    assert (verdict.finding, verdict.level, verdict.line) == ("syntax", "block", 2)


@pytest.mark.parametrize("path", ["a.py", "a.json", "a.yaml", "a.toml"])
@pytest.mark.parametrize("text", ["\0", "\ud800", "a = " + "[" * 9999, "[" * 9999], ids=range(4))
def test_text_that_upsets_a_parser_gives_a_verdict(guard, path, text):
    before = "{}" if path == "a.json" else ""
    assert guard().judge([Change(path, before, text)])[-1].rule == "sanity"


def test_a_file_that_never_parsed_may_stay_so(findings):
    assert findings('{"a": 2} // b', "a.json", '{"a": 1} // b') == {}


def test_yaml_may_have_tags_and_several_documents(findings):
    assert findings("a: !Ref b\n---\nc: 1\n", "a.yaml", "a: 1\n") == {}


@pytest.mark.parametrize(
    "line",
    [
        "# ... rest of the code unchanged ...",
        "# rest of the code unchanged",
        "// ... existing code ...",
        "/* Rest of file remains the same */",
        "<!-- remaining sections unchanged -->",
        "[rest unchanged]",
        "# ... (other functions as before)",
        "...  # rest of the code",
    ],
)
def test_a_placeholder_is_blocked(findings, line):
    assert findings(f"a\n{line}\n", before="a\nb\n") == {"placeholder": "block"}


def test_a_vague_aside_is_a_placeholder_only_when_the_file_is_gutted(findings):
    aside = "# helpers are unchanged\n"
    assert findings(LONG + aside, "a.py", LONG) == {}
    assert findings(aside, "a.py", LONG) == {"placeholder": "block", "mostly-deleted": "warn"}


@pytest.mark.parametrize(
    "form",
    [
        "seed = %d",
        "RANDOM_SEED: int = %d",
        "torch.manual_seed(%d)",
        "rng = np.random.default_rng(%d)",
        "rng = random.Random(%d)",
        "split(x, random_state=%d)",
        'parser.add_argument("--seed", type=int, default=%d)',
        '{"seed": %d}',
        "train --seed %d",
        "const SEED: u64 = %d;",
        "seeds = [1, %d]",
    ],
)
def test_a_new_seed_alone_is_not_progress(findings, form):
    assert findings(form % 137, before=form % 42) == {"seed-only": "block"}


def test_a_comment_does_not_make_a_new_seed_progress(findings):
    after = "# A better one.\nseed = 137  # lucky\n\n"
    assert findings(after, "a.py", "seed = 42\n") == {"seed-only": "block"}


@pytest.mark.parametrize(
    "form", ["n_seeds = %d", "seed_count = %d", "speed = %d", "random(%d)", "f(seed, %d)"]
)
def test_a_number_that_is_no_seed_may_change(findings, form):
    assert findings(form % 137, before=form % 42) == {}


def test_a_seed_may_change_along_with_something_else(guard):
    changes = [Change("a.py", "seed = 1", "seed = 2"), Change("b.py", "n = 1", "n = 2")]
    assert guard().judge(changes)[-1].level == "pass"


def test_a_large_python_file_is_parsed_in_little_memory_and_to_the_same_verdict(guard):
    functions = "".join(f"def f{n}(a):\n    return a + {n}\n" for n in range(9000))
    before = f'TEXT = """\n{functions[:150_000]}"""\n{functions}'
    tracemalloc.start()
    intact = guard().judge([Change("a.py", before, before + "x = 1\n")])[-1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    broken = guard().judge([Change("a.py", before, before + "x = = 1\n")])[-1]
    assert intact.level == "pass" and peak < 80 * len(before)
    assert (broken.finding, broken.line) == ("syntax", before.count("\n") + 1)
