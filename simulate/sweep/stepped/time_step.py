"""Choosing a study's time step, from how hard it switches and how much its network rings.

The steps put ringing a little low in frequency. How much that shows on a network is measured: a few trial faults are
closed at the longest step, and compared with their linear records, which have no such error.
"""

from dataclasses import replace

import numpy as np

from ....package.arrays import Index
from ....package.fault_types import BY_NAME
from ...solver.faults.cases import FaultCases
from ...solver.network.operating import Operating
from ...solver.stepping.quadrature import Quadrature
from ...solver.stepping.stepped import SteppedSolver
from ...solver.waveforms.fault_closings import fault_closings
from ...solver.waveforms.laplace import Transform
from ...solver.waveforms.passive_network import PassiveNetwork
from ...solver.waveforms.transient import TransientSolver, meter_peaks
from ...study.keys import Study, Waveforms
from ...study.values import bounds
from .labels import is_abrupt

# What sets off the ringing, as the arc voltage that needs an equally short step.
ABRUPT_V = 6400.0
SURFACE_V = 400.0
REIGNITION_PEAK = 2.0  # of an arc that lags, over its arc_volts
TRIAL_FAULTS = 16
TRIAL_CYCLES = 2.0
MILD_ERROR = 0.012  # of the peak voltage, in the trial. On a network with more, each jump counts as larger
RINGING_EXPONENT = 1.4  # by that error over the mild one, to this power. Both were set by halving the step

_TO_EARTH = np.array([BY_NAME[name].code for name in ("AG", "BG", "CG")], np.int8)


def choose_quadrature(study: Study, passive: PassiveNetwork, operating: Operating, places: Index) -> Quadrature:
    """Going by one switch state `passive`, in one condition `operating`, and the `places` of the study's faults."""
    assert study.waveforms
    faults = study.faults
    lags = bounds(faults.arc_time_ms)[1] > 0
    jump_v = max(
        ABRUPT_V * is_abrupt(study),
        SURFACE_V * ("high_impedance" in faults.model),
        bounds(faults.arc_volts)[1] * ("arc" in faults.model) * (REIGNITION_PEAK if lags else 1),
    )
    if jump_v and not study.waveforms.step_us:
        trial = replace(study.waveforms, cycles_after=min(TRIAL_CYCLES, study.waveforms.cycles_after))
        jump_v *= np.fmax(1.0, _closing_error(trial, passive, operating, places) / MILD_ERROR) ** RINGING_EXPONENT
    return Quadrature(study.waveforms, study.circuit.frequency_hz, float(jump_v))


def _closing_error(waveforms: Waveforms, passive: PassiveNetwork, operating: Operating, places: Index) -> float:
    """The worst error in a meter's voltage, over its peak, for bolted earth faults at their own voltage's peak."""
    network = passive.whole
    bus_count, nominal_hz = network.places.bus_count, network.circuit.frequency_hz
    place = places[np.unique(np.linspace(0, len(places) - 1, TRIAL_FAULTS).astype(int))] if len(places) else places
    is_live = network.topology.energised[network.ports[place, :3]]
    place, phase = place[is_live.any(axis=1)], is_live[is_live.any(axis=1)].argmax(axis=1)
    if not len(place):
        return 0.0
    rows = np.zeros(len(place), np.int64)
    bolted_ohm = np.zeros(len(place))
    cases = FaultCases(
        condition_index=rows,
        fault_type=_TO_EARTH[phase],
        bus_index=np.where(place < bus_count, place, -1),
        line_index=np.where(place < bus_count, -1, place - bus_count),
        position=np.full(len(place), 0.5),
        resistance_ohm=bolted_ohm,
        earth_resistance_ohm=bolted_ohm,
    )
    before = network.before_fault(operating)
    points = passive.points(operating, before, cases, rows, np.ones(len(place), complex))
    to_peak = np.exp(-1j * np.angle(points.v_pre[np.arange(len(place)), phase]))
    closings = fault_closings(cases, points._replace(v_pre=points.v_pre * to_peak[:, None]), rows)
    batch = passive.in_conditions(operating, before)

    transients = TransientSolver(passive, False, Transform(waveforms, nominal_hz), len(rows))
    peaks = meter_peaks(before.readings[rows], before.readings[rows])
    linear_v, _ = transients.closing_response(batch, closings, rows, peaks)
    stepped_v, _ = SteppedSolver(passive, Quadrature(waveforms, nominal_hz, 0.0)).closing_response(batch, closings)
    error_v = abs(linear_v - stepped_v).max(axis=(0, 2))
    peak_v = peaks[0, : len(error_v)]
    return float((error_v[peak_v > 0] / peak_v[peak_v > 0]).max(initial=0.0))
