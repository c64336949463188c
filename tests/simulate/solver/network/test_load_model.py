from dataclasses import replace

import numpy as np
import opendssdirect
import pytest
from numba import njit

from faultsweep.feeders import read_feeder
from faultsweep.feeders.circuit import Device, Response, Terminal
from faultsweep.simulate.solver.network.load_model import device_branches, has_jumps, load_admittance

RATED_V, RATED_VA = 200.0, 1000 + 500j
BANDED = Response(below=(1, 1), at_min=(1 / 0.9**2,) * 2, above=(1 / 1.1**2,) * 2, low_pu=0.5, min_pu=0.9, max_pu=1.1)


@njit
def admittance(branches, rated_y, volts):
    return load_admittance(branches, 0, rated_y, volts)


@pytest.mark.parametrize(
    ("response", "v", "p_share", "q_share"),
    [
        (Response(), 0.8, 1, 1),
        (Response(z=(1, 0), i=(0, 1), p=(0, 0)), 0.8, 0.64, 0.8),
        (Response(z=(0.2, 0.5), i=(0.3, 0), p=(0.5, 0.5)), 0.9, 0.932, 0.905),
        (Response(exponent=(0.5, 3)), 0.81, 0.9, 0.531441),
        (BANDED, 1.05, 1, 1),
        (BANDED, 1.21, 1.21, 1.21),
        (BANDED, 0.4, 0.16, 0.16),
        (BANDED, 0.7, 0.7 * (0.5 + 1 / 0.9) / 2, 0.7 * (0.5 + 1 / 0.9) / 2),
        (Response(cutoff_pu=0.8), 0.8, 0.5, 0.5),
        (Response(cutoff_pu=0.8), 0.7, 0, 0),
        (Response(), 0, 0, 0),
    ],
)
def test_power_follows_the_voltage(response, v, p_share, q_share):
    load = Device("load", "load", (Terminal(0, (0, -1, -1)),), ((0, -1),), np.array([RATED_VA]), RATED_V, response)
    volts = v * RATED_V * np.exp(0.3j)
    y = admittance(device_branches([load], np.arange(2)), RATED_VA.conjugate() / RATED_V**2, volts)
    expected = complex(p_share * RATED_VA.real, q_share * RATED_VA.imag)
    assert abs(volts) ** 2 * y.conjugate() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("response", "jumps"),
    [
        (Response(), False),
        (BANDED, False),
        (replace(BANDED, exponent=(0, 3)), True),
        (replace(BANDED, at_min=(1, 1)), True),
        (replace(BANDED, above=(1, 1)), True),
        (replace(BANDED, jump_to=(1.2, 1)), True),
        (replace(BANDED, low_pu=0.9), True),
        (Response(cutoff_pu=0.8), True),
    ],
)
def test_a_curve_that_jumps_is_known(response, jumps):
    load = Device("load", "load", (Terminal(0, (0, -1, -1)),), ((0, -1),), np.array([RATED_VA]), RATED_V, response)
    assert has_jumps(device_branches([load], np.arange(2))) == jumps


def test_every_model_of_opendss_at_every_voltage(tmp_path):
    shape = "kv=1 kw=1 kvar=0.5 cvrwatts=0.8 cvrvars=3 zipv=[0.2 0.3 0.5 0.5 0.1 0.4 0.7]"
    script = ["new circuit.x phases=1 basekv=1 z1=[1e-6 1e-6] z0=[1e-6 1e-6]"]
    script += [f"new load.m{model} bus1=sourcebus.1 phases=1 model={model} {shape}" for model in range(1, 9)]
    (tmp_path / "loads.dss").write_text("\n".join(script))
    circuit, dss = read_feeder(tmp_path / "loads.dss"), opendssdirect.NewContext()
    for command in script:
        dss.Text.Command(command)
    for v in (0.3, 0.49, 0.51, 0.8, 0.97, 1.15):
        dss.Text.Command(f"edit vsource.source pu={v}")
        dss.Text.Command("solve")
        for load in circuit.devices:
            dss.Circuit.SetActiveElement(load.name)
            y = admittance(device_branches([load], np.arange(circuit.node_count + 1)), 1e-3 - 0.5e-3j, 1000 * v + 0j)
            assert 1000 * v**2 * y.conjugate() == pytest.approx(complex(*dss.CktElement.Powers()[:2]), abs=1e-6)
