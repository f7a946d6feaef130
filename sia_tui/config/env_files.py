"""A project's .env files, whose secrets are treated like those in the environment."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from io import StringIO
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from sia_tui.core.secrets import Secrets, is_secret, is_secret_name, looks_random, passwords_in
from sia_tui.core.text import decode, encode

_NAME = re.compile(r"\.env(rc|[._-].+)?|.+\.env|\.flaskenv")
_EXAMPLE = re.compile(r"example|sample|template|\.dist$")
_LOOSE = re.compile(r"""\s*(?:export\s+|set\s+)?([\w.-]+)\s*[:=]\s*["']?([^"'\n]*)""")
_SWITCH = re.compile(r"|true|false|yes|no|on|off|\d", re.IGNORECASE)  # as in USE_AUTH=false
_MAX_BYTES = 1 << 20


def is_env_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return "env" in name and bool(_NAME.fullmatch(name)) and not _EXAMPLE.search(name)


def project_secrets(root: Path, also: Iterable[str] = ()) -> Secrets:
    """Those of the environment, and of the .env files that python-dotenv would find from `root`."""
    secrets = Secrets(os.environ, also)
    for folder in (root, *root.parents):
        with suppress(OSError):
            for name in filter(is_env_file, os.listdir(folder)):  # noqa: PTH208
                redact(folder / name, secrets)
    return secrets


def redact(file: Path, secrets: Secrets, passed: Collection[str] = ()) -> bytes | None:
    """The file without its secrets, except the `passed` ones. None if it cannot be read.

    `secrets` learns all of them. Comments are left out too, as they often hold old keys.
    """
    try:
        if not file.is_file() or file.stat().st_size > _MAX_BYTES:
            return None
        data = file.read_bytes()
    except OSError:
        return None
    text, kept, position, keeps = decode(data), [], 0, True
    keys = list(Secrets({}).find(text))
    for binding in parse_stream(StringIO(text)):
        line, (name, value) = binding.original.string, _assignment(binding)
        # The lines of a key that has no quotes go the way of its first.
        if not any(key.start < position < key.end for key in keys):
            keeps = bool(name) or (binding.error and not is_secret_name(line))
            if _is_secret(name, value, secrets):
                secrets.add(name, value)
                secrets.in_files |= {name}
                keeps = name in passed
        if keeps:
            kept.append(line if "#" in value or binding.error else re.sub(r"[ \t]+#.*", "", line))
        position += len(line)
    return encode("".join(kept), like=data)


def _assignment(binding: Binding) -> tuple[str, str]:
    """Also from a line that python-dotenv refuses, as other programs accept more."""
    if binding.error and (loose := _LOOSE.match(binding.original.string)):
        return loose[1], loose[2].strip()
    return binding.key or "", binding.value or ""


def _is_secret(name: str, value: str, secrets: Secrets) -> bool:
    if _SWITCH.fullmatch(value):
        return False
    by_value = looks_random(name, value) or bool(passwords_in(value))
    return by_value or name in secrets.names or is_secret(name, value)
