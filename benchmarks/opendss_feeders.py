"""Sweeps of OpenDSS feeders on one core, beside a loop in OpenDSS itself.

    FAULTSWEEP_DATA=folder python benchmarks/opendss_feeders.py [part of a feeder's name ...]

Each sweep is 50 conditions, ten types and five resistances at every bus, written to a database. Times are CPU times,
in a fresh process whose kernels are already compiled and loaded. Without FAULTSWEEP_DATA the IEEE feeders are left out.
"""

import os
import random
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import cycle, product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import numpy as np
import opendssdirect
import psutil
from generated_feeder import generated_feeder

CONDITIONS, LOAD = 50, {"min": 0.4, "max": 1.1}
RESISTANCES_OHM = [0.001, 1, 5, 20, 40]
PEER_SECONDS = 3


def sweep(path, folder):
    """Seconds to read and to sweep, peak memory, unsettled cases, and the (bus, type) of one condition's cases."""
    from faultsweep.feeders import read_feeder
    from faultsweep.simulate import make_study, simulate

    simulate(make_study(feeder="rural75", faults={"buses": "all"}), folder / "warm.h5", force=True).close()
    sizes = []

    def watch():
        while True:
            sizes.append(psutil.Process().memory_info().rss)
            time.sleep(0.05)

    Thread(target=watch, daemon=True).start()
    start = time.process_time()
    circuit = read_feeder(path)
    read = time.process_time()
    faults = {"types": "all", "buses": "all", "resistance_ohm": RESISTANCES_OHM}
    study = make_study(feeder=circuit, conditions={"count": CONDITIONS, "load": LOAD}, faults=faults)
    with simulate(study, folder / "sweep.h5", workers=1, force=True) as db:
        end, peak_bytes, first = time.process_time(), max(sizes), db[: len(db) // CONDITIONS]
        buses, types = db.buses, db.fault_types
        places = {(buses[bus], types[kind]) for bus, kind in zip(first["bus_index"], first["fault_type"], strict=True)}
        return read - start, end - read, peak_bytes, int((db["settled"] == 0).sum()), sorted(places)


@cache
def conductances(phases, kind, ohms):
    """A fault as the lower triangle of its conductance matrix, between the phases that its bus has."""
    faulted = np.array([phase in kind for phase in phases], float)
    matrix = np.diag(faulted)
    if not kind.endswith("G"):  # a floating star, whose two legs share the resistance of a phase-to-phase fault
        matrix = (matrix - np.outer(faulted, faulted) / faulted.sum()) * (2 if len(kind) == 2 else 1)
    return "[" + " | ".join(" ".join(map(str, row[: k + 1] / ohms)) for k, row in enumerate(matrix)) + "]"


def opendss_rate(path, places):
    """Cases a second over a whole sweep, from a few conditions and a random sample of the faults.

    OpenDSS is given every advantage: loads go in at their rated admittance, which saves freezing each one; a fault is
    one direct solution with no iteration for inverters; the fault element stays at a bus for all its cases,
    since moving it makes OpenDSS list its buses again; and nothing is stored.
    """
    dss = opendssdirect.NewContext()
    run = dss.Text.Command
    run(f'redirect "{path}"')
    run("set maxiterations=200 maxcontroliter=200")
    run("solve")
    start = time.process_time()
    for load in (0.5, 1.0, 0.7):
        run(f"solve loadmult={load}")
    condition_s = (time.process_time() - start) / 3

    run("set controlmode=off")
    run("new fault.f")
    types_at = defaultdict(list)
    for bus, kind in places:
        types_at[bus].append(kind)
    buses = random.Random(0).sample(list(types_at), len(types_at))
    cases, start = 0, time.process_time()
    for bus in cycle(buses):
        phases = "".join(phase for phase in "ABC" if f"{phase}G" in types_at[bus])
        nodes = ".".join(str("ABC".index(phase) + 1) for phase in phases)
        run(f"edit fault.f phases={len(phases)} bus1={bus}.{nodes}")
        for kind, ohms in product(types_at[bus], RESISTANCES_OHM):
            run(f"fault.f.gmatrix={conductances(phases, kind, ohms)}")
            dss.Solution.SolveDirect()
            dss.Circuit.SetActiveElement("vsource.source")
            dss.CktElement.Voltages(), dss.CktElement.Currents()
            cases += 1
        if time.process_time() - start > PEER_SECONDS:
            break
    return 1 / ((time.process_time() - start) / cases + condition_s / len(places) / len(RESISTANCES_OHM))


def feeders(folder):
    if data := os.environ.get("FAULTSWEEP_DATA"):
        yield "IEEE 123", Path(data).resolve() / "opendss/123Bus/IEEE123Master.dss"
        yield "IEEE 8500", Path(data).resolve() / "opendss/8500-Node/Master.dss"
    for inverters in (0, 5, 300):
        (path := folder / f"generated{inverters}.dss").write_text(generated_feeder(3000, inverters))
        yield "generated, 3,000 buses" + (f", {inverters} inverters" if inverters else ""), path


def main():
    print("| feeder | cases | reading, s | sweep, s | cases/s | OpenDSS/s | ratio | with reading | MB | unsettled |")
    print("|---" + "|--:" * 9 + "|")
    with TemporaryDirectory() as scratch:
        for name, path in feeders(Path(scratch)):
            if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
                continue
            # Each sweep has a new process, so that the first one adds nothing to the peak memory of the second.
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process:
                process.submit(sweep, path, Path(scratch)).result()  # compiles what only this feeder needs
                read_s, sweep_s, peak_bytes, unsettled, places = process.submit(sweep, path, Path(scratch)).result()
            cases, peer = CONDITIONS * len(places) * len(RESISTANCES_OHM), opendss_rate(path, places)
            print(
                f"| {name} | {cases:,} | {read_s:.2f} | {sweep_s:.2f} | {cases / sweep_s:,.0f} | {peer:,.0f}"
                f" | {cases / sweep_s / peer:,.0f} | {cases / (read_s + sweep_s) / peer:,.0f}"
                f" | {peak_bytes / 1e6:,.0f} | {unsettled:,} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
