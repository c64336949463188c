"""A new load and generation for every fault, or for every few, on one core, beside OpenDSS and power-grid-model.

    FAULTSWEEP_DATA=folder python benchmarks/per_condition.py [peers] [feeders]

Times are CPU times, from the study to the finished file or the last batch. Each side has several turns, taken
alternately so that a busy moment falls on both alike, and keeps its best.
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory

import numpy as np
import opendssdirect
import pandapower.networks
import power_grid_model as pgm
from opendss_feeders import conductances
from peers import Twin, opendss_rate_rural75, pgm_array, power_grid_model_of, power_grid_model_rate_rural75
from sweep import table

from faultsweep.feeders import rural75
from faultsweep.simulate import load_study, make_study, simulate, stream

CONDITIONS = {"load": {"min": 0.5, "max": 1.2}, "generation": {"min": 0.1, "max": 1.0}}
FAULTS = {"types": "all", "buses": "all", "resistance_ohm": {"min": 0.01, "max": 40}}
TURNS, PEER_SECONDS = 2, 0.7
CASES_AT_A_BUS = 50  # for which OpenDSS's fault element stays where it is
OPENDSS_FEEDERS = {  # each one's script, and how many conditions to solve
    "IEEE 13": ("13Bus/IEEE13Nodeckt.dss", 200_000),
    "IEEE 123": ("123Bus/IEEE123Master.dss", 40_000),
    "ckt7": ("ckt7/Master_ckt7.dss", 10_000),
    "IEEE 8500": ("8500-Node/Master.dss", 500),
}


def study(feeder, count, per_condition=1, load_spread=0.0, **keys):
    conditions = {**CONDITIONS, "count": count, "load_spread": load_spread}
    return make_study(feeder, conditions=conditions, faults={**FAULTS, "per_condition": per_condition}, **keys)


def rate_to_file(plan, folder):
    path, start = folder / "timed.h5", time.process_time()
    with simulate(plan, path, workers=1) as db:
        rate = len(db) / (time.process_time() - start)
    path.unlink()
    return rate


def rate_streamed(plan):
    start = time.process_time()
    return sum(len(batch["fault_type"]) for batch in stream(plan, workers=1)) / (time.process_time() - start)


def best_rates(*timers):
    """Of each, over its turns. A turn before those loads the kernels."""
    return np.max([[timer() for timer in timers] for _ in range(1 + TURNS)], axis=0)


def rural75_script():
    """With a constant-power load on each loaded phase, and nothing disabled."""
    commands = Twin(rural75()).script.commands
    source = next(command for command in commands if command.startswith("new vsource."))
    loads = [command.split(" model=")[0] for command in commands if command.startswith("new load.")]
    lines = [command for command in commands if command.startswith("new line.")]
    return [source.replace(source.split()[1], "circuit.rural75"), *lines, *loads, "set voltagebases=[34.5]", "calcv"]


def opendss_rate(script, cases_at_a_bus):
    """Cases a second: new load and sun, a load flow with its controls, the meter; then the fault, and the meter.

    OpenDSS is given every advantage. Its load flow stops at its default 1e-4 where ours goes on to 1e-7, and its taps
    start from the case before. All its loads move together. The fault is one direct solution, with the loads at their
    rated admittance and no iteration for inverters. Nothing is stored.
    """
    dss, rng = opendssdirect.NewContext(), np.random.default_rng(0)
    run = dss.Text.Command
    for command in (*script, "set maxiterations=100 maxcontroliter=200", "solve"):
        run(command)
    phases_at = {}
    for bus in dss.Circuit.AllBusNames():
        dss.Circuit.SetActiveBus(bus)
        phases_at[bus] = "".join("ABC"[node - 1] for node in dss.Bus.Nodes() if node <= 3)
    plants, buses = dss.PVsystems.AllNames() if dss.PVsystems.Count() else [], list(phases_at)
    run("new fault.f")

    def read_meter():
        dss.Circuit.SetActiveElement("vsource.source")
        dss.CktElement.Voltages()
        return dss.CktElement.Currents()

    cases, start = 0, time.process_time()
    while time.process_time() - start < PEER_SECONDS:
        bus = buses[rng.integers(len(buses))]
        phases = phases_at[bus]
        nodes = ".".join(str("ABC".index(phase) + 1) for phase in phases)
        run(f"edit fault.f phases={len(phases)} bus1={bus}.{nodes}")
        for load, sun, pick in rng.random((cases_at_a_bus, 3)).tolist():
            kind = f"{phases[int(pick * len(phases))]}G"
            run(f"fault.f.gmatrix={conductances(phases, kind, 1e12)}")
            dss.Solution.LoadMult(0.5 + 0.7 * load)
            for plant in plants:
                dss.PVsystems.Name(plant)
                dss.PVsystems.Irradiance(0.1 + 0.9 * sun)
            dss.Solution.Solve()
            assert dss.Solution.Converged()
            healthy = read_meter()
            run(f"fault.f.gmatrix={conductances(phases, kind, 5)}")
            dss.Solution.SolveDirect()
            assert read_meter() != healthy
            cases += 1
    return cases / (time.process_time() - start)


def power_grid_model_rate(count=1000):
    """Cases a second on rural75: a batch of unbalanced load flows by its quicker method, and a batch of faults."""
    net = rural75()
    loads = net.asymmetric_load
    p_w, q_var = (loads[[name.format(phase) for phase in "abc"]].to_numpy() * 1e6 for name in ("p_{}_mw", "q_{}_mvar"))
    ids = 400 + np.arange(len(loads))
    given = {"node": loads.bus, "status": 1, "type": pgm.LoadGenType.const_power}
    saved = pgm_array("asym_load", len(ids), id=ids, p_specified=p_w, q_specified=q_var, **given)
    model = power_grid_model_of(net, asym_load=saved)
    shares = np.random.default_rng(0).uniform(0.5, 1.2, (count, 1, 1))
    drawn = {"id": ids, "p_specified": shares * p_w, "q_specified": shares * q_var}
    update = {"asym_load": pgm_array("asym_load", (count, len(ids)), "update", **drawn)}
    options = {"symmetric": False, "threading": -1, "output_component_types": {"source": ["i"]}}

    def seconds(method):
        start = time.process_time()
        result = model.calculate_power_flow(update_data=update, calculation_method=method, **options)
        assert result["source"]["i"].min() > 20
        return (time.process_time() - start) / count

    return 1 / (min(map(seconds, ("iterative_current", "newton_raphson"))) + 1 / power_grid_model_rate_rural75(1))


def published_study(data, folder):
    """The example, beside the feeder as its first lines ask."""
    (folder / "opendss").symlink_to(data / "opendss")
    (folder / "examples").mkdir()
    for name in ("ieee123_published.toml", "ieee123_pv.dss"):
        copy(Path(__file__).parents[1] / "examples" / name, folder / "examples")
    plan = load_study(folder / "examples" / "ieee123_published.toml")
    return replace(plan, conditions=replace(plan.conditions, count=20_000)), folder / "examples" / "ieee123_pv.dss"


def peers(data, folder):
    published, with_pv = published_study(data, folder)
    jobs = {"rural75": (study("rural75", 100_000), rural75_script())}
    for name, (script, count) in OPENDSS_FEEDERS.items():
        jobs[name] = study(data / "opendss" / script, count), [f'redirect "{data / "opendss" / script}"']
    jobs["IEEE 123, as published"] = published, [f'redirect "{with_pv}"']
    rows = []
    for name, (plan, script) in jobs.items():
        ours, moved, kept = best_rates(
            lambda plan=plan: rate_to_file(plan, folder),
            lambda script=script: opendss_rate(script, 1),
            lambda script=script: opendss_rate(script, CASES_AT_A_BUS),
        )
        rows.append((name, *(f"{each:,.0f}" for each in (ours, moved, ours / moved, kept, ours / kept))))
    table(["one fault a condition", "cases/s", "OpenDSS, as drawn", "ratio", "OpenDSS, sorted by bus", "ratio"], rows)

    one, many = jobs["rural75"][0], study("rural75", 30_000, per_condition=75)
    pairs = {
        "one fault a condition, and power-grid-model": (lambda: rate_to_file(one, folder), power_grid_model_rate),
        "75, and OpenDSS's quickest loop": (
            lambda: rate_to_file(many, folder),
            lambda: opendss_rate_rural75(PEER_SECONDS),
        ),
    }
    rates = {name: best_rates(*timers) for name, timers in pairs.items()}
    rows = [(name, f"{ours:,.0f}", f"{peer:,.0f}", f"{ours / peer:,.1f}") for name, (ours, peer) in rates.items()]
    table(["rural75", "cases/s", "the peer", "ratio"], rows)


def feeders(data, folder):
    networks = {
        "rural75": ("rural75", 20_000, {}),
        "dg66": ("dg66", 20_000, {}),
        "IEEE 123": (data / "opendss/123Bus/IEEE123Master.dss", 10_000, {}),
        "pandapower's mv_oberrhein": (pandapower.networks.mv_oberrhein(), 10_000, {"assume": "typical"}),
        "ckt7": (data / "opendss/ckt7/Master_ckt7.dss", 2_000, {}),
    }
    rows = []
    for name, (feeder, count, keys) in networks.items():
        plain = study(feeder, count, **keys)
        spread = study(plain.circuit, count, load_spread=0.3)
        uncertain = study(plain.circuit, count, load_spread=0.3, uncertainty={})
        rates = best_rates(
            lambda plan=plain: rate_to_file(plan, folder),
            *(lambda plan=plan: rate_streamed(plan) for plan in (plain, spread, uncertain)),
        )
        rows.append((name, f"{len(plain.circuit.buses):,}", *(f"{rate:,.0f}" for rate in rates)))
    table(["cases/s", "buses", "to a file", "`stream`", "with `load_spread`", "and `[uncertainty]`"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["peers", "feeders"]:
        with TemporaryDirectory() as scratch:
            {"peers": peers, "feeders": feeders}[part](Path(os.environ["FAULTSWEEP_DATA"]).resolve(), Path(scratch))
