"""A Trace: one circuit's three voltages and three currents, over one stretch of a record, ready to analyse."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....formats.records.record import Record
from ....package.arrays import Complex, Index, Real
from .channels import PhaseSet
from .sampling import TINY, sliding_phasors

V = slice(0, 3)  # the rows of the voltages, among the six
I = slice(3, 6)  # noqa: E741
VOLTAGE, CURRENT = 0, 1  # the rows of an array that has one for each quantity

# The least voltage and current that count: in steps of the recorder, and as shares of the greatest in the trace.
FLOOR_STEPS = np.array([10, 2])
FLOOR_SHARES = np.array([0.05, 1e-3])
NOISE_MARGIN = 5  # times the noise, for a change or a size to count
QUIET_WITHIN_CYCLES = 11  # a shorter trace may have no quiet cycle, and its noise is taken to be no more than this:
GREATEST_NOISE = 0.004  # of the greatest voltage or current
DEAD_CT_SHARE = 0.05  # of the other phases' load


def norms(phasors: np.ndarray) -> Real:
    """(6, ...) -> (2, ...): the root of the sum of squares of the three voltages, and of the three currents."""
    return np.sqrt((np.abs(phasors) ** 2).reshape(2, 3, *phasors.shape[1:]).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Trace:
    """Waves at a whole number of samples in each cycle of the true frequency."""

    record: Record
    stretch: slice  # of the record's own samples
    voltages: PhaseSet | None
    currents: PhaseSet | None
    frequency_hz: float
    per_cycle: int
    recorded: Real  # (6, sample), evenly resampled; 0 for a quantity that the record lacks
    rewiring: Real  # (6, 6): from the phases as recorded to phases in ABC rotation, of one polarity, at peak scale
    notes: tuple[str, ...] = ()
    filtered: bool = False  # the samples came through a one-cycle filter
    scale_in_doubt: bool = False  # they may be scaled to RMS, and nothing tells

    @cached_property
    def waves(self) -> Real:
        """(6, sample), in ABC rotation."""
        return self.rewiring @ self.recorded

    @property
    def length(self) -> int:
        return self.recorded.shape[1]

    @property
    def ramp(self) -> int:
        """The samples that a change takes to pass through the relay's filter."""
        return self.per_cycle * self.filtered

    @property
    def recorded_per_cycle(self) -> float:
        """The mean number of the record's own samples in a cycle."""
        return (self.stretch.stop - self.stretch.start) * self.per_cycle / self.length

    @cached_property
    def phasors(self) -> Complex:
        """(6, sample): of the cycle that starts there."""
        return sliding_phasors(self.waves, self.per_cycle)

    @cached_property
    def sizes(self) -> Real:
        """(2, sample): the largest phase's voltage and current, of the same cycles."""
        return np.abs(self.phasors).reshape(2, 3, -1).max(axis=1)

    @cached_property
    def noise(self) -> Real:
        """(2,): how much the voltages and the currents change from cycle to cycle, in the trace's quietest tenth."""
        phasors = self.phasors[:, :: self.per_cycle // 4]
        if phasors.shape[1] <= 4:
            return np.zeros(2)
        noise = np.quantile(norms(phasors[:, 4:] - phasors[:, :-4]), 0.1, axis=1)
        has_quiet_cycles = self.length > QUIET_WITHIN_CYCLES * self.per_cycle
        return noise if has_quiet_cycles else np.minimum(noise, GREATEST_NOISE * self.sizes.max(axis=1))

    @cached_property
    def floors(self) -> Real:
        """(2,): the least voltage and current that stand clear of the recorder's steps and of its noise."""
        steps = [self.record.channels[found.rows[0]].step if found else 0.0 for found in (self.voltages, self.currents)]
        greatest = self.sizes.max(axis=1)
        noise = NOISE_MARGIN * np.minimum(self.noise, GREATEST_NOISE * greatest)
        return np.max([FLOOR_STEPS * steps, FLOOR_SHARES * greatest, noise], axis=0) + TINY

    @property
    def reversed_rotation(self) -> bool:
        """The record's phases b and c were exchanged, since they rotate ACB."""
        return not self.rewiring[I, I][1, 1]

    @property
    def lacks_a_current(self) -> bool:
        """One phase has no CT, or one that reads nothing throughout while the others carry load."""
        if self.currents is None or self.currents.wiring == "two":
            return self.currents is not None
        currents_a = np.abs(self.phasors[I])
        return bool(currents_a.max(axis=1).min() < DEAD_CT_SHARE * np.median(currents_a[:, 0]))

    def cycle_mean(self, start: int) -> Real:
        """(6,): the offset in the cycle that starts at this sample."""
        return self.waves[:, start : start + self.per_cycle].mean(axis=1)

    def wave(self, phasors: Complex, samples: Index) -> Real:
        """(channel, sample): the steady waves of these phasors."""
        return np.sqrt(2) * np.real(phasors[:, None] * np.exp(2j * np.pi * samples / self.per_cycle))

    def time_s(self, sample: float) -> float:
        """From the record's first sample."""
        return float(self.record.time_s[self.stretch.start] + sample / (self.per_cycle * self.frequency_hz))

    def sample(self, time_s: float) -> int:
        return round((time_s - self.time_s(0)) * self.per_cycle * self.frequency_hz)

    def samples_in(self, duration_s: float) -> int:
        return int(duration_s * self.frequency_hz * self.per_cycle)
