"""The two pages over the API: one to try the model on, and the reference at /docs."""

from fastapi import APIRouter, Request, Response

from hidec.web.api.schemas import LONGEST_EXPLAINED
from hidec.web.pages import page


def playground_routes(needs_token: bool) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def playground() -> Response:
        return page("playground", needs_token=needs_token, longest=LONGEST_EXPLAINED)

    @router.get("/docs")
    def docs(request: Request) -> Response:
        return page("docs", api=request.app.openapi())

    return router
