"""Renders the templates of `sia report` and `sia web`, with secrets masked in all text."""

import os
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from sia_tui.account import words
from sia_tui.account.trust import trust
from sia_tui.core.display import clip, one_line, visible
from sia_tui.core.experiment import Record
from sia_tui.core.secrets import Secrets
from sia_tui.report import markup, plain
from sia_tui.report.chart import Chart
from sia_tui.report.plot import Plot
from sia_tui.report.source import MAX_TEXT, ReportSource
from sia_tui.report.svg import Drawing
from sia_tui.report.tree import base_of

_TEMPLATES = Path(__file__).with_name("templates")
_STYLE, _SCRIPT = ((_TEMPLATES / name).read_text("utf-8") for name in ("page.css", "page.js"))


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def policy(*, live: bool) -> str:
    """The Content-Security-Policy: only our style and script, and if `live`, same-origin polls."""
    return (
        f"default-src 'none'; style-src {_digest(_STYLE)}; script-src {_digest(_SCRIPT)};"
        " img-src data:; base-uri 'none'; form-action 'none'"
        + ("; connect-src 'self'" if live else "")
    )


@dataclass(frozen=True)
class ExperimentDetails:
    """The texts of an experiment whose details are on the page."""

    record: Record
    colour: bool = True
    eager: bool = True  # else the browser parses them only when their row is opened


class PageRenderer:
    def __init__(self, *, live: bool) -> None:
        mask = Secrets(os.environ).mask

        @lru_cache(maxsize=512)
        def clean(text: str) -> str:
            return visible(clip(mask(text), MAX_TEXT))

        def cleaned(show: Callable[..., str]) -> Callable[..., str]:
            # Mask first, as highlighting would split a secret across tags.
            return lru_cache(maxsize=64)(lambda text, *a, **k: show(clean(text), *a, **k))

        self._jinja = Environment(
            loader=FileSystemLoader(_TEMPLATES),
            autoescape=select_autoescape(),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            finalize=lambda value: clean(value) if type(value) is str else value,
        )
        filters: dict[str, Callable[..., str]] = {
            "code": cleaned(markup.code),
            "diff": cleaned(markup.diff),
            "prose": cleaned(markup.prose),
            "commands": cleaned(markup.commands),
            "first_paragraph": cleaned(markup.first_paragraph),
            "short": lambda text, width: one_line(clean(text), width),
            "arrows": lambda text: str(text).replace(" -> ", " → "),
            "slug": lambda label: label.replace(" ", "-"),
            "inline": lambda text: Markup(markup.inline(clean(text))),
            "verbatim": lambda text: Markup(markup.verbatim(clean(text))),
            "fenced": lambda text, *language: Markup(markup.fenced(clean(text), *language)),
        }
        self._jinja.filters |= filters
        self._jinja.globals |= {
            "live": live,
            "plain": plain,
            "words": words,
            "policy": policy(live=live),
            "style": Markup(_STYLE),
            "script": Markup(_SCRIPT),
            "trust": trust,
            "Chart": Chart,
            "Drawing": Drawing,
            "Plot": Plot,
            "base_of": base_of,
        }

    def render(self, template: str, source: ReportSource | None = None, **values: Any) -> str:
        account = source.account if source else None
        return self._jinja.get_template(template).render(source=source, account=account, **values)
