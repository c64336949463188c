"""Each fault as a correction of rank three or less to its condition's solution.

A fault at p along a line draws the share 1 - p of its current from the first end and p from the second, and has
p(1 - p) of the line's impedance to itself. Splitting the line also moves charging from its ends to the fault; where
that counts, a few passes add it as currents at the ports. Inverters are iterated around all of this.
"""

from typing import NamedTuple

import numpy as np

from ...feeders.arrays import Complex, Index, Mask, Real
from ..fault_types import FAULT_TYPES, NO_FAULT, faulted_phases
from .inverters import Coupling
from .kernel import inner, kernel, reciprocal, scaled, squared
from .network import Network, Operating, PreFault, Thevenin
from .places import Places

# The error of leaving the charging at a line's ends is below ‖Z‖·‖Y‖/4, and each pass multiplies it by that or less.
NEGLIGIBLE, CORRECTED, MOST_CHARGING = 1e-5, 1e-7, 0.5
INVERTER_TOLERANCE, UNDAMPED_ROUNDS, MOST_ROUNDS = 1e-6, 12, 100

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
    changes: Real  # (case, inverter), or with no rows where they are not wanted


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
    count = len(network.inverters)
    states = (before.v, before.readings, view.z, view.transfer, 2j * np.pi * operating.frequency_hz)
    scratch = (np.empty((2, count, 6), complex), np.empty((2, count)), np.empty(2 * count, np.float32))
    given = (network.places, states, operating.line_impedance, coupling, cases, first)
    _solve(*given, new_site(network.readings), np.empty(network.readings, complex), scratch, out)


def too_long(network: Network) -> Mask:
    """(line,): those whose charging is too great for the passes to converge."""
    r_ohm, l_h, g_s, c_f = network.places.constants.transpose(1, 0, 2, 3)
    s = 2j * np.pi * network.circuit.frequency_hz
    z_norm, y_norm = (abs(each).sum(axis=2).max(axis=1) for each in (r_ohm + s * l_h, g_s + s * c_f))
    return z_norm * y_norm / 2 > MOST_CHARGING


@inner
def fault_current(z: Complex, v: Complex, fault_type: int, r_ohm: float, earth_ohm: float) -> Three:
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
    error = min(z_norm * y_norm / 2, 0.9)
    return 0 if error < NEGLIGIBLE else int(np.log(CORRECTED) / np.log(error))


@inner
def _times(matrix: Complex, row: int, x: Three) -> complex:
    return matrix[row, 0] * x[0] + matrix[row, 1] * x[1] + matrix[row, 2] * x[2]


@kernel
def _with_charging(site: Site, fault_type: int, p: float, r_ohm: float, earth_ohm: float, passes: int) -> Three:
    """The fault current on a line with H = Y/2 at the fault, and only pH and (1 - p)H left at the ends."""
    q, series, shunt, thevenin = 1.0 - p, site.line[0], site.line[1], site.line[2]
    open_v, charging = site.drawn[0], site.drawn[1]
    middle, i = (0j, 0j, 0j), (0j, 0j, 0j)
    for port in range(6):
        charging[port] = 0.0
    for left in range(passes + 1, -1, -1):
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


@kernel
def _adjust_inverters(
    coupling: Coupling, row: int, ports: int, damping: float, site: Site, scratch: tuple[Complex, Real, Real]
) -> bool:
    """Move each inverter toward the current that its voltage calls for; or say that all are there already."""
    (drops, senses), (changes, steps), rises = (
        (scratch[0][0], scratch[0][1]),
        (scratch[1][0], scratch[1][1]),
        scratch[2],
    )
    largest = 0.0
    for k in range(len(changes)):
        v = complex(1.0 + rises[2 * k], rises[2 * k + 1])
        for port in range(ports):
            v -= senses[k, port] * site.drawn[0, port]
        steps[k] = min(1.0 / np.sqrt(squared(v)) - 1.0, coupling.most[row, k]) - changes[k]
        largest = max(largest, abs(steps[k]))
    if largest < INVERTER_TOLERANCE:
        return True
    for k in range(len(changes)):
        # Steps far below the largest wait: the next round will move them more than they would move now.
        if abs(steps[k]) > 0.01 * largest:
            step = steps[k] * damping
            changes[k] += step
            for port in range(ports):
                site.v[1, port] -= scaled(drops[k, port], step)
            mutual, single = coupling.mutual[row, k], np.float32(step)
            for j in range(len(rises)):
                rises[j] += mutual[j] * single
    return False


@kernel
def _solve(
    places: Places,
    states: tuple[Complex, Complex, Complex, Complex, Complex],
    line_impedance: Real,
    coupling: Coupling,
    cases: FaultCases,
    first: int,
    site: Site,
    after: Complex,
    scratch: tuple[Complex, Real, Real],
    out: Results,
) -> None:
    v, readings, z, transfer, s = states
    buses, half, inverters = len(places.nodes) - len(places.constants), out.v_fault.shape[1], coupling.most.shape[1]
    drawn, changes = site.drawn[0], scratch[1][0]
    last_row, last_place, last_p, passes, ports = -1, -1, -1.0, 0, 3
    for case in range(len(cases.fault_type)):
        fault_type, line, row = cases.fault_type[case], cases.line_index[case], cases.condition_index[case] - first
        if fault_type == NO_FAULT:
            continue
        place = cases.bus_index[case] if line < 0 else buses + line
        if place != last_place or row != last_row:
            last_row, last_place, last_p, ports = row, place, -1.0, 3 if line < 0 else 6
            load_site(places, place, line, z[row], transfer[row], s[row], line_impedance[row], site)
            passes = 0 if line < 0 else _charging_passes(site)
            for port in range(6):
                node = places.nodes[place, port]
                site.v[0, port] = site.v[1, port] = v[row, node]
                site.drawn[1, port] = 0.0
                for k in range(inverters):
                    scratch[0][0, k, port] = coupling.drops[row, k, node]
                    scratch[0][1, k, port] = coupling.senses[row, k, node]
        p = 0.0 if line < 0 else float(cases.position[case])
        if line >= 0 and p != last_p:
            last_p = p
            move_along(site, p)
        if inverters:
            for port in range(6):
                site.v[1, port] = site.v[0, port]
            for k in range(inverters):
                changes[k], scratch[2][2 * k], scratch[2][2 * k + 1] = 0.0, 0.0, 0.0

        r_ohm, earth_ohm = float(cases.resistance_ohm[case]), float(cases.earth_resistance_ohm[case])
        rounds, settled = 0, True
        while True:
            if passes:
                i = _with_charging(site, fault_type, p, r_ohm, earth_ohm, passes - 1)
            else:
                for k in range(3):
                    drawn[k] = site.v[1, k] if line < 0 else scaled(site.v[1, k], 1 - p) + scaled(site.v[1, k + 3], p)
                i = fault_current(site.line[2], drawn, fault_type, r_ohm, earth_ohm)
            drawn[0], drawn[1], drawn[2] = i
            if line >= 0:
                for k in range(3):
                    drawn[k + 3] = scaled(drawn[k], p) + site.drawn[1, k + 3]
                    drawn[k] = scaled(drawn[k], 1 - p) + site.drawn[1, k]
            rounds += 1
            settled = rounds <= MOST_ROUNDS
            damping = 1.0 if rounds < UNDAMPED_ROUNDS else 0.4
            if not inverters or not settled or _adjust_inverters(coupling, row, ports, damping, site, scratch):
                break

        before = readings[row]
        if line >= 0 or inverters:
            for reading in range(2 * half):
                total = readings[row, reading]
                for port in range(3, ports):
                    total -= site.transfer[port, reading] * drawn[port]
                for k in range(inverters):
                    total += scaled(coupling.readings[row, k, reading], changes[k])
                after[reading] = total
            before = after
        a, b, c, t = drawn[0], drawn[1], drawn[2], site.transfer
        for k in range(half):
            j = half + k
            out.v_fault[case, k] = before[k] - t[0, k] * a - t[1, k] * b - t[2, k] * c
            out.i_fault[case, k] = before[j] - t[0, j] * a - t[1, j] * b - t[2, j] * c
        out.i_short[case, 0], out.i_short[case, 1], out.i_short[case, 2] = i
        out.settled[case] = settled
        if len(out.changes):
            for k in range(inverters):
                out.changes[case, k] = changes[k]
