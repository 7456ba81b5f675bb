"""The page, and the two routes behind it: one gives the whole review, the other takes decisions."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from hidec.core.errors import DataError, listing
from hidec.core.taxonomy import Gloss, Taxonomy
from hidec.web.guard import Guard
from hidec.web.pages import page, templates
from hidec.web.policy import Policy
from hidec.web.refusals import add_refusals
from hidec.web.review.decisions import Decisions
from hidec.web.review.questions import Question

TEMPLATES = templates(Path(__file__).parent / "templates")
MOST_BYTES = 2_000_000


@dataclass(frozen=True)
class Review:
    taxonomy: Taxonomy
    questions: Sequence[Question]
    decisions: Decisions
    next_command: str
    is_calibrated: bool = True
    """Whether the guesses' confidence is worth showing."""


def create_app(review: Review) -> FastAPI:
    app = FastAPI(openapi_url=None)
    keys, labels = {question.key for question in review.questions}, _labels(review.taxonomy)
    paths, writing = {label["path"] for label in labels}, threading.Lock()

    @app.get("/")
    def index() -> Response:
        return page(TEMPLATES, "review", review=review)

    @app.get("/review", dependencies=[Depends(_check_same_origin)])
    def whole_review() -> Response:
        with writing:
            rows = [_row(question, review) for question in review.questions]
        return JSONResponse({"rows": rows, "labels": labels}, headers={"Cache-Control": "no-store"})

    @app.post("/decisions", dependencies=[Depends(_check_same_origin)])
    def decide(decided: dict[str, list[str]]) -> None:
        """A row is named by its text's key, so a page left over from another review hits none."""
        if decided.keys() - keys:
            raise DataError("this page shows another review; reload it")
        if strays := {path for own in decided.values() for path in own} - paths:
            raise DataError(f"the taxonomy has no {listing(map(repr, strays))}; reload the page")
        try:
            with writing:
                review.decisions.record(decided)
        except OSError as error:  # the disk is full, or Excel has the file open
            message = f"{review.decisions.path} cannot be written: {error.strerror}"
            raise HTTPException(503, message) from None

    static = StaticFiles(packages=[("hidec.web.review", "static"), ("hidec.web", "static")])
    app.mount("/static", static)
    add_refusals(app)
    app.add_middleware(Guard, Policy(max_rows=len(keys), max_bytes=MOST_BYTES))
    return app


def _check_same_origin(request: Request) -> None:
    """A browser says which site sends a request, and no page can change that."""
    own = f"http://{request.headers.get('host')}"
    site, origin = request.headers.get("sec-fetch-site", "none"), request.headers.get("origin", own)
    if site not in ("same-origin", "none") or origin != own:
        raise HTTPException(403, "only the review's own page may ask for this")


def _row(question: Question, review: Review) -> dict[str, Any]:
    guesses = [
        {"paths": paths, "confidence": confidence if review.is_calibrated else None}
        for paths, confidence in question.guesses
    ]
    return vars(question) | {"guesses": guesses, "paths": review.decisions.paths(question.key)}


def _labels(tree: Taxonomy) -> list[dict[str, Any]]:
    """An id that a taxonomy file has given, such as a code, is worth searching for."""
    return [
        {"path": path, "id": "" if label.id == path else label.id}
        | tree.glosses.get(label.id, Gloss())._asdict()
        for label, path in zip(tree.labels, tree.names(tree.node_of_label), strict=True)
    ]
