"""Faults on built-in and pandapower networks, against OpenDSS."""

import pytest
from validation.twin_cases import CASES, LIMITS, errors


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.group}: {case.name}")
def test_phasors_agree_with_opendss(case, tmp_path):
    for kind, error in errors(case, tmp_path).items():
        assert error < LIMITS[kind], kind
