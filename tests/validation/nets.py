"""Small pandapower nets with complete data, for comparisons and for the reader's tests."""

import pickle
from functools import cache, wraps

import pandapower as pp

OVERHEAD = {"r_ohm_per_km": 0.19, "x_ohm_per_km": 0.4, "c_nf_per_km": 9.5, "max_i_ka": 0.5}
OVERHEAD |= {"r0_ohm_per_km": 0.35, "x0_ohm_per_km": 1.4, "c0_nf_per_km": 4.5}
CABLE = {"r_ohm_per_km": 0.16, "x_ohm_per_km": 0.12, "c_nf_per_km": 300.0, "max_i_ka": 0.4}
CABLE |= {"r0_ohm_per_km": 0.8, "x0_ohm_per_km": 0.45, "c0_nf_per_km": 280.0}
GRID = {"s_sc_max_mva": 2000.0, "rx_max": 0.1, "x0x_max": 1.3, "r0x0_max": 0.15, "vm_pu": 1.02}
NO_LOAD = {"pfe_kw": 0.0, "i0_percent": 0.0}
TRANSFORMER = {"sn_mva": 25.0, "vn_hv_kv": 110.0, "vn_lv_kv": 20.0, "vk_percent": 12.0, "vkr_percent": 0.4, **NO_LOAD}
TRANSFORMER |= {"vk0_percent": 12.0, "vkr0_percent": 0.4, "mag0_percent": 1e12, "mag0_rx": 0.0, "si0_hv_partial": 0.7}
# The middle winding's leg of the equivalent star is negative, as it often is.
THREE_WINDING = {"vn_hv_kv": 110.0, "vn_mv_kv": 20.0, "vn_lv_kv": 10.0, **NO_LOAD}
THREE_WINDING |= {"sn_hv_mva": 40.0, "sn_mv_mva": 30.0, "sn_lv_mva": 15.0}
THREE_WINDING |= {
    f"{column}{sequence}_{side}_percent": value
    for column, values in (("vk", (10.0, 3.5, 9.0)), ("vkr", (0.3, 0.25, 0.32)))
    for side, value in zip(("hv", "mv", "lv"), values, strict=True)
    for sequence in ("", "0")
}
GENERATOR = {
    "p_mw": 3.0,
    "vm_pu": 1.01,
    "sn_mva": 5.0,
    "vn_kv": 21.0,
    "xdss_pu": 0.16,
    "rdss_ohm": 0.9,
    "cos_phi": 0.85,
}
MOTOR = {"pn_mech_mw": 1.5, "cos_phi": 0.85, "efficiency_percent": 94.0, "loading_percent": 80.0, "scaling": 0.9}
MOTOR |= {"cos_phi_n": 0.88, "efficiency_n_percent": 96.0, "lrc_pu": 5.5, "rx": 0.15, "vn_kv": 19.0}
UNBALANCED = {"p_a_mw": 0.9, "p_b_mw": 0.2, "p_c_mw": 0.5, "q_a_mvar": 0.3, "q_b_mvar": 0.1, "q_c_mvar": -0.1}
FAR, HV, MV, MID, END, LV = range(6)


def tap(side, position=3, kind="Ratio", **more):
    steps = {"tap_neutral": 1, "tap_min": -9, "tap_max": 9, "tap_step_percent": 1.5}
    return {"tap_side": side, "tap_pos": position, "tap_changer_type": kind, **steps, **more}


def built_once(make):
    """Each call still gets a net of its own: unpickling one is many times quicker than building it."""
    pickled = cache(lambda *args, **values: pickle.dumps(make(*args, **values)))
    return wraps(make)(lambda *args, **values: pickle.loads(pickled(*args, **values)))


@built_once
def _base():
    net = pp.create_empty_network(name="test")
    for name, kv in (("far", 110), ("hv", 110), ("mv", 20), ("mid", 20), ("end", 20)):
        pp.create_bus(net, kv, name=name)
    pp.create_ext_grid(net, FAR, name="grid", **GRID)
    pp.create_line_from_parameters(net, FAR, HV, 30, name="supply", **OVERHEAD)
    pp.create_line_from_parameters(net, MV, MID, 4, name="cable", **CABLE)
    pp.create_line_from_parameters(net, MID, END, 6, name="spur", **OVERHEAD)
    pp.create_load(net, END, 3.0, 1.0, name="town", type="delta")
    return net


@built_once
def substation(group="Dyn", clock=5, **changes):
    """grid, far -supply- hv -T- mv -cable- mid -spur- end, with a load there. `changes` go to the transformer."""
    net = _base()
    if isinstance(clock, int):
        values = TRANSFORMER | {"vector_group": group, "shift_degree": 30.0 * clock} | changes
        pp.create_transformer_from_parameters(net, HV, MV, name="T", **values)
    else:  # two clock numbers: a third winding, feeding lv -works- yard
        pp.create_bus(net, 10, name="lv")
        pp.create_line_from_parameters(net, LV, pp.create_bus(net, 10, name="yard"), 2, name="works", **CABLE)
        pp.create_load(net, LV + 1, 2.0, 0.5, name="furnace", type="delta")
        shifts = {"shift_mv_degree": 30.0 * clock[0], "shift_lv_degree": 30.0 * clock[1]}
        values = THREE_WINDING | shifts | {"vector_group": group} | changes
        pp.create_transformer3w_from_parameters(net, HV, MV, LV, name="T", **values)
    return net


def having(kind, *places, net=None, **values):
    """The substation, or `net`, with one more element. It is called "X" unless named."""
    net = substation() if net is None else net
    getattr(pp, f"create_{kind}")(net, *places, **{"name": "X"} | values)
    return net


def edited(net, table, index=0, **values):
    for column, value in values.items():
        net[table].loc[index, column] = value
    return net


def ring(net=None, **values):
    """With a second way, "tie", from mv to end."""
    return having("line_from_parameters", MV, END, 7, net=net, name="tie", **CABLE | values)
