"""Grids that nobody knows: the measured voltage is taken as the boundary of the model.

By the compensation theorem, any change behind a bus, of impedance or of EMF, acts on the rest of the network as
currents drawn at that bus. The readings are linear in those currents, however large the change, so they are fitted
with the fault.
"""

from collections.abc import Sequence

import numpy as np

from ....feeders.circuit import ABSENT, Line
from ....package.arrays import Complex
from .ensemble import Ensemble, Injections
from .signals import Signal
from .state import SwitchedFeeder

AT_THE_GRID_KM = 0.05  # a meter on a line that starts this near a grid has all of the supply behind it


def boundary_buses(feeder: SwitchedFeeder, meters: Sequence[str]) -> list[int]:
    """The bus of each meter that stands at the head of a line; and each grid's own, if it has no such meter."""
    topology, heads = feeder.topology, []
    for name in meters:
        meter = feeder.instrumented.meter(name)
        if isinstance(meter.part, Line) and topology.bus_distance_km[meter.terminal.bus] < AT_THE_GRID_KM:
            heads.append(meter.terminal.bus)
    covered = {upstream for bus in heads for upstream in feeder.path_to_grid(bus)}
    grids = [source.terminals[0].bus for source in feeder.circuit.sources if source.kind == "grid"]
    return list(dict.fromkeys(heads + [bus for bus in grids if bus not in covered]))


def boundary_injections(ensemble: Ensemble, buses: Sequence[int], signals: Sequence[Signal]) -> Injections:
    """A pattern for each phase of each bus. One unit of it lowers that phase's voltage by 1 pu."""
    feeder = ensemble.feeder
    nodal = feeder.network.nodal
    nodes = [node for bus in buses for node in feeder.circuit.buses[bus].phases if node != ABSENT]
    solved, each = nodal.numbers[nodes], np.arange(len(nodes))
    patterns = np.zeros((len(nodes), nodal.earth + 1), complex)
    patterns[each, solved] = 1
    falls = ensemble.voltage_falls(patterns, len(ensemble))
    amperes = abs(ensemble.before.v[0, solved] / falls[0, each, solved])
    return ensemble.injections(
        falls * amperes[:, None], signals, _read_directly(_grids(feeder), nodes, signals) * amperes
    )


def supply_injection(ensemble: Ensemble, meter: str, change_a: Complex, signals: Sequence[Signal]) -> Injections:
    """One pattern, for a supply whose impedance behind `meter` is k times the model's in every sequence.

    The further drop is that of k - 1 times the change in the meter's current, `change_a` (phase,), drawn at its bus.
    """
    feeder, metered = ensemble.feeder, ensemble.feeder.instrumented.meter(meter)
    nodes = np.array(metered.terminal.phases)
    nodes, change_a = nodes[nodes != ABSENT], change_a[nodes != ABSENT]
    pattern = np.zeros((1, feeder.network.nodal.earth + 1), complex)
    pattern[0, feeder.network.nodal.numbers[nodes]] = change_a
    feeds_its_bus = feeder.topology.bus_parent[metered.terminal.bus] in [end.bus for end in metered.part.terminals]
    supply = _grids(feeder) | ({metered.part.name} if feeds_its_bus else set())
    directly = _read_directly(supply, nodes.tolist(), signals) @ change_a[:, None]
    return ensemble.injections(ensemble.voltage_falls(pattern, len(ensemble)), signals, directly)


def _grids(feeder: SwitchedFeeder) -> set[str]:
    return {source.name for source in feeder.circuit.sources if source.kind == "grid"}


def _read_directly(supply: set[str], nodes: Sequence[int], signals: Sequence[Signal]) -> Complex:
    """(signal, node). The currents count as part of the elements of the `supply`, so a meter on one reads them."""
    reads = [[signal.sign * (signal.part in supply and signal.node == node) for node in nodes] for signal in signals]
    return np.array(reads, complex)
