"""The few answers that a person is offered to choose from."""

from collections.abc import Sequence
from typing import NamedTuple

from hidec.core.taxonomy import Steps, Taxonomy
from hidec.models.trained import TrainedModel
from hidec.predict.answers import Answerer

MOST_GUESSES = 6


class Guess(NamedTuple):
    paths: list[Steps]
    confidence: float | None = None


def guesses_of(model: TrainedModel, texts: Sequence[str]) -> list[list[Guess]]:
    """For each text, the model's answer, each of its paths if it has several, and then the
    next best paths."""
    columns = Answerer(model, top_k=MOST_GUESSES, ids=True).columns(texts)
    tree = model.taxonomy
    # A written path is looked up and never split, as a name may hold the separator.
    node_of = dict(zip(tree.names(tree.node_of_label), tree.node_of_label, strict=True))

    def of_row(row: int) -> list[Guess]:
        paths = label_paths(tree, columns["predicted_id"][row])
        guesses = [Guess(paths, columns["confidence"][row])]
        guesses += [Guess([path]) for path in paths if len(paths) > 1]
        for rank in range(2, MOST_GUESSES + 1):
            if name := columns[f"predicted_{rank}"][row]:
                path = tree.paths[node_of[name]]
                guesses.append(Guess([path], columns[f"confidence_{rank}"][row]))
        return guesses[:MOST_GUESSES]

    return list(map(of_row, range(len(texts))))


def label_paths(tree: Taxonomy, ids: Sequence[str]) -> list[Steps]:
    """One path for each label. If a label has several, any one of them implies the others."""
    return [tree.paths[tree.node_of_label[tree.label_index[key]]] for key in ids]
