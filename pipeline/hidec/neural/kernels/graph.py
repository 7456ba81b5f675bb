"""HiAGM's graph layer, one document at a time, so that its messages stay in the cache.

nodes    [B, labels, W]
gates    [B, labels, (upward, downward, own)]
weights  [(upward, downward), edges]
bias     [(upward, downward), labels, W]
edges    [edges, (parent, child)]
"""

from typing import Any

import numpy as np
import torch
from numpy import float32, ndarray
from torch import Tensor

from hidec.neural.kernels.base import arrays, inlined, kernel


class GraphLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        result = torch.empty_like(inputs[0])
        _forward(*arrays(*inputs, result))
        ctx.save_for_backward(*inputs, result)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        nodes, gates, weights, bias, *_ = saved = ctx.saved_tensors
        results = torch.empty_like(nodes), *map(torch.zeros_like, (gates, weights, bias))
        _backward(*arrays(*saved, gradients[0].contiguous(), *results))
        return *results, None


@inlined
def _gather(nodes: ndarray, weights: ndarray, bias: ndarray, edges: ndarray, out: ndarray) -> None:
    for way in range(2):
        for label in range(len(nodes)):
            for i in range(nodes.shape[1]):
                out[way, label, i] = bias[way, label, i]
        for edge in range(len(edges)):
            receiver, sender, weight = edges[edge, way], edges[edge, 1 - way], weights[way, edge]
            for i in range(nodes.shape[1]):
                out[way, receiver, i] += weight * nodes[sender, i]


@kernel
def _forward(
    nodes: ndarray, gates: ndarray, weights: ndarray, bias: ndarray, edges: ndarray, result: ndarray
) -> None:
    messages = np.empty_like(bias)
    for b in range(len(nodes)):
        _gather(nodes[b], weights, bias, edges, messages)
        for label in range(nodes.shape[1]):
            up, down, own = gates[b, label, 0], gates[b, label, 1], gates[b, label, 2]
            for i in range(nodes.shape[2]):
                total = up * messages[0, label, i] + down * messages[1, label, i]
                total += own * nodes[b, label, i]
                result[b, label, i] = float32(0) if total < 0 else total


@kernel
def _backward(
    nodes: ndarray,
    gates: ndarray,
    weights: ndarray,
    bias: ndarray,
    edges: ndarray,
    result: ndarray,
    d_result: ndarray,
    d_nodes: ndarray,
    d_gates: ndarray,
    d_weights: ndarray,
    d_bias: ndarray,
) -> None:
    _, labels, width = nodes.shape
    messages, d_total = np.empty_like(bias), np.empty_like(bias[0])
    for b in range(len(nodes)):
        _gather(nodes[b], weights, bias, edges, messages)
        for label in range(labels):
            for i in range(width):
                d_total[label, i] = d_result[b, label, i] * float32(result[b, label, i] > 0)
            gate, d_gate = gates[b, label, 2], float32(0)
            for i in range(width):
                d_nodes[b, label, i] = gate * d_total[label, i]
                d_gate += d_total[label, i] * nodes[b, label, i]
            d_gates[b, label, 2] = d_gate
            for way in range(2):
                gate, d_gate = gates[b, label, way], float32(0)
                for i in range(width):
                    d_bias[way, label, i] += gate * d_total[label, i]
                    d_gate += d_total[label, i] * messages[way, label, i]
                d_gates[b, label, way] = d_gate
        for way in range(2):
            for edge in range(len(edges)):
                receiver, sender = edges[edge, way], edges[edge, 1 - way]
                gate, d_weight = gates[b, receiver, way], float32(0)
                passed = gate * weights[way, edge]
                for i in range(width):
                    d_nodes[b, sender, i] += passed * d_total[receiver, i]
                    d_weight += d_total[receiver, i] * nodes[b, sender, i]
                d_weights[way, edge] += gate * d_weight
