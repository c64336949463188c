"""The impedance of the supply behind each meter, as a fault ahead of it shows: |ΔV1 / ΔI1|.

It does not depend on where the fault is. So it checks a meter's ratios, which scale it as they scale the distance.
"""

import numpy as np

from ..package.arrays import Complex, Real
from ..package.symmetrical import sequences
from .phasors import Phasors

LEAST_SAG = 0.01  # of the positive sequence: a smaller change is lost in the VTs' noise
LEAST_RISE = 0.3  # of the load, in the positive sequence: loads alone change by less in a sag
USUAL_QUANTILES = (0.05, 0.5, 0.95)
FEWEST_FAULTS = 20


def supply_ohm(events: Phasors) -> Real:
    """(event, meter); NaN where the fault is behind the meter, or too slight to show it."""
    v_pre, i_pre, v_fault, i_fault = (_positive_sequence(array) for array in events.arrays)
    v_change = v_fault - v_pre
    i_change = i_fault - i_pre
    shows = (np.abs(v_change) > LEAST_SAG * np.abs(v_pre)) & (np.abs(i_change) > LEAST_RISE * np.abs(i_pre))
    impedance = -v_change / np.where(shows, i_change, 1)
    return np.where(shows & (impedance.imag > 0), np.abs(impedance), np.nan)


def usual_supply_ohm(events: Phasors) -> tuple[list[float], ...]:
    """For each meter, the low, median and high quantiles over these events; or none, where too few show it."""
    shown = [ohms[np.isfinite(ohms)] for ohms in supply_ohm(events).T]
    return tuple(np.quantile(ohms, USUAL_QUANTILES).tolist() if len(ohms) >= FEWEST_FAULTS else [] for ohms in shown)


def _positive_sequence(phasors: Complex) -> Complex:
    """(event, meter), from (event, meter, phase). One matrix product is far quicker than one for each event."""
    return sequences(phasors.reshape(-1, 3))[:, 1].reshape(phasors.shape[:2])
