"""The records in cases/. `saturated` and `wrong_ct_ratio` are of rural75, and the rest of EPRI's ckt7."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from faultsweep.learn import locate, train
from faultsweep.learn.records import Channel, diagnose, read_record
from faultsweep.simulate import make_study, simulate

HEAD, RECLOSER = "line.333", "line.255376"
OPEN = ("open", "none")


def case(name):
    return Path(__file__).with_name("cases") / f"{name}.cfg"


def both(name):
    return {HEAD: case(f"{name}_substation"), RECLOSER: case(f"{name}_recloser")}


def trained(folder, feeder, meters, faults, **keys):
    conditions = {"count": 30, "load": {"min": 0.4, "max": 1.2}, "load_spread": 0.3}
    faults |= {"lines": "all", "per_condition": 150}
    study = make_study(feeder, meters=meters, faults=faults, conditions=conditions, **keys)
    with simulate(study, folder / "cases.h5", workers=1, force=True) as cases:
        return train("locator", cases, steps=300)


@pytest.fixture(scope="module")
def ckt7(data):
    return data / "opendss" / "ckt7" / "Master_ckt7.dss"


@pytest.fixture(scope="module")
def ckt7_model(ckt7, tmp_path_factory):
    faults = {"types": ["AG", "BG", "CG", "AB"], "voltage_kv": 12.47, "resistance_ohm": {"min": 0, "max": 10}}
    return trained(tmp_path_factory.mktemp("ckt7"), ckt7, [HEAD], faults, uncertainty={})


@pytest.fixture(scope="module")
def exact_model(tmp_path_factory):
    faults = {"types": ["AG", "BG", "CG"], "resistance_ohm": {"min": 0, "max": 40}}
    return trained(tmp_path_factory.mktemp("rural75"), "rural75", ["1-2"], faults)


@pytest.fixture(scope="module")
def located(ckt7):
    names = ["plain", "one_cycle", "evolving", "two_faults", "twenty_ohms", "high_impedance"]
    names += ["next_feeder", "upstream_sag", "broken_conductor"]
    events = {name: {HEAD: case(name)} for name in names} | {name: both(name) for name in ("trip", "dead")}
    found = locate(ckt7, list(events.values()))
    return {name: found[row] for row, name in enumerate(events)}


@pytest.mark.parametrize(
    ("name", "stages"),
    [
        ("plain", [("fault", "AG"), OPEN]),
        ("one_cycle", [("fault", "AG")]),
        ("twenty_ohms", [("fault", "BG")]),
        ("evolving", [("fault", "AG"), ("fault", "ABG"), ("fault", "ABC"), OPEN]),
        ("two_faults", [("fault", "AG"), ("fault", "BC"), OPEN]),
    ],
)
def test_the_stages_of_a_fault_on_the_feeder(name, stages):
    found = diagnose(case(name))
    assert [(stage.kind, stage.fault_type) for stage in found.stages] == stages
    assert (found.fault_type, found.direction) == (stages[0][1], "forward")


def test_time_current_and_duration():
    plain, short = diagnose(case("plain")), diagnose(case("one_cycle"))
    assert (plain.start, plain.duration_s) == ("2027-01-01T10:00:00", pytest.approx(0.1, abs=0.002))
    assert short.fault_current_a == pytest.approx(plain.fault_current_a, rel=0.02)  # the same fault
    assert short.duration_s == pytest.approx(1 / 60, abs=0.003)


def test_a_broken_conductor_is_no_breaker_and_names_its_phase():
    found = diagnose(case("broken_conductor"))
    assert [(stage.kind, stage.phases) for stage in found.stages] == [("broken_conductor", "A")]
    assert (found.fault_type, found.inception_s) == ("AO", pytest.approx(4 / 60, abs=0.005))
    assert "phase a open" in found.headline
    assert "breaker" not in " ".join(found.notes)


def test_an_arc_of_a_sixth_of_the_load_is_named():
    found = diagnose(case("high_impedance"))
    assert [(stage.kind, stage.fault_type, stage.arcing) for stage in found.stages] == [("fault", "AG", True)]
    assert (found.fault_type, found.arcing, found.inception_s) == ("AG", True, pytest.approx(4 / 60, abs=0.005))
    assert "arcing" in found.headline
    assert not diagnose(case("twenty_ohms")).arcing


@pytest.mark.parametrize("name", ["plain", "one_cycle", "evolving", "two_faults", "twenty_ohms"])
def test_locate_holds_a_fault_two_kilometres_out(located, name):
    found = located[name]
    assert found.elsewhere_probability[0] < 0.05
    assert found.distance_low_km[0] <= 2.01 <= found.distance_high_km[0]


def test_locate_uses_the_stages_that_are_at_one_place(located):
    assert located["evolving"].search_km[0] < located["plain"].search_km[0] / 2
    assert "another place" in " ".join(located["two_faults"].notes[0])


@pytest.mark.parametrize("name", ["next_feeder", "upstream_sag"])
def test_a_fault_behind_the_meter_gets_no_place(located, ckt7_model, name):
    found = diagnose(case(name), ckt7_model)
    assert (found.direction, found.lines, found.distance_km) == ("reverse", (), None)
    assert located[name].elsewhere_probability[0] > 0.95


def test_a_fault_too_slight_to_see_gets_no_confident_place(located, ckt7_model):
    assert located["high_impedance"].line_probability.max() < 0.2
    found = diagnose(case("high_impedance"), ckt7_model)
    assert (found.fault_type, found.lines, found.distance_km) == ("AG", (), None)


@pytest.mark.parametrize("name", ["trip", "dead"])
def test_two_meters_of_which_one_loses_its_supply(located, name):
    assert diagnose(both(name)).fault_type == located[name].fault_types[0] == "BG"
    assert located[name].elsewhere_probability[0] < 0.05


def test_a_model_that_allows_for_errors_gives_its_probabilities(ckt7_model):
    found = diagnose(case("plain"), ckt7_model)
    assert (found.fault_type, found.distance_km) == ("AG", pytest.approx(2.0, abs=0.4))
    assert found.distance_low_km < 2.0 < found.distance_high_km
    assert len(found.line_probability) == len(found.lines) == 5


def test_a_model_is_not_sure_of_an_earth_fault_whose_zero_sequence_is_hidden(ckt7_model):
    whole = read_record(case("plain"))
    va, vb, vc, ia, ib, ic = whole.values

    def with_inputs(**waves):
        channels = tuple(Channel(name, "voltage" if name[0] == "V" else "current") for name in waves)
        return diagnose(replace(whole, channels=channels, values=np.array(list(waves.values()))), ckt7_model)

    open_delta = with_inputs(VAB=va - vb, VBC=vb - vc, IA=ia, IB=ib, IC=ic)
    assert (open_delta.fault_type, open_delta.distance_low_km, open_delta.line_probability) == ("AG", None, ())
    two_cts = with_inputs(VA=va, VB=vb, VC=vc, IA=ia, IC=ic)
    assert (two_cts.fault_type, two_cts.distance_km) == ("AG", None)
    assert "two CTs" in two_cts.notes[-1]


def test_a_resistance_past_the_training_gets_no_narrow_wrong_place(ckt7_model):
    found = diagnose(case("twenty_ohms"), ckt7_model)
    assert found.fault_type == "BG"
    assert found.distance_km is None or found.distance_low_km < 2.01 < found.distance_high_km


def test_a_model_with_no_allowance_for_errors_states_no_probability(exact_model):
    found = diagnose(case("saturated"), exact_model)
    assert (found.zone, found.distance_km) == ("3", pytest.approx(47.3, abs=2))
    assert (found.zone_probability, found.line_probability, found.distance_low_km) == (None, (), None)
    assert "%" not in found.headline
    assert "faultsweep locate" in found.notes[-1]
    assert "CT ratio" not in " ".join(found.notes)


def test_locate_sees_through_a_saturated_ct():
    found = locate("rural75", {"1-2": case("saturated")})
    assert found.distance_low_km[0] < 47.3 < found.distance_high_km[0]


def test_a_wrong_ct_ratio_is_named_with_the_place_that_it_hides(exact_model):
    (note,) = (note for note in diagnose(case("wrong_ct_ratio"), exact_model).notes if "CT ratio" in note)
    assert float(note.split(" times")[0].split()[-1]) == pytest.approx(500 / 600, abs=0.02)
    assert float(note.split(" km")[0].split()[-1]) == pytest.approx(36.6, abs=1.5)
