"""The three backends of the SRU recurrence."""

import numpy as np
import pytest
import torch

from hidec.encoders import kernels
from hidec.encoders.base import Batch
from hidec.encoders.sru import SRULayer

LENGTHS = np.array([5, 1, 9, 3])
BATCH = Batch(np.zeros(LENGTHS.sum(), int), LENGTHS)
# Importing the package compiles it, which two workers should not do at once.
pytestmark = pytest.mark.xdist_group("sru")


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
    found = [kernels.sigmoid(value) for value in x]
    np.testing.assert_allclose(found, torch.tensor(x).double().sigmoid(), rtol=0, atol=1e-6)
