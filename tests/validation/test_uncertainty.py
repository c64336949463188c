"""What `[uncertainty]` draws, against OpenDSS. With -s, each test prints the errors that it found."""

import numpy as np
import pytest
from validation.opendss_reference import Reference

from faultsweep.simulate import FAULT_TYPES, make_study, simulate, stream
from faultsweep.simulate.solver.waveforms import sections
from faultsweep.simulate.sweep.conditions import ConditionTable

METERS = ["vsource.source", "line.second", "load.far"]
WIDE = {"conductor": 0.2, "earth_return": 0.3, "length": 0.2, "source": 0.3, "load_response": 0}
NETWORK_AS_MODELLED = dict.fromkeys(("conductor", "earth_return", "length", "source"), 0)
LINES = {  # buses, phases, km, R1, X1, R0 and X0 in ohms per km, and nF per km
    "first": ("sourcebus", "near", ".1.2.3", 2, 0.2, 0.4, 0.5, 1.3, 10),
    "second": ("near", "mid", ".1.2.3", 3, 0.2, 0.4, 0.5, 1.3, 10),
    "cable": ("mid", "far", ".1.2.3", 12, 0.16, 0.11, 0.6, 0.3, 400),
    "pair": ("near", "two", ".3.1", 4, 0.6, 0.45, 0.9, 1.5, 9),
    "single": ("mid", "one", ".2", 3, 0.9, 0.9, 0.9, 0.9, 8),
}
LOADS = """
new load.near bus1=near kv=12.47 kw=900 pf=0.92
new load.far bus1=far kv=12.47 kw=700 pf=0.9
new load.two bus1=two.3.1 phases=1 conn=delta kv=12.47 kw=300 pf=0.85
new load.one bus1=one.2 phases=1 kv=7.2 kw=200 pf=0.95
batchedit load..* vminpu=0.01 vlowpu=0.005 vmaxpu=2
"""


def write_feeder(path, factors=None, grid=1.0):
    """`factors` (line, 5) multiply each line's R1, X1, R0, X0 and length."""
    text = f"new circuit.c basekv=12.47 z1=[{0.2 * grid} {1.1 * grid}] z0=[{0.3 * grid} {0.9 * grid}]\n"
    for row, (name, (start, end, nodes, km, *per_km, c_nf)) in enumerate(LINES.items()):
        *by_sequence, longer = np.ones(5) if factors is None else factors[row]
        r1, x1, r0, x0 = np.multiply(per_km, by_sequence)
        if nodes.count(".") == 1:
            r1, x1 = r0, x0 = 0.4 * r1 + 0.6 * r0, 0.4 * x1 + 0.6 * x0
        text += f"new line.{name} phases={nodes.count('.')} bus1={start}{nodes} bus2={end}{nodes}"
        text += f" r1={r1} x1={x1} r0={r0} x0={x0} c1={c_nf} c0={c_nf} length={km * longer} units=km\n"
    path.write_text(text + LOADS)
    return path


def solved(feeder, faults, count=1, **keys):
    study = make_study(feeder, meters=METERS, conditions={"count": count}, faults=faults, **keys)
    (cases,) = stream(study)
    return study, cases


def readings(cases, when="fault"):
    return np.stack([cases[f"v_{when}"], cases[f"i_{when}"]], axis=1)


def test_drawn_errors_equal_the_same_errors_written_into_the_script(tmp_path):
    faults = {"lines": "all", "types": ["AG", "BG", "CA", "BCG", "ABC"], "resistance_ohm": 0.5}
    study, cases = solved(write_feeder(tmp_path / "model.dss"), faults, count=2, uncertainty=WIDE)
    operating = ConditionTable(study).operating(np.arange(2))
    worst = 0
    for condition in range(2):
        rows = np.flatnonzero(cases["condition_index"] == condition)
        factors = np.array(operating.line_factors)[:, condition].T
        reference = Reference(write_feeder(tmp_path / "built.dss", factors, cases["grid_impedance"][rows[0]]))
        np.testing.assert_allclose(readings(cases, "pre")[rows[0]], reference.read(METERS), rtol=1e-5)
        reference.freeze()
        for row in rows:
            line, kind = study.circuit.lines[cases["line_index"][row]].name, FAULT_TYPES[cases["fault_type"][row]]
            expected, short_a = reference.fault_on_line(line, float(cases["position"][row]), kind, 0.5, METERS[:2])
            errors = abs(readings(cases)[row, :, :2] - expected) / abs(expected).max(axis=2, keepdims=True)
            worst = max(worst, errors.max(), abs(cases["i_short"][row] - short_a).max() / abs(short_a).max())
    print("drawn errors", worst)
    assert worst < 1e-5


def test_a_line_with_a_neutral_keeps_its_loop_to_the_neutral_whatever_the_earth_does(tmp_path):
    (path := tmp_path / "master.dss").write_text("""
        new circuit.c basekv=0.4 z1=[0.002 0.01] z0=[0.002 0.01]
        new line.main phases=4 bus1=sourcebus.1.2.3.0 bus2=end.1.2.3.4 units=km length=0.3
        ~ rmatrix=[.3 | .05 .3 | .05 .05 .3 | .05 .05 .05 .4] xmatrix=[.8 | .7 .8 | .7 .7 .8 | .7 .7 .7 .8]
        new load.house bus1=end.1.4 phases=1 kv=0.23 kw=20
    """)
    uncertainty = NETWORK_AS_MODELLED | {"earth_return": 0.3, "load_response": 0}
    study = make_study(path, conditions={"count": 5}, faults={"buses": "end", "types": "BG"}, uncertainty=uncertainty)
    (cases,) = stream(study)
    assert np.ptp(abs(cases["i_pre"][:, 0, 0])) < 1e-3
    assert np.ptp(abs(cases["i_short"][:, 1])) > 0.1 * abs(cases["i_short"]).max()


def at_constant_power(path, study, cases):
    """OpenDSS's own iteration, with its loads left as they are."""
    reference = Reference(path)
    for phase in "ABC":
        reference.run(f"new fault.{phase} bus1=sourcebus enabled=no")
    run = reference.run
    reference.run = lambda command: run("solve" if command == "_solvedirect" else command)
    found = []
    for row in range(len(cases["position"])):
        fault = FAULT_TYPES[cases["fault_type"][row]], float(cases["resistance_ohm"][row]), METERS
        if cases["line_index"][row] < 0:
            found.append(reference.fault_at_bus(study.circuit.buses[cases["bus_index"][row]].name, *fault))
        else:
            line = study.circuit.lines[cases["line_index"][row]].name
            found.append(reference.fault_on_line(line, float(cases["position"][row]), *fault))
        assert reference.dss.Solution.Converged()
    return map(np.array, zip(*found, strict=True))


@pytest.mark.parametrize(("load", "resistance_ohm", "share_left"), [(0.1, 400, 0.04), (1, 200, 0.16), (1, 25, 0.35)])
def test_the_loads_response_is_that_of_constant_power_in_shallow_sags(tmp_path, load, resistance_ohm, share_left):
    """What first order leaves out is about twice the drop that the loads cause, and the depth of the sag."""
    path = write_feeder(tmp_path / "model.dss")
    path.write_text(path.read_text() + f"set loadmult={load}\n")
    faults = {"buses": "all", "lines": "all", "types": ["BG", "CA", "ABG", "ABC"], "resistance_ohm": resistance_ohm}
    _, impedance = solved(path, faults)
    study, responding = solved(path, faults, uncertainty=NETWORK_AS_MODELLED)
    alpha = responding["load_response"][0]
    power_readings, power_short_a = at_constant_power(path, study, impedance)

    def left(found, as_impedance, as_power):
        """Of the gap between constant impedance and constant power, the share that is not closed; by case."""
        gap = (as_power - as_impedance).reshape(len(found), -1)
        response = (found - as_impedance).reshape(len(found), -1) / alpha
        least_gap = 1e-4 * abs(found).reshape(len(found), -1).max(axis=1)  # the solvers differ by 3e-6 anyway
        return (np.linalg.norm(response - gap, axis=1) / np.maximum(np.linalg.norm(gap, axis=1), least_gap)).max()

    shares = [left(responding["i_short"], impedance["i_short"], power_short_a)]
    shares += [
        left(responding[key], impedance[key], power_readings[:, k]) for k, key in enumerate(("v_fault", "i_fault"))
    ]
    shares.append(left(responding["i_fault"][:, 2], impedance["i_fault"][:, 2], power_readings[:, 1, 2]))
    print("load response", resistance_ohm, alpha, shares, abs(power_readings[:, 0]).min() / 7200)
    assert max(shares) < share_left


def test_a_meter_does_not_see_the_loads_beyond_a_bolted_fault_and_they_stay_bounded(tmp_path):
    path = write_feeder(tmp_path / "model.dss")
    faults = {"lines": "line.first", "types": "ABCG"}
    _, impedance = solved(path, faults, count=20)
    _, responding = solved(path, faults, count=20, uncertainty=NETWORK_AS_MODELLED)
    np.testing.assert_allclose(responding["i_fault"][:, 0], impedance["i_fault"][:, 0], rtol=1e-5)
    assert (abs(responding["i_fault"][:, 2]) < abs(responding["i_pre"][:, 2])).all()


def test_other_loads_respond_to_an_event_too(tmp_path):
    path = write_feeder(tmp_path / "model.dss")
    path.write_text(path.read_text() + "new capacitor.bank bus1=mid kv=12.47 kvar=600\n")
    keys = {"faults": {"buses": "far", "types": "AG"}, "events": {"kinds": "capacitor", "per_condition": 1}}
    _, impedance = solved(path, **keys)
    _, responding = solved(path, **keys, uncertainty=NETWORK_AS_MODELLED)
    reference = Reference(path)
    reference.run("disable capacitor.bank")
    reference.solve()
    gap = reference.read(METERS)[1] - impedance["i_fault"][-1]
    response = (responding["i_fault"][-1] - impedance["i_fault"][-1]) / responding["load_response"][-1]
    assert np.linalg.norm(response - gap) < 0.1 * np.linalg.norm(gap)


def test_records_are_those_of_the_network_as_built(tmp_path, monkeypatch):
    # Both networks are cut alike, though a wave crosses their lines in different times.
    monkeypatch.setattr(sections, "travel_s", lambda network: np.array([5, 15, 45, 15, 5]) * 1e-6)
    faults = {"lines": "all", "buses": "far", "types": ["BG", "CA"], "position": 0.4, "resistance_ohm": 2}
    keys = {"waveforms": {"rate_hz": 20_000, "inception_deg": 40, "cycles_before": 0.2, "cycles_after": 1}}
    study, cases = solved(write_feeder(tmp_path / "model.dss"), faults, 2, **keys, uncertainty=WIDE)
    last = cases["condition_index"] == 1
    factors = np.array(ConditionTable(study).operating(np.array([1])).line_factors)[:, 0].T
    _, built = solved(write_feeder(tmp_path / "built.dss", factors, cases["grid_impedance"][-1]), faults, **keys)
    for name in ("v_wave", "i_wave"):
        errors = abs(cases[name][last] - built[name]) / abs(built[name]).max(axis=(2, 3), keepdims=True)
        print("records", errors.max())
        assert errors.max() < 1e-4


def test_only_a_study_with_the_table_stores_its_draws(tmp_path):
    keys = {"conditions": {"count": 200, "load": {"min": 0.5, "max": 1}}, "faults": {"buses": "15", "types": "AG"}}
    with (
        simulate(make_study("rural75", **keys), tmp_path / "plain.h5") as plain,
        simulate(make_study("rural75", **keys, uncertainty={"load_response": 0.5}), tmp_path / "drawn.h5") as drawn,
    ):
        assert set(drawn.names) - set(plain.names) == {"load_response", "grid_impedance"}
        assert (drawn["load"] == plain["load"]).all()
        assert np.quantile(drawn["load_response"], [0, 0.5, 1]) == pytest.approx([0, 0.25, 0.5], abs=0.04)
        assert np.log(drawn["grid_impedance"]).std() == pytest.approx(0.1, rel=0.15)


def test_the_loads_response_on_an_island_with_no_earth_does_not_hang_on_its_stray_shunt(tmp_path):
    def short_circuit_a(ppm):
        (path := tmp_path / "island.dss").write_text(f"""
            new circuit.c basekv=12.47 bus1=grid mvasc3=200 mvasc1=180
            new transformer.t buses=[grid low] conns=[delta delta] kvs=[12.47 0.48] kvas=[2000 2000] xhl=5 ppm={ppm}
            new load.works bus1=low kv=0.48 kw=1000 conn=delta
        """)
        faults = {"buses": ["low"], "types": ["BC", "ABG", "ABC"], "resistance_ohm": [0, 0.05]}
        study = make_study(path, conditions={"count": 20}, faults=faults, uncertainty={})
        return next(stream(study, workers=1))["i_short"]

    assert short_circuit_a(1) == pytest.approx(short_circuit_a(1.001), rel=1e-5)
