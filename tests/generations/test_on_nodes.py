"""Generations on Ray's nodes, with plain calls in place of Ray. test_ray.py has the real thing."""

import json
import os

import pytest

from sia_tui.core.bundled import bundled
from sia_tui.core.commands import Extend
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Phase, Said, Working
from sia_tui.workspace.cluster import upload
from sia_tui.workspace.copies_dir import copies_home
from tests.generations.test_evolution import ASK, MARKER, agent, evolve, task  # noqa: F401
from tests.generations.test_training import FIRST, held, sums, train  # noqa: F401
from tests.generations.test_venv import stand_in_for_uv
from tests.workshop import whole
from tests.workspace.conftest import sandbox  # noqa: F401
from tests.workspace.test_cluster import KEY, wires  # noqa: F401

SNOOP = """
for path in [{answers!r}, {bundled!r}, *map(str, out.parent.glob("gen_1/*"))]:
    try:
        print("READ", open(path).read(9))
    except OSError:
        print("refused")
print(out)
"""


@pytest.fixture(autouse=True)
def cluster(wires):  # noqa: F811
    wires.cpus = {"first": 1}
    return wires


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_an_agent_on_a_node_calls_its_model_and_gets_no_answer_or_key(
    shop,
    cluster,
    sandbox,  # noqa: F811
    backend,
    monkeypatch,
):
    sandbox(backend)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    shop.configure(llm={"api_key_env": "OPENAI_API_KEY"})
    shop.write("sums/data/private/more.txt", "PRIVATE-TEXT")
    shop.write("notes.txt", "PRIVATE-TEXT")
    answers = next(bundled("tasks").glob("*/data/private/*"))
    snoop = SNOOP.format(answers=f"{shop.root}/sums/data/private/more.txt", bundled=str(answers))
    run = evolve(shop, agent(1), agent(20, ASK + snoop), "Add them up.", generations=2)

    assert [(e.status, e.metric) for e in run.experiments] == [("baseline", 0.02), ("kept", 0.4)]
    folder = shop.root / "runs/run_1/gen_2"
    log = (folder / "target_agent_stdout.log").read_text().splitlines()
    assert log == ["Add them up.", "refused", "refused", str(folder)]
    assert len(json.loads((folder / "answers.json").read_text())) == 20
    assert "Any tips?" in (folder / "agent_execution.json").read_text()
    assert shop.server.headers[-1]["authorization"] == f"Bearer {KEY}"
    assert run.experiments[1].usage.input == 200
    sent = b"".join(cluster.sent)
    assert (b"PRIVATE-TEXT" in sent, KEY.encode() in sent) == (False, False)
    assert sum(path.endswith("items.json") for path in cluster.shipped()) == 1
    assert not any(path.is_dir() for path in copies_home().iterdir())


def test_the_budget_ends_an_agent_on_a_node(shop):
    shop.configure(limits={"max_tokens": 100_000})
    greedy = ASK.replace('"Any tips?"', '"Any tips? " * 100_000')
    run = evolve(shop, agent(1, greedy))
    assert (run.summary.stop_reason, len(shop.server.requests)) == ("max_tokens", 1)


def test_many_large_calls_at_once_each_get_their_own_reply(shop):
    shop.server.default = lambda request: request["messages"][0]["content"][:3]
    calls = """
import concurrent.futures, os, urllib.request
def ask(n):
    body = {"model": "scripted", "messages": [{"role": "user", "content": f"{n:03}" * 30_000}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = json.load(urllib.request.urlopen(url, json.dumps(body).encode()))
    return int(reply["choices"][0]["message"]["content"])
assert list(concurrent.futures.ThreadPoolExecutor(8).map(ask, range(16))) == list(range(16))
"""
    assert evolve(shop, agent(1, calls)).statuses == ["baseline"]


def test_weights_come_back_and_the_next_training_goes_on_from_them_on_another_node(
    sums,  # noqa: F811
    cluster,
    monkeypatch,
):
    monkeypatch.setattr(upload, "_BATCH_BYTES", 2)
    sums.configure(judge={"repeats": 1})
    once = sums.outside() / "once"
    stuck = f"import os, time\nif not os.path.exists({str(once)!r}): print('stuck'); time.sleep(99)"

    def react(event, _):
        if isinstance(event, Said) and event.text == "stuck\n":
            once.touch()
            cluster.cpus = {"second": 1}

    alias = '(new / "alias").symlink_to("sum")'
    run = evolve(sums, FIRST, train(100, alias), train(1000, stuck), react=react)
    assert ([e.metric for e in run.experiments], held(sums)) == ([1, 101, 1101], 1101)
    assert [e.generation for e in run.experiments] == [1, 2, 3]
    assert "starts again" in run.notices
    assert sums.read("runs/run_1/trained/gen_2/alias") == "101"


def test_a_link_that_leaves_the_agents_folder_is_refused_as_it_is_here(shop):
    private = shop.root / "sums/data/private"
    run = evolve(shop, agent(0, f"(out / 'more').symlink_to({str(private)!r})"))
    assert "a link that leaves its folder" in run.experiments[0].reason
    assert MARKER in shop.read("sums/data/private/answers.json")


def test_the_data_that_an_imported_task_links_to_is_shipped_without_its_answers(shop, cluster):
    items = shop.root / "sums/data/public/items.json"
    shop.write("../source/answers.csv", "PRIVATE-TEXT")
    items.symlink_to(items.rename(shop.root.with_name("source") / "items.json"))
    shop.write("sums/task.yaml", f"source: {shop.root.with_name('source')}\n")
    assert evolve(shop, agent(5)).experiments[0].metric == 0.1
    assert b"PRIVATE-TEXT" not in b"".join(cluster.sent)


def test_public_data_that_holds_a_key_stops_the_run(shop, cluster, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    shop.write("sums/data/public/oops.txt", KEY)
    with pytest.raises(ConfigError, match=r"oops\.txt holds the value of \$OPENAI_API_KEY"):
        evolve(shop, agent(5))
    assert KEY.encode() not in b"".join(cluster.sent)


@pytest.fixture
def installer(tmp_path, monkeypatch):
    """Each package is an empty module. There is no `absent`, and none for the node `lacking`."""
    code = """
import glob
names = open(sys.argv[-1]).read().split()
if "absent" in names or "-lacking/" in os.getcwd():
    sys.exit("it is not there")
for name in names:
    open(f"{glob.glob('lib/*/site-packages')[0]}/{name}.py", "x")
"""
    stand_in_for_uv(tmp_path / "bin", code)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


def test_an_agents_requirements_are_installed_on_the_node_alone(shop, installer):
    shop.write("sums/reference/requirements.txt", "usual\n")
    own = agent(20, "import usual, extra") + whole("requirements.txt", "extra\n", "")
    run = evolve(shop, agent(1, "import usual"), own, whole("requirements.txt", "absent\n"))
    assert run.statuses == ["baseline", "kept", "crashed"]
    assert "cannot be installed" in run.experiments[2].reason
    assert [file.stem for file in shop.root.glob("runs/*/venv/lib/*/*/*.py")] == ["usual"]


def test_a_node_that_cannot_install_the_tasks_requirements_costs_no_generation(
    shop, cluster, installer
):
    shop.write("sums/reference/requirements.txt", "usual\n")
    cluster.cpus = {"lacking": 1}
    checked = shop.sia("check")
    assert (checked.code > 0, "(lackin): The packages could not" in checked.out) == (True, True)
    shop.server.requests.clear()
    with pytest.raises(SiaError, match="it is not there"):
        evolve(shop, agent(5))
    cluster.cpus = {"sound": 1}
    assert shop.resume(iterations=5).statuses == ["baseline"]
    assert len(shop.server.requests) == 1


def test_going_on_past_the_limit_gets_the_workers_that_the_old_settings_held(shop):
    shop.configure(review="none")
    commands = [Extend(1)]

    def react(event, session):
        if isinstance(event, Working) and event.phase == Phase.FINISHED and commands:
            session.send(commands.pop())
            return True
        return False

    run = evolve(shop, agent(1), agent(20), generations=1, react=react, answers=[])
    assert run.statuses == ["baseline", "kept"]
