"""Which model proposes, and which one the code under measurement may call."""

from collections.abc import Iterator
from dataclasses import dataclass

from sia_tui.config.profiles import Profile, load_profile
from sia_tui.config.schema import Config, LlmSettings
from sia_tui.config.usable import not_available
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Notice
from sia_tui.providers import resolve

_SAME = "llm"  # as a target profile: whatever `llm` says
_EXTRAS = ("claude", "openhands", "pydantic-ai")
_IDENTITY = {"provider", "model", "base_url", "api_key_env"}


@dataclass(frozen=True)
class Roles:
    config: Config  # with `llm` resolved, if any role uses it
    proposer: LlmSettings
    target: LlmSettings | None  # served through the gateway
    meta_profile: Profile | None
    target_profile: Profile | None

    @classmethod
    def of(cls, config: Config) -> "Roles":
        name = config.target_agent_profile or (_SAME if config.has_task else None)
        root, meta_name = config.root, config.meta_agent_profile
        meta = load_profile(meta_name, "meta", root) if meta_name else None
        target = load_profile(name, "target", root) if name and name != _SAME else None
        if meta and meta.agent_impl not in ("direct", *_EXTRAS):
            raise not_available(f"{meta.id}: agent_impl: {meta.agent_impl}")
        if not meta or name == _SAME:
            config = config.model_copy(update={"llm": resolve(config.llm)})
        if config.llm.provider == "tuner" and (name == _SAME or (config.has_task and not meta)):
            raise ConfigError(
                "This needs a model, and the tuner is none.", "Name one with --provider."
            )
        proposer = config.llm
        if meta:
            own = {name: getattr(meta.llm, name) for name in meta.llm.model_fields_set | _IDENTITY}
            proposer = resolve(proposer.model_copy(update=own))
        served = resolve(target.llm) if target else config.llm if name else None
        return cls(config, proposer, served, meta, target)

    @property
    def proposing(self) -> Config:
        """The settings as a proposer needs them."""
        return self.config.model_copy(update={"llm": self.proposer})

    def notices(self) -> Iterator[Notice]:
        if self.meta_profile and self.meta_profile.agent_impl != "direct":
            impl = self.meta_profile.agent_impl
            yield Notice(f"agent_impl: {impl} is not available, so `direct` is used.", warning=True)
