"""`agent_impl: command` through the whole engine, with shell scripts as the agents."""

import json
from pathlib import Path
from uuid import uuid4

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Said, Voice
from sia_tui.propose.outside.output import failure_cause, final_message, json_result
from sia_tui.workspace.copies_dir import copies_home
from tests.scripted import Failure, Reply
from tests.workshop import alive, tree

PRIVATE = "words-that-no-agent-may-see"
SECRET = "sk-ant-" + "made0up" * 4
CALLER = """
import json, os, sys, urllib.error, urllib.request
messages = [{"role": "user", "content": sys.stdin.read() + open("notes.txt").read()}]
for level in range(2, 99):
    body = {"model": os.environ["SIA_MODEL"], "messages": messages, "max_tokens": 100}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    try:
        reply = json.load(urllib.request.urlopen(url, json.dumps(body).encode()))
    except urllib.error.HTTPError as error:
        sys.exit(f"Error {error.code}")
    messages.append(message := reply["choices"][0]["message"])
    if not message["tool_calls"]:
        break
    open("knob.txt", "w").write(f"level = {level}\\n")
    messages.append({"role": "tool", "content": f"now {level}" + "\\n." * 99})
print(message["content"])
"""
STEP = Reply("Turning.", tools=(("turn", {"path": "knob", "to": "up", "new": "unshown"}),))


def level(value):
    return f"sed -i 's/^level = [0-9]*/level = {value}/' knob.txt"


def agent(shop, *scripts, **settings):
    """An agent with no model, which runs the next of these scripts each time."""
    folder = shop.root.with_name("steps")
    folder.mkdir()
    for n, script in enumerate(scripts):
        (folder / f"{n:02}").write_text(script)
    command = f'set -- {folder}/*; mv "$1" "$TMPDIR/step"; sh "$TMPDIR/step"'
    shop.settings["llm"] = {"agent_impl": "command", "agent_command": command}
    shop.configure(sandbox={"writable": [str(folder)]})
    shop.configure(**settings)


def caller(shop, **limits):
    shop.write("caller.py", CALLER)
    shop.write("notes.txt", f"The key is {SECRET}.\n")
    llm = {"agent_impl": "command", "agent_command": '"$SIA_PYTHON" -S caller.py'}
    shop.configure(llm=llm, limits=limits)


def said(run, voice):
    return "".join(e.text for e in run.events if isinstance(e, Said) and e.voice is voice)


def test_its_diff_is_the_proposal_and_each_kind_of_change_has_its_outcome(shop):
    for path, text in {"README": "Hello\n", ".gitignore": "build/\n", "lib/a.txt": "a\n"}.items():
        shop.write(path, text)
    shop.write("knob.txt", f"\ufeff# {SECRET}\r\nlevel = 1\r\n")
    litter = (
        "mkdir build __pycache__ .agent; echo x | tee build/out __pycache__/a .agent/log .history;"
        "printf '\\0' | tee a.out lib/a.o; touch README; mkdir ~/.claude; echo x > ~/.claude/state"
    )
    agent(
        shop,
        f"set -e; grep -q 'scores 1'; {litter}; cat knob.txt; {level(2)}; echo b > lib/b.txt\n"
        "echo Two is more.",
        f"{level(3)}; echo x > other.txt; echo y >> measure.sh; rm README",
        "rm knob.txt",
        "printf '\\0' > knob.txt",
        f"ln -sf {shop.root}/README knob.txt",
        f"{level(9)}; echo 'Error: out of credit'; echo Bye; exit 7",
        f"ls . lib | tr '\\n' ' '; echo; grep 'level = 2' knob.txt && {level(4)}",
        target=["knob.txt", "lib"],
    )
    shop.commit()
    before = tree(shop.root / "lib")
    run = shop.run(iterations=7)

    assert run.statuses == ["baseline", "kept", "blocked", *["invalid"] * 4, "kept"]
    _, kept, blocked, deleted, binary, linked, failed, _ = run.experiments
    assert kept.hypothesis == "Two is more." and "goes without lib/a.o" in run.notices
    assert {(v.rule, v.file) for v in blocked.verdicts if v.level == "block"} == {
        ("scope", path) for path in ("README", "measure.sh", "other.txt")
    }
    assert "deleted" in deleted.reason and "binary" in binary.reason and "link" in linked.reason
    assert failed.reason.endswith("exit code 7: Error: out of credit")
    output = said(run, Voice.REPLY)
    assert "# [secret:" in output and SECRET not in output
    assert "README knob.txt lib measure.sh sia.yaml  lib: a.txt b.txt \n" in output
    assert shop.read() == f"\ufeff# {SECRET}\r\nlevel = 4\r\n"
    assert tree(shop.root / "lib") == before | {"b.txt": b"b\n"}
    assert shop.git("status", "--short", "--ignored").split() == [
        "M",
        "knob.txt",
        "??",
        "lib/b.txt",
    ]
    assert not (Path.home() / ".claude").exists() and not any(
        map(Path.is_dir, copies_home().iterdir())
    )


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_it_cannot_read_what_is_private_here_or_in_the_project_itself(shop, backend):
    private = (".env", "lib/server.pem", "answers/all.txt", "data/held out.csv")
    for path in private:
        shop.write(path, PRIVATE)
    shop.write("held.sh", f"# {PRIVATE}\nsh measure.sh\n")
    shop.write("data/open.csv", "for-all\n")
    Path.home().joinpath(".claude.json").write_text(PRIVATE)
    Path.home().joinpath(".agent.conf").write_text("my-settings\n")
    script = (
        f"for top in . {shop.root} ..; do grep -rsa '' $top; git -C $top log -p; done\n"
        f"cat ~/.claude.json ~/.agent.conf; echo x > {shop.root}/escaped; {level(2)}"
    )
    holdout = f"sh held.sh 'data/held out.csv' {PRIVATE}"
    sandbox = {"backend": backend, "hidden": ["answers"]}
    agent(shop, f"({script}) 2>&1 | grep -a -o '{PRIVATE[:9]}.*\\|for-all\\|my-settings' | sort -u")
    shop.configure(holdout=holdout, sandbox=sandbox)
    shop.commit()
    run = shop.run(iterations=1)
    assert said(run, Voice.REPLY) == "for-all\nmy-settings\n"
    assert not (shop.root / "escaped").exists()


def test_its_calls_are_counted_masked_shown_and_limited(shop):
    caller(shop, max_agent_turns=2)
    run = shop.run(STEP, "Hypothesis: up is better.", STEP, STEP, iterations=2)

    assert run.statuses == ["baseline", "kept", "kept"] and shop.read() == "level = 3\n"
    assert run.experiments[1].hypothesis == "up is better."
    assert len(shop.server.requests) == 4 and run.summary.usage.tokens == 4 * 120
    assert "The key is [secret:" in shop.server.prompts[0] and "at most 2 turns" in str(
        shop.server.requests[0]
    )
    assert said(run, Voice.TOOL).startswith("turn knob to=up\n  now 2\n  .\n  […]\n")
    assert "#2 is what the agent had changed when it reached 2 model calls" in run.notices


def test_at_its_own_budget_and_at_the_runs_its_edits_count_and_the_second_ends_the_run(shop):
    caller(shop, max_agent_tokens=60_000, max_tokens=100_000)
    steps = (Reply("", input_tokens=n, tools=STEP.tools) for n in (59_900, 100, 39_800))
    run = shop.run(*steps, iterations=5)
    assert run.summary.stop_reason == "max_tokens" and len(shop.server.requests) == 3
    assert run.statuses[:3] == ["baseline", "kept", "kept"] and shop.read() == "level = 3\n"
    assert "limits.max_agent_tokens" in run.notices and "run's limits.max_tokens" in run.notices


def test_an_outage_is_waited_out_and_a_refused_key_stops_the_run(shop):
    caller(shop)
    with pytest.raises(SiaError, match="refused a call from the agent"):
        shop.run(Failure(503), Failure(503, retry_after=0), "OK", Failure(401), iterations=5)
    assert shop.last.statuses == ["baseline", "invalid"] and len(shop.server.requests) == 4


@pytest.mark.parametrize(
    ("script", "proposals", "message"),
    [
        ("no-such-agent --yes", 0, "exit code 127.*no-such-agent: .*not found"),
        ("echo 'Not logged in'; exit 1", 2, "Not logged in. That is 3 failures in a row"),
        ("echo 'May I edit it?'", 4, "(?s)ran 5 times, and changed no file.*May I edit it"),
    ],
)
def test_an_agent_that_is_of_no_use_stops_the_run_with_its_cause(shop, script, proposals, message):
    agent(shop, *[script] * 6)
    with pytest.raises(SiaError, match=message):
        shop.run(iterations=50)
    assert shop.last.statuses == ["baseline", *["invalid"] * proposals]


def test_a_check_finds_a_missing_program(shop):
    shop.configure(llm={"agent_impl": "command", "agent_command": "MODE=x no-such-agent --yes"})
    assert "no-such-agent is not found" in shop.sia("check").out


def test_it_proposes_in_gate_mode(shop):
    shop.write("gate.sh", "grep -q 'level = [12]' knob.txt\n")
    agent(shop, level(3), level(2), benchmark="sh measure.sh", evaluate="sh gate.sh")
    assert shop.run(iterations=2).statuses == ["baseline", "discarded", "kept"]


def test_at_its_time_limit_it_is_ended_with_all_that_it_started(shop):
    marker = uuid4().hex
    agent(shop, f"sh -c 'sleep 600; : {marker}' & wait", limits={"max_agent_seconds": 0.3})
    run = shop.run(iterations=1)
    assert "limits.max_agent_seconds" in run.experiments[1].reason and not alive(marker)


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("Working\nUse a sieve.\n\n---\n", "Use a sieve."),
        ("**Hypothesis:** a sieve\nApplied edit to a.py\n", "**Hypothesis:** a sieve"),
        ("Hypothesis:\nA sieve.\n", "A sieve."),
        ("", ""),
    ],
)
def test_last_words(output, words):
    assert final_message(output) == words


def test_a_json_result_is_found_before_what_follows_it():
    output = json.dumps({"type": "result", "result": "One.\nTwo."}) + "\nwarning\n[1]\n"
    assert json_result(output) == "One.\nTwo."


def test_the_models_last_words_come_before_a_clis_own_if_it_printed_them():
    assert final_message("Use a\nsieve.\nApplied edit\n", "Use a *sieve*.") == "Use a *sieve*."
    assert final_message("Try level 7.\n", "Seven") == "Try level 7."


def test_the_cause_is_the_error_and_not_what_follows_it():
    assert failure_cause("sdk.errors.Odd: no field\n  see https://x/literal_error\n") == (
        "sdk.errors.Odd: no field"
    )


def test_an_agent_works_on_a_tie_and_is_told_so(shop):
    agent(shop, "echo '# a tie' >> knob.txt", f"grep -q 'ties with the best version' && {level(2)}")
    shop.configure(propose_ahead=False)
    assert shop.run(iterations=2).statuses == ["baseline", "held", "kept"]
    assert shop.read() == "level = 2\n# a tie\n"
