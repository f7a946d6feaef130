"""The HTTP server of `sia web`: access control and ETags."""

import errno
import hmac
import ipaddress
import logging
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from aiohttp import web

from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.report.pages import policy
from sia_tui.report.site import PageNotFound, Site

TOKEN_VARIABLE = "SIA_WEB_TOKEN"
PORTS = range(8000, 8020)

_HEADERS = {
    "Content-Security-Policy": f"{policy(live=True)}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}

_log = logging.getLogger(__name__)
_log.addFilter(lambda record: "BadHttpMessage" not in repr(record.exc_info))


def listen(host: str, port: int | None) -> socket.socket:
    """Without `port`, use the first free one of `PORTS`."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for number in PORTS if port is None else [port]:
        try:
            return socket.create_server((host.strip("[]"), number), family=family)
        except (OSError, TypeError, UnicodeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                why = str(getattr(error, "strerror", error)).partition(" (while")[0]
                raise ConfigError(
                    f"Cannot listen on {host}, port {number}: {why}.",
                    "Give an address of this machine, and a port from 1024 up.",
                ) from None
    busy = f"Ports {PORTS[0]} to {PORTS[-1]} are" if port is None else f"Port {port} is"
    raise SiaError(f"{busy} in use on {host}.", "Give another port, or 0 for any free one.")


@dataclass(frozen=True)
class WebEndpoint:
    """Where the server listens. Requests need the token, or without one a local Host header."""

    host: str
    port: int
    token: str

    @classmethod
    def at(cls, host: str, port: int, token: str = "") -> "WebEndpoint":
        """`host` is the address that was bound, whatever name the user gave it."""
        if token and len(token) < 16:
            raise ConfigError(f"${TOKEN_VARIABLE} is too short.", "Use 16 characters or more.")
        return cls(host, port, token or ("" if _is_local(host) else secrets.token_urlsafe(24)))

    @property
    def url(self) -> str:
        host = socket.gethostname() if ipaddress.ip_address(self.host).is_unspecified else self.host
        query = f"?token={quote(self.token, safe='')}" if self.token else ""
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}/{query}"

    def refusal(self, request: web.Request) -> web.Response | None:
        if not self.token:
            # Checking the Host header blocks DNS rebinding.
            with suppress(ValueError):
                if _is_local(urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""):
                    return None
            return web.Response(status=403, text="sia web answers only to localhost.\n")
        cookie, key = f"sia-{self.port}", quote(self.token, safe="")  # cookies ignore the port
        if _same(quote(request.query.get("token", ""), safe="", errors="replace"), key):
            # Move the token from the URL to a cookie, so that copied links do not carry it.
            onward = web.Response(status=303, headers={"Location": _without_token(request)})
            onward.set_cookie(cookie, key, httponly=True, samesite="Lax")
            return onward
        if _same(request.cookies.get(cookie, ""), key):
            return None
        return web.Response(
            status=401, text="Open the link that sia web printed, with its token.\n"
        )


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


def _same(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())


def _without_token(request: web.Request) -> str:
    return "/" + str(request.rel_url.without_query_params("token")).lstrip("/\\")


def application(site: Site, endpoint: WebEndpoint) -> web.Application:
    boot = secrets.token_hex(4)

    def answer(request: web.Request) -> web.Response:
        # Pages are rendered on the event loop, one at a time, so an archive needs no lock.
        try:
            page = site.page(request.path, request.query)
            tag = f'"{boot}{hash((page.stamp, request.path_qs)):x}"'
            if request.headers.get("If-None-Match") == tag:
                return web.Response(status=304)
            return web.Response(text=page.render(), headers={"ETag": tag}, content_type="text/html")
        except SiaError as error:
            status = 404 if isinstance(error, PageNotFound) else 500
            return web.Response(text=site.problem(error), status=status, content_type="text/html")

    async def handle(request: web.Request) -> web.Response:
        refusal = endpoint.refusal(request)
        response = answer(request) if refusal is None else refusal
        response.headers.update(_HEADERS)
        return response

    app = web.Application(handler_args={"logger": _log})
    app.router.add_get("/{path:.*}", handle)
    return app
