"""Each fault as a correction of rank three or less to its condition's solution.

A fault at p along a line draws the share 1 - p of its current from the first end and p from the second, and has
p(1 - p) of the line's impedance to itself. Splitting the line also moves charging from its ends to the fault; where
that counts, a few passes add it as currents at the ports. Inverters are iterated around all of this.
"""

from typing import Any, NamedTuple

import numpy as np

from ...feeders.arrays import Complex, Index, Mask, Real
from ..fault_types import FAULT_TYPES, NO_FAULT, faulted_phases
from .inverters import Coupling, Nearby, adjust, load_port, new_nearby, reset
from .kernel import inner, kernel, reciprocal, scaled, squared, subroutine
from .lanes import Lanes, as_lanes, empty_lanes, lane_of
from .network import Network, Operating, PreFault, Thevenin
from .places import Places

# Leaving the charging at a line's ends errs by about ‖Z‖·‖Y‖/4, and each pass multiplies the error by that or less.
NEGLIGIBLE, CORRECTED, MOST_CHARGING = 1e-5, 1e-7, 0.5
MOST_ROUNDS = 100
# A meter's six readings share one vector of lanes. It has one for each port's transfer, then this.
BEFORE = 6

# For each type: how many phases, whether earth is involved, then all three phases with the faulted ones first.
SHAPES = np.array(
    [
        (len(phases), name.endswith("G"), *phases, *sorted({0, 1, 2} - set(phases)))
        for name in FAULT_TYPES[:NO_FAULT]
        for phases in [faulted_phases(name)]
    ],
    np.uint8,
)
Three = tuple[complex, complex, complex]


class FaultCases(NamedTuple):
    """Arrays of (case,). Cases are quickest when those of one condition and place lie together."""

    condition_index: Index
    fault_type: Index
    bus_index: Index
    line_index: Index
    position: Real
    resistance_ohm: Real
    earth_resistance_ohm: Real


class Results(NamedTuple):
    v_fault: Complex  # (case, meter·phase)
    i_fault: Complex
    i_short: Complex  # (case, phase)
    settled: Index


class Site(NamedTuple):
    """The network as one place sees it, in one condition."""

    z: Complex  # (port, port)
    v: Complex  # (2, port): before the fault; and with the inverters' changes
    transfer: Complex  # (port, reading)
    line: Complex  # (5, phase, phase): its Z, its Y/2, Z at the fault, Z12 + Z21 + its Z, and room to work
    drawn: Complex  # (2, port): all the current; and the part of it that is charging


def new_site(readings: int) -> Site:
    return Site(*(np.zeros(shape, complex) for shape in ((6, 6), (2, 6), (6, readings), (5, 3, 3), (2, 6))))


def solve_faults(
    network: Network,
    operating: Operating,
    before: PreFault,
    view: Thevenin,
    cases: FaultCases,
    first: int,
    out: Results,
) -> None:
    """Fill `out` for the cases that are faults. `first` is the condition_index of the batch's first row."""
    coupling = network.inverters.couple(before.v, before.y, view.factors, network.meters, view.transfer)
    states = (before.v, before.readings, view.z, view.transfer, 2j * np.pi * operating.frequency_hz)
    meters = empty_lanes(network.readings // 6, BEFORE + 1)
    scratch = (new_site(network.readings), meters, new_nearby(len(network.inverters)))
    _solve(network.places, states, operating.line_impedance, coupling, cases, first, scratch, out)


def too_long(network: Network) -> Mask:
    """(line,): those whose charging is too great for the passes to converge."""
    r_ohm, l_h, g_s, c_f = network.places.constants.transpose(1, 0, 2, 3)
    s = 2j * np.pi * network.circuit.frequency_hz
    z_norm, y_norm = (abs(each).sum(axis=2).max(axis=1) for each in (r_ohm + s * l_h, g_s + s * c_f))
    return z_norm * y_norm / 2 > MOST_CHARGING


@inner
def fault_current(z: Any, v: Any, fault_type: int, r_ohm: float, earth_ohm: float) -> Three:
    """Amperes from phases a, b and c into the fault: i = C (CᵀZC + R·D)⁻¹ Cᵀv, where C spans its current paths.

    Elimination, not Cramer's rule, keeps Z·i accurate on an unearthed network, whose Z is huge and nearly singular.
    """
    count, earthed = SHAPES[fault_type, 0], SHAPES[fault_type, 1]
    p, q, r = SHAPES[fault_type, 2], SHAPES[fault_type, 3], SHAPES[fault_type, 4]
    own, i_q, i_r = r_ohm + earth_ohm, 0j, 0j
    if count == 1:
        i_p = v[p] * reciprocal(z[p, p] + own)
    elif count == 2 and not earthed:
        i_p = (v[p] - v[q]) * reciprocal(z[p, p] - z[p, q] - z[q, p] + z[q, q] + r_ohm)
        i_q = -i_p
    else:
        if earthed:
            a, b, c, d, e, f = z[p, p] + own, z[p, q] + earth_ohm, z[q, p] + earth_ohm, z[q, q] + own, v[p], v[q]
        else:  # the paths are p to r and q to r
            back_p, back_q = z[r, r] - z[p, r] + r_ohm, z[r, r] - z[q, r] + r_ohm
            a, b = z[p, p] - z[r, p] + back_p + r_ohm, z[p, q] - z[r, q] + back_p
            c, d = z[q, p] - z[r, p] + back_q, z[q, q] - z[r, q] + back_q + r_ohm
            e, f = v[p] - v[r], v[q] - v[r]
        pivot, from_p, from_q = 0j, 0j, 0j
        if earthed and count == 3:
            pivot, from_p, from_q = reciprocal(z[r, r] + own), z[r, p] + earth_ohm, z[r, q] + earth_ohm
            to_p, to_q = (z[p, r] + earth_ohm) * pivot, (z[q, r] + earth_ohm) * pivot
            a, b, e = a - to_p * from_p, b - to_p * from_q, e - to_p * v[r]
            c, d, f = c - to_q * from_p, d - to_q * from_q, f - to_q * v[r]
        inverse = reciprocal(a)
        i_q = (f - c * inverse * e) * reciprocal(d - c * inverse * b)
        i_p = (e - b * i_q) * inverse
        if count == 3:
            i_r = (v[r] - from_p * i_p - from_q * i_q) * pivot if earthed else -i_p - i_q
    # The phases p, q, r are always a rotation of a, b, c, except for BG, whose last two carry nothing.
    return (i_p, i_q, i_r) if p == 0 else (i_r, i_p, i_q) if p == 1 else (i_q, i_r, i_p)


@inner
def load_site(
    places: Places, place: int, line: int, z: Complex, transfer: Complex, s: complex, scale: float, site: Site
) -> None:
    """Copy what one place needs out of one row of a Thevenin view. `scale` is the condition's line_impedance."""
    count = 3 if line < 0 else 6
    for port in range(count):
        node = places.nodes[place, port]
        for other in range(count):
            site.z[port, other] = z[places.slots[place, port, other]]
        for reading in range(len(transfer)):
            site.transfer[port, reading] = transfer[reading, node]
    for i in range(3):
        for j in range(3):
            site.line[2, i, j] = site.z[i, j]
    if line >= 0:
        constants = places.constants[line]
        for i in range(3):
            for j in range(3):
                site.line[0, i, j] = scaled(constants[0, i, j] + scaled(s, constants[1, i, j]), scale)
                site.line[1, i, j] = constants[2, i, j] + scaled(s, constants[3, i, j])
                site.line[3, i, j] = site.z[i, j + 3] + site.z[i + 3, j] + site.line[0, i, j]
        for reading in range(len(transfer)):
            if places.metered_line[reading] == line:  # it also sees its end's share directly
                site.transfer[places.metered_port[reading], reading] -= 1.0


@inner
def move_along(site: Site, p: float) -> None:
    """Put the Thevenin impedance at p along the line into site.line[2]."""
    q = 1.0 - p
    for i in range(3):
        for j in range(3):
            ends = scaled(site.z[i, j], q * q) + scaled(site.z[i + 3, j + 3], p * p)
            site.line[2, i, j] = ends + scaled(site.line[3, i, j], p * q)


@inner
def _charging_passes(site: Site) -> int:
    z_norm, y_norm = 0.0, 0.0
    for i in range(3):
        z_row, y_row = 0.0, 0.0
        for j in range(3):
            z_row += np.sqrt(squared(site.line[0, i, j]))
            y_row += abs(site.line[1, i, j].real) + abs(site.line[1, i, j].imag)
        z_norm, y_norm = max(z_norm, z_row), max(y_norm, y_row)
    shrink, z, gain = min(z_norm * y_norm / 2, 0.9), site.z, 1.0
    # Without a solid earth, a phase fault's large current moves charge that returns through a far larger impedance.
    for a, b in ((0, 1), (1, 2), (2, 0)):
        gain = max(gain, squared(z[a, a]) / (squared(z[a, a] - z[a, b] - z[b, a] + z[b, b]) + 1e-30))
    error = min(shrink * np.sqrt(gain), 1.0)
    return 0 if error < NEGLIGIBLE else int(np.ceil(np.log(CORRECTED / error) / np.log(shrink)))


@inner
def _times(matrix: Complex, row: int, x: Three) -> complex:
    return matrix[row, 0] * x[0] + matrix[row, 1] * x[1] + matrix[row, 2] * x[2]


@subroutine
def _with_charging(site: Site, fault_type: int, p: float, r_ohm: float, earth_ohm: float, passes: int) -> Three:
    """The fault current on a line with H = Y/2 at the fault, and only pH and (1 - p)H left at the ends."""
    q, series, shunt, thevenin = 1.0 - p, site.line[0], site.line[1], site.line[2]
    open_v, charging = site.drawn[0], site.drawn[1]
    middle, i = (0j, 0j, 0j), (0j, 0j, 0j)
    for port in range(6):
        charging[port] = 0.0
    for left in range(passes, -1, -1):
        first, second = (charging[0], charging[1], charging[2]), (charging[3], charging[4], charging[5])
        ends = site.line[4]  # the voltages at the two ends, and at the fault, were its current 0
        for k in range(3):
            for end in range(2):
                port = 3 * end + k
                ends[end, k] = site.v[1, port] - _times(site.z, port, first) - _times(site.z[:, 3:], port, second)
            open_v[k] = scaled(ends[0, k], q) + scaled(ends[1, k], p) - scaled(_times(series, k, middle), p * q)
        i = fault_current(thevenin, open_v, fault_type, r_ohm, earth_ohm)
        if left == 0:
            break
        for k in range(3):
            ends[2, k] = open_v[k] - _times(thevenin, k, i)
            for end in range(2):
                port = 3 * end + k
                ends[end, k] -= scaled(_times(site.z, port, i), q) + scaled(_times(site.z[:, 3:], port, i), p)
        at_fault = (ends[2, 0], ends[2, 1], ends[2, 2])
        middle = (_times(shunt, 0, at_fault), _times(shunt, 1, at_fault), _times(shunt, 2, at_fault))
        for end in range(2):
            for k in range(3):
                moved = middle[k] - _times(shunt, k, (ends[end, 0], ends[end, 1], ends[end, 2]))
                charging[3 * end + k] = scaled(moved, p if end else q)
    return i


@inner
def _draw(site: Site, cases: FaultCases, case: int, passes: int) -> Three:
    """The fault current, given the voltages in site.v[1]. What each port supplies goes into site.drawn[0]."""
    fault_type, drawn = cases.fault_type[case], site.drawn[0]
    r_ohm, earth_ohm = np.float64(cases.resistance_ohm[case]), np.float64(cases.earth_resistance_ohm[case])
    p = np.float64(cases.position[case]) if cases.line_index[case] >= 0 else 0.0
    if passes:
        i = _with_charging(site, fault_type, p, r_ohm, earth_ohm, passes)
    else:
        for k in range(3):
            drawn[k] = scaled(site.v[1, k], 1 - p) + scaled(site.v[1, k + 3], p)
        i = fault_current(site.line[2], drawn, fault_type, r_ohm, earth_ohm)
    for k, current in enumerate(i):
        drawn[k], drawn[k + 3] = scaled(current, 1 - p) + site.drawn[1, k], scaled(current, p) + site.drawn[1, k + 3]
    return i


@inner
def _load_meters(before: Complex, transfer: Complex, ports: int, meters: Lanes) -> None:
    half = 3 * len(meters)
    for meter in range(len(meters)):
        for lane in range(6):
            reading = 3 * meter + (lane if lane < 3 else half + lane - 3)
            _set_lane(meters[meter, BEFORE], lane, before[reading])
            for port in range(ports):
                _set_lane(meters[meter, port], lane, transfer[port, reading])


@inner
def _set_lane(stored: Any, lane: int, value: complex) -> None:
    stored.real[lane], stored.imag[lane] = value.real, value.imag


@inner
def _keep(out: Results, case: int, meter: int, after: Any) -> None:
    for phase in range(3):
        out.v_fault[case, 3 * meter + phase] = lane_of(after, phase)
        out.i_fault[case, 3 * meter + phase] = lane_of(after, 3 + phase)


@inner
def _at_bus(site: Site, cases: FaultCases, start: int, stop: int, meters: Lanes, out: Results) -> None:
    """The commonest run of cases, which needs neither passes nor rounds."""
    z, v, t = site.line[2], site.v[0], as_lanes(meters)
    for case in range(np.uint64(start), np.uint64(stop)):
        r_ohm, earth_ohm = np.float64(cases.resistance_ohm[case]), np.float64(cases.earth_resistance_ohm[case])
        a, b, c = fault_current(z, v, cases.fault_type[case], r_ohm, earth_ohm)
        out.i_short[case, 0], out.i_short[case, 1], out.i_short[case, 2], out.settled[case] = a, b, c, 1
        for meter in range(len(meters)):
            _keep(out, case, meter, t[meter, BEFORE] - t[meter, 0] * a - t[meter, 1] * b - t[meter, 2] * c)


@inner
def _anywhere(
    site: Site,
    cases: FaultCases,
    start: int,
    stop: int,
    meters: Lanes,
    out: Results,
    coupling: Coupling,
    row: int,
    nearby: Nearby,
) -> None:
    on_line, inverters = cases.line_index[start] >= 0, len(nearby.changes)
    passes, last_p, t = _charging_passes(site) if on_line else 0, -1.0, as_lanes(meters)
    drawn, effects = site.drawn[0], as_lanes(coupling.readings)
    for case in range(np.uint64(start), np.uint64(stop)):
        if on_line and cases.position[case] != last_p:
            last_p = np.float64(cases.position[case])
            move_along(site, last_p)
        rounds = 0
        while True:
            i = _draw(site, cases, case, passes)
            if not inverters or rounds == MOST_ROUNDS:
                break
            if adjust(coupling, row, nearby, rounds, drawn[: 6 if on_line else 3], site.v[1]):
                break
            rounds += 1
        out.i_short[case, 0], out.i_short[case, 1], out.i_short[case, 2] = i
        out.settled[case] = rounds < MOST_ROUNDS
        for meter in range(len(meters)):
            total = t[meter, BEFORE] - t[meter, 0] * drawn[0] - t[meter, 1] * drawn[1] - t[meter, 2] * drawn[2]
            if on_line:
                total -= t[meter, 3] * drawn[3] + t[meter, 4] * drawn[4] + t[meter, 5] * drawn[5]
            for unit in range(inverters):
                total += scaled(effects[row, unit, meter], nearby.changes[unit])
            _keep(out, case, meter, total)
        if inverters:
            for port in range(6):
                site.v[1, port] = site.v[0, port]
            reset(nearby)


@kernel
def _solve(
    places: Places,
    states: tuple[Complex, Complex, Complex, Complex, Complex],
    line_impedance: Real,
    coupling: Coupling,
    cases: FaultCases,
    first: int,
    scratch: tuple[Site, Lanes, Nearby],
    out: Results,
) -> None:
    v, readings, z, transfer, s = states
    site, meters, nearby = scratch
    buses, count, stop = len(places.nodes) - len(places.constants), len(cases.fault_type), 0
    while stop < count:
        start, stop = stop, stop + 1
        if cases.fault_type[start] == NO_FAULT:
            continue
        bus, line, condition = cases.bus_index[start], cases.line_index[start], cases.condition_index[start]
        for case in range(np.uint64(stop), np.uint64(count)):
            if cases.bus_index[case] != bus or cases.line_index[case] != line:
                break
            if cases.condition_index[case] != condition:
                break
            stop += 1

        row, place, ports = condition - first, bus if line < 0 else buses + line, 3 if line < 0 else 6
        load_site(places, place, line, z[row], transfer[row], s[row], line_impedance[row], site)
        _load_meters(readings[row], site.transfer, ports, meters)
        for port in range(6):
            node = places.nodes[place, port]
            site.v[0, port], site.v[1, port], site.drawn[1, port] = v[row, node], v[row, node], 0.0
            load_port(coupling, row, node, port, nearby)
        if line < 0 and not len(nearby.changes):
            _at_bus(site, cases, start, stop, meters, out)
        else:
            _anywhere(site, cases, start, stop, meters, out, coupling, row, nearby)
