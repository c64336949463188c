"""A step-voltage regulator's control, as OpenDSS's RegControl acts."""

from dataclasses import astuple, fields

import numpy as np

from ....feeders.controls import Regulator, Reversal, Target
from ....package.arrays import Complex, Real
from ..numerics.compiling import Record, inlined, subroutine
from .control_queue import ACTION, NEVER, take_if_due, update_queue
from .sensing import INSTRUMENT, SENSOR, SensorLayout, magnitude, power_va, secondary_magnitude, secondary_phasor

TAP_SHARE = 0.7  # it goes this share of the way in one move, so that regulators in series do not overshoot
MOST_SPEED_UP = 10.0  # an inverse-time delay is divided by the error in half bands, but by no more than this
LEAST_ERROR = 1e-9  # in half bands, so that nothing is divided by 0

REVERSE_ACTIONS = ("source", "load", "neutral")
REGULATES_SOURCE, REGULATES_LOAD, RUNS_TO_NEUTRAL = range(len(REVERSE_ACTIONS))

# `Target`, `Reversal` and `Regulator` of feeders/controls.py, as records that compiled code can read.
_TARGET = np.dtype([(field.name, float) for field in fields(Target)])
_REVERSAL_NUMBERS = ("threshold_w", "delay_s", "neutral_delay_s", "at_start")
_REVERSAL = np.dtype([("action", np.int64), ("target", _TARGET), *((name, float) for name in _REVERSAL_NUMBERS)])
_NUMBERS = ("tap_per_v", "step", "min_tap", "max_tap", "most_steps", "delay_s", "inverse_time", "limit_v")
REGULATOR = np.dtype(
    [
        ("sensor", SENSOR),
        ("winding", INSTRUMENT),
        ("current", INSTRUMENT),
        ("remote", INSTRUMENT),
        ("target", _TARGET),
        ("reversal", _REVERSAL),
        ("setting", np.int64),
        *((name, float) for name in _NUMBERS),
    ]
)
# One regulator in one condition. It starts as all 0.
REGULATOR_STATE = np.dtype([("move", ACTION), ("change_direction", ACTION), ("wanted_steps", float)])


def regulator_record(control: Regulator, layout: SensorLayout) -> tuple[object, ...]:
    """Its record of REGULATOR. One that never reverses has a threshold of NEVER."""
    first_voltage, first_current, _ = sensor = layout.add_sensor(control.sensor)
    reversal = control.reversal or Reversal("load", control.target, NEVER, NEVER, NEVER, at_start=False)
    reversal_numbers = (getattr(reversal, name) for name in _REVERSAL_NUMBERS)
    return (
        sensor,
        layout.add_instrument(control.winding, first_voltage),
        layout.add_instrument(control.current, first_current),
        layout.add_instrument(control.remote, first_voltage),
        astuple(control.target),
        (REVERSE_ACTIONS.index(reversal.action), astuple(reversal.target), *reversal_numbers),
        control.setting,
        *(getattr(control, name) for name in _NUMBERS),
    )


@inlined
def sample_regulator(control: Record, state: Record, phases: np.ndarray, sensed: Complex, settings: Real) -> float:
    """Read the sensor, and return when the next action is due, in seconds."""
    tap = settings[control.setting]
    steps, sensed_v = _steps_to_target(control, control.target, phases, sensed, 1.0)
    delay_s = control.delay_s
    if control.inverse_time:
        half_bands = 2 * abs(control.target.voltage_v - sensed_v) / control.target.band_v
        delay_s /= min(max(half_bands, LEAST_ERROR), MOST_SPEED_UP)

    reversal = control.reversal
    direction_due_s = NEVER
    if reversal.threshold_w < NEVER:
        is_reversed = (state.change_direction.times_taken + int(reversal.at_start)) % 2 == 1
        forward_w = -power_va(control.sensor, sensed).real
        against_w = forward_w if is_reversed else -forward_w
        direction_due_s = update_queue(state.change_direction, against_w > reversal.threshold_w, reversal.delay_s)
        if is_reversed and reversal.action == RUNS_TO_NEUTRAL:
            steps = np.rint((1 - tap) / control.step)
            delay_s = reversal.neutral_delay_s
        elif is_reversed and reversal.action == REGULATES_SOURCE:
            steps = -_steps_to_target(control, reversal.target, phases, sensed, tap)[0]
        elif is_reversed:
            steps = _steps_to_target(control, reversal.target, phases, sensed, 1.0)[0]

    state.wanted_steps = steps
    can_move = (steps > 0 and tap < control.max_tap) or (steps < 0 and tap > control.min_tap)
    return min(update_queue(state.move, can_move, delay_s), direction_due_s)


@inlined
def move_regulator(control: Record, state: Record, now_s: float, settings: Real) -> None:
    """Take the actions that are due by `now_s`, changing `settings`."""
    take_if_due(state.change_direction, now_s)
    if take_if_due(state.move, now_s):
        # Multiplying by the step and dividing again rounds as OpenDSS does, where the share is a whole number.
        steps = np.trunc(TAP_SHARE * abs(state.wanted_steps * control.step) / control.step)
        change = min(max(steps, 1.0), control.most_steps) * control.step
        tap = settings[control.setting] + np.copysign(change, state.wanted_steps)
        settings[control.setting] = min(max(tap, control.min_tap), control.max_tap)


@subroutine
def _steps_to_target(
    control: Record, target: Record, phases: np.ndarray, sensed: Complex, tap: float
) -> tuple[float, float]:
    """The steps that would centre the sensed voltage, or 0 inside the band; and that voltage.

    With line-drop compensation it is |V − (R + jX)·I|, for the current I that leaves the winding. Dividing by `tap`
    refers it to the source side.
    """
    phase = secondary_magnitude(control.winding, phases, sensed)[1] if control.winding.phases > 1 else 0
    winding_v = secondary_phasor(control.winding, phase, phases, sensed)
    outflow_pu = -secondary_phasor(control.current, phase, phases, sensed)
    if control.remote.phases:
        sensed_v = secondary_magnitude(control.remote, phases, sensed)[0]
    elif target.z_v:
        sensed_v = abs(magnitude(winding_v) - magnitude(outflow_pu) * target.z_v)
    else:
        sensed_v = magnitude(winding_v - complex(target.r_v, target.x_v) * outflow_pu)
    sensed_v /= tap

    boost_v = target.voltage_v - sensed_v
    boost_v = boost_v if abs(boost_v) > target.band_v / 2 else 0.0
    if 0 < control.limit_v < magnitude(winding_v):
        boost_v = control.limit_v - magnitude(winding_v)
    return np.rint(boost_v * control.tap_per_v / control.step), sensed_v
