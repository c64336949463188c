"""Cases that have equally many ports, taken through their steps a group at a time."""

import math
from typing import NamedTuple

import numpy as np
import scipy.fft

from ....package.arrays import Complex, Index, Mask, Real
from ..numerics.compiling import kernel
from ..numerics.simd import SIMD_WIDTH, SimdArray, simd_zeros
from ..numerics.simd_rows import Grouping
from .conduction import Stepping, step_group
from .convolution import new_history
from .ports import PortTable
from .quadrature import Quadrature
from .readings import LinearClosings, add_readings
from .states import Windows, new_laws, new_states

MOST_WEIGHTS_IN_VECTORS = 2**19  # of a case. With more, a group would take too much memory, so each goes by itself


class AlikeCases(NamedTuple):
    """Arrays of (case, ...). Phasors are RMS, with their angles at time 0."""

    own: Index  # its place in the arrays that are filled
    omega: Real  # the power frequency in rad/s
    healthy: Complex  # (case, port): y0
    ports: PortTable  # by (case·port)
    responses: SimdArray  # (case, frequency vector, port or reading, port): from `find_responses`
    steady: Complex  # (case, port or reading, port): the same at the power frequency
    wants_first_cycle: bool
    loses_closing: Mask  # as in `SteppedCases`


class PortResults(NamedTuple):
    """What stepping them gives, beside their spectra."""

    conducted_s: Real  # (case·port, window, start or end): when each window really began and ended; else NaN
    as_in_phasors: Real  # (case, sample from time 0): as in `Stepping`, after the filter
    steady_fall: Complex  # (case, reading): in the passive network, with the ports as the stored phasors have them
    first_cycle_fall: Complex  # (case, reading): for the fundamental of the inputs in the first cycle, if it is wanted


def step_alike(quadrature: Quadrature, cases: AlikeCases, binned: SimdArray) -> PortResults:
    """Step the ports, and add the change in each reading into `binned` (bin vector, any case, reading)."""
    case_count, port_count = shape = cases.healthy.shape
    to_earth = cases.ports.phases.sum(axis=1).reshape(shape)
    earth_ohm = cases.ports.earth_ohm.reshape(*shape, 1) * to_earth[:, :, None] * to_earth[:, None, :]
    branches = _Branches._make(getattr(cases.ports, name).reshape(shape).T for name in _Branches._fields)
    closings = _linear_closings(quadrature, cases, to_earth)
    groups = _Groups(quadrature, cases)
    frequencies = Grouping(in_vectors=True).groups(np.arange(quadrature.steps // 2 + 1))
    workspace = simd_zeros(port_count)

    as_in_phasors = np.empty((case_count, len(quadrature.time_after_s)))
    first_cycle = np.zeros(shape, complex)
    for first in range(0, case_count, groups.width):
        some = slice(first, first + groups.width)
        responses = cases.responses[some]
        at_ports = np.empty((port_count, port_count, len(responses), len(quadrature.s)), complex)
        _gather(responses["real"], responses["imag"], at_ports)
        # The leg to earth is not added before this FFT, in which a floating star point's would swamp the rest.
        weights = quadrature.damped_weights(branches.added_to(at_ports, some, quadrature.s))
        inputs, as_in_phasors[some] = groups.step(first // groups.width, weights, earth_ohm[some])
        spectra = np.ascontiguousarray(scipy.fft.rfft(inputs, axis=1))
        recorder = quadrature.recorder
        add_readings(cases.responses, spectra, first, frequencies, recorder, closings, cases.own, workspace, binned)
        if cases.wants_first_cycle:
            first_cycle[some] = _first_cycle(quadrature, inputs, cases.omega[some])

    at_ports, transfer = np.split(cases.steady, [port_count], axis=1)
    at_ports = branches.added_to(np.moveaxis(at_ports, 0, 2)[..., None], slice(None), 1j * cases.omega[:, None])
    at_ports = np.moveaxis(at_ports[..., 0], 2, 0) + earth_ohm
    steady_inputs = _steady_inputs(at_ports, cases.ports.steady_slope.reshape(shape), cases.healthy)
    return PortResults(
        conducted_s=groups.conducted_s[: len(cases.ports.case)],
        as_in_phasors=as_in_phasors,
        steady_fall=(transfer @ steady_inputs[..., None])[..., 0],
        first_cycle_fall=(transfer @ first_cycle[..., None])[..., 0],
    )


class _Groups:
    """Alike cases, `width` at a time, as `step_group` takes them. The last case is repeated to fill the last group."""

    def __init__(self, quadrature: Quadrature, cases: AlikeCases) -> None:
        case_count, port_count = cases.healthy.shape
        self._grouping = grouping = Grouping(in_vectors=port_count**2 * quadrature.steps <= MOST_WEIGHTS_IN_VECTORS)
        self.width = width = SIMD_WIDTH if grouping.in_vectors else 1
        filled = np.arange(width * math.ceil(case_count / width)).clip(max=case_count - 1)
        ports = cases.ports.take((port_count * filled[:, None] + np.arange(port_count)).ravel())
        self.conducted_s = np.full(ports.windows_s.shape, np.nan)
        tables = ports.windows_s, ports.restrike_volts, ports.burn_s, self.conducted_s
        self._windows = [each.reshape(-1, width, port_count, *each.shape[1:]) for each in tables]
        self._laws = new_laws(ports, port_count, width)
        healthy_peak = math.sqrt(2) * cases.healthy[filled]
        self._states = new_states(ports, healthy_peak, cases.omega[filled], quadrature.step_s, width)
        self._history = new_history(port_count, quadrature.steps, grouping)
        self._delayed_steps = quadrature.delayed_steps
        self._work = Stepping(
            step_s=quadrature.step_s,
            half_cycle_s=quadrature.half_cycle_s,
            settling_s=quadrature.settling_s,
            undamping=quadrature.undamping,
            as_in_phasors=grouping.real_empty(quadrature.steps),
            instant=grouping.real_empty(port_count, port_count),
            factors=grouping.real_empty(port_count, port_count),
        )

    def step(self, group: int, damped_weights: Real, earth_ohm: Real) -> tuple[Real, Real]:
        """The group's u over `undamping` (port, step, case), and its `PortResults.as_in_phasors`.

        `damped_weights` are as `step_group` takes them, and `earth_ohm` is (case, port, port).
        """
        case_count, port_count, _ = earth_ohm.shape
        step_group(
            damped_weights,
            earth_ohm.swapaxes(0, 1).copy(),
            self._grouping.groups(np.arange(case_count)),
            self._laws[group],
            self._states[group],
            Windows._make(each[group] for each in self._windows),
            self._work,
            self._history,
        )
        inputs = self._history.inputs.view(float).reshape(port_count, -1, self.width)
        as_in_phasors = self._work.as_in_phasors.view(float).reshape(-1, self.width)
        return inputs[..., :case_count], as_in_phasors[self._delayed_steps, :case_count].T


def _linear_closings(quadrature: Quadrature, cases: AlikeCases, to_earth: Real) -> LinearClosings:
    port_count = to_earth.shape[1]
    omega, rows = np.unique(cases.omega, return_inverse=True)
    return LinearClosings(
        is_taken_out=cases.loses_closing,
        rows=rows,
        healthy=cases.healthy,
        r_ohm=cases.ports.slope[:, 0].reshape(-1, port_count).copy(),
        to_earth=to_earth,
        earth_ohm=cases.ports.earth_ohm[::port_count].copy(),
        excitation=quadrature.switched_on(omega if cases.loses_closing.any() else omega[:0]),
        inverse=simd_zeros(port_count**2),
    )


class _Branches(NamedTuple):
    """What lies between the network and each port. Arrays of (port, case), as in `PortTable`."""

    series_ohm: Real
    series_h: Real
    is_core: Mask

    def added_to(self, response: Complex, some: slice, s: Complex) -> Complex:
        """H (port, port, case, frequency) of `some` cases, with those in series. A core's voltage becomes its flux."""
        series_ohm, series_h, is_core = (each[:, some, None] for each in self)
        if series_ohm.any() or series_h.any():
            own = np.arange(len(response))
            response[own, own] += series_ohm + series_h * s
        if is_core.any():
            response *= np.where(is_core, 1 / s, 1)[:, None]
        return response


def _steady_inputs(response: Complex, slope: Real, healthy: Complex) -> Complex:
    """The phasors u (case, port) of (H + slope)·u = y0, with u = 0 where the slope is NaN."""
    is_active = np.isfinite(slope)
    matrix = response * (is_active[:, :, None] & is_active[:, None, :])
    matrix += np.where(is_active, slope, 1)[:, :, None] * np.eye(slope.shape[1])
    return np.asarray(np.linalg.solve(matrix, (healthy * is_active)[..., None])[..., 0], complex)


def _first_cycle(quadrature: Quadrature, damped_inputs: Real, omega: Real) -> Complex:
    """(case, port): the RMS fundamental of the inputs (port, step, case), in the first nominal cycle."""
    count = round(2 * quadrature.half_cycle_s / quadrature.step_s)
    angles = omega[:, None] * quadrature.step_s * (np.arange(count) + 0.5)
    weights = np.exp(-1j * angles) * (quadrature.undamping[:count] * math.sqrt(2) / count)
    by_case = np.moveaxis(damped_inputs[:, :count], 2, 0).copy()
    return np.asarray(by_case @ weights[..., None], complex)[..., 0]


@kernel
def _gather(real: Real, imag: Real, at_ports: Complex) -> None:
    """Fill H (port, port, case, frequency) from the parts of `AlikeCases.responses`."""
    case_count, vectors, _, port_count, _ = real.shape
    for case in range(case_count):
        for vector in range(vectors):
            for port in range(port_count):
                for other in range(port_count):
                    into = at_ports[port, other, case, vector * SIMD_WIDTH :]
                    for k in range(SIMD_WIDTH):
                        into[k] = complex(real[case, vector, port, other, k], imag[case, vector, port, other, k])
