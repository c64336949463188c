import numpy as np
import pytest
from small_feeders import Z1, feeder_file, line, load

from faultsweep.simulate import make_study
from faultsweep.simulate.solver.network.terms import evaluate
from faultsweep.simulate.solver.numerics.sparse import solve
from faultsweep.simulate.sweep.plan import Plan


def network_of(feeder, **conditions):
    plan = Plan(make_study(feeder, conditions=conditions, faults={"buses": "all"}))
    return plan.states[0].network, plan.conditions.operating(np.arange(plan.condition_count))


@pytest.mark.parametrize("share", [0.01, 0.06, 0.07, 1.3, 4000])
def test_a_load_far_from_the_feeders_level_gives_the_voltage_divider(tmp_path, share):
    """The largest takes the voltage down to a fifth, while the level of all the loads hardly moves."""
    body = line("a", "s", "a", 100) + load("a", 10) + load("s", 1e7)
    network, operating = network_of(feeder_file(tmp_path, body), load=0.01)
    operating.device_scale[0, 0] = share
    before = network.before_fault(operating)
    names = [bus.name for bus in network.circuit.buses]
    v_source, v_load = (before.v[0, network.places.nodes[names.index(name), 0]] for name in "sa")
    y_load = share * 10e3 * (1 - 1j * np.tan(np.arccos(0.9))) / 20e3**2
    assert before.converged.all()
    assert v_load / v_source == pytest.approx(1 / (1 + 100 * Z1 * y_load), rel=1e-7)


@pytest.mark.parametrize("feeder", ["rural75", "dg66"])
def test_what_the_iteration_leaves_is_under_the_rounding_of_what_is_stored(feeder):
    network, operating = network_of(feeder, count=200, load={"min": 0.05, "max": 1.6}, load_spread=0.5)
    found = network.before_fault(operating)
    # With the admittances that it found, the network is linear, and the currents at each node must sum to 0.
    nodal = network.nodal
    terms = nodal.stamps.terms
    by_node = terms._replace(rows=nodal.numbers[terms.rows], columns=nodal.numbers[terms.columns])
    mismatch_a = evaluate(by_node, found.y, found.v, nodal.earth + 1)
    error_v = mismatch_a[:, None].copy()
    solve(nodal.pattern, nodal.factorised(found.y), error_v, False)
    assert abs(error_v[:, 0, :-1] / found.v[:, : nodal.earth]).max() < 2.0**-24


def test_only_a_network_whose_parts_are_all_reciprocal_is_taken_as_symmetric(tmp_path):
    body = line("a", "s", "a", 3) + "new transformer.t buses=[a b] conns=[delta wye] kvs=[20 6] kvas=[900 900]\n"
    assert network_of(feeder_file(tmp_path, body))[0].nodal.is_symmetric
    unlike_sequences = body + "edit vsource.source z1=[0.5 2] z2=[0.5 2.001] z0=[1 3]\n"
    assert not network_of(feeder_file(tmp_path, unlike_sequences))[0].nodal.is_symmetric


def test_of_several_solutions_a_study_keeps_the_one_that_release_0_1_found(data):
    """Under heavy load, some of ckt7's loads may rest on either side of the jump in their curve."""
    network, operating = network_of(data / "opendss/ckt7/Master_ckt7.dss", load=[1.1, 1.25, 1.4], load_spread=0.3)
    released_a = [[472.8417, 484.9532, 482.199], [524.637, 550.6867, 542.1643], [625.4419, 600.2908, 615.3683]]
    np.testing.assert_allclose(abs(network.before_fault(operating).readings[:, 3:]), released_a, rtol=1e-6)


def test_past_voltage_collapse_no_unstable_solution_is_found():
    """rural75 collapses at 3.9 times its load. Beyond that are solutions with one phase at half its voltage."""
    network, operating = network_of("rural75", load=np.arange(3, 6, 0.02).tolist())
    converged, load = network.before_fault(operating).converged, operating.device_scale[:, 0]
    assert converged[load < 3.9].all()
    assert not converged[load > 4].any()
