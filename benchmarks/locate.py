"""How well and how fast `locate` places faults that OpenDSS solved, on networks that differ from their models.

    python benchmarks/locate.py DATA [TABLE...] [--faults N]

DATA is the folder of outside data. Times are CPU times of the whole call, over the number of events.
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from faultsweep.feeders import read_feeder, rural75
from faultsweep.learn import METERING, PROTECTION, instruments_from, locate
from faultsweep.learn.evaluation.comparison import KnownFaults, classical_crew_scores, crew_scores, line_lengths_km
from faultsweep.simulate import make_study
from faultsweep.simulate.solver.network.topology import trace
from faultsweep.simulate.study.keys import Switching
from faultsweep.simulate.study.primary import primary_kv

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from validation import published_123
from validation.as_built import AS_MODELLED, faults_on_net, faults_on_script, table_of
from validation.line_faults import line_faults

FEEDERS = {
    "ckt7": ("ckt7/Master_ckt7.dss", "line.333"),
    "IEEE 8500": ("8500-Node/Master.dss", "line.hvmv_sub_connector"),
}
EVIDENCE = (["phasors"], ["amperes"], ["sags"], ["indicators"], ["phasors", "sags"], ["amperes", "indicators"])
CKT7_ELSEWHERE = {"the 115 kV grid": ["sourcebus"], "the next feeders": ["318405", "318414"]}
SAGS = INDICATORS = 20
WITH_PEAK_MEMORY = "from faultsweep.cli.main import main; main(); print(open('/proc/self/status').read())"
NO_ERRORS = {"conductor": 0, "earth_return": 0, "length": 0, "source": 0}


def known(study, faults, events):
    """OpenDSS's faults, with the distances that the model gives their places."""
    circuit = study.circuit
    rows = {line.name: row for row, line in enumerate(circuit.lines)}
    line = np.array([rows[name] for name in faults.line])
    ends_km = trace(circuit, Switching()).line_distance_km[line]
    distance_km = ends_km[:, 0] + faults.position * (ends_km[:, 1] - ends_km[:, 0])
    ones = np.ones(len(faults))
    return KnownFaults(events, faults.fault_type, 0 * line, faults.line, distance_km, ones)


def scored(study, readings, truth):
    start = time.process_time()
    found = locate(study, readings, ranks=len(study.circuit.lines))
    seconds = time.process_time() - start
    scores = crew_scores(found, truth, line_lengths_km(study))
    return scores | {"ms": 1000 * seconds / len(truth), "elsewhere": (found.elsewhere_probability > 0.5).mean()}


def show(label, scores):
    print(
        f"| {label} | {scores['line']:.1%} | {scores['line_stated']:.1%} | {scores['line_top_3']:.1%} "
        f"| {scores['line_set_90']:.1%} | {scores['distance_interval_90']:.1%} "
        f"| {1000 * scores['distance_median_km']:.0f} m | {scores['searched_km']:.2f} km "
        f"| {scores['elsewhere']:.1%} | {scores['ms']:.1f} |",
        flush=True,
    )


def header(first):
    columns = "first line right | as stated | in top 3 | 90% set holds | 90% interval holds | median error | searched"
    print(f"\n| {first} | {columns} | called elsewhere | ms an event |\n" + "|---" * 10 + "|")


def show_classical(study, truth):
    study = replace(study, faults=replace(study.faults, lines="all", voltage_kv=(primary_kv(study.circuit),)))
    method, best = min(classical_crew_scores(study, truth).items(), key=lambda each: each[1]["searched_km"])
    print(
        f"| best classical: {method} | {best['line']:.1%} | | {best['line_top_3']:.1%} | | "
        f"| {1000 * best['distance_median_km']:.0f} m | {best['searched_km']:.2f} km | | |"
    )


def rural(data, count):
    header("rural75, 0 to 40 Ω")
    keys = {"meters": ["1-2"], "faults": {"resistance_ohm": {"min": 0, "max": 40}}}
    as_built = faults_on_net(rural75(), ["1-2"], 5 * count, (0, 40))
    as_modelled = faults_on_net(rural75(), ["1-2"], 5 * count, (0, 40), AS_MODELLED)
    exact_model = NO_ERRORS | {"load_response": 0, "instruments": "metering"}
    locate("rural75", as_built[:1].phasors)  # loads the kernels
    for label, faults, instruments, uncertainty in (
        ("as modelled, metering cores", as_modelled, METERING, exact_model),
        ("as built, all defaults", as_built, PROTECTION, {}),
        ("as built, `load_response = 0`", as_built, PROTECTION, {"load_response": 0}),
    ):
        study = make_study("rural75", uncertainty=uncertainty, **keys)
        truth = known(study, faults, instruments.measure(faults.phasors, np.random.default_rng(1)))
        show(label, scored(study, truth.events, truth))
    show_classical(study, truth)


def utility(name, data, count):
    script, meter = data / "opendss" / FEEDERS[name][0], FEEDERS[name][1]
    study, rng = make_study(script, meters=[meter]), np.random.default_rng(0)
    lines = primary_lines(study.circuit)
    customers = sorted({study.circuit.buses[load.terminals[0].bus].name for load in study.circuit.devices})
    services = list(rng.choice(customers, SAGS, replace=False))
    indicators = spread_out(study.circuit, lines, INDICATORS)
    faults = faults_on_script(script, [meter], lines, count, (0.1, 10), services=services, indicators=indicators)
    truth = known(study, faults, PROTECTION.measure(faults.phasors, rng))
    header(f"{name}, 0.1 to 10 Ω")
    for kinds in EVIDENCE:
        table = table_of(faults, [meter], PROTECTION, rng, *kinds, services=services, indicators=indicators)
        show(" and ".join(kinds), scored(study, table, truth))
    show_classical(study, truth)


def primary_lines(circuit):
    """The length of each that is beyond the substation."""
    level_kv, distance_km = primary_kv(circuit), trace(circuit, Switching()).line_distance_km
    return {
        line.name: line.length_km
        for line, ends_km in zip(circuit.lines, distance_km, strict=True)
        if abs(circuit.buses[line.terminals[0].bus].voltage_kv / level_kv - 1) < 0.1
        and line.in_service
        and line.length_km > 0.002
        and np.isfinite(ends_km).all()
    }


def spread_out(circuit, lines, count):
    """Indicators where a utility would put them: each has about the same length of line to itself."""
    topology = trace(circuit, Switching())
    beyond_km, chosen = np.zeros(len(circuit.buses) + 1), []
    for bus in np.argsort(-np.nan_to_num(topology.bus_distance_km, nan=-1), kind="stable"):
        line = circuit.lines[topology.bus_line[bus]]
        if line.name in lines and bus in [end.bus for end in line.terminals]:
            beyond_km[bus] += line.length_km
            if beyond_km[bus] > sum(lines.values()) / (1.3 * count) and line.name not in chosen:
                chosen.append(line.name)
                beyond_km[bus] = 0
        beyond_km[topology.bus_parent[bus]] += beyond_km[bus]
    return chosen[:count]


def elsewhere(data, count):
    script, meter = data / "opendss" / FEEDERS["ckt7"][0], FEEDERS["ckt7"][1]
    study, rng = make_study(script, meters=[meter]), np.random.default_rng(0)
    print("\n| ckt7, faults on | over 90% elsewhere | least probability |\n|---|---|---|")
    for label, buses in CKT7_ELSEWHERE.items():
        faults = faults_on_script(script, [meter], primary_lines(study.circuit), count // 2, (0.1, 10), buses=buses)
        probability = locate(study, PROTECTION.measure(faults.phasors, rng)).elsewhere_probability
        print(f"| {label} | {(probability > 0.9).mean():.1%} | {probability.min():.1%} |")


def published(data, count):
    print("\n| IEEE 123, total vector error | bus right | as stated | in top 3 | ms an event |\n" + "|---" * 5 + "|")
    with TemporaryDirectory() as folder:
        script = published_123.write_script(data, Path(folder))
        faults = published_123.published_faults(script, count)
        for error, lost in ((0, 0), (0.001, 0), (0.01, 0), (0, 1)):
            study = published_123.study_of(script, error)
            events = instruments_from(study.uncertainty.instruments).measure(faults.phasors, np.random.default_rng(0))
            if lost:
                study = replace(study, meters=study.meters[:-1])
                events = type(events)(*(array[:, :-1] for array in events.arrays))
            start = time.process_time()
            found = locate(study, events)
            ms, right = 1000 * (time.process_time() - start) / count, found.lines == faults.line[:, None]
            print(
                f"| {error:.1%}{', one PMU lost' * lost} | {right[:, 0].mean():.1%} "
                f"| {found.line_probability[:, 0].mean():.1%} | {right[:, :3].any(axis=1).mean():.1%} | {ms:.0f} |",
                flush=True,
            )


def field(data, count):
    print("\n| fault | line, km | found at, km | `locate`, km | error | 90% interval holds it |\n" + "|---" * 6 + "|")
    errors = []
    for fault in line_faults(data):
        found, length_km = locate(fault.study(source=1.0), fault.readings()), fault.row.length_km
        errors.append(abs(found.position[0] - fault.true_km / length_km))
        print(
            f"| {fault.name.replace('_', '-')} | {length_km:.1f} | {fault.true_km:.1f} "
            f"| {found.position[0] * length_km:.1f} | {errors[-1]:.1%} | {'yes' if fault.is_held(found) else 'no'} |"
        )
    print(f"Median error {np.median(errors):.2%}")


def commands(data, count):
    print("\n| the whole command | seconds | MB |\n|---|---|---|")
    for name, (script, meter) in FEEDERS.items():
        script = data / "opendss" / script
        faults = faults_on_script(script, [meter], primary_lines(read_feeder(script)), 1, (0.1, 10))
        with TemporaryDirectory() as folder:
            readings = Path(folder) / "readings.csv"
            table_of(faults, [meter], PROTECTION, np.random.default_rng(0), "phasors").to_csv(readings, index=False)
            command = [sys.executable, "-c", WITH_PEAK_MEMORY, "locate", script, "--readings", readings]
            for _ in range(2):  # the first may compile
                start = time.perf_counter()
                printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
                seconds = time.perf_counter() - start
        print(f"| {name} | {seconds:.1f} | {int(printed.split('VmHWM:')[1].split()[0]) / 1024:.0f} |")


TABLES = {
    "rural75": rural,
    "ckt7": lambda data, count: utility("ckt7", data, count),
    "8500": lambda data, count: utility("IEEE 8500", data, count),
    "elsewhere": elsewhere,
    "published": published,
    "field": field,
    "commands": commands,
}


def print_tables(tables, description, faults_help):
    """Those that the command line names."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(tables)}; default: all")
    parser.add_argument("--faults", type=int, default=200, help=faults_help)
    args = parser.parse_args()
    for table in args.tables or tables:
        tables[table](args.data.resolve(), args.faults)


if __name__ == "__main__":
    print_tables(TABLES, __doc__, "on each feeder; five times as many on rural75")
