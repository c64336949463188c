"""One covariance for all the candidates, wide enough for the rough fit that rules most of them out."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Real
from .least_squares import whiten
from .outlook import Outlook
from .residuals import Measured

ROUGH_FAMILY = 0.02  # of the greatest change at its meter: the model may be out by this much in any reading
USUAL_MISMATCH = 3.0  # χ² for each reading before the fault: beyond this, they are taken to say no more


class RoughErrors(NamedTuple):
    cholesky: Real  # (1, residual, residual)
    offset: Real  # (residual,): to be added to every candidate's
    chi_squared_before: float  # of the readings before the fault


def rough_errors(outlook: Outlook, measured: Measured, own_share: float) -> RoughErrors:
    """The model is taken to be out by `own_share` of the change that the fault made in each reading."""
    layout, before = outlook.residuals, outlook.residuals.count_before
    healthy = outlook.healthy_residuals(measured)
    mean = healthy.sum(axis=0) / len(healthy)
    deviations = healthy - mean
    covariance = measured.covariance + deviations.T @ deviations / len(healthy)
    change = np.sqrt(np.bincount(layout.item_of, mean**2, len(layout.items))) * ~layout.table.is_before
    change = np.where(layout.is_logarithm, np.minimum(change, 1), change)
    rough = np.hypot(own_share * change, ROUGH_FAMILY * layout.largest_in_family(change)) * ~layout.table.is_before
    cholesky = np.linalg.cholesky(covariance + np.diag(rough[layout.item_of] ** 2))[None]

    # Readings before the fault that no member comes near would be followed far beyond what the members show.
    whitened = mean[None, None].copy()
    whiten(cholesky, whitened)
    chi_squared = float((whitened[0, 0, :before] ** 2).sum())
    offset = np.zeros(len(mean))
    if chi_squared > USUAL_MISMATCH * before:
        offset[:before] = mean[:before] * (np.sqrt(USUAL_MISMATCH * before / chi_squared) - 1)
    return RoughErrors(cholesky, offset, chi_squared)
