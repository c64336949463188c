"""What each case adds to the readings, at complex frequencies: the phasor solver's own steps, run on lanes."""

from typing import NamedTuple

from ...feeders.arrays import Complex, Index, Real
from . import admittance, sparse
from .admittance import Matrices, Terms
from .closings import Closings, add_closings
from .faults import Site, fault_current, load_site, move_along
from .kernel import kernel, reciprocal, scaled, subroutine
from .lanes import WIDTH, Lanes, as_lanes
from .places import Places
from .sparse import Pattern

_evaluate, _scale, _gather, _factorise, _select_inverse, _solve = (
    subroutine(each.py_func)  # pyright: ignore[reportFunctionMemberAccess]
    for each in (
        admittance._evaluate,
        admittance._scale,
        admittance._gather,
        sparse.factorise,
        sparse.select_inverse,
        sparse.solve,
    )
)


class Model(NamedTuple):
    matrices: Matrices
    groups: Index
    load_entries: Index
    matrix: Terms
    meter_rows: Terms
    pattern: Pattern
    places: Places


class Conditions(NamedTuple):
    """Arrays of (condition, ...)."""

    factors: Real
    line_impedance: Real
    loads: Real  # (..., load, 3): the R, L and 1/C in series


class Strikes(NamedTuple):
    """The faults, in order of condition. Arrays of (fault,), except where noted."""

    starts: Index  # (condition + 1,)
    case: Index
    place: Index
    fault_type: Index
    numbers: Real  # (fault, 3): position, resistance, earth resistance
    volts: Complex  # (fault, phase): there, just before


class Room(NamedTuple):
    """Scratch, all but the last as lanes."""

    y: Lanes  # (2, entry): before any factor, and in one condition
    slots: Lanes  # (2, slot): the factors of Y, and its inverse
    transfer: Lanes  # (1, reading, node)
    flat_transfer: Lanes  # the same memory, as (1, reading·node)
    totals: Lanes  # (case, reading)
    site: Site
    pivots: Index


@kernel
def find_spectra(
    model: Model,
    conditions: Conditions,
    strikes: Strikes,
    closings: Closings | None,
    s: Lanes,
    drives: Lanes,
    room: Room,
    spectra: Complex,
) -> None:
    """Fill `spectra` (case, reading, bin), adding the frequencies beyond the last bin in from the first again.

    `s` is (condition, group), or has one row for all. `drives` (condition, 2, group) stand for the phasors 1 and j.
    """
    frequencies, waves, totals = as_lanes(s), as_lanes(drives), as_lanes(room.totals)
    y, slots, transfer = as_lanes(room.y), as_lanes(room.slots), as_lanes(room.transfer)
    flat_transfer, own = as_lanes(room.flat_transfer), room.site
    site = Site(as_lanes(own.z), as_lanes(own.v), as_lanes(own.transfer), as_lanes(own.line), as_lanes(own.drawn))
    runs = spectra.shape[2] // WIDTH
    for run in range(runs):
        for group in range(run, s.shape[1], runs):
            for row in range(len(drives)):
                at = frequencies[min(row, len(s) - 1)][group : group + 1]
                if row < len(s):
                    _evaluate(model.matrices, at, y[:1], room.pivots)
                _scale(model.groups, y[:1], conditions.factors[row : row + 1], y[1:])
                up, down, loads = at[0], reciprocal(at[0]), conditions.loads[row]
                for k in range(len(loads)):
                    z = loads[k, 0] + scaled(up, loads[k, 1]) + scaled(down, loads[k, 2])
                    y[1, model.load_entries[k]] = reciprocal(z)

                for k in range(slots.shape[1]):
                    slots[0, k] = 0.0
                for k in range(flat_transfer.shape[1]):
                    flat_transfer[0, k] = 0.0
                _gather(model.matrix, y[1:], slots[:1])
                _gather(model.meter_rows, y[1:], flat_transfer)
                _factorise(model.pattern, slots[:1])
                _select_inverse(model.pattern, slots[:1], slots[1:])
                _solve(model.pattern, slots[:1], transfer, True)

                one, jay, scale = waves[row, 0, group], waves[row, 1, group], conditions.line_impedance[row]
                _add_faults(model.places, strikes, row, slots[1], transfer[0], up, scale, one, jay, site, totals)
                if closings is not None:
                    add_closings(closings, row, y, slots[1], transfer[0], one, jay, room.pivots, totals)
        for case in range(len(spectra)):
            for reading in range(spectra.shape[1]):
                total, bins = room.totals[case, reading], spectra[case, reading, run * WIDTH :]
                for lane in range(WIDTH):
                    bins[lane] = complex(total.real[lane], total.imag[lane])
                totals[case, reading] = 0.0


@subroutine
def _add_faults(
    places: Places,
    strikes: Strikes,
    row: int,
    z: Lanes,
    transfer: Lanes,
    s: complex,
    scale: float,
    one: complex,
    jay: complex,
    site: Site,
    totals: Lanes,
) -> None:
    """Closing a fault is switching on, in its path, the opposite of the voltage that was there."""
    buses, last_place, last_p, v, t = len(places.nodes) - len(places.constants), -1, -1.0, site.v[0], site.transfer
    for fault in range(strikes.starts[row], strikes.starts[row + 1]):
        place, p, total = strikes.place[fault], strikes.numbers[fault, 0], totals[strikes.case[fault]]
        if place != last_place:
            last_place, last_p = place, -1.0
            load_site(places, place, place - buses, z, transfer, s, scale, site)
        if place >= buses and p != last_p:
            last_p = p
            move_along(site, p)
        for k in range(3):
            v[k] = scaled(one, strikes.volts[fault, k].real) + scaled(jay, strikes.volts[fault, k].imag)
        r_ohm, earth_ohm = strikes.numbers[fault, 1], strikes.numbers[fault, 2]
        i = fault_current(site.line[2], v, strikes.fault_type[fault], r_ohm, earth_ohm)
        for end in range(2 if place >= buses else 1):
            share, port = p if end else 1.0 - p, 3 * end
            a, b, c = scaled(i[0], share), scaled(i[1], share), scaled(i[2], share)
            for k in range(len(total)):
                total[k] -= t[port, k] * a + t[port + 1, k] * b + t[port + 2, k] * c
