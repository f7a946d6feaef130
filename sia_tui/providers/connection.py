"""How every HTTP client reaches a model's server: its proxy, certificates and time limits."""

import ipaddress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx2

from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import ConfigError
from sia_tui.providers.keys import address, credentials_hook

_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
# To connect, to read and to write. A model may think for minutes without a word.
_TIMEOUTS = (10, 600, 600)
_IDLE_SECONDS = 50  # the usual 5 would drop the connection whenever an agent runs a command


def client_options(url: str) -> dict[str, Any]:
    """For a client of httpx or httpx2. Blocks while certificates are read."""
    is_remote = not _is_this_machine(urlsplit(url).hostname or "")
    for name, proxy in getproxies().items() if is_remote else ():
        scheme, has_scheme, _ = proxy.lower().partition("://")
        if name in ("http", "https", "all") and has_scheme and scheme not in _PROXY_SCHEMES:
            raise ConfigError(
                f"{name}_proxy names a {scheme}:// proxy, which cannot be used.",
                "Begin its address with http://, https:// or socks5://.",
            )
    try:
        # The system's certificates, as two of the SDKs have it. httpx would take certifi's.
        return {"verify": httpx2.create_ssl_context(), "trust_env": is_remote, "timeout": _TIMEOUTS}
    except OSError as error:
        raise ConfigError(
            f"The trusted certificates cannot be read: {error.strerror or error}.",
            "Check SSL_CERT_FILE, which must name a PEM file.",
        ) from error


def sdk_options(settings: LlmSettings) -> dict[str, Any]:
    return client_options(address(settings)) | {
        "event_hooks": {"request": [credentials_hook(settings)]},
        "limits": httpx2.Limits(keepalive_expiry=_IDLE_SECONDS),
    }


def _is_this_machine(host: str) -> bool:
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".endswith(".localhost")
    return number.is_loopback or number.is_unspecified  # OLLAMA_HOST is often 0.0.0.0
