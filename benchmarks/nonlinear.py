"""Records that are stepped in time: their speed beside ngspice's, how it goes with their length, and their error.

    python benchmarks/nonlinear.py [speed | length | accuracy | steps]

It needs ngspice on PATH. Times are of the processor, on one core.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from waveforms import table

from faultsweep.simulate import make_study, simulate, stream

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from validation.stepped_cases import HEADS, SteppedComparison
from validation.waveform_cases import errors, waves

PEER_STEP_S = 50e-6
REFERENCE_STEP_S = 4e-6
FINE_STEP_US = 2.5
ARC = {"model": "arc", "resistance_ohm": 10}
TEN_DRAWN = {"lines": "all", "per_condition": 10}
# The faults of one condition, and how many conditions.
SWEEPS = {
    "arcs at every bus": ({"buses": "all", **ARC}, 4),
    "arcs on every line": ({"lines": "all", **ARC}, 4),
    "high-impedance faults at every bus": ({"buses": "all", "model": "high_impedance"}, 4),
    "arcs that go out, at every bus": ({"buses": "all", "duration_cycles": 2, **ARC}, 1),
    "arcs at one bus": ({"buses": ["40"], **ARC}, 40),
    "arcs drawn on any line": ({**TEN_DRAWN, **ARC}, 40),
    "arcs that go out, drawn on any line": ({**TEN_DRAWN, "duration_cycles": 2, **ARC}, 40),
}
CYCLES = (4, 30, 120, 600)
BUSES = {"rural75": ("8", "40", "20"), "dg66": ("km20", "km50", "km100")}
# The faults' keys, and the study's other tables.
PHENOMENA = {
    "arcs": [
        ({"model": "arc"}, {}),
        ({"model": "arc", "types": ["ABC"], "arc_volts": 3000}, {}),
        ({"model": "arc", "types": ["BCG"], "arc_volts": 2000, "earth_resistance_ohm": 5}, {}),
    ],
    "arcs that lag": [({"model": "arc", "types": ["BC"], "arc_volts": 3000, "arc_time_ms": 0.5}, {})],
    "high-impedance faults": [({"model": "high_impedance", "surface": name}, {}) for name in ("wet_grass", "dry_sod")],
    "spreading and going out, with reactance": [
        ({"spread_cycles": 0.4, "duration_cycles": 1.1, "reactance_ohm": 3}, {})
    ],
    "inrush": [
        ({}, {"events": {"kinds": "inrush", "per_condition": 1, "winding": each}}) for each in ("delta", "star")
    ],
    "a motor starting": [({}, {"events": {"kinds": "motor", "per_condition": 1, "run_up_s": 0.3}})],
}


def seconds(folder, count, faults, **waveforms):
    """For each record, from the study to the closed file; and the cases in each condition."""
    conditions = {"count": count, "load": {"min": 0.3, "max": 1.3}, "load_spread": 0.3}
    study = make_study("rural75", conditions=conditions, faults=faults, waveforms=waveforms)
    start = time.process_time()
    with simulate(study, folder / "speed.h5", workers=1, force=True) as db:
        return (time.process_time() - start) / len(db), len(db) // count


def ngspice_seconds(folder):
    """For four cycles of one arc from phase a to earth. It is not charged for its load flow, or the time before."""
    both = SteppedComparison("rural75", folder, step_s=PEER_STEP_S)
    case = both.ours(4, faults={"buses": ["40"], "types": ["AG"], **ARC})
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    both.theirs(case)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def speed(folder):
    peer_s = min(ngspice_seconds(folder) for _ in range(3))
    print(f"ngspice, at 50 µs steps: {1 / peer_s:.2f} records a second")

    def rows():
        for name, (faults, count) in SWEEPS.items():
            ours_s, cases = min(seconds(folder, count, faults) for _ in range(2))
            yield name, f"{cases:,}", f"{1 / ours_s:,.0f}", f"{peer_s / ours_s:,.0f}"

    table(("sweep", "cases a condition", "records a second", "times ngspice"), rows())


def length(folder):
    faults = {"buses": ["20", "40"], "types": ["AG", "BC", "CAG"], **ARC}
    seconds(folder, 1, faults)  # compiles

    def rows():
        for cycles in CYCLES:
            record_s, _ = seconds(folder, max(1, 120 // cycles), faults, cycles_after=cycles)
            yield f"{cycles / 60:.3g}", f"{1e3 * record_s:,.1f}", f"{1e3 * record_s / cycles:.2f}"

    table(("seconds after inception", "ms a record", "ms a cycle"), rows())


def accuracy(folder):
    random = np.random.default_rng(0)

    def compare(both, faults, tables, cycles=2):
        faults = {"buses": [random.choice(BUSES[both.name])], "types": ["AG"], "resistance_ohm": 1} | faults
        waveforms = {"inception_deg": random.uniform(0, 360)}
        return both.errors(both.ours(cycles, faults=faults, waveforms=waveforms, **tables))

    def rows():
        for name, (head, _) in HEADS.items():
            both = SteppedComparison(name, folder, step_s=REFERENCE_STEP_S)
            recloser = {"name": "r", "kind": "recloser", "element": head, "curve": "definite", "pickup_a": 120}
            protection = {"protection": {"devices": [recloser | {"delay_s": 0.008, "reclose_s": 0.02}]}}
            found = {what: [compare(both, *case) for case in cases] for what, cases in PHENOMENA.items()}
            found["opening and reclosing"] = [compare(both, {"types": [t]}, protection, 3) for t in ("AG", "ABCG")]
            for what, each in found.items():
                yield f"{name}: {what}", str(len(each)), *(f"{error:.2%}" for error in np.max(each, axis=0))

    table(("beside ngspice", "records", "worst voltage", "worst current"), rows())


def steps(_):
    """Many more faults than ngspice has time for, against themselves with far shorter steps."""
    kinds = {
        "arcs": {"model": "arc"},
        "arcs of 3,000 V": {"model": "arc", "arc_volts": 3000},
        "arcs that lag": {"model": "arc", "arc_time_ms": 0.5},
        "high-impedance faults": {"model": "high_impedance"},
        "faults that go out": {"duration_cycles": 1},
    }

    def rows():
        for name in BUSES:
            for kind, keys in kinds.items():
                faults = {"lines": "all", "per_condition": 100, "resistance_ohm": 1} | keys
                ours, finer = (
                    waves(next(stream(make_study(name, faults=faults, waveforms={"cycles_after": 3, "step_us": us}))))
                    for us in (None, FINE_STEP_US)
                )
                found = np.max(list(map(errors, ours, finer)), axis=1)
                yield f"{name}: {kind}", f"{np.median(found):.2%}", f"{found.max():.2%}", str(np.sum(found > 0.01))

    table(("100 faults", "median error", "worst", "over 1%"), rows())


if __name__ == "__main__":
    jobs = {"speed": speed, "length": length, "accuracy": accuracy, "steps": steps}
    with tempfile.TemporaryDirectory() as scratch:
        jobs[sys.argv[1] if len(sys.argv) > 1 else "speed"](Path(scratch))
