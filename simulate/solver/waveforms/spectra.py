"""The spectra of the linear records: every closing's response, at each complex frequency."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Real
from ..network.admittance import MatrixErrors
from ..network.impedance_errors import LineErrors
from ..numerics.compiling import kernel
from ..numerics.simd import SIMD_WIDTH, SimdArray, as_simd, to_simd
from .fault_closings import FaultClosings, add_fault_closings
from .network_view import (
    NO_ROW,
    SpectraWorkspace,
    TransientConditions,
    TransientNetwork,
    new_workspace,
    nodes_at,
    solve_network,
)
from .part_closings import PartClosings, add_part_closings
from .passive_network import PassiveConditions, PassiveNetwork
from .splitting import SplitWorkspace, new_split_workspace


class Excitation(NamedTuple):
    """The frequencies to solve at, and what drives the network there. Arrays of (condition, frequency vector)."""

    s: SimdArray  # in rad/s. A single row serves every condition
    of_1: SimdArray  # the transform of the phasor 1, as `spectrum_of` takes it
    of_j: SimdArray  # and of the phasor j


def switched_on(s: Complex, omega: Real, common: Complex) -> Excitation:
    """Waves that start at time 0, at the frequencies `s` (frequency,), given `Transform.common_spectra` there."""
    return Excitation(to_simd(s[None]), to_simd(common * s), to_simd(common * -omega[:, None]))


def steady_state(omega: Real) -> Excitation:
    """s = jω, where each phasor stands for itself. That fills one vector with copies, of which the first is read."""
    ones = np.ones((len(omega), SIMD_WIDTH), complex)
    s = 1j * omega[:, None] * ones
    return Excitation(to_simd(s[:1] if (omega == omega[0]).all() else s), to_simd(ones), to_simd(1j * ones))


class ClosingSolver:
    """Finds the response to the `faults` and `closings` of a `batch` of conditions, at any frequencies."""

    def __init__(
        self,
        passive: PassiveNetwork,
        batch: PassiveConditions,
        faults: FaultClosings,
        closings: PartClosings | None,
        splits_sections: bool,
    ) -> None:
        self._network = network = passive.arrays
        self._batch = batch
        self._faults = faults
        self._closings = closings
        is_wanted = nodes_at(network, faults.starts, network.places.nodes[faults.place])
        if closings:
            is_wanted |= nodes_at(network, closings.starts, closings.parts.nodes[closings.part])
        largest_part = len(closings.delta_i) if closings else 0
        self._workspace = new_workspace(network, passive.whole.reading_count, is_wanted, largest_part)
        self._splitting = new_split_workspace() if splits_sections else None

    def add(self, excitation: Excitation, spectra: SimdArray, cases: Index | None = None, first_bin: int = 0) -> None:
        """Add it into `spectra` (bin vector, case, reading), from the vector `first_bin` on, for all or some cases."""
        batch, faults, closings = self._batch, self._faults, self._closings
        if cases is not None:
            is_wanted = np.zeros(spectra.shape[1], bool)
            is_wanted[cases] = True
            faults = faults.only(is_wanted)
            closings = closings and closings.only(is_wanted)
        find_spectra(
            self._network,
            batch.conditions,
            batch.matrix_errors,
            batch.section_errors,
            faults,
            closings,
            excitation,
            self._workspace,
            self._splitting,
            first_bin,
            spectra,
        )


@kernel
def find_spectra(
    network: TransientNetwork,
    conditions: TransientConditions,
    matrix_errors: MatrixErrors | None,
    line_errors: LineErrors | None,
    faults: FaultClosings,
    closings: PartClosings | None,
    excitation: Excitation,
    workspace: SpectraWorkspace,
    splitting: SplitWorkspace | None,
    first_bin: int,
    spectra: SimdArray,
) -> None:
    """Add the response to `faults` and `closings` into `spectra` (bin vector, case, reading), from `first_bin` on.

    Frequencies past the last bin start again from the first, as sampling would alias them. With no `splitting`, a
    faulted section's capacitance stays at its ends. The errors, if there are any, have a row for each condition.
    """
    y_whole = as_simd(workspace.y_whole)[0]
    y = as_simd(workspace.y)[0]
    z = as_simd(workspace.z)[0]
    transfer = as_simd(workspace.transfer)[0]
    v_thevenin = as_simd(workspace.v_thevenin)
    site = as_simd(workspace.site)

    for bin_vector in range(len(spectra)):
        sums = as_simd(spectra)[(first_bin + bin_vector) % len(spectra)]
        for vector in range(bin_vector, excitation.s.shape[1], len(spectra)):
            last_row = np.int64(NO_ROW)
            for row in range(len(conditions.multipliers)):
                case_count = faults.starts[row + 1] - faults.starts[row]
                if closings is not None:
                    case_count += closings.starts[row + 1] - closings.starts[row]
                if not case_count:
                    continue
                s = solve_network(network, conditions, matrix_errors, row, last_row, excitation.s, vector, workspace)
                last_row = row
                of_1 = as_simd(excitation.of_1)[row, vector]
                of_j = as_simd(excitation.of_j)[row, vector]
                add_fault_closings(
                    faults,
                    row,
                    network.places,
                    z,
                    transfer,
                    s,
                    conditions.line_impedance[row],
                    line_errors,
                    of_1,
                    of_j,
                    site,
                    v_thevenin,
                    splitting,
                    sums,
                )
                if closings is not None:
                    add_part_closings(closings, row, y_whole, y, z, transfer, of_1, of_j, workspace.pivots, sums)
