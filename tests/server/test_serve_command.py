import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import requests
from serving import LINEAR, SAW, copy_over, running, save_model, wait_until

from hidec.cli import serve
from imports import PIPELINE
from samples import command


@pytest.fixture(autouse=True)
def same_signal_handler():
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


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


@pytest.mark.parametrize(
    ("host", "token", "is_local", "warns"),
    [("127.0.0.1", "", True, False), ("0.0.0.0", "", False, True), ("0.0.0.0", "x", False, False)],
)
def test_it_warns_of_an_open_port_without_a_token(monkeypatch, host, token, is_local, warns):
    def bound(host, port):
        (deaf := socket.socket()).bind((host, port))  # it never listens
        return deaf

    policies = []
    monkeypatch.setattr(serve, "listen", bound)
    monkeypatch.setattr(serve, "serve", lambda _, copies, policy, workers: policies.append(policy))
    result = command("serve", LINEAR, "--host", host, "--port", 0, "--token", token)
    assert (policies[0].is_local, "set --token" in result.stderr) == (is_local, warns)


@pytest.mark.slow
def test_the_server_imports_no_training_library():
    heavy = "{'torch', 'numba', 'pandas', 'sklearn'}"
    code = f"import sys, hidec.cli.serve; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=PIPELINE, text=True) == "[]\n"


@pytest.mark.slow
def test_one_worker_takes_its_token_from_the_environment_and_ends_cleanly(tmp_path):
    with running(LINEAR, tmp_path, HIDEC_TOKEN="sesame") as server:
        url, token = f"{server.url}/predict", {"Authorization": "Bearer sesame"}
        assert requests.post(url, json=SAW).status_code == 401
        assert requests.post(url, json=SAW, headers=token).status_code == 200
        large = requests.post(url, json={"texts": ["x" * 5_000_000]}, headers=token)
        assert "2,000,000 bytes" in large.text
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
            wait_until(lambda: len(list(server.temporary.glob("*/histogram_*"))) == 2)  # both work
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
