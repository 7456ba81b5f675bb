"""The SVM for each parent, against scikit-learn's on that parent's rows."""

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.svm import LinearSVC

from hidec.core.progress import silent
from hidec.evaluation.metrics import f1_scores
from hidec.models import folder
from hidec.models.trained import TrainedModel
from samples import SHOP, node, shop_task, tiny_spec

SPEC = tiny_spec(model="linear", **{"linear.top_down": True})


def test_a_step_is_learnt_from_its_parents_rows_alone():
    task, parent, child = shop_task(True), node(SHOP, "food"), node(SHOP, "food > other")
    model, gold = SPEC.fit(task, 1, "cpu", silent), task.train.labels.toarray()
    train, val = (
        sparse.hstack([x.transform(side.texts) for x in model.vectorisers]).toarray()
        for side in (task.train, task.val)
    )
    own = LinearSVC(dual=True, random_state=1).fit(
        train[gold[:, parent]], gold[gold[:, parent], child]
    )
    p = model.probabilities(task.val.texts)
    logits = special.logit(p[:, child] / p[:, parent])
    assert np.corrcoef(logits, own.decision_function(val))[0, 1] > 0.9999


@pytest.mark.parametrize("multi_label", [True, False])
def test_it_learns_to_stop_at_inner_nodes_and_is_stored(multi_label, tmp_path):
    task = shop_task(multi_label)
    folder.save(TrainedModel(SPEC.fit(task, 1, "cpu", silent)), tmp_path / "model")
    predicted = folder.load(tmp_path / "model").predict(task.val.texts)
    assert f1_scores(SHOP, task.val.labels, predicted.sets)["micro_f1"] > 0.95
    assert predicted.end_tokens.any()
