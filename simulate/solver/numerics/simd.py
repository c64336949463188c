"""SIMD vectors for numba: a type that is SIMD_WIDTH complex numbers, with arithmetic element by element.

A waveform needs the same steps at hundreds of frequencies, and a sweep needs them in thousands of conditions. Given
arrays of this type, the solver's own kernels take SIMD_WIDTH of either in each vector instruction, so there is no
second copy of them to keep right. elementwise.py has what takes the place of `if`, and simd_rows.py fills vectors from
ordinary arrays. There is a second kind of vector, of WIDE_WIDTH numbers in single precision (see simd_wide.py).

`simd_zeros`, `to_simd`, `as_simd` and `simd_element` are all that the solver calls here. The rest teaches numba the
type: which operators it has, and the LLVM instructions for each. A vector holds its real parts, then its imaginary.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.typeconv.castgraph import Conversion
from numba.core.typing.templates import AttributeTemplate, bound_function, infer_getattr, signature
from numba.extending import intrinsic, lower_builtin, lower_cast, lower_getattr, models, register_model, type_callable
from numba.np.arrayobj import make_array
from numba.np.numpy_support import from_dtype

from ....package.arrays import Complex
from ....package.errors import InputError

SIMD_WIDTH = 8
SIMD_DTYPE = np.dtype([("real", float, SIMD_WIDTH), ("imag", float, SIMD_WIDTH)])  # one vector, in NumPy
REAL_SIMD_DTYPE = np.dtype([("real", float, SIMD_WIDTH)])
ROWS_DTYPE = np.dtype([("rows", np.int64, SIMD_WIDTH)])  # the row of a batch that each element stands for
WIDE_WIDTH = 64
WIDE_DTYPE = np.dtype([("real", np.float32, WIDE_WIDTH), ("imag", np.float32, WIDE_WIDTH)])
REAL_WIDE_DTYPE = np.dtype([("real", np.float32, WIDE_WIDTH)])
SimdArray = np.ndarray  # of one of those
CACHE_LINE_BYTES = 64

VECTOR = ir.VectorType(ir.DoubleType(), SIMD_WIDTH)
WIDE_VECTOR = ir.VectorType(ir.FloatType(), WIDE_WIDTH)

untyped_intrinsic = cast(Any, intrinsic)  # callers leave out the first argument


def simd_zeros(*shape: int, dtype: np.dtype = SIMD_DTYPE) -> SimdArray:
    """An array of zero vectors."""
    return _aligned(np.zeros, shape, dtype)


def simd_empty(shape: tuple[int, ...], dtype: np.dtype) -> SimdArray:
    """An array of vectors that are not yet set."""
    return _aligned(np.empty, shape, dtype)


def _aligned(allocate: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: np.dtype) -> SimdArray:
    """So that no vector straddles two cache lines."""
    if getattr(config, "DISABLE_JIT", False):
        raise InputError("NUMBA_DISABLE_JIT is set, but only compiled code can solve faults. Unset it.")
    raw = allocate(math.prod(shape) * dtype.itemsize + CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, raw, offset=-raw.ctypes.data % CACHE_LINE_BYTES)


def to_simd(values: Complex) -> SimdArray:
    """Each run of SIMD_WIDTH along the last axis becomes one vector."""
    runs = values.reshape(*values.shape[:-1], values.shape[-1] // SIMD_WIDTH, SIMD_WIDTH)
    packed = simd_zeros(*runs.shape[:-1])
    packed["real"] = runs.real
    packed["imag"] = runs.imag
    return packed


class SimdType(types.Type):
    """A plain number that meets one is copied into every element. `vector` is LLVM's type for one of its parts."""

    def __init__(self, name: str, vector: Any) -> None:
        super().__init__(name)
        self.vector = vector

    def can_convert_from(self, typingctx: Any, other: Any) -> Any:
        is_real = isinstance(other, types.Integer | types.Float) or other == REAL_OF[self.vector]
        fits = is_real or (isinstance(self, ComplexVector) and isinstance(other, types.Complex))
        return Conversion.safe if fits else None

    def unify(self, typingctx: Any, other: Any) -> Any:
        return self if self.can_convert_from(typingctx, other) else None


class RealVector(SimdType):
    pass


class ComplexVector(SimdType):
    pass


REAL, COMPLEX = RealVector("real_simd", VECTOR), ComplexVector("complex_simd", VECTOR)
REAL_WIDE, COMPLEX_WIDE = RealVector("real_wide", WIDE_VECTOR), ComplexVector("complex_wide", WIDE_VECTOR)
REAL_OF = {VECTOR: REAL, WIDE_VECTOR: REAL_WIDE}
COMPLEX_OF = {VECTOR: COMPLEX, WIDE_VECTOR: COMPLEX_WIDE}
register_model(RealVector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))
register_model(ComplexVector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _pair(kind.vector)))

_STORED_AS = {
    from_dtype(SIMD_DTYPE): COMPLEX,
    from_dtype(REAL_SIMD_DTYPE): REAL,
    from_dtype(WIDE_DTYPE): COMPLEX_WIDE,
    from_dtype(REAL_WIDE_DTYPE): REAL_WIDE,
    from_dtype(ROWS_DTYPE): types.UniTuple(types.int64, SIMD_WIDTH),
}


@untyped_intrinsic
def as_simd(typingctx: Any, stored: Any) -> Any:
    """In a kernel: view a SimdArray, or each one in a named tuple, as vectors. Anything else stays as it is."""

    def viewed(kind: Any) -> Any:
        if isinstance(kind, types.BaseNamedTuple):
            return types.BaseTuple.from_types(
                [viewed(each) for each in cast(Any, kind)], cast(Any, kind).instance_class
            )
        if isinstance(kind, types.Array) and kind.dtype in _STORED_AS:
            return types.Array(_STORED_AS[kind.dtype], kind.ndim, kind.layout, aligned=False)
        return kind

    def view(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if viewed(kind) == kind:
            return value
        if not isinstance(kind, types.Array):
            members = [view(context, builder, each, builder.extract_value(value, k)) for k, each in enumerate(kind)]
            return context.make_tuple(builder, viewed(kind), members)
        old = make_array(kind)(context, builder, value)
        new = make_array(viewed(kind))(context, builder)
        for field in ("nitems", "itemsize", "shape", "strides"):
            setattr(new, field, getattr(old, field))
        new.data = builder.bitcast(old.data, new.data.type)
        return new._getvalue()

    return viewed(stored)(stored), lambda context, builder, _, arguments: view(context, builder, stored, arguments[0])


@untyped_intrinsic
def simd_element(typingctx: Any, z: Any, index: Any) -> Any:
    """In a kernel: one element of a vector, in single precision."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        result = context.make_complex(builder, types.complex64)
        singles = ir.VectorType(ir.FloatType(), SIMD_WIDTH)
        parts = (builder.fptrunc(part, singles) for part in split(builder, arguments[0]))
        result.real, result.imag = (builder.extract_element(part, arguments[1]) for part in parts)
        return result._getvalue()

    return types.complex64(z, index), build


def _pair(vector: Any) -> Any:
    return ir.LiteralStructType([vector, vector])


def join(builder: Any, real: Any, imag: Any) -> Any:
    return builder.insert_value(builder.insert_value(ir.Constant(_pair(real.type), ir.Undefined), real, 0), imag, 1)


def split(builder: Any, pair: Any) -> tuple[Any, Any]:
    return builder.extract_value(pair, 0), builder.extract_value(pair, 1)


def shuffled(builder: Any, first: Any, second: Any, order: Any) -> Any:
    """The elements at these places of the two vectors, laid end to end."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), list(order)))


def end_to_end(builder: Any, vectors: list[Any]) -> Any:
    """One vector from several of one length, whose number is a power of 2."""
    while len(vectors) > 1:
        neighbours = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [shuffled(builder, a, b, range(2 * a.type.count)) for a, b in neighbours]
    return vectors[0]


def any_bit(builder: Any, bits: Any) -> Any:
    """Whether any element of a vector of bits is set."""
    whole = ir.IntType(bits.type.count)
    return builder.icmp_unsigned("!=", builder.bitcast(bits, whole), whole(0))


@lower_cast(types.Number, RealVector)
def _broadcast(context: Any, builder: Any, source: Any, kind: Any, value: Any) -> Any:
    value = context.cast(builder, value, source, types.float64 if kind.vector == VECTOR else types.float32)
    first = builder.insert_element(ir.Constant(kind.vector, ir.Undefined), value, ir.IntType(32)(0))
    return shuffled(builder, first, first, [0] * kind.vector.count)


@lower_cast(types.Number, ComplexVector)
def _broadcast_complex(context: Any, builder: Any, source: Any, kind: Any, value: Any) -> Any:
    parts = split(builder, context.cast(builder, value, source, types.complex128))
    return join(builder, *(_broadcast(context, builder, types.float64, kind, part) for part in parts))


@lower_cast(RealVector, ComplexVector)
def _make_complex(context: Any, builder: Any, source: Any, _: Any, value: Any) -> Any:
    return join(builder, value, ir.Constant(value.type, None))


def define(functions: tuple[Any, ...], kind: Any, result: Any, build: Callable[..., Any]) -> None:
    """Define these functions of two operands, where one is of this kind and the other converts to it."""

    def typing(context: Any) -> Any:
        def typer(a: Any, b: Any) -> Any:
            fits = kind in (a, b) and all(each == kind or kind.can_convert_from(context, each) for each in (a, b))
            return signature(result, kind, kind) if fits else None

        return typer

    for function in functions:
        type_callable(function)(typing)
        lower_builtin(function, kind, kind)(lambda context, builder, _, operands: build(builder, *operands))


def _by_parts(instruction: str) -> Callable[..., Any]:
    """Apply an instruction to the real parts, and to the imaginary parts."""

    def build(builder: Any, first: Any, second: Any) -> Any:
        return join(builder, *map(getattr(builder, instruction), split(builder, first), split(builder, second)))

    return build


def _product(builder: Any, first: Any, second: Any) -> Any:
    """(a + jb)·(c + jd) = (ac − bd) + j(ad + bc)."""
    a, b = split(builder, first)
    c, d = split(builder, second)
    real = builder.fsub(builder.fmul(a, c), builder.fmul(b, d))
    imag = builder.fadd(builder.fmul(a, d), builder.fmul(b, c))
    return join(builder, real, imag)


def _differs(builder: Any, first: Any, second: Any) -> Any:
    """Two vectors differ if any element does."""
    a, b = split(builder, first)
    c, d = split(builder, second)
    return any_bit(builder, builder.or_(builder.fcmp_unordered("!=", a, c), builder.fcmp_unordered("!=", b, d)))


for _real, _complex in ((REAL, COMPLEX), (REAL_WIDE, COMPLEX_WIDE)):
    define((operator.add, operator.iadd), _real, _real, ir.IRBuilder.fadd)
    define((operator.sub, operator.isub), _real, _real, ir.IRBuilder.fsub)
    define((operator.mul, operator.imul), _real, _real, ir.IRBuilder.fmul)
    define((operator.truediv,), _real, _real, ir.IRBuilder.fdiv)
    define((complex,), _real, _complex, join)
    define((operator.add, operator.iadd), _complex, _complex, _by_parts("fadd"))
    define((operator.sub, operator.isub), _complex, _complex, _by_parts("fsub"))
    define((operator.mul, operator.imul), _complex, _complex, _product)
    define((operator.ne,), _complex, types.boolean, _differs)
    define((operator.eq,), _complex, types.boolean, lambda builder, a, b: builder.not_(_differs(builder, a, b)))

type_callable(operator.neg)(lambda context: lambda z: z if isinstance(z, ComplexVector) else None)


@lower_builtin(operator.neg, ComplexVector)
def _negative(context: Any, builder: Any, _: Any, operands: Any) -> Any:
    return join(builder, *map(builder.fneg, split(builder, operands[0])))


@infer_getattr
class _Attributes(AttributeTemplate):
    key = ComplexVector

    def generic_resolve(self, kind: Any, name: str) -> Any:
        return REAL_OF[kind.vector] if name in ("real", "imag") else None

    @bound_function("simd.conjugate")
    def resolve_conjugate(self, kind: Any, *_: Any) -> Any:
        return signature(kind)


lower_getattr(ComplexVector, "real")(lambda context, builder, _, z: split(builder, z)[0])
lower_getattr(ComplexVector, "imag")(lambda context, builder, _, z: split(builder, z)[1])


@lower_builtin("simd.conjugate", ComplexVector)
def _conjugate(context: Any, builder: Any, _: Any, operands: Any) -> Any:
    real, imag = split(builder, operands[0])
    return join(builder, real, builder.fneg(imag))
