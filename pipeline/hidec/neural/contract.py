"""What every encoder and every head must do. hidec's own pass these same checks.

    from hidec.neural.contract import check_head

    check_head(LabelAttention, width=8)

A failure is an `AssertionError`, so the call can be the body of a test in any framework.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hidec.core.taxonomy import ROOT, Label, NodeSets, Taxonomy
from hidec.core.texts import Texts
from hidec.neural.encoders.base import Batch, Context, Encoder, WordSettings
from hidec.neural.heads.base import Head
from hidec.neural.parts import check_class
from hidec.text.cleaning import Cleaner
from hidec.text.lexicon import Lexicon
from hidec.text.vocabulary import Vocabulary

WIDTH, MAX_TOKENS = 12, 5
TEXTS = Texts.of(["a b c d e f g", "c", "", "g f e"])
TREE = Taxonomy.from_paths(x.split() for x in ("a", "b c d", "b c e", "b f", "g f", "g h"))
TWO_PARENTS = Taxonomy(
    Label(name, name, parents)
    for name, parents in {"a": [], "b": [], "c": ["a", "b"], "d": ["c"], "e": ["a"]}.items()
)
ONE_LABEL = Taxonomy.from_paths([["a"]])


def check_encoder(kind: type[Encoder], **options: Any) -> None:
    """`options` are values for the class's `Options`."""
    check_class("encoder", kind)
    chosen, words = kind.Options.parse(options), WordSettings(max_tokens=MAX_TOKENS, dropout=0)

    def make() -> Encoder:
        vocabulary = Vocabulary(Cleaner("unicode"), list("abcdefg"))
        lexicon = Lexicon(vocabulary, torch.randn(len(vocabulary), WIDTH).numpy())
        return kind(chosen, kind.new_reader(chosen, words, lexicon)).eval()

    def states(encoder: Encoder, *rows: int) -> Tensor:
        batch = encoder.batch(encoder.tokenize(TEXTS), np.array(rows))
        result = encoder(batch)
        assert result.shape == (len(batch.ids), encoder.width), "forward must give [tokens, width]"
        return result

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        encoder, rows = make(), range(len(TEXTS))
        together, alone = states(encoder, *rows), torch.cat([states(encoder, x) for x in rows])
        _check_close(together, alone, "a document's states depend on its batch or its padding")
        _check_saving(encoder, make(), lambda module: states(module, *rows))
        _check_gradients(encoder, states(encoder.train(), 0, 3).square().sum())


def check_head(kind: type[Head], **options: Any) -> None:
    """`options` are values for the class's `Options`."""
    check_class("head", kind)

    def make(tree: Taxonomy, multi_label: bool, **changes: Any) -> Head:
        return kind(kind.Options.parse(options | changes), WIDTH, tree, multi_label).eval()

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        for multi_label in (True, False):
            _check_learning(head := make(TREE, multi_label))
            _check_scores(head, make(TREE, multi_label))
        _check_one_path(make(TREE, False))
        for tree, threshold in itertools.product([TREE, TWO_PARENTS, ONE_LABEL], [0.1, 0.5, 0.999]):
            _check_paths(make(tree, True, threshold=threshold))


def loss_of(head: Head, context: Context, gold: NodeSets) -> Tensor:
    return head.nll(context, gold).sum() / head.loss_terms(gold) + head.penalty()


def random_context(lengths: list[int], width: int = WIDTH) -> Context:
    batch = Batch(np.zeros(sum(lengths), int), np.array(lengths))
    return Context(torch.randn(sum(lengths), width), batch)


def _check_learning(head: Head) -> None:
    # One document ends at an inner node, and the other at a leaf.
    inner = np.flatnonzero((TREE.level == 2) & (TREE.child_count > 0))[0]
    leaf = np.flatnonzero((TREE.level == 2) & (TREE.child_count == 0))[-1]
    context, gold = random_context([3, 5]), TREE.sets_of_nodes([[inner], [leaf]])
    head.init_from_labels(gold)
    assert head.nll(context, gold).shape == (2,), "nll must give one value for each document"
    assert len(head.class_vectors()) == len(TREE.labels), "class_vectors needs a row for each label"
    _check_gradients(head, loss_of(head, context, gold))


def _check_scores(head: Head, fresh: Head) -> None:
    def scores(module: Head, context: Context) -> Tensor:
        with torch.no_grad():
            return torch.as_tensor(module.scores(context).probabilities())

    both, first = random_context([2, 30]), random_context([2])
    both.states.sub_(3)  # below the zeros of the padding, so that a maximum over them shows
    first.states.copy_(both.states[:2])
    fault = "a document's scores depend on its batch or its padding"
    _check_close(scores(head, both)[:1], scores(head, first), fault, tolerance=1e-6)
    _check_saving(head, fresh, lambda module: scores(module, both))


@torch.no_grad()
def _check_one_path(head: Head) -> None:
    parents = np.flatnonzero(TREE.child_count)
    scores = head.scores(random_context([3] * len(parents)))
    p = scores.children(np.arange(len(parents)), parents)
    sums = np.add.reduceat(p, TREE.candidates(parents).starts)
    assert np.allclose(sums, 1, rtol=0, atol=1e-6), "with one path, a parent's steps must sum to 1"
    assert not TREE.is_multi_label(scores.decode().sets), "a single-label head gave several paths"


@torch.no_grad()
def _check_paths(head: Head) -> None:
    parent, scores = head.taxonomy.parent, head.scores(random_context([1, 2, 3] * 10))
    prediction, p = scores.decode(), scores.probabilities()
    taken, confidence = prediction.sets.toarray(), prediction.confidence
    assert taken.any(axis=1).all(), "a document got no label"
    taken[:, ROOT] = True
    assert (taken <= taken[:, parent]).all(), "a node was predicted without its parent"
    assert ((p >= 0) & (p <= p[:, parent] + 1e-12)).all(), "a node is likelier than its parent"
    assert ((confidence >= 0) & (confidence <= 1)).all(), "a confidence is not from 0 to 1"


def _check_gradients(module: nn.Module, loss: Tensor) -> None:
    loss.backward()
    gradients = {name: x.grad for name, x in module.named_parameters() if x.requires_grad}
    faulty = [k for k, x in gradients.items() if x is None or not x.any() or x.isnan().any()]
    assert not faulty, f"the gradient is missing, zero or NaN for {', '.join(faulty)}"


def _check_saving(module: nn.Module, fresh: nn.Module, output: Callable[[Any], Tensor]) -> None:
    fresh.load_state_dict(module.state_dict())
    fault = "a saved model would answer differently: keep all state in parameters or buffers"
    _check_close(output(module), output(fresh), fault)


def _check_close(first: Tensor, second: Tensor, fault: str, tolerance: float = 1e-5) -> None:
    assert torch.allclose(first, second, atol=tolerance), fault
