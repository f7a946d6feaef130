"""`sandbox.agent_login`, with a script that treats its login as Codex does."""

import json
import socket
from pathlib import Path

import pytest

from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Voice
from tests.propose.outside.test_command import said
from tests.workshop import MEASURE

CONNECT = "import socket; socket.create_connection(('127.0.0.1', {port}), 5); print('online')"
CLI = """
import json, os, pathlib
file = pathlib.Path(os.environ["CODEX_HOME"], "auth.json")
old = json.loads(file.read_text())["tokens"]["refresh_token"]
level = int(old[-1]) + 1
new = f"rt_MadeUp{level}"
draft = file.with_name(".auth")
draft.write_text(json.dumps({"tokens": {"refresh_token": new}}))
draft.replace(file)
print(old, new, os.environ["CLI_LOGIN"], os.path.exists(os.path.expanduser("~/.codex/own")))
open("knob.txt", "w").write(f"level = {level}\\n" + (f"# {new}\\n" if level == 3 else ""))
"""


@pytest.mark.parametrize(
    ("backend", "folder"), [("bubblewrap", "~/.codex/sia"), ("landlock", "~/login")]
)
def test_only_the_agent_gets_the_login_and_the_network(shop, monkeypatch, backend, folder):
    auth = Path(folder).expanduser() / "auth.json"
    for made in (auth.parent, Path.home() / ".codex/own"):
        made.mkdir(parents=True)
    auth.write_text(json.dumps({"tokens": {"refresh_token": "rt_MadeUp1"}}))
    monkeypatch.setenv("CLI_LOGIN", "MadeUp-variable")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f'"$SIA_PYTHON" -S -c "{CONNECT.format(port=listener.getsockname()[1])}" 2>&-'
        shop.write("cli.py", CLI)
        shop.write("measure.sh", f'cat {auth} 2>&-; echo "$CLI_LOGIN" | grep .\n{MEASURE}')
        shop.configure(holdout=f"{connect}; echo score: 1")
        command = f'{connect}; CODEX_HOME={folder} "$SIA_PYTHON" -S cli.py'
        shop.settings["llm"] = {"agent_impl": "command", "agent_command": command}
        sandbox = {"backend": backend, "agent_login": [folder, "CLI_LOGIN"]}
        shop.configure(sandbox=sandbox, propose_ahead=False)
        run = shop.run(iterations=2)

    assert run.statuses == ["baseline", "kept", "blocked"] and "rt_MadeUp3" in auth.read_text()
    by_agent, measured = said(run, Voice.REPLY), said(run, Voice.OUTPUT)
    assert by_agent.count("[secret:") == 6 and by_agent.count("online") == 2
    assert "True" not in by_agent and "[secret:" not in measured and "online" not in measured
    assert "MadeUp" not in repr(run.events) + shop.sia("show", 2).out


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("~/.codex", "holds your own settings"),
        ("~/", "holds your own settings"),
        ("~/absent", "is no folder"),
        ("{root}", "is in the project"),
        (".codex/sia", "folders that start with"),
    ],
)
def test_a_login_that_is_missing_or_would_open_more_is_refused(shop, name, why):
    (Path.home() / ".codex").mkdir()
    shop.settings["llm"] = {"agent_impl": "command", "agent_command": "true"}
    shop.configure(sandbox={"agent_login": name.format(root=shop.root)})
    with pytest.raises(ConfigError, match=why):
        shop.run(iterations=1)
