"""Every refusal is `{"detail": "…"}`: one short line that names the cause."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from hidec.core.errors import HidecError, listing
from hidec.core.logs import printable

LONGEST = 500
"""The most characters of a message. It needs a limit because it may quote the request."""


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong with the request.")


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    if len(message) > LONGEST:
        message = f"{message[: LONGEST // 2]} … {message[-LONGEST // 2 :]}"
    return JSONResponse(Refusal(detail=printable(message)).model_dump(), status, headers)


def too_large(max_bytes: int) -> Response:
    return refusal(413, f"the body is over the limit of {max_bytes:,} bytes (--max-bytes)")


def add_refusals(app: FastAPI, max_bytes: int) -> None:
    @app.exception_handler(413)
    async def over_the_limit(_: Request, error: HTTPException) -> Response:
        """Starlette raises this while it reads a chunked body, and does not name the limit."""
        return too_large(max_bytes)

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        # If a body is not UTF-8 or nests too deeply, only the cause of FastAPI's error says so.
        cause = f": {error.__cause__}" if error.__cause__ else ""
        return refusal(error.status_code, error.detail + cause, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):  # FastAPI parses only a body that is declared as JSON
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
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    return f"{place or 'the body'}: {fault['msg']}"
