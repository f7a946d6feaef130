from pathlib import Path
from typing import Any

import click

from sia_tui.cli import flags
from sia_tui.cli.console import say
from sia_tui.cli.signals import INTERRUPTED, run_interruptibly


@click.command()
@flags.options(flags.TASK + flags.GENERATIONS + flags.METHOD)
@flags.config_option
def check(config: Path | None, **given: Any) -> int:
    """Test the evaluation, the sandbox and the provider. Exits 1 on a problem.

    It breaks each target for one measurement, to see the score react, and restores it.
    """
    from sia_tui.config.load import load_config
    from sia_tui.session.preflight import Finding, Grade, preflight
    from sia_tui.session.task_check import check_task

    grades = set()

    def print_finding(finding: Finding) -> None:
        grades.add(finding.grade)
        text = finding.text.replace("\n", "\n" + " " * 19)
        say(f"{finding.grade.upper():<9}{finding.topic:<10}{text}")

    async def run() -> int:
        settings = load_config(config, flags.settings(given, config))
        await (check_task if settings.has_task else preflight)(settings, print_finding)
        return int(Grade.PROBLEM in grades)

    code = run_interruptibly(run())
    return INTERRUPTED if code is None else code
