"""What a fault adds to the readings, at complex frequencies.

By superposition, closing a switch is the same as switching on, in its path, the opposite of the voltage that was
across it, in a network whose other sources are dead (A. Greenwood, "Electrical Transients in Power Systems", 1991).
So the fault equation holds as it does for phasors, with Z(s) for Z, and for v the transform of the pre-fault wave from
time 0 on.
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Mask, Real
from ....package.fault_types import NO_FAULT
from ..faults.cases import FaultCases
from ..faults.fault_equation import fault_current
from ..faults.site import Site, apply_line_errors, load_site, move_along, row_times
from ..network.impedance_errors import LineErrors
from ..network.places import SECOND_END, Places
from ..numerics.arithmetic import scaled
from ..numerics.compiling import subroutine
from ..numerics.simd import SimdArray, as_simd
from .laplace import spectrum_of
from .passive_network import FaultPoints
from .splitting import SplitWorkspace, split_section


class FaultClosings(NamedTuple):
    """The faults among some cases, in order of condition. Arrays of (fault,), except where noted."""

    starts: Index  # (condition + 1,): where each condition's faults begin
    case: Index
    place: Index  # in the network whose lines are cut into sections
    fault_type: Index
    position: Real  # the share of its section's length
    r_ohm: Real
    earth_ohm: Real
    v_pre: Complex  # (fault, phase): RMS volts there before it, with the angles that they have at time 0

    def only(self, is_wanted: Mask) -> "FaultClosings":
        """Those whose cases are wanted. The cases and conditions keep their numbers."""
        kept = np.flatnonzero(is_wanted[self.case])
        return FaultClosings._make([np.searchsorted(kept, self.starts), *(each[kept] for each in self[1:])])


def fault_closings(cases: FaultCases, points: FaultPoints, rows: Index) -> FaultClosings:
    """The faults among `cases`, which are at `points`. `rows` (case,) are their conditions, in order and from 0."""
    case = np.flatnonzero(cases.fault_type != NO_FAULT)
    return FaultClosings(
        starts=np.searchsorted(rows[case], np.arange(rows[-1] + 2)),
        case=case,
        place=points.place[case],
        fault_type=cases.fault_type[case],
        position=points.position[case],
        r_ohm=cases.resistance_ohm[case].astype(float),
        earth_ohm=cases.earth_resistance_ohm[case].astype(float),
        v_pre=points.v_pre[case],
    )


@subroutine
def add_fault_closings(
    faults: FaultClosings,
    row: int,
    places: Places,
    z: SimdArray,
    transfer: SimdArray,
    s: complex,
    line_impedance: float,
    errors: LineErrors | None,
    of_1: complex,
    of_j: complex,
    site: Site,
    v_thevenin: SimdArray,
    splitting: SplitWorkspace | None,
    spectra: SimdArray,
) -> None:
    """Add the faults of the condition `row` into `spectra` (case, reading), at one SIMD vector of frequencies `s`.

    `places` to `line_impedance` are as `load_site` takes them, and `of_1` and `of_j` as `spectrum_of` does. `errors`
    are those of the sections. `site`, `v_thevenin` (phase,) and `splitting` are workspace. With no `splitting`, a
    section's capacitance stays at its ends.
    """
    last_place = -1
    last_p = np.nan
    for fault in range(faults.starts[row], faults.starts[row + 1]):
        place = faults.place[fault]
        on_line = place >= places.bus_count
        p = faults.position[fault]
        if place != last_place:
            load_site(places, place, z, transfer, s, line_impedance, site)
            if errors is not None and on_line:
                apply_line_errors(places, place - places.bus_count, errors, row, s, line_impedance, site)
        if on_line and (place != last_place or p != last_p):
            if splitting is None:
                move_along(site, p)
            else:
                split_section(site, p, splitting)
        last_place = place
        last_p = p

        for k in range(3):
            v_thevenin[k] = spectrum_of(faults.v_pre[fault, k], of_1, of_j)
        fault_type = faults.fault_type[fault]
        i_fault = fault_current(site.z_at_fault, v_thevenin, fault_type, faults.r_ohm[fault], faults.earth_ohm[fault])

        readings = spectra[faults.case[fault]]
        for end in range(2 if on_line else 1):
            # What phases a, b and c supply at this end, whose ports start with `port`.
            port = SECOND_END * end
            share = p if end else 1.0 - p
            i_a = scaled(i_fault[0], share)
            i_b = scaled(i_fault[1], share)
            i_c = scaled(i_fault[2], share)
            if splitting is not None and on_line:
                shares = as_simd(splitting.shares)
                i_a = row_times(shares, port, i_fault)
                i_b = row_times(shares, port + 1, i_fault)
                i_c = row_times(shares, port + 2, i_fault)
            fall = site.transfer
            for k in range(len(readings)):
                readings[k] -= fall[port, k] * i_a + fall[port + 1, k] * i_b + fall[port + 2, k] * i_c
