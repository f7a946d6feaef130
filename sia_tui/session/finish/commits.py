"""The commit messages of the result branch."""

import re
from collections.abc import Callable

from sia_tui.core.display import first_few, one_line, visible
from sia_tui.core.experiment import Author
from sia_tui.session.finish.result import ChangeDecision
from sia_tui.store.files import Files, differing, texts

_SUBJECT = 72
_CLAUSE_END = re.compile(r"[.;:] | [—-] |,? (?:so|which|since|because) ")
_INCOMPLETE = re.compile(
    r"#\d|\bexperiment \d|\b(previous|earlier|last) (attempt|change|experiment|proposal|try)"
    r"|[…:,]$|\b(a|an|and|as|but|by|for|from|in|of|or|the|to|with|without)$",
    re.IGNORECASE,
)
_DEFINITION = re.compile(r"\s*(?:\w+ )*(?:def|class|function|func|fn) (\w+)|(\w+) ?[=:]")


def message(
    session: str, decision: ChangeDecision, before: Files, after: Files, mask: Callable[[str], str]
) -> str:
    """A reader of the branch has seen neither the session nor its other experiments."""
    e = decision.experiment
    own = "" if e.author == Author.HUMAN else _subject_from(e.hypothesis)
    subject = own or one_line(mask(_subject_for(before, after)), _SUBJECT)
    rest = [e.hypothesis] if e.hypothesis not in ("", subject) else []
    why = f"Experiment {e.n} of sia session {session}: {decision.reason}."
    body = without_issue_links("\n\n".join([*rest, why]))
    return visible(f"{subject}\n\n{body}") + "\n"


def without_issue_links(text: str) -> str:
    """In a commit or a pull request, "#4" would be taken for an issue."""
    return re.sub(r"(?<!\w)#(?=\d)", "experiment ", text)


def _subject_from(hypothesis: str) -> str:
    """The hypothesis or its first clause, if that is short, whole and needs no other experiment."""
    for text in (hypothesis, _CLAUSE_END.split(hypothesis)[0]):
        if " " in text and len(text) <= _SUBJECT and not _INCOMPLETE.search(text):
            return text
    return ""


def _subject_for(before: Files, after: Files) -> str:
    """Names the files that change, and in one file the definitions or settings."""
    paths = differing(before, after)
    if len(paths) != 1:
        return f"Change {first_few(paths, 2)}"
    if (path := paths[0]) not in before or path not in after:
        return f"{'Remove' if path in before else 'Add'} {path}"
    old, new = (texts({path: files[path]})[path].split("\n") for files in (before, after))
    known, name = set(old), ""
    names: dict[str, None] = {}
    for line in new:
        name = found[1] or found[2] if (found := _DEFINITION.match(line)) else name
        if name and line not in known:
            names[name] = None
    return f"Change {first_few([*names], 2)} in {path}" if names else f"Change {path}"
