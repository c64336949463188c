"""A fault's direction from its first instants, by the way in which the energy of the changes flows past the meter."""

from typing import Literal

import numpy as np

from ....package.arrays import Real
from ..estimation.measurement import Measurement
from ..traces.trace import I, V, norms

Direction = Literal["forward", "reverse"]

ONE_WAY = 0.5  # of the power of the changes, net, flows one way
SIGNIFICANT = 3  # standard deviations


def by_energy(measurement: Measurement) -> Direction | None:
    """The energy of the changes, ∫ Δv·Δi dt, flows out of the fault: so it is negative for a fault ahead.

    That holds in any passive network and behind any linear filter, and a CT is still sound in the first quarter cycle.
    """
    trace = measurement.trace
    changes = _first_changes(measurement, trace.per_cycle // 4 + trace.ramp // 2)
    if changes is None:
        return None
    quiet, early = changes
    stands_out = norms(early).mean(axis=1) > SIGNIFICANT * norms(quiet).mean(axis=1)
    heavy = np.abs(early[I]).max() > np.abs(measurement.pre[I]).max()
    return _by_sign((early[V] * early[I]).sum(axis=0)) if stands_out.all() and heavy else None


def by_residual_energy(measurement: Measurement) -> Direction | None:
    """The same in the zero sequence alone, summed from the inception to each instant of most of a cycle.

    Once a Petersen coil's current has built up, the faulted feeder's residual current leads much as a healthy one's
    does. But a healthy feeder can only have taken in energy since the inception, and the faulted one only given it out.
    """
    changes = _first_changes(measurement, 3 * measurement.trace.per_cycle // 4)
    if changes is None:
        return None
    quiet, early = changes
    residual_a = early[I].sum(axis=0)
    stands_out = np.abs(residual_a).mean() > SIGNIFICANT * np.abs(quiet[I].sum(axis=0)).mean()
    return _by_sign(np.cumsum(early[V].sum(axis=0) * residual_a)) if stands_out else None


def _first_changes(measurement: Measurement, samples_after: int) -> tuple[Real, Real] | None:
    """(6, sample): the waves less those of a cycle earlier, just before the inception and then from it."""
    trace = measurement.trace
    cycle = trace.per_cycle
    start = trace.sample(measurement.span.start_s)
    first = start - cycle // 8
    if not measurement.before_s or start - trace.sample(measurement.before_s[1]) > cycle or first < 5 * cycle // 4:
        return None
    samples = np.arange(first - cycle // 4, min(start + samples_after, trace.length))
    change = trace.waves[:, samples] - trace.waves[:, samples - cycle]
    return change[:, samples < first], change[:, samples >= first]


def _by_sign(flows: Real) -> Direction | None:
    """Of power or energy into the circuit ahead, at each sample."""
    if abs(flows.sum()) <= ONE_WAY * np.abs(flows).sum():
        return None
    return "forward" if flows.sum() < 0 else "reverse"
