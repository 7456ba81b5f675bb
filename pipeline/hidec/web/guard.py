"""Turns requests away before their bodies are read: by their host, their token and their size.

Starlette's own checks of the host and the size reply in plain text that names no remedy or limit.
"""

import hmac
import re
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hidec.web.policy import Policy
from hidec.web.refusals import refusal

OPEN = re.compile(r"/(health|docs|openapi\.json|static/[\w.]+)?")
"""The paths that need no token. The page has to load before a token can be typed into it."""
LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    policy: Policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (reply := self._refusal(scope)):
            await reply(scope, receive, send)
        else:
            await self.app(scope, self._limited(receive), send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        # Any web page could otherwise read the replies, by pointing its own name at 127.0.0.1.
        if self.policy.is_local and not LOOPBACK.fullmatch(headers.get("host", "localhost")):
            return refusal(
                400, "this server is local, so the Host header must be localhost or 127.0.0.1"
            )
        if self.policy.token and not OPEN.fullmatch(scope["path"]) and not self._has_token(headers):
            return refusal(
                401,
                "the token is missing or wrong; send the header Authorization: Bearer TOKEN",
                {"WWW-Authenticate": "Bearer"},
            )
        if int(headers.get("content-length", 0)) > self.policy.max_bytes:
            return refusal(413, self._too_large)
        return None

    def _has_token(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(token.strip().encode("latin-1"), self.policy.token.encode())
        return is_right and scheme.lower() == "bearer"

    def _limited(self, receive: Receive) -> Receive:
        """A chunked body does not state its length."""
        size = 0

        async def limited() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > self.policy.max_bytes:
                raise HTTPException(413, self._too_large)
            return message

        return limited

    @property
    def _too_large(self) -> str:
        return f"the body is over the limit of {self.policy.max_bytes:,} bytes (--max-bytes)"
