"""Reads and writes a target agent's conversations with its model."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from sia_tui.core.display import clip
from sia_tui.generations.folders import MB, UnreadableFile, read_json, write_file
from sia_tui.generations.task import Task

FILE = "agent_execution.json"
FOLDER = "agent_execution"
MAX_FILE_BYTES = 8 * MB
MAX_TOTAL_BYTES = 32 * MB
MAX_TRAJECTORIES = 2000
MAX_MESSAGES = 1000
MAX_MESSAGE_CHARS = 20_000

_NUMBERED = re.compile(r"execution_q(\d{1,9})\.json")
_QUESTION_KEYS = ("Question", "question", "prompt", "text", "input", "problem")


@dataclass(frozen=True)
class Message:
    role: str
    text: str


@dataclass(frozen=True)
class Trajectory:
    item: str | None
    messages: tuple[Message, ...]


def read_trajectories(folder: Path, task: Task) -> tuple[list[Trajectory], str]:
    """The readable trajectories, and a description of any problems with the rest."""
    questions = questions_by_item(task)
    found, problems = _read_numbered(_numbered(folder), task, questions)
    if not found and os.path.lexists(folder / FILE):
        try:
            chats = _read(folder / FILE)
            found = [
                Trajectory(_item_of(chat, questions), chat) for chat in chats[:MAX_TRAJECTORIES]
            ]
            if len(chats) > MAX_TRAJECTORIES:
                problems.append(f"Only the first {MAX_TRAJECTORIES} conversations were read")
        except UnreadableFile as error:
            problems.append(str(error))
    if task.calls_model and not found and not problems:
        problems.append(f"The agent left no {FILE} and no {FOLDER}/execution_qN.json")
    more = [f"{len(problems) - 3} more files have problems"] if len(problems) > 3 else []
    return found, " ".join(f"{problem}." for problem in problems[:3] + more)


def write_trajectory(folder: Path, conversations: Sequence[Sequence[Mapping[str, Any]]]) -> None:
    """Writes the conversations as one list of numbered messages, unless the agent wrote its own."""
    if os.path.lexists(folder / FILE) or _numbered(folder):
        return
    messages = [
        {"conversation": number, "role": message.role, "content": message.text}
        for number, conversation in enumerate(conversations[:MAX_TRAJECTORIES])
        for message in _messages(conversation)
    ]
    limit = MAX_MESSAGE_CHARS
    while len(text := json.dumps(messages, indent=1)) > MAX_FILE_BYTES:
        # Shorten the messages first, and drop some only if that is not enough.
        if (limit := limit // 2) < 500:
            messages = messages[: len(messages) // 2]
        else:
            messages = [{**m, "content": clip(str(m["content"]), limit)} for m in messages]
    write_file(folder, FILE, text)


def _numbered(folder: Path) -> dict[int, Path]:
    try:
        if (folder / FOLDER).is_symlink():
            return {}
        with os.scandir(folder / FOLDER) as entries:
            names = [_NUMBERED.fullmatch(e.name) for e in islice(entries, 50 * MAX_TRAJECTORIES)]
    except OSError:
        return {}
    return dict(sorted((int(name[1]), folder / FOLDER / name[0]) for name in names if name))


def _read_numbered(
    files: Mapping[int, Path], task: Task, questions: Mapping[str, str]
) -> tuple[list[Trajectory], list[str]]:
    """A file belongs to the item that it asks about, of those that its number could mean."""
    # Agents are told to count from 0, but some use the item's id, and some count from 1.
    from_zero, from_one = dict(enumerate(task.ids)), dict(enumerate(task.ids, 1))
    by_id = {int(key): key for key in task.ids if key.isdecimal() and len(key) < 10}
    schemes = [from_zero, by_id, from_one]
    likely = schemes if 0 in files else [by_id, from_one]
    usual = next((ids for ids in likely if files.keys() <= ids.keys()), from_zero)
    found: list[Trajectory] = []
    problems: list[str] = []
    size = 0
    for index, (number, path) in enumerate(files.items()):
        if index == MAX_TRAJECTORIES or size > MAX_TOTAL_BYTES:
            limits = f"{MAX_TRAJECTORIES} files and {MAX_TOTAL_BYTES // MB} MB"
            problems.insert(0, f"Only {index} of {len(files)} files were read (limits: {limits})")
            break
        try:
            size += min(path.lstat().st_size, MAX_FILE_BYTES)
            messages = tuple(message for chat in _read(path) for message in chat)
        except (UnreadableFile, OSError) as error:
            problems.append(str(error))
            continue
        near = {key: questions[key] for ids in schemes if (key := ids.get(number, "")) in questions}
        found.append(Trajectory(_item_of(messages, near) or usual.get(number), messages))
    return found, problems


def _read(path: Path) -> list[tuple[Message, ...]]:
    data = read_json(path, MAX_FILE_BYTES)
    try:
        chats = [_messages(chat) for chat in islice(_conversations(data), MAX_TRAJECTORIES + 1)]
    except RecursionError:
        chats = []
    if not chats and data != []:
        raise UnreadableFile(f"{path.name} is not a list of chat messages, each with a `role`")
    return chats


def _conversations(data: object) -> Iterator[list[Any]]:
    """Finds lists of messages, also where an agent has wrapped them in objects or lists."""
    if isinstance(data, dict):
        data = list(data.values())
    if not isinstance(data, list):
        return
    if messages := [entry for entry in data if isinstance(entry, dict) and "role" in entry]:
        for _, chat in groupby(messages, lambda message: message.get("conversation")):
            yield list(chat)
    else:
        for entry in data:
            yield from _conversations(entry)


def _messages(chat: Sequence[Mapping[str, Any]]) -> tuple[Message, ...]:
    if len(chat) > MAX_MESSAGES:
        half = MAX_MESSAGES // 2
        gap = {"role": "sia", "content": f"[{len(chat) - 2 * half + 1:,} messages left out]"}
        chat = [*chat[: half - 1], gap, *chat[-half:]]
    return tuple(
        Message(
            str(message.get("role"))[:20],
            clip(_text([message.get("content"), message.get("tool_calls")]), MAX_MESSAGE_CHARS),
        )
        for message in chat
    )


def _text(content: object) -> str:
    """Content in OpenAI's, Anthropic's or Ollama's form, as text."""
    match content:
        case None:
            return ""
        case str(text) | {"text": str(text)} | {"thinking": str(text)}:
            return text
        case [*blocks]:
            return "\n".join(text for block in blocks if (text := _text(block)))
        case {"type": "tool_result", "content": result}:
            return _text(result)
        case {"function": {"name": name, "arguments": given}} | {"name": name, "input": given}:
            return f"{name}({_text(given)})"
    return json.dumps(content, ensure_ascii=False, default=str)


def question_of(record: Mapping[str, Any]) -> str:
    return next((text for key in _QUESTION_KEYS if isinstance(text := record.get(key), str)), "")


def questions_by_item(task: Task) -> dict[str, str]:
    texts = {key: " ".join(question_of(record).split()) for key, record in task.records.items()}
    return {key: text for key, text in texts.items() if text}


def item_asked_in(text: str, questions: Mapping[str, str]) -> str | None:
    """The item whose question ends last in `text`, since worked examples come before it."""
    found = [(text.rfind(q) + len(q), len(q), key) for key, q in questions.items() if q in text]
    return max(found)[2] if found else None


def _item_of(messages: Sequence[Message], questions: Mapping[str, str]) -> str | None:
    words = (word for m in messages if m.role != "assistant" for word in m.text.split())
    return item_asked_in(" ".join(words)[: 2 * MAX_MESSAGE_CHARS], questions)
