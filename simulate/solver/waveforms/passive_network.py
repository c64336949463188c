"""One switch state as transients see it: its lines cut into sections, and its elements made passive."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Real
from ....package.symmetrical import BALANCED
from ...study.meters import Meter
from ..faults.cases import FaultCases
from ..network.admittance import MatrixErrors, multipliers_for
from ..network.impedance_errors import LineErrors
from ..network.network import Network, PreFault
from ..network.operating import LineFactors, Operating
from ..network.places import SECOND_END
from ..numerics.paths import find_paths
from .network_view import TransientConditions, TransientNetwork
from .passive import SeriesLoads, made_passive, series_loads
from .sections import in_sections, travel_s

LIVE_SHARE = 1e-6  # of the largest metered voltage: a phase with less is dead, and has no angle


class FaultPoints(NamedTuple):
    """Where some cases happen. Arrays of (case, ...)."""

    place: Index  # in the network whose lines are cut into sections
    position: Real  # the share of its section's length
    v_pre: Complex  # (case, phase): RMS volts there before it, with the angles that they have at time 0

    def take(self, which: slice | Index) -> "FaultPoints":
        return FaultPoints._make(each[which] for each in self)


class PassiveConditions(NamedTuple):
    """A batch of conditions, as `solve_network` and `load_site` take them."""

    omega: Real  # (condition,): the power frequency in rad/s
    conditions: TransientConditions
    matrix_errors: MatrixErrors | None
    section_errors: LineErrors | None

    def take(self, rows: slice) -> "PassiveConditions":
        multipliers, _, line_impedance, loads = self.conditions
        loads = SeriesLoads._make(each[rows] for each in loads)
        return PassiveConditions(
            omega=self.omega[rows],
            conditions=_transient_conditions(multipliers[rows], line_impedance[rows], loads),
            matrix_errors=self.matrix_errors and self.matrix_errors.take(rows),
            section_errors=self.section_errors and self.section_errors.take(rows),
        )


class PassiveNetwork:
    """The phasor network `whole`, which was built with `meters`, made ready for complex frequencies.

    Attributes:
        cut: the same network with its long lines in sections; `whole` itself if it has none.
        section_starts: (line + 1,), where each line's sections begin among those of `cut`.
        arrays: `cut`, as kernels take it.
        longest_travel_s: the most that a wave takes to cross one section.
    """

    def __init__(self, whole: Network, meters: Sequence[Meter]) -> None:
        self.whole = whole
        self.cut, self.section_starts = in_sections(whole, meters)
        self.arrays = _transient_network(self.cut)
        self.longest_travel_s = float(travel_s(self.cut).max(initial=0))
        self._load_entries = _load_entries(whole)

    def in_conditions(self, operating: Operating, before: PreFault) -> PassiveConditions:
        """The network in a batch of conditions, whose load flows are `before`."""
        omega = 2 * np.pi * operating.frequency_hz
        multipliers = multipliers_for(
            operating.line_impedance, operating.fault_level, before.settings, during_fault=True
        )
        loads = series_loads(before.y[:, self._load_entries], omega)
        conditions = _transient_conditions(multipliers, operating.line_impedance, loads)
        if operating.line_factors is not None:  # each section has the factors of its line
            counts = np.diff(self.section_starts)
            factors = LineFactors._make(each.repeat(counts, axis=1) for each in operating.line_factors)
            operating = replace(operating, line_factors=factors)
        return PassiveConditions(omega, conditions, self.cut.matrix_errors(operating), self.cut.line_errors(operating))

    def points(
        self, operating: Operating, before: PreFault, cases: FaultCases, rows: Index, rotation: Complex
    ) -> FaultPoints:
        """Put each case at its bus, or on its own section of its line, and find the voltage there before it.

        Args:
            operating: a batch of conditions.
            before: their load flows.
            cases: some cases.
            rows: (case,), each one's row of the batch.
            rotation: (case,), from `inception_rotation`.
        """
        places = self.whole.places
        line = cases.line_index
        on_line = line >= 0
        p = np.where(on_line, cases.position, 0).astype(float)
        q = 1 - p
        first_section = self.section_starts[line]
        section_count = np.where(on_line, self.section_starts[line + 1] - first_section, 1)
        section = np.minimum((p * section_count).astype(int), section_count - 1)

        v_ports = before.v[rows[:, None], places.nodes[np.where(on_line, places.bus_count + line, cases.bus_index)]]
        v_pre = (v_ports[:, :SECOND_END] * q[:, None] + v_ports[:, SECOND_END:] * p[:, None]) * rotation[:, None]
        # Along a long line d²v/dp² = Z·Y·v, so the voltage departs from that straight line by -p·q·Z·(Y/2)·v.
        long = np.flatnonzero(section_count > 1)
        s = 2j * np.pi * operating.frequency_hz[rows[long], None, None]
        z_line, y_half = places.pi_sections(s, line[long])
        if (errors := self.whole.line_errors(operating)) is not None:
            own = errors.take((rows[long], line[long]))
            r_ohm, l_h = own.series(places.r_ohm[line[long]], places.l_h[line[long]])
            z_line = r_ohm + s * l_h
            y_half *= own.shunt_scale[:, None, None]
        weight = (p * q * operating.line_impedance[rows])[long, None]
        v_pre[long] -= weight * (z_line @ y_half @ v_pre[long, :, None])[..., 0]

        place = np.where(on_line, places.bus_count + first_section + section, cases.bus_index)
        return FaultPoints(place, p * section_count - section, np.ascontiguousarray(v_pre))


def inception_rotation(before: PreFault, rows: Index, inception_deg: Real) -> Complex:
    """(case,): the unit phasor that turns a load flow so that the reference voltage has the inception angle."""
    return np.exp(1j * (np.radians(inception_deg, dtype=float) - _reference_angle(before.readings)[rows]))


def _transient_network(cut: Network) -> TransientNetwork:
    nodal = cut.nodal
    load_entries = _load_entries(cut)
    terms = nodal.matrix.take(np.argsort(nodal.matrix.rows, kind="stable"))  # so that memory is walked in order
    is_of_load = np.isin(terms.entries, load_entries)
    matrices = made_passive(nodal.stamps.matrices, cut.circuit.frequency_hz)
    is_metered = np.zeros((1, nodal.earth + 1), bool)
    is_metered[0, cut.meter_rows.columns] = True
    return TransientNetwork(
        matrices=matrices,
        multiplier_index=nodal.stamps.multiplier_index,
        load_entries=load_entries,
        load_terms=terms.take(is_of_load),
        other_terms=terms.take(~is_of_load),
        meter_rows=cut.meter_rows,
        meter_paths=find_paths(nodal.pattern, is_metered).nodes,
        is_symmetric=nodal.is_symmetric,
        pattern=nodal.pattern,
        places=cut.places,
    )


def _transient_conditions(multipliers: Real, line_impedance: Real, loads: SeriesLoads) -> TransientConditions:
    """With every array contiguous, so that one compiled kernel serves every batch."""
    return TransientConditions(
        multipliers=np.ascontiguousarray(multipliers),
        setting=np.cumsum((multipliers != np.roll(multipliers, 1, axis=0)).any(axis=1)),
        line_impedance=np.ascontiguousarray(line_impedance),
        loads=SeriesLoads._make(np.ascontiguousarray(each) for each in loads),
    )


def _load_entries(network: Network) -> Index:
    """(load branch,): its entry among the stamps' admittances."""
    return network.nodal.stamps.branch_entries[network.flow.kinds == "load"]


def _reference_angle(readings: Complex) -> Real:
    """(condition,): the angle in radians of the first meter's Va.

    Where that is absent or dead, it is where Va would be, going by the first phase and meter that is live.
    """
    volts = readings[:, : readings.shape[1] // 2]
    is_live = abs(volts) > LIVE_SHARE * abs(volts).max(axis=1, keepdims=True)
    first_live = is_live.argmax(axis=1)
    return np.angle(volts[np.arange(len(volts)), first_live] / BALANCED[first_live % 3])
