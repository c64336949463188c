"""Symmetrical components, along the last axis."""

import numpy as np

from ...feeders.arrays import Complex

BALANCED = np.exp(-2j * np.pi / 3 * np.arange(3))
TO_SEQUENCES = np.stack([np.ones(3), BALANCED.conj(), BALANCED], axis=1) / 3


def sequences(phases: Complex) -> Complex:
    """a, b, c -> zero, positive, negative."""
    return phases @ TO_SEQUENCES


def unbalance(phases: Complex) -> float:
    """The larger of the zero and negative sequences, over the positive."""
    zero, positive, negative = np.abs(sequences(phases))
    return float(max(zero, negative) / max(positive, 1e-300))


def between_lines(phases: Complex) -> Complex:
    """a, b, c -> ab, bc, ca."""
    return phases - phases[..., [1, 2, 0]]
