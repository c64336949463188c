"""The sources in the load flow: finding the EMF with which each holds its voltage or its power.

A source is a balanced EMF E behind its own admittance Y. With V the positive-sequence voltage at its terminal, both in
per unit, it delivers S = V·conj(Y·(E − V)). What it holds gives two real equations for the two parts of E:

    an EMF          E = V_set
    a voltage       V = V_set                       (the slack bus)
    a power         Re S = P_set, |V|² = |V_set|²   (a PV bus)

A machine with reactive limits holds its voltage only while Q = Im S is within them. Otherwise it holds Q at the limit
(a PQ bus). Which it does is decided each time that the load flow has converged, until no machine changes.

A bus has only one voltage to hold. So of several sources on it, the first is the leader and holds the voltage; a
further slack takes the leader's EMF, and a further machine stands as far through its range of Q as the leading
machine does. Machines with no limits so share Q equally. Beside a slack, a machine gives as little Q as it may.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Real
from ....package.errors import InputError, first_few
from ..numerics.arithmetic import abs_squared, scaled, solve_dense
from ..numerics.compiling import inlined, subroutine
from ..numerics.elementwise import negated, sqrt, where
from ..numerics.simd import SimdArray
from ..numerics.simd_rows import Grouping
from .nodal import NodalMatrix
from .terms import Terms, join, make_terms

HOLDS: Sequence[str] = ("emf", "voltage", "power")
EMF, VOLTAGE, POWER = range(len(HOLDS))
NUDGE_PU = 1e-7  # of an EMF, for the finite differences that make the Jacobian
NO_LIMIT_VAR = 1e15  # pandapower's stand-in too
AT_LEAST, WITHIN_LIMITS, AT_MOST = -1.0, 0.0, 1.0
RELEASE_PU = 1e-7  # by which its voltage must pass the set point before a machine leaves its limit; above rounding


class SourceTable(NamedTuple):
    """The live sources. Arrays of (source,)."""

    holds: Index  # EMF, VOLTAGE or POWER
    leader: Index  # the source that holds its bus's voltage, if that is another; else -1
    power_w: Real
    least_var: Real
    most_var: Real
    nodes: Index  # (source, node): places in a voltage vector, filled out with earth
    weights: Complex  # (source, node): V in per unit is the sum of weight·volts over these nodes
    rated_v_squared: Real  # the sum over its branches, in V²


class SetPoints(NamedTuple):
    """What the sources hold in each condition. Arrays of (batch, source)."""

    voltage_pu: Complex  # V_set; real for a source that holds a power
    power_w: Real  # P_set


class SourceState(NamedTuple):
    """The sources in one group of conditions. Arrays of (source,), except where noted."""

    set_voltage_pu: SimdArray
    set_power_w: SimdArray
    admittance_va: SimdArray  # Y, in volt-amperes for 1 pu across it
    v_per_emf: SimdArray  # (source, source): the second's V for an EMF of 1 pu in the first
    emf_pu: SimdArray
    v_pu: SimdArray  # V at the present EMFs
    limit: SimdArray  # AT_LEAST, WITHIN_LIMITS or AT_MOST
    nudged_v_pu: SimdArray
    system: SimdArray  # (2·source, 2·source + 1): the Jacobian, with the mismatches beside it


def new_source_state(count: int, grouping: Grouping) -> SourceState:
    return SourceState(
        set_voltage_pu=grouping.complex_empty(count),
        set_power_w=grouping.real_empty(count),
        admittance_va=grouping.complex_empty(count),
        v_per_emf=grouping.complex_empty(count, count),
        emf_pu=grouping.complex_empty(count),
        v_pu=grouping.complex_empty(count),
        limit=grouping.real_empty(count),
        nudged_v_pu=grouping.complex_empty(count),
        system=grouping.real_empty(2 * count, 2 * count + 1),
    )


def source_table(nodal: NodalMatrix) -> SourceTable:
    sources = nodal.sources
    holds = np.array([HOLDS.index(source.holds) for source in sources])
    rated_v_squared = np.array([(abs(source.rated_v) ** 2).sum() for source in sources])
    shape = len(sources), max(len(source.stamps[0].nodes) for source in sources)
    nodes = np.full(shape, nodal.earth, np.uint32)
    weights = np.zeros(shape, complex)
    for row, source in enumerate(sources):
        stamp = source.stamps[0]
        nodes[row, : len(stamp.nodes)] = nodal.numbers[list(stamp.nodes)]
        weights[row, : len(stamp.nodes)] = source.rated_v.conj() @ stamp.incidence / rated_v_squared[row]

    least_var, most_var = np.array([each.q_limits_var or (-NO_LIMIT_VAR, NO_LIMIT_VAR) for each in sources]).T.copy()
    leader = np.full(len(sources), -1)
    leader_at_node: dict[int, int] = {}
    for row in np.lexsort((least_var - most_var, holds)):  # a slack leads, or else the machine of the widest range
        if holds[row] != EMF and leader_at_node.setdefault(nodes[row, 0], row) != row:
            leader[row] = leader_at_node[nodes[row, 0]]
    follows_machine = (leader >= 0) & (holds[leader] == POWER)
    shares_bus = follows_machine | np.isin(np.arange(len(sources)), leader[follows_machine])
    one_sided = abs(least_var + most_var) > NO_LIMIT_VAR / 2
    if names := [sources[row].name for row in np.flatnonzero(shares_bus & one_sided)]:
        raise InputError(
            f"{first_few(names)}: generators on one bus share reactive power by their ranges, which one limit does "
            "not give. Give each both min_q_mvar and max_q_mvar."
        )
    power_w = np.array([source.power_w for source in sources], float)
    return SourceTable(holds, leader, power_w, least_var, most_var, nodes, weights, rated_v_squared)


def norton_terms(nodal: NodalMatrix) -> Terms:
    """The current y·E that each EMF injects at each node. The columns count the EMFs, from 0."""
    own = join([nodal.terms_of(source) for source in nodal.sources])
    first_emf = nodal.topology.circuit.node_count
    of_emf = own.take(own.columns >= first_emf)
    return make_terms(nodal.numbers[of_emf.rows], of_emf.columns - first_emf, of_emf.entries, -of_emf.coefficients)


@inlined
def terminal_voltage(sources: SourceTable, source: int, volts: Complex) -> complex:
    """V of one source, in per unit, from the voltage vector `volts`."""
    total = 0j
    for k in range(sources.nodes.shape[1]):
        total += sources.weights[source, k] * volts[sources.nodes[source, k]]
    return total


@subroutine
def newton_step(sources: SourceTable, idle: bool, is_active: bool, state: SourceState) -> float:
    """Where `is_active`, move `state.emf_pu` by ΔE = −J⁻¹·mismatch. Returns |ΔE|².

    With `idle`, machines are asked for no current, which finds their angles through any phase shifts of transformers.
    The real unknowns and equations alternate: Re E, then Im E, for each source in turn.
    """
    emf, system = state.emf_pu, state.system
    count = len(emf)
    last = 2 * count
    for k in range(count):
        mismatch = _mismatch(sources, state, idle, k, state.v_pu)
        system[2 * k, last] = mismatch.real
        system[2 * k + 1, last] = mismatch.imag

    for unknown in range(last):
        source = unknown // 2
        nudge = NUDGE_PU * _direction(unknown)
        present_emf = emf[source]
        emf[source] += nudge
        for k in range(count):
            state.nudged_v_pu[k] = state.v_pu[k] + state.v_per_emf[source, k] * nudge
        for k in range(count):
            nudged = _mismatch(sources, state, idle, k, state.nudged_v_pu)
            system[2 * k, unknown] = (nudged.real - system[2 * k, last]) * (1 / NUDGE_PU)
            system[2 * k + 1, unknown] = (nudged.imag - system[2 * k + 1, last]) * (1 / NUDGE_PU)
        emf[source] = present_emf

    solve_dense(system, last)
    step_squared = 0.0
    for k in range(count):
        step = -complex(system[2 * k, last], system[2 * k + 1, last])
        emf[k] = where(is_active, emf[k] + step, emf[k])
        step_squared += abs_squared(step)
    return step_squared


@subroutine
def change_limits(sources: SourceTable, has_converged: bool, state: SourceState) -> np.bool_:
    """Where the load flow has converged, put each machine that has passed a limit at it, and release each that need
    not be. Returns where any changed."""
    changed = np.bool_(False)
    for source in range(len(state.emf_pu)):
        if sources.holds[source] != POWER or sources.leader[source] >= 0:
            continue
        q_var = _delivered_va(state.admittance_va[source], state.emf_pu[source], state.v_pu[source]).imag
        over_voltage_pu = sqrt(abs_squared(state.v_pu[source])) - state.set_voltage_pu[source].real
        limit = state.limit[source]
        is_free = negated(_is_at_limit(limit))
        too_much = has_converged & is_free & (q_var > sources.most_var[source])
        too_little = has_converged & is_free & (q_var < sources.least_var[source])
        released = has_converged & (limit * over_voltage_pu > RELEASE_PU)  # high at its most Q, or low at its least
        limit = where(too_much, AT_MOST, limit)
        limit = where(too_little, AT_LEAST, limit)
        state.limit[source] = where(released, WITHIN_LIMITS, limit)
        changed |= too_much | too_little | released
    return changed


@inlined
def _is_at_limit(limit: float) -> bool:
    return (limit < WITHIN_LIMITS) | (limit > WITHIN_LIMITS)


@inlined
def _direction(unknown: int) -> complex:
    return 1j if unknown % 2 else 1.0 + 0j


@subroutine
def _mismatch(sources: SourceTable, state: SourceState, idle: bool, source: int, v: Complex) -> complex:
    """One source's two equations, as the two parts of a number that should be 0."""
    emf = state.emf_pu
    holds = sources.holds[source]
    leader = sources.leader[source]
    set_pu = state.set_voltage_pu[source]
    if holds == EMF:
        return emf[source] - set_pu
    if holds == VOLTAGE:
        return v[source] - set_pu if leader < 0 else emf[source] - emf[leader]
    if idle:
        return emf[source] - v[source]

    admittance_va = state.admittance_va
    per_va = 1.0 / sqrt(abs_squared(admittance_va[source]))
    excess_va = _delivered_va(admittance_va[source], emf[source], v[source]) - state.set_power_w[source]
    if leader >= 0:
        leader_var = _delivered_va(admittance_va[leader], emf[leader], v[leader]).imag
        return scaled(excess_va - complex(0.0, _follower_var(sources, source, leader_var)), per_va)
    limit = state.limit[source]
    limit_var = where(limit > WITHIN_LIMITS, sources.most_var[source], sources.least_var[source])
    off_limit = (excess_va.imag - limit_var) * per_va
    off_voltage = abs_squared(v[source]) - set_pu.real * set_pu.real
    return complex(excess_va.real * per_va, where(_is_at_limit(limit), off_limit, off_voltage))


@inlined
def _follower_var(sources: SourceTable, source: int, leader_var: float) -> float:
    """The reactive power of a machine whose bus's voltage is held by another source, which delivers `leader_var`."""
    leader = sources.leader[source]
    least, most = sources.least_var[source], sources.most_var[source]
    leader_least, leader_most = sources.least_var[leader], sources.most_var[leader]
    if sources.holds[leader] != POWER or leader_least == leader_most:
        return min(max(0.0, least), most)
    leader_over_middle = leader_var - (leader_least + leader_most) / 2
    return (least + most) / 2 + leader_over_middle * ((most - least) / (leader_most - leader_least))


@inlined
def _delivered_va(admittance_va: complex, emf_pu: complex, v_pu: complex) -> complex:
    """S = V·conj(Y·(E − V))."""
    return v_pu * (admittance_va * (emf_pu - v_pu)).conjugate()
