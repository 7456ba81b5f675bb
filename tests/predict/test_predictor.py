import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import hidec
from imports import PIPELINE
from samples import RELEASED, command, shop_rows

DEFAULT = RELEASED / "format-5/auto"


def test_it_answers_as_the_command_and_the_classifier_do():
    answers = hidec.Predictor.load(DEFAULT).answer(["toolssaw"], top_k=2)
    printed = command("predict", DEFAULT, "--text", "toolssaw", "--top-k", 2).stdout
    assert json.loads(printed) == {"text": "toolssaw", **answers[0]}
    assert (
        hidec.Classifier.load(DEFAULT).answer(["toolssaw"], top_k=2).to_dict("records") == answers
    )
    assert answers[0]["predicted"] == ["tools > saw"]


def test_a_missing_value_is_a_blank_text():
    assert hidec.Predictor.load(DEFAULT).predict([None, float("nan"), pd.NA, " "]) == [[]] * 4


@pytest.mark.slow
def test_threads_may_share_one():
    predictor = hidec.Predictor.load(DEFAULT)
    batches = [[text] for text, _ in shop_rows(60, multi_label=True, seed=5)]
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
@pytest.mark.slow
def test_a_linear_model_predicts_without_the_training_libraries(use):
    heavy = "{'torch', 'numba', 'pandas', 'sklearn'}"
    code = f"import sys; {use}; print(sorted({heavy} & set(sys.modules)))"
    arguments = [sys.executable, "-c", code, RELEASED / "format-5/linear"]
    answer, imported = subprocess.check_output(arguments, cwd=PIPELINE, text=True).splitlines()
    assert ("tools > saw" in answer, imported) == (True, "[]")
