"""From a database to a trained model."""

from typing import Any, NamedTuple

import numpy as np

from ..formats.files import PathLike
from ..package.arguments import callback, flag, instance, whole_number
from ..package.errors import InputError, first_few, suggestion
from ..package.fault_types import BY_NAME
from ..simulate import Database
from .cases import Cases, names_at
from .coverage import seen_by_meters
from .estimators.base import Progress
from .estimators.fault_type import type_classes
from .identity import Keys, draws_network_errors
from .instruments import Instruments, InstrumentsLike, instruments_for
from .model import ESTIMATORS, Model
from .splits import held_back, splits_by_condition
from .supply import usual_supply_ohm
from .waves.cases import MOST_RECORDS, WaveCases

MOST_CASES = {"locator": 1_500_000, "zone": 400_000, "type": 400_000}
TEST_SHARE = 0.2
PAPER_TYPE_TEST_SHARE = 0.15
FEWEST_NETWORKS = 16  # drawn from [uncertainty] and trained on, for a model to count as allowing for errors


class _Split(NamedTuple):
    by: str  # "condition" or "case"
    training: Cases
    seen: Keys  # the fingerprints of what training sees, and of any copies of that
    kept_back: int  # cases


def train(
    kind: str,
    database: Database | PathLike,
    *,
    recipe: str = "default",
    waveforms: bool = False,
    instruments: InstrumentsLike | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **parameters: Any,
) -> Model:
    """Train a model on a database, keeping a fifth of its conditions back for `evaluate`.

    Args:
        kind: "type", "zone" or "locator".
        database: a `Database`, or the path of one.
        recipe: "default"; or "paper", for a type or zone model as its paper has it.
        waveforms: a type model reads the sampled waves in place of the phasors, and so knows an arc from a load.
        instruments: the errors that training applies: "protection", "metering", "exact" or an `Instruments`.
            By default those of the study's [uncertainty]. Without that table, metering; or exact for a paper's recipe.
        seed: of the split, the errors and the training.
        progress: called with the steps done and their total.
        **parameters: go to the learner, as `steps=12_000` does to `Locator`.

    Returns:
        A `Model`.

    Example:
        model = train("locator", "cases.h5")
        model.save("locator.h5")
    """
    if not isinstance(database, Database):
        with Database(database) as opened:
            options = {"recipe": recipe, "waveforms": waveforms, "instruments": instruments, "seed": seed}
            return train(kind, opened, progress=progress, **options, **parameters)
    recipe = _wave_recipe(kind, recipe) if flag(waveforms, "waveforms") else recipe
    seed, progress = whole_number(seed, "seed", least=0), callback(progress)
    instruments = instruments_for(database.study, default_instruments(kind, recipe), instruments)
    estimator = _learner(kind, recipe)().set_params(seed=seed, instruments=instruments, **parameters)
    estimator.check_params()
    if kind == "zone" and not database.zones:
        raise InputError(f"{database.path}: the feeder has no zones. Set zones in the study, or train a locator.")

    if recipe == "paper" and (
        others := [name for name in database.study.faults.types if BY_NAME[name].family != "shunt"]
    ):
        raise InputError(
            f"{database.path}: the papers' recipes know shunt faults only, and the study has {first_few(others)}. "
            "Use the default recipe."
        )

    most = MOST_RECORDS // len(database.meters) if recipe == "waveforms" else MOST_CASES[kind]
    cases = Cases.sample(database, most, seed)
    if kind != "type" and (cases.fault_types == "none").all():
        raise InputError(f"{database.path}: there is no fault here to locate. Add faults to the study.")
    if (kind, recipe) == ("zone", "paper"):
        cases = cases.where(cases.fault_types != "none")
    split = _split(cases, kind, recipe, np.random.default_rng(seed))
    cases = _locatable(split.training, instruments) if kind != "type" and recipe == "default" else split.training
    condition_count = len(np.unique(cases.condition_groups))
    allows_for_errors = draws_network_errors(database) and not instruments.exact and condition_count >= FEWEST_NETWORKS
    _fit(estimator, kind, recipe, cases, allows_for_errors, progress)

    classes = set(estimator.classes_ if recipe == "waveforms" else type_classes(cases.fault_types)[0])
    return Model(
        kind=kind,
        recipe=recipe,
        meters=tuple(database.meters),
        zones=tuple(database.zones),
        lines=cases.line_names,
        line_zones=tuple(names_at(database.zones, database.table("line_zone_index")).tolist()),
        fault_types=tuple(name for name in database.fault_types if name in classes),
        split=split.by,
        trained_on={
            "database": database.path.name,
            "feeder": database.reader.attributes["feeder_name"],
            "frequency_hz": float(database.frequency_hz),
            "database_cases": len(database),
            "cases": len(cases),
            "cases_kept_back": split.kept_back,
            "cases_out_of_sight": len(split.training) - len(cases),
            "conditions": condition_count,
            "resistance_ohm": _span(cases.database["resistance_ohm"]),
            "load": _span(cases.database["load"]),
            "uncertainty": database.study_keys.get("uncertainty"),
            "seed": seed,
        },
        seen=split.seen,
        estimator=estimator,
        assumptions=database.assumptions,
        supply_ohm=usual_supply_ohm(cases.events) if kind != "type" else (),
        allows_for_errors=allows_for_errors,
        inputs=database.inputs,
    )


def default_instruments(kind: str, recipe: str) -> Instruments:
    """Those of a model whose study has no [uncertainty]."""
    return _learner(kind, recipe).instruments


def _wave_recipe(kind: str, recipe: str) -> str:
    if kind != "type" or recipe == "paper":
        raise InputError("Only a type model of the default recipe reads waveforms. Leave that option out.")
    return "waveforms"


def _learner(kind: str, recipe: str) -> Any:
    if instance(kind, str, "kind") not in MOST_CASES:
        raise InputError(f'"{kind}" is not a kind of model. {suggestion(kind, MOST_CASES)}')
    if (kind, instance(recipe, str, "recipe")) not in ESTIMATORS:
        recipes = [name for owner, name in ESTIMATORS if owner == kind]
        raise InputError(f'A {kind} model has no recipe "{recipe}". {suggestion(recipe, recipes)}')
    return ESTIMATORS[kind, recipe]


def _split(cases: Cases, kind: str, recipe: str, rng: np.random.Generator) -> _Split:
    """By whole conditions where there are enough. Otherwise, and in the papers' recipes, by case."""
    share = PAPER_TYPE_TEST_SHARE if (kind, recipe) == ("type", "paper") else TEST_SHARE
    if recipe != "paper" and splits_by_condition(cases.condition_groups):
        kept_back = held_back(cases.events, cases.condition_groups, share, rng)
        training = cases.where(~kept_back)
        return _Split("condition", training, np.unique(training.condition_keys), int(kept_back.sum()))

    # Of a case and its copies only the first takes part, and the copies go wherever that goes.
    originals = np.sort(np.unique(cases.copy_groups, return_index=True)[1])
    learned = np.zeros(len(cases), bool)
    learned[originals] = ~held_back(cases.events[originals], None, share, rng)
    seen = np.isin(cases.copy_groups, cases.copy_groups[learned])
    return _Split("case", cases.where(learned), np.unique(cases.case_keys[seen]), len(originals) - int(learned.sum()))


def _locatable(cases: Cases, instruments: Instruments) -> Cases:
    """Without the faults that the meters cannot see, so that events like them stay unfamiliar and get no place."""
    seen = seen_by_meters(cases, instruments)
    if not (seen & (cases.fault_types != "none")).any():
        raise InputError(
            f"{cases.database.path}: no fault here can be located from {first_few(cases.database.meters)}: each is "
            "behind the meters, or too weak to show. Put a meter between the grid and the faulted lines."
        )
    return cases if seen.all() else cases.where(seen)


def _fit(estimator: Any, kind: str, recipe: str, cases: Cases, allows_for_errors: bool, progress: Progress) -> None:
    if recipe == "waveforms":
        rng = np.random.default_rng([estimator.seed, 2])
        estimator.fit(WaveCases.of(cases.database, not estimator.instruments.exact, rng), cases.fault_types, progress)
        return
    extras: dict[str, Any] = {} if recipe == "paper" else {"sample_weight": cases.weights}
    if kind != "type" and recipe == "default":
        extras |= {"fault_types": cases.fault_types, "lines": cases.line_index}
    if kind == "locator":
        extras |= {
            "distance_km": cases.distance_km,
            "groups": cases.condition_groups,
            "position": cases.database["position"],
            "line_length_km": cases.line_length_km[cases.line_index],
            "networks_drawn": allows_for_errors,
        }
    estimator.fit(cases.events, cases.fault_types if kind == "type" else cases.zone_index, progress=progress, **extras)


def _span(values: Any) -> list[float]:
    """The least and the greatest, to four figures. An event or an open conductor has no resistance, but NaN."""
    values = values[~np.isnan(values)]
    return [float(f"{value:.4g}") for value in (values.min(), values.max())] if len(values) else []
