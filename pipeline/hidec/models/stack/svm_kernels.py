"""The SVM solver's loops. They share a file, as Numba's cache notices no change in another."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy import float32, ndarray

from hidec.core.jit import jit

LANES = 16
"""A term's weights for so many labels fill one line of the processor's cache."""
FULL_PASSES = (0, 2, 6)
"""The others visit only the rows that had a dual above SMALLEST_DUAL at their last visit."""
SMALLEST_DUAL = 0.02
SMALLEST_STEP = 0.015
"""Most rows lie just at a rare label's margin. Their many tiny steps would be most of the work."""

_kernel = jit(fastmath=True, error_model="numpy")


@intrinsic
def _add_outputs(
    _: Any, sums: Any, l1: Any, terms: Any, values: Any, outputs: Any
) -> tuple[Any, Callable[..., None]]:
    """`outputs += values @ (sums[terms] - sums[terms].clip(-l1, l1))`, for contiguous arrays of
    32-bit floats, LANES wide, and unsigned terms. It is written for LLVM directly, because Numba
    would not keep so short a loop in vector registers."""
    vector = ir.VectorType(ir.FloatType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def array(place: int) -> Any:
            return context.make_array(signature.args[place])(context, builder, arguments[place])

        def repeated(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

        rows, out = (builder.bitcast(array(n).data, vector.as_pointer()) for n in (0, 4))
        bounds = {"<": repeated(arguments[1]), ">": builder.fneg(repeated(arguments[1]))}
        total = cgutils.alloca_once_value(builder, builder.load(out, align=4))
        with cgutils.for_range(builder, array(2).nitems) as loop:
            term, value = (builder.load(builder.gep(array(n).data, [loop.index])) for n in (2, 3))
            row = builder.gep(rows, [builder.zext(term, cgutils.intp_t)])
            clipped = whole = builder.load(row, align=4)
            for side, bound in bounds.items():
                clipped = builder.select(builder.fcmp_ordered(side, clipped, bound), clipped, bound)
            added = builder.fmul(repeated(value), builder.fsub(whole, clipped))
            builder.store(builder.fadd(builder.load(total), added), total)
        builder.store(builder.load(total), out, align=4)

    return types.void(sums, l1, terms, values, outputs), generate


@_kernel
def descend(
    bounds: ndarray,
    terms: ndarray,
    values: ndarray,
    signs: ndarray,
    orders: ndarray,
    c: float32,
    l1: float32,
    sums: ndarray,
    bias: ndarray,
) -> None:
    """The bias is the weight of a term that every row has once."""
    duals, active = np.zeros(signs.shape, float32), np.ones(len(signs), np.bool_)
    outputs, ridge = np.empty_like(bias), float32(0.5) / c
    curvatures = np.full(len(signs), float32(1) + ridge)
    for row in range(len(signs)):
        for value in values[bounds[row] : bounds[row + 1]]:
            curvatures[row] += value * value
    for number in range(len(orders)):
        if number in FULL_PASSES:
            active[:] = True
        for row in orders[number]:
            if not active[row]:
                continue
            own = slice(bounds[row], bounds[row + 1])
            row_terms, row_values = terms[own], values[own]
            for lane in range(LANES):
                outputs[lane] = bias[lane]
            _add_outputs(sums, l1, row_terms, row_values, outputs)
            curvature, active[row] = curvatures[row], False
            for lane in range(LANES):
                sign, dual = float32(signs[row, lane]), duals[row, lane]
                step = max((float32(1) - sign * outputs[lane] - ridge * dual) / curvature, -dual)
                if abs(step) >= SMALLEST_STEP:
                    duals[row, lane] += step
                    bias[lane] += sign * step
                    for at in range(len(row_terms)):
                        sums[row_terms[at], lane] += sign * step * row_values[at]
                active[row] |= duals[row, lane] > SMALLEST_DUAL


@_kernel
def renumbered(terms: ndarray, count: int) -> tuple[ndarray, ndarray]:
    """The terms that occur, in the order in which they first do, and each one's place among them.
    A row's rare terms then lie together in memory."""
    places, used, found = np.full(count, -1, np.int32), np.empty(count, np.int64), 0
    result = np.empty(len(terms), np.uint32)
    for at, term in enumerate(terms):
        if places[term] < 0:
            places[term], used[found] = found, term
            found += 1
        result[at] = places[term]
    return used[:found], result
