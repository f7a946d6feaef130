"""Blocks changes that add a secret. Secrets already in the file may stay."""

from collections.abc import Iterator, Sequence

from sia_tui.guard.edit import FileEdit, Hit, line_finder
from sia_tui.guard.rule import Context, Rule


def check(edits: Sequence[FileEdit], context: Context) -> Iterator[tuple[FileEdit, Hit]]:
    def scan(text: str) -> Iterator[Hit]:
        line_at = line_finder(text)
        for found in context.secrets.find(text):
            # A private key may be indented anew and still be the same key.
            secret = "".join(text[found.start : found.end].split())
            yield Hit("secret", f"adds {found.kind}", line_at(found.start), secret)

    for edit in edits:
        if edit.is_new:
            for found in context.secrets.find(edit.path):
                yield edit, Hit("secret", f"the path holds {found.kind}")
        yield from edit.added(scan)


RULE = Rule(
    "secrets",
    check,
    blocks=("secret",),
    instead="Have the code read the secret from a variable, and name that in `sandbox.env`.",
)
