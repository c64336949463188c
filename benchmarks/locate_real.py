"""`locate` on faults as they really happen: arcs, breaks, reactance, earthing, switching, and what it cannot place.

    python benchmarks/locate_real.py DATA [TABLE...] [--faults N]

DATA is the folder of outside data. OpenDSS solves the phasors, on networks that differ from their models. Records,
and the inverter models, come from our own solver, on networks drawn from the default uncertainty.
"""

import time
from functools import cache

import numpy as np
import pandapower
from locate import FEEDERS, SAGS, primary_lines, print_tables

from faultsweep.feeders import read_feeder, rural75
from faultsweep.learn import PROTECTION, locate
from faultsweep.package.fault_types import FAULT_TYPES, INVERTER_MODELS
from faultsweep.simulate import make_study, stream

from learn.records.relay import PER_CYCLE, as_record, raw  # isort: skip
from validation.as_built import TYPES, Faults, faults_on_net, faults_on_script, table_of  # isort: skip
from validation.cigre import FEEDER_1, cigre_mv, reswitched  # isort: skip
from validation.real_faults import CROSS_COUNTRY, LOAD_SIDE, OPEN, SOURCE_SIDE, RealFault  # isort: skip

ARC_VOLTS, ARC_OHM, FALLEN_OHM = (500, 2500), (0.01, 2), (1, 200)
CONDITIONS = {"load": {"min": 0.4, "max": 1.1}, "load_spread": 0.3}
PER_NETWORK = 10
COLUMNS = (
    "placed | type right | first line right | as stated | 90% set holds | stretches hold | median search "
    "| missed, at over 90% | ms an event"
)


def between(ends):
    return {"min": ends[0], "max": ends[1]}


class Feeder:
    """rural75 or ckt7, measured at its head."""

    def __init__(self, name, data):
        self.name, self.services = name, []
        self.source, self.meter = ("rural75", "1-2")
        if name in FEEDERS:
            self.source, self.meter = data / "opendss" / FEEDERS[name][0], FEEDERS[name][1]
            circuit = read_feeder(self.source)
            customers = sorted({circuit.buses[load.terminals[0].bus].name for load in circuit.devices})
            self.lines = primary_lines(circuit)
            self.services = list(np.random.default_rng(0).choice(customers, SAGS, replace=False))

    def study(self, **faults):
        return make_study(self.source, meters=[self.meter], faults=faults)

    def solved(self, count, types, ohms, **ranges):
        keys = {"types": types, "real": RealFault(**ranges), "per_network": PER_NETWORK}
        if self.name in FEEDERS:
            return faults_on_script(self.source, [self.meter], self.lines, count, ohms, services=self.services, **keys)
        return faults_on_net(rural75(), [self.meter], 2 * count, ohms, **keys)

    def recorded(self, count, **faults):
        """The truth, and a relay's record of each."""
        lines = "all"
        if self.name in FEEDERS:  # a sweep takes each line as often as the next, and these are of very unlike lengths
            km = np.array(list(self.lines.values()))
            lines = sorted(set(np.random.default_rng(0).choice(list(self.lines), count // 2, p=km / km.sum()).tolist()))
        hz = self.study().circuit.frequency_hz
        waveforms = {"rate_hz": PER_CYCLE * hz, "cycles_before": 4, "cycles_after": 8}
        truth, cases = swept(self.source, [self.meter], count, {"lines": lines, **faults}, waveforms=waveforms)
        waves, rng = np.concatenate([cases["v_wave"], cases["i_wave"]], axis=2).astype(float), np.random.default_rng(0)
        return truth, [raw(as_record(case[0], PER_CYCLE * hz, hz), rng) for case in waves]


@cache
def feeders(data):
    return [Feeder(name, data) for name in ("rural75", "ckt7")]


def swept(source, meters, count, faults, conditions=None, **keys):
    """Faults from our own solver, and all that it gives of them."""
    conditions = CONDITIONS | {"count": count // PER_NETWORK} | (conditions or {})
    faults = {"per_condition": PER_NETWORK, **faults}
    study = make_study(source, meters=meters, seed=7, faults=faults, conditions=conditions, uncertainty={}, **keys)
    (cases,) = stream(study, 10 * count)
    readings = np.stack([cases[name] for name in ("v_pre", "i_pre", "v_fault", "i_fault")], axis=1)
    lines = np.array([line.name for line in study.circuit.lines])[cases["line_index"]]
    types, none = np.array(FAULT_TYPES)[cases["fault_type"]], np.zeros((len(lines), 0))
    return Faults(readings, lines, cases["position"], types, cases["resistance_ohm"], none, none), cases


def header(first):
    print(f"\n| {first} | {COLUMNS} |\n" + "|---" * 10 + "|")


def show(label, study, truth, readings=None):
    """An event is placed if it is likelier on the lines than not. The next six columns are of those that are."""
    if readings is None:
        readings = PROTECTION.measure(truth.phasors, np.random.default_rng(1))
    start = time.process_time()
    found = locate(study, readings, ranks=len(study.circuit.lines))
    ms = 1000 * (time.process_time() - start) / len(truth)
    on_lines = 1 - found.elsewhere_probability
    probability, right = found.line_probability / on_lines.clip(min=1e-12)[:, None], found.lines == truth.line[:, None]
    in_set = ((probability.cumsum(axis=1) - probability < 0.9) & right & (probability > 0)).any(axis=1)
    held = np.array([holds(*each) for each in zip(found.stretches, truth.line, truth.position, strict=True)])
    placed = on_lines > 0.5
    shares = (found.fault_types == truth.fault_type, right[:, 0], probability[:, 0], in_set, held)
    of_placed = [""] * 6
    if placed.any():
        of_placed = [*(f"{each[placed].mean():.0%}" for each in shares), f"{np.median(found.search_km[placed]):.1f} km"]
    missed = ((on_lines > 0.9) & ~in_set).mean()
    print(f"| {label} | {placed.mean():.0%} | {' | '.join(of_placed)} | {missed:.0%} | {ms:.0f} |", flush=True)


def holds(stretches, line, position):
    pieces = (pair for stretch in stretches for pair in zip(stretch.lines, stretch.pieces, strict=True))
    return any(name == line and (piece.start - position) * (piece.end - position) <= 0 for name, piece in pieces)


def arcs(data, count):
    header("arcs of 500 to 2,500 V, and 0 to 2 Ω")
    keys = {"model": "arc", "arc_volts": between(ARC_VOLTS), "resistance_ohm": between(ARC_OHM)}
    for feeder in feeders(data):
        solved = feeder.solved(count, TYPES, ARC_OHM, arc_volts=ARC_VOLTS), None
        for evidence, (truth, readings) in (("phasors", solved), ("records", feeder.recorded(count, **keys))):
            show(f"{feeder.name}, {evidence}, default study", feeder.study(), truth, readings)
            show(f"{feeder.name}, {evidence}, study of arcs", feeder.study(**keys), truth, readings)


def high_impedance(data, count):
    header("high-impedance faults")
    for feeder in feeders(data):
        truth, records = feeder.recorded(count // 2, model="high_impedance", types=["AG", "BG", "CG"])
        show(f"{feeder.name}, phasors", feeder.study(), truth)
        show(f"{feeder.name}, records", feeder.study(), truth, records)


def opens(data, count):
    header("open conductors, default study")
    for feeder in feeders(data):
        study, truth, rng = feeder.study(), feeder.solved(count, OPEN, (0, 1)), np.random.default_rng(0)
        show(f"{feeder.name}, phasors", study, truth)
        if feeder.services:
            for kinds in (["sags"], ["phasors", "sags"]):
                table = table_of(truth, [feeder.meter], PROTECTION, rng, *kinds, services=feeder.services)
                show(f"{feeder.name}, {' and '.join(kinds)}", study, truth, table)
        show(f"{feeder.name}, records", study, *feeder.recorded(count // 2, types=OPEN))


def fallen(data, count):
    header("broken, and on the ground through 1 to 200 Ω")
    for feeder in feeders(data):
        show(f"{feeder.name}, load side", feeder.study(), feeder.solved(count // 2, LOAD_SIDE, FALLEN_OHM))
        truth = feeder.solved(count // 2, SOURCE_SIDE, FALLEN_OHM)
        show(f"{feeder.name}, source side", feeder.study(), truth)
        listed = feeder.study(types=SOURCE_SIDE, resistance_ohm=between(FALLEN_OHM))
        show(f"{feeder.name}, source side, in a study of those", listed, truth)


def reactance(data, count):
    header("a fault's own reactance, and 0 to 10 Ω")
    rural, ckt7 = feeders(data)
    listed = rural.study(reactance_ohm=between((0, 5)))
    for most_ohm in (0, 0.5, 5):
        truth = rural.solved(count, TYPES, (0, 10), reactance_ohm=(0, most_ohm))
        show(f"rural75, up to {most_ohm} Ω, default study", rural.study(), truth)
        show(f"rural75, up to {most_ohm} Ω, a study of 0 to 5 Ω", listed, truth)
    show_with_sags("up to 2 Ω", ckt7, ckt7.solved(count, TYPES, (0.1, 10), reactance_ohm=(0, 2)))


def cross_country(data, count):
    header("cross-country, 0 to 10 Ω")
    rural, ckt7 = feeders(data)
    truth, listed = rural.solved(count, CROSS_COUNTRY, (0, 10)), rural.study(types=["all", *CROSS_COUNTRY])
    show("rural75, default study", rural.study(), truth)
    show("rural75, a study that lists them", listed, truth)
    show("rural75, ordinary faults in that study", listed, rural.solved(count, TYPES, (0, 10)))
    show_with_sags("default study", ckt7, ckt7.solved(count, CROSS_COUNTRY, (0.1, 10)))


def show_with_sags(label, feeder, truth):
    for kinds in (["phasors"], ["phasors", "sags"]):
        table = table_of(truth, [feeder.meter], PROTECTION, np.random.default_rng(0), *kinds, services=feeder.services)
        show(f"{feeder.name}, {label}, {' and '.join(kinds)}", feeder.study(), truth, table)


def inverters(data, count):
    header("inverters' models, 0 to 10 Ω")
    feeder, ohms = feeders(data)[0], (0, 10)
    net = rural75()
    for bus in net.bus.index[10::13]:
        pandapower.create_sgen(net, bus, p_mw=0.8, sn_mva=1.0, type="wye")
    for model in INVERTER_MODELS[1:]:
        faults = {"lines": "all", "resistance_ohm": between(ohms), "inverter_model": model}
        truth, _ = swept(net, [feeder.meter], count // 2, faults, {"generation": between((0, 1))})
        for label, keys in (("left out of the study", {}), ("in the study", {"inverter_model": model})):
            study = make_study(net, meters=[feeder.meter], faults=keys)
            show(f"rural75 with 5 MVA of inverters, {model}, {label}", study, truth)


def on_cigre(label, model, built, count, meters=("L0",), **keys):
    truth = faults_on_net(built, meters, count, (0.1, 10), lines=FEEDER_1, per_network=PER_NETWORK, **keys)
    show(label, make_study(model, meters=list(meters)), truth)


def earthing(data, count):
    header("CIGRE's MV network, 0.1 to 10 Ω")
    unearthed, resistor, to_earth = cigre_mv("Dy"), cigre_mv(rn_ohm=40.0), {"types": TYPES[:3]}
    coil = cigre_mv(rn_ohm=15.0, xn_ohm=380.0)
    for label, net in (("unearthed", unearthed), ("a coil", coil), ("a resistor", resistor)):
        on_cigre(f"one phase to earth, {label}", net, net, 2 * count, **to_earth)
    on_cigre("the same, 20% more than modelled", resistor, cigre_mv(rn_ohm=48.0), 2 * count, **to_earth)
    on_cigre("cross-country, unearthed", unearthed, unearthed, count, types=CROSS_COUNTRY, real=RealFault())


def switching(data, count):
    header("CIGRE's MV network, switched without saying so")
    for label, opened in (("a tie closed", []), ("load moved to the other feeder", ["L9"])):
        built = reswitched(cigre_mv(), "L14", opened)
        on_cigre(f"{label}, one meter", cigre_mv(), built, count)
        on_cigre(f"{label}, a meter on each feeder", cigre_mv(), built, count, ("L0", "L10"))


TABLES = {
    "arcs": arcs,
    "high-impedance": high_impedance,
    "opens": opens,
    "fallen": fallen,
    "reactance": reactance,
    "cross-country": cross_country,
    "inverters": inverters,
    "earthing": earthing,
    "switching": switching,
}

if __name__ == "__main__":
    print_tables(TABLES, __doc__, "for each row; twice as many from OpenDSS on rural75")
