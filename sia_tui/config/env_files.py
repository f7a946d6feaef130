"""A project's .env files, whose secrets are treated like those in the environment."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from io import StringIO
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from sia_tui.core.secrets import Secrets, is_secret, is_secret_name, looks_random
from sia_tui.core.text import decode, encode

_NAME = re.compile(r"\.env(rc|[._-].+)?|.+\.env")
_EXAMPLE = re.compile(r"example|sample|template|\.dist$")
_MAX_BYTES = 1 << 20


def is_env_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return ".env" in name and bool(_NAME.fullmatch(name)) and not _EXAMPLE.search(name)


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
    kept = []
    for binding in parse_stream(StringIO(decode(data))):
        name, value, text = binding.key, binding.value or "", binding.original.string
        if name and (name in secrets.names or _is_secret(binding)):
            secrets.add(name, value)
            if name not in passed:
                continue
        if name or (binding.error and not is_secret_name(text)):
            kept.append(text)
    return encode("".join(kept), like=data)


def _is_secret(binding: Binding) -> bool:
    name, value = binding.key or "", binding.value or ""
    return is_secret(name, value) or looks_random(name, value)
