"""Prometheus metrics, and the middleware that feeds them."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hidec.predict.predictor import Job

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""A worker that starts with this variable writes its counts to that folder, for any to report."""
SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
CONFIDENCES = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
FAMILIARITIES = (-4, -3, -2, -1, 0, 1)


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        self.texts = Counter("hidec_texts", "Texts that /predict has answered.", registry=own)
        self.requests = Counter("hidec_requests", "Requests.", ["route", "status"], registry=own)
        self.seconds = Histogram(
            "hidec_request_seconds", "Time to reply.", ["route"], registry=own, buckets=SECONDS
        )
        self.confidence = Histogram(
            "hidec_confidence", "Each answer's confidence.", registry=own, buckets=CONFIDENCES
        )
        self.familiarity = Histogram(
            "hidec_familiarity",
            "How much each text is like the training rows, as a standard score.",
            registry=own,
            buckets=FAMILIARITIES,
        )
        self.abstentions = Counter(
            "hidec_abstentions", "Texts that got no path, but for blank ones.", registry=own
        )
        self.reviews = Counter(
            "hidec_reviews", "Texts that a precision marks for review.", ["reason"], registry=own
        )

    def count(self, job: Job) -> None:
        self.texts.inc(job.reviews.total())
        self.abstentions.inc(job.abstentions)
        for reason in filter(None, job.reviews):
            self.reviews.labels(reason).inc(job.reviews[reason])
        for confidence in job.drift.confidences if job.drift.model.gives_confidence else ():
            self.confidence.observe(confidence)
        for familiarity in job.drift.familiarities:
            self.familiarity.observe(familiarity)

    def report(self) -> Response:
        is_shared = SHARED_FOLDER in os.environ
        collector = MultiProcessCollector(None) if is_shared else self._registry
        return Response(generate_latest(collector), media_type="text/plain; version=0.0.4")


@dataclass(frozen=True)
class MetricsMiddleware:
    app: ASGIApp
    metrics: Metrics
    routes: Collection[str]
    """All other paths share one label, so that mistyped URLs cannot add series without end."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        route = scope["path"] if scope["path"] in self.routes else "other"
        started, status = time.perf_counter(), 500

        async def send_and_record_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, send_and_record_status)
        finally:
            self.metrics.requests.labels(route, status).inc()
            self.metrics.seconds.labels(route).observe(time.perf_counter() - started)
