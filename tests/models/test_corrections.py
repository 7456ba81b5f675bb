"""A corrected text gets its correction from every kind of model, by every way of asking."""

from dataclasses import replace

import numpy as np
import pytest

import hidec
from hidec.core.texts import Texts
from hidec.ingest.sources import rows_of_lists
from hidec.models import folder
from hidec.train.fit import Training
from samples import ONE_EPOCH, SHOP, TINY, files_of, node, shop_rows

TEXT, OTHER = "noise1 fruitapple secret", "noise2 fruitapple"


@pytest.fixture(scope="module", params=[{}, {"model": "linear"}, TINY | ONE_EPOCH], ids=str)
def settings(request):
    return request.param


@pytest.fixture(scope="module", params=[["tools"], ["books", "tools > saw"]], ids=str)
def paths(request):
    return request.param


@pytest.fixture(scope="module")
def saved(settings, paths, tmp_path_factory):
    rivals = [(f"{TEXT} {n}", ["food > fruit > apple"]) for n in range(20)]
    texts, labels = zip(*shop_rows(100, len(paths) > 1), *rivals, (TEXT, paths), strict=True)
    *rows, last = rows_of_lists(list(texts), list(labels), known=SHOP)
    model = Training("auto", 1, settings).fit([*rows, replace(last, is_correction=True)], SHOP)
    folder.save(model, path := tmp_path_factory.mktemp("model"))
    return path


@pytest.mark.filterwarnings("ignore:the model has")
def test_the_correction_is_the_answer_and_other_texts_keep_theirs(saved, paths):
    predictor = hidec.Predictor.load(saved)
    plain = hidec.Predictor(replace(predictor.model, corrections={}))
    texts = [OTHER, f" {TEXT.upper()}"]
    assert plain.predict(texts)[1] != paths
    assert predictor.predict(texts) == [plain.predict(texts)[0], paths]
    asked = {"precision": 0.999, "top_k": 2}
    other, own = predictor.answer(texts, **asked)
    assert other == plain.answer(texts, **asked)[0]
    expected = {"predicted": paths, "confidence": 1, "review": "", "confidence_2": 0}
    assert own.items() >= expected.items()
    p = predictor.model.probabilities(Texts.of(texts))[1]
    assert SHOP.names(np.flatnonzero(p == 1))[-1] == paths[-1] and p[node(SHOP, "food")] == 0


@pytest.mark.filterwarnings("ignore:the model has")
def test_a_correction_outside_the_subtree_gives_way(saved, paths):
    (inside,), (outside,) = (
        hidec.Predictor.load(saved).answer([TEXT], under=under) for under in ("tools", "food")
    )
    assert inside["predicted"] == paths[-1:]
    assert outside["predicted"][0].startswith("food")


def test_only_a_hash_of_the_text_is_kept_for_it(saved):
    (content,) = (x for name, x in files_of(saved).items() if name.name == "corrections.json")
    assert b"secret" not in content


def test_a_corrected_test_row_stays_unknown():
    rows = rows_of_lists(*map(list, zip(*shop_rows(40, False), strict=True)))
    rows[0] = replace(rows[0], split="test", is_correction=True)
    assert Training("auto", 1).fit(rows, SHOP).corrections == {}
