"""Several workers of the real command, behind a proxy that adds a path prefix."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import psutil
import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from serving import SAW, proxy_to, running, save_model, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("proxy")]
TOKEN = {"Authorization": "Bearer sesame"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("proxy") / "model")


@pytest.fixture(scope="module")
def server(model):
    with running(model, model.parent, "--workers", "2", "--token", "sesame") as started:
        yield started


@pytest.fixture(scope="module")
def url(server):
    with proxy_to(server.url) as proxy:
        yield proxy.url
    assert proxy.strays == []


@pytest.fixture
def through_each(server, url):
    """Makes a request of each worker in turn, while the other is suspended."""

    def workers():
        children = psutil.Process(server.process.pid).children()
        found = [child for child in children if "--multiprocessing-fork" in child.cmdline()]
        return len(found) == 2 and found

    def ask(method, route, **options):
        replies = []
        for other in wait_until(workers):
            other.suspend()
            try:
                replies.append(requests.request(method, url + route, timeout=50, **options))
            finally:
                other.resume()
        return replies

    # A worker holds a lock while it starts, so it may be suspended only after that.
    def both_have_answered():
        requests.get(f"{url}/health")
        return len(list(server.temporary.glob("**/counter_*"))) == 2

    wait_until(both_have_answered)
    return ask


def test_each_worker_gives_the_same_answers_and_refusals(through_each):
    record = {"records": [{"title": "toolssaw", "body": None}]}
    first, second = (x.json() for x in through_each("POST", "/predict", json=record, headers=TOKEN))
    assert first == second and first["answers"][0]["predicted"] == ["tools > saw"]
    assert [x.status_code for x in through_each("POST", "/predict", json=SAW)] == [401, 401]
    assert [(x.status_code, x.content) for x in through_each("HEAD", "/health")] == [(200, b"")] * 2


def test_each_worker_reports_the_answers_of_all(through_each, url):
    def totals():
        names = ("hidec_texts_total", "hidec_confidence_count")
        for reply in through_each("GET", "/metrics", headers=TOKEN):
            families = text_string_to_metric_families(reply.text)
            yield from (x.value for family in families for x in family.samples if x.name in names)

    before = list(totals())
    through_each("POST", "/predict", json=SAW, headers=TOKEN)
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda _: requests.post(f"{url}/predict", json=SAW, headers=TOKEN), range(20))
        )
    assert [now - then for now, then in zip(totals(), before, strict=True)] == [22] * 4


def test_no_address_leads_outside_the_prefix(url):
    api = requests.get(f"{url}/openapi.json").json()
    assert urljoin(f"{url}/openapi.json", api["servers"][0]["url"]) == f"{url}/"
    for page in (f"{url}/", f"{url}/docs"):
        for link in re.findall(r'(?:href|src)="([^"#]+)"', requests.get(page).text):
            assert requests.get(urljoin(page, link), allow_redirects=False).status_code == 200
    for path in ("/health/", "/static"):
        assert not requests.get(url + path, headers=TOKEN, allow_redirects=False).is_redirect
