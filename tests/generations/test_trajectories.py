import json
import os

import pytest

from sia_tui.generations import trajectories
from sia_tui.generations.trajectories import Message, read_trajectories, write_trajectory
from tests.generations.quiz import put, quiz

FILE = "agent_execution.json"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "gen").mkdir()
    return lambda files: read_trajectories(put(tmp_path / "gen", files), quiz(tmp_path, 12))


def talk(text="Hello"):
    return [{"role": "user", "content": text}, {"role": "assistant", "content": "4"}]


def numbered(files):
    return {f"agent_execution/execution_q{n}.json": content for n, content in files.items()}


@pytest.mark.parametrize(
    ("files", "items"),
    [
        ({0: talk(), 10: talk(), 2: talk()}, ["1", "3", "11"]),
        ({1: talk(), 12: talk()}, ["1", "12"]),
        ({3: talk("What is twice 4?")}, ["4"]),
        ({99: talk()}, [None]),
    ],
)
def test_files_are_matched_to_items_however_they_are_counted(read, files, items):
    found, problem = read(numbered(files))
    assert ([t.item for t in found], problem) == (items, "")


@pytest.mark.parametrize("content", [talk(), {"messages": talk()}, [talk()], [{"log": talk()}]])
def test_messages_are_found_in_their_wrappers(read, content):
    (found,), _ = read({FILE: content})
    assert found.messages == (Message("user", "Hello"), Message("assistant", "4"))


def test_blocks_and_tool_calls_become_text(read):
    blocks = [{"text": "So"}, {"type": "tool_use", "name": "add", "input": {"a": 1}}]
    messages = [
        {"role": "assistant", "content": blocks},
        {"role": "user", "content": [{"type": "tool_result", "content": "2"}]},
        {"role": "assistant", "tool_calls": [{"function": {"name": "end", "arguments": "{}"}}]},
    ]
    (found,), _ = read({FILE: messages})
    assert [m.text for m in found.messages] == ['So\nadd({"a": 1})', "2", "end({})"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[{", "not valid JSON (line 1"),
        ({"steps": 3}, "not a list of chat messages"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
        pytest.param(" " * (trajectories.MAX_FILE_BYTES + 1), "limit of 8 MB", id="huge"),
    ],
)
def test_a_bad_file_is_explained_and_spoils_no_other(read, content, words):
    found, problem = read(numbered({0: content, 1: talk()}))
    assert len(found) == 1 and words in problem and "execution_q0.json" in problem


def test_too_many_files_are_cut_short_with_the_limit(read, monkeypatch):
    monkeypatch.setattr(trajectories, "MAX_TRAJECTORIES", 2)
    found, problem = read(numbered(dict.fromkeys(range(5), talk())))
    assert len(found) == 2 and "Only 2 of 5" in problem


def test_links_and_pipes_are_not_opened(read, tmp_path):
    elsewhere = put(tmp_path / "elsewhere", {"execution_q0.json": talk()})
    (tmp_path / "gen/agent_execution").symlink_to(elsewhere)
    os.mkfifo(tmp_path / "gen" / FILE)
    assert read({}) == ([], f"{FILE} is not a plain file.")


def test_the_gateways_record_is_one_list_that_reads_back_by_item(read, tmp_path):
    asked = ["What is twice 1? 2\nWhat is\n twice 11?", "Hello", "What is twice 1?"]
    write_trajectory(tmp_path / "gen", [talk(text) for text in asked])
    assert [t.item for t in read({})[0]] == ["11", None, "1"]
    assert all("role" in message for message in json.loads((tmp_path / "gen" / FILE).read_text()))


def test_the_gateways_record_always_fits_the_limit(read, tmp_path, monkeypatch):
    monkeypatch.setattr(trajectories, "MAX_FILE_BYTES", 50_000)
    write_trajectory(tmp_path / "gen", [talk("é" * 9000)] * 10)
    found, problem = read({})
    assert (len(found), problem) == (10, "")


@pytest.mark.parametrize("own", [{FILE: talk("Mine")}, numbered({0: talk("Mine")})])
def test_the_agents_own_trajectory_is_left_alone(read, tmp_path, own):
    write_trajectory(put(tmp_path / "gen", own), [talk()])
    assert [t.messages[0].text for t in read({})[0]] == ["Mine"]
    assert len(list((tmp_path / "gen").iterdir())) == 1
