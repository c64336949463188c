import numpy as np
import pytest
from learn.forked import main_database, main_model, new_faults, quick_locator, sweep

from faultsweep.feeders import InputError
from faultsweep.learn import PROTECTION, Cases, Instruments, Phasors, evaluate
from faultsweep.learn.estimators.interval import search_km
from faultsweep.learn.estimators.line_classes import LineClasses, LineGeometry

EARTH = {"types": ["AG", "BG", "CG"]}


def test_it_locates_faults_in_new_conditions_far_better_than_a_constant_answer():
    result = evaluate(main_model("locator"), new_faults()[0])
    scores, baselines = result.location_scores(result.with_errors), result.summary()["baselines"]
    assert scores["zone"] > 0.75 > 0.5 > baselines["constant"]["zone"]
    assert scores["line_top_3"] > 0.97
    assert scores["line_calibration_error"] < 0.06
    assert scores["distance_median_km"] < min(0.2, baselines["reactance"]["distance_median_km"])


def test_answers_are_ranked_and_the_distance_lies_on_the_likeliest_line():
    model, (database, events) = main_model("locator"), new_faults()
    found = model.locate(events)
    assert found.zones.shape == (len(events), 3)
    assert found.lines.shape == (len(events), 5)
    assert found.zone_probability.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert (np.diff(found.line_probability) <= 0).all()
    assert (model.predict(events) == found.zones[:, 0]).all()
    assert (found.fault_types == database.labels("fault_type")).mean() > 0.999
    on_north1 = found.distance_km[found.lines[:, 0] == "line.north1"]
    assert 4 <= on_north1.min() < on_north1.max() <= 8


def test_the_interval_holds_nine_in_ten_and_the_position_is_on_the_likeliest_line():
    (database, events), model = new_faults(), main_model("locator")
    found, true_km = model.locate(events), database["distance_km"]
    held = (found.distance_low_km <= true_km) & (true_km <= found.distance_high_km)
    assert np.average(held, weights=Cases(database).weights) == pytest.approx(0.9, abs=0.04)
    assert ((found.distance_low_km <= found.distance_km) & (found.distance_km <= found.distance_high_km)).all()
    north1 = found.lines[:, 0] == "line.north1"
    assert found.position[north1] == pytest.approx((found.distance_km[north1] - 4) / 4, abs=1e-4)
    sure = north1 & (found.line_probability[:, 0] > 0.999)
    assert sure.any() and found.search_km[sure] == pytest.approx(0.9 * 4, abs=0.02)
    assert not found.elsewhere_probability.any()


def test_on_a_feeder_that_differs_a_locator_of_one_exact_network_is_near_and_no_surer_than_it_is_right():
    model, database = main_model("locator"), sweep(40, seed=2, uncertainty={})
    found = model.locate(PROTECTION.measure(Phasors.from_database(database), np.random.default_rng(0)))
    placed, weights = ~found.unfamiliar, Cases(database).weights[~found.unfamiliar]
    is_right = (found.lines[:, 0] == database.labels("line"))[placed]
    stated = np.average(found.line_probability[placed, 0], weights=weights)
    assert stated == pytest.approx(np.average(is_right, weights=weights), abs=0.08)
    assert np.quantile(abs(found.distance_km - database["distance_km"])[placed], 0.95) < 2
    assert np.mean([bool(notes) for notes in found.notes]) > 0.5
    assert np.mean([bool(notes) for notes in model.locate(new_faults()[1]).notes]) < 0.01


def test_the_length_to_search_takes_the_likeliest_kilometres_first():
    probability, length_km = np.array([[0.5, 0.3, 0.2], [0, 0, 1]]), np.array([10.0, 1, 0])
    assert search_km(probability, length_km) == pytest.approx([0 + 1 + 8, 0], abs=1e-4)


def test_a_position_runs_from_the_first_terminal_and_is_withheld_where_distance_does_not_fix_it():
    position = np.tile([0.1, 0.4, 0.6, 0.9], 3)
    place, distance_km = np.repeat([0, 1, 2], 4), np.array([1, 4, 6, 9, 9, 6, 4, 1, 1, 4, 4, 1.0])
    geometry = LineGeometry.of(LineClasses.of(place, 0 * place, distance_km)[0], place, distance_km, position)
    assert geometry.position(np.arange(3), np.full(3, 2.0)) == pytest.approx([0.2, 0.8, np.nan], nan_ok=True)


def test_the_angle_reference_does_not_matter():
    events = new_faults()[1]
    turned = Phasors(*(array * np.exp(2j) for array in events.arrays))
    before, after = (main_model("locator").locate(each).line_probability for each in (events, turned))
    assert np.abs(before - after).max() < 0.002


STRANGE = {
    "phases swapped": lambda e: Phasors(*(array[..., [0, 2, 1]] for array in e.arrays)),
    "currents swapped": lambda e: Phasors(e.v_pre, e.i_pre[..., [1, 0, 2]], e.v_fault, e.i_fault[..., [1, 0, 2]]),
    "CT ratio": lambda e: Phasors(e.v_pre, 2 * e.i_pre, e.v_fault, 2 * e.i_fault),
    "kilovolts": lambda e: Phasors(e.v_pre / 1000, e.i_pre, e.v_fault / 1000, e.i_fault),
    "dead": lambda e: Phasors(*(0 * array for array in e.arrays)),
    "absurd": lambda e: Phasors(*(1e200 * array.astype(complex) for array in e.arrays)),
    "another feeder": lambda e: Phasors.from_database(sweep(1, feeder="rural75")),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", STRANGE)
def test_strange_events_are_flagged_and_get_no_place(name):
    events = STRANGE[name](new_faults()[1])
    found = main_model("locator").locate(events)
    assert found.unfamiliar.mean() > 0.98
    assert (found.lines[found.unfamiliar] == "").all()
    assert not found.zone_probability[found.unfamiliar].any()
    assert np.isnan(found.distance_km[found.unfamiliar]).all()
    assert (found.elsewhere_probability[found.unfamiliar] == 1).all()
    assert np.isnan([found.position, found.distance_low_km, found.search_km])[:, found.unfamiliar].all()
    assert (main_model("zone").predict(events) == "").mean() > 0.98


def test_a_resistance_far_out_of_range_gets_no_place():
    found = main_model("locator").locate(Phasors.from_database(sweep(3, faults={"resistance_ohm": 60})))
    assert (found.lines == "").all()


def test_ordinary_events_are_not_flagged_though_bolted_or_read_by_a_relay():
    bolted = sweep(5, seed=2, faults={"resistance_ohm": 0})
    relayed = PROTECTION.measure(new_faults()[1], np.random.default_rng(0))
    flagged = main_model("locator").unfamiliar(Phasors.from_database(bolted))
    assert not flagged[bolted["distance_km"] > 0.5].any()  # so small a sweep has nothing near 0 ohm at the source
    assert not main_model("locator").unfamiliar(relayed).any()


def test_an_event_that_is_no_fault_gets_no_place():
    found = main_model("locator").locate(Phasors.from_database(main_database().where(fault_type="none")))
    assert (found.fault_types == "none").mean() > 0.98
    assert (found.lines[found.fault_types == "none"] == "").all()


def test_no_events_give_no_answers():
    none = new_faults()[1][:0]
    assert main_model("locator").locate(none).lines.shape == (0, 5)
    assert main_model("zone").predict(none).shape == main_model("type").predict(none).shape == (0,)


def test_misuse_is_explained():
    events = new_faults()[1]
    with pytest.raises(InputError, match="have 2 meter"):
        main_model("locator").locate(events.at_meters([0, 0]))
    with pytest.raises(InputError, match="Expected Phasors"):
        main_model("type").predict(events.v_pre)
    with pytest.raises(InputError, match="train locator"):
        main_model("zone").locate(events)


@pytest.mark.parametrize("synchronised", [False, True])
def test_more_meters_end_the_doubt_though_one_lacks_phases_and_one_carries_no_current(synchronised):
    meters = ["line.south1@s1", "vsource.source", "line.one", "line.spur"]
    database = sweep(100, faults={"types": ["AB", "BC", "CA"]}, meters=meters)
    result = evaluate(quick_locator(database, instruments=Instruments(synchronised=synchronised)), database)
    assert result.location_scores(result.headline)["line"] > 0.9
    assert not result.headline.unfamiliar.any()


def test_bus_faults_of_one_type_without_zones():
    database = sweep(60, faults={"types": ["AG"], "lines": [], "buses": ["t1", "n2", "works"]}, zones=None)
    model = quick_locator(database)
    events = Phasors.from_database(database[:3])
    found = model.locate(events)
    assert found.lines[:, 0].tolist() == ["line.trunk1", "line.north2", "bus works"]
    assert found.distance_km == pytest.approx([3, 10, 0], abs=1e-3)
    assert found.lines.shape == (3, 5)
    assert not found.line_probability[:, 3:].any()
    assert found.zones.shape == (3, 0)
    assert (evaluate(model, database).target, evaluate(model, database).accuracy) == ("line", 1)
    assert model.unfamiliar(Phasors.from_database(sweep(3, faults={"types": ["BG", "AB", "ABC"]}))).all()
    with pytest.raises(InputError, match="no zones"):
        model.predict(events)


def test_switching_states():
    states = [{"name": "usual"}, {"name": "fed from the north", "open": ["line.south1"], "close": ["line.tie"]}]
    database = sweep(60, {"load": {"min": 0.4, "max": 1.0}, "switching": states}, EARTH)
    result = evaluate(quick_locator(database), database)
    assert set(result.cases.database["switching_index"]) == {0, 1}
    assert result.location_scores(result.headline)["line_top_3"] > 0.9
