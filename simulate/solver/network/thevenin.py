"""The Thevenin equivalent of the whole network, at every place at once."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index
from ..numerics import sparse
from ..numerics.arithmetic import scaled
from ..numerics.compiling import for_simd, kernel
from ..numerics.simd import SimdArray, as_simd
from ..numerics.simd_rows import Grouping, write
from .assembly import Assembled, Assembly, clear, fill_lu, fill_upper, fill_y, new_assembled, solve, write_all
from .terms import Terms

_select_inverse = for_simd(sparse.select_inverse)


class Thevenin(NamedTuple):
    """How the network answers a current that is drawn from it: ΔV = −Z·I, with Z = Y⁻¹."""

    lu: Complex  # (batch, slot): the factors of Y
    z: Complex  # (batch, slot): Z on the pattern of those factors
    transfer: Complex  # (batch, reading, node + 1): the fall in each reading for an ampere drawn at each node


class _Workspace(NamedTuple):
    assembled: Assembled
    z: SimdArray  # (1, slot)
    transfer: SimdArray  # (1, 1, node + 1): of one reading


def thevenin(
    assembly: Assembly, grouping: Grouping, meter_terms: Terms, reading_count: int, only_slots: Index | None
) -> Thevenin:
    """Since readings = M·V, their transfer is M·Z, which takes one solution with Yᵀ for each reading.

    `meter_terms` are the terms of M, in the order of their rows. With `only_slots`, `z` has just those, in that order,
    and `lu` is empty.
    """
    batch, slots, size = len(assembly.s), assembly.pattern.slots, assembly.pattern.nodes + 1
    kept = np.arange(slots, dtype=np.uint32) if only_slots is None else only_slots
    lu = np.empty((batch, slots if only_slots is None else 0), complex)
    z = np.empty((batch, len(kept)), complex)
    transfer = np.empty((batch, reading_count * size), complex)
    workspace = _Workspace(
        new_assembled(assembly, grouping), grouping.complex_empty(1, slots), grouping.complex_empty(1, 1, size)
    )
    starts = np.searchsorted(meter_terms.rows, np.arange(reading_count + 1))
    groups = grouping.groups(np.arange(batch))
    _solve(assembly, meter_terms, starts, kept, groups, workspace, Thevenin(lu, z, transfer))
    return Thevenin(lu, z, transfer.reshape(batch, reading_count, size))


@kernel
def _solve(
    assembly: Assembly,
    meter_terms: Terms,
    starts: Index,
    kept: Index,
    groups: SimdArray,
    workspace: _Workspace,
    out: Thevenin,
) -> None:
    """`starts` (reading + 1,) are where each reading's terms begin."""
    assembled, z, transfer = as_simd(workspace)
    size = transfer.shape[2]
    for group in range(len(groups)):
        rows = as_simd(groups)[group]
        fill_y(assembly, rows, assembled)
        fill_lu(assembly, assembled)
        fill_upper(assembly, assembly.stages.early_nodes, assembled)
        fill_upper(assembly, assembly.stages.late_nodes, assembled)
        write_all(out.lu, rows, assembled.lu[0])
        _select_inverse(assembly.pattern, assembled.lu, z)
        for column, slot in enumerate(kept):
            write(out.z, rows, column, z[0, slot])

        for reading in range(len(starts) - 1):
            row_of_m = transfer[0, 0]
            clear(row_of_m)
            for term in range(starts[reading], starts[reading + 1]):
                y = assembled.y[0, meter_terms.entries[term]]
                row_of_m[meter_terms.columns[term]] += scaled(y, meter_terms.coefficients[term])
            solve(assembly.pattern, assembled.lu, transfer, np.bool_(True))
            for node in range(size):
                write(out.transfer, rows, reading * size + node, row_of_m[node])
