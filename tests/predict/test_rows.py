"""A model of several columns reads the same text from a file, a record and a frame."""

import importlib
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import hidec
from hidec.predict.predictor import Job
from hidec.predict.rows import texts_from
from imports import PIPELINE
from samples import RELEASED, command, file, shop_rows

ROWS = [
    {"id": n, "Body": f"all about noise{n % 7} in many more words than that", "Title": text}
    for n, (text, _) in enumerate(shop_rows(200, multi_label=False))
]
# Some are wrong, or every confidence would be 1, whatever text the model is given.
LABELS = [x[0] if n % 5 else "books" for n, (_, x) in enumerate(shop_rows(200, multi_label=False))]
JOINED = [f"{row['Title']}\n{row['Body']}" for row in ROWS]
BODY_FIRST = ("--text-column", "Body", "--text-column", "Title")
LINEAR = {"model": "linear"}


def table(folder, name, rows=ROWS, without=()):
    frame = pd.DataFrame(rows).assign(labels=LABELS[: len(rows)]).drop(columns=list(without))
    return file(folder, name, frame.to_csv(index=False))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    options = *BODY_FIRST, "--out", folder / "model"
    assert command("train", table(folder, "rows.csv"), *options).exit_code == 0
    return folder / "model"


@pytest.fixture(scope="module")
def predictor(model):
    return hidec.Predictor.load(model)


@pytest.fixture
def texts_read(model, monkeypatch):
    """Runs `hidec predict`, and gives the texts that reached the model."""
    seen, answer = [], Job.answer
    monkeypatch.setattr(Job, "answer", lambda job, texts: seen.extend(texts) or answer(job, texts))
    return lambda *arguments: command("predict", model, *arguments) and seen


@pytest.fixture(params=["records", "pandas", "polars"])
def form(request):
    if request.param == "records":
        return iter
    return importlib.import_module(request.param).DataFrame


pytestmark = pytest.mark.filterwarnings("ignore:the model has")


def test_training_saves_the_columns_with_the_shortest_first(predictor):
    assert predictor.columns.text == ["Title", "Body"]


def test_rows_get_the_answers_of_their_joined_texts(predictor, form):
    assert predictor.joined(form(ROWS)) == JOINED
    assert predictor.answer(form(ROWS), top_k=2) == predictor.answer(JOINED, top_k=2)
    assert predictor.predict(form(ROWS)) == predictor.predict(JOINED)
    assert predictor.joined(form([{"id": 1, "text": "joined"}])) == ["joined"]


def test_rows_that_lack_a_column_are_refused_unless_the_columns_are_named(predictor, form):
    rows = [{"Title": "toolssaw", "text": "other"}]
    with pytest.raises(hidec.HidecError, match=r"lacks 'Body'.*text_columns"):
        predictor.predict(form(rows))
    assert predictor.predict(form(rows), text_columns=["title"]) == [["tools > saw"]]
    with pytest.raises(hidec.HidecError, match="no column 'Name'"):
        predictor.answer(form(rows), text_columns="Name")


@pytest.mark.parametrize("names", [["a", "b"], ["a", "c.d"]])
def test_one_record_does_not_borrow_the_keys_of_another(names):
    whole = {"a": "x", "b": None, "c": {"d": None}}
    assert texts_from([whole, whole], names) == ["x", "x"]
    with pytest.raises(hidec.HidecError, match=f"record 2 lacks '{names[1]}'"):
        texts_from([whole, whole, {"a": "x", "c": {"e": "y"}}, whole], names)


def test_a_column_named_text_does_not_stand_for_the_others_that_were_learnt_with_it():
    with pytest.raises(hidec.HidecError, match="lacks 'title'"):
        texts_from([{"text": "x"}], ["title", "text"])


@pytest.mark.parametrize(
    ("named", "text"),
    [("ba", "a b"), ("bx", "x b"), ("xa", "a x"), ("xba", "a b x"), ("yx", "y x")],
)
def test_named_columns_take_the_models_order(named, text):
    (joined,) = texts_from([{key: key for key in "abxy"}], ["a", "b"], list(named))
    assert joined.split() == text.split()


def test_fields_are_read_as_in_a_file(form):
    rows = [
        {"size": 7.0, "tags": ["red", "mug"], "data": {"name": "Enamel"}, "unread": [1]},
        {"size": None, "tags": None, "data": {"name": None}, "unread": [2]},
    ]
    assert texts_from(form(rows), ["DATA.name", "tags", "size"]) == ["Enamel\nred mug\n7", ""]


def test_the_values_that_pandas_holds_are_read():
    cells = [pd.NA, pd.NaT, np.nan, np.array(["red", "mug"]), ("blue", "cup"), np.int64(3)]
    frame = pd.DataFrame({0: pd.Series(cells, dtype=object)})
    for rows in (frame, frame.to_dict("records")):
        assert texts_from(rows, ["0"]) == ["", "", "", "red mug", "blue cup", "3"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a saw", "pass a list"),
        ({"text": "a saw"}, "not a dict"),
        (np.array([["a", "saw"]]), "single column"),
        ([["a", "saw"]], "only strings, or only dicts"),
        (["a saw", {"text": "a saw"}], "only strings, or only dicts"),
        ([{"title": "a saw"}], "record 0 lacks 'text'"),
        ([{"text": "a"}, {"text": {"a": "saw"}}], "record 1: 'text' must be a string"),
        (pd.DataFrame([["a", "saw"]], columns=["text", "text"]), "2 columns named 'text'"),
    ],
)
def test_other_input_is_refused(rows, cause):
    with pytest.raises(hidec.HidecError, match=cause):
        texts_from(rows)


def test_the_classifier_saves_the_columns_that_it_was_fitted_on(form, predictor, tmp_path):
    rows = [{"Body": row["Body"], "Title": row["Title"]} for row in ROWS]
    fitted = hidec.Classifier().fit(form(rows), LABELS)
    fitted.save(tmp_path / "model")
    assert hidec.Predictor.load(tmp_path / "model").answer(ROWS) == predictor.answer(ROWS)
    assert fitted.score(form(ROWS), LABELS) == fitted.score(JOINED, LABELS)
    np.testing.assert_array_equal(fitted.predict_proba(form(ROWS)), fitted.predict_proba(JOINED))
    with pytest.raises(hidec.HidecError, match="lacks 'Body'"):
        fitted.predict(form([{"Title": "toolssaw"}]))


def test_the_classifier_picks_named_columns_from_a_frame_and_keeps_its_index():
    frame = pd.DataFrame(ROWS, index=range(500, 700))
    classifier = hidec.Classifier(settings=LINEAR, text_columns=["Body", "Title"])
    assert cross_val_score(classifier, frame, LABELS, cv=2).min() > 0.6
    assert classifier.fit(frame, LABELS).model_.layout.text == ["Title", "Body"]
    assert classifier.answer(frame).index.equals(frame.index)


def test_the_classifier_does_not_read_the_labels_from_a_whole_table():
    frame = pd.DataFrame(ROWS).assign(path=LABELS, top=[x.split(" > ")[0] for x in LABELS])
    with pytest.raises(hidec.HidecError, match=r"in 'path', 'top'; .*text_columns"):
        hidec.Classifier().fit(frame, frame["path"])


@pytest.mark.parametrize("flags", [(), BODY_FIRST])
def test_the_command_joins_them_as_training_did(texts_read, tmp_path, flags):
    assert texts_read(table(tmp_path, "new.csv"), *flags) == JOINED


@pytest.mark.parametrize(
    "arguments",
    [
        "predict MODEL TABLE",
        "evaluate MODEL TABLE",
        "compare MODEL OLD TABLE",
        "compare OLD MODEL TABLE",
        "suggest MODEL TABLE --out OUT",
        "review MODEL TABLE --out OUT --port 0",
        "review MODEL TABLE --out OUT --port 0 --mislabelled",
        "train ROWS --val TABLE --out OUT",
    ],
)
def test_every_command_refuses_a_table_that_lacks_a_column(model, tmp_path, arguments):
    paths = {
        "MODEL": model,
        "OLD": RELEASED / "format-4/linear",
        "ROWS": model.with_name("rows.csv"),
        "TABLE": table(tmp_path, "new.csv", without=["Body"]),
        "OUT": tmp_path / "out.csv",
    }
    result = command(*(paths.get(word, word) for word in arguments.split()))
    assert result.exit_code == 1
    assert "new.csv lacks 'Body'" in result.stderr and "--text-column" in result.stderr


def test_a_table_may_be_joined_already(texts_read, tmp_path):
    assert texts_read(table(tmp_path, "new.csv", [{"text": text} for text in JOINED])) == JOINED


def test_a_table_may_lack_a_column_if_the_others_are_named(texts_read, tmp_path):
    titles = table(tmp_path, "new.csv", without=["Body"])
    assert texts_read(titles, "--text-column", "Title") == [row["Title"] for row in ROWS]


def test_a_model_of_one_column_finds_its_like(tmp_path):
    names = file(tmp_path, "new.csv", "sku,Product name\n1,toolssaw\n")
    assert "tools > saw" in command("predict", RELEASED / "format-4/linear", names).stdout


@pytest.mark.slow
def test_records_need_no_data_frame_library(model):
    code = (
        "import sys, hidec; predictor = hidec.Predictor.load(sys.argv[1]);"
        " predictor.answer([{'Title': 'toolssaw', 'Body': None}]);"
        " assert not {'pandas', 'polars', 'hidec.ingest'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, model], cwd=PIPELINE, check=True)
