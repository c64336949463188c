"""Candidates: a kind of fault on a span, with the numbers that are fitted to the readings."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Index, Mask, Real
from ....package.fault_types import BY_CODE, NO_FAULT
from ....simulate.study.values import bounds
from ..evidence.readings import Readings
from ..model.boundary import supply_injection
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
        kinds = outlook.kinds
        self._operated, self._spans = outlook.operated, outlook.ensembles.spans
        self._code = np.append(kinds.code, NO_FAULT)
        self._has_earth_leg = np.append(kinds.has_earth_leg, False)
        self.boundary = outlook.boundary if allowance.boundary_pu else outlook.no_boundary
        if meter := allowance.supply_meter:
            change_a = readings.current_change(meter)
            self.boundary = supply_injection(outlook.ensemble, meter, change_a, outlook.residuals.signals)
        patterns = len(self.boundary.everywhere)
        self._through_ct = np.array(
            [i.is_current and i.at == allowance.ct_meter for i in outlook.residuals.items], bool
        )
        self.ct_column = LEG + 1 if allowance.ct_meter else None
        deviations = [LEG_DEVIATION] + [CT_RATIO_DEVIATION] * bool(allowance.ct_meter)
        least_ohm, most_ohm = bounds(outlook.ensembles.faults.reactance_ohm)
        most_ohm = allowance.most_reactance_ohm or most_ohm
        self._reactance_ohm = (least_ohm + most_ohm) / 2
        self._reactance_column = FIRST_NUISANCE + len(deviations) if most_ohm > least_ohm else None
        deviations += [REACTANCE_DEVIATION * (most_ohm - least_ohm)] * (most_ohm > least_ohm)
        self.own_columns = slice(
            len(deviations) + FIRST_NUISANCE, len(deviations) + FIRST_NUISANCE + len(self.own_deviations)
        )
        deviations += self.own_deviations
        self._first_amount = FIRST_NUISANCE + len(deviations)
        deviations += [SUPPLY_DEVIATION if allowance.supply_meter else allowance.boundary_pu] * (2 * patterns)
        self.precision = np.array([DAMPING, DAMPING, *(1 / np.array(deviations) ** 2)])
        self.count = len(self.precision)
        self._logarithms = [LEG + 1] * bool(allowance.ct_meter) + list(range(self.count)[self.own_columns])

    def first_guess(self, span: Index, kind: Index) -> Candidates:
        parameters = np.zeros((len(span), self.count))
        parameters[:, POSITION] = parameters[:, SEVERITY] = 0.5
        parameters[:, LEG] = 0.8
        return Candidates(span, kind, parameters)

    def moved_to(self, fitted: Candidates, span: Index) -> Candidates:
        """The same faults, through the same resistances, at the middle of other spans."""
        moved = Candidates(span, fitted.kind, fitted.parameters.copy())
        ohms = _ohms(self.loop_ohm(fitted), fitted.parameters[:, SEVERITY])
        moved.parameters[:, POSITION] = 0.5
        moved.parameters[:, SEVERITY] = 1 / (1 + ohms / self.loop_ohm(moved))
        return moved

    def codes(self, candidates: Candidates) -> Index:
        return self._code[candidates.kind]

    def loop_ohm(self, candidates: Candidates) -> Real:
        """(row,): the |Z| of each one's severity."""
        operated, span = self._operated, candidates.span
        single = _IS_SINGLE_PHASE[self.codes(candidates)]
        return np.where(single, operated.earth_loop_ohm[span], operated.phase_loop_ohm[span])

    def faults(self, candidates: Candidates) -> TrialFaults:
        spans, span, parameters = self._spans, candidates.span, candidates.parameters
        loop_ohm = self.loop_ohm(candidates)
        leg = _ohms(1.0, parameters[:, LEG])
        beyond = spans.upstream[span]
        to_earth = self._has_earth_leg[candidates.kind] & ~beyond
        codes = self.codes(candidates)
        own_ohm = self._reactance_ohm + (parameters[:, self._reactance_column] if self._reactance_column else 0)
        series_ohm = np.zeros((len(span), 3), complex)
        series_ohm.imag = (leg * beyond * loop_ohm + own_ohm * _REACTANCE_SHARE[codes])[:, None]
        return TrialFaults(
            site=spans.site[span],
            fault_type=codes,
            position=spans.start[span] + parameters[:, POSITION] * (spans.end[span] - spans.start[span]),
            resistance_ohm=_ohms(loop_ohm, parameters[:, SEVERITY]),
            earth_resistance_ohm=leg * to_earth * self._operated.earth_loop_ohm[span],
            series_ohm=series_ohm,
            amounts=parameters[:, self._first_amount :].copy().view(complex),
        )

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
        moved[:, LEG] = np.clip(moved[:, LEG], np.maximum(previous[:, LEG] / 4, LEAST_LEG), MOST_LEG)
        for column in self._logarithms:
            moved[:, column] = np.clip(moved[:, column], previous[:, column] - 1, previous[:, column] + 1)
        return moved


def _ohms(loop_ohm: Real | float, severity: Real) -> Real:
    return loop_ohm * (1 - severity) / severity
