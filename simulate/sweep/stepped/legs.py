"""A fault's branches as ports: one from each of its phases to its star point, or a single one between two phases."""

import math
from collections.abc import Mapping

import numpy as np

from ....package.arrays import Complex, Index, Mask, Real
from ....package.fault_types import BY_CODE
from ...solver.faults.arc import SQUARE_WAVE_FUNDAMENTAL
from ...solver.stepping.ports import FLOATING_OHM, MOST_STRIKES_A_HALF_CYCLE, PortTable, new_ports, with_windows
from ...solver.stepping.quadrature import Quadrature
from ...study.keys import Study
from .surfaces import HIGH_IMPEDANCE, burning_windows, conducted_share
from .voltages import IS_PHASE_TO_PHASE, leg_peak_volts

FALL_CYCLES = 1.0  # until a broken conductor touches earth. It has parted by then; a real one falls for about a second
LEAST_LAG_STEPS = 2  # an arc whose conductance lags by less has none
NO_CURRENT_A = 1e-9

_FIRST_PHASE = np.array([(*each.phases, 0)[0] for each in BY_CODE])
_PHASE_COUNT = np.array([len(each.phases) * each.has_resistance for each in BY_CODE])
_IS_EARTHED = np.array([each.earthed for each in BY_CODE])
# (code of a fault type,): when its branches begin
CONTACT_CYCLES = FALL_CYCLES * np.array([each.breaks_line and each.earthed for each in BY_CODE])


def fault_legs(
    study: Study, quadrature: Quadrature, first_index: int, labels: Mapping[str, np.ndarray], at: Index, v_pre: Complex
) -> PortTable:
    """The branches of the cases `at`, among `labels` by case that begin with the study's case `first_index`.

    `v_pre` (case of `at`, phase) are the RMS volts at each before it.
    """
    own, phase, stage = _branches(study, labels["fault_type"][at], v_pre != 0)
    case = at[own]
    code = labels["fault_type"][case]

    def label(name: str, default: float) -> Real:
        return labels[name][case].astype(float) if name in labels else np.full(len(case), default)

    cycle_s = 1 / quadrature.nominal_hz
    is_restriking = "restrike_pu" in labels
    start_s = cycle_s * (stage * label("spread_cycles", 0.0) + CONTACT_CYCLES[code])
    end_s = cycle_s * (label("duration_cycles", 0.0 if is_restriking else np.inf) + CONTACT_CYCLES[code])
    resistance_ohm = label("resistance_ohm", 0.0)
    arc_volts = label("arc_volts", 0.0)
    arc_time_s = label("arc_time_ms", 0.0) / 1e3
    lags = (arc_time_s >= LEAST_LAG_STEPS * quadrature.step_s) & (arc_volts > 0)
    is_on_surface = label("fault_model", 0) == HIGH_IMPEDANCE
    phases = np.eye(3)[phase] - np.eye(3)[phase - 1] * IS_PHASE_TO_PHASE[code, None]
    open_v = abs((phases * v_pre[own]).sum(axis=1))
    steady_ohm = resistance_ohm + _steady_ohm(arc_volts, open_v, abs(labels["i_short"][case, phase]), is_on_surface)
    ports = new_ports(
        case,
        quadrature.half_cycles,
        phase=phase,
        phases=phases,
        series_h=label("reactance_ohm", 0.0) * cycle_s / (2 * np.pi),
        earth_ohm=np.where(_IS_EARTHED[code], label("earth_resistance_ohm", 0.0), FLOATING_OHM),
        slope=resistance_ohm[:, None],
        positive=(arc_volts * ~lags)[:, None],
        negative=(arc_volts * ~lags)[:, None],
        arc_volts=arc_volts,
        arc_time_s=arc_time_s * lags,
        windows_s=_within(np.array([[[0.0, np.inf]]]), start_s, end_s),
        steady_slope=np.where(stage == 0, steady_ohm, np.nan),
    )
    if is_restriking:
        restrike_volts = label("restrike_pu", 0.0) * leg_peak_volts(study.circuit, labels, case)
        ports = ports._replace(restrike_volts=restrike_volts, burn_s=end_s)
        ports = with_windows(ports, MOST_STRIKES_A_HALF_CYCLE * quadrature.half_cycles)
    if is_on_surface.any():
        on = np.flatnonzero(is_on_surface)
        windows = burning_windows(study, first_index + case[on], labels["surface"][case[on]], quadrature.half_cycles)
        ports = with_windows(ports, windows.shape[1])
        windows_s = windows * quadrature.half_cycle_s + start_s[on, None, None]
        ports.windows_s[on] = _within(windows_s, start_s[on], end_s[on])
        asymmetry = labels["arc_asymmetry"][case[on], None]
        ports.slope[on] = labels["half_cycle_ohm"][case[on]]
        ports.positive[on] = labels["half_cycle_volts"][case[on]] * (1 - asymmetry)
        ports.negative[on] = labels["half_cycle_volts"][case[on]] * (1 + asymmetry)
    return ports


def _branches(study: Study, codes: Index, is_live: Mask) -> tuple[Index, Index, Index]:
    """For each branch of these faults: its fault, its phase, and its stage, which is 0 unless it is spread to.

    `is_live` is (fault, phase). A branch is named for the phase that it brings in, so the first phase of AB has none.
    """
    phase_count = _PHASE_COUNT[codes]
    final_count = np.maximum(phase_count, study.faults.spread_phases) if study.faults.spread_cycles else phase_count
    order = np.arange(3)
    is_live_in_order = np.take_along_axis(is_live, (_FIRST_PHASE[codes, None] + order) % 3, axis=1)
    has_leg = (order >= IS_PHASE_TO_PHASE[codes, None]) & (order < final_count[:, None])
    fault, rank = np.nonzero(has_leg & ((order < phase_count[:, None]) | is_live_in_order))
    phase = (_FIRST_PHASE[codes[fault]] + rank) % 3
    stage = (rank + 1 - phase_count[fault]).clip(min=0)
    return fault, phase, stage


def _within(windows_s: Real, start_s: Real, end_s: Real) -> Real:
    """What lies from `start_s` to `end_s` (port,) of the windows (port, window, start or end)."""
    starts_s = np.maximum(windows_s[..., 0], start_s[:, None])
    ends_s = np.minimum(windows_s[..., 1], end_s[:, None])
    return np.where((starts_s <= ends_s)[..., None], np.stack([starts_s, ends_s], axis=-1), np.inf)


def _steady_ohm(arc_volts: Real, open_v: Real, current_a: Real, is_on_surface: Mask) -> Real:
    """The resistance that the phasor solution gave each arc: its fundamental voltage over the RMS current there."""
    on_surface_v = open_v * (1 - conducted_share(arc_volts / (math.sqrt(2) * open_v)))
    fundamental_v = np.where(is_on_surface, on_surface_v, SQUARE_WAVE_FUNDAMENTAL * arc_volts)
    return fundamental_v / np.maximum(current_a, NO_CURRENT_A)
