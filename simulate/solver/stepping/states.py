"""What is kept of each port while a group of cases is stepped, and the rare changes to it: starting, and stopping.

A record of `simd_records` holds one port of every case in the group. All its fields are real, so a flag is 0 or 1.
"""

import math
from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Real
from ..numerics.compiling import subroutine
from ..numerics.simd import SimdArray
from ..numerics.simd_records import simd_records
from .ports import MOST_STRIKES_A_HALF_CYCLE, NO_POLE, PortTable

STRUCK_S = 1.0  # the conductance of a lagging arc when it strikes

LAW = ("slope", "positive", "negative")  # as in `PortTable`
STATE = (
    *LAW,
    "is_pole",
    "conducts",  # it is inside a window, or has not yet met a current zero since
    "conducts_in_phasors",  # what `conducts` is in the stored phasors; NaN if they do not depend on it
    "sign",  # of u, while the port is active; else 0
    "stops",  # it has just met the current zero at which it stops
    "window",  # the present one, or else the next
    "start_s",  # of the next window; infinite while the port conducts
    "strike_volts",  # at which it would start before then; likewise
    "end_s",  # of the present window
    "healthy_real",  # the phasor whose real part is y0 at the next step
    "healthy_imag",
    "turn_real",  # exp(jωh), by which that turns in a step
    "turn_imag",
    "offset",  # what is taken off y0: for a core, its value at time 0
    "free",
    "u",
    "y",
    "last_a",  # its current at the step before
    "arc_volts",  # of a lagging arc
    "arc_s",  # its conductance
    "arc_kept",  # exp(-h/τ), or 0 if there is none
)


class Windows(NamedTuple):
    """When the ports of one group conduct. Arrays of (case, port, ...), as in `PortTable`."""

    planned_s: Real  # (..., window, start or end)
    restrike_volts: Real
    burn_s: Real
    conducted_s: Real  # (..., window, start or end): is filled with when each really began and ended; else NaN


def in_groups(by_case: np.ndarray, width: int) -> np.ndarray:
    """(group, ..., case of the group), from (case, ...)."""
    return np.moveaxis(by_case.reshape(-1, width, *by_case.shape[1:]), 1, -1)


def new_laws(ports: PortTable, port_count: int, width: int) -> SimdArray:
    """(group, port, half cycle): the ports' tables, for cases of `port_count` ports in groups of `width`."""
    half_cycles = ports.slope.shape[1]
    laws = simd_records((len(ports.case) // (width * port_count), port_count, half_cycles), LAW, width)
    for name in LAW:
        laws[name] = in_groups(getattr(ports, name).reshape(-1, port_count, half_cycles), width)
    return laws


def new_states(ports: PortTable, healthy: Complex, omega: Real, step_s: float, width: int) -> SimdArray:
    """(group, port): just before time 0, when only the poles conduct.

    y0 is the real part of `healthy` (case, port) times exp(jωt), where `omega` (case,) is in rad/s.
    """
    case_count, port_count = healthy.shape
    is_pole = ports.pole_part != NO_POLE
    step_rad = step_s * omega.repeat(port_count)
    at_time_0 = healthy.ravel()
    at_step_0 = at_time_0 * np.exp(0.5j * step_rad)
    with np.errstate(divide="ignore"):
        arc_kept = np.exp(-step_s / ports.arc_time_s)
    by_port = {
        "is_pole": is_pole,
        "conducts": is_pole,
        "conducts_in_phasors": np.where(np.isnan(ports.steady_slope), np.where(is_pole, 1, np.nan), ~is_pole),
        "start_s": np.where(is_pole, np.inf, ports.windows_s[:, 0, 0]),
        "strike_volts": np.full(len(is_pole), np.inf),
        "end_s": ports.windows_s[:, 0, 1],
        "healthy_real": np.real(at_step_0),
        "healthy_imag": np.imag(at_step_0),
        "turn_real": np.cos(step_rad),
        "turn_imag": np.sin(step_rad),
        "offset": ports.is_core * at_time_0.real,
        "last_a": is_pole * at_time_0.real,
        "arc_volts": ports.arc_volts,
        "arc_kept": arc_kept,
    }
    states = simd_records((case_count // width, port_count), STATE, width)
    for name, values in by_port.items():
        states[name] = in_groups(values.reshape(healthy.shape), width)
    return states


@subroutine
def start_if_due(
    windows: Windows, port: int, state: np.recarray, now_s: float, step_s: float, half_cycle_s: float
) -> None:
    """In each case, begin the port's next window if its time has come or the gap breaks down."""
    for case in range(len(windows.burn_s)):
        window = int(state.window[case])
        conducted_s = windows.conducted_s[case, port]
        if now_s > state.start_s[case]:
            state.end_s[case] = windows.planned_s[case, port, window, 1]
            conducted_s[window, 0] = now_s - step_s / 2
        elif not abs(state.y[case]) > state.strike_volts[case]:
            continue
        elif now_s - conducted_s[window - 1, 1] < half_cycle_s / MOST_STRIKES_A_HALF_CYCLE:
            state.window[case] = window - 1  # it has only reignited, so the last window goes on
            conducted_s[window - 1, 1] = np.nan
        else:
            state.end_s[case] = now_s + windows.burn_s[case, port]
            conducted_s[window, 0] = now_s - step_s / 2
        state.conducts[case] = 1.0
        state.start_s[case] = np.inf
        state.strike_volts[case] = np.inf
        state.sign[case] = 0.0 if state.is_pole[case] else math.copysign(1.0, state.free[case])
        state.last_a[case] = 0.0
        state.arc_s[case] = STRUCK_S


@subroutine
def stop(windows: Windows, port: int, state: np.recarray, now_s: float, step_s: float) -> None:
    """In each case where the port `stops`, end its window and await the next."""
    for case in range(len(windows.burn_s)):
        if not state.stops[case]:
            continue
        window = int(state.window[case])
        windows.conducted_s[case, port, window, 1] = now_s - step_s / 2
        state.conducts[case] = 0.0
        state.sign[case] = state.is_pole[case]
        state.window[case] = window + 1
        if window + 1 < windows.planned_s.shape[2]:
            state.start_s[case] = windows.planned_s[case, port, window + 1, 0]
            state.strike_volts[case] = windows.restrike_volts[case, port]
