"""Wide SIMD vectors, of WIDE_WIDTH numbers in single precision: making them, summing them, and turning them about.

They have the arithmetic of simd.py. An instruction takes twice as many singles as doubles, and a vector that fills
several registers spreads the cost of each step of a sparse solution over more of them.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import make_array

from .compiling import inlined
from .simd import (
    COMPLEX_WIDE,
    REAL_WIDE_DTYPE,
    SIMD_WIDTH,
    WIDE_DTYPE,
    WIDE_WIDTH,
    SimdArray,
    end_to_end,
    join,
    shuffled,
    simd_zeros,
    split,
    untyped_intrinsic,
)

TILE = 16  # a square of this many singles a side is transposed in registers


def wide_count(count: int) -> int:
    """How many vectors hold this many numbers."""
    return -(-count // WIDE_WIDTH)


def to_wide(values: np.ndarray) -> SimdArray:
    """Each run of WIDE_WIDTH along the last axis becomes one vector, real or complex. Zeros fill out the last."""
    leading, count = values.shape[:-1], values.shape[-1]
    runs = np.pad(values, [(0, 0)] * len(leading) + [(0, -count % WIDE_WIDTH)]).reshape(*leading, -1, WIDE_WIDTH)
    packed = simd_zeros(*runs.shape[:-1], dtype=WIDE_DTYPE if np.iscomplexobj(values) else REAL_WIDE_DTYPE)
    for part in packed.dtype.names or ():
        packed[part] = getattr(runs, part)
    return packed


def _halves(builder: Any, vector: Any) -> tuple[Any, Any]:
    half = vector.type.count // 2
    return shuffled(builder, vector, vector, range(half)), shuffled(builder, vector, vector, range(half, 2 * half))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    """To `array[index]`."""
    return cgutils.get_item_pointer(context, builder, kind, make_array(kind)(context, builder, array), [index])


@untyped_intrinsic
def total(typingctx: Any, x: Any) -> Any:
    """In a kernel: the sum of a real wide vector's elements."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        sums = arguments[0]
        while sums.type.count > 1:
            sums = builder.fadd(*_halves(builder, sums))
        return builder.fpext(builder.extract_element(sums, ir.IntType(32)(0)), ir.DoubleType())

    return types.float64(x), build


@untyped_intrinsic
def element(typingctx: Any, x: Any, index: Any) -> Any:
    """In a kernel: one element of a real wide vector."""
    return types.float32(x, index), lambda context, builder, _, arguments: builder.extract_element(*arguments)


@untyped_intrinsic
def side_by_side(typingctx: Any, vectors: Any) -> Any:
    """In a kernel: one wide vector, from an array of as many complex vectors of SIMD_WIDTH as fill it."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        places = (context.get_constant(types.intp, k) for k in range(WIDE_WIDTH // SIMD_WIDTH))
        pairs = [builder.load(_pointer(context, builder, vectors, arguments[0], k), align=8) for k in places]
        parts = []
        for doubles in zip(*(split(builder, pair) for pair in pairs), strict=True):
            runs = [builder.fptrunc(each, ir.VectorType(ir.FloatType(), SIMD_WIDTH)) for each in doubles]
            parts.append(end_to_end(builder, runs))
        return join(builder, *parts)

    return COMPLEX_WIDE(vectors), build


@inlined
def transpose(source: SimdArray, target: SimdArray, parts: int) -> None:
    """Element j of `target[i]` becomes element i of `source[j]`, for two arrays of WIDE_WIDTH wide vectors.

    `parts` is 1 if they are real, and 2 if complex.
    """
    for i in range(0, WIDE_WIDTH, TILE):
        for part in range(0, parts * WIDE_WIDTH, WIDE_WIDTH):
            for j in range(0, WIDE_WIDTH, TILE):
                _transpose_tile(source[j:], part + i, target[i:], part + j)


@untyped_intrinsic
def _transpose_tile(typingctx: Any, source: Any, source_start: Any, target: Any, target_start: Any) -> Any:
    """From the first TILE vectors of `source` to those of `target`; in each, the singles from its start."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        def row(kind: Any, array: Any, start: Any, k: int) -> Any:
            vector = _pointer(context, builder, kind, array, context.get_constant(types.intp, k))
            first = builder.gep(builder.bitcast(vector, ir.FloatType().as_pointer()), [start])
            return builder.bitcast(first, ir.VectorType(ir.FloatType(), TILE).as_pointer())

        rows = [builder.load(row(source, arguments[0], arguments[1], k), align=4) for k in range(TILE)]
        # Interleaving the first half of the rows with the second, log₂(TILE) times over, is a transposition.
        interleaved = [k + side for k in range(TILE) for side in (0, TILE)]
        for _ in range(TILE.bit_length() - 1):
            pairs = zip(rows[: TILE // 2], rows[TILE // 2 :], strict=True)
            rows = [
                shuffled(builder, a, b, half) for a, b in pairs for half in (interleaved[:TILE], interleaved[TILE:])
            ]
        for k, each in enumerate(rows):
            builder.store(each, row(target, arguments[2], arguments[3], k), align=4)

    return types.void(source, types.intp, target, types.intp), build
