import pandapower
import pytest
from pandapower.networks import case39

from faultsweep.simulate import load_study, make_study, starter_study
from faultsweep.simulate.study import starter
from faultsweep.simulate.study.keys import Uncertainty
from faultsweep.simulate.study.values import Range


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.setattr(starter, "CASES", 1)

    def write(feeder):
        starter_study(feeder, tmp_path / "study.toml")
        return load_study(tmp_path / "study.toml")

    return write


def test_it_allows_for_the_default_errors_and_keeps_a_feeders_own_meters(written):
    study = written("dg66")
    assert study.uncertainty == Uncertainty()
    assert (study.conditions.voltage_pu, study.conditions.line_impedance) == (Range(0.99, 1.06), (1.0,))
    assert study.meters == ("main@km0", "DG1", "DG2")


def test_its_range_of_voltage_holds_the_saved_one(written, tmp_path):
    (path := tmp_path / "master.dss").write_text(
        "new circuit.c basekv=11 pu=0.95\nnew line.l bus1=sourcebus bus2=end\n"
    )
    assert written(path).conditions.voltage_pu == Range(0.94, 1.06)


def test_a_network_that_needs_its_generators_is_studied_near_its_saved_dispatch(written, tmp_path):
    pandapower.to_json(case39(), str(tmp_path / "net.json"))
    conditions = written(tmp_path / "net.json").conditions
    assert conditions.load == conditions.generation == Range(0.95, 1.0)


def test_it_studies_the_primary_from_its_head_while_a_study_with_no_meters_keeps_the_grid(written, data):
    study = written(data / "opendss" / "ckt7" / "Master_ckt7.dss")
    assert (study.meters, study.faults.voltage_kv) == (("line.333",), (12.47,))
    assert make_study(study.circuit, faults={"lines": "all"}).meters == ("vsource.source",)
