"""Waveforms: how many records a second, beside OpenDSS, ngspice and DPsim; and how far they are from ngspice's.

    python benchmarks/waveforms.py [speed | feeders | accuracy | fits]

It needs ngspice on PATH, and for `feeders` and `fits` the outside data at FAULTSWEEP_DATA.
DPsim is timed if it is installed (pip install dpsim).
"""

import importlib.util
import os
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from unittest import mock

import numpy as np
import pandapower.networks
from timing import before_the_flush

from faultsweep.feeders import rural75
from faultsweep.simulate import Database, make_study, simulate
from faultsweep.simulate.solver.waveforms import laplace, transient

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from peers import RESISTANCES_OHM, TYPES, opendss_rate_rural75
from validation.waveform_cases import Comparison, closed_form_error, errors, waves

PEER_STEP_S = 50e-6
# The faults of one condition, and how many conditions.
SWEEPS = (
    ("at every bus", {"buses": "all", "resistance_ohm": RESISTANCES_OHM}, 16),
    ("on every line", {"lines": "all"}, 60),
    ("at every bus", {"buses": "all", "types": ["AG"]}, 250),
    ("at one bus", {"buses": ["40"]}, 300),
    ("at ten buses", {"buses": [str(bus) for bus in range(5, 75, 7)], "types": ["AG"]}, 300),
    ("drawn on any line", {"lines": "all", "per_condition": 10}, 300),
    ("at one bus", {"buses": ["40"], "types": ["AG"]}, 300),
)
# Under FAULTSWEEP_DATA, and how many conditions.
SCRIPTS = {
    "IEEE 34": ("opendss/34Bus/ieee34Mod1.dss", 200),
    "IEEE 123": ("opendss/123Bus/IEEE123Master.dss", 200),
    "ckt7": ("opendss/ckt7/Master_ckt7.dss", 50),
}
PLACES = {
    "rural75": ["2", "5", "8", "20", "40", "76", ("1-2", 0.5), ("4-5", 0.3), ("15-16", 0.7), ("69-70", 0.5)],
    "dg66": ["km2", "km6", "km20", "km50", "km100", ("km0-km2", 0.5), ("km6-km8", 0.4), ("km70-km72", 0.7)],
}


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def our_rate(folder, faults, count, workers=1, **feeder):
    """Records a second by the clock, from the study to the closed file, before the flush: the best of three."""
    conditions = {"count": count, "load": {"min": 0.3, "max": 1.3}, "load_spread": 0.3}
    study, best = make_study(**{"feeder": "rural75"} | feeder, conditions=conditions, faults=faults, waveforms={}), 0.0
    for _ in range(3):
        seconds, _ = before_the_flush(lambda: simulate(study, folder / "speed.h5", workers=workers).close())
        with Database(folder / "speed.h5") as db:
            cases = len(db)
        best = max(best, cases / seconds)
        (folder / "speed.h5").unlink()
    return cases // count, best


def peer_rates(folder):
    """The time-step solvers run one AG fault, and are not charged for their load flows."""
    rates = {"OpenDSS, phasors only": opendss_rate_rural75()}
    spice, start = Comparison("rural75", folder).spice, time.perf_counter()
    record = spice.record(spice.fault("40", "AG", 10), 0, np.arange(-64, 128) / 1920, PEER_STEP_S)
    rates["ngspice, 50 µs steps"] = 1 / (time.perf_counter() - start)
    if importlib.util.find_spec("dpsimpy"):
        from dpsim_record import dpsim_record

        seconds, amperes = dpsim_record(rural75(), 39, 10, folder)
        np.testing.assert_allclose(abs(amperes[-333:]).max(), abs(record[1, 0, 0, -32:]).max(), rtol=0.03)
        rates["DPsim, 50 µs steps"] = 1 / seconds
    return rates


def speed(folder):
    peers = peer_rates(folder)
    table(("peer", "cases a second"), ((name, f"{rate:,.1f}") for name, rate in peers.items()))

    def rows():
        for where, faults, count, workers in [(*sweep, 1) for sweep in SWEEPS] + [(*SWEEPS[k], 2) for k in (0, 2)]:
            cases, rate = our_rate(folder, faults, count, workers)
            times = (f"{rate / peer:,.2f}" for peer in peers.values())
            yield f"{cases:,} {where}", str(workers), f"{rate:,.0f}", *times

    ratios = (f"times {name.partition(',')[0]}" for name in peers)
    table(("cases a condition", "threads", "records a second", *ratios), rows())


def other_feeders():
    """Each one's name, its keys in a study, and how many conditions to time."""
    yield "dg66", {"feeder": "dg66"}, 200
    yield "mv_oberrhein, mostly cable", {"feeder": pandapower.networks.mv_oberrhein(), "assume": "typical"}, 50
    for name, (script, count) in SCRIPTS.items():
        yield name, {"feeder": Path(os.environ["FAULTSWEEP_DATA"]) / script}, count


def feeders(folder):
    """Ten faults in each condition, and the same with the network solved at every frequency."""

    def rows():
        for name, keys, count in other_feeders():
            _, rate = our_rate(folder, {"lines": "all", "per_condition": 10}, count, **keys)
            with mock.patch.object(transient, "is_quicker_to_fit", return_value=False):
                _, unfitted = our_rate(folder, {"lines": "all", "per_condition": 10}, count, **keys)
            yield name, f"{rate:,.0f}", f"{rate / unfitted:.1f}"

    table(("feeder", "records a second", "times the rate without fits"), rows())


def fits(folder):
    """The records from fitted spectra, against those from the network solved at every frequency."""
    faults = {"lines": "all", "per_condition": 10, "resistance_ohm": [0, 1, 30]}
    conditions = {"count": 100, "load": {"min": 0.3, "max": 1.2}, "load_spread": 0.3}

    def records(study, is_fitted):
        with (
            mock.patch.object(transient, "is_quicker_to_fit", return_value=is_fitted),
            simulate(study, folder / "fits.h5", workers=1, force=True) as db,
        ):
            return waves(db)

    def rows():
        for name, keys, _ in [("rural75", {"feeder": "rural75"}, 0), *other_feeders()]:
            study = make_study(**keys, conditions=conditions, faults=faults, waveforms={})
            found = list(map(errors, records(study, True), records(study, False)))
            yield name, f"{len(found):,}", *(f"{error:.4%}" for error in np.max(found, axis=0))

    table(("feeder", "faults", "worst voltage", "worst current"), rows())


def shortcuts(folder, feeder):
    """Every place and type, against the same transform with six times the band and every faulted section split."""
    faults = {"buses": "all", "lines": "all", "resistance_ohm": [0, 20]}
    study, found = make_study(feeder=feeder, faults=faults, waveforms={}), []
    settings = [(6 * laplace.BAND, 0), (laplace.BAND, transient.UNSPLIT_RAD)]
    for setting in settings:
        laplace.BAND, transient.UNSPLIT_RAD = setting
        with simulate(study, folder / "band.h5", force=True) as db:
            found.append(waves(db))
    return [errors(ours, wider) for wider, ours in zip(*found, strict=True)]


def accuracy(folder):
    random = np.random.default_rng(0)

    def against_ngspice(name, places, kinds, **keys):
        found = []
        for kind, place in zip(kinds, cycle(places)):
            cuts = keys.get("cuts", {} if isinstance(place, str) else {place[0]: [place[1]]})
            both = Comparison(name, folder, **keys | {"cuts": cuts})
            found.append(both.fault(place, kind, random.choice([0.0, 0.0, 10.0]), random.uniform(0, 360)))
        return found

    def comparisons():
        for name, places in PLACES.items():
            yield f"{name}, ngspice", against_ngspice(name, places, (*TYPES, "ABCG"), step_s=2e-6, cycles_after=2)
        cuts, kinds = {"line": (np.arange(1, 100) / 100).tolist()}, ("AG", "BC", "ABC")
        places = [("line", 0.13), "far", ("line", 0.62)]
        yield (
            "a 100 km line, ngspice in 100 sections",
            against_ngspice("one line", places, kinds, cuts=cuts, step_s=2e-6),
        )
        finest = {"rate_hz": 50_000, "cycles_after": 0.1, "step_s": 1e-7}
        for where, places in (("buses", ["km6", "km50", "km100"]), ("lines", PLACES["dg66"][-3:])):
            for filter_hz in (2000, 50_000 / 3):
                found = against_ngspice("dg66", places, kinds, filter_hz=filter_hz, **finest)
                yield f"dg66 {where} at 20 µs, {filter_hz / 1e3:.3g} kHz filter, ngspice", found
        for name in PLACES:
            yield f"{name}, without the two shortcuts", shortcuts(folder, name)

    worst = ((name, f"{len(each):,}", *(f"{e:.3%}" for e in np.max(each, axis=0))) for name, each in comparisons())
    table(("comparison", "faults", "worst voltage", "worst current"), worst)
    found = [
        closed_form_error(folder, kind, r_ohm, angle, rate_hz=rate_hz)
        for kind in ("AG", "ABC")
        for r_ohm in (0, 20)
        for angle in (0, 45, 90)
        for rate_hz in (800, 1600, 50_000)
    ]
    print(f"| R-L circuit, closed form | {len(found)} | | {max(found):.3%} |")


if __name__ == "__main__":
    jobs = {"speed": speed, "feeders": feeders, "accuracy": accuracy, "fits": fits}
    with tempfile.TemporaryDirectory() as scratch:
        jobs[sys.argv[1] if len(sys.argv) > 1 else "speed"](Path(scratch))
