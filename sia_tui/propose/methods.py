"""The one place where `llm.agent_impl` becomes a way to make proposals."""

from sia_tui.config.schema import Config
from sia_tui.propose.builtin import Builtin
from sia_tui.propose.method import Method
from sia_tui.propose.outside import ADAPTERS, Outside


def method_of(config: Config) -> Method:
    impl = config.llm.agent_impl or "direct"
    if impl == "command" or (impl in ADAPTERS and ADAPTERS[impl].installed):
        return Outside(config)
    return Builtin(config)
