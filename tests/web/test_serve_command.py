import json
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
import requests
from fastapi.testclient import TestClient
from serving import LINEAR, SAW, copy_over, running, save_model, wait_until

from hidec.cli import serve
from hidec.io.atomic import temporary_folder
from imports import PIPELINE, ROOT
from samples import command


def test_a_busy_port_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("serve", LINEAR, "--port", taken.getsockname()[1], "--workers", 2)
    assert result.exit_code == 1
    assert re.fullmatch(r"error: cannot listen on 127.0.0.1, port \d+: .* in use\n", result.stderr)


def test_a_missing_model_is_one_line(tmp_path):
    result = command("serve", tmp_path / "absent", "--port", 0, "--workers", 2)
    assert result.exit_code == 1
    assert (
        result.stderr == f"error: {tmp_path}/absent is not a model folder: it has no model.json\n"
    )


@pytest.fixture
def served(monkeypatch):
    """The host that it would listen on, and then a client of the app that it would serve."""
    calls, listen = [], serve.listen
    monkeypatch.setattr(
        serve, "listen", lambda host, _: calls.append(host) or listen("127.0.0.1", 0)
    )
    monkeypatch.setattr(
        serve,
        "serve",
        lambda _, make_app, workers: calls.append(TestClient(make_app(), "http://127.0.0.1")),
    )
    monkeypatch.delenv("HIDEC_TOKEN", raising=False)
    return calls


@pytest.mark.parametrize("token", [[], ["--token", " "]])
@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.invalid"])
def test_off_loopback_it_does_not_listen_without_a_token(served, host, token):
    result = command("serve", LINEAR, "--host", host, *token)
    assert (result.exit_code, served) == (1, [])
    assert "needs a token" in result.stderr


def test_the_container_does_not_listen_without_a_token(served):
    dockerfile = (ROOT / "slim/Dockerfile").read_text()
    result = command(*json.loads(re.search("^CMD (.*)", dockerfile, re.MULTILINE)[1]))
    assert "needs a token" in result.stderr and not served


@pytest.mark.parametrize(
    ("host", "given", "without_token", "by_another_name"),
    [
        *((host, "", 200, 400) for host in ("127.0.0.1", "::1", "localhost")),
        ("0.0.0.0", "sesame", 401, 200),
        ("0.0.0.0", "none", 200, 200),
    ],
)
def test_it_is_open_only_on_loopback_or_when_told_so(
    served, host, given, without_token, by_another_name
):
    result = command("serve", LINEAR, "--host", host, "--token", given)
    _, client = served
    assert client.get("/taxonomy").status_code == without_token
    assert client.get("/health", headers={"Host": "shop.test"}).status_code == by_another_name
    assert ("anyone who can reach" in result.stderr) == (given == "none")


def test_the_playground_may_have_the_origin_of_a_proxy(served):
    command("serve", LINEAR)
    assert served[1].get("/taxonomy", headers={"Origin": "https://shop.test"}).is_success


@pytest.mark.slow
def test_a_killed_server_leaves_no_workers_and_the_next_clears_its_copies(tmp_path, monkeypatch):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with running(LINEAR, tmp_path, "--workers", "2") as server:
        assert requests.post(f"{server.url}/predict", json=SAW, timeout=60).ok
        children = psutil.Process(server.process.pid).children()
        server.process.kill()
    try:
        wait_until(lambda: all(map(has_ended, children)))
    finally:
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
    socket.create_server(("127.0.0.1", int(server.url.rpartition(":")[2]))).close()
    assert len(children) >= 2 and list(server.temporary.glob("*/*/*/model.json"))
    monkeypatch.setattr("tempfile.tempdir", str(server.temporary))
    with temporary_folder("serve") as own:
        assert list(server.temporary.iterdir()) == [own.parent]


@pytest.mark.slow
def test_the_server_imports_no_training_library():
    heavy = "{'torch', 'numba', 'pandas', 'sklearn', 'hidec.train'}"
    code = f"import sys, hidec.cli.serve; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=PIPELINE, text=True) == "[]\n"


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_one_worker_takes_its_token_from_the_environment_and_ends_cleanly(tmp_path, stop):
    with running(LINEAR, tmp_path, HIDEC_TOKEN="sesame") as server:
        url, token = f"{server.url}/predict", {"Authorization": "Bearer sesame"}
        assert requests.post(url, json=SAW).status_code == 401
        assert requests.post(url, json=SAW, headers=token).status_code == 200
        large = requests.post(url, json={"texts": ["x" * 5_000_000]}, headers=token)
        assert "2,000,000 bytes" in large.text
        server.process.send_signal(stop)
        server.process.wait()
    assert (server.process.returncode, list(server.temporary.iterdir())) == (0, [])
    assert len(server.log.read_text().splitlines()) == 1


@pytest.mark.slow
def test_two_workers_change_models_under_load_without_a_failed_request(tmp_path):
    model, third = save_model(tmp_path / "model"), save_model(tmp_path / "third", saw="third")
    stop, paths = threading.Event(), []

    def ask():
        while not stop.wait(0.01):
            reply = requests.post(f"{server.url}/predict", json=SAW, timeout=60)
            paths.extend(reply.json()["answers"][0]["predicted"])

    def until_all_say(saw):
        wait_until(lambda: paths[-50:] == [f"tools > {saw}"] * 50)

    with running(model, tmp_path, "--workers", "2") as server, ThreadPoolExecutor() as pool:
        clients = [pool.submit(ask) for _ in range(3)]
        try:
            wait_until(
                lambda: len(list(server.temporary.glob("*/*/histogram_*"))) == 2
            )  # both work
            save_model(model, saw="second")
            until_all_say("second")
            (model / "weights.safetensors").write_bytes(b"")
            wait_until(lambda: "warning" in server.log.read_text())
            copy_over(third, model)
            until_all_say("third")
        finally:
            stop.set()
        assert [client.exception() for client in clients] == [None] * 3
        total = f'hidec_requests_total{{route="/predict",status="200"}} {len(paths)}.0'
        wait_until(lambda: total in requests.get(f"{server.url}/metrics").text)
        children = psutil.Process(server.process.pid).children()
        workers = [child for child in children if "--multiprocessing-fork" in child.cmdline()]
    assert [worker.is_running() for worker in workers] == [False, False]
    assert (server.process.returncode, list(server.temporary.iterdir())) == (0, [])
    said = [line.split()[0] for line in server.log.read_text().splitlines()]
    assert said == ["serving", "now", "warning:", "now"]
