"""The model of an inverter during a fault, and the iteration that makes every inverter obey it at once.

An inverter is a source of positive-sequence current. It keeps the angle that this had before the fault, and scales it
to keep its power, up to its limit:

    |I| = min(|I_pre|·|V1_pre| / |V1|, limit·I_rated)

So each has one real unknown, its change c = |I| / |I_pre| - 1, and the model reads

    c = min(1 / |u| - 1, c_limit),    u = V1 / V1_pre

The network is linear, so u is 1, plus a term for each inverter's change, less a term for each current that the fault
draws (`Coupling`). Each round solves the fault, finds u, and moves every c toward the value that the model asks for.
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Real
from ..network.places import LINE_PORTS
from ..numerics.arithmetic import abs_squared, scaled
from ..numerics.compiling import inlined, subroutine
from ..numerics.elementwise import sqrt, where
from .inverters import Coupling

TOLERANCE = 1e-6  # of a step in c, and so a share of the inverter's pre-fault current
MOST_ROUNDS = 100  # a case that needs more is marked as not settled
UNDAMPED_ROUNDS = 12  # an iteration that lasts longer is taken to be oscillating
DAMPING = 0.4  # the share of each step that is taken from then on
LEAST_STEP_SHARE = 0.01  # of the round's largest step. A smaller one waits, since the largest will change it by more


class InverterState(NamedTuple):
    """The inverters as one place sees them, and where their iteration stands in one case.

    Real and imaginary parts lie in arrays of their own, so that the compiler can vectorise the loops over inverters.
    """

    v_fall: Complex  # (inverter, port): `Coupling.v_fall` at the place's ports
    u_fall_real: Real  # (port, inverter): `Coupling.u_fall` at the place's ports
    u_fall_imag: Real
    changes: Real  # (inverter,): c
    u_rise: Real  # (inverter·2,): the rise in u from all those changes, as float32 pairs of real and imaginary
    u_real: Real  # (inverter,): u in this round
    u_imag: Real
    steps: Real  # (inverter,): of c in this round
    moving: Index  # the inverters that take their step in this round


def new_inverter_state(count: int) -> InverterState:
    """The state of `count` inverters that have not changed."""
    return InverterState(
        v_fall=np.zeros((count, LINE_PORTS), complex),
        u_fall_real=np.zeros((LINE_PORTS, count)),
        u_fall_imag=np.zeros((LINE_PORTS, count)),
        changes=np.zeros(count),
        u_rise=np.zeros(2 * count, np.float32),
        u_real=np.zeros(count),
        u_imag=np.zeros(count),
        steps=np.zeros(count),
        moving=np.zeros(count, np.uint32),
    )


@inlined
def load_inverter_port(coupling: Coupling, row: int, node: int, port: int, state: InverterState) -> None:
    """Copy into `state` how the inverters are coupled to one `port`, which is at `node`, in this `row` of the batch."""
    for inverter in range(len(state.changes)):
        u_fall = coupling.u_fall[row, inverter, node]
        state.u_fall_real[port, inverter] = u_fall.real
        state.u_fall_imag[port, inverter] = u_fall.imag
        state.v_fall[inverter, port] = coupling.v_fall[row, inverter, node]


@inlined
def reset_inverters(state: InverterState) -> None:
    """Put every inverter back to its pre-fault current."""
    for inverter in range(len(state.changes)):
        state.changes[inverter] = 0.0
        state.u_rise[2 * inverter] = 0.0
        state.u_rise[2 * inverter + 1] = 0.0


@inlined
def change_asked(u: complex, change_limit: float) -> float:
    """The model: c = min(1 / |u| - 1, c_limit)."""
    for_its_power = 1.0 / sqrt(abs_squared(u)) - 1.0
    return where(change_limit < for_its_power, change_limit, for_its_power)


@subroutine
def step_inverters(
    change_limit: Real, mutual: Real, state: InverterState, rounds_done: int, i_drawn: Complex, v_open: Complex
) -> bool:
    """One round of the iteration. Returns true, and moves nothing, if every inverter already obeys the model.

    Args:
        change_limit: (inverter,), the condition's row of `Coupling.change_limit`.
        mutual: (inverter, inverter·2), its row of `Coupling.mutual`.
        state: where the iteration stands; it is updated.
        rounds_done: how many rounds this case has had.
        i_drawn: (port,), the amperes that the fault now draws.
        v_open: (port,), the volts with the fault open; they are moved with the inverters' currents.
    """
    count = len(state.changes)
    u_real = state.u_real
    u_imag = state.u_imag
    steps = state.steps

    # u = 1 + u_rise - Σ u_fall[port]·i_drawn[port]
    for k in range(count):
        u_real[k] = 1.0 + state.u_rise[2 * k]
        u_imag[k] = state.u_rise[2 * k + 1]
    for port in range(len(i_drawn)):
        i = i_drawn[port]
        if i != 0:
            fall_real = state.u_fall_real[port]
            fall_imag = state.u_fall_imag[port]
            for k in range(count):
                u_real[k] -= i.real * fall_real[k] - i.imag * fall_imag[k]
                u_imag[k] -= i.real * fall_imag[k] + i.imag * fall_real[k]

    for k in range(count):
        steps[k] = change_asked(complex(u_real[k], u_imag[k]), change_limit[k]) - state.changes[k]
    largest_step = 0.0
    for k in range(count):
        largest_step = max(largest_step, abs(steps[k]))
    if largest_step < TOLERANCE:
        return True

    damping = 1.0 if rounds_done < UNDAMPED_ROUNDS else DAMPING
    moving_count = 0
    for k in range(count):
        if abs(steps[k]) > LEAST_STEP_SHARE * largest_step:
            steps[k] *= damping
            state.changes[k] += steps[k]
            for port in range(len(i_drawn)):
                v_open[port] -= scaled(state.v_fall[k, port], steps[k])
            state.moving[moving_count] = k
            moving_count += 1

    # u_rise += Σ mutual[k]·steps[k]. Loads and stores of u_rise take the time, so four inverters share each.
    moving = state.moving[:moving_count]
    u_rise = state.u_rise
    for first in range(0, moving_count, 4):
        rise_0, step_0 = _rise_and_step(mutual, steps, moving, first)
        rise_1, step_1 = _rise_and_step(mutual, steps, moving, first + 1)
        rise_2, step_2 = _rise_and_step(mutual, steps, moving, first + 2)
        rise_3, step_3 = _rise_and_step(mutual, steps, moving, first + 3)
        for j in range(len(u_rise)):
            u_rise[j] += rise_0[j] * step_0 + rise_1[j] * step_1 + rise_2[j] * step_2 + rise_3[j] * step_3
    return False


@inlined
def _rise_and_step(mutual: Real, steps: Real, moving: Index, rank: int) -> tuple[Real, np.float32]:
    """The row of `mutual` and the step of the inverter `moving[rank]`. Past the last one, the step is 0."""
    inverter = moving[min(rank, len(moving) - 1)]
    return mutual[inverter], np.float32(steps[inverter] if rank < len(moving) else 0.0)
