"""`diagnose` on 20 kV networks that are isolated, or earthed through a resistor or a Petersen coil.

    python benchmarks/earthing.py [NETWORKS]

Each network has three feeders of cable and overhead line, and a meter at the head of the first. The faults are to
earth, anywhere on the three, through 0.5 to 500 Ω, and go out after 2 to 8 cycles.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from records import table

from faultsweep.learn.records import Channel, Record, diagnose
from faultsweep.package.fault_types import FAULT_TYPES
from faultsweep.simulate import make_study, stream

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from learn.records.waves import NAMES

from learn.records import relay

HZ = 50.0
SUBSTATION = """
set defaultbasefrequency=50
new circuit.c basekv=110 bus1=hv mvasc3=2500 mvasc1=2000
new transformer.sub buses=[hv bar.1.2.3.4] conns=[delta wye] kvs=[110 20] kvas=[25000 25000] xhl=12
new linecode.cable r1=.16 x1=.11 r0=.6 x0=.4 c1=280 c0=280 units=km
new linecode.overhead rmatrix=[.5|.05 .5|.05 .05 .5] xmatrix=[.75|.4 .75|.36 .4 .75]
~ cmatrix=[8|-1.8 8.4|-1 -1.8 8] units=km
"""
EARTH_F_PER_KM = {"cable": 280e-9, "overhead": 5e-9}
FAULTS = {
    "lines": "all",
    "types": ["AG", "BG", "CG"],
    "per_condition": 10,
    "resistance_ohm": {"min": 0.5, "max": 500, "log": True},
    "duration_cycles": {"min": 2, "max": 8},
}
SCORES = ("type", "one fault", "duration within a cycle", "direction", "wrong way")


def network(earthing, rng):
    script, earth_f = SUBSTATION, 0.0
    for feeder in "xyz":
        cable_share = rng.random()
        for k in range(4):
            code, km = "cable" if rng.random() < cable_share else "overhead", rng.uniform(1, 5)
            earth_f += 3 * km * EARTH_F_PER_KM[code]
            start, end = f"{feeder}{k - 1}" if k else "bar", f"{feeder}{k}"
            script += f"new line.{end} bus1={start} bus2={end} linecode={code} length={km} units=km\n"
            script += f"new load.{end} bus1={end} kv=20 kw={rng.uniform(100, 900)} pf=.95 conn=delta\n"
    coil_ohm = 1 / (2 * np.pi * HZ * earth_f * rng.choice([0.95, 1.02, 1.05, 1.1]))
    ohms = {"coil": (coil_ohm * rng.uniform(0.015, 0.05), coil_ohm), "resistor": (rng.choice([20, 40, 300]), 0.5)}
    if earthing in ohms:
        script += "new reactor.earth phases=1 bus1=bar.4 r={} x={}\n".format(*ohms[earthing])
    return script


def scored(path, seed, rng):
    """For each fault and each recorder, which of SCORES hold."""
    waveforms = {"rate_hz": relay.PER_CYCLE * HZ, "cycles_before": 5, "cycles_after": 25}
    study = make_study(path, seed=seed, meters=["line.x0"], faults=FAULTS, waveforms=waveforms)
    cases = next(stream(study, workers=1))
    channels = tuple(Channel(name, "voltage" if row < 3 else "current") for row, name in enumerate(NAMES))
    for case in np.flatnonzero(np.isfinite(cases["stage_s"]).any(axis=1)):  # a coil's offset may outlast the record
        values = np.vstack([cases["v_wave"][case, 0], cases["i_wave"][case, 0]]).astype(float)
        exact = Record("made.cfg", channels, np.arange(values.shape[1]) / waveforms["rate_hz"], values, HZ)
        is_ahead = study.circuit.lines[cases["line_index"][case]].name.startswith("line.x")
        right, wrong = ("forward", "reverse") if is_ahead else ("reverse", "forward")
        for recorder in ("raw", "filtered"):
            found = diagnose(relay.RECORDERS[recorder](exact, rng))
            is_named = found.fault_type == FAULT_TYPES[cases["fault_type"][case]]
            is_one = sum(stage.kind == "fault" for stage in found.stages) == 1
            is_timed = abs((found.duration_s or np.inf) - np.nanmax(cases["stage_s"][case])) < 1 / HZ
            yield recorder, (is_named, is_one, is_timed, found.direction == right, found.direction == wrong)


def main(networks):
    rng, counts = np.random.default_rng(0), defaultdict(Counter)
    with TemporaryDirectory() as folder:
        for earthing in ("isolated", "resistor", "coil"):
            for seed in range(networks):
                (path := Path(folder) / "master.dss").write_text(network(earthing, rng))
                for recorder, held in scored(path, seed, rng):
                    counts[earthing, recorder].update({"faults": 1, **dict(zip(SCORES, map(int, held), strict=True))})
    rows = [(*key, n["faults"], *(f"{n[name] / n['faults']:.1%}" for name in SCORES)) for key, n in counts.items()]
    table(("earthing", "records", "faults", *SCORES), rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
