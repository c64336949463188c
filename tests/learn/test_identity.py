"""A score must never come from copies of the training cases."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from learn.forked import FEEDER, sweep

from faultsweep.feeders import InputError
from faultsweep.learn import Cases, Phasors, evaluate, load_model, train
from faultsweep.learn.identity import FORMAT_1_CASE, FORMAT_1_CONDITION, RESOLUTION, fingerprints, nearly_listed
from faultsweep.simulate import Database

LISTED = {"types": ["AG", "BC"], "position": [0.2, 0.5, 0.8], "resistance_ohm": [0, 5]}
FAULTS_IN_ONE_CONDITION = len(sweep(1, {}, LISTED))
ANY = {"min": 0.5, "max": 1}


def variant(tmp_path, old, new):
    path = tmp_path / "variant.dss"
    path.write_text(FEEDER.read_text().replace(old, new))
    return path


@pytest.mark.parametrize(
    ("conditions", "old", "new"),
    [
        ({}, "", ""),
        ({"generation": ANY}, "", ""),
        ({"generation": ANY}, "Open Line", "New PVSystem.roof bus1=n2 kv=12.47 kva=1 pmpp=1\nOpen Line"),
        ({"fault_level": ANY}, "mvasc3=120 mvasc1=110", "mvasc3=1e7 mvasc1=1e7"),
        ({"load": {"min": 0.9999, "max": 1}}, "", ""),
        ({"switching": [{"name": "a"}, {"name": "b", "open": ["line.tie"]}]}, "", ""),
    ],
    ids=["no key", "no generator", "a tiny generator", "an infinite bus", "a narrow range", "a tie already open"],
)
def test_conditions_that_change_nothing_are_one_and_no_copy_is_scored(tmp_path, conditions, old, new):
    database = sweep(8, conditions, LISTED, feeder=variant(tmp_path, old, new))
    model = train("type", database, steps=5)
    scored = evaluate(model, database)
    assert (model.split, model.describe()["conditions"], scored.summary()["conditions"]) == ("case", 1, 1)
    assert len(scored.cases) == round(FAULTS_IN_ONE_CONDITION / 5)
    assert model.describe()["cases"] == FAULTS_IN_ONE_CONDITION - len(scored.cases)
    assert "too few conditions differ" in scored.notes[0]


def test_a_key_that_changes_nothing_does_not_split_the_conditions_that_do_differ():
    conditions = {"load": [0.5, 0.75, 1], "generation": ANY}
    model = train("type", sweep(5, conditions, LISTED), steps=5)
    for seed in (0, 1):
        assert set(evaluate(model, sweep(5, conditions, LISTED, seed=seed)).cases.database["load"]) == {0.75}


@pytest.mark.parametrize("faults", [LISTED, {}], ids=["listed", "drawn"])
def test_a_fault_level_counts_though_nothing_shows_it_before_the_fault(faults):
    cases = Cases(sweep(2, {"fault_level": [0.5, 0.75, 1]}, faults | {"lines": ["1-2"]}, feeder="rural75", zones=None))
    assert np.abs(cases.events.v_pre / cases.events.v_pre[0] - 1).max() < RESOLUTION
    assert len(np.unique(cases.condition_groups)) == 3


def test_a_model_of_format_1_knows_its_own_conditions():
    model = load_model(Path(__file__).parents[1] / "frozen" / "type_1.h5")
    database = sweep(model.describe()["conditions"] * 5 // 4, faults={"types": ["AG"]})
    listed = nearly_listed(database, Phasors.from_database(database), "condition", model.seen)
    assert len(np.unique(database["condition_index"][listed])) == len(model.seen)
    assert evaluate(model, database).summary()["conditions"] == model.describe()["conditions"] // 4


def test_a_model_of_format_1_gets_no_score_from_copies():
    database = sweep(8, {"generation": ANY}, LISTED)
    model = train("type", database, steps=5)
    vars(model).update(split="condition", seen=fingerprints(database[:1][name] for name in FORMAT_1_CONDITION))
    with pytest.raises(InputError, match="saw every condition"):
        evaluate(model, database)


@pytest.mark.parametrize(("split", "version"), [("condition", 1), ("condition", 2), ("case", 1), ("case", 2)])
def test_what_training_saw_is_known_though_the_solver_s_last_digit_differs(tmp_path, split, version):
    database = sweep(400, faults={"types": ["AG"]})
    cases = Cases(database)
    seen = cases.condition_keys if split == "condition" else cases.case_keys
    if version == 1:
        seen = fingerprints(database[name] for name in FORMAT_1_CONDITION)
        seen = seen if split == "condition" else fingerprints([seen, *(database[name] for name in FORMAT_1_CASE)])

    def known_when_scaled_by(factor):
        path = shutil.copy(database.path, tmp_path / f"{factor}.h5")
        with h5py.File(path, "r+") as file:
            for name in ("v_pre", "i_pre", "v_fault", "i_fault"):
                file[name][:] *= np.float32(factor)
        with Database(path) as again:
            assert not np.isin(Cases(again).case_keys, cases.case_keys).all()
            return nearly_listed(again, Phasors.from_database(again), split, seen)

    assert known_when_scaled_by(1 + 2**-23).mean() > 0.99
    assert not known_when_scaled_by(1.001).any()
