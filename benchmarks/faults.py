"""The speed of each kind of fault and each model of an inverter, and how time grows with the inverters.

    python benchmarks/faults.py [kinds] [inverters]

Rates are cases a second of CPU time, through `stream`, on generated feeders. The peer is OpenDSS's quickest loop over
plain faults at buses (opendss_feeders.py), which flatters it: it cuts no line, and iterates no arc or inverter.
"""

import gc
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from generated_feeder import generated_feeder
from opendss_feeders import LOAD, RESISTANCES_OHM, opendss_rate

from faultsweep.feeders import read_feeder
from faultsweep.simulate import FAULT_TYPES, make_study, stream

AT_BUSES = {"buses": "all", "resistance_ohm": RESISTANCES_OHM}
ON_LINES = {"lines": "all", "resistance_ohm": RESISTANCES_OHM}
OPEN = {"types": ["AO", "BO", "CO", "ABO", "BCO", "CAO"], "lines": "all"}
KINDS = {  # the inverters, and the table [faults]
    "the ten types, at buses": (0, AT_BUSES),
    "the same, with reactance": (0, AT_BUSES | {"reactance_ohm": 0.5}),
    "the same, with arcs": (0, AT_BUSES | {"model": "arc", "arc_volts": 100}),
    "the ten types, on lines": (0, ON_LINES),
    "the same, with arcs ": (0, ON_LINES | {"model": "arc", "arc_volts": 100}),
    "open conductors": (0, OPEN),
    "broken, touching earth": (0, ON_LINES | {"types": [name for name in FAULT_TYPES if "OG" in name]}),
    "cross-country": (0, AT_BUSES | {"types": ["AG+BG", "BG+CG", "CG+AG"]}),
    **{
        f"5 inverters, {model}": (5, AT_BUSES | {"inverter_model": model})
        for model in ("constant_power", "reactive_support", "iec60909", "ceasing", "grid_forming")
    },
    "5 inverters, open conductors": (5, OPEN),
}


def measure(path, faults, conditions):
    """Cases a second, and the share that did not settle."""
    circuit = read_feeder(path)
    for count in (1, conditions):  # the first compiles
        study = make_study(circuit, conditions={"count": count, "load": LOAD}, faults=faults)
        gc.collect()  # a full collection of what was imported would take as long as the shortest sweeps
        start, cases, settled = time.process_time(), 0, 0
        for batch in stream(study, workers=1):
            cases += len(batch["settled"])
            settled += int(batch["settled"].sum())
    return cases / (time.process_time() - start), 1 - settled / cases


def peer_rate(path):
    study = make_study(path, faults={"buses": "all"})
    (cases,) = stream(study, batch_size=10**6)
    pairs = zip(cases["bus_index"], cases["fault_type"], strict=True)
    return opendss_rate(path, [(study.circuit.buses[bus].name, FAULT_TYPES[code]) for bus, code in pairs])


def written(folder, buses, inverters):
    (path := folder / f"{buses}-{inverters}.dss").write_text(generated_feeder(buses, inverters))
    return path


def kinds(folder):
    peer = peer_rate(written(folder, 300, 0))
    print(f"| 300 buses; OpenDSS solves {peer:,.0f} | cases/s | over OpenDSS | unsettled |\n|---|--:|--:|--:|")
    for name, (inverters, faults) in KINDS.items():
        rate, unsettled = measure(written(folder, 300, inverters), faults, conditions=100)
        print(f"| {name.strip()} | {rate:,.0f} | {rate / peer:,.0f} | {unsettled:.2%} |", flush=True)


def inverters(folder):
    print("| inverters on 3,000 buses | µs a case | over OpenDSS |\n|--:|--:|--:|")
    for count in (75, 150, 300):
        path = written(folder, 3000, count)
        rate, _ = measure(path, AT_BUSES, conditions=50)
        print(f"| {count} | {1e6 / rate:.2f} | {rate / peer_rate(path):,.0f} |", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for table in (kinds, inverters):
            if table.__name__ in (sys.argv[1:] or [table.__name__]):
                table(Path(scratch))
