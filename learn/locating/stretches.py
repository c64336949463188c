"""The cells that are worth searching, joined into stretches that a crew can drive from end to end."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...package.arrays import Mask, Real
from .model.spans import Spans
from .model.state import SwitchedFeeder

Point = tuple[float, float]


class Piece(NamedTuple):
    """Part of one line."""

    line: int
    start: float  # along it, from its first terminal; `start` is above `end` where the stretch runs against the line
    end: float
    probability: float


@dataclass(frozen=True)
class Stretch:
    """One unbranched run of line past no protective device, from its end nearer the grid; or, of buses, one bus.

    Attributes:
        probability: that the fault is on it.
        lines: the names of those that it covers, wholly or in part.
        buses: from the one at or before its start, to the one at or after its end.
        from_km: where it starts, along the lines from the grid; `to_km` is where it ends.
        length_km: of line to search.
        coordinates: of its ends and the buses between, as the feeder gives them; or none.
        pieces: the part of each line that it covers.
        device: the nearest fuse, recloser or relay toward the grid; or None.
    """

    probability: float
    lines: tuple[str, ...]
    buses: tuple[str, ...]
    from_km: float
    to_km: float
    length_km: float
    coordinates: tuple[Point, ...]
    pieces: tuple[Piece, ...]
    device: str | None


def stretches_of(mass: Real, chosen: Mask, spans: Spans, feeder: SwitchedFeeder) -> tuple[Stretch, ...]:
    """`chosen` is (span, cell). The likeliest comes first."""
    if spans.of_buses:
        found = [_at_bus(int(spans.bus[span]), float(mass[span, 0]), feeder) for span in np.flatnonzero(chosen)]
    else:
        found = [_along(run, feeder) for run in _runs(_pieces(mass, chosen, spans), feeder)]
    return tuple(sorted(found, key=lambda stretch: -stretch.probability))


def _pieces(mass: Real, chosen: Mask, spans: Spans) -> list[Piece]:
    """On each line, from its first chosen cell to its last."""
    cells = np.flatnonzero(chosen)  # a line's cells are numbered in a row
    lines, firsts, counts = np.unique(spans.line[cells // spans.cells], return_index=True, return_counts=True)
    first, last = cells[firsts], cells[firsts + counts - 1]
    start = spans.cell_edges[first // spans.cells, first % spans.cells].round(9)
    end = spans.cell_edges[last // spans.cells, last % spans.cells + 1].round(9)
    below = np.append(0, mass.cumsum())
    return list(map(Piece, lines.tolist(), start.tolist(), end.tolist(), (below[last + 1] - below[first]).tolist()))


def _runs(pieces: list[Piece], feeder: SwitchedFeeder) -> list[list[Piece]]:
    """The likeliest piece grows toward the grid, and away from it by the likelier branch at each fork. So on with what
    is left."""
    left = sorted((_outward(piece, feeder) for piece in pieces), key=lambda piece: -piece.probability)
    starting_at: dict[int, list[Piece]] = defaultdict(list)
    ending_at: dict[int, list[Piece]] = defaultdict(list)
    for piece in left:
        for position, touching in ((piece.start, starting_at), (piece.end, ending_at)):
            if position in (0, 1):
                touching[_bus_at(piece.line, position, feeder)].append(piece)
    used: set[int] = set()

    def taken(line: int, position: float, touching: dict[int, list[Piece]]) -> Piece | None:
        there = touching[_bus_at(line, position, feeder)] if position in (0, 1) else []
        unused = (piece for piece in there if piece.line not in used)
        found = next((piece for piece in unused if _device(piece.line, feeder) == _device(line, feeder)), None)
        used.update([found.line] if found else [])
        return found

    runs = []
    for piece in left:
        if piece.line in used:
            continue
        used.add(piece.line)
        run = [piece]
        while following := taken(run[-1].line, run[-1].end, starting_at):
            run.append(following)
        while previous := taken(run[0].line, run[0].start, ending_at):
            run.insert(0, previous)
        runs.append(run)
    return runs


def _device(line: int, feeder: SwitchedFeeder) -> str | None:
    return feeder.device_before(len(feeder.circuit.buses) + line)


def _outward(piece: Piece, feeder: SwitchedFeeder) -> Piece:
    runs_inward = feeder.distance_km(piece.line, piece.start) > feeder.distance_km(piece.line, piece.end)
    return piece._replace(start=piece.end, end=piece.start) if runs_inward else piece


def _bus_at(line: int, position: float, feeder: SwitchedFeeder) -> int:
    return feeder.circuit.lines[line].terminals[int(position)].bus


def _along(run: list[Piece], feeder: SwitchedFeeder) -> Stretch:
    circuit = feeder.circuit
    buses = [_bus_at(run[0].line, run[0].start > run[0].end, feeder)]
    buses += [_bus_at(piece.line, piece.start < piece.end, feeder) for piece in run]
    marks = [(run[0].line, run[0].start), *((piece.line, piece.end) for piece in run)]
    points = [point for line, position in marks if (point := _point(line, position, feeder))]
    return Stretch(
        probability=sum(piece.probability for piece in run),
        lines=tuple(circuit.lines[piece.line].name for piece in run),
        buses=tuple(circuit.buses[bus].name for bus in buses),
        from_km=float(feeder.distance_km(*marks[0])),
        to_km=float(feeder.distance_km(*marks[-1])),
        length_km=sum(abs(piece.end - piece.start) * circuit.lines[piece.line].length_km for piece in run),
        coordinates=tuple(points),
        pieces=tuple(run),
        device=_device(run[0].line, feeder),
    )


def _point(line: int, position: float, feeder: SwitchedFeeder) -> Point | None:
    """On the straight line between its buses. Where only one has coordinates, those."""
    first, second = (feeder.circuit.buses[_bus_at(line, end, feeder)].xy for end in (0, 1))
    if first is None or second is None:
        return first or second
    x, y = (float(a + position * (b - a)) for a, b in zip(first, second, strict=True))
    return x, y


def _at_bus(bus: int, probability: float, feeder: SwitchedFeeder) -> Stretch:
    own, km = feeder.circuit.buses[bus], float(feeder.topology.bus_distance_km[bus])
    return Stretch(
        probability, (), (own.name,), km, km, 0.0, (own.xy,) if own.xy else (), (), feeder.device_before(bus)
    )
