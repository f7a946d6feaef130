"""The command line and the variables that start an outside agent."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from sia_tui.config.schema import Config, LlmSettings
from sia_tui.propose.agent_login import login_folders
from sia_tui.providers.keys import uses_responses
from sia_tui.sandbox.policy import CREDENTIALS

SCRIPTS = Path(__file__).resolve().parent / "scripts"

_QUIET = {
    **dict.fromkeys(("DO_NOT_TRACK", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING"), "1"),
    **dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "NO_COLOR"), "1"),
    **dict.fromkeys(("OTEL_SDK_DISABLED", "LITELLM_LOCAL_MODEL_COST_MAP"), "true"),
    "AIDER_ANALYTICS": "false",
}
# Claude Code gives side jobs to other models, and the gateway serves one.
_CLAUDE_MODELS = (
    "ANTHROPIC_MODEL",
    *(f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("HAIKU", "SONNET", "OPUS")),
)


@dataclass(frozen=True)
class Adapter:
    package: str  # as a path in site-packages
    script: str
    providers: tuple[str, ...] = ("anthropic", "openai", "ollama")

    @property
    def installed(self) -> bool:
        """Checks without importing the package, which takes seconds and may send telemetry."""
        top, _, inner = self.package.partition("/")
        spec = PathFinder.find_spec(top)
        places = (spec and spec.submodule_search_locations) or ()
        return any(Path(place, inner, "__init__.py").is_file() for place in places)


ADAPTERS = {
    "claude": Adapter("claude_agent_sdk", "with_claude.py", ("anthropic",)),
    "openhands": Adapter("openhands/sdk", "with_openhands.py"),
    "pydantic-ai": Adapter("pydantic_ai", "with_pydantic_ai.py"),
}


def command_line(config: Config, prompt: Path) -> str:
    """The agent's shell script. The user's command is on its own line, unchanged."""
    if adapter := ADAPTERS.get(str(config.llm.agent_impl)):
        program = shlex.join([sys.executable, str(SCRIPTS / adapter.script)])
    else:
        program = str(config.llm.agent_command)
    steps = [f"exec <{shlex.quote(str(prompt))}"]
    # With no sandbox, a CLI can use its own login, as it does in a terminal.
    if adapter or config.sandbox.backend != "none":
        names = [*CREDENTIALS, *map(str, login_folders(config))]
        home = shlex.join([sys.executable, "-I", "-S", str(SCRIPTS / "home.py"), *names])
        steps += [f'HOME="$({home})" || exit', "export HOME"]
        steps += ["unset XDG_CONFIG_HOME XDG_STATE_HOME"]
    return f"{'; '.join(steps)}\n{program}"


def _api(llm: LlmSettings) -> str:
    """OpenAI's newer models reason and call tools at once only through its responses API."""
    if llm.provider == "anthropic":
        return "messages"
    reasons = llm.provider == "openai" and re.match(r"gpt-([5-9]|\d\d)|o\d", str(llm.model))
    return "responses" if uses_responses(llm) or (reasons and llm.api == "auto") else "chat"


def missing_program(config: Config) -> str | None:
    """The command's first word, if it is a program name that the shell cannot find."""
    first = re.match(r"(?:\w+=[\w./:-]*\s+)*([\w.~/+-]+)(?:\s|$)", config.llm.agent_command or "")
    if not first:
        return None
    found = subprocess.run(
        f"command -v {first[1]}", shell=True, cwd=config.root, capture_output=True
    )
    return first[1] if found.returncode else None


def variables(config: Config, prompt: Path, history: Path, context_tokens: int) -> dict[str, str]:
    llm, cap = config.llm, config.limits.max_tokens_per_iteration
    env = {**_QUIET, "SIA_PROMPT_FILE": str(prompt), "SIA_HISTORY": str(history)}
    if llm.provider == "anthropic":
        env |= dict.fromkeys(_CLAUDE_MODELS, str(llm.model))
        env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(cap)
    if llm.agent_impl in ADAPTERS:
        options = {
            "api": _api(llm),
            "max_tokens": min(cap, context_tokens // 3),
            "effort": llm.effort,
            "temperature": llm.temperature,
        }
        env["SIA_AGENT_OPTIONS"] = json.dumps(options)
    return env
