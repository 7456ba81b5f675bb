"""The three backends of the SRU recurrence."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from hidec.neural.encoders import recurrence
from hidec.neural.encoders.base import Batch
from hidec.neural.encoders.sru import SRULayer
from hidec.neural.kernels import attention, cpu_recurrence, onednn
from hidec.neural.kernels.triton_check import TOLERANCE
from imports import PIPELINE

LENGTHS = np.array([5, 1, 9, 3])
BATCH = Batch(np.zeros(LENGTHS.sum(), int), LENGTHS)
DEVICE = torch.device("cpu")
"""Triton's interpreter runs the GPU's kernels there."""
both_precisions = pytest.mark.parametrize("dtype", TOLERANCE, ids=str)
needs_triton = pytest.mark.skipif(sys.platform != "linux", reason="Triton exists only for Linux")
# Importing the package compiles it, which two workers should not do at once.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("sru")]


def outputs_and_gradients(backend, inputs, width, scale):
    torch.manual_seed(0)
    layer = SRULayer(inputs, width, backend)
    torch.nn.init.normal_(layer.bias)
    x = (scale * torch.randn(LENGTHS.sum(), inputs)).requires_grad_()
    y = layer(x, BATCH)
    return y, *torch.autograd.grad(y, [x, *layer.parameters()], torch.randn(y.shape))


@pytest.mark.parametrize("backend", ["fused", "sru"])
@pytest.mark.parametrize(("inputs", "width"), [(7, 19), (16, 8), (3, 1)])
@pytest.mark.parametrize("scale", [1, 8])
def test_backends_agree_in_outputs_and_gradients(backend, inputs, width, scale):
    found, plain = (outputs_and_gradients(b, inputs, width, scale) for b in (backend, "torch"))
    for ours, theirs in zip(found, plain, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * theirs.abs().max().item())


@pytest.mark.filterwarnings("ignore")
def test_a_layer_is_the_packages_cell_under_a_projection():
    from sru import SRUCell

    inputs, width = 7, 5
    layer, cell = SRULayer(inputs, width, "fused"), SRUCell(inputs, width, bidirectional=True)
    with torch.no_grad():
        torch.nn.init.normal_(cell.bias)
        weights = cell.weight.view(inputs, 2, width, 4).permute(1, 3, 2, 0)
        layer.gates.weight.copy_(weights[:, :3].reshape(-1, inputs))
        layer.skip.weight.copy_(weights[:, 3].reshape(-1, inputs))
        layer.peephole.copy_(cell.weight_c.view(2, 2, width).transpose(0, 1))
        layer.bias.copy_(cell.bias.view(2, 2, width).transpose(0, 1))
        cell.scale_x.fill_(1)
    x = torch.randn(LENGTHS.sum(), inputs)
    expected = torch.cat([cell(text[:, None])[0][:, 0] for text in x.split(LENGTHS.tolist())])
    torch.testing.assert_close(layer(x, BATCH), layer.projection(expected), atol=1e-5, rtol=0)


def test_the_rational_sigmoid_is_within_a_millionth():
    x = np.r_[np.linspace(-40, 40, 4001), -1e30, 1e30].astype(np.float32)
    found = [cpu_recurrence.sigmoid(value) for value in x]
    np.testing.assert_allclose(found, torch.tensor(x).double().sigmoid(), rtol=0, atol=1e-6)


@both_precisions
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_the_cpu_kernels_agree_with_the_equations(dtype, threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    error = recurrence.disagreement(cpu_recurrence, torch.device("cpu"), dtype, 37)
    assert error < TOLERANCE[dtype]


@needs_triton
@both_precisions
@pytest.mark.parametrize("width", [3, 130])
def test_the_triton_kernels_agree_with_the_equations(dtype, width):
    from hidec.neural.kernels import gpu_recurrence

    assert recurrence.checked_gpu_kernels.__wrapped__(DEVICE, dtype, width) is gpu_recurrence


@needs_triton
@pytest.mark.parametrize("shape", [(3, 2, 150), (1, 4, 8)])
def test_the_triton_attention_agrees_with_plain_torch(shape):
    from hidec.neural.kernels import gpu_attention

    assert attention.checked_gpu_kernels.__wrapped__(DEVICE, *shape) is gpu_attention


@needs_triton
@pytest.mark.parametrize(("fault", "message"), [("wrong", "is off by"), ("broken", "cannot run")])
def test_a_faulty_triton_kernel_is_refused_with_a_warning(fault, message, monkeypatch):
    from hidec.neural.kernels import gpu_recurrence

    def backward(*tensors):
        right(*tensors)
        tensors[-1].mul_(1.01 if fault == "wrong" else None)

    right = gpu_recurrence.backward
    monkeypatch.setattr(gpu_recurrence, "backward", backward)
    with pytest.warns(UserWarning, match=message), torch.no_grad():
        assert recurrence.checked_gpu_kernels.__wrapped__(DEVICE, torch.float32, 3) is None


@needs_triton
def test_the_triton_kernels_compile_for_an_h100(tmp_path):
    """The interpreter lets through much that the compiler refuses."""
    code = """
import triton
from triton.backends.compiler import GPUTarget
from hidec.neural.kernels import gpu_recurrence as sru
from hidec.neural.kernels import gpu_attention

for module, sizes in (
    (sru, {"width": 320, "block": sru.BLOCK, "stages": sru.STAGES}),
    (gpu_attention, {"count": 3, "heads": 2, "size": 150, "tall": 4, "wide": 256}),
):
    for kernel in (module.forward_kernel, module.backward_kernel):
        halved = ("gates", "cells", "states")
        types = {x: "*bf16" if x.endswith(halved) else "*fp32" for x in kernel.arg_names}
        types |= {x: "*i64" for x in types if x in ("offsets", "starts", "stops", "rows")}
        types |= dict.fromkeys(sizes, "constexpr")
        source, h100 = triton.compiler.ASTSource(kernel, types, sizes), GPUTarget("cuda", 90, 32)
        assert triton.compile(source, h100, {"num_warps": module.WARPS}).asm["cubin"]
"""
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], cwd=PIPELINE, env=environment, check=True)


@pytest.mark.parametrize(("inputs", "outputs", "bias"), [(200, 400, False), (400, 200, True)])
def test_onednns_products_are_torchs(inputs, outputs, bias):
    layer, x = onednn.Linear(inputs, outputs, bias), torch.randn(9, inputs, requires_grad=True)
    results = layer(x), torch.nn.Linear.forward(layer, x)
    found = [(y, *torch.autograd.grad(y.square().sum(), [x, *layer.parameters()])) for y in results]
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)
