"""Merges the sources of settings, and reports errors with their file and line."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from sia_tui.config.document import Document, Key
from sia_tui.config.files import locate, user_folder
from sia_tui.config.schema import Config, Section
from sia_tui.core.errors import ConfigError

Settings = Mapping[str, Any]  # nested, as in sia.yaml

_USER_KEYS = ("theme", "keymap", "llm")
_LOCATION_KEYS = ("root", "file")


def load_config(path: Path | None = None, flags: Settings | None = None) -> Config:
    """Precedence: flags, then sia.yaml (`path`, or the current folder's), then the user's file."""
    root, file = locate(path)
    documents = [*_user_document(), *([Document.read(file)] if file else [])]
    return build_config(root, file, {}, documents, flags or {})


def restore_config(path: Path | None, stored: Settings, flags: Settings) -> Config:
    """A session's stored settings, with flags on top."""
    documents = list(_user_document())
    for document in documents:  # use the current theme and keymap, but the session's provider
        document.values.pop("llm", None)
    return build_config(*locate(path), stored, documents, flags)


def amend(config: Config, changes: Settings) -> Config:
    return build_config(config.root, config.file, config.model_dump(mode="json"), [], changes)


def _user_document() -> Iterator[Document]:
    path = user_folder() / "config.yaml"
    if path.exists():
        document = Document.read(path)
        if other := next((name for name in document.values if name not in _USER_KEYS), None):
            raise ConfigError(
                f"{path}, line {document.lines[other,]}: `{other}` cannot be set in this file.",
                f"It takes {', '.join(_USER_KEYS)}.",
            )
        yield document


def build_config(
    root: Path, file: Path | None, base: Settings, documents: list[Document], flags: Settings
) -> Config:
    values = dict(base)
    for layer in (*(document.values for document in documents), flags):
        values = _merge(_without_other_provider(values, layer), layer)
    if name := next((name for name in _LOCATION_KEYS if name in values), None):
        raise _unknown(Config, (name,), _where((name,), documents, flags))
    try:
        return Config.model_validate({**values, "root": root, "file": file})
    except ValidationError as error:
        raise explain(Config, error, documents, flags) from None


def _merge(under: Settings, over: Settings) -> dict[str, Any]:
    merged = dict(under)
    for name, value in over.items():
        both = isinstance(value, Mapping) and isinstance(under.get(name), Mapping)
        merged[name] = _merge(under[name], value) if both else value
    return merged


def _without_other_provider(under: Settings, over: Settings) -> Settings:
    """A layer that names another provider does not inherit the old one's model, server or key."""
    old, new = under.get("llm"), over.get("llm")
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return under
    named = {llm["provider"].lower() for llm in (old, new) if isinstance(llm.get("provider"), str)}
    if len(named) < 2:
        return under
    tied = ("model", "base_url", "api_key_env", "prices", "context_tokens")
    return {**under, "llm": {name: value for name, value in old.items() if name not in tied}}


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
        problem = "must hold settings of its own, each as `name: value`"
    shown = isinstance(error["input"], str) and name != "llm.api_key_env"  # that may be a key
    found = f" (it is {error['input'][:80]!r})" if shown else ""
    hint = "Put quotes around a text that holds `: `." if error["type"] == "string_type" else ""
    return ConfigError(f"{where}: {name}: {problem}{found}.", hint)


def _unknown(model: type[BaseModel], key: Key, where: str) -> ConfigError:
    names = list(_names(model))
    wrong = _dotted(key)
    misplaced = [name for name in names if name.rsplit(".", 1)[-1] == key[-1]]
    nearest = misplaced or get_close_matches(wrong, names, n=1, cutoff=0)
    return ConfigError(f"{where}: unknown key `{wrong}`.", f"Did you mean `{nearest[0]}`?")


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


def _names(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        if not field.exclude:
            yield prefix + name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from _names(kind, f"{prefix}{name}.")


def _dotted(key: Key) -> str:
    return ".".join(map(str, key))
