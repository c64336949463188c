"""Arcs, reactance, grid codes, and the types that cannot be placed. benchmarks/locate_real.py has them at full size."""

from types import SimpleNamespace

import numpy as np
import pytest
from learn.forked import FEEDER
from learn.records.relay import PER_CYCLE, as_record, raw
from validation.as_built import TYPES, table_of
from validation.real_faults import CROSS_COUNTRY

from faultsweep.learn import PROTECTION, Phasors, locate
from faultsweep.simulate import make_study, stream
from learn.locating import forks

ARCS = {"model": "arc", "arc_volts": {"min": 500, "max": 2500}, "resistance_ohm": {"min": 0, "max": 1}}


@pytest.mark.parametrize("faults", [{}, ARCS], ids=["a default study", "a study of arcs"])
def test_an_arc_is_placed_and_counts_as_resistance(faults):
    truth = forks.real_faults(TYPES, (0.01, 1), 60, arc_volts=(500, 2500))
    found = locate(forks.study(faults=faults), forks.measured(truth))
    assert forks.held(found, truth).mean() >= 0.85
    assert not forks.noted(found, "resistance is above").any()
    arc_v = (found.resistance_ohm - truth.resistance_ohm) * found.fault_current_a
    assert np.median(arc_v) == pytest.approx(0.9 * 1500, rel=0.3)


def swept(feeder, faults, **keys):
    """Forty faults from our own solver, and their places."""
    faults = {"lines": list(forks.LINES), "per_condition": 5, **faults}
    study = make_study(feeder, meters=[forks.HEAD], faults=faults, conditions={"count": 8}, uncertainty={}, **keys)
    (cases,) = stream(study, 100)
    lines = [study.circuit.lines[row].name for row in cases["line_index"]]
    return cases, SimpleNamespace(line=lines, position=cases["position"])


def test_an_arc_in_a_record_is_not_taken_for_a_saturated_ct():
    cases, truth = swept(FEEDER, ARCS, waveforms={"rate_hz": 60 * PER_CYCLE, "cycles_before": 4, "cycles_after": 6})
    waves, rng = np.concatenate([cases["v_wave"], cases["i_wave"]], axis=2).astype(float), np.random.default_rng(0)
    found = locate(forks.study(), [raw(as_record(case[0], 60 * PER_CYCLE, 60), rng) for case in waves])
    assert forks.noted(found, "saturate").mean() < 0.3
    assert forks.held(found, truth).mean() >= 0.85


def test_inverters_that_support_the_voltage_are_allowed_for(tmp_path):
    feeder = tmp_path / "sunny.dss"
    feeder.write_text(f"{FEEDER.read_text()}\nNew PVSystem.farm bus1=n2 kv=12.47 kva=6000 pmpp=500\n")
    code = {"inverter_model": "reactive_support"}
    cases, truth = swept(feeder, code | {"resistance_ohm": {"min": 0, "max": 3}})
    exact = Phasors(*(cases[name] for name in ("v_pre", "i_pre", "v_fault", "i_fault")))
    events = PROTECTION.measure(exact, np.random.default_rng(0))
    ignored, allowed = (locate(make_study(feeder, meters=[forks.HEAD], faults=each), events) for each in ({}, code))
    assert ((ignored.elsewhere_probability < 0.1) & ~forks.held(ignored, truth)).mean() < 0.1
    assert np.median(allowed.search_km) < np.nanmedian(ignored.search_km) / 2
    assert (allowed.elsewhere_probability < 0.1).all()
    assert forks.held(allowed, truth).mean() >= 0.85


@pytest.mark.parametrize(("drawn", "stated"), [((2, 2), 2), ((0, 3), {"min": 0, "max": 3})])
def test_a_reactance_is_not_taken_for_more_line(drawn, stated):
    truth = forks.real_faults(TYPES, (0.1, 5), reactance_ohm=drawn)
    ignored = locate(forks.study(), forks.measured(truth))
    honoured = locate(forks.study(faults={"reactance_ohm": stated}), forks.measured(truth))
    assert forks.held(ignored, truth).mean() < 0.6
    assert forks.held(honoured, truth).mean() > 0.8


def test_the_answer_says_where_it_assumed_no_reactance():
    events = forks.measured(forks.faults())[:1]
    assert "no reactance of its own" in locate(forks.study(), events).assumptions[0][-1]
    assert "reactance" not in " ".join(locate(forks.study(faults={"reactance_ohm": 1}), events).assumptions[0])


def test_a_reactance_that_sags_show_is_allowed_for_unasked():
    truth = forks.real_faults(TYPES, (0.1, 5), 60, reactance_ohm=(0, 3))
    rng = np.random.default_rng(0)
    found = locate(
        forks.study(), table_of(truth, [forks.HEAD], PROTECTION, rng, "phasors", "sags", services=forks.SERVICES)
    )
    assert forks.held(found, truth).mean() >= 0.75
    assert forks.noted(found, "a reactance of its own").mean() > 0.3


def test_a_cross_country_fault_is_recognised_unasked():
    truth = forks.real_faults(CROSS_COUNTRY, (0.1, 10), 60)
    found = locate(forks.study(), forks.measured(truth))
    is_named = np.isin(found.fault_types, CROSS_COUNTRY)
    assert is_named.mean() > 0.4 and (found.elsewhere_probability[is_named] > 0.5).all()
    assert all(
        set(said) == set(real)
        for said, real in zip(found.fault_types[is_named], truth.fault_type[is_named], strict=True)
    )
    assert ((found.elsewhere_probability < 0.1) & ~forks.held(found, truth)).mean() < 0.25


def test_a_record_of_a_cross_country_fault_keeps_that_name():
    """Its waves alone say ABG, BCG or CAG."""
    truth = forks.real_faults(CROSS_COUNTRY, (0.1, 10), 60)
    v_pre, i_pre, v_fault, i_fault = (array[:, 0, :, None] for array in truth.phasors.arrays)
    cycles = np.arange(10 * PER_CYCLE) / PER_CYCLE
    phasors = np.where(cycles < 4, np.hstack([v_pre, i_pre]), np.hstack([v_fault, i_fault]))
    waves, rng = (np.sqrt(2) * phasors * np.exp(2j * np.pi * cycles)).real, np.random.default_rng(0)
    found = locate(forks.study(), [raw(as_record(each, 60 * PER_CYCLE, 60), rng) for each in waves])
    is_named = np.isin(found.fault_types, CROSS_COUNTRY)
    assert is_named.mean() > 0.4 and (found.elsewhere_probability[is_named] > 0.5).all()


def test_a_listed_cross_country_fault_gets_no_confident_place_and_others_keep_theirs():
    study = forks.study(faults={"types": ["all", *CROSS_COUNTRY]})
    truth = forks.real_faults(CROSS_COUNTRY, (0.1, 10))
    found = locate(study, forks.measured(truth))
    is_sure = found.elsewhere_probability < 0.1  # the second fault is behind the meter, and the first is found
    assert is_sure.mean() < 0.2 and forks.held(found, truth)[is_sure].all()
    assert forks.noted(found, "two earth faults at different places").mean() > 0.8
    assert (locate(study, forks.measured(forks.faults()[:30])).elsewhere_probability < 0.5).all()


def test_only_the_phases_of_a_listed_type_are_doubted():
    truth = forks.faults()[:30]
    found = locate(forks.study(faults={"types": ["all", "AN"]}), forks.measured(truth))
    is_alike = truth.fault_type == "AG"
    assert is_alike.any() and (forks.noted(found, "a fault to the neutral") == is_alike).all()
    assert (found.elsewhere_probability[is_alike] > 0.49).all() and np.median(found.elsewhere_probability) < 0.1
