"""How many inverters are coupled to the network, in a batch of conditions. The symbols are those of `Coupling`."""

from typing import NamedTuple

import numpy as np

from .....package.arrays import Complex, Index
from ...network.assembly import clear, solve
from ...network.network import Network, PreFault, Thevenin
from ...numerics.compiling import kernel
from ...numerics.simd import SIMD_DTYPE, SIMD_WIDTH, WIDE_DTYPE, WIDE_WIDTH, SimdArray, as_simd, simd_empty
from ...numerics.simd_wide import side_by_side, to_wide, wide_count
from ...numerics.sparse import Pattern
from ..inverters import Inverters


class InverterBranches(NamedTuple):
    """Every branch of every inverter, in the order of the inverters."""

    inverter: Index  # (branch,)
    ends: Index  # (branch, 2): places in a voltage vector
    reduced_ends: Index  # and in the reduced network
    i_pre: Complex  # (batch, branch): the amperes that it draws for a change c = 1
    u_weight: Complex  # (batch, branch): what a volt across it adds to its inverter's u


class SparseCoupling(NamedTuple):
    """The first four are wide vectors, each of a run of inverters. Those that fill out the last run are idle."""

    v_fall: SimdArray  # (batch, node, run)
    u_fall: SimdArray  # (batch, node, run)
    reading_rise: SimdArray  # (batch, reading, run)
    change_limit: SimdArray  # (batch, run)
    branches: InverterBranches
    pattern: Pattern  # of the reduced network
    lu: Complex  # (batch, slot): its factors, in single precision


def couple_sparsely(network: Network, inverters: Inverters, before: PreFault, view: Thevenin) -> SparseCoupling:
    """From the load flows of a batch and its Thevenin view, as `Inverters.couple`."""
    wiring, reduced = inverters.wiring, inverters.reduced
    assert reduced is not None
    i_pre, u_weights = inverters.positive_sequence(before)
    present = wiring.is_present
    ends = np.column_stack([wiring.from_nodes[present], wiring.to_nodes[present]])
    branches = InverterBranches(
        inverter=np.nonzero(present)[0].astype(np.uint32),
        ends=ends.astype(np.uint32),
        reduced_ends=reduced.numbers[ends].astype(np.uint32),
        i_pre=np.ascontiguousarray(i_pre[:, present]),
        u_weight=np.ascontiguousarray(u_weights[:, present]),
    )
    rise = wiring.reading_rise(view, network.meter_terms, i_pre).transpose(0, 2, 1)
    return SparseCoupling(
        v_fall=_falls(network.nodal.pattern, view.lu, branches, branches.i_pre, transposed=False),
        u_fall=_falls(network.nodal.pattern, view.lu, branches, branches.u_weight, transposed=True),
        reading_rise=to_wide(rise),
        change_limit=to_wide(inverters.change_limit(abs(i_pre[..., 0]))),
        branches=branches,
        pattern=reduced.pattern,
        lu=np.ascontiguousarray(reduced.factorised(before.y_fault), np.complex64),
    )


def _falls(pattern: Pattern, lu: Complex, branches: InverterBranches, drawn: Complex, transposed: bool) -> SimdArray:
    """(batch, node, run): Y⁻¹ or Y⁻ᵀ times what each inverter has `drawn` (batch, branch)."""
    size = pattern.nodes + 1
    falls = simd_empty((len(lu), size, wide_count(int(branches.inverter[-1]) + 1)), WIDE_DTYPE)
    x = simd_empty((1, WIDE_WIDTH // SIMD_WIDTH, size), SIMD_DTYPE)
    _solve_for_each(pattern, lu, branches, drawn, transposed, x, falls)
    return falls


@kernel
def _solve_for_each(
    pattern: Pattern,
    lu: Complex,
    branches: InverterBranches,
    drawn: Complex,
    transposed: bool,
    x: SimdArray,
    falls: SimdArray,
) -> None:
    """The whole network is solved in double precision, for one run of inverters at a time, in the workspace `x`."""
    vectors = as_simd(x)
    for row in range(len(lu)):
        for run in range(falls.shape[2]):
            for vector in range(vectors.shape[1]):
                clear(vectors[0, vector])
            for branch, inverter in enumerate(branches.inverter):
                if inverter // WIDE_WIDTH == run:
                    vector, place = divmod(np.int64(inverter) % WIDE_WIDTH, SIMD_WIDTH)
                    for end, sign in ((0, 1.0), (1, -1.0)):
                        amperes = x[0, vector, branches.ends[branch, end]]
                        amperes["real"][place] += sign * drawn[row, branch].real
                        amperes["imag"][place] += sign * drawn[row, branch].imag
            solve(pattern, lu[row : row + 1], vectors, transposed)
            for node in range(falls.shape[1]):
                as_simd(falls)[row, node, run] = side_by_side(vectors[0, :, node])
