import numpy as np
import pytest
from small_feeders import FORK, feeder_file, small_study

from faultsweep import InputError
from faultsweep.simulate import FAULT_TYPES, make_study, simulate, stream

READINGS = ("v_fault", "i_fault", "i_short")
STEP_DOWN = (
    "new transformer.t buses=[e2 low] kvs=[20 6] kvas=[900 900] xhl=5\nnew line.low bus1=low bus2=end linecode=main\n"
)
INVERTER = "new pvsystem.sun bus1=w1 kv=20 kva=900 pmpp=700\n"
ONLY_LOADS = dict.fromkeys(("conductor", "earth_return", "length", "source"), 0)


def solved(folder, faults, body=FORK, **keys):
    (cases,) = stream(make_study(feeder_file(folder, body), faults=faults, **keys), batch_size=10**6)
    return cases


def assert_close(cases, expected, rows=slice(None), share=2e-6):
    for name in READINGS:
        np.testing.assert_allclose(cases[name][rows], expected[name], atol=share * abs(expected[name]).max())


def test_old_codes_keep_their_types():
    assert " ".join(FAULT_TYPES[:12]) == "AG BG CG AB BC CA ABG BCG CAG ABC ABCG none"


def test_a_list_multiplies_only_the_faults_that_it_bears_on(tmp_path):
    faults = {"types": ["ag", "OA", "bg+cg"], "lines": "line.e1", "resistance_ohm": [1, 2], "repeats": 2}
    faults |= {"model": ["Resistance", "arc"], "arc_volts": [500, 900], "second_buses": ["w1", "w2", "j"]}
    with simulate(small_study(tmp_path, FORK, faults, events={"per_condition": 3}), tmp_path / "cases.h5") as db:
        table = db.to_pandas(phasors=False)
        assert len(db.where(fault_model="arc", second_bus="w2")) == 2 * 2 * 2
        assert "inverter_model" not in db.names and "reactance_ohm" not in db.names
        assert db.study.faults == small_study(tmp_path, FORK, faults).faults
    assert table.fault_type.value_counts()[["AG", "AO", "BG+CG", "none"]].tolist() == [12, 2, 36, 3]
    pairs = table[table.fault_type == "BG+CG"]
    assert set(pairs.groupby(["resistance_ohm", "arc_volts", "second_bus"], observed=True).size()) == {2}
    assert (table.arc_volts > 0).equals(table.fault_model == "arc")
    assert table.resistance_ohm.isna().equals(table.fault_type.isin(["AO", "none"]))


def test_a_study_that_uses_no_new_key_has_no_new_label(tmp_path):
    assert not {"fault_model", "arc_volts", "second_bus_index"} & solved(tmp_path, {"buses": "all"}).keys()


def test_a_drawn_second_bus_is_any_other_on_this_side_of_the_transformers(tmp_path):
    faults = {"types": "CG+AG", "buses": ["j", "low"], "repeats": 100}
    study = make_study(feeder_file(tmp_path, FORK + STEP_DOWN), faults=faults)
    (cases,) = stream(study)
    names = np.array([bus.name for bus in study.circuit.buses])[cases["second_bus_index"]]
    assert set(names[:100]) == {"s", "e1", "e2", "w1", "w2"} and set(names[100:]) == {"end"}


def test_faults_drawn_at_random_draw_their_variants(tmp_path):
    faults = {"lines": "all", "per_condition": 400, "shares": {"LG": 1, "LO": 1}, "model": ["resistance", "arc"]}
    cases = solved(tmp_path, faults | {"resistance_ohm": {"LG": 3}})
    is_earth_fault = cases["fault_type"] < 3
    assert 0.4 < is_earth_fault.mean() < 0.6 and 0.4 < cases["fault_model"][is_earth_fault].mean() < 0.6
    assert not cases["fault_model"][~is_earth_fault].any()


@pytest.mark.parametrize("uncertainty", [None, {}])
def test_the_general_solver_gives_a_plain_fault_its_plain_numbers(tmp_path, uncertainty):
    faults = {"types": ["all", "ABCG"], "buses": "all", "lines": "all", "position": 0.3, "resistance_ohm": [0, 7]}
    keys = {"meters": ["line.e1", "line.w1@w1", "pvsystem.sun", "load.e2"], "uncertainty": uncertainty}
    plain = solved(tmp_path, faults, FORK + INVERTER, **keys)
    both = solved(tmp_path, faults | {"reactance_ohm": [0, 1e-9]}, FORK + INVERTER, **keys)
    assert_close(both, plain, slice(0, None, 2), share=0)
    assert_close(both, plain, slice(1, None, 2))


def test_the_loads_respond_to_a_pair_at_one_bus_as_to_two_phases_to_earth(tmp_path):
    keys = {"meters": ["line.e1", "load.e2"], "uncertainty": ONLY_LOADS, "conditions": {"count": 4}}
    faults = {"buses": "e1", "resistance_ohm": [2, 80]}
    pair = solved(tmp_path, faults | {"types": "BG+CG", "second_buses": "e1"}, **keys)
    assert_close(pair, solved(tmp_path, faults | {"types": "BCG"}, **keys))
    fixed = solved(tmp_path, faults | {"types": "BCG"}, **(keys | {"uncertainty": None}))
    assert abs(pair["i_fault"] - fixed["i_fault"]).max() > 1


def test_a_load_that_a_break_cuts_off_does_not_respond(tmp_path):
    keys = {"meters": ["load.e2"], "conditions": {"count": 4}, "uncertainty": ONLY_LOADS}
    cases = solved(tmp_path, {"types": "AO", "lines": "line.e1"}, **keys)
    assert abs(cases["v_fault"][:, 0, 0]).max() < 0.01 * abs(cases["v_pre"]).max()


def test_a_conductor_with_no_shunt_at_all_is_dead_beyond_a_break(tmp_path):
    body = FORK + "new line.spur bus1=j bus2=tip linecode=main length=2 units=km\n"
    cases = solved(tmp_path, {"types": ["AO", "ABO"], "lines": "line.spur", "repeats": 9}, body, meters="line.spur@tip")
    assert abs(cases["v_fault"][:, 0, 0]).max() < 0.05 * abs(cases["v_pre"]).max()
    np.testing.assert_allclose(cases["v_fault"][:, 0, 2], cases["v_pre"][:, 0, 2], rtol=1e-6)


def test_arcs_that_go_out_settle_with_no_current(tmp_path):
    arc_volts = {"min": 9000, "max": 25_000}
    cases = solved(tmp_path, {"buses": "all", "model": ["arc", "high_impedance"], "arc_volts": arc_volts, "repeats": 9})
    is_out = (cases["arc_volts"] > 16_400) & (cases["fault_type"] < 3)
    assert cases["settled"].mean() > 0.99 and is_out.any() and abs(cases["i_short"][is_out]).max() < 1e-4


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        ({"types": ["AG", "AO"]}, '"AO", which no place can take.*Add lines'),
        ({"types": ["AG", "BN"]}, "no neutral is modelled"),
        ({"types": "AG+AG"}, "Expected"),
        ({"model": "arcing"}, 'Expected one of "resistance"'),
        ({"arc_volts": 500}, "arc_volts does nothing without model"),
        ({"second_buses": "j"}, "cross-country"),
        ({"types": "AG+BG", "second_buses": "nowhere"}, "has no bus"),
        ({"inverter_k_factor": 4}, "reactive_support"),
        ({"inverter_model": "ceasing"}, "the feeder has no inverter"),
        ({"types": "AO", "lines": "all", "inverter_model": "iec60909"}, "is for short circuits"),
    ],
)
def test_what_cannot_be_solved_is_refused_by_name(tmp_path, faults, words):
    with pytest.raises(InputError, match=words):
        solved(tmp_path, {"buses": "all"} | faults)
