import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import LINEAR, SAW, client_of

from hidec import Predictor
from hidec.web.api import replies
from samples import RELEASED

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


def test_the_docs_show_every_route_and_option(client):
    api, docs = client.get("/openapi.json").json(), client.get("/docs").text
    options = api["components"]["schemas"]["PredictRequest"]["properties"]
    assert [name for name in (*api["paths"], *options) if f"{name}</code>" not in docs] == []


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_a_page_has_only_relative_links(client, path):
    page = client.get(path)
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    for link in re.findall(r'(?:href|src)="([^"#]+)"', page.text):
        assert re.fullmatch(r"[\w.][\w./]*", link)
        assert client.get(f"/{link}").status_code == 200
