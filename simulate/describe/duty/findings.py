"""From the faults that were not cleared as they should be, to the stretches of the feeder where they lie."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components

from ....package.arrays import Index, Mask
from ....package.fault_types import FAULT_TYPES
from ...solver.network.distances import graph_of
from ...solver.network.topology import Topology
from ...solver.protection.timing import NO_DEVICE
from .coordination import FUSE_SAVED, MISCOORDINATED, NARROW, OPENS_NOTHING, SYMPATHETIC, Tally
from .faults import FaultList
from .result import Finding, Kind

KINDS: dict[int, Kind] = {
    OPENS_NOTHING: "blind",
    MISCOORDINATED: "miscoordination",
    FUSE_SAVED: "fuse_saving",
    SYMPATHETIC: "sympathetic",
    NARROW: "narrow_margin",
}


def find_stretches(
    topology: Topology, state: str, nearest: Index, faults: FaultList, counted: Mask, tally: Tally
) -> Iterator[Finding]:
    """The findings of one switch state. A stretch is joined up, and has one nearest device and one that opens.

    Args:
        topology: the switch state.
        state: its name.
        nearest: (place,), the nearest device toward the grid.
        faults: those that were solved.
        counted: (fault,), those that may make a finding.
        tally: what became of them.
    """
    circuit = topology.circuit
    bus_count = len(circuit.buses)
    names = [*(device.name for device in circuit.protection), ""]  # NO_DEVICE takes the last
    ends = [(bus, bus) for bus in range(bus_count)] + [[end.bus for end in line.terminals] for line in circuit.lines]
    ends = np.array(ends, int)
    for device in np.flatnonzero(tally.overloaded):
        yield Finding("overload", names[device], "", False, state)

    for verdict, kind in KINDS.items():
        failed = np.flatnonzero(counted & ~np.isnan(tally.least_a[verdict]))
        by_generation = np.zeros(len(ends), bool)
        by_generation[faults.place[failed[tally.by_generation[verdict, failed]]]] = True
        place = faults.place[failed]
        groups, group_of = np.unique(
            np.column_stack([tally.device[verdict, failed], nearest[place], by_generation[place]]),
            axis=0,
            return_inverse=True,
        )
        for group, (device, own, is_by_generation) in enumerate(groups.tolist()):
            alike = failed[group_of.ravel() == group]
            for rows in _joined_up(topology, ends, faults.place, alike):
                places = np.unique(faults.place[rows]).tolist()
                yield Finding(
                    kind="unprotected" if verdict == OPENS_NOTHING and own == NO_DEVICE else kind,
                    device=names[device],
                    nearest=names[own],
                    by_generation=bool(is_by_generation),
                    switching=state,
                    buses=tuple(circuit.buses[row].name for row in places if row < bus_count),
                    lines=tuple(circuit.lines[row - bus_count].name for row in places if row >= bus_count),
                    from_km=float(faults.distance_km[rows].min()),
                    to_km=float(faults.distance_km[rows].max()),
                    fault_types=tuple(FAULT_TYPES[code] for code in np.unique(faults.fault_type[rows])),
                    resistance_ohm=float(np.fmin.reduce(faults.resistance_ohm[rows])),
                    least_a=float(tally.least_a[verdict, rows].min()),
                    greatest_a=float(tally.greatest_a[verdict, rows].max()),
                    lead_s=float(tally.lead_s[rows].min()) if verdict == NARROW else np.nan,
                    voltage_kv=max(circuit.buses[bus].voltage_kv for bus in ends[places, 0].tolist()),
                )


def _joined_up(topology: Topology, ends: Index, place: Index, faults: Index) -> list[Index]:
    """These `faults`, split by stretch. `ends` (place, 2) are each place's buses, and `place` is each fault's."""
    own_ends = ends[np.unique(place[faults])]
    touched = np.unique(own_ends)
    fed = touched[np.isin(topology.bus_parent[touched], touched)]
    links = np.vstack([own_ends, np.column_stack([fed, topology.bus_parent[fed]])])
    _, stretch_of_bus = connected_components(
        graph_of(links, np.ones(len(links)), len(topology.bus_parent)), directed=False
    )
    stretch = stretch_of_bus[ends[place[faults], 0]]
    order = np.argsort(stretch, kind="stable")
    return np.split(faults[order], np.flatnonzero(np.diff(stretch[order])) + 1)
