"""The page at / and the API's reference at /docs. FastAPI's own would load scripts from a CDN."""

from pathlib import Path

import jinja2
from fastapi import FastAPI
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles

from hidec.web.policy import Policy
from hidec.web.schemas import LONGEST_EXPLAINED

HERE = Path(__file__).parent
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}


def templates(*folders: Path) -> jinja2.Environment:
    """The server's own, which the templates in these folders may extend."""
    loader = jinja2.FileSystemLoader([*folders, HERE / "templates"])
    return jinja2.Environment(loader=loader, autoescape=True)


def page(source: jinja2.Environment, name: str, **values: object) -> Response:
    return HTMLResponse(source.get_template(f"{name}.html.jinja").render(values), headers=HEADERS)


def add_pages(app: FastAPI, policy: Policy) -> None:
    source = templates()

    @app.get("/", include_in_schema=False)
    def playground() -> Response:
        return page(source, "playground", needs_token=bool(policy.token), longest=LONGEST_EXPLAINED)

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return page(source, "docs", api=app.openapi())

    app.mount("/static", StaticFiles(directory=HERE / "static"))
