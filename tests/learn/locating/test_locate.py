from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learn.forked import FEEDER
from learn.locating.forks import HEAD, INDICATORS, LINES, SERVICES, SOUTH, changed, faults, held, measured, study
from validation.as_built import faults_on_net, faults_on_script, table_of

from faultsweep import InputError
from faultsweep.feeders import dg66
from faultsweep.learn import PROTECTION, Phasors, locate
from faultsweep.simulate import make_study


def table(truth, *kinds, wrong=0.03):
    sensors = {"services": SERVICES, "indicators": INDICATORS, "wrong": wrong}
    return table_of(truth, [HEAD], PROTECTION, np.random.default_rng(0), *kinds, **sensors)


@pytest.fixture(scope="module")
def found():
    return locate(study(), measured(faults()), ranks=20)


@pytest.mark.parametrize("kinds", ["phasors", "amperes", "sags", "indicators", "amperes indicators sags"])
def test_the_stretches_hold_the_fault_with_any_evidence(kinds):
    found = locate(study(), table(faults(), *kinds.split()))
    assert held(found, faults()).mean() >= 0.85
    assert (found.elsewhere_probability > 0.5).mean() < 0.04


def test_more_evidence_leaves_less_to_search(found):
    with_sags = locate(study(), table(faults(), "phasors", "sags"))
    amperes = locate(study(), table(faults(), "amperes"))
    assert with_sags.search_km.mean() < 0.7 * found.search_km.mean() < 0.4 * amperes.search_km.mean()


def test_the_first_line_is_right_as_often_as_stated(found):
    assert (found.lines[:, 0] == faults().line).mean() == pytest.approx(found.line_probability[:, 0].mean(), abs=0.12)


def test_the_probabilities_sum_to_one(found):
    np.testing.assert_allclose(found.line_probability.sum(axis=1) + found.elsewhere_probability, 1, atol=1e-9)


def test_the_type_the_resistance_and_the_interval(found):
    assert (found.fault_types == faults().fault_type).mean() > 0.95
    assert np.median(abs(found.resistance_ohm - faults().resistance_ohm)) < 0.5
    assert ((found.distance_low_km <= found.distance_km) & (found.distance_km <= found.distance_high_km)).all()


def test_each_stretch_runs_outward_and_the_likeliest_comes_first(found):
    for stretches in found.stretches:
        assert all(each.to_km - each.from_km == pytest.approx(each.length_km, abs=1e-6) for each in stretches)
        assert [each.probability for each in stretches] == sorted(
            (each.probability for each in stretches), reverse=True
        )


@settings(max_examples=8)
@given(st.floats(-np.pi, np.pi))
def test_the_angle_reference_does_not_matter(found, angle_rad):
    turn = np.exp(1j * angle_rad)
    turned = locate(study(), changed(measured(faults())[:2], lambda v: v * turn, lambda i: i * turn), ranks=20)
    np.testing.assert_allclose(turned.line_probability, found.line_probability[:2], atol=2e-3)


def test_a_table_gives_what_the_same_phasors_give(found):
    rows = table(faults(), "phasors")
    shuffled = rows[rows.event < 3].sample(frac=1, random_state=0).sort_values("event")
    np.testing.assert_allclose(locate(study(), shuffled).distance_km, found.distance_km[:3], atol=1e-3)


def test_a_missing_meter_costs_sharpness_and_not_the_answer():
    truth = faults(60, (HEAD, SOUTH))
    both = measured(truth)
    one = changed(both, lambda v: v * [[1], [0]], lambda i: i * [[1], [0]])
    with_both, with_one = (locate(study((HEAD, SOUTH)), events) for events in (both, one))
    assert min(held(with_both, truth).mean(), held(with_one, truth).mean()) >= 0.85
    assert with_both.search_km.mean() < with_one.search_km.mean()


def test_one_wrong_indicator_does_not_outweigh_the_phasors():
    rows = table(faults(), "phasors", "indicators", wrong=0)
    wrong = (rows.quantity == "indicator") & (rows["at"] == "line.one")
    rows.loc[wrong, "value"] = 1 - rows.loc[wrong, "value"]
    assert held(locate(study(), rows), faults()).mean() >= 0.75


@pytest.mark.parametrize(
    ("script", "switching"),
    [
        ("close line.tie 1", {"close": "line.tie"}),
        ("close line.tie 1\nopen line.south1 1", {"close": "line.tie", "open": "line.south1"}),
    ],
    ids=["meshed", "fed the other way"],
)
def test_today_s_switch_state(tmp_path, script, switching):
    (tmp_path / "today.dss").write_text(f'redirect "{FEEDER}"\n{script}\n')
    lines = {name: km for name, km in LINES.items() if name in ("line.south2", "line.north2", "line.spur")}
    truth = faults_on_script(tmp_path / "today.dss", [HEAD], lines, 24, (0.1, 3))
    assert held(locate(study(), measured(truth), **switching), truth).mean() >= 0.85


def test_a_feeder_with_generators():
    meter = make_study("dg66").meters[0]
    truth = faults_on_net(dg66(), [meter], 30, (0, 10))
    found = locate(make_study("dg66", meters=[meter]), measured(truth), ranks=50)
    in_set = np.cumsum(found.line_probability, axis=1) - found.line_probability < 0.9
    assert (in_set & (found.lines == truth.line[:, None])).any(axis=1).mean() >= 0.85


def test_a_study_of_buses_ranks_buses():
    truth = faults(20, buses=("t1", "n2", "s2"), ohms=(0.1, 2))
    found = locate(study(faults={"buses": ["t1", "t2", "n1", "n2", "s1", "s2"]}), measured(truth))
    assert (found.lines[:, 0] == truth.line).mean() >= 0.9
    assert np.isnan(found.position).all()


@pytest.mark.parametrize("bus", ["head", "works"])
def test_a_fault_behind_the_meter_is_elsewhere(bus):
    found = locate(study(), measured(faults(12, buses=(bus,), ohms=(0.1, 3))))
    assert found.elsewhere_probability.min() > 0.9


def test_a_resistance_outside_the_study_s_range_widens_the_answer():
    truth = faults(30, ohms=(25, 40))
    found = locate(study(faults={"resistance_ohm": {"min": 0, "max": 5}}), measured(truth))
    assert held(found, truth).mean() >= 0.8
    assert all("above the study's 5 Ω" in " ".join(notes) for notes in found.notes)


def test_readings_with_no_fault_in_them_get_no_place():
    events = faults().phasors[:5]
    quiet = PROTECTION.measure(Phasors(*events.arrays[:2] * 2), np.random.default_rng(0))
    assert locate(study(), quiet).elsewhere_probability.min() > 0.9


def test_a_record_s_meter_is_asked_for_where_it_is_not_obvious():
    record = FEEDER.parent / "records" / "cases" / "plain.cfg"
    with pytest.raises(InputError, match=r"likely ones are .*trunk1.*south1"):
        locate(study((HEAD, SOUTH)), record)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"readings": 3}, "readings"),
        ({"ranks": 0}, "ranks"),
        ({"open": "line.nowhere"}, "line.nowhere"),
        ({"study": replace(study(), meters=(HEAD, SOUTH))}, "1 meters, and the study has 2"),
    ],
)
def test_wrong_arguments_are_named(arguments, words):
    with pytest.raises(InputError, match=words):
        locate(**{"study": study(), "readings": faults().phasors[:1]} | arguments)
