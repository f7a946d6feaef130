"""`agent_impl: claude`: Claude Code, through claude-agent-sdk."""

import asyncio
import json
import os
import sys

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

_TOOLS = ["Bash", "Read", "Edit", "Write", "Glob", "Grep"]


async def main() -> None:
    options = ClaudeAgentOptions(
        model=os.environ["SIA_MODEL"],
        effort=json.loads(os.environ["SIA_AGENT_OPTIONS"])["effort"],
        system_prompt={"type": "preset", "preset": "claude_code"},
        tools=_TOOLS,
        allowed_tools=_TOOLS,  # no permission prompts; the sandbox sets the limits
        setting_sources=[],
        strict_mcp_config=True,
        # These variables would make it bypass the gateway.
        env={name: "" for name in os.environ if name.startswith("CLAUDE_CODE_USE_")},
    )
    ending = None
    async for message in query(prompt=sys.stdin.read(), options=options):
        ending = message if isinstance(message, ResultMessage) else ending
    if not ending or ending.is_error:
        sys.exit(str(ending and (ending.result or ending.subtype)))
    print(json.dumps({"result": ending.result or ""}))


if __name__ == "__main__":
    asyncio.run(main())
