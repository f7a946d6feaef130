"""The rows of the steps that try a command: the measurement, the tests and the profiler."""

import re
from collections.abc import Iterator
from typing import Any

from sia_tui.session import project_files, setup
from sia_tui.tui.home.draft import Draft, MenuRow, TestRun

_ABOUT_SPEED = re.compile(r"time|sec|(?<![a-z])[nuµm]?s\b|calls|speed|fast|latency|through", re.I)


def commands(draft: Draft, typed: str) -> Iterator[MenuRow]:
    likely = project_files.likely_commands(draft.user_config.root, draft.files, draft.targets)
    anyway = "if tests may fail, or it is too slow to try"
    return _rows(draft, typed, "evaluate", likely, anyway)


def tests(draft: Draft, typed: str) -> Iterator[MenuRow]:
    run = draft.runs.get("checks")
    rest = run and project_files.without_failing_tests(run.command, run.output)
    if run and rest and typed in ("", run.command):
        yield MenuRow("Leave out the tests that fail now", rest, {"checks": [rest]}, "try")
    likely = project_files.likely_tests(draft.user_config.root, draft.files)
    yield from _rows(draft, typed, "checks", likely, "nothing is kept until they pass")
    risk = "a change that breaks the program may be kept"
    yield MenuRow("No tests", risk, {"checks": []}, tone="$warning")


def profilers(draft: Draft, typed: str) -> Iterator[MenuRow]:
    settings = draft.settings
    rows = list(_rows(draft, typed, "diagnose", [profiler(draft)], "it may be too slow to try"))
    aim = f"{settings['metric']} {settings.get('goal', '')}"
    is_wanted = typed or "diagnose" in draft.runs or _ABOUT_SPEED.search(aim)
    rows.insert(len(rows) if is_wanted else 0, MenuRow("No profiler", "", {"diagnose": ""}))
    return iter(rows)


def profiler(draft: Draft) -> str:
    return project_files.profiler_of(draft.settings.get("evaluate", ""))


def _rows(
    draft: Draft, typed: str, setting: str, likely: list[str], anyway: str
) -> Iterator[MenuRow]:
    def choice(command: str) -> dict[str, Any]:
        return {setting: [command] if setting == "checks" else command}

    run = draft.runs.get(setting)
    last = run.command if run else ""
    first = typed or last
    if run and run.worked and first == last:
        yield MenuRow("Go on", "with the output below", choice(last))
    if first:
        yield MenuRow(first, "try again" if first == last else "", choice(first), "try")
    if run and not run.worked and first == last:
        sandbox = draft.settings.get("sandbox", {})
        for label, note, change in _sandbox_fixes(draft, run):
            loosened = choice(last) | {"sandbox": sandbox | change}
            yield MenuRow(label, note, loosened, "try", "$warning")
        if not isinstance(run.error, setup.NoSandbox):
            yield MenuRow("Go on anyway", anyway, choice(last))
    others = (command for command in likely if typed in command and command != first)
    yield from (MenuRow(command, "", choice(command), "try") for command in others)


def _sandbox_fixes(draft: Draft, run: TestRun) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Ways to loosen the sandbox. Their rows never come first, so Enter alone cannot pick one."""
    if isinstance(run.error, setup.NoSandbox):
        yield "Use no sandbox", "it can then read and write all that you can", {"backend": "none"}
    hint, passed = draft.sandbox_hint(run), draft.settings.get("sandbox", {}).get("env", [])
    if "sandbox.network" in hint:
        yield "Allow the network", "and try again", {"network": True}
    if name := re.search(r"--env (\w+)", hint):
        yield f"Pass {name[1]} on", "and try again", {"env": [*passed, name[1]]}
