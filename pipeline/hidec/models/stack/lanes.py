"""The SVM solver's innermost loop, on vectors of LANES floats. It is written for LLVM directly,
because Numba would not keep so short a loop in vector registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

LANES = 16
"""A term's weights for so many labels fill one line of the processor's cache."""


@intrinsic
def add_outputs(
    _: Any, sums: Any, l1: Any, terms: Any, values: Any, outputs: Any
) -> tuple[Any, Callable[..., None]]:
    """`outputs += values @ (sums[terms] - sums[terms].clip(-l1, l1))`, for contiguous arrays of
    32-bit floats, LANES wide, and unsigned terms."""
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
