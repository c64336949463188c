import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal
from validation.nets import END, MID, having, ring
from validation.waveform_cases import one_line, waves

from faultsweep.feeders import InputError
from faultsweep.simulate import make_study, simulate
from faultsweep.simulate.solver.waveforms import sampling, sections, spans, transient
from faultsweep.simulate.sweep import plan
from faultsweep.simulate.sweep.blocks import solve_block
from faultsweep.simulate.sweep.job import Job

SCRIPTS = Path(__file__).parents[3] / "validation" / "opendss_cases"
EVERYWHERE = {"buses": "all", "lines": "all", "types": ["AG", "BC", "ABC"], "resistance_ohm": 5}
OFF_NOMINAL = {"frequency_hz": 48.5, "load": [1, 300], "fault_level": 0.7, "line_impedance": 1.1}
ONE_FAULT = {"buses": ["40"], "types": ["AG"]}


@pytest.fixture
def sweep(tmp_path):
    """The records of a study, and what they would be were each steady at the phasors before, and during, its fault."""

    def run(workers=1, **keys):
        study = make_study(**keys)
        with simulate(study, tmp_path / "db.h5", workers=workers, force=True) as db:
            time_s, omega = db.table("time_s"), 2 * np.pi * db["frequency_hz"].reshape(-1, 1, 1, 1, 1)
            _, response = signal.freqs(*signal.butter(2, 2 * np.pi * study.waveforms.filter_hz, analog=True), omega)
            turn = np.radians(db["inception_deg"]) - np.angle(db["v_pre"][:, 0, 0])
            carrier = np.sqrt(2) * response * np.exp(1j * (omega * time_s + turn.reshape(omega.shape)))
            phasors = (np.stack([db[f"v_{when}"], db[f"i_{when}"]], axis=1)[..., None] for when in ("pre", "fault"))
            return time_s, waves(db), *((each * carrier).real for each in phasors)

    return run


def worst(records, expected, samples):
    peaks = abs(records).max(axis=(2, 3, 4), keepdims=True)
    return (abs(records - expected) / peaks)[..., samples].max()


def with_inverter():
    return having("sgen", END, p_mw=2.5, q_mvar=0.5, sn_mva=3.0)


STUDIES = {
    "rural75": {
        "feeder": "rural75",
        "faults": {"lines": "all", "types": ["BG"]},
        "conditions": {"fault_level": [1, 2]},
    },
    "dg66 off nominal": {"feeder": "dg66", "faults": EVERYWHERE | {"buses": []}, "conditions": OFF_NOMINAL},
    "regulators": {"feeder": SCRIPTS / "regulators.dss", "conditions": {"load": [0.3, 1.2]}},
    "unearthed": {"feeder": SCRIPTS / "unearthed.dss"},
    "resonant": {"feeder": SCRIPTS / "resonant.dss"},
    "machines": {"feeder": SCRIPTS / "machines.dss"},
    "as built": {"feeder": "dg66", "conditions": {"count": 2}, "uncertainty": {"load_response": 0}},
    "switch states": {
        "feeder": ring,
        "meters": ["supply@hv", "tie@end", "spur"],
        "conditions": {"switching": [{"name": "ring"}, {"name": "radial", "open": ["tie"]}]},
    },
}


def keys_of(name):
    keys = {"faults": EVERYWHERE} | STUDIES[name]
    return keys | {"feeder": keys["feeder"]()} if callable(keys["feeder"]) else keys


@pytest.mark.parametrize("name", STUDIES)
def test_the_linear_response_alone_leads_from_one_set_of_phasors_to_the_other(sweep, monkeypatch, name):
    monkeypatch.setattr(sampling, "SETTLING_CYCLES", 1e9)
    time_s, records, before, during = sweep(**keys_of(name), waveforms={"cycles_after": 60, "filter_hz": 200})
    assert worst(records, before, time_s <= 0) < 1e-6
    assert worst(records, during, slice(-32, None)) < 1e-3


@pytest.mark.parametrize(
    "keys",
    [
        lambda: {"feeder": with_inverter(), "meters": ["X", "T@mv"]},
        lambda: {"feeder": SCRIPTS / "inverters.dss"},
        lambda: {"feeder": SCRIPTS / "switching.dss"},
        lambda: {"feeder": having("load", MID, p_mw=-6.0, q_mvar=-1.0), "meters": ["cable"]},
        lambda: {"feeder": SCRIPTS / "capacitor_controls.dss", "events": {"per_condition": 20}},
        lambda: {"feeder": "dg66", "faults": {"buses": ["km2"], "resistance_ohm": 9}, "events": {"per_condition": 9}},
        lambda: {"feeder": "dg66", "uncertainty": {}, "events": {"per_condition": 9}},
    ],
    ids=["metered inverter", "inverters", "unequal sequences", "negative load", "banks", "trips", "loads' response"],
)
def test_whatever_is_not_linear_and_passive_still_ends_on_its_phasors(sweep, keys):
    keys = {"faults": EVERYWHERE} | keys()
    _, records, _, during = sweep(**keys, waveforms={"cycles_after": 40})
    assert worst(records, during, slice(-32, None)) < 1e-3
    # An unstable pole would make the start depend on the length of the record.
    _, short, *_ = sweep(**keys, waveforms={"cycles_after": 2})
    assert worst(short, records[..., : short.shape[-1]], slice(None)) < 1e-3


@pytest.mark.parametrize("impedance", ["r1=-3 x1=1 r0=-3 x0=1", "r1=1 x1=-3 r0=1 x0=-3"])
def test_a_negative_resistance_or_inductance_does_not_run_away(sweep, tmp_path, impedance):
    (tmp_path / "equivalent.dss").write_text(
        "New Circuit.c basekv=10 r1=0.2 x1=2 r0=0.2 x0=2 bus1=head\n"
        f"New Line.equivalent bus1=head bus2=end {impedance} c1=0 c0=0\nSet voltagebases=[10]\nCalcv\n"
    )
    keys = {"feeder": tmp_path / "equivalent.dss", "faults": {"buses": ["end"], "resistance_ohm": 0.5}}
    _, records, _, during = sweep(**keys, waveforms={"cycles_after": 20})
    assert worst(records, during, slice(-32, None)) < 1e-3
    assert abs(records).max() < 3 * abs(during).max()


def test_an_inverter_moves_smoothly_to_its_limit(sweep):
    faults = {"buses": ["mid"], "types": ["ABC"], "resistance_ohm": 1}
    time_s, records, before, during = sweep(
        feeder=with_inverter(), meters=["X"], faults=faults, waveforms={"filter_hz": 1e6}
    )
    expected = during + (before - during) * np.exp(-time_s.clip(min=0) / 0.005)
    assert abs(during[0, 1]).max() == pytest.approx(1.2 * 3e6 / 20e3 * np.sqrt(2 / 3), rel=0.01)
    np.testing.assert_allclose(records[0, 1], expected[0, 1], atol=0.02)


def test_a_bank_closes_uncharged_and_rings_with_the_source(sweep, tmp_path):
    (tmp_path / "bank.dss").write_text(
        "New Circuit.c basekv=10 pu=1 r1=0.2 x1=2 r0=0.2 x0=2 bus1=head\n"
        "New Capacitor.bank bus1=head kv=10 kvar=1000 states=[0]\n"
        "Set voltagebases=[10]\nCalcv\n"
    )
    time_s, records, *_ = sweep(
        feeder=tmp_path / "bank.dss",
        faults={"buses": ["head"], "types": ["AG"]},
        events={"per_condition": 1},
        waveforms={"inception_deg": 30, "cycles_before": 0, "rate_hz": 15360, "filter_hz": 1e6},
    )
    omega = 2 * np.pi * 60
    inductance, capacitance, emf = 2 / omega, 0.01 / omega, 1e4 * np.sqrt(2 / 3) * np.cos(omega * time_s + np.pi / 6)
    _, amperes, _ = signal.lsim(([capacitance, 0], [inductance * capacitance, 0.2 * capacitance, 1]), emf, time_s)
    assert abs(records[-1, 1, 0, 0] - amperes).max() < 2e-3 * abs(amperes).max()


@settings(max_examples=10)
@given(st.floats(-720, 720), st.floats(960, 5000), st.floats(0, 3))
def test_time_0_falls_at_the_inception_angle(inception_deg, rate_hz, cycles_before):
    table = {"inception_deg": inception_deg, "rate_hz": rate_hz, "cycles_before": cycles_before, "cycles_after": 0.01}
    job = Job(make_study(feeder="rural75", faults=ONE_FAULT, waveforms=table | {"filter_hz": 1e9}))
    found, time_s = solve_block(job.plan, job.contents, job.parts[0]), job.contents.tables["time_s"]
    assert time_s[-1] == 0 and -time_s[0] == pytest.approx(cycles_before / 60, abs=0.501 / rate_hz)
    at_0 = found["v_wave"][0, 0, 0, -1] / np.sqrt(2) / abs(found["v_pre"][0, 0, 0])
    assert at_0 == pytest.approx(np.cos(np.radians(inception_deg)), abs=1e-5)


def test_a_meter_without_phase_a_keeps_the_angle_of_a(tmp_path):
    (tmp_path / "spur.dss").write_text(
        "New Circuit.c basekv=10 bus1=head\nNew Line.spur bus1=head.2 bus2=end.2 phases=1\n"
        "Set voltagebases=[10]\nCalcv\n"
    )
    table = {"inception_deg": 120, "filter_hz": 1e6, "cycles_before": 0, "cycles_after": 0.1}
    study = make_study(feeder=tmp_path / "spur.dss", meters=["line.spur"], faults={"buses": "all"}, waveforms=table)
    with simulate(study, tmp_path / "db.h5") as db:
        assert db["v_wave"][0, 0, :, 0] == pytest.approx([0, 1e4 * np.sqrt(2 / 3), 0], rel=1e-4)


def test_listed_angles_multiply_the_cases(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "MOST_BLOCK_BYTES", 20_000)  # so that blocks start in the middle of a round
    faults = ONE_FAULT | {"resistance_ohm": [1, 2], "repeats": 2}
    table = {"inception_deg": [0, 45, 180]}
    study = make_study(feeder="rural75", conditions={"count": 2}, faults=faults, waveforms=table)
    with simulate(study, tmp_path / "db.h5") as db:
        assert db["inception_deg"].tolist() == [0, 45, 180] * 8
        assert db["resistance_ohm"].tolist() == ([1] * 6 + [2] * 6) * 2
        assert db["v_wave"].shape == (24, 1, 3, 192)
        np.testing.assert_allclose(db["i_wave"][::3], -db["i_wave"][2::3], atol=1e-3)


def test_records_do_not_depend_on_how_the_work_is_divided(sweep, monkeypatch):
    keys = {
        "feeder": "dg66",
        "conditions": {"count": 3, "load": {"min": 0.5, "max": 2}, "frequency_hz": {"min": 49, "max": 51}},
        "faults": {"lines": ["km0-km2", "km8-km10"], "types": ["AG", "BC"]},
        "events": {"per_condition": 6},
        "waveforms": {},
    }
    _, whole, *_ = sweep(**keys)
    monkeypatch.setattr(plan, "MOST_BLOCK_BYTES", 60_000)
    np.testing.assert_array_equal(sweep(**keys, workers=2)[1], whole)
    monkeypatch.undo()
    monkeypatch.setattr(transient, "SPECTRA_BYTES", 150_000)
    np.testing.assert_array_equal(sweep(**keys)[1], whole)

    job = pickle.loads(pickle.dumps(Job(make_study(**keys))))
    np.testing.assert_array_equal(solve_block(job.plan, job.contents, job.parts[0])["i_wave"], whole[:, 1])


@pytest.mark.parametrize(
    ("name", "table"),
    [(name, {}) for name in STUDIES]
    + [("rural75", {"cycles_after": 30}), ("dg66 off nominal", {"rate_hz": 50000, "cycles_after": 0.1})],
)
def test_fitted_spectra_give_the_records_that_every_frequency_would(sweep, monkeypatch, name, table):
    keys = keys_of(name) | {"faults": {"lines": "all", "per_condition": 6}, "events": {"per_condition": 2}}
    found = []
    for is_fitted in (True, False):
        monkeypatch.setattr(transient, "is_quicker_to_fit", lambda *_, answer=is_fitted: answer)
        found.append(sweep(**keys, waveforms=table)[1])
    fitted, solved = found
    assert 0 < worst(fitted, solved, slice(None)) < 2e-5


def test_a_span_that_no_function_fits_is_solved_at_every_frequency(sweep, monkeypatch):
    monkeypatch.setattr(spans, "ERROR_SHARE", 1e-30)
    _, refused, *_ = sweep(feeder="rural75", faults=ONE_FAULT, waveforms={})
    monkeypatch.setattr(transient, "is_quicker_to_fit", lambda *_: False)
    assert worst(refused, sweep(feeder="rural75", faults=ONE_FAULT, waveforms={})[1], slice(None)) < 2e-7


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"rate_hz": 100_000, "cycles_after": 600}, "frequencies, and the limit"),
        ({"rate_hz": 100_000, "cycles_before": 600}, "values, and the limit"),
    ],
)
def test_a_record_past_a_limit_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        Job(make_study(feeder="dg66", faults={"buses": "all"}, waveforms=table))


def test_too_many_sections_are_refused(monkeypatch):
    monkeypatch.setattr(sections, "MOST_SECTIONS", 40)
    with pytest.raises(InputError, match="cut into 45 sections"):
        Job(make_study(feeder=one_line(), faults={"buses": "all"}, waveforms={}))
