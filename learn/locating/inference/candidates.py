"""Candidates: a kind of fault on a span, with the numbers that are fitted to the readings."""

from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from ....package.arrays import Index, Mask, Real
from ....package.fault_types import BY_CODE, NO_FAULT
from ....simulate.solver.numerics.compiling import kernel
from ....simulate.study.values import bounds
from ..evidence.readings import Readings
from ..model.boundary import supply_injection
from ..model.ensemble import Injections
from ..model.prediction import TrialFaults
from .least_squares import DAMPING, FIRST_NUISANCE, POSITION, SEVERITY
from .outlook import Outlook

# A resistance R is fitted as the severity |Z| / (|Z| + R): 1 when bolted, and 0 when open. The readings are nearly
# linear in it. LEG is the same for a second impedance: the resistance to earth of a two-phase earth fault, or the
# reactance on the way to a fault on another feeder.
LEG = FIRST_NUISANCE
LEAST_LEG, MOST_LEG, LEG_DEVIATION = 1e-3, 1.2, 0.4
NUDGE = 1e-5  # by which a slope is taken; of a severity, that share of it
CT_RATIO_DEVIATION = 0.4  # of the logarithm, once a ratio is known to be wrong
SUPPLY_DEVIATION = 0.6  # of the supply's impedance over the model's, likewise
REACTANCE_DEVIATION = 0.35  # of the span of the study's reactances, about their middle
# A reactance lies once in each faulted phase, but only once between two phases.
_REACTANCE_SHARE = np.array([0.5 if len(each.phases) == 2 and not each.earthed else 1.0 for each in BY_CODE])
_IS_SINGLE_PHASE = np.array([len(fault_type.phases) == 1 for fault_type in BY_CODE])


class Allowance(NamedTuple):
    """What is set free, beyond the errors that the ensemble has."""

    ct_meter: str | None = None  # this meter's CT ratio
    boundary_pu: float = 0.0  # every grid: the standard deviation of what that does to its voltage in the fault
    supply_meter: str | None = None  # the size and angle of the impedance behind this meter
    earthing_only: bool = False  # of that impedance, only the zero sequence
    unmodelled: bool = False  # the errors that a line's data leave out
    most_reactance_ohm: float = 0.0  # the fault's own reactance, from 0 to this, in place of the study's


class Candidates(NamedTuple):
    """Arrays of (row,)."""

    span: Index
    kind: Index  # a row of FaultKinds; or -1 for no fault at all
    parameters: Real  # (row, parameter): POSITION along the span, SEVERITY, LEG, then any that are set free

    def take(self, rows: Index | Mask | slice) -> "Candidates":
        return Candidates(self.span[rows], self.kind[rows], self.parameters[rows])


class Parameters:
    """The meaning of each column of parameters, under one Allowance."""

    own_deviations: tuple[float, ...] = ()  # of a subclass's further parameters, whose priors are normal about 0

    def __init__(self, outlook: Outlook, allowance: Allowance, readings: Readings) -> None:
        self._operated, self._spans = outlook.operated, outlook.ensembles.spans
        self._code = np.append(outlook.kinds.code, NO_FAULT)
        self._has_earth_leg = np.append(outlook.kinds.has_earth_leg, False)
        self._through_ct = np.array(
            [i.is_current and i.at == allowance.ct_meter for i in outlook.residuals.items], bool
        )
        self.boundary = _boundary(outlook, allowance, readings)
        least_ohm, most_ohm = bounds(outlook.ensembles.faults.reactance_ohm)
        most_ohm = allowance.most_reactance_ohm or most_ohm
        self._reactance_ohm = (least_ohm + most_ohm) / 2

        # The priors of the columns after LEG, as standard deviations. An injection has a real and an imaginary part.
        of_ratio = [CT_RATIO_DEVIATION] if allowance.ct_meter else []
        of_reactance = [REACTANCE_DEVIATION * (most_ohm - least_ohm)] if most_ohm > least_ohm else []
        of_injection = SUPPLY_DEVIATION if allowance.supply_meter else allowance.boundary_pu
        groups = [of_ratio, self.own_deviations, of_reactance, [of_injection] * 2 * len(self.boundary.everywhere)]
        starts = list(accumulate(map(len, groups), initial=LEG + 1))
        self.ct_column = starts[0] if of_ratio else None
        self.own_columns, self._logarithms = slice(starts[1], starts[2]), range(starts[0], starts[2])
        self._reactance_columns, self._amount_columns = slice(starts[2], starts[3]), slice(starts[3], starts[4])
        self.precision = np.array([DAMPING, DAMPING, *(each**-2 for each in chain([LEG_DEVIATION], *groups))])
        self.count = len(self.precision)

    def first_guess(self, span: Index, kind: Index) -> Candidates:
        parameters = np.zeros((len(span), self.count))
        parameters[:, POSITION] = parameters[:, SEVERITY] = 0.5
        parameters[:, LEG] = 0.8
        return Candidates(span, kind, parameters)

    def moved_to(self, fitted: Candidates, span: Index) -> Candidates:
        """The same faults, through the same resistances, at the middle of other spans."""
        moved = Candidates(span, fitted.kind, fitted.parameters.copy())
        ohms = self.loop_ohm(fitted) * (1 / fitted.parameters[:, SEVERITY] - 1)
        moved.parameters[:, POSITION] = 0.5
        moved.parameters[:, SEVERITY] = 1 / (1 + ohms / self.loop_ohm(moved))
        return moved

    def codes(self, candidates: Candidates) -> Index:
        return self._code[candidates.kind]

    def is_single_phase(self, candidates: Candidates) -> Mask:
        return _IS_SINGLE_PHASE[self.codes(candidates)]

    def loop_ohm(self, candidates: Candidates) -> Real:
        """(row,): the |Z| of each one's severity."""
        operated, span = self._operated, candidates.span
        return np.where(self.is_single_phase(candidates), operated.earth_loop_ohm[span], operated.phase_loop_ohm[span])

    def faults(self, candidates: Candidates) -> TrialFaults:
        spans, (span, kind, parameters) = self._spans, candidates
        faults = TrialFaults(
            site=spans.site[span],
            fault_type=self.codes(candidates),
            position=np.empty(len(span)),
            resistance_ohm=np.empty(len(span)),
            earth_resistance_ohm=np.zeros(len(span)),
            series_ohm=np.empty((len(span), 3), complex),
            amounts=parameters[:, self._amount_columns].copy().view(complex),
        )
        reactance_ohm = self._reactance_ohm + parameters[:, self._reactance_columns].sum(axis=1)
        by_span = spans.start, spans.end, spans.upstream, self._operated.earth_loop_ohm
        has_earth_leg = self._has_earth_leg[kind]
        _fill_faults(span, parameters, has_earth_leg, self.loop_ohm(candidates), reactance_ohm, *by_span, faults)
        return faults

    def gains(self, candidates: Candidates) -> Real:
        """(row, item): what each reading is multiplied by."""
        if self.ct_column is None:
            return np.ones((len(candidates.span), len(self._through_ct)))
        return np.exp(candidates.parameters[:, [self.ct_column]] * self._through_ct)

    def nudge(self, parameters: Real, nudged: Real) -> Real:
        """Fill `nudged` (row, parameter + 1, parameter) with each parameter moved in turn, and then with none. Returns
        the steps (row, parameter)."""
        steps = np.full(parameters.shape, NUDGE)
        steps[:, SEVERITY : LEG + 1] *= -parameters[:, SEVERITY : LEG + 1]
        nudged[:] = parameters[:, None]
        nudged.reshape(len(parameters), -1)[:, :: self.count + 1] += steps
        return steps

    def prior_offset(self, parameters: Real) -> Real:
        """The first three have flat priors, and the rest normal ones about 0."""
        offset = parameters.copy()
        offset[:, : LEG + 1] = 0
        return offset

    def bounded(self, moved: Real, previous: Real) -> Real:
        """One step may not take a severity down by more than ten times, since the slopes were for where it stood."""
        moved[:, SEVERITY] = np.maximum(moved[:, SEVERITY], previous[:, SEVERITY] / 10)
        least_leg = np.maximum(previous[:, LEG] / 4, LEAST_LEG)
        moved[:, LEG] = np.minimum(np.maximum(moved[:, LEG], least_leg), MOST_LEG)
        for column in self._logarithms:
            moved[:, column] = np.clip(moved[:, column], previous[:, column] - 1, previous[:, column] + 1)
        return moved


def _boundary(outlook: Outlook, allowance: Allowance, readings: Readings) -> Injections:
    if meter := allowance.supply_meter:
        change_a = readings.current_change(meter)
        if allowance.earthing_only:
            change_a = np.full(3, change_a.mean())
        return supply_injection(outlook.ensemble, meter, change_a, outlook.residuals.signals)
    return outlook.boundary if allowance.boundary_pu else outlook.no_boundary


@kernel
def _fill_faults(
    spans: Index,
    parameters: Real,
    has_earth_leg: Mask,
    loop_ohm: Real,
    reactance_ohm: Real,
    start: Real,
    end: Real,
    is_upstream: Mask,
    earth_loop_ohm: Real,
    faults: TrialFaults,
) -> None:
    """The arrays from `start` on are by span, and those before by row. R = |Z|·(1 / severity - 1)."""
    for row in range(len(spans)):
        span = spans[row]
        faults.position[row] = start[span] + parameters[row, POSITION] * (end[span] - start[span])
        faults.resistance_ohm[row] = loop_ohm[row] * (1 / parameters[row, SEVERITY] - 1)
        leg_share = 1 / parameters[row, LEG] - 1
        series_ohm = reactance_ohm[row] * _REACTANCE_SHARE[faults.fault_type[row]]
        if is_upstream[span]:
            series_ohm += leg_share * loop_ohm[row]
        elif has_earth_leg[row]:
            faults.earth_resistance_ohm[row] = leg_share * earth_loop_ohm[span]
        for phase in range(3):
            faults.series_ohm[row, phase] = 1j * series_ohm
