"""Whether a CT's ratio is wrong, from a fit that took it to be right: Rao's score test, which needs no second fit."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Real
from .candidates import CT_RATIO_DEVIATION
from .least_squares import whiten
from .residuals import Measured

MOST_LOG_RATIO = 5.0


class BestFit(NamedTuple):
    """The likeliest candidate, as `least_squares.step` took it."""

    whitened: Real  # (parameter + 1, residual in the fault)
    cholesky: Real  # (residual, residual)
    prior_precision: Real  # (parameter,)


class RatioTest(NamedTuple):
    meter: str
    score: float  # how far χ² would fall, were the ratio free
    ratio: float  # what its currents would be found to read, over what flowed


def ratio_test(fit: BestFit, measured: Measured, meters: list[str]) -> RatioTest:
    """Of the one of `meters` whose ratio would most improve the fit."""
    layout = measured.residuals
    through = np.array([[item.is_current and item.at == meter for item in layout.items] for meter in meters], bool)
    ratio_slopes = (through[:, layout.item_of] * measured.along)[:, None].copy()
    whiten(fit.cholesky[None], ratio_slopes)
    other_slopes, residuals = fit.whitened[None, :-1].repeat(len(meters), axis=0), fit.whitened[-1]
    slopes = np.concatenate([other_slopes, ratio_slopes[..., layout.count_before :]], axis=1)
    precision = np.append(fit.prior_precision, CT_RATIO_DEVIATION**-2)
    covariance = np.linalg.inv(slopes @ slopes.swapaxes(1, 2) + np.diag(precision))
    log_ratio = -(covariance[:, -1] * (slopes @ residuals)).sum(axis=1)
    scores = log_ratio**2 / covariance[:, -1, -1]
    best = int(scores.argmax())
    ratio = np.exp(min(max(log_ratio[best], -MOST_LOG_RATIO), MOST_LOG_RATIO))
    return RatioTest(meters[best], float(scores[best]), float(ratio))
