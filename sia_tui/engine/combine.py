"""Merging changes that were not kept into one candidate, with no model call."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from sia_tui.core.experiment import Author, Experiment
from sia_tui.engine.admit import Admission
from sia_tui.search.sequential import SearchEffort
from sia_tui.search.strategy import Strategy
from sia_tui.store.files import Files
from sia_tui.store.merge import merge
from sia_tui.store.session import SessionStore

_COLLISIONS = 3  # in a row, which show that the proposals all edit one place


class Combiner:
    """A combination is an open candidate like any other, and only fresh measurements keep it."""

    def __init__(self, store: SessionStore, strategy: Strategy, admission: Admission) -> None:
        self._store, self._strategy, self._admission = store, strategy, admission
        self._too_little: list[int | None] = []  # the best and the parts of the last such merge
        self._passed_over: set[tuple[int, ...]] = set()  # halves that promise too little

    @property
    def open(self) -> int | None:
        """The combination that is not decided yet. There is one at a time."""
        waiting = self._store.archive.open.values()
        return next((each.n for each in waiting if each.author == Author.SIA), None)

    @property
    def has_work(self) -> bool:
        archive = self._store.archive
        return bool(archive.held or self._halves()) or self.open is not None

    def combine_if_due(self, effort: SearchEffort | None) -> None:
        """With no `effort` the run is ending, and a smaller gain is worth a try."""
        self._try_halves()
        held = self._strategy.near_misses()
        if self.open is not None or not self._strategy.worth_combining(held, None):
            return
        key = [self._store.archive.best_n, *(each.n for each in held)]
        if effort and key == self._too_little:
            return
        parts, files = self._merged(held)
        if self._strategy.worth_combining(parts, None if self._is_full(parts, files) else effort):
            self._propose(parts, files)
            self._try_halves()  # the guard may have blocked it
        else:
            self._too_little = key

    def combine(self, experiments: Sequence[Experiment]) -> bool:
        """False if none of them can be added to the best version."""
        parts, files = self._merged(experiments)
        if parts:
            self._propose(parts, files)
        return bool(parts)

    def _halves(self) -> list[tuple[int, ...]]:
        return [half for half in self._store.archive.halves if half not in self._passed_over]

    def _try_halves(self) -> None:
        experiments = self._store.archive.experiments
        while self.open is None and (halves := self._halves()):
            parts, files = self._merged([experiments[n] for n in halves[-1]])
            if self._strategy.worth_combining([part for part in parts if part.gain], None):
                self._propose(parts, files)
            else:
                self._passed_over.add(halves[-1])

    def _merged(self, experiments: Sequence[Experiment]) -> tuple[list[Experiment], Files]:
        """Each in turn, unless it collides with what is there, or adds nothing."""
        store, parts = self._store, []
        files = store.best_files
        for each in experiments:
            merged = merge(store.files_of(each.parent), files, store.files(each.version))
            if merged not in (None, files):
                parts.append(each)
                files = merged or {}
        return parts, files

    def _is_full(self, parts: list[Experiment], files: Files) -> bool:
        """Whether the latest proposals all collide with it, so that waiting would add nothing."""
        store = self._store
        measured = (e for e in reversed(store.archive.history) if e.metric is not None)
        others = (e for e in measured if e.author in (Author.MODEL, Author.TUNER))
        merges = [
            merge(store.files_of(each.parent), files, store.files(each.version))
            for each in islice((e for e in others if e not in parts), _COLLISIONS)
        ]
        return bool(merges) and all(merged is None for merged in merges)

    def _propose(self, parts: list[Experiment], files: Files) -> None:
        numbers = tuple(sorted(part.n for part in parts))
        names = ", ".join(f"#{n}" for n in numbers)
        text = f"Combine {names}" if len(parts) > 1 else f"{names} again: {parts[0].hypothesis}"
        candidate = replace(self._store.new_candidate(Author.SIA, text), parents=numbers)
        notes = "\n".join(f"#{part.n}: {part.hypothesis}" for part in parts)
        self._admission.admit_files(candidate, files, notes)
