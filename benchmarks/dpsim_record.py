"""One record of rural75 by DPsim's three-phase EMT solver: an AG fault at a bus, two cycles in, of six."""

import math
import time

import dpsimpy
import numpy as np

STEP_S = 50e-6
OMEGA = 2 * math.pi * 60


def dpsim_record(net, bus, r_ohm, folder):
    """The CPU seconds of the time steps alone, and the source's phase-a current at each."""
    dpsimpy.Logger.set_log_dir(str(folder))
    parts, earth = dpsimpy.emt.ph3, dpsimpy.emt.SimNode.gnd
    (grid,), volts = net.ext_grid.itertuples(), net.bus.vn_kv[0] * 1e3
    nodes = {name: dpsimpy.emt.SimNode(f"n{name}", dpsimpy.PhaseType.ABC) for name in (*net.bus.index, "emf")}
    for node in nodes.values():
        node.set_initial_voltage(complex(volts))
    components = []

    def add(kind, ends, *parameters):
        components.append(kind(f"c{len(components)}", dpsimpy.LogLevel.off))
        components[-1].set_parameters(*parameters)
        components[-1].connect(ends)
        return components[-1]

    def balanced(zero, positive):
        return np.eye(3) * positive + (zero - positive) / 3

    source = add(parts.NetworkInjection, [nodes["emf"]], volts * np.exp(-2j * np.pi / 3 * np.arange(3))[:, None], 60)
    x1 = 1.1 * volts**2 / (grid.s_sc_max_mva * 1e6) / math.hypot(1, grid.rx_max)
    z = balanced(x1 * grid.x0x_max * complex(grid.r0x0_max, 1), x1 * complex(grid.rx_max, 1))
    add(parts.PiLine, [nodes["emf"], nodes[grid.bus]], z.real, z.imag / OMEGA)
    for row in net.line.itertuples():
        z = balanced(complex(row.r0_ohm_per_km, row.x0_ohm_per_km), complex(row.r_ohm_per_km, row.x_ohm_per_km))
        matrices = (z.real, z.imag / OMEGA, balanced(row.c0_nf_per_km, row.c_nf_per_km) * 1e-9)
        add(parts.PiLine, [nodes[row.from_bus], nodes[row.to_bus]], *(each * row.length_km for each in matrices))
    for _, row in net.asymmetric_load.iterrows():  # a phase without load gets one watt, as the matrix is inverted
        powers = ([max(1.0, 1e6 * row[column.format(p)]) for p in "abc"] for column in ("p_{}_mw", "q_{}_mvar"))
        add(parts.RXLoad, [nodes[row.bus]], *map(np.diag, powers), volts)
    fault = add(parts.Switch, [nodes[bus], earth], np.eye(3) * 1e9, np.diag([r_ohm, 1e9, 1e9]))

    simulation = dpsimpy.Simulation("record")
    simulation.set_system(dpsimpy.SystemTopology(60, list(nodes.values()), components))
    simulation.set_domain(dpsimpy.Domain.EMT)
    simulation.set_time_step(STEP_S)
    simulation.set_final_time(6 / 60)
    simulation.add_event(dpsimpy.event.SwitchEvent3Ph(2 / 60, fault, True))
    simulation.start()
    current, amperes, start = source.attr("i_intf"), [], time.process_time()
    for _ in range(round(6 / 60 / STEP_S)):
        simulation.next()
        amperes.append(current.get()[0, 0])
    seconds = time.process_time() - start
    simulation.stop()
    return seconds, np.array(amperes)
