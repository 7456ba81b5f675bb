"""Turns the results of `hidec.predict` into the bodies of replies."""

from typing import Any

from hidec.core.taxonomy import TOP, Taxonomy
from hidec.predict import explanation
from hidec.predict.predictor import Predictor, by_row
from hidec.web.api.schemas import Choice, Explanation, Label, PredictRequest, Step, TaxonomyReply
from hidec.web.metrics import Metrics


def answers(predictor: Predictor, request: PredictRequest, metrics: Metrics) -> dict[str, Any]:
    """A `PredictReply`, as a plain dict because validating each row would slow large batches."""
    job = predictor.job(**request.model_dump(exclude={"texts", "records", "text_columns"}))
    columns = job.answer(predictor.joined(request.rows, request.text_columns))
    metrics.count(job)
    reply, warning = {"answers": by_row(columns)}, "; also, ".join(job.warnings)
    return {**reply, "warning": warning} if warning else reply


def explained(predictor: Predictor, text: str) -> Explanation:
    tree, found = predictor.model.taxonomy, explanation.explain(predictor.model, text)

    def named(choice: explanation.Choice) -> Choice:
        name = None if choice.node == tree.end else tree.paths[choice.node][-1]
        return Choice(name=name, chance=_rounded(choice.chance))

    steps = [
        Step(
            parent=list(tree.paths[step.parent]),
            choice=named(step.choice),
            runner_up=named(step.runner_up) if step.runner_up else None,
            words=[(word, _rounded(effect)) for word, effect in step.effects.items()],
        )
        for step in found.steps
    ]
    return Explanation(
        predicted=found.paths,
        confidence=found.confidence and _rounded(found.confidence),
        correction=found.is_correction,
        steps=steps,
    )


def listed(tree: Taxonomy) -> TaxonomyReply:
    labels = [
        Label(id=label.id, name=label.name, parents=[x for x in label.parents if x != TOP])
        for label in tree.labels
    ]
    return TaxonomyReply(labels=labels, paths=tree.names(range(1, len(tree))))


def _rounded(value: float) -> float:
    return round(float(value), 4)
