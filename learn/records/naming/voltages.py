"""What the voltages say: the healthy ones that a fault is measured from, and whether only the neutral moved."""

import numpy as np

from ....package.arrays import Complex
from ....package.symmetrical import BALANCED, between_lines, sequences

# Voltages count as healthy within these shares of their positive sequence.
HEALTHY_NEGATIVE_SEQUENCE = 0.15
HEALTHY_ZERO_SEQUENCE = 0.6  # the neutral of an unearthed network stands well off earth, if it has two-wire laterals
HEALTHY_LEVEL = 0.7  # of the highest line voltage in the disturbance: lower, and the bus was dead or faulted

NEUTRAL_SHIFT = 0.1  # of the phase voltage: the lowest usual setting of a residual overvoltage relay
LINE_VOLTAGES_HOLD = 0.1  # their change over the neutral's: about Z1/Z0, which is 1/3 or more with solid earthing


def healthy_voltages(pre: Complex, during: Complex) -> Complex:
    """The voltages that a sag is measured from.

    Args:
        pre: (..., 3) volts before the disturbance.
        during: (..., 3) volts in it.

    Returns:
        (..., 3): `pre` where that is healthy; else a balanced set as high as the highest line voltage seen.
    """
    zero, positive, negative = np.moveaxis(np.abs(sequences(pre)), -1, 0)
    level_before = np.abs(between_lines(pre)).max(axis=-1) / np.sqrt(3)
    level_during = np.abs(between_lines(during)).max(axis=-1) / np.sqrt(3)
    balanced = (zero < HEALTHY_ZERO_SEQUENCE * positive) & (negative < HEALTHY_NEGATIVE_SEQUENCE * positive)
    healthy = balanced & (positive > HEALTHY_LEVEL * level_during)

    level = np.maximum(level_before, level_during)
    angle = np.angle(sequences(during)[..., 1])
    assumed = (level * np.exp(1j * angle))[..., None] * BALANCED
    return np.where(healthy[..., None], pre, assumed)


def shifts_neutral(pre: Complex, during: Complex) -> bool:
    """The neutral moves while the line voltages hold: an earth fault on a network that is not solidly earthed."""
    zero_before, positive_before, _ = np.abs(sequences(pre))
    zero, positive, negative = sequences(during)
    shift = np.abs(zero - sequences(pre)[0])
    moved = shift > NEUTRAL_SHIFT * positive_before > 0 and np.abs(zero) > zero_before
    between_phases = max(np.abs(negative - sequences(pre)[2]), abs(np.abs(positive) - positive_before))
    return bool(moved and between_phases < LINE_VOLTAGES_HOLD * shift)
