"""The one place where `llm.agent_impl` becomes a way to make proposals."""

from sia_tui.config.schema import Config
from sia_tui.propose.direct import Direct
from sia_tui.propose.method import Method


def method_of(config: Config) -> Method:
    return Direct(config)
