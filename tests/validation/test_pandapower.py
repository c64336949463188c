"""Built-in and pandapower networks, against pandapower's solvers and against known figures."""

import numpy as np
import pytest
from validation.pandapower_cases import COMPARISONS

from faultsweep.simulate import make_study, simulate

pytestmark = pytest.mark.filterwarnings("ignore:::pandapower")
EACH = [
    pytest.param(error, make, id=f"{title}: {name}")
    for title, (error, makers) in COMPARISONS.items()
    for name, make in makers.items()
]


@pytest.mark.parametrize(("error", "make"), EACH)
def test_agrees_with_pandapower(error, make, tmp_path):
    assert error(make(), tmp_path) < 1e-5


@pytest.mark.parametrize(
    ("kind", "bus", "resistance_ohm", "volts", "amperes"),
    [
        ("AG", "15", 10, (16251.7, 19573.3, 20007.7), (807.73, 84.40, 76.32)),
        ("BC", "42", 0.0002, (19913.4, 18438.6, 16885.3), (72.99, 533.57, 492.60)),
        ("CAG", "60", 20, (17464.2, 19802.0, 18935.7), (606.11, 78.85, 495.78)),
        ("ABC", "71", 40, (19106.8, 19114.1, 19111.9), (330.02, 329.01, 329.81)),
    ],
)
def test_rural75_gives_its_reference_figures(kind, bus, resistance_ohm, volts, amperes, tmp_path):
    """The figures came with the feeder's tables, from another solver. Each holds to its last digit."""
    study = make_study(feeder="rural75", faults={"types": [kind], "buses": [bus], "resistance_ohm": resistance_ohm})
    with simulate(study, tmp_path / "one.h5") as db:
        np.testing.assert_allclose(abs(db["i_pre"][0, 0]), (72.94, 70.90, 70.63), atol=0.006)
        np.testing.assert_allclose(abs(db["v_fault"][0, 0]), volts, atol=0.06)
        np.testing.assert_allclose(abs(db["i_fault"][0, 0]), amperes, atol=0.006)
