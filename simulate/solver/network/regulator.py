"""A step-voltage regulator's control, as OpenDSS's RegControl acts, in many conditions at once."""

import numpy as np

from ....feeders.controls import Regulator, Target
from ....package.arrays import Complex, Index, Real
from .control_queue import NEVER, QueuedAction
from .sensing import power_va, secondary_magnitude, secondary_phasors

TAP_SHARE = 0.7  # it goes this share of the way in one move, so that regulators in series do not overshoot
MOST_SPEED_UP = 10  # an inverse-time delay is divided by the error in half bands, but by no more than this
LEAST_ERROR = 1e-9  # in half bands, so that nothing is divided by 0


class RegulatorState:
    def __init__(self, control: Regulator, conditions: int) -> None:
        self.control = control
        self.move = QueuedAction(conditions)
        self._change_direction = QueuedAction(conditions)
        self._wanted_steps = np.zeros(conditions)
        self._reversed = np.full(conditions, control.reversal is not None and control.reversal.at_start)

    def sample(self, rows: Index, settings: Real, volts: Complex, amperes: Complex) -> Real:
        """Read the sensor in the conditions `rows`, and return when the next action is due in each, in seconds."""
        control = self.control
        tap = settings[:, control.setting]
        steps, sensed_v = self._steps_to_target(control.target, volts, amperes)
        delay_s = control.delay_s
        if control.inverse_time:
            half_bands = 2 * abs(control.target.voltage_v - sensed_v) / control.target.band_v
            delay_s = delay_s / np.clip(half_bands, LEAST_ERROR, MOST_SPEED_UP)

        direction_due_s = NEVER
        if reversal := control.reversal:
            is_reversed = self._reversed[rows]
            forward_w = -power_va(volts, amperes).real
            against_w = np.where(is_reversed, forward_w, -forward_w)
            direction_due_s = self._change_direction.update(rows, against_w > reversal.threshold_w, reversal.delay_s)
            if reversal.action == "neutral":
                reversed_steps = np.round((1 - tap) / control.step)
                delay_s = np.where(is_reversed, reversal.neutral_delay_s, delay_s)
            elif reversal.action == "source":
                reversed_steps = -self._steps_to_target(reversal.target, volts, amperes, tap)[0]
            else:
                reversed_steps = self._steps_to_target(reversal.target, volts, amperes)[0]
            steps = np.where(is_reversed, reversed_steps, steps)

        self._wanted_steps[rows] = steps
        can_move = ((steps > 0) & (tap < control.max_tap)) | ((steps < 0) & (tap > control.min_tap))
        return np.minimum(self.move.update(rows, can_move, delay_s), direction_due_s)

    def act(self, rows: Index, now_s: Real, settings: Real) -> None:
        """Take the actions that are due by `now_s` in the conditions `rows`, changing `settings`."""
        control = self.control
        if control.reversal:
            self._reversed[self._change_direction.pop(rows, now_s)] ^= True
        due = self.move.pop(rows, now_s)
        if not len(due):
            return
        wanted = self._wanted_steps[due]
        # Multiplying by the step and dividing again rounds as OpenDSS does, where the share is a whole number.
        taken = np.trunc(TAP_SHARE * abs(wanted * control.step) / control.step)
        change = np.sign(wanted) * np.clip(taken, 1, control.most_steps) * control.step
        tap = settings[due, control.setting] + change
        settings[due, control.setting] = np.clip(tap, control.min_tap, control.max_tap)

    def _steps_to_target(
        self, target: Target, volts: Complex, amperes: Complex, tap: Real | float = 1.0
    ) -> tuple[Real, Real]:
        """The steps that would centre the sensed voltage, or 0 inside the band; and that voltage.

        With line-drop compensation it is |V − (R + jX)·I|, for the current I that leaves the winding. Dividing by `tap`
        refers it to the source side.
        """
        control = self.control
        phase_v = secondary_phasors(control.winding, volts)
        chosen = np.s_[:, 0]
        if phase_v.shape[1] > 1:
            pick = np.argmin if control.winding.pick == "min" else np.argmax
            chosen = np.arange(len(phase_v)), pick(abs(phase_v), axis=1)
        winding_v = phase_v[chosen]
        outflow_pu = -secondary_phasors(control.current, amperes)[chosen]
        if control.remote:
            sensed_v = secondary_magnitude(control.remote, volts)
        elif target.z_v:
            sensed_v = abs(abs(winding_v) - abs(outflow_pu) * target.z_v)
        else:
            sensed_v = abs(winding_v - complex(target.r_v, target.x_v) * outflow_pu)
        sensed_v = sensed_v / tap

        boost_v = target.voltage_v - sensed_v
        boost_v = np.where(abs(boost_v) > target.band_v / 2, boost_v, 0.0)
        if control.limit_v > 0:
            boost_v = np.where(abs(winding_v) > control.limit_v, control.limit_v - abs(winding_v), boost_v)
        return np.round(boost_v * control.tap_per_v / control.step), sensed_v
