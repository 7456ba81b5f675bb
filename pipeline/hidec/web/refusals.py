"""Every refusal is `{"detail": "…"}`: one short line that names the cause."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from hidec.core.errors import HidecError, listing
from hidec.core.logs import printable

LONGEST = 500
"""In characters, as a message may quote the request."""


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    if len(message) > LONGEST:
        message = f"{message[: LONGEST // 2]} … {message[-LONGEST // 2 :]}"
    return JSONResponse({"detail": printable(message)}, status, headers)


def add_refusals(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        # FastAPI does not say why it could not parse a body that is not UTF-8, or nests too deeply.
        cause = f": {error.__cause__}" if error.__cause__ else ""
        return refusal(error.status_code, error.detail + cause, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):  # FastAPI has not taken it for JSON
            return refusal(415, "send JSON, with the header Content-Type: application/json")
        return refusal(422, listing(map(_described, error.errors()), 3))

    @app.exception_handler(HidecError)
    async def unanswerable(_: Request, error: HidecError) -> Response:
        return refusal(422, str(error))


def _described(fault: Mapping[str, Any]) -> str:
    place = ".".join(map(str, fault["loc"][1:]))
    if fault["type"] == "json_invalid":
        return f"the body is not JSON: {fault['ctx']['error']} (character {place})"
    if fault["type"] == "extra_forbidden":
        return f"{place} is not an option"
    return f"{place or 'the body'}: {fault['msg']}"
