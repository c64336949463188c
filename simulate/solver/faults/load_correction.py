"""Adding the loads' response to faults that were solved with loads of constant impedance.

For a fault's current i, load_response.py gives the fall in the voltage that drives it and in the readings. The fault
equation turns the first into a change δi in the fault's current, which the meters see as they see i itself.
"""

from typing import Any, NamedTuple

import numpy as np

from ....package.arrays import Complex, Index
from ....package.fault_types import BY_CODE, NO_FAULT
from ..network.impedance_errors import LineErrors
from ..network.places import BUS_PORTS, LINE_PORTS, SECOND_END, Places
from ..numerics.arithmetic import abs_squared, scaled
from ..numerics.compiling import inlined, kernel
from ..numerics.simd import as_simd
from .cases import FaultCases, HealthyStates, Results
from .fault_equation import ThreePhase, fault_current
from .load_response import LoadResponse
from .meter_vectors import MeterVectors, add_readings, load_meter_vectors, new_meter_vectors
from .site import Site, apply_line_errors, complex_zeros, load_ports, load_site, move_along, new_site, row_times

# The response stops growing once a fault changes its own voltage by this share, so no load gains much more than α·I0.
# Real loads stall or drop out in deeper sags, and OpenDSS makes them impedances below the same voltage.
DEEPEST_SAG_PU = 0.5
_IS_EARTHED = np.array([fault_type.earthed for fault_type in BY_CODE])


class _Views(NamedTuple):
    """One place in one condition: as the fault sees it, and the same for the two parts of the response."""

    site: Site
    direct: Site
    conjugate: Site
    meters: MeterVectors
    direct_meters: MeterVectors
    conjugate_meters: MeterVectors
    v_pre: Complex  # (port,)
    z_loaded: Complex  # (phase, phase): the Thevenin impedance, with the fault's reactance and arcs
    delta_v: Complex  # (phase,): the change in the voltage that drives the fault


def add_load_response(
    places: Places,
    healthy: HealthyStates,
    errors: LineErrors | None,
    response: LoadResponse,
    cases: FaultCases,
    first_condition: int,
    out: Results,
    added_ohm: Complex | None,
) -> None:
    """Correct the shunt faults in `out`, which holds them as they are with loads of constant impedance.

    `added_ohm` (case, phase) is what reactance and arcs add to their resistance, or None if they have neither.
    """
    reading_count = healthy.readings.shape[1]
    views = _Views(
        site=new_site(reading_count),
        direct=new_site(reading_count),
        conjugate=new_site(reading_count),
        meters=new_meter_vectors(reading_count),
        direct_meters=new_meter_vectors(reading_count),
        conjugate_meters=new_meter_vectors(reading_count),
        v_pre=complex_zeros(LINE_PORTS),
        z_loaded=complex_zeros(3, 3),
        delta_v=complex_zeros(3),
    )
    _correct(places, healthy, errors, response, cases, first_condition, views, out, added_ohm)


@kernel
def _correct(
    places: Places,
    healthy: HealthyStates,
    errors: LineErrors | None,
    response: LoadResponse,
    cases: FaultCases,
    first_condition: int,
    views: _Views,
    out: Results,
    added_ohm: Complex | None,
) -> None:
    last_row = -1
    last_place = -1
    for case in range(np.uint64(0), np.uint64(len(cases.fault_type))):
        if cases.fault_type[case] >= NO_FAULT:
            continue
        row = cases.condition_index[case] - first_condition
        line = cases.line_index[case]
        place = cases.bus_index[case] if line < 0 else places.bus_count + line
        if row != last_row or place != last_place:
            _load_views(places, place, healthy, response, row, views)
            if errors is not None and line >= 0:
                apply_line_errors(places, line, errors, row, healthy.s[row], healthy.line_impedance[row], views.site)
            last_row = row
            last_place = place
        p = 0.0
        if line >= 0:
            p = np.float64(cases.position[case])
            move_along(views.site, p)
            move_along(views.direct, p)
            move_along(views.conjugate, p)
        z = views.site.z_at_fault
        if added_ohm is not None:
            for i in range(3):
                for j in range(3):
                    views.z_loaded[i, j] = z[i, j]
                views.z_loaded[i, i] += added_ohm[case, i]
            z = views.z_loaded
        _correct_case(views, z, places.nodes[place], cases, case, p, out)


@inlined
def _load_views(
    places: Places, place: int, healthy: HealthyStates, response: LoadResponse, row: int, views: _Views
) -> None:
    line_impedance = healthy.line_impedance[row]
    load_site(places, place, healthy.z[row], healthy.transfer[row], healthy.s[row], line_impedance, views.site)
    load_ports(places, place, response.direct.voltage[row], response.direct.readings[row], views.direct)
    load_ports(places, place, response.conjugate.voltage[row], response.conjugate.readings[row], views.conjugate)
    port_count = BUS_PORTS if place < places.bus_count else LINE_PORTS
    load_meter_vectors(healthy.readings[row], views.site.transfer, port_count, views.meters)
    load_meter_vectors(healthy.readings[row], views.direct.transfer, port_count, views.direct_meters)
    load_meter_vectors(healthy.readings[row], views.conjugate.transfer, port_count, views.conjugate_meters)
    for port in range(LINE_PORTS):
        views.v_pre[port] = healthy.v[row, places.nodes[place, port]]


@inlined
def _correct_case(
    views: _Views, z: Complex, nodes: Index, cases: FaultCases, case: int, p: float, out: Results
) -> None:
    """A bus counts as p = 0."""
    stored = out.i_short[case]
    i = (np.complex128(stored[0]), np.complex128(stored[1]), np.complex128(stored[2]))
    conj_i = (i[0].conjugate(), i[1].conjugate(), i[2].conjugate())
    for k in range(3):
        views.delta_v[k] = -row_times(views.direct.z_at_fault, k, i) - row_times(views.conjugate.z_at_fault, k, conj_i)
    r_ohm = np.float64(cases.resistance_ohm[case])
    earth_ohm = np.float64(cases.earth_resistance_ohm[case])
    delta_i = fault_current(z, views.delta_v, cases.fault_type[case], r_ohm, earth_ohm)
    limit = _limit(views, z, i, p, cases.fault_type[case], r_ohm, earth_ohm)
    for k in range(3):
        out.i_short[case, k] = i[k] + scaled(delta_i[k], limit)
        if len(out.i_nodes):
            for node, share in ((nodes[k], 1.0 - p), (nodes[SECOND_END + k], p)):
                out.i_nodes[case, node] += scaled(delta_i[k], limit * share)
                out.i_responding[case, node] += scaled(i[k], limit * share)

    for meter in range(len(views.meters.transfer)):
        fall = scaled(_fall_from_end(views, meter, np.int64(0), delta_i, i, conj_i), 1.0 - p)
        if p > 0:
            fall += scaled(_fall_from_end(views, meter, np.int64(SECOND_END), delta_i, i, conj_i), p)
        add_readings(scaled(fall, -limit), case, meter, out.v_fault, out.i_fault)


@inlined
def _fall_from_end(views: _Views, meter: int, port: int, delta_i: ThreePhase, i: ThreePhase, conj_i: ThreePhase) -> Any:
    """The fall in a meter's vector, were the whole fault at the end whose ports begin with `port`."""
    by_fault = row_times(as_simd(views.meters.transfer)[:, port:], meter, delta_i)
    direct = row_times(as_simd(views.direct_meters.transfer)[:, port:], meter, i)
    conjugate = row_times(as_simd(views.conjugate_meters.transfer)[:, port:], meter, conj_i)
    return by_fault + direct + conjugate


@inlined
def _limit(
    views: _Views, z: Complex, i: ThreePhase, p: float, fault_type: int, r_ohm: float, earth_ohm: float
) -> float:
    """min(1, DEEPEST_SAG_PU / sag), where the sag is the greatest |Δv| / |v| among the faulted phases.

    Δv is Z·i. But i is in single precision, and on an island with no earth the rounding in its sum would meet a huge
    Z0. So a fault to earth takes its voltage from its own resistances, and any other has that sum taken out.
    """
    z_network = views.site.z_at_fault
    i_earth = i[0] + i[1] + i[2]
    rounding = scaled(i_earth, 1 / 3)
    between_phases = (i[0] - rounding, i[1] - rounding, i[2] - rounding)
    sag_squared = DEEPEST_SAG_PU**2
    for k in range(3):
        if i[k] != 0:
            v_pre = scaled(views.v_pre[k], 1.0 - p) + scaled(views.v_pre[SECOND_END + k], p)
            if _IS_EARTHED[fault_type]:
                leg_ohm = z[k, k] - z_network[k, k] + r_ohm
                change = v_pre - leg_ohm * i[k] - scaled(i_earth, earth_ohm)
            else:
                change = row_times(z_network, k, between_phases)
            sag_squared = max(sag_squared, abs_squared(change) / abs_squared(v_pre))
    return DEEPEST_SAG_PU / np.sqrt(sag_squared)
