"""The network at complex frequencies, as the ports of each case see it.

A case's response is a matrix with a column for each of its ports: how far each port's output falls for a unit of that
input, which is H, and below that, how far each reading falls.
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Index, Real
from ..faults.site import Site, apply_line_errors, load_site, move_along
from ..network.admittance import MatrixErrors
from ..network.impedance_errors import LineErrors
from ..network.places import BUS_PORTS, LINE_PORTS, SECOND_END, Places
from ..numerics.arithmetic import scaled
from ..numerics.compiling import inlined, kernel, subroutine
from ..numerics.simd import SimdArray, as_simd
from ..waveforms.network_view import (
    SpectraWorkspace,
    TransientConditions,
    TransientNetwork,
    solve_network,
)
from ..waveforms.splitting import SplitWorkspace, split_section, supply_rise
from .poles import Poles, fall_by_pole, solve_pole
from .ports import NO_POLE


class PortedCases(NamedTuple):
    """Some cases, in order of condition. Arrays of (case,), except where noted."""

    starts: Index  # (condition + 1,): where each condition's cases begin
    place: Index  # as in `FaultPoints`
    position: Real
    port_starts: Index  # (case + 1,)
    phases: Real  # (port, phase): as in `PortTable`
    first_entry: Index  # how many entries lie before those of its response, at each frequency
    draws: SimdArray  # (own port, port of the place): workspace, for what each port of one case draws there


@kernel
def find_responses(
    network: TransientNetwork,
    conditions: TransientConditions,
    matrix_errors: MatrixErrors | None,
    line_errors: LineErrors | None,
    cases: PortedCases,
    poles: Poles | None,
    frequencies: SimdArray,
    workspace: SpectraWorkspace,
    splitting: SplitWorkspace | None,
    responses: SimdArray,
) -> None:
    """Fill `responses`, in which each case has a run of (frequency vector, port or reading, port).

    The other arguments are as `find_spectra` takes them.
    """
    places = network.places
    z = as_simd(workspace.z)[0]
    transfer = as_simd(workspace.transfer)[0]
    site = as_simd(workspace.site)
    vectors = frequencies.shape[1]
    for vector in range(vectors):
        for row in range(len(conditions.multipliers)):
            s = solve_network(network, conditions, matrix_errors, row, row - 1, frequencies, vector, workspace)
            if poles is not None:
                for own_port in range(len(poles.solved)):
                    poles.solved[own_port] = NO_POLE
            line_impedance = conditions.line_impedance[row]
            last_place = -1
            for case in range(cases.starts[row], cases.starts[row + 1]):
                place = cases.place[case]
                line = place - places.bus_count
                if place != last_place:
                    load_site(places, place, z, transfer, s, line_impedance, site)
                    if line_errors is not None and line >= 0:
                        apply_line_errors(places, line, line_errors, row, s, line_impedance, site)
                    last_place = place
                if line >= 0 and splitting is None:
                    move_along(site, cases.position[case])
                if line >= 0 and splitting is not None:
                    split_section(site, cases.position[case], splitting)

                port_count = cases.port_starts[case + 1] - cases.port_starts[case]
                entries = port_count * (port_count + len(transfer))
                response = as_simd(responses)[cases.first_entry[case] * vectors + entries * vector :]
                _fill_shunts(cases, case, line >= 0, site, splitting, response)
                if poles is not None:
                    _fill_poles(cases, case, poles, network, workspace, response)
                if poles is not None and line >= 0 and splitting is not None:
                    _split_for_poles(cases, case, poles, places, site.transfer, splitting, response)


@inlined
def _fill_shunts(
    cases: PortedCases, case: int, on_line: bool, site: Site, splitting: SplitWorkspace | None, response: SimdArray
) -> None:
    """The response among the shunt branches, and at the meters. A pole draws from no phase, so its entries are 0."""
    phases = cases.phases[cases.port_starts[case] : cases.port_starts[case + 1]]
    count = len(phases)
    draws = as_simd(cases.draws)
    site_ports = LINE_PORTS if on_line else BUS_PORTS
    p = cases.position[case]
    for port in range(count):
        for at in range(site_ports):
            if splitting is not None and on_line:
                draws[port, at] = _combined(as_simd(splitting.shares)[at], phases[port])
            else:
                draws[port, at] = phases[port, at % SECOND_END] * (p if at >= SECOND_END else 1.0 - p)

        fall_a = _combined(site.z_at_fault[0], phases[port])
        fall_b = _combined(site.z_at_fault[1], phases[port])
        fall_c = _combined(site.z_at_fault[2], phases[port])
        for other in range(count):
            response[other * count + port] = _combined((fall_a, fall_b, fall_c), phases[other])
        for reading in range(site.transfer.shape[1]):
            fall = 0j
            for at in range(site_ports):
                fall += site.transfer[at, reading] * draws[port, at]
            response[(count + reading) * count + port] = fall


@inlined
def _combined(by_phase: SimdArray, shares: Real) -> complex:
    return scaled(by_phase[0], shares[0]) + scaled(by_phase[1], shares[1]) + scaled(by_phase[2], shares[2])


@subroutine
def _fill_poles(
    cases: PortedCases,
    case: int,
    poles: Poles,
    network: TransientNetwork,
    workspace: SpectraWorkspace,
    response: SimdArray,
) -> None:
    """The rows and columns of the case's poles."""
    own_poles = poles.of_port[cases.port_starts[case] : cases.port_starts[case + 1]]
    count = len(own_poles)
    y = as_simd(workspace.y)[0]
    transfer = as_simd(workspace.transfer)[0]
    for port in range(count):
        if own_poles[port] != NO_POLE and own_poles[port] != poles.solved[port]:
            solve_pole(poles, own_poles[port], port, network.pattern, y, as_simd(workspace.lu))

    for port in range(count):
        pole = own_poles[port]
        if pole == NO_POLE:
            continue
        for other in range(count):
            theirs = own_poles[other]
            if theirs == NO_POLE:
                in_current, in_voltage = _between(cases, case, other, poles, pole, port, network.places)
                response[port * count + other] = in_current
                response[other * count + port] = in_voltage
            else:
                m_z = as_simd(poles.rows)[other, 0, 0]
                fall = fall_by_pole(poles, pole, y, m_z, poles.part[theirs], poles.node[theirs], np.int64(1))
                response[other * count + port] = fall
        for reading in range(len(transfer)):
            part = poles.reading_part[reading]
            node = poles.reading_node[reading]
            fall = fall_by_pole(poles, pole, y, transfer[reading], part, node, poles.reading_sign[reading])
            response[(count + reading) * count + port] = fall


@inlined
def _between(
    cases: PortedCases, case: int, shunt: int, poles: Poles, pole: int, pole_port: int, places: Places
) -> tuple[complex, complex]:
    """The fall in a pole's current for an ampere in a shunt branch, and in that one's voltage for a volt across it."""
    place = cases.place[case]
    draws = as_simd(cases.draws)[shunt]
    in_current = 0j
    in_voltage = 0j
    for at in range(LINE_PORTS if place >= places.bus_count else BUS_PORTS):
        in_current += _at_place(poles.rows, poles, pole, pole_port, places, place, at) * draws[at]
        in_voltage -= _at_place(poles.columns, poles, pole, pole_port, places, place, at) * draws[at]
    return in_current, in_voltage


@subroutine
def _split_for_poles(
    cases: PortedCases,
    case: int,
    poles: Poles,
    places: Places,
    transfer: SimdArray,
    splitting: SplitWorkspace,
    response: SimdArray,
) -> None:
    """Add what the split of the faulted section does to the poles' columns. `transfer` is the site's.

    Every port must see the same network. Otherwise the response is not passive, and ringing grows once a pole is open.
    """
    own_poles = poles.of_port[cases.port_starts[case] : cases.port_starts[case + 1]]
    count = len(own_poles)
    place = cases.place[case]
    for port in range(count):
        if own_poles[port] == NO_POLE:
            continue
        for at in range(LINE_PORTS):
            rise = _at_place(poles.columns, poles, own_poles[port], port, places, place, at)
            as_simd(splitting.delta_v)[at, 0] = rise
        supply_rise(splitting)
        for at in range(LINE_PORTS):
            supplied = as_simd(splitting.supplied)[at, 0]
            for other in range(count):
                if own_poles[other] != NO_POLE:
                    fall = _at_place(poles.rows, poles, own_poles[other], other, places, place, at)
                    response[other * count + port] += fall * supplied
            for reading in range(transfer.shape[1]):
                response[(count + reading) * count + port] += transfer[at, reading] * supplied


@inlined
def _at_place(
    vectors: SimdArray, poles: Poles, pole: int, pole_port: int, places: Places, place: int, at: int
) -> complex:
    """A pole's entry of `poles.rows` or `poles.columns` at the port `at` of a place.

    That is the fall in its current for an ampere drawn there, or the rise in the voltage there for a volt across it.
    At the pole's own end of its own line, the ampere flows through it, and the volt lies between the line and the node.
    """
    line = place - places.bus_count
    is_own_port = line >= 0 and line == poles.line[pole] and at == poles.line_port[pole]
    return as_simd(vectors)[pole_port, 0, 0, places.nodes[place, at]] - (1.0 if is_own_port else 0.0)
