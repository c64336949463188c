"""What a control reads from its sensor. Volts and amperes are arrays of (condition, column of the sensor)."""

import numpy as np

from ....feeders.controls import NO_COLUMN, Instrument
from ....package.arrays import Complex, Real


def secondary_phasors(instrument: Instrument, primary: Complex) -> Complex:
    """(condition, phase): the volts or amperes behind a voltage or current transformer."""
    secondary = np.empty((len(primary), len(instrument.columns)), complex)
    for phase, (plus, minus) in enumerate(instrument.columns):
        secondary[:, phase] = (_column(primary, plus) - _column(primary, minus)) * (1 / instrument.ratio)
    return secondary


def _column(primary: Complex, column: int) -> Complex | float:
    return 0.0 if column == NO_COLUMN else primary[:, column]


def secondary_magnitude(instrument: Instrument, primary: Complex) -> Real:
    """(condition,): the greatest, least or mean of those magnitudes, whichever the instrument picks."""
    pick = {"max": np.max, "min": np.min, "mean": np.mean}[instrument.pick]
    return pick(abs(secondary_phasors(instrument, primary)), axis=1)


def power_va(volts: Complex, amperes: Complex) -> Complex:
    """(condition,): S = Σ V·conj(I), into the sensed terminal."""
    return (volts[:, : amperes.shape[1]] * amperes.conj()).sum(axis=1)
