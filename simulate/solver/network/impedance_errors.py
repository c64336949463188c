"""What a condition's factors on lines and grids do to their matrices.

A line's resistance matrix is split into the part that only zero-sequence current meets, and the rest:

    R = (R − (R0/3)·J) + (R0/3)·J          J is a matrix of ones

The first part is multiplied by the factor k1 on R1, and the second by the factor k0 on R0:

    R' = length·(k1·R + (k0 − k1)·(R0/3)·J)

The same holds for the inductance. On three phases this multiplies R1 by exactly k1, and R0 by exactly k0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....feeders.circuit import Line, Source
from ....package.arrays import Index, Real
from .admittance import MatrixErrors
from .nodal import NodalMatrix
from .operating import LineFactors, Operating

# One conductor has the impedance (2·Z1 + Z0)/3, which does not tell Z0. A typical line has Z0 = 3·Z1.
ZERO_SEQUENCE_SHARE = 3 / 5


class LineErrors(NamedTuple):
    """Arrays of (batch, line of the circuit): R' = r_scale·R + r_shift_ohm·J, and L' likewise."""

    r_scale: Real
    r_shift_ohm: Real
    l_scale: Real
    l_shift_h: Real
    shunt_scale: Real

    def take(self, which: slice | tuple[Index, Index]) -> "LineErrors":
        return LineErrors._make(each[which] for each in self)

    def series(self, r_ohm: Real, l_h: Real) -> tuple[Real, Real]:
        """R' and L', from matrices (..., phase, phase) in which an absent phase is 0."""
        has_phase = (r_ohm.diagonal(axis1=-2, axis2=-1) != 0) | (l_h.diagonal(axis1=-2, axis2=-1) != 0)
        ones = has_phase[..., :, None] & has_phase[..., None, :]
        built_r_ohm = self.r_scale[..., None, None] * r_ohm + self.r_shift_ohm[..., None, None] * ones
        built_l_h = self.l_scale[..., None, None] * l_h + self.l_shift_h[..., None, None] * ones
        return built_r_ohm, built_l_h


def zero_sequence_third(matrices: Real) -> Real:
    """(line,): a third of the zero-sequence value, from R or L matrices (line, conductor, conductor).

    That is (self + 2·mutual)/3. With a neutral it is taken over all the conductors, so that it holds the earth return
    and leaves the loop from a phase to the neutral alone.
    """
    conductors = matrices.shape[1]
    if conductors == 1:
        return ZERO_SEQUENCE_SHARE * matrices[:, 0, 0]
    if conductors == 2:
        own = (matrices[:, 0, 0] + matrices[:, 1, 1]) / 2
        mutual = (matrices[:, 0, 1] + matrices[:, 1, 0]) / 2
        return (own + 2 * mutual) / 3
    return matrices.mean(axis=(1, 2))


class ImpedanceErrors:
    """Turns the factors of an `Operating` into the changes that the kernels apply, for one network."""

    def __init__(self, nodal: NodalMatrix) -> None:
        circuit = nodal.topology.circuit
        widths = np.array([len(line.from_nodes) for line in circuit.lines], int)
        self._r0_third_ohm = np.zeros(len(widths))
        self._l0_third_h = np.zeros(len(widths))
        for width in np.unique(widths):
            rows = np.flatnonzero(widths == width)
            self._r0_third_ohm[rows] = zero_sequence_third(np.array([circuit.lines[row].r_ohm for row in rows]))
            self._l0_third_h[rows] = zero_sequence_third(np.array([circuit.lines[row].l_h for row in rows]))

        self._grid_rows = np.flatnonzero([source.kind == "grid" for source in circuit.sources])
        grids = [circuit.sources[row] for row in self._grid_rows]
        line_of_matrix, grid_of_matrix = _owners(nodal, circuit.lines), _owners(nodal, grids)
        # The columns of `MatrixErrors`: one for what has no error, then those of each line, and then of each grid.
        line_count = len(circuit.lines)
        is_admittance = ~nodal.stamps.matrices.is_impedance
        of_line = 1 + line_of_matrix + line_count * is_admittance
        of_grid = 1 + 2 * line_count + grid_of_matrix + len(grids) * is_admittance
        self._column_of_matrix = np.select([line_of_matrix >= 0, grid_of_matrix >= 0], [of_line, of_grid], 0)
        self._series = slice(1, 1 + line_count)
        self._shunts = slice(1 + line_count, 1 + 2 * line_count)
        self._grids = slice(1 + 2 * line_count, 1 + 2 * line_count + 2 * len(grids))

    def of_lines(self, factors: LineFactors) -> LineErrors:
        errors = LineErrors(
            r_scale=factors.length * factors.r1,
            r_shift_ohm=factors.length * (factors.r0 - factors.r1) * self._r0_third_ohm,
            l_scale=factors.length * factors.x1,
            l_shift_h=factors.length * (factors.x0 - factors.x1) * self._l0_third_h,
            shunt_scale=factors.length,
        )
        return LineErrors._make(np.ascontiguousarray(each, float) for each in errors)  # as the kernels are compiled

    def of_matrices(self, operating: Operating) -> MatrixErrors:
        shape = len(operating.frequency_hz), self._grids.stop
        errors = MatrixErrors(self._column_of_matrix, np.ones(shape), np.zeros(shape), np.ones(shape), np.zeros(shape))
        if operating.line_factors is not None:
            lines = self.of_lines(operating.line_factors)
            errors.constant_scale[:, self._series] = lines.r_scale
            errors.constant_shift[:, self._series] = lines.r_shift_ohm
            errors.reactive_scale[:, self._series] = lines.l_scale
            errors.rising_shift[:, self._series] = lines.l_shift_h
            errors.constant_scale[:, self._shunts] = lines.shunt_scale
            errors.reactive_scale[:, self._shunts] = lines.shunt_scale
        if operating.grid_impedance is not None:
            factors = operating.grid_impedance.take(self._grid_rows, axis=1)
            scale = np.hstack([factors, 1 / factors])
            errors.constant_scale[:, self._grids] = scale
            errors.reactive_scale[:, self._grids] = scale
        return errors


def _owners(nodal: NodalMatrix, parts: Sequence[Line] | Sequence[Source]) -> Index:
    """(matrix,): which of `parts` each branch matrix belongs to, or -1."""
    owner_of_part = np.full(len(nodal.topology.parts) + 1, -1)
    for row, part in enumerate(parts):
        if part.name in nodal.part_rows:
            owner_of_part[nodal.part_rows[part.name]] = row
    return owner_of_part[nodal.stamps.part_of_matrix]
