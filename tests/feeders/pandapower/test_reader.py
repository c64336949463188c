"""What the reader makes of a net, and what it refuses. The physics is in tests/validation."""

import math
import pickle

import numpy as np
import pandapower as pp
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandapower.control import ConstControl, DiscreteTapControl
from validation import nets
from validation.nets import END, HV, MID, MV, edited, having, substation, tap

from faultsweep.feeders import InputError, read_feeder
from faultsweep.feeders.pandapower import reader
from faultsweep.feeders.pandapower.tables import Table, from_memory

ODD_VALUES = [None, "", "x", "1,5", -1, 0, 1, 1e-300, 1e-12, 1e15, 1e308, 10**400, math.nan, [], {}, True]


def refusal(net, assume=None):
    with pytest.raises(InputError) as caught:
        read_feeder(net, assume)
    return str(caught.value)


def incomplete():
    net = having("gen", MID, p_mw=2.0, name="G")
    having("sgen", END, p_mw=1.0, net=net, name="PV")
    having("motor", END, 0.5, 0.85, net=net, name="M")
    net.line = net.line.drop(columns="r0_ohm_per_km")
    edited(net, "line", 1, x0_ohm_per_km=math.nan)
    edited(net, "trafo", vector_group=None, vk0_percent=math.nan)
    return edited(net, "ext_grid", x0x_max=math.nan)


@nets.built_once
def crowded():
    net = substation("YNyn", 0, pfe_kw=20.0, i0_percent=0.3, mag0_percent=100.0, rn_ohm=5.0, **tap("hv"))
    having("bus", 10, net=net, name="lv")
    values = nets.THREE_WINDING | {"vector_group": "YNynd", "shift_lv_degree": 150.0, "i0_percent": 0.2}
    having("transformer3w_from_parameters", HV, MV, 5, net=net, name="T3", **values)
    having("gen", MID, net=net, name="G", x0_pu=0.05, **nets.GENERATOR)
    having("motor", END, net=net, name="M", **nets.MOTOR)
    having("sgen", END, 1.0, sn_mva=2.0, k=1.3, net=net, name="PV")
    having("ward", END, 1.0, 0.2, 0.3, 0.1, net=net, name="W")
    having("shunt", END, -1.0, net=net, name="C")
    having("impedance", MV, END, 0.01, -0.05, 10.0, rft0_pu=0.02, xft0_pu=0.1, net=net, name="Z")
    having("switch", MID, END, "b", z_ohm=1.0, net=net, name="B")
    return having("switch", MID, 1, "l", net=net, name="S")


def test_everything_missing_is_refused_at_once():
    message = refusal(incomplete())
    wanted = ["r0_ohm_per_km", "x0_ohm_per_km", "vector_group", "vk0_percent", "x0x_max", "xdss_pu", "lrc_pu"]
    assert all(word in message for word in [*wanted, "sgen: sn_mva", '"supply"', 'assume = "typical"'])
    assert "c0_nf_per_km" not in message


def test_typical_values_fill_only_the_gaps_and_are_recorded():
    net = incomplete()
    before = pickle.dumps(net)
    circuit = read_feeder(net, "typical")
    assert pickle.dumps(net) == before
    supply, cable, _ = circuit.lines
    assert cable.r_ohm.sum() / 3 == pytest.approx(3 * 0.16 * 4)
    assert supply.r_ohm.sum() / 3 == pytest.approx((0.19 + 0.148) * 30, rel=1e-3)
    assert supply.l_h.sum() / 3 * 100 * math.pi == pytest.approx(1.4 * 30)
    assert 'line.x0_ohm_per_km is taken as 3 × x_ohm_per_km (cable) in 1 row ("cable").' in circuit.assumptions
    assert 'trafo.vector_group is taken as Dyn in 1 row ("T").' in circuit.assumptions


def test_only_data_that_counts_is_asked_for():
    net = having("gen", MID, p_mw=1.0, in_service=False)
    net.trafo = net.trafo.drop(columns=["mag0_percent", "mag0_rx", "si0_hv_partial"])
    (assumption,) = read_feeder(net).assumptions
    assert "voltage factor of 1.1" in assumption
    assert "mag0_percent" in refusal(edited(net, "trafo", vector_group="YNyn", shift_degree=0.0))


@pytest.mark.parametrize("group", ["Dyn5", "dyn05", " DYN "])
def test_vector_groups_as_people_write_them(group):
    wanted, found = (read_feeder(substation(each)).elements[0].stamps for each in ("Dyn", group))
    assert all(np.array_equal(one.incidence, other.incidence) for one, other in zip(wanted, found, strict=True))


def test_oddities_that_pandapower_accepts_are_recorded():
    assumptions = " ".join(read_feeder(substation("Dyn", 0, **tap("hv", 5, None))).assumptions)
    assert "shift_degree is used as saved" in assumptions
    assert "tap_pos has no effect" in assumptions


def test_every_stamp_is_passive():
    circuit = read_feeder(crowded())
    for stamp in (stamp for part in circuit.parts for stamp in part.stamps):
        for matrix in (stamp.constant, stamp.rising, stamp.falling):
            assert np.linalg.eigvalsh(matrix).min() >= -1e-12 * abs(matrix).max()


def test_load_losses_that_disagree_a_little_are_accepted():
    losses = {"vkr_hv_percent": 0.27, "vkr_mv_percent": 0.03, "vkr_lv_percent": 0.03}
    assert len(read_feeder(substation("YNynd", (0, 5), **losses)).elements) == 1
    assert "no real transformer" in refusal(substation("YNynd", (0, 5), vk_hv_percent=80.0))


def test_doubly_fed_machine_has_the_impedance_of_iec_60909():
    net = having("sgen", END, 2.0, generator_type="async_doubly_fed", max_ik_ka=0.4, kappa=1.7, rx=0.1)
    machine = read_feeder(net).devices[0]
    (stamp,) = machine.stamps
    star_ohm = complex(stamp.constant[0, 0], stamp.rising[0, 0] * 100 * math.pi) / 3
    assert machine.kind == "machine"
    assert abs(star_ohm) == pytest.approx(69.40, abs=0.01)  # sqrt(2) x 1.7 x 20 kV / (sqrt(3) x 0.4 kA)


def test_inverter_on_one_phase_is_one_branch():
    (inverter, _) = read_feeder(having("asymmetric_sgen", END, p_b_mw=0.1, sn_mva=0.12)).devices
    assert inverter.branches == ((inverter.terminals[0].phases[1], -1),)
    assert inverter.power_va == pytest.approx([-1e5])
    assert inverter.rated_a == pytest.approx(0.12e6 / (20e3 / math.sqrt(3)))


def test_what_is_out_of_service():
    net = edited(edited(substation(), "bus", END, in_service=False), "line", 1, in_service=False)
    circuit = read_feeder(net)
    assert [line.in_service for line in circuit.lines] == [True, False, True]
    assert not set(circuit.lines[2].to_nodes) & set(circuit.buses[END].nodes)
    assert circuit.devices == ()


def test_a_switch_may_be_named_after_its_line():
    net = having("switch", END, 3, "l", closed=False, name="TIE", net=nets.ring())
    having("switch", MID, 1, "l", name="spur", net=net)
    assert [switch.name for switch in read_feeder(net).switches] == ["spur (switch 1)", "tie"]


def test_indices_are_labels():
    net = crowded()
    pp.toolbox.reindex_buses(net, {index: 1000 - 7 * index for index in net.bus.index})
    pp.toolbox.reindex_elements(net, "line", [50, 40, 30])
    found, wanted = read_feeder(net), read_feeder(crowded())
    assert [part.terminals for part in found.parts] == [part.terminals for part in wanted.parts]
    assert found.switches == wanted.switches


def test_zones_and_coordinates():
    net = substation()
    net.bus["zone"] = [1.0, 1.0, 2.5, math.nan, 3.0]
    net.bus["geo"] = ['{"coordinates": [7.5, 48], "type": "Point"}', None, "{", '{"coordinates": [[0, 1]]}', math.nan]
    buses = read_feeder(net).buses
    assert [bus.zone for bus in buses] == ["1", "1", "2.5", None, "3"]
    assert [bus.xy for bus in buses] == [(7.5, 48), None, None, None, None]


def test_what_is_not_modelled_is_refused_by_name():
    net = having("xward", END, 1, 1, 1, 1, 1, 1, 1.0, name="outside", net=incomplete())
    having("dcline", MV, END, 1, 1, 0, 1.0, 1.0, net=net, name="link")
    having("svc", END, 1, -10, 1.0, 90, net=net, in_service=False)
    DiscreteTapControl(edited(net, "trafo", **tap("hv")), 0, 0.99, 1.01)
    for assume in (None, "typical"):
        message = refusal(net, assume)
        assert all(word in message for word in ('xward: not modelled ("outside")', '"link"', "controller: not"))
        assert "svc" not in message
        assert ("r0_ohm_per_km" in message) == (assume is None)


def test_what_changes_nothing_is_let_be(tmp_path):
    net = substation()
    ConstControl(net, "load", "p_mw", [0])
    pp.create_measurement(net, "v", "bus", 1.0, 0.01, END)
    net["customers"] = pd.DataFrame({"bus": [END], "count": [12]}, index=["street"])
    pp.to_json(net, str(tmp_path / "net.json"))
    assert len(read_feeder(net).parts) == len(read_feeder(tmp_path / "net.json").parts) == 6


@pytest.mark.parametrize(
    ("table", "values", "words"),
    [
        ("line", {"length_km": 0.0}, 'line "supply" (index 0): length_km is 0.0, where a number above 0'),
        ("line", {"r_ohm_per_km": math.nan}, "r_ohm_per_km is missing"),
        ("line", {"c0_nf_per_km": -1.0}, "c0_nf_per_km is -1.0"),
        ("line", {"r_ohm_per_km": 0.0, "x_ohm_per_km": 0.0}, "replace it with a closed switch"),
        ("line", {"to_bus": 99}, "to_bus is 99, where the index of a row of net.bus"),
        ("line", {"to_bus": 0}, "a bus other than from_bus"),
        ("line", {"to_bus": END}, "a bus of 110 kV to one of 20 kV"),
        ("bus", {"vn_kv": math.inf}, "vn_kv is inf"),
        ("ext_grid", {"s_sc_max_mva": 0.0}, "s_sc_max_mva is 0.0"),
        ("trafo", {"hv_bus": END, "lv_bus": 0}, "Exchange net.trafo.hv_bus and lv_bus"),
        ("trafo", {"vector_group": "Dxn"}, 'vector_group is "Dxn"'),
        ("trafo", {"vector_group": "Dyn11"}, 'shift_degree is 0.0, where the 330 of vector_group "Dyn11"'),
        ("trafo", {"vkr_percent": 13.0}, "at most the short-circuit voltage of 12%"),
        ("trafo", {"si0_hv_partial": 1.5}, "a share from 0 to 1"),
        ("trafo", {"tap_side": "mv"}, 'tap_side is "mv"'),
        ("trafo", {"tap_pos": -90.0}, "less than 100%"),
        ("trafo", {"tap_dependency_table": True, "id_characteristic_table": 0}, "net.trafo_characteristic_table"),
        ("trafo", {"tap_dependent_impedance": True}, "tap_dependent_impedance is not modelled"),
        ("load", {"const_z_p_percent": 70.0, "const_i_p_percent": 70.0}, "more than 100%"),
        ("motor", {"cos_phi": 1.2}, "a power factor of at most 1"),
        ("sgen", {"generator_type": "steam"}, 'generator_type is "steam"'),
        ("switch", {"et": "x"}, 'et is "x"'),
        ("switch", {"et": "l", "element": 9}, "the index of a row of net.line"),
        ("switch", {"et": "l", "element": 0}, 'a bus of line "supply"'),
    ],
)
def test_bad_values_are_named(table, values, words, plain):
    rows = [plain[table].rows[0] | values, *plain[table].rows[1:]]
    assert words in refusal(plain | {table: Table(plain[table].index, rows)}, "typical")


@pytest.fixture(scope="module")
def plain():
    return from_memory(crowded())


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(st.data())
def test_any_value_in_any_cell_is_read_or_refused(plain, data):
    filled = {key: table for key, table in plain.items() if isinstance(table, Table) and table.rows}
    key, column = data.draw(st.sampled_from([(key, column) for key in filled for column in filled[key].rows[0]]))
    first, *rest = filled[key].rows
    changed = Table(filled[key].index, [first | {column: data.draw(st.sampled_from(ODD_VALUES))}, *rest])
    try:
        circuit = read_feeder(plain | {key: changed}, "typical")
    except InputError as error:
        assert str(error).startswith("test: ")
    else:
        stamps = [stamp for part in circuit.parts for stamp in part.stamps]
        assert all(np.isfinite(stamp.constant + stamp.rising + stamp.falling).all() for stamp in stamps)


def test_tables_that_are_wrong_as_a_whole(plain, monkeypatch):
    assert "repeats the index" in refusal(plain | {"line": Table([0, 0, 1], plain["line"].rows)})
    assert "net.load is not a table" in refusal(plain | {"load": 3})
    assert "Nothing feeds it" in refusal(plain | {"ext_grid": Table([], []), "gen": Table([], [])})
    assert "user_pf_options is 3" in refusal(plain | {"user_pf_options": 3})
    assert "f_hz is missing" in refusal(plain | {"f_hz": None})
    assert "pandapower 2 or 3" in refusal(plain | {"format_version": "1.6.1"})
    monkeypatch.setattr(reader, "MOST_BUSES", 5)
    assert "6 buses" in refusal(plain)
