"""Resolves which model proposes and how, and which model the measured code may call."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from sia_tui.config.agents import BUILT_IN, impl_named
from sia_tui.config.load import inherited
from sia_tui.config.profiles import Profile, load_profile
from sia_tui.config.schema import Config, LlmSettings
from sia_tui.config.usable import unused_in_measuring, without_effect
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Notice, Started
from sia_tui.propose.outside.programs import ADAPTERS
from sia_tui.providers import resolve
from sia_tui.providers.catalog import look_up, strong_settings
from sia_tui.providers.keys import withheld

_SAME = "llm"  # as a target profile: whatever `llm` says
_IDENTITY = ("provider", "model", "base_url", "api_key_env")
_SAMPLING = ("llm.temperature", "llm.effort")
_REPLIES = ("llm.edit_format", "limits.max_repairs")
_CALLS = ("limits.max_tokens_per_iteration", "limits.max_agent_turns", "limits.max_agent_tokens")
_BUDGET = ("limits.max_cost", "limits.max_tokens")


@dataclass(frozen=True)
class Roles:
    config: Config  # with `llm` resolved, if any role uses it
    proposer: LlmSettings  # with no provider only for a command that has its own login
    target: LlmSettings | None  # served through the gateway
    meta_profile: Profile | None
    target_profile: Profile | None

    @classmethod
    def of(
        cls, config: Config, *, calls_model: bool = True, started: Started | None = None
    ) -> "Roles":
        """`calls_model` is the task's, if there is one. `started` is of a session that goes on."""
        last_models = started.profile_models if started else {}
        name = config.target_agent_profile or (_SAME if config.has_task and calls_model else None)
        root, meta_name = config.root, config.meta_agent_profile
        meta = load_profile(meta_name, "meta", root) if meta_name else None
        target = load_profile(name, "target", root) if name and name != _SAME else None
        method = _method(config.llm, meta)
        is_named = any(getattr(config.llm, field) for field in _IDENTITY)
        if name == _SAME or (not meta and (is_named or method["agent_impl"] != "command")):
            config = config.model_copy(update={"llm": resolve(config.llm)})
        if config.llm.provider == "tuner" and (name == _SAME or (config.has_task and not meta)):
            raise ConfigError(
                "This needs a model, and the tuner is not one.", "Name one with --provider."
            )
        proposer = config.llm
        if meta:
            own = {
                name: getattr(meta.llm, name) for name in (*meta.llm.model_fields_set, *_IDENTITY)
            }
            proposer = resolve(
                LlmSettings(**inherited(dict(proposer), own)[0] | own), last_models.get(meta.id)
            )
        served = config.llm if name else None
        if target:
            served = resolve(target.llm, last_models.get(target.id))
        proposer = proposer.model_copy(update=method)
        if _why_no_strong_model(proposer):
            proposer = proposer.model_copy(update={"strong_model": None})
        roles = cls(config, proposer, served, meta, target)
        roles._require_workable()
        roles._require_prices()
        return roles

    @property
    def proposing(self) -> Config:
        """The settings as a proposer needs them."""
        return self.config.model_copy(update={"llm": self.proposer})

    @property
    def profile_models(self) -> dict[str, str]:
        """For a session to remember, as a profile may leave the choice of its model to Ollama."""
        pairs = (self.meta_profile, self.proposer), (self.target_profile, self.target)
        return {profile.id: llm.model for profile, llm in pairs if profile and llm and llm.model}

    @property
    def outside(self) -> str | None:
        """The `agent_impl` that proposes, unless it is one of sia's own."""
        impl = self.proposer.agent_impl
        return None if impl in BUILT_IN or self.proposer.provider == "tuner" else impl

    def notices(self) -> Iterator[Notice]:
        texts = (*self.config.notes, *self._warnings(), *self._unused(), *self._unused_choices())
        return (Notice(text, warning=True) for text in dict.fromkeys(texts))

    def _unused(self) -> Iterator[str]:
        """Valid settings that do nothing with this proposer, these profiles or this mode."""
        config, llm = self.config, self.proposer
        unused = partial(without_effect, config)
        yield from unused_in_measuring(config)
        if self.outside != "command":
            yield from unused("agent_impl is not command", "sandbox.agent_login")
        for profile in filter(None, (self.meta_profile, self.target_profile)):
            idle = ["agent_reference"] if profile.reference and not config.has_task else []
            if listed := ", ".join([*profile.unused, *idle]):
                yield f"The profile {profile.id} has {listed}, which this run does not use."
        if self.meta_profile and self.target is not config.llm:
            others = (name for name, value in config.llm if value != getattr(llm, name))
            names = [f"llm.{name}" for name in others if not name.startswith("agent_")]
            yield from unused("the meta profile says otherwise", *names)
        if llm.provider == "tuner":
            model = ("model", "base_url", "api_key_env", "context_tokens", "prices", "tuner_share")
            names = [*(f"llm.{name}" for name in model), *_SAMPLING, *_REPLIES, *_CALLS]
            names += ("limits.max_agent_seconds", "constraints", "context", "diagnose")
            yield from unused("the tuner proposes", *names, *(() if self.target else _BUDGET))
        elif self.outside == "command":
            yield from unused("your agent's command makes its own requests", *_SAMPLING, *_REPLIES)
            if not llm.provider:
                names = ["llm.prices", *_CALLS, *(() if self.target else _BUDGET)]
                yield from unused("your agent's command has its own login", *names)
            elif llm.provider != "anthropic":
                yield from unused("your agent's command sets its own output cap", _CALLS[0])
        elif self.outside and ADAPTERS[self.outside].installed:
            yield from unused("an outside agent edits in place", *_REPLIES)
        elif llm.agent_impl == "direct":
            why = "agent_impl is direct (unless the targets outgrow the context)"
            yield from unused(why, *_CALLS[1:], "limits.max_agent_seconds")
        else:
            yield from unused("the agent edits with tools, if the model can", "llm.edit_format")

    def _unused_choices(self) -> Iterator[str]:
        config = self.config
        llm = self.proposer.model_copy(update={"strong_model": config.llm.strong_model})
        if why := _why_no_strong_model(llm):
            yield from without_effect(config, why, "llm.strong_model", "llm.strong_prices")
        if llm.provider != "openai":
            yield from without_effect(config, "the provider is not openai", "llm.api")

    def _warnings(self) -> Iterator[str]:
        llm, impl = self.proposer, self.proposer.agent_impl
        if llm.provider == "tuner" and impl != "direct":
            yield f"The tuner proposes, so agent_impl: {impl} is not used."
        elif llm.agent_command and impl != "command":
            yield f"llm.agent_command is not used, as agent_impl is {impl}."
        if self.outside in ADAPTERS and not ADAPTERS[self.outside].installed:
            old = impl == "openhands" and sys.version_info < (3, 12)
            yield (
                f"agent_impl: {impl} is not installed, so sia's own `tools` is used, or `direct` if"
                f" the model cannot call tools. Get it with `pip install 'sia-tui[{impl}]'`"
                f"{', under Python 3.12 or later' if old else ''}."
            )
        for model in self._models:
            if (model.base_url or "").startswith("https:") and (note := withheld(model)):
                yield note
        if self._can_bypass:
            past = "past sia's gateway" if llm.provider else "itself"
            yield (
                f"Your agent's command can reach the network. Calls that it makes {past} are not"
                " counted, and no limit on cost, tokens or turns holds for them."
            )

    @property
    def _models(self) -> list[LlmSettings]:
        both = (self.proposer, self.target)
        return [llm for llm in both if llm and llm.provider not in (None, "tuner")]

    @property
    def _can_bypass(self) -> bool:
        sandbox = self.config.sandbox
        is_open = sandbox.network or bool(sandbox.agent_login) or sandbox.backend == "none"
        return self.outside == "command" and is_open

    def _require_prices(self) -> None:
        if self.config.limits.max_cost is None:
            return
        strong = strong_settings(self.proposer)
        for llm in filter(None, (*self._models, strong)):
            if look_up(llm).cost is None:
                profile = self.meta_profile if llm is self.proposer else self.target_profile
                setting = f"`prices` in the profile {profile.id}" if profile else "llm.prices"
                setting = "llm.strong_prices" if llm is strong else setting
                raise ConfigError(
                    f"limits.max_cost cannot be kept, as the price of {llm.provider} {llm.model} is"
                    " unknown.",
                    f"Set {setting}, in dollars for a million tokens: {{input: 3, output: 15}}.",
                )

    def _require_workable(self) -> None:
        llm, limits = self.proposer, self.config.limits
        adapter = ADAPTERS.get(self.outside or "")
        if adapter and llm.provider not in adapter.providers:
            raise ConfigError(
                f"agent_impl: {self.outside} speaks only to {' and '.join(adapter.providers)}, and"
                f" the provider is {llm.provider}.",
                "Change the provider, or use --agent-impl tools, which speaks to all.",
            )
        has_budget = limits.max_cost is not None or limits.max_tokens is not None
        if has_budget and self._can_bypass and not (llm.provider or self.target):
            raise ConfigError(
                "limits.max_cost and max_tokens cannot be kept: sia cannot count the calls of a"
                " command that has its own login.",
                "Name its model with --provider, so that it goes through the gateway. Or set the"
                " budget in the command itself.",
            )


def _why_no_strong_model(llm: LlmSettings) -> str:
    if llm.provider in (None, "tuner"):
        return "sia asks no model for proposals"
    if llm.strong_model in (None, llm.model):
        return "no other model is named"
    if llm.agent_impl == "command" and "SIA_MODEL" not in str(llm.agent_command):
        return "your agent's command does not take its model from $SIA_MODEL"
    return ""


def _method(llm: LlmSettings, meta: Profile | None) -> dict[str, str | None]:
    """`agent_impl` and `agent_command`. The user's settings override the meta profile."""
    command = llm.agent_command or (meta.llm.agent_command if meta else None)
    if llm.agent_impl:
        impl = impl_named(llm.agent_impl, "llm.agent_impl")
    else:
        impl = meta.agent_impl if meta else "direct"
        if llm.agent_command and impl != "command":
            raise ConfigError(
                f"agent_command is set, but agent_impl is {impl}, which runs no command.",
                "Set `agent_impl: command`, or give --agent-impl command.",
            )
    if impl == "command" and not command:
        raise ConfigError(
            "agent_impl: command needs the command that starts your coding agent.",
            "Set llm.agent_command, or --agent-command. It gets the prompt on standard input.",
        )
    return {"agent_impl": impl, "agent_command": command}
