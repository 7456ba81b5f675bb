"""Figure 3's material: what HiDEC attends to in one test document."""

from typing import Any

import numpy as np
import torch

from hidec.core.corpus import Corpus
from hidec.core.errors import SettingsError, listing
from hidec.core.taxonomy import ROOT, NodeSets, rows_of
from hidec.neural.heads.hidec import HiDEC
from hidec.neural.heads.sequence import structure_of, to_sequence, trace
from hidec.neural.model import NeuralModel

READABLE_WORDS, READABLE_NODES = 20, 6
SAMPLE = 200


def choose_document(test: Corpus, decoded: NodeSets, wanted: str | int | None) -> int:
    """The row with this id or, by default, one with several decoded paths and a size that can be
    read. No gold label enters the choice, so the figure does not flatter the model."""
    ids = test.ids.to_pylist()
    if wanted is not None:
        if str(wanted) not in ids:
            raise SettingsError(
                f"analysis.document: no test document has the id {wanted!r}; some that exist:"
                f" {listing(ids, 5)}"
            )
        return int(ids.index(str(wanted)))
    assert test.texts.tokens is not None
    one_path = test.taxonomy.deepest(decoded).sum(axis=1) == 1
    extra_nodes = abs(decoded.sum(axis=1) - READABLE_NODES)
    extra_words = abs(test.texts.tokens.lengths - READABLE_WORDS)
    return int(np.lexsort((extra_words, extra_nodes, one_path))[0])


@torch.no_grad()
def attention_of(model: NeuralModel, test: Corpus, row: int) -> dict[str, Any]:
    assert isinstance(model.head, HiDEC)
    tree, texts = model.taxonomy, test.texts.take(np.array([row]))
    decoded = model.predict(texts).sets
    sequence = to_sequence(tree, set(decoded.indices.tolist()))
    context = model.network.context(model.encoder.tokenize(texts), np.array([0]))
    weights = trace(model.head, context.states, sequence)
    text = next(iter(texts))
    words = model.encoder.words.spell(text)[: len(context.states)] or [""]
    names = [
        t if isinstance(t, str) else "Root" if t == ROOT else tree.paths[t][-1] for t in sequence
    ]
    return {
        "id": test.ids[row].as_py(),
        "text": text,
        "words": words,
        "gold": tree.paths_of(test.labels[[row]])[0],
        "predicted": tree.paths_of(decoded)[0],
        "sequence": names,
        "is_node": [isinstance(token, int) for token in sequence],
        "levels": structure_of(sequence).levels.tolist(),
        "self_attention": [layer.tolist() for layer in weights.self_attention],
        "text_attention": [layer.tolist() for layer in weights.text_attention],
    }


@torch.no_grad()
def shared_attention(model: NeuralModel, test: Corpus) -> list[list[float]]:
    """By layer and head: how often a decoded inner node attends most to the same word as the root,
    over a sample of documents. It shows how typical Figure 3's one document is."""
    assert isinstance(model.head, HiDEC)
    tree, texts = model.taxonomy, test.texts.take(np.arange(min(len(test), SAMPLE)))
    tokens, shared, nodes = model.encoder.tokenize(texts), 0, 0
    for row, decoded in enumerate(rows_of(model.predict(texts).sets)):
        sequence = to_sequence(tree, set(decoded))
        inner = [n for n, x in enumerate(sequence) if isinstance(x, int) and tree.child_count[x]]
        weights = trace(model.head, model.network.context(tokens, np.array([row])).states, sequence)
        top = torch.stack(weights.text_attention)[:, :, inner].argmax(dim=3).numpy()
        shared, nodes = shared + (top[..., 1:] == top[..., :1]).sum(axis=2), nodes + len(inner) - 1
    return np.divide(shared, max(nodes, 1)).tolist()
