"""Records whose ports are stepped in time. As in waveforms/transient.py, each is the sum of three waves:

1. The steady state before the event, carried on.
2. The response of the linear, passive network to the ports' inputs.
3. The remainder between that network's steady state and the stored phasors, which is mostly what inverters do. It
   rises smoothly while the ports are as the phasors have them, and dies away once they are not.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Mask, Real
from ....package.errors import InputError
from ..numerics.simd import SIMD_DTYPE, SIMD_WIDTH, SimdArray, simd_empty, simd_zeros, to_simd
from ..waveforms.fault_closings import FaultClosings
from ..waveforms.passive_network import FaultPoints, PassiveConditions, PassiveNetwork
from ..waveforms.samples import response_alone, wave_shapes, write_samples
from ..waveforms.spectra import ClosingSolver
from .alike import AlikeCases, step_alike
from .leaks import earth_leaks
from .ports import PortTable
from .quadrature import Quadrature
from .responding import ResponseSolver, entry_count

RESPONSE_BYTES = 2**28  # of the cases that share one pass over the frequencies
MOST_RESPONSE_BYTES = 2**31  # of one case
UNSPLIT_RAD = 1 / 20  # as in transient.py. It is larger, since the steps bring an error of their own


class SteppedCases(NamedTuple):
    """Some cases, in order of condition. Arrays of (case, ...). Phasors are RMS, with their angles at time 0."""

    rows: Index  # of the batch of conditions
    points: FaultPoints
    before: Complex  # (case, reading): the readings before the event
    phasors: Complex  # (case, reading): those stored for the fault; NaN where the record is to give them
    ports: PortTable  # in order of case. Every case has at least one
    pole_currents: Complex  # (port,): what a pole carries before the event; 0 for any other port
    loses_closing: Mask  # the record of the same fault without its arc is taken out of its own (readings.py)

    def take(self, run: slice) -> "SteppedCases":
        """With the cases and their conditions counted from the first of the run."""
        own_ports = np.arange(*np.searchsorted(self.ports.case, [run.start, run.stop]))
        ports = self.ports.take(own_ports)
        return SteppedCases(
            rows=self.rows[run] - self.rows[run.start],
            points=self.points.take(run),
            before=self.before[run],
            phasors=self.phasors[run],
            ports=ports._replace(case=ports.case - run.start),
            pole_currents=self.pole_currents[own_ports],
            loses_closing=self.loses_closing[run],
        )


class SteppedRecords(NamedTuple):
    """What stepping some cases gives."""

    waves: Real  # (volts or amperes, case, meter·phase, sample)
    first_cycle: Complex  # (case, reading): the readings, for the fundamental of the ports' inputs in the first cycle
    conducted_s: Real  # (port, window, start or end): when each window really began and ended; else NaN


class SteppedSolver:
    """Makes the stepped records of one switch state, whose network is `passive`."""

    def __init__(self, passive: PassiveNetwork, quadrature: Quadrature) -> None:
        self.passive = passive
        self.quadrature = quadrature
        self._reading_count = passive.whole.reading_count
        self._splits_sections = passive.longest_travel_s * quadrature.corner_rad_s > UNSPLIT_RAD
        self._leaks = earth_leaks(passive.cut)
        self._vectors = len(quadrature.s) // SIMD_WIDTH
        self._entry_bytes = self._vectors * SIMD_DTYPE.itemsize

    def refuse_too_large(self, port_count: int) -> None:
        """Raise InputError if a case with this many ports would pass the limit of memory."""
        if entry_count(port_count, self._reading_count) * self._entry_bytes > MOST_RESPONSE_BYTES:
            raise InputError(
                f"[waveforms]: one record of {self.quadrature.steps:,} time steps at {self._reading_count // 6:,} "
                f"meters passes the limit of {MOST_RESPONSE_BYTES / 2**30:g} GB of memory for each worker. "
                "Lower cycles_after, raise step_us, or use fewer meters."
            )

    def record(self, batch: PassiveConditions, cases: SteppedCases) -> SteppedRecords:
        """The records of `cases`, whose conditions are `batch`."""
        port_counts = np.bincount(cases.ports.case)
        self.refuse_too_large(port_counts.max())
        entry_starts = np.concatenate([[0], np.cumsum(entry_count(port_counts, self._reading_count))])
        runs = list(self._runs_that_fit(entry_starts))
        most_entries = max(int(entry_starts[run.stop] - entry_starts[run.start]) for run in runs)
        workspace = simd_empty((most_entries * self._vectors,), SIMD_DTYPE)
        records = []
        for run in runs:
            own_batch = batch.take(slice(cases.rows[run.start], cases.rows[run.stop - 1] + 1))
            records.append(self._record_run(own_batch, cases.take(run), workspace))
        waves, first_cycle, conducted_s = zip(*records, strict=True)
        return SteppedRecords(np.concatenate(waves, axis=1), np.concatenate(first_cycle), np.concatenate(conducted_s))

    def closing_response(self, batch: PassiveConditions, faults: FaultClosings) -> Real:
        """As `TransientSolver.closing_response`, but as the steps would give it.

        The difference between the two is the error that the steps make of the ringing which a closing sets off.
        """
        binned = simd_zeros(self.quadrature.bins // SIMD_WIDTH, len(faults.case), self._reading_count)
        solver = ClosingSolver(self.passive, batch, faults, None, self._splits_sections)
        solver.add(self.quadrature.switched_on(batch.omega), binned)
        return response_alone(binned, self.quadrature.sample_undamping)

    def _runs_that_fit(self, entry_starts: Index) -> Iterator[slice]:
        """Even runs of cases whose responses fit in RESPONSE_BYTES, or else single cases."""
        most_entries = max(1, RESPONSE_BYTES // self._entry_bytes)
        even_entries = math.ceil(entry_starts[-1] / math.ceil(entry_starts[-1] / most_entries))
        start = 0
        while start < len(entry_starts) - 1:
            stop = min(int(np.searchsorted(entry_starts, entry_starts[start] + even_entries)), len(entry_starts) - 1)
            yield slice(start, stop)
            start = stop

    def _record_run(self, batch: PassiveConditions, cases: SteppedCases, workspace: SimdArray) -> SteppedRecords:
        """The records of cases whose responses fit in `workspace`."""
        quadrature = self.quadrature
        case_count = len(cases.rows)
        solver = ResponseSolver(
            self.passive, self._leaks, batch, cases.rows, cases.points, cases.ports, self._splits_sections
        )
        responses = workspace[: solver.entry_total * self._vectors]
        solver.fill(to_simd(quadrature.s[None]), responses)
        steady = solver.steady()

        binned = simd_zeros(quadrature.bins // SIMD_WIDTH, case_count, self._reading_count)
        omega = batch.omega[cases.rows]
        own = cases.ports.case
        healthy = (cases.ports.phases * cases.points.v_pre[own]).sum(axis=1) + cases.pole_currents
        healthy /= np.where(cases.ports.is_core, 1j * omega[own], 1)
        conducted_s = np.empty_like(cases.ports.windows_s)
        as_in_phasors = np.empty((case_count, len(quadrature.time_after_s)))
        steady_fall, first_cycle_fall = np.empty((2, *cases.before.shape), complex)
        for port_count, at in solver.alike.items():
            own_ports = np.flatnonzero(np.isin(own, at))
            alike = AlikeCases(
                own=at,
                omega=omega[at],
                healthy=healthy[own_ports].reshape(-1, port_count),
                ports=cases.ports.take(own_ports),
                responses=solver.of_alike(responses, port_count),
                steady=solver.of_alike(steady, port_count)[:, 0],
                wants_first_cycle=bool(np.isnan(cases.phasors[at]).any()),
                loses_closing=cases.loses_closing[at],
            )
            results = step_alike(quadrature, alike, binned)
            conducted_s[own_ports], as_in_phasors[at], steady_fall[at], first_cycle_fall[at] = results

        # The sum at the head of this file.
        steady_waves = quadrature.steady_waves(batch.omega)[cases.rows]
        rising_waves = steady_waves[:, -as_in_phasors.shape[1] :] * as_in_phasors
        shapes = wave_shapes(steady_waves, rising_waves, quadrature.sample_undamping)
        remainder = np.nan_to_num(cases.phasors - cases.before + steady_fall)
        waves = np.empty((2, case_count, self._reading_count // 2, len(quadrature.time_s)), np.float32)
        write_samples(shapes, np.arange(case_count), cases.before, remainder, binned, *waves)
        return SteppedRecords(waves, cases.before - first_cycle_fall, conducted_s)
