"""Merges the layers of settings: stored ones, the user's file, sia.yaml and the flags."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path
from types import NoneType
from typing import Any

from pydantic import ValidationError

from sia_tui.config.document import Document
from sia_tui.config.files import locate, user_folder
from sia_tui.config.mistakes import dotted, explain, setting_types, source_of, unknown_key
from sia_tui.config.schema import Config, Section
from sia_tui.config.values import Bound, Objective
from sia_tui.core.errors import ConfigError

Settings = Mapping[str, Any]  # nested, as in sia.yaml

_DEFAULT = object()  # `null` in a file
_MAY_BE_BLANK = ({str}, {Bound}, {Objective}, {Section})
_USER_KEYS = ("theme", "keymap", "llm")
_NOT_SETTINGS = ("root", "file", "notes")
# A layer that changes one of these `llm` settings does not inherit those that are tied to it.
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
        raise unknown_key(Config, (name,), source_of((name,), documents, flags))
    try:
        return Config.model_validate({**values, "root": root, "file": file, "notes": notes})
    except ValidationError as error:
        raise explain(Config, error, documents, flags) from None


def inherited(old: Settings, new: Settings) -> tuple[dict[str, Any], list[str]]:
    """The `llm` settings that a new layer inherits, and a note on each that it drops."""
    dropped: dict[str, str] = {}  # by the setting whose change is the cause
    for cause, names in TIED.items():
        before, after = (_comparable(cause, llm.get(cause)) for llm in (old, new))
        # A key that was named with no server is for the vendor's own.
        if cause in new and after != before and (before or cause == "base_url"):
            dropped = {n: cause for n in names if old.get(n) and not new.get(n)} | dropped
    notes = [f"llm.{n} is not used, as it was set for another {why}." for n, why in dropped.items()]
    return {name: value for name, value in old.items() if name not in dropped}, notes


def _comparable(name: str, value: object) -> str:
    """A value without its letter case, and an address without its path."""
    text = value.strip().lower() if isinstance(value, str) else ""
    return re.sub(r"^(?:http://)?((?:\w+://)?[^/]*).*", r"\1", text) if name == "base_url" else text


def _layer(document: Document) -> Settings:
    """`null` brings back the default. A blank is an empty text, list or section, or a mistake."""
    layer, known = deepcopy(document.values), setting_types(Config)
    for key, is_null in document.empty.items():
        name, where = dotted(key), document.where(key)
        has_any_name = key[0] in ("keymap", "secondary")
        if not has_any_name and ("." in str(key[-1]) or name not in known):
            raise unknown_key(Config, key, where)
        if name not in known or not (is_null or known[name] - {NoneType} in _MAY_BE_BLANK):
            raise ConfigError(f"{where}: `{name}` has no value.", "Give it one, or remove it.")
        if is_null:
            reduce(getitem, map(str, key[:-1]), layer)[str(key[-1])] = _DEFAULT
    return layer


def _notes(document: Document) -> Iterator[str]:
    yield from document.notes
    names = "|".join(name.rpartition(".")[2] for name in setting_types(Config))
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
