"""Telling operating conditions and cases apart by what they do, so that no score comes from a copy of a training case.

Labels cannot tell that: on a feeder with no generator, conditions that differ in `generation` are all one. Two tools
serve. A fingerprint knows a condition or a case again in another database. A group joins those of one database that
differ by less than any meter could show.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..package.arrays import Complex, Index, Mask, Real
from ..package.fault_types import NO_FAULT
from ..simulate import Database
from ..simulate.solver.faults.cases import FaultDetails
from .phasors import Phasors

Keys = NDArray[np.uint64]

RESOLUTION = 1e-3  # of a meter's greatest reading: half the standard deviation of a class 0.2 core
DOUBTFUL_NUMBERS = 4  # of a fingerprint's, the nearest to half a step, which another solver may round the other way
FAULT_LABELS = ("fault_type", "bus_index", "line_index", "position", "resistance_ohm", "earth_resistance_ohm")
VARIANT_LABELS = FaultDetails._fields  # those of them that a database has tell its faults apart too
# What the fingerprints in a model file of format 1 were made of.
FORMAT_1_CONDITION = ("v_pre", "i_pre", "load", "generation", "fault_level", "line_impedance", "switching_index")
FORMAT_1_CASE = ("fault_type", "bus_index", "line_index", "position", "resistance_ohm", "v_fault")


def condition_fingerprints(database: Database) -> Keys:
    """(case,): of the readings before the fault, and of what may change a fault without showing in those."""
    conditions, of_case = _one_case_of_each_condition(database)
    return fingerprints(_condition_columns(conditions))[of_case]


def nearly_listed(database: Database, events: Phasors, split: str, listed: Keys) -> Mask:
    """(case,): whether the fingerprint of its "condition", or of the "case", is `listed` in either format of model.

    One that would be but for the solver's last digit counts too. Another release or processor may differ by that much,
    and so round a number of the fingerprint the other way.
    """
    conditions, of_case = _one_case_of_each_condition(database)
    of_format_1 = _roundings(conditions[name] for name in FORMAT_1_CONDITION)
    if split == "condition":
        return _any_listed(chain(_roundings(_condition_columns(conditions)), of_format_1), listed)[of_case]

    columns = [*_fault_labels(database), *events.arrays]
    if not np.isin(fingerprints(columns), listed).any():
        # In format 1, a case's fingerprint begins with its condition's. Take the one with which any case is listed.
        labels = [database[name] for name in FORMAT_1_CASE]
        label_parts = [np.round(part) for part in _parts(labels)]
        condition_keys = np.zeros(len(conditions), np.uint64)
        for keys in of_format_1:
            matched = of_case[np.isin(_hashed([keys[of_case], *label_parts]), listed)]
            condition_keys[matched] = keys[matched]
        if not condition_keys.any():
            return np.zeros(len(of_case), bool)
        columns = [condition_keys[of_case].view(np.int64), *labels]
    return _any_listed(_roundings(columns), listed)


def case_fingerprints(database: Database, events: Phasors) -> Keys:
    """(case,): of the fault and its readings alone."""
    return fingerprints([*_fault_labels(database), *events.arrays])


def condition_groups(database: Database, events: Phasors, condition_keys: Keys) -> Index:
    """(case,): one number for all the conditions that no meter could tell apart, before a fault or during one."""
    _, first, condition = np.unique(condition_keys, return_index=True, return_inverse=True)
    before = np.hstack([_per_unit(events.v_pre[first], events.v_pre), _per_unit(events.i_pre[first], events.i_fault)])
    alike_before = _clusters(before)
    if len(np.unique(alike_before)) == len(first):
        return alike_before[condition]
    effects = _effects_on_faults(events, copy_groups(database, events, alike_before[condition]), condition)
    if effects is None:  # no fault was solved twice, so nothing shows what the hidden causes do, and nothing is a copy
        effects = np.column_stack(_hidden_causes(database))[first]
    return _clusters(np.hstack([before, effects]))[condition]


def copy_groups(database: Database, events: Phasors, condition_group: Index) -> Index:
    """(case,): one number for all the cases of one fault in one group of conditions."""
    # An event that is no fault has no label for its size, so its change of current stands for one.
    no_fault = database["fault_type"] == NO_FAULT
    size = np.abs(events.i_fault - events.i_pre).sum(axis=(1, 2)) * no_fault
    keys = fingerprints([condition_group, *_fault_labels(database), size])
    return np.unique(keys, return_inverse=True)[1]


def fingerprints(columns: Iterable[NDArray[Any]]) -> Keys:
    """A 64-bit hash of each row. Real and complex values count to five figures of the row's largest."""
    return _hashed(np.round(part) for part in _parts(columns))


def _any_listed(alternatives: Iterable[Keys], listed: Keys) -> Mask:
    return np.asarray(np.isin(list(alternatives), listed).any(axis=0))


def _roundings(columns: Iterable[NDArray[Any]]) -> Iterator[Keys]:
    """`fingerprints`, for every way of rounding each row's few most doubtful numbers."""
    parts = list(_parts(columns))
    rounded = [np.round(part) for part in parts]
    left_over = np.column_stack([(part - own).astype(np.float32) for part, own in zip(parts, rounded, strict=True)])
    doubtful = np.argsort(-np.abs(left_over), axis=1)[:, :DOUBTFUL_NUMBERS]
    rows = np.arange(len(left_over))[:, None]
    for other_way in product((0, 1), repeat=DOUBTFUL_NUMBERS):
        steps = np.zeros(left_over.shape, np.int8)
        steps[rows, doubtful] = np.sign(left_over[rows, doubtful]) * other_way
        yield _hashed(own + step for own, step in zip(rounded, steps.T, strict=True))


def _parts(columns: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """Each (row,): the numbers of a fingerprint, scaled for rounding to whole ones."""
    for column in columns:
        values: Any = column.reshape(len(column), -1)
        if values.dtype.kind in "fc":
            values = np.nan_to_num(np.hstack([values.real, values.imag]) if values.dtype.kind == "c" else values)
            exponent = np.frexp(np.abs(values).max(axis=1, keepdims=True) * 1.2345)[1]  # no step at round numbers
            values = np.hstack([np.ldexp(values, 18 - exponent), exponent])
        yield from values.T


def _hashed(parts: Iterable[NDArray[Any]]) -> Keys:
    keys: Any = np.uint64(0)
    for part in parts:
        keys = (keys ^ part.astype(np.int64).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys


def draws_network_errors(database: Database) -> bool:
    """Whether each condition was solved on a network of its own, drawn from the study's [uncertainty]."""
    table = database.study_keys.get("uncertainty")
    return bool(table) and any(table[key] for key in ("conductor", "earth_return", "length", "source"))


def _condition_columns(conditions: Database) -> list[NDArray[Any]]:
    return [conditions["v_pre"], conditions["i_pre"], *_hidden_causes(conditions)]


def _fault_labels(database: Database) -> list[NDArray[Any]]:
    return [database[name] for name in FAULT_LABELS + VARIANT_LABELS if name in database.names]


def _one_case_of_each_condition(database: Database) -> tuple[Database, Index]:
    """A view of those cases, and for each case of `database` the row of its condition in that view."""
    _, first, condition = np.unique(database["condition_index"], return_index=True, return_inverse=True)
    in_order = np.argsort(first)
    return database[first[in_order]], np.argsort(in_order)[condition]


def _hidden_causes(database: Database) -> list[NDArray[Any]]:
    """Each (case,). Those that have nothing to act on in this feeder are left out."""
    causes = [database["switching_index"]]
    if any(source.kind == "grid" for source in database.circuit.sources):
        causes.append(database["fault_level"])
    if database.lines:
        causes.append(database["line_impedance"])
    if draws_network_errors(database):  # these two decide the draw
        causes += [database["condition_index"], np.full(len(database), database.study.seed % 2**63)]
    return causes


def _per_unit(readings: Complex, others: Complex) -> Real:
    """(row, feature): over each meter's greatest. A meter that reads next to nothing beside `others` counts as 0."""
    greatest = np.maximum(np.abs(readings).max(axis=(0, 2)), RESOLUTION * np.abs(others).mean() + 1e-30)
    scaled = (readings / greatest[:, None]).reshape(len(readings), -1)
    return np.hstack([scaled.real, scaled.imag])


def _effects_on_faults(events: Phasors, same_fault: Index, condition: Index) -> Real | None:
    """(condition, 2): by what share its faults change the voltage, and the current, more than the same faults do
    in the other conditions that look alike before. None where no fault occurs in two conditions."""
    one_of_each = np.unique(same_fault, return_index=True)[1]
    if (condition == condition[one_of_each][same_fault]).all():
        return None
    effects = []
    for before, during in ((events.v_pre, events.v_fault), (events.i_pre, events.i_fault)):
        change = np.abs(during - before).sum(axis=(1, 2))
        usual = (np.bincount(same_fault, change) / np.bincount(same_fault))[same_fault]
        full_scale = usual + np.abs(before).sum(axis=(1, 2)) + 1e-30
        effects.append(np.bincount(condition, (change - usual) / full_scale) / np.bincount(condition))
    return np.column_stack(effects)


def _clusters(points: Real) -> Index:
    """Each point that is in no cluster yet starts one, of all the others that are within RESOLUTION on every axis."""
    from scipy.spatial import KDTree

    tree = KDTree(points)
    cluster = np.full(len(points), -1)
    for leader in range(len(points)):
        if cluster[leader] < 0:
            near = np.array(tree.query_ball_point(points[leader], RESOLUTION, p=np.inf))
            cluster[near[cluster[near] < 0]] = leader
    return cluster
