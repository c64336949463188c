"""A switched capacitor bank's control, as OpenDSS's CapControl acts."""

import numpy as np

from ....feeders.controls import CapacitorControl
from ....package.arrays import Complex, Index, Real
from ..numerics.compiling import Record, inlined
from .control_queue import ACTION, take_if_due, update_queue
from .sensing import INSTRUMENT, SENSOR, SensorLayout, magnitude, power_va, secondary_magnitude

QUANTITIES = ("voltage", "current", "kvar", "power_factor")
VOLTAGE, CURRENT, KVAR, POWER_FACTOR = range(len(QUANTITIES))
NO_OVERRIDE_V = (-np.inf, np.inf)

# `CapacitorControl` of feeders/controls.py, as a record that compiled code can read.
_NUMBERS = ("on", "off", "on_delay_s", "off_delay_s", "dead_time_s", "opened_at_start")
BANK = np.dtype(
    [
        ("sensor", SENSOR),
        ("voltage", INSTRUMENT),
        ("current", INSTRUMENT),
        ("quantity", np.int64),
        ("step_count", np.int64),
        ("least_v", float),  # `override_v`
        ("most_v", float),
        ("first_step_kvar", float),  # `least_kvar`
        ("later_step_kvar", float),
        *((name, float) for name in _NUMBERS),
    ]
)
# One bank in one condition. It starts as all 0.
BANK_STATE = np.dtype([("move", ACTION), ("is_closing", bool), ("has_opened", bool)], align=True)


def bank_record(control: CapacitorControl, layout: SensorLayout) -> tuple[object, ...]:
    """Its record of BANK."""
    first_voltage, first_current, _ = sensor = layout.add_sensor(control.sensor)
    return (
        sensor,
        layout.add_instrument(control.voltage, first_voltage),
        layout.add_instrument(control.current, first_current),
        QUANTITIES.index(control.quantity),
        len(control.steps),
        *(control.override_v or NO_OVERRIDE_V),
        *control.least_kvar,
        *(getattr(control, name) for name in _NUMBERS),
    )


@inlined
def sample_bank(
    control: Record, state: Record, steps: Index, phases: np.ndarray, sensed: Complex, settings: Real
) -> float:
    """Read the sensor, and return when the next action is due, in seconds. `steps` are its rows of `settings`."""
    steps_in = 0
    for step in range(control.step_count):
        steps_in += settings[steps[step]] > 0
    some_in = steps_in > 0
    some_out = steps_in < control.step_count

    voltage_v = secondary_magnitude(control.voltage, phases, sensed)[0]
    wants_more, wants_less = _demand(control, some_in, voltage_v, phases, sensed)
    too_low = not some_in and voltage_v < control.least_v
    too_high = some_in and voltage_v > control.most_v
    opens = too_high or (wants_less and some_in)
    closes = too_low or (wants_more and some_out and not opens)

    state.is_closing = closes
    dead_time_s = control.dead_time_s if state.has_opened or control.opened_at_start else 0.0
    delay_s = control.on_delay_s + dead_time_s if closes else control.off_delay_s
    return update_queue(state.move, closes or opens, delay_s)


@inlined
def switch_bank(control: Record, state: Record, steps: Index, now_s: float, settings: Real) -> None:
    """If that is due by `now_s`, close the first step that is out, or open the last that is in."""
    if not take_if_due(state.move, now_s):
        return
    for rank in range(control.step_count):
        setting = steps[rank if state.is_closing else control.step_count - 1 - rank]
        if (settings[setting] > 0) != state.is_closing:
            settings[setting] = 1.0 if state.is_closing else 0.0
            break
    if control.step_count == 1 and not state.is_closing:  # OpenDSS gives a bank of several steps no dead time
        state.has_opened = True


@inlined
def _demand(control: Record, some_in: bool, voltage_v: float, phases: np.ndarray, sensed: Complex) -> tuple[bool, bool]:
    """Whether the measured quantity asks for one more step, and whether for one less."""
    if control.quantity == VOLTAGE:
        return voltage_v < control.on, voltage_v > control.off
    if control.quantity == CURRENT:
        current_a = secondary_magnitude(control.current, phases, sensed)[0]
        return current_a > control.on, current_a < control.off
    sensed_va = power_va(control.sensor, sensed)
    kvar = sensed_va.imag / 1e3
    if control.quantity == KVAR:
        return kvar > control.on, kvar < control.off
    power_factor = abs(sensed_va.real) / magnitude(sensed_va) if kvar else 1.0
    if kvar < 0:  # leading runs from 1 to 2
        power_factor = 2 - power_factor
    is_enough = kvar > (control.later_step_kvar if some_in else control.first_step_kvar)
    return power_factor < control.on and is_enough, power_factor > control.off
