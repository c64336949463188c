"""A fault of about one loop of current, judged from the waves that it adds.

Its phasors are poor: each pole clears at its own current zero, and a saturated CT cuts its loop short. But a CT passes
the start of the loop, which shows the phases that carry it, and the voltages show the rest.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ....package.arrays import Real
from ..estimation.saturation import sustained_peak
from ..traces.trace import I, Trace, V

PHASE_PAIRS = ("BC", "CA", "AB")  # by the phase that is left out
SETTLING_CYCLES = 1 / 4  # after the end, for the network's ringing
RETURNS = 0.25  # of the pulse's volts: inrush adds about as much again in the next cycle, and a cleared fault nothing
# The flux of the added voltage over its peak, in radians. A wave of h times the power frequency gives 1 / h.
POWER_FREQUENCY_RAD = 0.5
HEALTHY_LOOP = 0.15  # of the greatest change between two phases: an earth fault moves the two healthy ones alike
HEALTHY_PHASE = 0.15  # of what is added to the lesser of the two faulted phases
HEALTHY_EARTHED_PHASE = 0.5  # the same for the voltage in a fault to earth, which moves the neutral
RECURS = 0.7  # the difference between two cycles' added voltages, over the first: 1 if nothing follows
EARTH_VOLTAGE = 0.08  # the zero sequence, over the greatest added voltage


@dataclass(frozen=True, eq=False)
class Pulse:
    """What a disturbance adds to the waves from before it. Each is (6, sample)."""

    during: Real
    after: Real  # in the cycle that follows
    per_cycle: int

    @classmethod
    def of(cls, trace: Trace, reference: int | None, start: int, end: int) -> Self | None:
        """From the samples `start` to `end`, against the cycle at `reference`. None if the trace cannot show it."""
        cycle = trace.per_cycle
        settled = end + int(SETTLING_CYCLES * cycle)
        has_all_phases = all(found and found.wiring == "phases" for found in (trace.voltages, trace.currents))
        if reference is None or not has_all_phases or trace.filtered or settled + cycle > trace.length:
            return None
        samples = np.arange(start, settled + cycle)
        added = trace.waves[:, samples] - trace.waves[:, reference + (samples - reference) % cycle]
        return cls(added[:, :-cycle], added[:, -cycle:], cycle)

    @property
    def peak_v(self) -> float:
        return float(self._peaks(self.during[V]).max())

    @property
    def peak_a(self) -> float:
        return float(self._peaks(self.during[I]).max())

    @property
    def is_lone_loop(self) -> bool:
        """It is at the power frequency, as a capacitor's ringing is not, and does not come again, as inrush does."""
        flux = np.cumsum(self.during[V], axis=1) * 2 * np.pi / self.per_cycle
        is_slow = np.abs(flux).max() > POWER_FREQUENCY_RAD * np.abs(self.during[V]).max()
        return bool(is_slow and self._peaks(self.after[V]).max() < RETURNS * self.peak_v)

    @property
    def recurs(self) -> bool:
        """The voltages show it again a cycle later, as they do for inrush that a saturated CT has stopped passing."""
        count = min(self.during.shape[1], self.per_cycle)
        first = self.during[V, :count]
        second = np.hstack([self.during, self.after])[V, self.per_cycle : self.per_cycle + count]
        return bool(np.linalg.norm(second - first) < RECURS * np.linalg.norm(first))

    def fault_type(self) -> str | None:
        """None where the waves leave it in doubt.

        Earth is judged by the voltages, since a saturated CT makes a false residual current. A healthy phase shows in
        either: an earthed transformer beyond the meter sends current through it, and an unearthed neutral lifts it.
        """
        volts = self.during[V]
        amperes = self.during[I]
        is_earthed = self._peaks(volts.mean(axis=0, keepdims=True))[0] > EARTH_VOLTAGE * self.peak_v
        for waves in (volts, amperes):
            loops = self._peaks(waves - np.roll(waves, -1, axis=0))  # ab, bc, ca
            if loops.min() < HEALTHY_LOOP * loops.max():
                # With no earth, this is the 2:1:1 of a fault beyond a delta-star transformer.
                return "ABC"[(loops.argmin() + 2) % 3] + "G" if is_earthed else None
        healthy_v = HEALTHY_EARTHED_PHASE if is_earthed else HEALTHY_PHASE
        for waves, share in ((amperes, HEALTHY_PHASE), (volts, healthy_v)):
            phases = self._peaks(waves)
            if phases.min() < share * np.median(phases):
                return PHASE_PAIRS[phases.argmin()] + ("G" if is_earthed else "")
        return None if is_earthed else "ABC"

    def _peaks(self, waves: Real) -> Real:
        return sustained_peak(np.arange(waves.shape[1]) / self.per_cycle, waves)
