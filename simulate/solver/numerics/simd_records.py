"""Records whose named fields are real SIMD vectors, for kernels that keep many quantities for each of a few things.

In NumPy, each field has an axis for the elements, and a kernel can reach one of those as `record.field[element]`.
Through `as_vectors`, the same memory is `record.field`: a whole vector, or a plain number if there is one element.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core.datamodel.models import RecordModel
from numba.extending import register_model

from .simd import REAL, SIMD_WIDTH, SimdArray, simd_zeros, untyped_intrinsic


def simd_records(shape: tuple[int, ...], names: Sequence[str], width: int) -> SimdArray:
    """An array of records that are all 0. `width` is SIMD_WIDTH, or 1."""
    return simd_zeros(*shape, dtype=np.dtype([(name, float, (width,)) for name in names]))


class _VectorRecord(types.Record):
    @property
    def dtype(self) -> Any:
        """NumPy has no such fields, and numba asks only for the size."""
        return np.dtype((np.void, self.size))


register_model(_VectorRecord)(RecordModel)


@untyped_intrinsic
def as_vectors(typingctx: Any, records: Any) -> Any:
    """In a kernel: view an array from `simd_records` so that its fields have arithmetic."""
    fields = [
        (name, {"type": REAL if field.type.nitems == SIMD_WIDTH else types.float64, "offset": field.offset})
        for name, field in records.dtype.fields.items()
    ]
    viewed = records.copy(dtype=_VectorRecord(fields, records.dtype.size, aligned=False))
    return viewed(records), lambda context, builder, _, arguments: arguments[0]  # either record is only bytes to LLVM
