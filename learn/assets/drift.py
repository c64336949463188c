"""How far each recording lies from the healthy ones, and how far is too far."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...feeders.arrays import Complex, Mask, Real

SMALLEST_SPREAD = 1e-3  # of the fundamental: no instrument holds its gain better than this
RECORDINGS_PER_TERM = 3  # of the fit against load
LOAD_SPREAD = 0.05  # below this share of the load, the healthy recordings are all at one load


@dataclass(frozen=True)
class Drift:
    distance: Real
    threshold: float
    sign: list[str]  # the group of features that moved most


def plain_drift(features: pd.DataFrame, healthy: Mask) -> Drift:
    """The paper's: Euclidean distance from the mean of the healthy recordings."""
    points, count = features.to_numpy(), healthy.sum()
    squares = _by_group((points - points[healthy].mean(axis=0)) ** 2, features).sum()
    return _drift(squares.T, np.sqrt(squares.sum().to_numpy()[healthy]) * count / (count - 1), lowest=1e-9)


def scaled_drift(features: pd.DataFrame, load: Complex, healthy: Mask) -> Drift:
    """Distance from the healthy centroid at the recording's own load, in units of the healthy scatter.

    Each group of features (one signal's harmonics, or one sequence phasor) counts once, however many it holds.
    """
    away, held_out = _from_centroid(features, load, healthy)
    squares = _by_group(held_out**2, features).mean()
    # With few healthy recordings some scatters come out small by luck. So nothing is trusted more than the signal's
    # negative sequence, whose scatter shows how well the recordings repeat.
    variance = squares.to_numpy().mean(axis=1)
    by_name = dict(zip(squares.index, variance, strict=True))
    floor = np.array([by_name.get((signal, "negative sequence"), 0.0) for signal, _ in by_name])
    floor = np.maximum(floor, SMALLEST_SPREAD**2)
    scaled = _by_group(away**2, features).mean().div(np.maximum(variance, floor), axis=0)
    others = (squares.to_numpy().sum(axis=1, keepdims=True) - squares.to_numpy()) / (healthy.sum() - 1)
    unseen = np.sqrt(np.sum(squares.to_numpy() / np.maximum(others, floor[:, None]), axis=0))
    return _drift(scaled.T, unseen, lowest=3.0)


def _by_group(squares: Real, features: pd.DataFrame) -> Any:
    return pd.DataFrame(squares.T, index=features.columns).groupby(level=[0, 1], sort=False)


def _drift(squares: pd.DataFrame, unseen: Real, lowest: float) -> Drift:
    """`unseen` is each healthy recording's drift from the other healthy ones, which is what a new one would show."""
    signs = [" ".join(squares.columns[at]).replace("_", " ") for at in squares.to_numpy().argmax(axis=1)]
    threshold = max(lowest, 2 * float(np.median(unseen)), float(unseen.max()))
    return Drift(np.sqrt(squares.to_numpy().sum(axis=1)), threshold, signs)


def _from_centroid(features: pd.DataFrame, load: Complex, healthy: Mask) -> tuple[Real, Real]:
    """Each recording's offset from the centroid, and each healthy one's from a centroid found without it.

    A group's centroid moves with load, along a line or a parabola, if that clearly predicts left-out recordings better.
    """
    # Shorted turns and an uneven supply each add about the same unbalance in amperes at any load, not the same share.
    size = np.clip(np.abs(load), np.abs(load[healthy]).min(), np.abs(load[healthy]).max())
    in_amperes = np.array([signal == "stator_current" and kind != "harmonics" for signal, kind, _ in features.columns])
    points = features.to_numpy() * np.where(in_amperes, size[:, None] / (size[healthy].mean() or 1), 1)
    away, held_out = np.empty(points.shape), np.empty(points[healthy].shape)
    groups = features.columns.droplevel(2).factorize()[0]
    best = np.full(groups.max() + 1, np.inf)
    for terms in _load_terms(load, healthy):
        inverse = np.linalg.pinv(terms[healthy])
        offsets = points - terms @ inverse @ points[healthy]
        leverage = np.einsum("ij,ji->i", terms[healthy], inverse)
        left_out = offsets[healthy] / np.maximum(1 - leverage, 1e-9)[:, None]
        error = np.bincount(groups, np.sum(left_out**2, axis=0))
        better = error < 0.7 * best
        best[better] = error[better]
        away[:, better[groups]], held_out[:, better[groups]] = offsets[:, better[groups]], left_out[:, better[groups]]
    return away, held_out


def _load_terms(load: Complex, healthy: Mask) -> list[Real]:
    """A constant, then with the active and reactive current, then with their squares: as far as the recordings go."""
    parts = np.column_stack([load.real, load.imag]) / max(np.abs(load[healthy]).mean(), 1e-300)
    parts = parts[:, np.ptp(parts[healthy], axis=0) > LOAD_SPREAD]
    parts = np.clip(parts, parts[healthy].min(axis=0), parts[healthy].max(axis=0))  # nothing is known beyond them
    constant = np.ones((len(load), 1))
    richer = [np.hstack([constant, parts]), np.hstack([constant, parts, parts**2])] if parts.size else []
    return [constant, *(terms for terms in richer if terms.shape[1] * RECORDINGS_PER_TERM <= healthy.sum())]
