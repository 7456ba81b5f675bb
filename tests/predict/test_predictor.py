import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import hidec
from imports import PIPELINE
from samples import RELEASED, command, shop_rows

DEFAULT, STACK = RELEASED / "format-5/auto", RELEASED / "format-7/auto"
TEXTS = [text for text, _ in shop_rows(300, multi_label=True, seed=5)]


def test_it_answers_as_the_command_and_the_classifier_do():
    answers = hidec.Predictor.load(DEFAULT).answer(["toolssaw"], top_k=2)
    printed = command("predict", DEFAULT, "--text", "toolssaw", "--top-k", 2).stdout
    assert json.loads(printed) == {"text": "toolssaw", **answers[0]}
    assert (
        hidec.Classifier.load(DEFAULT).answer(["toolssaw"], top_k=2).to_dict("records") == answers
    )
    assert answers[0]["predicted"] == ["tools > saw"]


@pytest.mark.parametrize("under", ["food > fruit", "food>fruit", " food  >  fruit "])
def test_a_branch_is_found_however_its_path_is_spaced(under):
    (answer,) = hidec.Predictor.load(STACK).answer(["fruitpear"], under=under)
    assert answer["predicted"] == ["food > fruit > pear"]


def test_a_missing_value_is_a_blank_text():
    assert hidec.Predictor.load(DEFAULT).predict([None, float("nan"), pd.NA, " "]) == [[]] * 4


def test_a_text_gets_the_same_answer_alone_and_in_a_batch():
    predictor = hidec.Predictor.load(STACK)
    together, alone = predictor.answer(TEXTS), [predictor.answer([x])[0] for x in TEXTS]
    assert predictor.predict(TEXTS) == [x["predicted"] for x in together]
    assert alone == [x | {"confidence": pytest.approx(x["confidence"], abs=2e-4)} for x in together]


def test_mapped_weights_outlive_their_folder_and_a_pickle_needs_none(tmp_path):
    predictor = hidec.Predictor.load(shutil.copytree(STACK, tmp_path / "model"))
    expected, pickled = predictor.answer(TEXTS), pickle.dumps(predictor)
    hidec.Classifier.load(DEFAULT).save(tmp_path / "model")
    assert predictor.answer(TEXTS) == pickle.loads(pickled).answer(TEXTS) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's mappings")
def test_weights_that_are_written_over_give_an_error_and_no_wrong_answer(tmp_path):
    weights = shutil.copytree(STACK, tmp_path / "model") / "weights.safetensors"
    predictor, classifier = (x.load(weights.parent) for x in (hidec.Predictor, hidec.Classifier))
    assert str(weights) in Path("/proc/self/maps").read_text()
    weights.write_bytes(b"")
    with pytest.raises(hidec.HidecError, match="written over while in use"):
        predictor.predict(["toolssaw"])
    assert classifier.predict(["toolssaw"]) == [["tools > saw"]]


@pytest.mark.parametrize("stored", [DEFAULT, STACK], ids=["hybrid", "stack"])
@pytest.mark.slow
def test_threads_may_share_one(stored):
    predictor, batches = hidec.Predictor.load(stored), [[text] for text in TEXTS[:60]]
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(predictor.answer, batches))
    assert shared == list(map(predictor.answer, batches))


@pytest.mark.parametrize(
    "use",
    [
        "import hidec; print(hidec.Predictor.load(sys.argv[1]).predict(['toolssaw']))",
        "from hidec.cli import app;"
        " app(['predict', sys.argv[1], '--text', 'toolssaw'], standalone_mode=False)",
    ],
    ids=["library", "command"],
)
@pytest.mark.parametrize("stored", [RELEASED / "format-5/linear", STACK], ids=["linear", "stack"])
@pytest.mark.slow
def test_prediction_needs_none_of_the_training_libraries(use, stored):
    heavy = "{'torch', 'numba', 'pandas', 'sklearn', 'yaml'}"
    code = f"import sys; {use}; print(sorted({heavy} & set(sys.modules)))"
    arguments = [sys.executable, "-c", code, stored]
    answer, imported = subprocess.check_output(arguments, cwd=PIPELINE, text=True).splitlines()
    assert ("tools > saw" in answer, imported) == (True, "[]")
