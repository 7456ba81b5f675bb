"""Turns the results of `hidec.predict` into the bodies of replies."""

from typing import Any

from hidec.core.errors import DataError
from hidec.core.taxonomy import TOP, Taxonomy
from hidec.core.texts import Texts
from hidec.predict import explanation
from hidec.predict.answers import Answerer
from hidec.predict.predictor import Predictor
from hidec.web.api.schemas import Choice, Explanation, Label, PredictRequest, Step, TaxonomyReply


def answers(predictor: Predictor, request: PredictRequest) -> dict[str, Any]:
    """A `PredictReply`, as a plain dict because validating each row would slow large batches."""
    reply = {"answers": predictor.answer(request.texts, **request.model_dump(exclude={"texts"}))}
    warning = Answerer(predictor.model, precision=request.precision).warning
    return {**reply, "warning": warning} if warning else reply


def explained(predictor: Predictor, text: str) -> Explanation:
    if not text.strip():
        raise DataError("the text is blank")
    model = predictor.model
    tree, prediction = model.taxonomy, model.predict(Texts.of([text]))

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
        for step in explanation.explain(model, text, prediction.sets)
    ]
    paths, confidence = tree.paths_of(prediction.sets)[0], _rounded(prediction.confidence[0])
    return Explanation(predicted=paths, confidence=confidence, steps=steps)


def listed(tree: Taxonomy) -> TaxonomyReply:
    labels = [
        Label(id=label.id, name=label.name, parents=[x for x in label.parents if x != TOP])
        for label in tree.labels
    ]
    return TaxonomyReply(labels=labels, paths=tree.names(range(1, len(tree))))


def _rounded(value: float) -> float:
    return round(float(value), 4)
