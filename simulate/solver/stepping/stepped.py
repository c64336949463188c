"""Records whose ports are stepped in time. As in waveforms/transient.py, each is the sum of three waves:

1. The steady state before the event, carried on.
2. The response of the linear, passive network to the ports' inputs.
3. The remainder between that network's steady state and the stored phasors, which is mostly what inverters do. It
   rises smoothly while the ports are as the phasors have them, and dies away once they are not.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Real
from ....package.errors import InputError
from ..numerics.simd import SIMD_DTYPE, SIMD_WIDTH, SimdArray, simd_zeros, to_simd
from ..waveforms.fault_closings import FaultClosings
from ..waveforms.network_view import new_workspace, nodes_at, power_frequencies
from ..waveforms.passive_network import FaultPoints, PassiveConditions, PassiveNetwork
from ..waveforms.spectra import ClosingSolver, Excitation
from ..waveforms.splitting import new_split_workspace
from .conduction import Stepping, new_states, step_block
from .convolution import BLOCK_STEPS, PastInputs
from .poles import find_poles
from .ports import PortTable
from .quadrature import Quadrature
from .responses import PortedCases, add_readings, find_responses, gather_entries

RESPONSE_BYTES = 2**28  # of the cases that share one pass over the frequencies
MOST_RESPONSE_BYTES = 2**31  # of one case
GROUP_WEIGHTS = 2**17  # of the cases that are stepped together, so that they stay in the processor's cache
UNSPLIT_RAD = 1 / 20  # as in transient.py. It is larger, since the steps bring an error of their own


class SteppedCases(NamedTuple):
    """Some cases, in order of condition. Arrays of (case, ...). Phasors are RMS, with their angles at time 0."""

    rows: Index  # of the batch of conditions
    points: FaultPoints
    before: Complex  # (case, reading): the readings before the event
    phasors: Complex  # (case, reading): those stored for the fault; NaN where the record is to give them
    ports: PortTable  # in order of case. Every case has at least one
    pole_currents: Complex  # (port,): what a pole carries before the event; 0 for any other port


class SteppedRecords(NamedTuple):
    """What stepping some cases gives."""

    waves: Real  # (case, reading, sample)
    first_cycle: Complex  # (case, reading): the readings, for the fundamental of the ports' inputs in the first cycle
    conducted_s: Real  # (port, window, start or end): when each window really began and ended; else NaN


class SteppedSolver:
    """Makes the stepped records of one switch state, whose network is `passive`."""

    def __init__(self, passive: PassiveNetwork, quadrature: Quadrature) -> None:
        self.passive = passive
        self.quadrature = quadrature
        self._reading_count = passive.whole.reading_count
        self._splits_sections = passive.longest_travel_s * quadrature.corner_rad_s > UNSPLIT_RAD
        self._frequencies = to_simd(quadrature.s[None])
        self._recorder = to_simd(quadrature.recorder_response())

    def refuse_too_large(self, port_count: int) -> None:
        """Raise InputError if a case with this many ports would pass the limit of memory."""
        if self._entries(port_count) * self._frequencies.nbytes > MOST_RESPONSE_BYTES:
            raise InputError(
                f"[waveforms]: one record of {self.quadrature.steps:,} time steps at {self._reading_count // 6:,} "
                f"meters passes the limit of {MOST_RESPONSE_BYTES / 2**30:g} GB of memory for each worker. "
                "Lower cycles_after, raise step_us, or use fewer meters."
            )

    def record(self, batch: PassiveConditions, cases: SteppedCases) -> SteppedRecords:
        """The records of `cases`, whose conditions are `batch`."""
        case_count = len(cases.rows)
        port_starts = np.searchsorted(cases.ports.case, np.arange(case_count + 1))
        port_counts = np.diff(port_starts)
        self.refuse_too_large(port_counts.max())
        out = SteppedRecords(
            waves=np.empty((case_count, self._reading_count, len(self.quadrature.time_s)), np.float32),
            first_cycle=np.empty_like(cases.before),
            conducted_s=np.empty_like(cases.ports.windows_s),
        )
        entry_starts = np.concatenate([[0], np.cumsum(self._entries(port_counts))])
        runs = list(self._runs_that_fit(entry_starts))
        most_entries = max(int(entry_starts[run.stop] - entry_starts[run.start]) for run in runs)
        responses = simd_zeros(self._frequencies.shape[1], most_entries)
        for run in runs:
            first_entries = entry_starts[:-1] - entry_starts[run.start]
            steady = self._respond(batch, cases, run, port_starts, first_entries[run], responses)
            for group in self._groups(port_counts, run):
                port_rows = (port_starts[group, None] + np.arange(int(port_counts[group[0]]))).ravel()
                omega = batch.omega[cases.rows[group]]
                self._record_group(cases, group, port_rows, omega, responses, steady, first_entries[group], out)
        return out

    def closing_response(self, batch: PassiveConditions, faults: FaultClosings) -> Real:
        """(fault, reading, sample from time 0): as `TransientSolver.closing_response`, but as the steps would give it.

        The difference between the two is the error that the steps make of the ringing which a closing sets off.
        """
        of_1, of_j = self.quadrature.unit_spectra(batch.omega)
        excitation = Excitation(self._frequencies, to_simd(of_1), to_simd(of_j))
        binned = simd_zeros(self.quadrature.bins // SIMD_WIDTH, len(faults.case), self._reading_count)
        ClosingSolver(self.passive, batch, faults, None, self._splits_sections).add(excitation, binned)
        response = self.quadrature.samples(np.moveaxis(binned, 0, -1))
        response[..., 0] = 0
        return response

    def _entries(self, port_counts: Any) -> Any:
        """In the response of a case with this many ports, or of each of an array of them."""
        return port_counts * (port_counts + self._reading_count)

    def _runs_that_fit(self, entry_starts: Index) -> Iterator[slice]:
        """Even runs of cases whose responses fit in RESPONSE_BYTES, or else single cases."""
        most_entries = max(1, RESPONSE_BYTES // self._frequencies.nbytes)
        even_entries = math.ceil(entry_starts[-1] / math.ceil(entry_starts[-1] / most_entries))
        start = 0
        while start < len(entry_starts) - 1:
            stop = min(int(np.searchsorted(entry_starts, entry_starts[start] + even_entries)), len(entry_starts) - 1)
            yield slice(start, stop)
            start = stop

    def _groups(self, port_counts: Index, run: slice) -> Iterator[Index]:
        """The cases of a run, a few at a time, and with equally many ports."""
        for count in np.unique(port_counts[run]):
            alike = run.start + np.flatnonzero(port_counts[run] == count)
            at_once = max(1, GROUP_WEIGHTS // (count * self.quadrature.steps))
            yield from np.array_split(alike, math.ceil(len(alike) / at_once))

    def _respond(
        self,
        batch: PassiveConditions,
        cases: SteppedCases,
        run: slice,
        port_starts: Index,
        first_entries: Index,
        responses: SimdArray,
    ) -> Complex:
        """Fill `responses` for a run of cases, and return the same entries at the power frequency."""
        rows = cases.rows[run]
        own = batch.take(slice(rows[0], rows[-1] + 1))
        own_starts = port_starts[run.start : run.stop + 1]
        ports = cases.ports.take(np.arange(own_starts[0], own_starts[-1]))
        most_ports = int(np.diff(own_starts).max())
        ported = PortedCases(
            starts=np.searchsorted(rows, np.arange(rows[0], rows[-1] + 2)),
            place=cases.points.place[run],
            position=cases.points.position[run],
            port_starts=own_starts - own_starts[0],
            phases=ports.phases,
            first_entry=first_entries,
            draws=simd_zeros(most_ports, 6),
        )
        network = self.passive.arrays
        poles = find_poles(self.passive.cut, ports, most_ports)
        is_wanted = nodes_at(network, ported.starts, network.places.nodes[ported.place])
        is_wanted |= poles is not None  # which are solved for at every node
        workspace = new_workspace(network, self._reading_count, is_wanted)
        splitting = new_split_workspace() if self._splits_sections else None
        steady = simd_zeros(1, responses.shape[1])
        errors = own.matrix_errors, own.section_errors
        for frequencies, into in ((power_frequencies(own.omega), steady), (self._frequencies, responses)):
            find_responses(network, own.conditions, *errors, ported, poles, frequencies, workspace, splitting, into)
        return steady["real"][0, :, 0] + 1j * steady["imag"][0, :, 0]

    def _record_group(
        self,
        cases: SteppedCases,
        group: Index,
        port_rows: Index,
        omega: Real,
        responses: SimdArray,
        steady: Complex,
        first_entries: Index,
        out: SteppedRecords,
    ) -> None:
        """Fill the rows of `out` for a group of cases, whose ports are `port_rows`."""
        ports = cases.ports.take(port_rows)
        shape = len(group), len(port_rows) // len(group)  # (case, port)
        phases = ports.phases.reshape(*shape, 3)
        healthy = (phases @ cases.points.v_pre[group, :, None])[..., 0] + cases.pole_currents[port_rows].reshape(shape)
        healthy /= np.where(ports.is_core.reshape(shape), 1j * omega[:, None], 1)
        to_earth = phases.sum(axis=2)
        earth_ohm = ports.earth_ohm.reshape(*shape, 1) * to_earth[:, :, None] * to_earth[:, None, :]

        weights = self._weights(ports, shape, responses, first_entries)
        weights[..., 0] += earth_ohm  # not before the FFT, in which a floating star point's would swamp the rest
        work = self._step(ports, weights, math.sqrt(2) * healthy, omega)
        out.conducted_s[port_rows] = work.conducted_s

        own_steady = steady[first_entries[:, None] + np.arange(self._entries(shape[1]))]
        steady_at_ports, transfer = np.split(own_steady.reshape(shape[0], -1, shape[1]), [shape[1]], axis=1)
        steady_at_ports = _with_branches(steady_at_ports[..., None], ports, 1j * omega[:, None])[..., 0] + earth_ohm
        steady_inputs = _steady_inputs(steady_at_ports, ports.steady_slope.reshape(shape), healthy)
        before = cases.before[group]
        remainder = np.nan_to_num(cases.phasors[group] - before + (transfer @ steady_inputs[..., None])[..., 0])
        out.waves[group] = self._waves(work, responses, first_entries, before, remainder)
        if np.isnan(cases.phasors[group]).any():
            out.first_cycle[group] = before - (transfer @ _first_cycle(work)[..., None])[..., 0]

    def _weights(self, ports: PortTable, shape: tuple[int, int], responses: SimdArray, first_entries: Index) -> Real:
        """(case, port, port, step), without the leg to earth."""
        s = self.quadrature.s
        at_ports = np.empty((shape[0], shape[1] ** 2, len(s)), complex)
        gather_entries(responses["real"], responses["imag"], first_entries, at_ports)
        return self.quadrature.weights(_with_branches(at_ports.reshape(*shape, shape[1], -1), ports, s[None]))

    def _step(self, ports: PortTable, weights: Real, healthy: Complex, omega: Real) -> Stepping:
        quadrature = self.quadrature
        steps = quadrature.steps
        work = Stepping(
            step_s=quadrature.step_s,
            half_cycle_s=quadrature.half_cycle_s,
            settling_s=quadrature.settling_s,
            omega=omega,
            healthy=healthy,
            weights=weights,
            past=np.zeros((*healthy.shape, steps)),
            inputs=np.empty((*healthy.shape, steps)),
            states=new_states(ports, healthy, quadrature.step_s),
            conducted_s=np.full(ports.windows_s.shape, np.nan),
            as_in_phasors=np.empty((len(healthy), steps)),
            factors=np.empty(weights.shape[1:3]),
        )
        history = PastInputs(weights)
        for first in range(0, steps, BLOCK_STEPS):
            step_block(ports, work, first, min(first + BLOCK_STEPS, steps))
            history.pass_on(work.inputs, first + BLOCK_STEPS, work.past)
        return work

    def _waves(
        self, work: Stepping, responses: SimdArray, first_entries: Index, before: Complex, remainder: Complex
    ) -> Real:
        """(case, reading, sample): the sum at the head of this file."""
        quadrature = self.quadrature
        spectra = quadrature.spectrum(work.inputs)
        inputs = to_simd(np.pad(spectra, ((0, 0), (0, 0), (0, len(quadrature.s) - spectra.shape[2]))))
        binned = np.zeros((*before.shape, quadrature.bins // SIMD_WIDTH), SIMD_DTYPE)
        add_readings(responses, first_entries, inputs, self._recorder, binned)
        response = quadrature.samples(binned)

        steady = quadrature.steady_waves(work.omega)[:, None]
        waves = (before[..., None] * steady).real
        delay_s = math.sqrt(2) / quadrature.corner_rad_s  # the filter's, for what changes slowly
        delayed = ((quadrature.time_after_s - delay_s) / quadrature.step_s).astype(int).clip(min=0)
        after = slice(len(quadrature.time_s) - len(delayed), None)
        response += (remainder[..., None] * steady[..., after]).real * work.as_in_phasors[:, None, delayed]
        response[..., 0] = 0  # nothing has passed the filter yet
        waves[..., after] += response
        return waves


def _with_branches(response: Complex, ports: PortTable, s: Complex) -> Complex:
    """Add to H (case, port, port, frequency) what lies in series with each port. A core's voltage becomes its flux."""
    shape = response.shape[:2]
    if ports.series_ohm.any() or ports.series_h.any():
        own = np.arange(shape[1])
        response[:, own, own] += ports.series_ohm.reshape(*shape, 1) + ports.series_h.reshape(*shape, 1) * s[:, None]
    if ports.is_core.any():
        response *= np.where(ports.is_core.reshape(*shape, 1, 1), 1 / s[:, None, None], 1)
    return response


def _steady_inputs(response: Complex, slope: Real, healthy: Complex) -> Complex:
    """The phasors u (case, port) of (H + slope)·u = y0, with u = 0 where the slope is NaN."""
    is_active = np.isfinite(slope)
    matrix = response * (is_active[:, :, None] & is_active[:, None, :])
    matrix += np.where(is_active, slope, 1)[:, :, None] * np.eye(slope.shape[1])
    return np.asarray(np.linalg.solve(matrix, (healthy * is_active)[..., None])[..., 0], complex)


def _first_cycle(work: Stepping) -> Complex:
    """(case, port): the RMS fundamental of each input over the first cycle of the nominal frequency."""
    count = round(2 * work.half_cycle_s / work.step_s)
    angles = work.omega[:, None] * work.step_s * (np.arange(count) + 0.5)
    weights = np.exp(-1j * angles) * (math.sqrt(2) / count)
    return np.asarray(work.inputs[..., :count] @ weights[..., None], complex)[..., 0]
