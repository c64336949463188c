import numpy as np
import pandas as pd
import pytest

from faultsweep.learn.assets import example_fleet, score_transformers
from faultsweep.learn.assets.transformers.fleet import fleet_features
from faultsweep.learn.assets.transformers.risk import caught_by_visits
from faultsweep.learn.assets.transformers.screening import screen_columns
from faultsweep.package.errors import InputError

HISTORY, FLEET = example_fleet(3000, seed=1)


def prepared(history=HISTORY, fleet=FLEET, failed="failed", drop=(), outcome=None):
    return fleet_features(history, fleet, ("h.csv", "f.csv"), failed, drop, outcome)


@pytest.fixture(scope="module")
def result():
    return score_transformers(HISTORY, FLEET, "Failed", drop=["new arrester"], by=["kva"], budget=300)


def test_risks_rank_and_are_calibrated_on_the_next_year(result):
    assert result.risk.drop(columns="risk").equals(FLEET)
    scores = result.scores.set_index(["tested_on", "model"]).loc["fleet"]
    assert scores["caught"].iloc[0] > max(0.3, scores.loc["logistic regression", "caught"] - 0.02)
    assert scores.loc["nothing fails", "accuracy"] == pytest.approx(1 - FLEET["failed"].mean())
    assert scores.loc["nothing fails", "caught"] == pytest.approx(0.1)
    for _, third in result.risk.groupby(pd.qcut(result.risk["risk"], 3), observed=True):
        assert third["failed"].mean() == pytest.approx(third["risk"].mean(), rel=0.25, abs=0.01)


def test_visits_and_groups(result):
    assert result.visit["risk"].tolist() == sorted(result.risk["risk"], reverse=True)[:300]
    groups = result.expected.query("column == 'kva'")
    np.testing.assert_allclose(groups["expected_failures"], result.risk.groupby("kva")["risk"].sum())


def test_the_fleets_own_failures_are_never_learned_from(result):
    blind = score_transformers(HISTORY, FLEET.drop(columns="failed"), "failed", drop=["new_arrester"])
    assert blind.tested_on == "history"
    assert blind.risk["risk"].equals(result.risk["risk"])


def test_noise_gets_the_base_rate():
    history = HISTORY[:1000].assign(failed=np.random.default_rng(0).permutation(HISTORY["failed"][:1000]))
    risk = score_transformers(history, FLEET, "failed").risk["risk"]
    assert risk.mean() == pytest.approx(history["failed"].mean(), rel=0.1)
    assert risk.std() < 0.025


def test_the_papers_recipe_on_a_small_table():
    result = score_transformers(HISTORY[:1200], FLEET, "failed", drop=["new_arrester"], recipe="paper")
    assert list(result.tested_risks)[:2] == ["k-means and SVM", "k-means and SVM, 2 columns removed"]
    assert result.scores["auc"].iloc[0] > 0.6


@pytest.mark.parametrize(
    "leak",
    [
        HISTORY["new_arrester"],
        HISTORY["customers"].where(HISTORY["failed"] == 1),
        HISTORY["peak_loading"] + HISTORY["failed"],
        HISTORY["failed"].map({0: "in service", 1: "scrapped"}),
    ],
)
def test_a_column_written_after_the_failure_is_pointed_out(leak):
    history = HISTORY.assign(new_arrester=leak)
    units = prepared(history, history)
    assert screen_columns(units.past, units.failed).query("suspicious")["column"].tolist() == ["new_arrester"]
    assert units.outcome is None  # the history is no test of itself


@pytest.mark.parametrize(
    ("in_history", "in_fleet"),
    [
        (HISTORY["failed"].map({0: "in service", 1: "scrapped"}), "in service"),
        (HISTORY["customers"].where(HISTORY["failed"] == 1), FLEET["customers"].where(FLEET.index < 3)),
        (HISTORY["peak_loading"] + 2 * HISTORY["failed"], FLEET["peak_loading"]),
    ],
)
def test_a_column_that_the_fleet_shows_to_be_a_leak_is_left_out(in_history, in_fleet):
    result = score_transformers(HISTORY.assign(new_arrester=in_history), FLEET.assign(new_arrester=in_fleet), "failed")
    assert result.left_out == ["new_arrester"]
    assert result.risk["risk"].sum() == pytest.approx(FLEET["failed"].sum(), rel=0.2)


def test_spellings_years_and_identifiers():
    history = HISTORY.assign(row=range(3000), built="2001-05-17", failed=HISTORY["failed"].map({0: "No", 1: "Sí"}))
    history.loc[0, "built"] = "17/05/1999"
    fleet = FLEET.assign(area=FLEET["area"].str.upper(), built="2003-01-01").rename(columns={"failed": "Avería 2020"})
    units = prepared(history.rename(columns={"failed": "Avería 2019"}), fleet.rename(columns=str.upper), "averia 2019")
    assert {"unit", "row"}.isdisjoint(units.past.columns)
    assert units.past["built"][:2].tolist() == [1999, 2001]
    assert units.past["area"].equals(units.present["area"])
    np.testing.assert_array_equal([units.failed, units.outcome], [HISTORY["failed"], FLEET["failed"]])


def test_a_unit_typed_beside_each_number():
    history = HISTORY.assign(
        kva=HISTORY["kva"].astype(str) + " kVA", area=HISTORY["area"].map({"rural": "5A", "urban": "5B"})
    )
    units = prepared(history, history)
    assert units.past["kva"].tolist() == HISTORY["kva"].tolist()
    assert units.past["area"].nunique() == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"failed": "faild"}, 'Did you mean "failed"'),
        ({"failed": "kva"}, 'h.csv: row 0, column "kva".*Expected 1'),
        ({"drop": ["nope"]}, 'no column "nope"'),
        ({"history": HISTORY.assign(failed=0)}, "0 of 3000"),
        ({"fleet": FLEET.drop(columns="kva")}, 'f.csv: there is no column "kva".*--drop'),
        ({"fleet": FLEET.assign(kva="big")}, '"big".*Expected a number'),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        prepared(**options)


def test_ties_owe_nothing_to_the_order_of_rows():
    assert caught_by_visits(np.array([0.1, 0.1, 0.9]), np.array([1.0, 0, 1])).tolist() == [0.5, 0.75, 1]


def test_cauca_forward_in_time(data):
    years = (data / "cauca" / f"Dataset_Year_{year}.xlsx" for year in (2019, 2020))
    result = score_transformers(*years, "Burned transformers 2019", budget=852)
    caught = result.scores.query("tested_on == 'fleet'").set_index("model")["caught"]
    assert result.suspicious == ["SELF-PROTECTION"]
    assert not result.left_out
    assert caught["splines and trees"] >= 0.30
    assert caught['splines and trees, without "SELF-PROTECTION"'] >= 0.17
