"""Refuses a request by its headers alone, before its body is read."""

import hmac
import re
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from hidec.web.refusals import refusal, too_large

PUBLIC = re.compile(r"/(health|docs|openapi\.json|static/[\w.]+)?")
"""The paths that need neither a token nor the same origin. A page must load before a token can be
typed into it, and a link on another site may lead to it."""
LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Policy:
    """Whose requests the server takes, and how large they may be."""

    max_bytes: int = 2_000_000
    token: str = field(default="", repr=False)
    """The bearer token. If it is blank, none is asked for."""
    loopback_only: bool = True
    """Whether the Host header must name this machine's loopback."""
    same_origin_only: bool = True
    """Whether a browser's request must come from one of the server's own pages."""


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    policy: Policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (reply := self._refusal(scope)):
            await reply(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        policy, headers = self.policy, Headers(scope=scope)
        is_public = PUBLIC.fullmatch(scope["path"])
        # This stops DNS rebinding, where another site points its own name at 127.0.0.1.
        if policy.loopback_only and not LOOPBACK.fullmatch(headers.get("host", "localhost")):
            return refusal(
                400, "this server is local, so the Host header must be localhost or 127.0.0.1"
            )
        if policy.same_origin_only and not is_public and not _is_same_origin(headers):
            return refusal(403, "only this server's own page may ask for this")
        if policy.token and not is_public and (reply := _token_refusal(headers, policy.token)):
            return reply
        # Starlette's limit checks this header too, but its reply is plain text and cannot be set.
        if int(headers.get("content-length", 0)) > policy.max_bytes:
            return too_large(policy.max_bytes)
        return None


def _is_same_origin(headers: Headers) -> bool:
    """A browser sets both headers, and no page can forge them. Other clients send neither."""
    own = f"http://{headers.get('host')}"
    site, origin = headers.get("sec-fetch-site", "none"), headers.get("origin", own)
    return site in ("same-origin", "none") and origin == own


def _token_refusal(headers: Headers, token: str) -> Response | None:
    # Starlette decodes headers as Latin-1, so this encoding gives back the bytes that were sent.
    scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() != b"bearer" or not given.strip():
        message = "the token is missing; send the header Authorization: Bearer TOKEN"
        return refusal(401, message, {"WWW-Authenticate": "Bearer"})
    if hmac.compare_digest(given.strip(), token.encode()):
        return None
    return refusal(401, "the token is wrong", {"WWW-Authenticate": 'Bearer error="invalid_token"'})
