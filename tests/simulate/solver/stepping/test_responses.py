import numpy as np
import pytest

from faultsweep.simulate import make_study, stream

FEEDER = """
new circuit.c basekv=11 bus1=head mvasc3=75 mvasc1=80
new linecode.cable r1=.16 x1=.11 r0=.6 x0=.4 c1=300 c0=300 units=km
new load.far bus1=far kv=11 kw=900 pf=0.9 model=2
"""
LENGTH_KM, POSITION = 0.4, 0.25


def records(path, cut_line, **place):
    """Of a trip and a reclose, with two lines in a row, of which one may be cut at the bus "cut"."""
    script = FEEDER
    for name, start, end in (("first", "head", "near"), ("second", "near", "far"), ("third", "far", "end")):
        pieces = [(name, start, end, 1 + (name == "third"))]
        if name == cut_line:
            pieces = [(name, start, "cut", POSITION), ("rest", "cut", end, 1 - POSITION)]
        for piece, bus1, bus2, share in pieces:
            script += f"new line.{piece} bus1={bus1} bus2={bus2} linecode=cable length={share * LENGTH_KM} units=km\n"
    path.write_text(script)
    recloser = {"name": "r", "kind": "recloser", "element": "line.first", "curve": "definite", "pickup_a": 400}
    study = make_study(
        path,
        meters=["line.first", "line.third"],
        faults={"types": ["AG", "BC", "CAG"], "resistance_ohm": 0.1, **place},
        protection={"devices": [recloser | {"delay_s": 0.01, "reclose_s": 0.03}]},
        waveforms={"rate_hz": 7680, "cycles_after": 4, "inception_deg": 40, "step_us": 4},
    )
    return next(stream(study, workers=1))


@pytest.mark.parametrize("line", ["first", "second"])
def test_a_fault_along_a_line_behind_open_poles_is_as_at_a_bus_there(tmp_path, line):
    along = records(tmp_path / "whole.dss", None, lines=[f"line.{line}"], position=POSITION)
    at_bus = records(tmp_path / "cut.dss", line, buses=["cut"])
    assert (along["stage_kind"] >= 0).sum(axis=1).min() >= 6
    for name in ("v_wave", "i_wave"):
        assert np.abs(along[name] - at_bus[name]).max() < 1e-3 * np.abs(at_bus[name]).max()
