import json
import random
from dataclasses import asdict
from pathlib import Path

import pytest

from sia_tui.core.change import Change
from sia_tui.core.errors import ConfigError
from sia_tui.guard.guard import MAX_VERDICTS, RULES

KEY = "sk-" + "ant-" + "api03-" + "Zq7" * 12
ORDER = ["scope", "paths", "secrets", "commands", "metacharacters", "sanity"]


@pytest.mark.parametrize("changes", [[], [Change("a.py", "x = 1\n", "x = 2\n")]])
def test_a_clean_change_gets_one_pass_for_each_rule_in_order(guard, changes):
    assert [(v.rule, v.level) for v in guard().judge(changes)] == [(n, "pass") for n in ORDER]


def test_the_cap_never_hides_a_block_behind_warnings(guard):
    text = "requests.get(url)\n" * 50 + "sudo anything\n"
    verdicts = [v for v in guard().judge([Change("a.txt", None, text)]) if v.rule == "commands"]
    assert len(verdicts) == MAX_VERDICTS
    assert (verdicts[0].finding, verdicts[0].line) == ("sudo", 51)


def test_allow_lifts_only_the_named_finding(findings):
    assert findings("sudo rm -rf x", allow=["sudo"]) == {"rm-rf": "block"}


def test_a_pass_says_what_was_lifted(guard):
    verdict = guard(allow=["sudo"]).judge([Change("a.sh", None, "sudo ls")])[3]
    assert (verdict.level, verdict.detail) == ("pass", "guard.allow lifts sudo")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("rm_rf", "Did you mean rm-rf?"),
        ("commands", "pipe-to-shell"),
        ("secrets", "cannot be lifted"),
        ("secret", "cannot be lifted"),
        ("outside-project", "cannot be lifted"),
    ],
)
def test_a_name_that_cannot_be_allowed_is_refused(guard, name, said):
    with pytest.raises(ConfigError) as caught:
        guard(allow=[name])
    assert said in caught.value.message + caught.value.hint


def test_an_added_secret_is_blocked_whatever_a_comment_says(findings):
    assert findings(f"k = '{KEY}'  # pragma: allowlist secret", "a.py") == {"secret": "block"}
    assert findings("made-up-value", environ={"A_TOKEN": "made-up-value"}) == {"secret": "block"}


def test_a_secret_that_was_there_may_stay_but_not_spread(findings):
    before = f"f('{KEY}', 1)\n"
    assert findings(f"g('{KEY}', 2)\n", "a.py", before) == {}
    assert findings(f"{before}print('{KEY}')\n", "a.py", before) == {"secret": "block"}


def test_no_verdict_holds_a_secret(guard):
    changes = [
        Change(f"{KEY};.sh", None, f"sudo rm -rf {KEY} > .env.{KEY}"),
        Change("a.toml", "", f"[{KEY}]\n[{KEY}]\n"),
    ]
    verdicts = guard().judge(changes)
    assert {v.rule for v in verdicts if v.level == "block"} == set(ORDER[1:])
    assert "Zq7" not in repr(verdicts)


def test_any_path_and_text_get_verdicts_that_can_be_stored(guard):
    rng, judge = random.Random(0), guard(metacharacters="strict").judge
    pieces = [*"/.\\\0\n\r '\"`$(;|&[{#~*=é\ud800", "..", "rm ", "-rf", "sudo ", "curl ", ".env"]

    def noise(most):
        return "".join(rng.choices(pieces, k=rng.randrange(most)))

    for _ in range(400):
        path = noise(6) + rng.choice(["", ".py", ".json", ".yaml", ".toml", ".sh"])
        verdicts = judge([Change(path, rng.choice([None, "", noise(30)]), noise(30))])
        assert list(dict.fromkeys(v.rule for v in verdicts)) == ORDER
        assert json.dumps([asdict(v) for v in verdicts], ensure_ascii=False).encode()


def test_the_docs_name_every_finding():
    page = (Path(__file__).parents[2] / "docs" / "security.md").read_text()
    assert [name for rule in RULES for name in rule.findings if f"`{name}`" not in page] == []
