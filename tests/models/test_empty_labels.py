"""What a model costs under a taxonomy that is far larger than its rows."""

import numpy as np
import pytest

import hidec
from hidec.core.errors import DataError
from hidec.models import linear
from hidec.models.stack import shortlist
from hidec.models.stack.scorers import base
from samples import SHOP, file, shop_rows
from sentences import tiny_encoder

EMPTY = [f"kind{n % 7} > item{n * 7919}" for n in range(200)]


def fitted(tmp_path, empty, rows, **settings):
    tree = file(tmp_path, "tree.txt", "\n".join([*SHOP.names(range(1, len(SHOP))), *empty]))
    texts, labels = [text for text, _ in rows], [paths for _, paths in rows]
    return hidec.Classifier(settings=settings, taxonomy=tree).fit(texts, labels)


def test_among_very_many_labels_without_rows_each_has_weights_only_for_its_name(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(base, "MOST_EMPTY", 100)
    rows = shop_rows(60, multi_label=False)
    model = fitted(tmp_path, EMPTY, rows)
    assert model.predict([text for text, _ in rows]) == [paths for _, paths in rows]
    assert model.predict([x.replace(">", "") for x in EMPTY]) == [[path] for path in EMPTY]
    stack, label = model.model_.model, model.model_.taxonomy.label_index[EMPTY[9]]
    terms = stack.scorers["svm"].table._matrix[:, [label]].nonzero()[0]
    assert set() < set(terms) <= set(stack.terms.bags(["item71271 kind2"]).terms)


def test_very_many_labels_need_no_row_at_all(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "MOST_EMPTY", 100)
    model = fitted(tmp_path, EMPTY, [], **{"stack.encoder": str(tiny_encoder(tmp_path / "e"))})
    assert model.predict(["a paperback", "item71271"]) == [["books"], [EMPTY[9]]]


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_plain_svm_has_no_weights_for_labels_without_rows(tmp_path, monkeypatch, multi_label):
    rows = shop_rows(100, multi_label)
    texts, whole = [text for text, _ in rows], fitted(tmp_path, EMPTY, rows, model="linear")
    monkeypatch.setattr(linear, "MOST_SCORES", 3 * len(EMPTY))
    in_batches = fitted(tmp_path, EMPTY, rows, model="linear")
    assert in_batches.model_.model.batch_size == 3
    assert whole.model_.model.weights.shape[1] < len(SHOP)
    np.testing.assert_allclose(in_batches.predict_proba(texts), whole.predict_proba(texts), 1e-5)


def test_a_stack_refuses_rows_with_too_many_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(shortlist, "MOST_LABELS", 10)
    with pytest.raises(DataError, match=r"some rows have 12 labels.*limit is 10.*model=linear"):
        fitted(tmp_path, EMPTY, [(f"text {n}", EMPTY[n : n + 6]) for n in range(20)])
