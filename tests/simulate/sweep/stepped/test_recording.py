from pathlib import Path

import numpy as np
import pandapower as pp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from validation.nets import OVERHEAD
from validation.waveform_cases import one_line, waves

from faultsweep.feeders import InputError
from faultsweep.package.fault_types import FAULT_TYPES, STAGE_KINDS
from faultsweep.simulate import make_study, simulate, stream
from faultsweep.simulate.solver.stepping import alike, stepped
from faultsweep.simulate.sweep import plan

STRIKE, OUT, OPEN, CLOSE = range(len(STAGE_KINDS))
CYCLE_S, SAMPLES, BEFORE = 0.02, 32, 64
AT_FAR = {"buses": ["far"], "types": ["AG"], "resistance_ohm": 5}
RECLOSER = {"name": "r", "kind": "recloser", "element": "line", "curve": "definite", "pickup_a": 500, "delay_s": 0.03}


def short_line():
    return one_line(6.0, load_mva=8 + 3j)


def solve(feeder=None, cycles=4, **keys):
    keys = {"meters": ["line@near", "line@far"]} | keys if feeder is None else keys
    waveforms = {"cycles_after": cycles} | keys.pop("waveforms", {})
    return next(stream(make_study(short_line() if feeder is None else feeder, waveforms=waveforms, **keys), workers=1))


def difference(ours, theirs):
    """The worst, over each meter's peak."""
    return (abs(ours - theirs).max(axis=(-2, -1)) / abs(theirs).max(axis=(-2, -1))).max()


def last_rms(wave):
    """Of the fundamental of the last cycle."""
    return abs(np.fft.rfft(wave[..., -SAMPLES:])[..., 1]) * np.sqrt(2) / SAMPLES


def stages(cases, row=0):
    count = np.isfinite(cases["stage_s"][row]).sum()
    return [cases[f"stage_{name}"][row, :count] for name in ("s", "kind", "phase")]


def test_with_no_arc_voltage_an_arc_gives_the_linear_record():
    faults = {"buses": ["km20"], "lines": ["km50-km52"], "types": ["AG", "BC", "CAG", "ABC"], "resistance_ohm": [0, 9]}
    linear = waves(solve("dg66", faults=faults))
    np.testing.assert_array_equal(waves(solve("dg66", faults=faults | {"model": "arc", "arc_volts": 0})), linear)
    assert difference(waves(solve("dg66", faults=faults | {"model": "arc", "arc_volts": 0.01})), linear) < 1e-3


@settings(max_examples=6)
@given(st.sampled_from(FAULT_TYPES[:11]), st.floats(0, 1), st.floats(0, 50), st.sampled_from([1600, 6400]))
def test_a_fault_that_outlasts_the_record_steps_to_the_linear_one(name, position, ohm, rate_hz):
    faults = {"lines": "all", "types": [name], "position": position, "resistance_ohm": ohm, "earth_resistance_ohm": 2}
    keys = {"waveforms": {"rate_hz": rate_hz}, "uncertainty": {}, "conditions": {"frequency_hz": 49.0}}
    linear, in_steps = (waves(solve(cycles=1, faults=faults | more, **keys)) for more in ({}, {"duration_cycles": 9}))
    assert difference(in_steps[:, :, 0], linear[:, :, 0]) < 0.01


@pytest.mark.parametrize(
    "faults",
    [
        {"model": "arc", "types": ["AG", "BC", "ABG", "ABC"], "resistance_ohm": 5},
        {"reactance_ohm": 8, "types": ["AG", "BC", "ABC"], "resistance_ohm": 5},
        {"types": ["AO", "BCO", "AOGS", "BOGL"], "resistance_ohm": 20},
    ],
)
def test_a_record_ends_on_its_phasors_by_itself(faults, monkeypatch):
    monkeypatch.setattr("faultsweep.simulate.solver.waveforms.sampling.SETTLING_CYCLES", 1e9)  # so, with no remainder
    cases = solve(cycles=12, faults={"lines": "all", "position": [0.1, 0.6]} | faults, waveforms={"step_us": 20})
    for name in "vi":
        phasors = abs(cases[f"{name}_fault"])
        np.testing.assert_allclose(last_rms(cases[f"{name}_wave"]), phasors, atol=0.005 * phasors.max())


@pytest.mark.parametrize("faults", [{"duration_cycles": 99}, {"model": "arc", "arc_volts": 0.001}])
def test_a_fault_on_a_winding_with_no_earth_steps_to_the_linear_record(faults):
    script = Path(__file__).parents[3] / "validation" / "opendss_cases" / "unearthed.dss"
    plain = {"buses": ["step", "works"], "resistance_ohm": [0, 0.5]}
    keys = {"meters": ["transformer.sub", "transformer.works@works"], "waveforms": {"step_us": 20}}
    linear, in_steps = (waves(solve(script, faults=plain | more, **keys)) for more in ({}, faults))
    assert difference(in_steps[:, 0], linear[:, 0]) < 0.005  # the winding's voltage to earth is barely defined
    assert difference(in_steps[:, 1], linear[:, 1]) < 0.001


def test_inverters_feed_an_arc_and_go_back_once_it_is_out():
    net = short_line()
    pp.create_sgen(net, 1, 20.0, sn_mva=25.0, name="pv", type="wye", k=1.2)
    faults = AT_FAR | {"types": ["ABC"], "model": "arc", "duration_cycles": [99, 2]}
    cases = solve(net, 10, meters=["line"], faults=faults, waveforms={"step_us": 20})
    np.testing.assert_allclose(last_rms(cases["i_wave"][0]), abs(cases["i_fault"][0]), rtol=0.005)
    np.testing.assert_allclose(last_rms(cases["i_wave"][1]), abs(cases["i_pre"][1]), rtol=0.01)


def test_a_fault_goes_out_at_its_next_current_zero():
    cases = solve(faults=AT_FAR | {"duration_cycles": [0.25, 1.5], "repeats": 5})
    late_s = cases["stage_s"][:, 0] - CYCLE_S * cases["duration_cycles"]
    assert ((late_s >= -1e-5) & (late_s < 0.7 * CYCLE_S)).all()
    assert (cases["stage_kind"][:, :2] == [OUT, -1]).all()
    np.testing.assert_allclose(last_rms(cases["i_wave"]), abs(cases["i_pre"]), rtol=0.01)


@pytest.mark.parametrize(("first", "phases", "last"), [("BG", 2, "BCG"), ("CG", 3, "ABCG"), ("AB", 3, "ABC")])
def test_a_fault_spreads_to_the_next_phases(first, phases, last):
    bolted = AT_FAR | {"resistance_ohm": 0}
    spreading = bolted | {"types": [first], "spread_cycles": 1.25, "spread_phases": phases}
    cases = solve(cycles=25, faults=spreading, waveforms={"step_us": 40})
    times_s, kinds, _ = stages(cases)
    np.testing.assert_allclose(times_s, 0.025 * (1 + np.arange(len(last) - len(first))), atol=4e-5)
    assert (kinds == STRIKE).all()
    whole = abs(solve(faults=bolted | {"types": [last]})["i_fault"])
    np.testing.assert_allclose(last_rms(cases["i_wave"]), whole, atol=0.005 * whole.max())


def earthed_through(neutral_ohm):
    """20 km of cable at 20 kV, whose capacitance to earth is 530 Ω in all."""
    net = pp.create_empty_network(f_hz=50.0)
    near, far = (pp.create_bus(net, 20.0, name=name) for name in ("near", "far"))
    x1_ohm, z0_ohm = 1.1 * 20.0**2 / 200, 3 * neutral_ohm
    grid = {
        "s_sc_max_mva": 200.0,
        "rx_max": 0.1,
        "x0x_max": z0_ohm.imag / x1_ohm,
        "r0x0_max": z0_ohm.real / z0_ohm.imag,
    }
    pp.create_ext_grid(net, near, name="grid", **grid)
    cable = OVERHEAD | {"c_nf_per_km": 100.0, "c0_nf_per_km": 100.0}
    pp.create_line_from_parameters(net, near, far, 20.0, name="line", **cable)
    return net


def test_an_earth_fault_restrikes_sooner_unearthed_than_behind_a_coil():
    counts = []
    for neutral_ohm in (1e6 + 1e6j, 45 + 530j):
        faults = AT_FAR | {"restrike_pu": 0.7}
        cases = solve(
            earthed_through(neutral_ohm), 12, meters=["line@far"], faults=faults, waveforms={"inception_deg": 0}
        )
        _, kinds, _ = stages(cases)
        assert kinds.tolist() == ([OUT, STRIKE] * len(kinds))[: len(kinds)]
        assert abs(cases["v_wave"]).max() < 3.5 * 20e3 * np.sqrt(2 / 3)
        counts.append(np.count_nonzero(kinds == STRIKE))
    assert counts[0] >= 12  # at least once a cycle
    assert 1 <= counts[1] < counts[0] / 2


def test_a_high_impedance_fault_has_its_marks():
    faults = {"buses": ["far"], "types": ["AG"], "model": "high_impedance", "surface": "dry sod", "repeats": 12}
    cases = solve(one_line(2.0), 60, meters=["line"], faults=faults)
    cycles = cases["i_wave"][:, 0, 0, BEFORE:].reshape(12, -1, SAMPLES)
    peaks = cycles.max(axis=2)
    assert (np.median(peaks, axis=1) > -np.median(cycles.min(axis=2), axis=1)).all()  # unequal half cycles
    assert np.mean(peaks[:, 0] / np.percentile(peaks[:, 40:], 75, axis=1)) < 0.7  # build-up
    assert (abs(cycles) < 0.05 * peaks.max(axis=1)[:, None, None]).mean() > 0.2  # no current near the voltage's zero
    for row in range(12):
        times_s, kinds, _ = stages(cases, row)
        assert kinds.tolist() == ([OUT, STRIKE] * len(kinds))[: len(kinds)] != []
        for out_s, strike_s in zip(times_s[::2], times_s[1::2], strict=False):
            quiet = slice(int(out_s / CYCLE_S * SAMPLES) + 4, int(strike_s / CYCLE_S * SAMPLES))
            assert abs(cycles[row].ravel()[quiet]).max() < 0.05 * peaks[row].max()
    burning_a = np.percentile(last_rms(cycles[:, 40:]), 60, axis=1)
    np.testing.assert_allclose(burning_a, abs(cases["i_short"][:, 0]), rtol=0.15)


def test_surfaces_draw_their_currents_without_waveforms():
    net = earthed_through(0.1 + 1j)
    net.bus["vn_kv"] = 12.47
    faults = {"buses": ["near"], "types": ["AG"], "model": "high_impedance", "repeats": 2000}
    cases = next(stream(make_study(net, faults=faults)))
    medians_a = [np.median(abs(cases["i_short"][cases["surface"] == code, 0])) for code in range(6)]
    np.testing.assert_allclose(medians_a, [15, 20, 25, 40, 50, 75], rtol=0.06)


@pytest.mark.parametrize(
    ("duration_cycles", "kinds"), [(1, [OUT]), (4, [OPEN, CLOSE]), (None, [OPEN, CLOSE, OPEN, CLOSE, OPEN])]
)
def test_a_recloser_rides_out_clears_or_locks_out(duration_cycles, kinds):
    keys = {"protection": {"devices": [RECLOSER | {"reclose_s": "0.1 0.06"}]}, "waveforms": {"step_us": 20}}
    cases = solve(cycles=18, faults=AT_FAR | {"duration_cycles": duration_cycles}, **keys)
    times_s, found, phases = stages(cases)
    is_wanted = (phases == 0) & ((found != OUT) | (duration_cycles == 1))
    assert found[is_wanted].tolist() == kinds
    planned_s = np.array([0.03, 0.13, 0.16, 0.22, 0.25])[: len(kinds)]
    if duration_cycles != 1:
        assert (abs(times_s[is_wanted] - planned_s - 0.007) < 0.0071).all()
    final_a = abs(cases["i_pre"]) * (duration_cycles is not None)
    np.testing.assert_allclose(last_rms(cases["i_wave"]), final_a, atol=1)


def test_a_broken_conductor_parts_falls_and_is_then_cleared():
    faults = {"lines": "all", "position": 0.9, "types": ["BOGS"], "resistance_ohm": 5}
    cases = solve(faults=faults, protection={"devices": [RECLOSER]}, waveforms={"step_us": 20})
    times_s, kinds, phases = stages(cases)
    assert (kinds.tolist(), phases[:2].tolist()) == ([OPEN, STRIKE, OPEN, OPEN, OPEN], [1, 1])
    assert times_s[0] < CYCLE_S / 2
    assert times_s[2] > CYCLE_S + RECLOSER["delay_s"] - 1e-4


def test_a_fuse_opens_only_the_faulted_phase_after_the_fast_shot():
    fast = RECLOSER | {"element": "1-2", "pickup_a": 250, "delay_s": 0.01, "reclose_s": 0.05, "last_shot": 1}
    slow = fast | {"delay_s": 1.0, "first_shot": 2, "last_shot": 2}
    fuse = {"name": "f", "kind": "fuse", "element": "4-5", "curve": "definite", "pickup_a": 250, "delay_s": 0.03}
    keys = {"protection": {"devices": [fast, slow, fuse]}, "waveforms": {"step_us": 30}, "meters": ["4-5"]}
    cases = solve("rural75", 9, faults={"lines": ["4-5"], "types": ["BG"], "resistance_ohm": 5}, **keys)
    _, kinds, phases = stages(cases)
    assert kinds.tolist() == [OPEN] * 3 + [CLOSE] * 3 + [OPEN]
    assert (cases["stage_device"][0, :7].tolist(), phases[-1]) == ([0] * 6 + [1], 1)
    assert (last_rms(cases["i_wave"][0, 0]) > 1).tolist() == [True, False, True]


def test_inrush_has_the_peak_of_the_closed_form():
    """Behind an inductance alone, the flux beyond the knee divides between that and the core's."""
    events = {"kinds": "inrush", "per_condition": 6, "winding": "star", "transformer_kva": 1000, "air_core_pu": 0.2}
    net = one_line(0.1, c_nf_per_km=0.0, c0_nf_per_km=0.0)
    waveforms = {"inception_deg": 270, "rate_hz": 6400}
    cases = solve(net, 1, meters=["line"], faults=AT_FAR, events=events, waveforms=waveforms)
    excess_pu = 2 + cases["remanence_pu"][1:, 0] - cases["knee_pu"][1:]
    peak_a = excess_pu.clip(min=0) * 66e3 * np.sqrt(2 / 3) / (0.2 * 66.0**2 + 1.1 * 66.0**2 / 500)
    np.testing.assert_allclose(cases["i_wave"][1:, 0, 0].max(axis=1), peak_a, rtol=0.04, atol=0.3)


def test_a_motor_draws_its_locked_rotor_current_and_runs_up():
    events = {"kinds": ["motor"], "per_condition": 1, "motor_kva": 1000, "locked_rotor_pu": 6, "run_up_s": 0.5}
    cases = solve(one_line(1.0), 50, meters=["line"], faults=AT_FAR, events=events)
    rated_a, wave = 1000 / 66 / np.sqrt(3), cases["i_wave"][1, 0]
    np.testing.assert_allclose(last_rms(wave[:, : BEFORE + 4 * SAMPLES]), 6 * rated_a, rtol=0.04)
    np.testing.assert_allclose(abs(cases["i_fault"][1, 0]), 6 * rated_a, rtol=0.2)
    np.testing.assert_allclose(last_rms(wave), 0.8 * rated_a, rtol=0.05)


def test_records_do_not_depend_on_how_the_work_is_divided(tmp_path, monkeypatch):
    faults = AT_FAR | {"types": ["AG", "BC"], "model": ["resistance", "arc", "high_impedance"], "arc_time_ms": [0, 1]}
    events = {"kinds": ["load", "inrush", "motor"], "per_condition": 6}
    conditions = {"count": 3, "load": {"min": 0.5, "max": 1}}
    study = make_study(short_line(), conditions=conditions, faults=faults, events=events, waveforms={})
    whole = next(stream(study))
    assert len(whole["fault_type"]) == 3 * (2 * 4 + 6)
    monkeypatch.setattr(plan, "MOST_BLOCK_BYTES", 25_000)
    monkeypatch.setattr(stepped, "RESPONSE_BYTES", 300_000)
    with simulate(study, tmp_path / "db.h5") as db:
        assert difference(waves(db), waves(whole)) < 1e-5
        for name in set(whole) - {"v_wave", "i_wave"}:
            np.testing.assert_allclose(db[name], whole[name], rtol=1e-5, err_msg=name)
        assert len(db.where(event_kind="inrush", winding="delta")) == np.count_nonzero(whole["event_kind"] == 4) > 0
        assert set(db.to_pandas()["surface"].dropna()) == set(db.labels("surface")) - {""}
        assert db.to_xarray()["stage_s"].dims == ("case", "stage")
        assert db.study.faults == study.faults


@pytest.mark.parametrize(
    "faults",
    [
        {"model": ["arc", "high_impedance"], "duration_cycles": {"min": 0.1, "max": 3}, "arc_time_ms": [0, 1]},
        {"types": ["AG", "CG"], "restrike_pu": {"min": 0.5, "max": 1.5}},
        {"types": ["AO", "BOGS", "BC"], "duration_cycles": [0.5, 9]},
    ],
)
def test_a_case_steps_in_a_group_as_it_does_alone(faults, monkeypatch):
    keys = {"faults": {"lines": "all", "per_condition": 19, "resistance_ohm": 5} | faults, "waveforms": {"step_us": 40}}
    together = solve(**keys)
    monkeypatch.setattr(alike, "MOST_WEIGHTS_IN_VECTORS", 0)
    alone = solve(**keys)
    assert difference(waves(together), waves(alone)) < 1e-6
    np.testing.assert_array_equal(together["stage_s"], alone["stage_s"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"faults": {"arc_time_ms": 1}}, 'arc_time_ms has no effect without model = "arc"'),
        ({"faults": {"surface": "wet_sand"}}, "surface has no effect"),
        ({"events": {"knee_pu": 1.2}}, 'knee_pu has no effect without "inrush"'),
        ({"faults": {"spread_cycles": 1}, "waveforms": None}, "Add .waveforms."),
        ({"events": {"kinds": "motor"}, "waveforms": None}, "Add .waveforms."),
        ({"faults": {"restrike_pu": 1, "types": ["BC"]}}, 'restrike_pu cannot be recorded with the type "BC"'),
        ({"faults": {"spread_cycles": 1}, "protection": {"devices": [RECLOSER]}}, "with .protection."),
        ({"faults": {"spread_cycles": 1, "spread_phases": 4}}, "Expected 2 to 3"),
        ({"faults": {"types": ["AG+BG"]}}, "phasors only"),
        ({"faults": {"model": "arc"}, "waveforms": {"cycles_after": 600, "step_us": 1}}, "time steps, and the limit"),
    ],
)
def test_what_cannot_be_recorded_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        stream(make_study(short_line(), **{"waveforms": {}} | keys | {"faults": AT_FAR | keys.get("faults", {})}))
