"""An event's posterior as an answer that a crew can be sent on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...package.arrays import Index, Mask, Real
from ...package.fault_types import BY_CODE, BY_NAME, FAULT_TYPES, as_measured
from ..location import CONFIDENCE
from .evidence.readings import Event
from .inference.posterior import BestFits, Elsewhere, Posterior
from .model.spans import Spans
from .model.state import SwitchedFeeder
from .stretches import Stretch, stretches_of

NO_PLACE = 0.999  # with this much probability elsewhere, no place is given at all
WITHIN_ONE_CELL = 0.7  # of a line's probability: with this much in one cell, the fit itself is finer than the cells
LEAST_CONTACT_A = 1.0  # a broken conductor that passes less to earth has no resistance that readings could tell
# A broken conductor with its source side on the ground is both an open conductor and an earth fault. It is named as
# whichever of those the readings show, unless it is this many times as likely.
BOTH_ARE_SHOWN = 3.0
_FAMILIES = np.array([each.family for each in BY_CODE])
_PHASES = np.array(["".join("abc"[phase] for phase in sorted(each.phases)) for each in BY_CODE])
_MEASURED_CODES = np.array([BY_NAME[as_measured(name)].code for name in FAULT_TYPES])


@dataclass(frozen=True, eq=False)
class Answer:
    """Where one event's fault is. What is said of the place holds if the fault is on the study's lines at all."""

    event: Event
    feeder: SwitchedFeeder = field(repr=False)  # in the likeliest switch state
    spans: Spans = field(repr=False)
    mass: Real = field(repr=False)  # (span, cell): the probability of each; all 0 where no place is given
    elsewhere: Elsewhere
    fault_type: str
    notes: tuple[str, ...]
    position: float = np.nan  # along the likeliest line
    distance_km: float = np.nan
    distance_low_km: float = np.nan
    distance_high_km: float = np.nan
    search_km: float = np.nan
    resistance_ohm: float = np.nan
    fault_current_a: float = np.nan
    type_probability: float = 1.0  # that a fault on these lines has the phases of `fault_type`
    assumed: tuple[str, ...] = ()  # of the fault, where the readings could not show otherwise

    @property
    def elsewhere_probability(self) -> float:
        return float(np.clip(1 - self.mass.sum(), 0, 1))

    @property
    def assumptions(self) -> tuple[str, ...]:
        """Of the feeder, and then of the fault."""
        return tuple(dict.fromkeys((*self.feeder.assumptions, *self.assumed)))

    @property
    def has_place(self) -> bool:
        return bool(self.mass.any())

    @property
    def place_names(self) -> list[str]:
        """The feeder's lines; or its buses, in a study of buses."""
        circuit = self.feeder.circuit
        return [place.name for place in (circuit.buses if self.spans.of_buses else circuit.lines)]

    @property
    def grid_bus(self) -> str | None:
        """Where there are several grids, the bus of the nearest, from which the distance is measured."""
        circuit, topology = self.feeder.circuit, self.feeder.topology
        if sum(source.kind == "grid" for source in circuit.sources) < 2 or not self.has_place:
            return None
        bus = int(self.place_probability.argmax())
        if not self.spans.of_buses:
            line = circuit.lines[bus]
            by_end_km = topology.line_distance_km[bus] + line.length_km * np.array([self.position, 1 - self.position])
            bus = line.terminals[int(np.nanargmin(by_end_km))].bus
        return circuit.buses[self.feeder.path_to_grid(bus)[-1]].name

    @cached_property
    def place_probability(self) -> Real:
        """Of each of `place_names`."""
        return _by_place(self.mass, self.spans, self.feeder)

    @cached_property
    def stretches(self) -> tuple[Stretch, ...]:
        """To search, likeliest first. Together they hold 90% of the probability."""
        return stretches_of(self.mass, search_set(self.mass, self.spans), self.spans, self.feeder)


def unanswered(event: Event, feeder: SwitchedFeeder, spans: Spans) -> Answer:
    fault_type = event.diagnosis.fault_type if event.diagnosis else "none"
    is_healthy = event.diagnosis is not None and fault_type == "none"  # readings that were unusable show nothing
    elsewhere = Elsewhere(0.0, 0.0, float(is_healthy), float(not is_healthy))
    return Answer(event, feeder, spans, np.zeros((len(spans), spans.cells)), elsewhere, fault_type, event.notes)


def answer_of(
    event: Event, posterior: Posterior, feeder: SwitchedFeeder, spans: Spans, notes: tuple[str, ...]
) -> Answer:
    mass, fault_type = posterior.mass, FAULT_TYPES[posterior.fault_type]
    # Off the model's lines the waves are the better judge of the type, but they cannot show that there are two faults.
    is_cross_country = BY_NAME[fault_type].family == "cross-country"
    if not posterior.is_on_lines and not is_cross_country and event.diagnosis and event.diagnosis.fault_type != "none":
        fault_type = event.diagnosis.fault_type
    if 1 - mass.sum() > NO_PLACE:
        return Answer(event, feeder, spans, 0 * mass, posterior.elsewhere, fault_type, notes)

    best, fits = int(_by_place(mass, spans, feeder).argmax()), posterior.fits
    if posterior.is_on_lines:
        fault_type = _likeliest_type(fits)
    fit = _likeliest_fit(fits, spans.place[fits.span] == best, BY_NAME[fault_type].family)
    if spans.of_buses:
        position = search_km = np.nan
        distance_km = feeder.topology.bus_distance_km[best]
        edges_km = np.tile(feeder.topology.bus_distance_km[spans.bus, None], 2)
    else:
        position = _position(mass, spans, int(fits.span[fit]), fits.position[fit])
        distance_km = feeder.distance_km(best, position)
        edges_km = feeder.distance_km(spans.line[:, None], spans.cell_edges)
        search_km = float((search_set(mass, spans) * spans.length_km[:, None]).sum() / spans.cells)
    low_km, high_km = _quantiles(edges_km, mass, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    has_its_phases = _PHASES[fits.fault_type] == _PHASES[BY_NAME[fault_type].code]
    is_open = BY_NAME[fault_type].breaks_line and fits.fault_current_a[fit] < LEAST_CONTACT_A
    return Answer(
        event,
        feeder,
        spans,
        mass,
        posterior.elsewhere,
        fault_type,
        notes,
        position=float(position),
        distance_km=float(distance_km),
        distance_low_km=float(min(low_km, distance_km)),
        distance_high_km=float(max(high_km, distance_km)),
        search_km=search_km,
        resistance_ohm=float(fits.resistance_ohm[fit]) if posterior.is_weighed and not is_open else np.nan,
        fault_current_a=float(fits.fault_current_a[fit]) if posterior.is_weighed else np.nan,
        type_probability=float(fits.mass[has_its_phases].sum() / fits.mass.sum()),
    )


def _likeliest_type(fits: BestFits) -> str:
    mass = np.where(_FAMILIES[fits.fault_type] == "earthed source side", fits.mass / BOTH_ARE_SHOWN, fits.mass)
    return FAULT_TYPES[np.bincount(_MEASURED_CODES[fits.fault_type], mass).argmax()]


def _likeliest_fit(fits: BestFits, is_there: Mask, family: str) -> int:
    """The row of the likeliest of those that are there, and of that family if any is."""
    of_family = is_there & (_FAMILIES[fits.fault_type] == family)
    rows = np.flatnonzero(of_family if of_family.any() else is_there)
    return int(rows[fits.mass[rows].argmax()])


def _position(mass: Real, spans: Spans, span: int, fitted: float) -> float:
    """Along the line of `span`: the median of its probability, or the place that was `fitted` along that span."""
    own, edges = (spans.line == spans.line[span]) & spans.inside, spans.cell_edges
    if mass[span, min(int(fitted * spans.cells), spans.cells - 1)] > WITHIN_ONE_CELL * mass[own].sum():
        return np.interp(fitted, (0, 1), edges[span, [0, -1]])
    return _quantiles(edges[own], mass[own], [0.5])[0]


def search_order(mass: Real, spans: Spans) -> Index:
    """The cells that have any probability, by their flat indices: that with the most for its length first."""
    density = (mass if spans.of_buses else mass / np.maximum(spans.length_km, 1e-12)[:, None]).ravel()
    cells = np.flatnonzero(density)
    return cells[np.argsort(-density[cells], kind="stable")]


def search_set(mass: Real, spans: Spans) -> np.ndarray:
    """(span, cell): True on the least length of line that holds 90% of the probability."""
    order = search_order(mass, spans)
    chosen = np.zeros(mass.size, bool)
    chosen[order[: np.searchsorted(mass.ravel()[order].cumsum(), CONFIDENCE * mass.sum()) + 1]] = True
    return chosen.reshape(mass.shape)


def _by_place(mass: Real, spans: Spans, feeder: SwitchedFeeder) -> Real:
    count = len(feeder.circuit.buses if spans.of_buses else feeder.circuit.lines)
    return np.bincount(spans.place[spans.inside], mass[spans.inside].sum(axis=1), count).astype(float)


def _quantiles(edges: Real, mass: Real, shares: list[float]) -> Real:
    """Of a quantity that runs evenly across each cell, between its `edges` (span, cell + 1)."""
    is_live = np.isfinite(edges[:, :1])  # in the likeliest switch state
    used = (mass > 1e-9 * mass.max()) & is_live
    first, second, mass = edges[:, :-1][used], edges[:, 1:][used], mass[used]
    low, high = np.minimum(first, second), np.maximum(first, second) + 1e-7
    # The density steps up at each cell's low edge, and down at its high one.
    points = np.concatenate([low, high])
    order = np.argsort(points)
    density = np.concatenate([mass / (high - low), -mass / (high - low)])[order].cumsum()
    below = np.concatenate([[0], (density[:-1].clip(min=0) * np.diff(points[order])).cumsum()])
    return np.interp(np.array(shares) * below[-1], below, points[order])
