"""Sampled records of faults and events. By superposition, each is the sum of three waves:

1. The steady state before the event, carried on.
2. The response of the linear, passive network to the switch closing, by the numerical Laplace transform.
3. The remainder between the steady state that those two end on and the stored phasors. It is what inverters do, what
   loads draw beyond their impedance, and what an event switches off, and it rises smoothly. So every record ends on its
   phasors.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Real
from ....package.errors import InputError
from ..faults.cases import FaultCases
from ..faults.events import EventCases, Switchable
from ..network.network import PreFault
from ..network.operating import Operating
from ..numerics.simd import SIMD_WIDTH, SimdArray, simd_zeros
from .fault_closings import FaultClosings, fault_closings
from .laplace import Transform
from .network_view import workspace_bytes
from .part_closings import SwitchedParts
from .passive_network import PassiveConditions, PassiveNetwork, inception_rotation
from .samples import response_alone, wave_shapes, write_samples
from .spans import FittedSpectra, is_quicker_to_fit
from .spectra import ClosingSolver, steady_state, switched_on

MOST_VALUES = 2**24  # in one record
MOST_WORKSPACE_BYTES = 2**31  # of one thread
SPECTRA_BYTES = 2**27  # of the cases that share one pass over the frequencies
CONDITION_BYTES = 256  # about what a condition takes for each frequency or sample, temporary arrays included
UNSPLIT_RAD = 1 / 30  # at the filter's corner. If no section is longer, a faulted one keeps its capacitance at its ends


class Waves(NamedTuple):
    """The records of a batch of cases. The first two fields are given, and the last two are filled."""

    inception_deg: Real  # (case,): the angle of the first meter's phase a at time 0
    phasors: Complex  # (case, reading): the RMS readings during the fault or event
    v_wave: Real  # (case, meter·phase, sample), in volts
    i_wave: Real  # the same, in amperes


class TransientSolver:
    """Makes the records of one switch state, or raises InputError if they would pass a limit of size.

    Args:
        passive: its network.
        has_events: whether the study has any that switch one of its parts.
        transform: the study's.
        cases_a_condition: how many the study has, which decides the quicker way to their spectra.
    """

    def __init__(self, passive: PassiveNetwork, has_events: bool, transform: Transform, cases_a_condition: int) -> None:
        network, cut = passive.whole, passive.cut
        self.passive = passive
        self._transform = transform
        self._splits_sections = passive.longest_travel_s * transform.corner_rad_s > UNSPLIT_RAD
        self._fits_spectra = is_quicker_to_fit(transform, cut.nodal.earth, cases_a_condition)
        self._switched = None
        if has_events:
            switchable = Switchable(network)
            self._switched = SwitchedParts(switchable, switchable if cut is network else Switchable(cut))

        values = network.reading_count * len(transform.time_s)
        if values > MOST_VALUES:
            raise InputError(
                f"[waveforms]: a record would hold {values:,} values, and the limit is {MOST_VALUES:,}. "
                "Lower rate_hz or the cycles, or use fewer meters."
            )
        if workspace_bytes(passive.arrays, network.reading_count) > MOST_WORKSPACE_BYTES:
            raise InputError(
                f"[waveforms]: {network.reading_count // 6:,} meters on {cut.nodal.earth:,} nodes pass the limit "
                f"of {MOST_WORKSPACE_BYTES / 2**30:g} GB of memory for each worker. Use fewer meters."
            )

    def record(
        self,
        operating: Operating,
        before: PreFault,
        cases: FaultCases,
        events: EventCases | None,
        first_condition: int,
        out: Waves,
    ) -> None:
        """Fill the waves of a batch of cases.

        Args:
            operating: a batch of conditions.
            before: their load flows.
            cases: the cases, in order of condition.
            events: those of them that are no faults, or None if the study has no events.
            first_condition: the `condition_index` of the batch's first row.
            out: each case's inception angle and phasors, and the waves that are filled.
        """
        transform = self._transform
        rows = (cases.condition_index - first_condition).astype(np.int64)
        rotation = inception_rotation(before, rows, out.inception_deg)
        batch = self.passive.in_conditions(operating, before)
        points = self.passive.points(operating, before, cases, rows, rotation)

        for some in self._runs_that_fit(rows):
            own = batch.take(slice(rows[some.start], rows[some.stop - 1] + 1))  # the conditions of these cases
            own_rows = rows[some] - rows[some.start]
            faults = fault_closings(FaultCases._make(each[some] for each in cases), points.take(some), own_rows)
            closings = None
            if self._switched and events:
                closings = self._switched.closings(before, events, rows, rotation, some)
            solver = ClosingSolver(self.passive, own, faults, closings, self._splits_sections)
            pre_fault = before.readings[rows[some]]
            spectra = self._spectra(solver, own.omega, own_rows, meter_peaks(pre_fault, out.phasors[some]))
            linear_change = self._steady_change(solver, own.omega, len(own_rows))
            remainder = (out.phasors[some] - pre_fault) * rotation[some, None] - linear_change
            shapes = wave_shapes(
                transform.steady_waves(own.omega), transform.rising_waves(own.omega), transform.undamping
            )
            turned = pre_fault * rotation[some, None]
            write_samples(shapes, own_rows, turned, remainder, spectra, out.v_wave[some], out.i_wave[some])

    def closing_response(self, batch: PassiveConditions, faults: FaultClosings, rows: Index, peaks: Real) -> Real:
        """The `response_alone`, which is the second of the three waves, for `faults` in the conditions `rows`.

        `peaks` are the `meter_peaks` of their records.
        """
        solver = ClosingSolver(self.passive, batch, faults, None, self._splits_sections)
        return response_alone(self._spectra(solver, batch.omega, rows, peaks), self._transform.undamping)

    def _runs_that_fit(self, rows: Index) -> Iterator[slice]:
        """Runs of cases whose spectra fit in SPECTRA_BYTES, as do the arrays of their conditions."""
        transform = self._transform
        case_bytes = np.dtype(complex).itemsize * self.passive.whole.reading_count * transform.bins
        condition_bytes = CONDITION_BYTES * max(transform.count, len(transform.time_s))
        most_cases = max(1, SPECTRA_BYTES // case_bytes)
        most_conditions = max(1, SPECTRA_BYTES // condition_bytes)
        start = 0
        while start < len(rows):
            stop = min(start + most_cases, int(np.searchsorted(rows, rows[start] + most_conditions)))
            yield slice(start, stop)
            start = stop

    def _steady_change(self, solver: ClosingSolver, omega: Real, case_count: int) -> Complex:
        """(case, reading): the phasors that the linear response ends on."""
        at_jw = simd_zeros(1, case_count, self.passive.whole.reading_count)
        solver.add(steady_state(omega), at_jw)
        return at_jw[0]["real"][..., 0] + 1j * at_jw[0]["imag"][..., 0]

    def _spectra(self, solver: ClosingSolver, omega: Real, rows: Index, peaks: Real) -> SimdArray:
        """(bin vector, case, reading): the linear response, of cases in the conditions `rows`."""
        transform = self._transform
        spectra = simd_zeros(transform.bins // SIMD_WIDTH, *peaks.shape)
        if self._fits_spectra:
            FittedSpectra(solver, transform, omega, rows, peaks).add_to(spectra)
        else:
            s = transform.frequencies(np.arange(transform.count))
            solver.add(switched_on(s, omega, transform.common_spectra(omega)), spectra)
        return spectra


def meter_peaks(before: Complex, during: Complex) -> Real:
    """(case, reading): the largest peak among the three phases of its meter, in either of two steady states."""
    rms = np.fmax(abs(before), abs(during)).reshape(len(before), -1, 3).max(axis=2)
    return math.sqrt(2) * rms.repeat(3, axis=1)
