"""Earth faults that go out by themselves, on a 20 kV network of two feeders that is not solidly earthed."""

import numpy as np
import pytest
from learn.records.waves import NAMES

from faultsweep.learn.records import Channel, Record, diagnose
from faultsweep.simulate import make_study, stream

NETWORK = """
set defaultbasefrequency=50
new circuit.c basekv=110 bus1=hv mvasc3=2500 mvasc1=2000
new transformer.sub buses=[hv bar.1.2.3.4] conns=[delta wye] kvs=[110 20] kvas=[25000 25000] xhl=12
new linecode.cable r1=.16 x1=.11 r0=.6 x0=.4 c1=280 c0=280 units=km
new line.own bus1=bar bus2=own linecode=cable length={own_km} units=km
new line.other bus1=bar bus2=other linecode=cable length={other_km} units=km
new load.own bus1=own kv=20 kw=2000 pf=.95 conn=delta
new load.other bus1=other kv=20 kw=2000 pf=.95 conn=delta
"""
TOTAL_KM = 20
TUNED_OHM = 1 / (3 * 100 * np.pi * 280e-9 * TOTAL_KM)
EARTHING = {
    "isolated": "",
    "resistor": "new reactor.earth phases=1 bus1=bar.4 r=30 x=0.5",
    "overcompensated": f"new reactor.earth phases=1 bus1=bar.4 r={0.03 * TUNED_OHM} x={TUNED_OHM / 1.08}",
    "undercompensated": f"new reactor.earth phases=1 bus1=bar.4 r={0.02 * TUNED_OHM} x={TUNED_OHM / 0.95}",
}
RATE_HZ = 1600


def diagnosed(folder, earthing, own_km, bus, **faults):
    """What `diagnose` says at the head of the feeder "own", and the seconds for which the fault really burned."""
    script = NETWORK.format(own_km=own_km, other_km=TOTAL_KM - own_km) + EARTHING[earthing]
    (path := folder / "master.dss").write_text(script)
    waveforms = {"rate_hz": RATE_HZ, "cycles_before": 4, "cycles_after": 25, "inception_deg": 130}
    study = make_study(path, meters=["line.own"], faults={"buses": [bus], **faults}, waveforms=waveforms)
    case = {name: values[0] for name, values in next(stream(study, workers=1)).items()}
    values = np.vstack([case["v_wave"][0], case["i_wave"][0]]).astype(float)
    channels = tuple(Channel(name, "voltage" if row < 3 else "current") for row, name in enumerate(NAMES))
    record = Record("made.cfg", channels, np.arange(values.shape[1]) / RATE_HZ, values, 50.0)
    return diagnose(record), np.nanmax(case["stage_s"])


@pytest.mark.parametrize("earthing", EARTHING)
@pytest.mark.parametrize("own_km", [1, 14])
@pytest.mark.parametrize(("bus", "direction"), [("own", "forward"), ("other", "reverse")])
def test_its_phase_direction_and_duration(tmp_path, earthing, own_km, bus, direction):
    found, burned_s = diagnosed(tmp_path, earthing, own_km, bus, types=["BG"], resistance_ohm=20, duration_cycles=5)
    assert [(stage.kind, stage.fault_type) for stage in found.stages] == [("fault", "BG")]
    assert found.direction == direction
    assert found.duration_s == pytest.approx(burned_s, abs=0.01)


@pytest.mark.parametrize("resistance_ohm", [1, 25])
def test_two_phases_to_earth_leave_a_coil_ringing(tmp_path, resistance_ohm):
    faults = {"types": ["CAG"], "resistance_ohm": resistance_ohm, "duration_cycles": 5}
    found, burned_s = diagnosed(tmp_path, "overcompensated", 5, "own", **faults)
    assert [(stage.kind, stage.fault_type) for stage in found.stages] == [("fault", "CAG")]
    assert found.duration_s == pytest.approx(burned_s, abs=0.01)


def test_the_faulted_phase_of_an_isolated_network_need_not_be_the_lowest(tmp_path):
    found, _ = diagnosed(tmp_path, "isolated", 1, "other", types=["AG"], resistance_ohm=600, duration_cycles=9)
    assert found.fault_type == "AG"
