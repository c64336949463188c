"""Choices and functions for kernels that take either plain numbers or SIMD vectors.

The elements of a vector cannot take different branches of an `if`. So comparing vectors gives a mask, with which
`where` chooses for each element. Comparing plain numbers gives a bool, and everything here takes those too.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv.castgraph import Conversion
from numba.extending import lower_cast, models, register_model

from .simd import (
    COMPLEX_OF,
    REAL_OF,
    VECTOR,
    ComplexVector,
    RealVector,
    any_bit,
    define,
    join,
    shuffled,
    split,
    untyped_intrinsic,
)


class _MaskType(types.Type):
    """A bit for each element of a `vector`. A bool that meets one is copied into every element."""

    def __init__(self, vector: Any) -> None:
        super().__init__(f"simd_mask_{vector.count}")
        self.vector = vector
        self.bits = ir.VectorType(ir.IntType(1), vector.count)

    def can_convert_from(self, typingctx: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Boolean) else None

    def unify(self, typingctx: Any, other: Any) -> Any:
        return self if isinstance(other, types.Boolean) else None


MASK = _MaskType(VECTOR)
register_model(_MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.bits))


@lower_cast(types.Boolean, _MaskType)
def _broadcast(context: Any, builder: Any, source: Any, kind: Any, value: Any) -> Any:
    every, none = (ir.Constant(kind.bits, [bit] * kind.bits.count) for bit in (1, 0))
    return builder.select(context.cast(builder, value, source, types.boolean), every, none)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


for _real in REAL_OF.values():
    _mask = _MaskType(_real.vector)
    define((operator.lt,), _real, _mask, _comparison("<"))
    define((operator.le,), _real, _mask, _comparison("<="))
    define((operator.gt,), _real, _mask, _comparison(">"))
    define((operator.ne,), _real, _mask, lambda builder, a, b: builder.fcmp_unordered("!=", a, b))
    define((operator.and_, operator.iand), _mask, _mask, ir.IRBuilder.and_)
    define((operator.or_, operator.ior), _mask, _mask, ir.IRBuilder.or_)


@untyped_intrinsic
def negated(typingctx: Any, mask: Any) -> Any:
    """`not`, for each element."""
    kind = types.unliteral(mask)
    return kind(kind), lambda context, builder, _, arguments: builder.not_(arguments[0])


@untyped_intrinsic
def any_of(typingctx: Any, mask: Any) -> Any:
    """Whether it holds for any element."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return any_bit(builder, arguments[0]) if isinstance(mask, _MaskType) else arguments[0]

    return types.boolean(mask), build


@untyped_intrinsic
def last_of(typingctx: Any, mask: Any) -> Any:
    """Whether it holds for the last element."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if not isinstance(mask, _MaskType):
            return arguments[0]
        return builder.extract_element(arguments[0], ir.IntType(32)(mask.bits.count - 1))

    return types.boolean(mask), build


@untyped_intrinsic
def is_uniform(typingctx: Any, x: Any) -> Any:
    """Whether every element of a real number or vector is the same."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if not isinstance(x, RealVector):
            return cgutils.true_bit
        first = shuffled(builder, arguments[0], arguments[0], [0] * x.vector.count)
        return builder.not_(any_bit(builder, builder.fcmp_unordered("!=", arguments[0], first)))

    return types.boolean(x), build


@untyped_intrinsic
def where(typingctx: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """For each element, `if_true if mask else if_false`."""
    kind = typingctx.unify_pairs(types.unliteral(if_true), types.unliteral(if_false))
    if isinstance(mask, _MaskType):
        kind = (COMPLEX_OF if isinstance(kind, ComplexVector | types.Complex) else REAL_OF)[mask.vector]

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if not isinstance(kind, ComplexVector):
            return builder.select(*arguments)
        parts = zip(split(builder, arguments[1]), split(builder, arguments[2]), strict=True)
        return join(builder, *(builder.select(arguments[0], *pair) for pair in parts))

    return kind(mask, kind, kind), build


def _llvm_function(name: str, *operands: Any) -> Any:
    """An intrinsic's result, for LLVM's function of this name. It takes real numbers, or vectors if any is one."""
    kind, suffix = types.float64, "f64"
    for operand in operands:
        if isinstance(operand, RealVector):
            kind, suffix = operand, f"v{operand.vector.count}{operand.vector.element.intrinsic_name}"

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        declared = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}.{suffix}"), arguments
        )

    return kind(*[kind] * len(operands)), build


@untyped_intrinsic
def sqrt(typingctx: Any, x: Any) -> Any:
    return _llvm_function("sqrt", x)


@untyped_intrinsic
def exp(typingctx: Any, x: Any) -> Any:
    return _llvm_function("exp", x)


@untyped_intrinsic
def power(typingctx: Any, x: Any, exponent: Any) -> Any:
    return _llvm_function("pow", x, exponent)


@untyped_intrinsic
def absolute(typingctx: Any, x: Any) -> Any:
    return _llvm_function("fabs", x)
