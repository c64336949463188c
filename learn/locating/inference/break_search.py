"""The search for a broken conductor. The load that was lost tells how much of the feeder lies beyond it."""

import numpy as np

from ....package.arrays import Complex, Index, Real
from ....package.fault_types import BY_CODE, BY_NAME, NO_FAULT
from ..evidence.readings import Readings
from ..model.breaks import predict_breaks
from ..model.prediction import TrialFaults
from ..model.prior import ResistancePrior
from .candidates import Allowance, Candidates, Parameters
from .outlook import Outlook
from .posterior import Posterior
from .residuals import SAG
from .search import ROUGH_STEPS, Fits, Search, within

# The break's equations keep each load's impedance. These standard deviations are for all that they leave out.
SPARED_LOADS = 0.02  # of the greatest change at a meter: the loads before the break see their voltage rise
BACK_FED_LOADS = 0.5  # of a lesser change: it comes of loads between phases, which are left with part of their voltage
OWN_SAG_SHARE = 0.15  # of those two, in each sag on its own: the rest moves all the sags together
INVERTERS_BEYOND = 0.6  # of their current: they may stop, or rise to their limit
FIRST_MARGIN, ROUGH_MARGIN = (3.0, 40.0), (2.0, 16.0)  # as search.SPAN_MARGIN: after one step, and after the rest
ROUGH_FIT = 1.5  # χ² for each reading
LOST_SHARE = 0.03  # of a current before the fault: a fall of this much may be load that was lost
DEAD_SAG_PU = 0.05  # a service with less may have been cut off
SLIGHT_RISE = 0.6  # of the greatest such current: a fault that adds less may hide a loss of load
LOAD_MATTERS = 8.0  # likewise: the loss of load moves the place of a fault that adds less
FALLEN_FROM = 3.0  # of a flashover's typical resistance: below this, few earth faults are conductors on the ground

_IS_OPEN = np.array([each.family == "open" for each in BY_CODE])
_FIRST_PHASE = np.array([each.phases[0] if each.is_fault else 0 for each in BY_CODE])
_ON_LOAD_SIDE = np.array([each.family == "earthed load side" for each in BY_CODE])
_AS_SHUNT = np.array(
    [BY_NAME[f"{each.name[0]}G"].code if each.family == "earthed source side" else NO_FAULT for each in BY_CODE]
)


def may_be_a_break(readings: Readings, as_shunt: Posterior, outlook: Outlook) -> bool:
    """Whether the search is worth its time, given how well a short circuit explains the readings."""
    if readings.reported_type and BY_NAME[readings.reported_type].breaks_line:
        return True
    if not as_shunt.is_weighed:
        return False
    before_a, during_a = _paired_currents(readings)
    if not len(before_a):
        is_sag = [item.quantity == "sag_pu" for item in readings.items]
        is_dead = bool((abs(readings.values[is_sag]) < DEAD_SAG_PU).any())
        if is_dead or as_shunt.fits_poorly or not as_shunt.is_on_lines:
            return True
        # Loads between phases feed an open one back to about half its voltage, much as a short circuit would leave it.
        return not readings.current_meters and BreakSearch(outlook.of_breaks, readings, Allowance()).fits_roughly()
    if (during_a - before_a).max() < SLIGHT_RISE * before_a.max():
        return True
    is_one_phase = len(BY_CODE[as_shunt.fault_type].phases) == 1
    return as_shunt.fits_poorly and (is_one_phase or bool((during_a < (1 - LOST_SHARE) * before_a).any()))


def fallen_like(readings: Readings, as_shunt: Posterior, resistances: ResistancePrior) -> int | None:
    """The type of broken conductor that would read like this earth fault, if the load that it cuts off could matter.

    A good fit is no evidence against it: a fault at another place, through more resistance, makes up for that load.
    """
    earth_fault = BY_CODE[as_shunt.fault_type]
    before_a, during_a = _paired_currents(readings)
    if len(earth_fault.phases) != 1 or not len(before_a) or not as_shunt.fits.mass.any():
        return None
    fitted_ohm = as_shunt.fits.resistance_ohm[as_shunt.fits.mass.argmax()]
    if fitted_ohm < FALLEN_FROM * resistances.typical_ohm:
        return None
    if (during_a - before_a).max() > LOAD_MATTERS * before_a.max():
        return None
    return BY_NAME[f"{earth_fault.name[0]}OGS"].code


def _paired_currents(readings: Readings) -> tuple[Real, Real]:
    """The sizes before and during the fault, of each current that was read at both times."""
    size = {
        (item.at, item.quantity, item.phase): abs(value)
        for item, value in zip(readings.items, readings.values, strict=True)
    }
    currents = [
        (size[at, "i_pre", phase], during_a)
        for (at, quantity, phase), during_a in size.items()
        if quantity == "i_fault" and (at, "i_pre", phase) in size
    ]
    before_a, during_a = np.reshape(currents, (-1, 2)).T
    return before_a, during_a


class BreakParameters(Parameters):
    def __init__(self, outlook: Outlook, allowance: Allowance, readings: Readings) -> None:
        super().__init__(outlook, allowance, readings)
        self._across_ohm = 1 / abs(outlook.operated.breaks.series.y[0].diagonal(axis1=1, axis2=2)).clip(min=1e-9)

    def loop_ohm(self, candidates: Candidates) -> Real:
        """A contact on the load side is fed through the loads, and not from the grid."""
        codes = self.codes(candidates)
        across_ohm = self._across_ohm[self._spans.site[candidates.span], _FIRST_PHASE[codes]]
        return np.where(_ON_LOAD_SIDE[codes], across_ohm, super().loop_ohm(candidates))


class BreakSearch(Search):
    """Of kinds that all break a line. A line's neighbours may carry quite other loads, so every span is tried."""

    rough_share = 0.25  # the load beyond a place is known far less well than the impedance up to it
    parameters_of = BreakParameters
    drops_kinds_early = shares_errors = False

    def __init__(self, outlook: Outlook, readings: Readings, allowance: Allowance) -> None:
        super().__init__(outlook, readings, Allowance(unmodelled=allowance.unmodelled))

    def fit(self) -> Fits:
        """It has no candidate for no fault at all, which the search for short circuits has."""
        if self.outlook.residuals.count == self._before:
            return self._unweighed(self.parameters.first_guess(*np.nonzero(self.outlook.trials.possible)))
        pilots, _ = self.pilots()  # for the resistances alone
        span, which = np.nonzero(self.outlook.trials.possible[:, pilots.kind])
        candidates = self.parameters.moved_to(pilots.take(which), span)
        for steps, margin in ((1, FIRST_MARGIN), (ROUGH_STEPS, ROUGH_MARGIN)):
            candidates, misfit, _ = self._fitter.iterate(candidates, steps, self._rough)
            candidates = candidates.take(within(misfit.bounded, margin))
        return self._fit_closely(candidates)

    def fits_roughly(self) -> bool:
        """Whether some open conductor comes near the readings. It has nothing to be fitted, so this is quick."""
        outlook, layout = self.outlook, self.outlook.residuals
        span, kind = np.nonzero(outlook.trials.possible & _IS_OPEN[outlook.kinds.code])
        chi_squared = self._fitter.chi_squared(self.parameters.first_guess(span, kind), self._rough)
        return bool((chi_squared < ROUGH_FIT * (layout.count - layout.count_before)).any())

    def predict(self, faults: TrialFaults, members: int = 1) -> tuple[Complex, Complex]:
        outlook = self.outlook
        series, thevenins = outlook.operated.breaks.series, outlook.ensemble.thevenins
        return predict_breaks(thevenins, series, outlook.transfers, outlook.break_rise, faults, members)

    def as_shunt(self, faults: TrialFaults) -> TrialFaults:
        """A contact on the source side draws about what an earth fault would, and no other break draws any."""
        return faults._replace(fault_type=_AS_SHUNT[faults.fault_type])

    def _response_errors(self, candidates: Candidates, linear: Real) -> tuple[Real, Real]:
        """Those of the earth fault, if there is one; and those of the break itself, on top of that fault."""
        outlook, faults, gains = self.outlook, self.parameters.faults(candidates), self.parameters.gains(candidates)
        shunt = self.as_shunt(faults)
        unbroken = outlook.residuals_of(self.measured, shunt, outlook.no_boundary, gains)[:, 0]
        mean, covariance = np.zeros_like(linear), self._break_covariance(faults, linear - unbroken)
        if (earthed := np.flatnonzero(shunt.fault_type != NO_FAULT)).size:
            some = TrialFaults._make(array[earthed] for array in shunt)
            added, of_fault = outlook.response_errors(
                self.measured, some, outlook.no_boundary, gains[earthed], unbroken[earthed]
            )
            mean[earthed] = added / 2  # some of the loads that would respond are cut off
            covariance[earthed] += of_fault + added[:, None] * added[:, :, None] / 4
        return mean, covariance

    def _break_covariance(self, faults: TrialFaults, by_break: Real) -> Real:
        """(row, residual, residual), from what each break does to the residuals: `by_break` (row, residual)."""
        layout, load_response = self.outlook.residuals, self.outlook.ensembles.uncertainty.load_response
        is_sag = layout.table.form == SAG
        change = np.sqrt(by_break**2 @ (layout.item_of[:, None] == np.arange(len(layout.items))))
        largest = (change[:, None] * (layout.family[:, None] == layout.family)).max(axis=2) * ~layout.table.is_before
        share_left = (1 - change / np.where(is_sag, 1.0, largest.clip(min=1e-12))).clip(min=0)
        spared = load_response * SPARED_LOADS * largest
        back_fed = load_response * BACK_FED_LOADS * change * share_left
        of_inverters = INVERTERS_BEYOND * self._inverter_share(faults.site, faults.fault_type)[:, None] * largest
        own_variance = (spared**2 + back_fed**2) * np.where(is_sag, OWN_SAG_SHARE**2, 1) + of_inverters**2
        common = (np.stack([spared * share_left, back_fed], axis=1) * is_sag)[..., layout.item_of]
        return own_variance[:, None, layout.item_of] * np.eye(layout.count) + common.swapaxes(1, 2) @ common

    def _inverter_share(self, site: Index, code: Index) -> Real:
        """(row,): the inverters' current through each break, over all that it carried."""
        operated, phase = self.outlook.operated, _FIRST_PHASE[code]
        return abs(operated.inverter_a[site, phase]) / abs(operated.breaks.series.i_before[0, site, phase]).clip(
            min=1e-3
        )
