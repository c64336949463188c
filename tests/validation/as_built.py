"""Test faults from OpenDSS, on feeders that differ from their models as `[uncertainty]` says that they may.

Nothing here uses our solver or our draws. Each network is drawn anew, and takes a few faults: the line by its length,
then any type that it has the phases for.
"""

import copy
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import opendssdirect
import pandas as pd
from validation.twin import Twin
from validation.twin_cases import _meter

from faultsweep.learn import Phasors

TYPES = ("AG", "BG", "CG", "AB", "BC", "CA", "ABG", "BCG", "CAG", "ABC")
INDICATOR_A = 150  # an indicator trips on a rise of this much


@dataclass(frozen=True)
class Errors:
    """Standard deviations of the logarithm; and the ranges that the operating condition is drawn from."""

    conductor: float = 0.03
    earth_return: float = 0.10
    length: float = 0.03
    source: float = 0.10
    load: tuple = (0.3, 1.1)
    load_spread: float = 0.3
    voltage_pu: tuple = (1.0, 1.05)
    frequency_off_hz: float = 0.2  # on a pandapower net


AS_MODELLED = Errors(0, 0, 0, 0)


@dataclass(frozen=True)
class Faults:
    """Exact readings, and the truth. Each array has a row for each fault."""

    readings: np.ndarray  # (fault, v_pre i_pre v_fault i_fault, meter, phase)
    line: np.ndarray  # or the bus
    position: np.ndarray
    fault_type: np.ndarray
    resistance_ohm: np.ndarray
    sag_pu: np.ndarray  # (fault, service): on its lowest phase
    indicator: np.ndarray  # (fault, indicator)

    @classmethod
    def of(cls, rows):
        return cls(*map(np.array, zip(*rows, strict=True)))

    @property
    def phasors(self):
        return Phasors(*self.readings.swapaxes(0, 1))

    def __len__(self):
        return len(self.line)

    def __getitem__(self, rows):
        return Faults(*(getattr(self, each.name)[rows] for each in fields(self)))


def table_of(faults, meters, instruments, rng, *kinds, services=(), indicators=(), sag_pu=0.005, wrong=0.03):
    """A table of readings with their errors. `kinds` are any of phasors, amperes, sags and indicators."""
    measured, rows = instruments.measure(faults.phasors, rng), []
    for event in range(len(faults)):
        for quantity in ("v_pre", "i_pre", "v_fault", "i_fault") * ("phasors" in kinds):
            for (meter, phase), value in np.ndenumerate(getattr(measured, quantity)[event]):
                rows.append((event, meters[meter], quantity, "abc"[phase], abs(value), np.angle(value, deg=True), None))
        for letter in faults.fault_type[event].rstrip("G") * ("amperes" in kinds):
            amperes = abs(measured.i_fault[event, 0, "ABC".index(letter)])
            rows.append((event, meters[0], "i_fault", letter.lower(), amperes, None, faults.fault_type[event]))
        for bus, sag in zip(services * ("sags" in kinds), faults.sag_pu[event], strict=False):
            rows.append((event, bus, "sag_pu", None, abs(sag + sag_pu * rng.standard_normal()), None, None))
        for line, flag in zip(indicators * ("indicators" in kinds), faults.indicator[event], strict=False):
            rows.append((event, line, "indicator", None, int(flag != (rng.random() < wrong)), None, None))
    return pd.DataFrame(rows, columns=["event", "at", "quantity", "phase", "value", "angle_deg", "fault_type"])


def faults_on_net(
    net, meters, count, resistance_ohm, errors=None, seed=0, per_network=5, lines=None, types=TYPES, real=None
):
    """On a pandapower net of three-phase lines. Its loads keep their impedance in a fault.

    With `real`, a RealFault, the `types` may be any of real_faults.py.
    """
    errors, rng, rows = errors or Errors(), np.random.default_rng(seed), []
    faulted = net.line if lines is None else net.line[net.line.name.isin(lines)]
    while len(rows) < count:
        twin = Twin(
            _net_as_built(net, errors, rng),
            load=rng.uniform(*errors.load),
            generation=rng.uniform(),
            voltage_pu=rng.uniform(*errors.voltage_pu),
            frequency_hz=net.f_hz + errors.frequency_off_hz * rng.uniform(-1, 1),
        )
        read = [_meter(twin, name) for name in meters]
        before = twin.read(read)
        for _ in range(per_network):
            line = rng.choice(faulted.name, p=faulted.length_km / faulted.length_km.sum())
            position, kind, ohms = rng.uniform(0.001, 0.999), rng.choice(types), max(rng.uniform(*resistance_ohm), 1e-4)
            bus = twin.split(line, position)
            if real is None:
                twin.fault(bus, kind, ohms)
            elif not real(twin.dss, twin.settle, rng, bus, twin.members[line][1], kind, ohms):
                continue
            rows.append((np.concatenate([before, twin.read(read)]), line, position, kind, ohms, (), ()))
    return Faults.of(rows[:count])


def _net_as_built(net, errors, rng):
    net = copy.deepcopy(net)
    columns = ["r_ohm_per_km", "x_ohm_per_km", "r0_ohm_per_km", "x0_ohm_per_km"]
    kind = net.line.groupby(columns).ngroup().to_numpy()
    sigmas = np.repeat([errors.conductor, errors.earth_return], 2)
    net.line[columns] *= np.exp(sigmas * rng.standard_normal((kind.max() + 1, 4)))[kind]
    net.line["length_km"] *= np.exp(errors.length * rng.standard_normal(len(net.line)))
    net.ext_grid["s_sc_max_mva"] /= np.exp(errors.source * rng.standard_normal(len(net.ext_grid)))
    for table in (net.load, net.asymmetric_load):
        table["scaling"] *= 1 + errors.load_spread * rng.uniform(-1, 1, len(table))
    return net


def faults_on_script(
    path,
    meters,
    lines,
    count,
    resistance_ohm,
    errors=None,
    seed=0,
    per_network=5,
    services=(),
    indicators=(),
    buses=(),
    types=TYPES,
    real=None,
):
    """On an OpenDSS feeder, with its own load models. `lines` maps the names of the primary's to their lengths.

    With `buses`, the faults fall on those in place of the lines. `types` and `real` are as on a net.
    """
    errors, rng, rows = errors or Errors(), np.random.default_rng(seed), []
    names, lengths = list(lines), np.array(list(lines.values()))
    while len(rows) < count:
        feeder = Feeder(path)
        feeder.build_differently(names, errors, rng)
        if not feeder.settle():
            continue
        before = feeder.read(meters, services, indicators)
        for _ in range(per_network):
            if buses:
                place, position = rng.choice(buses), np.nan
                bus, phases = place, feeder.phases_of(place)
            else:
                place, position = rng.choice(names, p=lengths / lengths.sum()), rng.uniform(0.001, 0.999)
                bus, phases = "middle", feeder.split(place, position)
            possible = [name for name in types if set(name) & set("ABC") <= phases]
            kind, ohms = rng.choice(possible or [""]), rng.uniform(*resistance_ohm)
            if possible and feeder.fault(bus, kind, ohms, real, rng):
                during = feeder.read(meters, services, indicators)
                sags = [min(low / high) for low, high in zip(during[1], before[1], strict=True)]
                tripped = [max(high - low) > INDICATOR_A for high, low in zip(during[2], before[2], strict=True)]
                rows.append((np.concatenate([before[0], during[0]]), place, position, kind, ohms, sags, tripped))
            feeder.mend()
    return Faults.of(rows[:count])


class Feeder:
    """A script in OpenDSS, with its lines rewritten as matrices so that they can be changed and cut."""

    engine = None  # one at a time, since an engine's memory is never given back

    def __init__(self, path):
        opendssdirect.Basic.AllowChangeDir(False)
        opendssdirect.Basic.AllowEditor(False)
        self.dss = Feeder.engine = Feeder.engine or opendssdirect.NewContext()
        self.run = self.dss.Text.Command
        self.run("clear")
        self.run(f'compile "{Path(path).resolve()}"')
        self.run("set maxiterations=300 maxcontroliter=200 tolerance=1e-7")
        self.run("solve")
        self.matrices, self.cut = {}, None

    def build_differently(self, lines, errors, rng):
        dss, kinds = self.dss, {}
        for name in lines:
            dss.Lines.Name(name.removeprefix("line."))
            z, c_nf = self._matrices(name)
            kind = dss.Lines.LineCode() or dss.Lines.Geometry() or name
            if kind not in kinds:
                kinds[kind] = np.exp(np.repeat([errors.conductor, errors.earth_return], 2) * rng.standard_normal(4))
            length = np.exp(errors.length * rng.standard_normal())
            r1, x1, r0, x0 = kinds[kind]
            self.matrices[name] = length * (_scaled(z.real, r1, r0) + 1j * _scaled(z.imag, x1, x0)), length * c_nf
        for name in lines:
            self._write(f"edit {name}", *self.matrices[name])
        weaker = np.exp(errors.source * rng.standard_normal())
        ohms = {key: float(self.ask(f"vsource.source.{key}")) * weaker for key in ("r1", "x1", "r0", "x0")}
        self.run("edit vsource.source " + " ".join(f"{key}={value}" for key, value in ohms.items()))
        self.run(f"edit vsource.source pu={rng.uniform(*errors.voltage_pu)}")
        level = rng.uniform(*errors.load)
        for load in dss.Loads:
            factor = level * (1 + errors.load_spread * rng.uniform(-1, 1))
            kw, kvar = load.kW(), load.kvar()
            load.kW(kw * factor)
            load.kvar(kvar * factor)

    def settle(self):
        """Let the controls act, and then hold them. Returns whether the load flow converged."""
        try:
            self.run("solve")
        except opendssdirect.DSSException:  # the controls hunt
            return False
        self.run("set controlmode=off")
        for phase in "abc":
            self.run(f"new fault.{phase} bus1={self.dss.Circuit.AllBusNames()[0]} enabled=no")
        return self.solve()

    def solve(self):
        """OpenDSS starts a new node from whatever was in memory. If that is NaN, only a direct solution clears it."""
        self.run("solve")
        if not np.isfinite(self.dss.Circuit.AllBusVolts()).all():
            self.run("_solvedirect")
            self.run("solve")
        return self.dss.Solution.Converged()

    def ask(self, what):
        self.run(f"? {what}")
        return self.dss.Text.Result()

    def element(self, name):
        assert self.dss.Circuit.SetActiveElement(name) >= 0, name
        return self.dss.CktElement

    def phases_of(self, bus):
        assert self.dss.Circuit.SetActiveBus(bus) >= 0, bus
        return {"ABC"[node - 1] for node in self.dss.Bus.Nodes() if node <= 3}

    def read(self, meters, services=(), indicators=()):
        """The meters' (volts or amperes, meter, phase); each service's volts; and each indicator's amperes."""
        readings = np.zeros((2, len(meters), 3), complex)
        for row, name in enumerate(meters):
            name, _, bus = name.partition("@")
            element = self.element(name)
            volts, amperes = _phasors(element.Voltages()), _phasors(element.Currents())
            end = [each.split(".")[0] for each in element.BusNames()].index(bus) if bus else 0
            for conductor, node in enumerate(element.NodeOrder()):
                if conductor // element.NumConductors() == end and 1 <= node <= 3:
                    readings[:, row, node - 1] = volts[conductor], amperes[conductor]
        at_services = []
        for bus in services:
            self.dss.Circuit.SetActiveBus(bus)
            volts = _phasors(self.dss.Bus.Voltages())
            is_split_phase = len(volts) == 2 and (volts[0] * volts[1].conjugate()).real < -0.9 * abs(volts).prod()
            at_services.append(abs(volts[:1] - volts[1:] if is_split_phase else volts))
        at_indicators = [abs(_phasors(self.element(name).Currents())).reshape(2, -1)[0] for name in indicators]
        return readings, at_services, at_indicators

    def split(self, line, position):
        """Cut the line at the bus `middle`, and return its phases."""
        element = self.element(line)
        count, (_, end) = element.NumConductors(), element.BusNames()
        nodes = element.NodeOrder()[:count]
        middle = "middle." + ".".join(map(str, nodes))
        z, c_nf = self.matrices[line]
        far = f"line.far{self.dss.Lines.Count()}"
        self.cut = line, end, far
        self._write(f"edit {line} bus2={middle}", position * z, position * c_nf)
        self._write(f"new {far} phases={count} bus1={middle} bus2={end}", (1 - position) * z, (1 - position) * c_nf)
        return {"ABC"[node - 1] for node in nodes}

    def fault(self, bus, kind, ohms, real=None, rng=None):
        """Returns whether it converged."""
        if real:
            return real(self.dss, self.solve, rng, bus, self.cut[2], kind, ohms)
        nodes = ["ABC".index(letter) + 1 for letter in kind.rstrip("G")]
        if kind.endswith("G"):
            legs = [(node, f"{bus}.0") for node in nodes]
        else:
            legs = [(nodes[0], f"{bus}.{nodes[1]}")] if len(nodes) == 2 else [(node, "star.1") for node in nodes]
        for node, far in legs:
            self.run(f"edit fault.{'abc'[node - 1]} bus1={bus}.{node} bus2={far} r={ohms} enabled=yes")
        return self.solve()

    def mend(self):
        self.run("batchedit fault..* enabled=no")
        if self.cut:
            line, end, far = self.cut
            self.run(f"disable {far}")
            self._write(f"edit {line} bus2={end}", *self.matrices[line])
            self.cut = None

    def _matrices(self, line):
        element = self.element(line)
        count = element.NumConductors()
        y = _phasors(element.YPrim()).reshape(2 * count, 2 * count)
        c_nf = (y[:count, :count] + y[:count, count:]).imag / (np.pi * self.dss.Solution.Frequency()) * 1e9
        return np.linalg.inv(-y[:count, count:]), c_nf

    def _write(self, start, z, c_nf):
        matrices = {"rmatrix": z.real, "xmatrix": z.imag, "cmatrix": c_nf}
        text = " ".join(f"{key}={_triangle(matrix)}" for key, matrix in matrices.items())
        self.run(f"{start} {text} units=none length=1 rg=0 xg=0")


def _scaled(matrix, positive, zero):
    """With its positive and zero sequences scaled. A single conductor's (2·Z1 + Z0) / 3 is taken as half of each."""
    count = len(matrix)
    if count == 1:
        return matrix * (positive + zero) / 2
    own = matrix.trace() / count
    mutual = (matrix.sum() - matrix.trace()) / (count * (count - 1))
    return positive * matrix + (zero - positive) * (own + 2 * mutual) / 3


def _phasors(values):
    return np.array(values, float).view(complex)


def _triangle(matrix):
    return "[" + " | ".join(" ".join(f"{x:.12g}" for x in row[: k + 1]) for k, row in enumerate(matrix)) + "]"
