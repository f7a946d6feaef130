"""Words a mistake in the settings, with its file and line and the nearest right name."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from sia_tui.config.document import Document, Key
from sia_tui.config.schema import Section
from sia_tui.core.errors import ConfigError


def explain(
    model: type[BaseModel], invalid: ValidationError, documents: list[Document], flags: object
) -> ConfigError:
    error = invalid.errors()[-1]
    key = error["loc"]
    where = source_of(key, documents, flags)
    if error["type"] == "extra_forbidden":
        return unknown_key(model, key, where)
    known = setting_types(model)
    name = next(name for size in (3, 2, 1) if (name := dotted(key[:size])) in known)
    problem = validation_problem(error)
    if error["type"] == "model_type":
        problem = "must hold settings of its own, each as `name: value`, with the space"
    shown = isinstance(error["input"], str) and name != "llm.api_key_env"  # that may be a key
    found = f" (it is {error['input'][:80]!r})" if shown else ""
    hint = "Put quotes around a text that holds `: `." if error["type"] == "string_type" else ""
    return ConfigError(f"{where}: {name}: {problem}{found}.", hint)


def validation_problem(error: ErrorDetails) -> str:
    """A pydantic error's message, reworded to follow the setting's name."""
    return error["msg"].removeprefix("Value error, ").replace("Input should", "must")


def unknown_key(model: type[BaseModel], key: Key, where: str) -> ConfigError:
    names, wrong = setting_types(model), dotted(key)
    misplaced = [name for name in names if name.rsplit(".", 1)[-1] == key[-1]]
    nearest = misplaced or get_close_matches(wrong, names, n=1, cutoff=0)
    section, _, name = nearest[0].rpartition(".")
    place = f" That is `{name}`, indented under `{section.split('.')[-1]}:`." if section else ""
    return ConfigError(f"{where}: unknown key `{wrong}`.", f"Did you mean `{nearest[0]}`?{place}")


def source_of(key: Key, documents: list[Document], flags: object) -> str:
    """The file and line that set a key, or the command line."""
    value = flags
    for part in key:
        if isinstance(value, Mapping):
            value = value.get(part)
    if value is None:
        for size in range(len(key), 0, -1):
            for document in reversed(documents):
                if key[:size] in document.lines:
                    return document.where(key[:size])
    return "The command line"


def setting_types(model: type[BaseModel], prefix: str = "") -> dict[str, set[Any]]:
    """Each setting's dotted name, and the types that its value is made of."""
    found: dict[str, set[Any]] = {}
    for name, field in model.model_fields.items():
        types = _types(field.annotation)
        if section := next((kind for kind in types if issubclass(kind, Section)), None):
            found |= {prefix + name: {Section}} | setting_types(section, f"{prefix}{name}.")
        elif not field.exclude:
            found[prefix + name] = types
    return found


def _types(annotation: object) -> set[Any]:
    inner = (kind for argument in get_args(annotation) for kind in _types(argument))
    return {annotation} if isinstance(annotation, type) else set(inner)


def dotted(key: Key) -> str:
    return ".".join(map(str, key))
