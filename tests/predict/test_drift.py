"""The warning about rows that are unlike the training rows."""

import pytest

import hidec
from samples import command, file, shop_rows


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    hidec.Classifier().fit(*zip(*shop_rows(200, False), strict=True)).save(folder)
    return folder


@pytest.mark.parametrize(
    ("own", "foreign", "blank", "warns"),
    [(60, 0, 0, False), (60, 3, 60, False), (0, 60, 0, True), (60, 60, 0, True), (0, 5, 0, False)],
)
def test_predict_warns_of_a_file_of_another_kind(own, foreign, blank, warns, model, tmp_path):
    texts = [text for text, _ in shop_rows(own, False, seed=3)]
    texts += [f"zither {n}" for n in range(foreign)] + [""] * blank
    table = file(tmp_path, "new.csv", "id,text\n" + "\n".join(f"1,{text}" for text in texts))
    said = command("predict", model, table, "--out", tmp_path / "out.csv")
    assert said.exit_code == 0
    assert ("look unlike the training rows" in said.output) == warns
