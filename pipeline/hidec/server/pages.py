"""The page at / and the API's reference at /docs. FastAPI's own would load scripts from a CDN."""

from pathlib import Path

import jinja2
from fastapi import FastAPI
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles

from hidec.server.policy import Policy
from hidec.server.schemas import LONGEST_EXPLAINED

HERE = Path(__file__).parent
TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE / "templates"), autoescape=True)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}


def add_pages(app: FastAPI, policy: Policy) -> None:
    def page(name: str) -> Response:
        html = TEMPLATES.get_template(f"{name}.html.jinja").render(
            api=app.openapi(), needs_token=bool(policy.token), longest=LONGEST_EXPLAINED
        )
        return HTMLResponse(html, headers=HEADERS)

    @app.get("/", include_in_schema=False)
    def playground() -> Response:
        return page("playground")

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return page("docs")

    app.mount("/static", StaticFiles(directory=HERE / "static"))
