"""Diagnosis and export: accuracy, the round trip through COMTRADE, and speed.

    python benchmarks/records.py [public] [unseen] [round-trip] [stages] [located] [pairs] [diagnosing] [speed]

`public` and parts of `diagnosing` and `speed` read the records listed in $FAULTSWEEP_DATA/comtrade/index.csv.
`stages` needs ngspice.
"""

import csv
import os
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import comtrade
import numpy as np

from faultsweep.formats.records.reading import list_records
from faultsweep.learn import Phasors, locate, train
from faultsweep.learn.records import diagnose, read_record
from faultsweep.learn.records.naming.classifier import type_probabilities
from faultsweep.learn.records.training import NETWORKS, as_recorded, simulated_readings
from faultsweep.package.fault_types import NO_FAULT
from faultsweep.simulate import make_study, simulate
from faultsweep.simulate.export import Recorder, export_comtrade, export_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from learn.records.public import labelled, twin_error, versions

from learn.records import located, relay, switching

PUBLIC = Path(os.environ.get("FAULTSWEEP_DATA", "")) / "comtrade"
CONDITIONS = {"load": {"min": 0.3, "max": 1.3}, "load_spread": 0.3, "voltage_pu": {"min": 1.0, "max": 1.05}}
FAULTS = {"types": "all", "lines": "all", "resistance_ohm": {"min": 0, "max": 40}}
EVENTS_OF_EACH_KIND = 20
LOCATED_FAULTS = 200


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def public(_):
    right, late_s = defaultdict(list), []
    for row, record in labelled(PUBLIC):
        found, label = diagnose(record), row["fault_type"]
        if label == "uncertain":
            continue
        right[f"{'no fault' if label == 'none' else 'faults'}, {row['label_from']}"].append(found.fault_type == label)
        if row["inception_s"] and found.inception_s is not None:
            late_s.append(found.inception_s - float(row["inception_s"]))
        for change, changed, expected in versions(record, label):
            right[f"~ {change}"].append(diagnose(changed).fault_type == expected)
    table(["records", "right"], [(name, f"{sum(hits)} of {len(hits)}") for name, hits in sorted(right.items())])
    print(f"The inception is at most {1e3 * np.abs(late_s).max():.1f} ms from its label.")
    v_error, i_error = twin_error(PUBLIC.parent)
    print(f"The SEL-421's report is within {v_error:.1%} of its raw twin in voltage, and {i_error:.1%} in current.\n")


def phase_selector(i_pre, i_fault):
    """The baseline: a relay's phase selection, from the changes in the phase-to-phase and residual currents."""
    change = i_fault - i_pre
    loops = np.abs(change - change[:, [1, 2, 0]])  # ab, bc, ca
    earth = np.abs(change.sum(axis=1)) > 0.2 * np.abs(change).max(axis=1)
    one_phase = loops.min(axis=1) < 0.25 * loops.max(axis=1)
    three = ~earth & (loops.min(axis=1) > 0.7 * loops.max(axis=1))
    return np.select([one_phase, three], [(loops.argmin(axis=1) + 2) % 3, 9], 3 + 3 * earth + loops.argmax(axis=1))


def unseen(_):
    readings, labels = as_recorded(*simulated_readings(range(NETWORKS, NETWORKS + 40)), np.random.default_rng(1))
    ours, theirs = type_probabilities(*readings)[:, :NO_FAULT].argmax(axis=1), phase_selector(*readings[1::2])
    faults, voltages, currents = labels != NO_FAULT, *readings[2:].any(axis=2)
    groups = {"voltages and currents": faults & voltages & currents, "currents alone": faults & ~voltages}
    rows = [
        (name, f"{among.sum():,}", *(f"{(answer == labels)[among].mean():.1%}" for answer in (ours, theirs)))
        for name, among in groups.items()
    ]
    table(["inputs", "faults", "built-in classifier", "phase selector"], rows)


def recorded(folder, feeder, count):
    """Faults with waveforms, under conditions of their own, off the nominal frequency."""
    nominal_hz = {"rural75": 60, "dg66": 50}[feeder]
    conditions = CONDITIONS | {"count": 8, "frequency_hz": {"min": nominal_hz - 0.2, "max": nominal_hz + 0.2}}
    study = make_study(
        feeder=feeder, seed=1, conditions=conditions, faults=FAULTS, waveforms={"rate_hz": 32 * nominal_hz}
    )
    return simulate(study, folder / f"{feeder}-waves.h5", force=True).sample(count)


def round_trip(folder):
    rows = []
    for feeder in ("rural75", "dg66"):
        cases = recorded(folder, feeder, 600)
        conditions = cases.study_keys["conditions"] | {"count": 300}
        with simulate(
            make_study(feeder=feeder, conditions=conditions, faults=FAULTS), folder / f"{feeder}.h5"
        ) as lessons:
            model = train("locator", lessons)
        zones, types = cases.labels("zone"), cases.labels("fault_type")
        direct = np.mean(model.predict(Phasors.from_database(cases)) == zones)
        for name, recorder in {"16 bits": Recorder(), "16 bits, 0.5% noise": Recorder(noise=0.005)}.items():
            export_comtrade(cases, folder / feeder, recorder, force=True)
            events = defaultdict(dict)
            with (folder / feeder / "index.csv").open() as index:
                for row in csv.DictReader(index):
                    events[row["case"]][row["meter"]] = folder / feeder / row["record"]
            found = [diagnose(event, model) for event in events.values()]
            alone = [diagnose(event[cases.meters[0]]).fault_type for event in events.values()]
            scores = (
                direct,
                np.mean(np.array([each.zone for each in found]) == zones),
                np.mean(np.array(alone) == types),
            )
            rows.append((feeder, name, *(f"{score:.1%}" for score in scores)))
        cases.close()
    table(["feeder", "records", "zone, from phasors", "zone, from records", "type, with no model"], rows)


def stages(_):
    """Events that ngspice solves, from seeds that no rule was set on."""
    marks = defaultdict(list)
    for name in switching.FAULTS + switching.NO_FAULTS:
        for row, (told, exact, kv) in enumerate(switching.events(name, range(3000, 3000 + EVENTS_OF_EACH_KIND))):
            for recorder in ("raw", "16 a cycle", "filtered", "saturated"):
                found = diagnose(relay.RECORDERS[recorder](exact, np.random.default_rng(row)), nominal_kv=kv)
                against = {found.direction, told.direction} == {"forward", "reverse"}
                marks[recorder, name].append((*switching.marks(told, found), against))
    groups = {"all faults": switching.FAULTS, "half a cycle": switching.FAULTS[:1], "no fault": switching.NO_FAULTS}
    rows = []
    for recorder in dict.fromkeys(recorder for recorder, _ in marks):
        for group, names in groups.items():
            found = np.concatenate([marks[recorder, name] for name in names])
            shares = (f"{share:.1%}" for share in found.mean(axis=0)[:3])
            rows.append((recorder, group, len(found), *shares, found[:, 3].sum()))
    table(["records", "events", "count", "type", "all stages", "direction", "wrong way"], rows)


def located_records(folder):
    rows = []
    for feeder, meter in (("rural75", "1-2"), ("dg66", None)):
        meters = [meter or make_study(feeder).meters[0]]
        truth = located.faults(feeder, meters, LOCATED_FAULTS, folder, seed=1000)
        for recorder in located.RECORDINGS:
            scores = located.scores(located.studied(feeder, meters), truth, recorder)
            placed = f"{np.isfinite(scores.error_km).mean():.1%}"
            lengths = (f"{np.nanmedian(km):.2f}" for km in (scores.error_km, scores.search_km))
            rows.append((feeder, recorder, placed, *lengths, f"{scores.held.mean():.1%}"))
    table(["feeder", "records", "placed", "median error, km", "median search, km", "held by the 90% set"], rows)


def pairs(folder):
    meters = ["1-2", "29-61"]
    truth = located.faults("rural75", meters, LOCATED_FAULTS, folder, seed=1000)
    rows = []
    for name, offset in (("of one fault", 0), ("of different faults", 1)):
        events = located.paired(truth, meters, offset=offset)
        placed = locate(located.studied("rural75", meters), events).elsewhere_probability < 0.5
        disagree = sum("not of one event" in " ".join(diagnose(event).notes) for event in events)
        rows.append((name, len(events), disagree, placed.sum()))
    table(["pairs", "count", "the records disagree", "placed by locate"], rows)


def seconds(work, repeats=1):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def processor_seconds(work, repeats):
    """Of this process and its children, which other work on the machine hardly changes."""

    def once():
        start = sum(os.times()[:4])
        work()
        return sum(os.times()[:4]) - start

    return min(once() for _ in range(repeats))


def diagnosing(folder):
    with recorded(folder, "rural75", 200) as cases:
        export_comtrade(cases, folder / "timed", force=True)
    own = sorted((folder / "timed").glob("*.cfg"))
    groups = {"exported records": own} | ({"public records": list_records(PUBLIC)} if PUBLIC.is_dir() else {})
    rows = []
    for name, paths in groups.items():
        taken = processor_seconds(lambda paths=paths: [diagnose(path) for path in paths], 3)
        rows.append((name, f"{len(paths) / taken:.0f} a second"))
    for name, given in (("one record", own[0]), (f"a folder of {len(own)}", folder / "timed")):
        run = partial(
            subprocess.run, [sys.executable, "-m", "faultsweep", "diagnose", given], check=True, capture_output=True
        )
        rows.append((f"{name}, the whole command", f"{processor_seconds(run, 3):.2f} s"))
    table(["diagnose", "processor time"], rows)


def speed(folder):
    rows = []

    def compare(name, count, ours, peer_name=None, peer=None):
        taken = seconds(ours, 2)
        rows.append((name, f"{count / taken:,.0f}/s", peer_name or "", f"{seconds(peer) / taken:.1f}" if peer else ""))

    with recorded(folder, "rural75", 500) as cases:
        compare("export to COMTRADE, records", len(cases), lambda: export_comtrade(cases, folder / "r", force=True))
    if PUBLIC.is_dir():
        paths = [(record.name, row["encoding"]) for row, record in labelled(PUBLIC)]
        both = [(path, encoding) for path, encoding in paths if read_record(path).start]  # theirs needs a real date
        compare(
            "read the public records",
            len(both),
            lambda: [read_record(path) for path, _ in both],
            "comtrade.load",
            lambda: [comtrade.load(path, encoding=encoding, ignore_warnings=True) for path, encoding in both],
        )
    study = make_study(feeder="rural75", conditions=CONDITIONS | {"count": 300}, faults=FAULTS)
    with simulate(study, folder / "many.h5") as many:
        write = partial(export_table, many, folder / "table", force=True)
        peer = "pandas to_csv", lambda: many.to_pandas().to_csv(folder / "theirs.csv")
        compare("export to CSV, cases", len(many), lambda: write("csv"), *peer)
        compare("export to Parquet, cases", len(many), lambda: write("parquet"))
    table(["task", "speed", "peer", "times as fast"], rows)


if __name__ == "__main__":
    parts = {"public": public, "unseen": unseen, "round-trip": round_trip, "stages": stages}
    parts |= {"located": located_records, "pairs": pairs, "diagnosing": diagnosing, "speed": speed}
    with TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or [name for name in parts if name != "public" or PUBLIC.is_dir()]:
            parts[part](Path(scratch))
