"""Triton kernels for the SRU's recurrence. encoders/recurrence.py has the equations and shapes.

A program walks one direction of one document, for one block of the width, with the cell in
registers. All arithmetic is in 32 bits, whatever the tensors hold.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK, WARPS, STAGES = 128, 1, 4
"""STAGES is the depth of software pipelining: a token's loads start ahead of its arithmetic."""


def forward(*tensors: Tensor) -> None:
    _launch(forward_kernel, *tensors)


def backward(*tensors: Tensor) -> None:
    _launch(backward_kernel, *tensors)


def _launch(kernel: Any, offsets: Tensor, gates: Tensor, *others: Tensor) -> None:
    width = gates.shape[-1]
    # A document's programs are neighbours, so that its rows are read at about the same time.
    grid = ((len(offsets) - 1) * 2 * triton.cdiv(width, BLOCK),)
    with torch.cuda.device_of(gates):  # Triton launches on the current device
        kernel[grid](offsets, gates, *others, width, BLOCK, STAGES, num_warps=WARPS)


@triton.jit
def _place(width: tl.constexpr, block: tl.constexpr) -> tuple[tl.tensor, ...]:
    """This program's document, direction and units."""
    blocks: tl.constexpr = (width + block - 1) // block
    walk, part = tl.program_id(0).to(tl.int64) // blocks, tl.program_id(0) % blocks
    return walk // 2, walk % 2, part * block + tl.arange(0, block)


@triton.jit
def _read(pointer: tl.tensor, inside: tl.tensor) -> tl.tensor:
    return tl.load(pointer, inside, other=0).to(tl.float32)


@triton.jit
def forward_kernel(
    offsets: tl.tensor,
    gates: tl.tensor,
    peephole: tl.tensor,
    bias: tl.tensor,
    cells: tl.tensor,
    states: tl.tensor,
    width: tl.constexpr,
    block: tl.constexpr,
    stages: tl.constexpr,
) -> None:
    document, d, i = _place(width, block)
    inside, own = i < width, d * 2 * width + i
    v_f, v_r = _read(peephole + own, inside), _read(peephole + own + width, inside)
    b_f, b_r = _read(bias + own, inside), _read(bias + own + width, inside)
    start, stop = tl.load(offsets + document), tl.load(offsets + document + 1)
    c = tl.zeros([block], tl.float32)
    for step in tl.range(0, (stop - start).to(tl.int32), num_stages=stages):
        row = (2 * tl.where(d == 0, start + step, stop - 1 - step) + d) * width
        gate = gates + 4 * row + i
        f = tl.sigmoid(_read(gate + width, inside) + v_f * c + b_f)
        r = tl.sigmoid(_read(gate + 2 * width, inside) + v_r * c + b_r)
        u, x = _read(gate, inside), _read(gate + 3 * width, inside)
        tl.store(cells + row + i, c, inside)
        c = f * c + (1 - f) * u
        tl.store(states + row + i, r * c + (1 - r) * x, inside)


@triton.jit
def backward_kernel(
    offsets: tl.tensor,
    gates: tl.tensor,
    peephole: tl.tensor,
    bias: tl.tensor,
    cells: tl.tensor,
    d_states: tl.tensor,
    d_gates: tl.tensor,
    d_peephole: tl.tensor,
    d_bias: tl.tensor,
    width: tl.constexpr,
    block: tl.constexpr,
    stages: tl.constexpr,
) -> None:
    document, d, i = _place(width, block)
    inside, own = i < width, d * 2 * width + i
    v_f, v_r = _read(peephole + own, inside), _read(peephole + own + width, inside)
    b_f, b_r = _read(bias + own, inside), _read(bias + own + width, inside)
    start, stop = tl.load(offsets + document), tl.load(offsets + document + 1)
    d_c = tl.zeros([block], tl.float32)
    d_v_f, d_v_r = tl.zeros([block], tl.float32), tl.zeros([block], tl.float32)
    d_b_f, d_b_r = tl.zeros([block], tl.float32), tl.zeros([block], tl.float32)
    for step in tl.range(0, (stop - start).to(tl.int32), num_stages=stages):
        row = (2 * tl.where(d == 0, stop - 1 - step, start + step) + d) * width
        gate, d_gate = gates + 4 * row + i, d_gates + 4 * row + i
        c, d_h = _read(cells + row + i, inside), _read(d_states + row + i, inside)
        f = tl.sigmoid(_read(gate + width, inside) + v_f * c + b_f)
        r = tl.sigmoid(_read(gate + 2 * width, inside) + v_r * c + b_r)
        u, x = _read(gate, inside), _read(gate + 3 * width, inside)
        d_new = d_c + d_h * r
        d_x, d_u = d_h * (1 - r), d_new * (1 - f)
        d_f, d_r = d_u * f * (c - u), d_x * r * (f * c + (1 - f) * u - x)
        tl.store(d_gate, d_u, inside)
        tl.store(d_gate + width, d_f, inside)
        tl.store(d_gate + 2 * width, d_r, inside)
        tl.store(d_gate + 3 * width, d_x, inside)
        d_c = d_new * f + d_f * v_f + d_r * v_r
        d_v_f, d_v_r = d_v_f + d_f * c, d_v_r + d_r * c
        d_b_f, d_b_r = d_b_f + d_f, d_b_r + d_r
    mine = document * 4 * width + own
    tl.store(d_peephole + mine, d_v_f, inside)
    tl.store(d_peephole + mine + width, d_v_r, inside)
    tl.store(d_bias + mine, d_b_f, inside)
    tl.store(d_bias + mine + width, d_b_r, inside)
