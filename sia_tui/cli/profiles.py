import os
from pathlib import Path

import click

from sia_tui.cli import flags
from sia_tui.cli.console import say, warn
from sia_tui.core.errors import ConfigError


@click.command()
@flags.config_option
def profiles(config: Path | None) -> None:
    """List the agent profiles and providers, and whether their keys are set."""
    from sia_tui.config.files import locate
    from sia_tui.config.profiles import BUNDLED, Kind, available, load_profile, load_provider

    root = locate(config)[0]

    def profile(name: str) -> list[str]:
        load_profile(name, "meta", root)  # each role checks fields that the other ignores
        found = load_profile(name, "target", root)
        return [found.raw["provider_id"], found.llm.model or "-", _key(found.llm.api_key_env)]

    def provider(name: str) -> list[str]:
        found = load_provider(name, root)
        return [found.kind, found.llm.api_key_env or "-", _key(found.llm.api_key_env)]

    def origin(path: Path) -> str:
        if path.is_relative_to(BUNDLED):
            return "bundled"
        return str(path.relative_to(root) if path.is_relative_to(root) else path)

    kinds: tuple[Kind, ...] = ("profile", "provider")
    headings = (["PROVIDER", "MODEL"], ["CLIENT", "VARIABLE"])
    tables, problems = [], []
    for kind, heading, describe in zip(kinds, headings, (profile, provider), strict=True):
        rows = [[kind.upper(), *heading, "KEY", "FROM"]]
        for name, path in available(kind, root).items():
            try:
                rows.append([name, *describe(name), origin(path)])
            except ConfigError as error:
                rows.append([name, "(broken)", "-", "-", origin(path)])
                problems.append(f"warning: {error.message} {error.hint}".rstrip())
        tables.append(_table(rows))
    say("\n\n".join(tables))
    for problem in problems:
        warn(problem)


def _key(variable: str | None) -> str:
    if not variable:
        return "not needed"
    return "set" if os.environ.get(variable, "").strip() else "not set"


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
