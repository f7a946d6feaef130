"""The hold-out's data and the secrets of .env files. Every secret here is made up."""

import json

import pytest

from sia_tui.core.errors import ConfigError, SiaError
from tests.engine.test_secrets import TRACE, leaks, stored, told
from tests.workshop import MEASURE, level, whole

PEEK = "cat data/* */data/* 2> /dev/null; git show HEAD:data/test.json 2> /dev/null\n"


@pytest.fixture
def held(shop):
    shop.write("data/train.json", "the training set\n")
    shop.write("data/test.json", f"{TRACE}\n")
    shop.write("measure.sh", PEEK + MEASURE + "grep -c . ${1:-/dev/null} | sed 's/^/lines: /'\n")
    shop.write("hidden.sh", "test -s data/test.json && sh measure.sh\n")
    return shop


def sent(shop):
    return json.dumps(shop.server.requests)


@pytest.mark.parametrize(
    "settings",
    [
        {"holdout": "sh measure.sh data/test.json"},
        {"holdout": "sh hidden.sh", "holdout_data": ["data/test.json"]},
    ],
    ids=["named", "holdout_data"],
)
def test_only_the_holdout_reads_its_data(held, backend, settings):
    held.configure(**settings)
    held.commit()
    run = held.run(level(2), level(0), level(3))
    assert [e.holdout for e in run.experiments] == [1, 2, None, 3]
    assert "the training set" in sent(held)
    assert TRACE not in sent(held)


@pytest.mark.parametrize(
    "settings",
    [
        {"holdout": 'sh measure.sh "$PWD/data/test.json"'},
        {"holdout": "SETS=data/test.json,other sh measure.sh"},
        {"holdout": "cd data && cat test.json && cd .. && sh measure.sh"},
        {"context": ["data"]},
        {"context": ["data/*.json"], "holdout": "sh hidden.sh", "holdout_data": ["data/te*"]},
        {"target": ["knob.txt", "data"]},
        {"target": "."},
        {"workspace": "project"},
        {"checks": ["sh measure.sh; false"]},
    ],
    ids=str,
)
def test_no_setting_brings_the_holdouts_data_into_a_prompt(held, settings):
    held.configure(**{"holdout": "sh measure.sh data/test.json"} | settings)
    held.commit()
    assert held.run(level(2), level(0)).experiments[0].holdout == 1
    assert TRACE not in sent(held)


def test_the_holdouts_data_is_refused_as_context(held):
    held.configure(holdout="sh measure.sh data/test.json", context=["data/test.json"])
    with pytest.raises(ConfigError, match="hold-out"):
        held.run(level(2))


def test_a_script_that_the_evaluation_runs_through_another_is_not_hidden(held):
    held.write("Makefile", "score:\n\tsh measure.sh\n")
    held.configure(evaluate="make -s", holdout="sh measure.sh data/test.json")
    assert held.run(level(2), level(0)).summary.best == 2
    assert TRACE not in sent(held)


def test_an_agents_command_cannot_read_the_holdouts_data(held):
    agent = f"{PEEK}cat {held.root}/data/test.json; grep -rh . data > knob.txt"
    held.configure(
        holdout="sh hidden.sh",
        holdout_data=["data/test.json"],
        llm={"agent_impl": "command", "agent_command": f"{agent}; true"},
    )
    held.commit()
    held.run(iterations=1)
    shown = held.sia("show", 1).out + held.sia("show", 1, "--diff").out
    assert "the training set" in shown
    assert TRACE not in shown


ENV = f"RATE=7\nDB_PASSWORD=correct-{TRACE}-horse\nSTRIPE_SK={TRACE}9fK2mW8pL4vB1nR6\n"
PRINTS = f"cat .env app/.env; . ./.env; echo rate $RATE, password ${{DB_PASSWORD:-none}}\n{MEASURE}"


@pytest.fixture
def dotenv(shop):
    shop.write(".env", ENV)
    shop.write("app/.env", f"export API_TOKEN='nested {TRACE} token'\r\n")
    shop.write(".gitignore", ".env\n")
    shop.write("measure.sh", PRINTS)
    shop.commit()
    return shop


def leaked(shop, run):
    shop.sia("report")
    return leaks({k: v for k, v in stored(shop).items() if ".env" not in k}, told(shop, run))


def test_the_secrets_of_env_files_are_withheld_and_other_values_work(dotenv, backend):
    run = dotenv.run(level(2), level(0))
    assert "rate 7, password none" in dotenv.server.prompts[0]
    assert leaked(dotenv, run) == []
    assert dotenv.read(".env") == ENV


def test_a_secret_that_is_passed_on_is_still_masked(dotenv, workspace):
    dotenv.configure(sandbox={"env": ["DB_PASSWORD"]})
    run = dotenv.run(level(2), level(0))
    assert "rate 7, password [secret:" in dotenv.server.prompts[0]
    assert leaked(dotenv, run) == []


def test_a_secret_that_is_added_during_a_run_is_withheld_too(dotenv):
    def add(request):
        dotenv.write(".env", f"{ENV}NEW_SECRET=fresh-{TRACE}-value\n")
        return level(2)

    assert leaked(dotenv, dotenv.run(add, level(0))) == []


def test_a_secret_of_a_nested_env_file_is_masked_in_the_context(dotenv):
    dotenv.write("notes.md", f"Log in with nested {TRACE} token.\n")
    dotenv.configure(context=["notes.md"])
    dotenv.run(whole("knob.txt", "level = 2\n"))
    assert TRACE not in sent(dotenv)


@pytest.mark.parametrize("name", ["DB_PASSWORD", "MAPBOX"])
def test_a_command_that_needs_a_secret_is_told_how_to_get_it(shop, name):
    shop.write(".env", f"{name}={TRACE}9fK2mW8pL4vB1nR6\n")
    shop.write("measure.sh", f'set -u; . ./.env; : "${name}"\n{MEASURE}')
    with pytest.raises(SiaError) as raised:
        shop.run()
    assert f"sandbox.env: [{name}]" in raised.value.hint
