from dataclasses import replace
from io import BufferedReader
from pathlib import Path

import click

from sia_tui.cli import flags
from sia_tui.cli.console import say
from sia_tui.core.errors import ConfigError
from sia_tui.core.experiment import Level
from sia_tui.report import jsonl, plain

_NOTES = {
    "hunks": "is not here as the diff has it, so only its hunks were judged",
    "name": "is binary, so only its name was judged",
}


@click.command()
@click.argument("patch", type=click.File("rb"), default="-")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@flags.config_option
def guard(patch: BufferedReader, as_json: bool, config: Path | None) -> int:
    """Judge a unified diff, from PATCH or standard input. Exits 1 on a block.

    Its paths start at the project root. If sia.yaml names no target, or there is none, every
    path inside the project is in scope.
    """
    if patch.isatty():
        raise ConfigError(
            "There is no diff to judge.", "Name a file, or: git diff --relative | sia guard"
        )

    from sia_tui.config.env_files import project_secrets
    from sia_tui.config.load import load_config
    from sia_tui.config.scope import Scope
    from sia_tui.guard import Guard
    from sia_tui.guard.patch_changes import MAX_BYTES, read_patch

    settings = load_config(config)
    scope = Scope.of(settings)
    scope = replace(
        scope, targets=scope.targets or (".",), protected=scope.protected if settings.file else ()
    )
    secrets = project_secrets(settings.root, filter(None, [settings.llm.api_key_env]))
    name = getattr(patch, "name", "<stdin>")
    source = "Standard input" if name == "<stdin>" else name
    changes = read_patch(patch.read(MAX_BYTES + 1), source, settings.root)
    verdicts = Guard(scope, settings.guard, secrets).judge(changes)
    worst = max((verdict.level for verdict in verdicts), key=list(Level).index)
    seen = {secrets.mask(change.path): change.extent for change in changes}
    if as_json:
        say(jsonl.guard(worst, verdicts, seen))
    else:
        say(plain.verdicts(verdicts))
        for path, extent in seen.items():
            if extent in _NOTES:
                say(f"{path} {_NOTES[extent]}.")
    return int(worst == Level.BLOCK)
