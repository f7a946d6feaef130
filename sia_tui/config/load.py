"""Merges the sources of settings, and reports errors with their file and line."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from pathlib import Path
from types import NoneType
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from sia_tui.config.document import Document, Key
from sia_tui.config.files import locate, user_folder
from sia_tui.config.schema import Config, Section
from sia_tui.config.values import Bound, Objective
from sia_tui.core.errors import ConfigError

Settings = Mapping[str, Any]  # nested, as in sia.yaml

_DEFAULT = object()  # `null` in a file
_USER_KEYS = ("theme", "keymap", "llm")
_NOT_SETTINGS = ("root", "file", "notes")
# What each of these settings was written for, so that another value of it leaves them behind.
TIED = {
    "provider": (
        *("model", "base_url", "api_key_env", "prices", "context_tokens"),
        *("strong_model", "strong_prices"),
    ),
    "strong_model": ("strong_prices",),
    "base_url": ("api_key_env",),
    "model": ("prices", "context_tokens"),
}


def load_config(path: Path | None = None, flags: Settings | None = None) -> Config:
    """Precedence: flags, then sia.yaml (`path`, or the nearest one), then the user's file."""
    root, file = locate(path, flags or ())
    documents = [*_user_document(), *([Document.read(file)] if file else [])]
    return build_config(root, file, {}, documents, flags or {})


def starting_config(flags: Settings) -> Config:
    """The settings that a new sia.yaml in the current folder, with these values, would give."""
    return build_config(Path.cwd().resolve(), None, {}, list(_user_document()), flags)


def restore_config(path: Path | None, stored: Settings, flags: Settings) -> Config:
    """A session's stored settings, with flags on top."""
    documents = list(_user_document())
    for document in documents:  # use the current theme and keymap, but the session's provider
        document.values.pop("llm", None)
        document.empty.clear()
    return build_config(*locate(path), stored, documents, flags)


def amend(config: Config, changes: Settings) -> Config:
    new = build_config(config.root, config.file, config.model_dump(mode="json"), [], changes)
    return new.model_copy(update={"notes": config.notes + new.notes})


def _user_document() -> Iterator[Document]:
    path = user_folder() / "config.yaml"
    if path.exists():
        document = Document.read(path)
        if other := next((key[0] for key in document.lines if key[0] not in _USER_KEYS), None):
            raise ConfigError(
                f"{path}, line {document.lines[other,]}: `{other}` cannot be set in this file.",
                f"It takes {', '.join(_USER_KEYS)}.",
            )
        yield document


def build_config(
    root: Path, file: Path | None, base: Settings, documents: list[Document], flags: Settings
) -> Config:
    values, notes = dict(base), [note for each in documents for note in _notes(each)]
    for layer in (*map(_layer, documents), flags):
        old, new = values.get("llm"), layer.get("llm")
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            values["llm"], left = inherited(old, new)
            notes += left
        values = _merge(values, layer)
    if name := next((name for name in _NOT_SETTINGS if name in values), None):
        raise _unknown(Config, (name,), _where((name,), documents, flags))
    try:
        return Config.model_validate({**values, "root": root, "file": file, "notes": notes})
    except ValidationError as error:
        raise explain(Config, error, documents, flags) from None


def inherited(old: Settings, new: Settings) -> tuple[dict[str, Any], list[str]]:
    """What is left of one layer's `llm` under the next, and a note on each setting that is not."""
    left: dict[str, str] = {}
    for cause, names in TIED.items():
        before, after = (_identity(cause, llm.get(cause)) for llm in (old, new))
        # A key that was named with no server is for the vendor's own.
        if cause in new and after != before and (before or cause == "base_url"):
            left = {name: cause for name in names if old.get(name) and not new.get(name)} | left
    notes = [
        f"llm.{n} is not used, as it was set for another {cause}." for n, cause in left.items()
    ]
    return {name: value for name, value in old.items() if name not in left}, notes


def _identity(name: str, value: object) -> str:
    text = value.strip().lower() if isinstance(value, str) else ""
    return re.sub(r"^(?:http://)?((?:\w+://)?[^/]*).*", r"\1", text) if name == "base_url" else text


def _layer(document: Document) -> Settings:
    """`null` brings back the default. A blank is an empty text, list or section, or a mistake."""
    layer, kinds = deepcopy(document.values), dict(_fields(Config))
    for key, written in document.empty.items():
        name, where = _dotted(key), document.where(key)
        is_free = key[0] in ("keymap", "secondary")  # the user chooses the names in these
        if not is_free and ("." in str(key[-1]) or name not in kinds):
            raise _unknown(Config, key, where)
        types = kinds.get(name, set()) - {NoneType}
        may_be_blank = types in ({str}, {Bound}, {Objective}, {Section})
        if name not in kinds or not (written or may_be_blank):
            raise ConfigError(f"{where}: `{name}` has no value.", "Give it one, or remove it.")
        if written:
            reduce(getitem, map(str, key[:-1]), layer)[str(key[-1])] = _DEFAULT
    return layer


def _notes(document: Document) -> Iterator[str]:
    yield from document.notes
    names = "|".join(name.rpartition(".")[2] for name in _names(Config))
    for name, value in document.values.items():
        if isinstance(value, str) and (found := re.search(rf"\n *({names}):", value)):
            yield f"{document.where((name,))}: `{found[1]}:` is indented, so it is text in {name}."


def _merge(under: Settings, over: Settings) -> dict[str, Any]:
    merged = dict(under)
    for name, value in over.items():
        below = under.get(name)
        if value is _DEFAULT:
            merged.pop(name, None)
        elif isinstance(value, Mapping):
            merged[name] = _merge(below if isinstance(below, Mapping) else {}, value)
        else:
            merged[name] = value
    return merged


def validation_problem(error: ErrorDetails) -> str:
    """A pydantic error's message, reworded to follow the setting's name."""
    return error["msg"].removeprefix("Value error, ").replace("Input should", "must")


def explain(
    model: type[BaseModel], invalid: ValidationError, documents: list[Document], flags: Settings
) -> ConfigError:
    error = invalid.errors()[-1]
    key = error["loc"]
    where = _where(key, documents, flags)
    if error["type"] == "extra_forbidden":
        return _unknown(model, key, where)
    known = set(_names(model))
    name = next(name for size in (3, 2, 1) if (name := _dotted(key[:size])) in known)
    problem = validation_problem(error)
    if error["type"] == "model_type":
        problem = "must hold settings of its own, each as `name: value`, with the space"
    shown = isinstance(error["input"], str) and name != "llm.api_key_env"  # that may be a key
    found = f" (it is {error['input'][:80]!r})" if shown else ""
    hint = "Put quotes around a text that holds `: `." if error["type"] == "string_type" else ""
    return ConfigError(f"{where}: {name}: {problem}{found}.", hint)


def _unknown(model: type[BaseModel], key: Key, where: str) -> ConfigError:
    names = _names(model)
    wrong = _dotted(key)
    misplaced = [name for name in names if name.rsplit(".", 1)[-1] == key[-1]]
    nearest = misplaced or get_close_matches(wrong, names, n=1, cutoff=0)
    section, _, name = nearest[0].rpartition(".")
    place = f" That is `{name}`, indented under `{section.split('.')[-1]}:`." if section else ""
    return ConfigError(f"{where}: unknown key `{wrong}`.", f"Did you mean `{nearest[0]}`?{place}")


def _where(key: Key, documents: list[Document], flags: Settings) -> str:
    value: object = flags
    for part in key:
        if isinstance(value, Mapping):
            value = value.get(part)
    if value is None:
        for size in range(len(key), 0, -1):
            for document in reversed(documents):
                if key[:size] in document.lines:
                    return document.where(key[:size])
    return "The command line"


def _fields(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, set[Any]]]:
    """Each setting's dotted name, and the types that its value is made of."""
    for name, field in model.model_fields.items():
        kinds = _types(field.annotation)
        sections = [kind for kind in kinds if issubclass(kind, Section)]
        if not field.exclude:
            yield prefix + name, {Section} if sections else kinds
        for section in sections:
            yield from _fields(section, f"{prefix}{name}.")


def _types(annotation: object) -> set[Any]:
    inner = (kind for argument in get_args(annotation) for kind in _types(argument))
    return {annotation} if isinstance(annotation, type) else set(inner)


def _names(model: type[BaseModel]) -> list[str]:
    return [name for name, _ in _fields(model)]


def _dotted(key: Key) -> str:
    return ".".join(map(str, key))
