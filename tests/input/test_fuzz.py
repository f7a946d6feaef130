"""Mutated input: a parser may raise only its own error. FUZZ_ROUNDS=100000 searches for longer."""

import json
import os
import random
from contextlib import suppress

import pytest

from sia_tui.config.load import load_config
from sia_tui.config.profiles import load_profile
from sia_tui.config.scope import Scope
from sia_tui.core.errors import ConfigError
from sia_tui.core.text import decode, encode
from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.printed import printed_metrics
from sia_tui.propose.errors import Unusable
from sia_tui.propose.reply.edits import new_texts
from sia_tui.propose.reply.scanner import read
from tests.workshop import block, whole

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 400))
ODD = [*"\0\r\n\t\x1b\x85\xa0\ufeff\u2028é語²٣ \"'\\/~.,:-+*?|$^#&!%@()[]{}<>=0", "9" * 400, "nan"]
SETTINGS = """\
target: [a.py, "src/**/*.py"]
evaluate: cd src && python -m bench | tail -1
metric: "score: ([\\d.]+)"
protect: &both
  - tests
context: *both
require: peak_mb <= 512
judge: {repeats: auto, min_gain: 2%}
limits:
  timeout_seconds: 1h30m
llm: {provider: openai, prices: {input: 1, output: 2}}
keymap: {approve: [y]}
"""


def mutants(samples, words=(), rounds=ROUNDS):
    rng = random.Random(1)
    for _ in range(rounds):
        text = rng.choice(samples)
        for _ in range(rng.randint(1, 4)):
            at, other = rng.randint(0, len(text)), rng.choice(samples)
            piece = other[rng.randrange(len(other)) :][: rng.randrange(40)]
            new = rng.choice(["", piece, rng.choice(ODD), rng.choice(words or ODD)])
            text = text[:at] + new + text[at + rng.choice([0, 0, 1, 3, 12]) :]
        yield text


def test_a_reply_gives_edits_or_is_unusable():
    files = {"a.py": "def f():\n    return 1\n\nx = 1\n", "d/b.md": "A\n=======\n```\nc\n```"}
    samples = [
        whole("a.py", "def f():\n    return 2\n"),
        whole("d/b.md", "B\n```sh\nc\n```\n"),
        block("  return 1", "  return 3", "a.py") + block("A\n=======", "B", "b.md"),
        "<think>\nhm\n</think>Edit `a.py`:\n```python\n" + block("x = 1", "", "", "") + "```\n",
    ]
    words = ["\n```\n", "\n=======\n", "\n<<<<<<< SEARCH\n", "\n>>>>>>> REPLACE\n", "</think>"]
    usable = 0
    for text in mutants(samples, words, 3 * ROUNDS):
        with suppress(Unusable):
            usable += bool(new_texts(read(text, files), files, lambda _: True))
    assert usable


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_a_metric_is_refused_or_gives_a_number_or_a_reason(tmp_path):
    specs = [r"score: ([\d.]+)", r"(?i)^(?P<n>\d+) (?:passed|ok)", "score", "r.json:a.0.b", "(.*)"]
    words = ["(?x)", "(?#", "(?=", "(?<!", "(?(1)", r"\1", "{2,3}", "[[:digit:]]", r"\N{DASH}"]
    outputs = ["score: 1,234.5e-3 ms\n12 passed\nscore=1m23s\n", '{"a": [{"b": 0.5}], "score": 1}']
    for spec, output in zip(mutants(specs, words), mutants(outputs), strict=True):
        with suppress(ConfigError):
            for text in filter(None, (spec, specs[len(output) % len(specs)])):
                (tmp_path / "r.json").write_bytes(output.encode())
                reader = Metric(text, "sum").reader(tmp_path)
                reader.feed(output)
                reading = reader.finish(0, 1, output)
                assert (reading.value is None) == bool(reading.problem), (text, output)
        json.dumps(printed_metrics(output), allow_nan=False)


def test_settings_load_or_are_refused(tmp_path):
    words = ["*both", "&x ", "\n  ", ": ", "? ", "- ", "!!set ", "<<: ", "\n---\n", "{a: b}", "[]"]
    words += [r"\UFFFFFFFF", r"\ud800", r"\x00"]
    loaded = 0
    for text in mutants([SETTINGS], words, ROUNDS // 2):
        (tmp_path / "sia.yaml").write_bytes(text.encode())
        with suppress(ConfigError):
            loaded += bool(Scope.of(load_config(tmp_path)))
    assert loaded


def test_no_break_spaces_from_a_web_page_are_spaces(tmp_path):
    (file := tmp_path / "sia.yaml").write_bytes(SETTINGS.encode())
    typed = load_config(file)
    file.write_bytes(SETTINGS.replace(" ", "\xa0").encode())
    assert load_config(file) == typed


def test_a_profile_loads_or_is_refused(tmp_path):
    (tmp_path / "a.py").touch()
    reference = {"source": ".", "entrypoint": "a.py"}
    sample = {"provider_id": "openai", "model": "m", "temperature": 1, "agent_reference": reference}
    loaded = 0
    for text in mutants([json.dumps(sample)], [r"\u0000", r"\ud800", "null", "[]", "1e999"]):
        (tmp_path / "p.json").write_bytes(text.encode())
        with suppress(ConfigError):
            loaded += bool(load_profile("p.json", "target", tmp_path))
    assert loaded


def test_any_text_is_read_back_as_it_was_written():
    samples = ["a\r\nb\nc\r\rd\n\ne\n"]
    for old, new in zip(mutants(samples), mutants(samples, ["\r\n"]), strict=True):
        text = decode(f"a{new}\n".encode())
        assert decode(encode(text, like=f"a{old}\n".encode())) == text
