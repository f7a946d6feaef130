"""Profiles and providers: JSON files that name a role's model and its server."""

import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from sia_tui.config.agents import impl_named
from sia_tui.config.document import read_settings_file
from sia_tui.config.mistakes import validation_problem
from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import ConfigError
from sia_tui.core.secrets import is_secret_name
from sia_tui.core.text import decode

Kind = Literal["profile", "provider"]

BUNDLED = Path(__file__).parent / "defaults"
REFERENCE_AGENT = "reference_target_agent.py"

_KEYS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "ollama": None,
    "google": "GEMINI_API_KEY",
}
_GOOGLE_URL = "https://generativelanguage.googleapis.com/v1beta/openai"
_ALIASES = {"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-5", "opus": "claude-opus-5-5"}
_LONGEST = 1000
_OPTIONS = ("temperature", "effort", "context_tokens", "prices", "agent_command")
_FIELDS = {
    "profile": ("provider_id", "model", "agent_impl", "agent_reference", *_OPTIONS),
    "provider": ("client_kind", "base_url", "api_key_env"),
}
_LABELS = ("profile_id", "provider_id", "name", "description")


@dataclass(frozen=True)
class Reference:
    """The user's own agent to start from: a file, or a folder and the file in it that runs."""

    source: Path
    entrypoint: str


@dataclass(frozen=True)
class Profile:
    id: str
    llm: LlmSettings  # only Ollama may have no model; the server's only model is then used
    agent_impl: str
    reference: Reference | None  # None for the task's own
    raw: Mapping[str, Any]  # as read, with the provider's fields under "provider"
    unused: tuple[str, ...]  # fields that do nothing in its role


@dataclass(frozen=True)
class ProviderFile:
    kind: str
    llm: LlmSettings
    raw: Mapping[str, Any]


def load_profile(name_or_path: str, role: Literal["meta", "target"], root: Path) -> Profile:
    path = _find("profile", name_or_path, root)
    fields = _read(path, "profile")
    provider_id = _text(fields, "provider_id", path)
    try:
        provider = load_provider(provider_id, root)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error.message}", error.hint) from None
    model = _text(fields, "model", path, "" if provider.kind == "ollama" else None)
    options = {name: fields[name] for name in _OPTIONS if name in fields}
    options["model"] = _server_model_name(model, provider) or None
    named = _text(fields, "agent_impl", path, "direct") if role == "meta" else "direct"
    impl = impl_named(named, f"{path}: `agent_impl`")
    if impl == "claude" and provider.kind != "anthropic":
        raise ConfigError(
            f"{path}: agent_impl `claude` needs an Anthropic provider, and {provider_id} is not.",
            "Use `direct` or `tools`.",
        )
    # The gateway passes a target agent's requests on as they are.
    used = {"provider_id", "model", "prices", "agent_reference"}
    if role == "meta":
        used = set(_FIELDS["profile"]) - {"agent_reference"}
    unused = [*_other_fields(fields, used), *_other_fields(provider.raw, _FIELDS["provider"])]
    return Profile(
        id=_text(fields, "profile_id", path, path.stem),
        llm=_settings(provider.llm.model_dump(exclude_unset=True) | options, path),
        agent_impl=impl,
        reference=_reference(fields.get("agent_reference"), path) if role == "target" else None,
        raw={**fields, "provider": provider.raw},
        unused=tuple(unused),
    )


def load_provider(name_or_path: str, root: Path) -> ProviderFile:
    path = _find("provider", name_or_path, root)
    fields = _read(path, "provider")
    kind = _text(fields, "client_kind", path).lower()
    if kind not in _KEYS:
        raise ConfigError(
            f"{path}: `client_kind` cannot be {kind!r}.", f"Choose from: {', '.join(_KEYS)}."
        )
    url = _text(fields, "base_url", path, "")
    values = {
        "provider": "openai" if kind == "google" else kind,
        "base_url": url or (_GOOGLE_URL if kind == "google" else None),
        "api_key_env": _text(fields, "api_key_env", path, "") or (None if url else _KEYS[kind]),
    }
    return ProviderFile(kind, _settings(values, path), fields)


def available(kind: Kind, root: Path) -> dict[str, Path]:
    """The files by lower-case name. The user's files override bundled ones."""
    own = Path(os.environ.get(f"SIA_{kind.upper()}S_DIR") or f"{kind}s").expanduser()
    folders = (BUNDLED / f"{kind}s", root / own)
    files = (file for folder in folders for file in sorted(folder.glob("*.[jJ][sS][oO][nN]")))
    return dict(sorted({file.stem.lower(): file for file in files}.items()))


def _find(kind: Kind, name: str, root: Path) -> Path:
    if "/" in name or name.lower().endswith(".json"):
        return root / os.path.expanduser(name)  # noqa: PTH111 - Path's raises for an unknown user
    files = available(kind, root)
    if name.lower() not in files:
        raise ConfigError(
            f"There is no {kind} {name!r}.",
            f"Give the path of a .json file, or one of: {', '.join(files)}.",
        )
    return files[name.lower()]


def _read(path: Path, kind: Kind) -> dict[str, Any]:
    try:
        text = decode(read_settings_file(path))
        fields = json.loads(text, object_pairs_hook=partial(_clean_fields, path))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(fields, dict):
        raise ConfigError(f"{path} must hold one JSON object.")
    for name in _other_fields(fields, _FIELDS[kind]):  # others may be notes, or sia-agent's
        meant = get_close_matches(name, _FIELDS[kind], n=1, cutoff=0.8)
        if meant and meant[0] not in fields:
            raise ConfigError(f"{path}: unknown field `{name}`.", f"Did you mean `{meant[0]}`?")
    return fields


def _clean_fields(path: Path, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Puts names in snake_case. Masks pasted keys, since the fields go into profiles.json."""
    fields: dict[str, Any] = {}
    for written, value in pairs:
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", written.strip()).lower()
        if name in fields:
            raise ConfigError(f"{path}: `{name}` is set twice.")
        fields[name] = "[left out]" if name != "api_key_env" and is_secret_name(name) else value
    return fields


def _other_fields(fields: Mapping[str, Any], used: Collection[str]) -> list[str]:
    return [name for name in fields if name not in (*used, *_LABELS) and fields[name] is not None]


def _text(fields: Mapping[str, Any], name: str, path: Path, default: str | None = None) -> str:
    value = fields.get(name)
    if not isinstance(value, str | None):
        raise ConfigError(f"{path}: `{name}` must be a text in quotes.")
    text = (value or "").strip() or default
    if text is None:
        raise ConfigError(f"{path}: `{name}` is missing.")
    if not text.isprintable() or len(text.encode()) > _LONGEST:  # it may become a path or a header
        raise ConfigError(f"{path}: `{name}` is too long, or holds an invisible character.")
    return text


def _settings(values: Mapping[str, Any], path: Path) -> LlmSettings:
    try:
        return LlmSettings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise ConfigError(f"{path}: `{name}`: {validation_problem(first)}.") from None


def _server_model_name(model: str, provider: ProviderFile) -> str:
    """Strips a vendor prefix such as `openai/`, which the vendor's own server rejects."""
    url = provider.llm.base_url
    if provider.kind != "openai" or not url or "//api.openai.com/" in url:
        model = re.sub(r"^(anthropic|openai|gemini|google(-gla)?|ollama(_chat)?)[/:]", "", model)
    return _ALIASES.get(model.lower(), model) if provider.kind == "anthropic" else model


def _reference(value: object, path: Path) -> Reference | None:
    if value is None or str(value).strip().lower() == "default":
        return None
    if not isinstance(value, dict):
        raise ConfigError(
            f'{path}: `agent_reference` must be "default", or an object with a "source".'
        )
    source = Path(os.path.realpath(path.parent / _text(value, "source", path)))
    if os.path.isfile(source):  # noqa: PTH113 - never raises
        return Reference(source, source.name)
    if not os.path.isdir(source):  # noqa: PTH112
        raise ConfigError(f"{path}: there is no file or folder {source}.")
    entrypoint = os.path.normpath(_text(value, "entrypoint", path, REFERENCE_AGENT))
    if entrypoint.startswith(("/", "../")) or not os.path.isfile(source / entrypoint):  # noqa: PTH113
        raise ConfigError(
            f"{path}: {source} holds no file {entrypoint}.", "Name the one to run in `entrypoint`."
        )
    return Reference(source, entrypoint)
