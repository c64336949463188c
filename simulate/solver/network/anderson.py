"""Anderson's acceleration of a fixed-point iteration, for a group of conditions at once.

Each round turns a guess x into a result g, and leaves the residual r = g − x. The plain iteration takes g for its next
guess. This takes the mixture of the last few results whose residuals, mixed alike, are least:

    x_next = g − Σ γ[j]·(g − g[j])      with the weights γ that make |r − Σ γ[j]·(r − r[j])| least

where j runs over the earlier rounds that are remembered. Each of them removes one slow mode, and a heavily loaded
feeder has one for each phase. See D. G. Anderson, "Iterative procedures for nonlinear integral equations", 1965.

The inverters' iteration (faults/behaviour/acceleration.py) starts afresh case by case, which the conditions of one SIMD
vector cannot do. So this form has a sliding memory, and limits its step.
"""

from typing import NamedTuple

from ....package.arrays import Complex, Real
from ..numerics.arithmetic import scaled, solve_dense
from ..numerics.compiling import inlined, pasted, subroutine
from ..numerics.elementwise import where
from ..numerics.simd import SimdArray
from ..numerics.simd_rows import Grouping

# Limits on Σ γ. A step goes at most half of the way back to the earlier rounds, and at most ten rounds' worth ahead.
MOST_DAMPING, MOST_EXTRAPOLATION = 0.5, 10.0
RIDGE = 1e-10  # of the diagonal of the normal equations, added so that they can be solved where two rounds are alike
TINY = 1e-300  # added too, so that it is never 0


class RecentRounds(NamedTuple):
    """This round and the earlier ones. Each takes the place of the oldest: see `place_of`."""

    results: SimdArray  # (round, unknown)
    residuals: SimdArray  # (round, unknown)
    products: SimdArray  # (round, round): Re Σ r·conj(r'), of each two residuals
    system: SimdArray  # (earlier round, earlier round + 1): the normal equations for γ, from the latest round back
    shares: SimdArray  # (round,): room for those of `find_mixture`


def new_history(memory: int, unknowns: int, grouping: Grouping) -> RecentRounds:
    """For `memory` earlier rounds."""
    return RecentRounds(
        results=grouping.complex_empty(memory + 1, unknowns),
        residuals=grouping.complex_empty(memory + 1, unknowns),
        products=grouping.real_empty(memory + 1, memory + 1),
        system=grouping.real_empty(memory, memory + 1),
        shares=grouping.real_empty(memory + 1),
    )


@inlined
def place_of(history: RecentRounds, round_number: int) -> int:
    return round_number % len(history.results)


@subroutine
def find_mixture(history: RecentRounds, round_number: int, shares: Real) -> None:
    """Fill the `shares` that the first of `history.results` have in x_next. Round 0 has a result but no residual."""
    for place in range(len(shares)):
        shares[place] = 0.0
    now = place_of(history, round_number)
    shares[now] = 1.0
    if round_number > 0:
        earlier = min(round_number - 1, len(history.system))
        within_limits = _find_weights(history, round_number, earlier)
        for j in range(earlier):
            weight = history.system[j, earlier] * within_limits
            shares[place_of(history, round_number - 1 - j)] = weight
            shares[now] -= weight


@inlined
def next_guess(history: RecentRounds, shares: Real, unknown: int) -> complex:
    """One element of x_next, with the `shares` from `find_mixture`."""
    guess = scaled(history.results[0, unknown], shares[0])
    for place in range(1, len(shares)):
        guess += scaled(history.results[place, unknown], shares[place])
    return guess


@pasted
def _find_weights(history: RecentRounds, round_number: int, earlier: int) -> float:
    """Leave γ in the column `earlier` of `history.system`. Returns the share of it that keeps within the limits."""
    products, system = history.products, history.system
    now = place_of(history, round_number)
    for age in range(earlier + 1):
        then = place_of(history, round_number - age)
        products[now, then] = products[then, now] = _inner(history.residuals[now], history.residuals[then])

    for i in range(earlier):
        first = place_of(history, round_number - 1 - i)
        system[i, earlier] = products[now, now] - products[now, first]  # ⟨r, r − r[i]⟩
        for j in range(earlier):
            second = place_of(history, round_number - 1 - j)
            system[i, j] = system[i, earlier] - products[now, second] + products[first, second]  # ⟨r − r[i], r − r[j]⟩
        system[i, i] += RIDGE * system[i, i] + TINY
    solve_dense(system, earlier)

    total = 0.0
    for j in range(earlier):
        total += system[j, earlier]
    share = where(total > MOST_DAMPING, MOST_DAMPING / total, 1.0)
    return where(total < -MOST_EXTRAPOLATION, -MOST_EXTRAPOLATION / total, share)


@inlined
def _inner(first: Complex, second: Complex) -> float:
    total = 0.0
    for k in range(len(first)):
        total += (first[k] * second[k].conjugate()).real
    return total
