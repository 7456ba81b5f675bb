import json
import subprocess
import sys

import pytest
from reviewing import APPLE, LINEAR, PEAR, change, client_for, decided_in, jsonl, steps

from hidec.cli.review import prepared
from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.ingest.rows import Row
from hidec.predict.guesses import guesses_of, label_paths
from hidec.predict.predictor import Predictor
from hidec.train.out_of_fold import JUDGE
from hidec.web.review import decisions, questions
from hidec.web.review.decisions import key_of
from hidec.web.review.secret import own_secret
from imports import PIPELINE
from samples import DIAMOND, RELEASED, SHOP, command, shop_rows

DECISION = [change("fruitapple", PEAR)]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.csv"


def client_of(out, rows=("fruitapple", "toolssaw"), model=LINEAR):
    review = prepared(model, jsonl(out.parent, rows), out, Layout(), mislabelled=False)
    return client_for(review)


def rows_of(client):
    return client.get("/review").json()["rows"]


def decided_of(client):
    return dict(client.get("/review").json()["decided"])


def test_each_text_is_asked_once_in_the_files_order_with_its_context(out):
    suggested = {"predicted": "books", "confidence": 0.2, "correction": "", "note": " "}
    texts = ["toolssaw", " ", "fruitapple", "ToolsSaw"]
    rows = rows_of(client_of(out, [{"id": n, "text": x} | suggested for n, x in enumerate(texts)]))
    assert [(row["text"], row["context"], row["guesses"][0]["paths"]) for row in rows] == [
        ("toolssaw", [["id", "0"]], steps("tools > saw")),
        ("fruitapple", [["id", "2"]], steps(APPLE)),
    ]


def test_rows_that_were_corrected_in_the_table_are_not_asked_again(out):
    cells = {"fruitapple": "ok", "toolssaw": ""}
    rows = [{"text": text, "predicted": "books", "correction": x} for text, x in cells.items()]
    (row,) = rows_of(client := client_of(out, rows))
    assert row["text"] == "toolssaw"
    assert f"data.jsonl {out} " in client.get("/review").json()["next"]["command"]
    client.post("/decisions", json=[change("toolssaw", "books")])
    assert out.read_text().startswith("text,predicted,labels,")


def test_the_parts_of_a_split_node_are_offered_first(out):
    split = {"text": "fruitapple", "old labels": "tools", "choices": "tools > saw | gone | books"}
    (row,) = rows_of(client_of(out, [split]))
    offered = [" > ".join(path) for guess in row["guesses"] for path in guess["paths"]]
    assert offered[:3] == ["tools > saw", "books", APPLE] and len(offered) == len(set(offered))


@pytest.mark.parametrize(
    "model",
    [
        "format-1/per-parent",
        "format-2/blend",
        "format-3/stack",
        "format-6/auto",
        "format-8/no-rows",
    ],
)
def test_any_kind_of_model_has_guesses_that_can_be_chosen(out, model):
    client = client_of(out, model=RELEASED / model)
    row = rows_of(client)[0]
    assert len(row["guesses"]) > 1
    for guess in row["guesses"]:
        paths = list(map(" > ".join, guess["paths"]))
        client.post("/decisions", json=[change("fruitapple", *paths)])
        assert decided_in(out) == {"fruitapple": paths}
        client.post("/decisions", json=[change("fruitapple", was=paths)])
    chances = [guess["confidence"] for guess in row["guesses"] if guess["confidence"] is not None]
    assert chances == sorted(chances, reverse=True)


def test_a_model_without_calibration_shows_no_confidence(out):
    row = rows_of(client_of(out, model=RELEASED / "format-1/linear"))[0]
    assert {guess["confidence"] for guess in row["guesses"]} == {None}


def test_an_answer_of_several_paths_is_offered_whole_and_in_parts():
    rows = [Row("", x, [tuple(p.split(" > ")) for p in paths]) for x, paths in shop_rows(150, True)]
    (guesses,) = guesses_of(JUDGE.fit(rows, SHOP), ["fruitapple toolssaw"])
    assert sorted(map(" > ".join, guesses[0].paths)) == [APPLE, "tools > saw"]
    assert [guess.paths for guess in guesses[1:3]] == [[path] for path in guesses[0].paths]


def test_a_label_with_two_parents_is_offered_once():
    (path,) = label_paths(DIAMOND, ["d"])
    assert path[-2:] == ("C", "D")


def test_a_long_table_is_reviewed_in_batches(out, monkeypatch):
    monkeypatch.setattr(questions, "MOST_UNDECIDED", 2)
    client = client_of(out, texts := ["fruitapple", "b", "c", "d"])
    assert [row["text"] for row in rows_of(client)] == texts[:2]
    client.post("/decisions", json=DECISION)
    for order in (texts, [*texts[1:], texts[0]]):  # a decided row stays, wherever it stands
        assert {row["text"] for row in rows_of(client_of(out, order))} == set(texts[:3])


def test_a_change_holds_only_if_it_starts_from_what_is_saved(out):
    client = client_of(out)
    client.post("/decisions", json=DECISION)
    stale = [change("fruitapple", APPLE), change("fruitapple", was=[APPLE])]
    reply = client.post("/decisions", json=[*stale, change("toolssaw", "books")])
    assert decided_in(out) == {"fruitapple": [PEAR], "toolssaw": ["books"]}
    assert reply.json() == [[key_of("fruitapple"), steps(PEAR)], [key_of("toolssaw"), [["books"]]]]


def test_changes_may_be_sent_again_when_their_reply_is_lost(out):
    client, undo = client_of(out), change("fruitapple", was=[PEAR])
    for changes in (DECISION, *[[*DECISION, undo, change("fruitapple", APPLE)]] * 2):
        client.post("/decisions", json=changes)
    assert decided_in(out) == {"fruitapple": [APPLE]}


def test_the_secret_lasts_and_only_its_owner_can_read_it(tmp_path):
    secret, stored = own_secret(), tmp_path / "cache/review-secret"
    assert own_secret() == secret and len(secret) > 20
    assert stored.stat().st_mode & 0o777 == 0o600
    stored.write_text("")
    assert own_secret() not in ("", secret)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "shop.example"}, 400),
        ({"Origin": "http://shop.example"}, 403),
        ({"Origin": "http://127.0.0.1:8002"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_sites_can_neither_read_nor_post(out, headers, status):
    client = client_of(out)
    assert client.get("/review", headers=headers).status_code == status
    assert client.post("/decisions", json=DECISION, headers=headers).status_code == status
    assert not out.exists()


def test_a_link_on_another_site_may_open_the_page(out):
    assert client_of(out).get("/", headers={"Sec-Fetch-Site": "cross-site"}).is_success


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "text/plain"}])
def test_a_decision_must_be_sent_as_json(out, headers):
    reply = client_of(out).post("/decisions", content=json.dumps(DECISION), headers=headers)
    assert (reply.status_code, out.exists()) == (415, False)


@pytest.mark.parametrize(
    ("decided", "cause"),
    [(change("mug", PEAR), "another review"), (change("toolssaw", "mugs"), "no 'mugs'")],
)
def test_another_reviews_page_decides_nothing(out, decided, cause):
    reply = client_of(out).post("/decisions", json=[*DECISION, decided])
    assert cause in reply.json()["detail"]
    assert not out.exists()


def test_a_decision_that_cannot_be_written_does_not_count(out, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(decisions, "write_table", full)
    reply = (client := client_of(out)).post("/decisions", json=DECISION)
    assert reply.json() == {"detail": f"{out} cannot be written: No space left on device"}
    assert decided_of(client) == {}


@pytest.mark.slow
def test_training_takes_the_decision_and_not_the_old_label(out, tmp_path):
    rows = [{"text": text, "category": paths} for text, paths in shop_rows(60, False)]
    client = client_of(out, [*rows, {"text": "fruitapple", "category": [APPLE]}])
    client.post("/decisions", json=DECISION)
    command("train", tmp_path / "data.jsonl", out, "--out", tmp_path / "model")
    assert Predictor.load(tmp_path / "model").predict(["fruitapple"]) == [[PEAR]]


def test_a_table_without_texts_is_refused(out):
    with pytest.raises(DataError, match="has no row with a text"):
        client_of(out, [" "])


@pytest.mark.parametrize(
    ("name", "cause"), [("data.jsonl", "would replace an input"), ("out.doc", "must end in one of")]
)
def test_a_bad_output_is_one_line(tmp_path, name, cause):
    data = jsonl(tmp_path, ["mug"])
    result = command("review", LINEAR, data, "--out", tmp_path / name, "--port", 0)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr


@pytest.mark.slow
def test_it_imports_no_torch():
    code = "import sys, hidec.cli.review, hidec.train.out_of_fold; print('torch' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code], cwd=PIPELINE, text=True)
    assert said == "False\n"
