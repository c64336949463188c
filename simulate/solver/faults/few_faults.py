"""Conditions with a few faults each, which need a few columns of Z and not the Thevenin equivalent of every place.

All that a shunt fault meets is at its own ports and at the inverters. So each case gets a network of its own, reduced
to those nodes (columns.py), and `solve_faults` takes the cases as if each were a condition. The kept nodes are

    the six ports of the case's place | the inverters' nodes | earth
"""

from copy import copy
from dataclasses import replace

import numpy as np

from ....package.arrays import Complex, Index
from ..network.network import Network, PreFault, Thevenin
from ..network.operating import Operating
from ..network.places import BUS_PORTS, LINE_PORTS
from .cases import FaultCases, Results
from .columns import Wanted, columns_of_z
from .inverter_wiring import InverterWiring
from .inverters import MANY_INVERTERS, Inverters
from .load_response import LoadResponse, responding_loads
from .solve import solve_faults

# The time that things take, measured on feeders of 75 to 1,200 buses, in that of one column of Z.
FACTORS_COST, WHOLE_VIEW_COST, READING_COST, INVERTER_COST = 14, 45, 2, 15
WHOLE_RESPONSE_COST, RESPONSE_READING_COST = 15, 4


def are_few(network: Network, inverters: Inverters, count: int, on_lines: bool, loads_respond: bool) -> bool:
    """Whether `FewFaults` is quicker than `Network.thevenin`, for `count` faults in each condition."""
    port_count = LINE_PORTS if on_lines else BUS_PORTS
    columns = port_count * (3 if loads_respond else 1) + len(_shared_nodes(network, inverters)) - 1
    whole = WHOLE_VIEW_COST + READING_COST * network.reading_count + INVERTER_COST * len(inverters)
    if loads_respond:
        whole += WHOLE_RESPONSE_COST + RESPONSE_READING_COST * network.reading_count
    return len(inverters) <= MANY_INVERTERS and 0 < count * (FACTORS_COST + columns) <= whole


def _shared_nodes(network: Network, inverters: Inverters) -> Index:
    """The nodes that every case keeps: the inverters', and last, earth."""
    of_inverters = np.append(inverters.wiring.from_nodes, inverters.wiring.to_nodes)
    return np.union1d(of_inverters, [network.nodal.earth]).astype(np.uint32)


class _KeptWiring(InverterWiring):
    """Inverters in the reduced network, whose Z is known in full."""

    def __init__(self, whole: InverterWiring, numbers: Index) -> None:
        vars(self).update(vars(whole))
        self.from_nodes = numbers[whole.from_nodes]
        self.to_nodes = numbers[whole.to_nodes]
        self.earth = numbers[whole.earth]

    def _falls(self, view: Thevenin, drawn: Complex, transposed: bool) -> Complex:
        z = view.z.reshape(len(drawn), self.earth + 1, self.earth + 1)
        return drawn @ (z if transposed else z.swapaxes(1, 2))

    def _fall_from(self, fall_per_ampere: Complex, amperes: Complex) -> Complex:
        return self._at_nodes(amperes) @ fall_per_ampere.swapaxes(1, 2)


class FewFaults:
    """Solves plain shunt faults on `network`, with these `inverters`."""

    def __init__(self, network: Network, inverters: Inverters) -> None:
        self._whole = network
        self._shared_nodes = _shared_nodes(network, inverters)
        self.node_count = kept = LINE_PORTS + len(self._shared_nodes)
        numbers = np.full(
            network.nodal.earth + 1 + len(network.flow.rated_emf), kept
        )  # what is not kept equals no kept node
        numbers[self._shared_nodes] = np.arange(LINE_PORTS, kept)

        ports, place_count = np.arange(LINE_PORTS, dtype=np.uint32), len(network.places.nodes)
        slots = ports[:, None] * np.uint32(kept) + ports
        self._network = copy(network)
        self._network.places = network.places._replace(
            nodes=np.tile(ports, (place_count, 1)), slots=np.tile(slots, (place_count, 1, 1))
        )
        self._network.meter_terms = network.meter_terms._replace(columns=numbers[network.meter_terms.columns])
        self._inverters = copy(inverters)
        self._inverters.wiring = _KeptWiring(inverters.wiring, numbers)

    def solve(
        self, operating: Operating, before: PreFault, cases: FaultCases, first_condition: int, out: Results
    ) -> None:
        """As `solve_faults`, with the loads' response if `operating` has one."""
        places = self._whole.places
        rows = cases.condition_index - first_condition
        on_line = cases.line_index >= 0
        nodes = np.empty((len(rows), self.node_count), np.uint32)
        nodes[:, :LINE_PORTS] = places.nodes[np.where(on_line, places.bus_count + cases.line_index, cases.bus_index)]
        nodes[:, LINE_PORTS:] = self._shared_nodes
        port_count = LINE_PORTS if on_line.any() else BUS_PORTS
        columns = np.append(np.arange(port_count), np.arange(LINE_PORTS, self.node_count - 1))

        alpha = operating.load_response
        loads = None if alpha is None else responding_loads(self._whole, before, alpha)
        own, *of_loads = columns_of_z(
            self._whole, before.during.assembly, rows, Wanted(nodes, columns, port_count), loads
        )
        view = Thevenin(np.empty((len(rows), 0), complex), own.voltage, own.readings)
        response = None if loads is None else LoadResponse(of_loads[0], of_loads[1], loads)

        v_kept = before.v[rows[:, None], nodes]
        if not np.array_equal(rows, np.arange(len(before.v))):
            operating, before = operating.take(rows), before.take(rows)
        each_alone = cases._replace(condition_index=np.arange(len(rows), dtype=rows.dtype))
        before = replace(before, v=v_kept)
        solve_faults(self._network, self._inverters, operating, before, view, each_alone, 0, out, response)
