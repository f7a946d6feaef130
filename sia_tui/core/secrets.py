"""Finding secrets in text, and masking them."""

import hashlib
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

# These two see a name as upper-case words with one underscore between them.
_SECRET_NAME = re.compile(
    r"(SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|CREDENTIALS?|TOKEN)\d*(_|$)"
    r"|(^|_)((API|ACCESS|SECRET|PRIVATE|AUTH|APP|LICENSE|SSH)?KEY|CREDS|JWT|BEARER)\d*(_|$)"
    r"|(API|ACCESS|AUTH|SECRET)_(KEYS|TOKENS)|APIKEY|AUTH_SOCK|SSHPASS|CONNECTION_STRING"
    r"|_(PASS|PWD|PW|PAT|SK|AUTH|DSN|COOKIE|WEBHOOK|WEBHOOK_URL)$|AUTHORIZATION$"
    r"|^(DB|PG|SMTP|MAIL|ADMIN|ROOT)?PASS$|(^|_)SALT$"
)
_HARMLESS_NAME = re.compile(
    r"(^|_)(MAX|MIN|NUM|PER|[BE]OS|PAD|UNK|SEP|CLS|MASK|STOP|IMPLICIT)_TOKEN$|^TIKTOKEN_"
    r"|(^|_)(SORT|CACHE|PARTITION|FOREIGN|PUBLIC)_KEY$|^GIT_CONFIG_KEY_\d+$"
    r"|(KEY|TOKEN|PASSWORD)_(LIMIT|BUDGET|COUNT|SIZE|LEN|LENGTH|BITS|DIM|TTL|TIMEOUT|TYPE)$"
)
_IDENTIFIER_NAME = re.compile(
    r"(^|_)(SHA\d*|COMMIT|REV|REVISION|HASH|DIGEST|CHECKSUM|SEED|ID|UUID|PATH|DIR|FILE|MODEL)$"
)
_URL_WITH_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_NAMED_PASSWORD = re.compile(  # in a query, a connection string or JSON
    r"""(?:password|passwd|\bpwd|secret|api_?key|(?:\b|access_|auth_)token)"""
    r"""(?:=|["']\s*:\s*)["']?([^\s"';&,]+)""",
    re.IGNORECASE,
)

# A place that holds credentials, or git's or sia's own state, as it is written within a path.
SENSITIVE = (
    r"\.(?:ssh|aws|azure|gnupg|kube|git|sia|env[\w.-]*+|netrc|npmrc|pypirc|pgpass|htpasswd"
    r"|git-credentials|vault-token|docker/config\.json|config/(?:gcloud|gh)|cargo/credentials)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|authorized_keys|etc/(?:shadow|sudoers(?:\.d)?)"
    r"|(?:credentials|secrets|service[_-]account)\.(?:json|ya?ml|toml|ini|csv)"
)
_SENSITIVE_PATH = re.compile(
    rf"(?:^|/)(?:{SENSITIVE})(?:/|$)|(?:^|/)credentials$|\.(?:pem|p12|pfx|jks)$", re.IGNORECASE
)

# Each pattern starts with a literal, which `re` finds many times faster than a class or a `\b`.
# Most texts are short and lack it, and `in` tells that ten times sooner than `re`.
_PATTERNS = [
    (kind, re.split(r"[^\w-]", pattern)[0], re.compile(pattern, re.ASCII))
    for kind, pattern in (
        ("an Anthropic API key", r"sk-ant-[\w-]{16,}"),
        ("an OpenAI API key", r"sk-(?:proj|svcacct)-[\w-]{20,}"),
        (
            "an API key",
            # Not the end of "task-", though it may follow an escape or a colour code.
            r"sk-(?:(?<![A-Za-z]sk-)|(?<=\\[nrt]sk-)|(?<=\dmsk-))"
            r"(?=[\w-]{0,40}?(?:[A-Z\d]|[a-z]{20}))[\w-]{20,}",
        ),
        ("an AWS access key", r"A[KS]IA(?<![A-Z\d]{5})[A-Z\d]{16}(?![A-Za-z\d])"),
        ("an Azure storage key", r"AccountKey=[A-Za-z\d+/]{40,}=*"),
        ("a Google API key", r"AIza[\w-]{35,}"),
        ("a Google OAuth secret", r"GOCSPX-[\w-]{24,}"),
        ("a Google OAuth token", r"ya29\.[\w-]{30,}"),
        ("a GitHub token", r"gh[pousr]_[A-Za-z\d]{30,}"),
        ("a GitHub token", r"github_pat_\w{40,}"),
        ("a GitLab token", r"glpat-[\w-]{20,}"),
        ("a Hugging Face token", r"hf_[A-Za-z\d]{30,}"),
        ("a Groq API key", r"gsk_[A-Za-z\d]{40,}"),
        ("an xAI API key", r"xai-[A-Za-z\d]{40,}"),
        ("a Perplexity API key", r"pplx-[A-Za-z\d]{40,}"),
        ("a Replicate token", r"r8_[A-Za-z\d]{35,}"),
        ("an NVIDIA API key", r"nvapi-[\w-]{40,}"),
        ("a Slack token", r"xox[abeprs]-[A-Za-z\d-]{20,}"),
        ("a Slack webhook", r"hooks\.slack\.com/services/T[\w/]{30,}"),
        ("a Stripe key", r"sk_(?:live|test)_[A-Za-z\d]{20,}"),
        ("a Stripe key", r"rk_live_[A-Za-z\d]{20,}"),
        ("a SendGrid key", r"SG\.[\w-]{22}\.[\w-]{40,}"),
        ("a DigitalOcean token", r"do[por]_v1_[a-f\d]{64}"),
        ("an npm token", r"npm_[A-Za-z\d]{36,}"),
        ("a PyPI token", r"pypi-Ag[\w-]{50,}"),
        ("a Docker Hub token", r"dckr_pat_[\w-]{24,}"),
        ("a Shopify token", r"shp(?:at|ca|pa|ss)_[a-fA-F\d]{32}"),
        ("a Databricks token", r"dapi[a-f\d]{32}"),
        ("a Vault token", r"hvs\.[\w-]{60,}"),
        ("a Linear API key", r"lin_api_[A-Za-z\d]{40}"),
        ("a LangSmith API key", r"lsv2_(?:pt|sk)_\w{32,}"),
        ("a Pinecone API key", r"pcsk_\w{40,}"),
        ("a Tavily API key", r"tvly-[\w-]{30,}"),
        ("a webhook secret", r"whsec_[A-Za-z\d+/]{30,}=*"),
        ("a Discord webhook", r"discord\.com/api/webhooks/\d{17,20}/[\w-]{60,}"),
        ("a JWT", r"eyJ[\w-]{8,400}+\.ey[\w-]{8,}+(?:\.[\w-]*)?"),
        (
            "a private key",
            # Up to its END line, or, if it was cut short, as far as the base64 goes.
            r"-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
            r"(?:(?:[^-]|-(?!----)){0,16000}+-{5,6}END [A-Z\d ]{0,40}-----"
            r"|(?:(?:\\[rn]|[\s\"',+-]){1,40}+[A-Za-z\d+/=]{16,})*+)",
        ),
    )
]
_UNBROKEN = string.ascii_letters + string.digits + "_-+/=.\\"  # what keys are made of
_OPEN_KEY = re.compile(r"-----BEGIN (?:[^-]|-(?!----END [A-Z\d ]{0,40}-----))*+\Z")
_LONGEST_KEY = 16_200
_PLACEHOLDER = re.compile(r"\[secret:[0-9a-f]{6}\]")


def is_secret_name(name: str) -> bool:
    """Whether an environment variable of this name is likely to hold a secret."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).upper()
    return bool(_SECRET_NAME.search(words)) and not _HARMLESS_NAME.search(words)


def is_secret(name: str, value: str) -> bool:
    shaped = _URL_WITH_PASSWORD.search(value) or any(p.match(value) for *_, p in _PATTERNS)
    return bool(shaped) or is_secret_name(name)


def passwords_in(value: str) -> list[str]:
    """A program that parses a URL or a connection string may print these parts alone."""
    return [*_URL_WITH_PASSWORD.findall(value), *_NAMED_PASSWORD.findall(value)]


def looks_random(name: str, value: str) -> bool:
    """Whether a value has a long stretch that keeps changing among digits and letter cases."""
    if _IDENTIFIER_NAME.search(name.upper()) or not re.fullmatch(r"[\w+=-][\w+/=.:-]+", value):
        return False
    return any(
        len(re.findall(r"[A-Z][a-z]{2,}|[a-z]+|[A-Z]+|\d+", stretch)) >= 0.3 * len(stretch)
        for stretch in re.findall(r"[A-Za-z\d]{16,}", value)
    )


def is_sensitive_path(path: str) -> bool:
    """Whether a path leads to credentials, or into git's or sia's own folder."""
    return bool(_SENSITIVE_PATH.search(path.replace("\\", "/")))


@dataclass(frozen=True)
class Found:
    kind: str  # for a person: "an Anthropic API key", "the value of $GITHUB_TOKEN"
    start: int
    end: int


class Secrets:
    """Knows the shapes of common keys, and the secret values of an environment and .env files."""

    def __init__(self, environ: Mapping[str, str], also: Iterable[str] = ()) -> None:
        """`also` names variables that are secret whatever they are called."""
        self.names = frozenset(also) | {name for name in environ if is_secret(name, environ[name])}
        self.in_files: frozenset[str] = frozenset()  # the names of those that .env files set
        self.values: dict[str, str] = {}  # each with the name of its variable
        self._patterns = _PATTERNS
        for name in sorted(self.names, reverse=True):
            self.add(name, environ.get(name, ""))

    def add(self, name: str, value: str) -> None:
        """Mask this value from now on. Another thread may be masking meanwhile."""
        for part in (value.strip(), *passwords_in(value)):
            if (
                _is_distinctive(part) or _is_short_password(name, part)
            ) and part not in self.values:
                self.values = self.values | {part: name}
                own = (f"the value of ${name}", part.split()[0], _pattern_of(part))
                self._patterns = [own, *self._patterns]

    def find(self, text: str) -> Iterator[Found]:
        """The secrets in the order of the text. Those that overlap count as one."""
        matches = [
            Found(kind, *match.span())
            for kind, start, pattern in self._patterns
            if start in text
            for match in pattern.finditer(text)
        ]
        merged: list[Found] = []
        for found in sorted(matches, key=lambda found: found.start):
            if not merged or found.start >= merged[-1].end:
                merged.append(found)
            elif found.end > merged[-1].end:
                merged[-1] = Found(merged[-1].kind, merged[-1].start, found.end)
        return iter(merged)

    def mask(self, text: str) -> str:
        """Put a placeholder for each secret. One secret always gets the same one."""
        pieces, position = [], 0
        for found in self.find(text):
            pieces += [text[position : found.start], _placeholder(text[found.start : found.end])]
            position = found.end
        return "".join(pieces) + text[position:]

    def settled(self, text: str) -> int:
        """How much of a text that is still growing can be masked now: no secret lies across it."""
        end = len(text.rstrip(_UNBROKEN))
        for value in self.values:
            at = max(len(text) - len(value), 0)
            while (at := text.find(value[0], at, end)) >= 0 and not value.startswith(text[at:]):
                at += 1
            end = end if at < 0 else at
        if opened := _OPEN_KEY.search(text, max(len(text) - _LONGEST_KEY, 0)):
            end = min(end, opened.start())
        return next(
            (found.start for found in self.find(text) if found.start < end < found.end), end
        )

    def unmask(self, text: str, original: str) -> str:
        """Put back the secrets that masking took out of `original`, and no others."""
        secrets = (original[found.start : found.end] for found in self.find(original))
        known = {_placeholder(secret): secret for secret in secrets}
        return _PLACEHOLDER.sub(lambda match: known.get(match[0], match[0]), text)


class MaskedStream:
    """Masks a text that comes in pieces, by holding back whatever may be the start of a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._held = ""
        self._due = 0

    def feed(self, piece: str) -> str:
        self._held += piece
        if len(self._held) < self._due:
            return ""
        end = self._secrets.settled(self._held)
        ready, self._held = self._held[:end], self._held[end:]
        # Looking again only once it has grown by an eighth keeps an endless word linear.
        self._due = len(self._held) * 9 // 8
        return self._secrets.mask(ready)

    def flush(self) -> str:
        rest, self._held, self._due = self._held, "", 0
        return self._secrets.mask(rest)


def _pattern_of(value: str) -> re.Pattern[str]:
    """Its lines may be indented, escaped, or marked as a diff's."""
    rows = filter(None, map(str.strip, value.split("\n")))
    return re.compile(r"(?:\s|\\[rn]){1,80}[-+]?[ \t]{0,80}".join(map(re.escape, rows)))


def _is_distinctive(value: str) -> bool:
    """A value such as `1` or `postgres` would be found all over ordinary text."""
    return len(value) >= 8 and not re.fullmatch(r"[a-z]{8,9}", value)


def _is_short_password(name: str, value: str) -> bool:
    """People choose such values as `hunter2`, which no ordinary word or number is like."""
    mixed = len(value) >= 6 and re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%*]", value)
    return bool(mixed and re.search(r"PASS|PWD|SECRET", name.upper()))


def _placeholder(secret: str) -> str:
    digest = hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()
    return f"[secret:{digest[:6]}]"
