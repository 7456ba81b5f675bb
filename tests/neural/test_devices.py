"""What would go wrong on a GPU, with torch's answers about one replaced."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from hidec import Classifier, Predictor
from hidec.core.errors import DeviceError
from hidec.core.progress import silent
from hidec.models import cluster, folder
from hidec.models.base import FitContext
from hidec.neural.network import Network
from hidec.neural.training import loop
from hidec.runs import pool
from samples import ONE_EPOCH, TINY, command, shop_rows, shop_task, tiny_spec


@pytest.fixture
def two_gpus(monkeypatch):
    for name, answer in (("is_available", True), ("device_count", 2), ("current_device", 1)):
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("network")
    folder.save(tiny_spec(**ONE_EPOCH).fit(shop_task(True), 1, "cpu", silent), path)
    return path


def test_a_name_and_then_the_variable_choose_the_device(two_gpus, monkeypatch):
    names = "auto", "cuda", "cuda:0", "cpu"
    assert list(map(cluster.device, names)) == ["cuda:1", "cuda:1", "cuda:0", "cpu"]
    monkeypatch.setenv("HIDEC_DEVICE", "cpu")
    assert (cluster.device(), pool.device_kind(), cluster.device("cuda")) == (
        "cpu",
        "cpu",
        "cuda:1",
    )
    with pytest.raises(DeviceError, match="cuda:2, but torch can use 2 GPUs"):
        cluster.device("cuda:2")


def test_apples_gpu_is_used_when_asked_for(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (cluster.device(), cluster.device("mps")) == ("cpu", "mps")
    monkeypatch.setenv("HIDEC_DEVICE", "mps")
    assert pool.devices(1) == ["mps"]


def test_the_commands_take_a_device(model):
    assert command("predict", model, "--text", "books", "--device", "cpu").exit_code == 0
    for name, message in (("cuda", "torch can use 0 GPUs"), ("gpu", "must be auto, cpu")):
        result = command("predict", model, "--text", "books", "--device", name)
        assert (result.exit_code, message in result.stderr) == (1, True)
        assert "damaged" not in result.stderr


def test_the_classes_take_a_device(model):
    for load in (Predictor.load, Classifier.load):
        with pytest.raises(DeviceError, match="0 GPUs"):
            load(model, device="cuda")
    with pytest.raises(DeviceError, match="0 GPUs"):
        Classifier(settings=TINY, device="cuda").fit(*zip(*shop_rows(50, False), strict=True))
    earlier = Classifier()
    del earlier.device
    assert pickle.loads(pickle.dumps(earlier)).get_params()["device"] == "auto"


def test_a_full_gpu_is_not_a_damaged_model(model, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB")

    predictor = Predictor.load(model)
    monkeypatch.setattr(Network, "to", full)
    monkeypatch.setattr(Network, "context", full)
    monkeypatch.setattr(loop.Trainer, "step", full)
    with pytest.raises(DeviceError, match="out of memory while loading"):
        Predictor.load(model)
    with pytest.raises(DeviceError, match="out of memory while predicting"):
        predictor.predict(["books"])
    with pytest.raises(DeviceError, match=r"lower train\.micro_batch"):
        tiny_spec().fit(shop_task(True), 1, "cpu", silent)


def test_only_a_cpu_is_seeded_at_every_update(monkeypatch):
    seeded = []
    monkeypatch.setattr(loop, "_seed_torch", lambda fitting, _: seeded.append(fitting.device))
    for device in ("cpu", "meta"):
        objective = torch.nn.Linear(1, 1)
        objective.size, objective.backward = 1, lambda _: torch.zeros(())
        settings = tiny_spec(**{"train.token_budget": None}).options["train"]
        trainer = loop.Trainer(objective, loop.TrainSettings.parse(settings), FitContext(1, device))
        trainer.optimiser = SimpleNamespace(step=lambda rate: None)
        for _ in range(2):
            trainer.step([0])
    assert seeded == ["cpu", "cpu", "meta"]


@pytest.mark.slow
@pytest.mark.xdist_group("sru")
def test_the_sru_package_without_its_gpu_kernel_is_replaced_with_a_warning():
    """With the GPUs hidden, its kernel does fail to compile."""
    code = """
from types import SimpleNamespace
from hidec.neural.encoders import recurrence
recurrence.fused = lambda *_: "fused"
print(recurrence.package(SimpleNamespace(is_cuda=True), *[None] * 4))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "fused\n"
    assert "the `fused` backend replaces `sru` on the GPU. Just-in-time" in done.stderr
