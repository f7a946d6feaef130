"""The rows of the steps that choose who proposes."""

import os
import re
from collections.abc import Iterator

from sia_tui.core.errors import SiaError
from sia_tui.providers.keys import checked
from sia_tui.tui.home.draft import MAX_ROWS, Draft, MenuRow


def providers(draft: Draft, typed: str) -> Iterator[MenuRow]:
    def offered(ready: bool) -> Iterator[MenuRow]:
        mark, tone = ("●", "$success") if ready else ("○", "$muted")
        for offer in draft.offers:
            if offer.ready == ready and typed in offer.provider:
                llm = {"provider": offer.provider}
                yield MenuRow(offer.provider, f"{mark} {offer.note}", {"llm": llm}, tone=tone)

    yield from offered(ready=True)
    if typed in "tuner":
        note, tone = "● needs no model; changes only numbers", "$success"
        if not draft.tunable:
            note, tone = "○ needs no model; finds no numbers here", "$warning"
        yield MenuRow("tuner", note, {"llm": {"provider": "tuner"}}, tone=tone)
    yield from offered(ready=False)
    if typed and not any(typed in name for name in ("tuner", *(o.provider for o in draft.offers))):
        yield _server(typed)


def _server(typed: str) -> MenuRow:
    if not re.search(r"://|:\d", typed):
        problem = "Write an address like http://localhost:8000/v1. The model's name comes next."
        return MenuRow(typed, problem, then="refuse", tone="$error")
    try:
        url = checked(typed, "openai")
    except SiaError as error:
        return MenuRow(typed, f"{error.message} {error.hint}", then="refuse", tone="$error")
    return MenuRow(url, "ask this server for its models", {"llm": {"base_url": url}})


def models(draft: Draft, typed: str) -> Iterator[MenuRow]:
    if not (server := draft.models):
        return
    llm = draft.llm | server.llm.model_dump(include={"provider"}, exclude_none=True)
    if "base_url" in llm:
        llm["base_url"] = server.llm.base_url

    def model(name: str, note: str = "", tone: str = "$muted") -> MenuRow:
        return MenuRow(name, note, {"llm": llm | {"model": name}}, tone=tone)

    wanted = typed or server.llm.model or ""
    if server.has(wanted):
        yield model(wanted, "● the server has it", "$success")
    others = [name for name in server.like(typed) if name != wanted][:MAX_ROWS]
    yield from map(model, others)
    if wanted and not server.names:
        yield model(wanted, "not checked, as the server gave no list", "$warning")
    elif typed and not server.has(typed):
        if not others:  # so that Enter alone does not take a misspelt name
            yield MenuRow(typed, "The server lists no such model.", then="refuse", tone="$error")
        yield model(typed, "not on the server's list; use it anyway", "$warning")
    if server.error:
        yield MenuRow("Ask again", then="ask")
        yield from _keys(draft)


def _keys(draft: Draft) -> Iterator[MenuRow]:
    """No key goes to a typed address until the user chooses one."""
    for name in sorted(os.environ) if "base_url" in draft.llm else ():
        if re.fullmatch(r"\w+_(?:API_KEY|AUTH_TOKEN)", name):
            settings = {"llm": draft.llm | {"api_key_env": name}}
            yield MenuRow(
                f"Send {name}", "to this server, and ask again", settings, "ask", "$warning"
            )
