"""Each model of an inverter against a solution of its own: OpenDSS for the network, with a current source in each
branch, and SciPy for the currents at which the model holds. The models are written again here, phase by phase.
"""

from functools import partial

import numpy as np
import pandapower as pp
import pytest
from pandapower.shortcircuit import calc_sc
from scipy.optimize import brentq, root
from validation.general_reference import GeneralReference, case_of, error_of, solved
from validation.opendss_reference import _phasors

from faultsweep import InputError

TURN = np.exp(-2j * np.pi / 3 * np.arange(3))
LIMIT, K, Z_PU = 1.2, 2.0, 0.2 * (0.2 + 1j) / abs(0.2 + 1j)
NETWORK = """
new circuit.c basekv=12.47 mvasc3=60 mvasc1=50
new linecode.bare r1=.2 x1=.4 r0=.5 x0=1.3 c1=10 c0=5 units=km
new line.first bus1=sourcebus bus2=near linecode=bare length=2 units=km
new line.second bus1=near bus2=mid linecode=bare length=3 units=km
new line.third bus1=mid bus2=far linecode=bare length=3 units=km
new line.side bus1=near bus2=side linecode=bare length=6 units=km
new transformer.plant buses=[far plant] conns=[delta wye] kvs=[12.47 0.69] kvas=[3000 3000] xhl=6
new load.mid bus1=mid kv=12.47 kw=1200 pf=0.9 model=2
new load.one bus1=far.2 phases=1 kv=7.2 kw=300 pf=0.95 model=2
"""
UNITS = {  # bus, phases, kV, kVA, and the rest of its script
    "plant": ("plant", [1, 2, 3], 0.69, 2500, "pmpp=2000 pf=-0.95"),
    "roof": ("mid", [1], 7.2, 200, "pmpp=150"),
    "night": ("side", [1, 2, 3], 12.47, 800, "pmpp=800 irradiance=0"),
}
METERS = ["vsource.source", "line.third"]


def write_feeder(path):
    text = NETWORK
    for name, (bus, phases, kv, kva, rest) in UNITS.items():
        nodes = "".join(f".{phase}" for phase in phases)
        text += f"new pvsystem.{name} bus1={bus}{nodes} phases={len(phases)} kv={kv} kva={kva} {rest}\n"
    path.write_text(text)
    return path


def positive(x):
    return (x / TURN[: len(x)]).mean()


def negative(x):
    return (x * TURN).mean() if len(x) == 3 else 0


def balanced(first, second, like):
    return first * TURN[: len(like)] + second / TURN[: len(like)]


def constant_power(v, v_pre, i_pre, _):
    i1 = positive(i_pre)
    wanted = min(abs(i1 * positive(v_pre) / positive(v)), LIMIT)
    return i_pre + balanced(wanted * np.exp(1j * np.angle(i1)) - i1, 0, v)


def reactive_support(v, v_pre, i_pre, holds_angle):
    v1, v1_pre = positive(v), positive(v_pre)
    power = v1_pre * np.conj(positive(i_pre))
    unit = np.exp(1j * np.angle(v1_pre if holds_angle else v1))
    i_q = power.imag / abs(v1_pre) + K * (abs(v1_pre) - abs(v1))
    reactive = balanced(-1j * i_q * unit, negative(i_pre) + 1j * K * negative(v - v_pre), v)
    reactive *= min(1, (1 - 1e-12) * LIMIT / (abs(reactive).max() + 1e-30))
    active = balanced(power.real / abs(v1) * unit, 0, v)

    def excess(share):
        return abs(reactive + share * active).max() - LIMIT

    zero = i_pre.mean() if len(v) == 3 else 0
    return reactive + (1 if excess(1) <= 0 else brentq(excess, 0, 1, xtol=1e-14)) * active + zero


def grid_forming(v, v_pre, i_pre, _):
    fall = v_pre - v
    wanted = i_pre + (fall - (fall.mean() if len(v) == 3 else 0)) / Z_PU
    return wanted * min(1, LIMIT / (abs(wanted).max() + 1e-30))


LAWS = {"constant_power": constant_power, "reactive_support": reactive_support, "grid_forming": grid_forming}


class WithInverters(GeneralReference):
    """Voltages and currents are by branch, in per unit of its own inverter, and currents are those delivered."""

    def __init__(self, path, units=UNITS):
        super().__init__(path)
        self.nodes, self.own, volts, amperes, delivered = [], [], [], [], []
        for name, (bus, phases, kv, kva, _) in units.items():
            self.own.append(slice(len(self.nodes), len(self.nodes) + len(phases)))
            self.nodes += [f"{bus}.{phase}" for phase in phases]
            volts += [kv * 1e3 / np.sqrt(len(phases))] * len(phases)
            amperes += [kva * 1e3 / len(phases) / volts[-1]] * len(phases)
            delivered += list(-_phasors(self.element(f"pvsystem.{name}").Currents())[: len(phases)])
        self.base_v, self.base_a = np.array(volts), np.array(amperes)
        self.v_pre, self.i_pre = self.terminal_volts(), delivered / self.base_a
        self.run("batchedit pvsystem..* enabled=no")
        for k, node in enumerate(self.nodes):
            self.run(f"new isource.{k} phases=1 bus1={node}")
        self.deliver(self.i_pre)
        self.freeze()

    def terminal_volts(self):
        volts = self.voltages()
        return np.array([volts[node] for node in self.nodes]) / self.base_v

    def deliver(self, i):
        self.i = i
        for k, amperes in enumerate(i * self.base_a):
            self.run(f"edit isource.{k} amps={abs(amperes)} angle={np.angle(amperes, deg=True)}")
        self.run("_solvedirect")
        return self.terminal_volts()

    def settle(self, model, is_break):
        v_first = self.deliver(self.i_pre)
        z = np.array([self.deliver(self.i_pre + step) - v_first for step in np.eye(len(self.nodes))]).T
        law = LAWS.get(model, constant_power)
        holds_angle = [abs(positive(v_first[own])) < 0.2 for own in self.own]
        ceased = np.zeros(len(self.nodes), bool)

        def asked(v):
            each = zip(self.own, holds_angle, strict=True)
            return ~ceased * np.concatenate([law(v[own], self.v_pre[own], self.i_pre[own], held) for own, held in each])

        def gap(pairs):
            """In the currents, which beyond a break are far better conditioned than the voltages."""
            v = pairs.view(complex)
            return (asked(v) - self.i_pre - np.linalg.solve(z, v - v_first)).view(float)

        while True:
            # A break leaves the voltages near where they were. In a short circuit, short steps come near them.
            start = self.v_pre if is_break else v_first
            for _ in range(0 if is_break else 25):
                start = start + 0.3 * (v_first + z @ (asked(start) - self.i_pre) - start)
            found = root(gap, start.view(float), tol=1e-12)
            assert abs(found.fun).max() < 1e-7
            v = self.deliver(self.i_pre + np.linalg.solve(z, found.x.view(complex) - v_first))
            is_low = np.concatenate([np.full(len(v[own]), abs(v[own]).min() < 0.5) for own in self.own])
            if model != "ceasing" or not (is_low & ~ceased).any():
                return
            ceased |= is_low


@pytest.mark.parametrize("model", [*LAWS, "ceasing"])
def test_a_model_against_its_own_solution(tmp_path, model):
    path = write_feeder(tmp_path / "master.dss")
    types = ["AG", "BC", "CAG", "ABC", "BO", "AG+CG"]
    faults = {"types": types, "buses": ["near", "side"], "lines": ["line.second", "line.side"], "position": 0.4}
    # The reactance sends today's model through the general solver too.
    faults |= {"resistance_ohm": [0.01, 3], "reactance_ohm": 0.01, "inverter_model": model}
    study, cases = solved(path, METERS + [f"pvsystem.{name}" for name in UNITS], faults)
    assert cases["settled"].all()
    reference = WithInverters(path)
    worst = 0
    for row in range(len(cases["settled"])):
        case = case_of(study, cases, row)
        readings, short_a = reference.fault(case, METERS, partial(reference.settle, model, case["type"] == "BO"))
        delivered = np.concatenate([case["i_fault"][2], case["i_fault"][3, :1], case["i_fault"][4]]) / reference.base_a
        case |= {name: case[name][:2] for name in ("v_pre", "i_pre", "v_fault", "i_fault")}
        worst = max(worst, error_of(case, readings, short_a, 1.0), abs(delivered - reference.i).max())
        assert worst < 1e-4, (case["type"], case["bus"], case["line"], case["resistance_ohm"])
    print(model, f"{worst:.1e}", "in", len(cases["settled"]), "cases")


def pandapower_feeder(p_mw):
    net = pp.create_empty_network()
    buses = pp.create_buses(net, 4, 20, name=["grid", "near", "plant", "side"])
    grid = {"s_sc_max_mva": 100, "s_sc_min_mva": 100, "rx_max": 0.1, "rx_min": 0.1, "x0x_max": 1, "r0x0_max": 0.1}
    pp.create_ext_grid(net, buses[0], vm_pu=1.1, name="grid", **grid)
    zero = {"r0_ohm_per_km": 0.5, "x0_ohm_per_km": 1.2, "c0_nf_per_km": 0}
    for start, end, km in [(0, 1, 4), (1, 2, 5), (1, 3, 7)]:
        pp.create_line_from_parameters(net, start, end, km, 0.2, 0.38, 0, 1, **zero)
    pp.create_sgen(net, buses[2], p_mw, sn_mva=6, k=1.3, name="plant")
    return net


@pytest.mark.parametrize(("fault", "name", "share"), [("3ph", "ABC", 1), ("2ph", "BC", np.sqrt(3) / 2)])
def test_iec60909_is_calc_sc(fault, name, share):
    """At 1.1 pu with no load, so that the circuit is the standard's. The inverter is idle, and feeds all the same.

    Between two phases, `calc_sc` adds the inverter's three-phase part whole, where a circuit passes √3/2 of it.
    """
    net = pandapower_feeder(p_mw=0)
    _, cases = solved(net, ["grid"], {"types": name, "buses": "all", "inverter_model": "iec60909"})
    expected_ka = 0
    for net.sgen["in_service"], weight in [(True, share), (False, 1 - share)]:
        calc_sc(net, fault=fault, case="max")
        expected_ka += weight * net.res_bus_sc.ikss_ka.to_numpy()[1:]
    np.testing.assert_allclose(abs(cases["i_short"]).max(axis=1) / 1e3, expected_ka, rtol=1e-6)


def test_iec60909_gives_k_times_the_rating_whatever_the_output():
    faults = {"types": ["AG", "ABC"], "buses": "all", "inverter_model": "iec60909"}
    _, cases = solved(pandapower_feeder(p_mw=5), ["plant"], faults, conditions={"generation": [0, 0.3, 1]})
    np.testing.assert_allclose(abs(cases["i_fault"]), 1.3 * 6e6 / np.sqrt(3) / 20e3, rtol=1e-5)


ISLAND = """
new circuit.c basekv=12.47 mvasc3=60 mvasc1=50
new linecode.bare r1=.2 x1=.4 r0=.5 x0=1.3 c1=10 c0=5 units=km
new line.tie bus1=sourcebus bus2=near linecode=bare length=2 units=km enabled={tied}
new line.third bus1=near bus2=far linecode=bare length=3 units=km
new transformer.plant buses=[far plant] conns=[wye wye] kvs=[12.47 0.69] kvas=[3000 3000] xhl=6
new load.near bus1=near kv=12.47 kw=900 pf=0.9 model=2
new load.one bus1=far.2 phases=1 kv=7.2 kw=150 pf=0.95 model=2
"""
PLANT = "new pvsystem.plant bus1=plant kv=0.69 kva=2500 pmpp=2000 conn={connection}\n"
OPEN_TIE = {"switching": [{"open": "line.tie"}]}


def test_a_grid_forming_inverter_feeds_an_island(tmp_path):
    """In OpenDSS it is a source behind an impedance, which is raised until the current meets the limit."""
    (path := tmp_path / "master.dss").write_text(ISLAND.format(tied="yes") + PLANT.format(connection="wye"))
    faults = {"types": ["AG", "BC", "ABG", "ABC"], "buses": ["near", "far"], "resistance_ohm": [0.01, 30, 600]}
    faults["inverter_model"] = "grid_forming"
    study, cases = solved(path, ["pvsystem.plant", "line.third"], faults, conditions=OPEN_TIE)
    assert cases["settled"].all()

    def impedance(multiple):
        z = multiple * Z_PU * 0.69**2 / 2.5
        return f"z1=[{z.real} {z.imag}] z0=[{z.real} {z.imag}]"

    source = f"new vsource.plant bus1=plant basekv=0.69 {impedance(1)}\n"
    (twin := tmp_path / "twin.dss").write_text(ISLAND.format(tied="no") + source)
    reference = GeneralReference(twin)
    meters, rated_a = ["vsource.plant", "line.third"], 2.5e6 / np.sqrt(3) / 690
    emf = 690 / np.sqrt(3) / positive(reference.read(meters)[0, 0])
    reference.run(f"edit vsource.plant pu={abs(emf)} angle={np.angle(emf, deg=True)}")
    reference.solve()
    reference.freeze()

    def excess(multiple):
        reference.run(f"edit vsource.plant {impedance(multiple)}")
        reference.run("_solvedirect")
        return abs(reference.read(meters)[1, 0]).max() / rated_a - LIMIT

    def settle():
        if excess(1) > 0:
            excess(brentq(excess, 1, 20, xtol=1e-10))

    each = [case_of(study, cases, row) for row in range(len(cases["settled"]))]
    worst = max(error_of(case, *reference.fault(case, meters, settle), 1.0) for case in each)
    print("island", f"{worst:.1e}")
    assert worst < 1e-4
    greatest_pu = abs(cases["i_fault"][:, 0]).max(axis=1) / rated_a
    assert greatest_pu.min() < 0.9 and greatest_pu.max() == pytest.approx(LIMIT, rel=1e-5)


def test_an_island_takes_no_error_from_the_grid(tmp_path):
    (path := tmp_path / "master.dss").write_text(ISLAND.format(tied="yes") + PLANT.format(connection="wye"))
    faults = {"types": ["AG", "BC"], "buses": "near", "resistance_ohm": 600, "inverter_model": "grid_forming"}
    errors = dict.fromkeys(("conductor", "earth_return", "length", "load_response"), 0) | {"source": 0.5}
    _, exact = solved(path, ["line.third"], faults, conditions=OPEN_TIE)
    _, drawn = solved(path, ["line.third"], faults, conditions=OPEN_TIE, uncertainty=errors)
    assert drawn["i_short"] == pytest.approx(exact["i_short"], rel=1e-5)


def test_an_island_behind_a_delta_inverter_has_no_earth(tmp_path):
    script = (
        ISLAND.format(tied="yes")
        .replace("kw=900", "kw=900 conn=delta")
        .replace("far.2 phases=1 kv=7.2", "far.2.3 phases=1 kv=12.47")
    )
    (path := tmp_path / "master.dss").write_text(script + PLANT.format(connection="delta"))
    faults = {"types": ["AG", "BC"], "buses": "near", "inverter_model": "grid_forming"}
    _, cases = solved(path, ["pvsystem.plant"], faults, conditions=OPEN_TIE)
    assert abs(cases["i_short"][0]).max() < 1
    assert abs(cases["i_fault"][1]).max() == pytest.approx(LIMIT * 2.5e6 / np.sqrt(3) / 690, rel=1e-4)


@pytest.mark.parametrize(
    ("models", "load", "words"),
    [(["grid_forming", "ceasing"], 1, "a study of its own"), ("grid_forming", 4, "times its rated current")],
)
def test_an_island_that_cannot_be_fed_is_refused(tmp_path, models, load, words):
    (path := tmp_path / "master.dss").write_text(ISLAND.format(tied="yes") + PLANT.format(connection="wye"))
    with pytest.raises(InputError, match=words):
        solved(path, ["line.third"], {"buses": "far", "inverter_model": models}, conditions=OPEN_TIE | {"load": load})
