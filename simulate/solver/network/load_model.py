"""The load model: the current that a load or generator draws at any voltage, before the fault.

With v the voltage across a branch over its rated voltage, its power follows the polynomial (ZIP) and exponential
models (P. Kundur, Power System Stability and Control, 1994, section 7.1.1), written as one:

    P / P_rated = z·v² + i·v + p·v^exponent          for min_pu ≤ v ≤ max_pu

where z, i and p are the shares of constant impedance, constant current and constant power. Q follows the same equation
with constants of its own. The branch is solved as the admittance y = G + jB = (P − jQ)/|V|², so

    G / G_rated = (P / P_rated) / v² = z + (i·v + p·v^exponent) / v²

Outside that band the model is that of OpenDSS's Load, where `above`, `below`, `at_low` and `at_min` are values of
G / G_rated. The curve may jump at an edge, as OpenDSS's does.

    v > max_pu              G / G_rated = above
    v ≤ low_pu              G / G_rated = below
    low_pu < v < min_pu     the current v·G/G_rated runs straight from at_low·low_pu to at_min·min_pu

A load with a cut-off drops out under it: above low_pu, G and B are multiplied by (1 + tanh(500·(v − cutoff_pu)))/2. At
low_pu and below it is back, as in OpenDSS.

Each reader sets these constants in a `Response` (feeders/circuit.py). During a fault a load keeps the admittance
that it had just before, unless the study has a load response (faults/load_response.py). Motors and generators do
otherwise: see `Device`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ....feeders.circuit import Device
from ....package.arrays import Complex, Index, Real
from ..numerics.arithmetic import abs_squared, binomial_series, real_power
from ..numerics.compiling import inlined
from ..numerics.elementwise import any_of, exp, sqrt, where

DEAD_PU = 1e-6  # below this a branch has no supply, and nothing may be divided by its voltage
HIGHEST_PU = 100  # no voltage reaches an edge above this
CUTOFF_STEEPNESS = 500  # per pu: OpenDSS's, for the tanh with which a ZIP load drops out


class LoadCurves(NamedTuple):
    """The constants of the equations above, for P or for Q. Arrays of (branch,)."""

    z: Real
    i: Real
    p: Real
    exponent: Real
    below: Real
    at_low: Real
    at_min: Real
    above: Real
    series: Real  # (branch, term): the binomial series of v^exponent


class DeviceBranches(NamedTuple):
    """Every branch of every load, motor and generator that has a stated power. Arrays of (branch,)."""

    ends: Index  # (branch, 2): its two places in a voltage vector; its current runs from the first to the second
    per_volt: Real  # 1 / its rated voltage
    active: LoadCurves
    reactive: LoadCurves
    low_pu: Real
    min_pu: Real
    max_pu: Real
    cutoff_pu: Real  # if not 0: from here down to low_pu, the load drops out


def device_branches(devices: Sequence[Device], numbers: Index) -> DeviceBranches:
    """The branches of `devices`, in order. `numbers` gives each node's place in a voltage vector."""
    counts = np.array([len(device.branches) for device in devices], int)
    ends = np.array([pair for device in devices for pair in device.branches], int).reshape(-1, 2)

    def by_branch(field: str) -> Real:
        return np.array([getattr(device.response, field) for device in devices], float).repeat(counts, axis=0)

    def curves(part: int) -> LoadCurves:
        constants = {field: by_branch(field).reshape(-1, 2)[:, part].copy() for field in LoadCurves._fields[:-1]}
        return LoadCurves(**constants, series=binomial_series(constants["exponent"]))

    return DeviceBranches(
        ends=numbers[ends].astype(np.uint32),
        per_volt=1 / np.array([device.rated_v for device in devices], float).repeat(counts),
        active=curves(0),
        reactive=curves(1),
        low_pu=by_branch("low_pu"),
        min_pu=by_branch("min_pu"),
        max_pu=by_branch("max_pu"),
        cutoff_pu=by_branch("cutoff_pu"),
    )


def has_jumps(branches: DeviceBranches) -> bool:
    """Whether any curve jumps. A load flow may then have several solutions, with a load on either side of the edge."""
    has_low_edge = branches.low_pu > 0
    has_min_edge = branches.min_pu > 0
    has_max_edge = branches.max_pu < HIGHEST_PU
    is_jumping = branches.cutoff_pu > 0
    for curves in (branches.active, branches.reactive):
        v = np.array([np.maximum(branches.min_pu, DEAD_PU), branches.max_pu])
        over_min, under_max = curves.z + (curves.i * v + curves.p * v**curves.exponent) / v**2
        under_min = np.where(branches.min_pu > branches.low_pu, curves.at_min, curves.below)
        is_jumping |= has_low_edge & ~np.isclose(curves.below, curves.at_low)
        is_jumping |= has_min_edge & ~np.isclose(under_min, over_min)
        is_jumping |= has_max_edge & ~np.isclose(under_max, curves.above)
    return bool(is_jumping.any())


@inlined
def volts_across(branches: DeviceBranches, branch: int, v: Complex) -> Any:
    """From the voltage vector `v`."""
    return v[branches.ends[branch, 0]] - v[branches.ends[branch, 1]]


@inlined
def load_admittance(branches: DeviceBranches, branch: int, rated_y: complex, volts: complex) -> complex:
    """The siemens that a branch shows with `volts` across it. `rated_y` is what it shows at its rated voltage."""
    v_squared = abs_squared(volts) * branches.per_volt[branch] ** 2
    v = sqrt(v_squared)
    g_ratio = _within_band(branches.active, branch, v, v_squared)
    b_ratio = _within_band(branches.reactive, branch, v, v_squared)
    lowest_pu = max(branches.min_pu[branch], branches.low_pu[branch], DEAD_PU)
    if any_of((v <= lowest_pu) | (v > branches.max_pu[branch])):
        g_ratio = _anywhere(branches, branches.active, branch, v, g_ratio)
        b_ratio = _anywhere(branches, branches.reactive, branch, v, b_ratio)
    cutoff_pu = branches.cutoff_pu[branch]
    if cutoff_pu > 0:
        still_on = 1.0 / (1.0 + exp(2 * CUTOFF_STEEPNESS * (cutoff_pu - v)))  # (1 + tanh x)/2 = 1/(1 + e^-2x)
        still_on = where(v > branches.low_pu[branch], still_on, 1.0)
        g_ratio *= still_on
        b_ratio *= still_on
    return complex(rated_y.real * g_ratio, rated_y.imag * b_ratio)


@inlined
def _within_band(curves: LoadCurves, branch: int, v: float, v_squared: float) -> float:
    """G / G_rated, or B / B_rated, by the equation at the top of this file."""
    exponent = curves.exponent[branch]
    v_to_exponent = 1.0
    if exponent != 0:  # most loads have 0, and a power is slow
        v_to_exponent = real_power(v, exponent, curves.series[branch])
    return curves.z[branch] + (curves.i[branch] * v + curves.p[branch] * v_to_exponent) * (1.0 / v_squared)


@inlined
def _anywhere(branches: DeviceBranches, curves: LoadCurves, branch: int, v: float, within_band: float) -> float:
    """The same at any voltage, from what it would be `within_band`."""
    low_pu = branches.low_pu[branch]
    min_pu = branches.min_pu[branch]
    current_at_low = curves.at_low[branch] * low_pu
    current_at_min = curves.at_min[branch] * min_pu
    current = current_at_low + (current_at_min - current_at_low) * ((v - low_pu) * (1.0 / (min_pu - low_pu)))
    ratio = where(v > branches.max_pu[branch], curves.above[branch], within_band)
    ratio = where(v < min_pu, current * (1.0 / v), ratio)
    return where(v <= max(low_pu, DEAD_PU), curves.below[branch], ratio)
