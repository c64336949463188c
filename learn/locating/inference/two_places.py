"""Two phases that reach earth at different places: a cross-country fault. It is recognised, and not placed.

From the supply, it looks like a two-phase earth fault at the fork where the ways to the two places part, with a
length of line and a resistance of its own in each leg:

             ┌── way_a ── R_a ── earth
    ── fork ─┤
             └── way_b ── R_b ── earth

One meter reads two complex currents, which cannot fix those five numbers. So they are integrated out, and only the
evidence is kept. A fault at one place whose legs have very unequal resistances reads the same, and counts here too.
"""

import numpy as np

from ....package.arrays import Complex, Real
from ....package.fault_types import BY_CODE, BY_NAME, SHUNT_TYPES
from ....simulate.study.keys import Study
from ..evidence.readings import Readings
from ..model.prediction import TrialFaults
from ..model.prior import UNLISTED_TYPE, commonness
from .candidates import Allowance, Candidates, Parameters
from .least_squares import SEVERITY
from .outlook import Outlook
from .posterior import Posterior
from .search import KIND_MARGIN, Fits, Search, within
from .trials import LEG_RESISTANCE_DEVIATIONS

# Beside a two-phase earth fault at one place, where the study does not say. On a network that is not effectively
# earthed, a first earth fault raises the other phases to line voltage, and they may fail anywhere.
ODDS_IF_EARTHED, ODDS_IF_UNEARTHED = 0.1, 1.0
WAY_SHARE, WAY_DEVIATION = 0.6, 0.8  # of a leg's line: its median, over the way to a typical place; of its logarithm
WAY_ANGLE_RAD = np.pi / 3  # that of an overhead phase with its earth return
LOADS_ON_THE_WAY = 0.3  # the share of the load that lies along the legs, and sags more than that at the fork
FIT_STEPS = 7

_PHASES = np.array([each.phases if len(each.phases) == 2 else (0, 0) for each in BY_CODE])


def may_be_two_places(as_described: Posterior, study: Study, outlook: Outlook) -> bool:
    """Whether the search is worth its time: a fault at one place fits badly, or is not much the likelier."""
    phases = BY_CODE[as_described.fault_type].phases
    is_worth = as_described.fits_poorly
    if len(phases) == 2 and not is_worth:
        earthed = next(each for each in SHUNT_TYPES if each.earthed and each.phases == phases)
        is_worth = as_described.is_strained or odds_of_two_places(earthed.code, study, outlook) > ODDS_IF_EARTHED
    return is_worth and bool(outlook.of_forks.trials.possible.any())


def as_two_places(code: int) -> int:
    """The cross-country type on the phases of a two-phase earth fault."""
    first, second = BY_CODE[code].name[:2]
    return BY_NAME[f"{first}G+{second}G"].code


def odds_of_two_places(code: int, study: Study, outlook: Outlook) -> float:
    """Against the two-phase earth fault of this `code`, before anything is read."""
    one_place, types = BY_CODE[code], study.faults.types
    listed = [BY_NAME[name] for name in types if BY_NAME[name].family == "cross-country"]
    if listed := [each for each in listed if set(each.phases) == set(one_place.phases)]:
        own = commonness(one_place, study) if one_place.name in types else UNLISTED_TYPE
        return max(sum(commonness(each, study) for each in listed), UNLISTED_TYPE) / max(own, UNLISTED_TYPE)
    return ODDS_IF_EARTHED if outlook.is_effectively_earthed else ODDS_IF_UNEARTHED


class TwoPlaceParameters(Parameters):
    """Its own are the logarithms of the two legs' lengths, and how unlike their resistances are, in standard
    deviations."""

    own_deviations = (WAY_DEVIATION, WAY_DEVIATION, 1.0)

    def __init__(self, outlook: Outlook, allowance: Allowance, readings: Readings) -> None:
        super().__init__(outlook, allowance, readings)
        spans = outlook.ensembles.spans
        typical_ohm = np.average(outlook.line_ohm, weights=spans.weight * spans.inside)
        self._way_ohm = WAY_SHARE * typical_ohm * np.exp(1j * WAY_ANGLE_RAD)

    def loop_ohm(self, candidates: Candidates) -> Real:
        return super().loop_ohm(candidates) + abs(self._way_ohm)

    def faults(self, candidates: Candidates) -> TrialFaults:
        faults = super().faults(candidates)
        factors = np.exp(candidates.parameters[:, self.own_columns])
        deviation = LEG_RESISTANCE_DEVIATIONS[candidates.kind % len(LEG_RESISTANCE_DEVIATIONS)]
        resistance_factors = factors[:, 2:] ** np.outer(deviation, [1, -1])
        legs_ohm: Complex = self._way_ohm * factors[:, :2] + faults.resistance_ohm[:, None] * (resistance_factors - 1)
        faults.series_ohm[np.arange(len(legs_ohm))[:, None], _PHASES[faults.fault_type]] += legs_ohm
        return faults


class TwoPlaceSearch(Search):
    """The legs make up for any other place of the fork, so a few spans stand for all."""

    parameters_of = TwoPlaceParameters
    shares_errors = False

    def _response_errors(self, candidates: Candidates, linear: Real) -> tuple[Real, Real]:
        mean, covariance = super()._response_errors(candidates, linear)
        layout = self.outlook.residuals
        load_a = layout.largest_in_family(abs(self.measured.values) * layout.table.is_before)
        is_unsure = layout.is_current & ~layout.table.is_before & ~layout.is_logarithm
        # A leg's line takes this share of the voltage: its impedance over that of the whole loop.
        at_fork_ohm = self.outlook.operated.phase_loop_ohm[candidates.span]
        way_share = 1 - at_fork_ohm / self.parameters.loop_ohm(candidates)
        way_drop_pu = way_share * candidates.parameters[:, SEVERITY]
        error_a = LOADS_ON_THE_WAY * way_drop_pu[:, None] * (load_a * is_unsure)[layout.item_of]
        return mean, covariance + error_a[:, None] ** 2 * np.eye(layout.count)

    def fit(self) -> Fits:
        guess = self.parameters.first_guess(*np.nonzero(self.outlook.trials.possible))
        candidates, misfit, _ = self._fitter.iterate(guess, FIT_STEPS, self._rough)
        return self._fit_closely(candidates.take(within(misfit.bounded, KIND_MARGIN)))
