import os
import re
import shutil
import signal
import socket

import httpx
import pytest

from sia_tui.core.errors import ConfigError
from sia_tui.core.experiment import Status
from sia_tui.report import server
from sia_tui.report.server import WebEndpoint, listen
from sia_tui.store import journal
from tests.generations.quiz import put, quiz
from tests.report.folders import results, run_folder
from tests.report.journals import writing
from tests.workshop import tree

KEY = "sk-ant-" + "made-up-0" * 4
TOKEN = "a made-up/token;of ours"


def listed(page):
    return [int(n) for n in re.findall(r'<details class="row \w+" id="e(\d+)"', page.text)]


def test_only_local_names_are_answered_and_nothing_can_be_changed(tmp_path, web):
    client = web(tmp_path)
    for host in ("localhost", "LOCALHOST:9", "127.0.0.1:1", "[::1]:80"):
        assert "no session here" in client.get("/", headers={"Host": host}).text
    for host in ("site.invalid", "localhost.site.invalid", "127.0.0.1.site.invalid", "[", ""):
        assert client.get("/", headers={"Host": host}).status_code in (400, 403)
    assert client.post("/").status_code == 405
    assert client.get("/").headers["Content-Security-Policy"].startswith("default-src 'none';")
    assert tree(tmp_path) == {}


def test_any_other_address_gets_a_token_and_a_token_is_demanded(tmp_path, web):
    assert [bool(WebEndpoint.at(host, 1).token) for host in ("127.0.0.1", "::1")] == [False, False]
    tokens = {WebEndpoint.at(host, 1).token for host in ("0.0.0.0", "::", "192.0.2.1")}
    assert len(tokens) == 3 and min(map(len, tokens)) >= 32
    with pytest.raises(ConfigError, match="too short"):
        WebEndpoint.at("127.0.0.1", 1, "short")
    run_folder(tmp_path)
    client = web(tmp_path, TOKEN)

    for path in ("/", "/run/run_7", "/run/run_7/2/3", "/nothing", "/?token=", "/?token=%ff"):
        assert client.get(path).status_code == 401
    entered = client.get(WebEndpoint.at("127.0.0.1", client.base_url.port, TOKEN).url)

    assert (entered.status_code, entered.headers["Location"]) == (303, "/")
    assert "HttpOnly" in entered.headers["Set-Cookie"]
    assert client.get("/run/run_7").status_code == 200


def test_a_poll_reads_only_new_events_and_pages_reach_every_experiment(tmp_path, web, monkeypatch):
    client = web(tmp_path)
    assert client.get("/session/abc123").status_code == 404
    with writing(tmp_path) as writer:
        writer.search(230)
        page = client.get("/session/abc123")
        same = {"If-None-Match": page.headers["ETag"]}
        assert client.get("/session/abc123", headers=same).status_code == 304
        read, events_after = [], journal.Journal.events_after

        def counted(*arguments):
            read.extend(found := events_after(*arguments))
            return found

        monkeypatch.setattr(journal.Journal, "events_after", counted)
        writer.add(Status.KEPT, 1.0)

    page = client.get("/session/abc123", headers=same)
    assert (listed(page)[0], len(read)) == (230, 6)
    seen = listed(page)
    while older := re.search(r'href="(\?before=\d+)#experiments">Older', page.text):
        seen += listed(page := client.get(f"/session/abc123{older[1]}"))
    assert seen == [*range(230, -1, -1)]
    assert listed(client.get("/session/abc123?low=100&before=x&open=,9999,²"))[-1] == 100
    kept = [e.n for e in reversed(writer.archive.history) if e.status == Status.KEPT]
    assert listed(client.get("/session/abc123?only=kept")) == kept


def test_a_run_of_sia_agents_opens_with_honest_scores_and_masked_secrets(tmp_path, web):
    run = run_folder(tmp_path, KEY)
    put(run, {"gen_2/openhands_trajectory/one/events/event-0.json": {"said": f"Hands {KEY}"}})
    client = web(tmp_path)

    pages = [client.get(p).text for p in ("/", "/run/run_7", "/run/run_7/2", "/run/run_7/2/3")]

    assert "accuracy rose 40.0 points" in pages[0] and "quiz" in pages[0]
    assert "may be chance" in pages[1] and "Biology" in pages[1] and "3/5" in pages[1]
    for part in ("Answer more", "Mend the agent", "Logged [secret:", "Hands", 'class="l add"'):
        assert part in pages[2]
    assert "Said [secret:" in pages[3] and not any("made-up" in page for page in pages)
    put(run, {"gen_3/results.json": '{"accuracy": 0.'})
    assert "not valid JSON" in client.get("/run/run_7/3").text
    put(run, {"gen_3/results.json": results(9)})
    assert "accuracy rose 70.0 points" in client.get("/").text


def test_a_session_of_generations_has_its_folder_with_or_without_its_task(shop, web):
    task, run = quiz(shop.root, 10), run_folder(shop.root)
    put(run, {"gen_2/train_stdout.log": "epoch 1", "trained/gen_2/model.log": "WEIGHTS"})
    settings = {"task_dir": "quiz", "run_id": "7", "focus": "weights", "keep": "always"}
    with writing(shop.root, direction="maximize", metric=None, **settings) as writer:
        for k, right in enumerate((2, 6, 3), 1):
            counts = {"correct": right, "total": 10}
            status = Status.KEPT if k > 1 else Status.BASELINE
            writer.add(status, right / 10, generation=k, others=counts, holdout=right / 10)
    client = web(shop.root)

    assert "/run/run_7" not in client.get("/").text
    for page in (client.get("/session/abc123").text, shop.sia("report", "-o", "-").out):
        for part in ("rose 40.0 points", "runs/run_7/gen_2", "run_7/trained/gen_2", "odd", "3/5"):
            assert part in page
    assert "| 2 | 3/5 | 3/5 |" in shop.sia("report", "--format", "markdown", "-o", "-").out
    page = client.get("/session/abc123/1").text
    assert "epoch 1" in page and "WEIGHTS" not in page
    assert "folder is gone" in client.get("/session/abc123/2").text
    assert "What is twice 3?" in client.get("/session/abc123/1/3").text
    shutil.rmtree(task.folder)
    assert "Said plain" in web(shop.root).get("/session/abc123/1/3").text


def test_damage_and_links_break_no_page_and_lead_nowhere(tmp_path, web):
    outside = put(tmp_path / "outside", {"gen_1/target_agent.py": "OUTSIDE", "x": "OUTSIDE"})
    put(outside, {"execution_q1.json": [{"role": "user", "content": "OUTSIDE"}]})
    run = run_folder(tmp_path)
    damaged = {
        "context.md": b"\xff\xfe\x00",
        "gen_3/results.json": "[]",
        "gen_3/evaluation_results.json": {"details": 5},
        "gen_3/agent_execution.json": "[" * 100_000,
        "gen_4/results.json": '{"accuracy": NaN, "details": [null, {"id": {}}]}',
        "gen_4/target_agent.py": b"\x00\x01",
        "gen_4/weights/train.py": "WEIGHTS",
        "gen_4/weights.bin": "WEIGHTS",
        "gen_6/evaluation_results.json": b'\xef\xbb\xbf{"accuracy_percent": 50}',
        "gen_7": "a file",
    }
    put(run, damaged)
    (tmp_path / "runs/run_8").mkdir()
    (tmp_path / "runs/run_9").symlink_to(outside)
    (run / "gen_5").symlink_to(outside / "gen_1")
    for name in ("profiles.json", "gen_3/improvement.md", "gen_3/a.py", "gen_3/a.log"):
        (run / name).symlink_to(outside / "x")
    for name in ("agent_execution", "openhands_trajectory"):
        (run / "gen_4" / name).symlink_to(outside)
    os.mkfifo(run / "gen_4/evaluation.log")
    put(tmp_path, {".sia/journal.db": "no database, but long enough to be looked at" * 9})
    client = web(tmp_path)

    for path in ("", "run/run_7", "run/run_8", *(f"run/run_7/{n}" for n in (1, 2, 3, 4, 6))):
        page = client.get(f"/{path}?open=1,2,3,4,6")
        assert page.status_code == 200 and not re.search("OUTSIDE|WEIGHTS", page.text), path
    assert "is damaged" in client.get("/").text and "50.0%" in client.get("/run/run_7/6").text
    for path in (
        "run_9",
        "run_7/5",
        "run_7/7",
        "run_7/2/0",
        "run_7/2/99",
        "..%2Foutside",
        "%2e%2e",
    ):
        assert client.get(f"/run/{path}").status_code == 404, path


def test_a_busy_port_is_passed_over_or_named(shop, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        monkeypatch.setattr(server, "PORTS", [port, 0])
        with listen("127.0.0.1", None) as found:
            assert found.getsockname()[1] != port
        refused = shop.sia("web", "--port", port, "--no-browser")
    assert refused.code == 3 and f"Port {port} is in use" in refused.err
    assert shop.sia("web", "--runs-dir", "nowhere").code == 2


def test_the_command_serves_another_folder_until_it_is_interrupted(shop, tmp_path):
    runs = run_folder(tmp_path / "elsewhere").parent
    with shop.spawn("web", "--port", 0, "--runs-dir", runs, "--no-browser") as process:
        url = process.stdout.readline().decode().split()[-1]
        assert url.startswith("http://127.0.0.1:") and "run_7" in httpx.get(url, timeout=60).text
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (0, b"")
