"""Runs the rules, and turns what they find into verdicts."""

from collections.abc import Sequence
from difflib import get_close_matches

from sia_tui.config.schema import GuardSettings
from sia_tui.config.scope import Scope
from sia_tui.core.change import Change
from sia_tui.core.display import one_line, visible
from sia_tui.core.errors import ConfigError
from sia_tui.core.experiment import Level, Verdict
from sia_tui.core.secrets import Secrets
from sia_tui.guard import commands, metacharacters, paths, sanity, scope, secrets
from sia_tui.guard.edit import FileEdit
from sia_tui.guard.rule import Context, Rule

RULES = (scope.RULE, paths.RULE, secrets.RULE, commands.RULE, metacharacters.RULE, sanity.RULE)
MAX_VERDICTS = 10  # for each rule
_MAX_PATH_SHOWN = 1024


class Guard:
    def __init__(self, scope: Scope, settings: GuardSettings, secrets: Secrets) -> None:
        for name in settings.allow:
            _check_allowed(name)
        self._context = Context(scope, settings, secrets)

    def judge(self, changes: Sequence[Change]) -> tuple[Verdict, ...]:
        """Each rule's findings, blocks first, or one pass for a rule that found nothing."""
        edits = [FileEdit(change) for change in changes]
        return tuple(verdict for rule in RULES for verdict in self._apply(rule, edits))

    def _apply(self, rule: Rule, edits: Sequence[FileEdit]) -> list[Verdict]:
        allowed, mask = self._context.settings.allow, self._context.secrets.mask
        found = {
            (edit.path, edit.number(hit.line), hit.finding): hit.detail
            for edit, hit in rule.check(edits, self._context)
        }
        standing = [place for place in found if place[2] not in allowed]
        if not standing:
            lifted = ", ".join(sorted({finding for _, _, finding in found}))
            return [Verdict(rule.name, Level.PASS, lifted and f"guard.allow lifts {lifted}")]
        standing.sort(key=lambda place: (place[2] in rule.warns, place))
        return [
            Verdict(
                rule.name,
                Level.WARN if finding in rule.warns else Level.BLOCK,
                visible(one_line(mask(found[path, line, finding]))),
                finding,
                visible(mask(path)[:_MAX_PATH_SHOWN]),
                line or None,
            )
            for path, line, finding in standing[:MAX_VERDICTS]
        ]


def _check_allowed(name: str) -> None:
    for rule in RULES:
        if name in (rule.name, *rule.findings) and rule.instead:
            raise ConfigError(f"guard.allow: the {rule.name} rule cannot be lifted.", rule.instead)
        if name == rule.name:
            raise ConfigError(
                f"guard.allow: {name} is a rule, and only findings can be lifted.",
                f"Its findings are {', '.join(rule.findings)}.",
            )
    known = [finding for rule in RULES if not rule.instead for finding in rule.findings]
    if name not in known:
        [nearest] = get_close_matches(name.lower(), known, n=1, cutoff=0)
        raise ConfigError(
            f"guard.allow: there is no finding named {name}.",
            f"Did you mean {nearest}? The findings are {', '.join(known)}.",
        )
