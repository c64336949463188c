"""Non-fault events against OpenDSS, on a feeder whose loads are impedances already."""

import numpy as np
import pytest
from opendssdirect import dss

from faultsweep.simulate import make_study, simulate

FEEDER = """
new circuit.events basekv=12.47 mvasc3=100 mvasc1=80
new line.head bus1=sourcebus bus2=middle r1=0.3 x1=0.6 r0=0.7 x0=1.9 length=4
new line.tail bus1=middle bus2=end r1=0.3 x1=0.6 r0=0.7 x0=1.9 length=3
new load.star bus1=middle.2 phases=1 kv=7.2 kw=400 kvar=100 model=2
new load.delta bus1=end conn=delta kv=12.47 kw=900 kvar=300 model=2
new capacitor.in bus1=middle kv=12.47 kvar=300
new capacitor.out bus1=end conn=delta kv=12.47 kvar=600 states=[0]
new generator.unit bus1=end kv=12.47 kw=500 kva=600 pf=0.95
set voltagebases=[12.47]
calcv
"""
EVENTS = {
    ("load", "middle"): "edit load.star kw=1000 kvar=250",
    ("load", "end"): "edit load.delta kw=2250 kvar=750",
    ("capacitor", "middle"): "edit capacitor.in states=[0]",
    ("capacitor", "end"): "edit capacitor.out states=[1]",
    ("generator", "end"): "disable generator.unit",
}
METERS = ["line.head", "capacitor.in", "load.delta"]


@pytest.mark.parametrize(("kind", "bus"), EVENTS)
def test_the_state_after_an_event_is_opendss_s(tmp_path, kind, bus):
    # OpenDSS would hold a running generator's power, where we hold its EMF; so it runs only in order to trip.
    script = FEEDER if kind == "generator" else FEEDER.replace("new generator", "!")
    (tmp_path / "feeder.dss").write_text(script)
    events = {"per_condition": 20, "kinds": [kind], "load_factor": 2.5}
    study = make_study(tmp_path / "feeder.dss", meters=METERS, faults={"buses": "end"}, events=events)
    with simulate(study, tmp_path / "db.h5") as db:
        event = db.where(fault_type="none", event_kind=kind, bus=bus)[0]
        found = event["v_fault"][0], event["i_fault"][0]

    engine = dss.NewContext()
    for command in [*script.splitlines(), EVENTS[kind, bus], "set tolerance=1e-10", "solve"]:
        engine.Text.Command(command)
    expected = np.empty((2, len(METERS), 3), complex)
    for row, name in enumerate(METERS):
        engine.Circuit.SetActiveElement(name)
        for side, values in enumerate((engine.CktElement.Voltages(), engine.CktElement.Currents())):
            expected[side, row] = np.array(values).view(complex)[:3]
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5 * abs(theirs).max())
