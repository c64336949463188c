"""Waveforms beside two references: ngspice, and the closed form of an R-L circuit."""

import math

import numpy as np
import pandapower as pp
from scipy import signal
from validation.nets import OVERHEAD
from validation.spice import Spice

from faultsweep.feeders import dg66, rural75
from faultsweep.simulate import make_study, simulate

KV, SOURCE_OHM, LINE_KM = 66.0, 1.1 * 66.0**2 / 500 * (0.05 + 1j) / math.hypot(0.05, 1), 100.0


def one_line(km=LINE_KM, load_mva=0j, **changes):
    """grid, near -line- far, at 50 Hz."""
    net = pp.create_empty_network(f_hz=50.0)
    near, far = (pp.create_bus(net, KV, name=name) for name in ("near", "far"))
    pp.create_ext_grid(net, near, name="grid", s_sc_max_mva=500.0, rx_max=0.05, x0x_max=1.0, r0x0_max=0.05)
    pp.create_line_from_parameters(net, near, far, km, name="line", **OVERHEAD | changes)
    if load_mva:
        pp.create_load(net, far, load_mva.real, load_mva.imag, name="load")
    return net


NETWORKS = {
    "rural75": (rural75, [("1-2", "1")]),
    "dg66": (dg66, [("main", "km0"), ("DG1", "lv1"), ("DG2", "lv2")]),
    "one line": (lambda: one_line(load_mva=8 + 3j), [("line", "near"), ("line", "far")]),
    "leading load": (lambda: one_line(2.0, load_mva=8 - 3j), [("line", "near"), ("load", "far")]),
}


def waves(db):
    """(case, volts or amperes, meter, phase, sample)."""
    return np.stack([db["v_wave"], db["i_wave"]], axis=1)


def errors(ours, theirs):
    """Of the voltages and of the currents: the worst at any meter, over that meter's peak."""
    return (abs(ours - theirs).max(axis=(2, 3)) / abs(theirs).max(axis=(2, 3))).max(axis=1)


class Comparison:
    """One network in both solvers. `cuts` are the positions at which ngspice's lines are split."""

    def __init__(self, name, folder, cuts=None, step_s=5e-6, **waveforms):
        make, meters = NETWORKS[name]
        self.folder, self.step_s, net = folder, step_s, make()
        self.keys = {"feeder": net, "meters": [f"{element}@{bus}" for element, bus in meters]}
        self.waveforms = {"cycles_before": 0.5, "cycles_after": 1.0} | waveforms
        filter_hz = waveforms.get("filter_hz", waveforms.get("rate_hz", 32 * net.f_hz) / 3)
        self.spice = Spice(make(), meters, filter_hz, folder, cuts)

    def compare(self, switch_in, inception_deg, **tables):
        study = make_study(**self.keys, **tables, waveforms=self.waveforms | {"inception_deg": inception_deg})
        with simulate(study, self.folder / "case.h5", workers=1, force=True) as db:
            ours, time_s = waves(db)[-1], db.table("time_s")
        return errors(ours, self.spice.record(switch_in, inception_deg, time_s, self.step_s))

    def fault(self, place, kind, r_ohm, inception_deg, earth_ohm=0.0):
        """A place is a bus's name, or (line's name, position)."""
        where = {"buses": [place]} if isinstance(place, str) else {"lines": [place[0]], "position": place[1]}
        faults = {"types": [kind], "resistance_ohm": r_ohm, "earth_resistance_ohm": earth_ohm, **where}
        return self.compare(self.spice.fault(place, kind, r_ohm, earth_ohm), inception_deg, faults=faults)


def closed_form_error(folder, kind, r_ohm, inception_deg, position=1.0, frequency_hz=50.0, **waveforms):
    """Of phase a's current into an unloaded line without capacitance, over its peak.

    It is the steady current less an offset that decays with L/R: √2·Re(I·exp(jωt)) - √2·Re(I)·exp(-tR/L).
    """
    study = make_study(
        feeder=one_line(10.0, c_nf_per_km=0.0, c0_nf_per_km=0.0),
        conditions={"frequency_hz": frequency_hz},
        faults={"lines": "all", "position": position, "types": [kind], "resistance_ohm": r_ohm},
        waveforms={"inception_deg": inception_deg, **waveforms},
    )
    with simulate(study, folder / "case.h5", workers=1, force=True) as db:
        ours, time_s = db["i_wave"][0, 0, 0], db.table("time_s").clip(min=0)
    z1, z0 = (complex(OVERHEAD[f"r{k}_ohm_per_km"], OVERHEAD[f"x{k}_ohm_per_km"]) for k in ("", "0"))
    loop_ohm = SOURCE_OHM + r_ohm + 10.0 * position * ((2 * z1 + z0) / 3 if kind == "AG" else z1)
    r, inductance, omega = loop_ohm.real, loop_ohm.imag / (2 * np.pi * 50), 2 * np.pi * frequency_hz
    peak = KV * 1e3 * math.sqrt(2 / 3) * np.exp(1j * math.radians(inception_deg)) / complex(r, omega * inductance)

    _, poles, gain = signal.butter(2, 2 * np.pi * study.waveforms.filter_hz, analog=True, output="zpk")

    def filtered(s):
        """exp(st) from time 0: a term for each pole of its transform."""
        every = [s, *poles]
        return sum(gain * np.exp(p * time_s) / math.prod(p - q for q in every if q != p) for p in every)

    exact = (peak * filtered(1j * omega) - peak.real * filtered(-r / inductance)).real
    return abs(ours - exact).max() / abs(exact).max()
