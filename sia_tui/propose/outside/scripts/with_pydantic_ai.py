"""`agent_impl: pydantic-ai`: a Pydantic AI agent with a shell and an editor."""

import json
import os
import sys

from pydantic_ai import Agent, Tool, UsageLimits
from sdk_tools import edit, shell  # type: ignore[import-not-found]  # beside this script


def main() -> None:
    given = json.loads(os.environ["SIA_AGENT_OPTIONS"])
    settings = {"max_tokens": given["max_tokens"], "temperature": given["temperature"]}
    if given["api"] == "messages":
        api = "anthropic"
        settings |= {"anthropic_effort": given["effort"], "anthropic_cache_messages": True}
    else:
        api = f"openai-{given['api']}"
        settings |= {"openai_reasoning_effort": given["effort"]}
    agent = Agent(
        f"{api}:{os.environ['SIA_MODEL']}",
        tools=[Tool(tool, sequential=True) for tool in (shell, edit)],
        model_settings={name: value for name, value in settings.items() if value is not None},
        retries=3,
    )
    result = agent.run_sync(sys.stdin.read(), usage_limits=UsageLimits(request_limit=None))
    print(json.dumps({"result": result.output}))


if __name__ == "__main__":
    main()
