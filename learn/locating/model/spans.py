"""Where a fault may be, before anything is read: the study's places, cut into the pieces that are tried."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....feeders.circuit import LOW_VOLTAGE_KV, Circuit
from ....package.arrays import Index, Mask, Real
from ....package.errors import InputError
from ....simulate.study.keys import Study
from ....simulate.study.places import chosen_places
from ....simulate.study.primary import VOLTAGE_MATCH, primary_kv
from .ensemble import Ensemble
from .state import SwitchedFeeder

OUTSIDE_SHARE = 0.025  # of faults: upstream of the study's places; and as many again anywhere else in the model
MOST_OUTSIDE_BUSES = 24  # that stand for all the services and other buses that are not on a line of their own here
SPAN_IMPEDANCE = 0.3  # of the Thevenin impedance there: the most in one span, so that the readings vary evenly along it
MOST_SPANS_A_SECTION = 12
CELLS_IN_ALL, FEWEST_CELLS, MOST_CELLS = 1024, 4, 32  # into which spans are cut, to say where the probability lies
SHORTEST_KM = 1e-6


@dataclass(frozen=True, eq=False)
class Spans:
    """The pieces that the search tries one by one: a bus, or part of a section of line. Arrays of (span,)."""

    places: Index  # (site,): the solver's places that have spans
    site: Index
    start: Real  # along the site's section
    end: Real
    line: Index  # -1 at a bus
    line_start: Real  # along the line
    line_end: Real
    bus: Index  # -1 on a line
    length_km: Real
    weight: Real  # the prior probability, of all types together
    inside: Mask  # on the study's places
    upstream: Mask  # a bus between them and the grid, from which other feeders may leave
    cells: int

    def __len__(self) -> int:
        return len(self.site)

    @cached_property
    def of_buses(self) -> bool:
        """Whether the study's places are buses alone."""
        return bool((self.line[self.inside] < 0).all())

    @property
    def place(self) -> Index:
        """What is ranked: each span's line; or its bus, in a study of buses."""
        return self.bus if self.of_buses else self.line

    @cached_property
    def cell_edges(self) -> Real:
        """(span, cell + 1), along the line."""
        return np.linspace(self.line_start, self.line_end, self.cells + 1, axis=1)

    def voltage_kv(self, circuit: Circuit) -> float:
        """That of the study's weightiest span."""
        span = (self.weight * self.inside).argmax()
        bus = self.bus[span] if self.of_buses else circuit.lines[self.line[span]].terminals[0].bus
        return circuit.buses[bus].voltage_kv


def spans_of(study: Study, feeders: Sequence[SwitchedFeeder], light: Sequence[Ensemble]) -> Spans:
    """`light` holds each switch state as modelled, at every place."""
    circuit, feeder = study.circuit, feeders[0]
    buses = len(circuit.buses)
    live = np.any([each.has_phase.any(axis=1) for each in feeders], axis=0)
    live_line = live[buses + feeder.section_starts[:-1]]
    line_kv = np.array([circuit.buses[line.terminals[0].bus].voltage_kv for line in circuit.lines])
    length_km = np.array([line.length_km for line in circuit.lines]).clip(min=SHORTEST_KM)
    inside_bus, inside_line = _studied(study, feeder, line_kv)
    inside_bus &= live[:buses]
    inside_line &= live_line
    if not inside_bus.any() and not inside_line.any():
        raise InputError("no place in [faults] is energised in this switch state, so there is nowhere to look.")

    ends = np.array([[end.bus for end in line.terminals] for line in circuit.lines], int).reshape(-1, 2)
    outside_line = live_line & ~inside_line & (line_kv > LOW_VOLTAGE_KV) & inside_line.any()
    reached = inside_bus.copy()
    reached[ends[inside_line]] = True
    upstream = _upstream(feeder, reached, ends[inside_line]) & ~inside_bus & live[:buses]
    reached[ends[outside_line]] = True
    others = np.flatnonzero(live[:buses] & ~reached & ~upstream)
    others = (
        others[np.unique(np.linspace(0, len(others) - 1, MOST_OUTSIDE_BUSES).astype(int))] if len(others) else others
    )

    bus_weight = inside_bus / max(inside_bus.sum(), 1) + OUTSIDE_SHARE * upstream / max(upstream.sum(), 1)
    bus_weight[others] = OUTSIDE_SHARE / max(len(others), 1)
    line_weight = length_km * inside_line / max(length_km[inside_line].sum(), SHORTEST_KM)
    if outside_line.any():
        per_km = OUTSIDE_SHARE / max(length_km[outside_line].sum(), length_km[inside_line].sum())
        line_weight += per_km * length_km * outside_line

    at_bus = np.flatnonzero(bus_weight)
    sections = np.flatnonzero(line_weight[feeder.line_of_section])
    counts = np.max([_span_counts(each, buses + sections) for each in light], axis=0)
    section, count = np.repeat(sections, counts), np.repeat(counts, counts)
    start = (np.arange(len(section)) - np.repeat(np.cumsum(counts) - counts, counts)) / count
    line = feeder.line_of_section[section]
    sections_in_line = np.diff(feeder.section_starts)[line]
    line_start = (section - feeder.section_starts[line] + start) / sections_in_line
    share = 1 / (count * sections_in_line)

    def after_buses(of_buses: object, of_lines: np.ndarray) -> np.ndarray:
        return np.concatenate([np.broadcast_to(np.asarray(of_buses), len(at_bus)), of_lines]).astype(of_lines.dtype)

    places, site = np.unique(after_buses(at_bus, buses + section), return_inverse=True)
    return Spans(
        places=places,
        site=site,
        start=after_buses(0, start),
        end=after_buses(0, start + 1 / count),
        line=after_buses(-1, line),
        line_start=after_buses(np.nan, line_start),
        line_end=after_buses(np.nan, line_start + share),
        bus=after_buses(at_bus, np.full(len(line), -1)),
        length_km=after_buses(0, length_km[line] * share),
        weight=after_buses(bus_weight[at_bus], line_weight[line] * share),
        inside=after_buses(inside_bus[at_bus], inside_line[line]),
        upstream=after_buses(upstream[at_bus], np.zeros(len(line), bool)),
        cells=int(np.clip(CELLS_IN_ALL // len(site), FEWEST_CELLS, MOST_CELLS)) if inside_line.any() else 1,
    )


def _studied(study: Study, feeder: SwitchedFeeder, line_kv: Real) -> tuple[Mask, Mask]:
    """The study's buses and lines. Beside lines, a bus counts as the line that feeds it."""
    circuit, faults = study.circuit, study.faults
    buses = len(circuit.buses)
    chosen = np.zeros(buses + len(circuit.lines), bool)
    if faults.buses or faults.lines:
        chosen[chosen_places(study)] = True
    elif len(circuit.lines):
        levels_kv = np.array(faults.voltage_kv or [primary_kv(circuit)])
        chosen[buses:] = (abs(line_kv[:, None] / levels_kv - 1) <= VOLTAGE_MATCH).any(axis=1)
    else:
        chosen[:buses] = True
    at_bus, on_line = chosen[:buses], chosen[buses:]
    if on_line.any():
        feeding = feeder.topology.bus_line[at_bus]
        on_line[feeding[feeding >= 0]] = True
        at_bus[:] = False
    return at_bus, on_line


def _upstream(feeder: SwitchedFeeder, reached: Mask, inside_ends: Index) -> Mask:
    """(bus,): those on the way from the study's places to the grid, and the first bus of its lines."""
    parent = feeder.topology.bus_parent
    is_first = reached & ((parent < 0) | ~reached[parent])
    upstream = np.zeros(len(reached), bool)
    for bus in np.flatnonzero(is_first & np.isfinite(feeder.topology.bus_distance_km)):
        path = feeder.path_to_grid(int(bus))
        if not reached[path[1:]].any():  # and not merely beyond a regulator or a switch
            upstream[path if len(inside_ends) else path[1:]] = True
    return upstream


def _span_counts(ensemble: Ensemble, places: Index) -> Index:
    z_first, z_between, z_second = (each[0, places] for each in ensemble.thevenins[:3])
    nearer_ohm = np.minimum(ensemble.loop_ohm(z_first)[1], ensemble.loop_ohm(z_second)[1])
    # The most by which Z(p) departs from its value at the first end, at the middle or at the far end.
    middle = (z_first + z_between + z_second) / 4
    own_ohm = np.maximum(ensemble.loop_ohm(z_second - z_first)[1], 2 * ensemble.loop_ohm(middle - z_first)[1])
    counts = np.ceil(own_ohm / (SPAN_IMPEDANCE * np.maximum(nearer_ohm, 1e-9)))
    return counts.clip(1, MOST_SPANS_A_SECTION).astype(int)
