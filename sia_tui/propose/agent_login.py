"""`sandbox.agent_login`: folders and variables that only the agent's command gets."""

import json
from contextlib import suppress
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.core.errors import ConfigError
from sia_tui.core.secrets import Secrets, is_secret_name
from sia_tui.sandbox.policy import CREDENTIALS, within

_LARGEST = 64 << 10  # bytes of a file of tokens; larger ones are caches


def login_folders(config: Config) -> list[Path]:
    names = config.sandbox.login_folders if config.llm.agent_impl == "command" else ()
    return [Path(name).expanduser() for name in names]


def require_login(config: Config) -> None:
    """The agent can write these folders, so none may hold settings that run outside the sandbox."""
    own = [config.root, *((Path.home() / name).resolve() for name in CREDENTIALS)]
    hint = "Log in to a folder of its own, such as ~/.codex/sia. See docs/proposers.md."
    for folder in map(Path.resolve, login_folders(config)):
        if not folder.is_dir():
            raise ConfigError(f"sandbox.agent_login: {folder} is no folder.", hint)
        if within(folder, [config.root]):
            raise ConfigError(f"sandbox.agent_login: {folder} is in the project.", hint)
        if any(within(path, [folder]) for path in own):
            why = "holds your own settings or files, which the agent could then change"
            raise ConfigError(f"sandbox.agent_login: {folder} {why}.", hint)


def with_login(config: Config) -> Config:
    """The settings for the sandbox that the agent's command runs in."""
    sandbox = config.sandbox
    if not (sandbox.agent_login and config.llm.agent_impl == "command"):
        return config
    opened = {
        "agent_login": (),
        "network": True,
        "env": (*sandbox.env, *sandbox.login_variables),
        "writable": (*sandbox.writable, *sandbox.login_folders),
    }
    return config.model_copy(update={"sandbox": sandbox.model_copy(update=opened)})


def learn_tokens(config: Config, secrets: Secrets) -> None:
    """Mask the tokens that the folders hold now. A CLI replaces them while it runs."""

    def learn(fields: dict[str, object]) -> None:
        for name in filter(is_secret_name, fields):
            for value in values if isinstance(values := fields[name], list) else [values]:
                if isinstance(value, str):
                    secrets.add(name, value)

    for file in (file for folder in login_folders(config) for file in folder.glob("*.json")):
        with suppress(OSError, ValueError, RecursionError):  # it may be half written
            if file.is_file() and file.stat().st_size <= _LARGEST:
                json.loads(file.read_bytes(), object_hook=learn)
