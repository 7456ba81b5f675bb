"""Why a text got its answer, for any kind of model: each step down the taxonomy, and the words
without which that step would be less likely."""

from typing import NamedTuple

import numpy as np
import regex

from hidec.core.errors import DataError
from hidec.core.taxonomy import ROOT, Floats, Ints, NodeSets, Taxonomy, rows_of
from hidec.core.texts import Texts
from hidec.models.base import Model
from hidec.models.trained import TrainedModel
from hidec.text.cleaning import ANY_WORD

MOST_WORDS = 400
"""Only a text's first so many different words are tried."""
NOTABLE = 0.1
"""The least change in log-odds for which a word is shown."""
FLOOR = 1e-9
_MARK = r"['\N{RIGHT SINGLE QUOTATION MARK}`-]|(?<=\d)[.,](?=\d)"
WHOLE_WORD = regex.compile(
    f"(?:{ANY_WORD.pattern})(?:(?:{_MARK})(?:{ANY_WORD.pattern}))*", regex.V1
)
"""A word as a reader sees it. A model cuts up "men's" and "t-shirt", but "s" explains nothing."""


class Choice(NamedTuple):
    node: int
    """A child, or `Taxonomy.end` where the path stops."""
    chance: float
    """Given the parent."""


class Step(NamedTuple):
    parent: int
    choice: Choice
    runner_up: Choice | None
    """The likeliest that was not taken."""
    effects: dict[str, float]
    """By word, how far the choice's log-odds fall without it; the largest first."""


class Explanation(NamedTuple):
    paths: list[str]
    confidence: float | None
    is_correction: bool
    """Whether the user gave this answer. It is looked up, so it has no steps."""
    steps: list[Step]


def explain(trained: TrainedModel, text: str) -> Explanation:
    if not text.strip():
        raise DataError("the text is blank")
    prediction = trained.predict(texts := Texts.of([text]))
    is_correction = bool(trained.keeps_correction(prediction, texts)[0])
    steps = [] if is_correction else _steps(trained.model, text, prediction.sets)
    (paths,) = trained.taxonomy.paths_of(prediction.sets)
    confidence = float(prediction.confidence[0]) if trained.gives_confidence else None
    return Explanation(paths, confidence, is_correction, steps)


def _steps(model: Model, text: str, answer: NodeSets) -> list[Step]:
    """Depth first. Each word is left out in turn, wherever it stands."""
    tree, nodes = model.taxonomy, set(rows_of(answer)[0])
    words = list(dict.fromkeys(map(str.casefold, WHOLE_WORD.findall(text))))[:MOST_WORDS]
    parents = np.array([ROOT, *sorted(node for node in nodes if tree.child_count[node])])
    options = tree.candidates(parents)
    p = _choices(model, [text, *(_without(word, text) for word in words)], parents)
    steps = []
    for owner, parent in enumerate(parents.tolist()):
        candidates, chances = options.nodes[options.owner == owner], p[:, options.owner == owner]
        taken = np.isin(candidates, list(nodes.intersection(tree.children(parent))) or [tree.end])
        passed = np.flatnonzero(~taken & ~(model.multi_label & (candidates == tree.end)))
        runner_up = passed[chances[0, passed].argmax()] if len(passed) else None
        against = (
            None if runner_up is None else Choice(int(candidates[runner_up]), chances[0, runner_up])
        )
        for place in np.flatnonzero(taken):
            own, others = chances[:, place], np.delete(chances, place, axis=1).sum(axis=1)
            odds = np.log(own + FLOOR) - np.log((1 - own if model.multi_label else others) + FLOOR)
            falls = odds[0] - odds[1:]
            effects = {words[n]: falls[n] for n in np.argsort(-falls) if falls[n] >= NOTABLE}
            steps.append(Step(parent, Choice(int(candidates[place]), own[0]), against, effects))
    return sorted(steps, key=lambda step: _order(tree, step))


def _without(word: str, text: str) -> str:
    return WHOLE_WORD.sub(lambda match: " " if match[0].casefold() == word else match[0], text)


def _choices(model: Model, texts: list[str], parents: Ints) -> Floats:
    """Texts by the candidates of all these parents."""
    result = np.empty((len(texts), len(model.taxonomy.candidates(parents).nodes)))
    for rows, scores in model.batches(Texts.of(texts)):
        documents = np.repeat(np.arange(len(rows)), len(parents))
        p = scores.children(documents, np.tile(parents, len(rows)))
        result[rows] = p.reshape(len(rows), -1)
    return result


def _order(tree: Taxonomy, step: Step) -> tuple[str, ...]:
    node = step.choice.node
    return (*tree.paths[step.parent], "") if node == tree.end else tree.paths[node]
