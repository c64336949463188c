"""CIGRE's medium-voltage benchmark, with the data that faults need. Its lines are L0 to L14, the last three open."""

import pandapower.networks

FEEDER_1 = [f"L{row}" for row in range(10)]  # L0 is its head, and L10 that of the other feeder


def cigre_mv(vector_group="Dyn", **neutral_ohm):
    """`neutral_ohm` are the transformers' rn_ohm and xn_ohm."""
    net = pandapower.networks.create_cigre_network_mv()
    line, trafo = net.line, net.trafo
    line["name"] = [f"L{row}" for row in line.index]
    line["r0_ohm_per_km"] = 3 * line.r_ohm_per_km
    line["x0_ohm_per_km"] = 3 * line.x_ohm_per_km
    line["c0_nf_per_km"] = 0.8 * line.c_nf_per_km
    net.ext_grid[["x0x_max", "r0x0_max"]] = 1.0, 0.1
    net.ext_grid["name"] = "grid"
    net.load["type"] = "delta"
    zero_sequence = {"vk0_percent": trafo.vk_percent, "vkr0_percent": trafo.vkr_percent, "si0_hv_partial": 0.9}
    magnetising = {"mag0_percent": 1e4, "mag0_rx": 0.0}
    net.trafo = trafo.assign(vector_group=vector_group, **zero_sequence, **magnetising, **neutral_ohm)
    return net


def reswitched(net, tie, opened=()):
    """With the line `tie` closed, and those that are `opened` taken out."""
    on_lines = net.switch[net.switch.et == "l"]
    net.switch.loc[on_lines.index[net.line.name[on_lines.element].to_numpy() == tie], "closed"] = True
    net.line = net.line[~net.line.name.isin(opened)]
    return net
