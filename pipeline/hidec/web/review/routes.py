"""The page, and the two routes behind it: one gives the whole review, the other takes decisions."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastapi import APIRouter, HTTPException
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel

from hidec.core.errors import DataError, listing
from hidec.core.taxonomy import SEPARATOR, Gloss, Steps, Taxonomy
from hidec.web.pages import page
from hidec.web.review.decisions import Decisions
from hidec.web.review.questions import Question


class NextStep(NamedTuple):
    """What the last screen and the terminal tell the person to do with the decisions."""

    advice: str
    command: str = ""
    note: str = ""


@dataclass(frozen=True)
class Review:
    taxonomy: Taxonomy
    questions: Sequence[Question]
    decisions: Decisions
    next_step: NextStep
    is_calibrated: bool = True
    """Whether the guesses' confidence is worth showing."""


class Change(BaseModel):
    """A decision, or an undo if it has no paths. A path is a list of names."""

    key: str
    """That of the row's text, so another review's page cannot label a wrong row."""
    was: list[Steps] = []
    """What the page took the row to have. If it has something else, another tab was there first."""
    paths: list[Steps]


def review_routes(review: Review) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    keys, labels = {question.key for question in review.questions}, _labels(review.taxonomy)
    decisions, writing = review.decisions, threading.Lock()

    def decided() -> list[tuple[str, list[Steps]]]:
        return [(key, paths) for key, paths in decisions.made.items() if key in keys]

    @router.get("/")
    def index() -> Response:
        """Anyone on the machine may load this, so it holds nothing of the review."""
        return page("review")

    @router.get("/review")
    def whole_review() -> Response:
        whole = {
            "rows": [_row(question, review) for question in review.questions],
            "labels": labels,
            "decided": decided(),
            "file": str(decisions.path),
            "next": review.next_step._asdict(),
        }
        return JSONResponse(whole, headers={"Cache-Control": "no-store"})

    @router.post("/decisions")
    def decide(changes: list[Change]) -> Response:
        """Make the changes that are not stale, and reply with all that the file then holds."""
        if any(change.key not in keys for change in changes):
            raise DataError("this page shows another review; reload it")
        paths = {path for change in changes for path in change.paths}
        if unknown := [x for x in paths if not review.taxonomy.node_index.get(x)]:
            names = (repr(SEPARATOR.join(path)) for path in unknown)
            raise DataError(f"the taxonomy has no {listing(names)}; reload the page")
        try:
            with writing:
                if fresh := _fresh(changes, decisions):
                    decisions.record(fresh)
                return JSONResponse(decided())
        except OSError as error:  # the disk is full, or Excel has the file open
            message = f"{decisions.path} cannot be written: {error.strerror}"
            raise HTTPException(503, message) from None

    return router


def _fresh(changes: Sequence[Change], decisions: Decisions) -> dict[str, list[Steps]]:
    """Each key's paths after the changes that start from what it has, the latest change last."""
    fresh: dict[str, list[Steps]] = {}
    for change in changes:
        if change.was == fresh.get(change.key, decisions.made.get(change.key, [])):
            fresh.pop(change.key, None)
            fresh[change.key] = change.paths
    return fresh


def _row(question: Question, review: Review) -> dict[str, Any]:
    guesses = [
        {"paths": paths, "confidence": confidence if review.is_calibrated else None}
        for paths, confidence in question.guesses
    ]
    return vars(question) | {"guesses": guesses}


def _labels(tree: Taxonomy) -> list[dict[str, Any]]:
    """What the page searches. An id that only repeats the path, unlike a code, is left out."""
    paths = [tree.paths[node] for node in tree.node_of_label]
    return [
        {"path": path, "id": "" if all(name in label.id for name in path) else label.id}
        | tree.glosses.get(label.id, Gloss())._asdict()
        for label, path in zip(tree.labels, paths, strict=True)
    ]
