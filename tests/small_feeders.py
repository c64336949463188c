"""Small OpenDSS feeders with no line charging, so that the answers can be worked out by hand."""

from faultsweep.simulate import make_study

Z1, Z0 = 0.3 + 0.4j, 0.6 + 1.3j  # ohm per km of "main"
HEAD = """
new circuit.small basekv=20 bus1=s mvasc3=200 mvasc1=200
new linecode.main nphases=3 r1=0.3 x1=0.4 r0=0.6 x0=1.3 c1=0 c0=0 units=km
new linecode.thin nphases=3 r1=0.9 x1=0.5 r0=1.4 x0=1.5 c1=0 c0=0 units=km
new linecode.two nphases=2 rmatrix=[0.8|0.1 0.8] xmatrix=[0.9|0.3 0.9] cmatrix=[0|0 0] units=km
new linecode.one nphases=1 rmatrix=[1.1] xmatrix=[0.95] cmatrix=[0] units=km
"""


def line(name, first, second, km, code="main"):
    return f"new line.{name} bus1={first} bus2={second} linecode={code} length={km} units=km\n"


def load(bus, kw):
    return f"new load.{bus} bus1={bus} kv=20 kw={kw} pf=0.9 model=2\n"


# Two branches alike in every way, which the grid's meter cannot tell apart.
FORK = (
    line("trunk", "s", "j", 3)
    + "".join(line(f"{side}1", "j", f"{side}1", 4) + line(f"{side}2", f"{side}1", f"{side}2", 4) for side in "ew")
    + load("e2", 500)
    + load("w2", 500)
)
FORK_ZONES = {"s": "town", "j": "town", "e1": "east", "e2": "east", "w1": "west", "w2": "west"}
VARIED = {"count": 30, "load": {"min": 0.3, "max": 1.3}}


def feeder_file(folder, body, name="small.dss"):
    path = folder / name
    path.write_text(HEAD + body + "set voltagebases=[20 6]\ncalcv\n", encoding="utf-8")
    return path


def small_study(folder, body, faults=None, **keys):
    faults = {"lines": "all", "resistance_ohm": {"min": 0, "max": 20}} | (faults or {})
    return make_study(feeder_file(folder, body), faults=faults, **keys)
