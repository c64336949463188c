"""Conditions that share a SIMD vector leave each other alone."""

from pathlib import Path

import numpy as np
import pytest

from faultsweep.simulate import make_study
from faultsweep.simulate.sweep.plan import Plan

CASES = Path(__file__).parents[3] / "validation" / "opendss_cases"
COUNT = 21  # which leaves the last vector partly empty
CONDITIONS = {
    "count": COUNT,
    "load": {"min": 0.1, "max": 1.5},
    "generation": {"min": 0, "max": 1},
    "load_spread": 0.3,
}
STUDIES = {
    "loads alone": ("rural75", {}, {}),
    "machines, at any frequency": ("dg66", {"frequency_hz": {"min": 59, "max": 61}}, {}),
    "uncertain": ("rural75", {}, {"uncertainty": {}}),
}


@pytest.fixture(scope="module", params=STUDIES)
def solved(request):
    feeder, conditions, keys = STUDIES[request.param]
    plan = Plan(make_study(feeder, conditions=CONDITIONS | conditions, faults={"buses": "all"}, **keys))
    return plan.states[0].network, plan.conditions.operating(np.arange(COUNT))


def results(network, operating):
    before = network.before_fault(operating)
    assert before.converged.all()
    view = network.thevenin(before)
    return before.v, before.readings, before.y_fault, view.z, view.transfer


@pytest.mark.parametrize("rows", [[0], [20, 3, 3, 11], list(range(5, 18))])
def test_a_condition_has_the_same_bits_in_any_batch(solved, rows):
    network, operating = solved
    for in_whole, in_part in zip(results(network, operating), results(network, operating.take(rows)), strict=True):
        np.testing.assert_array_equal(in_part, in_whole[rows])


def test_plain_numbers_agree_with_vectors(solved):
    network, operating = solved
    for in_vectors, alone in zip(results(network, operating), results(network.one_at_a_time(), operating), strict=True):
        np.testing.assert_allclose(alone, in_vectors, atol=1e-8 * abs(in_vectors).max())


def test_a_condition_that_fails_spoils_no_other(solved):
    network, operating = solved
    overloaded = operating.take(np.arange(COUNT))
    overloaded.device_scale[4] = np.nan
    overloaded.device_scale[9] *= 1000
    expected, found = network.before_fault(operating), network.before_fault(overloaded)
    others = np.delete(np.arange(COUNT), [4, 9])
    assert not found.converged[4]
    assert found.converged[others].all()
    np.testing.assert_array_equal(found.v[others], expected.v[others])


@pytest.mark.parametrize("script", ["regulators.dss", "reverse_power.dss"])
@pytest.mark.parametrize("rows", [[0], [40, 3, 3, 11], list(range(5, 38))])
def test_shared_factors_give_the_bits_of_a_conditions_own(script, rows):
    """Most of these share a load level with their neighbours, and then part as their regulators move.

    The second feeder has generation, so that each of its load flows starts from the last.
    """
    conditions = {"count": 64, "load": {"min": 0.3, "max": 0.7}, "generation": {"min": 0, "max": 1}, "load_spread": 0.5}
    plan = Plan(make_study(CASES / script, conditions=conditions, faults={"buses": "all"}))
    network, operating = plan.states[0].network, plan.conditions.operating(np.arange(64))
    whole, part = network.before_fault(operating), network.before_fault(operating.take(rows))
    assert len(np.unique(whole.settings, axis=0)) > 1
    np.testing.assert_array_equal(part.v, whole.v[rows])
