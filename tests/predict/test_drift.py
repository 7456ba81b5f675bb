"""The warning about rows that are unlike the training rows."""

import pytest

import hidec
from samples import command, file, shop_rows


def products(size, seed):
    """Each has a word of its own, or too few could be held out as near-duplicates of none."""
    return [(f"{x} sku{seed}n{n}", y) for n, (x, y) in enumerate(shop_rows(size, False, seed))]


@pytest.fixture(scope="module", params=["stack", "linear"])
def model(request, tmp_path_factory):
    folder, classifier = tmp_path_factory.mktemp("model"), hidec.Classifier()
    classifier.set_params(settings={"model": request.param})
    classifier.fit(*zip(*products(1000, seed=0), strict=True)).save(folder)
    return folder


@pytest.mark.parametrize(
    ("own", "foreign", "blank", "warns"),
    [(60, 0, 0, False), (60, 3, 60, False), (0, 60, 0, True), (60, 60, 0, True), (0, 5, 0, False)],
)
def test_texts_of_another_kind_are_reported(own, foreign, blank, warns, model, tmp_path, recwarn):
    texts = [text for text, _ in products(own, seed=3)]
    texts += [f"zither {n}" for n in range(foreign)] + [""] * blank
    table = file(tmp_path, "new.csv", "id,text\n" + "\n".join(f"1,{text}" for text in texts))
    said = command("predict", model, table, "--out", tmp_path / "out.csv")
    assert said.exit_code == 0
    assert ("look unlike the training rows" in said.output) == warns
    hidec.Predictor.load(model).answer(texts)
    drift = [x for x in recwarn if "look unlike" in str(x.message)]
    assert [(str(x.message) in said.output, x.filename) for x in drift] == [
        (True, __file__)
    ] * warns


def test_foreign_words_are_a_sign_of_their_own(model):
    job = hidec.Predictor.load(model).job()
    for n in range(30):
        job.answer([f"zither harp lute oboe {n} noise1 noise2 fruitapple"])
    assert len([sign for sign in job.drift.signs if "familiar" in sign]) == 1
