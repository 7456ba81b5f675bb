import copy

import numpy as np
import pytest
import torch

from hidec.core.errors import SettingsError
from hidec.core.progress import silent
from hidec.study.analysis.attention import attention_of, choose_document, shared_attention
from hidec.study.analysis.class_space import class_space
from hidec.study.analysis.cost import CostComparison, class_counts
from samples import ONE_EPOCH, SHOP, sets, shop_task, tiny_spec

TEST = shop_task(True).val


def model_with(head):
    return tiny_spec(head=head, **ONE_EPOCH).fit(shop_task(True), 1, "cpu", silent)


def test_class_counts_by_hand():
    # The first has 3 labels and 3 + 2 + 2 candidates; the second has 1, and the root's 3.
    gold = sets(SHOP, ["food > fruit > pear"], ["books"])
    assert class_counts(SHOP, gold) == {"C": 9, "C1": 2, "C2": 5}


@pytest.mark.slow
def test_costs_follow_their_formulas():
    hidec = model_with("hidec")
    comparison = CostComparison(hidec, {"flat": model_with("flat").head}, TEST)
    first, *_, last = comparison.growth()
    for point in (first, last):
        costs = point["costs"]
        assert costs["flat"]["decoder"] == 2 * hidec.encoder.width * point["labels"]
        assert costs["local"]["encoder"] == 4 * costs["hidec"]["encoder"] > 0
    assert last["labels"] > 1000 * first["labels"]
    assert 1 < last["costs"]["hidec"]["decoder"] / first["costs"]["hidec"]["decoder"] < 1.1
    assert comparison.on_corpus()["hidec"]["parameters"] == hidec.parameter_count()


def test_attention_weights_match_the_words_and_the_decoded_sequence():
    found = attention_of(model_with("hidec"), TEST, choose_document(TEST, TEST.labels, 7))
    weights = np.array(found["text_attention"])
    assert found["words"] == list(TEST.texts)[7].split()
    assert weights.shape[2:] == (len(found["sequence"]), len(found["words"]))
    np.testing.assert_allclose(weights.sum(axis=-1), 1, atol=1e-5)
    assert {path.split(" > ")[-1] for path in found["predicted"]} < set(found["sequence"])


def test_an_unknown_document_lists_some_ids():
    with pytest.raises(SettingsError, match="some that exist: 0, 1"):
        choose_document(TEST, TEST.labels, "HP:1")


def test_the_silhouette_rises_when_classes_gather_by_top_level():
    model = model_with("flat")
    start = copy.deepcopy(model)
    before, tops = class_space(model, start), SHOP.lineage[SHOP.node_of_label, 1]
    with torch.no_grad():
        model.head.classifier.weight[np.arange(len(tops)), tops] += 10
    after = class_space(model, start)
    assert max(before["silhouette"], before["silhouette_2d"]) < 0.5
    assert min(after["silhouette"], after["silhouette_2d"]) > 0.8
    assert after["cosine_to_start"] < 0.5 < before["cosine_to_start"] == pytest.approx(1)
    assert after["cosine_across_branches"] < 0.2 < 0.5 < after["cosine_of_siblings"]


def test_nodes_share_their_attention_when_their_queries_are_the_same():
    model = tiny_spec().fit(shop_task(True), 1, "cpu", silent)
    assert min(shared_attention(model, TEST)[0]) < 1
    with torch.no_grad():
        model.head.layers[0].text_attention.query.weight.zero_()
    assert shared_attention(model, TEST) == [[1, 1]]
