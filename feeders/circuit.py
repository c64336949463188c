"""The Circuit: what every reader produces, and all that the solver knows of a network.

A reader lists the network as it was saved, dead parts and open switches included; tracing what is live comes later.
Nodes are numbered from 0. Names are unique, whatever their letter case, among buses and among all other things;
a switch alone may share the name of the line that it opens. Values are SI; phasors are RMS.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from ..package.arrays import Complex, Real
from .controls import Control
from .protection.devices import ProtectiveDevice
from .stamps import Stamp, across

ABSENT = -1
LOW_VOLTAGE_KV = 1.0  # IEC 60038's upper limit, line to line
Phases = tuple[int, int, int]  # the nodes of phases a, b and c; ABSENT where there is none


@dataclass(frozen=True)
class Bus:
    name: str
    voltage_kv: float  # nominal, line to line
    phases: Phases  # a neutral or the leg of a split-phase service is a node, but no phase
    nodes: tuple[int, ...]  # all of them, phases included
    zone: str | None = None
    xy: tuple[float, float] | None = None


@dataclass(frozen=True)
class Terminal:
    """Where an element meets a bus. Behind a switch it has nodes of its own, which the Switch joins to the bus's."""

    bus: int
    phases: Phases


@dataclass(frozen=True)
class Switch:
    """Ideal: when closed, each pair of nodes is one node."""

    name: str
    pairs: tuple[tuple[int, int], ...]
    closed: bool


@dataclass(frozen=True, eq=False)
class Line:
    """One π section. Matrices are (conductor, conductor), for the whole length, in the order of the nodes."""

    name: str
    terminals: tuple[Terminal, Terminal]
    from_nodes: tuple[int, ...]  # EARTH is allowed, for a neutral
    to_nodes: tuple[int, ...]
    length_km: float
    r_ohm: Real
    l_h: Real
    g_s: Real
    c_f: Real
    in_service: bool = True
    conductor: str | None = None  # its kind, where the feeder names one: a line code, a geometry or a standard type
    zone: str | None = None  # None: that of its far bus, which a device at that end may part it from; "": no zone

    @property
    def phase_conductors(self) -> list[int]:
        """Which conductor carries each of phases a, b and c, as the first terminal names them; -1 where none does.

        Where two carry one phase, it is the first: a fault along the line is on that one alone.
        """
        phases = self.terminals[0].phases
        return [self.from_nodes.index(node) if node >= 0 and node in self.from_nodes else -1 for node in phases]

    @property
    def stamps(self) -> tuple[Stamp, Stamp, Stamp]:
        """The series branch, then the shunt at each end."""
        count = len(self.from_nodes)
        none, each, g_s, c_f = np.zeros((count, count)), np.eye(count), self.g_s / 2, self.c_f / 2
        return (
            Stamp(self.from_nodes + self.to_nodes, across(count), self.r_ohm, self.l_h, none, True),
            Stamp(self.from_nodes, each, g_s, c_f, none, False),
            Stamp(self.to_nodes, each, g_s, c_f, none, False),
        )


@dataclass(frozen=True, eq=False)
class Element:
    """Any other passive thing. A switch with impedance is a "branch" that is in service when closed."""

    name: str
    kind: Literal["transformer", "branch", "capacitor", "shunt"]  # "capacitor": a shunt bank
    terminals: tuple[Terminal, ...]
    stamps: tuple[Stamp, ...]
    in_service: bool = True


@dataclass(frozen=True, eq=False)
class Source:
    """An EMF in each branch of the first stamp: a grid, or a machine that regulates its voltage.

    `holds` says what fixes the EMF before the fault; during the fault it stays.
    - "emf": it is `voltage_pu` times `rated_v`.
    - "voltage": it is balanced, and puts the terminal's positive-sequence voltage at `voltage_pu` times `rated_v`.
    - "power": it is balanced, delivers `power_w`, and holds only the magnitude of that voltage.

    For the last two, the first stamp has three balanced branches, from phases a, b and c to earth or to a star
    point. The star point of an unearthed machine is a node of its own, which belongs to no bus.
    """

    name: str
    kind: Literal["grid", "machine"]
    terminals: tuple[Terminal]
    stamps: tuple[Stamp, ...]
    holds: Literal["emf", "voltage", "power"]
    rated_v: Complex  # (branch,), at 1 pu, with each branch's angle
    voltage_pu: float
    power_w: float = 0.0
    q_limits_var: tuple[float, float] | None = None  # "power": the least and most that it delivers to hold the voltage


@dataclass(frozen=True)
class Response:
    """How power follows v, the voltage across a branch over its rated voltage. Pairs are for (P, Q).

    From `min_pu` to `max_pu`, power over rated power is z·v² + i·v + p·v^exponent. Above, the admittance is
    `above` times the rated one; up to `low_pu`, `below` times it. From `low_pu` to `min_pu` the current moves in a
    straight line to that of `at_min` times the rated admittance, from that of `below`, or else of `jump_to`.
    """

    z: tuple[float, float] = (0.0, 0.0)
    i: tuple[float, float] = (0.0, 0.0)
    p: tuple[float, float] = (1.0, 1.0)
    exponent: tuple[float, float] = (0.0, 0.0)
    below: tuple[float, float] = (1.0, 1.0)
    at_min: tuple[float, float] = (1.0, 1.0)
    above: tuple[float, float] = (1.0, 1.0)
    low_pu: float = 0.0
    min_pu: float = 0.0
    max_pu: float = 1e9
    cutoff_pu: float = 0.0  # if not 0: between low_pu and this, the load drops out
    jump_to: tuple[float, float] | None = None  # just above low_pu, where the admittance jumps there

    @property
    def at_low(self) -> tuple[float, float]:
        return self.jump_to or self.below


@dataclass(frozen=True, eq=False)
class Device:
    """Something that draws or delivers a stated power before the fault. Its kind says what it does in one.

    - "load": becomes the impedance that draws its pre-fault current.
    - "motor", "machine": keeps its EMF, behind `stamps`, which play no part before the fault.
    - "inverter": keeps its power until its current reaches the limit. Three branches are one three-phase unit;
      otherwise each branch is a unit. Storage is an inverter too.

    A study's `load` scales loads and motors; its `generation` scales the other two.
    """

    name: str
    kind: Literal["load", "motor", "machine", "inverter"]
    terminals: tuple[Terminal]
    branches: tuple[tuple[int, int], ...]  # (node, node or EARTH)
    power_va: Complex  # (branch,), drawn at rated voltage: negative for generation
    rated_v: float  # across one branch
    response: Response = Response()
    stamps: tuple[Stamp, ...] = ()
    rated_a: float = 0.0  # an inverter's, in one branch
    limit_pu: float | None = None  # an inverter's own current limit, if stated; 0: it gives no current in a fault
    # (branch,): its admittance as saved over its rated one. Some load models jump at the edge of their band, so that
    # the load flow has several solutions; starting here finds the saved one.
    saved_share: Complex | None = None


Part = Line | Element | Source | Device


@dataclass(frozen=True, eq=False)
class Circuit:
    """A network, phase by phase, as `read_feeder` returns it. It never changes, so any number of studies can share it.

    Attributes:
        name: The network's own name, or else its file's.
        frequency_hz: The nominal frequency.
        node_count: How many nodes there are. A node is one conductor at one place; earth is not counted.
        buses: Each with its name, nominal line-to-line voltage in kV, nodes, zone and coordinates.
        lines: One π section each, with its length in km and its matrices in ohms, henries, siemens and farads.
        elements: Transformers, series impedances, capacitors and other shunts.
        sources: Grids, and generators that regulate their voltage.
        devices: Loads, motors, inverters and other machines that draw or deliver a stated power.
        switches: Ideal switches, open or closed as saved.
        settings: Regulator taps in per unit, and capacitor steps (1 in, 0 out), as every condition starts.
        controls: The regulator and capacitor controls that move those settings.
        meters: The names of the feeder's own meters, if it has any.
        assumptions: One sentence for each thing that the reader filled in or chose.
        assumed_stars: The names of the balanced loads, inverters and shunts that stand for a transformer and what lies
            behind it. They are listed in earthed star, and keep that earth only on a solidly earthed network.
        solid_neutrals: For those to be judged by: each source and transformer winding whose star point is earthed with
            no impedance, as its name and the terminal of that winding.
        energy_meters: Where a script's EnergyMeters are, named as a study names meters. They are no default.
        protection: Its fuses, reclosers and relays. A study acts on them only if it has `[protection]`.
        files: Every file that the reader opened. A database does not store these paths.

    Example:
        >>> from faultsweep.feeders import read_feeder
        >>> circuit = read_feeder("rural75")
        >>> circuit.lines[0].name, circuit.buses[0].voltage_kv
        ('1-2', 34.5)
    """

    name: str
    frequency_hz: float
    node_count: int
    buses: tuple[Bus, ...]
    lines: tuple[Line, ...]
    elements: tuple[Element, ...]
    sources: tuple[Source, ...]
    devices: tuple[Device, ...]
    switches: tuple[Switch, ...] = ()
    settings: tuple[float, ...] = ()
    controls: tuple[Control, ...] = ()
    meters: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    assumed_stars: tuple[str, ...] = ()
    solid_neutrals: tuple[tuple[str, Terminal], ...] = ()
    energy_meters: tuple[str, ...] = ()
    protection: tuple[ProtectiveDevice, ...] = ()
    files: tuple[Path, ...] = field(default=(), metadata={"stored": False})

    @property
    def parts(self) -> tuple[Part, ...]:
        """Everything that carries current: the lines, elements, sources and devices, in that order."""
        return self.lines + self.elements + self.sources + self.devices
