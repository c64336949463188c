"""Each bus's nominal voltage and phases, found by walking out from the sources."""

from collections import defaultdict, deque
from collections.abc import Mapping
from math import sqrt

from ..circuit import ABSENT, LOW_VOLTAGE_KV, Bus
from ..stamps import EARTH
from .netlist import PASSIVE_CLASSES, Netlist, Wired
from .shunts import is_in_series
from .transformers import DesignWinding, TransformerDesign

PHASE_NUMBERS = (1, 2, 3)
SAME_LEVEL = 0.1  # a base in the script is believed within this share of what the windings say


def read_buses(
    netlist: Netlist, designs: Mapping[str, TransformerDesign], coordinates: Mapping[str, tuple[float, float]]
) -> tuple[Bus, ...]:
    voltage_kv, feeds = _walk(netlist, designs)
    split = _split_phase(netlist, designs, feeds)
    stars = _star_points(netlist)
    nodes = [[] for _ in netlist.bases_kv]
    phases = [[ABSENT] * 3 for _ in netlist.bases_kv]
    for node, (bus, number) in enumerate(zip(netlist.node_bus, netlist.node_number, strict=True)):
        nodes[bus].append(node)
        if number in PHASE_NUMBERS and bus not in split and node not in stars:
            phases[bus][number - 1] = node

    buses, highest_kv = [], max(voltage_kv.values())
    for bus, (name, base_kv) in enumerate(netlist.bases_kv.items()):
        stated_kv = base_kv * sqrt(3)
        found_kv = voltage_kv.get(bus, stated_kv or highest_kv)
        kv = stated_kv if abs(stated_kv - found_kv) < SAME_LEVEL * found_kv else found_kv
        a, b, c = phases[bus]
        buses.append(Bus(name, round(kv, 6), (a, b, c), tuple(nodes[bus]), None, coordinates.get(name)))
    return tuple(buses)


def _walk(
    netlist: Netlist, designs: Mapping[str, TransformerDesign]
) -> tuple[dict[int, float], list[tuple[Wired, int]]]:
    """The voltage of each bus that can be reached, and each element with the terminal that feeds it, in order."""
    at_bus = defaultdict(list)
    for wired in netlist.of(*PASSIVE_CLASSES):
        for terminal, bus in enumerate(wired.buses):
            if bus != ABSENT:
                at_bus[bus].append((wired, terminal))
    voltage_kv = {}
    for source in netlist.of("vsource"):
        voltage_kv.setdefault(source.buses[0], _line_kv(netlist, source.item.real("basekv"), source.bus_nodes))

    feeds, seen = [], set()
    live, spare = deque(entry for bus in voltage_kv for entry in at_bus[bus]), deque()
    while live or spare:  # what is open or disabled comes last
        is_spare = not live
        wired, fed = (live or spare).popleft()
        if wired in seen:
            continue
        if not is_spare and (not wired.in_service or wired.nodes != wired.bus_nodes):
            spare.append((wired, fed))
            continue
        seen.add(wired)
        feeds.append((wired, fed))
        for terminal, bus in enumerate(wired.buses):
            if bus != ABSENT and bus not in voltage_kv:
                voltage_kv[bus] = voltage_kv[wired.buses[fed]]
                if design := designs.get(wired.item.name):
                    near, far = (_winding_kv(netlist, wired, design.windings[index]) for index in (fed, terminal))
                    if abs(far / near - 1) > 0.01:  # no regulator
                        voltage_kv[bus] = far
                live.extend(at_bus[bus])
    return voltage_kv, feeds


def _winding_kv(netlist: Netlist, wired: Wired, winding: DesignWinding) -> float:
    first, *others = winding.coils
    if others:
        return winding.rated_kv
    ends = [wired.bus_nodes[end] for end in first]
    return _line_kv(netlist, winding.rated_kv, ends[:1] if wired.item.kind == "autotrans" else ends)


def _line_kv(netlist: Netlist, rated_kv: float, nodes: list[int] | tuple[int, ...]) -> float:
    """What lies on one phase alone is rated from phase to neutral."""
    return rated_kv if len(_hot(netlist, nodes)) > 1 else rated_kv * sqrt(3)


def _hot(netlist: Netlist, nodes: list[int] | tuple[int, ...]) -> frozenset[int]:
    return frozenset(node for node in nodes if node != EARTH and netlist.node_number[node] in PHASE_NUMBERS)


def _split_phase(
    netlist: Netlist, designs: Mapping[str, TransformerDesign], feeds: list[tuple[Wired, int]]
) -> set[int]:
    """The buses whose nodes 1 and 2 are two ends of one phase, and all beyond them.

    A bank that feeds one bus from several phases, such as a four-wire delta, gives it true phases.
    """
    legs = defaultdict(lambda: defaultdict(set))  # bus -> the primary's phases -> the nodes that they feed
    true_phases = set()
    for wired, fed in feeds:
        if wired.item.kind != "transformer":
            continue
        windings = designs[wired.item.name].windings
        primary = frozenset(netlist.node_number[node] for node in _hot(netlist, wired.bus_nodes[wired.span(fed)]))
        for terminal, bus in enumerate(wired.buses):
            if terminal == fed:
                continue
            # A regulator or step-down unit on a two-wire lateral passes both of its phases on.
            passes_on = len(primary) > 1 and len(windings) == 2 and windings[terminal].rated_kv > LOW_VOLTAGE_KV
            if wired.width > 2 or passes_on:
                true_phases.add(bus)
            legs[bus][primary] |= _hot(netlist, wired.bus_nodes[wired.span(terminal)])
    split = {
        bus for bus, fed_by in legs.items() if len(fed_by) == 1 and len(*fed_by.values()) > 1 and bus not in true_phases
    }
    reached = {source.buses[0] for source in netlist.of("vsource")}
    for wired, fed in feeds:
        beyond = set(wired.buses) - reached
        reached |= beyond
        if wired.buses[fed] in split:
            split |= beyond
    return split


def _star_points(netlist: Netlist) -> set[int]:
    """Nodes where the phases of a bank meet, as in bus2=star.1.1.1, which are no phase whatever their number."""
    banks = [each for each in netlist.of("capacitor", "reactor") if not is_in_series(each)]
    ends = [each.bus_nodes[each.width :] for each in banks]
    return {end[0] for end in ends if len(end) > 1 and len(set(end)) == 1}
