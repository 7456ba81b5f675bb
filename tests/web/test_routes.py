import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import CORRECTED, LINEAR, SAW, client_of, save_model

from hidec import Classifier, Predictor
from hidec.web.api import replies
from samples import RELEASED, command, shop_rows

TEXTS = ["toolssaw", " ", "noise1 fruitapple", "ünheard 東京"]
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def client(tmp_path):
    with client_of(LINEAR, tmp_path) as started:
        yield started


@pytest.mark.parametrize("texts", [[], TEXTS, TEXTS * 5], ids=["none", "inline", "threaded"])
@pytest.mark.parametrize(
    "options",
    [{}, {"top_k": 3, "precision": 0.9}, {"under": "food", "ids": True, "by_level": True}],
)
def test_it_answers_as_the_predictor_does(client, texts, options):
    reply = client.post("/predict", json={"texts": texts, **options}).json()
    with pytest.warns(UserWarning) as warned:
        assert reply["answers"] == Predictor.load(LINEAR).answer(texts, **options)
    assert reply["warning"] == str(warned[0].message)


@pytest.mark.slow
def test_it_serves_a_model_with_folders_inside(tmp_path):
    with client_of(RELEASED / "format-6/auto", tmp_path) as client:
        assert client.post("/predict", json=SAW).json()["answers"][0]["predicted"] == [
            "tools > saw"
        ]
        assert client.post("/explain", json={"text": "toolssaw"}).json()["steps"]


def test_an_explanation_names_each_step_and_its_words(client):
    reply = client.post("/explain", json={"text": "noise1 toolssaw"}).json()
    assert reply["predicted"] == ["tools > saw"]
    steps = [(x["parent"], x["choice"]["name"], x["words"][0][0]) for x in reply["steps"]]
    assert steps == [([], "tools", "toolssaw"), (["tools"], "saw", "toolssaw")]


@pytest.mark.parametrize("word", ["men's", "men\u2019s", "t-shirt", "3.5"])
def test_a_reason_is_a_whole_word(word):
    texts = [f"{x} n{n}" for n in range(12) for x in (word, "men shirt 3")]
    model = Classifier(settings={"model": "stack"}).fit(texts, ["a", "b"] * 12).model_
    (step,) = replies.explained(Predictor(model), f"{word}, blue").steps
    assert [reason for reason, _ in step.words] == [word]


def test_a_correction_is_not_given_the_models_reasons(tmp_path):
    with client_of(model := save_model(tmp_path / "model"), tmp_path) as client:
        given, found = (
            client.post("/explain", json={"text": x}).json() for x in (CORRECTED, "saw")
        )
    assert given == {"predicted": ["books"], "confidence": 1, "correction": True, "steps": []}
    assert found["steps"] and not found["correction"]
    assert command("explain", model, CORRECTED).stdout.endswith("not the model's own finding.\n")


def test_records_are_joined_as_in_training(tmp_path):
    with client_of(save_model(tmp_path / "model"), tmp_path) as client:

        def ask(**body):
            return client.post("/predict", json=body).json()

        assert client.get("/health").json()["text_columns"] == ["title", "body"]
        records = [{"id": 1, "body": "to fruitapple", "title": "a guide"}]
        assert ask(records=records) == ask(texts=[CORRECTED])
        lacking = [*records, {"title": "toolssaw"}]
        assert "record 1 lacks 'body'" in ask(records=lacking)["detail"]
        assert ask(records=lacking, text_columns=["title"]) == ask(texts=["a guide", "toolssaw"])


@pytest.mark.parametrize("path", ["/health", "/", "/docs", "/metrics", "/static/style.css"])
def test_head_is_answered_like_get(client, path):
    reply = client.head(path)
    assert (reply.status_code, reply.content) == (200, b"")


def test_it_says_which_model_it_has(client):
    assert client.get("/health").json()["provenance"] == Predictor.load(LINEAR).model.provenance
    taxonomy = client.get("/taxonomy").json()
    assert taxonomy["labels"][0] == {"id": "books", "name": "books", "parents": []}
    assert "food > fruit > pear" in taxonomy["paths"]


REFUSED = [
    ("/predict", b"", 422, "the body: Field required"),
    ("/predict", b'{"texts": ["a"', 422, "not JSON"),
    ("/predict", b'["a"]', 422, "the body:"),
    ("/predict", b'{"texts": ["\xff"]}', 400, "utf-8"),
    ("/predict", b"[" * 40_000, 400, "recursion"),
    ("/predict", b'{"texts": "a"}', 422, "texts: Input should be a valid list"),
    ("/predict", b"{}", 422, "send either texts or records"),
    ("/predict", b'{"texts": [], "records": []}', 422, "either texts or records"),
    ("/predict", b'{"records": ["a"]}', 422, "records.0"),
    ("/predict", b'{"records": [{"\\ud800": 1}]}', 422, "record 0 lacks 'text'"),
    ("/predict", b'{"records": [{"text": [1]}]}', 422, "must be a string"),
    ("/predict", b'{"records": [%s{}]}' % (b"{}," * 20), 413, "the limit is 20"),
    ("/predict", b'{"texts": ["a", NaN]}', 422, "texts.1"),
    ("/predict", b'{"texts": [], "precision": NaN}', 422, "precision"),
    ("/predict", b'{"texts": [], "precision": 95}', 422, "less than 1"),
    ("/predict", b'{"texts": [], "top_k": 0}', 422, "top_k"),
    ("/predict", b'{"texts": [], "top_k": %s}' % (b"9" * 4_000), 422, "top_k"),
    ("/predict", b'{"texts": [], "topk": 2}', 422, "topk is not an option"),
    ("/predict", b'{"texts": [], "%s": 2}' % (b"k" * 40_000), 422, "is not an option"),
    ("/predict", b'{"texts": [], "\\ud800": 2}', 422, "unicode"),
    ("/predict", b'{"texts": [], "under": "\\ud800"}', 422, "under"),
    ("/predict", b'{"texts": [], "under": ""}', 422, "not in the model's taxonomy"),
    ("/predict", b'{"texts": [], "under": "%s"}' % (b"x" * 2_000), 422, "has: books, food"),
    ("/predict", b'{"texts": [%s""]}' % (b'"",' * 20), 413, "21 texts, and the limit is 20"),
    ("/predict", b" " * 50_001, 413, "50,000 bytes"),
    ("/explain", b'{"text": " "}', 422, "blank"),
    ("/explain", b'{"text": "\\ud800"}', 422, "unicode"),
    ("/explain", b'{"text": "%s"}' % (b"x" * 10_001), 422, "10000 characters"),
]


@pytest.mark.parametrize(("route", "body", "status", "cause"), REFUSED, ids=[x[3] for x in REFUSED])
def test_a_bad_request_is_told_why_in_a_few_words(client, route, body, status, cause):
    reply = client.post(route, content=body, headers=JSON)
    assert (reply.status_code, len(reply.text) < 600) == (status, True)
    assert cause in reply.json()["detail"]


def test_half_a_surrogate_pair_in_a_text_is_answered(client):
    reply = client.post("/predict", content=b'{"texts": ["toolssaw \\ud83d"]}', headers=JSON)
    assert reply.json()["answers"][0]["predicted"] == ["tools > saw"]


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "application/x-www-form-urlencoded"}])
def test_a_forgotten_content_type_is_named(client, headers):
    reply = client.post("/predict", content=b'{"texts": []}', headers=headers)
    assert (reply.status_code, "Content-Type" in reply.text) == (415, True)


def test_a_chunked_body_has_the_same_limit(client):
    reply = client.post("/predict", content=iter([b" " * 30_000] * 2), headers=JSON)
    assert "content-length" not in reply.request.headers
    assert (reply.status_code, "50,000 bytes" in reply.json()["detail"]) == (413, True)


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_of_exactly_the_limit_is_answered(client, is_chunked):
    body = b'{"texts": []}'.ljust(50_000)
    assert client.post(
        "/predict", content=iter([body]) if is_chunked else body, headers=JSON
    ).is_success


@pytest.mark.parametrize(
    ("route", "body", "work"),
    [("/predict", {"texts": ["a"] * 20}, "answers"), ("/explain", {"text": "a"}, "explained")],
)
def test_large_work_leaves_small_requests_alone(client, monkeypatch, route, body, work):
    started, finish, original = threading.Event(), threading.Event(), getattr(replies, work)

    def held(*arguments):
        monkeypatch.setattr(replies, work, original)
        started.set()
        assert finish.wait(20)
        return original(*arguments)

    monkeypatch.setattr(replies, work, held)
    with ThreadPoolExecutor() as pool:
        large = pool.submit(client.post, route, json=body)
        assert started.wait(20)
        small = [client.get("/health"), client.post("/predict", json=SAW)]
        finish.set()
        assert [reply.status_code for reply in (*small, large.result())] == [200] * 3


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:80", 200), ("[::1]:80", 200), ("shop.test", 400), ("127.0.0.1.shop.test", 400)],
)
def test_a_local_server_refuses_other_names(client, tmp_path, host, status):
    assert client.get("/health", headers={"Host": host}).status_code == status
    public = client_of(LINEAR, tmp_path, loopback_only=False)
    assert public.get("/health", headers={"Host": host}).status_code == 200


def test_a_token_guards_all_but_the_health_and_the_pages(tmp_path):
    with client_of(LINEAR, tmp_path, token="sesame") as client:
        for path in ("/health", "/", "/docs", "/openapi.json", "/static/style.css"):
            assert client.get(path).status_code == 200
        for path in ("/predict", "/explain", "/taxonomy", "/metrics"):
            assert client.get(path).status_code == 401
        offered = [b"Bearer sesame", b"bearer sesame", b"Bearer s\xe9same", b"Basic sesame", b""]
        got = [client.post("/predict", json=SAW, headers={"Authorization": x}) for x in offered]
        assert [reply.status_code for reply in got] == [200, 200, 401, 401, 401]
        causes = [re.match(r"the token is (\w+)", x.json()["detail"])[1] for x in got[2:]]
        assert causes == ["wrong", "missing", "missing"]


def test_a_token_may_end_in_a_byte_that_is_a_space_in_latin_1(tmp_path):
    with client_of(LINEAR, tmp_path, token="voilà") as client:
        assert client.get(
            "/taxonomy", headers={"Authorization": "Bearer voilà".encode()}
        ).is_success


def test_the_description_says_which_routes_need_the_token(client, tmp_path):
    assert "security" not in client.get("/openapi.json").text
    guarded = client_of(LINEAR, tmp_path, token="sesame")
    api = guarded.get("/openapi.json").json()
    assert api["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    for path, methods in api["paths"].items():
        for method, route in methods.items():
            assert bool(route["security"]) == (guarded.request(method, path).status_code == 401)


def test_drift_is_in_the_reply_and_its_signs_are_in_the_metrics(tmp_path):
    Classifier().fit(*zip(*shop_rows(300, False), strict=True)).save(tmp_path / "model")
    own, foreign = [x for x, _ in shop_rows(30, False, 3)], [f"zither {n}" for n in range(40)]
    with client_of(tmp_path / "model", tmp_path, max_rows=50) as client:
        usual, drifted = (
            client.post("/predict", json={"texts": [*x, ""], "precision": 0.9}).json()
            for x in (own, foreign)
        )
        lines = client.get("/metrics").text.splitlines()
    assert "warning" not in usual and "look unlike the training rows" in drifted["warning"]
    answers = usual["answers"][:-1] + drifted["answers"][:-1]
    counts = {
        name: float(x) for name, x in (line.rsplit(" ", 1) for line in lines if line[0] != "#")
    }
    assert counts["hidec_confidence_count"] == counts['hidec_familiarity_bucket{le="+Inf"}'] == 70
    total = sum(answer["confidence"] for answer in answers)
    assert counts["hidec_confidence_sum"] == pytest.approx(total, abs=0.01)
    assert counts["hidec_abstentions_total"] == sum(not x["predicted"] for x in answers) >= 40
    assert counts['hidec_reviews_total{reason="unfamiliar"}'] >= 40
    assert counts['hidec_familiarity_bucket{le="-2.0"}'] >= 40


def test_metrics_count_requests_under_a_few_labels(client):
    client.post("/predict", json={"texts": TEXTS})
    client.post("/predict", content=b" " * 50_001)
    client.get("/one"), client.get("/another")
    assert set(client.get("/metrics").text.splitlines()) >= {
        "hidec_texts_total 4.0",
        'hidec_requests_total{route="/predict",status="200"} 1.0',
        'hidec_requests_total{route="/predict",status="413"} 1.0',
        'hidec_requests_total{route="other",status="404"} 2.0',
        'hidec_request_seconds_count{route="/predict"} 2.0',
    }


def test_the_docs_show_every_route_and_field(client):
    api, docs = client.get("/openapi.json").json(), client.get("/docs").text
    fields = [name for body in api["components"]["schemas"].values() for name in body["properties"]]
    assert [name for name in (*api["paths"], *fields) if f"{name}</code>" not in docs] == []
    assert set(re.findall(r'href="#(\w+)"', docs)) == set(re.findall(r'id="(\w+)"', docs))
    options = {"top_k": 2, "precision": 0.9, "ids": True, "by_level": True}
    (answer,) = client.post("/predict", json=SAW | options).json()["answers"]
    assert [name for name in answer if re.sub(r"level_\d", "level_1", name) not in docs] == []


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_a_page_has_only_relative_links(client, path):
    page = client.get(path)
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    for link in re.findall(r'(?:href|src)="([^"#]+)"', page.text):
        assert re.fullmatch(r"[\w.][\w./]*", link)
        assert client.get(f"/{link}").status_code == 200
