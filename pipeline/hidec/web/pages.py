"""Renders a page from its template."""

import jinja2
from fastapi.responses import HTMLResponse, Response

TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("hidec.web"), autoescape=True)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}
"""Pages show the user's texts, so they may run and load only the server's own files."""


def page(name: str, **values: object) -> Response:
    html = TEMPLATES.get_template(f"{name}.html.jinja").render(values)
    return HTMLResponse(html, headers=HEADERS)
