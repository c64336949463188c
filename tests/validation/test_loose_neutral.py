"""Generation and loads in earthed star on networks without a solid earth, where the load flow is hardest."""

import numpy as np
import pytest
from validation.nets import MID, edited, having, substation
from validation.opendss_reference import compare

from faultsweep.simulate import make_study, simulate

DELTA = """
New Circuit.delta basekv=115
New Transformer.sub buses=[sourcebus head] conns=[delta delta] kvs=[115 4.8] kvas=[2500 2500] xhl=8 %rs=[1 1]
New Line.main bus1=head bus2=end r1=0.3 x1=0.6 r0=0.6 x0=1.8 c1=80 c0=80 units=km length=2
New Load.end bus1=end.1.2 phases=1 conn=delta kv=4.8 kw=300 kvar=100
"""
NETS = {
    "unearthed": lambda: edited(substation("YNd"), "line", 1, c0_nf_per_km=5.0),
    "resonant": lambda: substation("Dyn", xn_ohm=900.0, rn_ohm=10.0),
}


@pytest.mark.parametrize("earthing", NETS)
def test_a_balanced_inverter_gives_the_same_in_star_as_in_delta(earthing, tmp_path):
    found = []
    for kind in ("wye", "delta"):
        net = having("sgen", MID, 10.0, sn_mva=12.0, type=kind, net=NETS[earthing]())
        with simulate(make_study(net, meters=["cable"], faults={"buses": "all"}), tmp_path / f"{kind}.h5") as db:
            found.append(db["v_fault"])
    np.testing.assert_allclose(*found, atol=0.1)


@pytest.mark.parametrize("load", [1.0, 0.02])
def test_a_wye_generator_shifts_the_neutral_as_in_opendss(tmp_path, load):
    (path := tmp_path / "master.dss").write_text(DELTA + "New Generator.hydro bus1=end kv=4.8 kw=300 kva=400")
    assert compare(path, tmp_path, ["vsource.source", "line.main"], most=22, least_a=0.1, load=load).worst < 1e-4


def test_a_wye_load_on_a_delta_feeder_settles_at_every_level(tmp_path):
    (path := tmp_path / "master.dss").write_text(DELTA + "New Load.works bus1=end kv=4.8 kw=900 vminpu=0.8")
    conditions = {"count": 200, "load": {"min": 0.2, "max": 1.0}, "load_spread": 0.3}
    with simulate(
        make_study(path, conditions=conditions, faults={"buses": "end", "types": "AB"}), tmp_path / "db.h5"
    ) as db:
        assert np.isfinite(db["i_pre"]).all()
