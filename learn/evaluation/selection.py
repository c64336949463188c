"""Which cases of a database a model may be scored on."""

from typing import Any

import numpy as np

from ...package.arrays import Mask
from ...package.errors import InputError, first_few
from ...simulate import Database
from ..cases import Cases, names_at
from ..identity import nearly_listed
from ..model import Model


def check_match(model: Model, database: Database) -> None:
    """Refuse a database whose meters, zones or lines are not the model's."""
    remedy = "Simulate with the study that the model was trained on, or train a model on this database."

    def refuse(what: str, ours: Any, theirs: Any) -> InputError:
        found, wanted = (first_few(names) or "none" for names in (theirs, ours))
        return InputError(f"{database.path}: its {what} are {found}, but the model's are {wanted}. {remedy}")

    # What a model of waveforms reads is free of any scale, so another feeder's meters may stand for its own.
    stand_in = model.reads_waveforms and len(database.meters) == len(model.meters)
    if tuple(database.meters) != model.meters and not stand_in:
        raise refuse("meters", model.meters, database.meters)
    if model.kind == "type":
        return
    if set(database.zones) != set(model.zones):
        raise refuse("zones", model.zones, database.zones)
    trained = dict(zip(model.lines, model.line_zones, strict=False))
    zones = dict(zip(database.lines, names_at(database.zones, database.table("line_zone_index")), strict=True))
    if unknown := [line for line in zones if line not in trained]:
        raise InputError(f"{database.path}: the model's feeder has no line {first_few(unknown)}. {remedy}")
    if moved := [line for line, zone in zones.items() if zone != trained[line]]:
        raise InputError(f"{database.path}: its zones are not the model's: they differ at {first_few(moved)}. {remedy}")


def unseen_cases(model: Model, database: Database, most: int, seed: int) -> tuple[Cases, list[str]]:
    """Up to `most` cases that training never saw, and sentences on what was left out."""
    # Five times as many are read, since only a fifth of the training database's own were kept back.
    cases = Cases.sample(database, 5 * most, seed)
    seen = _seen_in_training(model, cases)
    if seen.all():
        raise InputError(
            f"{database.path}: training saw every {model.split} here, so a score would flatter the model. "
            "Evaluate on the training database, or on one simulated with another seed."
        )
    unseen = np.flatnonzero(~seen)
    if model.split == "case":  # copies would add to the count, and to nothing else
        unseen = np.sort(unseen[np.unique(cases.copy_groups[unseen], return_index=True)[1]])
    chosen = np.zeros(len(cases), bool)
    chosen[np.random.default_rng(seed).permutation(unseen)[:most]] = True
    notes = [f"Left out {np.mean(seen):.0%} of the cases: training saw their {model.split}s."] if seen.any() else []
    if model.split == "case" and seen.any():
        why = "as in its paper" if model.recipe == "paper" else "since too few conditions differ to keep one back"
        notes = [f"Training was split by case, {why}: these cases are new, but their operating conditions are not."]
    return cases.where(chosen), notes


def _seen_in_training(model: Model, cases: Cases) -> Mask:
    """The cases that the model lists, or whose conditions it lists; and all that no meter could tell from those."""
    by_condition = model.split == "condition"
    keys = cases.condition_keys if by_condition else cases.case_keys
    listed = np.isin(keys, model.seen)
    if not np.isin(model.seen, keys).all():
        listed = nearly_listed(cases.database, cases.events, model.split, model.seen)
    groups = cases.condition_groups if by_condition else cases.copy_groups
    return np.isin(groups, groups[listed])
