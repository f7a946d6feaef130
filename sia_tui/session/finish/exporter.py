"""Writes a session's result as a patch file or a git branch."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sia_tui.core.change import changes
from sia_tui.core.display import first_few
from sia_tui.core.errors import ConfigError
from sia_tui.core.secrets import Secrets
from sia_tui.session.finish.lineage import Lineage
from sia_tui.session.finish.result import Delivery
from sia_tui.session.finish.undo import UndoConflict, undo
from sia_tui.store.conversions import is_filtered, submodules, with_gits_line_ends
from sia_tui.store.export import Step, branch_problem, committed, git_patch, write_branch
from sia_tui.store.files import Files, differing, texts
from sia_tui.store.head import head
from sia_tui.store.project import Project


class PatchExporter:
    def __init__(
        self,
        project: Project,
        session: str,
        lineage: Lineage,
        base: str | None,
        patch: Path | None,
        branch: str | None,
    ) -> None:
        """Checks the destination first, so that a bad one fails before any measurement."""
        self.caveats: list[str] = []
        self._project, self._start = project, lineage.start
        obstacle = _obstacle(project, base, differing(lineage.start, lineage.best))
        self._base = None if obstacle else base
        if branch is not None and (problem := obstacle or branch_problem(project, branch)):
            advice = "Use --patch FILE." if obstacle else "Give --branch a new name."
            raise ConfigError(f"Cannot make a branch {branch!r}: {problem}.", advice)
        if patch and (problem := _file_problem(patch)):
            raise ConfigError(f"Cannot write {patch}: {problem}.", "Give --patch a new file.")
        if not (patch or branch):
            name = f"sia-finish-{session}"
            patch, branch = (project.root / f"{name}.patch", None) if obstacle else (None, name)
        self._patch, self._branch = patch, branch

    def deliver(self, steps: list[Step], secrets: Secrets) -> Delivery:
        project, base = self._project, self._base
        old = self._stored(self._start)
        steps = [(message, self._stored(files)) for message, files in steps]
        in_base = committed(project, base, [*old, *steps[-1][1]]) if base else {}
        rebased = self._rebase(base, in_base, old, steps) if base else None
        if rebased:
            old, steps = in_base, rebased
        new = steps[-1][1]
        patch = git_patch(project, old, new)
        self._look_for_secrets(old, new, secrets)
        file = branch = None
        if self._patch:
            paths = (self._patch.with_stem(self._patch.stem + ending) for ending in _suffixes())
            file = next((path for path in paths if not os.path.lexists(path)), self._patch)
            with file.open("xb") as opened:
                opened.write(patch)
        if self._branch and base:
            names = (f"{self._branch}{ending}" for ending in _suffixes())
            branch = next((name for name in names if not branch_problem(project, name)), "")
            first = [] if rebased else [("Edits that were not committed when sia began\n", old)]
            write_branch(project, branch, base, in_base, [*first, *steps])
            self._look_for_later_commits(in_base, differing(old, new))
        return Delivery(branch, file, base, bool(rebased), tuple(differing(old, new)))

    def _rebase(
        self, base: str, in_base: Files, start: Files, steps: list[Step]
    ) -> list[Step] | None:
        """Rebases the steps onto `base`, without the user's uncommitted edits. None on conflict."""
        uncommitted = differing(in_base, start)
        said = f"The session began with {', '.join(uncommitted[:5])} not as in {base[:8]}"
        with suppress(UndoConflict):
            rebased = [
                (text, _base_modes(undo(in_base, start, new), start, in_base))
                for text, new in steps
            ]
            if rebased[-1][1] != in_base:  # else the commit came after the session, and has it all
                if uncommitted:
                    self.caveats.append(
                        f"{said}. The patch leaves that difference out, but was measured with it."
                    )
                return rebased
        ending = " The branch commits them first." if self._branch else ""
        self.caveats.append(
            f"{said}, and the changes rest on that. So the patch applies to the files as they were"
            f" then, and not to that commit.{ending}"
        )
        return None

    def _stored(self, files: Files) -> Files:
        return with_gits_line_ends(self._project, files) if self._base else files

    def _look_for_later_commits(self, in_base: Files, paths: list[str]) -> None:
        now = committed(self._project, head(self._project) or self._base or "", paths)
        if moved := [path for path in paths if now.get(path) != in_base.get(path)]:
            self.caveats.append(
                f"Since the branch's base, other commits have changed {first_few(moved)}. A merge"
                " may conflict, or keep changes that were left out."
            )

    def _look_for_secrets(self, old: Files, new: Files, secrets: Secrets) -> None:
        """Warns of secrets in the patch. Masking them would stop it from applying."""
        for change in changes(texts(old), texts(new)):
            if found := next(secrets.find(change.diff), None):
                text = f"The patch of {change.path} holds {found.kind}. Do not publish it."
                self.caveats.append(text)


def _obstacle(project: Project, base: str | None, paths: list[str]) -> str:
    """Why the changes cannot be commits, or ""."""
    if not project.git_dir:
        return "the project is not in a git repository"
    if not base:
        return "the repository has no commit"
    folders = submodules(project)
    if inside := [path for path in paths if path.startswith(folders)]:
        return f"{inside[0]} is in a submodule"
    if ignored := project.ignored(paths):
        return f"git ignores {min(ignored)}"
    return "git stores a target through a filter" if is_filtered(project, paths) else ""


def _file_problem(path: Path) -> str:
    if os.path.lexists(path):
        return "it exists"
    if str(path) == "-":
        return "standard output is for the summary"
    writable = path.parent.is_dir() and os.access(path.parent, os.W_OK)
    return "" if writable else f"{path.parent} is not a folder that can be written"


def _base_modes(files: Files, start: Files, in_base: Files) -> Files:
    """Uses the commit's file modes, except where the session changed them."""
    shared = files.keys() & start.keys() & in_base.keys()
    wrong = (
        p for p in shared if files[p].executable == start[p].executable != in_base[p].executable
    )
    return {**files, **{p: replace(files[p], executable=in_base[p].executable) for p in wrong}}


def _suffixes() -> Iterator[str]:
    """Suffixes to try until a file or branch name is free."""
    yield ""
    yield from (f"-{number}" for number in range(2, 1000))
