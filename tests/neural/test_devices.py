"""What would go wrong on a GPU, with torch's answers about one replaced."""

import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch

from hidec import Classifier, Predictor
from hidec.core.devices import choose_device
from hidec.core.errors import DeviceError
from hidec.core.progress import silent
from hidec.models import folder
from hidec.models.trained import TrainedModel
from hidec.neural import devices
from hidec.neural.gpu_memory import enough_memory
from hidec.neural.heads import HEADS, groups
from hidec.neural.heads.hidec import HiDEC
from hidec.neural.network import Network
from hidec.neural.training import loop
from hidec.study.executors import pool
from samples import ONE_EPOCH, TINY, command, shop_rows, shop_task, tiny_spec
from workload import Learner


@pytest.fixture
def two_gpus(monkeypatch):
    for name, answer in (("is_available", True), ("device_count", 2), ("current_device", 1)):
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("network")
    folder.save(TrainedModel(tiny_spec(**ONE_EPOCH).fit(shop_task(True), 1, "cpu", silent)), path)
    return path


def test_a_name_and_then_the_variable_choose_the_device(two_gpus, monkeypatch):
    names = "auto", "cuda", "cuda:0", "cpu"
    assert list(map(choose_device, names)) == ["cuda:1", "cuda:1", "cuda:0", "cpu"]
    monkeypatch.setenv("HIDEC_DEVICE", "cpu")
    assert (choose_device(), pool.device_kind(), choose_device("cuda")) == (
        "cpu",
        "cpu",
        "cuda:1",
    )
    with pytest.raises(DeviceError, match="cuda:2, but torch can use 2 GPUs"):
        choose_device("cuda:2")


def test_apples_gpu_is_used_when_asked_for(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (choose_device(), choose_device("mps")) == ("cpu", "mps")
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
    with pytest.raises(DeviceError, match="out of memory while training"):
        tiny_spec().fit(shop_task(True), 1, "cpu", silent)


def test_a_gpu_older_than_torchs_code_is_left_out(two_gpus, monkeypatch):
    ages = {"cuda:0": (8, 6), "cuda:1": (6, 1)}
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_100a", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", ages.get)
    assert (pool.devices(1), choose_device()) == (["cuda:0"], "cuda:0")
    ages["cuda:0"] = 7, 0
    assert choose_device() == "cpu"


def room_for(documents, monkeypatch):
    """The failure comes from the loss, when earlier micro-batches may have left their gradients."""
    real, calls = HiDEC.read, []

    def read(head, context):
        calls.append(len(context.batch.lengths))
        if calls[-1] > documents or (head.training and len(calls) == 4):
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB")
        return real(head, context)

    monkeypatch.setattr(HiDEC, "read", read)
    return calls


def test_a_batch_that_does_not_fit_gives_the_same_update_in_micro_batches(monkeypatch):
    one_update = {"train": {"batch_size": 200, "micro_batch": 200, "optimiser": "nt-asgd"}}
    spec = tiny_spec(**ONE_EPOCH, **{"rare.class_weighting": 1}).changed(one_update)
    whole = spec.fit(shop_task(True), 1, "cpu", silent)
    calls = room_for(60, monkeypatch)
    cut = spec.fit(shop_task(True), 1, "cpu", silent)
    assert calls[:12] == [200, 100, 50, 50] + [25] * 8
    torch.testing.assert_close(cut.network.state_dict(), whole.network.state_dict())
    room_for(0, monkeypatch)
    with pytest.raises(DeviceError, match="out of memory while training"):
        spec.fit(shop_task(True), 1, "cpu", silent)


def test_later_batches_start_from_the_size_that_fitted(monkeypatch):
    sizes = {"train.batch_size": 100, "train.micro_batch": 100, "words.max_tokens": 2}
    spec = tiny_spec(**ONE_EPOCH, **sizes)
    calls = room_for(30, monkeypatch)
    spec.fit(shop_task(True), 1, "cpu", silent)
    assert calls[:4] == [100, 50, 25, 25]  # `room_for` also fails the fourth call
    assert calls[4:20] == ([13] * 7 + [9]) * 2


def test_a_failed_attempt_frees_its_tensors_though_its_error_lives_on():
    def attempt():
        states = torch.ones(3)
        held.append(weakref.ref(states))
        raise torch.OutOfMemoryError("CUDA out of memory")

    held = []
    with pytest.raises(DeviceError) as failure, enough_memory("training"):
        attempt()
    assert failure.value.__context__ and held[0]() is None


def test_texts_that_do_not_fit_are_scored_in_micro_batches(model, monkeypatch):
    loaded, texts = folder.load(model), shop_task(True).val.texts
    expected, calls = loaded.probabilities(texts), room_for(12, monkeypatch)
    np.testing.assert_allclose(loaded.probabilities(texts), expected, atol=1e-6)
    assert calls == [40, 20, 10, 10, 10, 10]


@pytest.mark.parametrize("inputs", [5, 22])
def test_a_gpus_padding_changes_no_loss_and_no_gradient(inputs, monkeypatch):
    monkeypatch.setattr(groups, "SHORT", 0)
    sizes = {"text.width": inputs, "encoders.sru.width": 11, "heads.hidec.layers": 2}
    task, found = shop_task(True), []
    model = tiny_spec(**ONE_EPOCH, **sizes).fit(task, 1, "cpu", silent)
    tokens = model.encoder.tokenize(task.val.texts)
    for multiple in (1, 8):
        monkeypatch.setitem(devices.ALIGNMENT, "cpu", multiple)
        nll = model.head.nll(model.network.context(tokens, np.arange(40)), task.val.labels)
        found.append((nll, *torch.autograd.grad(nll.sum(), list(model.network.parameters()))))
    assert devices.aligned(torch.ones(3, 11, 8), 1, 2).shape == (3, 16, 8)
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


def test_one_copy_carries_tensors_of_any_type_and_shape():
    tensors = [torch.arange(6).view(2, 3).T, torch.tensor([True, False]), torch.rand(5)[:0]]
    tensors += [torch.rand(3, 1), torch.arange(3, dtype=torch.int32)]
    sent = devices.in_one_copy(tensors, torch.device("cpu"))
    torch.testing.assert_close(sent, tensors, atol=0, rtol=0)
    assert len({x.untyped_storage().data_ptr() for x in sent}) == 1


@pytest.mark.parametrize("head", HEADS)
def test_a_step_has_one_upload_for_its_texts_and_one_for_its_labels(head, monkeypatch):
    learner, real, uploads = (
        Learner.of("auto", TINY | {"head": head}, shop_task(True).train),
        devices._with_tensors,
        set(),
    )

    def counted(value, tensors):
        uploads.add(tensors)
        return real(value, tensors)

    monkeypatch.setattr(devices, "_with_tensors", counted)
    learner.train(np.arange(16))
    assert len(uploads) == 2


@pytest.mark.slow
@pytest.mark.xdist_group("sru")
def test_the_sru_package_without_its_gpu_kernel_is_replaced_with_a_warning():
    """With the GPUs hidden, its kernel does fail to compile."""
    code = """
from types import SimpleNamespace
from hidec.neural.encoders import recurrence
recurrence.fused = lambda *_: "fused"
print(recurrence.package(SimpleNamespace(is_cuda=True), *[None] * 3))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "fused\n"
    assert "the `fused` backend replaces `sru` on the GPU. Just-in-time" in done.stderr
