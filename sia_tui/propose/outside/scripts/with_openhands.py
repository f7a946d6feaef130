"""`agent_impl: openhands`: the OpenHands agent, with a shell and an editor.

Its own are in openhands-tools, whose pinned packages cannot be installed beside sia's.
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from openhands.sdk import LLM, Action, Agent, Conversation, Observation, Tool, register_tool
from openhands.sdk.conversation import get_agent_final_response
from openhands.sdk.tool import ToolDefinition, ToolExecutor
from sdk_tools import edit, shell  # type: ignore[import-not-found]  # beside this script


class ShellAction(Action):  # type: ignore[misc]
    command: str


class EditAction(Action):  # type: ignore[misc]
    path: str
    old: str
    new: str


class ToolOutput(Observation):  # type: ignore[misc]
    pass


class Executor(ToolExecutor):  # type: ignore[misc]
    def __init__(self, function: Callable[..., str]) -> None:
        self._function = function

    def __call__(self, action: Any, conversation: object = None) -> Any:
        return ToolOutput.from_text(self._function(**action.model_dump(exclude={"kind"})))


def _defined(tool: Any, action: type, function: Callable[..., str]) -> list[Any]:
    types = {"action_type": action, "observation_type": ToolOutput}
    return [tool(description=function.__doc__, executor=Executor(function), **types)]


class ShellTool(ToolDefinition):  # type: ignore[misc]
    @classmethod
    def create(cls, conv_state: object = None) -> list[Any]:
        return _defined(cls, ShellAction, shell)


class EditTool(ToolDefinition):  # type: ignore[misc]
    @classmethod
    def create(cls, conv_state: object = None) -> list[Any]:
        return _defined(cls, EditAction, edit)


def main() -> None:
    given = json.loads(os.environ["SIA_AGENT_OPTIONS"])
    api = "anthropic" if given["api"] == "messages" else "openai"
    llm = LLM(
        model=f"{api}/{os.environ['SIA_MODEL']}",
        base_url=os.environ[f"{api.upper()}_BASE_URL"],
        api_key=os.environ[f"{api.upper()}_API_KEY"],
        api_mode="responses" if given["api"] == "responses" else "chat",
        max_output_tokens=given["max_tokens"],
        temperature=given["temperature"],
        reasoning_effort=given["effort"],
        num_retries=2,
    )
    for tool in (ShellTool, EditTool):
        register_tool(tool.name, tool)
    agent = Agent(llm=llm, tools=[Tool(name=ShellTool.name), Tool(name=EditTool.name)])
    chat = Conversation(agent, workspace=".", visualizer=None, max_iteration_per_run=sys.maxsize)
    chat.send_message(sys.stdin.read())
    chat.run()
    print(json.dumps({"result": get_agent_final_response(chat.state.events)}))


if __name__ == "__main__":
    main()
