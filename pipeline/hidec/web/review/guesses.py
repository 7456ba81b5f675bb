"""The few answers that the page offers on number keys."""

from collections.abc import Sequence
from typing import NamedTuple

from hidec.core.taxonomy import Taxonomy
from hidec.ingest.notation import Notation, attempt
from hidec.models.trained import TrainedModel
from hidec.predict.answers import Answerer

MOST_GUESSES = 6


class Guess(NamedTuple):
    paths: list[str]
    confidence: float | None = None


def guesses_of(model: TrainedModel, texts: Sequence[str]) -> list[list[Guess]]:
    """For each text, the model's whole answer, each of its paths if it has several, and then the
    next best paths."""
    columns = Answerer(model, top_k=MOST_GUESSES, ids=True).columns(texts)

    def of_row(row: int) -> list[Guess]:
        paths = label_paths(model.taxonomy, columns["predicted_id"][row])
        guesses = [Guess(paths, columns["confidence"][row])]
        guesses += [Guess([path]) for path in paths if len(paths) > 1]
        for rank in range(2, MOST_GUESSES + 1):
            if path := columns[f"predicted_{rank}"][row]:
                guesses.append(Guess([path], columns[f"confidence_{rank}"][row]))
        return guesses[:MOST_GUESSES]

    return list(map(of_row, range(len(texts))))


def choices_first(tree: Taxonomy, cell: str, guesses: list[Guess]) -> list[Guess]:
    """The parts of a split node have no rows yet, so the model may not think of them. They keep
    their order, so that each has the same key in every row."""
    paths = tree.names(filter(None, map(tree.find, attempt(Notation().paths, cell))))
    chances = {tuple(guess.paths): guess.confidence for guess in guesses}
    first = [Guess([path], chances.get((path,))) for path in paths]
    return [*first, *(guess for guess in guesses if guess not in first)][:MOST_GUESSES]


def label_paths(tree: Taxonomy, ids: Sequence[str]) -> list[str]:
    """One for each label. A label with several parents has more, but each implies the others."""
    return tree.names(tree.node_of_label[tree.label_index[key]] for key in ids)
