"""The page, and the two routes behind it: one gives the whole review, the other takes decisions."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import JSONResponse, Response

from hidec.core.errors import DataError, listing
from hidec.core.taxonomy import Gloss, Taxonomy
from hidec.web.pages import page
from hidec.web.review.decisions import Decisions
from hidec.web.review.questions import Question


@dataclass(frozen=True)
class Review:
    taxonomy: Taxonomy
    questions: Sequence[Question]
    decisions: Decisions
    next_command: str
    """The `hidec train` command that learns from the decisions."""
    is_calibrated: bool = True
    """Whether the guesses' confidence is worth showing."""


def review_routes(review: Review) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    keys, labels = {question.key for question in review.questions}, _labels(review.taxonomy)
    paths, writing = {label["path"] for label in labels}, threading.Lock()

    @router.get("/")
    def index() -> Response:
        return page("review", review=review)

    @router.get("/review")
    def whole_review() -> Response:
        with writing:
            rows = [_row(question, review) for question in review.questions]
        return JSONResponse({"rows": rows, "labels": labels}, headers={"Cache-Control": "no-store"})

    @router.post("/decisions")
    def decide(decided: dict[str, list[str]]) -> None:
        """A row is named by its text's key, so another review's page cannot label a wrong row."""
        if decided.keys() - keys:
            raise DataError("this page shows another review; reload it")
        if unknown := {path for own in decided.values() for path in own} - paths:
            raise DataError(f"the taxonomy has no {listing(map(repr, unknown))}; reload the page")
        try:
            with writing:
                review.decisions.record(decided)
        except OSError as error:  # the disk is full, or Excel has the file open
            message = f"{review.decisions.path} cannot be written: {error.strerror}"
            raise HTTPException(503, message) from None

    return router


def _row(question: Question, review: Review) -> dict[str, Any]:
    guesses = [
        {"paths": paths, "confidence": confidence if review.is_calibrated else None}
        for paths, confidence in question.guesses
    ]
    return vars(question) | {"guesses": guesses, "paths": review.decisions.paths(question.key)}


def _labels(tree: Taxonomy) -> list[dict[str, Any]]:
    """What the page searches. It gets an id only if the taxonomy file gave one, such as a code."""
    return [
        {"path": path, "id": "" if label.id == path else label.id}
        | tree.glosses.get(label.id, Gloss())._asdict()
        for label, path in zip(tree.labels, tree.names(tree.node_of_label), strict=True)
    ]
