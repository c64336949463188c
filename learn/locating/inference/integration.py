"""The likelihood of each candidate, integrated over the resistance, and over each cell of its stretch of line."""

import math

import numpy as np

from ....package.arrays import Real
from ....simulate.solver.numerics.compiling import inlined, kernel
from ..model.prior import ResistancePrior
from .least_squares import Misfit

REACH = 4.0  # standard deviations, either way from the best fit
NEGLIGIBLE_PEAK = 1e-12
SEVERITY_STEPS = 10
MOST_POSITION_STEPS = 10
HIGH_SHARE, HIGH_FACTOR = 0.2, 30.0  # of the rest: faults through trees and soil, at so many times the typical


@inlined
def _share_below(prior: ResistancePrior, ohms: float) -> float:
    """The prior's cumulative distribution."""
    low, high = ohms / (ohms + prior.typical_ohm), ohms / (ohms + HIGH_FACTOR * prior.typical_ohm)
    anything = (1 - HIGH_SHARE) * low + HIGH_SHARE * high
    if ohms <= prior.least_ohm:
        studied = 0.0
    elif ohms >= prior.most_ohm:
        studied = 1.0
    elif prior.is_log:
        studied = math.log(ohms / prior.least_ohm) / math.log(prior.most_ohm / prior.least_ohm)
    else:
        studied = (ohms - prior.least_ohm) / (prior.most_ohm - prior.least_ohm)
    return prior.study_share * studied + (1 - prior.study_share) * anything


def integrate(misfit: Misfit, inflation: float, peak: Real, loop_ohm: Real, prior: ResistancePrior, cells: int) -> Real:
    """(row, cell): peak·∫∫ exp(-(χ² - bounded) / (2·inflation))·prior(R) dR dp, with p from 0 to 1 over all the cells.

    `peak` (row,) is at most 1. A row gives 0 where that is negligible, or its fit is not a number.
    """
    result = np.zeros((len(loop_ohm), cells))
    _integrate(misfit, inflation, peak, loop_ohm, prior, result)
    return np.fmax(result, 0)


@inlined
def _over_resistance(
    excess: float, centre: float, curvature: float, inflation: float, loop_ohm: float, prior: ResistancePrior
) -> float:
    """χ² - bounded is `excess` + curvature·(severity - centre)². The prior counts by differences of its distribution,
    which holds at its edges and at 0 Ω."""
    nearest = min(max(centre, 0.0), 1.0)
    reach = math.sqrt((nearest - centre) ** 2 + REACH**2 * inflation / curvature)
    low, high = max(centre - reach, 1e-9), min(centre + reach, 1.0)
    width = (high - low) / SEVERITY_STEPS
    total = 0.0
    below = _share_below(prior, loop_ohm * (1 - low) / low)
    for k in range(SEVERITY_STEPS):
        edge = low + (k + 1) * width
        next_below = _share_below(prior, max(loop_ohm * (1 - edge) / edge, 0.0))
        chi_squared = excess + curvature * (edge - width / 2 - centre) ** 2
        total += (below - next_below) * math.exp(-max(chi_squared, 0.0) / (2 * inflation))
        below = next_below
    return total


@kernel
def _integrate(
    misfit: Misfit, inflation: float, peak: Real, loop_ohm: Real, prior: ResistancePrior, result: Real
) -> None:
    cells = result.shape[1]
    for row in range(len(result)):
        if not peak[row] > NEGLIGIBLE_PEAK:
            continue
        centre, curvature = misfit.position[row], misfit.position_curvature[row]
        gap = misfit.bounded[row] - misfit.least[row]
        reach = math.sqrt((gap + REACH**2 * inflation) / curvature)
        spread = math.sqrt(inflation / curvature)
        for cell in range(cells):
            low, high = max(cell / cells, centre - reach), min((cell + 1) / cells, centre + reach)
            if high <= low:
                continue
            steps = int(min((high - low) / spread + 1, MOST_POSITION_STEPS))
            width = (high - low) / steps
            for k in range(steps):
                along = low + (k + 0.5) * width - centre
                severity = misfit.severity[row] + misfit.slope[row] * along
                excess = curvature * along**2 - gap
                result[row, cell] += (
                    peak[row]
                    * width
                    * _over_resistance(
                        excess, severity, misfit.severity_curvature[row], inflation, loop_ohm[row], prior
                    )
                )
