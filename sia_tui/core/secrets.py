"""Finding secrets in text, and masking them."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_PATTERNS = {"an API key": re.compile(r"\bsk-[\w-]{20,}")}


def is_secret_name(name: str) -> bool:
    """Whether an environment variable of this name is likely to hold a secret."""
    return bool(_SECRET_NAME.search(name))


def is_sensitive_path(path: str) -> bool:
    """Whether a path leads to credentials, or into git's or sia's own folder."""
    return any(part in (".ssh", ".aws", ".env", ".git", ".sia") for part in path.lower().split("/"))


@dataclass(frozen=True)
class Found:
    kind: str  # for a person: "an Anthropic API key", "the value of $GITHUB_TOKEN"
    start: int
    end: int


class Secrets:
    """Knows the shapes of common keys, and the secret values in one environment."""

    def __init__(self, environ: Mapping[str, str], also: Iterable[str] = ()) -> None:
        """`also` names variables that are secret whatever they are called."""
        self.names = frozenset({name for name in environ if is_secret_name(name)} | set(also))
        self._patterns = _PATTERNS | {
            f"the value of ${name}": re.compile(re.escape(environ[name]))
            for name in self.names
            if len(environ.get(name, "")) >= 8
        }

    def find(self, text: str) -> Iterator[Found]:
        for kind, pattern in self._patterns.items():
            for match in pattern.finditer(text):
                yield Found(kind, *match.span())

    def mask(self, text: str) -> str:
        """Put a placeholder for each secret. One secret always gets the same one."""
        for pattern in self._patterns.values():
            text = pattern.sub(lambda match: _placeholder(match[0]), text)
        return text

    def unmask(self, text: str, original: str) -> str:
        """Put back the secrets that masking took out of `original`, and no others."""
        for found in self.find(original):
            secret = original[found.start : found.end]
            text = text.replace(_placeholder(secret), secret)
        return text


def _placeholder(secret: str) -> str:
    return f"[secret:{hashlib.sha256(secret.encode()).hexdigest()[:6]}]"
