"""Stepping the ports through time, for a group of cases at once: one in each element of a SIMD vector.

With the past accounted for, the network gives y = free - w[0]·u at each step. The ports that are active add their law
(ports.py), which leaves a few linear equations:

    (w[0] + slope)·u = free - threshold

Which ports are active is guessed from the step before, and put right one port at a time. A case whose guess is right
already is only solved again to the same result, so none depends on the others in its group.
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Real
from ..numerics.compiling import inlined, kernel
from ..numerics.elementwise import absolute, any_of, negated, where
from ..numerics.simd import SimdArray, as_simd
from ..numerics.simd_records import as_vectors
from ..numerics.simd_rows import read
from .convolution import BLOCK_STEPS, PortHistory, earlier_in_block, pass_on
from .states import Windows, start_if_due, stop

MOST_GUESSES = 40  # in one step
HOLDING_A = 1e-3  # a smaller current counts as a current zero
LEAST_ARC_S = 1e-9


class Stepping(NamedTuple):
    """What the groups of cases with equally many ports share."""

    step_s: float
    half_cycle_s: float
    settling_s: float
    undamping: Real  # (step,): as in `Quadrature`
    as_in_phasors: SimdArray  # (step,): rises smoothly to 1 while the ports are as the stored phasors have them
    instant: SimdArray  # (port, port): w[0], with the leg to earth
    factors: SimdArray  # (port, port): workspace


@kernel
def step_group(
    damped_weights: Real,
    earth_ohm: Real,
    group: SimdArray,
    laws: SimdArray,
    own_states: SimdArray,
    windows: Windows,
    work: Stepping,
    history: PortHistory,
) -> None:
    """Fill `history.inputs` with u over `undamping`, and `work.as_in_phasors` and `windows.conducted_s`.

    Args:
        damped_weights: (port, port, case, step), w over `undamping`.
        earth_ohm: (port, case, port), what the leg to earth adds to w[0].
        group: (1,), which of those cases each element of a vector stands for.
        laws: (port, half cycle), from `new_laws`.
        own_states: (port,), from `new_states`.
        windows: those of each element.
        work: the time base, and workspace.
        history: workspace.
    """
    states = as_vectors(own_states)
    weights = as_simd(history.weights)
    inputs = as_simd(history.inputs)
    past = as_simd(history.past)
    instant = as_simd(work.instant)
    factors = as_simd(work.factors)
    port_count, steps = inputs.shape
    cases = as_simd(group)[0]
    for port in range(port_count):
        for other in range(port_count):
            for step in range(steps):
                weights[port, other, step] = read(damped_weights[port, other], cases, step) * work.undamping[step]
            instant[port, other] = weights[port, other, 0] + read(earth_ohm[port], cases, other)
        for step in range(steps):
            past[port, step] = 0.0

    share = 0.0
    has_changed = True
    is_over = False
    for step in range(steps):
        now_s = (step + 0.5) * work.step_s
        if step and step % BLOCK_STEPS == 0 and not is_over:
            is_over = _is_over(states, steps * work.step_s)
            if not is_over:
                pass_on(history, step)

        is_unlike_phasors = False
        for port in range(port_count):
            state = states[port]
            if not is_over:
                state.free = past[port, step] + _next_healthy(state) - earlier_in_block(weights, inputs, port, step)
                if any_of((now_s > state.start_s) | (absolute(state.y) > state.strike_volts)):
                    start_if_due(windows, port, own_states[port], now_s, work.step_s, work.half_cycle_s)
                    has_changed = True
                has_changed |= _read_law(as_vectors(laws)[port], now_s / work.half_cycle_s, state)
            is_unlike_phasors |= absolute(state.conducts - state.conducts_in_phasors) > 0.0
        share += (where(is_unlike_phasors, 0.0, 1.0) - share) * (work.step_s / work.settling_s)
        as_simd(work.as_in_phasors)[step] = share

        for _ in range(0 if is_over else MOST_GUESSES):
            if has_changed:
                _factorise(instant, states, factors)
            _solve(instant, states, factors)
            is_changed = _correct_guess(states)
            for port in range(port_count):
                stops = _is_at_last_zero(states[port], now_s) & negated(is_changed)
                if any_of(stops):
                    states[port].stops = where(stops, 1.0, 0.0)
                    stop(windows, port, own_states[port], now_s, work.step_s)
                    is_changed |= stops
            has_changed = any_of(is_changed)
            if not has_changed:
                break

        for port in range(port_count):
            inputs[port, step] = states[port].u
            _remember(states[port])

    for port in range(port_count):
        for step in range(steps):
            inputs[port, step] *= 1.0 / work.undamping[step]


@inlined
def _is_over(states: np.recarray, last_s: float) -> bool:
    """Whether every input will stay at 0: each shunt branch is out for good, and each pole is closed for good."""
    goes_on = False
    for port in range(len(states)):
        state = states[port]
        goes_on |= absolute(state.u) + absolute(state.conducts - state.is_pole) > 0.0
        goes_on |= (where(state.is_pole > 0.0, state.end_s, state.start_s) < last_s) | (state.strike_volts < np.inf)
    return not any_of(goes_on)


@inlined
def _next_healthy(state: np.recarray) -> float:
    """y0 at this step. Its phasor is then turned on to the next."""
    phasor = complex(state.healthy_real, state.healthy_imag)
    turned = phasor * complex(state.turn_real, state.turn_imag)
    state.healthy_real = turned.real
    state.healthy_imag = turned.imag
    return phasor.real - state.offset


@inlined
def _read_law(laws: np.recarray, half_cycles: float, state: np.recarray) -> bool:
    """Take the port's slope and thresholds from between two columns. Returns whether the slope has changed."""
    column = np.int64(half_cycles)
    left = laws[np.uint64(column)]
    right = laws[np.uint64(column + 1)]
    along = half_cycles - column
    slope = left.slope + along * (right.slope - left.slope)
    state.positive = left.positive + along * (right.positive - left.positive)
    state.negative = left.negative + along * (right.negative - left.negative)
    lags = state.conducts * state.arc_kept > 0.0
    if any_of(lags):
        slope += where(lags, 1.0 / state.arc_s, 0.0)
    has_changed = any_of(absolute(slope - state.slope) > 0.0)
    state.slope = slope
    return has_changed


@inlined
def _factorise(instant: Real, states: np.recarray, factors: Real) -> None:
    """L, 1/D and U of w[0] + slope, among the active ports. A passive network needs no pivoting."""
    count = len(states)
    for i in range(count):
        for j in range(count):
            factors[i, j] = instant[i, j] * absolute(states[i].sign * states[j].sign)
        factors[i, i] += where(absolute(states[i].sign) > 0.0, states[i].slope, 1.0)
    for k in range(count):
        factors[k, k] = 1.0 / factors[k, k]
        for i in range(k + 1, count):
            factors[i, k] *= factors[k, k]
            for j in range(k + 1, count):
                factors[i, j] -= factors[i, k] * factors[k, j]


@inlined
def _solve(instant: Real, states: np.recarray, factors: Real) -> None:
    """u and y of each port, if the guess of the active ones is right."""
    count = np.uint64(len(states))
    for i in range(count):
        state = states[i]
        u = where(state.sign < 0.0, state.free + state.negative, 0.0)
        u = where(state.sign > 0.0, state.free - state.positive, u)
        for j in range(i):
            u -= factors[i, j] * states[j].u
        state.u = u
    for back in range(count):
        i = count - back - np.uint64(1)
        u = states[i].u
        for j in range(i + np.uint64(1), count):
            u -= factors[i, j] * states[j].u
        states[i].u = u * factors[i, i]
    for i in range(count):
        y = states[i].free
        for j in range(count):
            y -= instant[i, j] * states[j].u
        states[i].y = y


@inlined
def _correct_guess(states: np.recarray) -> bool:
    """In each case, change the first shunt branch whose solution breaks its law. Returns where there was one."""
    is_changed = False
    for port in range(len(states)):
        state = states[port]
        has_gap = (state.conducts > state.is_pole) & (absolute(state.positive + state.negative) > 0.0)
        is_above = state.y > state.positive
        is_below = state.y + state.negative < 0.0
        reverses = state.sign * state.u < 0.0
        breaks_down = (absolute(state.sign) <= 0.0) & (is_above | is_below)
        changes = has_gap & (reverses | breaks_down) & negated(is_changed)
        if any_of(changes):
            state.sign = where(changes, where(reverses, 0.0, where(is_above, 1.0, -1.0)), state.sign)
        is_changed |= changes
    return is_changed


@inlined
def _amperes(state: np.recarray) -> float:
    return where(state.is_pole > 0.0, state.y, state.u)


@inlined
def _is_at_last_zero(state: np.recarray, now_s: float) -> bool:
    """Where the port is past its window, and at a current zero."""
    amperes = _amperes(state)
    is_at_zero = (amperes * state.last_a < 0.0) | (absolute(amperes) < HOLDING_A)
    return (state.conducts > 0.0) & (now_s > state.end_s) & is_at_zero


@inlined
def _remember(state: np.recarray) -> None:
    """Keep the current, and move a lagging arc's conductance on by a step, toward |i| / arc_volts."""
    amperes = _amperes(state)
    if any_of(state.arc_kept > 0.0):
        midway_a = absolute(1.5 * amperes - 0.5 * state.last_a)  # half a step ahead
        steady_s = midway_a / state.arc_volts
        arc_s = steady_s + (state.arc_s - steady_s) * state.arc_kept
        state.arc_s = where(arc_s > LEAST_ARC_S, arc_s, LEAST_ARC_S)
    state.last_a = amperes
