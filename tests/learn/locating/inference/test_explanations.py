"""Readings that contradict the model: the answer says how, and is not confidently wrong."""

import numpy as np
import pytest
from learn.forked import FEEDER
from learn.locating.forks import HEAD, SOUTH, changed, faults, held, measured, noted, study
from validation.as_built import Errors, faults_on_script

from faultsweep.learn import Phasors, locate
from faultsweep.learn.locating.inference import search


def test_a_wrong_ct_ratio_is_named_and_allowed_for():
    truth = faults(20, ohms=(0.1, 3))
    found = locate(study(), changed(measured(truth), amperes=lambda i: i / 2))
    assert noted(found, "CT ratio").all()
    assert held(found, truth).mean() >= 0.8


def test_a_supply_far_from_the_model_s_does_not_move_the_answer():
    truth = faults(30, source=0.7)
    assert held(locate(study(uncertainty={"source": 0.7}), measured(truth)), truth).mean() >= 0.85
    assert held(locate(study(), measured(truth)), truth).mean() >= 0.8


def test_a_wrong_supply_is_behind_a_meter_on_the_element_that_feeds_the_bus():
    """Were it ahead, it could draw all of the fault's current itself, and the answer would be "no fault"."""
    meters, lines = ["line.trunk1@t1"], {"line.north1": 4, "line.south1": 2}
    truth = faults_on_script(FEEDER, meters, lines, 24, (0.1, 10), Errors(source=0.5), per_network=2)
    found = locate(study(meters), measured(truth))
    assert noted(found, "The supply is").any()
    assert (found.elsewhere_probability < 0.1).all()


@pytest.mark.parametrize(
    ("wired", "words"),
    [
        (lambda i: -i, "polarity is reversed"),
        (lambda i: i * [1, -1, 1], "CT on phase b is reversed"),
        (lambda i: i[..., [0, 2, 1]], "phases b and c are swapped in its currents"),
    ],
)
def test_a_mistake_in_the_wiring_is_named(wired, words):
    truth = faults(8, ohms=(0.1, 3))
    found = locate(study(), changed(measured(truth), amperes=wired))
    assert noted(found, words).mean() >= 0.85
    assert not noted(found, "CT ratio").any()
    assert (held(found, truth) | (found.elsewhere_probability > 0.5)).mean() >= 0.75


def test_secondary_volts_get_no_place():
    found = locate(study(), changed(measured(faults())[:2], volts=lambda v: v / 60))
    assert noted(found, "VT ratio").all()
    assert (found.elsewhere_probability == 1).all()


@pytest.mark.parametrize("ratio", [120, 1000])
def test_secondary_amperes_and_kiloamperes_are_not_called_another_feeder_s_fault(ratio):
    found = locate(study(), changed(measured(faults())[:3], amperes=lambda i: i / ratio))
    assert noted(found, "Expected primary amperes").all()
    assert (found.elsewhere_probability == 1).all() and found.unfamiliar.all()


def test_meters_that_saw_different_events_get_no_place():
    truth = faults(60, (HEAD, SOUTH))
    differ = np.flatnonzero(truth.fault_type != np.roll(truth.fault_type, 1))[:10]
    mixed = Phasors(*(np.stack([each[:, 0], np.roll(each[:, 1], 1, axis=0)], 1) for each in measured(truth).arrays))
    found = locate(study((HEAD, SOUTH)), mixed[differ])
    assert (found.elsewhere_probability > 0.9).mean() >= 0.9
    assert noted(found, "different events").mean() >= 0.7


def test_sound_readings_seldom_get_a_warning():
    found = locate(study(), measured(faults()))
    assert np.mean([bool(notes) for notes in found.notes]) < 0.2
    assert not (noted(found, "wiring") | noted(found, "different events")).any()


def test_leaving_out_hopeless_candidates_changes_no_answer(monkeypatch):
    meters = (HEAD, SOUTH)
    sound = measured(faults(6, meters=meters))
    readings = [sound, changed(sound, amperes=lambda i: i * [[1], [-1]])]
    monkeypatch.setattr(search, "VALUES_AT_ONCE", 2**17)
    quick = locate(study(meters), readings)
    monkeypatch.setattr(search, "HOPELESS", np.inf)
    thorough = locate(study(meters), readings)
    assert quick.elsewhere_probability == pytest.approx(thorough.elsewhere_probability, abs=0.01)
    assert quick.line_probability == pytest.approx(thorough.line_probability, abs=0.01)


def test_sound_readings_fit_from_meters_that_share_a_bus():
    meters = (HEAD, "line.north1", SOUTH, "line.spur")  # the last carries no current at all
    truth = faults(15, meters)
    found = locate(study(meters), measured(truth))
    assert not noted(found, "fits the readings closely").any()
    assert held(found, truth).mean() >= 0.85
