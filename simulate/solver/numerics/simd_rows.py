"""Taking the rows of a batch through a kernel together, one in each element of a SIMD vector.

Outside a kernel a batch is an ordinary array of (row, column). Inside, `read` makes a vector from one column of a
group of rows, and `write` puts one back. Where a group is a single row, they give and take plain numbers.

    for group in range(len(groups)):
        rows = as_simd(groups)[group]
        write(result, rows, 0, 2 * read(given, rows, 0))
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import overload
from numba.np.arrayobj import make_array

from ....package.arrays import Index
from .elementwise import MASK
from .simd import (
    COMPLEX,
    REAL,
    REAL_SIMD_DTYPE,
    ROWS_DTYPE,
    SIMD_DTYPE,
    SIMD_WIDTH,
    VECTOR,
    SimdArray,
    end_to_end,
    join,
    shuffled,
    simd_empty,
    split,
    untyped_intrinsic,
)

Rows = Any  # in a kernel: one row, or a tuple of SIMD_WIDTH
_ONE_COMPLEX = ir.VectorType(ir.DoubleType(), 2)


class Grouping(NamedTuple):
    """Whether a kernel takes rows in vectors or one at a time, and the arrays that it needs for that."""

    in_vectors: bool

    def groups(self, rows: Index) -> SimdArray:
        """(group,). The last row is repeated to fill the last group."""
        rows = np.ascontiguousarray(rows, np.int64)
        if not self.in_vectors:
            return rows
        return np.append(rows, rows[-1:].repeat(-len(rows) % SIMD_WIDTH)).view(ROWS_DTYPE)

    def filled(self, rows: int) -> int:
        """The most rows, up to this many, that fill their groups; if they fill none, as many, or one."""
        return rows - rows % SIMD_WIDTH if self.in_vectors and rows > SIMD_WIDTH else max(1, rows)

    def complex_empty(self, *shape: int) -> SimdArray:
        return simd_empty(shape, SIMD_DTYPE) if self.in_vectors else np.empty(shape, complex)

    def real_empty(self, *shape: int) -> SimdArray:
        return simd_empty(shape, REAL_SIMD_DTYPE) if self.in_vectors else np.empty(shape)


def each_row(rows: Rows) -> Any:
    """In a kernel: the rows of a group, as a tuple."""
    return (rows,)


def read(batch: np.ndarray, rows: Rows, column: int) -> Any:
    """In a kernel: `batch[rows, column]`, of real or complex numbers."""
    return batch[rows, column]


def write(batch: np.ndarray, rows: Rows, column: int, value: Any) -> None:
    """In a kernel: `batch[rows, column] = value`, for complex numbers or a mask."""
    batch[rows, column] = value


def read_each(values: SimdArray, places: Index, rows: Rows, column: int) -> Any:
    """In a kernel: `values[places[rows, column]]`, where each element comes from the vector at its own row's place."""
    return values[places[rows, column]]


def set_each(values: SimdArray, places: Index, rows: Rows, column: int, number: float) -> None:
    """In a kernel: `values[places[rows, column]] = number`, likewise."""
    values[places[rows, column]] = number


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """To `array[row, column]` for each row, where the arguments begin with array, rows and column."""
    kind = signature.args[0]
    array = make_array(kind)(context, builder, arguments[0])
    rows = cgutils.unpack_tuple(builder, arguments[1])
    return [cgutils.get_item_pointer(context, builder, kind, array, [row, arguments[2]]) for row in rows]


def _vector_of(builder: Any, numbers: list[Any]) -> Any:
    vector = ir.Constant(VECTOR, ir.Undefined)
    for element, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, ir.IntType(32)(element))
    return vector


@untyped_intrinsic
def _gather(typingctx: Any, batch: Any, rows: Any, column: Any) -> Any:
    is_complex = batch.dtype == types.complex128

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _pointers(context, builder, signature, arguments)
        if not is_complex:
            return _vector_of(builder, [builder.load(each) for each in pointers])
        runs = [builder.load(builder.bitcast(each, _ONE_COMPLEX.as_pointer()), align=8) for each in pointers]
        first = end_to_end(builder, runs[: SIMD_WIDTH // 2])
        second = end_to_end(builder, runs[SIMD_WIDTH // 2 :])
        return join(builder, *(shuffled(builder, first, second, range(k, 2 * SIMD_WIDTH, 2)) for k in (0, 1)))

    return (COMPLEX if is_complex else REAL)(batch, rows, types.intp), build


@untyped_intrinsic
def _scatter(typingctx: Any, batch: Any, rows: Any, column: Any, value: Any) -> Any:
    kind = MASK if batch.dtype == types.boolean else COMPLEX

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for element, pointer in enumerate(_pointers(context, builder, signature, arguments)):
            if kind == MASK:
                bit = builder.extract_element(arguments[3], ir.IntType(32)(element))
                builder.store(builder.zext(bit, ir.IntType(8)), pointer)
            else:
                real, imag = split(builder, arguments[3])
                number = shuffled(builder, real, imag, (element, SIMD_WIDTH + element))
                builder.store(number, builder.bitcast(pointer, _ONE_COMPLEX.as_pointer()), align=8)

    return types.void(batch, rows, types.intp, kind), build


def _element_pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> list[tuple[Any, Any]]:
    """To the real and imaginary part of each row's own element, where the arguments begin as those of `read_each`."""
    values = make_array(signature.args[0])(context, builder, arguments[0])
    pointers = []
    of_places = signature.replace(args=signature.args[1:])
    for element, place in enumerate(_pointers(context, builder, of_places, arguments[1:])):
        index = context.cast(builder, builder.load(place), signature.args[1].dtype, types.intp)
        parts = builder.bitcast(builder.gep(values.data, [index]), ir.DoubleType().as_pointer())
        pointers.append(tuple(cgutils.gep(builder, parts, first + element) for first in (0, SIMD_WIDTH)))
    return pointers


@untyped_intrinsic
def _gather_each(typingctx: Any, values: Any, places: Any, rows: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = zip(*_element_pointers(context, builder, signature, arguments), strict=True)
        return join(builder, *(_vector_of(builder, [builder.load(each) for each in part]) for part in parts))

    return COMPLEX(values, places, rows, types.intp), build


@untyped_intrinsic
def _scatter_each(typingctx: Any, values: Any, places: Any, rows: Any, column: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for real, imag in _element_pointers(context, builder, signature, arguments):
            builder.store(arguments[4], real)
            builder.store(ir.DoubleType()(0), imag)

    return types.void(values, places, rows, types.intp, types.float64), build


_INLINED: dict[str, Any] = {"strict": False, "jit_options": {"forceinline": True, "_nrt": False}}


@overload(each_row, **_INLINED)
def _each_row(rows: Any) -> Any:
    return each_row if isinstance(rows, types.Integer) else lambda rows: rows


@overload(read, **_INLINED)
def _read(batch: Any, rows: Any, column: Any) -> Any:
    return read if isinstance(rows, types.Integer) else lambda batch, rows, column: _gather(batch, rows, column)


@overload(write, **_INLINED)
def _write(batch: Any, rows: Any, column: Any, value: Any) -> Any:
    if isinstance(rows, types.Integer):
        return write
    return lambda batch, rows, column, value: _scatter(batch, rows, column, value)


@overload(read_each, **_INLINED)
def _read_each(values: Any, places: Any, rows: Any, column: Any) -> Any:
    if isinstance(rows, types.Integer):
        return read_each
    return lambda values, places, rows, column: _gather_each(values, places, rows, column)


@overload(set_each, **_INLINED)
def _set_each(values: Any, places: Any, rows: Any, column: Any, number: Any) -> Any:
    if isinstance(rows, types.Integer):
        return set_each
    return lambda values, places, rows, column, number: _scatter_each(values, places, rows, column, number)
