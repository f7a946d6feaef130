"""The valid values of `agent_impl`."""

from difflib import get_close_matches

from sia_tui.core.errors import ConfigError

BUILT_IN = ("direct", "tools")
EXTRAS = ("claude", "openhands", "pydantic-ai")
IMPLS = (*BUILT_IN, "command", *EXTRAS)


def impl_named(name: str, where: str) -> str:
    impl = "-".join(name.lower().replace("_", " ").split())
    if impl not in IMPLS:
        nearest = "".join(f"Did you mean {near}? " for near in get_close_matches(impl, IMPLS, n=1))
        raise ConfigError(
            f"{where} cannot be {name[:80]!r}.", f"{nearest}Choose from: {', '.join(IMPLS)}."
        )
    return impl
