"""The models' accuracy and speed.

    python benchmarks/models.py [TABLE...] [--ieee123 IEEE123Master.dss] [--ckt7 Master.dss]

Every score is weighted by line length, and comes from a database simulated with another seed unless it says otherwise.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from faultsweep.feeders import rural75
from faultsweep.feeders.builtin.networks import DG66_FAULT_BUSES
from faultsweep.learn import EXACT, METERING, PROTECTION, Cases, Phasors, evaluate, train
from faultsweep.learn.evaluation.comparison import KnownFaults, compare_locators, crew_scores, line_lengths_km
from faultsweep.simulate import Database, load_study, make_study, simulate, starter_study
from faultsweep.simulate.solver.network.topology import trace
from faultsweep.simulate.study.keys import Uncertainty

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

EARTH = ["AG", "BG", "CG"]
GROUPS = {"AG, BG, CG": EARTH, "ABG, BCG, CAG": ["ABG", "BCG", "CAG"], "AB, BC, CA, ABC": ["AB", "BC", "CA", "ABC"]}
ALONG_LINES = {"types": "all", "lines": "all", "resistance_ohm": {"min": 0, "max": 40}}
ZONE_PAPER = {"types": ["AG"], "buses": "all", "resistance_ohm": [0.0002, 10, 20, 30, 40]}
TYPE_PAPER = {"types": "all", "buses": list(DG66_FAULT_BUSES), "resistance_ohm": 0}
CKT7_BEHIND_THE_METER = ("sourcebus", "ckt7", "318405", "318414")  # the 115 kV grid, the busbar, two other feeders
CREW_SCORES = {
    "line": "line",
    "line_stated": "as stated",
    "line_top_3": "line in top 3",
    "line_set_90": "90% set holds it",
    "distance_median_km": "median error",
    "distance_interval_90": "90% interval holds it",
    "searched_km": "mean length searched",
    "unanswered": "unanswered",
}


class Bench:
    def __init__(self, folder, ieee123, ckt7):
        self.folder, self.ieee123, self.ckt7 = folder, ieee123, ckt7
        self.timings = []

    def database(self, name, count, seed=0, feeder="rural75", faults=ALONG_LINES, **tables):
        path = self.folder / f"{name}-{seed}.h5"
        if path.exists():
            return Database(path)
        hertz = 50 if feeder == "dg66" else 60
        varied = {
            "count": count,
            "load": {"min": 0.3, "max": 1.3},
            "load_spread": 0.3,
            "voltage_pu": {"min": 1.0, "max": 1.05},
            "frequency_hz": {"min": hertz - 0.2, "max": hertz + 0.2},
        }
        keys = {name: value for name, value in tables.items() if value is not None}
        keys["conditions"] = varied if count > 1 else {}
        return simulate(make_study(feeder=feeder, seed=seed, faults=faults, **keys), path, workers=1)

    def train(self, title, kind, database, **options):
        start = time.process_time()
        model = train(kind, database, **options)
        self.timings.append([f"train {kind}: {title}", f"{time.process_time() - start:.1f} s"])
        return model

    def time_answers(self, title, answer, database):
        events = METERING.measure(Phasors.from_database(database.sample(100_000)), np.random.default_rng(0))
        start = time.process_time()
        answer(events)
        self.timings.append([title, f"{len(events) / (time.process_time() - start):,.0f} events/s"])


def table(header, rows):
    print(
        "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows]),
        end="\n\n",
        flush=True,
    )


def cells(scores, names):
    def cell(name):
        return f"{1000 * scores[name]:,.0f} m" if name.endswith("_km") else f"{scores[name]:.2%}"

    return [cell(name) if name in scores else "" for name in names]


def locator_table(title, model, database):
    names = ["zone", "zone_top_2", "line", "line_top_3", "distance_median_km"]
    calibration = ["zone_calibration_error", "line_calibration_error"]
    result = evaluate(model, database, compared=0)
    rows = []
    for group, types in {**GROUPS, "all ten": None}.items():
        chosen = np.isin(result.cases.fault_types, types) if types else None
        rows.append([group, *cells(result.location_scores(result.headline, chosen), names + calibration)])
    for name, scores in result.summary()["baselines"].items():
        rows.append([f"all ten: {name}", *cells(scores, names), "", ""])
    table([title, "zone", "zone in top 2", "line", "line in top 3", "median error", "ECE, zone", "ECE, line"], rows)
    print(f"Flagged as unfamiliar: {result.headline.unfamiliar.sum()} of {len(result.cases):,}.\n")


def as_built(bench):
    """A locator trained on the study that `init` writes, on faults that OpenDSS solves on networks drawn anew."""
    from validation.as_built import faults_on_net, faults_on_script

    study, model = trained_as_init_has_it(bench, "rural75")
    crew_table("rural75", model, study, faults_on_net(rural75(), study.meters, 2000, (0, 40)))
    if not bench.ckt7:
        return
    study, model = trained_as_init_has_it(bench, bench.ckt7)
    trained = {model.lines[line] for line in model.estimator.lines_}
    lines = {line.name: line.length_km for line in study.circuit.lines if line.name in trained}
    crew_table("ckt7", model, study, faults_on_script(bench.ckt7, study.meters, lines, 1000, (0.1, 10)))
    services = [bus.name for bus in study.circuit.buses if bus.voltage_kv < 1]
    elsewhere = {
        "upstream, or on other feeders": (CKT7_BEHIND_THE_METER, (0.1, 10)),
        "on low-voltage services": (services, (0.001, 0.02)),
    }
    rows = []
    for name, (buses, ohms) in elsewhere.items():
        faults = faults_on_script(bench.ckt7, study.meters, lines, 300, ohms, per_network=20, buses=buses)
        found = model.locate(PROTECTION.measure(faults.phasors, np.random.default_rng(0)))
        rows.append([name, f"{len(found)}", f"{found.elsewhere_probability.mean():.1%}"])
    table(["ckt7, off the primary", "faults", "given no place"], rows)


def trained_as_init_has_it(bench, feeder):
    path = bench.folder / f"init-{Path(feeder).stem}.toml"
    starter_study(feeder, path)
    study = load_study(path)
    with simulate(study, path.with_suffix(".h5"), workers=1) as database:
        return study, bench.train(f"init's study of {Path(feeder).stem}", "locator", database)


def crew_table(title, model, study, faults):
    """The faults were drawn by length of line, so they weigh alike. Their distance is that on the model's lines."""
    names = [line.name for line in study.circuit.lines]
    ends_km = trace(study.circuit, study.conditions.switching[0]).line_distance_km[[*map(names.index, faults.line)]]
    distance_km = ends_km[:, 0] + faults.position * (ends_km[:, 1] - ends_km[:, 0])
    events = PROTECTION.measure(faults.phasors, np.random.default_rng(0))
    known = KnownFaults(
        events, faults.fault_type, np.zeros(len(faults), int), faults.line, distance_km, np.ones(len(faults))
    )
    methods = compare_locators(model, study, known, PROTECTION)["methods"]
    rows = [[method, *cells(scores, CREW_SCORES)] for method, scores in methods.items()]
    table([f"{title}, {len(faults):,} faults", *CREW_SCORES.values()], rows)


def locator(bench):
    model = bench.train("rural75, 1.5 million cases", "locator", bench.database("rural75", 2000))
    test = bench.database("rural75", 1000, seed=1)
    locator_table("rural75", model, test)
    bench.time_answers("locate", model.locate, test)
    flag_table(bench, model, test)


def flag_table(bench, model, test):
    def at(resistance_ohm):
        faults = ALONG_LINES | {"resistance_ohm": resistance_ohm}
        return Phasors.from_database(bench.database(f"ohm{resistance_ohm}", 20, seed=1, faults=faults))

    rng = np.random.default_rng(0)
    events = Phasors.from_database(test.sample(20_000))
    v_pre, i_pre, v_fault, i_fault = events.arrays
    trials = {
        "bolted faults": at(0),
        "protection-class instruments": PROTECTION.measure(events, rng),
        "50 Ω": at(50),
        "100 Ω": at(100),
        **{f"CT ratio x {k}": Phasors(v_pre, k * i_pre, v_fault, k * i_fault) for k in (0.5, 0.8, 1.25, 2)},
        "phases b and c swapped": Phasors(*(array[..., [0, 2, 1]] for array in events.arrays)),
        "another feeder (dg66)": Phasors.from_database(bench.database("dg66", 100, 1, "dg66")).at_meters([0]),
    }
    rows = [[name, f"{model.unfamiliar(METERING.measure(each, rng)).mean():.2%}"] for name, each in trials.items()]
    table(["events", "flagged"], rows)


def ieee123(bench):
    if bench.ieee123:
        feeder = {"feeder": bench.ieee123, "zones": 5}
        model = bench.train("IEEE 123, 1.5 million cases", "locator", bench.database("ieee123", 2000, **feeder))
        locator_table("IEEE 123", model, bench.database("ieee123", 500, seed=1, **feeder))


def robustness(bench):
    """Earth faults, with more or less error in the network than training allowed for."""
    faults = ALONG_LINES | {"types": EARTH}
    doubled = {key: 2 * getattr(Uncertainty(), key) for key in ("conductor", "earth_return", "length", "source")}
    errors = {"none": None, "default": {}, "doubled": doubled}
    tests = {name: bench.database(name, 300, 1, faults=faults, uncertainty=each) for name, each in errors.items()}
    names = ["line", "line_stated", "line_top_3", "line_set_90", "distance_median_km", "unanswered"]
    rows = []
    for trained, uncertainty in errors.items():
        model = train("locator", bench.database(trained, 2000, faults=faults, uncertainty=uncertainty))
        for tested, database in tests.items():
            instruments = METERING if errors[tested] is None else PROTECTION
            cases = Cases(database)
            known = KnownFaults.sample(cases, instruments.measure(cases.events, np.random.default_rng(0)), 20_000, 0)
            found = model.locate(known.events, ranks=len(model.lines))
            rows.append([trained, tested, *cells(crew_scores(found, known, line_lengths_km(database.study)), names)])
    table(["errors in training", "in the test", *(CREW_SCORES[name] for name in names)], rows)


def accuracy_row(title, model, database):
    result = evaluate(model, database, compared=0)
    trials = result.with_errors, result.exact
    per_case = np.mean(result.headline.predicted == result.truth)
    shares = [*map(result.accuracy_of, trials), per_case, result.summary()["baselines"]["constant"]["accuracy"]]
    return [title, f"{len(result.cases):,}", *(f"{share:.2%}" for share in shares)]


ACCURACY = ["cases", "with errors", "exact", "as trained, not weighted", "constant"]


def zone(bench):
    model = bench.train("rural75, ten types", "zone", bench.database("rural75", 2000))
    test = bench.database("rural75", 1000, seed=1)
    groups = {"AG": ["AG"], **GROUPS}
    rows = [accuracy_row(name, model, test.where(fault_type=types).sample(50_000)) for name, types in groups.items()]
    table(["zone SVM", *ACCURACY], rows)
    bench.time_answers("predict, zone", model.predict, test)


def zone_paper(bench):
    database = bench.database("zone-paper", 200, faults=ZONE_PAPER)
    new = bench.database("zone-paper", 200, seed=1, faults=ZONE_PAPER).sample(30_000)
    models = {
        "locator --exact": bench.train("the zone paper's cases, --exact", "locator", database, instruments=EXACT),
        "zone --recipe paper": bench.train("the zone paper's cases, --recipe paper", "zone", database, recipe="paper"),
        "the same with gamma 10, on 15,000": train(
            "zone", database, recipe="paper", cs=(1e4,), gammas=(10,), cases=15_000, search_cases=300
        ),
    }
    tests = {"kept back": database, "another seed": new}
    rows = [
        accuracy_row(f"{name}, {part}", model, test) for name, model in models.items() for part, test in tests.items()
    ]
    table(["75,000 bus faults", *ACCURACY], rows)


def types(bench):
    paper = bench.database("type-paper", 1, feeder="dg66", faults=TYPE_PAPER)
    model = bench.train("the type paper's cases, --recipe paper", "type", paper, recipe="paper")
    rows = [accuracy_row("--recipe paper, test part of 500 dg66 cases", model, paper)]
    for feeder, counts in {"dg66": (500, 100), "rural75": (2000, 1000)}.items():
        model = bench.train(feeder, "type", bench.database(feeder, counts[0], feeder=feeder))
        rows.append(accuracy_row(f"default, {feeder}", model, bench.database(feeder, counts[1], 1, feeder)))
    bench.time_answers("predict, type", model.predict, bench.database("rural75", 1000, seed=1))
    table(["type classifier", *ACCURACY], rows)


def main():
    tables = {each.__name__: each for each in (as_built, locator, ieee123, robustness, zone, zone_paper, types)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(tables)} (default: all)")
    parser.add_argument("--ieee123", type=Path, help="the IEEE 123-bus feeder's OpenDSS script")
    parser.add_argument("--ckt7", type=Path, help="the OpenDSS script of EPRI's ckt7")
    args = parser.parse_args()
    with threadpool_limits(1), TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        bench = Bench(Path(folder), args.ieee123, args.ckt7)
        for name in args.tables or tables:
            tables[name](bench)
        table(["on one core", "CPU time or rate"], bench.timings)


if __name__ == "__main__":
    main()
