"""The network solved at complex frequencies, by the phasor solver's own steps, a SIMD vector of frequencies at once."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Index, Mask, Real
from ..faults.site import Site, new_site
from ..network.admittance import MatrixErrors, fill_admittances_with_errors
from ..network.assembly import add_terms, fill_admittances, fill_multiplied
from ..network.places import Places
from ..network.stamp_table import BranchMatrices
from ..network.terms import Terms
from ..numerics.arithmetic import reciprocal, scaled
from ..numerics.compiling import subroutine
from ..numerics.paths import NodePaths, find_paths, invert_on_paths, solve_on_paths
from ..numerics.simd import SIMD_DTYPE, SimdArray, as_simd, simd_zeros
from ..numerics.sparse import Pattern, eliminate, slots_read
from .passive import SeriesLoads

NO_ROW = -1  # as if it came before the first


class TransientNetwork(NamedTuple):
    """One switch state, with its lines cut into sections and its elements made passive."""

    matrices: BranchMatrices
    multiplier_index: Index  # (entry,): its column of `TransientConditions.multipliers`
    load_entries: Index  # (load branch,)
    load_terms: Terms  # what the loads add to Y
    other_terms: Terms  # what everything else adds
    meter_rows: Terms  # the readings in terms of the voltages; its rows count (reading, node)
    meter_paths: Index  # the nodes in those, as a set of `NodePaths`
    is_symmetric: bool  # Y is
    pattern: Pattern
    places: Places


class TransientConditions(NamedTuple):
    """Arrays of (condition, ...)."""

    multipliers: Real  # (..., multiplier): of the stamps' admittances
    setting: Index  # the same for conditions in a row that differ only in their loads
    line_impedance: Real
    loads: SeriesLoads


class SpectraWorkspace(NamedTuple):
    """SIMD vectors. The phasor solver's kernels work on batches, so each of their arrays here is a batch of one."""

    y_whole: SimdArray  # (1, entry): the stamps' admittances, before any multiplier
    y: SimdArray  # (1, entry): in one condition
    unloaded: SimdArray  # (1, slot): Y without its loads
    lu: SimdArray  # (1, slot): Y, and then its factors
    z: SimdArray  # (1, slot): Y⁻¹ on the pattern
    transfer: SimdArray  # (1, reading, node)
    flat_transfer: SimdArray  # (1, reading·node): the same memory
    site: Site
    v_thevenin: SimdArray  # (phase,)
    pivots: Index
    paths: NodePaths  # for each condition: `z` and `transfer` are found at these nodes alone


def new_workspace(
    network: TransientNetwork, reading_count: int, is_wanted: Mask, largest_part: int = 0
) -> SpectraWorkspace:
    """Empty, for `solve_network` with this many readings.

    `is_wanted` (condition, node + 1) marks the nodes at which something happens. `largest_part` is the most nodes of a
    part that closes.
    """
    entry_count = len(network.multiplier_index)
    transfer = simd_zeros(1, reading_count, network.pattern.nodes + 1)
    largest_matrix = max(network.matrices.sizes.max(), largest_part)
    return SpectraWorkspace(
        y_whole=simd_zeros(1, entry_count),
        y=simd_zeros(1, entry_count),
        unloaded=simd_zeros(1, network.pattern.slots),
        lu=simd_zeros(1, network.pattern.slots),
        z=simd_zeros(1, network.pattern.slots),
        transfer=transfer,
        flat_transfer=transfer.reshape(1, -1),
        site=new_site(reading_count, simd_zeros),
        v_thevenin=simd_zeros(3),
        pivots=np.empty(largest_matrix, np.int64),
        paths=find_paths(network.pattern, is_wanted),
    )


def nodes_at(network: TransientNetwork, starts: Index, nodes: Index) -> Mask:
    """`is_wanted` for the `nodes` (case, own node) of cases whose conditions begin at `starts` (condition + 1,)."""
    is_wanted = np.zeros((len(starts) - 1, network.pattern.nodes + 1), bool)
    is_wanted[np.arange(len(is_wanted)).repeat(np.diff(starts))[:, None], nodes] = True
    return is_wanted


def workspace_bytes(network: TransientNetwork, reading_count: int) -> int:
    """The size of the arrays of `new_workspace` that grow with the network."""
    vectors = 2 * len(network.multiplier_index) + 3 * network.pattern.slots + reading_count * network.pattern.nodes
    return vectors * SIMD_DTYPE.itemsize


@subroutine
def solve_network(
    network: TransientNetwork,
    conditions: TransientConditions,
    errors: MatrixErrors | None,
    row: int,
    last_row: int,
    frequencies: SimdArray,
    vector: int,
    workspace: SpectraWorkspace,
) -> complex:
    """Fill the workspace's `y`, `lu`, `z` and `transfer` for the condition `row`, and return its vector of frequencies.

    That is column `vector` of `frequencies` (condition, vector), in which a single row serves every condition.
    `last_row` is the condition that was solved last at this column, or NO_ROW. What the two share is not found again.
    """
    y_whole = as_simd(workspace.y_whole)
    y = as_simd(workspace.y)
    unloaded = as_simd(workspace.unloaded)
    lu = as_simd(workspace.lu)

    # Y without its loads, unless the condition before has left it as it should be.
    is_new_frequency = last_row == NO_ROW or len(frequencies) > 1
    batch_of_s = as_simd(frequencies)[row % len(frequencies)][vector : vector + 1]
    if errors is not None:
        fill_admittances_with_errors(network.matrices, errors, row, batch_of_s[0], y_whole[0])
    elif is_new_frequency:
        fill_admittances(network.matrices, batch_of_s, y_whole)
    if is_new_frequency or errors is not None or conditions.setting[row] != conditions.setting[last_row]:
        fill_multiplied(network.multiplier_index, y_whole, conditions.multipliers[row : row + 1], y)
        for slot in range(unloaded.shape[1]):
            unloaded[0, slot] = 0.0
        add_terms(network.other_terms, y, unloaded)

    # The loads: y = 1 / (R + s·L + 1/(s·C))
    loads = conditions.loads
    s = batch_of_s[0]
    inverse_s = reciprocal(s)
    for k in range(len(network.load_entries)):
        z_load = loads.r_ohm[row, k] + scaled(s, loads.l_h[row, k])
        z_load += scaled(inverse_s, loads.inverse_c_per_f[row, k])
        y[0, network.load_entries[k]] = reciprocal(z_load)
    pattern = network.pattern
    for slot in range(slots_read(pattern, network.is_symmetric)):
        lu[0, slot] = unloaded[0, slot]
    add_terms(network.load_terms, y, lu)

    # The Thevenin view, as in `Network.thevenin`, but only at the nodes that this condition's cases need.
    paths = workspace.paths
    wanted = paths.nodes[paths.starts[row] : paths.starts[row + 1]]
    eliminate(pattern, lu[0], network.is_symmetric)
    invert_on_paths(pattern, lu[0], wanted, paths.first_pairs, as_simd(workspace.z)[0])
    transfer = as_simd(workspace.transfer)[0]
    for nodes in (wanted, network.meter_paths):
        for reading in range(len(transfer)):
            for node in nodes:
                transfer[reading, node] = 0.0
    add_terms(network.meter_rows, y, as_simd(workspace.flat_transfer))
    solve_on_paths(pattern, lu[0], transfer, network.meter_paths, wanted, np.bool_(True))
    return s
